"""Pushing a problem beyond the ordinary limits of the search, for as long as that brings it closer to the bound.

A bound may lack a factor such as ln d or √ln(1/δ), and so fail only at a rank in the hundreds or at a chance of
1e-5. Tests there are too costly for a climb. So the closest problem by each of two objectives is moved in one
direction at a time, by large strides and with as much work as each takes. A push ends when the claim fails, or the
slack stops falling. If the slack has been falling, and the push ends at a hard limit or for want of work, the search
has not seen the worst, and must say so.

One push is for a place that is within the limits, but that climbs shun: large steps on rare samples. A few slow paths
carry the mean there, so an ordinary test is noisy, and its margin looks wide even where the claim fails.
"""

import math
from collections.abc import Callable
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from .candidates import Candidate
from .explorer import Explorer
from .moves import SMALLEST_PARAMETER, resized, with_rare_noise, with_rare_signal
from .question import Question
from .reports import Objective, Reading, StoppedPush, Tested
from .solver import Allowed
from .validity import FARTHEST, MOST_RANK_OF_ATOMS, ORDINARY

# The trials of each test, where they can be afforded. A bound on a chance gets enough to see so many events.
TRIALS = 512
EVENTS = 10
MOST_TRIALS = 2**17
# The effort that the test of the first stride may take, and the factor by which that grows with each further one.
FIRST_EFFORT = 10
EFFORT_GROWTH = 6
# A bound with a slack under this is nearly attained.
NEARLY_ATTAINED = 1.5
# A fall of ln(slack) by less than this is no reason to go on.
LEAST_FALL = 0.03
# The falls that are foreseen beyond a limit add up to at most so many times the last one.
MOST_FORESEEN = 4
# The push towards a rare signal: its name, the λₖ/b of its first stride at most, and the least length of its runs.
RARE_SIGNAL = "rare signal"
RARE_CHANCE = 0.02
RARE_TIME_CONSTANTS = 12


class Direction(NamedTuple):
    """A way to make a problem more extreme."""

    stride: Callable[[Candidate], Candidate]  # leaves a problem as it is where it does not apply
    # How a problem's place along it is worded, as in "rank Σ = 512".
    symbol: str
    place: Callable[[Candidate], float]
    # Such a push is only for a bound on a probability. Its readings rest on few events.
    lowers_delta: bool = False
    # Such a push follows the slack at the last step, whatever its objective.
    lengthens_run: bool = False
    # Such a push leads to where a few slow paths carry the mean. That shows only late, and with many particles.
    needs_slow_paths: bool = False

    def reading(self, tested: Tested, objective: Objective) -> Reading | None:
        """The one that a push in this direction follows."""
        return tested.last if self.lengthens_run else tested.reading(objective)


def _longer_tail(candidate: Candidate) -> Candidate:
    return resized(candidate, candidate.k, 4 * len(candidate.tail))


def _finer_tail(candidate: Candidate) -> Candidate:
    """With more eigenvalues but the same trace, so that the steps need not shrink."""
    longer = _longer_tail(candidate)
    return longer.with_eigenvalues(longer.top, longer.tail / 4)


def _more_components(candidate: Candidate) -> Candidate:
    return resized(candidate, 2 * candidate.k, len(candidate.tail))


def _more_rows(candidate: Candidate) -> Candidate:
    """k′ = k is a kind of problem of its own, and stays so."""
    extra_rows = candidate.rows - candidate.k
    return candidate.but(rows=candidate.rows + 2 * extra_rows, d=candidate.d + 2 * extra_rows)


def _more_dimensions(candidate: Candidate) -> Candidate:
    return candidate.but(d=30 * candidate.d)


def _smaller_gap(candidate: Candidate, factor: float = 8) -> Candidate:
    if not candidate.has_noise:
        return candidate
    lambda_k = candidate.top[-1]
    return candidate.with_eigenvalues(
        candidate.top, candidate.tail * (lambda_k - candidate.gap / factor) / candidate.tail[0]
    )


def _rarer_noise(candidate: Candidate) -> Candidate:
    """With a tenth of the variance beyond k, all of it from rare samples."""
    if not candidate.has_noise:
        return candidate
    return with_rare_noise(candidate.with_eigenvalues(candidate.top, candidate.tail / 10))


def _rarer_signal(candidate: Candidate) -> Candidate:
    """With Σ from rarer and longer samples."""
    if candidate.rank > MOST_RANK_OF_ATOMS:
        half = MOST_RANK_OF_ATOMS // 2
        candidate = resized(candidate, min(candidate.k, half), min(len(candidate.tail), half))
    b = max(5 * candidate.b_or_trace, candidate.top[-1] / RARE_CHANCE)
    return with_rare_signal(candidate, b)


def _smaller_delta(candidate: Candidate) -> Candidate:
    return candidate.but(delta=candidate.delta / 10)


def _smaller_delta_and_gap(candidate: Candidate) -> Candidate:
    """A climb favours wide gaps, whose runs are short and so get more trials. This leans the other way."""
    if not candidate.has_noise:
        return candidate
    return _smaller_gap(_smaller_delta(candidate), factor=1.25)


def _longer_run(candidate: Candidate) -> Candidate:
    """Eight times as long; or far longer if it is so long already that it must leap."""
    return candidate.but(steps=max(8 * candidate.steps, int((candidate.steps / 1e4) ** 1.5)))


DIRECTIONS = {
    "delta": Direction(_smaller_delta, "δ", attrgetter("delta"), lowers_delta=True),
    "delta and gap": Direction(_smaller_delta_and_gap, "δ", attrgetter("delta"), lowers_delta=True),
    "steps": Direction(_longer_run, "t", attrgetter("steps"), lengthens_run=True),
    "finer tail": Direction(_finer_tail, "rank Σ", attrgetter("rank")),
    "longer tail": Direction(_longer_tail, "rank Σ", attrgetter("rank")),
    "gap": Direction(_smaller_gap, "gap/λₖ", lambda candidate: candidate.gap / candidate.top[-1]),
    "rare noise": Direction(
        _rarer_noise, "λₖ₊₁/λₖ from rare samples", lambda candidate: candidate.tail[0] / candidate.top[-1]
    ),
    "k": Direction(_more_components, "k", attrgetter("k")),
    "rows": Direction(_more_rows, "k′", attrgetter("rows")),
    "d": Direction(_more_dimensions, "d", attrgetter("d")),
    RARE_SIGNAL: Direction(
        _rarer_signal,
        "λₖ/b",
        lambda candidate: candidate.top[-1] / candidate.b_or_trace,
        needs_slow_paths=True,
    ),
}


def directions_for(question: Question, start: Candidate) -> list[str]:
    """The names of the directions that change this problem, the most promising first. RARE_SIGNAL is apart."""
    names = [name for name in DIRECTIONS if name != RARE_SIGNAL and DIRECTIONS[name].stride(start) != start]
    if question.claim.bounds_a_probability:
        return names
    return [name for name in names if not DIRECTIONS[name].lowers_delta]


def push(explorer: Explorer, start: Tested, name: str, objective: Objective, budget: float) -> None:
    """Push a problem in one direction, and enter in the explorer's report any `StoppedPush` that stops it."""
    direction = DIRECTIONS[name]
    explorer.space.largest_sizes = FARTHEST
    first = direction.reading(start, objective)
    assert first is not None
    readings = [first]
    current = start
    # A `break` means that the push was stopped, which may have to be reported. A `return` means that it is over.
    while True:
        # Only the step that came closest matters, so the run need not be longer.
        before = current.candidate.but(steps=readings[-1].step)
        moved = explorer.space.make_valid(direction.stride(before))
        if math.isclose(direction.place(moved), direction.place(before)):
            break  # at a hard limit
        if direction.needs_slow_paths:
            candidate = _adapted_to_slow_paths(explorer, moved, before)
        else:
            candidate = _adapted(explorer, moved, before, objective)
        if candidate is None:
            return  # No step size or τ makes it meet the hypotheses.

        effort = min(_effort(direction, candidate, readings), (budget - explorer.work) / 2)
        needed = explorer.least_work(candidate)
        # A problem that was costly before the stride must not be left out for that.
        allowed = max(2 * effort, EFFORT_GROWTH * explorer.least_work(before))
        if needed > min(allowed, budget - explorer.work):
            break  # too costly
        trials = None if direction.needs_slow_paths else _trials(candidate, current)
        tested = explorer.test(candidate, max(effort, needed), trials)
        if tested is None or tested.fails:
            return
        reading = direction.reading(tested, objective)
        if reading is None or tested.last_step < candidate.steps / 2:
            break  # beyond what can be resolved
        # Few events make a noisy reading. So a push that resolves smaller chances goes on until the slack rises.
        resolves_more = tested.least_probability < current.least_probability / 2
        is_level = not _has_fallen(reading, readings[-1], errors=1)
        if not (_has_fallen(readings[-1], reading, errors=1) or (resolves_more and is_level)):
            if _may_hide_a_fall(readings, reading):
                break
            return
        readings.append(reading)
        current = tested

    if name == RARE_SIGNAL and len(readings) == 1:
        explorer.report.missed_rare_signal = True
    # Noise may hide each stride's fall, so the last two are judged together.
    two_strides_ago = readings[max(0, len(readings) - 3)]
    if len(readings) > 1 and _has_fallen(two_strides_ago, readings[-1], errors=3):
        place = direction.place(current.candidate)
        foreseen = _foreseen_by_few_events(readings) if direction.lowers_delta else _foreseen_slack(readings)
        stopped = StoppedPush(direction.symbol, float(place), readings[-1].slack, foreseen, current)
        explorer.report.stopped_pushes.append(stopped)


def _adapted(
    explorer: Explorer, moved: Candidate, before: Candidate, objective: Objective
) -> Candidate | None:
    """With step sizes that meet the hypotheses, and a run that reaches the same regime as before."""
    candidate = explorer.meet(moved.with_step_sizes_like(before), Allowed.STEP_SIZES_AND_BASIN)
    if candidate is None or moved.steps != before.steps:
        return candidate
    if objective is Objective.LAST_REGIME:
        return explorer.to_its_end(candidate)
    return explorer.question.with_length_like(candidate, before)


def _adapted_to_slow_paths(explorer: Explorer, moved: Candidate, before: Candidate) -> Candidate | None:
    """With the largest steps that meet the hypotheses, up to η₁b = 1, and a run that is long enough for slow paths."""
    question = explorer.question
    first_step = max(question.first_step_size(before), SMALLEST_PARAMETER)
    largest = moved.but(schedule=moved.schedule.rescaled(1 / (first_step * moved.b_or_trace), c_factor=1))
    candidate = explorer.meet(largest, Allowed.STEP_SIZES_AND_BASIN)
    if candidate is None:
        return None
    twice_as_long = question.with_length_like(candidate, before.but(steps=2 * before.steps))
    least = math.ceil(RARE_TIME_CONSTANTS * question.time_constant(candidate))
    return candidate.but(steps=question.only_step(candidate) or max(twice_as_long.steps, least))


def _effort(direction: Direction, candidate: Candidate, readings: list[Reading]) -> float:
    """Of the test after a stride. It grows with each sign of promise, and each earlier stride is one."""
    signs_of_promise = len(readings) - 1
    # So is a climb that has come up against the ordinary limits.
    if _is_beyond_ordinary(candidate):
        signs_of_promise += 1
    # And so is a tail that is nearly attained. Few trials would see only an event or two at its next δ.
    if direction.lowers_delta and readings[-1].slack < NEARLY_ATTAINED:
        signs_of_promise += 1
    return float(FIRST_EFFORT * EFFORT_GROWTH**signs_of_promise)


def _is_beyond_ordinary(candidate: Candidate) -> bool:
    return candidate.rank > ORDINARY.rank or candidate.k > ORDINARY.k or candidate.rows > ORDINARY.rows


def _trials(candidate: Candidate, before: Tested) -> int:
    """The trials that a test needs. A probability is taken to go as δ."""
    if not before.least_probability:
        return TRIALS
    probability = before.least_probability * candidate.delta / before.candidate.delta
    return int(np.clip(EVENTS / probability, TRIALS, MOST_TRIALS))


def _has_fallen(before: Reading, after: Reading, errors: float) -> bool:
    """Whether the slack has fallen by more than so many standard errors."""
    noise = errors * math.hypot(before.standard_error, after.standard_error)
    return after.slack * math.exp(max(noise, LEAST_FALL)) < before.slack


def _may_hide_a_fall(readings: list[Reading], latest: Reading) -> bool:
    """Whether the latest reading is so noisy that the slack may well have fallen as far as in the stride before."""
    if len(readings) < 2:
        return False
    earlier, before = readings[-2:]
    continued = before.slack * (before.slack / earlier.slack)
    return latest.slack * math.exp(-2 * math.hypot(before.standard_error, latest.standard_error)) < continued


def _foreseen_by_few_events(readings: list[Reading]) -> float:
    """The slack two strides on, at the average fall of the last ones. No single fall is known well enough."""
    recent = readings[-3:]
    factor_per_stride = (recent[-1].slack / recent[0].slack) ** (1 / (len(recent) - 1))
    return float(recent[-1].slack * factor_per_stride**2)


def _foreseen_slack(readings: list[Reading]) -> float:
    """Where the slack would level off, if the falls of its logarithm went on shrinking as the last one did."""
    falls = -np.diff(np.log([min(reading.slack, 1e300) for reading in readings]))
    shrinking = falls[-1] / falls[-2] if len(falls) > 1 and falls[-2] > 0 else 0.5
    further_falls = min(shrinking / (1 - shrinking), MOST_FORESEEN) if shrinking < 1 else MOST_FORESEEN
    # Only what is left of the last fall after its noise counts, so that an attained bound is not foreseen to fail.
    sure_fall = max(falls[-1] - 2 * math.hypot(readings[-2].standard_error, readings[-1].standard_error), 0)
    last = readings[-1]
    return float(last.slack * math.exp(last.standard_error - further_falls * sure_fall))
