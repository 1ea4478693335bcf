"""Laws and starts have exactly the properties that the bounds are computed from."""

from itertools import product

import numpy as np
import pytest
from core_oracles import ERRORS, assert_mean, distance_to_axes, law_of
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from krasulina_core import Sampler
from krasulina_core.data.dataset import DataSet
from krasulina_core.data.laws import LAWS
from krasulina_core.data.sampler import SampledLaw
from krasulina_core.data.spectrum import Spectrum, flat_tail
from krasulina_core.data.starts import BasinStart, GaussianStart, overlap_draws
from krasulina_core.errors import InputError
from krasulina_core.kernels import generators
from krasulina_core.simulation.streams import Streams

EIGENVALUES = np.array([2, 0.8, 0.3, 0.1])
# A test of a distribution errs as rarely as a test of a mean.
LEVEL = 2 * stats.norm.sf(ERRORS)


def skewed_rows():
    rng = np.random.default_rng(0)
    return rng.exponential(size=(50, 4)) @ rng.normal(size=(4, 6)) + 7


def any_law(name):
    if name == "rows":
        return DataSet.of(skewed_rows(), 2)
    return law_of([*EIGENVALUES, 0, 0], 2, LAWS[name])


@pytest.mark.parametrize("name", [*LAWS, "rows"])
def test_samples_have_the_stated_moments(name):
    law = any_law(name)
    x = law.sample(np.random.default_rng(0), 100_000)
    assert_mean(x, 0)
    # The allowance is for rounding in sums of 100,000 equal numbers.
    assert_mean(x[:, :, None] * x[:, None, :], np.diag(law.spectrum.eigenvalues), allowance=1e-10)
    assert_mean(np.square(x[:, :2, None] * x[:, None, :]), law.fourth_moments(), allowance=1e-10)
    assert_mean(x[1:] * x[:-1], 0)


@pytest.mark.parametrize(("name", "b"), [("signs", 3.2), ("spikes", 3.2), ("sphere", 8.0)])
def test_b_is_reached_and_never_passed(name, b):
    law = any_law(name)
    largest = np.square(law.sample(np.random.default_rng(0), 100_000)).sum(axis=1).max()
    assert law.b == pytest.approx(b)
    assert 0.99 * b < largest <= b * (1 + 1e-14)


def test_gaussian_samples_have_no_bound():
    assert any_law("gaussian").b == np.inf


@pytest.mark.parametrize("name", ["signs", "sphere", "spikes"])
def test_the_bounded_laws_coincide_on_rank_one_data(name):
    assert_allclose(np.abs(law_of([4, 0], 1, LAWS[name]).sample(np.random.default_rng(0), 100)), 2)


@pytest.mark.parametrize("name", [*LAWS, "rows"])
def test_more_samples_begin_with_the_same_ones(name):
    few = any_law(name).sample(np.random.default_rng(0), 71)
    many = any_law(name).sample(np.random.default_rng(0), 200)
    assert_array_equal(few, many[:71])


def test_a_data_set_takes_its_constants_from_its_centred_rows():
    centred = skewed_rows() - skewed_rows().mean(axis=0)
    law = any_law("rows")
    assert (law.spectrum.d, law.spectrum.rank) == (6, 4)
    assert_allclose(law.spectrum.eigenvalues, np.linalg.svd(centred)[1][:4] ** 2 / 50)
    assert_allclose(law.rows @ law.rows.T, centred @ centred.T, atol=1e-10)
    assert law.b == pytest.approx(np.square(centred).sum(axis=1).max())


def test_a_spectrum_is_sorted_and_keeps_its_zeros_as_dimensions():
    spectrum = Spectrum.of([0, 3, 12, 4], 2)
    assert (spectrum.d, spectrum.rank, spectrum.lambda_1, spectrum.lambda_k) == (4, 3, 12, 4)
    assert (spectrum.gap, spectrum.trace, spectrum.frobenius) == (1, 19, 13)
    assert Spectrum.of([0, 3, 12, 4], 3).gap == 3
    assert_allclose(flat_tail(5, 3, condition=4, tail=0.2).eigenvalues, [1, 0.5, 0.25, 0.05, 0.05])


def tilted_signs(rng, n):
    return rng.choice([-1.0, 1.0], (n, 2)) @ [[1.2, 1.6], [-0.8, 0.6]]


TILTED_COVARIANCE = np.array([[2.08, 1.44], [1.44, 2.92]])


def test_a_users_law_is_turned_into_its_eigenbasis():
    rng = np.random.default_rng(0)
    law = SampledLaw.of(Sampler(sample=tilted_signs, covariance=TILTED_COVARIANCE, b=5), 1, rng)
    assert_allclose(law.spectrum.eigenvalues, [4, 1])
    assert_allclose(np.abs(law.sample(rng, 600)), np.tile([2, 1], (600, 1)))


@pytest.mark.parametrize(
    ("covariance", "b", "message"),
    [
        (TILTED_COVARIANCE, 4.9, "above the declared b"),
        (1.2 * TILTED_COVARIANCE, 5, "the declared covariance has"),
        ([2.08, 2.92], 5, "the declared covariance has"),
        ([[1, 2], [2, 1]], 5, "negative eigenvalue"),
        ([[1, 1], [0, 1]], 5, "symmetric"),
        ([1, 1, 1], 5, "must have 3 columns"),
    ],
)
def test_a_users_law_with_wrong_constants_is_refused(covariance, b, message):
    with pytest.raises(InputError, match=message):
        SampledLaw.of(Sampler(sample=tilted_signs, covariance=covariance, b=b), 1, np.random.default_rng(0))


@pytest.mark.parametrize("d", range(1, 8))
def test_a_basin_start_is_at_its_distance_for_every_shape(d):
    rng = np.random.default_rng(0)
    for k in range(1, d + 1):
        for rows, rank, share in product(range(k, d + 1), range(k, d + 1), [0, 0.3, 1]):
            distance = share * min(k, d - rows)
            W = BasinStart(rows, distance).draw(rng, Spectrum(np.ones(rank), d, k))
            assert W.shape == (rows, min(d, rank + rows))
            assert np.abs(W @ W.T - np.eye(rows)).max() < 1e-13
            assert abs(distance_to_axes(W, k) - distance) < 1e-13


@pytest.mark.parametrize(("d", "rows", "rank"), [(2, 1, 1), (9, 3, 2), (6, 4, 6), (10**6, 2, 1)])
def test_a_gaussian_starts_overlap_has_the_beta_law(d, rows, rank):
    rng = np.random.default_rng(0)
    beta = stats.beta(rows / 2, (d - rows) / 2)
    starts = np.array([GaussianStart(rows).draw(rng, Spectrum(np.ones(rank), d, 1)) for _ in range(2000)])
    assert stats.kstest(1 - distance_to_axes(starts, 1), beta.cdf).pvalue > LEVEL
    assert stats.kstest(overlap_draws(rng, d, 1, rows, 20_000), beta.cdf).pvalue > LEVEL


@pytest.mark.parametrize(("d", "k", "rows"), [(12, 3, 5), (5, 3, 4), (9, 3, 3)])
def test_overlap_draws_have_the_law_of_whole_gaussian_matrices(d, k, rows):
    rng = np.random.default_rng(0)
    frames = np.linalg.qr(rng.normal(size=(10_000, d, rows))).Q.mT
    whole = k - distance_to_axes(frames, k)
    drawn = overlap_draws(rng, d, k, rows, 10_000)
    assert stats.ks_2samp(drawn, whole).pvalue > LEVEL
    assert_mean(drawn, k * rows / d)


@pytest.mark.parametrize("name", [*LAWS, "rows"])
def test_compiled_draws_are_numpys_bit_for_bit(name):
    # About 1e6 normals, of which some hundreds come from the ziggurat's tail.
    streams = Streams(11).child("any")
    ids = np.array([0, 77, 2**40])
    seek = streams.seeker("samples")
    for rank in [*range(1, 19), 100, generators.EINSUM_BUFFER, generators.EINSUM_BUFFER + 5]:
        if name == "rows":
            law = DataSet(Spectrum(np.ones(1), 1, 1), np.ones((rank, 1)), 0.0)
        else:
            law = law_of(np.linspace(2, 1, rank), 1, LAWS[name])
        for segment, steps in [(0, 1), (10**9, law.segment_steps)]:
            expected = np.array([law.draw(seek(trial, segment), steps) for trial in ids.tolist()])
            drawn = law.draw_block(streams.block_seeker("samples")(ids, segment), steps)
            assert_array_equal(drawn.view(np.uint64), expected.view(np.uint64))


def test_compiled_row_numbers_reject_the_words_that_numpy_rejects():
    count = 3 * 2**30  # a quarter of the words are rejected
    draws = np.empty((1, 101, 1))
    generators.row_numbers(Streams(0).block_seeker("rows")(np.arange(1), 0), count, draws)
    assert_array_equal(draws.ravel(), Streams(0).generator("rows").integers(count, size=101))
