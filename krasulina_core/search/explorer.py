"""The work of one task of a search: sampling problems, or climbing from one towards a failure."""

import math
from collections.abc import Sequence

from .. import cost
from ..errors import FaultyCode
from ..simulation.enumeration import branches
from ..simulation.streams import Streams
from ..verification.claims import Hypothesis
from ..verification.options import Suggested
from .candidates import NO_VALUE, Candidate
from .moves import LARGEST_PARAMETER
from .question import Question
from .regimes import modelled_error
from .reports import Objective, Report, Tested, Undefined
from .solver import Allowed, Solver
from .space import Space
from .tester import LONG_TEST, RunFailed, Tester

# The name of the hypothesis that stands in for the claim's own where those raise an error. The error follows it.
UNEVALUATED = "hypotheses that can be evaluated"
# The changes that are tried in looking for a quicker problem: for a long run, and for a sampled problem.
CHANGES_FOR_A_LONG_RUN = 200
CHANGES_FOR_A_SAMPLE = 60
# A run that takes the work of so many ordinary tests is quick enough.
QUICK_WORK = 1.5
# The fewest repeats that one task makes of a problem in doubt.
FEWEST_REPEATS = 4


class Explorer:
    """Draws, changes and tests problems, and enters each in its `report`.

    Work is counted in ordinary tests, and so is each `budget`.
    """

    def __init__(self, question: Question, streams: Streams) -> None:
        self.question = question
        self._rng = streams.generator("search")
        prescribe = self._with_claims_schedule if isinstance(question.claim.schedule, Suggested) else None
        self.space = Space(question, self._rng, prescribe)
        self.tester = Tester(question, streams, self._rng)
        self._solver = Solver(self.space, self._hypotheses_of, self._rng)
        self.report = Report()
        self.work = 0.0  # done so far

    # ---- The tasks

    def sample(self, budget: float) -> None:
        """Test problems that are drawn afresh.

        Where one cannot be made to meet the hypotheses, the last that did is changed instead.
        """
        last: Candidate | None = None
        while self.work < budget:
            drawn = self.space.draw()
            # Half of the problems end on the edge of the inequalities that they missed, and half inside.
            depth = self.space.pick((0, self._rng.exponential(1.5)))
            candidate = self.meet(drawn, depth=depth)
            if candidate is None and last is not None:
                candidate = self.meet(self._mutated(last, moves=4))
            if candidate is not None:
                last = candidate
                self.test(self._with_a_run(candidate))

    def climb(self, start: Candidate, objective: Objective, budget: float) -> None:
        """Hill climbing: keep each random change that does not raise the score.

        The start is tested anew, since it was chosen partly for its luck. A climb stays in the family of its
        start, unless it finds a failure in another.
        """
        best = self.test(start)
        if best is None:
            return
        while self.work < budget:
            neighbour = self._neighbour(best.candidate, objective)
            tested = self.test(neighbour) if neighbour else None
            if tested is None:
                continue
            is_no_worse = tested.scores[objective] <= best.scores[objective]
            if is_no_worse and (tested.family == best.family or tested.fails):
                best = tested

    def quicken_and_test(self, start: Candidate, effort: float) -> None:
        """Change a problem so that it reaches its end in the least computing time, and give that one a long run.

        This is for hypotheses that ask for tiny steps, and for slow rules.
        """
        quickest = self._quickened(start, CHANGES_FOR_A_LONG_RUN)
        steps = max(
            10 * self.to_its_end(quickest).steps, math.ceil(100 * self.question.time_constant(quickest))
        )
        self.test(quickest.but(steps=steps), effort)

    def repeat(self, doubted: Tested, budget: float) -> None:
        """Run a problem again and again, for settling.py."""
        while self.work < budget or len(self.report.repeats) < FEWEST_REPEATS:
            repeat = self.tester.repeat(doubted)
            self.report.repeats.append(repeat)
            self.work += repeat.work

    # ---- The two steps of which every task is made

    def meet(
        self, candidate: Candidate, allowed: Allowed = Allowed.ANY_MOVE, depth: float = 0.0
    ) -> Candidate | None:
        """A problem near this one that meets the hypotheses, or None. The arguments are those of `Solver.meet`."""
        evaluations_before = self._solver.evaluations
        solved = self._solver.meet(candidate, allowed, depth)
        if not solved.unmet:
            if allowed is Allowed.ANY_MOVE and self._rng.random() < 0.2:
                solved = self._solver.move_to_an_edge(solved)
            return solved.candidate

        # Giving up counts as work, or a task on hypotheses that nothing meets would never end.
        seconds = (self._solver.evaluations - evaluations_before) * cost.HYPOTHESES_SECONDS
        self.work += max(0.5, seconds / self.question.test_seconds)
        self.report.given_up += 1
        for name in dict.fromkeys(hypothesis.name for hypothesis in solved.unmet):
            self.report.unmet[name] += 1
        return None

    def test(
        self, candidate: Candidate, effort: float = 1.0, trials: int | None = None, constant_from: int = 1
    ) -> Tested | None:
        """Test a problem that meets the hypotheses. The arguments are those of `Tester.test`.

        None if a formula has no value on it, or if it misses a hypothesis with the random starts that are drawn.
        """
        try:
            tested = self.tester.test(candidate, effort, trials, constant_from)
        except FaultyCode as error:
            raise RunFailed(candidate, str(error)) from None
        except NO_VALUE as error:
            self.report.undefined.append(Undefined(candidate, str(error)))
            tested = None
        self.work += tested.work if tested else 1
        if tested is not None:
            self.report.tested.append(tested)
        return tested

    # ---- The length of a run

    def to_its_end(self, candidate: Candidate) -> Candidate:
        """With a run by whose end the error and the claim are in their last regimes."""
        course = self.tester.course(candidate, self.tester.pose(candidate))
        return candidate.but(steps=max(1, course.end))

    def least_work(self, candidate: Candidate) -> float:
        """Of a test with the fewest trials that is not cut short."""
        return self.tester.planner.least_work(self.tester.pose(candidate).problem, candidate.steps)

    def _with_a_run(self, candidate: Candidate) -> Candidate:
        """A sampled problem with its steps. It is often run to its end if it has noise, or if the bound may cross it.

        Under a slow rule most are first made quicker, since hardly any would get anywhere as it is drawn.
        """
        is_slow = self.question.rule_is_slow
        if candidate.has_noise and self._rng.random() < 0.3:
            candidate = self._from_the_noise_floor(candidate)
        if is_slow and self._rng.random() < 0.8:
            candidate = self._quickened(candidate, CHANGES_FOR_A_SAMPLE)

        if self.question.claim.at is not None:
            return self._within_reach(candidate)

        course = self.tester.course(candidate, self.tester.pose(candidate))
        if (candidate.has_noise or course.may_cross) and self._rng.random() < (0.9 if is_slow else 0.5):
            whole_run = candidate.but(steps=max(1, course.end))
            # A run towards a crossing is worth making even if the test must cut it a little short.
            most_work = self.space.pick((LONG_TEST / 3, LONG_TEST), odds=(2, 1))
            if course.may_cross:
                most_work = 2 * LONG_TEST
            if self.least_work(whole_run) <= most_work:
                return whole_run
        return candidate.but(steps=self._random_length(candidate))

    def _within_reach(self, candidate: Candidate) -> Candidate:
        """For a claim about one step: with a run to that step. One that is far off is mostly brought nearer."""
        if self._work_until_tested(candidate) > LONG_TEST and self._rng.random() < 0.8:
            candidate = self._quickened(candidate, CHANGES_FOR_A_SAMPLE)
        return candidate.but(steps=self.question.only_step(candidate))

    def _random_length(self, candidate: Candidate) -> int:
        """The steps of a sampled problem: a few, or enough for the error to fall far if that can be afforded."""
        question = self.question
        problem, setting, _ = self.tester.pose(candidate)
        # A few steps on a finite law can be enumerated, and then show the slightest failure.
        chance_of_few = 0.3 if math.isfinite(branches(problem)) else 0.05
        if self._rng.random() < chance_of_few:
            enumerable = min(8, question.enumerable_steps(problem, question.test_seconds))
            return int(self._rng.integers(1, enumerable + 2))

        steps = question.time_constant(candidate) * self.space.log_uniform(3, 1000)
        if question.claim.horizon and self._rng.random() < 0.5:
            try:
                steps = question.claim.steps_needed(setting) or steps
            except NO_VALUE:
                return 1  # The test meets the same error, and reports it.
        effort = self.space.pick((QUICK_WORK, LONG_TEST), odds=(12, 1))
        return self.tester.planner.reach(problem, math.ceil(steps), effort)

    # ---- Choosing problems

    def _hypotheses_of(self, candidate: Candidate) -> Sequence[Hypothesis]:
        claim = self.question.claim
        try:
            setting = self.tester.pose(candidate).setting
            claim.only_step(setting)  # It must have a value too.
            return claim.assumptions(setting)
        except FaultyCode:
            raise
        except NO_VALUE as error:
            # It counts as many unmet ones, so that the solver prefers any problem on which they can be evaluated.
            return (
                self._missed_without_options(candidate)
                or [Hypothesis.that(f"{UNEVALUATED}: {error}", False)] * 20
            )

    def _missed_without_options(self, candidate: Candidate) -> list[Hypothesis]:
        """Where one of the claim's options has no value, the unmet hypotheses that may be why."""
        claim = self.question.claim
        if not claim.brings and claim.at is None:
            return []
        try:
            return claim.missed_whatever_it_brings(self.question.setting_before_steps(candidate))
        except NO_VALUE:
            return []

    def _with_claims_schedule(self, candidate: Candidate) -> Candidate:
        """With the schedule that the claim suggests for this problem, if that is a usable built-in one."""
        assert self.question.claim.schedule is not None
        try:
            schedule = self.question.claim.schedule(self.tester.pose(candidate).setting)
            # NumPy's numbers become Python's, which can be saved and adjusted.
            parameters = {
                key: value if type(value) is int else float(value)
                for key, value in schedule.parameters.items()
            }
        except Exception:  # It is only a hint, and may have no value outside the claim's hypotheses.
            return candidate
        if schedule.is_built_in and all(0 < value < LARGEST_PARAMETER for value in parameters.values()):
            return candidate.but(schedule=schedule.with_parameters(**parameters))
        return candidate

    def _mutated(self, candidate: Candidate, moves: int) -> Candidate:
        for _ in range(moves):
            candidate = self.space.mutate(candidate)
        return candidate

    def _neighbour(self, candidate: Candidate, objective: Objective) -> Candidate | None:
        """The next problem of a climb: a run of another length, or a few moves away. None if the solver gives up."""
        if objective is Objective.LAST_REGIME:
            return self._neighbour_at_its_end(candidate)
        if self._rng.random() < 0.15:
            return candidate.but(steps=math.ceil(candidate.steps * math.exp(1.5 * self._rng.normal())))
        neighbour = self.meet(self._mutated(candidate, moves=self._rng.geometric(0.5)))
        if neighbour is not None and self._rng.random() < 0.6:
            return self.question.with_length_like(neighbour, candidate)
        return neighbour

    def _neighbour_at_its_end(self, candidate: Candidate) -> Candidate | None:
        """A problem a few moves away, if it has noise and a test can afford its end."""
        neighbour = self.meet(self._mutated(candidate, moves=self._rng.geometric(0.5)))
        if neighbour is not None and neighbour.has_noise:
            neighbour = self.to_its_end(neighbour)
            if self.least_work(neighbour) <= LONG_TEST:
                return neighbour
        self.work += cost.PROBLEM_OVERHEAD_SECONDS / self.question.test_seconds / 2
        return None

    def _from_the_noise_floor(self, candidate: Candidate) -> Candidate:
        """With a start at the noise floor, if the hypotheses allow that."""
        near = self.space.make_valid(self.space.start_at_noise_floor(candidate))
        solved = self._solver.meet(near, Allowed.STEP_SIZES_AND_BASIN)
        return candidate if solved.unmet else solved.candidate

    def _quickened(self, start: Candidate, changes: int) -> Candidate:
        """A problem of the same kind whose error reaches its last regime sooner. This takes no simulation."""
        evaluations_before = self._solver.evaluations
        best = start
        least_work = self._work_until_tested(start)
        for _ in range(changes):
            if least_work <= QUICK_WORK:
                break
            solved = self._solver.meet(self.space.easier_neighbour(best))
            changed = solved.candidate
            is_of_the_kind = (
                changed.has_noise == start.has_noise and changed.schedule.name == start.schedule.name
            )
            if solved.unmet or not is_of_the_kind:
                continue
            work = self._work_until_tested(changed)
            if work < least_work:
                best = changed
                least_work = work
        seconds = (self._solver.evaluations - evaluations_before) * cost.HYPOTHESES_SECONDS
        self.work += seconds / self.question.test_seconds
        return best

    def _work_until_tested(self, candidate: Candidate) -> float:
        """Until the one step that the claim speaks of, or else until the error is in its last regime.

        Without noise it has one regime, and is taken to be well into it after ten time constants.
        """
        step = self.question.only_step(candidate)
        if step is not None:
            return self.least_work(candidate.but(steps=step))
        if candidate.has_noise:
            return self.least_work(candidate.but(steps=modelled_error(self.question, candidate).end))
        return self.least_work(candidate.but(steps=math.ceil(10 * self.question.time_constant(candidate))))
