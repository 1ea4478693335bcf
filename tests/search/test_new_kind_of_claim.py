"""A kind of claim that the project does not have is judged and searched through `RunClaim` alone."""

from dataclasses import dataclass

import numpy as np
import pytest

from krasulina_core import Hypothesis
from krasulina_core.algorithms.krasulina import CompiledKrasulina
from krasulina_core.schedules import Constant
from krasulina_core.search.candidates import Candidate
from krasulina_core.search.explorer import Explorer
from krasulina_core.search.pushing import directions_for
from krasulina_core.search.question import Question
from krasulina_core.simulation.advance import simulate
from krasulina_core.simulation.streams import Streams
from krasulina_core.simulation.weighted import judge_exactly
from krasulina_core.verification.claims import Changes, Finding
from krasulina_core.verification.margins import Margins, allow_for_rounding, log_ratio, progress_from
from krasulina_core.verification.run_claims import RunClaim


@dataclass(frozen=True, kw_only=True)
class NeverRises(RunClaim):
    """On every path, Δᵗ ≤ Δ⁰."""

    quantity = "the largest Δ"

    def _verdict(self, setting, paths, changes):
        rose = (paths.distance > setting.initial_distance * (1 + 1e-6)).any()
        return Finding(self, "violated" if rose else "holds", "empirical", "by the trials")

    def informative_steps(self, setting, t, changes):
        return t >= changes.judge_from

    def margins(self, setting, paths, changes):
        bound = np.full(len(paths.t), setting.initial_distance)
        rounding = allow_for_rounding(bound, self.measured_in, setting, paths)
        largest = np.array([snapshot.values.max() for snapshot in paths.snapshots])
        return Margins.of(
            paths,
            limit=bound,
            measured=largest,
            margin=log_ratio(rounding.allowed, largest),
            log_slack=log_ratio(bound, largest),
            progress=progress_from(setting.initial_distance, largest),
            informative=self.informative_steps(setting, paths.t, changes),
            resolved=rounding.resolved,
        )


def never_rises_up_to(largest_step):
    def hypotheses(setting):
        return [
            Hypothesis("rank Σ = k", setting.spectrum.rank, "==", setting.spectrum.k),
            Hypothesis("a small step", setting.eta * setting.b, "<=", largest_step),
        ]

    return NeverRises(id="never_rises", hypotheses=hypotheses)


def question_on(claim):
    return Question(claim, CompiledKrasulina(), "krasulina", Changes(), test_seconds=0.003)


@pytest.mark.parametrize(("largest_step", "is_false"), [(2, False), (20, True)])
def test_the_search_tells_a_true_one_from_a_false_one(largest_step, is_false):
    """On rank-k data Δ cannot rise while ηb ≤ 2, and beyond that a step can overshoot."""
    explorer = Explorer(question_on(never_rises_up_to(largest_step)), Streams(0))
    with np.errstate(all="ignore"):
        explorer.sample(budget=40)
    tests = [tested for tested in explorer.report.tested if tested.could_have_failed]
    assert len(tests) >= 10
    assert any(tested.fails for tested in tests) == is_false


def test_it_chooses_how_the_search_treats_it():
    class SeldomLeaves(NeverRises):
        bounds_a_probability = True
        needs_single_steps = True

    plain, special = question_on(never_rises_up_to(2)), question_on(SeldomLeaves(id="seldom"))
    assert (plain.may_leap, special.may_leap) == (True, False)
    assert "delta" not in directions_for(plain, Candidate())
    assert "delta" in directions_for(special, Candidate())


def test_every_path_gives_it_an_exact_verdict():
    """For x = ±e₁, a step takes θ to θ − arctan(η sin θ cos θ). From 45° and at η = 20, that overshoots to −39.3°."""
    claim = never_rises_up_to(20)
    candidate = Candidate(distance=0.5, schedule=Constant(20.0))
    problem = question_on(claim).problem_of(candidate, Streams(0))
    setting = problem.setting(delta=0.1, trials=1)
    sampled = claim.judge(setting, simulate(problem, 2, np.arange(2)))

    exact = judge_exactly(sampled, problem, setting, steps=1)
    assert (exact.verdict, exact.evidence) == ("holds", "exact")
    assert exact.numbers["exact"]["value"] == pytest.approx(np.sin(np.pi / 4 - np.arctan(10)) ** 2)
