import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.utils.estimator_checks import check_estimator

from krasulina_core import subspace_distance
from krasulina_core.estimator import MatrixKrasulina

VARIANCES = np.array([9.0, 4.0, 2.0] + [0.2] * 8)


def gaussian(n, variances=VARIANCES, seed=0):
    """Rows with these variances along random axes, and the axes."""
    rng = np.random.default_rng(seed)
    axes = np.linalg.qr(rng.normal(size=(len(variances),) * 2))[0]
    return rng.normal(size=(n, len(variances))) * np.sqrt(variances) @ axes + 3, axes


def fitted(X, method="fit", k=3, **parameters):
    return getattr(MatrixKrasulina(k, random_state=1, **parameters), method)(X)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_passes_scikit_learns_checks():
    results = check_estimator(MatrixKrasulina())
    assert "passed" in {result["status"] for result in results}


def test_takes_the_steps_of_the_literal_algorithm():
    X, _ = gaussian(300)
    W, total = fitted(X[:1], "partial_fit").components_, 0.0
    for t in range(1, len(X)):
        x = (X[t] - X[:t].mean(axis=0)) * np.sqrt(t / (t + 1))
        s = W @ x
        r = x - W.T @ s
        total += (s @ s) * (r @ r)
        W = np.linalg.qr((W + min(1 / (s @ s), total**-0.5) * np.outer(s, r)).T)[0].T
    assert subspace_distance(W, fitted(X, "partial_fit").components_) < 1e-20


@pytest.mark.parametrize("size", [1, 2, 7, 299])
def test_batches_of_any_size_give_the_result_of_one_batch(size):
    X, _ = gaussian(300)
    whole, pieces = fitted(X, "partial_fit"), MatrixKrasulina(3, random_state=1)
    for start in range(0, len(X), size):
        pieces.partial_fit(X[start : start + size])
    assert_array_equal(pieces.components_, whole.components_)
    assert_array_equal(pieces.explained_variance_, whole.explained_variance_)
    assert_allclose(pieces.mean_, X.mean(axis=0), rtol=1e-13)
    assert pieces.n_samples_seen_ == len(X)


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
@pytest.mark.parametrize(("unit", "offset"), [(1e-120, 0), (1e120, 0), (3, 1e8)])
def test_units_and_offset_do_not_matter(method, unit, offset):
    X, _ = gaussian(2000)
    plain, moved = fitted(X, method), fitted(X * unit + offset, method)
    rounding = len(X) * np.spacing(1.0 + offset)
    assert_allclose(moved.components_, plain.components_, atol=rounding)
    assert_allclose(moved.explained_variance_, plain.explained_variance_ * unit**2, rtol=rounding)


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_components_and_variances_are_those_of_the_law(method):
    n = 50_000
    X, axes = gaussian(n)
    model = fitted(X, method)
    # At the last step η, the angle between axes i ≤ k < j has variance ηλᵢλⱼ/(2(λᵢ − λⱼ)).
    head, tail = VARIANCES[:3, None], VARIANCES[3:]
    eta = (n * head.sum() * tail.sum()) ** -0.5
    expected = eta * (head * tail / (2 * (head - tail))).sum()
    for axis, component in zip(axes[:3], model.components_, strict=True):
        assert subspace_distance(axis, component) < 3 * expected
    # Weights that grow linearly leave 3n/4 effective samples.
    assert_allclose(model.explained_variance_, VARIANCES[:3], rtol=4 * np.sqrt(2 / (0.75 * n)))
    assert_allclose(model.components_ @ model.components_.T, np.eye(3), atol=1e-12)


@pytest.mark.parametrize("variances", [[4, 2, 1, 0, 0, 0, 0, 0, 0], [4, 2, 1]])
def test_is_exact_pca_on_data_of_rank_k(variances):
    X, _ = gaussian(500, np.array(variances))
    model, exact = fitted(X), PCA(3, svd_solver="full").fit(X)
    assert_allclose(model.components_, exact.components_, atol=1e-10)
    assert_allclose(model.explained_variance_, exact.explained_variance_, rtol=1e-10)
    assert_allclose(model.transform(X), exact.transform(X), atol=1e-9)
    assert_allclose(model.inverse_transform(model.transform(X)), X, atol=1e-9)


def test_fit_copes_with_small_sorted_data():
    X, labels = load_digits(return_X_y=True)
    X = X[labels.argsort()]
    model = fitted(X, k=10)
    assert model.explained_variance_.sum() >= 0.995 * PCA(10).fit(X).explained_variance_.sum()
    assert_allclose(np.cov(model.transform(X).T), np.diag(model.explained_variance_), atol=1e-9)
    assert_array_equal(fitted(X.astype(np.uint8), k=10).components_, model.components_)


def test_partial_fit_goes_on_from_fit():
    X, _ = gaussian(400)
    model = fitted(X[:100]).partial_fit(X[100:])
    assert model.n_samples_seen_ == len(X)
    assert_allclose(model.mean_, X.mean(axis=0), rtol=1e-12)


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
@pytest.mark.parametrize("n", [1, 20])
def test_constant_data_have_no_variance(method, n):
    model = fitted(np.full((n, 4), 0.1), method)
    assert_array_equal(model.explained_variance_, 0)
    assert_allclose(model.components_ @ model.components_.T, np.eye(3), atol=1e-14)


@pytest.mark.parametrize(
    ("key", "value"), [("n_components", 0), ("n_components", 12), ("n_components", 0.9), ("n_passes", 0)]
)
def test_a_bad_parameter_is_named(key, value):
    with pytest.raises((ValueError, TypeError), match=key):
        MatrixKrasulina(**{key: value}).fit(gaussian(10)[0])


def test_a_refused_batch_leaves_the_model_as_it_was():
    X, _ = gaussian(40)
    model = fitted(X[:20], "partial_fit")
    with pytest.raises(ValueError, match="rescale"):
        model.partial_fit(X * 1e200)
    with pytest.raises(ValueError, match="n_components"):
        model.set_params(n_components=2).partial_fit(X)
    model.set_params(n_components=3).partial_fit(X[20:])
    assert_array_equal(model.components_, fitted(X, "partial_fit").components_)


def test_without_scikit_learn_the_extra_is_named():
    script = "import sys; sys.modules['sklearn'] = None; import krasulina_core.estimator"
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "matrix-krasulina[sklearn]" in result.stderr.splitlines()[-1]
