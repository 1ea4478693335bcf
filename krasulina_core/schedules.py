"""Step sizes ηₜ, for t = 1, 2, …"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from .arrays import Floats

SUMMED_AT_ONCE = 2**20


@dataclass(frozen=True)
class Schedule(ABC):
    """`name` is that of `schedule=NAME`.

    Most theorems are about a constant step or about c/(t + t₀). `constant_step` and `decay` give the numbers
    of those two forms, and are NaN under any other schedule, so that a hypothesis on them is unmet.
    """

    @property
    @abstractmethod
    def name(self) -> str: ...

    @property
    def constant_step(self) -> float:
        return math.nan

    @property
    def decay(self) -> tuple[float, float]:
        return math.nan, math.nan

    @property
    def parameters(self) -> Mapping[str, Any]:
        """By the names of their config keys."""
        return asdict(self)

    @abstractmethod
    def at(self, t: ArrayLike) -> Floats:
        """ηₜ."""

    @abstractmethod
    def total(self, t: ArrayLike) -> Floats:
        """η₁ + … + ηₜ."""


@dataclass(frozen=True)
class Constant(Schedule):
    """ηₜ = eta."""

    eta: float
    name = "constant"

    @property
    def constant_step(self) -> float:
        return self.eta

    def at(self, t: ArrayLike) -> Floats:
        return np.full(np.shape(t), self.eta)

    def total(self, t: ArrayLike) -> Floats:
        return self.eta * np.asarray(t, dtype=np.float64)


@dataclass(frozen=True)
class InverseTime(Schedule):
    """ηₜ = c/(t + t0)."""

    c: float
    t0: float
    name = "inverse_time"

    @property
    def decay(self) -> tuple[float, float]:
        return self.c, self.t0

    def at(self, t: ArrayLike) -> Floats:
        return np.asarray(self.c / np.add(t, self.t0))

    def total(self, t: ArrayLike) -> Floats:
        if self.t0 > 1e5:
            # The digamma function would cancel here, and the midpoint rule is exact to rounding.
            return np.asarray(self.c * np.log1p(np.divide(t, self.t0 + 0.5)))
        return np.asarray(self.c * (special.digamma(np.add(t, self.t0 + 1)) - special.digamma(self.t0 + 1)))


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
        return np.asarray(self.eta * np.minimum(t, self.switch) + decaying)

    def _since_switch(self, t: ArrayLike) -> Floats:
        return np.asarray(np.maximum(np.subtract(t, self.switch), 0.0))


@dataclass(frozen=True)
class Formula(Schedule):
    """ηₜ = sizes(t), for an array t of floats. `arguments` are those that the function was made with."""

    label: str
    sizes: Callable[[Floats], Floats]
    arguments: Mapping[str, Any] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.label

    @property
    def parameters(self) -> Mapping[str, Any]:
        return self.arguments

    def at(self, t: ArrayLike) -> Floats:
        return self.sizes(np.array(t, dtype=np.float64, ndmin=1)).reshape(np.shape(t))

    def total(self, t: ArrayLike) -> Floats:
        steps, totals = np.asarray(t).astype(np.int64), np.zeros(np.shape(t))
        for done in range(0, last := int(steps.max(initial=0)), SUMMED_AT_ONCE):
            sums = np.cumsum(self.at(np.arange(done, min(done + SUMMED_AT_ONCE, last)) + 1))
            totals += np.append(0.0, sums)[np.clip(steps - done, 0, len(sums))]
        return totals
