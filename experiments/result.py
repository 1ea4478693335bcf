"""Saved runs and sweeps, as Python users get them: `load`, `Result` and `Sweep`.

Matplotlib is slow to import, so the figures are imported only when one is asked for.
"""

import warnings
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from krasulina_core.errors import InputError

from .store.files import read_arrays
from .store.folder import CASES, PROBLEM
from .store.problems import Problem, Unsaved
from .store.saved import SavedRun, read_summary, read_trajectories
from .store.summary import VERDICTS
from .store.sweep_table import (
    FINISHED,
    SIMULATED_BY,
    VIOLATED,
    approximated_by,
    numbered_runs,
    read_table,
    swept_keys,
)
from .terminal.console import table_as_text
from .terminal.notebook import verdicts_as_html
from .terminal.results import verdicts_as_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Result(SavedRun):
    """A finished run: its verdicts, its numbers and its figure.

    `run` and `load` give one. Printed, or shown in a notebook, it is the table of its verdicts, followed by the
    run's notes. docs/outputs.md describes every field and column.

    Attributes
    ----------
    path : pathlib.Path
        The run's folder.
    summary : dict
        Its summary.json, as it was written. Among the keys are "claims", "measurements" (fitted rates and levels),
        "cases" (each simulated problem, by name), "notes", "config", and the "command" that makes the run again.
    claims : list of dict
        The verdict on each claim in each case, with its `id`, `case`, `verdict`, `evidence`, `note` and `numbers`.
        Its `proof` is the name of its theorem in proofs/, or None.
    trajectories : pandas.DataFrame
        Its trajectories.csv, with a row for each `case` and logged step `t`. The columns are statistics of the error
        Δ over the trials, such as `mean` and `median`, and each bound on the mean, as `bound_<claim id>`.

    Methods
    -------
    curves(case)
        The rows of `trajectories` for one case.
    distances(case)
        Δ for each trial of a case, at each logged step.
    problem(case="main")
        The spectrum, start, law and step sizes of a case, as arrays.
    plot(ax=None, *, label=None)
        The run's figure, or its main panel on your own axes.

    Examples
    --------
    >>> from krasulina_experiments import run
    >>> result = run("theorem1", ["schedule=constant", "schedule.eta=0.1", "steps=20", "trials=64"])
    >>> list(result.summary["cases"])
    ['main']
    >>> verdicts = {claim["id"]: claim["verdict"] for claim in result.claims}
    >>> verdicts["theorem1_sharp"]
    'holds'
    >>> last = result.trajectories.iloc[-1]
    >>> print(last["t"], last["mean_in_basin"] < last["bound_theorem1_sharp"])
    20 True
    """

    _unsaved: Unsaved = field(default=Unsaved(), kw_only=True)

    def problem(self, case: str = "main") -> Problem:
        """The problem of one case as plain arrays, to look at or to feed to code of your own.

        Parameters
        ----------
        case : str
            The name of a case, which is a key of `summary["cases"]`. In a search it is a claim's id, and gives the
            problem on which that claim fails, or came closest to failing.

        Returns
        -------
        Problem
            It has `eigenvalues`, `start`, `atoms`, `weights`, `k`, `steps`, `batch`, `sample(rng, n)` and
            `step_sizes(t)`, all in Σ's eigenbasis.

        Raises
        ------
        ValueError
            If there is no such case, or its file is missing or damaged.

        Examples
        --------
        >>> from krasulina_experiments import run
        >>> keys = ["data=spectrum", "data.eigenvalues=[4,1,0]", "schedule.eta=0.1", "steps=5", "trials=8"]
        >>> problem = run("trajectories", keys).problem()
        >>> problem.eigenvalues
        array([4., 1., 0.])
        >>> problem.atoms
        array([[ 2.,  1.,  0.],
               [-2.,  1.,  0.]])
        >>> problem.step_sizes([1, 2])
        array([0.1, 0.1])
        """
        cases = self.typed.cases
        if case not in cases:
            raise InputError(f"this run has no case {case!r}. Its cases are: {', '.join(cases) or 'none'}")
        if self.typed.lacks_arrays_of_problems:
            # Planning needs the simulator, which is slow to import.
            from .replanning import replanned_problem

            return replanned_problem(self.path, self.typed, case)
        saved = read_arrays(self.path / CASES / case / PROBLEM)
        return Problem(self.path, case, cases[case], saved, self._unsaved)

    def plot(self, ax: "Axes | None" = None, *, label: str | None = None) -> "Figure":
        """Draw the run's figure anew, from the saved files.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            If given, only the main panel is drawn: on these axes, in your rcParams, and without the run's notes.
            Each run that is drawn on the same axes takes the next colour and widens the limits, so restyle the axes
            after the last.
        label : str, optional
            The run's name in the legend of `ax`. By default, runs are named by the keys in which they differ.

        Returns
        -------
        matplotlib.figure.Figure
            A new figure, or the figure of `ax`. It is neither shown nor saved.

        Examples
        --------
        >>> from matplotlib.figure import Figure
        >>> from krasulina_experiments import run
        >>> result = run("trajectories", ["steps=5", "trials=8"])
        >>> ax = Figure().subplots()
        >>> result.plot(ax, label="five steps") is ax.figure
        True
        """
        from .figures import draw, draw_panel

        if ax is None:
            return draw(self)
        draw_panel(ax, self, label)
        # If the axes lie in a subfigure, `ax.figure` is that subfigure.
        return ax.figure.figure

    def __repr__(self) -> str:
        opening = "" if self.claims else f"a run with no claims, in {self.path}\n"
        return (opening + verdicts_as_text(self.typed)).rstrip()

    def _repr_html_(self) -> str | None:
        """What a notebook shows. With None, it falls back on `repr`."""
        return verdicts_as_html(self.typed) if self.claims else None


@dataclass(frozen=True, eq=False, repr=False)
class Sweep:
    """The runs that `krasulina -m` made, one for each combination of the swept keys' values.

    `load` gives one for any folder that has runs in `0/`, `1/`, …, even if the sweep was stopped. Printed, it is a
    table of each run's swept keys, status and verdicts.

    Attributes
    ----------
    path : pathlib.Path
        The sweep's folder.
    table : pandas.DataFrame
        Its sweep.csv, with a row for each run. The columns are `run`, which is the run's number; the swept keys;
        `status` and `note`; the measurements, such as `rate` with `rate_low` and `rate_high`; and
        `verdict.<claim id>` and `slack.<claim id>`. docs/outputs.md describes them.
    runs : list of Result
        The runs that finished, in the order of the table.

    Methods
    -------
    plot(ax=None, measurement=None)
        The measurements, or a claim's slack or least constant, against the swept key.

    Examples
    --------
    The command `krasulina -m experiment=trajectories data.k=1,2 steps=5 trials=8 hydra.sweep.dir=by_k` makes the same
    two runs as this loop.

    >>> from krasulina_experiments import load, run
    >>> for number, k in enumerate([1, 2]):
    ...     _ = run("trajectories", [f"data.k={k}", "steps=5", "trials=8", f"hydra.run.dir=by_k/{number}"])
    >>> sweep = load("by_k")
    >>> sweep.table[["run", "data.k", "status"]]
       run  data.k    status
    0    0       1  finished
    1    1       2  finished
    >>> [result.summary["cases"]["main"]["k"] for result in sweep.runs]
    [1, 2]
    """

    path: Path
    table: pd.DataFrame

    @cached_property
    def runs(self) -> list[Result]:
        """The runs that finished, with or without a violation, in the order of the table.

        They are read on first use. Refused, unfinished, damaged and deleted runs are left out, so a run's number is
        its `path.name`, and need not be its place in this list. Damage that `table` does not show gives a warning.
        """
        finished = self.table["status"].isin([FINISHED, VIOLATED])
        folders = [self.path / str(number) for number in self.table["run"][finished]]
        runs = []
        for folder in filter(Path.exists, folders):
            try:
                runs.append(load_run(folder))
            except InputError as error:
                warnings.warn(f"Run {folder.name} is left out: {error}", stacklevel=3)
        return runs

    def plot(self, ax: "Axes | None" = None, measurement: str | None = None) -> "Figure":
        """Draw the measurements against the swept key, with their 99.9% intervals.

        The x axis has the first swept key that is a number. Any other key gives a curve for each of its values,
        except `seed`, whose values are repeats.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            If given, one measurement is drawn on these axes. Otherwise a new figure is made.
        measurement : str, optional
            "rate", "slope", "level", "plateau", "last_mean" or "escape"; or a claim's column of `table`,
            "slack.<claim id>" or "least_constant.<claim id>". Without the id, each claim that has it gets a curve.
            By default a new figure has a panel for each of the first six that the runs call for, and `ax` the first.

        Returns
        -------
        matplotlib.figure.Figure
            A new figure, or the figure of `ax`. It is neither shown nor saved.

        Raises
        ------
        ValueError
            If `measurement` is none of those names, or no run has that number of a claim.

        Examples
        --------
        >>> from matplotlib.figure import Figure
        >>> from krasulina_experiments import load, run
        >>> for number, k in enumerate([1, 2]):
        ...     _ = run("trajectories", [f"data.k={k}", "steps=5", "trials=8", f"hydra.run.dir=by_k/{number}"])
        >>> ax = Figure().subplots()
        >>> figure = load("by_k").plot(ax, "last_mean")
        >>> ax.get_xlabel()
        'data.k'
        """
        from .figures import sweep_figure

        if ax is not None:
            return sweep_figure.draw_on(ax, self.table, measurement)
        return sweep_figure.draw(self.path, self.table, measurement)

    def __repr__(self) -> str:
        columns = ["run", *swept_keys(self.table), "status"]
        if approximated_by(self.table).any():
            columns += [column for column in self.table.columns if column.startswith(SIMULATED_BY)]
        rows = []
        for _, run in self.table.astype(object).iterrows():
            cells = ["" if pd.isna(run[column]) else str(run[column]) for column in columns]
            rows.append([*cells, _claims_by_verdict(run)])
        return table_as_text([*columns, "verdicts"], rows)


def _claims_by_verdict(run: pd.Series) -> str:
    """A line for each verdict in a row of a sweep's table, such as "holds: theorem1, proposition1"."""
    verdicts = run.filter(regex=r"^verdict\.")
    lines = []
    for verdict in VERDICTS:
        ids = [str(column).removeprefix("verdict.") for column in verdicts.index[verdicts == verdict]]
        if ids:
            lines.append(f"{verdict}: {', '.join(ids)}")
    return "\n".join(lines)


def load(path: str | PathLike[str]) -> Result | Sweep:
    """Read a finished run, or a sweep, from its folder. Nothing is simulated, and nothing is written.

    Parameters
    ----------
    path : str or path-like
        The folder of a run, or a folder with runs in `0/`, `1/`, …. An earlier version may have written it.

    Returns
    -------
    Result or Sweep
        A `Result` for a single run, and a `Sweep` for numbered runs, even if some of them did not finish.

    Raises
    ------
    ValueError
        If the folder holds neither, or the run is unfinished or damaged, or is in a newer format.

    Examples
    --------
    >>> from krasulina_experiments import load, run
    >>> folder = run("trajectories", ["steps=5", "trials=8"]).path
    >>> load(folder).summary["command"]
    'krasulina experiment=trajectories steps=5 trials=8'
    """
    folder = Path(path).expanduser().absolute()
    if numbered_runs(folder):
        return Sweep(folder, read_table(folder))
    return load_run(folder)


def load_run(folder: Path, unsaved: Unsaved | None = None) -> Result:
    """The finished run in a folder, with what is still known of it besides."""
    written, typed = read_summary(folder)
    return Result(folder, written, read_trajectories(folder, typed), _unsaved=unsaved or Unsaved())
