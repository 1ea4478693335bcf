"""A user's rule, held to the contract of `Rule` at every step."""

from dataclasses import dataclass

import numpy as np

from krasulina_core.algorithms.rule import Rule, State, parts_of
from krasulina_core.arrays import EPSILON, Floats
from krasulina_core.errors import InputError

from .plugins import users_code


@dataclass(frozen=True)
class CheckedRule(Rule):
    """Mistakes that NumPy would broadcast, or turn into NaN, become errors that name the method."""

    rule: Rule

    def init(self, W: Floats) -> State:
        with users_code(self._name("init")):
            state = self._plain("init", self.rule.init(W))
        with users_code(self._name("basis")):
            basis = self.rule.basis(state)
        if not isinstance(basis, np.ndarray) or basis.shape != W.shape:
            found = f"shape {basis.shape}" if isinstance(basis, np.ndarray) else f"a {type(basis).__name__}"
            raise InputError(f"{self._name('basis')} must return a k′ × d array, {W.shape}, not {found}")
        return state

    def step(self, state: State, x: Floats, eta: float) -> State:
        if not _finite(state):
            return state
        before = _shapes(state)
        # The simulator counts a LinAlgError as an overflow of that one trial.
        with users_code(self._name("step"), passing=np.linalg.LinAlgError):
            state = self._plain("step", self.rule.step(state, x, eta))
        if (after := _shapes(state)) != before:
            raise InputError(f"{self._name('step')} changed the shapes in the state from {before} to {after}")
        return state

    def basis(self, state: State) -> Floats:
        """NaN where the rows have become dependent: QR would make up the missing ones, and Δ with them."""
        with users_code(self._name("basis")):
            rows = np.asarray(self.rule.basis(state), dtype=np.float64)
        return rows if _independent(rows) else np.full(rows.shape, np.nan)

    def _name(self, method: str) -> str:
        return f"algorithm: {type(self.rule).__name__}.{method}"

    def _plain(self, method: str, state: State) -> State:
        """The state as a checkpoint would restore it.

        A transposed or float32 array rounds differently, so results would depend on where a run is cut.
        """
        parts = state if isinstance(state, tuple) and len(state) > 1 else (state,)
        if not all(isinstance(part, np.ndarray | np.generic | float | int) for part in parts):
            raise InputError(
                f"{self._name(method)} must return the state, as an array or a tuple of two or more arrays "
                f"and numbers, not {', '.join(type(part).__name__ for part in parts)}"
            )
        # [()] leaves a number a number.
        plain = tuple(np.asarray(part).astype(np.float64, "C", "same_kind")[()] for part in parts)
        return plain if len(plain) > 1 else plain[0]


def _shapes(state: State) -> list[tuple[int, ...]]:
    return [part.shape for part in parts_of(state)]


def _finite(state: State) -> bool:
    return all(np.isfinite(part).all() for part in parts_of(state))


def _independent(rows: Floats) -> bool:
    sizes = np.abs(rows).max(axis=1, keepdims=True)
    if not (np.isfinite(sizes).all() and sizes.all()):
        return False
    singular = np.linalg.svd(rows / sizes, compute_uv=False)
    return bool(singular[-1] > rows.shape[1] * EPSILON * singular[0])
