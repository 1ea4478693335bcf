"""The metric `unexplained`, against its definition in exact fractions, and in each way that a run can use it."""

import math
import pickle
from dataclasses import replace
from fractions import Fraction
from itertools import combinations

import numpy as np
import pytest
from core_oracles import assert_mean, frame_of, judge, law_of, problem_of, setting_of, simulate
from numpy.testing import assert_allclose

from krasulina_core import Hypothesis, MeanBound, TailBound
from krasulina_core.algorithms.krasulina import Oja
from krasulina_core.data.spectrum import Spectrum
from krasulina_core.data.starts import GaussianStart, TiltedStart
from krasulina_core.metrics import UNEXPLAINED, Angles, Position
from krasulina_core.schedules import Constant
from krasulina_core.simulation import particles
from krasulina_core.verification.paths import Mean

NOISY = law_of([4, 2, 1, 0.5], 2)


def by_fractions(rows, eigenvalues):
    """1 − tr(PΣ)/(λ₁ + … + λₖ) for the span of the rows, by Gram–Schmidt with no rounding."""
    exact = np.vectorize(Fraction, otypes=[object])
    eigenvalues = exact(np.array(eigenvalues, dtype=float))
    orthogonal = []
    for row in exact(rows):
        for earlier in orthogonal:
            row = row - earlier * (row @ earlier) / (earlier @ earlier)
        orthogonal.append(row)
    explained = sum((row * row) @ eigenvalues / (row @ row) for row in orthogonal)
    return float(1 - explained / eigenvalues[: len(rows)].sum())


def measured(frames, spectrum, eigenvectors=None):
    return UNEXPLAINED.of(Angles.at(Position(frames, spectrum, eigenvectors)))


@pytest.mark.parametrize("tilt", [1e3, 1, 1e-8, 1e-20, 1e-120])
@pytest.mark.parametrize(
    ("eigenvalues", "k"),
    [
        ([2, 1, 0], 1),
        ([7, 3, 2, 1, 0.5, 0, 0], 3),
        ([5, 3, 2, 1], 3),
        ([1, 1, 0, 0, 0], 2),
        ([1, 1e-9, 1e-10, 0], 2),
        ([1 + 2e-12, 1 + 1e-12, 1, 1], 2),
        ([3e-200, 2e-200, 1e-200], 2),
    ],
)
def test_it_keeps_its_digits_at_any_size(eigenvalues, k, tilt):
    rng = np.random.default_rng(0)
    rows = rng.standard_normal((k, len(eigenvalues)))
    rows[:, k:] *= tilt
    frame = np.linalg.solve(np.linalg.cholesky(rows @ rows.T), rows) if tilt < 1 else frame_of(rows)
    expected = by_fractions(frame, eigenvalues)
    assert_allclose(measured(frame[None], Spectrum.of(eigenvalues, k)), expected, rtol=1e-10)


def test_a_tiny_error_in_the_weakest_direction_is_not_hidden_by_a_strong_one():
    eigenvalues = [1e6, 1, 0.5]
    turn = np.array([[0.6, 0.8], [-0.8, 0.6]])
    frame = turn @ np.array([[1, 0, 0], [0, 1, 1e-17]])
    assert_allclose(measured(frame[None], Spectrum.of(eigenvalues, 2)), 0.5e-34 / (1e6 + 1), rtol=1e-12)


def test_it_is_the_same_in_a_random_basis():
    rng = np.random.default_rng(1)
    eigenvalues = [4, 2, 1, 0, 0, 0]
    frame = frame_of(rng.standard_normal((2, 6)))
    basis = frame_of(rng.standard_normal((6, 6)))
    found = measured((frame @ basis)[None], Spectrum.of(eigenvalues, 2), basis[:3])
    assert_allclose(found, by_fractions(frame, eigenvalues), rtol=1e-12)


@pytest.mark.parametrize("eigenvalues", [[4, 2, 1], [4, 3, 2, 1], [4, 2, 1, 0], [4, 2, 0, 0, 0], [4, 2]])
def test_its_ceilings_are_reached_and_never_passed(eigenvalues):
    spectrum = Spectrum.of(eigenvalues, 2)
    d = spectrum.d
    on_axes = [by_fractions(np.eye(d)[list(pair)], eigenvalues) for pair in combinations(range(d), 2)]
    assert_allclose(measured(np.eye(d)[None, -2:], spectrum), on_axes[-1])
    assert UNEXPLAINED.ceiling(spectrum) == pytest.approx(max(on_axes))
    assert not UNEXPLAINED.is_unbounded(spectrum)

    radius = 0.3
    in_basin = UNEXPLAINED.ceiling(spectrum, radius)
    worst = np.eye(2, d)
    worst[0, [0, -1]] = math.sqrt(1 - radius), math.sqrt(radius)
    assert in_basin == pytest.approx(by_fractions(worst, eigenvalues))

    rng = np.random.default_rng(2)
    frames = np.array([frame_of(np.eye(2, d) + 0.3 * rng.standard_normal((2, d))) for _ in range(500)])
    angles = Angles.at(Position(frames, spectrum))
    values = UNEXPLAINED.of(angles)
    assert (values <= UNEXPLAINED.at(angles.squared_sines, spectrum) + 1e-15).all()
    assert values[angles.distance <= radius].max() <= in_basin


def test_a_setting_gives_it_at_the_start():
    tilted = problem_of(NOISY, Constant(0.01), start=TiltedStart(2, 0.3, (1, 2)))
    # The first eigenvector leans towards the fourth, and the second towards the third.
    assert tilted.setting(0.1, 1).initial("unexplained") == pytest.approx((0.1 * 3.5 + 0.2 * 1) / 6)
    random = problem_of(NOISY, Constant(0.01), start=GaussianStart(2))
    largest = simulate(random, 30, [0], [UNEXPLAINED]).values(UNEXPLAINED).max()
    assert random.setting(0.1, 30).initial("unexplained") == pytest.approx(largest)
    assert math.isnan(setting_of(NOISY, rows=3).initial("unexplained"))


@pytest.mark.parametrize("options", [{}, {"rule": Oja()}])
def test_a_rotated_run_logs_the_same_values(options):
    problem = problem_of(law_of([4, 2, 1, 0, 0, 0, 0], 2), Constant(0.02), **options)
    plain = simulate(problem, 4, [0, 10, 300], [UNEXPLAINED])
    rotated = simulate(replace(problem, rotated=True), 4, [0, 10, 300], [UNEXPLAINED])
    assert_allclose(rotated.values(UNEXPLAINED), plain.values(UNEXPLAINED), rtol=1e-9)


def test_a_run_follows_it_far_under_the_rounding_of_one():
    paths = simulate(problem_of(law_of([2, 1, 0, 0], 2), Constant(0.2)), 8, [0, 600], [UNEXPLAINED])
    values, distances = paths.values(UNEXPLAINED)[:, -1], paths.distance[:, -1]
    assert 0 < paths.floors(UNEXPLAINED)[0] < values.min() <= values.max() < 1e-40
    # On rank k it is between λₖ and λ₁ times Δ/tr Σ.
    assert ((values / distances >= 1 / 3) & (values / distances <= 2 / 3)).all()


def test_a_lost_trial_counts_as_the_ceiling():
    paths = simulate(problem_of(NOISY, Constant(0.01)), 2, [0, 5], [UNEXPLAINED])
    paths.others["unexplained"][0, 1] = np.nan
    assert paths.values(UNEXPLAINED)[0, 1] == pytest.approx(1 - 1.5 / 6)


def test_particles_estimate_its_mean():
    problem = problem_of(NOISY, Constant(0.05))
    t = np.array([0, 5, 20])
    repeats = particles.estimate(problem, Mean(UNEXPLAINED), t, 64, 256)
    trials = simulate(problem, 20_000, t, [UNEXPLAINED]).moments(Mean(UNEXPLAINED))
    assert_mean(repeats, trials.mean, allowance=4 * (trials.error / trials.mean).max())


@pytest.mark.parametrize(("level", "verdict"), [(0.8, "vacuous"), (0.5, "holds"), (1e-4, "violated")])
def test_a_claim_is_judged_against_the_spectrums_own_ceiling(level, verdict):
    problem = problem_of(NOISY, Constant(0.02))
    paths = simulate(problem, 200, [0, 10, 50], [UNEXPLAINED])
    mean = MeanBound(id="mean", metric="unexplained", bound=lambda s, t: level)
    tail = TailBound(
        id="tail", metric="unexplained", threshold=lambda s, t: level, probability=lambda s, t: 0.2
    )
    assert [judge(claim, problem, paths).verdict for claim in (mean, tail)] == [verdict] * 2


def test_a_claim_in_it_assumes_k_rows_once():
    claim = MeanBound(id="mine", metric="unexplained", bound=lambda s, t: 0.5)
    stated = replace(claim, hypotheses=lambda s: [Hypothesis("k′ = k", s.rows, "==", s.spectrum.k)])
    for each in claim, stated:
        assert each.applies(setting_of(NOISY))
        assert [(h.name, h.met) for h in each.assumptions(setting_of(NOISY, rows=3))] == [("k′ = k", False)]


def test_it_stays_itself_in_a_worker():
    assert pickle.loads(pickle.dumps(UNEXPLAINED)) is UNEXPLAINED
