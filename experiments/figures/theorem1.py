"""The figure of `theorem1`."""

from matplotlib.figure import Figure

from ..store.saved import SavedRun
from ..wording import number
from .panels import escape_against_delta, mean_against_bounds
from .style import parameters, picture

CAPTION = (
    "Left: the measured mean must stay under each bound. On this axis a rate is a slope, so the angle between "
    "the lines is the rate that a bound gives away. Right: the upper limit of the chance of leaving the basin "
    "must lie under δ."
)


def draw(run: SavedRun) -> Figure:
    ((name, case),) = run.summary["cases"].items()
    figure = picture(
        "Theorem 1: exponential convergence", parameters(case, run.summary["config"]["seed"]), 8.6, 5.4
    )
    left, right = figure.subplots(1, 2, width_ratios=(5, 1))
    mean_against_bounds(left, run, name)
    ratios = [each for each in run.summary["measurements"] if each["name"].startswith("rate /")]
    if ratios:
        times = (f"{number(each['estimate'])} × the {each['name'].split()[2]}" for each in ratios)
        left.set_title(f"Measured rate: {', '.join(times)}", loc="left")
    escape_against_delta(right, run, name)
    return figure
