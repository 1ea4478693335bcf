"""A simulation in progress: how it is cut into blocks of trials and pieces of time, and put together again.

The cuts change no number, since a trial's path depends only on its id.
"""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from krasulina_core.algorithms.rule import are_finite
from krasulina_core.arrays import Floats, Ints
from krasulina_core.data.laws import SEGMENT_DRAWS
from krasulina_core.metrics import Metric
from krasulina_core.simulation.advance import advance, paths_of
from krasulina_core.simulation.problem import Problem
from krasulina_core.simulation.trials import Trials, begin, measure
from krasulina_core.verification.paths import Paths

from ..compatibility import states_from_checkpoint
from .case import Case
from .checkpoints import Arrays

PIECE_SECONDS = 0.7
# The numbers that a block may hold as draws or as iterates: 8 MB.
BLOCK_ENTRIES = 2**20


@dataclass(frozen=True)
class Piece:
    """What a worker returns: the trials, and each of their metrics at `times`."""

    trials: Trials
    times: Ints
    values: Floats
    seconds: float


def take_piece(shared: tuple[Problem, Sequence[Metric]], trials: Trials, times: Ints) -> Piece:
    started, (problem, metrics) = time.perf_counter(), shared
    moved, values = advance(problem, trials, times.tolist(), metrics=metrics)
    return Piece(moved, times, values, time.perf_counter() - started)


class Ledger:
    """The state of every trial, and all that has been logged."""

    def __init__(self, case: Case, saved: Arrays | None) -> None:
        self.case, self._times, ids = case, case.times, np.arange(case.trials)
        self._step_seconds = case.step_seconds
        self._names = ["distance", *(f"metric_{metric.name}" for metric in case.metrics[1:])]
        if saved is None:
            self.trials = begin(case.problem, ids)
            self._values = np.full((len(case.metrics), len(ids), len(self._times)), np.nan)
            self._values[:, :, 0] = measure(case.problem, self.trials.state, case.metrics)
        else:
            state = tuple(saved[name] for name in saved if name.startswith("state"))
            self.trials = Trials(
                ids,
                states_from_checkpoint(case.problem, state),
                saved["clock"],
                saved["exit_step"],
                saved["peak"],
            )
            self._values = np.array([saved[name] for name in self._names])

    def arrays(self) -> Arrays:
        trials = self.trials
        state = {f"state{number}": part for number, part in enumerate(trials.state)}
        logged = {"clock": trials.clock, "exit_step": trials.exit_step, "peak": trials.peak}
        return {**state, **logged, **dict(zip(self._names, self._values, strict=True))}

    @property
    def done(self) -> float:
        return float(self.trials.clock.mean()) / self.case.steps

    def blocks(self, workers: int) -> list[Ints]:
        """The unfinished trials, in equal blocks that keep every worker busy and fill the kernel's lanes."""
        case, problem = self.case, self.case.problem
        left = np.flatnonzero(self.trials.clock < case.steps)
        draws = SEGMENT_DRAWS * min(1.0, case.steps / problem.law.segment_steps)
        largest = BLOCK_ENTRIES / max(draws, problem.start.rows * problem.dim, len(self._times))
        count = workers * max(1, math.ceil(len(left) / largest / workers))
        unit = problem.rule.lanes(problem.start.rows, problem.dim, problem.rotated)
        size = unit * max(1, math.ceil(len(left) / count / unit))
        return [left[first : first + size] for first in range(0, len(left), size)]

    def next_times(self, block: Ints) -> Ints | None:
        """The logged times of the block's next piece, and then its end; None if the block has finished."""
        now, steps = int(self.trials.clock[block].min()), self.case.steps
        if now == steps:
            return None
        end = min(steps, now + math.ceil(PIECE_SECONDS / (self._step_seconds * len(block))))
        return np.append(self._times[(self._times > now) & (self._times < end)], end)

    def enter(self, piece: Piece) -> None:
        block, logged = piece.trials.ids, np.isin(piece.times, self._times)
        before = self.trials.clock[block]
        cells = np.ix_(np.arange(len(self._values)), block, np.searchsorted(self._times, piece.times[logged]))
        # After a resume on other workers, some trials of a block are ahead, and have logged these times.
        fresh = piece.times[logged] > before[:, None]
        self._values[cells] = np.where(fresh, piece.values[:, :, logged], self._values[cells])
        self.trials.put(block, piece.trials)
        # A first piece may include compiling, so one measurement shortens the next by at most a factor of 4.
        measured = piece.seconds / int((piece.trials.clock - before).sum())
        self._step_seconds = min(max(measured, self._step_seconds / 2), 4 * self._step_seconds)

    def paths(self) -> Paths:
        paths = paths_of(
            self.case.problem, self._times, self.trials.exit_step, self.case.metrics, self._values
        )
        dependent = np.isnan(paths.distance).any(axis=1) & are_finite(self.trials.state)
        return replace(paths, dependent=int(dependent.sum()))
