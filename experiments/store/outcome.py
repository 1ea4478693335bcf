"""What an experiment hands over, and how it becomes files. The formats are described in docs/outputs.md."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pandas as pd

from krasulina_core.arrays import Floats
from krasulina_core.verification.claims import Finding
from krasulina_core.verification.paths import Paths

from ..config.config import Config
from .files import strict, write_arrays, write_json, write_text
from .folder import CASES, COUNTEREXAMPLES, FORMAT, TRAJECTORIES
from .provenance import provenance
from .summary import CaseRecord, ClaimRecord, Json, Measurement

COLUMNS = [
    "case", "t", "mean", "mean_in_basin", "low", "high", "trials_in_basin",
    "q05", "median", "q95", "carried_by_few", "prediction",
]  # fmt: skip


@dataclass
class CaseResult:
    """`curves` are further columns of trajectories.csv; `notes` are sentences for the reader."""

    paths: Paths
    record: CaseRecord
    findings: list[Finding] = field(default_factory=list)
    curves: dict[str, Floats] = field(default_factory=dict)
    measurements: list[Measurement] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def table(self, name: str) -> pd.DataFrame:
        paths, inside = self.paths, self.paths.conditional
        quantiles = np.quantile(paths.overall.values, [0.05, 0.5, 0.95], axis=0)
        values: list[object] = [name, paths.t, paths.overall.mean, inside.mean, *inside.band, inside.count]
        values += [*quantiles, inside.carried_by_few, np.nan]
        columns = {**dict(zip(COLUMNS, values, strict=True)), **self.curves}
        if expectation := paths.expectation:
            low, high = expectation.interval()
            columns |= {"expectation": expectation.mean, "expectation_low": low, "expectation_high": high}
        for finding in self.findings:
            columns |= {f"{curve}_{finding.claim.id}": each for curve, each in finding.curves.items()}
        return pd.DataFrame(columns)


@dataclass
class Outcome:
    """`searched` has the verdicts that belong to no case, and `details` what only this experiment has."""

    cases: dict[str, CaseResult] = field(default_factory=dict)
    searched: list[ClaimRecord] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    details: Json = field(default_factory=dict)
    counterexamples: dict[str, Json] = field(default_factory=dict)

    def write_data(self, folder: Path) -> None:
        """All but the figures and the summary."""
        tables = [case.table(name) for name, case in self.cases.items()]
        table = pd.concat(tables) if tables else pd.DataFrame(columns=COLUMNS)
        write_text(folder / TRAJECTORIES, table.to_csv(index=False, lineterminator="\n"))
        for name, case in self.cases.items():
            paths = case.paths
            arrays = {"t": paths.t, "distance": paths.distance, "exit_step": paths.exit_step, **paths.others}
            write_arrays(folder / CASES / name / "trials.npz", arrays)
        for claim, counterexample in self.counterexamples.items():
            write_json(folder / COUNTEREXAMPLES / f"{claim}.json", counterexample)

    def summary(self, config: Config) -> Json:
        cases = self.cases.values()
        simulated = [
            ClaimRecord.of(each, name) for name, case in self.cases.items() for each in case.findings
        ]
        summary = {
            "format": FORMAT,
            "experiment": config.experiment,
            "command": config.command,
            "finished": datetime.now(UTC).isoformat(timespec="seconds"),
            "claims": [claim.plain() for claim in (*simulated, *self.searched)],
            "measurements": [each.plain() for case in cases for each in case.measurements],
            "notes": list(dict.fromkeys([*self.notes, *(note for case in cases for note in case.notes)])),
            "cases": {name: case.record.plain() for name, case in self.cases.items()},
            "details": self.details,
            "config": config.tree,
            **provenance(),
        }
        return dict(strict(summary))
