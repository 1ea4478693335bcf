"""What a run shows about a bound on a mean, step by step. means.py turns that into a verdict.

At large step sizes the error is a product of random factors, and paths too rare to be drawn carry its expectation.
The trials' mean then lies far under the expectation, and would pass a false bound. So the trials are *doubted*

- from the first step at which a few of them carry their mean, and
- where their mean is over twice the bound, but their interval still reaches under it.

At those steps resampled particles (simulation/particles.py) estimate the expectation. The particles are *usable*
where their interval is within a factor of 2 to each side, or lies wholly under the bound or the rounding floor.

Three properties of `Moments` (paths.py) say how far a few trials carry a mean, and each builds on the one before:
`carried_by_few` at a step, `top_heavy` if chance does not explain that, and `unreliable` from the first such step on.

Each logged step gets its `Support` from the first row that applies:

    the step is not requested, has no trial, or has a bound under the rounding floor       SKIPPED
    a finite-sample upper limit is under the bound                                         CERTIFIED
    the trials are not doubted                                                             TRIALS
    the particles are usable                                                               PARTICLES
    the particles agreed with the trials, after the last step that a few trials carried    CONFIRMED_TRIALS
    otherwise                                                                              UNSETTLED
"""

from enum import IntEnum, auto
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints, Mask
from .limits import ALPHA, certifies_mean, mean_lower_limit, refutes_mean
from .paths import FEW_TRIALS, Interval, Mean, Moments, Paths

# A measured mean may lie over a true bound by chance, but no more than this factor is put down to chance.
LARGEST_EXCUSED = 2
# The particles confirm the trials' mean where it is at least this share of their own estimate.
CONFIRMED_SHARE = 0.8
# More particles are tried unless their interval is within this factor, and on one side of the bound.
PRECISE = 1.5


class Support(IntEnum):
    """What the comparison with the bound rests on at one step. The table above defines each."""

    SKIPPED = auto()
    CERTIFIED = auto()
    TRIALS = auto()
    PARTICLES = auto()
    CONFIRMED_TRIALS = auto()
    UNSETTLED = auto()


class Refutation(NamedTuple):
    """A step at which a finite-sample lower limit on the expectation is over the bound."""

    column: int  # its place among the logged steps
    lower_limit: float
    by_particles: bool


class MeanEvidence:
    """One mean of a run against one bound. Each array has an entry for each logged step.

    `ceiling` is the largest value that a trial can bring to the mean. `requested` has the steps that are to be judged.
    """

    def __init__(self, paths: Paths, mean: Mean, bound: Floats, ceiling: float, requested: Mask) -> None:
        self.t = paths.t
        self.bound = bound
        self.ceiling = ceiling
        self.requested = requested
        self.floor = paths.floors(mean.metric)
        # The bound, widened by what rounding can add to a value.
        self.allowed = paths.allowed(bound, mean.metric)

        self.trials = paths.moments(mean)
        self.particles = paths.by_particles(mean)
        # The repeats are independent runs of the particles, each of which gives one estimate at each step.
        # A lower limit needs unbiased values, so it takes the repeats as they are, undivided by P(Gₜ).
        # A lower limit on E[· 1(Gₜ)] is one on E[· | Gₜ] too.
        self._repeats = paths.particles.get(mean)

        # α is shared among all the steps asked for, since which of them are judged depends on the samples. The
        # trials get a third of a step's share, and so does each of two rounds of particles.
        self.alpha = ALPHA / (3 * max(1, self.requested.sum()))

    # ---- The table of support

    @cached_property
    def support(self) -> Ints:
        """The `Support` of each step."""
        rows = {
            Support.SKIPPED: ~self.requested | (self.trials.count == 0) | (self.bound <= self.floor),
            Support.CERTIFIED: self._upper_limit_is_under_bound(),
            Support.TRIALS: ~self._trials_are_doubted,
            Support.PARTICLES: self.uses_particles,
            Support.CONFIRMED_TRIALS: self._trials_are_confirmed(),
        }
        # np.select takes the first row that is true.
        return np.select(list(rows.values()), list(rows), default=Support.UNSETTLED)

    def _upper_limit_is_under_bound(self) -> Mask:
        # An upper limit takes no part in a refutation, and so has the whole of a step's share of α.
        steps = zip(self.trials.mean, self.trials.count, self.bound, strict=True)
        return np.array(
            [certifies_mean(mean, count, self.ceiling, bound, 3 * self.alpha) for mean, count, bound in steps]
        )

    @cached_property
    def _trials_are_doubted(self) -> Mask:
        trials = self.trials
        far_over = trials.mean > LARGEST_EXCUSED * self.allowed
        reaches_under = trials.interval(self.alpha).low <= self.allowed
        undecided = far_over & reaches_under & (trials.count >= FEW_TRIALS)
        return np.asarray(trials.unreliable | undecided)

    @cached_property
    def uses_particles(self) -> Mask:
        """Where the trials are doubted and the particles are usable, so that their estimate is the one compared."""
        particles = self.particles
        if particles is None:
            return np.zeros_like(self.requested)
        high = particles.interval().high
        # A wide interval is enough if all of it is under the bound, unless a few repeats carry the estimate.
        well_founded = (particles.mean > 0) & (particles.count >= FEW_TRIALS) & ~particles.carried_by_few
        usable = particles.converged | (well_founded & (high <= self.bound)) | (high <= self.floor)
        return np.asarray(self._trials_are_doubted & usable)

    def _trials_are_confirmed(self) -> Mask:
        """Where the particles have agreed with the trials since a few of those last carried the mean.

        That happens after a rare escape, which carries the mean only until that trial comes back.
        """
        agrees = self.uses_particles & (self.trials.mean >= CONFIRMED_SHARE * self.estimate)
        return np.asarray(_latest(agrees) > _latest(self.trials.top_heavy))

    # ---- The steps that a verdict speaks of

    @property
    def certified(self) -> Mask:
        return np.asarray(self.support == Support.CERTIFIED)

    @property
    def unsettled(self) -> Mask:
        return np.asarray(self.support == Support.UNSETTLED)

    @property
    def shown(self) -> Mask:
        """The steps at which the run shows the expectation: those not skipped, up to the first unsettled one."""
        return np.asarray((self.support != Support.SKIPPED) & ~np.logical_or.accumulate(self.unsettled))

    @property
    def compared(self) -> Mask:
        """The steps that are shown, and any other at which the estimate is over the bound."""
        return np.asarray(self.shown | (self.requested & (self.estimate > self.allowed)))

    # ---- The estimate of the expectation

    @cached_property
    def estimate(self) -> Floats:
        """The particles' estimate where they are used, and else the trials' mean."""
        return self._choose(self._particles_or_trials.mean, self.trials.mean)

    @property
    def band(self) -> Interval:
        """Three standard errors around the estimate."""
        particles, trials = self._particles_or_trials.band, self.trials.band
        return Interval(self._choose(particles.low, trials.low), self._choose(particles.high, trials.high))

    @property
    def _particles_or_trials(self) -> Moments:
        return self.trials if self.particles is None else self.particles

    def _choose(self, of_particles: Floats, of_trials: Floats) -> Floats:
        return np.where(self.uses_particles, of_particles, of_trials)

    # ---- Evidence against the bound

    @cached_property
    def refutation(self) -> Refutation | None:
        """The first step at which the trials, or else the particles, refute the bound."""
        for i in np.flatnonzero(self.requested & (self.trials.count > 0)).tolist():
            values = self.trials.column(i)
            if self._refutes(values, i):
                return Refutation(i, mean_lower_limit(values, self.alpha), by_particles=False)
            # The repeats are NaN at a step that the particles did not reach, and then refute nothing.
            if self._repeats is not None and self._refutes(self._repeats[:, i], i):
                return Refutation(i, mean_lower_limit(self._repeats[:, i], self.alpha), by_particles=True)
        return None

    def lower_limits(self, steps: Mask) -> Floats:
        """At each of these steps, the largest bound that the trials or the particles would refute."""
        limits = []
        for i in np.flatnonzero(steps).tolist():
            limit = mean_lower_limit(self.trials.column(i), self.alpha)
            if self._repeats is not None and not np.isnan(self._repeats[:, i]).any():
                limit = max(limit, mean_lower_limit(self._repeats[:, i], self.alpha))
            limits.append(limit)
        return np.array(limits)

    def _refutes(self, values: Floats, i: int) -> bool:
        return bool(values.mean() > self.allowed[i]) and refutes_mean(values, self.allowed[i], self.alpha)

    @property
    def unexplained_excess(self) -> Mask:
        """Where the estimate is over the bound by more than chance explains."""
        low = self._choose(
            self._particles_or_trials.interval(self.alpha).low, self.trials.interval(self.alpha).low
        )
        within_chance = (low <= self.allowed) & (self.estimate <= LARGEST_EXCUSED * self.allowed)
        too_far_over = (self.estimate > self.allowed) & ~within_chance
        # So few trials have no standard error to speak of, and chance excuses nothing.
        over_with_few_trials = (self.trials.count < FEW_TRIALS) & (self.trials.mean > self.allowed)
        return np.asarray(self.compared & (too_far_over | over_with_few_trials))

    # ---- Whether to go on

    def needs_particles(self) -> bool:
        """Whether some step needs particles, or more of them than it has had."""
        in_doubt = np.isin(self.support, [Support.PARTICLES, Support.CONFIRMED_TRIALS, Support.UNSETTLED])
        if not in_doubt.any():
            return False
        if self.particles is None:
            return self.refutation is None

        if not self._particles_are_precise()[in_doubt].all():
            return True
        under_the_bound = (self.particles.interval().high <= self.bound)[in_doubt].all()
        return not under_the_bound and self.refutation is None

    def estimate_needs_particles(self) -> bool:
        """Whether the estimate itself needs particles, or more of them, at some step, whatever the bound is."""
        return bool((self.requested & self._trials_are_doubted & ~self._particles_are_precise()).any())

    def _particles_are_precise(self) -> Mask:
        if self.particles is None:
            return np.zeros_like(self.requested)
        high = self.particles.interval().high
        return np.asarray((high <= PRECISE * self.particles.mean) | (high <= self.floor))


def _latest(mask: Mask) -> Ints:
    """For each step, the index of the last step up to it at which `mask` is true; −1 if there is none."""
    return np.maximum.accumulate(np.where(mask, np.arange(len(mask)), -1))
