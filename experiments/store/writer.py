"""An outcome as files. The formats are described in docs/outputs.md."""

from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pandas as pd

from ..config.config import Config
from .files import strict, write_arrays, write_json, write_text
from .folder import CASES, COUNTEREXAMPLES, FORMAT, TRAJECTORIES
from .outcome import CaseResult, Outcome, Record
from .provenance import provenance

COLUMNS = [
    *("case", "t", "mean", "mean_in_basin", "low", "high", "trials_in_basin"),
    *("q05", "median", "q95", "carried_by_few", "prediction"),
]


def write_data(folder: Path, outcome: Outcome) -> None:
    """All but the figures and the summary."""
    tables = [_table(name, case) for name, case in outcome.cases.items()]
    table = pd.concat(tables) if tables else pd.DataFrame(columns=COLUMNS)
    write_text(folder / TRAJECTORIES, table.to_csv(index=False, lineterminator="\n"))
    for name, case in outcome.cases.items():
        arrays = {"t": case.paths.t, "distance": case.paths.distance, "exit_step": case.paths.exit_step}
        write_arrays(folder / CASES / name / "trials.npz", arrays)
    for claim, counterexample in outcome.counterexamples.items():
        write_json(folder / COUNTEREXAMPLES / f"{claim}.json", counterexample)


def summarise(config: Config, outcome: Outcome) -> Record:
    summary = {
        "format": FORMAT,
        "experiment": config.experiment,
        "command": config.command,
        "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        "claims": outcome.claims,
        "measurements": outcome.measurements,
        "notes": outcome.notes,
        "cases": {name: case.summary for name, case in outcome.cases.items()},
        "details": outcome.details,
        "config": config.tree.values,
        **provenance(),
    }
    return dict(strict(summary))


def _table(name: str, case: CaseResult) -> pd.DataFrame:
    paths, inside = case.paths, case.paths.conditional
    quantiles = np.quantile(paths.counted, [0.05, 0.5, 0.95], axis=0)
    values: list[object] = [name, paths.t, paths.overall.mean, inside.mean, *inside.band, inside.count]
    values += [*quantiles, inside.carried_by_few, np.nan]
    return pd.DataFrame({**dict(zip(COLUMNS, values, strict=True)), **case.curves})
