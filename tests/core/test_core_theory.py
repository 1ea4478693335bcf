"""Constants, bounds and hypotheses, against numbers worked out from the statements."""

import math
from dataclasses import replace

import numpy as np
import pytest
from core_oracles import law_of, setting_of
from scipy import stats

from krasulina_core import Hypothesis
from krasulina_core.schedules import Constant, InverseTime
from krasulina_core.theory import predictions, theorem1, theorem1_sharp, theorem2, theorem2_sharp
from krasulina_core.theory.lemma4 import LEMMA4, LEMMA4_SHARP, Lemma4Setting, sharp_epsilon

RANK_K = setting_of(law_of([2, 1, 0], 2))
FULL_RANK = setting_of(law_of([1, 0.25, 0.25], 1), tau=0.35, distance=0.325)


def papers_decay(given):
    c = theorem2.least_c(given)
    return given.with_schedule(InverseTime(c, theorem2.least_t0(given, c)))


def unmet(claim, setting):
    return [hypothesis.name for hypothesis in claim.hypotheses(setting) if not hypothesis.met]


def test_the_papers_step_and_the_sharp_one_at_ten_unit_eigenvalues():
    given = setting_of(law_of([1] * 10 + [0] * 90, 10))
    assert theorem1.largest_step(given) == pytest.approx(7.8e-5, abs=0.05e-5)
    assert theorem1_sharp.best_step(given) == 0.1


def test_each_limit_on_the_papers_step():
    noise = 16 * math.log(10) * (3 + math.sqrt(5)) ** 2 / 0.5
    assert theorem1.largest_step(RANK_K) == pytest.approx(1 / (noise + 18))
    careless = replace(RANK_K, delta=1 - 1e-12)
    assert theorem1.largest_step(careless) == pytest.approx(0.5 / (2 * 3 * 5))
    assert theorem1.largest_safe_step(careless) == pytest.approx(1 / 18)
    rank_one = setting_of(law_of([1, 0], 1), delta=1 - 1e-12)
    assert theorem1.largest_safe_step(rank_one) == pytest.approx(math.sqrt(2) - 1)


def test_the_bounds_of_theorem_1():
    setting = RANK_K.with_schedule(Constant(0.1))
    t = np.array([0.0, 20.0])
    assert theorem1.bound(setting, t) == pytest.approx([1 / 0.9, math.exp(-1) / 0.9])
    factor = 1 - 0.1 * 1.7 * 0.75
    assert theorem1_sharp.bound(setting, t) == pytest.approx([0.25, 0.25 * factor**20])
    assert theorem1_sharp.rate(setting) == pytest.approx(-math.log(factor))


def test_the_constants_of_theorem_2():
    setting = papers_decay(FULL_RANK)
    assert setting.c == pytest.approx(3.81, abs=0.005)
    assert theorem2.beta(setting) == pytest.approx(2)
    assert theorem2.noise_constant(setting, setting.c) == pytest.approx(135.2, abs=0.05)
    assert theorem2.noise_constant(setting, 1) == pytest.approx(8 * (1.5 + math.sqrt(1.125)) ** 2)
    assert setting.t0 == pytest.approx(2.74e6, abs=0.005e6)
    assert predictions.limit_constant(law_of([1, 0.25, 0.25], 1), setting.c) == pytest.approx(1.54, abs=0.005)


def test_the_papers_t0_and_the_sharp_one_in_a_hundred_dimensions():
    setting = papers_decay(setting_of(law_of([1] * 10 + [0.1] * 90, 10)))
    assert setting.t0 == pytest.approx(3.7e10, abs=0.05e10)
    assert theorem2_sharp.least_t0(setting, setting.c) == pytest.approx(6.6e4, abs=0.05e4)


def test_the_bounds_of_theorem_2():
    # b = 3/2, gap = ½, β = 3, and B = (3/2 + 27 + 243/2)·1·1 = 150.
    given = setting_of(law_of([1, 0.5], 1))
    t = np.array([10.0])
    setting = given.with_schedule(InverseTime(6, 9))
    assert theorem2.bound(setting, t) == pytest.approx((0.25 / 4 + 3600 * 1.1**4 / 20) / 0.9)
    assert theorem2_sharp.bound(setting, t) == pytest.approx((0.25 / 8 + 81 / (8 * 20)) / 0.9)
    assert theorem2_sharp.escape_bound(setting) == 1
    late = given.with_schedule(InverseTime(6, 810))
    assert theorem2_sharp.escape_bound(late) == pytest.approx(math.exp(-2 * 0.225**2 / 0.1))


def random_setting(rng, tail):
    k = int(rng.integers(1, 5))
    tau = rng.uniform(0.05, 0.95)
    law = law_of([*rng.uniform(0.5, 3, k), *rng.uniform(0, tail, 3)], k)
    distance = rng.uniform(0.01, 0.5) * (1 - tau)
    return setting_of(law, tau=tau, delta=math.exp(-rng.uniform(1, 10)), distance=distance)


def test_the_sharp_results_imply_the_papers():
    rng = np.random.default_rng(0)
    t = np.geomspace(1, 1e14, 50)
    for _ in range(200):
        given = random_setting(rng, tail=0)
        setting = given.with_schedule(Constant(theorem1.largest_step(given)))
        assert not unmet(theorem1.THEOREM1, setting)
        assert not unmet(theorem1_sharp.THEOREM1_SHARP, setting)
        assert (theorem1_sharp.bound(setting, t) <= theorem1.bound(setting, t)).all()

        given = random_setting(rng, tail=0.45)
        setting = papers_decay(given)
        assert not unmet(theorem2.THEOREM2, setting)
        assert not unmet(theorem2_sharp.THEOREM2_SHARP, setting)
        assert setting.t0 >= 131072 * given.spectrum.k
        assert (theorem2_sharp.bound(setting, t) <= theorem2.bound(setting, t)).all()
        sharp = given.with_schedule(InverseTime(setting.c, theorem2_sharp.least_t0(given, setting.c)))
        assert 0 < theorem2_sharp.escape_bound(setting) <= theorem2_sharp.escape_bound(sharp) <= given.delta


@pytest.mark.parametrize("c", [2.1, 4, 30])
def test_sharp_theorem_2_bounds_the_recursion_that_it_solves(c):
    given = setting_of(law_of([1, 0.5], 1), delta=0.5)
    setting = given.with_schedule(InverseTime(c, theorem2_sharp.least_t0(given, c)))
    # eₙ = (1 − β/n)eₙ₋₁ + c²b²/(4n²), with β = c/2 and b = 3/2. It bounds 1 − δ times the conditional mean.
    errors = [0.25]
    for n in setting.t0 + np.arange(1, 50_000):
        errors.append((1 - c / 2 / n) * errors[-1] + (1.5 * c / n) ** 2 / 4)
    assert (errors <= 0.5 * theorem2_sharp.bound(setting, np.arange(50_000.0))).all()


SMALL_STEP = RANK_K.with_schedule(Constant(1e-6))
LATE = FULL_RANK.with_schedule(InverseTime(4, 1e12))


@pytest.mark.parametrize(
    ("claim", "setting", "change", "name"),
    [
        (theorem1.THEOREM1, SMALL_STEP, {"spectrum": FULL_RANK.spectrum}, "rank Σ = k"),
        (theorem1.THEOREM1, SMALL_STEP, {"b": math.inf}, "bounded samples: b < ∞"),
        (theorem1.THEOREM1, SMALL_STEP, {"initial_distance": 0.251}, "Δ⁰ ≤ (1 − τ)/2"),
        (theorem1.THEOREM1, SMALL_STEP, {"schedule": InverseTime(1, 1e9)}, "the step is constant"),
        (theorem1.PROPOSITION1, SMALL_STEP, {"schedule": Constant(5e-4)}, "η ≤ the paper's largest step"),
        (theorem1_sharp.THEOREM1_SHARP, SMALL_STEP, {"schedule": Constant(0.667)}, "ηb ≤ 2"),
        (theorem1_sharp.THEOREM1_SHARP, SMALL_STEP, {"initial_distance": 1.0}, "Δ⁰ < 1"),
        (theorem1_sharp.PROPOSITION1_SHARP, SMALL_STEP, {"initial_distance": 0.51}, "Δ⁰ ≤ 1 − τ"),
        (theorem2.THEOREM2, LATE, {"spectrum": law_of([1, 1], 1).spectrum}, "gap > 0"),
        (theorem2.THEOREM2, LATE, {"delta": 0.37}, "δ ≤ 1/e"),
        (theorem2.THEOREM2, LATE, {"least_initial_distance": 0.0}, "Δ⁰ > 0"),
        (theorem2.THEOREM2, LATE, {"initial_distance": 0.326}, "Δ⁰ ≤ (1 − τ)/2"),
        (theorem2.THEOREM2, LATE, {"schedule": Constant(1e-9)}, "the step is c/(t + t₀)"),
        (theorem2.THEOREM2, LATE, {"schedule": InverseTime(3.8, 1e12)}, "c ≥ 1/(gap·τ)"),
        (theorem2.PROPOSITION4, LATE, {"schedule": InverseTime(4, 3e6)}, "t₀ ≥ the paper's least t₀"),
        (theorem2_sharp.THEOREM2_SHARP, LATE, {"schedule": InverseTime(1.9, 1e12)}, "β > 1"),
        (theorem2_sharp.THEOREM2_SHARP, LATE, {"schedule": InverseTime(4, 784)}, "t₀ ≥ the sharp t₀"),
        (theorem2_sharp.PROPOSITION4_SHARP, LATE, {"initial_distance": 0.65}, "Δ⁰ < 1 − τ"),
        (theorem2_sharp.PROPOSITION4_SHARP_TAIL, LATE, {"schedule": InverseTime(4, 27)}, "v < 4μ"),
    ],
    ids=lambda value: value if isinstance(value, str) else getattr(value, "id", ""),
)
def test_each_hypothesis_can_be_unmet(claim, setting, change, name):
    assert not unmet(claim, setting)
    assert name in unmet(claim, replace(setting, **change))


def test_a_hypothesis_forgives_rounding_and_nothing_more():
    assert Hypothesis("", 0.1 + 0.2, "<=", 0.3).met
    assert not Hypothesis("", 1.000001e-20, "<=", 1e-20).met
    assert not Hypothesis("", 1, "<", 1).met
    assert not any(Hypothesis("", math.nan, relation, 1).met for relation in ("<=", "<", "==", ">=", ">"))


def test_lemma_4_promises_0_895_with_half_as_many_rows_as_columns():
    start = Lemma4Setting(d=200, k=1, rows=100, epsilon=2 / 3, slack=3)
    assert 1 - LEMMA4.failure(start) == pytest.approx(0.895, abs=0.0005)
    assert LEMMA4.threshold(start) == pytest.approx(1 / 24)
    assert LEMMA4_SHARP.threshold(start) == pytest.approx(1 / 6)
    assert LEMMA4_SHARP.failure(start) == pytest.approx((math.exp(2 / 3) / 3) ** 50)


@pytest.mark.parametrize(
    ("d", "rows", "papers_bound_is_under_1"),
    [(2, 1, False), (7, 6, False), (200, 100, False), (10**6, 40, True), (10**4, 100, True)],
)
def test_lemma_4_bounds_the_exact_beta_tail(d, rows, papers_bound_is_under_1):
    overlap = stats.beta(rows / 2, (d - rows) / 2)
    starts = [Lemma4Setting(d, 1, rows, epsilon, slack=0.5) for epsilon in np.linspace(0.05, 0.95, 10)]
    for start in starts:
        assert overlap.cdf(LEMMA4.threshold(start)) <= LEMMA4.failure(start)
        assert overlap.cdf(LEMMA4_SHARP.threshold(start)) <= LEMMA4_SHARP.failure(start) < 1
    # The paper's bound says nothing once k′ + 1 ≥ dt², so only the last two shapes put it to the test.
    assert any(LEMMA4.failure(start) < 1 for start in starts) == papers_bound_is_under_1


@pytest.mark.parametrize(("k", "rows"), [(1, 1), (3, 40), (100, 10**5)])
def test_the_sharp_epsilon_spends_exactly_delta(k, rows):
    start = Lemma4Setting(10**6, k, rows, sharp_epsilon(k, rows, 0.1), slack=1)
    assert LEMMA4_SHARP.failure(start) == pytest.approx(0.1)
