"""The other rules that Algorithm 1 is compared with: implicit Krasulina, VR-PCA and batch PCA.

The compiled steps are written as loops over entries. At these sizes, NumPy's temporary arrays would cost more
than the arithmetic.
"""

from dataclasses import dataclass

import numpy as np

from ..arrays import EPSILON, Floats, Ints
from ..kernels.interface import BasinCheck, StepInputs, next_samples
from ..kernels.jit import kernel
from ..kernels.linear import add_multiple, least_squares, matrix_product, nearest_frame, row_products
from .compiled import CompiledRule, built_in
from .rule import Rule, States, move_in_python

# The simulator hands a state back as a plain tuple, so these cannot be named tuples.
EpochState = tuple[Floats, Floats, float]  # VR-PCA's W, its anchor W̃, and the samples spent in this epoch
ScatterState = tuple[Floats, Floats]  # batch PCA's start, and its scatter matrix

# Two eigenvalues tie if they differ by at most this many times d·ε·λ₁, which is the scale of LAPACK's error.
TIE_WITHIN_ROUNDINGS = 64
# A unit vector counts as orthogonal to a subspace if its projection on it is shorter than this.
SHORTEST_PROJECTION = 1e-6


class _BasisFirstRule(CompiledRule):
    """A rule whose basis is the first part of its state, and stays in the span of the data and the start."""

    stays_in_span = True

    def bases(self, states: States, rows: int, dim: int) -> Floats:
        return states[0]


@built_in
class ImplicitKrasulina(_BasisFirstRule):
    """The implicit Krasulina update of Amid and Warmuth, which never orthonormalises. The state is Cᵀ.

        y = C⁺x,   C ← C + η(x − Cy)yᵀ/(1 + η‖y‖²)

    A start that is σ times as large takes the same path as this one at the step η/σ².
    """

    def step(self, state: Floats, x: Floats, eta: float) -> Floats:
        y = least_squares(state, x)

        residual = x.copy()  # becomes x − Cy
        y_squared = 0.0
        for i in range(len(y)):
            y_squared += y[i] ** 2
            for j in range(len(x)):
                residual[j] -= y[i] * state[i, j]

        moved = state.copy()
        for i in range(len(y)):
            weight = eta / (1 + eta * y_squared) * y[i]
            for j in range(len(x)):
                moved[i, j] += weight * residual[j]
        return moved


@built_in
@dataclass(frozen=True, eq=False)
class VarianceReducedPCA(_BasisFirstRule):
    """VR-PCA in the block version of Shamir (2016), for a data set of n rows.

    Each epoch sets the anchor W̃ to W, and makes a full pass over the data for W̃Σ. That is charged as n samples
    in which W stands still. Then it takes n steps

        W ← W + η[(Wx − BW̃x)xᵀ + BW̃Σ],   W ← (WWᵀ)^(−½) W,

    where the rotation B aligns W̃ with W. In the eigenbasis the full pass gives W̃·diag(`eigenvalues`).
    """

    eigenvalues: Floats  # the positive ones
    n: int

    def init(self, W: Floats) -> EpochState:
        return W, W, 0.0

    def step(self, state: EpochState, x: Floats, eta: float) -> EpochState:
        W, anchor, spent = state
        if spent < self.n:
            return W, W, spent + 1  # the full pass, with W as the new anchor

        rotation = nearest_frame(row_products(W, anchor))
        aligned = matrix_product(rotation, anchor)  # BW̃
        moved = W.copy()
        for i in range(len(W)):
            difference = 0.0  # becomes entry i of Wx − BW̃x
            for j in range(len(x)):
                difference += (W[i, j] - aligned[i, j]) * x[j]
            for j in range(len(x)):
                moved[i, j] += eta * difference * x[j]
            for j in range(len(self.eigenvalues)):
                moved[i, j] += eta * aligned[i, j] * self.eigenvalues[j]

        epoch_length = 2 * self.n
        return nearest_frame(moved), anchor, (spent + 1) % epoch_length

    def basis(self, state: EpochState) -> Floats:
        return state[0]

    def state_size(self, rows: int, dim: int) -> int:
        return 2 * rows * dim + 1


class BatchPCA(Rule):
    """PCA of all samples so far: the reference that streaming rules are measured against.

    The state is the start and the scatter matrix Σᵢ xᵢxᵢᵀ. Where the samples do not fix the top k′ eigenvectors,
    as fewer than k′ samples cannot, the start decides: see `top_eigenvectors`.
    """

    uses_step_size = False

    def init(self, W: Floats) -> ScatterState:
        dim = W.shape[1]
        return W, np.zeros((dim, dim))

    def step(self, state: ScatterState, x: Floats, eta: float) -> ScatterState:
        start, scatter = state
        return start, scatter + np.outer(x, x)

    def basis(self, state: ScatterState) -> Floats:
        start, scatter = state
        if not scatter.any():
            return start
        return top_eigenvectors(scatter, start)

    def move(self, states: States, inputs: StepInputs, basin: BasinCheck) -> None:
        # While a trial is in the basin, each check of Δ needs an eigendecomposition, so Python takes those steps.
        until_exit = basin._replace(stop=True)
        for trial in np.flatnonzero(basin.exit_step < 0).tolist():
            move_in_python(self, states, inputs, until_exit, trial)
        # Most trials exit at their first sample. After that a step only adds to the scatter matrix.
        if not basin.stop:
            _, scatters = states
            _add_to_scatters(scatters, inputs, basin.clock)

    def state_size(self, rows: int, dim: int) -> int:
        return (rows + dim) * dim


def top_eigenvectors(scatter: Floats, start: Floats) -> Floats:
    """As many leading eigenvectors of `scatter` as `start` has rows.

    If the last of them ties with the next, as at the eigenvalue 0, LAPACK's choice depends on the processor.
    So the missing rows are those of `start`, and after them the coordinate axes, projected in turn on what is
    left of the tied eigenspace.
    """
    rows, dim = start.shape
    eigenvalues, columns = np.linalg.eigh(scatter)  # in rising order
    eigenvectors = columns.T
    rounding = TIE_WITHIN_ROUNDINGS * dim * EPSILON * eigenvalues[-1]
    above_last = eigenvalues - eigenvalues[-rows]
    if np.count_nonzero(above_last >= -rounding) == rows:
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
    """Add xxᵀ to each trial's scatter matrix for every sample from its clock on, and advance the clock."""
    end = inputs.t + len(inputs.etas)
    for trial in range(len(clock)):
        while clock[trial] < end:
            samples = next_samples(inputs, trial, clock[trial] - inputs.t)
            for i in range(samples.shape[1]):
                for n in range(len(samples)):
                    add_multiple(scatters[trial, i], samples[n, i], samples[n])
            clock[trial] += len(samples)
