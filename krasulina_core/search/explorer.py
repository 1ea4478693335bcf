"""The work of one task of a search: sampling problems, or climbing from one towards a failure."""

import math
from collections.abc import Sequence

from .. import cost
from ..errors import InputError
from ..simulation.enumeration import branches
from ..simulation.streams import Streams
from ..verification.claims import Hypothesis
from .candidates import Candidate, Question
from .moves import LARGEST_PARAMETER
from .reports import Objective, Report, Tested, Undefined
from .solver import Allowed, Solver
from .space import Space
from .tester import LONG_TEST, Tester

# What a formula may raise on a problem that its author did not have in mind.
NO_VALUE = (InputError, ArithmeticError, ValueError)
# The name of the hypothesis that stands in for the claim's own where those raise an error. The error follows it.
UNEVALUATED = "hypotheses that can be evaluated"
# The changes that are tried in looking for the quickest problem, for each unit of effort of its test.
CHANGES_PER_EFFORT = 8


class Explorer:
    """Draws, changes and tests problems, and enters each in its `report`.

    Work is counted in ordinary tests, and so is each `budget`.
    """

    def __init__(self, question: Question, streams: Streams) -> None:
        self.question = question
        self._rng = streams.generator("search")
        prescribe = self._with_claims_schedule if question.claim.schedule else None
        self.space = Space(question, self._rng, prescribe)
        self.tester = Tester(question, streams, self._rng)
        self._solver = Solver(self.space, self._hypotheses_of, self._rng)
        self.report = Report()
        self._planned_work = 0.0

    @property
    def work(self) -> float:
        """The work done so far."""
        return self._planned_work + self.tester.overrun

    # ---- The tasks

    def sample(self, budget: float) -> None:
        """Test problems that are drawn afresh.

        Where one cannot be made to meet the hypotheses, the last that did is changed instead.
        """
        last: Candidate | None = None
        while self.work < budget:
            drawn = self.space.draw()
            self._rng.random()  # Unused, but without it every seed would give another search.
            # Half of the problems end on the edge of the inequalities that they missed, and half inside.
            depth = self.space.pick((0, self._rng.exponential(1.5)))
            candidate = self.meet(drawn, depth=depth)
            if candidate is None and last is not None:
                candidate = self.meet(self._mutated(last, moves=4))
            if candidate is not None:
                last = candidate
                self.test(candidate.but(steps=self._random_length(candidate)))

    def climb(self, start: Candidate, objective: Objective, budget: float) -> None:
        """Hill climbing: keep each random change that does not raise the score.

        The start is tested anew, since it was chosen partly for its luck. A climb stays in the family of its
        start, unless it finds a failure in another.
        """
        best = self.test(start)
        if best is None:
            return
        while self.work < budget:
            neighbour = self._neighbour(best.candidate)
            tested = self.test(neighbour) if neighbour else None
            if tested is None:
                continue
            is_no_worse = tested.scores[objective] <= best.scores[objective]
            if is_no_worse and (tested.family == best.family or tested.fails):
                best = tested

    def test_quickest(self, start: Candidate, effort: float) -> None:
        """Change a problem so that its error moves in the least computing time, and give that one a long run.

        This is for hypotheses that ask for tiny steps. Finding the problem takes no simulation.
        """
        best = start
        least_seconds = self._seconds_per_time_constant(start)
        for _ in range(math.ceil(CHANGES_PER_EFFORT * effort)):
            candidate = self.meet(self._mutated(best, moves=self._rng.geometric(0.5)))
            if candidate is None:
                continue
            seconds = self._seconds_per_time_constant(candidate)
            if seconds < least_seconds:
                best = candidate
                least_seconds = seconds
        self.test(best.but(steps=math.ceil(100 * self.question.time_constant(best))), effort)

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
        self._planned_work += max(0.5, seconds / self.question.test_seconds)
        self.report.given_up += 1
        for name in dict.fromkeys(hypothesis.name for hypothesis in solved.unmet):
            self.report.unmet[name] += 1
        return None

    def test(self, candidate: Candidate, effort: float = 1.0) -> Tested | None:
        """Test a problem that meets the hypotheses, with the work of so many ordinary tests.

        None if a formula has no value on it, or if it misses a hypothesis with the random starts that are drawn.
        """
        self._planned_work += effort
        try:
            tested = self.tester.test(candidate, effort)
        except NO_VALUE as error:
            self.report.undefined.append(Undefined(candidate, str(error)))
            return None
        if tested is not None:
            self.report.tested.append(tested)
        return tested

    # ---- Choosing problems

    def _hypotheses_of(self, candidate: Candidate) -> Sequence[Hypothesis]:
        try:
            return self.question.claim.assumptions(self.tester.pose(candidate).setting)
        except NO_VALUE as error:
            # It counts as many unmet ones, so that the solver prefers any problem on which they can be evaluated.
            return [Hypothesis.that(f"{UNEVALUATED}: {error}", False)] * 20

    def _with_claims_schedule(self, candidate: Candidate) -> Candidate:
        """With the schedule that the claim prescribes for this problem, if that is a usable built-in one."""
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

    def _neighbour(self, candidate: Candidate) -> Candidate | None:
        """The next problem of a climb: a run of another length, or a few moves away. None if the solver gives up."""
        if self._rng.random() < 0.15:
            return candidate.but(steps=math.ceil(candidate.steps * math.exp(1.5 * self._rng.normal())))
        neighbour = self.meet(self._mutated(candidate, moves=self._rng.geometric(0.5)))
        if neighbour is not None and self._rng.random() < 0.6:
            return self.question.with_length_like(neighbour, candidate)
        return neighbour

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
        effort = self.space.pick((1, LONG_TEST), odds=(12, 1))
        return math.ceil(min(steps, self.tester.affordable_steps(problem, effort)))

    def _seconds_per_time_constant(self, candidate: Candidate) -> float:
        step_seconds = cost.search_step_seconds(self.tester.pose(candidate).problem)
        return self.question.time_constant(candidate) * step_seconds
