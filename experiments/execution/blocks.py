"""A simulation in progress: how it is cut into blocks of trials and pieces of time, and put together again.

The cuts change no number, since a trial's path depends only on its id.
"""

import math
import time
from dataclasses import dataclass

import numpy as np

from krasulina_core.arrays import Floats, Ints
from krasulina_core.data.laws import SEGMENT_DRAWS
from krasulina_core.simulation.advance import advance
from krasulina_core.simulation.problem import Problem
from krasulina_core.simulation.trials import Trials, begin, measure, restore
from krasulina_core.verification.paths import Paths

from .checkpoints import Arrays
from .simulation import Simulation

PIECE_SECONDS = 0.7
# The numbers that a block may hold as draws or as iterates: 8 MB.
BLOCK_ENTRIES = 2**20


@dataclass(frozen=True)
class Piece:
    """What a worker returns: the trials, and their Δ at `times`."""

    trials: Trials
    times: Ints
    distances: Floats
    seconds: float


def take_piece(problem: Problem, trials: Trials, times: Ints) -> Piece:
    started = time.perf_counter()
    moved, distances = advance(problem, trials, times.tolist())
    return Piece(moved, times, distances, time.perf_counter() - started)


class Ledger:
    """The state of every trial, and all that has been logged."""

    def __init__(self, simulation: Simulation, saved: Arrays | None) -> None:
        self.simulation, self._times, ids = simulation, simulation.times, np.arange(simulation.trials)
        self._step_seconds = simulation.step_seconds
        if saved is None:
            self.trials = begin(simulation.problem, ids)
            self._distance = np.full((len(ids), len(self._times)), np.nan)
            self._distance[:, 0] = measure(simulation.problem, self.trials.state)
        else:
            state = tuple(saved[name] for name in saved if name.startswith("state"))
            self.trials = Trials(
                ids, restore(simulation.problem, state), saved["clock"], saved["exit_step"], saved["peak"]
            )
            self._distance = saved["distance"]

    def arrays(self) -> Arrays:
        trials = self.trials
        state = {f"state{number}": part for number, part in enumerate(trials.state)}
        logged = {"clock": trials.clock, "exit_step": trials.exit_step, "peak": trials.peak}
        return {**state, **logged, "distance": self._distance}

    @property
    def done(self) -> float:
        return float(self.trials.clock.mean()) / self.simulation.steps

    def blocks(self, workers: int) -> list[Ints]:
        """The unfinished trials, in equal blocks that keep every worker busy and fill the kernel's lanes."""
        simulation, problem = self.simulation, self.simulation.problem
        left = np.flatnonzero(self.trials.clock < simulation.steps)
        draws = SEGMENT_DRAWS * min(1.0, simulation.steps / problem.law.segment_steps)
        largest = BLOCK_ENTRIES / max(draws, problem.start.rows * problem.dim, len(self._times))
        count = workers * max(1, math.ceil(len(left) / largest / workers))
        unit = simulation.lanes
        size = unit * max(1, math.ceil(len(left) / count / unit))
        return [left[first : first + size] for first in range(0, len(left), size)]

    def next_times(self, block: Ints) -> Ints | None:
        """The logged times of the block's next piece, and then its end; None if the block has finished."""
        now, steps = int(self.trials.clock[block].min()), self.simulation.steps
        if now == steps:
            return None
        end = min(steps, now + math.ceil(PIECE_SECONDS / (self._step_seconds * len(block))))
        return np.append(self._times[(self._times > now) & (self._times < end)], end)

    def enter(self, piece: Piece) -> None:
        block, logged = piece.trials.ids, np.isin(piece.times, self._times)
        before = self.trials.clock[block]
        cells = np.ix_(block, np.searchsorted(self._times, piece.times[logged]))
        # After a resume on other workers, some trials of a block are ahead, and have logged these times.
        fresh = piece.times[logged] > before[:, None]
        self._distance[cells] = np.where(fresh, piece.distances[:, logged], self._distance[cells])
        self.trials.put(block, piece.trials)
        # A first piece may include compiling, so one measurement shortens the next by at most a factor of 4.
        measured = piece.seconds / int((piece.trials.clock - before).sum())
        self._step_seconds = min(max(measured, self._step_seconds / 2), 4 * self._step_seconds)

    def paths(self) -> Paths:
        problem = self.simulation.problem
        floor = problem.rounding_floor(self.simulation.steps)
        return Paths(self._times, self._distance, self.trials.exit_step, problem.law.spectrum.k, floor)
