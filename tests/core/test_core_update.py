"""The public functions: `krasulina_update` and `subspace_distance`."""

import numpy as np
import pytest
from core_oracles import frame_of, literal_path, projector
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import subspace_angles

from krasulina_core import krasulina_update, subspace_distance
from krasulina_core.errors import InputError


@pytest.mark.parametrize("seed", range(30))
def test_update_spans_what_the_literal_algorithm_spans(seed):
    rng = np.random.default_rng(seed)
    d = rng.integers(1, 40)
    rows = rng.integers(1, d + 1)
    W0 = rng.normal(size=(rows, d))
    X = rng.normal(size=(40, d)) * rng.uniform(0.1, 1, d)
    # Odd seeds have a step size for each sample, and even seeds have a single one.
    eta_count = len(X) if seed % 2 else None
    eta = 10 ** rng.uniform(-5, 1, eta_count) / d
    W = krasulina_update(W0, X, eta)
    assert W.shape == W0.shape
    assert_allclose(W.T @ W, projector(literal_path(W0, X, eta)[-1]), atol=1e-10, rtol=0)


def test_one_step_turns_by_arctan_root_q_on_both_sides_of_the_series_limit():
    for eta in np.geomspace(1e-9, 1e3, 200):
        angle = np.arctan(eta * 0.6 * 0.8)
        W = krasulina_update([1, 0], [0.6, 0.8], eta)
        assert_allclose(W, [[np.cos(angle), np.sin(angle)]], atol=1e-15, rtol=0)


def test_arguments_are_left_as_they_were_and_may_be_read_only_or_strided():
    rng = np.random.default_rng(0)
    W0 = frame_of(rng.normal(size=(2, 5)))
    X = rng.normal(size=(5, 20)).T[::2]
    eta = np.full(20, 0.1)[::2]
    arguments = (W0, X, eta)
    copies = [argument.copy() for argument in arguments]
    for argument in arguments:
        argument.flags.writeable = False
    W = krasulina_update(*arguments)
    assert not np.shares_memory(W, W0)
    for argument, copy in zip(arguments, copies, strict=True):
        assert_array_equal(argument, copy)
    assert_array_equal(W, krasulina_update(*copies))


@pytest.mark.parametrize("X", [np.empty((0, 3)), [[0, 0, 0]], [[0, 0, 5]], [[3, 4, 0]]])
def test_samples_with_nothing_to_teach_change_nothing(X):
    W = krasulina_update([[2, 0, 0], [1, 1, 0]], X, 1)
    assert_allclose(projector(W), np.diag([1, 1, 0]), atol=1e-14)


@pytest.mark.parametrize(
    ("W0", "X", "eta", "message"),
    [
        ([[1, 0]], [[1, 0, 0]], 0.1, "X must have 2 columns, not 3"),
        ([[1, 0], [2, 0]], [[1, 0]], 0.1, "rows of W0 .* independent"),
        ([[1, 0], [0, 1], [1, 1]], [[1, 0]], 0.1, "rows of W0 .* independent"),
        ([[0, 0]], [[1, 0]], 0.1, "rows of W0 .* independent"),
        ([], [[1, 0]], 0.1, "rows of W0 .* independent"),
        ([[[1, 0]]], [[1, 0]], 0.1, "W0 must be a matrix"),
        ([[1, 0], [1]], [[1, 0]], 0.1, "W0 must hold numbers"),
        ([[1, 0]], "data.csv", 0.1, "X must hold numbers"),
        ([[1j, 0]], [[1, 0]], 0.1, "W0 must be real"),
        ([[1, 0]], [[np.nan, 0]], 0.1, "X holds NaN"),
        ([[1, np.inf]], [[1, 0]], 0.1, "W0 holds NaN or infinity"),
        ([[1, 0]], [[1, 0]], [0.1, 0.2], "one for each of X's 1 rows"),
        ([[1, 0]], [[1, 0]], -0.1, "eta must be positive"),
        ([[1, 0]], [[1, 0]], np.nan, "eta must be positive"),
        ([[1, 0]], [[1e200, 1e200]], 1.0, "overflows"),
    ],
)
def test_bad_arguments_are_named(W0, X, eta, message):
    with pytest.raises(InputError, match=message):
        krasulina_update(W0, X, eta)


@pytest.mark.parametrize("size", [0.01, 0.5, 1, 1.5, 2, 10, 100])
@pytest.mark.parametrize("rank", [3, 8])
def test_rows_stay_orthonormal_at_any_step(size, rank):
    rng = np.random.default_rng(0)
    X = rng.choice([-1.0, 1.0], (10_000, rank)) @ frame_of(rng.normal(size=(rank, 8)))
    W = krasulina_update(rng.normal(size=(3, 8)), X, size / rank)
    assert_allclose(W @ W.T, np.eye(3), atol=1e-10, rtol=0)


def test_a_million_dimensions_need_no_square_matrix():
    rng = np.random.default_rng(0)
    W0 = rng.normal(size=(1, 10**6))
    X = rng.normal(size=(2, 10**6))
    assert subspace_distance(literal_path(W0, X, 1e-3)[-1], krasulina_update(W0, X, 1e-3)) < 1e-20


@pytest.mark.parametrize(("k", "rows", "d"), [(1, 1, 2), (2, 2, 7), (2, 5, 6), (3, 4, 30), (2, 4, 4)])
def test_distance_is_the_sum_of_squared_sines_whatever_the_bases(k, rows, d):
    rng = np.random.default_rng(0)
    U = rng.normal(size=(k, d))
    W = rng.normal(size=(rows, d))
    expected = np.square(np.sin(subspace_angles(U.T, W.T))).sum()
    lengths = np.geomspace(1e-200, 1e200, rows)[:, None]
    assert subspace_distance(U, W) == pytest.approx(expected, abs=1e-13)
    assert subspace_distance(rng.normal(size=(k, k)) @ U, lengths * W) == pytest.approx(expected, abs=1e-13)


@pytest.mark.parametrize("angle", [1e-4, 1e-8, 1e-12])
def test_distance_resolves_tiny_angles(angle):
    axes = frame_of(np.random.default_rng(0).normal(size=(3, 6)))
    turned = np.cos(angle) * axes[1] + np.sin(angle) * axes[2]
    W = np.array([[2, 1], [0, 3]]) @ [axes[0], turned]
    # The entries of W are themselves rounded, which moves the angle by about 1e-16.
    assert np.sqrt(subspace_distance(axes[:2], W)) == pytest.approx(np.sin(angle), abs=1e-15, rel=0)


def test_distance_refuses_spaces_of_different_dimension():
    with pytest.raises(InputError, match="W must have 3 columns"):
        subspace_distance([[1, 0, 0]], [[1, 0]])
