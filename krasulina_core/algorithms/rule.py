"""What an update rule is."""

from abc import ABC, abstractmethod
from typing import Any

from ..arrays import Floats

State = Any  # one array, or a tuple of two or more arrays and numbers, of fixed shapes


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
