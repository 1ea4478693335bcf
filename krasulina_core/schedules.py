"""Step sizes ηₜ, for t = 1, 2, …"""

from dataclasses import dataclass

import numpy as np

from .arrays import Floats, Ints


@dataclass(frozen=True)
class Constant:
    """ηₜ = eta."""

    eta: float

    def at(self, t: Ints) -> Floats:
        return np.full(np.shape(t), self.eta)

    def total(self, t: Ints) -> Floats:
        """η₁ + … + ηₜ."""
        return self.eta * t.astype(np.float64)


@dataclass(frozen=True)
class InverseTime:
    """ηₜ = c/(t + t0)."""

    c: float
    t0: float

    def at(self, t: Ints) -> Floats:
        return self.c / (t + self.t0)

    def total(self, t: Ints) -> Floats:
        """η₁ + … + ηₜ, by the midpoint rule."""
        return self.c * np.log1p(t / (self.t0 + 0.5))


Schedule = Constant | InverseTime
