"""A compiled update rule: AdaOja (Henriksen and Ward, 2019), on one sample at a time."""

import numpy as np
from numpy.typing import NDArray

from krasulina_core import CompiledRule, orthonormalise

Array = NDArray[np.float64]
# The iterate W, and bᵢ for each of its rows.
State = tuple[Array, Array]


class AdaOja(CompiledRule):
    """Oja's rule with AdaGrad's step 1/bᵢ for row i, where bᵢ² is b₀² plus that row's squared gradients so far.

    It ignores the schedule. With `Rule` as its base class the same code runs in Python.
    """

    def __init__(self, b0: float) -> None:
        self.b0 = b0

    def init(self, W: Array) -> State:
        return W, np.full(len(W), self.b0)

    def step(self, state: State, x: Array, eta: float) -> State:
        W, b = state
        s = W @ x
        b = np.sqrt(b**2 + s**2 * (x @ x))  # row i of the gradient is sᵢx
        return orthonormalise(W + np.outer(s / b, x)), b

    def basis(self, state: State) -> Array:
        return state[0]
