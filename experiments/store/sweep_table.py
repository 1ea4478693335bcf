"""sweep.csv: a row for each run of a sweep, with its swept keys, its measurements and its verdicts.

docs/outputs.md describes the columns. A sweep writes the table when it ends. All of it but the reason for a refusal
comes from the runs' own files, so it can also be made on reading, for a sweep that has none: one that was stopped,
or one of version 0.1.0.
"""

from collections.abc import Mapping, Sequence
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from krasulina_core.arrays import LARGEST_EXACT_STEP
from krasulina_core.errors import InputError
from krasulina_core.verification.paths import Moments

from .. import escaping
from ..config.overrides import MAX_SWEEP_RUNS, key_of, value_of
from ..wording import approximations
from .files import read_json
from .folder import IDENTITY, SUMMARY, flattened
from .saved import SavedRun, read_summary, read_trajectories
from .summary import VERDICTS, CaseRecord, ClaimRecord, Json

# The name of the table and of its figures, less the suffix.
SWEEP = "sweep"

# The values of the column `status`.
FINISHED = "finished"
VIOLATED = "violated"
REFUSED = "refused"
UNFINISHED = "unfinished"
DAMAGED = "damaged"

# The column with each case's method. It is not called that, since the key `method` may be swept.
SIMULATED_BY = "simulated_by"
# Its value for a case that rests on no approximation.
EXACTLY = "steps"

# How the names of a claim's columns begin.
CLAIM_COLUMNS = ("verdict.", "slack.", "least_constant.", "least_constant_low.")

# In telling a sweep's table from another file, no more than this is read of the first line.
MOST_HEADER_BYTES = 2**16


# The runs of a sweep, and its keys


def numbered_runs(folder: Path) -> dict[int, Path]:
    """The runs in `0/`, `1/`, … of a folder, by number and in order. A folder that is itself a run has none."""
    if _holds_a_run(folder):
        return {}
    runs = {}
    for path in folder.glob("*/"):
        if _is_run_number(path.name) and _holds_a_run(path):
            runs[int(path.name)] = path
    return dict(sorted(runs.items()))


def _holds_a_run(folder: Path) -> bool:
    return (folder / SUMMARY).exists() or (folder / IDENTITY).exists()


def _is_run_number(name: str) -> bool:
    """Whether a sweep could give a folder this name. A user's `007` or `20250101` is no part of a sweep."""
    return name.isdecimal() and name == str(int(name)) and int(name) < MAX_SWEEP_RUNS


def swept_values(overrides: Sequence[Sequence[str]]) -> list[dict[str, Any]]:
    """For the overrides of each run, the values of the keys that differ between the runs."""
    if not overrides:
        return []
    runs = [_overrides_by_key(words) for words in overrides]
    swept = [key for key in runs[0] if any(run.get(key) != runs[0][key] for run in runs)]
    return [{key: value_of(run[key]) for key in swept if key in run} for run in runs]


def _overrides_by_key(words: Sequence[str]) -> dict[str, str]:
    """The last KEY=VALUE for each key, among the words of a command."""
    return {key_of(word): word for word in words}


def swept_keys(table: pd.DataFrame) -> list[str]:
    """The swept keys of a table, whose columns stand between `run` and `status`."""
    columns = list(table.columns)
    return columns[1 : columns.index("status")]


def approximated_by(table: pd.DataFrame) -> "pd.Series[str]":
    """For each run, the approximations that its measurements and verdicts rest on; empty where there are none."""
    methods = table.filter(regex=f"^{SIMULATED_BY}")
    names = [approximations(row[row != EXACTLY].dropna()) for _, row in methods.iterrows()]
    return pd.Series(names, index=table.index, dtype=object)


def fixed_keys(folder: Path, table: pd.DataFrame) -> str:
    """The overrides that all the runs of a sweep share, taken from the first run that can be read."""
    for path in numbered_runs(folder).values():
        command = _command_of(path)
        if command is not None:
            swept = swept_keys(table)
            return " ".join(word for word in command if key_of(word) not in swept)
    return ""


def _command_of(run: Path) -> list[str] | None:
    """The KEY=VALUE words of a run's command, or None if the run is unfinished or its summary is damaged."""
    try:
        return read_summary(run).typed.typed_overrides
    except ValueError:
        return None


def label(values: Mapping[str, Any]) -> str:
    """A run's swept keys as they would be typed, such as `data.k=2, seed=0`. Empty cells are left out."""
    return ", ".join(f"{key}={spelt(value)}" for key, value in values.items() if not pd.isna(value))


def spelt(value: Any) -> str:
    """A swept value as it would be typed. pandas may hold 2 as 2.0, and a range may give 0.30000000000000004."""
    return f"{value:.12g}" if isinstance(value, float) else str(value)


# Making the table


def tabulate(folder: Path, values: Sequence[Mapping[str, Any]], refusals: Mapping[int, str]) -> bytes:
    """The contents of sweep.csv.

    `values` has the swept keys of each run, and `refusals` the reason for each run that was refused, by its number.
    """
    rows = []
    for number, swept in enumerate(values):
        if number in refusals:
            cells = {"status": REFUSED, "note": refusals[number]}
        else:
            cells = _cells_of_run(folder / str(number))
        row = {"run": number, **swept, **cells}
        rows.append({column: escaping.spreadsheet(cell) for column, cell in row.items()})

    leading = ["run", *_all_keys(values), "status", "note"]
    others = [column for column in _all_keys(rows) if column not in leading]
    of_claims = [column for column in others if column.startswith(CLAIM_COLUMNS)]
    measured = [column for column in others if not column.startswith(CLAIM_COLUMNS)]

    # As objects, whole numbers stay whole in a column that has empty cells.
    table = pd.DataFrame(rows, columns=[*leading, *measured, *of_claims], dtype=object)
    # Repeating a finished sweep writes its table again, and that of an earlier version must not change.
    if not approximated_by(table).any():
        table = table.drop(columns=table.filter(regex=f"^{SIMULATED_BY}").columns)
    return table.to_csv(index=False, lineterminator="\n").encode(errors="backslashreplace")


def _all_keys(rows: Sequence[Mapping[str, Any]]) -> list[str]:
    """Each key of any row once, in the order of first appearance."""
    return list(dict.fromkeys(key for row in rows for key in row))


def _cells_of_run(path: Path) -> Json:
    """The status, measurements and verdicts of a run that was not refused."""
    if not (path / SUMMARY).exists():
        return {"status": UNFINISHED}
    try:
        written, summary = read_summary(path)
        run = SavedRun(path, written, read_trajectories(path, summary))
        measured = _measured_cells(run)
    except InputError as error:
        return {"status": DAMAGED, "note": str(error)}

    violated = [claim.id for claim in summary.claims if claim.verdict == "violated" and not claim.erratum]
    return {
        "status": VIOLATED if violated else FINISHED,
        "note": ", ".join(dict.fromkeys(violated)),
        **measured,
        **_verdict_cells(summary.claims),
    }


def _verdict_cells(claims: Sequence[ClaimRecord]) -> Json:
    """Each claim's verdict and slack. Of several cases, the tightest with the worst verdict stands for the run."""
    cells: Json = {}
    for claim in sorted(claims, key=lambda claim: (VERDICTS.index(claim.verdict), claim.slack_or_infinity)):
        cells.setdefault(f"verdict.{claim.id}", claim.verdict)
        cells.setdefault(f"slack.{claim.id}", claim.slack)
        for name in "least_constant", "least_constant_low":
            if name in claim.numbers:
                cells.setdefault(f"{name}.{claim.id}", claim.numbers[name])
    return cells


class _Estimate(NamedTuple):
    """A measured quantity, with its 99.9% interval and the value that theory predicts."""

    value: float | None
    low: float | None
    high: float | None
    predicted: float | None


def _measured_cells(run: SavedRun) -> Json:
    """The measurements of every case. Where a run has several, each column ends with its case, as `rate[d_10]` does."""
    cases = run.typed.cases
    cells: Json = {}
    for name, case in cases.items():
        ending = f"[{name}]" if len(cases) > 1 else ""
        # pandas would read a whole number beyond 64 bits as text.
        cells[f"last_step{ending}"] = case.steps if case.steps <= LARGEST_EXACT_STEP else float(case.steps)
        cells[f"{SIMULATED_BY}{ending}"] = run.typed.approximation_in(name) or EXACTLY
        for quantity, estimate in _estimates(run, name, case).items():
            cells[f"{quantity}{ending}"] = estimate.value
            cells[f"{quantity}_low{ending}"] = estimate.low
            cells[f"{quantity}_high{ending}"] = estimate.high
            if not pd.isna(estimate.predicted):
                cells[f"{quantity}_predicted{ending}"] = estimate.predicted
    return cells


def _estimates(run: SavedRun, name: str, case: CaseRecord) -> dict[str, _Estimate]:
    """By quantity: the saved measurements of the case `name`, its chance of an escape, and its last mean."""
    estimates = {}
    for fit in run.typed.measurements:
        if fit.case == name and fit.quantity:
            predicted = case.predicted_rate if fit.quantity == "rate" else fit.expected
            estimates[fit.quantity] = _Estimate(fit.estimate, fit.low, fit.high, predicted)

    # A random start is seldom in the basin, so its "escape" says little. It is reported only where the run set out to
    # measure it, or where the run takes no steps and so is about the start alone.
    escape_matters = not case.random_start or "escape" in estimates or case.steps == 0
    if case.escape and escape_matters:
        escape = case.escape
        estimates["escape"] = _Estimate(escape["estimate"], escape["low"], escape["high"], predicted=None)

    if case.steps:
        estimates["last_mean"] = _last_mean(run, name, case)
    return estimates


def _last_mean(run: SavedRun, name: str, case: CaseRecord) -> _Estimate:
    """The mean of Δ over all the trials of a case, at its last step."""
    last_row = run.curves(name).iloc[-1]
    # A trial that overflowed counts as the largest possible error, Δ = k.
    last_distances = np.nan_to_num(run.distances(name)[:, -1:], nan=case.k)
    moments = Moments.of(last_distances)

    # A mean that a few trials carry may be far under the expectation, and no interval would show by how much.
    if moments.mean[0] > 0 and not moments.carried_by_few[0]:
        lows, highs = moments.interval()
        low = float(lows[0])
        high = np.minimum(float(highs[0]), case.k)
    else:
        low = high = np.nan
    return _Estimate(last_row["mean"], low, high, predicted=last_row["prediction"])


# Reading the table


def is_sweep_table(path: Path) -> bool:
    """Whether the file is one that a sweep wrote. A user may have made a table of the same name."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        header = file.readline(MOST_HEADER_BYTES)
    return header.startswith(b"run,") and b",status,note" in header


def read_table(folder: Path) -> pd.DataFrame:
    """The table of the sweep in a folder: its sweep.csv, or else one that is made from its runs and is not saved."""
    path = folder / f"{SWEEP}.csv"
    try:
        content = path.read_bytes() if is_sweep_table(path) else _tabulate_from_runs(folder)
        if not content.endswith(b"\n"):
            raise ValueError("its last line is cut short")
        table = pd.read_csv(BytesIO(content), keep_default_na=False, na_values=[""])
    except (OSError, ValueError) as error:
        raise InputError(f"{path} cannot be read ({error})") from None

    for column in table:
        if pd.api.types.infer_dtype(table[column]) == "string":
            table[column] = table[column].map(escaping.from_spreadsheet, na_action="ignore")
    return table


def _tabulate_from_runs(folder: Path) -> bytes:
    """The contents of sweep.csv, worked out from the runs alone."""
    runs = numbered_runs(folder)

    # The swept keys are those in which the commands of the finished runs differ.
    commands = {}
    for number, path in runs.items():
        command = _command_of(path)
        if command is not None:
            commands[number] = command
    values_of_finished = dict(zip(commands, swept_values(list(commands.values())), strict=True))
    keys = _all_keys(list(values_of_finished.values()))

    values = []
    refusals = {}
    for number in range(max(runs) + 1):
        if number in values_of_finished:
            values.append(values_of_finished[number])
        elif number in runs:
            values.append(_values_in_config(runs[number], keys))
        else:
            # A run that is refused makes no folder, and so leaves a gap in the numbers.
            values.append({})
            refusals[number] = "it left no folder, so its keys are not known"
    return tabulate(folder, values, refusals)


def _values_in_config(run: Path, keys: Sequence[str]) -> dict[str, Any]:
    """The values of `keys` in the run.json of a run that has no sound summary. Only numbers and text are taken."""
    try:
        config = flattened(read_json(run / IDENTITY)["config"])
    except (ValueError, KeyError, AttributeError):
        return {}
    return {key: config[key] for key in keys if isinstance(config.get(key), int | float | str)}
