"""Testing a claim on one problem: a simulation that fits the budget, the claim's margins on it, and their scores.

A test with an `effort` of 1 may take `Question.test_seconds` of the cost model. A short run on a finite law
follows every path. Any other run gets as many trials as the time allows. If even the fewest trials need longer,
the test may run over its time, up to LONG_TEST ordinary ones, and beyond that its run is cut short.
"""

import math
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from .. import cost
from ..arrays import Floats, Ints
from ..data.starts import GaussianStart
from ..errors import InputError
from ..kernels.narrow import LANES
from ..simulation.problem import Problem
from ..simulation.streams import Streams
from ..simulation.weighted import enumerate_paths, sample_paths
from ..verification.margins import WIDEST_MARGIN, Margins, WeightedPaths
from ..verification.setting import Setting
from .candidates import Candidate, Question
from .reports import CLEAR_MARGIN, Tested

FEWEST_TRIALS = 64
FEWEST_TRIALS_IN_PYTHON = 32
MOST_TRIALS = 2048  # at an effort of 1
# More effort brings more random starts, up to this many times the fewest.
MOST_EFFORT_ON_STARTS = 16
# The snapshots on each of a linear and a logarithmic axis, and the most that particles may take at an effort of 1.
SNAPSHOTS_PER_AXIS = 8
MOST_SNAPSHOTS = 48
# A test of a long run may take so many times the work of an ordinary one.
LONG_TEST = 10
# The scores of a problem that put the claim to no test. They are worse than any other's.
UNTESTED_SCORES = (2, 2)


class RunFailed(Exception):
    """A user's rule or metric raised an error. The arguments are the `Candidate` and the message."""


class Posed(NamedTuple):
    """A candidate, made ready to be simulated and judged."""

    problem: Problem
    setting: Setting  # what the claim is told
    starts: Floats  # a stack of iterates: the one fixed start, or the random ones that were drawn


class Tester:
    """Tests problems for one question. `overrun` adds up what the tests took beyond their time, in ordinary tests."""

    def __init__(self, question: Question, streams: Streams, rng: np.random.Generator) -> None:
        self._question = question
        self._streams = streams
        self._rng = rng
        self._fewest_trials = FEWEST_TRIALS if question.rule.is_compiled else FEWEST_TRIALS_IN_PYTHON
        self._random_starts: dict[tuple[int, ...], Floats] = {}
        self.overrun = 0.0

    def pose(self, candidate: Candidate, random_starts: int = FEWEST_TRIALS) -> Posed:
        """If the candidate's start is random, so many are drawn."""
        problem = self._question.problem_of(candidate, self._streams)
        starts = self._starts(candidate, random_starts)
        return Posed(problem, problem.setting_at(starts, candidate.delta, self._question.algorithm), starts)

    def _starts(self, candidate: Candidate, count: int) -> Floats:
        spectrum = candidate.data.spectrum
        if not candidate.random_start:
            return candidate.start.draw(self._rng, spectrum)[None]
        # Problems of one shape share their starts, so that a hypothesis on Δ⁰ stands still while it is solved.
        shape = (candidate.rows, candidate.rank, candidate.d, count)
        if shape not in self._random_starts:
            self._random_starts[shape] = GaussianStart(candidate.rows).draw_many(self._rng, spectrum, count)
        return self._random_starts[shape]

    def affordable_steps(self, problem: Problem, effort: float) -> int:
        """The longest run that the fewest trials can make with this effort."""
        seconds = effort * self._question.test_seconds
        return max(1, int(seconds / cost.search_block_step_seconds(problem, self._fewest_trials)))

    def test(self, candidate: Candidate, effort: float) -> Tested | None:
        """Test a problem that meets the hypotheses. None if it misses one with the random starts drawn for it.

        An error in one of the claim's formulas is raised as it is, and one in the run as `RunFailed`.
        """
        claim, changes = self._question.claim, self._question.changes
        posed = self.pose(candidate, int(self._fewest_trials * min(effort, MOST_EFFORT_ON_STARTS)))
        if posed.setting.random_start and not claim.applies(posed.setting):
            return None

        affordable = self.affordable_steps(posed.problem, max(effort, LONG_TEST))
        steps = min(candidate.steps, affordable)
        # A bound with a large constant in front says nothing at first, so the run is made longer until it does.
        while steps < affordable and not self._says_something(posed.setting, steps):
            steps = min(8 * steps, affordable)
        candidate = candidate.but(steps=steps)

        is_worth_running = self._says_something(posed.setting, steps)
        untested = self._untested(candidate, posed.setting)
        if not (is_worth_running and _schedule_is_valid(candidate)):
            return untested
        try:
            paths = self._simulate(posed, steps, effort)
            margins = claim.margins(posed.setting, paths, changes)
        except InputError as error:
            # If a formula is at fault, this raises its error again. Otherwise it was the rule or the metric.
            claim.informative_steps(posed.setting, np.arange(steps + 1), changes)
            raise RunFailed(candidate, str(error)) from None
        if not margins.tested.any():
            return untested
        return _with_margins(untested, margins, exact=paths.is_exact, affordable_steps=affordable)

    def _says_something(self, setting: Setting, steps: int) -> bool:
        """Whether the claim could be false at some snapshot of a run of so many steps."""
        question = self._question
        return bool(question.claim.informative_steps(setting, _snapshot_steps(steps), question.changes).any())

    def _untested(self, candidate: Candidate, setting: Setting) -> Tested:
        """The record of a problem on which no step puts the claim to a test."""
        time_constant = self._question.time_constant(candidate)
        return Tested(
            candidate=candidate,
            margin=WIDEST_MARGIN,
            scores=UNTESTED_SCORES,
            slack=math.inf,
            deciding_step=0,
            exact=False,
            last_step=0,
            steps_needed=max(self._question.claim.steps_needed(setting) or 0, time_constant),
            time_constant=time_constant,
        )

    def _simulate(self, posed: Posed, steps: int, effort: float) -> WeightedPaths:
        """Every path, if that takes at most half of the time; and else a sample."""
        question, problem = self._question, posed.problem
        seconds = effort * question.test_seconds
        if steps <= question.enumerable_steps(problem, seconds / 2):
            return enumerate_paths(question.claim, problem, steps)

        times = _snapshot_steps(steps)
        count = self._trial_count(posed, times, effort)
        seconds_taken = steps * cost.search_block_step_seconds(problem, count)
        self.overrun += max(0.0, (seconds_taken - seconds) / question.test_seconds)
        return sample_paths(
            question.claim,
            problem,
            posed.starts,
            count=count,
            times=times,
            most_snapshots=int(MOST_SNAPSHOTS * effort**0.5),
            rng=self._rng,
        )

    def _trial_count(self, posed: Posed, times: Ints, effort: float) -> int:
        """The trials that the time allows, for a run with a snapshot at each of `times`."""
        question, problem = self._question, posed.problem
        stepping = int(times[-1]) * cost.search_step_seconds(problem)
        measuring = len(times) * cost.measure_seconds(problem, question.claim.measured_in)
        seconds = effort * question.test_seconds - len(times) * cost.SNAPSHOT_SECONDS
        count = int(np.clip(seconds / (stepping + measuring), self._fewest_trials, MOST_TRIALS * effort))

        # Each start gets the same number of trials, and the kernel's lanes are filled.
        starts = len(posed.starts)
        count -= count % max(starts, LANES)
        return max(count, starts)


@lru_cache(maxsize=256)
def _snapshot_steps(steps: int) -> Ints:
    """0, and steps that are spread over both a linear and a logarithmic axis."""
    linear = np.linspace(0, steps, SNAPSHOTS_PER_AXIS + 1)
    logarithmic = np.geomspace(1, steps, SNAPSHOTS_PER_AXIS)
    return np.unique(np.rint(np.append(linear, logarithmic)).astype(np.int64))


def _schedule_is_valid(candidate: Candidate) -> bool:
    """A user's schedule may reject its parameters only at a late step."""
    try:
        candidate.schedule.require_valid(candidate.steps)
    except InputError:
        return False
    return True


def _with_margins(untested: Tested, margins: Margins, *, exact: bool, affordable_steps: int) -> Tested:
    """The record of a problem, filled in from its margins. At least one step must be tested."""
    least_margin = float(margins.margin.min())
    if least_margin < 0:
        is_clear = margins.margin <= max(least_margin, CLEAR_MARGIN)
        deciding = int(is_clear.argmax())  # the first such step
        scores = (least_margin, least_margin)
    else:
        deciding = int(np.where(margins.tested, margins.margin, np.inf).argmin())
        # Where the hypotheses ask for tiny steps nothing moves. This leads to the problems that are quickest.
        for_slowness = 0.03 * math.log10(max(1, untested.time_constant / affordable_steps))
        wrong_constant = _score(margins, np.minimum(margins.progress, 1)) + for_slowness
        wrong_rate = _score(margins, margins.progress) + for_slowness
        scores = (wrong_constant, wrong_rate)
    return replace(
        untested,
        margin=least_margin,
        scores=scores,
        slack=float(margins.slack[deciding]),
        deciding_step=int(margins.t[deciding]),
        exact=exact,
        last_step=int(margins.t[margins.tested][-1]),
    )


def _score(margins: Margins, progress: Floats) -> float:
    """The least of margin/(margin + progress) over the tested steps: see `Objective`."""
    relative = margins.margin / (margins.margin + progress + 1e-12)
    return float(relative[margins.tested].min())
