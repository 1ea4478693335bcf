"""The course of one search: sample, climb from the best of each family, test the best anew, and shrink a failure.

The search hands out a list of tasks at a time, waits for their reports, and plans the next list from them. Work
is counted in ordinary tests.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from ..simulation.streams import Streams
from .candidates import Question
from .explorer import Explorer
from .reports import CLEAR_MARGIN, Family, Objective, Report, Tested
from .shrinking import shrink


class Round(NamedTuple):
    climbs: bool  # or else it samples
    share: float  # of the budget
    # A failure with this margin is followed up at once. A climb has already found all the margin that it can.
    urgent_margin: float


# What their shares leave of the budget is for testing the best problems anew.
ROUNDS = (
    Round(climbs=False, share=0.1, urgent_margin=CLEAR_MARGIN),
    Round(climbs=False, share=0.2, urgent_margin=CLEAR_MARGIN),
    *[Round(climbs=True, share=0.09, urgent_margin=-0.3)] * 6,
)
# The work of a task that samples or climbs, of a second test of a problem, of a very long run, and of shrinking.
TASK_WORK = 20
RETEST_WORK = 10
LONG_RUN_WORK = 50
SHRINKING_WORK = 150
# The most problems that are tested anew at the end, for each objective.
FINALISTS = 4
# Each suspect costs some runs to confirm.
MOST_SUSPECTS = 4
# A score under this says only that the bound is attained.
ATTAINED = 0.02


# ---- Tasks, as workers perform them


@dataclass(frozen=True)
class Task:
    """One piece of work for an `Explorer`. All kinds but "sample" begin from the problem in `start`."""

    kind: Literal["sample", "climb", "test", "test quickest", "shrink"]
    work: float
    start: Tested | None = None
    objective: Objective = Objective.WRONG_CONSTANT  # of a climb


def perform(shared: tuple[Question, Streams], numbered: tuple[int, Task]) -> dict[str, Any]:
    """Perform one task of a list, and return its `Report` as JSON. Its number in the list keys its randomness."""
    question, streams = shared
    number, task = numbered
    explorer = Explorer(question, streams.child(str(number)))
    # NaN and infinity are results here, not warnings.
    with np.errstate(all="ignore"):
        if task.kind == "sample":
            explorer.sample(task.work)
            return explorer.report.plain()

        assert task.start is not None
        if task.kind == "shrink":
            # The problems on the way are not reported: they are near copies, and would inflate the counts.
            return Report(tested=[shrink(explorer, task.start, task.work)]).plain()
        if task.kind == "climb":
            explorer.climb(task.start.candidate, task.objective, task.work)
        elif task.kind == "test quickest":
            explorer.test_quickest(task.start.candidate, task.work)
        else:
            explorer.test(task.start.candidate, task.work)
        return explorer.report.plain()


# ---- Planning the tasks

# Takes a name for a list of tasks, the streams to pass to `perform`, and the tasks. Returns their reports.
PerformAll = Callable[[str, Streams, list[Task]], list[Report]]


class Suspect(NamedTuple):
    """A problem that has failed twice on fresh samples."""

    found: Tested
    shrunk: Tested | None  # a simpler one that fails too, if there is one

    @property
    def forms(self) -> list[Tested]:
        """The simplest first."""
        return [self.found] if self.shrunk is None else [self.shrunk, self.found]


class Rounds:
    """The rounds of one search, with a budget of so many ordinary tests."""

    def __init__(self, streams: Streams, budget: int, perform_all: PerformAll) -> None:
        self._streams = streams
        self._budget = budget
        self._perform_all = perform_all
        self._rng = streams.generator("parents")
        self._task_lists = 0
        self._best = _BestOfEachFamily()
        self._climbs: Counter[tuple[Objective, Family]] = Counter()

        # All that was found by sampling, and all that was found from those problems on.
        self.sampled = Report()
        self.optimised = Report()
        # Set once the rounds are over: the best problems, tested anew, with the closest first.
        self.closest: list[Tested] = []

    def suspects(self) -> Iterator[Suspect]:
        """Run the search, and pause at each suspect. The caller ends it as soon as one is confirmed."""
        count = 0
        for plan in ROUNDS:
            if plan.climbs and self._best.has_starts_for_climbs:
                self._climb(plan.share)
            else:
                self._sample(plan.share)

            # Half of the suspects are kept for the end, when the best problems are known.
            if count < MOST_SUSPECTS / 2:
                ranked = self._best.ranked(Objective.WRONG_CONSTANT)
                urgent = [tested for tested in ranked if tested.margin <= plan.urgent_margin]
                failures = _failures(self._retest(urgent[:2]))
                if failures:
                    count += 1
                    yield Suspect(failures[0], self._shrunk(failures[0]))

        self.closest = self._final_tests()
        failed_twice = _failures(self._retest(_failures(self.closest)))
        for failure in failed_twice[: MOST_SUSPECTS - count]:
            yield Suspect(failure, self._shrunk(failure))

    def still_fails(self, tested: Tested) -> bool:
        """Whether the problem fails once more, on fresh samples."""
        return bool(_failures(self._retest([tested])))

    # ---- The rounds

    def _sample(self, share: float) -> None:
        tasks = [Task("sample", work) for work in self._work_of_tasks(share)]
        self._enter(self._perform(tasks), into=self.sampled)

    def _climb(self, share: float) -> None:
        """Climbs that take turns between the two objectives."""
        starts = []
        tasks = []
        for number, work in enumerate(self._work_of_tasks(share)):
            objective = Objective(number % 2)
            starts.append(self._choose_start(objective))
            tasks.append(Task("climb", work, starts[-1], objective))
        reports = self._perform(tasks)
        # A climb tests its start anew.
        self._best.forget(start for start, report in zip(starts, reports, strict=True) if report.tested)
        self._enter(reports, into=self.optimised)

    def _choose_start(self, objective: Objective) -> Tested:
        """One of the best problems at random, but seldom from a family that was climbed in before to no avail."""
        ranked = self._best.ranked(objective)
        odds = np.empty(len(ranked))
        for rank, tested in enumerate(ranked):
            promise = 3 if tested.fails else 0.6 ** self._climbs[objective, tested.family]
            odds[rank] = (rank + 2.0) ** -1.5 * promise
        start = ranked[self._rng.choice(len(ranked), p=odds / odds.sum())]

        # Where the bound is attained no climb can get closer, so this one counts double.
        is_attained = start.scores[objective] < ATTAINED
        self._climbs[objective, start.family] += 2 if is_attained else 1
        return start

    def _work_of_tasks(self, share: float) -> list[float]:
        """A share of the budget, cut into an even number of tasks for the usual two cores."""
        count = 2 * math.ceil(share * self._budget / (2 * TASK_WORK))
        return [share * self._budget / count] * count

    # ---- The end

    def _final_tests(self) -> list[Tested]:
        """The best problems, tested anew and for longer, with the closest first."""
        count = min(FINALISTS, math.ceil(self._budget / 200))
        results = self._retest(self._finalists(count))
        results += self._run_longer(count)
        closest = sorted(results, key=lambda tested: tested.margin)
        if not closest or closest[0].fails:
            return closest

        # The closest problem will be shown, so it is made simple too.
        shrunk = self._shrunk(closest[0], share=0.05)
        return self._retest([shrunk] if shrunk else []) + closest

    def _finalists(self, count: int) -> list[Tested]:
        """The best few problems for each objective, and the one with the least margin of all."""
        finalists = [tested for objective in Objective for tested in self._best.ranked(objective)[:count]]
        tests = [tested for tested in self._all_tested() if tested.was_a_test]
        if tests:
            finalists.append(min(tests, key=lambda tested: tested.margin))
        without_repeats = {id(tested): tested for tested in finalists}
        return list(without_repeats.values())

    def _run_longer(self, count: int) -> list[Tested]:
        """Longer runs, for a failure that comes only late."""
        by_rate = [tested for tested in self._best.ranked(Objective.WRONG_RATE) if not tested.exact]
        retest_work = self._within_budget(RETEST_WORK)
        long_run_work = self._within_budget(LONG_RUN_WORK)

        # The problems on which the rate came closest.
        tasks = [
            Task("test", retest_work, tested.with_steps(8 * tested.last_step)) for tested in by_rate[:count]
        ]

        # Of the good problems that the budget cut short, those that need the fewest steps.
        cut_short = [tested for tested in by_rate if tested.last_step < tested.steps_needed][: 4 * count]
        cut_short.sort(key=lambda tested: tested.steps_needed)
        for tested in cut_short[: count // 2]:
            tasks.append(Task("test", long_run_work, tested.with_steps(tested.steps_needed)))

        # Hypotheses that ask for tiny steps may have left nearly every run too short for the error to move.
        quickest_first = sorted(self._all_tested(), key=lambda tested: tested.time_constant)
        moved = [tested for tested in quickest_first if tested.error_moved]
        if 10 * len(moved) < len(quickest_first):
            tasks += [Task("test quickest", long_run_work, tested) for tested in quickest_first[:2]]

        reports = self._perform(tasks)
        self._enter(reports, into=self.optimised)
        return _tests_in(reports)

    # ---- Steps that several of those share

    def _retest(self, chosen: Sequence[Tested]) -> list[Tested]:
        """Test problems again, with more effort. The fresh results take the place of those that were chosen."""
        reports = self._perform([Task("test", self._within_budget(RETEST_WORK), tested) for tested in chosen])
        self._best.forget(chosen)
        self._enter(reports, into=self.optimised)
        return _tests_in(reports)

    def _shrunk(self, tested: Tested, share: float = 1.0) -> Tested | None:
        """A simpler problem that is as bad, found with at most this share of the budget; None if there is none."""
        (report,) = self._perform([Task("shrink", min(SHRINKING_WORK, share * self._budget), tested)])
        (shrunk,) = report.tested
        return None if shrunk == tested else shrunk

    def _within_budget(self, work: float) -> float:
        """The work of an extra test. It is less under a budget of 1,000, which must not all go on such tests."""
        return min(work, max(3, work * self._budget / 1000))

    def _all_tested(self) -> list[Tested]:
        return [*self.sampled.tested, *self.optimised.tested]

    def _perform(self, tasks: list[Task]) -> list[Report]:
        """Each list has a number, even an empty one. It keys the list's randomness and names its checkpoint."""
        self._task_lists += 1
        if not tasks:
            return []
        name = str(self._task_lists)
        return self._perform_all(name, self._streams.child(name), tasks)

    def _enter(self, reports: Sequence[Report], into: Report) -> None:
        for report in reports:
            into.add(report)
        for tested in _tests_in(reports):
            self._best.offer(tested)


class _BestOfEachFamily:
    """For each objective, the best problem so far of each family."""

    def __init__(self) -> None:
        self._best: dict[Objective, dict[Family, Tested]] = {objective: {} for objective in Objective}

    @property
    def has_starts_for_climbs(self) -> bool:
        return all(self._best.values())

    def offer(self, tested: Tested) -> None:
        """Keep a problem for each objective by which it beats the best of its family."""
        for objective, best in self._best.items():
            rival = best.get(tested.family)
            if rival is None or _rank(tested, objective) < _rank(rival, objective):
                best[tested.family] = tested

    def forget(self, retested: Iterable[Tested]) -> None:
        """Drop results that were chosen for being good, and so partly for their luck, once there are fresh ones."""
        for tested in retested:
            for best in self._best.values():
                if best.get(tested.family) is tested:
                    del best[tested.family]

    def ranked(self, objective: Objective) -> list[Tested]:
        """The best first."""
        return sorted(self._best[objective].values(), key=lambda tested: _rank(tested, objective))


def _rank(tested: Tested, objective: Objective) -> tuple[float, int]:
    """A key to sort by, best first. Of two clear failures the earlier is the better, being cheaper to confirm."""
    return max(tested.scores[objective], CLEAR_MARGIN), tested.deciding_step


def _failures(results: Sequence[Tested]) -> list[Tested]:
    """Those in which the claim fails, the best first."""
    failures = [tested for tested in results if tested.fails]
    return sorted(failures, key=lambda tested: _rank(tested, Objective.WRONG_CONSTANT))


def _tests_in(reports: Sequence[Report]) -> list[Tested]:
    """The problems in these reports that put the claim to a test."""
    return [tested for report in reports for tested in report.tested if tested.was_a_test]
