"""What an update rule is, and how one that is written in plain NumPy moves trials."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..arrays import Floats, Mask
from ..kernels.interface import (
    CHUNK_STEPS,
    BasinCheck,
    StepInputs,
    distance_of,
    is_moving,
    next_samples,
    record,
)

State = Any  # one array, or a tuple of two or more arrays and numbers, of fixed shapes
States = tuple[Floats, ...]  # of a block of trials: each part of the state, with a first axis for the trial

# Only kernels can call the compiled forms.
_is_moving, _record = inspect.unwrap(is_moving), inspect.unwrap(record)


class Rule(ABC):
    """A streaming k-PCA method, in plain NumPy. Only `step` is needed if the state is the matrix W itself.

    All that changes during a trial belongs in the state: one rule object serves every trial.
    """

    def init(self, W: Floats) -> State:
        """The state that starts from W, which is k′ × d with orthonormal rows."""
        return W

    @abstractmethod
    def step(self, state: State, x: Floats, eta: float) -> State:
        """The state after the sample x, at step size eta."""

    def basis(self, state: State) -> Floats:
        """k′ rows that span the estimate. They need not be orthonormal."""
        return state  # type: ignore[no-any-return]

    # The rest is internal: what the simulator asks of a rule. Of a user's rule it reads only the methods above.

    is_algorithm_1 = False
    uses_step_size = True
    # Whether the rows stay in the span of the data and the start, so that a run needs no other coordinates.
    stays_in_span = False
    # Whether the rows of `basis` are orthonormal as they are, so that Δ can be read off without a QR.
    keeps_orthonormal_rows = False
    # Whether `move` runs without Python, and so on several threads at once.
    is_compiled = False

    def begin(self, frames: Floats) -> States:
        """The states that start from a stack of frames."""
        states = [parts_of(self.init(frame)) for frame in frames]
        return tuple(np.array(part, dtype=np.float64) for part in zip(*states, strict=True))

    def rows_of(self, state: State, shape: tuple[int, int]) -> Floats:
        """`basis`, which must have this shape."""
        return self.basis(state)

    def bases(self, states: States, rows: int, dim: int) -> Floats:
        """Each trial's basis; NaN for a trial whose state is not finite."""
        bases = np.full((len(states[0]), rows, dim), np.nan)
        for trial in np.flatnonzero(are_finite(states)).tolist():
            bases[trial] = self.rows_of(state_of(states, trial), (rows, dim))
        return bases

    def move(self, states: States, inputs: StepInputs, basin: BasinCheck) -> None:
        """Take each trial from its clock to the end of the stretch. `states` and `watch` are updated in place."""
        for trial in range(len(basin.clock)):
            move_in_python(self, states, inputs, basin, trial)

    def lanes(self, rows: int, dim: int, rotated: bool) -> int:
        """The trials that `move` takes side by side. Fewer cost as much as that many."""
        return 1

    def state_size(self, rows: int, dim: int) -> int:
        """The numbers in one trial's state."""
        return rows * dim


def parts_of(state: State) -> tuple[State, ...]:
    return state if isinstance(state, tuple) else (state,)


def state_of(states: States, trial: int) -> State:
    """A copy of one trial's state, as its rule knows it."""
    own = tuple(part[trial].copy() for part in states)
    return own if len(own) > 1 else own[0]


def is_finite(state: State) -> bool:
    return all(np.isfinite(part).all() for part in parts_of(state))


def are_finite(states: States) -> Mask:
    return np.asarray(
        np.all([np.isfinite(part).reshape(len(part), -1).all(axis=1) for part in states], axis=0)
    )


def move_in_python(rule: Rule, states: States, inputs: StepInputs, basin: BasinCheck, trial: int) -> None:
    """`Rule.move` for one trial, with a call of `rule.step` for each sample."""
    state, shape = state_of(states, trial), (basin.rows, inputs.eigenvectors.shape[1])
    # Overflow is counted from the NaN that it leaves, so NumPy need not warn of it.
    with np.errstate(all="ignore"):
        for x, eta in _steps(inputs, basin, trial):
            try:
                state = rule.step(state, x, eta)
            except np.linalg.LinAlgError:
                state = state_of(tuple(np.full_like(part[:1], np.nan) for part in states), 0)
            basin.clock[trial] += 1
            if basin.exit_step[trial] < 0:
                rows = rule.rows_of(state, shape) if is_finite(state) else np.full(shape, np.nan)
                distance = distance_of(np.array(rows, np.float64, order="C"), inputs.eigenvectors, basin.k)
                _record(basin, trial, distance)
    for part, value in zip(states, parts_of(state), strict=True):
        part[trial] = value


def _steps(inputs: StepInputs, basin: BasinCheck, trial: int) -> Iterator[tuple[Floats, float]]:
    """The samples and step sizes of a trial, for as long as it moves."""
    for done in range(max(0, basin.clock[trial] - inputs.t), len(inputs.etas), CHUNK_STEPS):
        for n, x in enumerate(next_samples(inputs, trial, done), done):
            if not _is_moving(basin, trial, inputs.t + n):
                return
            yield x, float(inputs.etas[n])
