"""The tasks of a search, as workers perform them."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from ..simulation.streams import Streams
from .explorer import Explorer
from .growth import measure_growth
from .pushing import FIRST_EFFORT, push
from .question import Question
from .reports import Objective, Report, Tested
from .shrinking import shrink


@dataclass(frozen=True)
class Task:
    """One piece of work for an `Explorer`. All kinds but "sample" begin from the problem in `start`."""

    kind: Literal["sample", "climb", "test", "test quickest", "shrink", "push", "ladder", "repeat"]
    work: float
    start: Tested | None = None
    objective: Objective = Objective.WRONG_CONSTANT  # of a climb, a push or a ladder
    direction: str = ""  # of a push or a ladder

    @property
    def expected_work(self) -> float:
        """Most pushes end after their first stride."""
        return min(self.work, FIRST_EFFORT) if self.kind == "push" else self.work


def perform(shared: tuple[Question, Streams], numbered: tuple[int, Task]) -> dict[str, Any]:
    """Perform one task of a list, and return its `Report` as JSON. Its number in the list keys its randomness."""
    question, streams = shared
    number, task = numbered
    if task.kind == "ladder":
        question = replace(question, measures_constant=True)
    # NaN and infinity are results here, not warnings.
    with np.errstate(all="ignore"):
        return _report_of(task, Explorer(question, streams.child(str(number)))).plain()


def _report_of(task: Task, explorer: Explorer) -> Report:
    start = task.start
    if start is None:
        explorer.sample(task.work)
        return explorer.report

    # A push may have taken the problem beyond the ordinary limits.
    explorer.space.largest_sizes = explorer.space.largest_sizes.widened_to(start.candidate)
    match task.kind:
        case "shrink":
            # The problems on the way are not reported: they are near copies, and would inflate the counts.
            return Report(tested=[shrink(explorer, start, task.work)])
        case "climb":
            explorer.climb(start.candidate, task.objective, task.work)
        case "push":
            push(explorer, start, task.direction, task.objective, task.work)
        case "ladder":
            measure_growth(explorer, start, task.direction, task.objective, task.work)
        case "repeat":
            explorer.repeat(start, task.work)
        case "test quickest":
            explorer.quicken_and_test(start.candidate, task.work)
        case _:
            explorer.test(start.candidate, task.work)
    return explorer.report
