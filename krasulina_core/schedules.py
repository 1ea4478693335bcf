"""Step sizes ηₜ, for t = 1, 2, …"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from .arrays import EPSILON, Floats, Ints, Mask
from .errors import InputError

# A formula's step sizes are summed this many at a time, which bounds the memory that takes.
SUMMED_AT_ONCE = 2**20
# Up to this step they are summed one by one. Beyond it they are integrated if they are smooth, and else still
# summed, up to the second limit.
SUMMED_UP_TO = 2**24
MOST_SUMMED = 10**11
# A schedule is smooth on a piece if Simpson's rule and the far better one of Gauss agree to within this share.
SMOOTH_TO = 1e-4
# A schedule that is still not smooth on each of so many pieces of a stretch of steps is refused.
MOST_PIECES = 2**18
# So many of a long run's late step sizes are tried beforehand.
TRIED_LATE_STEPS = 1000
# A formula's parameter is taken to count steps if it is given as a whole number, and is at least this.
LEAST_COUNT = 10


class Decay(NamedTuple):
    """The two numbers of the step size c/(t + t₀)."""

    c: float
    t0: float


@dataclass(frozen=True)
class Schedule(ABC):
    """A sequence of step sizes.

    Most theorems are about a constant step or about c/(t + t₀). `is_constant` and `is_inverse_time` say whether
    a schedule has one of those forms, and `constant_step` and `decay` give its numbers. Under any other schedule
    those numbers are NaN, so that a hypothesis on them is unmet.
    """

    is_constant: ClassVar[bool] = False
    is_inverse_time: ClassVar[bool] = False
    # Whether a command can state it with no file of the user's.
    is_built_in: ClassVar[bool] = True

    @property
    @abstractmethod
    def name(self) -> str:
        """As in `schedule=NAME`."""

    @abstractmethod
    def at(self, t: ArrayLike) -> Floats:
        """ηₜ."""

    @abstractmethod
    def total(self, t: ArrayLike) -> Floats:
        """η₁ + … + ηₜ."""

    @abstractmethod
    def rescaled(self, step_factor: float, c_factor: float) -> Self:
        """The same schedule for data of another scale.

        The first steps grow by `step_factor`, and the numerator c of a late step c/t grows by `c_factor`.
        """

    @property
    def constant_step(self) -> float:
        return math.nan

    @property
    def decay(self) -> Decay:
        return Decay(math.nan, math.nan)

    @property
    def parameters(self) -> Mapping[str, Any]:
        """By the names of their config keys."""
        return asdict(self)

    @property
    def numeric_parameters(self) -> dict[str, float]:
        """The parameters that are numbers. A formula may also have text, flags and lists."""
        return {key: value for key, value in self.parameters.items() if type(value) in (int, float)}

    def with_parameters(self, **changed: Any) -> Self:
        return replace(self, **changed)

    def counts_steps(self, key: str) -> bool:
        """Whether a parameter is a number of steps, and so must stay whole."""
        return isinstance(self.parameters[key], int)

    def require_valid(self, steps: int) -> None:  # noqa: B027  only a formula can fail
        """Raise an InputError if one of the first `steps` step sizes has no usable value."""

    def describe(self, parameters: str) -> str:
        """A sentence without its full stop, given the parameters in words, such as "c = 2, t₀ = 10"."""
        if not parameters:
            return f"The schedule is {self.name}"
        return f"The schedule is {self.name} with {parameters}"


@dataclass(frozen=True)
class Constant(Schedule):
    """ηₜ = eta."""

    eta: float
    name = "constant"
    is_constant = True

    @property
    def constant_step(self) -> float:
        return self.eta

    def at(self, t: ArrayLike) -> Floats:
        return np.full(np.shape(t), self.eta)

    def total(self, t: ArrayLike) -> Floats:
        return self.eta * np.asarray(t, dtype=np.float64)

    def rescaled(self, step_factor: float, c_factor: float) -> Self:
        return replace(self, eta=step_factor * self.eta)

    def describe(self, parameters: str) -> str:
        return f"The step is {parameters}"


@dataclass(frozen=True)
class InverseTime(Schedule):
    """ηₜ = c/(t + t0)."""

    c: float
    t0: float
    name = "inverse_time"
    is_inverse_time = True

    @property
    def decay(self) -> Decay:
        return Decay(self.c, self.t0)

    def at(self, t: ArrayLike) -> Floats:
        return np.asarray(self.c / (np.asarray(t, dtype=np.float64) + self.t0))

    def total(self, t: ArrayLike) -> Floats:
        t = np.asarray(t, dtype=np.float64)
        if self.t0 > 1e5:
            # The digamma function would cancel here, and the midpoint rule is exact to rounding.
            return np.asarray(self.c * np.log1p(np.divide(t, self.t0 + 0.5)))
        return np.asarray(self.c * (special.digamma(np.add(t, self.t0 + 1)) - special.digamma(self.t0 + 1)))

    def rescaled(self, step_factor: float, c_factor: float) -> Self:
        # The first steps are about c/t₀.
        return replace(self, c=c_factor * self.c, t0=c_factor / step_factor * self.t0)

    def describe(self, parameters: str) -> str:
        return f"The step is c/(t + t₀) with {parameters}"


@dataclass(frozen=True)
class TwoPhase(Schedule):
    """ηₜ = eta up to step `switch`, and c/(t − switch + c/eta) after it."""

    eta: float
    switch: int
    c: float
    name = "two_phase"

    def at(self, t: ArrayLike) -> Floats:
        return np.asarray(self.eta / (1 + self._since_switch(t) * self.eta / self.c))

    def total(self, t: ArrayLike) -> Floats:
        decaying = InverseTime(self.c, self.c / self.eta).total(self._since_switch(t))
        return np.asarray(self.eta * np.minimum(np.asarray(t, dtype=np.float64), self.switch) + decaying)

    def rescaled(self, step_factor: float, c_factor: float) -> Self:
        return replace(self, eta=step_factor * self.eta, c=c_factor * self.c)

    def _since_switch(self, t: ArrayLike) -> Floats:
        return np.asarray(np.maximum(np.asarray(t, dtype=np.float64) - self.switch, 0.0))


# From an array of steps, as floats, to their step sizes.
StepSizes = Callable[[Floats], Floats]


@dataclass(frozen=True)
class Formula(Schedule):
    """Step sizes from a Python function, such as a user's.

    `bind` takes the `arguments` and returns that function. It is called when a step size is first needed, so a
    formula can hold arguments that its function rejects.
    """

    label: str
    bind: Callable[[Mapping[str, Any]], StepSizes] = field(compare=False, repr=False)
    arguments: Mapping[str, Any] = field(default_factory=dict)
    is_built_in = False

    @property
    def name(self) -> str:
        return self.label

    @property
    def parameters(self) -> Mapping[str, Any]:
        return self.arguments

    @cached_property
    def _step_sizes(self) -> StepSizes:
        return self.bind(self.arguments)

    def at(self, t: ArrayLike) -> Floats:
        return self._step_sizes(np.array(t, dtype=np.float64, ndmin=1)).reshape(np.shape(t))

    def total(self, t: ArrayLike) -> Floats:
        steps = np.floor(np.asarray(t, dtype=np.float64))
        if steps.max(initial=0) <= SUMMED_UP_TO:
            return self._summed(steps.astype(np.int64))
        wanted = np.unique(np.append(steps, 0.0))
        try:
            edges = cut_until_smooth(self, np.union1d(wanted, [1.0]))
        except NotSmooth:
            if wanted[-1] > MOST_SUMMED:
                raise
            return self._summed(steps.astype(np.int64))
        totals = np.append(0.0, np.cumsum(integrate(self, edges)))
        return np.asarray(totals[np.searchsorted(edges, steps)])

    def _summed(self, steps: Ints) -> Floats:
        last = int(steps.max(initial=0))
        totals = np.zeros(np.shape(steps))
        for done in range(0, last, SUMMED_AT_ONCE):
            chunk = np.arange(done, min(done + SUMMED_AT_ONCE, last)) + 1
            sums = np.append(0.0, np.cumsum(self.at(chunk)))
            totals += sums[np.clip(steps - done, 0, len(chunk))]
        return totals

    def rescaled(self, step_factor: float, c_factor: float) -> Self:
        """Unchanged, since nothing is known of the units of its parameters."""
        return self

    def with_parameters(self, **changed: Any) -> Self:
        return replace(self, arguments={**self.arguments, **changed})

    def counts_steps(self, key: str) -> bool:
        # People write 1 for 1.0, so a small whole number may well be a step size or a power.
        return super().counts_steps(key) and self.arguments[key] >= LEAST_COUNT

    def require_valid(self, steps: int) -> None:
        """Up to SUMMED_AT_ONCE every step is tried, and beyond that a spread of them."""
        self.at(np.arange(1, min(steps, SUMMED_AT_ONCE) + 1))
        if steps > SUMMED_AT_ONCE:
            self.at(np.rint(np.geomspace(SUMMED_AT_ONCE, float(steps), TRIED_LATE_STEPS)))


# By the NAME of `schedule=NAME`. Each takes its config keys as keywords.
BUILT_IN_SCHEDULES: dict[str, Callable[..., Schedule]] = {
    Constant.name: Constant,
    InverseTime.name: InverseTime,
    TwoPhase.name: TwoPhase,
}


# ---- Sums over more steps than can be listed


class NotSmooth(InputError):
    """A schedule changes too often for its steps to be taken many at a time."""

    def __str__(self) -> str:
        name, first, last = self.args
        return (
            f"schedule={name} is not smooth between steps {first:.3g} and {last:.3g}, "
            "so they cannot be taken many at a time"
        )


def integrate(schedule: Schedule, edges: Floats) -> Floats:
    """For each i, Σ ηₜ over edges[i] < t ≤ edges[i + 1]. It is right where the schedule is smooth."""
    return _by_three_points(schedule, edges, inset=0.5 - math.sqrt(0.15))


def _by_three_points(schedule: Schedule, edges: Floats, inset: float) -> Floats:
    """Each sum from three of its steps: the middle one, and two that lie this share of the way in from the ends.

    An inset of 0 gives Simpson's rule, and ½ − √0.15 that of Gauss. A formula is only ever asked about whole steps,
    so the weights are those of the parabola through the steps that are really used.
    """
    counts = np.diff(edges)
    first = edges[:-1] + 1
    last = np.maximum(edges[1:], first)
    inward = np.rint(inset * (last - first))
    middle = (first + last) / 2
    steps = np.stack([first + inward, np.floor(middle), np.ceil(middle), last - inward])
    early, under_middle, over_middle, late = schedule.at(steps.ravel()).reshape(steps.shape)
    at_middle = (under_middle + over_middle) / 2

    # The outer pair gets the weight at which the three have the same variance as all the steps.
    outer_distance = np.maximum(middle - first - inward, 0.5)
    outer_weight = np.minimum(((counts / outer_distance) ** 2 - outer_distance**-2) / 12, 1)
    return np.asarray(counts * (at_middle + outer_weight * ((early + late) / 2 - at_middle)))


def cut_until_smooth(
    schedule: Schedule, edges: Floats, too_long: Callable[[Floats], Mask] | None = None
) -> Floats:
    """The edges, with each piece between them halved until `integrate` is right on it and it is not `too_long`.

    A jump in the step size ends up in a piece of a few steps.
    """
    while len(edges) <= MOST_PIECES:
        totals = integrate(schedule, edges)
        by_simpson = _by_three_points(schedule, edges, inset=0.0)
        halved = (np.abs(totals - by_simpson) > SMOOTH_TO * totals) | _is_jagged(schedule, edges[1:])
        if too_long is not None:
            halved |= too_long(edges)
        # Beyond 2⁵³ the neighbouring floats are more than one step apart.
        halved &= np.diff(edges) > np.maximum(1, 4 * EPSILON * edges[1:])
        if not halved.any():
            return edges
        middles = np.floor((edges[:-1] + edges[1:]) / 2)
        edges = np.sort(np.append(edges, middles[halved]))
    raise NotSmooth(schedule.name, edges[0], edges[-1])


def _is_jagged(schedule: Schedule, t: Floats) -> Mask:
    """Whether the step size bends sharply just before each of the steps t. A few points far apart could miss that."""
    steps = np.maximum(t - np.arange(3)[:, None], 1)
    last, before, earlier = schedule.at(steps.ravel()).reshape(steps.shape)
    return np.asarray(np.abs(last - 2 * before + earlier) > SMOOTH_TO * last)
