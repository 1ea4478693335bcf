"""The figure of `arrival`."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..store.saved import SavedRun
from ..wording import counted, number
from .style import legend_below, log_axis, next_colour, picture, rule_prefix

CAPTION = (
    "The steps after which half of the trials are under the distance, with the 99.9% interval, and the step by which "
    "this project's bound promises that. A straight line means that d costs only its logarithm. Each d is "
    "simulated in all its coordinates, in a random basis."
)
PROMISES = {
    "theorem1_any_start": "proved for the starts drawn",
    "theorem1_gaussian_start": "proved for a Gaussian start",
}


def draw(run: SavedRun) -> Figure:
    case, distance = next(iter(run.typed.cases.values())), run.typed.details["distance"]
    text = [
        rule_prefix(case) + case.data_in_words(dimension=False, rows=False),
        f"{case.setting_in_words(without=['tau', 'delta'])}; {case.trials:,} trials in all d coordinates, "
        f"seed {run.typed.config['seed']}",
    ]
    figure = picture(f"Steps from a random start to an error of {number(distance)}", text, 7.6, 5.2)
    panel(axes := figure.subplots(), run, briefly=False)
    legend_below(axes, columns=2)
    return figure


def panel(axes: Axes, run: SavedRun, *, briefly: bool = True) -> None:
    cases, details = run.typed.cases, run.typed.details
    for place, rows in enumerate(sorted({case.rows for case in cases.values()})):
        colour, d = next_colour(axes), {name: case.d for name, case in cases.items() if case.rows == rows}
        name = counted(rows, "row")
        if fits := [each for each in run.typed.measured("median_arrival") if each.case in d]:
            # A little to the side of one another, so that no interval hides another.
            x = [d[each.case] * 1.06**place for each in fits]
            label = name if briefly else f"{name}: measured median"
            axes.plot(x, [each.estimate or 0 for each in fits], "o-", color=colour, label=label)
            # An interval with no upper end is drawn to the end of the run.
            highs = [each.last if each.high is None else min(each.high, each.last) for each in fits]
            axes.vlines(x, [each.low or 0 for each in fits], highs, color=colour)
        if promised := [each for each in details["promised"] if each["case"] in d]:
            x, steps = [d[each["case"]] for each in promised], [each["steps"] for each in promised]
            promise = "proved" if briefly else PROMISES[promised[0]["id"]]
            axes.plot(x, steps, "v--", color=colour, mfc="none", label=f"{name}: {promise}")
    sizes = [case.d for case in cases.values()]
    log_axis(axes, "x", min(sizes) / 1.5, max(sizes) * 1.5)
    axes.set(xlabel="dimension d", ylabel=f"steps to Δ ≤ {number(details['distance'])}", ylim=(0, None))
