"""The expectation of a metric by sequential Monte Carlo, for where paths too rare to be drawn carry it.

Late in a run E Δᵗ can be far above the Δ of every trial, because a few slow paths make up nearly all of it.
Particles are trials that are copied or dropped along the way, so that they stay on those paths.

**The estimator.** Each of N particles has a weight, at first 1/N, and the estimate at step t is Σ weight × value.
Between resamplings a particle moves as any trial does, and keeps its weight. A resampling gives each particle a
random number of copies, and gives each copy the particle's weight divided by the expected number of copies. So
the weight that descends from a particle is, in expectation, the weight that it had, and the estimate is unbiased
at every step. That holds for any times of resampling and any positive expected numbers, if they are chosen from
the past alone. The choices below therefore affect only the variance.

**How particles are resampled.** By systematic resampling, in proportion to their shares of the estimate. A tenth
of the copies goes by weight alone, since a particle whose value is 0 may rise again and must not die out. For a
mean on the event Gₜ, a particle that leaves the basin gets the weight 0, and is dropped at the next resampling.

**When.** The particles stop every `stride` steps, and at each logged step. They are resampled if the effective
sample size of the shares, 1/Σ share², is under 0.8 N. The stride doubles while that size is over 0.8 N, and is
halved when it is under 0.5 N.

**Random starts.** From a Gaussian start, the late mean of Δ is carried by the starts that have an angle close to a
right one. Δ cannot tell these from other far starts, but Σ tan²θ can. So for E Δ, half of each share goes by
Σ tan²θ. `_start_ids` says which starts are used.

**Repeats.** The particles of one run share ancestors, so their spread says nothing of the estimate's error. The
whole run is repeated independently, and intervals come from the spread of the repeats.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints, Steps, step_list
from ..metrics import Angles, Metric
from ..verification.paths import Mean, counted
from .advance import advance, still_steps
from .problem import Problem
from .trials import Trials, begin

REPEATS = 20
# The share of the copies that goes by weight alone, whatever the values.
DEFENSIVE_SHARE = 0.1
# Thresholds on the effective sample size, as a fraction of the number of particles.
RESAMPLE_UNDER = 0.8
SHORTEN_STRIDE_UNDER = 0.5
# A shortened stride is at least this share of the steps so far, which bounds the resamplings of a long run.
LEAST_STRIDE = 0.002

# Up to this Δ no angle is near a right one, and Δ stands in for Σ tan²θ, which is costly.
TANGENTS_ABOVE = 0.9
# Added to every cos²θ, so that a right angle has a finite tangent.
LEAST_SQUARED_COSINE = 1e-14


class Population(NamedTuple):
    """The particles at step t, before they are resampled there."""

    t: int
    trials: Trials  # a copy keeps the id of the particle that it descends from
    weights: Floats
    values: Floats  # of the mean's metric

    @property
    def estimate(self) -> float:
        return float((self.weights * self.values).sum())


# ---- Independent repeats


def repeats_for(problem: Problem, trials: int) -> int:
    """The number of repeats for a run of so many trials. To be independent, no two may share a random start."""
    return REPEATS if problem.start.shared else min(REPEATS, trials)


def estimate(problem: Problem, mean: Mean, times: Steps, trials: int, particles: int) -> Floats:
    """Every repeat in one call, with no workers: a repeat × time array, as `Paths.particles` holds it."""
    repeats = range(repeats_for(problem, trials))
    return np.array([estimate_once(problem, mean, times, trials, particles, repeat) for repeat in repeats])


def estimate_once(
    problem: Problem, mean: Mean, times: Steps, trials: int, particles: int, repeat: int
) -> Floats:
    """One repeat's unbiased estimate at each of `times`. Unless the mean is plain, it is of E[metric · 1(Gₜ)].

    `trials` is the number of trials in the run that the particles add to. The number of `particles` is rounded up,
    so that every start has equally many.
    """
    start_ids = _start_ids(problem, mean, trials, particles, repeat)
    copies_per_start = math.ceil(particles / len(start_ids))
    copies = np.tile(np.arange(len(start_ids)), copies_per_start)
    started = replace(begin(problem, start_ids).take(copies), ids=np.arange(len(copies)))

    rng = problem.streams.generator(f"particles {repeat}")
    wanted = set(step_list(times))
    populations = follow(problem, mean, started, times, rng)
    return np.array([population.estimate for population in populations if population.t in wanted])


def _start_ids(problem: Problem, mean: Mean, trials: int, particles: int, repeat: int) -> Ints:
    """The ids of the trials whose starts one repeat uses. The run's own trials have the ids 0 to `trials` − 1."""
    if problem.start.shared:
        return np.arange(1)
    if mean.starts == "given":
        # The mean is conditional on the run's starts, so every repeat uses them all.
        return np.arange(trials)
    if mean.starts == "averaged":
        # The mean is over the law of the start, so every particle of every repeat gets a fresh one.
        return trials + repeat * particles + np.arange(particles)
    # The claim does not say which it means. Dividing the run's starts among the repeats is sound for both.
    repeats = repeats_for(problem, trials)
    return repeat + repeats * np.arange(trials // repeats)


# ---- One run of particles


def follow(
    problem: Problem, mean: Mean, trials: Trials, times: Steps, rng: np.random.Generator
) -> Iterator[Population]:
    """Move `trials` as particles from t = 0, and yield them at each of `times` and at every stop in between."""
    uses_tangents = mean.is_plain_distance and not problem.start.shared
    metrics = [mean.metric, ROUGH_TANGENTS] if uses_tangents else [mean.metric]
    weights = np.full(len(trials.ids), 1 / len(trials.ids))
    t = 0
    stride = still_steps(problem) if problem.leaps else 1

    for time in step_list(times):
        arrived = False
        while not arrived:
            steps = min(stride, time - t)
            t += steps
            arrived = t == time

            trials, logged = advance(problem, trials, [t], metrics=metrics, rng=rng)
            values = counted(logged[0, :, 0], mean.metric, problem.law.spectrum)
            tangents = logged[1, :, 0] if uses_tangents else None
            if mean.kind != "plain":
                weights = np.where(trials.exit_step < 0, weights, 0.0)
            population = Population(t, trials, weights, values)
            yield population

            # An estimate of 0 has no shares to resample by, and counts as evenly spread.
            effective_fraction = 1.0
            if population.estimate > 0:
                shares = _shares(population, tangents)
                effective_fraction = _effective_sample_size(shares) / len(shares)
                if effective_fraction < RESAMPLE_UNDER:
                    trials, weights = _resample(population, shares, rng)
            stride = _next_stride(stride, steps, t, effective_fraction)


def _shares(population: Population, tangents: Floats | None) -> Floats:
    """Each particle's share of the estimate; with `tangents`, averaged with its share of the mean of Σ tan²θ."""
    shares = population.weights * population.values / population.estimate
    if tangents is None:
        return shares
    # The tangents of a particle that overflowed are NaN, and `fmax` puts its Δ in their place.
    weighted_tangents = population.weights * np.fmax(tangents, population.values)
    return np.asarray((shares + weighted_tangents / weighted_tangents.sum()) / 2)


def _effective_sample_size(shares: Floats) -> float:
    """The number of equal shares that would be as concentrated as these."""
    return float(1 / np.square(shares).sum())


def _resample(population: Population, shares: Floats, rng: np.random.Generator) -> tuple[Trials, Floats]:
    """As many new particles as there were, and their weights, by systematic resampling.

    The expected numbers of copies are laid end to end, and evenly spaced points with one random offset pick the
    parents. So each particle gets its expected number of copies, rounded up or down.
    """
    weights = population.weights
    count = len(weights)
    expected_copies = count * ((1 - DEFENSIVE_SHARE) * shares + DEFENSIVE_SHARE * weights / weights.sum())
    ends = np.cumsum(expected_copies)
    spacing = ends[-1] / count
    # No point is 0, which could pick a particle of weight 0. The last factor keeps rounding from passing the end.
    points = (np.arange(count) + 1 - rng.random()) * spacing * (1 - 1e-15)
    parents = np.searchsorted(ends, points)
    return population.trials.take(parents), weights[parents] / expected_copies[parents]


def _next_stride(stride: int, steps: int, t: int, effective_fraction: float) -> int:
    """The steps from the stop at t to the next. The last move took `steps`: `stride`, or fewer to a logged step."""
    if effective_fraction < SHORTEN_STRIDE_UNDER:
        return max(1, steps // 2, int(LEAST_STRIDE * t))
    if effective_fraction > RESAMPLE_UNDER and steps == stride:
        return 2 * stride
    return stride


def _rough_tangents(angles: Angles) -> Floats:
    """About Σ tan²θ, with no singular values: Σ 1/cos²θ − k far from the solution, and Δ elsewhere."""
    k = angles.overlap.shape[-2]
    values = angles.distance
    far = values > TANGENTS_ABOVE
    overlap = angles.overlap[far]
    # The eigenvalues of overlap·overlapᵀ are the cos²θ.
    inverse = np.linalg.inv(overlap @ overlap.mT + LEAST_SQUARED_COSINE * np.eye(k))
    tangents = np.trace(inverse, axis1=-2, axis2=-1) - k
    values[far] = np.maximum(tangents, values[far])
    return values


ROUGH_TANGENTS = Metric("rough_tangents", "Σ tan²θ", _rough_tangents)
