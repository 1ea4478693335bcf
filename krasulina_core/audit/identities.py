"""The identities of the appendix (Tang 2019, sections E, F and H.1).

They are about W alone, so they have no parameters and ignore the step's law.
"""

from itertools import accumulate, combinations

import numpy as np

from .inequality import Sides, StepInequality, all_of
from .instances import Numbers, Step, total


def _power_sums(matrices: Numbers, count: int) -> Numbers:
    """tr M, tr M², …, up to the power `count`.

    Two matrices have the same nonzero eigenvalues if enough of these agree. Unlike eigenvalues, they are rational.
    """
    powers = accumulate([matrices] * count, np.matmul)
    traces = [total(power.diagonal(axis1=1, axis2=2)) for power in powers]
    return np.hstack(traces)


def _proposition3(step: Step) -> Sides:
    """The squares σᵢ² and sin²θᵢ, compared through their power sums. The first power sum is Δ."""
    # The cosines of the principal angles are the singular values of this overlap.
    overlap = step.W[:, :, : step.k]
    # These two matrices have the eigenvalues σᵢ² and sin²θᵢ.
    missed_gram = step.missed.mT @ step.missed
    squared_sines = np.eye(step.k, dtype=int) - overlap.mT @ overlap
    return _power_sums(missed_gram, step.d), _power_sums(squared_sines, step.d)


PROPOSITION3 = StepInequality(
    id="proposition3",
    title="Proposition 3: Δ and the principal angles",
    source="section E",
    statement=r"\sigma_i(U (I - P)) = \sin \theta_i, \quad \|\sin \Theta\|_F^2 = \|U (I - P)\|_F^2",
    parameters={},
    relation="==",
    sides=_proposition3,
)


def _keeping_rows(step: Step, j: int) -> Sides:
    """The mean of tr(UPⱼ) over all the ways to keep j rows of W, and the share j/k′ of tr(UP) = k − Δ."""
    subsets = [list(subset) for subset in combinations(range(step.rows), j)]
    overlaps = [total(step.W[:, subset, : step.k] ** 2) for subset in subsets]
    return sum(overlaps) / len(subsets), (step.k - step.distance) * j / step.rows


def _row_sampling(step: Step) -> Sides:
    """The statement, with an entry for each j."""
    return all_of(*(_keeping_rows(step, j) for j in range(1, step.rows + 1)))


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
    """The statement entry by entry. In Σ's own eigenbasis it would be trivial, so another basis is taken."""
    identity = np.eye(step.d, dtype=int)
    # The rows of a reflection are an orthonormal basis in general position.
    basis = identity - 2 * step.P
    top, rest = basis[:, : step.k], basis[:, step.k :]
    left = rest.mT @ rest
    right = identity - top.mT @ top
    return left.reshape(len(step), -1), right.reshape(len(step), -1)


LEMMA7 = StepInequality(
    id="lemma7",
    title="Lemma 7, with i ≤ k for the text's i < k",
    source="section H.1",
    statement=r"\sum_{i > k} u_i u_i^\top = I - \sum_{i \le k} u_i u_i^\top",
    parameters={},
    relation="==",
    sides=_lemma7,
)
