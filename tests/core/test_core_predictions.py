"""Predictions and reference values, against simulation.

A prediction is a limit, for small steps or late times. Each `allowance` is the order of what that limit drops.
"""

import math

import numpy as np
import pytest
from core_oracles import assert_mean, distance_to_axes, frame_of, law_of, problem_of, setting_of, simulate
from numpy.testing import assert_allclose

from krasulina_core.data.laws import LAWS, Gaussian, Spikes
from krasulina_core.data.spectrum import flat_tail
from krasulina_core.schedules import Constant, InverseTime
from krasulina_core.simulation.problem import draw_starts
from krasulina_core.theory import predictions, theorem2

SPECTRUM = [1, 0.8, 0.3, 0.1]


def first_start(problem):
    return draw_starts(problem.law, problem.start, problem.streams, np.arange(1))


def predicted(problem, times):
    return predictions.expected_distance(problem.law, problem.schedule, first_start(problem), np.array(times))


def test_small_steps_follow_the_power_flow_from_far_outside_the_basin():
    eta = 1e-4
    times = [0, 10_000, 30_000, 50_000]
    problem = problem_of(law_of(SPECTRUM, 2), Constant(eta), distance=1.6)
    flow = [frame_of(first_start(problem)[0] * np.exp(eta * t * np.array(SPECTRUM))) for t in times]
    expected = distance_to_axes(np.array(flow), 2)
    noise = predictions.plateau(problem.law, eta)
    assert_allclose(predicted(problem, times), expected, atol=noise)
    assert_mean(simulate(problem, 64, times).distance, expected, allowance=noise / expected)


@pytest.mark.parametrize("name", LAWS)
@pytest.mark.parametrize("rows", [3, 4])
def test_near_the_solution_rank_k_data_follow_the_second_moments(name, rows):
    law = law_of([1, 0.7, 0.4, 0, 0, 0, 0], 3, LAWS[name])
    problem = problem_of(law, Constant(0.2), distance=1e-8, rows=rows)
    times = [0, 1, 5, 15]
    assert_mean(simulate(problem, 4000, times).distance, predicted(problem, times), allowance=1e-7)
    late = predicted(problem, [300, 301])
    assert math.log(late[0] / late[1]) == pytest.approx(predictions.rank_k_rate(law, 0.2))


def test_at_a_large_step_late_sample_means_fall_too_fast_and_are_flagged():
    law = law_of([1, 0.7, 0.4, 0, 0, 0], 3)
    assert predictions.rank_k_rate(law, 1 / law.b) == pytest.approx(0.33302, abs=5e-6)
    moments = simulate(problem_of(law, Constant(1 / law.b)), 1000, [5, 300, 600]).overall
    assert math.log(moments.mean[1] / moments.mean[2]) / 300 == pytest.approx(0.5, abs=0.1)
    assert moments.carried_by_few.tolist() == [False, True, True]


@pytest.mark.parametrize("name", ["signs", "sphere", "gaussian"])
def test_a_small_constant_step_levels_off_at_the_plateau(name):
    law = law_of(SPECTRUM, 2, LAWS[name])
    eta = 0.005
    problem = problem_of(law, Constant(eta))
    level = predictions.plateau(law, eta)
    late = simulate(problem, 64, range(3000, 20_001, 100)).distance.mean(axis=1)
    assert_mean(late, level, allowance=eta * law.spectrum.trace)
    assert predicted(problem, [20_000]) == pytest.approx(level)


@pytest.mark.parametrize(
    ("k", "rho", "eta", "published"),
    [
        (1, 0.01, 0.01, -9.9),
        (1, 0.1, 0.001, -9.9),
        (1, 0.5, 0.001, -8.2),
        (10, 0.01, 0.001, -7.6),
        (10, 0.1, 0.001, -5.2),
        (10, 0.5, 0.001, -3.5),
    ],
)
def test_plateaus_match_those_read_from_the_papers_figure(k, rho, eta, published):
    law = Gaussian(flat_tail(100, k, tail=k * rho / (100 - k)))
    level = predictions.plateau(law, eta)
    # A reading by eye is good to about 0.3.
    assert math.log(level) == pytest.approx(published, abs=0.3)
    # From the solution the noise fills as 1 − exp(−2ηt·gap), so at t = 4/η under 0.1% of it is missing.
    late = simulate(problem_of(law, Constant(eta), distance=0), 16, [round(4 / eta)]).distance
    assert_mean(late, level, allowance=eta * law.spectrum.trace)


def test_a_decaying_step_reaches_v_over_t():
    law = law_of(SPECTRUM, 2)
    times = [1000, 5000]
    problem = problem_of(law, InverseTime(3, 50))
    assert predictions.limit_constant(law, 3) == pytest.approx(2.3533, abs=5e-5)
    assert 1e9 * predicted(problem, [10**9]) == pytest.approx(2.3533, abs=5e-5)
    distance = simulate(problem, 4000, times).distance
    assert_mean(5050 * distance[:, -1], 2.3533)
    assert_mean(distance, predicted(problem, times), allowance=law.b * 3 / 1050)


def test_at_the_papers_constants_the_transient_outlasts_millions_of_steps():
    law = law_of([1, 0.25, 0.25], 1)
    times = np.array([1.58e7, 6.3e7, 2.5e8, 5e8], dtype=np.int64)
    given = setting_of(law, tau=0.35, distance=0.325)
    c = theorem2.least_c(given)
    t0 = theorem2.least_t0(given, c)
    problem = problem_of(law, InverseTime(c, t0), tau=0.35, distance=0.325)
    # Measured with 64 trials, to 12% on the last three. Only the first is short enough to simulate here.
    assert (times + t0) * predicted(problem, times) == pytest.approx([167, 1.75, 1.52, 1.68], rel=3 * 0.12)
    paths = simulate(problem, 16, times[:1])
    assert_mean((times[0] + t0) * paths.distance, 167)
    assert_mean(paths.distance, predicted(problem, times[:1]))
    assert paths.escapes == 0


def test_the_transient_is_the_stated_share_of_the_noise_at_the_settling_step():
    law = law_of([1, 0.25, 0.25], 1)
    schedule = InverseTime(4, 1e5)
    t = round(predictions.settling_step(setting_of(law).with_schedule(schedule)))
    level = (t + 1e5) * predicted(problem_of(law, schedule), [t])
    assert level == pytest.approx(1.1 * predictions.limit_constant(law, 4), rel=1e-3)


def test_no_one_over_t_regime_without_noise_or_with_too_small_a_c():
    spikes = law_of(SPECTRUM, 2, Spikes)
    signs = law_of(SPECTRUM, 2)
    assert predictions.limit_constant(spikes, 3) == 0
    assert predictions.limit_constant(signs, 0.99) == math.inf
    assert predictions.settling_step(setting_of(spikes).with_schedule(InverseTime(3, 50))) == math.inf
    assert predictions.settling_step(setting_of(signs).with_schedule(InverseTime(0.99, 50))) == math.inf
    at_solution = simulate(problem_of(spikes, InverseTime(3, 50), distance=0), 16, [500])
    assert not at_solution.distance.any()


def test_batch_pca_reaches_its_constant_over_n():
    law = law_of(SPECTRUM, 2)
    n = 2000
    x = law.sample(np.random.default_rng(0), 1000 * n).reshape(1000, n, 4)
    top = np.linalg.eigh(x.mT @ x).eigenvectors[:, :, -2:].mT
    assert_mean(n * distance_to_axes(top, 2), predictions.batch_constant(law), allowance=1 / n)


def test_nothing_is_predicted_where_no_formula_applies():
    extra_rows = problem_of(law_of(SPECTRUM, 2), Constant(0.01), rows=3)
    orthogonal = problem_of(law_of([1, 0], 1), Constant(0.01), distance=1)
    unstable = problem_of(law_of([1, 0], 1), Constant(2.5))
    for problem in (extra_rows, orthogonal, unstable):
        assert np.isnan(predicted(problem, [10])).all()
