"""The other rules that Algorithm 1 is compared with: implicit Krasulina, VR-PCA and batch PCA."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats
from .rule import Rule

Epoch = tuple[Floats, Floats, float]  # W, the anchor W̃, and the samples spent in this epoch


class ImplicitKrasulina(Rule):
    """y = C⁺x and C ← C + η(x − Cy)yᵀ/(1 + η‖y‖²), never orthonormalised. The state is Cᵀ."""

    def step(self, state: Floats, x: Floats, eta: float) -> Floats:
        y = np.linalg.solve(state @ state.T, state @ x)
        return np.asarray(state + eta / (1 + eta * (y @ y)) * np.outer(y, x - y @ state))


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


class BatchPCA(Rule):
    """The state is the start, which is the estimate before any sample, and the scatter matrix Σᵢ xᵢxᵢᵀ."""

    uses_step_size = False

    def init(self, W: Floats) -> tuple[Floats, Floats]:
        return W, np.zeros((W.shape[1], W.shape[1]))

    def step(self, state: tuple[Floats, Floats], x: Floats, eta: float) -> tuple[Floats, Floats]:
        start, scatter = state
        return start, scatter + np.outer(x, x)

    def basis(self, state: tuple[Floats, Floats]) -> Floats:
        start, scatter = state
        return np.linalg.eigh(scatter)[1].T[-len(start) :] if scatter.any() else start

    def step_seconds(self, rows: int, dim: int, rotated: bool) -> float:
        return 1e-9 * (10_000 + 2 * dim**2)

    def state_size(self, rows: int, dim: int) -> int:
        return (rows + dim) * dim
