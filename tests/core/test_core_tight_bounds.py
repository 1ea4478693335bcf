"""This project's bounds that are nearly attained: their reference values, their digits and their hypotheses."""

import math
from dataclasses import replace

import numpy as np
import pytest
from core_oracles import assert_mean, judge, law_of, problem_of, setting_of, simulate
from scipy import optimize

from krasulina_core.data.laws import LAWS, Spikes
from krasulina_core.data.starts import GaussianStart
from krasulina_core.schedules import Constant, InverseTime
from krasulina_core.simulation import particles
from krasulina_core.simulation.advance import logged_times
from krasulina_core.simulation.problem import draw_starts
from krasulina_core.theory import (
    predictions,
    proposition4_drift,
    theorem1_any_start,
    theorem1_gaussian_start,
    theorem2,
    theorem2_sharp,
    theorem2_variance,
)
from krasulina_core.theory.proposition4_drift import PROPOSITION4_DRIFT, PROPOSITION4_DRIFT_TAIL
from krasulina_core.theory.theorem1_any_start import THEOREM1_ANY_START
from krasulina_core.theory.theorem1_gaussian_start import THEOREM1_GAUSSIAN_START
from krasulina_core.theory.theorem2_variance import THEOREM2_VARIANCE
from krasulina_core.verification.paths import Mean, Moments

RANK_3 = law_of([1, 0.7, 0.4, 0, 0, 0, 0, 0], 3)
ESCAPING = setting_of(law_of([1, 0.5], 1, Spikes))
T = np.array([0.0, 1, 30, 1000])


def gaussian_setting(law, eta, rows, trials=8):
    return problem_of(law, Constant(eta), start=GaussianStart(rows)).setting(0.1, trials)


def literal_bound(tangents, distance, eta, b, lambda_k, k, t):
    w = eta * b * min(1, distance)
    y = tangents * (1 - min(2 - eta * b, (2 - eta * b + 2 * w) / (1 + w) ** 2) * eta * lambda_k) ** t
    return y / (1 + y / k)


@pytest.mark.parametrize("size", [1e-3, 0.4, 1, 1.7, 2])
def test_the_bound_for_any_start_is_averaged_over_the_drawn_starts(size):
    problem = problem_of(RANK_3, Constant(size / 2.1), start=GaussianStart(4))
    starts = draw_starts(RANK_3, problem.start, problem.streams, np.arange(8))
    cosines = np.linalg.svd(starts[:, :, :3], compute_uv=False) ** 2
    each = [literal_bound((1 / c - 1).sum(), (1 - c).sum(), size / 2.1, 2.1, 0.4, 3, T) for c in cosines]
    bound = theorem1_any_start.bound(problem.setting(0.1, 8), T)
    assert bound == pytest.approx(np.mean(each, axis=0), rel=1e-9, abs=0)


@pytest.mark.parametrize("distance", [0.9, 0.25, 1e-9, 1e-25])
def test_one_step_at_k_1_attains_the_bound_to_its_last_digits(distance):
    # With η = 1/b the step takes tan²θ to tan²θ · (Δ/(1 + Δ))².
    setting = setting_of(law_of([0.5, 0, 0], 1), distance=distance).with_schedule(Constant(2.0))
    y = distance / (1 - distance) * (distance / (1 + distance)) ** 2
    assert theorem1_any_start.bound(setting, np.array([1.0])) == pytest.approx(y / (1 + y), rel=1e-12, abs=0)


@pytest.mark.parametrize("size", [1e-9, 0.3, 1, 2])
@pytest.mark.parametrize("distance", [0, 1e-25, 0.3, 1 - 1e-12])
@pytest.mark.parametrize(("eigenvalue", "rows"), [(0.7, 1), (49, 1), (3, 2)])
def test_rounding_refutes_no_bound_that_is_attained(eigenvalue, rows, distance, size):
    law = law_of([eigenvalue, 0, 0, 0], 1)
    problem = problem_of(law, Constant(size / law.b), rows=rows, distance=distance)
    finding = judge(THEOREM1_ANY_START, problem, simulate(problem, 32, [0, 1, 2, 3, 10, 100, 2000]))
    assert finding.verdict == "holds" or "rounding floor at every step" in finding.note


@pytest.mark.parametrize(("d", "k", "rows", "expected"), [(12, 2, 6, 4), (9, 4, 8, 4 / 3)])
def test_the_mean_tangents_of_a_gaussian_start(d, k, rows, expected):
    assert theorem1_gaussian_start.expected_tangents(d, k, rows) == pytest.approx(expected)
    frames = np.linalg.qr(np.random.default_rng(0).standard_normal((20_000, d, rows)))[0]
    assert_mean((np.linalg.svd(frames[:, :k], compute_uv=False) ** -2 - 1).sum(axis=1), expected)


def test_the_bound_for_a_gaussian_start_has_three_quarters_for_kappa_at_the_best_step():
    bound = theorem1_gaussian_start.bound(gaussian_setting(RANK_3, 1 / 2.1, 5), T)
    assert bound == pytest.approx(9 * (1 - 0.75 * 0.4 / 2.1) ** T, rel=1e-11, abs=0)
    assert not theorem1_gaussian_start.bound(gaussian_setting(RANK_3, 1 / 2.1, 8), T).any()


def test_the_tail_bound_with_the_drift():
    def tail(t0):
        return proposition4_drift.escape_bound(ESCAPING.with_schedule(InverseTime(4, t0)))

    assert [tail(80), tail(160), tail(320)] == pytest.approx([8.42e-2, 9.76e-4, 1.34e-7], rel=4e-3)
    assert tail(0) == tail(36) == 1
    crossing, least = (
        optimize.brentq(lambda t0: tail(t0) - 0.1, 40, 160),
        proposition4_drift.least_t0(ESCAPING, 4),
    )
    assert round(crossing) == round(least) == 77
    assert crossing < least
    assert round(theorem2_sharp.least_t0(ESCAPING, 4)) == 1326


def test_the_variance_bound_meets_the_prediction_at_the_papers_t0():
    law = law_of([1, 0.25, 0.25], 1)
    problem = problem_of(law, Constant(1.0), tau=0.35, distance=0.325)
    setting = problem.setting(0.1, 1)
    setting = setting.with_schedule(theorem2.THEOREM2.schedule(setting))
    t = np.geomspace(1, theorem2.horizon(setting), 200).round()
    start = draw_starts(law, problem.start, problem.streams, np.arange(1))
    ratios = theorem2_variance.bound(setting, t) / predictions.expected_distance(
        law, setting.schedule, start, t
    )
    assert 1 <= ratios.min() <= ratios.max() <= 1.02


def test_the_variance_bound_at_a_small_t0():
    setting = setting_of(law_of([1] * 10 + [0.1] * 90, 10))
    setting = setting.with_schedule(theorem2_sharp.THEOREM2_SHARP.schedule(setting))
    assert round(setting.t0) == 65_678
    late, level = np.array([1e12]), predictions.limit_constant(setting, setting.c) / 1e12
    assert theorem2_variance.bound(setting, late) / level == pytest.approx(2.3, abs=0.05)
    assert theorem2_sharp.bound(setting, late) / level == pytest.approx(3.0 / (1 - setting.delta), abs=0.05)


@pytest.mark.parametrize(("c", "t0"), [(1.5, 300), (4, 2000), (4, 1e6)])
def test_the_variance_bound_is_the_least_over_epsilon(c, t0):
    setting = setting_of(law_of([1, 0.5], 1)).with_schedule(InverseTime(c, t0))
    v, t = (1.5 * c) ** 2 / t0, np.array([0, t0, 1e4 * t0])
    epsilon = np.geomspace((1.5 * c / (t0 + 1)) ** 2, 1, 100_000)[:, None]
    noise = (1 + epsilon) ** 2 * ((t0 + 2) / (t0 + 1)) ** max(2, c) * c**2 * 0.5 / ((c - 1) * (t0 + t + 1))
    with np.errstate(over="ignore"):
        y = np.exp((12 + (1 + epsilon) ** 2 / epsilon) * v) * (((t0 + 1) / (t0 + t + 1)) ** c / 3 + noise)
    y = y.min(axis=0) / (1 - theorem2_variance.escape_bound(setting))
    assert theorem2_variance.bound(setting, t) == pytest.approx(y / (1 + y), rel=1e-4, abs=0)


BASIN = setting_of(RANK_3).with_schedule(Constant(0.1))
GAUSSIAN = gaussian_setting(RANK_3, 0.1, 5)
LATE = ESCAPING.with_schedule(InverseTime(4, 2000))


@pytest.mark.parametrize(
    ("claim", "setting", "change", "needs"),
    [
        (THEOREM1_ANY_START, GAUSSIAN, {"schedule": Constant(0.96)}, "ηb ≤ 2"),
        (THEOREM1_ANY_START, BASIN, {"starts": setting_of(RANK_3, distance=3).starts}, "T⁰ < ∞"),
        (THEOREM1_ANY_START, BASIN, {"spectrum": law_of([1, 1, 1, 0.1], 3).spectrum}, "rank Σ = k"),
        (THEOREM1_GAUSSIAN_START, GAUSSIAN, {"rows": 4}, "k′ ≥ k + 2"),
        (THEOREM1_GAUSSIAN_START, GAUSSIAN, {"random_start": False}, "a Gaussian start"),
        (PROPOSITION4_DRIFT, LATE, {"schedule": InverseTime(4, 77)}, "t₀ ≥"),
        (PROPOSITION4_DRIFT_TAIL, LATE, {"initial_distance": 0.5}, "Δ⁰ < 1 − τ"),
        (PROPOSITION4_DRIFT_TAIL, LATE, {"b": math.inf}, "b < ∞"),
        (THEOREM2_VARIANCE, LATE, {"rows": 2}, "k′ = k"),
        (THEOREM2_VARIANCE, LATE, {"schedule": InverseTime(1, 2000)}, "2c·gap > 1"),
        (THEOREM2_VARIANCE, LATE, {"schedule": InverseTime(4, 30)}, "under 1"),
        (THEOREM2_VARIANCE, LATE, {"fourth_moments": lambda: None}, "σ² is known"),
    ],
)
def test_each_hypothesis_can_fail(claim, setting, change, needs):
    assert claim.applies(setting)
    (unmet,) = [each.name for each in claim.assumptions(replace(setting, **change)) if not each.met]
    assert needs in unmet


def small_run(name, seed):
    """A problem on which the bound is nearly attained, with the claim and the steps."""
    kind = LAWS[("signs", "sphere", "spikes")[seed % 3]]
    rank_2 = law_of([1, 1, 0, 0, 0, 0], 2, kind)
    small, large = Constant(0.01 / rank_2.b), Constant(1 / rank_2.b)
    claim, law, schedule, steps, options = {
        "small step": (THEOREM1_ANY_START, rank_2, small, 800, {}),
        "large step": (THEOREM1_ANY_START, rank_2, large, 20, {"distance": 0.01}),
        "drawn starts": (THEOREM1_ANY_START, rank_2, large, 40, {"start": GaussianStart(2)}),
        "two extra rows": (THEOREM1_GAUSSIAN_START, rank_2, small, 1500, {"start": GaussianStart(4)}),
        "noise": (
            THEOREM2_VARIANCE,
            law_of([1, 0.1], 1, kind),
            InverseTime(3, 1e4),
            20_000,
            {"distance": 1e-6},
        ),
    }[name]
    return claim, problem_of(law, schedule, seed=seed, **options), logged_times(steps, per_scale=10)


@pytest.mark.parametrize(
    ("name", "seeds"),
    [("small step", 30), ("large step", 6), ("drawn starts", 6), ("two extra rows", 18), ("noise", 18)],
)
def test_a_bound_that_is_nearly_attained_is_not_flagged(name, seeds):
    for seed in range(seeds):
        claim, problem, times = small_run(name, seed)
        finding = judge(claim, problem, simulate(problem, (16, 32, 128)[seed // 3 % 3], times))
        assert finding.verdict == "holds", (seed, finding.note)


@pytest.mark.parametrize("name", ["small step", "large step", "drawn starts", "two extra rows", "noise"])
def test_a_bound_a_few_times_too_small_does_not_hold(name):
    claim, problem, times = small_run(name, seed=0)
    paths = simulate(problem, 128, times)
    assert judge(claim, problem, paths, scale=0.25, judge_from=int(times[3])).verdict == "violated"


def test_particles_given_the_drawn_starts_find_the_mean_over_just_those():
    # On rank-1 data a step is not random, so the trials' mean is that expectation.
    problem, t = (
        problem_of(law_of([1] + [0] * 19, 1), Constant(0.2), start=GaussianStart(1)),
        np.array([5, 60]),
    )
    repeats = particles.estimate(problem, Mean(starts="given"), t, 25, 200)
    assert_mean(repeats, simulate(problem, 25, t).overall.mean)
    assert Moments.of(repeats).converged.all()


def test_particles_at_fresh_starts_find_the_mean_over_their_law():
    # E tr(UP) = kk′/d.
    problem = problem_of(RANK_3, Constant(0.1), start=GaussianStart(5))
    assert_mean(particles.estimate(problem, Mean(starts="averaged"), np.array([0]), 20, 50), 3 - 3 * 5 / 8)
