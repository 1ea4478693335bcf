"""sweep.csv: a row for each run of a sweep, with its swept keys, measurements and verdicts.

Its columns are described in docs/outputs.md. All of it but the reason for a refusal comes from the runs' own
files, so it can be made for a sweep that has none: one of version 0.1, or one that was stopped.
"""

import shlex
from collections.abc import Mapping, Sequence
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from krasulina_core.errors import InputError
from krasulina_core.verification.paths import Moments

from ..config.overrides import MAX_SWEEP_RUNS, key_of, value_of
from .files import read_json
from .folder import IDENTITY, SUMMARY, flattened
from .saved import SavedRun, read_summary, read_trajectories
from .summary import VERDICTS, CaseRecord, Json

SWEEP = "sweep"
LIMITS = ("", "_low", "_high", "_predicted")
FINISHED, VIOLATED, REFUSED, UNFINISHED, DAMAGED = "finished", "violated", "refused", "unfinished", "damaged"


def numbered_runs(folder: Path) -> dict[int, Path]:
    """The runs in `0/`, `1/`, …. A folder that is itself a run has none."""
    if (folder / SUMMARY).exists() or (folder / IDENTITY).exists():
        return {}
    runs = (path for path in folder.glob("*/") if (path / IDENTITY).exists() or (path / SUMMARY).exists())
    numbered = {int(path.name): path for path in runs if path.name.isdecimal()}
    return {n: numbered[n] for n in sorted(numbered) if n < MAX_SWEEP_RUNS and numbered[n].name == str(n)}


def swept_values(overrides: Sequence[Sequence[str]]) -> list[dict[str, Any]]:
    """For each run, the values of the keys that differ between runs."""
    runs = [{key_of(each): each for each in run if "=" in each} for run in overrides]
    keys = [key for key in runs[0] if len({run.get(key) for run in runs}) > 1] if runs else []
    return [{key: value_of(run[key]) for key in keys if key in run} for run in runs]


def swept_keys(table: pd.DataFrame) -> list[str]:
    return list(table.columns[1 : list(table.columns).index("status")])


def fixed_keys(folder: Path, table: pd.DataFrame) -> str:
    """The overrides that all runs share, as the first one that can be read has them."""
    for path in numbered_runs(folder).values():
        with suppress(ValueError):
            words = shlex.split(read_summary(path)[1].command)
            return " ".join(word for word in words if "=" in word and key_of(word) not in swept_keys(table))
    return ""


def label(values: Mapping[str, Any]) -> str:
    """Such as `data.k=2, seed=0`."""
    known = {key: value for key, value in values.items() if not pd.isna(value)}
    return ", ".join(f"{key}={spelt(value)}" for key, value in known.items())


def spelt(value: Any) -> str:
    return f"{value:.12g}" if isinstance(value, float) else str(value)


def tabulate(folder: Path, values: Sequence[Mapping[str, Any]], refusals: Mapping[int, str]) -> bytes:
    """The text of sweep.csv. `values` has each run's swept keys."""
    rows = []
    for number, keys in enumerate(values):
        refused = {"status": REFUSED, "note": refusals.get(number)}
        outcome = refused if number in refusals else _outcome(folder / str(number))
        rows.append({"run": number, **keys, **outcome})
    first = ["run", *dict.fromkeys(key for keys in values for key in keys), "status", "note"]
    rest = dict.fromkeys(column for row in rows for column in row if column not in first)
    columns = first + sorted(rest, key=lambda column: column.startswith(("verdict.", "slack.")))
    text = pd.DataFrame(rows, columns=columns, dtype=object).to_csv(index=False, lineterminator="\n")
    return text.encode(errors="backslashreplace")


def is_sweep_table(path: Path) -> bool:
    """Whether the file is one that a sweep wrote. A user may have made a table of that name."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        header = file.readline(1 << 16)
    return header.startswith(b"run,") and b",status,note" in header


def read_table(folder: Path) -> pd.DataFrame:
    path = folder / f"{SWEEP}.csv"
    try:
        content = path.read_bytes() if is_sweep_table(path) else _tabulate_anew(folder)
        if not content.endswith(b"\n"):
            raise ValueError("its last line is cut short")
        return pd.read_csv(BytesIO(content), keep_default_na=False, na_values=[""])
    except (OSError, ValueError) as error:
        raise InputError(f"{path} cannot be read ({error})") from None


def _tabulate_anew(folder: Path) -> bytes:
    """The swept keys are those in which the finished runs' commands differ. A gap in the numbers was refused."""
    runs, commands = numbered_runs(folder), {}
    for number, path in runs.items():
        with suppress(ValueError):
            commands[number] = shlex.split(read_summary(path)[1].command)
    values = dict(zip(commands, swept_values(list(commands.values())), strict=True))
    keys = list(next(iter(values.values()), {}))
    for number in runs.keys() - values.keys():
        values[number] = _values_in_config(runs[number], keys)
    numbers = range(max(runs) + 1)
    gaps = {
        number: "it left no folder, so its keys are not known" for number in numbers if number not in runs
    }
    return tabulate(folder, [values.get(number, {}) for number in numbers], gaps)


def _values_in_config(run: Path, keys: Sequence[str]) -> dict[str, Any]:
    try:
        config = flattened(read_json(run / IDENTITY)["config"])
    except (ValueError, KeyError, AttributeError):
        return {}
    return {key: config[key] for key in keys if isinstance(config.get(key), int | float | str)}


def _outcome(path: Path) -> Json:
    if not (path / SUMMARY).exists():
        return {"status": UNFINISHED}
    try:
        summary, typed = read_summary(path)
        run = SavedRun(path, summary, read_trajectories(path, typed))
        measured = {
            f"{column}[{name}]" if len(typed.cases) > 1 else column: value
            for name, case in typed.cases.items()
            for column, value in _measurements(run, name, case).items()
        }
    except InputError as error:
        return {"status": DAMAGED, "note": str(error)}
    violated = dict.fromkeys(each.id for each in typed.claims if each.is_surprise and not each.erratum)
    row = {"status": VIOLATED if violated else FINISHED, "note": ", ".join(violated), **measured}
    # Of a claim's cases, the most telling one stands for the run.
    for claim in sorted(typed.claims, key=lambda each: (VERDICTS.index(each.verdict), each.closeness)):
        row.setdefault(f"verdict.{claim.id}", claim.verdict)
        row.setdefault(f"slack.{claim.id}", claim.slack)
    return row


def _measurements(run: SavedRun, name: str, case: CaseRecord) -> Json:
    """Each quantity's estimate, interval and prediction."""
    found: dict[str, tuple[Any, ...]] = {}
    for each in run.typed.measurements:
        if each.case == name and each.quantity:
            predicted = case.predicted_rate if each.quantity == "rate" else each.expected
            found[each.quantity] = each.estimate, each.low, each.high, predicted
    # A random start is seldom in the basin, so only experiment=initialization counts that as an escape.
    if case.escape and ("escape" in found or not case.random_start or not case.steps):
        found["escape"] = case.escape["estimate"], case.escape["low"], case.escape["high"], None
    if case.steps:
        last = run.curves(name).iloc[-1]
        moments = Moments.of(np.nan_to_num(run.distances(name)[:, -1:], nan=case.k))
        # A mean that a few trials carry may be far under the expectation, and no interval would show by how much.
        trusted = moments.mean[0] > 0 and not moments.carried_by_few[0]
        low, high = (float(each[0]) if trusted else np.nan for each in moments.interval())
        found["last_mean"] = last["mean"], low, np.minimum(high, case.k), last["prediction"]
    columns = {
        quantity + suffix: value
        for quantity, values in found.items()
        for suffix, value in zip(LIMITS, values, strict=True)
        if not (suffix == "_predicted" and pd.isna(value))
    }
    return {"last_step": case.steps, **columns}
