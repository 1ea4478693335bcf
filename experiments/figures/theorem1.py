"""The figure of `theorem1`."""

from matplotlib.figure import Figure

from ..store.saved import SavedRun
from ..wording import number
from .claims import with_claim_panels
from .panels import escape_against_delta, mean_against_bounds
from .style import parameters

CAPTION = (
    "Left: the measured mean must stay under each bound. On this axis a rate is a slope, so the angle between "
    "the lines is the rate that a bound gives away. Right: the upper limit of the chance of leaving the basin "
    "must lie under δ."
)


def draw(run: SavedRun) -> Figure:
    ((name, case),) = run.typed.cases.items()
    text = parameters(case, run.typed.config["seed"])
    figure, top = with_claim_panels(run, name, "Theorem 1: exponential convergence", text, 8.6, 5.4)
    left, right = top.subplots(1, 2, width_ratios=(5, 1))
    mean_against_bounds(left, run, name)
    for ratio in run.typed.measured("rate_over_theorem1"):
        left.set_title(
            f"The error falls {number(ratio.estimate, 2)} times as fast as Theorem 1 promises", loc="left"
        )
    escape_against_delta(right, run, name)
    return figure
