"""Batch PCA on all samples so far: the reference that streaming rules are measured against."""

import numpy as np

from ..arrays import Floats
from .rule import Rule


class BatchPCA(Rule):
    """The state is the start, which is the estimate before any sample, and the scatter matrix Σᵢ xᵢxᵢᵀ."""

    def init(self, W: Floats) -> tuple[Floats, Floats]:
        return W, np.zeros((W.shape[1], W.shape[1]))

    def step(self, state: tuple[Floats, Floats], x: Floats, eta: float) -> tuple[Floats, Floats]:
        start, scatter = state
        return start, scatter + np.outer(x, x)

    def basis(self, state: tuple[Floats, Floats]) -> Floats:
        start, scatter = state
        return np.linalg.eigh(scatter)[1].T[-len(start) :] if scatter.any() else start
