"""Models that version 0.1.0 pickled (see write.py) load, transform and go on learning."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.decomposition import PCA

from krasulina_core import subspace_distance

pytestmark = pytest.mark.parametrize("method", ["fit", "partial_fit"])
SAVED = dict(np.load(Path(__file__).with_name("transformed.npz")))


def load(method):
    return pickle.loads(Path(__file__).with_name(f"{method}.pickle").read_bytes())


def test_transforms_to_the_same_numbers(method):
    for model in (load(method), pickle.loads(pickle.dumps(load(method)))):
        assert_allclose(model.transform(SAVED["X"]), SAVED[method], atol=1e-13)
        assert_allclose(model.singular_values_**2 / 199, model.explained_variance_)
        assert (model.n_components_, model.n_samples_seen_, model.batch_size_) == (2, 200, 1024)


def test_what_was_not_saved_is_not_made_up(method):
    model = load(method)
    assert np.isnan([*model.var_, *model.explained_variance_ratio_, model.noise_variance_]).all()


def test_goes_on_learning(method):
    new = np.random.default_rng(1).normal(size=(3000, 6)) * [5, 3, 1, 0.5, 0.5, 0.5] + 10
    X, model = np.vstack([SAVED["X"], new]), load(method)
    exact, before = PCA(2, svd_solver="full").fit(X), model.components_
    model.partial_fit(new)
    assert model.n_samples_seen_ == len(X)
    assert_allclose(model.mean_, X.mean(axis=0), rtol=1e-13)
    errors = [subspace_distance(axes, exact.components_) for axes in (before, model.components_)]
    assert errors[1] < errors[0] / 100
    assert np.all(np.vecdot(before, model.components_) > 0.9)

    # The old rows are a sixteenth of all, and their variances have a relative standard error of √(2/200).
    tolerance = 4 * np.sqrt(2 / 200) / 16
    assert_allclose(model.var_, X.var(axis=0), rtol=tolerance)
    assert_allclose(model.explained_variance_, exact.explained_variance_, rtol=tolerance)
    assert_allclose(model.explained_variance_ratio_, exact.explained_variance_ratio_, rtol=tolerance)


def test_can_be_cloned_and_fitted_anew(method):
    assert_array_equal(
        clone(load(method)).fit(SAVED["X"]).components_, load(method).fit(SAVED["X"]).components_
    )
