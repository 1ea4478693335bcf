"""The course of one search: sample, climb, test the best problems anew, push them, and settle doubts.

The search hands out a list of tasks at a time, waits for their reports, and plans the next list from them. Work
is counted in ordinary tests.
"""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..simulation.streams import Streams
from . import growth
from .pushing import RARE_SIGNAL, directions_for
from .question import Question
from .reports import CLEAR_MARGIN, NO_SCORE, Family, Ladder, Objective, Report, Tested
from .settling import Doubt, doubts_among
from .tasks import Task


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
# A rule in Python gets so few tests that a climb could make only a move or two. More of them go to new problems.
ROUNDS_IN_PYTHON = (*ROUNDS[:4], Round(climbs=False, share=0.2, urgent_margin=-0.3))
# The work of a task that samples or climbs, of a second test of a problem, of a very long run, and of shrinking.
TASK_WORK = 20
RETEST_WORK = 10
LONG_RUN_WORK = 50
SHRINKING_WORK = 150
# The share of the budget that one push may take, and the budget for each push that is made.
PUSH_SHARE = 0.5
BUDGET_PER_PUSH = 50
# The share for the push towards a rare signal, which every search makes.
RARE_SIGNAL_SHARE = 0.15
# The share of the budget that may go on the growth of an unknown constant along each ladder.
LADDER_SHARE = 0.1
# Settling doubts may take so many times the budget besides. A small budget leaves noisier estimates and so more
# doubts, and gets as much as the default one.
SETTLING_SHARE = 2
LEAST_SETTLING_WORK = 2500
LEAST_SETTLING_WORK_IN_PYTHON = 300
# The most problems that are tested anew at the end, for each objective.
FINALISTS = 3
# Each suspect costs some runs to confirm.
MOST_SUSPECTS_BEFORE_PUSHING = 4
# A score under this says only that the bound is attained.
ATTAINED = 0.02
# An estimate of a constant counts up to so many times its lower limit. Trials that miss a rare sample may give any.
MOST_OVER_LOWER_LIMIT = 2

# Takes a name for a list of tasks, the streams to pass to `perform`, and the tasks. Returns their reports.
PerformAll = Callable[[str, Streams, list[Task]], list[Report]]


class Suspect(NamedTuple):
    """A problem that has failed in the search."""

    found: Tested
    shrunk: Tested | None  # a simpler one that fails too, if there is one
    from_repeats: bool = False  # whether it took many repeats to show the failure

    @property
    def forms(self) -> list[Tested]:
        """The simplest first."""
        return [self.found] if self.shrunk is None else [self.shrunk, self.found]


class Rounds:
    """The rounds of one search, with a budget of so many ordinary tests."""

    def __init__(self, question: Question, streams: Streams, budget: int, perform_all: PerformAll) -> None:
        self._question = question
        self._streams = streams
        self._budget = budget
        self._perform_all = perform_all
        self._rng = streams.generator("parents")
        self._task_lists = 0
        self._turns = itertools.count()
        self._best = _BestOfEachFamily()
        self._climbs: Counter[tuple[Objective, Family]] = Counter()

        # All that was found by sampling, and all that was found from those problems on.
        self.sampled = Report()
        self.optimised = Report()
        # Set once the rounds are over: the best problems, tested anew; the closest of them made simple, if that
        # could be done; the problems of the pushes; and the doubts that were taken up.
        self._finals: list[Tested] = []
        self._simple: list[Tested] = []
        self._pushed: list[Tested] = []
        self.doubts: list[Doubt] = []

    def suspects(self) -> Iterator[Suspect]:
        """Run the search, and pause at each suspect. The caller ends it as soon as one is confirmed."""
        count = 0
        for this_round in ROUNDS if self._question.rule.is_compiled else ROUNDS_IN_PYTHON:
            if this_round.climbs and self._best.has_starts_for_climbs:
                self._climb(this_round.share)
            else:
                self._sample(this_round.share)

            # Half of the suspects are kept for the end, when the best problems are known.
            if count < MOST_SUSPECTS_BEFORE_PUSHING / 2:
                ranked = self._best.ranked(Objective.WRONG_CONSTANT)
                urgent = [tested for tested in ranked if tested.margin <= this_round.urgent_margin]
                failures = _failures(self._retest(urgent[:2]))
                if failures:
                    count += 1
                    yield Suspect(failures[0], self._shrunk(failures[0]))

        self._finals = self._final_tests()
        failed_twice = _failures(self._retest(_failures(self._finals)))
        for failure in failed_twice[: MOST_SUSPECTS_BEFORE_PUSHING - count]:
            yield Suspect(failure, self._shrunk(failure))
        self._pushed = self._push()
        for failure in _failures(self._pushed)[: MOST_SUSPECTS_BEFORE_PUSHING // 2]:
            yield Suspect(failure, self._shrunk(failure))
        for failure in _failures([rung for ladder in self.ladders for rung in ladder.rungs])[:1]:
            yield Suspect(failure, self._shrunk(failure))
        for doubt in self._settle():
            if doubt.outcome == "fails":
                yield Suspect(doubt.result, shrunk=None, from_repeats=True)

    @property
    def closest(self) -> list[Tested]:
        """Once the search is over: the best problems that are not in doubt, the one to show first."""
        cleared = [doubt.result for doubt in self.doubts if doubt.outcome in ("within", "attained")]
        undoubted = [tested for tested in self._finals if tested.past_bound is None]
        if self._question.claim.unknown:
            rungs = [rung for ladder in self.ladders for rung in ladder.rungs]
            undoubted += [tested for tested in (*self._pushed, *rungs) if tested.past_bound is None]
        return _in_order_to_show(cleared + undoubted, simple=self._simple)

    @cached_property
    def ladders(self) -> list[Ladder]:
        """How the least value of an unknown constant grows, from the problems that ask for the largest.

        They are climbed when they are first asked for, which may be after a failure has ended the search.
        """
        if self._question.claim.unknown is None:
            return []
        tasks = [
            Task("ladder", LADDER_SHARE * self._budget, start, objective, name)
            for objective, start in self._starts_of_ladders().items()
            for name in growth.SCALES
        ]
        reports = self._perform(tasks, name="ladders")
        self._enter(reports, into=self.optimised)
        return [ladder for report in reports for ladder in report.ladders]

    def still_fails(self, tested: Tested) -> bool:
        """Whether the problem fails once more, on fresh samples."""
        return bool(_failures(self._retest([tested])))

    # ---- The rounds

    def _sample(self, share: float) -> None:
        tasks = [Task("sample", work) for work in self._work_of_tasks(share)]
        self._enter(self._perform(tasks), into=self.sampled)

    def _climb(self, share: float) -> None:
        """Climbs that take turns among the objectives."""
        objectives = [objective for objective in Objective if self._best.ranked(objective)]
        if Objective.LARGEST_CONSTANT in objectives:
            # The others look for a failure at the top of the constant's range, which is found on the way.
            objectives = [Objective.LARGEST_CONSTANT, *objectives[-2:], Objective.LARGEST_CONSTANT]
        starts = []
        tasks = []
        for work in self._work_of_tasks(share):
            objective = objectives[next(self._turns) % len(objectives)]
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
        """The best problems, tested anew and for longer."""
        count = min(FINALISTS, math.ceil(self._budget / 200))
        results = self._retest(self._finalists(count))
        results += self._run_longer(count)
        if not results or _failures(results):
            return results

        # The closest problem will be shown, so it is made simple too.
        shrunk = self._shrunk(_in_order_to_show(results)[0], share=0.05)
        self._simple = self._retest([shrunk] if shrunk else [])
        return self._simple + results

    def _finalists(self, count: int) -> list[Tested]:
        """The best few problems for each objective, and the one with the least margin of all."""
        finalists = [tested for objective in Objective for tested in self._best.ranked(objective)[:count]]
        tests = [tested for tested in self._all_tested() if tested.could_have_failed]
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

        # One run, with noise if there is any, goes as far as it can.
        for tested in (self._best.ranked(Objective.LAST_REGIME) or by_rate)[:1]:
            tasks.append(Task("test", 2 * long_run_work, tested.with_steps(1e3 * tested.last_step)))

        tasks += [Task("test quickest", long_run_work, tested) for tested in self._of_kinds_out_of_reach()]

        reports = self._perform(tasks)
        self._enter(reports, into=self.optimised)
        return _tests_in(reports)

    def _of_kinds_out_of_reach(self) -> list[Tested]:
        """The nearest to being reached of each kind of problem of which few runs were long enough.

        A kind is a schedule, with noise or without. Tiny steps or a slow rule may leave it nearly untested.
        """
        kinds = defaultdict(list)
        for tested in self._all_tested():
            if tested.end:
                kinds[tested.candidate.schedule.name, tested.candidate.has_noise].append(tested)
        chosen = []
        for (_, has_noise), problems in kinds.items():
            reached = sum(
                tested.noisy_and_ran_to_end if has_noise else tested.passed_a_time_constant
                for tested in problems
            )
            if 10 * reached < len(problems) or not reached:
                problems.sort(key=lambda tested: tested.shortfall)
                chosen += problems[: 2 if len(kinds) <= 2 else 1]
        return chosen

    def _push(self) -> list[Tested]:
        """Push the closest problem by each objective in every direction, or in as many as the budget allows."""
        sampled = [tested for tested in self._finals if tested.closest_after_moving and not tested.exact]
        starts = {
            Objective.LAST_REGIME: [tested for tested in sampled if tested.noisy_and_ran_to_end],
            Objective.WRONG_CONSTANT: sampled,
        }
        tasks_by_start = []
        for objective, problems in starts.items():
            if problems:
                start = min(problems, key=lambda tested: tested.margin_for(objective))
                names = directions_for(self._question, start.candidate)
                work = PUSH_SHARE * self._budget
                tasks_by_start.append([Task("push", work, start, objective, name) for name in names])
        in_turns = [task for tasks in itertools.zip_longest(*tasks_by_start) for task in tasks if task]
        tasks = in_turns[: math.ceil(self._budget / BUDGET_PER_PUSH)]

        moved = [tested for tested in self._finals if tested.closest_after_moving]
        for closest in _in_order_to_show(moved)[:1]:
            work = RARE_SIGNAL_SHARE * self._budget
            tasks.append(Task("push", work, closest, Objective.WRONG_CONSTANT, RARE_SIGNAL))
        reports = self._perform(tasks, name="push")
        self._enter(reports, into=self.optimised)
        return _tests_in(reports)

    def _starts_of_ladders(self) -> dict[Objective, Tested]:
        """The problem that asks for the largest constant; and for the noise, the same of those that have some."""
        measured = _in_order_to_show(list(filter(growth.is_measured, self._all_tested())), self._simple)
        if not measured:
            return {}
        with_noise = [tested for tested in measured if tested.candidate.has_noise]
        return {Objective.LARGEST_CONSTANT: measured[0], Objective.LAST_REGIME: (with_noise or measured)[0]}

    def _settle(self) -> Iterator[Doubt]:
        """Take up the doubts in turn, the clearest first. Each gets its first repeats even if no work is left."""
        least = LEAST_SETTLING_WORK if self._question.rule.is_compiled else LEAST_SETTLING_WORK_IN_PYTHON
        work_left: float = max(SETTLING_SHARE * self._budget, least)
        for number, doubt in enumerate(doubts_among(self._all_tested(), first=self._finals)):
            start = doubt.tested.with_steps(doubt.step)
            # One that is no longer past the bound must leave enough for those that are.
            while doubt.needs_more and 2 * doubt.work <= work_left * (1 if doubt.is_past else 0.25):
                # The two tasks together double the repeats. At first there are none, and each makes its fewest.
                tasks = [Task("repeat", doubt.work / 2, start)] * 2
                reports = self._perform(tasks, name=f"doubt_{number}_{len(doubt.repeats)}")
                doubt = doubt.with_repeats([repeat for report in reports for repeat in report.repeats])
            work_left = max(0.0, work_left - doubt.work)
            self.doubts.append(doubt)
            yield doubt

    # ---- Steps that several of those share

    def _retest(self, chosen: Sequence[Tested]) -> list[Tested]:
        """Test problems again, with more effort. The fresh results take the place of those that were chosen."""
        work = self._within_budget(RETEST_WORK)
        reports = self._perform([Task("test", max(work, tested.work), tested) for tested in chosen])
        self._best.forget(chosen)
        self._enter(reports, into=self.optimised)
        return _tests_in(reports)

    def _shrunk(self, tested: Tested, share: float = 1.0) -> Tested | None:
        """A simpler problem that is as bad, found with at most this share of the budget; None if there is none."""
        if not self._question.rule.is_compiled:
            share = min(share, 0.25)
        reports = self._perform([Task("shrink", min(SHRINKING_WORK, share * self._budget), tested)])
        return next((shrunk for shrunk in _tests_in(reports) if shrunk != tested), None)

    def _within_budget(self, work: float) -> float:
        """The work of an extra test. It is less under a budget of 1,000, which must not all go on such tests."""
        return min(work, max(3, work * self._budget / 1000))

    def _all_tested(self) -> list[Tested]:
        return [*self.sampled.tested, *self.optimised.tested]

    def _perform(self, tasks: list[Task], name: str = "") -> list[Report]:
        """A list's name keys its randomness and its checkpoint. Each without one gets a number, even if it is empty."""
        if not name:
            self._task_lists += 1
            name = str(self._task_lists)
        if not tasks:
            return []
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
        return any(self._best.values())

    def offer(self, tested: Tested) -> None:
        """Keep a problem for each objective by which it beats the best of its family."""
        for objective, best in self._best.items():
            rival = best.get(tested.family)
            if tested.scores[objective] == NO_SCORE:
                continue
            if rival is None or _best_first(tested, objective) < _best_first(rival, objective):
                best[tested.family] = tested

    def forget(self, retested: Iterable[Tested]) -> None:
        """Drop results that were chosen for being good, and so partly for their luck, once there are fresh ones."""
        for tested in retested:
            for best in self._best.values():
                if best.get(tested.family) is tested:
                    del best[tested.family]

    def ranked(self, objective: Objective) -> list[Tested]:
        """The best first."""
        return sorted(self._best[objective].values(), key=lambda tested: _best_first(tested, objective))


def _best_first(tested: Tested, objective: Objective) -> tuple[float, int]:
    """A key to sort by, best first. Of two clear failures the earlier is the better, being cheaper to confirm."""
    return max(tested.scores[objective], CLEAR_MARGIN), tested.deciding_step


def _in_order_to_show(results: Sequence[Tested], simple: Sequence[Tested] = ()) -> list[Tested]:
    """The closest first, of those on which the error moved. One that teaches more goes before a slightly closer one.

    For a claim with an unknown constant, the closest is the one that asks for the largest, less an allowance for luck.
    """

    def key(tested: Tested) -> tuple[bool, float]:
        if tested.constant:
            low = tested.constant.low
            between = math.sqrt(low * min(tested.constant.estimate, MOST_OVER_LOWER_LIMIT * low))
            return False, -between * (1.1 if tested in simple else 1.0)
        handicap = 1.0
        if not tested.is_close_in_the_noise:
            handicap *= 1.4
        if tested not in simple:
            handicap *= 1.15
        if tested.exact:  # and so only a few steps long
            handicap *= 1.1
        slack = max(1.0, tested.slack_for(Objective.WRONG_CONSTANT))
        return tested.closest_after_moving is None, handicap * slack

    return sorted(results, key=key)


def _failures(results: Sequence[Tested]) -> list[Tested]:
    """Those in which the claim fails, the best first."""
    failures = [tested for tested in results if tested.fails]
    return sorted(failures, key=lambda tested: _best_first(tested, Objective.WRONG_CONSTANT))


def _tests_in(reports: Sequence[Report]) -> list[Tested]:
    """The problems in these reports that say something about the claim."""
    return [tested for report in reports for tested in report.tested if tested.says_something]
