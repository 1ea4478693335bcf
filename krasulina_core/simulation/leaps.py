"""Leaps: very many tiny steps as one, with the same drift and the same noise. They are an approximation.

A step of Oja's rule takes the row space of W to that of W(I + ηxxᵀ). Write xxᵀ as Σ plus noise. Over many steps whose
sizes sum to h, the Σ's multiply W by exp(hΣ), which is the *flow*. The noise of n steps of size η multiplies it by
I + ηN, where N is the sum of n copies of xxᵀ − Σ (data/noise.py).

Algorithm 1 is Oja's rule at a step that is longer by the share η‖Wx‖². That share is tiny, but on skewed data it
decides where the iterate comes to rest, and so its mean effect is added to N.

The two act together, and a leap takes them in turn: flow, noise, flow, noise, flow. Each half of the noise is put
at one of the two points of Gauss's quadrature rule. The noise that is left at the leap's end is an integral over
the times at which it came in, and that rule gets it right to the fourth order in the leap's length.

The flow is exact for any h, so a leap may hold any number of steps whose noise is small in all. What is left out is
of second order in η. leap_plan.py allows leaps only where that is small, and chooses their lengths. docs/leaps.md
gives the measured error.

The basin is checked only at the end of each leap, so an excursion within a leap is not seen.
"""

import math
from itertools import pairwise

import numpy as np

from ..arrays import Floats, Words
from ..data.noise import times_noise
from ..kernels import leaping
from ..schedules import SMOOTH_TO, NotSmooth, integrate
from .leap_plan import leap_edges
from .problem import Problem
from .streams import STATE_WORDS
from .trials import Trials

# The points of Gauss's two-point rule, as shares of a leap.
GAUSS_POINTS = 0.5 + np.array([-1, 1]) / (2 * math.sqrt(3))


def leap(
    problem: Problem, trials: Trials, first: float, last: float, rng: np.random.Generator | None
) -> None:
    """Move the trials, in place, from step `first` to step `last`. `rng` is as for `advance`."""
    (frames,) = trials.state
    law = problem.law
    rank = law.spectrum.rank
    edges = leap_edges(problem, first, last)
    lengths = np.diff(edges)

    # For each leap: its two points, the step sizes there, and the sums of the step sizes in its three parts.
    points = np.rint(edges[:-1, None] + lengths[:, None] * GAUSS_POINTS)
    etas = problem.schedule.at(points.ravel()).reshape(-1, 2)
    part_edges = np.append(np.column_stack([edges[:-1], points]), last)
    totals = integrate(problem.schedule, part_edges).reshape(-1, 3)
    if not problem.schedule.is_built_in:
        _require_no_surprise(problem, edges, totals.sum(axis=1))

    for number, (start, end) in enumerate(pairwise(edges.tolist())):
        for half in 0, 1:
            leaping.flow(frames, problem.eigenvalues, totals[number, half])
            states = _generator_states(problem, trials, start, half, rng)
            in_range = frames[:, :, :rank]  # a view of the columns in the range of Σ
            eta = etas[number, half]
            gain = problem.rule.leap_gain * eta
            in_range += eta * times_noise(law, in_range, lengths[number] / 2, states, gain)
        leaping.flow(frames, problem.eigenvalues, totals[number, 2])
        _check_basin(problem, trials, frames, end)
    trials.clock[:] = last


def _require_no_surprise(problem: Problem, edges: Floats, totals: Floats) -> None:
    """The parts of each leap may have met a brief change in the step size that choosing the leaps had missed."""
    differs = ~np.isclose(totals, integrate(problem.schedule, edges), rtol=10 * SMOOTH_TO, atol=0)
    if differs.any():
        number = int(differs.argmax())
        raise NotSmooth(problem.schedule.name, edges[number], edges[number + 1])


def _generator_states(
    problem: Problem, trials: Trials, start: float, half: int, rng: np.random.Generator | None
) -> Words:
    """For each trial, the generator of one half of the noise of the leap that begins at step `start`."""
    if rng is not None:
        return rng.bit_generator.random_raw((len(trials.ids), STATE_WORDS))
    # The step may be too large for a 64-bit counter, so its bits as a float are used.
    segment = int(np.float64(start).view(np.int64))
    return problem.seek_noise[half](trials.ids, segment)


def _check_basin(problem: Problem, trials: Trials, frames: Floats, step: float) -> None:
    k = problem.law.spectrum.k
    overlap = frames[:, :, :k]
    distances = k - np.einsum("tij,tij->t", overlap, overlap)
    inside = trials.exit_step < 0
    np.maximum(trials.peak, distances, out=trials.peak, where=inside)
    # The comparison is negated so that NaN counts as too large.
    trials.exit_step[inside & ~(distances <= problem.threshold)] = step
