"""The relatives of Algorithm 1, against their formulas."""

import numpy as np
import pytest
from core_oracles import frame_of, literal_path, problem_of, projector
from numpy.testing import assert_allclose, assert_array_equal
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
from krasulina_core.algorithms.rule import Rule
from krasulina_core.data.dataset import DataSet
from krasulina_core.data.starts import GaussianStart
from krasulina_core.geometry import orthonormalise
from krasulina_core.kernels import linear
from krasulina_core.schedules import Constant
from krasulina_core.simulation.advance import advance
from krasulina_core.simulation.trials import begin


@pytest.fixture(params=[(1, 2, 0.01), (2, 5, 0.3), (4, 9, 5.0)], ids=str)
def case(request):
    """A frame, samples and a step size."""
    rows, d, eta = request.param
    rng = np.random.default_rng(0)
    return frame_of(rng.normal(size=(rows, d))), rng.normal(size=(12, d)), eta


def follow(rule, W, X, eta):
    """The basis that the rule's own methods reach from W, over the rows of X."""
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
        s = W @ x
        r = x - W.T @ s
        angle = np.arctan(eta * np.linalg.norm(s) * np.linalg.norm(r))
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
    start, X, any_eta = case
    eta = min(any_eta, 0.3)
    law = DataSet.of(X.copy(), len(start))
    n = len(X)
    picks = law.rows[np.random.default_rng(1).integers(n, size=4 * n)]
    # As in Shamir's paper, the columns of W are the vectors.
    W = start.T
    for epoch in range(2):
        anchor = W
        full_pass = law.rows.T @ (law.rows @ anchor) / n
        # The first n samples of an epoch pay for the full pass, and are not used.
        first_used = 2 * n * epoch + n
        for x in picks[first_used : first_used + n]:
            B = linalg.orthogonal_procrustes(anchor, W)[0]
            W = W + eta * (np.outer(x, x @ W - x @ anchor @ B) + full_pass @ B)
            W = W @ np.linalg.inv(linalg.sqrtm(W.T @ W))
    rule = VarianceReducedPCA(law.spectrum.eigenvalues, n)
    assert_allclose(follow(rule, start, picks[:n], eta), start)
    assert_allclose(follow(rule, start, picks, eta), W.T, atol=1e-10)


def test_batch_pca_gives_the_top_singular_vectors(case):
    W, X, eta = case
    assert_same_span(follow(BatchPCA(), W, X[:0], eta), W)
    assert_same_span(follow(BatchPCA(), W, X, eta), np.linalg.svd(X).Vh[: len(W)])


def test_batch_pca_completes_too_few_samples_from_its_start():
    rng = np.random.default_rng(0)
    start = orthonormalise(rng.standard_normal((3, 7)))
    x = rng.standard_normal(7)
    # A sample that comes again adds no direction.
    estimate = follow(BatchPCA(), start, np.array([x, -2 * x]), 1.0)
    assert_same_span(estimate, np.vstack([x, start[:2]]))


def test_batch_pca_breaks_a_tie_by_its_start_and_then_by_the_axes():
    axes = np.eye(4)
    start_in_the_tie = np.array([[0.6, 0, 0.8, 0]])
    assert_same_span(follow(BatchPCA(), start_in_the_tie, axes[:3], 1.0), start_in_the_tie)
    start_orthogonal_to_the_tie = axes[3:]
    assert_same_span(follow(BatchPCA(), start_orthogonal_to_the_tie, axes[1:3], 1.0), axes[1:2])


def test_a_tiny_start_of_implicit_krasulina_is_a_large_step(case):
    W, X, eta = case
    from_tiny_start = follow(ImplicitKrasulina(), 1e-3 * W, X, eta)
    at_large_step = follow(ImplicitKrasulina(), W, X, 1e6 * eta)
    assert_same_span(from_tiny_start, at_large_step)


class InPython(Rule):
    """A rule's three methods alone: it runs step by step, in all d coordinates."""

    def __init__(self, rule):
        self.rule = rule

    def init(self, W):
        return self.rule.init(W)

    def step(self, state, x, eta):
        return self.rule.step(state, x, eta)

    def basis(self, state):
        return self.rule.basis(state)


def eight_trials_of(problem):
    return advance(problem, begin(problem, np.arange(8)), [7, 70])


@pytest.mark.parametrize("name", ["oja", "grouse", "implicit", "vr_pca", "batch"])
@pytest.mark.parametrize("start", [None, GaussianStart(2)], ids=["basin", "gaussian"])
def test_a_rule_moves_trials_as_its_own_steps_do(name, start):
    law = DataSet.of(np.random.default_rng(0).normal(size=(6, 12)), 1)
    rule = {
        "oja": Oja(),
        "grouse": GreedyGrouse(),
        "implicit": ImplicitKrasulina(),
        "vr_pca": VarianceReducedPCA(law.spectrum.eigenvalues, 6),
        "batch": BatchPCA(),
    }[name]
    problem = problem_of(law, Constant(0.1), start=start, rule=rule)
    in_python = problem_of(law, Constant(0.1), start=start, rule=InPython(rule))
    got, values = eight_trials_of(problem)
    expected, expected_values = eight_trials_of(in_python)

    assert in_python.dim == 12
    assert (problem.dim < 12) == rule.stays_in_span
    assert rule.state_size(problem.start.rows, problem.dim) == sum(part[0].size for part in got.state)
    assert np.isfinite(values).all()
    assert_allclose(values, expected_values, atol=1e-9)
    assert_allclose(got.peak, expected.peak, atol=1e-9)
    assert_array_equal(got.exit_step, expected.exit_step)


@pytest.mark.parametrize("condition", [1, 1 + 1e-7, 1.4, 30, 1e6])
@pytest.mark.parametrize("scale", [1e-40, 1, 1e40])
def test_the_compiled_linear_algebra_agrees_with_lapack(condition, scale):
    rng = np.random.default_rng(0)
    left = frame_of(rng.normal(size=(4, 4)))
    right = frame_of(rng.normal(size=(4, 9)))
    x = rng.normal(size=9)
    rows = scale * left * np.geomspace(1, condition, 4) @ right
    assert_allclose(linear.nearest_frame(rows), left @ right, atol=2e-15 * condition, rtol=0)
    y = np.linalg.lstsq(rows.T, x)[0]
    assert_allclose(linear.least_squares(rows, x), y, atol=1e-14 * condition**2 * np.abs(y).max(), rtol=0)
    frame = rows * scale**4  # so that its squares overflow or underflow
    linear.gram_schmidt(frame)
    assert_allclose(frame, orthonormalise(rows), atol=2e-15 * condition, rtol=0)
    assert_allclose(frame @ frame.T, np.eye(4), atol=1e-15, rtol=0)


def test_compiled_gram_schmidt_makes_up_no_row():
    rows = np.array([[1, 2, 3], [0.1, 0.2, 0.3]])
    linear.gram_schmidt(rows)
    assert np.isfinite(rows[0]).all()
    assert np.isnan(rows[1]).all()
