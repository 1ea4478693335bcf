"""Where leaps may begin in a run, and how the steps after that are cut into leaps. leaps.py explains the method.

The first 1,024 steps are single ones. Leaps begin at the first step from which all these limits are kept to the end.

- η·b·λₖ/gap, times the number of factors e² by which the error falls, is at most 2e-3. A leap leaves out terms of
  order η², and they add up until the error has fallen to the noise. A run that ends before that may allow more, up
  to ηb = 2e-3.
- Each atom, or row of a data set, is drawn 30 times in 1/(ηλ₁) steps.
- A start inside the basin is at least 20k·η·b·λₖ/gap from its edge.

For Gaussian data tr Σ + 2λ₁ stands for b. For an unbounded sampler, the largest ‖x‖² that its checks saw does.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..arrays import MOST_STEPS, Floats, Mask, Steps
from ..errors import InputError
from ..schedules import Schedule, cut_until_smooth, integrate
from .problem import UNDERFLOW, Problem

# ---- Limits that keep the error of leaps under their allowance. benchmarks/leap_error.py measures it at these limits.

# The most that `_error_scale` may be. The relative error of E Δ is up to about twice it.
LARGEST_ERROR_SCALE = 2e-3
# These first steps are always single ones. They cost little, and a sum of fewer samples is far from normal.
FEWEST_SINGLE_STEPS = 1024
# Every atom must be drawn this often while the error's fastest part falls by a factor of e. Were it rarer, the
# error would depend on just when it was last drawn, which a leap does not resolve.
FEWEST_DRAWS_OF_AN_ATOM = 30
# A start inside the basin must be this many times k·η·b·λₖ/gap from its edge. Trials nearer to the edge cross it
# and come back within one leap, unseen.
LEAST_ROOM_IN_THE_BASIN = 20

# The most by which a leap next to a logged step may separate two directions, as h·(λ₁ − λ_d).
LARGEST_SEPARATION = 0.7
# The most that ln η may change within a leap.
LARGEST_CHANGE = 0.2
# The most noise that a leap may bring, as `_noise_scale`·Σ η². Its square adds to the noise by up to half of this.
LARGEST_NOISE = 0.004

# The step size is examined at this many steps in each decade of a run.
EXAMINED_PER_DECADE = 16
# A user's schedule may do anything, and is examined at so many steps on each of a linear and a logarithmic axis.
# No leap goes across two neighbours among those whose ln η differs by more than the second number.
EXAMINED_OF_A_FORMULA = 2**15
QUICK_CHANGE = 0.01
# Leaps are made by halving, which leaves the average one at this share of the longest that is allowed.
AVERAGE_LENGTH = 0.7


# ---- Where leaps begin


def with_leaps(problem: Problem, steps: int) -> Problem:
    """The problem with leaps from the first step that allows them, for a run of so many steps.

    Where there is none, an InputError gives the reason.
    """
    _require_leaps_to_exist(problem, steps)
    t = _examined_steps(problem.schedule, steps)
    etas = problem.schedule.at(t)

    allowed = np.ones(len(t), dtype=bool)
    for limit in _limits(problem, t, etas):
        # A step size may rise again, so a limit must be kept from a step to the end of the run.
        allowed &= _true_to_the_end(etas <= limit.largest_etas)
        if not allowed[:-1].any():
            last_too_large = np.flatnonzero(etas > limit.largest_etas).max(initial=-1)
            raise InputError(
                f"the step never gets small enough {limit.purpose}: η is {etas[last_too_large]:.2g} near the end "
                f"of the run, and would have to be under about {limit.largest_etas[last_too_large]:.2g}"
            )

    leaping = replace(problem, leaps_from=int(t[allowed][0]))
    if problem.schedule.is_built_in:
        return leaping
    return replace(
        leaping, no_leaps_across=_around_quick_changes(problem.schedule, t[allowed], etas[allowed])
    )


def _true_to_the_end(mask: Mask) -> Mask:
    """Whether an entry and all those after it are true."""
    return np.logical_and.accumulate(mask[::-1])[::-1]


def _examined_steps(schedule: Schedule, steps: int) -> Floats:
    """The steps at which the limits are checked. Leaps begin at one of them."""
    first, last = FEWEST_SINGLE_STEPS, float(steps)
    if schedule.is_built_in:
        count = 2 + int(EXAMINED_PER_DECADE * math.log10(last / first))
        return np.rint(np.geomspace(first, last, count))
    linear = np.linspace(first, last, EXAMINED_OF_A_FORMULA)
    geometric = np.geomspace(first, last, EXAMINED_OF_A_FORMULA)
    return np.unique(np.rint(np.append(linear, geometric)))


def _around_quick_changes(schedule: Schedule, t: Floats, etas: Floats) -> tuple[float, ...]:
    """Those of the steps t between which the step size changes quickly. A long leap could miss a brief change."""
    # This raises an InputError if the schedule is nowhere smooth, which would otherwise come out in mid-run.
    cut_until_smooth(schedule, t[[0, -1]])
    quick = np.abs(np.diff(np.log(etas))) > QUICK_CHANGE
    return tuple(np.union1d(t[:-1][quick], t[1:][quick]).tolist())


def _require_leaps_to_exist(problem: Problem, steps: int) -> None:
    if problem.batched:
        raise InputError("leaps stand for steps of one sample each, and so need batch=1")
    if not problem.rule.has_leaps:
        raise InputError("only algorithm=krasulina and algorithm=oja have leaps")
    if problem.rotated:
        raise InputError("this experiment simulates every step in all d dimensions")
    if problem.law.spectrum.gap <= 0:
        raise InputError("leaps need a gap between λₖ and λₖ₊₁")
    if problem.law.rarest_chance == 0:
        raise InputError(
            "the noise of this sampler comes from samples too rare to be estimated; state it as data=atoms"
        )
    if steps > MOST_STEPS:
        raise InputError(f"a run may have at most {MOST_STEPS:g} steps")
    if steps <= FEWEST_SINGLE_STEPS:
        raise InputError(f"the first {FEWEST_SINGLE_STEPS:,} steps are single ones, and this run has no more")


class _Limit(NamedTuple):
    """One condition for leaps, as the largest step size that it allows at each of some steps."""

    largest_etas: Floats
    purpose: str  # it completes "the step never gets small enough …"


def _limits(problem: Problem, t: Floats, etas: Floats) -> list[_Limit]:
    law = problem.law
    spectrum = law.spectrum
    for_accuracy = etas * LARGEST_ERROR_SCALE / _error_scale(problem, t, etas)
    limits = [_Limit(for_accuracy, "for leaps to be accurate")]

    for_rare_atoms = law.rarest_chance / (FEWEST_DRAWS_OF_AN_ATOM * spectrum.lambda_1)
    limits.append(_Limit(np.full(len(t), for_rare_atoms), "for leaps over a sample as rare as the rarest"))

    if problem.start.distance is not None and problem.start.distance <= problem.threshold:
        room = problem.threshold - problem.start.distance
        excursion_over_eta = spectrum.k * law.practical_b * spectrum.lambda_k / spectrum.gap
        for_the_edge = room / (LEAST_ROOM_IN_THE_BASIN * excursion_over_eta)
        limits.append(
            _Limit(np.full(len(t), for_the_edge), "for leaps from a start so near the basin's edge")
        )
    return limits


def _error_scale(problem: Problem, t: Floats, etas: Floats) -> Floats:
    """For leaps that begin at each of the steps t, the size of their relative error, up to a constant.

    A leap leaves out terms of the size η²bλᵢ in each step, for the angle of eigenvector i. They add up for as long
    as that angle remembers its past, which is until it has fallen to the level of the noise. It falls at a rate of
    at least η(λᵢ − λₖ₊₁), so the sum is largest for i = k.
    """
    spectrum = problem.law.spectrum
    until_forgotten = etas * spectrum.lambda_k * _log_fall(problem, etas) / (2 * spectrum.gap)
    # The run may end first. Between two examined steps, the larger η stands for all.
    squares = np.diff(t) * np.maximum(etas[:-1], etas[1:]) ** 2
    squares_to_the_end = np.append(np.cumsum(squares[::-1])[::-1], 0.0)
    until_the_end = spectrum.lambda_1 * squares_to_the_end
    accumulated = np.minimum(until_forgotten, until_the_end)
    # However short the run, the noise of one step is off by a share of about ηb.
    return np.asarray(problem.law.practical_b * np.maximum(etas, accumulated))


def _log_fall(problem: Problem, etas: Floats) -> Floats:
    """About ln(Σ tan²θ at the start / the level of the noise), at each of these step sizes."""
    spectrum = problem.law.spectrum
    start = spectrum.k if problem.start.shared else spectrum.k * spectrum.d
    moments = problem.law.fourth_moments()
    # Extra rows may take up all the noise. Where the noise is unknown there may be none, too.
    noise = 0.0
    if moments is not None and problem.start.rows == spectrum.k:
        noise = float(moments[:, spectrum.k :].sum())
    level = np.maximum(etas * noise / (2 * spectrum.lambda_1), UNDERFLOW)
    return np.asarray(np.maximum(np.log(start / level), 2))


# ---- Cutting steps into leaps


def leap_edges(problem: Problem, first: float, last: float) -> Floats:
    """The steps at which the leaps from step `first` to step `last` begin and end.

    Only the error at `last` is measured, and it has forgotten the fine detail of the noise long before. So the
    leaps may be longer the further they are from `last`. Likewise they may be longer the further they are from step
    0, near which the noise can decide how a start leaves a saddle. Their number therefore grows only as the
    logarithm of λ₁/gap. It also grows in proportion to Σ η², which only a constant step makes large.
    """
    schedule = problem.schedule
    eigenvalues = problem.eigenvalues
    spread = eigenvalues[0] - eigenvalues[-1]
    noise_scale = _noise_scale(problem)

    def too_long(edges: Floats) -> Mask:
        etas = schedule.at(edges)
        totals = integrate(schedule, edges)
        # Both are sums of step sizes. The first is exact for a constant step, and too small for a falling one.
        since_the_start = edges[:-1] * etas[:-1]
        until_the_end = totals.sum() - np.cumsum(totals)
        separates = spread * (totals - np.minimum(since_the_start, until_the_end)) > LARGEST_SEPARATION
        changes = np.abs(np.diff(np.log(etas))) > LARGEST_CHANGE
        is_noisy = noise_scale * etas[:-1] * totals > LARGEST_NOISE
        return np.asarray(separates | changes | is_noisy)

    fixed_edges = [step for step in problem.no_leaps_across if first < step < last]
    return cut_until_smooth(schedule, np.array([first, *fixed_edges, last]), too_long)


def _noise_scale(problem: Problem) -> float:
    """b·λ₁·λₖ/gap. Noise in a fast direction passes into the slowest, which remembers it the longer for a small gap."""
    spectrum = problem.law.spectrum
    return problem.law.practical_b * spectrum.lambda_1 * spectrum.lambda_k / spectrum.gap


def estimated_leaps(problem: Problem, times: Steps) -> Floats:
    """About how many leaps a run makes on its way to each of these stops. This is quick, however many they are."""
    assert problem.leaps_from is not None
    edges = np.maximum(np.append(0, times), float(problem.leaps_from))
    etas = problem.schedule.at(edges)
    typical_etas = np.sqrt(etas[:-1] * etas[1:])
    totals = np.diff(edges) * typical_etas
    eigenvalues = problem.eigenvalues

    for_separation = np.log2(1 + totals * (eigenvalues[0] - eigenvalues[-1]) / LARGEST_SEPARATION)
    for_change = np.abs(np.diff(np.log(etas))) / LARGEST_CHANGE
    for_noise = _noise_scale(problem) * typical_etas * totals / LARGEST_NOISE
    for_quick_changes = np.diff(np.searchsorted(problem.no_leaps_across, edges))
    count = for_separation + (for_change + for_noise) / AVERAGE_LENGTH + for_quick_changes
    return np.where(totals > 0, np.maximum(1, count), 0)
