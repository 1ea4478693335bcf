"""The least value of a claim's unknown constant C that a run allows.

At each step the run shows how high the claim's bound or threshold has to be: as high as the mean, or as a quantile.
The formula grows with C, so bisection finds the least C at which it is high enough at every step.

The same bisection on lower confidence limits of those levels gives a lower limit on C. It is wrong only if one of
them is, so it is as valid as they are. It is over the top of C's range exactly where the claim is refuted.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Floats, Ints, Steps
from ..errors import InputError
from ..wording import number
from .paths import RELATIVE_ROUNDING, STANDARD_ERRORS
from .ranges import Range
from .setting import UNKNOWN

# A constant outside its range is looked for up to this factor beyond it. Further out it counts as 0, or as infinite.
BEYOND_THE_RANGE = 1e12
# In an ordinary run the bisection ends at this relative width.
PRECISION = 1e-4
TOO_FEW_TRIALS = "may be far more: the trials are fewer than 1/probability"

# From a value of the constant and some steps to the claim's bound or threshold there.
LevelWith = Callable[[float, Ints], Floats]


class Levels(NamedTuple):
    """How high a bound or a threshold has to be, at each of the steps t."""

    t: Steps
    estimate: Floats
    low: Floats  # a lower confidence limit
    # Whether some estimate is only the largest of the trials, since its quantile lies further out than they reach.
    too_few_trials: bool = False

    @classmethod
    def beyond_rounding(
        cls, t: Steps, estimate: Floats, low: Floats, floors: Floats, allowance: float
    ) -> "Levels":
        """Without what rounding may have added. The lower limit is also without the error of an approximation."""
        # This undoes `widened_by_rounding`.
        narrowed = np.maximum(np.sqrt(low / (1 + RELATIVE_ROUNDING)) - np.sqrt(floors), 0) ** 2
        return cls(t, np.where(estimate > floors, estimate, 0.0), narrowed / (1 + allowance))

    def from_step(self, first: int) -> "Levels":
        kept = self.t >= float(first)
        return self._replace(t=self.t[kept], estimate=self.estimate[kept], low=self.low[kept])


class LeastConstant(NamedTuple):
    """The least constant that a run allows. It is 0 if any will do, and infinite if none will."""

    estimate: float
    low: float  # its lower confidence limit
    step: int  # the step that asks for so much
    too_few_trials: bool = False  # see `Levels`. The estimate may then be far too low

    @property
    def standard_error(self) -> float:
        """About that of ln(estimate), in the search, whose lower limits lie so many of them under the estimate."""
        if not 0 < self.low <= self.estimate < math.inf:
            return math.inf
        return math.log(self.estimate / self.low) / STANDARD_ERRORS

    def plain(self) -> dict[str, Any]:
        """For the claim's `numbers` in summary.json."""
        return {
            "least_constant": self.estimate,
            "least_constant_low": self.low,
            "least_constant_at": self.step,
            "too_few_for_constant": self.too_few_trials,
        }

    def describe(self, first_step: int) -> str:
        """For a note. It names the first step that is judged, since an earlier one may need a larger constant."""
        if math.isinf(self.low):
            return f"no {UNKNOWN} would do, at t = {number(self.step)}"
        if self.too_few_trials:
            return f"the least {UNKNOWN} is at least {number(self.low)}, and {TOO_FEW_TRIALS}"
        judged = f"no step before t = {number(first_step)} is judged"
        if self.estimate == 0:
            return f"any {UNKNOWN} would do; {judged}"
        return (
            f"the least {UNKNOWN} that it allows is {number(self.estimate)} "
            f"(at least {number(self.low)}), at t = {number(self.step)}; {judged}"
        )


def least_constant(level_with: LevelWith, needed: Levels, unknown: Range, precision: float) -> LeastConstant:
    """The least constant at which the level is as high as is `needed`, at one step or more."""
    too_small, estimate = _bracket(level_with, needed.t, needed.estimate, unknown, precision)
    low, _ = _bracket(level_with, needed.t, needed.low, unknown, precision)
    if low == unknown.high * BEYOND_THE_RANGE:
        low = math.inf

    step = needed.t[-1]
    if too_small:
        with np.errstate(all="ignore"):
            step = needed.t[np.nanargmax(needed.estimate / level_with(too_small, needed.t))]
    return LeastConstant(max(estimate, low), low, int(step), needed.too_few_trials)


def _bracket(
    level_with: LevelWith, t: Steps, needed: Floats, unknown: Range, precision: float
) -> tuple[float, float]:
    """A constant that is too small, and one just over it that is enough. Both are 0 if even the least is enough."""

    def is_enough(constant: float) -> bool:
        return bool((level_with(constant, t) >= needed).all())

    if is_enough(unknown.low):
        too_small = _beyond(unknown.low, 1 / BEYOND_THE_RANGE, level_with, t)
        enough = unknown.low
        if too_small == enough:
            return 0.0, enough
        if is_enough(too_small):
            return 0.0, 0.0
    elif is_enough(unknown.high):
        too_small, enough = unknown.low, unknown.high
    else:
        too_small = unknown.high
        enough = _beyond(unknown.high, BEYOND_THE_RANGE, level_with, t)
        if not is_enough(enough):
            return enough, math.inf

    while enough > too_small * (1 + precision):
        middle = math.sqrt(too_small) * math.sqrt(enough)
        if is_enough(middle):
            enough = middle
        else:
            too_small = middle
    return too_small, enough


def _beyond(end: float, factor: float, level_with: LevelWith, t: Steps) -> float:
    """A constant far beyond one end of the range; or that end, if the formula has no value so far out."""
    try:
        with np.errstate(all="ignore"):
            has_value = not np.isnan(level_with(end * factor, t)).any()
    except (InputError, ArithmeticError, ValueError):
        has_value = False
    return end * factor if has_value else end
