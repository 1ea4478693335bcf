"""A sweep's folder, as Python users get it, and the files that sum it up."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from krasulina_core.errors import Halted, InputError

from .result import Result, load_run
from .store.files import replacing
from .store.sweep_table import FINISHED, SWEEP, VIOLATED, is_sweep_table, read_table, swept_keys, tabulate

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Sweep:
    """`path` is the sweep's folder, and `table` its sweep.csv, which has a row for each run."""

    path: Path
    table: pd.DataFrame

    @cached_property
    def runs(self) -> list[Result]:
        """Those that finished, in the order of the table."""
        numbers = self.table["run"][self.table["status"].isin([FINISHED, VIOLATED])]
        return [load_run(self.path / str(number)) for number in numbers]

    def plot(self, ax: "Axes | None" = None, measurement: str | None = None) -> "Figure":
        """The measurements against the swept key. With `ax`, one is drawn there: the first, or `measurement`."""
        from .figures import sweep

        if ax is None and measurement:
            raise InputError("measurement chooses the panel to draw on ax; pass ax too")
        return sweep.draw(self.path, self.table) if ax is None else sweep.draw_on(ax, self.table, measurement)

    def __repr__(self) -> str:
        verdicts = [column for column in self.table if str(column).startswith("verdict.")]
        columns = ["run", *swept_keys(self.table), "status", *verdicts]
        return self.table[columns].to_string(index=False, na_rep="")


def save_sweep(folder: Path, values: Sequence[Mapping[str, Any]], refusals: Mapping[int, str]) -> str:
    """Write sweep.csv and its figure, and return a line that says so."""
    table = folder / f"{SWEEP}.csv"
    in_the_way = [path for suffix in ("csv", "png", "pdf") if (path := folder / f"{SWEEP}.{suffix}").exists()]
    if in_the_way and not is_sweep_table(table):
        return (
            f"{in_the_way[0]} is not this sweep's, and was left as it is. So no table or figure was written."
        )
    with replacing(table) as file:
        file.write(tabulate(folder, values, refusals))
    try:
        save_figure(folder)
    except Halted:
        raise
    except Exception as error:  # whatever goes wrong in drawing, the table and the exit status are kept
        return f"Table: {table}\nIts figure could not be drawn ({type(error).__name__}: {error})."
    return f"Table: {table}\nPlot: {folder / SWEEP}.png (and .pdf)"


def save_figure(folder: Path) -> None:
    from .figures import save_as, sweep

    save_as(sweep.draw(folder, read_table(folder)), folder, SWEEP)
