"""`advance`: paths depend on the seed and the trial alone, and are those of the literal algorithm."""

import tracemalloc
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pytest
from core_oracles import distance_to_axes, law_of, literal_path, problem_of, samples_of, simulate
from numpy.testing import assert_allclose, assert_array_equal

from krasulina_core import Rule, subspace_distance
from krasulina_core.algorithms.competitors import VarianceReducedPCA
from krasulina_core.algorithms.krasulina import CompiledKrasulina, LiteralKrasulina
from krasulina_core.data.dataset import DataSet
from krasulina_core.data.laws import LAWS, Signs, Sphere
from krasulina_core.data.spectrum import flat_tail
from krasulina_core.data.starts import GaussianStart
from krasulina_core.schedules import Constant, InverseTime
from krasulina_core.simulation.advance import advance, logged_times
from krasulina_core.simulation.streams import Streams
from krasulina_core.simulation.trials import begin

PATHS = {
    "narrow": {},
    "rotated": {"rotated": True},
    "literal": {"rule": LiteralKrasulina()},
    "rotated literal": {"rotated": True, "rule": LiteralKrasulina()},
}


def noisy_problem(name="signs", d=4, k=2, **options):
    """Full-rank data of the named law, or a data set, with steps so large that some trials leave the basin."""
    if name == "rows":
        law = DataSet.of(np.random.default_rng(0).normal(size=(3 * d, d)), k)
    else:
        law = LAWS[name](flat_tail(d, k, condition=1.5, tail=0.5))
    return problem_of(law, InverseTime(60 / law.spectrum.trace, 50), **options)


def literal_distances(problem, trials, steps):
    """Δ at every step, from the problem's starts and samples alone."""
    k = problem.law.spectrum.k
    etas = problem.schedule.c / (np.arange(1, steps + 1) + problem.schedule.t0)
    starts = begin(problem, np.arange(trials)).state[0]
    U = problem.embed(np.eye(k))
    paths = [literal_path(W, samples_of(problem, trial, steps), etas) for trial, W in enumerate(starts)]
    return distance_to_axes(np.array(paths) @ U.T, k)


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize("stop", [False, True])
def test_exits_between_logged_steps_are_found(path, stop):
    problem = noisy_problem(tau=0.2, **PATHS[path])
    times = [0, 30, 60]
    level = 0.7 if stop else 0.8
    expected = literal_distances(problem, 20, 60)
    left = (expected > level).any(axis=1)
    exits = np.where(left, (expected > level).argmax(axis=1), -1)
    assert not left.all()
    inside_when_logged = (expected[:, times] < level).all(axis=1)
    assert (left & inside_when_logged).any(), "the logged steps alone would tell"

    moved, distances = advance(
        problem, begin(problem, np.arange(20)), times, stop_above=level if stop else None
    )
    last_steps = np.where(left & stop, exits, 60)
    reached = np.minimum(times, last_steps[:, None])
    assert_array_equal(moved.exit_step, exits)
    assert_array_equal(moved.clock, reached[:, -1])
    assert_allclose(distances, np.take_along_axis(expected, reached, axis=1), atol=1e-10, rtol=0)


@pytest.mark.parametrize("name", ["signs", "sphere"])
def test_a_wide_run_follows_the_literal_algorithm_across_segments(name):
    problem = noisy_problem(name, d=70, k=4, rows=5)
    steps = 2 * problem.law.segment_steps + 7
    assert problem.rule.lanes(5, problem.dim, rotated=False) == 1
    paths = simulate(problem, 1, logged_times(steps))
    assert_allclose(paths.distance, literal_distances(problem, 1, steps)[:, paths.t], atol=1e-10, rtol=0)


@pytest.mark.parametrize("name", [*LAWS, "rows"])
@pytest.mark.parametrize(("d", "k"), [(4, 2), (30, 9)], ids=["narrow", "wide"])
def test_neither_pieces_nor_blocks_change_a_bit(name, d, k):
    problem = noisy_problem(name, d, k, start=GaussianStart(k), tau=0.05)
    length = problem.law.segment_steps
    times = [1, 65, length, length + 70]
    whole, distances = advance(problem, begin(problem, np.arange(18)), times)

    ids = np.array([17, 3, 16])
    pieces = begin(problem, ids)
    for column, time in enumerate(times):
        pieces, _ = advance(problem, pieces, [time - 1])
        pieces, last = advance(problem, pieces, [time])
        assert_array_equal(last[:, 0], distances[ids, column])
    assert_array_equal(pieces.state[0], whole.state[0][ids])
    assert_array_equal(pieces.exit_step, whole.exit_step[ids])
    assert_array_equal(pieces.peak, whole.peak[ids])


def test_more_trials_and_steps_extend_the_same_paths_and_a_new_seed_does_not():
    short = simulate(noisy_problem(), 5, [10, 50]).distance
    assert_array_equal(simulate(noisy_problem(), 40, [10, 50, 900]).distance[:5, :2], short)
    assert len(np.unique(short)) == short.size
    assert not np.isin(simulate(noisy_problem(seed=1), 5, [10, 50]).distance, short).any()


def test_memory_does_not_grow_with_the_steps():
    problem = noisy_problem()

    def peak_over(segments):
        tracemalloc.start()
        try:
            simulate(problem, 2, [segments * problem.law.segment_steps])
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    simulate(problem, 2, [1])  # compiles
    assert peak_over(30) < 1.5 * peak_over(3)


def test_advancing_leaves_the_given_trials_as_they_were():
    problem = noisy_problem()
    trials = begin(problem, np.arange(3))
    moved, _ = advance(problem, trials, [100])
    assert_array_equal(moved.clock, 100)
    assert_array_equal(trials.state[0], begin(problem, np.arange(3)).state[0])
    assert_array_equal(trials.clock, 0)


def test_every_key_has_a_stream_of_its_own():
    families = Streams(0), Streams(1), Streams(0).child("ab"), Streams(0).child("a").child("b")
    seekers = [streams.seeker(purpose) for streams in families for purpose in ("samples", "start")]
    draws = [seek(trial, part).random(8) for seek in seekers for trial in range(5) for part in range(5)]
    assert len(np.unique(draws)) == np.size(draws)


class Recorder(Rule):
    """A rule that stands still, and keeps the step sizes and samples that it is given."""

    def __init__(self):
        self.etas = []
        self.samples = []

    def step(self, state, x, eta):
        self.etas.append(eta)
        self.samples.append(x.copy())
        return state


@pytest.mark.parametrize("name", [*LAWS, "rows"])
def test_different_rules_see_the_same_samples(name):
    problem = noisy_problem(name)
    recorder = Recorder()
    simulate(replace(problem, rule=recorder), 1, [300])
    assert_allclose(recorder.etas, problem.schedule.c / (np.arange(1, 301) + 50))

    start = begin(problem, np.arange(1))
    compiled, _ = advance(problem, start, [300])
    literal = literal_path(start.state[0][0], np.array(recorder.samples), np.array(recorder.etas))
    assert subspace_distance(literal[-1], compiled.state[0][0]) < 1e-20


class InPlace(Rule):
    """A rule that overwrites the state that it is given."""

    def step(self, state, x, eta):
        state += eta * np.outer(state @ x, x)
        return state


@pytest.mark.parametrize("rule", [InPlace(), VarianceReducedPCA(np.array([1, 2 / 3, 1 / 3, 1 / 3]), 5)])
def test_no_state_leaks_between_trials_or_is_lost_between_pieces(rule):
    problem = noisy_problem(rule=rule)
    first_piece, _ = advance(problem, begin(problem, np.array([2])), [7])
    _, alone = advance(problem, first_piece, [18])
    together = simulate(problem, 3, [18]).distance
    assert alone[0, 0] == together[2, 0]


@pytest.mark.parametrize("rows", [2, 3])
@pytest.mark.parametrize("path", ["rotated", "literal"])
def test_the_reduced_run_on_rank_k_data_is_the_full_run(rows, path):
    reduced = problem_of(Sphere(flat_tail(40, 2, condition=2)), Constant(0.1), start=GaussianStart(rows))
    full = replace(reduced, **PATHS[path])
    times = [0, 10, 100, 300]
    assert (reduced.dim, full.dim) == (2 + rows, 40)
    assert_allclose(simulate(reduced, 3, times).distance, simulate(full, 3, times).distance, rtol=1e-8)


def test_a_million_dimensions_need_no_square_matrix():
    reduced = problem_of(Signs(flat_tail(10**6, 1)), Constant(0.1))
    full = simulate(replace(reduced, rotated=True), 1, [0, 5]).distance
    assert_allclose(full, simulate(reduced, 1, [0, 5]).distance, rtol=1e-10)


@pytest.mark.parametrize("size", [0.4, 1.5])
def test_distance_keeps_its_digits_far_under_1e_minus_100(size):
    law = law_of([1, 0.6, 0, 0], 2)
    problem = problem_of(law, Constant(size / law.b))
    steps = 700
    in_28_digits = np.vectorize(Decimal, otypes=[object])
    W = in_28_digits(begin(problem, np.arange(1)).state[0][0])
    for x in in_28_digits(samples_of(problem, 0, steps)):
        s = W @ x
        W += Decimal(problem.schedule.eta) * np.outer(s, x - s @ W)
        # Gram–Schmidt.
        W[0] /= (W[0] @ W[0]).sqrt()
        W[1] -= (W[1] @ W[0]) * W[0]
        W[1] /= (W[1] @ W[1]).sqrt()
    expected = float(np.square(W[:, 2:]).sum())
    assert problem.rounding_floor(steps) < expected < 1e-100
    assert simulate(problem, 1, [steps]).distance[0, 0] == pytest.approx(expected, rel=1e-9, abs=0)


@pytest.mark.parametrize("eigenvalues", [[1, 0], [1, 0.7, 0.4, 0, 0, 0]])
def test_on_rank_k_data_distance_can_rise_only_above_twice_one_over_b(eigenvalues):
    law = law_of(eigenvalues, np.count_nonzero(eigenvalues))

    def largest_rise(size):
        problem = problem_of(law, Constant(size / law.b), distance=0.001)
        return np.diff(simulate(problem, 32, range(100)).distance).max()

    assert max(map(largest_rise, [0.1, 1, 1.9, 2])) < 1e-15
    assert largest_rise(2.05) > 1e-6


@pytest.mark.parametrize("rule", [CompiledKrasulina(), InPlace()])
def test_trials_that_overflow_are_counted_as_escaped_and_as_far_as_can_be(rule):
    paths = simulate(problem_of(law_of([1, 0.8, 0.5], 2), Constant(1e200), rule=rule), 5, [0, 10])
    assert (paths.trials, paths.overflowed, paths.escapes) == (5, 5, 5)
    assert_allclose(paths.overall.mean, [0.25, 2])
    assert_array_equal(paths.conditional.count, [5, 0])


@pytest.mark.parametrize(("distance", "exit_step"), [(0.7, -1), (0.7 + 1e-9, 0)])
def test_a_start_on_the_edge_is_inside_and_one_past_it_exits_at_step_zero(distance, exit_step):
    problem = problem_of(law_of([1, 0.5, 0, 0], 2), Constant(1e-3), distance=distance, tau=0.3)
    assert_array_equal(simulate(problem, 3, [10]).exit_step, exit_step)


@pytest.mark.parametrize("steps", [1, 7, 10**4, 10**12])
def test_logged_times_rise_from_zero_to_the_last_step(steps):
    t = logged_times(steps)
    assert (t[0], t[1], t[-1]) == (0, 1, steps)
    assert (np.diff(t) > 0).all()
    assert len(t) <= 201
