"""The sweeps that a report covers in full, each with its figure and a row for each run."""

from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from krasulina_core.errors import InputError

from ..figures import as_png, sweep
from ..store.sweep_table import label, numbered_runs, read_table, swept_keys
from .runs import Run


@dataclass(frozen=True)
class ReportedSweep:
    """A row has the run's number, the run itself if it can be read, its swept keys, its status and a note."""

    name: str
    rows: list[tuple[int, Run | None, str, str, str]]
    uri: str = ""
    trouble: str = ""
    caption: str = sweep.CAPTION


def find_sweeps(runs: Sequence[Run]) -> list[ReportedSweep]:
    by_path = {run.path: run for run in runs}
    folders = dict.fromkeys(run.path.parent for run in runs if run.path.name.isdecimal())
    whole = [each for each in folders if set() < set(numbered_runs(each).values()) <= by_path.keys()]
    return [each for folder in whole if len((each := _read(folder, by_path)).rows) != 1]


def _read(folder: Path, runs: dict[Path, Run]) -> ReportedSweep:
    name = folder.resolve().name
    try:
        table = read_table(folder)
    except InputError as error:
        return ReportedSweep(name, [], trouble=str(error))
    rows = []
    for _, row in table.astype({"note": object}).fillna({"note": ""}).iterrows():
        run, keys = runs.get(folder / str(row["run"])), label(dict(row[swept_keys(table)]))
        rows.append((row["run"], run if run and run.readable else None, keys, row["status"], row["note"]))
    try:
        # Drawn anew, since a sweep that was stopped, or is of version 0.1, has no figure.
        png = as_png(sweep.draw(folder, table))
    except Exception as error:  # whatever goes wrong in drawing, the report is still built
        return ReportedSweep(
            name, rows, trouble=f"The figure could not be drawn ({type(error).__name__}: {error})."
        )
    return ReportedSweep(name, rows, f"data:image/png;base64,{b64encode(png).decode()}")
