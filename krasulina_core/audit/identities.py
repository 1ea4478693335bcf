"""The identities of the appendix (Tang 2019, sections E, F and H.1)."""

from itertools import accumulate, combinations

import numpy as np

from .inequality import Sides, StepInequality, all_of
from .instances import Numbers, Step, total


def _power_sums(matrices: Numbers, count: int) -> Numbers:
    """tr M, tr M², …. Two matrices have the same eigenvalues if these agree, and exact arithmetic can compute them."""
    powers = accumulate([matrices] * count, np.matmul)
    return np.hstack([total(power.diagonal(axis1=1, axis2=2)) for power in powers])


def _proposition3(step: Step) -> Sides:
    """The angles come from their cosines, the singular values of UWᵀ. The first power sum is Δ."""
    overlap = step.W[:, :, : step.k]
    squared_sines = np.eye(step.k, dtype=int) - overlap.mT @ overlap
    return _power_sums(step.missed.mT @ step.missed, step.d), _power_sums(squared_sines, step.d)


PROPOSITION3 = StepInequality(
    id="proposition3",
    title="Proposition 3: Δ and the principal angles",
    source="section E",
    statement=r"\sigma_i(U (I - P)) = \sin \theta_i, \quad \|\sin \Theta\|_F^2 = \|U (I - P)\|_F^2",
    parameters={},
    relation="==",
    sides=_proposition3,
)


def _row_sampling(step: Step) -> Sides:
    def keeping(count: int) -> Sides:
        subsets = list(combinations(range(step.rows), count))
        overlaps = sum(total(step.W[:, list(subset), : step.k] ** 2) for subset in subsets)
        return overlaps / len(subsets), (step.k - step.distance) * count / step.rows

    return all_of(*(keeping(count) for count in range(1, step.rows + 1)))


ROW_SAMPLING = StepInequality(
    id="row_sampling",
    title="Keeping j of the k′ rows at random",
    source='section F, under "Proof of Lemma 1"',
    statement=r"\mathbb{E}\, \mathrm{tr}(U P_j) = \frac{j}{k'} \, \mathrm{tr}(U P)",
    parameters={},
    relation="==",
    sides=_row_sampling,
)


def _lemma7(step: Step) -> Sides:
    identity = np.eye(step.d, dtype=int)
    # The rows of a reflection are an orthonormal basis in general position.
    basis = identity - 2 * step.P
    head, tail = basis[:, : step.k], basis[:, step.k :]
    return (tail.mT @ tail).reshape(len(step), -1), (identity - head.mT @ head).reshape(len(step), -1)


LEMMA7 = StepInequality(
    id="lemma7",
    title="Lemma 7, with i ≤ k for the text's i < k",
    source="section H.1",
    statement=r"\sum_{i > k} u_i u_i^\top = I - \sum_{i \le k} u_i u_i^\top",
    parameters={},
    relation="==",
    sides=_lemma7,
)
