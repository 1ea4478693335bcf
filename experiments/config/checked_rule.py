"""A user's rule, held to the contract of `Rule` at every step.

NumPy broadcasts a state of the wrong shape, and QR makes up rows that a collapsed basis lacks. Either mistake would
give plausible numbers. The wrappers here turn the first into an error that names the user's method, and the second
into a lost trial.
"""

from dataclasses import dataclass

import cloudpickle
import numpy as np

from krasulina_core.algorithms.batched import BatchRule
from krasulina_core.algorithms.rule import (
    Rule,
    State,
    States,
    is_finite,
    parts_of,
)
from krasulina_core.arrays import EPSILON, Floats, Mask
from krasulina_core.errors import InputError

from .mistakes import users_code
from .places import place_of_function


@dataclass(frozen=True)
class CheckedRule(Rule):
    """A user's rule that runs in Python, with a check of what each of its methods returns."""

    rule: Rule

    def init(self, W: Floats) -> State:
        with users_code(self._method_name("init"), called=self.rule.init):
            state = self._as_checkpointed("init", self.rule.init(W))
        # Only to check `basis` before any step is taken.
        self.rows_of(state, W.shape)
        return state

    def step(self, state: State, x: Floats, eta: float) -> State:
        # A trial that has overflowed is lost, and the user's code need not cope with its state.
        if not is_finite(state):
            return state
        shapes_before = _shapes(state)
        # The simulator takes a LinAlgError as the loss of that one trial.
        with users_code(self._method_name("step"), passing=np.linalg.LinAlgError, called=self.rule.step):
            state = self._as_checkpointed("step", self.rule.step(state, x, eta))
        shapes_after = _shapes(state)
        if shapes_after != shapes_before:
            raise InputError(
                f"{self._method_name('step')} changed the shapes in the state "
                f"from {shapes_before} to {shapes_after}{self._place('step')}"
            )
        return state

    def rows_of(self, state: State, shape: tuple[int, ...]) -> Floats:
        """What the user's `basis` gives for one state, which must be an array of this shape."""
        # A copy, since how often the basis is asked for must not change the path.
        parts = tuple(part.copy() for part in parts_of(state))
        with users_code(self._method_name("basis"), called=self.rule.basis):
            basis = self.rule.basis(parts if len(parts) > 1 else parts[0])
        if not isinstance(basis, np.ndarray) or basis.shape != shape:
            found = f"shape {basis.shape}" if isinstance(basis, np.ndarray) else f"a {type(basis).__name__}"
            raise InputError(
                f"{self._method_name('basis')} must return a k′ × d array, {shape}, not {found}"
                f"{self._place('basis')}"
            )
        return basis

    def bases(self, states: States, rows: int, dim: int) -> Floats:
        """The basis of each trial. It is NaN where its rows have become dependent, and so have no Δ."""
        bases = super().bases(states, rows, dim)
        bases[~_has_independent_rows(bases)] = np.nan
        return bases

    def state_size(self, rows: int, dim: int) -> int:
        """The numbers in one trial's state, counted by making one."""
        state = self.init(np.eye(rows, dim))
        return sum(part.size for part in parts_of(state))

    def attributes(self) -> dict[str, bytes]:
        """The attributes of the user's object, pickled so that a change in any of them can be seen."""
        return {
            name: cloudpickle.dumps(value) for name, value in vars(self.rule).items() if not callable(value)
        }

    def _method_name(self, method: str) -> str:
        """A method of the user's rule, as messages name it."""
        return f"algorithm: {type(self.rule).__name__}.{method}"

    def _place(self, method: str) -> str:
        """The line of a method, or that of `step` if the user has left it as it is in `Rule`."""
        is_own = getattr(type(self.rule), method) is not getattr(Rule, method)
        return place_of_function(getattr(self.rule, method if is_own else "step"))

    def _as_checkpointed(self, method: str, state: State) -> State:
        """The state that `method` returned, as a checkpoint would restore it: in float64 and in C order.

        A transposed or float32 array rounds differently, so results would depend on where a run is cut.
        """
        parts = state if isinstance(state, tuple) and len(state) > 1 else (state,)
        if not all(isinstance(part, np.ndarray | np.generic | float | int) for part in parts):
            raise InputError(
                f"{self._method_name(method)} must return the state, as an array or a tuple of two or more arrays "
                f"and numbers, not {', '.join(type(part).__name__ for part in parts)}{self._place(method)}"
            )
        # Indexing by () turns an array of no dimensions back into a number, and leaves any other as it is.
        converted = tuple(
            np.asarray(part).astype(np.float64, order="C", casting="same_kind")[()] for part in parts
        )
        return converted if len(converted) > 1 else converted[0]


class CheckedBatchRule(CheckedRule, BatchRule):
    """A user's rule that takes mini-batches, with the same checks."""


def _shapes(state: State) -> list[tuple[int, ...]]:
    return [part.shape for part in parts_of(state)]


def _has_independent_rows(bases: Floats) -> Mask:
    """For each of a stack of matrices, whether its rows are finite and linearly independent."""
    row_sizes = np.abs(bases).max(axis=2, keepdims=True)
    can_be_scaled = np.asarray((np.isfinite(row_sizes) & (row_sizes > 0)).all(axis=(1, 2)))
    # The rows are brought to one size, since a short row is no less independent than a long one.
    scaled = bases[can_be_scaled] / row_sizes[can_be_scaled]
    singular_values = np.linalg.svd(scaled, compute_uv=False)
    # This is the tolerance of np.linalg.matrix_rank.
    tolerance = bases.shape[2] * EPSILON * singular_values[:, 0]

    independent = np.zeros(len(bases), dtype=bool)
    independent[can_be_scaled] = singular_values[:, -1] > tolerance
    return independent
