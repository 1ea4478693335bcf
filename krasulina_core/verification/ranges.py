"""The range of one of a claim's own numbers."""

import math
import numbers
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


def no_unit(setting_or_step: object) -> int:
    return 1


@dataclass(frozen=True)
class Range:
    """The values of a claim's parameter, or of its unknown constant: from `low` to `high` units.

    Values are drawn log-uniformly, so the middle of a range is the geometric mean of its ends.

    A `MeanBound` or `TailBound` is claimed for every value in the range, and for no other. For a `StepInequality`
    a range only steers the audit. What that statement assumes belongs in its hypotheses, since a counterexample
    is rounded and may then lie a little outside the range.

    Parameters
    ----------
    low, high : float
        The ends of the range. Both must be positive.
    unit : callable, optional
        Its result multiplies both ends, so that the range can follow the problem. It may use the parameters that
        are declared before this one. In a claim about runs it gets the `Setting`, and gives a number. In a
        `StepInequality` it gets the step, and gives a number or an array of shape (n, 1). By default it is 1.
    whole : bool, default False
        Whether the parameter is rounded up to a whole number.

    Examples
    --------
    For a claim about runs, an accuracy, and a momentum in units of λ₁². Its formulas read them as `s.eps` and
    `s.beta`.

    >>> from krasulina_core import Range
    >>> parameters = {
    ...     "eps": Range(1e-8, 0.5),
    ...     "beta": Range(1e-4, 0.25, unit=lambda s: s.spectrum.lambda_1**2),
    ... }

    For a `StepInequality`, a number of steps, and a τ that puts W in the basin Δ ≤ 1 − τ. The sides read them as
    `step["t"]` and `step["tau"]`.

    >>> parameters = {
    ...     "t": Range(1, 1000, whole=True),
    ...     "tau": Range(0.05, 1, unit=lambda step: 1 - step.distance),
    ... }
    >>> parameters["tau"].low, parameters["tau"].high
    (0.05, 1)
    """

    low: float
    high: float
    unit: Callable[[Any], Any] = no_unit
    whole: bool = False


def require_range(what: str, allowed: object) -> None:
    """Raise a ValueError unless this is a usable `Range`. `what` names it in the message."""
    if not isinstance(allowed, Range):
        raise ValueError(f"{what} must be a Range(low, high), not {allowed!r:.40}")
    are_numbers = isinstance(allowed.low, numbers.Real) and isinstance(allowed.high, numbers.Real)
    if not (are_numbers and 0 < allowed.low <= allowed.high < math.inf):
        raise ValueError(f"{what} needs 0 < low ≤ high < ∞, not Range({allowed.low!r}, {allowed.high!r})")
    if not callable(allowed.unit):
        raise ValueError(f"the unit of {what} must be a function, not {allowed.unit!r:.40}")
    if allowed.whole not in (True, False):
        raise ValueError(f"{what} needs whole=True or whole=False, not {allowed.whole!r:.40}")
