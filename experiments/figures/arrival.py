"""The figure of `arrival`: the steps that a random start needs, against the dimension."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.typing import ColorType

from ..store.saved import SavedRun
from ..store.summary import Measurement, Summary
from ..wording import counted, number
from .scales import log_axis
from .style import legend_below, next_colour, rule_prefix, titled_figure

CAPTION = (
    "The steps after which half of the trials are under the distance, with the 99.9% interval, and the step by which "
    "this project's bound promises that. A straight line means that d costs only its logarithm. Each d is "
    "simulated in all its coordinates, in a random basis."
)
# By the id of the claim that makes the promise.
PROMISES = {
    "theorem1_any_start": "promised for the starts drawn",
    "theorem1_gaussian_start": "promised for a Gaussian start",
}
# Each number of rows is drawn this factor to the right of the one before, so that no interval hides another.
SIDESTEP = 1.06


def draw(run: SavedRun) -> Figure:
    """The main panel with full labels, under the setting that all cases share."""
    summary = run.typed
    case = next(iter(summary.cases.values()))
    title = f"Steps from a random start to an error of {number(summary.details['distance'])}"
    setting = case.setting_in_words(without=["tau", "delta"])
    subtitle = [
        rule_prefix(case) + case.data_in_words(dimension=False, rows=False),
        f"{setting}; {case.trials:,} trials in all d coordinates, seed {summary.config['seed']}",
    ]
    figure = titled_figure(title, subtitle, width=7.6, height=5.2)
    axes = figure.subplots()
    panel(axes, run, briefly=False)
    legend_below(axes, columns=2)
    return figure


def panel(axes: Axes, run: SavedRun, *, briefly: bool = True) -> None:
    """For each number of rows k′, the measured median and the promised number of steps."""
    summary = run.typed
    cases = summary.cases
    for place, rows in enumerate(sorted({case.rows for case in cases.values()})):
        colour = next_colour(axes)
        name = counted(rows, "row")

        medians = [fit for fit in summary.measured("median_arrival") if cases[fit.case].rows == rows]
        if medians:
            x = [cases[fit.case].d * SIDESTEP**place for fit in medians]
            _draw_medians(axes, x, medians, colour, label=name if briefly else f"{name}: measured median")

        promises = [promise for promise in summary.details["promised"] if cases[promise["case"]].rows == rows]
        if promises:
            dimensions = [cases[promise["case"]].d for promise in promises]
            steps = [promise["steps"] for promise in promises]
            promise = "promised" if briefly else PROMISES[promises[0]["id"]]
            axes.plot(dimensions, steps, "v--", color=colour, mfc="none", label=f"{name}: {promise}")
    _set_up_axes(axes, summary)


def _draw_medians(
    axes: Axes, x: list[float], medians: list[Measurement], colour: ColorType, *, label: str
) -> None:
    axes.plot(x, [median.estimate or 0 for median in medians], "o-", color=colour, label=label)
    lows = [median.low or 0 for median in medians]
    # An interval with no upper end is drawn to the end of the run.
    highs = [median.last if median.high is None else min(median.high, median.last) for median in medians]
    axes.vlines(x, lows, highs, color=colour)


def _set_up_axes(axes: Axes, summary: Summary) -> None:
    dimensions = [case.d for case in summary.cases.values()]
    log_axis(axes, "x", min(dimensions) / 1.5, max(dimensions) * 1.5)
    distance = number(summary.details["distance"])
    axes.set(xlabel="dimension d", ylabel=f"steps to an error Δ ≤ {distance}", ylim=(0, None))
