"""A saved run, as Python users get it."""

from dataclasses import dataclass
from html import escape
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from .store.saved import SavedRun, read_summary, read_trajectories
from .store.sweep_table import numbered_runs, read_table
from .verdicts.tables import remarks, verdict_rows

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from .sweep import Sweep


@dataclass(frozen=True, eq=False, repr=False)
class Result(SavedRun):
    """`path` is the run's folder, `summary` its summary.json and `trajectories` its trajectories.csv.

    `claims` is the list of verdicts in the summary. Printed or shown in a notebook, a result is their table, with
    the run's notes.
    """

    def plot(self, ax: "Axes | None" = None, *, label: str | None = None) -> "Figure":
        """The run's figure, drawn anew from the saved files.

        With `ax`, only the main panel is drawn, on those axes and in your rcParams, and their figure is returned.
        Runs on the same axes are named by `label`, or else by the keys in which they differ.
        """
        from .figures import draw, draw_panel

        if ax is None:
            return draw(self)
        draw_panel(ax, self, label)
        return ax.figure.figure

    def _table(self) -> pd.DataFrame:
        columns = ["id", "cases", "verdict", "evidence", "looseness", "note"]
        return pd.DataFrame(map(vars, verdict_rows(self.typed.claims)), columns=columns)

    def __repr__(self) -> str:
        no_claims = f"a run with no claims, in {self.path}"
        table = self._table().to_string(index=False) if self.claims else no_claims
        return "\n".join([table, *remarks(self.typed)])

    def _repr_html_(self) -> str | None:
        if not self.claims:
            return None
        with pd.option_context("display.max_colwidth", None):
            table = self._table().to_html(index=False, border=0)
        return table + "".join(f"<p>{escape(note)}</p>" for note in remarks(self.typed))


def load(path: str | PathLike[str]) -> "Result | Sweep":
    """The finished run, or the sweep, in a folder. A missing, unfinished or damaged run is a ValueError."""
    from .sweep import Sweep

    folder = Path(path).expanduser().absolute()
    return Sweep(folder, read_table(folder)) if numbered_runs(folder) else load_run(folder)


def load_run(folder: Path) -> Result:
    summary, typed = read_summary(folder)
    return Result(folder, summary, read_trajectories(folder, typed))
