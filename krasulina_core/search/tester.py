"""Testing a claim on one problem: a simulation that fits the budget, the claim's margins on it, and their scores.

A test with an `effort` of 1 may take `Question.test_seconds` of the cost model. A short run on a finite law
follows every path. Any other run gets as many trials as the time allows, by single steps or by leaps (plans.py).
If even the fewest trials need longer, the test may run over its time, up to LONG_TEST ordinary ones, and beyond
that its run is cut short.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .. import cost
from ..arrays import Floats, Mask
from ..data.starts import GaussianStart
from ..errors import FaultyCode, InputError
from ..schedules import Schedule
from ..simulation.problem import Problem
from ..simulation.streams import Streams
from ..simulation.weighted import enumerate_paths, sample_paths
from ..verification.margins import TOLERANCE, WIDEST_MARGIN, Margins, WeightedPaths
from ..verification.run_claims import RunClaim
from ..verification.setting import Setting
from .candidates import Candidate
from .plans import FEW_SNAPSHOTS_PER_AXIS, FEWEST_TRIALS, SNAPSHOTS_PER_AXIS, Plan, Planner, snapshot_steps
from .question import CHECKED_STEPS, Question
from .regimes import Course, course_of
from .reports import CLEAR_MARGIN, NO_SCORE, PAST_THE_BOUND, Objective, Reading, Repeat, Tested

MOST_TRIALS = 2048  # at an effort of 1
# With more effort the hypotheses must be met on more random starts, up to this many times the fewest.
MOST_EFFORT_ON_STARTS = 16
# The most snapshots that particles may take at an effort of 1.
MOST_SNAPSHOTS = 48
# A test of a long run may take so many times the work of an ordinary one.
LONG_TEST = 10
# An error without noise has moved once its logarithm has changed by this much.
LEAST_PROGRESS = 0.5
# The relative precision to which a test finds the least value of an unknown constant.
CONSTANT_PRECISION = 0.005
# After an error in a run, the claim's formulas are tried at each of this many first steps.
MOST_STEPS_TRIED = 10**6


class RunFailed(Exception):
    """A user's rule or metric raised an error. The arguments are the `Candidate` and the message."""


class Posed(NamedTuple):
    """A candidate, made ready to be simulated and judged."""

    problem: Problem
    setting: Setting  # what the claim is told
    starts: Floats  # a stack of iterates: the one fixed start, or the random ones that were drawn


class _KnownCourse(NamedTuple):
    """A course, with all that it depends on."""

    candidate: Candidate  # with no steps
    starts: Floats
    course: Course


class Tester:
    """Tests problems for one question."""

    def __init__(self, question: Question, streams: Streams, rng: np.random.Generator) -> None:
        self._question = question
        self._streams = streams
        self._rng = rng
        self.planner = Planner(question)
        self._random_starts: dict[tuple[int, ...], Floats] = {}
        self._last_course: _KnownCourse | None = None

    def pose(self, candidate: Candidate, random_starts: int | None = None) -> Posed:
        """If the candidate's start is random, so many are drawn afresh. By default a few are kept and used again."""
        candidate.schedule.require_valid(CHECKED_STEPS)
        starts = self._starts(candidate, random_starts)
        setting = self._question.setting_of(candidate, starts)
        return Posed(self._question.problem_of(candidate, self._streams, setting), setting, starts)

    def _starts(self, candidate: Candidate, count: int | None) -> Floats:
        spectrum = candidate.data.spectrum
        if not candidate.random_start:
            return candidate.start.draw(self._rng, spectrum)[None]
        if count is not None:
            return GaussianStart(candidate.rows).draw_many(self._rng, spectrum, count)
        # Problems of one shape share these starts, so that a hypothesis on Δ⁰ stands still while it is solved.
        shape = (candidate.rows, candidate.rank, candidate.d)
        if shape not in self._random_starts:
            self._random_starts[shape] = self._starts(candidate, FEWEST_TRIALS)
        return self._random_starts[shape]

    def course(self, candidate: Candidate, posed: Posed) -> Course:
        """The last one is kept, since it is needed to choose the length of a run, and then again to test that run."""
        without_steps = candidate.but(steps=0)
        known = self._last_course
        if known and known.candidate == without_steps and np.array_equal(known.starts, posed.starts):
            return known.course
        course = course_of(self._question, candidate, posed.setting)
        self._last_course = _KnownCourse(without_steps, posed.starts, course)
        return course

    def test(
        self, candidate: Candidate, effort: float, trials: int | None = None, constant_from: int = 1
    ) -> Tested | None:
        """Test a problem that meets the hypotheses. None if it misses one with the random starts drawn for it.

        With `trials` it gets no more than so many, and takes few snapshots, so that the effort goes to them.
        The least value of an unknown constant is that for the steps from `constant_from` on.
        An error in one of the claim's formulas is raised as it is, and one in the run as `RunFailed`.
        """
        question, claim = self._question, self._question.claim
        starts = int(FEWEST_TRIALS * min(effort, MOST_EFFORT_ON_STARTS)) if effort > 1 else None
        posed = self.pose(candidate, starts)
        if posed.setting.random_start and not claim.applies(posed.setting):
            return None

        course = self.course(candidate, posed)
        # A bound with a large constant in front says nothing at first, so the run is made longer until it does.
        steps = candidate.steps if candidate.steps >= course.first else 3 * course.first
        steps = self.planner.reach(posed.problem, min(steps, course.farthest), max(effort, LONG_TEST))
        candidate = candidate.but(steps=steps)

        strongest = claim.with_constant(claim.unknown.low) if claim.unknown else claim
        informative = strongest.informative_steps(posed.setting, snapshot_steps(steps), question.changes)
        untested = self._blank_record(candidate, posed, course)
        if not (informative.any() and _schedule_is_valid(posed.setting.schedule, steps)):
            return untested

        seconds = effort * question.test_seconds
        if steps <= question.enumerable_steps(posed.problem, seconds / 2):
            margins, _ = self._margins(candidate, posed, plan=None)
            tested = _with_margins(replace(untested, work=effort), margins, exact=True)
            return self._with_least_constant(tested, posed.setting, margins, constant_from)

        most_trials = trials or MOST_TRIALS * effort
        # Leaps are taken if they are quicker for a fair number of trials.
        fair_trials = trials or int(2 * self.planner.fewest_trials * effort)
        per_axis = FEW_SNAPSHOTS_PER_AXIS if trials else SNAPSHOTS_PER_AXIS
        plan = self.planner.plan(posed.problem, steps, fair_trials, per_axis=per_axis, also_at=course.first)
        count = self.planner.trials_within(plan, seconds, most_trials)

        # Particles might use up their stops before the end, so a run that must get there takes plain trials.
        reaches_end = course.must_be_finished(candidate) and steps >= course.end
        stops = None if reaches_end else int(MOST_SNAPSHOTS * effort**0.5)
        posed = self._with_a_start_for_each(candidate, posed, count)
        margins, paths = self._margins(candidate, posed, plan, count, particle_stops=stops)
        # The pauses for snapshots are part of every test, and so no overrun.
        work = (plan.seconds(count) - len(plan.times) * cost.SNAPSHOT_SECONDS) / question.test_seconds
        sampled = replace(
            untested,
            leaps=plan.problem.leaps,
            allowance=TOLERANCE + paths.allowance,
            least_probability=_least_probability(margins) if claim.bounds_a_probability else 0.0,
            trials=count,
            # Unless the trials are fixed, the effort is charged in full even if they needed less.
            work=max(work, 1.0 if trials else effort),
        )
        return self._with_least_constant(
            _with_margins(sampled, margins, exact=False), posed.setting, margins, constant_from
        )

    def _with_least_constant(
        self, tested: Tested, setting: Setting, margins: Margins, first_step: int
    ) -> Tested:
        """The record with the least constant that the test allows, and its score, if the claim has an unknown one."""
        claim = self._question.claim
        if claim.unknown is None or margins.needed is None:
            return tested
        needed = margins.needed.from_step(first_step)
        if not len(needed.t):
            return tested
        least = claim.least_constant(setting, needed, self._question.changes, CONSTANT_PRECISION)
        scores = list(tested.scores)
        if tested.fails:
            scores[Objective.LARGEST_CONSTANT] = tested.margin
        elif least.low > 0:
            room = max(math.log(claim.unknown.high) - math.log(least.low), 0.0)
            scores[Objective.LARGEST_CONSTANT] = room / (room + 1)
        return replace(tested, constant=least, scores=tuple(scores))

    def repeat(self, tested: Tested) -> Repeat:
        """Run a problem once more, and compare it with the claim at its last step alone.

        It gets half the trials of its test; or more if they cost little, since particles do badly in small numbers.
        """
        candidate = tested.candidate
        # Repeats must be independent, and so share no starts.
        posed = self.pose(candidate, self.planner.fewest_trials)
        if posed.setting.random_start and not self._question.claim.applies(posed.setting):
            return Repeat(ratio=0.0, trials=0, work=1.0)  # The claim says nothing of these starts.
        count = max(self.planner.fewest_trials, tested.trials // 2)
        plan = self.planner.plan(posed.problem, candidate.steps, count, per_axis=FEW_SNAPSHOTS_PER_AXIS)
        count = max(count, self.planner.trials_within(plan, self._question.test_seconds, MOST_TRIALS / 2))
        # The particles must reach the step, so they may stop as many times as there are steps.
        stops = None if tested.noisy_and_ran_to_end else candidate.steps + 1
        posed = self._with_a_start_for_each(candidate, posed, count)
        margins, paths = self._margins(candidate, posed, plan, count, particle_stops=stops)

        measuring = count * cost.measure_seconds(plan.problem, self._question.claim.measured_in)
        seconds = plan.seconds(count) + len(paths.snapshots) * (cost.SNAPSHOT_SECONDS + measuring)
        measured, limit = margins.measured[-1], margins.limit[-1]
        # A claim may allow nothing at all, such as a probability of 0.
        ratio = min(measured / limit, math.exp(WIDEST_MARGIN)) if measured else 0.0
        return Repeat(float(ratio), count, work=seconds / self._question.test_seconds)

    def _blank_record(self, candidate: Candidate, posed: Posed, course: Course) -> Tested:
        """The record of a problem on which no step puts the claim to a test."""
        time_constant = self._question.time_constant(candidate)
        steps_needed = max(self._question.claim.steps_needed(posed.setting) or 0, time_constant)
        has_late_regime = course.must_be_finished(candidate)
        steps_to_finish = (
            max(course.end, math.ceil(time_constant)) if has_late_regime else math.ceil(steps_needed)
        )
        affordable = self.planner.reach(posed.problem, min(steps_to_finish, course.farthest), LONG_TEST)
        return Tested(
            candidate=candidate,
            margin=WIDEST_MARGIN,
            scores=(NO_SCORE,) * len(Objective),
            slack=math.inf,
            deciding_step=0,
            exact=False,
            last_step=0,
            steps_needed=steps_needed,
            time_constant=time_constant,
            end=course.end,
            shortfall=max(1.0, steps_to_finish / max(candidate.steps, affordable)),
        )

    def _margins(
        self,
        candidate: Candidate,
        posed: Posed,
        plan: Plan | None,
        count: int = 0,
        particle_stops: int | None = None,
    ) -> tuple[Margins, WeightedPaths]:
        """Simulate so many trials by a plan, or with no plan every path. The last argument is `sample_paths`'s."""
        claim, changes = self._question.claim, self._question.changes
        try:
            if plan is None:
                paths = enumerate_paths(claim, posed.problem, candidate.steps)
            else:
                paths = sample_paths(
                    claim,
                    plan.problem,
                    posed.starts,
                    # Each start gets the same number of trials.
                    count=count + -count % len(posed.starts),
                    times=plan.times,
                    particle_stops=None if plan.problem.leaps else particle_stops,
                    rng=self._rng,
                )
            return claim.margins(posed.setting, paths, changes), paths
        except InputError as error:
            # If a formula is at fault, this raises its error again. Otherwise it was the rule or the metric.
            every_step = np.arange(min(candidate.steps, MOST_STEPS_TRIED) + 1)
            claim.informative_steps(posed.setting, every_step, changes)
            if plan is not None:
                claim.informative_steps(posed.setting, plan.times, changes)
            raise RunFailed(candidate, str(error)) from None

    def _with_a_start_for_each(self, candidate: Candidate, posed: Posed, trials: int) -> Posed:
        """Trials that share a random start count as one. They share only if so many starts miss a hypothesis."""
        if not candidate.random_start:
            return posed
        claim = self._question.claim
        with_own_starts = self.pose(candidate, trials)
        # The run has been planned, so the new starts must not change what the claim brings to it.
        planned = _steps_asked_for(claim, posed.setting)
        is_as_planned = _steps_asked_for(claim, with_own_starts.setting) == planned
        return with_own_starts if is_as_planned and claim.applies(with_own_starts.setting) else posed


def _steps_asked_for(claim: RunClaim, setting: Setting) -> list[object]:
    """The numbers in a setting that a claim may have worked out from its starts."""
    return [setting.parameters, setting.batch, float(setting.schedule.at(1)), claim.only_step(setting)]


def _schedule_is_valid(schedule: Schedule, steps: int) -> bool:
    """A user's schedule may reject its parameters only at a late step."""
    try:
        schedule.require_valid(steps)
    except FaultyCode:
        raise
    except InputError:
        return False
    return True


def _least_probability(margins: Margins) -> float:
    resolved = margins.limit[margins.tested & (margins.limit > 0) & (margins.margin >= 0)]
    return float(resolved.min()) if len(resolved) else 0.0


def _with_margins(untested: Tested, margins: Margins, *, exact: bool) -> Tested:
    """The record of a problem, filled in from its margins."""
    if not margins.tested.any():
        return untested
    least_margin = float(margins.margin.min())
    if least_margin < 0:
        is_clear = margins.margin <= max(least_margin, CLEAR_MARGIN)
        deciding = int(is_clear.argmax())  # the first such step
    else:
        deciding = int(np.where(margins.tested, margins.margin, np.inf).argmin())

    last = _least(margins, margins.tested, by=-margins.t.astype(np.float64))
    assert last is not None
    # An estimate is the more clearly past the bound, the less of the allowance for noise is left in its margin.
    # For one that is z standard errors past it, margin/−ln(slack) is about 3/z − 1.
    log_slack = np.log(np.clip(margins.slack, math.exp(-WIDEST_MARGIN), PAST_THE_BOUND))
    is_past = margins.tested & (margins.slack < PAST_THE_BOUND) & (not exact)
    # A step that overshoots may leave the error where it was. With noise it may rightly stay at the noise floor.
    has_moved = margins.t >= untested.time_constant
    if not untested.candidate.has_noise:
        has_moved &= margins.progress >= LEAST_PROGRESS
    tested = replace(
        untested,
        margin=least_margin,
        slack=float(margins.slack[deciding]),
        deciding_step=int(margins.t[deciding]),
        exact=exact,
        last_step=last.step,
        last=last,
        closest_after_moving=_least(margins, margins.tested & has_moved, by=margins.slack),
        past_bound=_least(margins, is_past, by=margins.margin / -log_slack),
    )
    return replace(tested, scores=_scores(tested, margins))


def _least(margins: Margins, among: Mask, by: Floats) -> Reading | None:
    """The reading at the step, of those `among`, that has the least value `by`."""
    if not among.any():
        return None
    i = np.flatnonzero(among)[by[among].argmin()]
    return Reading(int(margins.t[i]), float(margins.slack[i]), float(margins.margin[i]))


def _scores(tested: Tested, margins: Margins) -> tuple[float, ...]:
    """One for each `Objective`. The last is given with the least constant, if the claim has an unknown one."""
    if tested.fails:
        return tested.margin, tested.margin, tested.margin, NO_SCORE
    # Where the hypotheses ask for tiny steps nothing moves. This leads to the problems that are quickest.
    for_slowness = 0.03 * math.log10(tested.shortfall) if not tested.passed_a_time_constant else 0
    wrong_constant = _score(margins, np.minimum(margins.progress, 1)) + for_slowness
    wrong_rate = _score(margins, margins.progress) + for_slowness
    last = tested.last
    last_regime = last.margin / (last.margin + 1) if last and tested.noisy_and_ran_to_end else NO_SCORE
    return wrong_constant, wrong_rate, last_regime, NO_SCORE


def _score(margins: Margins, progress: Floats) -> float:
    """The least of margin/(margin + progress) over the tested steps: see `Objective`."""
    relative = margins.margin / (margins.margin + progress + 1e-12)
    # A margin that was clipped would seem small beside a long fall of the error.
    return float(np.where(margins.margin < WIDEST_MARGIN, relative, 1.0).min())
