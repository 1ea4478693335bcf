"""Where leaps may begin in a run, and how the steps after that are cut into leaps. leaps.py explains the method."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..arrays import MOST_STEPS, Floats, Mask, Steps
from ..errors import InputError
from ..schedules import cut_until_smooth, integrate
from .problem import UNDERFLOW, Problem

# ---- Limits that keep the error of leaps under their allowance. benchmarks/leap_error.py measures it at these limits.

# The most that `_error_scale` may be. The relative error of E Δ is up to about twice it.
LARGEST_ERROR_SCALE = 2e-3
# These first steps are always single ones. They cost little, and a sum of fewer samples is far from normal.
FEWEST_SINGLE_STEPS = 1024
# Every atom must be drawn this often while the error's fastest part falls by a factor of e. Were it rarer, the
# error would depend on just when it was last drawn, which a leap does not resolve.
FEWEST_DRAWS_OF_AN_ATOM = 10
# A start inside the basin must be this many times k·η·b·λₖ/gap from its edge. Trials nearer to the edge cross it
# and come back within one leap, unseen.
LEAST_ROOM_IN_THE_BASIN = 20

# The most by which a leap next to a logged step may separate two directions, as h·(λ₁ − λ_d).
LARGEST_SEPARATION = 0.7
# The most that ln η may change within a leap.
LARGEST_CHANGE = 0.2
# The most noise that a leap may bring, as b·λ₁·Σ η².
LARGEST_NOISE = 0.01

# The step size is examined at this many steps in each decade of a run.
EXAMINED_PER_DECADE = 16


# ---- Where leaps begin


def with_leaps(problem: Problem, steps: int) -> Problem:
    """The problem with leaps from the first step that allows them, for a run of so many steps.

    Where there is none, an InputError gives the reason.
    """
    _require_leaps_to_exist(problem, steps)
    decades = math.log10(steps / FEWEST_SINGLE_STEPS)
    t = np.rint(np.geomspace(FEWEST_SINGLE_STEPS, float(steps), 2 + int(EXAMINED_PER_DECADE * decades)))
    etas = problem.schedule.at(t)

    allowed = np.ones(len(t), dtype=bool)
    for limit in _limits(problem, t, etas):
        # A step size may rise again, so a limit must be kept from a step to the end of the run.
        allowed &= np.logical_and.accumulate((etas <= limit.largest_etas)[::-1])[::-1]
        if not allowed[:-1].any():
            worst = int(np.argmax((etas / limit.largest_etas)[-2:])) - 2
            raise InputError(
                f"the step never gets small enough {limit.purpose}: η is {etas[worst]:.2g} near the end of the run, "
                f"and would have to be under {limit.largest_etas[worst]:.2g}"
            )
    if not problem.schedule.is_built_in:
        # This raises an InputError if the schedule is not smooth, which would otherwise come out in mid-run.
        cut_until_smooth(problem.schedule, t[allowed])
    return replace(problem, leaps_from=int(t[allowed.argmax()]))


def first_leap(problem: Problem, steps: int) -> int | None:
    """The step at which `with_leaps` would begin to leap, or None if it would refuse."""
    try:
        return with_leaps(problem, steps).leaps_from
    except InputError:
        return None


def _require_leaps_to_exist(problem: Problem, steps: int) -> None:
    if not problem.rule.has_leaps:
        raise InputError("only algorithm=krasulina and algorithm=oja have leaps")
    if problem.rotated:
        raise InputError("this experiment simulates every step in all d dimensions")
    if problem.law.spectrum.gap <= 0:
        raise InputError("leaps need a gap between λₖ and λₖ₊₁")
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
    limits = [_Limit(etas * LARGEST_ERROR_SCALE / _error_scale(problem, t, etas), "for leaps to be accurate")]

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
    until_the_end = spectrum.lambda_1 * np.append(np.cumsum(squares[::-1])[::-1], 0.0)
    # However short the run, the noise of one step is off by a share of about ηb.
    return np.asarray(problem.law.practical_b * np.maximum(etas, np.minimum(until_forgotten, until_the_end)))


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
    logarithm of λ₁/gap.
    """
    schedule = problem.schedule
    eigenvalues = problem.eigenvalues
    spread = eigenvalues[0] - eigenvalues[-1]
    noise_scale = problem.law.practical_b * eigenvalues[0]

    def too_long(edges: Floats) -> Mask:
        etas = schedule.at(edges)
        totals = integrate(schedule, edges)
        since_the_start = edges[:-1] * etas[:-1]
        until_the_end = totals.sum() - np.cumsum(totals)
        separates = spread * (totals - np.minimum(since_the_start, until_the_end)) > LARGEST_SEPARATION
        changes = np.abs(np.diff(np.log(etas))) > LARGEST_CHANGE
        is_noisy = noise_scale * etas[:-1] * totals > LARGEST_NOISE
        return np.asarray(separates | changes | is_noisy)

    return cut_until_smooth(schedule, np.array([first, last]), too_long)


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
    for_noise = problem.law.practical_b * eigenvalues[0] * typical_etas * totals / LARGEST_NOISE
    # Halving leaves the average leap at about 0.7 of the longest that is allowed.
    beyond_the_first = for_separation + (for_change + for_noise) / 0.7
    return np.where(totals > 0, np.maximum(1, 0.3 + beyond_the_first), 0)
