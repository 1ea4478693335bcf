"""A simulation in progress: how it is cut into tasks for the workers, and how their results are put together.

The trials are cut into *blocks*, which move independently. A block moves in *pieces* of under a second each, so
that a run can save its progress often and stop promptly. The cuts depend on the workers and on measured times.
They change no number, since a trial's path depends only on its id.
"""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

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

# How long a worker should take for one piece.
PIECE_SECONDS = 0.7
# The numbers that a block may hold as draws, as iterates or as logged values: 8 MB.
BLOCK_ENTRIES = 2**20


class PieceInputs(NamedTuple):
    """What all pieces of one simulation need. Each worker is sent it once."""

    problem: Problem
    metrics: Sequence[Metric]


@dataclass(frozen=True)
class Piece:
    """What a worker returns when it has moved a block through some steps."""

    trials: Trials
    times: Ints
    values: Floats  # metric × trial × time
    seconds: float  # how long it took


def take_piece(inputs: PieceInputs, trials: Trials, times: Ints) -> Piece:
    """A worker's task: move a block of trials through `times`."""
    started = time.perf_counter()
    moved, values = advance(inputs.problem, trials, times.tolist(), metrics=inputs.metrics)
    return Piece(moved, times, values, seconds=time.perf_counter() - started)


class SimulationState:
    """Every trial of a case as it stands, and all that has been logged. This is what a checkpoint holds."""

    def __init__(self, case: Case, saved: Arrays | None) -> None:
        """Begin the trials, or go on from the arrays of a checkpoint."""
        self._case = case
        self._times = case.times
        # The time of one step of one trial: first an estimate, and then what the pieces took.
        self._step_seconds = case.step_seconds
        # The name of each metric's logged values in a checkpoint.
        self._value_names = ["distance", *(f"metric_{metric.name}" for metric in case.metrics[1:])]

        if saved is None:
            self.trials = begin(case.problem, np.arange(case.trials))
            self._values = np.full((len(case.metrics), case.trials, len(self._times)), np.nan)
            self._values[:, :, 0] = measure(case.problem, self.trials.state, case.metrics)
        else:
            self.trials = _saved_trials(case, saved)
            self._values = np.array([saved[name] for name in self._value_names])

    def arrays(self) -> Arrays:
        """The arrays to save in a checkpoint."""
        trials = self.trials
        return {
            **{f"state{number}": part for number, part in enumerate(trials.state)},
            "clock": trials.clock,
            "exit_step": trials.exit_step,
            "peak": trials.peak,
            **dict(zip(self._value_names, self._values, strict=True)),
        }

    @property
    def share_done(self) -> float:
        """The share of all trials' steps that has been taken."""
        return float(self.trials.clock.mean()) / self._case.steps

    def blocks(self, workers: int) -> list[Ints]:
        """The ids of the unfinished trials, in equal blocks that keep each worker busy and fill the kernel's lanes."""
        unfinished = np.flatnonzero(self.trials.clock < self._case.steps)
        fewest_blocks = len(unfinished) / self._most_trials_in_a_block()
        block_count = workers * max(1, math.ceil(fewest_blocks / workers))
        lanes = self._case.lanes
        size = lanes * max(1, math.ceil(len(unfinished) / block_count / lanes))
        return [unfinished[first : first + size] for first in range(0, len(unfinished), size)]

    def _most_trials_in_a_block(self) -> float:
        problem = self._case.problem
        # A trial holds the draws of one segment at a time, or of less if the run is shorter.
        draws = SEGMENT_DRAWS * min(1.0, self._case.steps / problem.law.segment_steps)
        iterate_entries = problem.start.rows * problem.dim
        return BLOCK_ENTRIES / max(draws, iterate_entries, len(self._times))

    def next_times(self, block: Ints) -> Ints | None:
        """The logged times within the block's next piece, and then the piece's end; None if the block has finished."""
        now = int(self.trials.clock[block].min())
        if now == self._case.steps:
            return None
        piece_steps = math.ceil(PIECE_SECONDS / (self._step_seconds * len(block)))
        end = min(self._case.steps, now + piece_steps)
        within = (self._times > now) & (self._times < end)
        return np.append(self._times[within], end)

    def update(self, piece: Piece) -> None:
        """Take in a piece that a worker has finished."""
        block = piece.trials.ids
        clocks_before = self.trials.clock[block]
        self._log_values(piece, clocks_before)
        self.trials.put(block, piece.trials)

        steps_taken = int((piece.trials.clock - clocks_before).sum())
        measured = piece.seconds / steps_taken
        # One timing may mislead, as when a first piece includes compiling. So it makes the next piece at most
        # twice as long, and at least a quarter as long.
        self._step_seconds = min(max(measured, self._step_seconds / 2), 4 * self._step_seconds)

    def _log_values(self, piece: Piece, clocks_before: Ints) -> None:
        # The end of a piece need not be a logged time.
        is_logged = np.isin(piece.times, self._times)
        times = piece.times[is_logged]
        all_metrics = np.arange(len(self._values))
        cells = np.ix_(all_metrics, piece.trials.ids, np.searchsorted(self._times, times))
        # After a resume on other workers, some trials of a block are ahead, and have logged these times already.
        is_new = times > clocks_before[:, None]
        self._values[cells] = np.where(is_new, piece.values[:, :, is_logged], self._values[cells])

    def paths(self) -> Paths:
        """The result, once every trial has finished."""
        case = self._case
        paths = paths_of(case.problem, self._times, self.trials.exit_step, case.metrics, self._values)
        # Where a finite state has no Δ, its rows are linearly dependent.
        dependent = np.isnan(paths.distance).any(axis=1) & are_finite(self.trials.state)
        return replace(paths, dependent=int(dependent.sum()))


def _saved_trials(case: Case, saved: Arrays) -> Trials:
    part_count = len([name for name in saved if name.startswith("state")])
    states = tuple(saved[f"state{number}"] for number in range(part_count))
    return Trials(
        ids=np.arange(case.trials),
        state=states_from_checkpoint(case.problem, states),
        clock=saved["clock"],
        exit_step=saved["exit_step"],
        peak=saved["peak"],
    )
