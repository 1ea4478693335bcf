"""The three measures of xxᵀ − Σ, against dense decompositions of every atom and against Monte Carlo."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

from krasulina_core import Sampler
from krasulina_core.data import moments
from krasulina_core.data.atoms import Atoms
from krasulina_core.data.dataset import DataSet
from krasulina_core.data.laws import LAWS, Gaussian, Signs, Sphere, Spikes
from krasulina_core.data.sampler import SampledLaw
from krasulina_core.data.spectrum import Spectrum

SPECTRA = [[3, 1], [2, 2], [1, 1, 1, 1], [5, 5, 1], [9, 1, 1, 0, 0], [1, 0.9, 0.5, 0.1, 0.01, 1e-4]]


def measures(law):
    return [law.moments.matrix_variance, law.moments.deviation, law.moments.mean_square_deviation]


def differences(points, covariance):
    return points[:, :, None] * points[:, None, :] - covariance


def norms(matrices):
    return np.abs(np.linalg.eigvalsh(matrices)).max(axis=-1)


def enumerated(points, weights):
    """The three measures from their definitions, in whatever basis the points are given."""
    each = differences(points, (points.T * weights) @ points)
    variance = np.tensordot(weights, each @ each, axes=1)
    return [norms(variance), norms(each).max(), weights @ norms(each) ** 2]


@pytest.mark.parametrize("eigenvalues", SPECTRA)
@pytest.mark.parametrize("kind", [Signs, Spikes])
def test_a_built_in_finite_law_agrees_with_its_atoms(kind, eigenvalues):
    law = kind(Spectrum.of(eigenvalues, k=1))
    assert_allclose(measures(law), enumerated(*law.atoms()), rtol=1e-12)


def test_atoms_agree_with_dense_decompositions():
    rng = np.random.default_rng(0)
    for _ in range(200):
        d = rng.integers(1, 7)
        count = rng.integers(2, 10)
        points = rng.standard_normal((count, d)) * 10 ** rng.uniform(-1, 1, (count, 1))
        weights = rng.dirichlet(np.ones(count))
        assert_allclose(measures(Atoms.of(points, weights, k=1)), enumerated(points, weights), rtol=1e-10)


@pytest.mark.parametrize("tilt", [0, 1e-17, 1e-12, 1e-8, 1e-4])
@pytest.mark.parametrize("eigenvalues", [[4, 2, 1], [2, 2, 1], [4, 1, 1], [1 + 1e-15, 1, 1]])
def test_each_norm_is_right_for_points_on_or_near_the_axes(eigenvalues, tilt):
    # There the secular equation has poles of little or no weight, and its root may be next to one.
    eigenvalues = np.array(eigenvalues, dtype=float)
    grid = [tilt, 0.5, 1, math.sqrt(2), math.sqrt(3), 3]
    points = np.array(np.meshgrid(grid, grid, grid)).reshape(3, -1).T.copy()
    found = moments._deviation_norms(points, points[:, 0] ** 2 - eigenvalues[0], eigenvalues)
    assert_allclose(found, norms(differences(points, np.diag(eigenvalues))), rtol=1e-13)


def test_a_data_set_agrees_with_its_rows_across_chunks(monkeypatch):
    monkeypatch.setattr(moments, "CHUNK_VALUES", 64)
    rng = np.random.default_rng(1)
    rows = rng.standard_t(5, (301, 4)) @ rng.standard_normal((4, 6))
    rows -= rows.mean(axis=0)
    law = DataSet.of(rows.astype(np.float32).astype(np.float64), k=2)
    # The two axes that hold only the rounding to float32 are no part of the law.
    assert law.spectrum.rank == 4
    assert law.remainder > 0
    assert_allclose(measures(law), enumerated(rows, np.full(301, 1 / 301)), rtol=1e-5)


@pytest.mark.parametrize("eigenvalues", [[2], *SPECTRA])
@pytest.mark.parametrize("kind", [Sphere, Gaussian])
def test_a_continuous_law_agrees_with_monte_carlo(kind, eigenvalues):
    law = kind(Spectrum.of(eigenvalues, k=1))
    count = 20_000
    each = differences(law.sample(np.random.default_rng(2), count), np.diag(law.spectrum.eigenvalues))

    def assert_is_mean(exact, values):
        assert abs(values.mean() - exact) <= 4.5 * values.std() / math.sqrt(count) + 1e-12

    # By symmetry E(xxᵀ − Σ)² is diagonal.
    diagonals = np.square(each).sum(axis=-1)
    assert_is_mean(law.moments.matrix_variance, diagonals[:, diagonals.mean(axis=0).argmax()])

    is_isotropic = len(set(law.spectrum.eigenvalues)) == 1
    if is_isotropic or (kind is Sphere and law.spectrum.rank == 2):
        assert_is_mean(law.moments.mean_square_deviation, norms(each) ** 2)
    else:
        assert math.isnan(law.moments.mean_square_deviation)

    if kind is Gaussian:
        assert law.moments.deviation == math.inf
    else:
        longest = math.sqrt(law.b) * np.eye(1, law.spectrum.rank)
        reached = norms(differences(longest, np.diag(law.spectrum.eigenvalues)))[0]
        assert law.moments.deviation == pytest.approx(reached)
        assert norms(each).max() <= law.moments.deviation + 1e-12


def test_signs_at_a_rank_with_too_many_atoms_to_list():
    eigenvalues = 1 / np.arange(1, 301)
    law = Signs(Spectrum.of(eigenvalues, k=3))
    each = differences(law.sample(np.random.default_rng(3), 2), np.diag(eigenvalues))
    assert_allclose(norms(each), law.moments.deviation, rtol=1e-12)
    assert Signs(Spectrum.of(np.ones(2048), k=1)).moments.deviation == 2047


def test_every_measure_is_exactly_zero_where_the_outer_product_is_constant():
    spectrum = Spectrum.of([0.3, 0, 0], k=1)
    point = np.array([0.1, 0.7, -1.3])
    laws = [
        *(kind(spectrum) for kind in (Signs, Spikes, Sphere)),
        Atoms.of(np.array([point, -point]), np.array([0.3, 0.9]), k=1),
        Atoms.with_spectrum(np.array([[0.7], [-0.7], [0.7]]), np.array([0.1, 0.2, 0.4]), spectrum),
        DataSet.of(np.tile([point, -point], (5000, 1)), k=1),
    ]
    assert [measures(law) for law in laws] == [[0, 0, 0]] * len(laws)


@pytest.mark.parametrize("small", [1e-10, 1e-40, 1e-200])
def test_the_digits_are_kept_near_rank_one(small):
    spectrum = Spectrum.of([1, small], k=1)
    signs = Signs(spectrum)
    for law in (signs, Atoms(spectrum, *signs.atoms())):
        assert_allclose(measures(law), [small, math.sqrt(small), small], rtol=1e-13)
    assert_allclose(measures(Spikes(spectrum)), [small, 1, small], rtol=1e-13)


@pytest.mark.parametrize("scale", [1e-120, 1e120])
def test_the_measures_scale_with_the_data(scale):
    points = np.random.default_rng(4).standard_normal((5, 2))

    def all_measures(scale):
        spectrum = Spectrum.of([3 * scale, scale], k=1)
        laws = [
            *(kind(spectrum) for kind in LAWS.values()),
            Atoms.with_spectrum(points, np.ones(5), spectrum),
        ]
        return np.array([measures(law) for law in laws])

    assert_allclose(all_measures(scale), all_measures(1) * [scale**2, scale, scale**2], rtol=1e-12)


def test_a_sampler_gives_none():
    sampler = Sampler(sample=lambda rng, n: rng.choice([-1.0, 1.0], (n, 2)), covariance=[1, 1], b=2)
    assert np.isnan(measures(SampledLaw.of(sampler, 1, np.random.default_rng(5)))).all()
