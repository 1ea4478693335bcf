"""A simulation in progress: how it is cut into tasks for the workers, and how their results are put together.

The trials are cut into *blocks*, which move independently. A block moves in *pieces* of under a second each, so
that a run can save its progress often and stop promptly. The cuts depend on the workers and on measured times.
They change no number, since a trial's path depends only on its id. A path by leaps also depends on where it stops,
so its pieces end only at logged steps.
"""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from krasulina_core import cost
from krasulina_core.algorithms.rule import are_finite
from krasulina_core.arrays import Floats, Ints, Steps, step_list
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
    times: Steps
    values: Floats  # metric × trial × time
    seconds: float  # how long it took


def take_piece(inputs: PieceInputs, trials: Trials, times: Steps) -> Piece:
    """A worker's task: move a block of trials through `times`."""
    started = time.perf_counter()
    moved, values = advance(inputs.problem, trials, step_list(times), metrics=inputs.metrics)
    return Piece(moved, times, values, seconds=time.perf_counter() - started)


class SimulationState:
    """Every trial of a case as it stands, and all that has been logged. This is what a checkpoint holds."""

    def __init__(self, case: Case, saved: Arrays | None) -> None:
        """Begin the trials, or go on from the arrays of a checkpoint."""
        self._case = case
        self._times = case.times
        self._last_step = self._times[-1]
        # The time of one unit of `_work` for one trial: first an estimate, and then what the pieces took.
        self._unit_seconds = case.step_seconds
        # Under leaps, the work up to each logged step is counted in single steps that would cost as much.
        self._work_at_times = self._times
        if case.problem.leaps:
            seconds = cost.leaping_seconds_until(case.problem, case.trials, self._times)
            self._work_at_times = seconds / (case.trials * case.step_seconds)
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

    def _work(self, clocks: Steps) -> Floats:
        """The work that takes a trial to each of these steps: for single steps, their number."""
        return np.asarray(np.interp(clocks, self._times, self._work_at_times))

    @property
    def is_finished(self) -> bool:
        return bool((self.trials.clock == self._last_step).all())

    @property
    def share_done(self) -> float:
        """The share of all trials' work that has been done."""
        return float(self._work(self.trials.clock).mean() / self._work_at_times[-1])

    def blocks(self, workers: int) -> list[Ints]:
        """The ids of the unfinished trials, in equal blocks that keep each worker busy and fill the kernel's lanes."""
        unfinished = np.flatnonzero(self.trials.clock < self._last_step)
        fewest_blocks = len(unfinished) / self._most_trials_in_a_block()
        block_count = workers * max(1, math.ceil(fewest_blocks / workers))
        lanes = self._case.lanes
        size = lanes * max(1, math.ceil(len(unfinished) / block_count / lanes))
        return [unfinished[first : first + size] for first in range(0, len(unfinished), size)]

    def _most_trials_in_a_block(self) -> float:
        problem = self._case.problem
        iterate_entries = problem.start.rows * problem.dim
        if problem.batched:
            # Batches are drawn a few at a time, and one step of the whole block must fit in a piece.
            fitting = BLOCK_ENTRIES / max(iterate_entries, len(self._times))
            return min(fitting, max(1.0, PIECE_SECONDS / self._case.step_seconds))
        # A trial holds the draws of one segment at a time, or of less if the run is shorter.
        single_steps = problem.leaps_from or self._case.steps
        draws = SEGMENT_DRAWS * min(1.0, single_steps / problem.law.segment_steps)
        fitting = BLOCK_ENTRIES / max(draws, iterate_entries, len(self._times))
        if not problem.leaps:
            return fitting
        # A piece cannot end between two logged steps, so the block must be small enough to get from one to the next.
        longest_seconds = np.diff(self._work_at_times).max() * self._case.step_seconds
        return min(fitting, max(1.0, PIECE_SECONDS / float(longest_seconds)))

    def next_times(self, block: Ints) -> Steps | None:
        """The logged times within the block's next piece, and then the piece's end; None if the block has finished."""
        now = self.trials.clock[block].min()
        if now == self._last_step:
            return None
        block_seconds = self._unit_seconds * len(block) + cost.block_seconds(self._case.problem)
        end = self._end_of_piece(now, work=PIECE_SECONDS / block_seconds)
        within = (self._times > now) & (self._times < end)
        return np.append(self._times[within], np.array(end, dtype=self._times.dtype))

    def _end_of_piece(self, now: float, work: float) -> float:
        """The step that so much work for each trial reaches from step `now`. Among leaps it is a logged one."""
        end = min(self._last_step, now + math.ceil(work))
        leaps_from = self._case.problem.leaps_from
        if leaps_from is None or now + work <= leaps_from:
            return float(end)
        affordable = self._work_at_times <= self._work(np.array(now)) + work
        next_logged = self._times[self._times > now][0]
        return float(max(next_logged, self._times[affordable][-1]))

    def update(self, piece: Piece) -> None:
        """Take in a piece that a worker has finished."""
        block = piece.trials.ids
        clocks_before = self.trials.clock[block]
        self._log_values(piece, clocks_before)
        self.trials.put(block, piece.trials)

        work_done = (self._work(piece.trials.clock) - self._work(clocks_before)).sum()
        measured = piece.seconds / work_done
        # One timing may mislead, as when a first piece includes compiling. So it makes the next piece at most
        # twice as long, and at least a quarter as long.
        self._unit_seconds = min(max(measured, self._unit_seconds / 2), 4 * self._unit_seconds)

    def _log_values(self, piece: Piece, clocks_before: Steps) -> None:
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
