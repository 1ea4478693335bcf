"""How far a claim is from failing on one problem, at each step.

The margin is ln(what the claim allows / what happens). It has no scale, so problems can be compared by it, and it
is negative where the claim fails. It is taken at the lower confidence limit of what happens, so that noise raises
it. A search that minimises it is then drawn to clear failures, and not to lucky samples.

Each kind of claim computes its own margins, with the tools of this module. It does so from `WeightedPaths`, which
hold plain trials, resampled particles, or every path with its probability.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..arrays import EPSILON, Floats, Ints, Mask, Steps, step_array
from ..metrics import Metric
from .constants import Levels
from .paths import STANDARD_ERRORS, Mean, rounding_floors, widened_by_rounding
from .setting import Setting

# An excess under this share of the bound is put down to rounding, in the run or in the claim's own formula.
TOLERANCE = 1e-6
# The rounding error of the factor by which a claim's formula lets the error fall in one step.
FACTOR_ROUNDING = 1e-14
# Where a claim allows less than rounding can resolve, it takes a value over this to break it.
UNRESOLVED = 1e-18
# Margins are clipped to plus or minus this, which is as good as infinite.
WIDEST_MARGIN = 50.0
# An estimate of a mean whose logarithm has a standard error over this is no support for a bound.
LARGEST_ERROR = 0.5


class Snapshot(NamedTuple):
    """Weighted trials at one step. Each array has an entry for each trial."""

    t: int
    weights: Floats  # the sum of weights × values estimates the expectation
    values: Floats  # of the claim's metric
    peaks: Floats  # the largest Δ so far
    in_basin: Mask
    ancestors: Ints  # numbered from 0; trials with the same number are not independent
    mean_distance: float


@dataclass(frozen=True)
class WeightedPaths:
    """Snapshots of one problem, at rising steps from t = 0.

    `independent` is the number of independent trials, and is infinite if every path is there.
    `floor` is the Δ under which rounding, and not the algorithm, may set the value.
    `allowance` is the relative error that leaps may have left, and is 0 for single steps.
    """

    snapshots: Sequence[Snapshot]
    independent: float
    floor: float
    allowance: float = 0.0

    @property
    def t(self) -> Steps:
        return step_array([snapshot.t for snapshot in self.snapshots])

    @property
    def is_exact(self) -> bool:
        return math.isinf(self.independent)


@dataclass(frozen=True)
class Margins:
    """A claim against what happened. Each array has an entry for each step of `t`."""

    t: Ints
    limit: Floats  # what the claim allows: a mean, or a probability
    measured: Floats  # what happened, in the same unit
    margin: Floats  # WIDEST_MARGIN at a step that is not tested
    slack: Floats  # the ratio to report, with no allowance for noise; under 1 is past the bound
    progress: Floats  # how far the error has moved from its start, as a logarithm
    tested: Mask  # the steps at which the claim could have been seen to fail
    # How high the bound or threshold would have to be, for a kind that can have an unknown constant.
    needed: Levels | None = None

    @classmethod
    def of(
        cls,
        paths: WeightedPaths,
        *,
        limit: Floats,
        measured: Floats,
        margin: Floats,
        log_slack: Floats,
        progress: Floats,
        informative: Mask,
        resolved: Mask,
        needed: Levels | None = None,
    ) -> "Margins":
        """From a claim's values at every step, whether it is tested there or not.

        A step is `informative` if the claim says something there that could be false. It is `resolved` if neither
        rounding nor noise would hide a failure. A step that is not resolved can still show one.
        """
        tested = informative & (resolved | (margin < 0))
        margin = np.where(tested, margin, WIDEST_MARGIN)

        slack = np.exp(log_slack)
        slack[log_slack <= -WIDEST_MARGIN] = 0.0
        slack[~tested | (log_slack >= WIDEST_MARGIN)] = np.inf
        if paths.is_exact:
            # With no noise, a slack under 1 at a margin that is not negative is rounding.
            slack = np.where(margin < 0, slack, np.maximum(slack, 1))
        return cls(paths.t, limit, measured, margin, slack, progress, tested, needed)


def log_ratio(limit: Floats, value: Floats, widest: float = WIDEST_MARGIN) -> Floats:
    """ln(limit/value), clipped to ±`widest`. It is negative exactly where value > limit, whatever their signs."""
    with np.errstate(all="ignore"):
        difference = np.log(limit) - np.log(value)
    by_order_alone = np.where(value > limit, -widest, widest)
    return np.asarray(np.clip(np.where(np.isnan(difference), by_order_alone, difference), -widest, widest))


def progress_from(initial: float, typical: Floats) -> Floats:
    """|ln(typical/initial)|, for the typical value of a metric at each step."""
    # The error may fall by hundreds of orders of magnitude, and all of them count.
    return np.abs(log_ratio(typical, np.full(len(typical), initial), widest=WIDEST_MARGIN**2))


class RoundingAllowance(NamedTuple):
    """What rounding does to a level that a claim sets, at each step."""

    resolved: Mask  # where rounding is small beside the level
    allowed: Floats  # the most that rounding can make of a value that is at the level
    floors: Floats  # the value under which the metric may be rounding alone

    def needed(self, paths: WeightedPaths, estimate: Floats, low: Floats, steps: Mask) -> Levels:
        """An estimate of the least level that would do, and its lower limit, at those of the steps that resolve it."""
        steps = steps & self.resolved & (paths.t > 0)
        return Levels.beyond_rounding(
            paths.t[steps], estimate[steps], low[steps], self.floors[steps], paths.allowance
        )


def allow_for_rounding(
    level: Floats, metric: Metric, setting: Setting, paths: WeightedPaths
) -> RoundingAllowance:
    """Widen a bound or a threshold by the rounding of the run, and by that of the claim's own formula."""
    widened = _with_formulas_rounding(level, metric, setting, paths)
    formula_is_accurate = widened <= level * (1 + 1000 * TOLERANCE)

    mean_distances = np.array([snapshot.mean_distance for snapshot in paths.snapshots])
    floors = rounding_floors(metric, setting.spectrum, paths.floor, mean_distances)
    resolved = (level > floors) & formula_is_accurate

    allowed = widened_by_rounding(widened, floors) + (TOLERANCE + paths.allowance) * np.abs(level)
    allowed = np.where(resolved | (level < 0), allowed, np.maximum(allowed, UNRESOLVED))
    return RoundingAllowance(resolved, allowed, floors)


def _with_formulas_rounding(level: Floats, metric: Metric, setting: Setting, paths: WeightedPaths) -> Floats:
    """The most that the level can truly be, if the claim computes it as a power such as (1 − rate)ᵗ."""
    steps = np.maximum(paths.t, 1)
    if paths.allowance and setting.batch == 1:
        # Under leaps the rate is tiny, and 1 − rate has lost its digits. No such power describes a falling step.
        rounding = 0.0 if setting.schedule.is_inverse_time else EPSILON
        if not setting.schedule.is_built_in:
            steps = _steps_at_the_first_size(setting, steps)
        return np.where(level > 0, level * np.exp(np.minimum(rounding * steps, WIDEST_MARGIN)), level)

    # Here it is a rate near 1 that loses them.
    initial = setting.initial(metric)
    with np.errstate(all="ignore"):
        factor_per_step = (level / initial) ** (1 / steps)
        widened = initial * (factor_per_step + FACTOR_ROUNDING) ** steps
    return np.where((level >= 0) & np.isfinite(widened), np.maximum(widened, level), level)


def _steps_at_the_first_size(setting: Setting, steps: Steps) -> Steps:
    """The steps, each cut down to the last of them at which the step size is still half of the first."""
    has_not_fallen = 2 * setting.schedule.at(steps) >= setting.schedule.at(1)
    return np.asarray(np.minimum(steps, steps[has_not_fallen].max(initial=1)))


class WeightedMean(NamedTuple):
    """A mean at one step, as weighted trials show it."""

    value: float
    lower_limit: float  # approximate, and exact only over every path
    is_precise: bool  # enough so to support a bound


def weighted_mean(mean: Mean, snapshot: Snapshot, independent: float) -> WeightedMean:
    """The estimate of a mean at one step, from weighted trials.

    `independent` is the number of trials that share no ancestor. It is infinite if every path is there.
    """
    weights = snapshot.weights
    if mean.kind != "plain":
        weights = np.where(snapshot.in_basin, weights, 0.0)
    contributions = weights * snapshot.values
    total = contributions.sum()
    if not total > 0:
        # The mean is 0, unless it is given Gₜ and no trial is left in the basin.
        return WeightedMean(0.0, 0.0, is_precise=mean.kind != "conditional" or bool(weights.any()))

    value = total / weights.sum() if mean.kind == "conditional" else total
    if math.isinf(independent):
        return WeightedMean(value, value, is_precise=True)

    # The variance of a particle estimate shows in how unevenly the first ancestors share it.
    shares = np.bincount(snapshot.ancestors, weights=contributions / total, minlength=int(independent))
    relative_error = math.sqrt(np.square(shares - 1 / independent).sum())
    # An event too rare to have been drawn leaves no sign in the standard error. With no event in n trials,
    # Wilson's upper limit on its chance is about z²/n, at z standard errors.
    for_rare_events = STANDARD_ERRORS**2 / independent
    lower_limit = value * math.exp(-STANDARD_ERRORS * relative_error - for_rare_events)
    return WeightedMean(value, lower_limit, is_precise=relative_error < LARGEST_ERROR)


class Exceedance(NamedTuple):
    """The claim P(value > level) ≤ probability against weighted values. Each array has an entry for each step."""

    measured: Floats  # the chance that the value is over the level
    least_level: Floats  # the least level at which the claim would be true of these values
    least_significant_level: Floats  # the same, with the allowance for noise
    margin: Floats
    log_slack: Floats
    resolved: Mask  # where there are enough trials to expect one over the level


def exceedance(
    values: Sequence[Floats], paths: WeightedPaths, level: Floats, probability: Floats
) -> Exceedance:
    """Compare P(value > level) with `probability`. `values` has an array for each snapshot of `paths`."""
    # A frequency counts against the claim only if it is over this, which is Bernstein's bound on its noise.
    variance = np.maximum(probability * (1 - probability), 0) / paths.independent
    noise = STANDARD_ERRORS * np.sqrt(variance) + STANDARD_ERRORS**2 / (3 * paths.independent)
    significant = probability * (1 + TOLERANCE) + np.where(probability > 0, noise, 0)

    measured, least_level, least_significant_level = np.empty((3, len(level)))
    for i, snapshot in enumerate(paths.snapshots):
        tail = _UpperTail(values[i], snapshot.weights)
        measured[i] = tail.chance_over(level[i])
        least_level[i] = tail.least_level(probability[i])
        least_significant_level[i] = tail.least_level(significant[i])

    margin = _nearer(log_ratio(significant, measured), log_ratio(level, least_significant_level))
    log_slack = _nearer(log_ratio(probability, measured), log_ratio(level, least_level))
    with np.errstate(invalid="ignore"):  # 0 × ∞
        resolved = (probability == 0) | (probability * paths.independent >= 1)
    return Exceedance(measured, least_level, least_significant_level, margin, log_slack, resolved)


def _nearer(by_chance: Floats, by_level: Floats) -> Floats:
    """A failure is measured by its chance. Short of one the count is often 0, and only the level shows the way."""
    return np.where(by_chance < 0, by_chance, np.minimum(by_chance, by_level))


class _UpperTail:
    """The distribution of weighted values, from the largest down."""

    def __init__(self, values: Floats, weights: Floats) -> None:
        order = np.argsort(-values)
        self._values = values[order]
        self._chance_of_at_least = np.cumsum(weights[order])

    def chance_over(self, level: float) -> float:
        count = int(np.searchsorted(-self._values, -level))
        return float(self._chance_of_at_least[count - 1]) if count else 0.0

    def least_level(self, chance: float) -> float:
        """The least level that is passed with at most this chance."""
        count = np.searchsorted(self._chance_of_at_least, chance, side="right")
        return float(self._values[count]) if count < len(self._values) else 0.0
