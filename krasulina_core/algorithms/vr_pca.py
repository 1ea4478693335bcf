"""VR-PCA, in the block version of Shamir (2016), for a data set of n rows."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats
from .rule import Rule

Epoch = tuple[Floats, Floats, float]  # W, the anchor W̃, and the samples spent in this epoch


@dataclass(frozen=True, eq=False)
class VarianceReducedPCA(Rule):
    """Each epoch makes a full pass for W̃Σ, charged as n samples in which W stands still, then n steps

        W ← W + η[(Wx − BW̃x)xᵀ + BW̃Σ],   W ← (WWᵀ)^(−½) W,

    where the rotation B aligns W̃ with W. In the eigenbasis the full pass gives W̃·diag(`eigenvalues`).
    """

    eigenvalues: Floats
    n: int

    def init(self, W: Floats) -> Epoch:
        return W, W, 0.0

    def step(self, state: Epoch, x: Floats, eta: float) -> Epoch:
        W, anchor, spent = state
        if spent < self.n:
            return W, W, spent + 1
        aligned = _nearest_frame(W @ anchor.T) @ anchor
        W = _nearest_frame(W + eta * (np.outer((W - aligned) @ x, x) + aligned * self.eigenvalues))
        return W, anchor, (spent + 1) % (2 * self.n)

    def basis(self, state: Epoch) -> Floats:
        return state[0]


def _nearest_frame(matrix: Floats) -> Floats:
    left, _, right = np.linalg.svd(matrix, full_matrices=False)
    return np.asarray(left @ right)
