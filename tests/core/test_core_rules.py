"""The relatives of Algorithm 1, against their formulas."""

import numpy as np
import pytest
from core_oracles import frame_of, literal_path, projector
from numpy.testing import assert_allclose
from scipy import linalg

from krasulina_core import krasulina_update, subspace_distance
from krasulina_core.algorithms.competitors import BatchPCA, ImplicitKrasulina, VarianceReducedPCA
from krasulina_core.algorithms.krasulina import (
    CompiledKrasulina,
    GreedyGrouse,
    LiteralKrasulina,
    Oja,
    geodesic_step,
)
from krasulina_core.data.dataset import DataSet


@pytest.fixture(params=[(1, 2, 0.01), (2, 5, 0.3), (4, 9, 5.0)], ids=str)
def case(request):
    """A frame, samples and a step size."""
    rows, d, eta = request.param
    rng = np.random.default_rng(0)
    return frame_of(rng.normal(size=(rows, d))), rng.normal(size=(12, d)), eta


def follow(rule, W, X, eta):
    state = rule.init(W)
    for x in X:
        state = rule.step(state, x, eta)
    return rule.basis(state)


def assert_same_span(W, expected):
    assert_allclose(projector(W), projector(expected), atol=1e-10, rtol=0)


@pytest.mark.parametrize("rule", [LiteralKrasulina(), CompiledKrasulina()])
def test_both_forms_of_algorithm_1_step_as_printed(rule, case):
    assert_same_span(follow(rule, *case), literal_path(*case)[-1])


def test_oja_is_krasulina_at_a_shrunken_step(case):
    W, X, gamma = case
    for x in X:
        eta = gamma / (1 + gamma * np.square(W @ x).sum())
        assert_same_span(Oja().step(W, x, gamma), krasulina_update(W, x, eta))


def test_grouse_is_krasulina_where_the_angles_match(case):
    W, X, eta = case
    for x in X:
        angle = np.arctan(eta * np.linalg.norm(W @ x) * np.linalg.norm(x - W.T @ W @ x))
        assert_same_span(geodesic_step(W, x, angle), krasulina_update(W, x, eta))


def test_greedy_grouse_takes_the_sample_into_its_row_space(case):
    W, X, eta = case
    for x in X:
        moved = GreedyGrouse().step(W, x, eta)
        assert_same_span(moved, krasulina_update(W, x, 1 / np.square(W @ x).sum()))
        assert subspace_distance(x, moved) < 1e-25


@pytest.mark.parametrize("x", [[0, 0], [0, 2], [2, 0]])
def test_grouse_stands_still_where_it_has_no_direction(x):
    assert_allclose(geodesic_step(np.eye(1, 2), np.array(x, dtype=float)), np.eye(1, 2))


def test_implicit_krasulina_follows_its_formula(case):
    W, X, eta = case
    C = W.T
    for x in X:
        y = np.linalg.pinv(C) @ x
        C = C + eta * np.outer(x - C @ y, y) / (1 + eta * y @ y)
    assert_allclose(follow(ImplicitKrasulina(), *case), C.T, atol=1e-10)


def test_vr_pca_follows_shamirs_block_formula_and_pays_for_its_full_passes(case):
    start, X, eta = case
    law, n, eta = DataSet.of(X.copy(), len(start)), len(X), min(eta, 0.3)
    picks = law.rows[np.random.default_rng(1).integers(n, size=4 * n)]
    # As in Shamir's paper, the columns of W are the vectors.
    W = start.T
    for epoch in range(2):
        anchor = W
        full_pass = law.rows.T @ (law.rows @ anchor) / n
        for x in picks[(2 * epoch + 1) * n : (2 * epoch + 2) * n]:
            B = linalg.orthogonal_procrustes(anchor, W)[0]
            W = W + eta * (np.outer(x, x @ W - x @ anchor @ B) + full_pass @ B)
            W = W @ np.linalg.inv(linalg.sqrtm(W.T @ W))
    rule = VarianceReducedPCA(law.spectrum.eigenvalues, n)
    assert_allclose(follow(rule, start, picks[:n], eta), start)
    assert_allclose(follow(rule, start, picks, eta), W.T, atol=1e-10)


def test_batch_pca_gives_the_top_singular_vectors(case):
    W, X, eta = case
    assert_same_span(follow(BatchPCA(), W, X[:0], eta), W)
    assert_same_span(follow(BatchPCA(), W, X, eta), np.linalg.svd(X)[2][: len(W)])
