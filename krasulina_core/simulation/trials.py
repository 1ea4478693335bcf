"""A block of trials in mid-run, as plain arrays."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Ints
from ..metrics import DISTANCE, Metric
from .problem import Problem, draw_starts


@dataclass(frozen=True)
class Trials:
    """Each array has an entry for each trial; `state` has such an array for each part of the rule's state."""

    ids: Ints
    state: tuple[Floats, ...]
    clock: Ints  # the steps taken
    exit_step: Ints  # the first step with Δ above the threshold, or −1
    peak: Floats  # the largest Δ up to that step

    def take(self, index: Ints) -> "Trials":
        """A copy of some of the trials."""
        state = tuple(part[index] for part in self.state)
        return Trials(self.ids[index], state, self.clock[index], self.exit_step[index], self.peak[index])

    def put(self, index: Ints, other: "Trials") -> None:
        """Write back what `take(index)` has become."""
        for part, new in zip(self.state, other.state, strict=True):
            part[index] = new
        self.clock[index], self.exit_step[index], self.peak[index] = other.clock, other.exit_step, other.peak


def measure(problem: Problem, parts: tuple[Floats, ...], metrics: Sequence[Metric] | None = None) -> Floats:
    """Δ for each trial, or a row for each of `metrics`; NaN for a trial that overflowed."""
    bases = problem.rule.bases(parts, problem.start.rows, problem.dim)
    return problem.measure(bases, metrics) if metrics else problem.measure(bases, [DISTANCE])[0]


def start_basin_check(
    problem: Problem, ids: Ints, parts: tuple[Floats, ...], clock: Ints, threshold: float
) -> Trials:
    """Trials whose record of exits and peaks begins now."""
    distances = measure(problem, parts)
    return Trials(ids, parts, clock, np.where(distances <= threshold, -1, clock), distances)


def begin(problem: Problem, ids: Ints) -> Trials:
    """The given trials at t = 0."""
    frames = problem.embed(draw_starts(problem.law, problem.start, problem.streams, ids))
    parts = problem.rule.begin(frames)
    return start_basin_check(problem, ids, parts, np.zeros(len(ids), np.int64), problem.threshold)
