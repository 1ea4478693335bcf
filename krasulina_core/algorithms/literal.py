"""Algorithm 1 as printed: the oracle for the compiled kernels."""

import numpy as np

from ..arrays import Floats
from ..geometry import orthonormalise
from .rule import Rule


class LiteralKrasulina(Rule):
    """s = Wx, r = x − Wᵀs, W ← W + η s rᵀ, and orthonormalise the rows."""

    def step(self, state: Floats, x: Floats, eta: float) -> Floats:
        s = state @ x
        r = x - state.T @ s
        return orthonormalise(state + eta * np.outer(s, r))
