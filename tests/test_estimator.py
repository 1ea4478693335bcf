"""The scikit-learn estimator, against exact PCA and IncrementalPCA."""

import inspect
import pickle
import subprocess
import sys
import tracemalloc
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import datasets
from sklearn.decomposition import PCA, IncrementalPCA
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.preprocessing import scale
from sklearn.utils.estimator_checks import check_estimator
from threadpoolctl import threadpool_limits

from krasulina_core import subspace_distance
from krasulina_core.estimator import MatrixKrasulina, sketch

pytestmark = pytest.mark.filterwarnings(
    "error::sklearn.exceptions.ConvergenceWarning", "error::RuntimeWarning"
)
both_methods = pytest.mark.parametrize("method", ["fit", "partial_fit"])

D = 80  # too many features for the frame to hold them all, so the step is at work
DEVIATIONS = 1 / np.arange(1, D + 1)
STATISTICS = [
    "explained_variance_",
    "explained_variance_ratio_",
    "singular_values_",
    "noise_variance_",
    "mean_",
]


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    with threadpool_limits(1):
        yield


def rotation(d, seed=0):
    return np.linalg.qr(np.random.default_rng(seed).normal(size=(d, d)))[0]


def gaussian(n, deviations=DEVIATIONS):
    """Rows with these standard deviations along random axes."""
    d = len(deviations)
    return np.random.default_rng(1).normal(size=(n, d)) * deviations @ rotation(d) + 3


def with_singular_values(values, n=300):
    """Centred rows with exactly these singular values."""
    scores = np.random.default_rng(2).normal(size=(n, len(values)))
    left_vectors = np.linalg.qr(scores - scores.mean(axis=0)).Q
    return left_vectors * values @ rotation(len(values))


def fitted(X, method="fit", k=3, batch_size=100, **parameters):
    model = MatrixKrasulina(k, random_state=1, batch_size=batch_size, **parameters)
    return getattr(model, method)(X)


def streamed(model, X, size):
    for start in range(0, X.shape[0], size):
        model.partial_fit(X[start : start + size])
    return model


def exact(X, k=3, **parameters):
    return PCA(k, svd_solver="full", **parameters).fit(X)


def error(model, X):
    """Δ from exact PCA."""
    return subspace_distance(model.components_, exact(X, len(model.components_)).components_)


def peak_bytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


# The step


def test_takes_krasulinas_step_with_a_matrix_for_its_size(monkeypatch):
    monkeypatch.setattr(sketch, "RANDOM_ROWS", 0)
    monkeypatch.setattr(sketch, "MOST_STEPS", 1)
    monkeypatch.setattr(sketch, "SPARE_ROWS", 2)
    old, new = np.split(gaussian(200), 2)
    before = sketch.Sketch.empty(3, D, seed=0).with_block(old)
    W = before.frame
    C = np.diag(before.singular_values**2)
    Y = new - new.mean(axis=0) + np.sqrt(1 / 2) * (new.mean(axis=0) - old.mean(axis=0))
    S = Y @ W.T
    literal = W + np.linalg.solve(C + S.T @ S, S.T @ (Y - S @ W))
    assert subspace_distance(literal, W) > 1e-3
    assert subspace_distance(literal, before.with_block(new).frame) < 1e-24


@pytest.mark.parametrize("size", [1, 7, 100, 349])
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_the_result_does_not_depend_on_how_the_stream_is_cut(size, container):
    X = container(np.maximum(gaussian(350) - 3, 0))
    whole = fitted(X, "partial_fit")
    pieces = streamed(MatrixKrasulina(3, random_state=1, batch_size=100), X, size)
    for name in ["components_", "var_", "n_samples_seen_", *STATISTICS]:
        assert_array_equal(getattr(pieces, name), getattr(whole, name))


def test_reading_the_model_between_batches_changes_at_most_signs():
    X = gaussian(350)
    model = MatrixKrasulina(3, random_state=1, batch_size=100)
    for batch in np.split(X, 10):
        model.partial_fit(batch).transform(batch)
    assert_array_equal(np.abs(model.components_), np.abs(fitted(X, "partial_fit").components_))


def test_the_caller_may_reuse_its_array():
    X = gaussian(30)
    model = MatrixKrasulina(3, random_state=1)
    buffer = np.empty((1, D))
    for row in X:
        buffer[0] = row
        model.partial_fit(buffer)
    assert_array_equal(model.components_, fitted(X, "partial_fit").components_)


@pytest.mark.parametrize("look", [lambda model: model, lambda model: pickle.loads(pickle.dumps(model))])
def test_signs_follow_the_last_batch(look):
    rng = np.random.default_rng(0)
    model = MatrixKrasulina(1)
    X = rng.normal(size=(2000, 1)) * [2, -2, 0] + rng.normal(size=(2000, 3))
    axes = [look(model.partial_fit(batch)).components_[0] for batch in np.split(X, 100)]
    # The largest entry changes its place, so making it positive would flip the axis.
    assert {np.abs(axis).argmax() for axis in axes} == {0, 1}
    assert min(before @ after for before, after in pairwise(axes)) > 0.9


# Accuracy


@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer", "diabetes", "linnerud", "digits"])
@pytest.mark.parametrize("prepare", [np.asarray, scale])
def test_is_exact_on_scikit_learns_data(name, prepare):
    X = prepare(getattr(datasets, f"load_{name}")().data)
    for k in {1, min(5, X.shape[1]), min(10, X.shape[1])}:
        assert error(MatrixKrasulina(k).fit(X), X) < 1e-18
        assert error(streamed(MatrixKrasulina(k), X, 100), X) < 1e-18


@pytest.mark.parametrize("name", ["breast_cancer", "digits"])
@pytest.mark.parametrize("prepare", [np.asarray, scale])
@pytest.mark.parametrize("k", [1, 5, 10])
def test_beats_incremental_pca_on_the_same_data_in_more_dimensions(name, prepare, k):
    X = prepare(getattr(datasets, f"load_{name}")().data)
    X = X @ rotation(D)[: X.shape[1]]
    ours = MatrixKrasulina(k, random_state=0)
    theirs = IncrementalPCA(k)
    assert error(streamed(ours, X, 100), X) < error(streamed(theirs, X, 100), X)
    assert error(ours.fit(X), X) < 1e-9


@pytest.mark.parametrize("is_rotated", [False, True])
@pytest.mark.parametrize("deviations", [np.r_[1e9, 1e4, DEVIATIONS[:-2]], 100.0 ** -np.arange(D)])
def test_small_components_are_found_beside_huge_ones(deviations, is_rotated):
    X = np.random.default_rng(0).normal(size=(1000, D)) * deviations
    X = X @ rotation(D) if is_rotated else X[:, ::-1]
    model = fitted(X, k=5)
    assert error(model, X) < 1e-9
    assert_allclose(model.singular_values_, exact(X, 5).singular_values_, rtol=1e-6)
    assert error(fitted(X, "partial_fit", k=5), X) < 1e-3


@both_methods
@pytest.mark.parametrize("d", [3, D])
def test_is_exact_pca_on_data_of_rank_k(method, d):
    X = gaussian(500, np.pad([5000.0, 1.0], (0, d - 2)))
    model = fitted(X, method, k=2)
    assert error(model, X) < 1e-22
    assert_allclose(model.explained_variance_, exact(X, 2).explained_variance_, rtol=1e-10)
    assert_allclose(model.inverse_transform(model.transform(X)), X, atol=1e-9)


def test_data_of_rank_k_are_recovered_after_a_constant_start():
    X = np.zeros((400, D))
    X[200:, -30:] = gaussian(200, DEVIATIONS[:30])
    assert error(fitted(X, "partial_fit", k=30), X) < 1e-22


def test_a_direction_orthogonal_to_all_before_it_is_noticed():
    X = np.zeros((400, D))
    half = gaussian(100, DEVIATIONS[:-1])
    X[:200, :-1] = np.vstack([half, -half])
    X[200:, -1] = np.tile([50, -50], 100)
    assert error(fitted(X, "partial_fit", k=1), X) < 1e-12


def test_a_sorted_stream_is_learnt_better_than_by_incremental_pca():
    X = gaussian(2000)
    X = X[np.argsort(X @ rotation(D)[0])]
    assert error(fitted(X, "partial_fit"), X) < error(streamed(IncrementalPCA(3), X, 100), X) / 10


@both_methods
@pytest.mark.parametrize(("unit", "offset"), [(1e-200, 0), (1e-120, 0), (1e150, 0), (1, 2.0**40)])
def test_units_and_offset_do_not_matter(method, unit, offset):
    X = np.round(gaussian(500) * 1024) / 1024  # so that adding the offset rounds nothing
    plain = fitted(X, method)
    moved = fitted(X * unit + offset, method)
    assert_allclose(moved.components_, plain.components_, atol=1e-10)
    assert_allclose(moved.singular_values_, plain.singular_values_ * unit, rtol=1e-10)
    assert_allclose(moved.explained_variance_ratio_, plain.explained_variance_ratio_, rtol=1e-10)
    assert_allclose(moved.var_, plain.var_ * unit**2, rtol=1e-10)


@pytest.mark.parametrize("gap", [1e-2, 1e-7])
def test_fit_converges_across_a_small_gap_in_a_flat_spectrum(gap):
    X = with_singular_values(np.r_[3, 2, 1 + gap, np.linspace(1, 0.8, D - 3)])
    assert error(fitted(X), X) < 1e-9


def test_fit_converges_when_its_search_space_fills_all_the_features():
    X = gaussian(300, np.ones(D))
    assert error(fitted(X, k=40), X) < 1e-9


@pytest.mark.parametrize("values", [np.ones(D), np.r_[3, 2, 1, 1, np.linspace(0.9, 0.5, D - 4)]])
def test_fit_converges_where_eigenvalues_tie(values):
    assert_allclose(fitted(with_singular_values(values)).singular_values_, values[:3], rtol=1e-12)


@pytest.mark.parametrize("n_passes", [1, 3])
def test_fit_warns_when_its_passes_run_out_and_its_variances_are_still_exact(n_passes):
    X = gaussian(500, np.ones(D))
    with pytest.warns(ConvergenceWarning, match=f"n_passes={n_passes}"):
        model = fitted(X, n_passes=n_passes)
    assert error(model, X) > 1e-6
    assert_allclose(np.cov(model.transform(X).T), np.diag(model.explained_variance_), atol=1e-12)


def test_partial_fit_goes_on_from_fit():
    X = gaussian(800)
    model = fitted(X[:400]).partial_fit(X[400:])
    assert model.n_samples_seen_ == len(X)
    assert_allclose(model.var_, X.var(axis=0), rtol=1e-12)
    assert error(model, X) < error(fitted(X[:400]), X) / 100


# The interface of IncrementalPCA


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@both_methods
def test_has_every_attribute_method_and_argument_of_incremental_pca_but_copy(method):
    X = pd.DataFrame(gaussian(100)).add_prefix("x")
    ours, theirs = fitted(X, method), IncrementalPCA(3).fit(X)
    public = {name for name in dir(theirs) if not name.startswith("_")} - {"copy"}
    assert {name for name in dir(ours) if not name.startswith("_")} == public | {"n_passes", "random_state"}
    for name in public:
        our_member, their_member = getattr(ours, name), getattr(theirs, name)
        if callable(their_member):
            assert list(inspect.signature(our_member).parameters) == list(
                inspect.signature(their_member).parameters
            )
        else:
            assert np.shape(our_member) == np.shape(their_member)


@both_methods
@pytest.mark.parametrize(("batch_size", "expected"), [(100, 100), (None, 1024), (1, 15)])
def test_the_fitted_batch_size_is_the_length_of_a_step(method, batch_size, expected, monkeypatch):
    lengths = []
    with_block = sketch.Sketch.with_block

    def measured(self, rows):
        lengths.append(rows.shape[0])
        return with_block(self, rows)

    monkeypatch.setattr(sketch.Sketch, "with_block", measured)
    model = fitted(gaussian(1100), method, batch_size=batch_size)
    assert model.batch_size_ == lengths[0] == expected


def test_input_is_checked_whatever_check_input_says():
    X = gaussian(200)
    model = MatrixKrasulina(3, random_state=1, batch_size=100).partial_fit(X, check_input=False)
    assert_array_equal(model.components_, fitted(X, "partial_fit").components_)
    with pytest.raises(ValueError, match="NaN"):
        model.partial_fit(X * np.nan, check_input=False)


def test_passes_scikit_learns_checks():
    results = check_estimator(MatrixKrasulina())
    assert "passed" in {result["status"] for result in results}


@pytest.mark.parametrize(("method", "n", "d"), [("fit", 500, D), ("fit", 40, D), ("partial_fit", 250, 9)])
def test_attributes_and_whitening_are_those_of_exact_pca(method, n, d):
    X = gaussian(n, DEVIATIONS[:d])
    model = fitted(X, method, whiten=True)
    reference = exact(X, whiten=True)
    for name in STATISTICS:
        assert_allclose(getattr(model, name), getattr(reference, name), rtol=1e-9)
    assert_allclose(model.var_, X.var(axis=0), rtol=1e-12)
    white = reference.transform(X)
    assert_allclose(model.transform(X), white, atol=1e-4)
    assert_allclose(model.inverse_transform(white), reference.inverse_transform(white), atol=1e-4)
    assert_allclose(model.get_covariance(), exact(X).get_covariance(), atol=1e-5)
    assert_allclose(model.get_precision() @ model.get_covariance(), np.eye(d), atol=1e-10)


def test_the_variances_of_a_stream_add_up():
    assert_allclose(fitted([[2], [2], [2], [2], [7]], "partial_fit", k=1).explained_variance_, 5)
    assert_allclose(fitted(gaussian(250), "partial_fit", k=D).explained_variance_ratio_.sum(), 1)
    X = gaussian(500, np.ones(D))
    model = fitted(X, "partial_fit")
    assert np.all(model.explained_variance_ <= model.transform(X).var(axis=0, ddof=1))
    assert_allclose(np.trace(model.get_covariance()), X.var(axis=0, ddof=1).sum())


@both_methods
@pytest.mark.parametrize("n", [30, 200])
def test_none_keeps_every_component(method, n):
    X = gaussian(n)
    model = fitted(X, method, k=None)
    assert model.n_components_ == min(n, D)
    assert_allclose(model.inverse_transform(model.transform(X)), X, atol=1e-12)
    assert model.partial_fit(X[:1]).components_.shape == (min(n, D), D)


@both_methods
@pytest.mark.parametrize(
    ("X", "rank"), [(np.full((250, D), 0.1), 0), (gaussian(1), 0), (gaussian(2), 1), (gaussian(3)[:, :5], 2)]
)
def test_components_beyond_the_rank_have_no_variance(method, X, rank):
    model = fitted(X, method, k=4, whiten=True)
    assert_allclose(model.components_ @ model.components_.T, np.eye(4), atol=1e-14)
    assert_allclose(model.explained_variance_[rank:], 0, atol=1e-28)
    assert_allclose(model.explained_variance_ratio_.sum(), min(rank, 1))
    assert_allclose(model.transform(X)[:, rank:], 0, atol=1e-13)


@both_methods
@pytest.mark.parametrize(
    "convert",
    [np.uint8, np.float16, np.float32, pd.DataFrame, np.ndarray.tolist, sparse.csc_matrix, sparse.coo_array],
)
def test_the_type_of_the_data_does_not_matter(method, convert):
    X = np.round(np.maximum(gaussian(250) - 3, 0) * 200)
    plain = fitted(X, method)
    converted = fitted(convert(X), method)
    assert_allclose(converted.transform(convert(X)), plain.transform(X), atol=1e-8)
    assert_allclose(converted.var_, X.var(axis=0), rtol=1e-12)


def test_sparse_rows_may_repeat_entries_hold_a_huge_offset_and_mix_with_dense_ones():
    X = np.round(np.maximum(gaussian(250) - 3, 0) * 200)
    X[:, 0] += 2.0**48
    stored = sparse.csr_array(X / 2)
    twice = sparse.csr_array((stored.data.repeat(2), stored.indices.repeat(2), 2 * stored.indptr))
    model = fitted(twice[:130], "partial_fit").partial_fit(X[130:])
    plain = fitted(X, "partial_fit")
    assert_allclose(model.components_, plain.components_, atol=1e-10)
    assert_allclose(model.var_, plain.var_, rtol=1e-12)


@both_methods
def test_sparse_rows_are_never_made_dense(method):
    n, d = 2000, 10_000
    rng = np.random.default_rng(0)
    X = sparse.hstack([rng.normal(size=(n, 1)), sparse.random_array((n, d), density=1e-3, rng=rng)]).tocsr()
    dense_bytes = 8 * n * d
    assert peak_bytes(lambda: fitted(X, method, k=1, batch_size=None).transform(X)) < dense_bytes / 8


@both_methods
def test_dense_rows_are_never_copied_whole(method):
    X = gaussian(20_000).astype(np.float32)
    assert peak_bytes(lambda: fitted(X, method, batch_size=None).components_) < X.nbytes / 2


# Refusals


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("n_components", 0),
        ("n_components", D + 1),
        ("n_components", 0.9),
        ("n_passes", 0),
        ("batch_size", 0),
        ("whiten", "no"),
    ],
)
def test_a_bad_parameter_is_named(key, value):
    with pytest.raises((ValueError, TypeError), match=key):
        MatrixKrasulina(**{key: value}).fit(gaussian(10))


@both_methods
@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda X: X * 1e200, "rescale"),
        (lambda X: np.vstack([X, X[:1] * np.nan]), "NaN"),
        (lambda X: sparse.csr_array(X * np.inf), "infinity"),
        (lambda X: [[None] * D], "NaN"),
        (lambda X: X[:, :2], "features"),
        (lambda X: pd.DataFrame(X[:, :2], columns=["a", "b"]), "features"),
    ],
)
@pytest.mark.filterwarnings("ignore:X has feature names")
def test_a_refused_call_changes_nothing(method, spoil, cause):
    X = gaussian(250)
    model = fitted(X[:120], "partial_fit")
    unfitted = MatrixKrasulina(3)
    for refusing in (model, unfitted):
        before = dict(vars(refusing))
        with pytest.raises(ValueError, match=cause):
            getattr(refusing, method)(spoil(X))
        assert vars(refusing) == before
    assert_array_equal(model.partial_fit(X[120:]).components_, fitted(X, "partial_fit").components_)
    with pytest.raises(NotFittedError):
        unfitted.transform(X)


def test_a_stream_keeps_its_number_of_components():
    with pytest.raises(ValueError, match="n_components was 3"):
        fitted(gaussian(20)).set_params(n_components=2).partial_fit(gaussian(20))


def test_a_singular_covariance_has_no_precision():
    with pytest.raises(ValueError, match="no inverse"):
        fitted(np.ones((5, 4))).get_precision()


def import_without_scikit_learn(module):
    script = f"import sys; sys.modules['sklearn'] = None; import {module}"
    return subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)


def test_without_scikit_learn_the_extra_is_named():
    result = import_without_scikit_learn("krasulina_core.estimator")
    assert "matrix-krasulina[sklearn]" in result.stderr.splitlines()[-1]


def test_the_rest_of_the_core_needs_no_scikit_learn():
    result = import_without_scikit_learn("krasulina_core, krasulina_core.compatibility")
    assert result.returncode == 0, result.stderr
