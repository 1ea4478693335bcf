"""The figure of `escape`: the chance of leaving the basin, against the step size η or the offset t₀."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from krasulina_core.arrays import Floats

from ..store.saved import SavedRun
from ..store.summary import Json, Summary
from ..wording import number
from .scales import log_axis, positive_range
from .style import (
    BLACK,
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    PURPLE,
    RED,
    SKY,
    legend_below,
    rule_prefix,
    titled_figure,
)

CAPTION = (
    "The chance of leaving the basin, with its interval. A triangle is an upper limit where no trial left. The "
    "distance from the paper's mark to where the curve crosses δ is what the proof gives away."
)


class _Line(NamedTuple):
    label: str
    colour: str
    dashes: str = "-"


# The vertical lines, by the swept constant and their name in the run's `details["marks"]`.
MARKS = {
    ("eta", "paper"): _Line("the paper's largest step", PURPLE),
    ("eta", "monotone"): _Line("this project proves a chance of 0 up to", GREEN, "-."),
    ("eta", "first_escape"): _Line("first escape seen", ORANGE, ":"),
    ("t0", "paper"): _Line("the paper's t₀", PURPLE),
    ("t0", "sharp"): _Line("the t₀ of this project's simple bound", GREEN, "-."),
    ("t0", "drift"): _Line("the t₀ of this project's best bound", SKY, "-."),
    ("t0", "achieved"): _Line("the least t₀ that was enough in these steps", ORANGE, ":"),
}
# The bounds on the chance as functions of t₀, by their name in the run's `details`.
BOUNDS = {
    "sharp_bound": _Line("this project's simple bound", GREEN),
    "drift_bound": _Line("this project's best bound", SKY),
}


class _Method(NamedTuple):
    """How a chance was estimated, and how such an estimate and its interval look."""

    label: str
    marker: str
    colour: str
    marker_size: float = 5
    bar_width: float = 1.5


NONE_LEFT = _Method("no trial left, so the chance is under this (99.9%)", "v", GREY)
COUNTED = _Method("share of the trials that left, with its limits", "o", BLUE)
SPLIT = _Method("estimate by splitting, 99.9% interval", "o", BLUE)
NOT_CONVERGED = _Method("not converged", "X", ORANGE)
COUNTED_BESIDE_SPLITTING = _Method(COUNTED.label, "_", BLACK, marker_size=10, bar_width=0.6)


class _Estimate(NamedTuple):
    x: float
    chance: float
    low: float
    high: float


class _Swept(NamedTuple):
    """The constant along the x axis, "eta" or "t0". The axis shows `factor` times it, under the name `symbol`."""

    constant: str
    factor: float
    symbol: str

    @classmethod
    def of(cls, summary: Summary) -> "_Swept":
        """Step sizes are shown in units of 1/b, where the data have a bound b."""
        if summary.details["swept"] == "t0":
            return cls("t0", 1, "t₀")
        constants = next(iter(summary.cases.values())).constants
        if "b" in constants:
            return cls("eta", constants["b"], "ηb")
        return cls("eta", 1, "η")

    def positions(self, summary: Summary) -> Floats:
        """The place of each case on the axis."""
        return np.array([self.factor * case.constants[self.constant] for case in summary.cases.values()])

    def in_words(self, position: float) -> str:
        """A place on the axis, for a label. The labels of t₀ name it themselves."""
        return number(position) if self.constant == "t0" else f"{self.symbol} = {number(position)}"

    def set_up_axis(self, axes: Axes, shown: list[float]) -> None:
        """The axis of t₀ is logarithmic, and covers `shown`. That of the step size is linear."""
        if self.constant == "t0":
            log_axis(axes, "x", *positive_range(shown))
            axes.set_xlabel("offset t₀ of the step size c/(t + t₀)")
        else:
            axes.set_xlabel(f"step size {self.symbol}")


def draw(run: SavedRun) -> Figure:
    """The estimates by their method, with δ, any bounds, and a vertical line at each value that theory names."""
    summary = run.typed
    swept = _Swept.of(summary)
    case = next(iter(summary.cases.values()))
    fixed = case.setting_in_words(without=[swept.constant, "B"])
    sizes = f"{number(case.steps)} steps, {case.trials:,} trials, seed {summary.config['seed']}"
    subtitle = [rule_prefix(case) + case.data, fixed, sizes]
    figure = titled_figure("The chance of leaving the basin", subtitle, width=8.6, height=5.6)
    axes = figure.subplots()

    x = swept.positions(summary)
    chances = _draw_estimates(axes, x, [case.escape for case in summary.cases.values()])
    delta = summary.config["delta"]
    axes.axhline(delta, color=RED, ls="--", label=f"the chance that is allowed: δ = {number(delta)}")
    for name, line in BOUNDS.items():
        bound = summary.details.get(name)
        if bound:
            axes.plot(bound["t0"], bound["bound"], color=line.colour, ls=line.dashes, label=line.label)
    marked = _draw_marks(axes, summary.details["marks"], swept)

    swept.set_up_axis(axes, [*x, *marked])
    log_axis(axes, "y", *positive_range(chances, [delta, 1]))
    axes.set_ylabel("chance of leaving the basin")
    legend_below(axes, columns=2)
    return figure


def panel(axes: Axes, run: SavedRun) -> None:
    """The estimates with their intervals, and δ, all in one colour."""
    summary = run.typed
    swept = _Swept.of(summary)
    x = swept.positions(summary)
    escapes = [case.escape for case in summary.cases.values()]
    estimate = np.array([escape["estimate"] for escape in escapes], dtype=float)
    low = np.array([escape["low"] for escape in escapes], dtype=float)
    high = np.array([escape["high"] for escape in escapes], dtype=float)

    seen = estimate > 0
    (line,) = axes.plot(x, np.where(seen, estimate, np.nan), marker=".", label="measured")
    colour = line.get_color()
    axes.vlines(x[seen], low[seen], high[seen], color=colour)
    if not seen.all():
        axes.plot(x[~seen], high[~seen], marker="v", ls="", mfc="none", color=colour, label="upper limit")
    unsure = np.array([_method(escape) is NOT_CONVERGED for escape in escapes]) & seen
    if unsure.any():
        axes.plot(x[unsure], estimate[unsure], marker="x", ls="", color=colour, label="not converged")
    delta = summary.config["delta"]
    axes.axhline(delta, color=colour, ls="--", label=f"δ = {number(delta)}")

    swept.set_up_axis(axes, list(x))
    log_axis(axes, "y", *positive_range(estimate, low, high, [delta]))
    axes.set_ylabel("chance of leaving the basin")


def _method(escape: Json) -> _Method:
    """How the saved chance of one case was found. Only splitting says whether it converged."""
    if escape["estimate"] == 0:
        return NONE_LEFT
    if "converged" not in escape:
        return COUNTED
    return SPLIT if escape["converged"] else NOT_CONVERGED


def _draw_estimates(axes: Axes, x: Floats, escapes: list[Json]) -> list[float]:
    """Draw each case's chance with its interval, and return the values that the y axis must cover."""
    by_method: defaultdict[_Method, list[_Estimate]] = defaultdict(list)
    for position, escape in zip(x, escapes, strict=True):
        # Zero has no place on a logarithmic axis, so a chance of zero is drawn at its upper limit, with no bar.
        chance = escape["estimate"] or escape["high"]
        low = escape["low"] or chance
        by_method[_method(escape)].append(_Estimate(position, chance, low, escape["high"]))
        counted = escape.get("monte_carlo")
        if counted and counted["estimate"]:
            estimate = _Estimate(position, counted["estimate"], counted["low"], counted["high"])
            by_method[COUNTED_BESIDE_SPLITTING].append(estimate)

    axes.plot(x, [escape["estimate"] or np.nan for escape in escapes], color=BLUE, lw=0.7, alpha=0.5)
    shown = []
    for method, estimates in by_method.items():
        positions, chances, lows, highs = np.transpose(estimates)
        axes.plot(
            positions,
            chances,
            method.marker,
            color=method.colour,
            ms=method.marker_size,
            mew=0.8,
            label=method.label,
        )
        axes.vlines(positions, lows, highs, color=method.colour, lw=method.bar_width)
        shown += [*chances, *lows, *highs]
    return shown


def _draw_marks(axes: Axes, marks: Json, swept: _Swept) -> list[float]:
    """Draw a vertical line for each mark that has a value, and return their positions."""
    positions = []
    for name, value in marks.items():
        if value is None:
            continue
        line = MARKS[swept.constant, name]
        position = swept.factor * value
        label = f"{line.label}: {swept.in_words(position)}"
        axes.axvline(position, color=line.colour, ls=line.dashes, lw=1.4, label=label)
        positions.append(position)
    return positions
