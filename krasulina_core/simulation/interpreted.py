"""Stepping a plain NumPy rule, with the same watch on Δ as the kernels keep."""

import numpy as np

from ..algorithms.rule import State
from ..algorithms.step import Stretch, Watch, is_moving
from ..arrays import Floats
from ..data.encodings import expand
from .problem import Problem
from .trials import parts_of, state_of

CHUNK_STEPS = 256


def move(problem: Problem, parts: tuple[Floats, ...], stretch: Stretch, watch: Watch) -> None:
    end = stretch.t + len(stretch.etas)
    for trial in range(len(watch.clock)):
        state = state_of(parts, trial)
        while (t := int(watch.clock[trial])) < end and is_moving(watch, trial, t):
            done = t - stretch.t
            etas = stretch.etas[done : done + CHUNK_STEPS]
            samples = np.empty((len(etas), stretch.table.shape[1]))
            expand(problem.law.encoding, stretch.draws, trial, stretch.first + done, stretch.table, samples)
            state = _steps(problem, state, problem.embed(samples), etas, watch, trial)
        for part, value in zip(parts, parts_of(state), strict=True):
            part[trial] = value


def _steps(problem: Problem, state: State, samples: Floats, etas: Floats, watch: Watch, trial: int) -> State:
    # Overflow is counted from the NaN that it leaves, so NumPy need not warn of it.
    with np.errstate(all="ignore"):
        for x, eta in zip(samples, etas.tolist(), strict=True):
            try:
                state = problem.rule.step(state, x, eta)
            except np.linalg.LinAlgError:
                lost = tuple(np.full_like(part, np.nan, dtype=np.float64) for part in parts_of(state))
                state = lost if len(lost) > 1 else lost[0]
            watch.clock[trial] += 1
            if watch.exit_step[trial] < 0:
                distance = problem.distances(np.asarray(problem.rule.basis(state), dtype=np.float64)[None])[0]
                watch.peak[trial] = np.maximum(watch.peak[trial], distance)
                if not distance <= watch.threshold:
                    watch.exit_step[trial] = watch.clock[trial]
                    if watch.stop:
                        break
    return state
