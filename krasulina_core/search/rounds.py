"""The course of one search: sample, climb from the best of each family, test the best anew, and shrink a failure.

It is a list of tasks at a time. Each task has random streams of its own, so it does not matter who performs it.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

import numpy as np

from ..simulation.streams import Streams
from .candidates import Question
from .explorer import CLEAR_MARGIN, Explorer, Report, Tested
from .shrinking import shrink

# Whether each round climbs or samples, and its share of the budget. The rest is for testing the best problems anew.
ROUNDS = ((False, 0.1), (False, 0.2), *[(True, 0.09)] * 6)
TASK_PROBLEMS = 20
# The work of a second look at a problem, of a very long run and of shrinking, in ordinary problems.
SECOND_LOOK, LONG_RUN, SHRINKING = 10, 50, 150
FINALISTS = 4
# After a climb, a failure with this margin is confirmed at once.
PLAIN = -0.3
# Each costs some runs to confirm.
MOST_SUSPECTS = 4
# A score under this says only that the bound is attained.
ATTAINED = 0.02


@dataclass(frozen=True)
class Task:
    """`work` is in ordinary problems, and `score` is the one to lower in a climb."""

    kind: Literal["sample", "climb", "hasten", "test", "shrink"]
    work: float
    start: Tested | None = None
    score: int = 0


def perform(shared: tuple[Question, Streams], numbered: tuple[int, Task]) -> dict[str, Any]:
    """A `Report`, as plain values."""
    (question, streams), (number, task) = shared, numbered
    explorer = Explorer(question, streams.child(str(number)))
    with np.errstate(all="ignore"):
        if task.start is None:
            explorer.sample(task.work)
        elif task.kind == "climb":
            explorer.climb(task.start.candidate, task.score, task.work)
        elif task.kind == "hasten":
            explorer.hasten(task.start.candidate, task.work)
        elif task.kind == "test":
            explorer.test(task.start.candidate, task.work)
        else:
            return asdict(Report([shrink(explorer, task.start, task.work)]))
    return asdict(explorer.report)


class Search:
    """`perform_all` takes a name for the list of tasks, the streams to pass to `perform`, and the tasks."""

    def __init__(
        self, streams: Streams, problems: int, perform_all: Callable[[str, Streams, list[Task]], list[Report]]
    ) -> None:
        self._streams, self._problems, self._perform_all = streams, problems, perform_all
        self._rng, self._lists = streams.generator("parents"), 0
        self._climbs: Counter[tuple[Any, ...]] = Counter()
        self._best: tuple[dict[tuple[Any, ...], Tested], ...] = {}, {}
        self.sampled, self.climbed = Report(), Report()
        # Once the suspects are through: the best problems, tested anew, with the least margin first.
        self.closest: list[Tested] = []

    def suspects(self) -> Iterator[list[Tested]]:
        """Each is a problem that has failed twice on fresh samples, after its shrunk form. The caller confirms them."""
        left = MOST_SUSPECTS
        for climbs, share in ROUNDS:
            if climbs and self._best[0] and self._best[1]:
                self._climb(share)
            else:
                self._gather(
                    self.sampled, self._perform([Task("sample", work) for work in self._split(share)])
                )
            failing = [each for each in self._ranked(0) if each.margin <= (PLAIN if climbs else CLEAR_MARGIN)]
            if left > MOST_SUSPECTS / 2 and (failures := _failures(self._look_again(failing[:2]))):
                left -= 1
                yield self._with_shrunk(failures[0])

        count = min(FINALISTS, math.ceil(self._problems / 200))
        best = [each for score in (0, 1) for each in self._ranked(score)[:count]]
        seen = (each for each in (*self.sampled.tested, *self.climbed.tested) if each.reached)
        best += sorted(seen, key=lambda each: each.margin)[:1]
        finalists = self._look_again(list({id(each): each for each in best}.values())) + self._go_further(
            count
        )
        self.closest = sorted(finalists, key=lambda each: each.margin)
        if finalists and not _failures(finalists):
            # The closest problem is shown, so it is made simple too.
            self.closest[:0] = self._look_again(self._with_shrunk(self.closest[0], share=0.05)[:-1])
        for failure in _failures(self._look_again(_failures(self.closest)))[:left]:
            yield self._with_shrunk(failure)

    def still_fails(self, suspect: Tested) -> bool:
        return bool(_failures(self._look_again([suspect])))

    def _split(self, share: float) -> list[float]:
        """Into an even number of tasks, for the usual two cores."""
        count = 2 * math.ceil(share * self._problems / (2 * TASK_PROBLEMS))
        return [share * self._problems / count] * count

    def _perform(self, tasks: list[Task]) -> list[Report]:
        self._lists += 1
        name = str(self._lists)
        return self._perform_all(name, self._streams.child(name), tasks) if tasks else []

    def _gather(self, total: Report, reports: Sequence[Report]) -> None:
        for report in reports:
            total.add(report)
            for tested in report.tested:
                for score, best in enumerate(self._best if tested.reached else ()):
                    if tested.family not in best or _merit(tested, score) < _merit(
                        best[tested.family], score
                    ):
                        best[tested.family] = tested

    def _ranked(self, score: int) -> list[Tested]:
        return sorted(self._best[score].values(), key=lambda each: _merit(each, score))

    def _climb(self, share: float) -> None:
        """From good problems, but less often from a family in which earlier climbs have found no failure."""
        tasks = []
        for number, work in enumerate(self._split(share)):
            ranked = self._ranked(score := number % 2)
            odds = np.array(
                [
                    (rank + 2.0) ** -1.5 * (3 if each.margin < 0 else 0.6 ** self._climbs[score, each.family])
                    for rank, each in enumerate(ranked)
                ]
            )
            start = ranked[self._rng.choice(len(ranked), p=odds / odds.sum())]
            self._climbs[score, start.family] += 1 + (start.scores[score] < ATTAINED)
            tasks.append(Task("climb", work, start, score))
        reports = self._perform(tasks)
        self._forget([task.start for task, report in zip(tasks, reports, strict=True) if report.tested])
        self._gather(self.climbed, reports)

    def _forget(self, retested: Sequence[Tested | None]) -> None:
        """A fresh result takes the place of the one that was chosen for being good."""
        for tested in filter(None, retested):
            for best in self._best:
                if best.get(tested.family) is tested:
                    del best[tested.family]

    def _look_again(self, chosen: Sequence[Tested]) -> list[Tested]:
        reports = self._perform([Task("test", self._scaled(SECOND_LOOK), each) for each in chosen])
        self._forget(chosen)
        self._gather(self.climbed, reports)
        return [tested for report in reports for tested in report.tested if tested.reached]

    def _go_further(self, count: int) -> list[Tested]:
        """Longer runs: of the problems on which the rate came closest, and of those that the budget cut short."""
        ranked = [each for each in self._ranked(1) if not each.exact]
        cut_short = [each for each in ranked if each.reached < each.wanted]
        tasks = [
            Task("test", self._scaled(SECOND_LOOK), _longer(each, 8 * each.reached))
            for each in ranked[:count]
        ]
        for each in sorted(cut_short[: 4 * count], key=lambda each: each.wanted)[: count // 2]:
            tasks.append(Task("test", self._scaled(LONG_RUN), _longer(each, each.wanted)))
        # Hypotheses that ask for tiny steps may have left nearly every run too short for the error to move.
        met = sorted((*self.sampled.tested, *self.climbed.tested), key=lambda each: each.settling)
        if 10 * sum(each.reached >= each.settling for each in met) < len(met):
            tasks += [Task("hasten", self._scaled(LONG_RUN), each) for each in met[:2]]
        reports = self._perform(tasks)
        self._gather(self.climbed, reports)
        return [tested for report in reports for tested in report.tested if tested.reached]

    def _scaled(self, work: float) -> float:
        """A small budget must not go on second looks alone."""
        return min(work, max(3, work * self._problems / 1000))

    def _with_shrunk(self, tested: Tested, share: float = 1.0) -> list[Tested]:
        (report,) = self._perform([Task("shrink", min(SHRINKING, share * self._problems), tested)])
        return [each for each in report.tested if each != tested] + [tested]


def _merit(tested: Tested, score: int) -> tuple[float, int]:
    """Of two clear failures the earlier is the better, since it is the cheaper to confirm."""
    return max(tested.scores[score], CLEAR_MARGIN), tested.at


def _failures(tested: Sequence[Tested]) -> list[Tested]:
    return sorted((each for each in tested if each.margin < 0), key=lambda each: _merit(each, 0))


def _longer(tested: Tested, steps: float) -> Tested:
    return replace(tested, candidate=tested.candidate.but(steps=math.ceil(min(steps, 1e15))))
