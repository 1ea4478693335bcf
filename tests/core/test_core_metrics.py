"""Metrics, schedules, tail bounds and particles, against exact values."""

import math
from dataclasses import replace

import numpy as np
import pytest
from core_oracles import assert_mean, frame_of, judge, law_of, problem_of, setting_of, simulate
from numpy.testing import assert_allclose
from scipy import linalg, stats

from krasulina_core import Hypothesis, MeanBound, Sampler, TailBound
from krasulina_core.algorithms.krasulina import GreedyGrouse, LiteralKrasulina, Oja
from krasulina_core.data.laws import LAWS, Spikes
from krasulina_core.data.sampler import DEPENDENCE_LIMIT, SampledLaw
from krasulina_core.data.starts import GaussianStart
from krasulina_core.metrics import METRICS, Angles, as_metric
from krasulina_core.schedules import Constant, Formula, InverseTime, TwoPhase
from krasulina_core.simulation import particles
from krasulina_core.simulation.advance import logged_times
from krasulina_core.theory.theorem1_sharp import THEOREM1_SHARP
from krasulina_core.verification.paths import Mean, Moments, Paths

TANGENTS = METRICS["tangents"]
BY_ANGLES = {
    "distance": lambda angles: np.sum(np.sin(angles) ** 2),
    "largest_sine": lambda angles: np.sin(angles.max()) ** 2,
    "tangents": lambda angles: np.sum(np.tan(angles) ** 2),
    "largest_tangent": lambda angles: np.tan(angles.max()) ** 2,
    "determinant": lambda angles: 1 - np.prod(np.cos(angles) ** 2),
}


@pytest.mark.parametrize("name", BY_ANGLES)
@pytest.mark.parametrize(("k", "rows", "d"), [(1, 1, 4), (3, 3, 4), (3, 3, 9), (2, 4, 7)])
def test_a_metric_is_its_formula_in_scipys_angles(name, k, rows, d):
    frame = frame_of(np.random.default_rng(0).normal(size=(rows, d)))
    expected = BY_ANGLES[name](linalg.subspace_angles(np.eye(d, k), frame.T))
    assert METRICS[name].of(Angles.of(frame[None], k)) == pytest.approx(expected, rel=1e-9)


def test_metrics_keep_their_digits_near_zero_and_near_a_right_angle():
    frame = np.array([[[1, 0, 3e-100, 0], [0, 1, 0, 4e-100]]])
    values = [
        metric.of(Angles.of(frame, 2)).item()
        for metric in (*map(as_metric, BY_ANGLES), as_metric(lambda s: s.min(-1)))
    ]
    assert_allclose(values, np.array([25, 16, 25, 16, 25, 9]) * 1e-200, rtol=1e-12)
    assert TANGENTS.of(Angles.of(np.array([[[1e-12, 0, 1], [0, 1, 0]]]), 2)) == pytest.approx(1e24)


SCHEDULES = [
    Constant(0.1),
    InverseTime(3, 0),
    InverseTime(3, 1e7),
    TwoPhase(0.1, 40, 2),
    Formula("root", lambda arguments: lambda t: t**-0.5),
]


@pytest.mark.parametrize("schedule", SCHEDULES, ids=lambda schedule: schedule.name)
def test_a_schedules_total_is_the_sum_of_its_steps(schedule, monkeypatch):
    monkeypatch.setattr("krasulina_core.schedules.SUMMED_AT_ONCE", 64)
    sums, t = np.cumsum([0, *schedule.at(np.arange(1, 201))]), np.array([0, 1, 40, 41, 64, 65, 200])
    assert_allclose(schedule.total(t), sums[t], rtol=1e-10)


@pytest.mark.parametrize("schedule", SCHEDULES[:-1], ids=lambda schedule: schedule.name)
def test_a_schedule_for_data_four_times_as_large_has_a_quarter_of_every_step(schedule):
    t = np.array([1, 40, 41, 10**9])
    assert_allclose(schedule.rescaled(1 / 4, 1 / 4).at(t), schedule.at(t) / 4)


@pytest.mark.parametrize(
    "schedule", [InverseTime(3, 1e7), TwoPhase(0.1, 40, 2)], ids=lambda schedule: schedule.name
)
def test_the_first_and_the_late_steps_are_rescaled_apart(schedule):
    t = np.array([1, 1e15])
    assert_allclose(schedule.rescaled(2, 5).at(t) / schedule.at(t), [2, 5], rtol=1e-6)


def test_a_formula_takes_other_arguments_and_is_never_rescaled():
    schedule = Formula(
        "power", lambda arguments: lambda t: t ** -arguments["power"], {"power": 1, "warm_up": 100}
    )
    assert schedule.with_parameters(power=2).at(10) == pytest.approx(0.01)
    assert schedule.rescaled(2, 5).at(10) == pytest.approx(0.1)
    assert [schedule.counts_steps(key) for key in ("power", "warm_up")] == [False, True]


def test_two_phases_are_constant_and_then_decay_and_meet_no_hypothesis_on_either():
    schedule = TwoPhase(eta=0.1, switch=40, c=2)
    assert_allclose(schedule.at([1, 40, 41, 100]), [0.1, 0.1, 2 / 21, 2 / 80])
    setting = setting_of(law_of([1, 0], 1)).with_schedule(schedule)
    assert np.isnan([setting.eta, setting.c, setting.t0]).all()


def test_what_a_setting_tells_of_the_start_and_the_noise():
    setting = setting_of(law_of([1, 0.5, 0.25, 0.1], 2), distance=0.4)
    assert [setting.initial(name) for name in BY_ANGLES] == pytest.approx([0.4, 0.2, 0.5, 0.25, 0.36])
    assert setting.noise == pytest.approx(1.5 * 0.35)
    problem = problem_of(law_of([1, 0, 0], 1), Constant(0.1), start=GaussianStart(1))
    largest = simulate(problem, 50, [0], [TANGENTS]).others["tangents"].max()
    assert problem.setting(0.1, 50).initial("tangents") == pytest.approx(largest)


@pytest.mark.parametrize(
    "schedule", [Constant(0.2), TwoPhase(0.3, 4, 1), SCHEDULES[-1]], ids=lambda schedule: schedule.name
)
def test_ojas_mean_tangents_obey_their_linear_recursion(schedule):
    # Z ← (I − γaaᵀ)Z with γ = η/(1 + ηb). Under `signs` the diagonal of E ZZᵀ is closed under that.
    eigenvalues = np.array([1, 0.5, 0.3])
    problem, b = problem_of(law_of([*eigenvalues, 0, 0, 0], 3), schedule, distance=1.5, rule=Oja()), 1.8
    diagonal, expected = np.ones(3), []
    for eta in schedule.at(np.arange(1, 13)):
        gamma = eta / (1 + eta * b)
        diagonal = (1 - 2 * gamma * eigenvalues) * diagonal + gamma**2 * eigenvalues * (
            eigenvalues @ diagonal
        )
        expected.append(diagonal.sum())
    assert_mean(simulate(problem, 4000, range(1, 13), [TANGENTS]).others["tangents"], expected)


def uncollected(k, t):
    """The chance that t draws miss one of k equally likely coupons."""
    return sum((-1) ** (j + 1) * math.comb(k, j) * (1 - j / k) ** t for j in range(1, k + 1))


@pytest.mark.parametrize(("factor", "verdict"), [(1, "holds"), (2, "holds"), (0.6, "violated")])
def test_greedy_grouse_on_spikes_is_a_coupon_collector(factor, verdict):
    problem = problem_of(law_of([1, 1, 1, 0, 0, 0], 3, Spikes), Constant(1), rule=GreedyGrouse())
    claim = TailBound(
        id="coupons", threshold=lambda s, t: 1e-12, probability=lambda s, t: factor * uncollected(3, t)
    )
    finding = judge(claim, problem, simulate(problem, 2000, range(40)))
    assert finding.verdict == verdict
    assert (finding.numbers["certified_until"] is None) == (factor < 2)
    assert finding.numbers["low"] <= uncollected(3, finding.numbers["at"]) <= finding.numbers["high"]


@pytest.mark.parametrize(
    ("threshold", "probability", "trials", "verdict", "words"),
    [
        (0.3, 0.2, 128, "holds", "confirms it as late as t = 10"),
        (0.3, 1e-9, 128, "inconclusive", "cannot resolve"),
        (0.3, 0.0, 16, "holds", "the claim is that none can"),
        (0.2, 0.0, 2, "violated", "at t = 1,"),
        (0.0, 1.0, 16, "vacuous", "probability of 1"),
        (2.0, 0.1, 16, "vacuous", "cannot pass"),
    ],
)
def test_verdicts_on_a_tail(threshold, probability, trials, verdict, words):
    problem = problem_of(law_of([1, 0.5, 0, 0], 2), Constant(0.01))
    claim = TailBound(id="tail", threshold=lambda s, t: threshold, probability=lambda s, t: probability)
    finding = judge(claim, problem, simulate(problem, trials, range(11)))
    assert finding.verdict == verdict
    assert words in finding.note


def test_a_metric_with_no_ceiling_can_be_refuted_but_not_certified():
    problem = problem_of(law_of([1, 0.5, 0, 0], 2), Constant(0.01))
    paths = simulate(problem, 128, range(11), [TANGENTS])
    loose = MeanBound(id="loose", metric="tangents", bound=lambda s, t: 0.9)
    assert (judge(loose, problem, paths).evidence, judge(loose, problem, paths).verdict) == (
        "empirical",
        "holds",
    )
    assert judge(replace(loose, indicator=True), problem, paths).evidence == "certified"
    assert judge(loose, problem, paths, scale=0.1).verdict == "violated"


def enumerated(steps, t0):
    """E Δ, E[Δ·1(G)] and P(G) for `spikes` with λ = (1, ½), from every path. See test_core_escape.py."""
    angles, chances, inside = np.array([np.pi / 6]), np.ones(1), np.ones(1, bool)
    for t in range(1, steps + 1):
        turn = np.arctan(6 / (t + t0) * np.sin(2 * angles) / 2)
        angles, chances = np.r_[angles - turn, angles + turn], np.r_[chances * 2 / 3, chances / 3]
        inside = np.r_[inside, inside] & (np.sin(angles) ** 2 <= 0.5)
    distances = np.sin(angles) ** 2
    return chances @ distances, chances @ (distances * inside), chances @ inside


def test_the_three_means_are_those_of_every_path_by_trials_and_by_particles():
    problem, (plain, indicated, staying) = (
        problem_of(law_of([1, 0.5], 1, Spikes), InverseTime(4, 10)),
        enumerated(14, 10),
    )
    paths = simulate(problem, 20_000, [14])
    for kind, expected in {
        "plain": plain,
        "indicator": indicated,
        "conditional": indicated / staying,
    }.items():
        assert_mean(paths.moments(Mean(kind=kind)).column(0), expected)
    for kind, expected in {"plain": plain, "indicator": indicated}.items():
        assert_mean(particles.estimate(problem, Mean(kind=kind), paths.t, 1, 200), expected)


def test_particles_find_an_expectation_that_the_trials_miss_by_many_orders():
    eigenvalues, t = np.array([1, 0.6, 0.5]), np.array([300])
    problem = problem_of(law_of([*eigenvalues, 0, 0, 0], 3), Constant(1 / 2.1), distance=3e-12)
    step = np.diag(1 - 2 * eigenvalues / 2.1) + np.outer(eigenvalues, eigenvalues) / 2.1**2
    exact = 1e-12 * np.linalg.matrix_power(step, 300).sum()
    assert simulate(problem, 1000, t).overall.mean < 1e-6 * exact
    found = Moments.of(particles.estimate(problem, Mean(), t, 1, 500))
    assert found.converged
    assert found.interval()[0] < exact < found.interval()[1]


@pytest.mark.parametrize(
    ("name", "options"), [("sphere", {"start": GaussianStart(3)}), ("signs", {"rule": LiteralKrasulina()})]
)
def test_particles_agree_with_plain_trials_on_full_rank_data(name, options):
    problem, t = (
        problem_of(law_of([1, 0.8, 0.3, 0.1], 2, LAWS[name]), Constant(0.3), **options),
        np.array([6]),
    )
    metric = METRICS["determinant"]
    repeats = particles.estimate(problem, Mean(metric), t, 600, 30)
    trials = simulate(problem, 600, t, [metric]).others["determinant"]
    assert stats.ttest_ind(repeats, trials, equal_var=False).pvalue > 1e-3


def halving(front, rate):
    """Δ⁰ is tiny and ηb = 1, so a sample removes its own coordinate's error, and E Δᵗ = Δ⁰/2ᵗ."""
    problem = problem_of(law_of([1, 1, 0, 0], 2, Spikes), Constant(0.5), distance=1e-12)
    claim = MeanBound(id="halving", bound=lambda s, t: front * 1e-12 * rate**t)
    return claim, problem, simulate(problem, 128, logged_times(60))


def test_a_bound_that_only_rare_paths_break_is_violated_and_never_holds_without_particles():
    claim, problem, paths = halving(100, 0.4)
    assert "by particles" in judge(claim, problem, paths).note
    assert judge(claim, problem, paths).verdict == "violated"
    blind = claim.judge(problem.setting(0.1, 128), paths)
    assert blind.verdict == "inconclusive"
    assert blind.numbers["judged_until"] < 12
    assert judge(*halving(1, 0.5)).verdict == "holds"


@pytest.mark.parametrize("distance", [1e-17, 1e-25])
def test_one_steps_rounding_is_no_violation(distance):
    problem = problem_of(law_of([7, 0], 1), Constant(1 / 7), distance=distance)
    assert judge(THEOREM1_SHARP, problem, simulate(problem, 16, range(21))).verdict == "holds"


def test_rounding_in_the_angle_is_allowed_for_where_a_bound_is_attained():
    problem = problem_of(law_of([1, 0, 0, 0, 0], 1), Constant(0.4), distance=1e-10, rotated=True)
    assert judge(THEOREM1_SHARP, problem, simulate(problem, 16, range(60))).verdict == "holds"


@pytest.mark.parametrize("trials", [1, 3, 8])
def test_a_few_trials_excuse_no_excess_and_one_supports_nothing(trials):
    problem = problem_of(law_of([1, 0.5, 0, 0], 2), Constant(0.3))
    paths = simulate(problem, trials, [5])
    claim = MeanBound(id="few", bound=lambda s, t: paths.overall.mean * (0.9 if trials > 1 else 1.1))
    assert judge(claim, problem, paths).verdict == "inconclusive"


def dependence(sample, covariance, seed=0):
    sampler = Sampler(sample=sample, covariance=covariance, b=200)
    return SampledLaw.of(sampler, 1, np.random.default_rng(seed))


def test_dependent_samples_meet_no_claims_hypotheses():
    law = dependence(
        lambda rng, n: np.repeat(rng.choice([-1.0, 1.0], (n // 2, 2)) * [2, 1], 2, axis=0), [4, 1]
    )
    setting = problem_of(law, Constant(0.01)).setting(0.1, 1)
    claim = MeanBound(
        id="any", bound=lambda s, t: 1, hypotheses=lambda s: [Hypothesis("b < ∞", s.b, "<", np.inf)]
    )
    assert [hypothesis.met for hypothesis in claim.assumptions(setting)] == [True, False]


@pytest.mark.parametrize("rare", [0, 0.002, 0.02, 0.4])
def test_independent_samples_pass_for_independent_even_with_a_rare_atom(rare):
    def sample(rng, n):
        return np.eye(2)[(rng.random(n) < rare).astype(int)] * rng.choice([-1.0, 1.0], (n, 1))

    assert (
        max(dependence(sample, [1 - rare, rare], seed).serial_dependence for seed in range(20))
        <= DEPENDENCE_LIMIT
    )


def test_trials_are_trusted_again_once_particles_have_confirmed_them():
    # One trial is far off at the second step only. The particles reach the third, or stop short of it.
    distance = np.full((128, 4), 1e-6)
    distance[0, 1] = 0.5
    claim, setting = MeanBound(id="level", bound=lambda s, t: 0.01), setting_of(law_of([1, 0.5], 1))

    def verdict(*expectations):
        repeats = np.outer(np.linspace(0.9, 1.1, 20), expectations)
        paths = Paths(
            np.arange(1, 5),
            distance,
            np.full(128, -1),
            law_of([1, 0], 1).spectrum,
            1e-290,
            particles={Mean(): repeats},
        )
        return claim.judge(setting, paths).verdict

    assert verdict(1e-6, 4e-3, 1e-6, np.nan) == "holds"
    assert verdict(1e-6, 4e-3, 1e-3, np.nan) == verdict(1e-6, 4e-3, np.nan, np.nan) == "inconclusive"
