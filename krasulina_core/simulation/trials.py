"""A block of trials in mid-run, as plain arrays: how it begins, is measured, and is checked against the basin."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..algorithms.rule import States
from ..arrays import Floats, Ints, Steps
from ..kernels.interface import BasinCheck
from ..metrics import DISTANCE, Metric
from .problem import Problem, draw_starts


@dataclass(frozen=True)
class Trials:
    """Some trials of one problem. The first axis of every array is the trial."""

    ids: Ints  # a trial's id selects its random streams
    state: States  # an array for each part of the rule's state
    clock: Steps  # the steps taken; floats in a run by leaps, and so is the next
    exit_step: Steps  # the first step with Δ above the threshold, or −1 if there has been none
    peak: Floats  # the largest Δ up to that step

    def take(self, index: Ints) -> "Trials":
        """A copy of the trials at these positions. A position may be repeated."""
        return Trials(
            ids=self.ids[index],
            state=tuple(part[index] for part in self.state),
            clock=self.clock[index],
            exit_step=self.exit_step[index],
            peak=self.peak[index],
        )

    def copy(self) -> "Trials":
        return self.take(np.arange(len(self.ids)))

    def put(self, index: Ints, moved: "Trials") -> None:
        """Overwrite the trials at these positions with `moved`, which is `take(index)` after some more steps."""
        for part, moved_part in zip(self.state, moved.state, strict=True):
            part[index] = moved_part
        self.clock[index] = moved.clock
        self.exit_step[index] = moved.exit_step
        self.peak[index] = moved.peak


def begin(problem: Problem, ids: Ints) -> Trials:
    """The trials with these ids, at t = 0."""
    starts = draw_starts(problem.law, problem.start, problem.streams, ids)
    states = problem.rule.begin(problem.embed(starts))
    clock = np.zeros(len(ids), np.int64)
    return start_basin_check(problem, ids, states, clock, problem.threshold)


def measure(problem: Problem, states: States, metrics: Sequence[Metric] | None = None) -> Floats:
    """Δ for each trial; with `metrics`, a metric × trial array. A trial that overflowed gives NaN."""
    bases = problem.rule.bases(states, problem.start.rows, problem.dim)
    if metrics:
        return problem.measure(bases, metrics)
    return np.asarray(problem.measure(bases, [DISTANCE])[0])


def start_basin_check(problem: Problem, ids: Ints, states: States, clock: Steps, threshold: float) -> Trials:
    """Trials with no record of earlier exits or peaks. One that is over `threshold` already exits at its clock."""
    distances = measure(problem, states)
    if problem.leaps:
        clock = clock.astype(np.float64)
    exit_step = np.where(distances <= threshold, -1, clock)
    return Trials(ids=ids, state=states, clock=clock, exit_step=exit_step, peak=distances)


def basin_check(problem: Problem, trials: Trials, stop_above: float | None = None) -> BasinCheck:
    """The check that a rule makes after every step. It writes into the trials' own arrays.

    With `stop_above`, that level takes the place of the basin's edge, and a trial halts when its Δ passes it.
    """
    return BasinCheck(
        k=problem.law.spectrum.k,
        rows=problem.start.rows,
        threshold=problem.threshold if stop_above is None else stop_above,
        stop=stop_above is not None,
        clock=trials.clock,
        exit_step=trials.exit_step,
        peak=trials.peak,
    )
