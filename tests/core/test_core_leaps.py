"""Leaps: each part against an exact calculation, and the whole against single steps and against closed forms."""

import math
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from krasulina_core import MeanBound, Sampler, TailBound, orthonormalise
from krasulina_core.algorithms.krasulina import CompiledKrasulina, GreedyGrouse, Oja
from krasulina_core.arrays import step_array
from krasulina_core.data.atoms import Atoms
from krasulina_core.data.dataset import DataSet
from krasulina_core.data.laws import Gaussian, Signs, Sphere, Spikes
from krasulina_core.data.noise import fully_drawn, times_noise
from krasulina_core.data.sampler import SampledLaw
from krasulina_core.data.spectrum import Spectrum
from krasulina_core.data.starts import BasinStart, GaussianStart, TiltedStart
from krasulina_core.errors import InputError
from krasulina_core.kernels import leaping
from krasulina_core.schedules import Constant, Formula, InverseTime, TwoPhase, integrate
from krasulina_core.simulation import particles
from krasulina_core.simulation.advance import advance, logged_times_of, simulate
from krasulina_core.simulation.leap_plan import (
    FEWEST_SINGLE_STEPS,
    estimated_leaps,
    leap_edges,
    with_leaps,
)
from krasulina_core.simulation.leaps import GAUSS_POINTS
from krasulina_core.simulation.problem import APPROXIMATION_ALLOWANCE, Problem
from krasulina_core.simulation.streams import Streams
from krasulina_core.simulation.trials import begin
from krasulina_core.theory import predictions
from krasulina_core.theory.theorem1 import THEOREM1
from krasulina_core.theory.theorem1_any_start import THEOREM1_ANY_START
from krasulina_core.theory.theorem1_sharp import THEOREM1_SHARP
from krasulina_core.verification.paths import Mean

SMALL = Spectrum.of([1, 0.4, 0.2], k=1)
WIDE = Spectrum.of(np.geomspace(1, 0.2, 14), k=2)
NEAR = BasinStart(1, 0.25)
# Hundreds of estimates are compared, and each may be off by this many standard errors.
ERRORS = 5


def problem_with(schedule, law=None, start=NEAR, **fields):
    return Problem(law or Signs(SMALL), start, schedule, 0.5, Streams(0), **fields)


def first_leap(problem, steps):
    return with_leaps(problem, steps).leaps_from


def formula(function):
    return Formula("mine", lambda arguments: function)


def projection(rows):
    frame = orthonormalise(rows)
    return frame.mT @ frame


def random_atoms(count=5, seed=0):
    rng = np.random.default_rng(seed)
    return Atoms.with_spectrum(rng.standard_normal((count, 3)), rng.uniform(0.2, 1, count), SMALL)


def box_law():
    half_widths = np.array([1.0, 0.6, 0.3])
    sampler = Sampler(
        sample=lambda rng, n: rng.uniform(-half_widths, half_widths, (n, 3)), covariance=half_widths**2 / 3
    )
    return SampledLaw.of(sampler, 1, np.random.default_rng(0))


# ---- The flow


@pytest.mark.parametrize("rows", [1, 2, 4])
def test_the_flow_is_the_matrix_exponential(rows):
    eigenvalues = np.array([2, 1.5, 1.5, 0.3, 0, 0])
    frames = orthonormalise(np.random.default_rng(0).standard_normal((20, rows, 6)))
    expected = projection(frames * np.exp(1.7 * eigenvalues))
    leaping.flow(frames, eigenvalues, 1.7)
    assert_allclose(frames.mT @ frames, expected, atol=1e-13)


def test_the_flow_keeps_the_slow_direction_where_the_exponential_overflows():
    # The row space of [I Z] flows to that of [I Z′], with Z′ᵢⱼ = Zᵢⱼ·exp(−h(λᵢ − λⱼ)). Only Z₂₃ survives.
    eigenvalues = np.array([1e6, 2, 1])
    mixing = np.array([[0.6, 0.8], [-0.8, 0.6]])
    frames = orthonormalise(mixing @ [[1, 0, 0.7], [0, 1, 0.5]])[None]
    leaping.flow(frames, eigenvalues, 100.0)
    assert_allclose(np.linalg.norm(frames[0, :, 2]), 0.5 * math.exp(-100), rtol=1e-9)


def test_the_flow_leaves_a_start_on_a_saddle_there():
    frames = np.array([[[0.0, 0.6, 0.8]]])
    leaping.flow(frames, np.array([3.0, 2, 1]), 1e4)
    assert_array_equal(np.abs(frames), [[[0, 1, 0]]])


# ---- The noise


@pytest.mark.parametrize(
    ("make_law", "trials"),
    [
        (lambda: Signs(SMALL), 20_000),
        (lambda: Gaussian(SMALL), 20_000),
        (lambda: Sphere(SMALL), 20_000),
        (lambda: Spikes(SMALL), 20_000),
        (lambda: Signs(WIDE), 20_000),
        (lambda: Sphere(WIDE), 20_000),
        (random_atoms, 20_000),
        (lambda: DataSet.of(np.random.default_rng(0).exponential(size=(9, 3)), k=1), 20_000),
        (box_law, 3000),
    ],
)
@pytest.mark.parametrize("n", [3, 1e20])
def test_the_noise_has_the_mean_and_covariance_of_a_sum_of_samples(make_law, trials, n):
    law = make_law()
    rank = law.spectrum.rank
    rng = np.random.default_rng(1)
    rows = rng.standard_normal((2, rank))

    states = rng.bit_generator.random_raw((trials, 4))
    drawn = times_noise(law, np.tile(rows, (trials, 1, 1)), n, states).reshape(trials, -1) / math.sqrt(n)
    x = law.sample(rng, 50_000)
    literal = ((x @ rows.T)[:, :, None] * x[:, None] - rows * law.spectrum.eigenvalues).reshape(len(x), -1)

    def second_moments(values):
        moments = values.T @ values / len(values)
        squares = np.square(values)
        return moments, (squares.T @ squares / len(values) - moments**2) / len(values)

    assert (np.abs(drawn.mean(axis=0)) < ERRORS * drawn.std(axis=0) / math.sqrt(trials)).all()
    (found, found_variance), (true, true_variance) = second_moments(drawn), second_moments(literal)
    assert (np.abs(found - true) <= ERRORS * np.sqrt(found_variance + true_variance)).all()


def test_the_wide_law_above_draws_only_some_diagonals():
    assert fully_drawn(Signs(WIDE)) < WIDE.rank


@pytest.mark.parametrize("mean", [0.0, 0.02, 3.0, 99.0])
def test_a_small_count_is_poisson(mean):
    normals = np.linspace(-5, 5, 201)[:, None]
    expected = stats.poisson.ppf(stats.norm.cdf(normals), mean) - mean
    leaping.into_excess_counts(normals, np.array([mean]))
    assert_array_equal(normals, expected)


@pytest.mark.parametrize("mean", [100.0, 1e4])
def test_a_large_count_has_poissons_first_three_moments(mean):
    points, weights = np.polynomial.hermite_e.hermegauss(8)
    counts = points[:, None].copy()
    leaping.into_excess_counts(counts, np.array([mean]))
    moments = [np.average(counts[:, 0] ** power, weights=weights) for power in (1, 2, 3)]
    assert_allclose(moments, [0, mean, mean], rtol=1e-3, atol=1e-9)


# ---- The lengths of the leaps


@pytest.mark.parametrize("schedule", [Constant(1e-5), InverseTime(3.0, 2e5), TwoPhase(1e-5, 300_001, 2.0)])
@pytest.mark.parametrize("last", [5000, 300_000, 2_000_000])
def test_the_leaps_gather_the_noise_of_fast_and_slow_directions_alike(schedule, last):
    """A direction with the gap r is left with the noise Σ ηₜ²·exp(−2r(ηₜ₊₁ + … + η_last))."""
    problem = problem_with(schedule, Signs(Spectrum.of([100, 1, 0], k=2)), BasinStart(2, 0.25))
    edges = leap_edges(problem, 1024.0, float(last))
    lengths = np.diff(edges)[:, None]
    points = edges[:-1, None] + lengths * GAUSS_POINTS
    every_step = np.arange(1024, last) + 0.5

    def noise_left(t, gap):
        return schedule.at(t) ** 2 * np.exp(-2 * gap * (schedule.total(last) - schedule.total(t)))

    for gap in 0.3, 1, 7, 40, 100:
        by_leaps = (lengths / 2 * noise_left(points, gap)).sum()
        assert by_leaps == pytest.approx(noise_left(every_step, gap).sum(), rel=APPROXIMATION_ALLOWANCE / 3)


@pytest.mark.parametrize("condition", [1, 1e3, 1e9])
def test_the_number_of_leaps_grows_slowly_with_the_condition_and_is_foreseen(condition):
    law = Signs(Spectrum.of([condition, 1, 0.5], k=2))
    problem = with_leaps(problem_with(InverseTime(4.0, 1e28), law, BasinStart(2, 0.25)), 10**32)
    edges = np.array([1024, 1e28, 1e30, 1e32])
    count = sum(len(leap_edges(problem, *edges[i : i + 2])) - 1 for i in range(3))
    assert count < 250
    assert count / 2 < estimated_leaps(problem, edges).sum() < 2 * count


# ---- Where leaps may be used


def test_single_steps_are_taken_until_the_step_is_small():
    problem = problem_with(InverseTime(4.0, 1.0), start=BasinStart(1, 0.45))
    first = first_leap(problem, 10**12)
    error_scale = problem.schedule.at(first) * 1.6 / 0.6  # η·b·λ₁/gap
    assert 1e-4 < error_scale < 2e-3

    # Up to there the paths are those of a run with no leaps.
    times = np.array([0, 100, first])
    by_leaps = simulate(with_leaps(problem, 10**12), 16, times)
    by_steps = simulate(problem, 16, times)
    assert_array_equal(by_leaps.distance, by_steps.distance)
    assert_array_equal(by_leaps.exit_step, by_steps.exit_step)
    assert by_steps.escapes


def test_a_large_first_eigenvalue_does_not_hold_leaps_back():
    law = Signs(Spectrum.of([1, 1e-4, 0], k=2))
    assert first_leap(problem_with(Constant(1e-6), law, BasinStart(2, 0.25)), 10**12) == FEWEST_SINGLE_STEPS


def test_a_longer_fall_needs_a_smaller_step():
    problem = problem_with(Constant(1e-4), Signs(Spectrum.of([1, 0], k=1)))
    assert first_leap(problem, 10**5) == FEWEST_SINGLE_STEPS
    assert first_leap(problem, 10**6) > 5 * 10**5


RARE_ATOM = Atoms.of(np.array([[1, 0], [0, 0.5], [0.7, 0.7]]), np.array([1, 1, 1e-5]), k=1)


@pytest.mark.parametrize(
    ("problem", "steps", "reason"),
    [
        (problem_with(Constant(0.01)), 10**9, "to be accurate"),
        (problem_with(formula(lambda t: np.where(t < 1e8, 1e-9, 0.01))), 10**9, "to be accurate"),
        (problem_with(Constant(1e-5), RARE_ATOM), 10**9, "rarest"),
        (problem_with(Constant(1e-5), start=BasinStart(1, 0.4999)), 10**9, "edge"),
        (problem_with(Constant(1e-9), rule=GreedyGrouse()), 10**9, "algorithm=oja"),
        (problem_with(Constant(1e-9), rotated=True), 10**9, "all d dimensions"),
        (problem_with(Constant(1e-9), Signs(Spectrum.of([1, 1], k=1))), 10**9, "gap"),
        (problem_with(Constant(1e-9)), 1000, "has no more"),
        (problem_with(Constant(1e-9)), 10**101, "at most"),
    ],
)
def test_leaps_are_refused_where_they_would_be_wrong(problem, steps, reason):
    with pytest.raises(InputError, match=reason):
        with_leaps(problem, steps)


# ---- Whole runs


@pytest.mark.parametrize(
    "problem",
    [
        problem_with(Constant(1e-4)),
        problem_with(InverseTime(5.0, 5e4), random_atoms(), rule=Oja()),
        problem_with(Constant(5e-5), start=GaussianStart(2)),
        problem_with(Constant(1e-4), Spikes(Spectrum.of([1, 0.5, 0, 0], k=2)), BasinStart(2, 0.25)),
    ],
)
def test_leaps_agree_with_single_steps(problem):
    times = np.array([0, 15_000, 45_000, 90_000])
    leaping_problem = with_leaps(problem, int(times[-1]))
    assert leaping_problem.leaps_from < 10_000
    # The two share their starts, so the logarithms of each pair of trials differ only by the noise.
    by_steps = np.log(simulate(problem, 512, times).distance)
    by_leaps = np.log(simulate(leaping_problem, 512, times).distance)
    differences = (by_leaps - by_steps)[:, 1:]
    error = differences.std(axis=0) / math.sqrt(len(differences))
    assert (np.abs(differences.mean(axis=0)) < APPROXIMATION_ALLOWANCE + 4 * error).all()
    assert error[0] < 2 * APPROXIMATION_ALLOWANCE


def skewed_atoms(lambda_2):
    """The third coordinate follows the second exactly when the first is large, which pushes Oja's rule aside."""
    a, c = math.sqrt(lambda_2), math.sqrt(lambda_2) / 2
    points = np.array([[math.sqrt(2), a, c], [-math.sqrt(2), a, c], [0, a, -c]])
    return Atoms.of(points, np.array([1.0, 1, 2]), k=2)


@pytest.mark.parametrize("rule", [CompiledKrasulina(), Oja()])
def test_on_skewed_data_each_rule_comes_to_rest_at_its_own_place(rule):
    eta, lambda_2 = 3e-5, 1e-4
    law = skewed_atoms(lambda_2)
    problem = with_leaps(problem_with(Constant(eta), law, BasinStart(2, 0.0), rule=rule), 2 * 10**9)
    distances = simulate(problem, 600, np.array([0, 2 * 10**9])).distance[:, 1]

    # Oja's rule has the drift −η²·E ‖Ux‖²x₂x₃, against a pull of η·gap. Algorithm 1 has none at the solution.
    skew = lambda_2 / 2
    offset = eta * skew / law.spectrum.gap if isinstance(rule, Oja) else 0.0
    level = predictions.plateau(law, eta)
    assert abs(distances.mean() - (level + offset**2)) < 4 * stats.sem(distances)
    assert (eta * skew / law.spectrum.gap) ** 2 > 6 * stats.sem(distances)


def test_a_brief_rise_in_a_users_step_is_not_leapt_over():
    def with_a_burst(size):
        return problem_with(formula(lambda t: np.where((t > 703_000) & (t <= 703_300), size, 1e-7)))

    assert first_leap(with_a_burst(0.05), 10**6) > 703_300

    small_burst = with_leaps(with_a_burst(1e-4), 10**6)
    edges = leap_edges(small_burst, 1024.0, 1e6)
    total = integrate(small_burst.schedule, edges).sum()
    assert total == pytest.approx(1e-7 * (1e6 - 1024 - 300) + 1e-4 * 300, rel=1e-9)

    # A burst that planning has missed stops the run if a leap meets it.
    unplanned = replace(with_a_burst(1e-4), leaps_from=1024)
    last = 1024 + round(
        (703_150 - 1024) / GAUSS_POINTS[0] * 2
    )  # The burst is midway to the leap's first point.
    with pytest.raises(InputError, match="not smooth"):
        advance(unplanned, begin(unplanned, np.arange(1)), [last])


def sampler_with_rare_noise(chance):
    """Samples lie on the two axes, but for a few on the diagonals."""

    def sample(rng, n):
        on_axes = np.where(rng.random((n, 1)) < 0.5, [2.0, 0.0], [0.0, 1.0])
        return np.where(rng.random((n, 1)) < chance, 1.0, on_axes) * rng.choice([-1, 1], (n, 2))

    covariance = (1 - chance) * np.array([2, 0.5]) + chance
    return SampledLaw.of(Sampler(sample=sample, covariance=covariance, b=4.0), 1, np.random.default_rng(0))


def test_a_samplers_noise_is_normal_even_if_few_samples_carry_it():
    law = sampler_with_rare_noise(0.002)
    states = np.random.default_rng(0).bit_generator.random_raw((300, 4))
    drawn = times_noise(law, np.tile([[1.0, 0.0]], (300, 1, 1)), 1e12, states)[:, 0, 1]
    assert stats.kstest(drawn / math.sqrt(1e12 * 0.002), stats.norm.cdf).pvalue > 1e-3


def test_a_sampler_whose_noise_is_too_rare_to_estimate_has_no_leaps():
    with pytest.raises(InputError, match="data=atoms"):
        with_leaps(problem_with(Constant(1e-15), sampler_with_rare_noise(1e-5)), 10**16)


def test_1e36_steps_follow_the_flow_and_end_in_a_chi_squared_law():
    c, t0 = 4.0, 1e26
    law = Signs(Spectrum.of([1, 0.5], k=1))
    problem = with_leaps(problem_with(InverseTime(c, t0), law), 10**36)
    paths = simulate(problem, 4000, step_array([0, 1e27, 1e36]))

    tangent = (1 / 3) * (t0 / (1e27 + t0)) ** (2 * c * 0.5)
    assert_allclose(paths.distance[:, 1], tangent / (1 + tangent), rtol=1e-6)
    V = c**2 * 0.5 / (2 * c * 0.5 - 1)
    assert stats.kstest(paths.distance[:, 2] * 1e36 / V, stats.chi2(1).cdf).pvalue > 1e-3


def test_a_rare_atom_that_has_not_been_drawn_brings_no_noise():
    problem = with_leaps(problem_with(Constant(1e-9), RARE_ATOM, TiltedStart(1, 0.0, (1.0,))), 10**5)
    distances = simulate(problem, 4000, np.array([0, 10**5])).distance[:, 1]
    # One draw turns the iterate by about η·0.7², and the mean step alone by half of that in all.
    one_draw = (1e-9 * 0.49) ** 2
    never_drawn = np.isclose(distances, one_draw / 4, rtol=0.05, atol=0)
    drawn_once = 0.5 * math.exp(-0.5)
    assert stats.binomtest(int(never_drawn.sum()), 4000, math.exp(-0.5) + drawn_once).pvalue > 1e-3


def test_a_path_does_not_depend_on_which_trials_move_with_it():
    problem = with_leaps(problem_with(InverseTime(4.0, 1e9), random_atoms()), 10**12)
    times = [10, 10**8, 10**12]
    _, together = advance(problem, begin(problem, np.arange(40)), times)
    _, alone = advance(problem, begin(problem, np.array([17])), times)
    assert_array_equal(together[17], alone[0])


def test_a_trial_that_leaves_the_basin_between_leaps_is_seen_to():
    # The limits forbid so narrow a basin, and so they are passed over here.
    problem = replace(problem_with(Constant(1e-6), start=BasinStart(1, 0.0)), tau=1 - 1e-7, leaps_from=1024)
    paths = simulate(problem, 64, np.array([0, 10**6, 10**7]))
    outside_at_the_end = paths.distance[:, -1] > 1e-7
    assert outside_at_the_end.any()
    assert (paths.exit_step[outside_at_the_end] > 1024).all()


def test_particles_follow_a_run_by_leaps():
    problem = with_leaps(problem_with(InverseTime(4.0, 1e20)), 10**27)
    times = logged_times_of(problem, 10**27, per_scale=4)
    repeats = particles.estimate(problem, Mean(), times, trials=64, particles=64)[:, -1] * 1e27
    V = 16 * 0.4 / (8 * 0.6 - 1) + 16 * 0.2 / (8 * 0.8 - 1)
    assert abs(repeats.mean() - V) < 4 * stats.sem(repeats)


@pytest.mark.parametrize(("share", "verdict"), [(0.995, "holds"), (0.97, "violated")])
def test_leaps_refute_a_bound_only_beyond_their_allowance(share, verdict):
    problem = with_leaps(problem_with(Constant(1e-15), Signs(Spectrum.of([1, 0], k=1))), 10**16)
    paths = simulate(problem, 1000, step_array([0, 1e15, 1e16]))

    def bound(setting, t):
        tangent = np.exp(-2e-15 * t) / 3
        return share * tangent / (1 + tangent)

    claims = (
        MeanBound(id="mean", bound=bound),
        TailBound(id="tail", threshold=bound, probability=lambda s, t: 0.1),
    )
    for claim in claims:
        finding = claim.judge(problem.setting(0.1, 1000), paths)
        assert (finding.verdict, finding.evidence) == (verdict, "approximate")


# ---- A user's schedule over more steps than can be listed


def test_the_total_of_a_smooth_formula_is_that_of_the_closed_form():
    t = np.array([0, 1, 7, 1e9, 1e30])
    assert_allclose(formula(lambda t: 3 / (t + 2.5)).total(t), InverseTime(3, 2.5).total(t), rtol=1e-6)


def test_the_total_of_a_staircase_finds_its_steps():
    staircase = formula(lambda t: np.where(t <= 3e11, 1e-3, 1e-9))
    assert_allclose(staircase.total(np.array([1e11, 1e15])), [1e8, 3e8 + (1e15 - 3e11) * 1e-9], rtol=1e-9)


def test_a_formula_that_alternates_is_summed_and_is_not_leapt_over():
    alternating = formula(lambda t: 1e-9 * (1 + t % 2))
    assert alternating.total(np.array([2e7])) == pytest.approx(0.03, rel=1e-9)
    with pytest.raises(InputError, match="not smooth"):
        with_leaps(problem_with(alternating), 10**12)


# ---- The built-in bounds, at steps that only leaps reach


@pytest.mark.parametrize("eta", [1e-9, 0.6e-16, 1e-40])
@pytest.mark.parametrize("claim", [THEOREM1, THEOREM1_SHARP, THEOREM1_ANY_START], ids=lambda claim: claim.id)
def test_a_built_in_bound_keeps_its_digits_at_a_tiny_step(claim, eta):
    def after_three_time_constants(step):
        setting = problem_with(Constant(step), Signs(Spectrum.of([1, 0], k=1))).setting(0.1, 1)
        return claim.bound(setting, np.array([3 / step]))

    assert_allclose(after_three_time_constants(eta), after_three_time_constants(1e-7), rtol=1e-5)
