"""The scales, limits and ticks of the axes that several figures share."""

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator
from numpy.typing import ArrayLike

from ..store.summary import CaseRecord
from ..wording import number, power_of_ten
from .style import GREY

# The limits of a logarithmic axis stay inside these, so that Matplotlib's arithmetic does not overflow.
SMALLEST_LIMIT = 1e-305
LARGEST_LIMIT = 1e305
# A logarithmic axis over fewer decades than this has ticks at 1, 2 and 5, and not only at powers of ten.
FEW_DECADES = 2.3
# The margin at each end of a logarithmic axis, as a share of its length.
MARGIN = 0.04
# The mean has begun to move once its logarithm has made this share of its largest change.
FIRST_MOVE = 0.005
# A linear axis hides a change that is half over within this share of the run.
HIDDEN_SHARE = 0.05


def positive_range(*arrays: ArrayLike) -> tuple[float, float]:
    """Limits for a logarithmic axis that shows every positive, finite value, with a margin."""
    values = np.concatenate([np.asarray(array, dtype=np.float64).ravel() for array in arrays])
    drawable = values[np.isfinite(values) & (values > 0)]
    if not len(drawable):
        return 1e-3, 1.0
    low = float(drawable.min())
    high = float(drawable.max())
    # Values that are all alike get a margin too.
    length = max(math.log(high) - math.log(low), 2)
    margin = math.exp(MARGIN * length)
    return low / margin, high * margin


def log_axis(axes: Axes, which: Literal["x", "y"], low: float, high: float) -> None:
    """Make an axis logarithmic from `low` to `high`, over a decade at least."""
    high = min(high, LARGEST_LIMIT)
    low = min(max(low, SMALLEST_LIMIT), high / 10)
    # Or else the change of scale would look for limits in the data, and warn if none of it is positive.
    axes.autoscale(False, axis=which)
    axes.set(**{f"{which}scale": "log", f"{which}lim": (low, high)})

    axis = axes.xaxis if which == "x" else axes.yaxis
    ticks = _log_ticks(low, high)
    axis.set_ticks(list(ticks), list(ticks.values()))
    axis.set_minor_locator(NullLocator())


def _log_ticks(low: float, high: float) -> dict[float, str]:
    """The label of each tick, as plain text. Matplotlib's own labels are mathtext, which this style turns off."""
    first = math.log10(low)
    last = math.log10(high)
    if last - first < FEW_DECADES:
        decades = range(math.floor(first), math.ceil(last) + 1)
        values = [digit * 10.0**decade for decade in decades for digit in (1, 2, 5)]
        return {value: number(value) for value in values if low <= value <= high}
    exponents = MaxNLocator(8, integer=True, steps=[1, 2, 5, 10]).tick_values(first, last)
    return {
        10.0**exponent: power_of_ten(round(exponent)) for exponent in exponents if first <= exponent <= last
    }


def step_axis(axes: Axes, last: float, label: str = "step t") -> None:
    """Make the x axis count steps from 0 to `last`, on a linear scale."""
    axes.set(xlabel=label, xlim=(0, last))
    axes.locator_params(axis="x", nbins=4)
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: number(value)))


def time_axis(axes: Axes, curves: pd.DataFrame, case: CaseRecord) -> pd.Series:
    """Set up the x axis for one case, and return the position of each logged step.

    If the step size c/(t + t₀) falls tenfold during the run, the axis is logarithmic in t + t₀, on which an error
    that falls as 1/t is a straight line. Otherwise it is in t: see `axis_of_steps`.
    """
    t0 = case.constants.get("t0")
    if t0 is None or case.steps < 9 * max(t0, 1):
        axis_of_steps(axes, curves, case)
        return curves["t"]
    shifted: pd.Series = curves["t"] + t0
    log_axis(axes, "x", shifted[shifted > 0].min(), shifted.max())
    axes.set_xlabel("step t, plus the offset t₀ of the step size c/(t + t₀)")
    return shifted


def shared_time_axis(axes: Axes, curves: pd.DataFrame, case: CaseRecord) -> pd.Series:
    """As `time_axis`, but in t itself, so that runs with any schedule can share the axis.

    It is logarithmic once any of those runs has a decaying step.
    """
    if "t0" in case.constants or axes.get_xscale() == "log":
        # Little happens long before t₀.
        first = min(case.constants.get("t0", 0), case.steps) / 100
        if case.by_leaps and not first:
            first = _first_move(curves)
        log_axis(axes, "x", max(1, first), float(case.steps))
        axes.set_xlabel("step t")
    else:
        axis_of_steps(axes, curves, case)
    return curves["t"]


def axis_of_steps(axes: Axes, curves: pd.DataFrame, case: CaseRecord) -> None:
    """An axis of t. It is linear, unless leaps went so far that all the change would be squeezed to the left."""
    steps = float(case.steps)
    if case.by_leaps and 0 < _last_step_before(curves, share=0.5) < HIDDEN_SHARE * steps:
        log_axis(axes, "x", max(1, _first_move(curves)), steps)
        axes.set_xlabel("step t")
    else:
        step_axis(axes, steps)


def _first_move(curves: pd.DataFrame) -> float:
    return _last_step_before(curves, share=FIRST_MOVE)


def _last_step_before(curves: pd.DataFrame, *, share: float) -> float:
    """The last logged step before the logarithm of the mean has made this share of its largest change."""
    # Step 0 is left out, since Δ⁰ may be 0.
    later = curves[curves["t"] > 0]
    logarithms = np.log(later["mean"].clip(lower=SMALLEST_LIMIT).to_numpy())
    change = np.abs(logarithms - logarithms[0])
    first_beyond = int(np.argmax(change > share * change.max()))
    return float(later["t"].iloc[first_beyond - 1])


def distance_axis(
    axes: Axes, floor: float, *shown: pd.Series, in_any_metric: Sequence[pd.Series] = ()
) -> None:
    """Make the y axis a logarithmic one for Δ that covers `shown`, and shade what is under the rounding floor.

    If it must also cover curves `in_any_metric`, the legend names each one's metric, and the axis none.
    """
    low, high = positive_range(*shown, *in_any_metric)
    log_axis(axes, "y", low, high)
    axes.set_ylabel("error" if in_any_metric else "error Δ")
    if low < floor:
        axes.axhspan(low, floor, color=GREY, alpha=0.15, lw=0, label="rounding floor")
