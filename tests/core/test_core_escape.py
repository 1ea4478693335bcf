"""Escape probabilities on a problem that can be solved without sampling.

With λ = (1, ½), k = 1 and `spikes`, the iterate is an angle θ from e₁, and Δ = sin²θ. A sample along e₁
(chance ⅔) lowers θ by arctan(ηb sinθ cosθ), and one along e₂ raises it by as much. The basin is θ ≤ π/4.
"""

import numpy as np
import pytest
from core_oracles import assert_mean, law_of, problem_of, setting_of, simulate
from scipy import stats

from krasulina_core.data.laws import Spikes
from krasulina_core.schedules import Constant, InverseTime
from krasulina_core.simulation.splitting import Splitting, one_repeat, pilot_levels
from krasulina_core.theory import theorem2_sharp

LAW = law_of([1, 0.5], 1, Spikes)
# The step is C/(t + t₀).
C = 4
# The angles of the start, where Δ = ¼, and of the basin's edge.
START = np.pi / 6
EDGE = np.pi / 4

# The chance of leaving the basin: at t₀ = 20, and by t₀. The tests below derive these values.
IN_20_STEPS = 0.0926092709
IN_1000_STEPS = {40: 2.98e-2, 80: 1.63e-3, 160: 5.30e-6, 320: 5.53e-11}
THREE_DIGITS = 5e-3


def turn(angles, t, t0):
    """How far step t moves each angle. Here b = 1.5."""
    return np.arctan(1.5 * C / (t + t0) * np.sin(2 * angles) / 2)


def split(problem, steps, particles, repeats=20):
    """The estimate of each repeat of splitting."""
    levels = pilot_levels(problem, steps, particles)
    return [one_repeat(problem, steps, particles, levels, repeat) for repeat in range(repeats)]


def test_every_path_of_twenty_steps():
    angles = np.array([START])
    chances = np.ones(1)
    for t in range(1, 21):
        change = turn(angles, t, 20)
        angles = np.concatenate([angles - change, angles + change])
        chances = np.concatenate([chances * 2 / 3, chances / 3])
        inside = angles <= EDGE
        angles = angles[inside]
        chances = chances[inside]
    assert 1 - chances.sum() == pytest.approx(IN_20_STEPS, abs=5e-11)


def test_counting_finds_the_enumerated_probability():
    paths = simulate(problem_of(LAW, InverseTime(C, 20)), 40_000, [20])
    assert_mean(paths.exit_step >= 0, IN_20_STEPS)


@pytest.mark.parametrize(("t0", "probability"), IN_1000_STEPS.items())
def test_backward_recursion_gives_the_reference_values_and_the_sharp_tail_bounds_them(t0, probability):
    grid = np.linspace(0, EDGE, 10_001)
    # From each angle of the grid, the chance of leaving in the steps that remain.
    chance = np.zeros_like(grid)
    for t in range(1000, 0, -1):
        change = turn(grid, t, t0)
        after_falling = np.interp(grid - change, grid, chance)
        after_rising = np.interp(grid + change, grid, chance, right=1)
        chance = (2 * after_falling + after_rising) / 3
    assert np.interp(START, grid, chance) == pytest.approx(probability, rel=THREE_DIGITS, abs=0)
    assert probability < theorem2_sharp.escape_bound(setting_of(LAW).with_schedule(InverseTime(C, t0)))


@pytest.mark.parametrize(("t0", "probability"), IN_1000_STEPS.items())
def test_splitting_finds_the_reference_values(t0, probability):
    result = Splitting.of(split(problem_of(LAW, InverseTime(C, t0)), 1000, particles=300))
    assert result.converged
    assert result.low <= probability <= result.high


def test_splitting_is_unbiased_even_with_few_particles():
    assert_mean(split(problem_of(LAW, InverseTime(C, 20)), 20, particles=20, repeats=400), IN_20_STEPS)


def test_splitting_agrees_with_counting_in_more_dimensions():
    problem = problem_of(law_of([1, 0.8, 0.3, 0.1], 2), InverseTime(6, 10))
    counted = simulate(problem, 20_000, [100]).exit_step >= 0
    repeats = split(problem, 100, particles=200)
    assert counted.sum() >= 30, "too few escapes to compare with"
    assert stats.ttest_ind(counted.astype(float), repeats, equal_var=False).pvalue > 1e-3


def test_splitting_with_too_few_particles_says_that_it_did_not_converge():
    assert not Splitting.of(split(problem_of(LAW, InverseTime(C, 320)), 1000, particles=10)).converged


def test_splitting_claims_nothing_where_no_particle_escapes():
    repeats = split(problem_of(law_of([1, 0.5, 0], 2), Constant(1.0)), 50, particles=20)
    assert Splitting.of(repeats) == Splitting(0, 0, 1, converged=False)


def test_splittings_interval_is_students_on_the_logarithmic_scale():
    repeats = np.linspace(1, 3, 20)
    factor = np.exp(stats.t.ppf(0.9995, 19) * stats.sem(repeats) / 2)
    result = Splitting.of(1e-200 * repeats)
    assert 1e200 * np.array([result.low, result.high]) == pytest.approx([2 / factor, 2 * factor])


def test_signs_with_one_dominant_eigenvalue_cannot_leave_the_basin():
    law = law_of([1, 0.25, 0.25], 1)
    paths = simulate(problem_of(law, Constant(1 / law.b), distance=0.1), 200, range(200))
    assert 0.3 < paths.distance.max() <= 1 - 1 / law.b + 1e-12
