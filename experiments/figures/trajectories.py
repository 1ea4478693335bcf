"""The figure of `trajectories`."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..store.saved import SavedRun
from .claims import with_claim_panels
from .panels import bounds, distance_axis, shared_time_axis, time_axis
from .style import BLUE, GREEN, GREY, PURPLE, SKY, legend_below, parameters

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
    drawn = _expectation(axes, curves, x) + bounds(axes, run, name, x)
    if np.isfinite(curves["prediction"]).any():
        axes.plot(x, curves["prediction"].clip(upper=1e300), color=GREEN, ls=":", lw=2, label="prediction")
    distance_axis(axes, case.rounding_floor, curves["q05"], curves["q95"], curves["mean"], *drawn)
    legend_below(axes, columns=3)
    return figure


def panel(axes: Axes, run: SavedRun) -> None:
    """The mean, over the band of 5% to 95% of the trials."""
    ((name, case),) = run.typed.cases.items()
    curves = run.curves(name)
    x = shared_time_axis(axes, curves, case)
    colour = axes.plot(x, curves["mean"], label="mean")[0].get_color()
    axes.fill_between(x, curves["q05"], curves["q95"], color=colour, alpha=0.2, lw=0)
    drawn = bounds(axes, run, name, x, colour)
    distance_axis(axes, case.rounding_floor, curves["q05"], curves["q95"], curves["mean"], *drawn)


def _expectation(axes: Axes, curves: pd.DataFrame, x: pd.Series) -> list[pd.Series]:
    if "expectation" not in curves or curves["expectation"].isna().all():
        return []
    axes.plot(x, curves["expectation"], color=PURPLE, lw=2, label="E Δᵗ by particles, 99.9% interval")
    axes.fill_between(
        x, curves["expectation_low"], curves["expectation_high"], color=PURPLE, alpha=0.25, lw=0
    )
    return [curves["expectation"]]
