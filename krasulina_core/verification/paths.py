"""The logged paths of a run, and their statistics at each logged step."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np
from scipy import special

from ..arrays import EPSILON, Floats, Ints, Mask
from ..metrics import DISTANCE, Metric
from .limits import ALPHA

STANDARD_ERRORS = 3
FEW_TRIALS, MANY_TRIALS = 10, 100
# An infinite value, such as the tangent of a right angle, counts as this, so that sums stay finite.
LARGEST_VALUE = 1e200
# The reason given where such a value lies under a bound only because it is counted so.
TOO_LARGE = "at t = {:,} the metric is infinite in some trial, or too large to be compared"
# Rounding gathered over a long run. It matters where a bound is attained.
RELATIVE_ROUNDING = 1e-9


Starts = Literal["unstated", "given", "averaged"]


@dataclass(frozen=True)
class Mean:
    """The expectation of a metric: over all trials, given Gₜ, or with the trials that left the basin as 0.

    With a start for each trial, `starts` says whether it is `given` the starts that were drawn, or `averaged` over
    their law. Particles can then use far more of them than is safe while that is `unstated`.
    """

    metric: Metric = DISTANCE
    kind: Literal["plain", "conditional", "indicator"] = "plain"
    starts: Starts = "unstated"

    @property
    def is_plain_distance(self) -> bool:
        return self.metric is DISTANCE and self.kind == "plain"

    @property
    def symbol(self) -> str:
        forms = {"plain": "E[{}]", "conditional": "E[{} | Gₜ]", "indicator": "E[({})·1(Gₜ)]"}
        return forms[self.kind].format(self.metric.symbol).replace("(Δ)", "Δ")


@dataclass(frozen=True, eq=False)
class Moments:
    """The mean of each column of `values`, over the rows that are `included`; NaN where there are none.

    `effective` is (Σx)²/Σx², the number of rows that carry the mean.
    """

    values: Floats
    included: Mask
    count: Ints
    mean: Floats
    error: Floats
    effective: Floats

    @classmethod
    def of(cls, values: Floats, included: Mask | None = None) -> "Moments":
        included = np.ones(values.shape, dtype=bool) if included is None else included
        count, kept = included.sum(axis=0), np.where(included, values, 0.0)
        with np.errstate(invalid="ignore", divide="ignore"):
            mean = kept.sum(axis=0) / count
            # Relative to the mean, since Δ² underflows long before Δ does.
            deviations = np.where(included & (mean > 0), kept / mean - 1, 0.0)
            spread = np.square(deviations).sum(axis=0)
            error = mean * np.sqrt(spread / (count * (count - 1)))
            return cls(values, included, count, mean, error, count**2 / (count + spread))

    def column(self, index: int) -> Floats:
        return np.asarray(self.values[self.included[:, index], index])

    def _around(self, errors: Floats | float) -> tuple[Floats, Floats]:
        """`errors` standard errors of ln(mean) to each side. One value has no standard error, and gives NaN."""
        with np.errstate(over="ignore"):
            factor = np.exp(errors * self.error / np.where(self.mean > 0, self.mean, 1))
        return self.mean / factor, self.mean * factor

    @property
    def band(self) -> tuple[Floats, Floats]:
        return self._around(STANDARD_ERRORS)

    def interval(self, alpha: float = ALPHA / 2) -> tuple[Floats, Floats]:
        """Student's, on the logarithmic scale. Each end is wrong with a chance of about `alpha`."""
        return self._around(np.asarray(-special.stdtrit(self.count - 1, alpha), dtype=np.float64))

    @property
    def converged(self) -> Mask:
        """Where the 99.9% interval is within a factor of 2 to each side."""
        return (self.mean > 0) & (self.interval()[1] <= 2 * self.mean)

    @property
    def carried_by_few(self) -> Mask:
        """Where the mean follows a few large trials, and so may be far under the expectation."""
        return np.asarray(self.effective < np.minimum(FEW_TRIALS, self.count / 4))

    @cached_property
    def top_heavy(self) -> Mask:
        """Where a few trials carry the mean.

        Among few trials that happens by chance, so there most of them must also lie a decade under the mean.
        """
        far_under = (self.included & (self.values < self.mean / 10)).sum(axis=0)
        few = self.carried_by_few | (self.effective < 1.5)
        return np.asarray(few & ((self.count >= MANY_TRIALS) | (2 * far_under >= self.count)))

    @property
    def unreliable(self) -> Mask:
        """From the first top-heavy step on.

        Once those few large trials have fallen the mean looks sound, but the rarer paths that now carry the
        expectation were never drawn.
        """
        return np.logical_or.accumulate(self.top_heavy)


@dataclass(frozen=True, eq=False)
class Paths:
    """`distance` has Δ, with a row for each trial and a column for each step in `t`. Under `floor` it is rounding.

    `others` has such an array for each further metric, by name. `particles` has, for a mean that the trials
    cannot show, unbiased estimates: a row for each independent repeat, and NaN at the steps not reached.
    """

    t: Ints
    distance: Floats
    exit_step: Ints
    k: int
    floor: float
    others: Mapping[str, Floats] = field(default_factory=dict)
    particles: Mapping[Mean, Floats] = field(default_factory=dict)
    # Of the trials that `overflowed` counts, those that ended finite but with dependent rows.
    dependent: int = 0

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
    def in_basin(self) -> Mask:
        """Whether Gₜ holds, for each trial and step."""
        return np.asarray((self.exit_step[:, None] < 0) | (self.exit_step[:, None] > self.t))

    def values(self, metric: Metric = DISTANCE) -> Floats:
        return counted({DISTANCE.name: self.distance, **self.others}[metric.name], metric, self.k)

    @cached_property
    def overall(self) -> Moments:
        return Moments.of(self.values())

    @cached_property
    def conditional(self) -> Moments:
        return Moments.of(self.overall.values, self.in_basin)

    def moments(self, mean: Mean) -> Moments:
        values = self.values(mean.metric)
        if mean.kind == "conditional":
            return Moments.of(values, self.in_basin)
        return Moments.of(values * self.in_basin if mean.kind == "indicator" else values)

    def by_particles(self, mean: Mean) -> Moments | None:
        """The repeats' estimates of a mean. Given Gₜ, they are divided by the share of trials in the basin."""
        if mean not in self.particles:
            return None
        share = self.in_basin.mean(axis=0) if mean.kind == "conditional" else 1
        with np.errstate(divide="ignore", invalid="ignore"):
            return Moments.of(self.particles[mean] / share)

    @property
    def expectation(self) -> Moments | None:
        """E Δ by particles, if they were run."""
        return next((self.by_particles(mean) for mean in self.particles if mean.is_plain_distance), None)

    def floors(self, metric: Metric) -> Floats:
        """At each step, the value under which rounding may rule. Even one step is exact only to 1e-16 of its angles."""
        before = np.append(0.0, self.overall.mean[:-1])
        floor: Floats = np.minimum(self.floor + (8 * EPSILON) ** 2 * self.k * before, 0.5)
        if metric is DISTANCE:
            return floor
        angles = floor[:, None] * np.eye(1, self.k)
        return np.maximum(metric.at(angles) - metric.at(0 * angles), self.floor)

    def allowed(self, bound: Floats, metric: Metric) -> Floats:
        """The most that rounding can make of a value under `bound`. Its error is in the angles, not their squares."""
        with np.errstate(invalid="ignore", over="ignore"):
            widened = (np.sqrt(bound) + np.sqrt(self.floors(metric))) ** 2 * (1 + RELATIVE_ROUNDING)
        return np.where(bound < 0, bound + self.floors(metric), widened)


def counted(values: Floats, metric: Metric, k: int) -> Floats:
    """No trial is dropped: one that overflowed counts as being as far from the solution as can be."""
    farthest = metric.farthest(k) if np.isnan(values).any() else 0.0
    return np.minimum(np.where(np.isnan(values), farthest, values), LARGEST_VALUE)
