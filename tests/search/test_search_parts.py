"""Laws on atoms, tilted starts, enumeration, and meeting hypotheses: each against an oracle."""

import itertools
import math
from dataclasses import replace

import numpy as np
import pytest

from krasulina_core import Hypothesis, MeanBound, Rule, krasulina_update, orthonormalise
from krasulina_core.algorithms.krasulina import CompiledKrasulina, Oja
from krasulina_core.data.atoms import Atoms
from krasulina_core.data.laws import Signs, Spikes
from krasulina_core.data.spectrum import Spectrum
from krasulina_core.data.starts import TiltedStart
from krasulina_core.metrics import Angles
from krasulina_core.schedules import Constant, Formula, InverseTime
from krasulina_core.search.candidates import Candidate
from krasulina_core.search.explorer import Explorer
from krasulina_core.search.question import Question
from krasulina_core.search.shrinking import shrink
from krasulina_core.simulation.enumeration import every_path
from krasulina_core.simulation.problem import Problem
from krasulina_core.simulation.streams import Streams
from krasulina_core.simulation.trials import measure
from krasulina_core.simulation.weighted import enumerate_paths
from krasulina_core.theory.registry import BUILT_IN
from krasulina_core.verification.claims import Changes
from krasulina_core.verification.probabilities import EscapeBound

POINTS, WEIGHTS = np.array([[1.0, 2, 0], [0, 1, -1], [3, 0, 1], [1, 1, 1]]), np.array([5, 3, 2, 1e-5])
SPECTRUM = Spectrum(np.array([2.0, 2.0, 0.5]), 5, 2)


def explorer_for(claim, rule=None, seed=0):
    question = Question(claim, rule or CompiledKrasulina(), "krasulina", Changes(), 0.012)
    return Explorer(question, Streams(seed))


@pytest.mark.parametrize(
    "law",
    [
        Atoms.of(POINTS, WEIGHTS, 2),
        Atoms.with_spectrum(POINTS, WEIGHTS, SPECTRUM),
        Signs(SPECTRUM),
        Spikes(SPECTRUM),
    ],
)
def test_a_finite_law_has_its_stated_moments(law):
    points, weights = law.atoms()
    assert (len(points), weights.sum()) == (law.atom_count, pytest.approx(1))
    assert (points.T * weights) @ points == pytest.approx(np.diag(law.spectrum.eigenvalues), abs=1e-13)
    assert np.square(points).sum(axis=1).max() == pytest.approx(law.b)
    assert ((points**2).T * weights)[:2] @ points**2 == pytest.approx(law.fourth_moments())


def test_atoms_are_drawn_by_their_weights_with_either_sign():
    law, count, streams = Atoms.of(POINTS, np.array([50, 30, 19.9, 0.1]), 2), 200_000, Streams(0)
    draws = law.draw_block(streams.block_seeker("samples")(np.arange(1), 0), count)[0]
    assert (draws == law.draw(streams.seeker("samples")(0, 0), count)).all()
    expected = count * np.tile(law.weights, 2) / 2
    assert (np.abs(np.bincount(draws[:, 0].astype(int)) - expected) < 4 * np.sqrt(expected)).all()
    assert (law.table == np.vstack([law.points, -law.points])).all()


@pytest.mark.parametrize(("rows", "shares"), [(2, (0, 1)), (2, (1, 1)), (3, (3, 1)), (4, (1, 0))])
def test_a_tilted_start_has_its_shares(rows, shares):
    frame = TiltedStart(rows, 0.6, shares).draw(None, SPECTRUM)
    assert frame @ frame.T == pytest.approx(np.eye(rows))
    assert np.square(Angles.of(frame[None], 2).overlap[0]).sum(axis=1) == pytest.approx(
        1 - 0.6 * np.array(shares) / sum(shares)
    )


def test_every_path_is_the_literal_algorithm_on_every_sequence():
    law, start = Atoms.of(POINTS, WEIGHTS, 2), TiltedStart(2, 0.3, (0, 1))
    problem = Problem(law, start, InverseTime(0.4, 1), 0.5, Streams(0))
    *_, (t, trials, weights) = every_path(problem, 3)
    expected = 0
    for path in map(list, itertools.product(range(4), repeat=3)):
        last = krasulina_update(start.draw(None, law.spectrum), law.points[path], 0.4 / np.arange(2, 5))
        expected += law.weights[path].prod() * (2 - np.square(last[:, :2]).sum())
    assert (t, weights @ measure(problem, trials.state)) == (3, pytest.approx(expected, rel=1e-12))


def test_a_rule_that_feels_the_sign_of_x_gets_both():
    class OnlyPositive(Rule):
        def step(self, W, x, eta):
            return orthonormalise(W + eta * np.outer(W @ x, x) * (x[0] > 0))

    law = Signs(Spectrum(np.ones(1), 2, 1))
    problem = Problem(law, TiltedStart(1, 0.5, (1,)), Constant(1.0), 0.5, Streams(0), OnlyPositive())
    *_, (_, trials, weights) = every_path(problem, 1)
    assert weights @ measure(problem, trials.state) == pytest.approx((0.5 + 0.2) / 2)


@pytest.mark.parametrize("steps", [6, 40], ids=["enumerated", "by particles"])
def test_the_margin_of_an_exact_formula_is_its_factor(steps):
    """On spikes, each sample on the weak axis divides tan²θ by (1 + ηb)² under Oja's rule."""

    def claim(factor):
        return MeanBound(id="exact", metric="tangents", bound=lambda s, t: factor * (1 - 0.75 / 3) ** t)

    problem = Candidate(k=2, rows=2, d=3, eigenvalues=(2.0, 1.0), law="spikes", shares=(0, 1), distance=0.5)
    problem = problem.but(schedule=Constant(1 / 3), steps=steps)
    attained, halved = (explorer_for(claim(factor), Oja()).test(problem, 4) for factor in (1, 0.5))
    assert attained.exact == (steps == 6)
    assert 0 < attained.margin < (1e-5 if attained.exact else 0.1)
    assert math.log(0.5) < halved.margin < math.log(0.5) + 0.1


@pytest.mark.parametrize("eta", [1e3, 1e5, 3e6, 7e7, 3e8])
def test_a_formula_that_cancels_is_not_refuted(eta):
    """The factor is 1/(1 + η)², but written so that it loses all its digits at a huge step."""
    factor = max(0.0, 1 - eta * (2 + eta) / (1 + eta) ** 2)
    claim = MeanBound(id="exact", metric="tangents", bound=lambda s, t: factor**t)
    tested = explorer_for(claim, Oja()).test(Candidate(distance=0.5, schedule=Constant(eta), steps=3))
    assert tested.margin >= 0


def test_the_chance_of_escape_over_every_path():
    """A sample on the second axis throws the iterate out, unless one on the first has come before."""
    law, start = Spikes(Spectrum(np.array([3.0, 1.0]), 2, 1)), TiltedStart(1, 0.45, (1,))
    problem = Problem(law, start, Constant(0.1), 0.5, Streams(0))
    claim = EscapeBound(id="rare", bound=lambda s: 0.2)
    margins = claim.margins(problem.setting(0.1, 1), enumerate_paths(claim, problem, 2), Changes())
    assert margins.measured == pytest.approx([0, 0.25, 0.25])
    assert margins.margin[1] == pytest.approx(math.log(0.2 / 0.25), abs=1e-5)


THIN = {
    "an equality of steps": lambda s: [Hypothesis("η = 1/b", s.eta * s.b, "==", 1)],
    "equalities of the data": lambda s: [
        Hypothesis("b = 1", s.b, "==", 1),
        Hypothesis("λ₁ = 3λₖ", s.spectrum.lambda_1, "==", 3 * s.spectrum.lambda_k),
    ],
    "counts": lambda s: [
        Hypothesis("k = 7", s.spectrum.k, "==", 7),
        Hypothesis("k′ ≥ 3k", s.rows, ">=", 3 * s.spectrum.k),
        Hypothesis("d ≥ 5,000", s.spectrum.d, ">=", 5000),
    ],
    "a narrow window": lambda s: [
        Hypothesis("ηb ≥ 1e-7", s.eta * s.b, ">=", 1e-7),
        Hypothesis("ηb < 1.01e-7", s.eta * s.b, "<", 1.01e-7),
    ],
    "theorem2": BUILT_IN["theorem2"].hypotheses,
}


@pytest.mark.parametrize("name", THIN)
def test_thin_hypotheses_are_met(name):
    claim = MeanBound(id="thin", hypotheses=THIN[name], bound=lambda s, t: 1)
    explorer = explorer_for(claim)
    met = list(filter(None, (explorer.meet(explorer.space.draw()) for _ in range(16))))
    # Hardly any problem meets them as it is drawn. A few suffice, since the search goes on from those.
    assert len(met) >= 4
    assert all(claim.applies(explorer.tester.pose(problem).setting) for problem in met)


def test_a_failure_shrinks_to_the_simplest():
    """It takes two directions to break a bound that has the largest eigenvalue in place of the smallest."""
    claim = replace(
        BUILT_IN["theorem1_sharp"],
        bound=lambda s, t: s.initial("tangents") * np.exp(-0.5 * t * s.eta * s.spectrum.lambda_1),
    )
    found = Candidate(
        k=4, rows=5, d=31, eigenvalues=(7.31, 3.17, 1.93, 0.0731), law="sphere", shares=(0.2, 0, 0, 1)
    )
    explorer = explorer_for(claim)
    failure = explorer.test(found.but(distance=0.2137, schedule=Constant(0.0213), tau=0.123, steps=40))
    simple = shrink(explorer, failure, 100).candidate
    assert (simple.k, simple.rows, simple.d, simple.law, simple.tau) == (2, 2, 3, "signs", 0.5)
    assert all(
        each == float(f"{each:.1g}") for each in (*simple.eigenvalues, simple.distance, simple.schedule.eta)
    )


@pytest.mark.parametrize("arguments", [{"eta": [0.02, 0.01]}, {"eta": "small"}, {"c": -0.5}, {"t0": -1}])
def test_shrinking_takes_no_parameter_of_a_users_schedule_for_a_step_size_that_cannot_be_one(arguments):
    falling = Formula("falling", lambda arguments: lambda t: 0.1 / np.sqrt(t), arguments)
    explorer = explorer_for(MeanBound(id="at_once", bound=lambda s, t: 1e-4))
    failure = explorer.test(Candidate(eigenvalues=(1.0, 0.5), schedule=falling, steps=2))
    simple = shrink(explorer, failure, 40)
    assert simple.fails
    assert simple.candidate.schedule.constant_step > 0


def test_every_move_gives_a_valid_problem():
    explorer = explorer_for(replace(BUILT_IN["theorem1"], hypotheses=lambda s: []))
    for _ in range(15):
        problem = explorer.space.draw()
        for _ in range(20):
            problem = explorer.space.mutate(problem)
            _, setting, frames = explorer.tester.pose(problem, 2)
            assert setting.spectrum.gap > 0
            assert frames[0] @ frames[0].T == pytest.approx(np.eye(problem.rows))
            assert setting.random_start or setting.starts.distance == pytest.approx(problem.distance)
