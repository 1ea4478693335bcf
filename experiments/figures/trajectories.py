"""The figure of `trajectories`."""

from matplotlib.figure import Figure

from ..store.saved import SavedRun
from .claims import with_claim_panels
from .panels import bounds, distance_axis, expectation, prediction, time_axis
from .style import BLUE, GREY, SKY, legend_below, parameters

CAPTION = (
    "Single trials, their median and their spread. Where the mean rises above the band, a few slow trials carry "
    "it. The prediction is for small steps."
)
SHOWN_TRIALS = 8


def draw(run: SavedRun) -> Figure:
    ((name, case),) = run.typed.cases.items()
    text = parameters(case, run.typed.config["seed"])
    figure, top = with_claim_panels(run, name, "The distance to the top subspace", text, 8, 5.4)
    axes, curves = top.subplots(), run.curves(name)
    x = time_axis(axes, curves, case)
    trials = axes.plot(x, run.distances(name)[:SHOWN_TRIALS].T, color=GREY, lw=0.5, alpha=0.6)
    trials[0].set_label(f"the first {len(trials)} trials")
    axes.fill_between(
        x, curves["q05"], curves["q95"], color=SKY, alpha=0.3, lw=0, label="5% to 95% of trials"
    )
    axes.plot(x, curves["median"], color=BLUE, ls="--", label="median")
    axes.plot(x, curves["mean"], color=BLUE, lw=2, label="mean")
    drawn = expectation(axes, curves, x) + bounds(axes, run, name, x)
    prediction(axes, curves, x)
    distance_axis(axes, case.rounding_floor, curves["q05"], curves["q95"], curves["mean"], *drawn)
    legend_below(axes, columns=3)
    return figure
