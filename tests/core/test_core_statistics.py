"""Confidence limits have their stated coverage, and fits recover what was put in."""

import math
from bisect import bisect_left

import numpy as np
import pytest
from core_oracles import ERRORS, law_of, setting_of
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from krasulina_core import MeanBound
from krasulina_core.verification.claims import Claim
from krasulina_core.verification.limits import (
    ALPHA,
    STAKES,
    binomial_limits,
    certifies_mean,
    mean_lower_limit,
    refutes_mean,
    trials_to_certify,
)
from krasulina_core.verification.paths import Paths
from krasulina_core.verification.probabilities import judge_probability
from krasulina_core.verification.rates import exponential_rate, plateau_level, power_law

CHANCES = np.geomspace(1e-4, 0.999, 300)


def paths_of(distance, t=None, exit_step=None, floor=1e-290):
    distance = np.asarray(distance, dtype=float)
    t = np.arange(1, distance.shape[1] + 1) if t is None else np.asarray(t)
    exit_step = np.full(len(distance), -1) if exit_step is None else np.array(exit_step)
    return Paths(t, distance, exit_step, law_of([1, 0], 1).spectrum, floor)


def verdict_on(paths, bound, conditional=False):
    claim = MeanBound(id="test", bound=lambda s, t: bound, conditional=conditional)
    return claim.judge(setting_of(law_of([1, 0], 1)), paths).verdict


@pytest.mark.parametrize("n", [1, 16, 128, 1000])
def test_binomial_limits_miss_with_chance_at_most_alpha_and_not_much_less(n):
    low, high = np.array([binomial_limits(count, n) for count in range(n + 1)]).T
    mass = stats.binom.pmf(np.arange(n + 1), n, CHANCES[:, None])
    for wrong in low > CHANCES[:, None], high < CHANCES[:, None]:
        assert (mass * wrong).sum(axis=1).max() <= ALPHA * (1 + 1e-9)
    assert_allclose(stats.binom.cdf(np.arange(n), n, high[:-1]), ALPHA)
    assert_allclose(stats.binom.sf(np.arange(n), n, low[1:]), ALPHA)


@pytest.mark.parametrize("probability", [0.5, 0.1, 1e-3, 1e-6])
def test_trials_to_certify_is_the_least_that_will_do(probability):
    n = int(trials_to_certify(probability))
    assert binomial_limits(0, n)[1] <= probability < binomial_limits(0, n - 1)[1]


@pytest.mark.parametrize("n", [8, 128, 1000])
def test_limits_on_a_mean_miss_with_chance_at_most_alpha_on_two_point_laws(n):
    counts = np.arange(n + 1)
    for chance in CHANCES[::10]:
        mass = stats.binom.pmf(counts, n, chance)
        refuted = bisect_left(
            counts, True, key=lambda count: refutes_mean(1.0 * (counts[1:] <= count), chance, ALPHA)
        )
        assert mass[refuted:].sum() <= ALPHA
        certified = [certifies_mean(0.5 * count / n, n, 0.5, 0.5 * chance, ALPHA) for count in counts]
        assert mass[certified].sum() <= ALPHA


@pytest.mark.parametrize(
    "law", [stats.uniform(), stats.expon(), stats.lognorm(3)], ids=lambda law: law.dist.name
)
def test_the_lower_limit_on_a_mean_covers_skewed_laws(law):
    alpha, runs = 0.2, 1000
    samples = law.rvs((runs, 50), random_state=np.random.default_rng(0))
    mean = law.mean()
    misses = sum(refutes_mean(values, mean, alpha) for values in samples)
    assert misses <= alpha * runs


def test_the_lower_limit_is_where_the_average_bet_wins_one_over_alpha_at_any_scale():
    values = np.random.default_rng(0).uniform(size=20)
    limit = mean_lower_limit(values, 0.05)
    assert np.mean([np.prod(1 - stake + stake * values / limit) for stake in STAKES]) == pytest.approx(
        20, rel=1e-4
    )
    assert 1e200 * mean_lower_limit(1e-200 * values, 0.05) == pytest.approx(limit, rel=1e-5)


def test_no_mean_is_certified_under_the_resolution_of_the_trials():
    resolution = 0.5 * math.log(1 / ALPHA) / 1000
    assert certifies_mean(0.0, 1000, 0.5, resolution, ALPHA)
    assert not certifies_mean(0.0, 1000, 0.5, 0.99 * resolution, ALPHA)


def test_a_bound_equal_to_the_expectation_is_never_violated_over_many_times_and_runs():
    rng = np.random.default_rng(0)
    verdicts = [verdict_on(paths_of(rng.integers(2, size=(64, 50))), 0.5) for _ in range(200)]
    # At 1e-3 a run, two false alarms in 200 have a chance under 2%, and three under 0.2%.
    assert verdicts.count("violated") <= 2


def test_alpha_is_split_over_the_times_asked_for_whatever_the_trials_do_there():
    # The limit on 32 equal values is 0.75 of them at one step, and 0.65 at each of 100.
    def verdict_after(times):
        paths = paths_of(np.full((32, times), 0.4), exit_step=[2] * 32)
        return verdict_on(paths, 0.7 * 0.4, conditional=True)

    assert (verdict_after(1), verdict_after(100)) == ("violated", "inconclusive")


@pytest.mark.parametrize(
    ("bound", "count", "trials", "verdict", "evidence"),
    [
        (0.1, 0, 128, "holds", "certified"),
        (0.1, 13, 128, "inconclusive", "empirical"),
        (0.1, 40, 128, "violated", "certified"),
        (1e-9, 0, 10**6, "inconclusive", "empirical"),
        (1.3, 128, 128, "vacuous", "exact"),
        (0.0, 0, 128, "inconclusive", "empirical"),
        (0.0, 1, 10**6, "violated", "certified"),
    ],
)
def test_verdicts_on_a_probability(bound, count, trials, verdict, evidence):
    finding = judge_probability(Claim(id="test"), (), bound, count, trials)
    assert (finding.verdict, finding.evidence) == (verdict, evidence)


def test_an_escaped_trial_leaves_the_conditional_mean_for_good():
    paths = paths_of([[0.1, 0.1, 0.1], [0.3, 0.9, 0.2], [0.2, 0.3, np.nan]], exit_step=[-1, 2, 3])
    assert_array_equal(paths.conditional.count, [3, 2, 1])
    assert_allclose(paths.conditional.mean, [0.2, 0.2, 0.1])
    assert_allclose(paths.overall.mean, [0.2, 1.3 / 3, 1.3 / 3])
    assert (paths.escapes, paths.overflowed) == (2, 1)


def test_escaped_trials_count_against_an_unconditional_bound_only():
    paths = paths_of([[0.01]] * 100 + [[0.9]] * 100, exit_step=[-1] * 100 + [1] * 100)
    assert verdict_on(paths, 0.1, conditional=True) == "holds"
    assert verdict_on(paths, 0.1) == "violated"


def test_moments_survive_values_whose_squares_underflow():
    values = np.random.default_rng(0).exponential(size=(100, 3))
    moments = paths_of(1e-250 * values).overall
    assert_allclose(1e250 * moments.error, stats.sem(values))
    assert_allclose(moments.effective, values.sum(axis=0) ** 2 / np.square(values).sum(axis=0))


def test_a_rate_is_fitted_above_the_floor_and_before_a_few_trials_take_over():
    t, rng = np.arange(101), np.random.default_rng(0)
    distance = np.tile(np.exp(-0.5 * t), (100, 1))
    floored = exponential_rate(paths_of(np.maximum(distance, 1e-9), t, floor=2e-9), rng)
    assert (floored.first, floored.last, floored.estimate) == (20, 40, pytest.approx(0.5))
    distance[0, 61:] *= 1e6
    carried = exponential_rate(paths_of(distance, t), rng)
    assert (carried.first, carried.last, carried.estimate) == (30, 60, pytest.approx(0.5))
    assert exponential_rate(paths_of(distance, t, floor=2), rng) is None


def test_a_power_law_is_fitted_from_the_settling_step_on():
    t, rng = np.arange(0, 1001, 50), np.random.default_rng(0)
    paths = paths_of(np.tile(np.where(t < 300, 0.25, 2 / (t + 40)), (10, 1)), t)
    slope, level = power_law(paths, 40, 300, rng)
    assert (slope.first, slope.estimate, level.estimate) == (300, pytest.approx(-1), pytest.approx(2))
    assert [level.agrees_with(value) for value in (1.8, 1.9, 2.2, 2.3)] == [False, True, True, False]
    assert power_law(paths, 40, 1000, rng) is None


def test_no_power_law_is_fitted_where_one_stuck_trial_carries_the_mean():
    t = np.geomspace(1e4, 1e6, 20).astype(int)
    distance = np.tile(2 / t, (128, 1))
    distance[0] = 0.9
    assert power_law(paths_of(distance, t), 0, 0, np.random.default_rng(0)) is None


def test_a_plateau_ignores_trials_that_are_still_on_their_way():
    distance = np.full((20, 101), 1e-4)
    distance[:2] = distance[:, :90] = 0.9
    fit = plateau_level(paths_of(distance, np.arange(101)), np.random.default_rng(0))
    assert (fit.first, fit.estimate) == (90, pytest.approx(1e-4))


@pytest.mark.parametrize("trials", [200, 5000])
def test_the_bootstrap_interval_is_as_wide_as_the_standard_error_asks(trials):
    t, rng = np.array([100, 200]), np.random.default_rng(0)
    levels = rng.uniform(1, 3, trials)
    _, fit = power_law(paths_of(levels[:, None] / t, t), 0, 0, rng)
    # A 0.05% quantile of 4,000 resamples has a standard error of about 0.2, in units of the statistic's own.
    half_width = (fit.high - fit.low) / 2 / stats.sem(levels)
    assert half_width == pytest.approx(stats.norm.isf(ALPHA / 2), abs=ERRORS * 0.2 / math.sqrt(2))
    assert fit.low < 2 < fit.high
