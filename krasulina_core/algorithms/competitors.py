"""The other rules that Algorithm 1 is compared with: implicit Krasulina, VR-PCA and batch PCA."""

from dataclasses import dataclass

import numpy as np

from ..arrays import EPSILON, Floats, Ints
from ..kernels.interface import BasinCheck, StepInputs, next_samples
from ..kernels.jit import kernel
from ..kernels.linear import add_multiple, least_squares, nearest_frame, row_products, times
from .compiled import CompiledRule
from .rule import Rule, States, move_in_python

Epoch = tuple[Floats, Floats, float]  # W, the anchor W̃, and the samples spent in this epoch
# A unit vector counts as lying outside a subspace if its projection on it is shorter than this.
SHORTEST_PROJECTION = 1e-6


class _OnRows(CompiledRule):
    """A rule whose state begins with its basis, which stays in the span of the data and the start."""

    stays_in_span = True

    def bases(self, states: States, rows: int, dim: int) -> Floats:
        return states[0]


class ImplicitKrasulina(_OnRows):
    """Amid and Warmuth's y = C⁺x and C ← C + η(x − Cy)yᵀ/(1 + η‖y‖²), never orthonormalised. The state is Cᵀ.

    A start that is σ times as large takes the same path as this one at the step η/σ².
    """

    def step(self, state: Floats, x: Floats, eta: float) -> Floats:
        y = least_squares(state, x)
        residual, moved, yy = x.copy(), state.copy(), 0.0
        for i in range(len(y)):
            yy += y[i] ** 2
            for j in range(len(x)):
                residual[j] -= y[i] * state[i, j]
        for i in range(len(y)):
            weight = eta / (1 + eta * yy) * y[i]
            for j in range(len(x)):
                moved[i, j] += weight * residual[j]
        return moved


@dataclass(frozen=True, eq=False)
class VarianceReducedPCA(_OnRows):
    """VR-PCA in the block version of Shamir (2016), for a data set of n rows.

    Each epoch makes a full pass for W̃Σ, charged as n samples in which W stands still, then n steps

        W ← W + η[(Wx − BW̃x)xᵀ + BW̃Σ],   W ← (WWᵀ)^(−½) W,

    where the rotation B aligns W̃ with W. In the eigenbasis the full pass gives W̃·diag(`eigenvalues`).
    """

    eigenvalues: Floats  # the positive ones
    n: int

    def init(self, W: Floats) -> Epoch:
        return W, W, 0.0

    def step(self, state: Epoch, x: Floats, eta: float) -> Epoch:
        W, anchor, spent = state
        if spent < self.n:
            return W, W, spent + 1
        aligned, moved = times(nearest_frame(row_products(W, anchor)), anchor), W.copy()
        for i in range(len(W)):
            change = 0.0
            for j in range(len(x)):
                change += (W[i, j] - aligned[i, j]) * x[j]
            for j in range(len(x)):
                moved[i, j] += eta * change * x[j]
            for j in range(len(self.eigenvalues)):
                moved[i, j] += eta * aligned[i, j] * self.eigenvalues[j]
        return nearest_frame(moved), anchor, (spent + 1) % (2 * self.n)

    def basis(self, state: Epoch) -> Floats:
        return state[0]

    def state_size(self, rows: int, dim: int) -> int:
        return 2 * rows * dim + 1


class BatchPCA(Rule):
    """PCA of all samples so far: the reference that streaming rules are measured against.

    The state is the start and the scatter matrix Σᵢ xᵢxᵢᵀ. Where the samples do not fix the top k′ eigenvectors,
    as fewer than k′ samples cannot, the start decides: see `top_eigenvectors`.
    """

    uses_step_size = False

    def init(self, W: Floats) -> tuple[Floats, Floats]:
        return W, np.zeros((W.shape[1], W.shape[1]))

    def step(self, state: tuple[Floats, Floats], x: Floats, eta: float) -> tuple[Floats, Floats]:
        start, scatter = state
        return start, scatter + np.outer(x, x)

    def basis(self, state: tuple[Floats, Floats]) -> Floats:
        start, scatter = state
        return top_eigenvectors(scatter, start) if scatter.any() else start

    def move(self, states: States, inputs: StepInputs, basin: BasinCheck) -> None:
        # In the basin a step needs the eigenvectors. Outside it, as most trials are from the first sample on, it
        # only adds to the scatter.
        for trial in np.flatnonzero(basin.exit_step < 0).tolist():
            move_in_python(self, states, inputs, basin._replace(stop=True), trial)
        if not basin.stop:
            _add_to_scatters(states[1], inputs, basin.clock)

    def state_size(self, rows: int, dim: int) -> int:
        return (rows + dim) * dim


def top_eigenvectors(scatter: Floats, start: Floats) -> Floats:
    """As many leading eigenvectors of `scatter` as `start` has rows.

    If the last of them ties with the next, as at the eigenvalue 0, LAPACK's choice depends on the processor.
    So the missing rows are those of `start`, and after them the coordinate axes, projected in turn on what is
    left of the tied eigenspace.
    """
    rows, dim = start.shape
    eigenvalues, columns = np.linalg.eigh(scatter)
    eigenvectors = columns.T
    rounding = 64 * dim * EPSILON * eigenvalues[-1]
    above_last = eigenvalues - eigenvalues[-rows]
    if (above_last >= -rounding).sum() == rows:
        return eigenvectors[-rows:]

    chosen = list(eigenvectors[above_last > rounding])
    tied = eigenvectors[np.abs(above_last) <= rounding]
    projector = tied.T @ tied
    for preferred in np.vstack([start, np.eye(dim)]):
        projection = projector @ preferred
        length = np.linalg.norm(projection)
        if length >= SHORTEST_PROJECTION:
            direction = projection / length
            chosen.append(direction)
            projector -= np.outer(direction, direction)
        if len(chosen) == rows:
            break
    return np.array(chosen)


@kernel
def _add_to_scatters(scatters: Floats, inputs: StepInputs, clock: Ints) -> None:
    for trial in range(len(clock)):
        while clock[trial] < inputs.t + len(inputs.etas):
            samples = next_samples(inputs, trial, clock[trial] - inputs.t)
            for i in range(samples.shape[1]):
                for n in range(len(samples)):
                    add_multiple(scatters[trial, i], samples[n, i], samples[n])
            clock[trial] += len(samples)
