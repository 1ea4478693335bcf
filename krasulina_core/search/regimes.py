"""How long a run must be to show all that a claim says about a problem. Nothing is simulated here.

The error first falls as the start is forgotten, and then follows the noise. A bound has such regimes too, and may
fail only in its last one, which can begin after 1e30 steps. So both are evaluated on a grid of steps up to 1e100:
the claim by its formulas, and the error by a rough model. A curve is in its *last regime* from where its slope on
logarithmic axes no longer changes. The *end* of a problem is the step by which all of them are in theirs. If
the bound then falls faster than the error, the two must cross, and the end is after that. The end of
a claim that speaks of one step alone is that step.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import special

from ..arrays import Floats, step_array
from ..metrics import UNEXPLAINED
from ..verification.setting import Setting
from .candidates import NO_VALUE, Candidate
from .question import Question

# Four steps to a decade.
GRID = np.unique(np.ceil(np.logspace(0, 100, 401)))
# A formula may overflow at steps that its author never had in mind. It is then followed up to the next of these.
FARTHEST_STEPS = (1e100, 1e30, 1e15, 1e6)
# A bound for a constant step often holds (1 − rate)ᵗ, whose relative rounding error is about 1e-16·t.
MOST_CONSTANT_STEPS = 10**13
# Slopes that differ by less than this are of one regime.
SLOPE_TOLERANCE = 0.1
# A curve is followed down to here, which is close to underflow; and a probability as far as trials can resolve it.
LEAST_VALUE = 1e-250
LEAST_PROBABILITY = 1e-3
# A bound whose last slope is steeper than the error's by this much is followed until it is this share of the error.
# A missing factor ln t makes it steeper by 1/ln t, which is 0.004 at the end of the grid.
STEEPER = 0.002
FAR_UNDER = 0.2
# The start is forgotten after so many time constants, unless the step has by then fallen by the factor after it.
TIME_CONSTANTS = 2
STEP_FALL = 100


class Course(NamedTuple):
    """The steps that matter to a claim on one problem. The first two are 0 if it says nothing at any step."""

    first: int  # where it begins to say something that could be false
    end: int  # by which the error and the claim's formulas are all in their last regimes
    farthest: int  # up to which its formulas can be relied on
    may_cross: bool = False  # whether a formula ends up falling faster than the modelled error
    only_at_end: bool = False  # whether the claim speaks of no other step

    def must_be_finished(self, candidate: Candidate) -> bool:
        """Whether a run that stops short of the end leaves a regime untested."""
        return candidate.has_noise or self.may_cross or self.only_at_end


class ModelledError(NamedTuple):
    """Δ as the sum of a transient and of the noise floor. Only its regimes and its rough size are right."""

    t: Floats
    values: Floats
    end: int  # by which it is in its last regime


def course_of(question: Question, candidate: Candidate, setting: Setting) -> Course:
    unknown = question.claim.unknown
    if unknown is None:
        return _course_of_claim(question, candidate, setting)
    if not question.measures_constant:
        course = _course_of_claim(question, candidate, setting)
        if course.first:
            return course
    # Even if it says nothing at the top of its constant's range, a run shows how large the constant has to be.
    with_least = replace(question, claim=question.claim.with_constant(unknown.low))
    return _course_of_claim(with_least, candidate, setting)


def _course_of_claim(question: Question, candidate: Candidate, setting: Setting) -> Course:
    step = question.claim.only_step(setting)
    if step is not None:
        says_something = question.claim.informative_steps(setting, step_array([step]), question.changes).any()
        return Course(step, step, step, only_at_end=True) if says_something else Course(0, 0, step)

    error = modelled_error(question, candidate)
    if question.claim.measured_in is UNEXPLAINED:
        # It may be as small as this share of Δ, and a bound that falls too fast then takes longer to get under it.
        spectrum = setting.spectrum
        error = error._replace(values=error.values * spectrum.gap / spectrum.eigenvalues[: spectrum.k].sum())
    for farthest in FARTHEST_STEPS:
        try:
            course = _course_up_to(farthest, question, setting, error)
        except NO_VALUE:
            continue
        if setting.schedule.is_constant:
            return course._replace(farthest=min(course.farthest, MOST_CONSTANT_STEPS))
        return course
    # If the formula has no value within the run either, the test reports that.
    return Course(first=1, end=error.end, farthest=int(FARTHEST_STEPS[-1]))


def _course_up_to(farthest: float, question: Question, setting: Setting, error: ModelledError) -> Course:
    claim, changes = question.claim, question.changes
    t = GRID[: np.searchsorted(GRID, farthest, side="right")]
    informative = np.flatnonzero(claim.informative_steps(setting, t, changes))
    if not len(informative):
        return Course(first=0, end=0, farthest=int(farthest))

    # A claim with a burn-in is likeliest to fail just after it, so that step is found on a finer grid.
    first = t[informative[0]]
    if first > 1:
        finer = np.ceil(np.linspace(t[informative[0] - 1], first, 64))
        first = finer[claim.informative_steps(setting, finer, changes).argmax()]

    ends = [first, error.end]
    crossings = []
    spoken_of = t[informative[0] : informative[-1] + 1]
    for name, values in claim.limits(setting, spoken_of, changes.scale).items():
        if name in claim.probability_formulas:
            ends.append(_last_regime(spoken_of, values, LEAST_PROBABILITY))
        else:
            ends.append(_last_regime(spoken_of, values, LEAST_VALUE))
            crossings += _crossing(spoken_of, values, error)
    end = max(ends + crossings)
    if informative[-1] < len(t) - 1:
        end = min(end, spoken_of[-1])
    return Course(int(first), int(end), int(farthest), may_cross=bool(crossings))


def modelled_error(question: Question, candidate: Candidate) -> ModelledError:
    t, etas = _step_sizes(question, candidate)
    # gap·Σηₜ, by the trapezoidal rule in ln t.
    per_log_step = candidate.gap * etas * t
    increments = (per_log_step[1:] + per_log_step[:-1]) / 2 * np.diff(np.log(t))
    time_constants = np.cumsum(np.append(per_log_step[0], increments))

    floors = _noise_per_step_size(candidate) / question.batch_of(candidate) * etas
    noise = _gathered_noise(floors, etas, increments)
    tangents = (
        candidate.d if candidate.random_start else candidate.distance / (1 - candidate.largest_squared_sine)
    )
    # From a start under the noise floor, the noise takes as long to build up as a transient of its size to fall.
    transient = (tangents + floors[0]) * np.exp(-2 * time_constants)

    has_moved = (time_constants >= TIME_CONSTANTS) | (STEP_FALL * etas <= etas[0])
    moved_by = t[has_moved.argmax()] if has_moved.any() else t[-1]
    end = max(moved_by, _last_regime(t, transient + noise, LEAST_VALUE))
    return ModelledError(t, transient + noise, int(end))


def _gathered_noise(floors: Floats, etas: Floats, increments: Floats) -> Floats:
    """The noise in the error at each step of the grid. `increments` has the time constants from each to the next.

    It follows the noise floor, but lags behind a step that falls quickly: as (ln t)/t for 2c·gap = 1, and further
    for a smaller c.
    """
    if not floors.any():
        return floors
    # From one step of the grid to the next, old noise is multiplied by exp(−forgetting). More would change nothing.
    forgetting = np.minimum(2 * increments, 50)
    fall_of_the_step = np.log(etas[:-1] / etas[1:])
    fresh = floors[1:] * forgetting * special.exprel(fall_of_the_step - forgetting)
    forgotten = np.cumsum(np.append(0.0, forgetting))
    with np.errstate(divide="ignore"):
        log_fresh = np.log(np.append(0.0, fresh))
    return np.asarray(np.exp(np.logaddexp.accumulate(log_fresh + forgotten) - forgotten))


def _crossing(t: Floats, bound: Floats, error: ModelledError) -> list[float]:
    """The step from which a bound that ends up falling faster than the error is far under it; none for any other."""
    errors = np.interp(t, error.t, error.values, right=0.0)
    followed = np.isfinite(bound) & (bound > LEAST_VALUE) & (errors > LEAST_VALUE)
    t, ratios = t[followed], bound[followed] / errors[followed]
    if len(t) < 2 or ratios[-1] >= ratios[-2] * (t[-2] / t[-1]) ** STEEPER:
        return []
    # A ratio that falls only as 1/ln t never gets far under. It is followed halfway from 1 to its last value.
    low_enough = max(FAR_UNDER, min(np.sqrt(ratios[-1]), 1))
    last_over = np.flatnonzero(ratios > low_enough).max(initial=-1)
    return [float(t[min(last_over + 1, len(t) - 1)])]


def noise_floor(question: Question, candidate: Candidate) -> float:
    """Roughly the Δ at which the error would level off, if all steps were as large as the first."""
    return (
        _noise_per_step_size(candidate) / question.batch_of(candidate) * question.first_step_size(candidate)
    )


def _noise_per_step_size(candidate: Candidate) -> float:
    """½ Σ λᵢλⱼ/(λᵢ − λⱼ) over i ≤ k < j: see `predictions.plateau`. On atoms it may be far off."""
    top, tail = candidate.top, candidate.tail
    return float((np.outer(top, tail) / np.subtract.outer(top, tail)).sum() / 2)


def _step_sizes(question: Question, candidate: Candidate) -> tuple[Floats, Floats]:
    """The grid as far as the schedule has values, and the step sizes on it. One over 1/b gains no speed."""
    largest = 1 / candidate.b_or_trace
    if not question.rule.uses_step_size:
        return GRID, np.full(len(GRID), largest)
    schedule = question.schedule_of(candidate)
    for farthest in FARTHEST_STEPS:
        t = GRID[: np.searchsorted(GRID, farthest, side="right")]
        try:
            return t, np.minimum(schedule.at(t), largest)
        except NO_VALUE:
            continue
    return GRID, np.full(len(GRID), min(question.first_step_size(candidate), largest))


def _last_regime(t: Floats, values: Floats, least: float) -> float:
    """A step just inside the last regime of a curve, which is followed while it is finite and over `least`."""
    followed = np.isfinite(values) & (values > least)
    t, values = t[followed], values[followed]
    if len(t) < 2:
        return 1.0
    slopes = np.diff(np.log(values)) / np.diff(np.log(t))
    of_earlier_regimes = np.flatnonzero(np.abs(slopes - slopes[-1]) > SLOPE_TOLERANCE)
    # Slope i is that from t[i] to t[i + 1].
    return float(t[of_earlier_regimes.max(initial=-1) + 2])
