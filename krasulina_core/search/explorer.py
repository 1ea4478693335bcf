"""The work of one task of a search: sampling problems, or climbing from one towards a failure."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

import numpy as np

from .. import cost
from ..arrays import Floats, Ints
from ..data.starts import GaussianStart
from ..errors import InputError
from ..metrics import DISTANCE
from ..schedules import Schedule
from ..simulation.advance import SHARED_SAMPLES
from ..simulation.enumeration import branches, enumerable_steps
from ..simulation.problem import Problem
from ..simulation.streams import Streams
from ..simulation.trials import start_basin_check
from ..verification.claims import Hypothesis
from ..verification.setting import Setting
from .candidates import ATOMS, SCHEDULES, Candidate, Question
from .hypotheses import Solver
from .margins import WIDEST, Gauge, Margins
from .space import Space

# The cost model's seconds for a stop at which the trials are measured, a call that draws samples, and one look at
# the hypotheses.
STOP_SECONDS, DRAW_SECONDS, LOOK_SECONDS = 2.5e-4, 1e-4, 2.5e-4
FEWEST_TRIALS, FEWEST_IN_PYTHON, MOST_TRIALS = 64, 32, 2048
# The stops that are spread evenly over a run, and the most that particles may add at an ordinary effort.
EVEN_STOPS, MOST_STOPS = 8, 48
# A long problem may take so many times the work of an ordinary one.
LONG = 10
CHANGES_PER_EFFORT = 8
# What a formula may raise on a problem that its author did not have in mind.
NO_VALUE = (InputError, ArithmeticError, ValueError)
# A failure is not made clearer than this.
CLEAR_MARGIN = -1.5
UNEVALUATED = "hypotheses that can be evaluated"


@dataclass(frozen=True)
class Tested:
    """A problem that met the hypotheses, and how the claim fared on it.

    `scores` are two to be minimised, and equal the margin where that is negative. Otherwise they set it against how
    far the error has moved: any bound that starts at Δ⁰ has no margin after one tiny step, and that is no sign of a
    failure. The first counts a move up to a factor of e, and so looks for a wrong constant. The second counts all of
    it, and so looks for a wrong rate. `at` is the step that decides, and `reached` the last that was seen.
    """

    candidate: Candidate
    margin: float
    scores: Sequence[float]
    slack: float
    at: int
    exact: bool
    reached: int
    # The steps that the claim asks for, and those in which the error can begin to fall.
    wanted: float
    settling: float

    @classmethod
    def restored(cls, plain: Mapping[str, Any]) -> "Tested":
        return cls(**{**plain, "candidate": Candidate.restored(plain["candidate"])})

    @property
    def family(self) -> tuple[Any, ...]:
        """The best of each family is kept, so that one on which the bound is attained cannot crowd out the rest."""
        c = self.candidate
        return c.k > 1, c.rank > c.k, c.rows > c.k, c.law == ATOMS, c.schedule, bool(c.shares)


@dataclass
class Report:
    """What a task found. `unmet` counts, by hypothesis, the problems that were `given_up` on.

    `undefined` has each problem that met the hypotheses but on which a formula had no value, with the reason.
    """

    tested: list[Tested] = field(default_factory=list)
    given_up: int = 0
    unmet: dict[str, int] = field(default_factory=dict)
    undefined: list[tuple[Candidate, str]] = field(default_factory=list)

    @classmethod
    def restored(cls, plain: Mapping[str, Any]) -> "Report":
        undefined = [(Candidate.restored(candidate), why) for candidate, why in plain["undefined"]]
        return cls(
            list(map(Tested.restored, plain["tested"])), plain["given_up"], dict(plain["unmet"]), undefined
        )

    def add(self, other: "Report") -> None:
        self.tested += other.tested
        self.given_up += other.given_up
        self.undefined += other.undefined
        for name, count in other.unmet.items():
            self.unmet[name] = self.unmet.get(name, 0) + count


class RunFailed(Exception):
    """A user's rule or metric raised an error. The arguments are the problem and the message."""


class Explorer:
    """`work` counts what it has done, in ordinary problems."""

    def __init__(self, question: Question, streams: Streams) -> None:
        self.question, self._streams, self.rng = question, streams, streams.generator("search")
        self.space = Space(question, self.rng)
        if question.claim.schedule:
            self.space.jumps["schedule of the claim"] = self._prescribed
        self.solver = Solver(self.space, self._hypotheses, self.rng)
        self.report, self.work = Report(), 0.0
        self._fewest = FEWEST_TRIALS if question.rule.is_compiled else FEWEST_IN_PYTHON
        self._frames: dict[tuple[Any, ...], Floats] = {}

    def sample(self, problems: float) -> None:
        """Problems drawn afresh. Where few of those meet the hypotheses, the last that did is changed instead."""
        last: Candidate | None = None
        while self.work < problems:
            candidate = self.meet(self._drawn(), depth=self.space.pick((0, self.rng.exponential(1.5))))
            if last and not candidate:
                candidate = self.meet(self._mutated(last, 4))
            if candidate:
                last = candidate
                self.test(candidate.but(steps=self._some_steps(candidate)))

    def climb(self, start: Candidate, score: int, problems: float) -> None:
        """Keep each change that lowers one of the scores. The start is tested anew, so that its luck is lost."""
        best = self.test(start)
        while best and self.work < problems:
            tested = self.test(candidate) if (candidate := self._changed(best.candidate)) else None
            if tested and tested.scores[score] <= best.scores[score]:
                best = tested if tested.family == best.family or tested.margin < 0 else best

    def hasten(self, start: Candidate, effort: float) -> None:
        """One long run, on the quickest problem that changes lead to. Finding it takes no simulation."""

        def seconds(candidate: Candidate) -> float:
            return self.settling(candidate) * self.question.step_seconds(self.pose(candidate)[0])

        best, least = start, seconds(start)
        for _ in range(math.ceil(CHANGES_PER_EFFORT * effort)):
            candidate = self.meet(self._mutated(best, self.rng.geometric(0.5)))
            if candidate and (taken := seconds(candidate)) < least:
                best, least = candidate, taken
        self.test(best.but(steps=math.ceil(100 * self.settling(best))), effort)

    def meet(
        self, candidate: Candidate, only: tuple[str, ...] = ("",), depth: float = 0.0
    ) -> Candidate | None:
        """A problem near this one that meets the hypotheses; now and then, on the edge of one of them."""
        looks, standing = self.solver.looks, self.solver.meet(candidate, only, depth)
        if only == ("",) and not standing.unmet and self.rng.random() < 0.2:
            standing = self.solver.press(standing)
        if not standing.unmet:
            return standing.candidate
        self.work += max(0.5, (self.solver.looks - looks) * LOOK_SECONDS / self.question.problem_seconds)
        self.report.add(Report(given_up=1, unmet={each.name: 1 for each in standing.unmet}))
        return None

    def test(self, candidate: Candidate, effort: float = 1.0) -> Tested | None:
        """None if a formula has no value here, or a hypothesis fails with the random starts that are drawn."""
        self.work += effort
        try:
            tested = self._test(candidate, effort)
        except NO_VALUE as error:
            self.report.undefined.append((candidate, str(error)))
            return None
        self.report.tested += [tested] if tested else []
        return tested

    def _test(self, candidate: Candidate, effort: float) -> Tested | None:
        question, seconds = self.question, effort * self.question.problem_seconds
        problem, setting, frames = self.pose(candidate, int(self._fewest * min(effort, 16)))
        if setting.random_start and not question.claim.applies(setting):
            return None
        gauge = Gauge(question.claim, problem, setting, question.changes)
        longest = self._affordable_steps(problem, max(effort, LONG) * question.problem_seconds)
        steps = min(candidate.steps, longest)
        # A bound with a large constant in front says nothing at first.
        while not (informative := gauge.informative(_stops(steps)).any()) and steps < longest:
            steps = min(8 * steps, longest)
        candidate, settling = candidate.but(steps=steps), self.settling(candidate)
        wanted = max(question.claim.steps_needed(setting) or 0, settling)
        blank = Tested(candidate, WIDEST, (2, 2), math.inf, 0, False, 0, wanted, settling)
        if not (informative and _is_valid(problem.schedule, steps)):
            return blank
        try:
            return _scored(blank, longest, *self._margins(gauge, frames, steps, seconds, effort))
        except InputError as error:
            # If a formula is at fault, this raises its error again. Otherwise it was the rule or the metric.
            gauge.promises(np.arange(steps + 1))
            raise RunFailed(candidate, str(error)) from None

    def pose(self, candidate: Candidate, starts: int = FEWEST_TRIALS) -> tuple[Problem, Setting, Floats]:
        """The problem, what a claim is told of it, and its starts."""
        question, law, start = self.question, candidate.data, candidate.start
        problem = Problem(
            law, start, question.schedule_of(candidate), candidate.tau, self._streams, question.rule
        )
        if not isinstance(start, GaussianStart):
            frames = start.draw(self.rng, law.spectrum)[None]
        else:
            if (key := (start.rows, candidate.rank, candidate.d, starts)) not in self._frames:
                self._frames[key] = start.draw_many(self.rng, law.spectrum, starts)
            frames = self._frames[key]
        return problem, problem.setting_at(frames, candidate.delta, question.algorithm), frames

    def settling(self, candidate: Candidate) -> float:
        """The steps of the first size in which the slowest direction shrinks by a factor of e."""
        uses_steps = self.question.rule.uses_step_size
        eta = float(self.question.schedule_of(candidate).at(1)) if uses_steps else 1 / candidate.size
        return max(1.0, 1 / max(eta * candidate.gap, 1e-30))

    def _hypotheses(self, candidate: Candidate) -> Sequence[Hypothesis]:
        try:
            return self.question.claim.assumptions(self.pose(candidate)[1])
        except NO_VALUE as error:
            # It counts as several, so that any problem on which they can be evaluated is nearer.
            return [Hypothesis.that(f"{UNEVALUATED}: {error}", False)] * 20

    def _drawn(self) -> Candidate:
        candidate = self.space.draw()
        return self._prescribed(candidate) if self.rng.random() < 0.3 else candidate

    def _mutated(self, candidate: Candidate, moves: int) -> Candidate:
        for _ in range(moves):
            candidate = self.space.mutate(candidate)
        return candidate

    def _prescribed(self, candidate: Candidate) -> Candidate:
        """With the claim's own schedule, if it has one."""
        if not (prescribe := self.question.claim.schedule):
            return candidate
        try:
            schedule = prescribe(self.pose(candidate)[1])
            values = {
                key: value if type(value) is int else float(value)
                for key, value in schedule.parameters.items()
            }
        except Exception:  # it is only a hint, and may have no value outside the claim's hypotheses
            return candidate
        usable = schedule.name in SCHEDULES and all(0 < each < 1e30 for each in values.values())
        return candidate.but(schedule=schedule.name, parameters=values) if usable else candidate

    def _some_steps(self, candidate: Candidate) -> int:
        """A few, which may be enumerated; or enough for the error to fall far, as far as that can be afforded."""
        problem, setting, _ = self.pose(candidate)
        if self.rng.random() < (0.3 if math.isfinite(branches(problem)) else 0.05):
            return int(
                self.rng.integers(
                    1, 2 + min(8, self.enumerable_steps(problem, self.question.problem_seconds))
                )
            )
        steps = self.settling(candidate) * self.space.log_uniform(3, 1000)
        if self.question.claim.horizon and self.rng.random() < 0.5:
            try:
                steps = self.question.claim.steps_needed(setting) or steps
            except NO_VALUE:
                return 1
        effort = self.space.pick((1, LONG), (12, 1))
        return math.ceil(min(steps, self._affordable_steps(problem, effort * self.question.problem_seconds)))

    def _changed(self, old: Candidate) -> Candidate | None:
        if self.rng.random() < 0.15:
            return old.but(steps=math.ceil(old.steps * math.exp(1.5 * self.rng.normal())))
        met = self.meet(self._mutated(old, self.rng.geometric(0.5)))
        return self.with_like_steps(met, old) if met and self.rng.random() < 0.6 else met

    def with_like_steps(self, new: Candidate, old: Candidate) -> Candidate:
        """With as many steps as take the error as far on the new problem."""
        return new.but(steps=max(1, round(old.steps * self.settling(new) / self.settling(old))))

    def measure_seconds(self, problem: Problem) -> float:
        """Of one trial at one stop. A decomposition costs far more than a sum of squares."""
        k, rows, dim, rule = problem.law.spectrum.k, problem.start.rows, problem.dim, problem.rule
        is_distance = self.question.claim.measured_in is DISTANCE
        squaring_up = (rows > k) * 0.3 + (not rule.keeps_orthonormal_rows) * 2
        microseconds = 0.15 + 0.01 * rows * dim + squaring_up * (1 + 0.01 * rows**2 * dim)
        if not is_distance:
            microseconds = 2 * microseconds + (k > 1) * (1 + 0.4 * k**2)
        return 1e-6 * microseconds + cost.basis_seconds(problem)

    def _step_seconds(self, problem: Problem, trials: int) -> float:
        return trials * (self.question.step_seconds(problem) + DRAW_SECONDS / SHARED_SAMPLES)

    def _affordable_steps(self, problem: Problem, seconds: float) -> int:
        return max(1, int(seconds / self._step_seconds(problem, self._fewest)))

    def enumerable_steps(self, problem: Problem, seconds: float) -> int:
        each = 2 * (self.question.step_seconds(problem) + self.measure_seconds(problem))
        return enumerable_steps(problem, seconds / each)

    def _margins(
        self, gauge: Gauge, frames: Floats, steps: int, seconds: float, effort: float
    ) -> tuple[Margins, bool]:
        problem = gauge.problem
        if steps <= self.enumerable_steps(problem, seconds / 2):
            return gauge.exactly(steps), True
        times = _stops(steps)
        each = steps * self.question.step_seconds(problem) + len(times) * self.measure_seconds(problem)
        count = int(np.clip((seconds - len(times) * STOP_SECONDS) / each, self._fewest, MOST_TRIALS * effort))
        count -= count % max(len(frames), 16)
        count = max(count, len(frames))
        self.work += max(
            0.0, (steps * self._step_seconds(problem, count) - seconds) / self.question.problem_seconds
        )
        # Trials that share a random start are not independent, and so share an id.
        own, ids = np.arange(len(frames)), np.arange(count)
        first = start_basin_check(
            problem, own, problem.rule.begin(problem.embed(frames)), 0 * own, problem.threshold
        )
        trials = replace(
            first.take(ids % len(frames)), ids=ids if problem.start.shared else ids % len(frames)
        )
        return gauge.by_sampling(trials, times, int(MOST_STOPS * effort**0.5), self.rng), False


@lru_cache(maxsize=256)
def _stops(steps: int) -> Ints:
    """0, and steps that are spread over both a linear and a logarithmic axis."""
    spread = np.append(np.linspace(0, steps, EVEN_STOPS + 1), np.geomspace(1, steps, EVEN_STOPS))
    return np.unique(np.rint(spread).astype(np.int64))


def _is_valid(schedule: Schedule, steps: int) -> bool:
    """A user's schedule may reject its parameters only at a late step."""
    try:
        if schedule.name not in SCHEDULES:
            schedule.at(np.arange(1, steps + 1))
    except InputError:
        return False
    return True


def _scored(blank: Tested, affordable: int, margins: Margins, exact: bool) -> Tested:
    if not margins.seen.any():
        return blank
    margin, least = margins.margin, float(margins.margin.min())
    if least < 0:
        # The first step at which the failure is clear.
        at, scores = int((margin <= max(least, CLEAR_MARGIN)).argmax()), [least, least]
    else:
        at = int(np.where(margins.seen, margin, np.inf).argmin())
        moves = np.minimum(margins.moved, 1), margins.moved
        # Where the hypotheses ask for tiny steps nothing moves, and this leads to the problems that are quickest.
        slowness = 0.03 * math.log10(max(1, blank.settling / affordable))
        scores = [
            float((margin / (margin + moved + 1e-12))[margins.seen].min()) + slowness for moved in moves
        ]
    return replace(
        blank,
        margin=least,
        scores=scores,
        slack=float(margins.slack[at]),
        at=int(margins.t[at]),
        exact=exact,
        reached=int(margins.t[margins.seen][-1]),
    )
