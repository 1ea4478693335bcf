"""This project's bounds that are nearly attained: their reference values, their digits and their hypotheses."""

import math
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np
import pytest
from core_oracles import assert_mean, judge, law_of, problem_of, setting_of, simulate
from scipy import optimize

from krasulina_core import MeanBound
from krasulina_core.data.laws import LAWS, Spikes
from krasulina_core.data.starts import GaussianStart
from krasulina_core.metrics import DISTANCE
from krasulina_core.schedules import Constant, InverseTime
from krasulina_core.simulation import particles
from krasulina_core.simulation.advance import logged_times
from krasulina_core.simulation.problem import Problem, draw_starts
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
from krasulina_core.verification.paths import Mean, Moments, rounding_floors

RANK_3 = law_of([1, 0.7, 0.4, 0, 0, 0, 0, 0], 3)
ESCAPING = setting_of(law_of([1, 0.5], 1, Spikes))
T = np.array([0.0, 1, 30, 1000])


def gaussian_setting(law, eta, rows, trials=8):
    return problem_of(law, Constant(eta), start=GaussianStart(rows)).setting(0.1, trials)


def literal_bound(tangents, distance, eta, b, lambda_k, k, t):
    """The bound from any start, as docs/theory.md prints it."""
    w = eta * b * min(1, distance)
    kappa = min(2 - eta * b, (2 - eta * b + 2 * w) / (1 + w) ** 2)
    y = tangents * (1 - kappa * eta * lambda_k) ** t
    return y / (1 + y / k)


@pytest.mark.parametrize("size", [1e-3, 0.4, 1, 1.7, 2])
def test_the_bound_for_any_start_is_averaged_over_the_drawn_starts(size):
    eta = size / 2.1
    problem = problem_of(RANK_3, Constant(eta), start=GaussianStart(4))
    starts = draw_starts(RANK_3, problem.start, problem.streams, np.arange(8))
    by_start = []
    for squared_cosines in np.linalg.svd(starts[:, :, :3], compute_uv=False) ** 2:
        tangents = (1 / squared_cosines - 1).sum()
        distance = (1 - squared_cosines).sum()
        by_start.append(literal_bound(tangents, distance, eta, b=2.1, lambda_k=0.4, k=3, t=T))
    bound = theorem1_any_start.bound(problem.setting(0.1, 8), T)
    assert bound == pytest.approx(np.mean(by_start, axis=0), rel=1e-9, abs=0)


@pytest.mark.parametrize("distance", [0.9, 0.25, 1e-9, 1e-25])
def test_one_step_at_k_1_attains_the_bound_to_its_last_digits(distance):
    # With η = 1/b the step takes tan²θ to tan²θ · (Δ/(1 + Δ))².
    setting = setting_of(law_of([0.5, 0, 0], 1), distance=distance).with_schedule(Constant(2.0))
    y = distance / (1 - distance) * (distance / (1 + distance)) ** 2
    assert theorem1_any_start.bound(setting, np.array([1.0])) == pytest.approx(y / (1 + y), rel=1e-12, abs=0)


class RankOneRun(NamedTuple):
    """A run on rank-1 data. Its steps are not random, so only rounding can take it over a bound."""

    eigenvalue: float
    rows: int
    distance: float
    eta_b: float

    def findings(self, *scales):
        """The finding on the bound from any start, times each of these scales."""
        law = law_of([self.eigenvalue, 0, 0, 0], 1)
        problem = problem_of(law, Constant(self.eta_b / law.b), rows=self.rows, distance=self.distance)
        paths = simulate(problem, 32, [0, 1, 2, 3, 10, 100, 2000])
        return [judge(THEOREM1_ANY_START, problem, paths, scale=scale) for scale in scales]

    def is_under_the_rounding_floor(self):
        """Whether the bound is too small to compare with, at every step."""
        if self.distance == 0:
            return True
        if self.distance != 1e-25:
            return False
        # At ηb = 1 a step takes Δ to Δ³, but is exact only to about 1e-32·Δ.
        if self.eta_b == 1:
            return True
        # With an extra row, a step that barely contracts leaves a floor of about 1e-13.
        return self.rows == 2 and self.eta_b in (1e-9, 2)


RANK_ONE_RUNS = [
    RankOneRun(eigenvalue, rows, distance, eta_b)
    for (eigenvalue, rows), distance, eta_b in product(
        [(0.7, 1), (49, 1), (3, 2)], [0, 1e-25, 0.3, 1 - 1e-12], [1e-9, 0.3, 1, 2]
    )
]
COMPARABLE_RUNS = [run for run in RANK_ONE_RUNS if not run.is_under_the_rounding_floor()]
RUNS_UNDER_THE_FLOOR = [run for run in RANK_ONE_RUNS if run.is_under_the_rounding_floor()]


@pytest.mark.parametrize("run", COMPARABLE_RUNS, ids=str)
def test_rounding_refutes_no_bound_that_is_attained_and_excuses_no_false_one(run):
    # The first step attains the bound, with one exception. At ηb = 2 the bound stays at Δ⁰, while a step from
    # Δ⁰ = 0.3 divides tan²θ by 16, and so Δ by 11.5.
    slack = 11.5 if (run.distance, run.eta_b) == (0.3, 2) else 1
    as_stated, too_small = run.findings(1, 0.5 / slack)
    # At the smallest step nothing moves, so the run can refute a bound but not support one.
    assert as_stated.verdict == ("inconclusive" if run.eta_b == 1e-9 else "holds"), as_stated.note
    assert too_small.verdict == "violated", too_small.note


@pytest.mark.parametrize("run", RUNS_UNDER_THE_FLOOR, ids=str)
def test_a_bound_under_the_rounding_floor_is_neither_refuted_nor_supported(run):
    (finding,) = run.findings(1)
    assert finding.verdict == "inconclusive"
    assert "rounding floor at every step" in finding.note


def test_an_error_that_was_rounded_to_zero_does_not_lower_the_floor():
    spectrum = law_of([1, 0], 1).spectrum
    left_a_little = rounding_floors(DISTANCE, spectrum, 1e-290, np.array([1e-25, 6e-58, 3e-91, 5e-124]))
    rounded_to_zero = rounding_floors(DISTANCE, spectrum, 1e-290, np.array([1e-25, 0, 0, 0]))
    assert (rounded_to_zero >= left_a_little).all()


@pytest.mark.parametrize(("d", "k", "rows", "expected"), [(12, 2, 6, 4), (9, 4, 8, 4 / 3)])
def test_the_mean_tangents_of_a_gaussian_start(d, k, rows, expected):
    assert theorem1_gaussian_start.expected_tangents(d, k, rows) == pytest.approx(expected)
    frames = np.linalg.qr(np.random.default_rng(0).standard_normal((20_000, d, rows))).Q
    cosines = np.linalg.svd(frames[:, :k], compute_uv=False)
    assert_mean((cosines**-2 - 1).sum(axis=1), expected)


def test_the_bound_for_a_gaussian_start_has_three_quarters_for_kappa_at_the_best_step():
    bound = theorem1_gaussian_start.bound(gaussian_setting(RANK_3, 1 / 2.1, 5), T)
    assert bound == pytest.approx(9 * (1 - 0.75 * 0.4 / 2.1) ** T, rel=1e-11, abs=0)
    assert not theorem1_gaussian_start.bound(gaussian_setting(RANK_3, 1 / 2.1, 8), T).any()


def test_the_tail_bound_with_the_drift():
    def tail(t0):
        return proposition4_drift.escape_bound(ESCAPING.with_schedule(InverseTime(4, t0)))

    assert [tail(80), tail(160), tail(320)] == pytest.approx([8.42e-2, 9.76e-4, 1.34e-7], rel=4e-3)
    assert tail(0) == tail(36) == 1
    crossing = optimize.brentq(lambda t0: tail(t0) - 0.1, 40, 160)
    least = proposition4_drift.least_t0(ESCAPING, 4)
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
    predicted = predictions.expected_distance(law, setting.schedule, start, t)
    ratios = theorem2_variance.bound(setting, t) / predicted
    assert 1 <= ratios.min() <= ratios.max() <= 1.02


def test_the_variance_bound_at_a_small_t0():
    setting = setting_of(law_of([1] * 10 + [0.1] * 90, 10))
    setting = setting.with_schedule(theorem2_sharp.THEOREM2_SHARP.schedule(setting))
    assert round(setting.t0) == 65_678
    late = np.array([1e12])
    level = predictions.limit_constant(setting, setting.c) / 1e12
    assert theorem2_variance.bound(setting, late) / level == pytest.approx(2.3, abs=0.05)
    assert theorem2_sharp.bound(setting, late) / level == pytest.approx(3.0 / (1 - setting.delta), abs=0.05)


@pytest.mark.parametrize(("c", "t0"), [(1.5, 300), (4, 2000), (4, 1e6)])
def test_the_variance_bound_is_the_least_over_epsilon(c, t0):
    setting = setting_of(law_of([1, 0.5], 1)).with_schedule(InverseTime(c, t0))
    # b = 3/2, σ² = ½, β′ = c, τ = ½ and Δ⁰/(1 − Δ⁰) = ⅓.
    v = (1.5 * c) ** 2 / t0
    t = np.array([0, t0, 1e4 * t0])
    epsilon = np.geomspace((1.5 * c / (t0 + 1)) ** 2, 1, 100_000)[:, None]
    noise = (1 + epsilon) ** 2 * ((t0 + 2) / (t0 + 1)) ** max(2, c) * c**2 * 0.5 / ((c - 1) * (t0 + t + 1))
    transient = ((t0 + 1) / (t0 + t + 1)) ** c / 3
    K = 12 + (1 + epsilon) ** 2 / epsilon
    with np.errstate(over="ignore"):
        by_epsilon = np.exp(K * v) * (transient + noise)
    y = by_epsilon.min(axis=0) / (1 - theorem2_variance.escape_bound(setting))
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
    hypotheses = claim.assumptions(replace(setting, **change))
    (unmet,) = [hypothesis.name for hypothesis in hypotheses if not hypothesis.met]
    assert needs in unmet


class TightRun(NamedTuple):
    """A claim, and a problem on which its bound is nearly attained."""

    claim: MeanBound
    problem: Problem
    times: np.ndarray


def tight_run(name, seed):
    """Successive seeds take the three bounded laws in turn."""
    kind = LAWS[("signs", "sphere", "spikes")[seed % 3]]
    rank_2 = law_of([1, 1, 0, 0, 0, 0], 2, kind)
    full_rank = law_of([1, 0.1], 1, kind)
    small = Constant(0.01 / rank_2.b)
    large = Constant(1 / rank_2.b)

    def run(claim, law, schedule, steps, **options):
        problem = problem_of(law, schedule, seed=seed, **options)
        return TightRun(claim, problem, logged_times(steps, per_scale=10))

    runs = {
        "small step": run(THEOREM1_ANY_START, rank_2, small, steps=800),
        "large step": run(THEOREM1_ANY_START, rank_2, large, steps=20, distance=0.01),
        "drawn starts": run(THEOREM1_ANY_START, rank_2, large, steps=40, start=GaussianStart(2)),
        "two extra rows": run(THEOREM1_GAUSSIAN_START, rank_2, small, steps=1500, start=GaussianStart(4)),
        "noise": run(THEOREM2_VARIANCE, full_rank, InverseTime(3, 1e4), steps=20_000, distance=1e-6),
    }
    return runs[name]


@pytest.mark.parametrize(
    ("name", "seeds"),
    [("small step", 30), ("large step", 6), ("drawn starts", 6), ("two extra rows", 18), ("noise", 18)],
)
def test_a_bound_that_is_nearly_attained_is_not_flagged(name, seeds):
    for seed in range(seeds):
        claim, problem, times = tight_run(name, seed)
        trials = (16, 32, 128)[seed // 3 % 3]
        finding = judge(claim, problem, simulate(problem, trials, times))
        assert finding.verdict == "holds", (seed, finding.note)


@pytest.mark.parametrize("name", ["small step", "large step", "drawn starts", "two extra rows", "noise"])
def test_a_bound_a_few_times_too_small_does_not_hold(name):
    claim, problem, times = tight_run(name, seed=0)
    paths = simulate(problem, 128, times)
    assert judge(claim, problem, paths, scale=0.25, judge_from=int(times[3])).verdict == "violated"


def test_particles_given_the_drawn_starts_find_the_mean_over_just_those():
    # On rank-1 data a step is not random, so the trials' mean is that expectation.
    problem = problem_of(law_of([1] + [0] * 19, 1), Constant(0.2), start=GaussianStart(1))
    t = np.array([5, 60])
    repeats = particles.estimate(problem, Mean(starts="given"), t, 25, 200)
    assert_mean(repeats, simulate(problem, 25, t).overall.mean)
    assert Moments.of(repeats).converged.all()


def test_particles_at_fresh_starts_find_the_mean_over_their_law():
    # E tr(UP) = kk′/d.
    problem = problem_of(RANK_3, Constant(0.1), start=GaussianStart(5))
    assert_mean(particles.estimate(problem, Mean(starts="averaged"), np.array([0]), 20, 50), 3 - 3 * 5 / 8)
