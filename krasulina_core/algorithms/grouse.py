"""GROUSE (Balzano, Nowak and Recht), with the greedy step of Zhang and Balzano."""

import math

import numpy as np

from ..arrays import Floats
from ..geometry import orthonormalise
from .rule import Rule


def geodesic_step(W: Floats, x: Floats, angle: float | None = None) -> Floats:
    """Turn the direction of p = WᵀWx towards r = x − p: by `angle`, or until the row space holds x."""
    s = W @ x
    p = W.T @ s
    r = x - p
    s_norm, r_norm = math.sqrt(s @ s), math.sqrt(r @ r)
    if s_norm == 0 or r_norm == 0:
        return W
    if angle is None:
        angle = math.atan2(r_norm, s_norm)
    turn = (math.cos(angle) - 1) * p / s_norm + math.sin(angle) * r / r_norm
    # The rows are orthonormal in exact arithmetic, but steps this large let rounding errors grow.
    return orthonormalise(W + np.outer(s / s_norm, turn))


class GreedyGrouse(Rule):
    """It ignores the schedule, and is Algorithm 1 at the step 1/‖s‖²."""

    def step(self, state: Floats, x: Floats, eta: float) -> Floats:
        return geodesic_step(state, x)
