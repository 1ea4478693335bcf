"""Implicit Krasulina (Amid and Warmuth)."""

import numpy as np

from ..arrays import Floats
from .rule import Rule


class ImplicitKrasulina(Rule):
    """y = C⁺x and C ← C + η(x − Cy)yᵀ/(1 + η‖y‖²), never orthonormalised. The state is Cᵀ."""

    def step(self, state: Floats, x: Floats, eta: float) -> Floats:
        y = np.linalg.solve(state @ state.T, state @ x)
        return np.asarray(state + eta / (1 + eta * (y @ y)) * np.outer(y, x - y @ state))
