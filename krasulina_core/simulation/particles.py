"""The expectation of a metric by resampled particles, for where paths too rare to be drawn carry it.

Each particle has a weight, and Σ weight × value is an unbiased estimate of the expectation. Now and then the
particles are drawn anew from among themselves, mostly in proportion to their shares of that sum, and each copy's
weight is divided by its expected number of copies. That leaves the estimate unbiased, and keeps the particles on
the paths that carry it.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..arrays import Floats, Ints
from ..metrics import Angles, Metric
from ..verification.paths import Mean, counted
from .advance import advance
from .problem import Problem
from .trials import Trials, begin

REPEATS = 20
# This share of the copies goes by weight alone. A particle whose value is 0 may rise again, and so must not die out.
BY_WEIGHT_ALONE = 0.1
# The steps between two resamplings are halved where fewer of the particles than the first share carry the
# estimate, and doubled where more than the second do.
UNEVEN, EVEN = 0.5, 0.8
# Those steps are at least this share of the steps so far, which bounds the resamplings of a long run.
LEAST_STRIDE = 0.002
# Under this Δ no angle is near a right one, and Δ stands in for Σ tan²θ, which is costly.
FAR = 0.9
LEAST_SQUARED_COSINE = 1e-14


def repeats_for(problem: Problem, trials: int) -> int:
    """Repeats are independent only if no two share a random start."""
    return REPEATS if problem.start.shared else min(REPEATS, trials)


def estimate_once(
    problem: Problem, mean: Mean, times: Ints, trials: int, particles: int, repeat: int
) -> Floats:
    """An unbiased estimate at each of `times`. Unless the mean is plain, it is that of E[metric · 1(Gₜ)]."""
    rng = problem.streams.generator(f"particles {repeat}")
    own = _starts(problem, mean, trials, particles, repeat)
    copies = np.tile(np.arange(len(own)), -(-particles // len(own)))
    moving = replace(begin(problem, own).take(copies), ids=np.arange(len(copies)))
    wanted = set(times.tolist())
    stops = follow(problem, mean, moving, times, rng)
    return np.array([(weights * values).sum() for t, _, weights, values in stops if t in wanted])


def follow(
    problem: Problem, mean: Mean, moving: Trials, times: Ints, rng: np.random.Generator
) -> Iterator[tuple[int, Trials, Floats, Floats]]:
    """The step, the particles, their weights and their values: at each of `times`, and wherever it stops between.

    A copy keeps the id of the particle that it descends from.
    """
    weights, t, stride = np.full(len(moving.ids), 1 / len(moving.ids)), 0, 1
    # From random starts, half of the copies go by Σ tan²θ, which tells the particles that will arrive last.
    metrics = [mean.metric, *[ROUGH_TANGENTS] * (mean.is_plain_distance and not problem.start.shared)]
    for time in times.tolist():
        while True:
            steps = min(stride, time - t)
            moving, measured = advance(problem, moving, [t := t + steps], metrics=metrics, rng=rng)
            values = counted(measured[0, :, 0], mean.metric, problem.law.spectrum.k)
            if mean.kind != "plain":
                weights = np.where(moving.exit_step < 0, weights, 0.0)
            yield t, moving, weights, values
            total, carrying = (weights * values).sum(), 1.0
            if total > 0:
                shares = weights * values / total
                if len(metrics) > 1:
                    late = weights * np.fmax(measured[1, :, 0], values)
                    shares = (shares + late / late.sum()) / 2
                carrying = 1 / np.square(shares).sum() / len(shares)
            if carrying < EVEN:
                moving, weights = _resample(moving, weights, shares, rng)
            if carrying < UNEVEN:
                stride = max(1, steps // 2, int(LEAST_STRIDE * t))
            elif carrying > EVEN and steps == stride:
                stride *= 2
            if t == time:
                break


def _starts(problem: Problem, mean: Mean, trials: int, particles: int, repeat: int) -> Ints:
    """The trials whose starts one repeat uses. The run itself drew those from 0 to `trials` − 1."""
    if problem.start.shared:
        return np.arange(1)
    if mean.starts == "given":
        return np.arange(trials)
    if mean.starts == "averaged":
        return trials + repeat * particles + np.arange(particles)
    # The repeats divide the drawn starts among them, which is sound on either reading of the claim.
    repeats = repeats_for(problem, trials)
    return repeat + repeats * np.arange(trials // repeats)


def _rough_tangents(angles: Angles) -> Floats:
    """About Σ tan²θ, with no decomposition. Near a right angle Δ cannot tell which particles will arrive last."""
    values, k = angles.distance, angles.overlap.shape[-2]
    overlap = angles.overlap[far := values > FAR]
    inverse = np.linalg.inv(overlap @ overlap.mT + LEAST_SQUARED_COSINE * np.eye(k))
    values[far] = np.maximum(np.trace(inverse, axis1=-2, axis2=-1) - k, values[far])
    return values


ROUGH_TANGENTS = Metric("rough_tangents", "Σ tan²θ", _rough_tangents)


def estimate(problem: Problem, mean: Mean, times: Ints, trials: int, particles: int) -> Floats:
    """Every repeat in one call, with no workers: a row for each, as `Paths.particles` holds them."""
    repeats = range(repeats_for(problem, trials))
    return np.array([estimate_once(problem, mean, times, trials, particles, repeat) for repeat in repeats])


def _resample(
    moving: Trials, weights: Floats, shares: Floats, rng: np.random.Generator
) -> tuple[Trials, Floats]:
    """Systematic resampling: each particle gets its expected number of copies, rounded up or down."""
    count = len(weights)
    expected = count * ((1 - BY_WEIGHT_ALONE) * shares + BY_WEIGHT_ALONE * weights / weights.sum())
    ends = np.cumsum(expected)
    chosen = np.searchsorted(ends, (np.arange(count) + 1 - rng.random()) * (ends[-1] / count) * (1 - 1e-15))
    return moving.take(chosen), weights[chosen] / expected[chosen]
