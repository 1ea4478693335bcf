"""A block of trials in mid-run, as plain arrays."""

from dataclasses import dataclass

import numpy as np

from ..algorithms.rule import State
from ..arrays import Floats, Ints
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


def parts_of(state: State) -> tuple[State, ...]:
    return state if isinstance(state, tuple) else (state,)


def state_of(parts: tuple[Floats, ...], trial: int) -> State:
    """A copy of one trial's state, as its rule knows it."""
    own = tuple(part[trial].copy() for part in parts)
    return own if len(own) > 1 else own[0]


def measure(problem: Problem, parts: tuple[Floats, ...]) -> Floats:
    """Δ for each trial; NaN for one that overflowed."""
    if problem.compiled:
        return problem.distances(parts[0])
    bases = np.full((len(parts[0]), problem.start.rows, problem.dim), np.nan)
    for trial in range(len(bases)):
        if all(np.isfinite(part[trial]).all() for part in parts):
            bases[trial] = problem.rule.basis(state_of(parts, trial))
    return problem.distances(bases)


def watch_afresh(
    problem: Problem, ids: Ints, parts: tuple[Floats, ...], clock: Ints, threshold: float
) -> Trials:
    """Trials whose record of exits and peaks begins now."""
    distances = measure(problem, parts)
    return Trials(ids, parts, clock, np.where(distances <= threshold, -1, clock), distances)


def begin(problem: Problem, ids: Ints) -> Trials:
    """The given trials at t = 0."""
    frames = problem.embed(draw_starts(problem.law, problem.start, problem.streams, ids))
    states = [parts_of(problem.rule.init(frame)) for frame in frames]
    parts = tuple(np.array(part, dtype=np.float64) for part in zip(*states, strict=True))
    return watch_afresh(problem, ids, parts, np.zeros(len(ids), np.int64), problem.threshold)
