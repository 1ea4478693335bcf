"""The logged paths of a run, and their statistics at each logged step.

**A mean that a few trials carry.** The effective number of trials behind a mean is (Σx)²/Σx². A few trials carry
the mean where that is under min(10, N/4). Among fewer than 100 trials this also happens by chance, so there half of
the trials must lie a decade under the mean before it is distrusted.

**Rounding.** A run has a floor under which rounding may set the value of Δ (`Problem.rounding_floor`). It is 1e-290
for a kernel that keeps k′ = k rows orthonormal in Σ's eigenbasis. Otherwise it is k·m·(8u/a)², where m is the number
of columns of W and u the machine epsilon. The last step's pull towards the solution is a ≈ ηλₖ·min(1, |2 − ηb|),
kept within [1e-8, 1]. One step is exact only to u times its angles, so at each logged step k(8u)² times the mean at
the logged step before is added. A value is then compared with (√bound + √floor)²·(1 + 1e-9).
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from scipy import special

from ..arrays import EPSILON, Floats, Ints, Mask, Steps
from ..data.spectrum import Spectrum
from ..metrics import DISTANCE, Metric
from .limits import ALPHA

# The approximations that paths may rest on, as sentences name them.
LEAPS = "leaps"
GAUSSIAN_BATCHES = "Gaussian batches"

# The half-width of the band that figures shade, and of the search's allowance for noise.
STANDARD_ERRORS = 3
# Fewer trials than this have no standard error to speak of.
FEW_TRIALS = 10
# Among so many trials, it is no longer chance if a few carry the mean.
MANY_TRIALS = 100
# An infinite value, such as the tangent of a right angle, counts as this, so that sums stay finite.
LARGEST_VALUE = 1e200
# The note of a verdict where such a value might lie under the bound only because it was cut off.
TOO_LARGE = "at t = {} the metric is infinite in some trial, or too large to be compared"
# Rounding gathered over a long run. It matters where a bound is attained.
RELATIVE_ROUNDING = 1e-9


Starts = Literal["unstated", "given", "averaged"]


class Interval(NamedTuple):
    """A lower and an upper limit, at each logged step."""

    low: Floats
    high: Floats


@dataclass(frozen=True)
class Mean:
    """Which expectation of a metric is meant.

    A "plain" one is over all trials. A "conditional" one is given Gₜ. With the "indicator" of Gₜ it is over all
    trials, and those that have left the basin count as 0.

    Where each trial has a random start, `starts` says whether the expectation is "given" the starts that were
    drawn, or "averaged" over their law. Knowing which lets particles use far more starts.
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
    """The mean of each column of `values`, over the rows that are `included`, and how far it can be trusted.

    A row is a trial or a repeat, and a column is a logged step. A column with no included row has NaN.
    """

    values: Floats
    included: Mask
    count: Ints  # of the included rows
    mean: Floats
    error: Floats  # the standard error of the mean
    effective: Floats  # the effective sample size (Σx)²/Σx²: the number of rows that carry the mean

    @classmethod
    def of(cls, values: Floats, included: Mask | None = None) -> "Moments":
        if included is None:
            included = np.ones(values.shape, dtype=bool)
        count = included.sum(axis=0)
        kept = np.where(included, values, 0.0)
        with np.errstate(invalid="ignore", divide="ignore"):
            mean = kept.sum(axis=0) / count
            # Relative to the mean, since Δ² underflows long before Δ does.
            deviations = np.where(included & (mean > 0), kept / mean - 1, 0.0)
            sum_of_squares = np.square(deviations).sum(axis=0)
            error = mean * np.sqrt(sum_of_squares / (count * (count - 1)))
            effective = count**2 / (count + sum_of_squares)
        return cls(values, included, count, mean, error, effective)

    def column(self, index: int) -> Floats:
        """The included values of one column."""
        return np.asarray(self.values[self.included[:, index], index])

    def _around(self, errors: Floats | float) -> Interval:
        """So many standard errors of ln(mean) to each side. One value has no standard error, and gives NaN."""
        with np.errstate(over="ignore"):
            factor = np.exp(errors * self.error / np.where(self.mean > 0, self.mean, 1))
        return Interval(self.mean / factor, self.mean * factor)

    @property
    def band(self) -> Interval:
        """What figures shade: three standard errors, on the logarithmic scale."""
        return self._around(STANDARD_ERRORS)

    def interval(self, alpha: float = ALPHA / 2) -> Interval:
        """Student's interval, on the logarithmic scale. Each end is wrong with a chance of about `alpha`."""
        quantile = -special.stdtrit(self.count - 1, alpha)
        return self._around(np.asarray(quantile, dtype=np.float64))

    @property
    def converged(self) -> Mask:
        """Where the 99.9% interval is within a factor of 2 to each side."""
        return (self.mean > 0) & (self.interval().high <= 2 * self.mean)

    @property
    def carried_by_few(self) -> Mask:
        """Where the mean follows a few large trials, and so may be far under the expectation."""
        return np.asarray(self.effective < np.minimum(FEW_TRIALS, self.count / 4))

    @cached_property
    def top_heavy(self) -> Mask:
        """Where a few trials carry the mean, and that is a sign of a heavy tail.

        In a small run it also happens by chance, so there half of the trials must lie a decade under the mean.
        """
        # In a run of under 6 trials `carried_by_few` misses even a mean that one trial carries alone.
        few_carry_it = self.carried_by_few | (self.effective < 1.5)
        far_under = (self.included & (self.values < self.mean / 10)).sum(axis=0)
        not_by_chance = (self.count >= MANY_TRIALS) | (2 * far_under >= self.count)
        return np.asarray(few_carry_it & not_by_chance)

    @property
    def unreliable(self) -> Mask:
        """The first top-heavy step, and all steps after it.

        Once those few large trials have fallen the mean looks sound, but the rarer paths that then carry the
        expectation were never drawn.
        """
        return np.logical_or.accumulate(self.top_heavy)


@dataclass(frozen=True, eq=False)
class Paths:
    """What a run logged. Each matrix has a column for each step in `t`."""

    t: Steps
    distance: Floats  # Δ, with a row for each trial; NaN once a trial is lost
    exit_step: Steps  # the step at which each trial first left the basin, or −1
    spectrum: Spectrum
    floor: float  # the Δ under which rounding, and not the algorithm, may set the value
    others: Mapping[str, Floats] = field(
        default_factory=dict
    )  # like `distance`, for each further metric by name
    # For each mean that the trials cannot show, unbiased estimates by particles. There is a row for each
    # independent repeat, with NaN at the steps not reached.
    particles: Mapping[Mean, Floats] = field(default_factory=dict)
    # Of the trials that `overflowed` counts, those that ended finite but with dependent rows.
    dependent: int = 0
    # The relative error that an approximate method, such as leaps, may have left. It is 0 for single steps.
    allowance: float = 0.0
    approximation: str = LEAPS  # the name of that method, where there is an allowance

    @property
    def trials(self) -> int:
        return len(self.distance)

    @property
    def escapes(self) -> int:
        return int((self.exit_step >= 0).sum())

    @property
    def overflowed(self) -> int:
        """The number of trials that were lost."""
        return int(np.isnan(self.distance).any(axis=1).sum())

    @cached_property
    def in_basin(self) -> Mask:
        """Whether Gₜ holds, for each trial and step."""
        return np.asarray((self.exit_step[:, None] < 0) | (self.exit_step[:, None] > self.t))

    def values(self, metric: Metric = DISTANCE) -> Floats:
        """A logged metric for each trial and step, with no NaN or infinity: see `counted`."""
        logged = self.distance if metric.name == DISTANCE.name else self.others[metric.name]
        return counted(logged, metric, self.spectrum)

    @cached_property
    def overall(self) -> Moments:
        """The mean of Δ over all trials."""
        return Moments.of(self.values())

    @cached_property
    def conditional(self) -> Moments:
        """The mean of Δ over the trials that have stayed in the basin."""
        return Moments.of(self.overall.values, self.in_basin)

    def moments(self, mean: Mean) -> Moments:
        """The trials' estimate of a mean."""
        values = self.values(mean.metric)
        if mean.kind == "conditional":
            return Moments.of(values, self.in_basin)
        if mean.kind == "indicator":
            return Moments.of(np.where(self.in_basin, values, 0.0))
        return Moments.of(values)

    def by_particles(self, mean: Mean) -> Moments | None:
        """The particles' estimate of a mean, if they were run for it."""
        if mean not in self.particles:
            return None
        repeats = self.particles[mean]
        if mean.kind == "conditional":
            # The repeats estimate E[· 1(Gₜ)], and the trials estimate P(Gₜ).
            with np.errstate(divide="ignore", invalid="ignore"):
                repeats = repeats / self.in_basin.mean(axis=0)
        return Moments.of(repeats)

    @property
    def expectation(self) -> Moments | None:
        """E Δ by particles, if they were run."""
        for mean in self.particles:
            if mean.is_plain_distance:
                return self.by_particles(mean)
        return None

    def floors(self, metric: Metric) -> Floats:
        """At each step, the value of a metric under which it may be rounding alone."""
        return rounding_floors(metric, self.spectrum, self.floor, self.overall.mean)

    def allowed(self, bound: Floats, metric: Metric) -> Floats:
        """At each step, the most that rounding and the `allowance` can make of a value that is at `bound`."""
        return widened_by_rounding(bound * (1 + self.allowance), self.floors(metric))


def rounding_floors(metric: Metric, spectrum: Spectrum, floor: float, mean_distances: Floats) -> Floats:
    """At each step, the value of a metric under which it may be rounding alone. `floor` is that of Δ for the run."""
    k = spectrum.k
    # Even one step is exact only to 1e-16 of the angles that it starts from.
    share_lost = (8 * EPSILON) ** 2 * k
    distance_before = np.append(0.0, mean_distances[:-1])
    # Some processors round to exactly 0 where others leave a little. Such a 0 may stand for as much as was lost.
    for step in np.flatnonzero(distance_before[1:] == 0) + 1:
        distance_before[step] = share_lost * distance_before[step - 1]
    distance_floors: Floats = np.minimum(floor + share_lost * distance_before, 0.5)
    if metric is DISTANCE:
        return distance_floors
    # What the metric makes of that Δ, all of it in one angle.
    squared_sines = distance_floors[:, None] * np.eye(1, k)
    at_solution = metric.at(np.zeros_like(squared_sines), spectrum)
    return np.maximum(metric.at(squared_sines, spectrum) - at_solution, floor)


def widened_by_rounding(bound: Floats, floors: Floats) -> Floats:
    """The most that rounding can make of a value that is at `bound`. It adds to the angles, not to their squares."""
    with np.errstate(invalid="ignore", over="ignore"):
        widened = (np.sqrt(bound) + np.sqrt(floors)) ** 2 * (1 + RELATIVE_ROUNDING)
    return np.where(bound < 0, bound + floors, widened)


def counted(values: Floats, metric: Metric, spectrum: Spectrum) -> Floats:
    """The values as they count in a mean. No trial is dropped.

    A lost trial (NaN) counts as being as far from the solution as can be, and infinity as LARGEST_VALUE.
    """
    lost = np.isnan(values)
    if lost.any():
        values = np.where(lost, metric.farthest(spectrum), values)
    return np.minimum(values, LARGEST_VALUE)
