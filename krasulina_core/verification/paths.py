"""The logged paths of a run, and their statistics at each logged time."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Floats, Ints, Mask

STANDARD_ERRORS = 3
FEW_TRIALS = 10


@dataclass(frozen=True, eq=False)
class Moments:
    """The mean of Δ over some of the trials, at each logged time; NaN where there are none.

    `effective` is (ΣΔ)²/ΣΔ², the number of trials that carry the mean.
    """

    count: Ints
    mean: Floats
    error: Floats
    effective: Floats

    @classmethod
    def of(cls, distance: Floats, included: Mask) -> "Moments":
        count, values = included.sum(axis=0), np.where(included, distance, 0.0)
        with np.errstate(invalid="ignore", divide="ignore"):
            mean = values.sum(axis=0) / count
            # Relative to the mean, since Δ² underflows long before Δ does.
            deviations = np.where(included & (mean > 0), values / mean - 1, 0.0)
            spread = np.square(deviations).sum(axis=0)
            error = mean * np.sqrt(spread / (count * np.maximum(count - 1, 1)))
            return cls(count, mean, error, count**2 / (count + spread))

    @property
    def band(self) -> tuple[Floats, Floats]:
        """Three standard errors of ln(mean) to each side."""
        factor = np.exp(STANDARD_ERRORS * self.error / np.where(self.mean > 0, self.mean, 1))
        return self.mean / factor, self.mean * factor

    @property
    def carried_by_few(self) -> Mask:
        """Where the mean follows a few large trials, and so may be far under the expectation."""
        return np.asarray(self.effective < np.minimum(FEW_TRIALS, self.count / 4))


@dataclass(frozen=True, eq=False)
class Paths:
    """`distance` has a row for each trial and a column for each time in `t`. Under `floor` it is rounding."""

    t: Ints
    distance: Floats
    exit_step: Ints
    k: int
    floor: float

    @property
    def trials(self) -> int:
        return len(self.distance)

    @property
    def escapes(self) -> int:
        return int((self.exit_step >= 0).sum())

    @property
    def overflowed(self) -> int:
        return int(np.isnan(self.distance).any(axis=1).sum())

    @cached_property
    def counted(self) -> Floats:
        """Δ, with a trial that overflowed at k, the largest distance there is. No trial is dropped."""
        return np.nan_to_num(self.distance, nan=self.k)

    @cached_property
    def in_basin(self) -> Mask:
        """Whether Gₜ holds, for each trial and time."""
        return np.asarray((self.exit_step[:, None] < 0) | (self.exit_step[:, None] > self.t))

    @cached_property
    def overall(self) -> Moments:
        return Moments.of(self.counted, np.ones_like(self.in_basin))

    @cached_property
    def conditional(self) -> Moments:
        return Moments.of(self.counted, self.in_basin)
