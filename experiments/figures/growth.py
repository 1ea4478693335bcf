"""The panels of a search that show how the least value of an unknown constant grows with each quantity."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import FigureBase

from krasulina_core.search.growth import FITTED_RUNGS

from ..store.summary import Json
from .scales import log_axis, positive_range
from .style import BLUE, GREY, RED

HEADING = (
    "The least C along one quantity at a time. A bar reaches down to its lower limit; the line is the fit."
)
MOST_TICKS = 4


def draw_growth(row: FigureBase, growth: Json) -> None:
    """A panel for each quantity, all on one scale of C. `growth` is that of the claim's `numbers`."""
    row.suptitle(HEADING, x=0.01, ha="left", fontsize=9, color="#333333")
    panels = row.subplots(1, len(growth), sharey=True, squeeze=False)[0]
    for axes, ladder in zip(panels, growth.values(), strict=True):
        _draw_ladder(axes, ladder)
    constants = [
        ladder[name] for ladder in growth.values() for name in ("least_constants", "least_constants_low")
    ]
    log_axis(panels[0], "y", *positive_range(*constants))
    panels[0].set_ylabel("least C")


def _draw_ladder(axes: Axes, ladder: Json) -> None:
    values = np.array(ladder["values"], dtype=np.float64)
    constants = np.array(ladder["least_constants"], dtype=np.float64)
    axes.vlines(values, ladder["least_constants_low"], constants, color=BLUE, lw=1)
    axes.plot(values, constants, "o", color=BLUE, ms=3.5)

    colour = RED if ladder["trend"] == "grows" else GREY
    title = ladder["trend"]
    if ladder["exponent"] is not None:
        title += f"\nexponent {ladder['exponent']:z.2f}"
        # The line goes through the geometric means of the points that were fitted.
        fitted = values[-FITTED_RUNGS:]
        centre_x, centre_y = np.exp(np.log([fitted, constants[-FITTED_RUNGS:]]).mean(axis=1))
        axes.plot(fitted, centre_y * (fitted / centre_x) ** ladder["exponent"], color=colour)
    axes.set_title(title, fontsize=9, color=RED if ladder["trend"] == "grows" else "black")

    axes.set_xlabel(ladder["symbol"])
    if not len(values):
        axes.set_xticks([])
        return

    log_axis(axes, "x", *positive_range(values))
    ticks, labels = axes.get_xticks(), [label.get_text() for label in axes.get_xticklabels()]
    every = math.ceil(len(ticks) / MOST_TICKS)
    axes.set_xticks(ticks[::every], labels[::every])
