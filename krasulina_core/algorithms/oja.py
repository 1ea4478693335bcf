"""Oja's rule."""

import numpy as np

from ..arrays import Floats
from ..geometry import orthonormalise
from .rule import Rule


class Oja(Rule):
    """W ← W + η s xᵀ with s = Wx, and orthonormalise. It is Algorithm 1 at the step η/(1 + η‖s‖²)."""

    def step(self, state: Floats, x: Floats, eta: float) -> Floats:
        return orthonormalise(state + eta * np.outer(state @ x, x))
