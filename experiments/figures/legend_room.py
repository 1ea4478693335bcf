"""Room for a legend inside a user's axes.

In a figure as narrow as a paper's column, even Matplotlib's best place for a legend often lies on a curve. A little
more of the y axis then frees a corner. Positions here are shares of the axes' width and height.
"""

from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.legend import Legend

from krasulina_core.arrays import Floats

from .scales import LARGEST_LIMIT, SMALLEST_LIMIT

# Around the legend. It allows for its distance from the frame, and for a layout that has yet to resize the axes.
MARGIN = 0.06
# The curves keep at least this share of the height, or else the legend stays where Matplotlib puts it.
LEAST_SHARE = 0.5
# A line is tested at so many points from each of its vertices to the next.
POINTS_PER_SEGMENT = 16


class _Corner(NamedTuple):
    """A place for the legend, and the share of the height to which the curves must shrink to leave it free."""

    name: Any  # one of Matplotlib's, such as "lower left"
    share: float


def clear_a_corner(axes: Axes, legend: Legend) -> None:
    """Put the legend in the corner that is most easily freed, and lengthen a logarithmic y axis to free it."""
    user_chose_a_place = matplotlib.rcParams["legend.loc"] != "best"
    if user_chose_a_place or axes.get_yscale() != "log" or axes.yaxis_inverted():
        return
    box = legend.get_window_extent()
    width = box.width / axes.bbox.width + MARGIN
    height = box.height / axes.bbox.height + MARGIN
    x, y = _points_on_lines(axes).T

    corners = []
    for side, beside_it in ("left", x < width), ("right", x > 1 - width):
        for end, from_the_other_end in ("lower", 1 - y), ("upper", y):
            reach = from_the_other_end[beside_it].max(initial=MARGIN)
            corners.append(_Corner(f"{end} {side}", min(1.0, (1 - height) / reach)))
    best = max(corners, key=lambda corner: corner.share)
    if best.share < LEAST_SHARE:
        return

    legend.set_loc(best.name)
    _lengthen_y_axis(axes, 1 / best.share, upwards=best.name.startswith("upper"))


def _points_on_lines(axes: Axes) -> Floats:
    """A row (x, y) for each of many points along the lines, as far as they are in view."""
    points = [np.empty((0, 2))]
    for line in axes.lines:
        vertices = (line.get_transform() - axes.transAxes).transform(line.get_xydata())
        between = np.linspace(vertices[:-1], vertices[1:], POINTS_PER_SEGMENT)
        points += [vertices, between.reshape(-1, 2)]
    stacked = np.concatenate(points)
    # A point on the frame may be just outside it by rounding.
    in_view = (np.abs(stacked - 0.5) < 0.501).all(axis=1)
    return np.asarray(stacked[in_view])


def _lengthen_y_axis(axes: Axes, factor: float, *, upwards: bool) -> None:
    """Make a logarithmic y axis span so many times its decades."""
    low, high = axes.get_ylim()
    added = (factor - 1) * (np.log(high) - np.log(low))
    if upwards:
        axes.set_ylim(top=np.exp(min(np.log(high) + added, np.log(LARGEST_LIMIT))))
    else:
        axes.set_ylim(bottom=np.exp(max(np.log(low) - added, np.log(SMALLEST_LIMIT))))
