"""What the search does at its limits: the end of a problem, pushing beyond them, and settling a doubt."""

import json
import math
from dataclasses import replace

import cloudpickle
import numpy as np
import pytest
from scipy import special, stats

from krasulina_core import Hypothesis, MeanBound, Range, Rule, TailBound, orthonormalise
from krasulina_core.algorithms.krasulina import CompiledKrasulina
from krasulina_core.metrics import DISTANCE
from krasulina_core.schedules import Constant, InverseTime, TwoPhase
from krasulina_core.search import tasks, validity
from krasulina_core.search.candidates import Candidate
from krasulina_core.search.explorer import Explorer
from krasulina_core.search.pushing import EVENTS, RARE_SIGNAL, push
from krasulina_core.search.question import Question
from krasulina_core.search.regimes import course_of, modelled_error
from krasulina_core.search.reports import Objective, Reading, Repeat, Report
from krasulina_core.search.rounds import Rounds, _in_order_to_show
from krasulina_core.search.settling import Doubt, doubts_among
from krasulina_core.simulation.streams import Streams
from krasulina_core.theory.registry import BUILT_IN
from krasulina_core.verification.claims import Changes
from krasulina_core.verification.constants import LeastConstant
from krasulina_experiments.search_verdict.coverage import FORESEEN_FAILURE, Coverage

# On this problem Δ levels off at (η/2)·χ²₁, and its time constant is 2/η steps.
NOISY = Candidate(eigenvalues=(1.0, 0.5), distance=1e-6, schedule=Constant(0.01), steps=1000)
FLAT = MeanBound(id="flat", bound=lambda s, t: 0.5)


def explorer_for(claim, rule=None, test_seconds=0.012):
    return Explorer(
        Question(claim, rule or CompiledKrasulina(), "krasulina", Changes(), test_seconds), Streams(0)
    )


def course(claim, candidate):
    explorer = explorer_for(claim)
    with np.errstate(all="ignore"):
        return course_of(explorer.question, candidate, explorer.tester.pose(candidate).setting)


# The end of a problem.


def test_the_end_is_soon_after_the_noise_overtakes_the_transient():
    """Δ⁰(t₀/t)⁴ meets (8/3)/t at the step `crossing`."""
    problem = NOISY.but(distance=0.01, schedule=InverseTime(4.0, 1e20))
    crossing = (0.01 * 1e80 * 3 / 8) ** (1 / 3)
    assert 2 * crossing < course(FLAT, problem).end < 20 * crossing


def test_the_end_waits_for_the_last_regime_of_the_bound():
    claim = MeanBound(id="late", bound=lambda s, t: 0.5 / np.sqrt(np.maximum(t / 1e40, 1)))
    assert 1e40 < course(claim, NOISY.but(schedule=InverseTime(4.0, 100.0))).end < 1e41


def test_the_end_is_after_a_bound_that_falls_too_fast_has_crossed_the_error():
    """1e6/t^1.2 meets (8/3)/t at the step `crossing`, long after both have reached their last regimes."""
    claim = MeanBound(id="steep", bound=lambda s, t: 1e6 / t**1.2)
    crossing = (1e6 * 3 / 8) ** 5
    assert crossing < course(claim, NOISY.but(schedule=InverseTime(4.0, 100.0))).end < 1e10 * crossing


@pytest.mark.parametrize("c", [0.7, 1.0, 4.0])
def test_the_modelled_noise_is_that_of_the_linear_recursion(c):
    """With a = 2c·gap, t·E Δ is c²λ₁λ₂·(1 − (t/t₀)^(1 − a))/(a − 1), which is c²λ₁λ₂·ln(t/t₀) at a = 1."""
    t0 = 1e6
    error = modelled_error(
        explorer_for(FLAT).question, NOISY.but(distance=1e-12, schedule=InverseTime(c, t0))
    )
    log_growth = math.log(1e40 / t0)
    exact = c**2 * 0.5 * log_growth * special.exprel((1 - c) * log_growth)
    # The model takes a start under the noise floor to be on it.
    transient = c * 0.5 * math.exp((1 - c) * log_growth)
    assert 1e40 * np.interp(1e40, error.t, error.values) == pytest.approx(exact + transient, rel=0.05)


def test_a_missing_logarithm_is_followed_until_it_tells():
    """At 2c·gap = 1, t·E Δ is ln(t/t₀)/2, which passes 10 at t = 5e8·t₀."""
    explorer = explorer_for(MeanBound(id="no_log", bound=lambda s, t: 10 / (t + 1e6)))
    with np.errstate(all="ignore"):
        problem = explorer.to_its_end(NOISY.but(distance=1e-9, schedule=InverseTime(1.0, 1e6)))
        assert explorer.test(problem, 20).fails


def test_problems_without_noise_are_run_to_a_late_crossing():
    """Without noise the error falls as t^(−2cλₖ), so under cλₖ = ½ a bound in 1/t fails, however large it is."""
    explorer = explorer_for(MeanBound(id="too_fast", bound=lambda s, t: 1e4 / t))
    with np.errstate(all="ignore"):
        runs = [explorer._with_a_run(Candidate(schedule=InverseTime(0.35, 5.0))) for _ in range(20)]
        assert explorer.test(max(runs, key=lambda run: run.steps), 10).fails


def test_the_end_waits_for_the_second_phase():
    assert course(FLAT, NOISY.but(schedule=TwoPhase(0.01, 10**9, 4.0))).end > 10**9


def test_a_formula_that_overflows_is_followed_while_it_has_a_value():
    claim = MeanBound(id="overflows", bound=lambda s, t: 0.5 * t**5 / t**5)
    assert course(claim, NOISY.but(schedule=InverseTime(4.0, 100.0))).farthest == pytest.approx(1e30)


def test_a_course_is_used_again_only_for_the_same_problem_and_starts():
    tester = explorer_for(FLAT).tester

    def course_by_tester(candidate, random_starts=None):
        return tester.course(candidate, tester.pose(candidate, random_starts))

    from_random_starts = NOISY.but(shares=())
    first = course_by_tester(from_random_starts)
    assert course_by_tester(from_random_starts.but(steps=5)) is first
    assert course_by_tester(from_random_starts, random_starts=64) is not first
    assert course_by_tester(NOISY).end < course_by_tester(NOISY.but(schedule=Constant(1e-5))).end


def test_a_test_looks_just_after_a_burn_in():
    """From Δ⁰ = ½, the flow passes Δ = 0.1 at the step 220."""
    claim = TailBound(
        id="early", threshold=lambda s, t: 0.1, probability=lambda s, t: np.where(t < 200, 1, 0.4)
    )
    tested = explorer_for(claim).test(NOISY.but(distance=0.5, steps=10_000), 4)
    assert tested.fails
    assert 200 <= tested.deciding_step <= 203


def test_leaps_reach_the_last_regime_and_its_level():
    """(t + t₀)·E Δ tends to 8/3."""
    explorer = explorer_for(MeanBound(id="level", bound=lambda s, t: 0.5 * (1e20 / (t + 1e20)) ** 4 + 8 / t))
    with np.errstate(all="ignore"):
        tested = explorer.test(
            explorer.to_its_end(NOISY.but(distance=0.1, schedule=InverseTime(4.0, 1e20))), 10
        )
    assert (tested.leaps, tested.noisy_and_ran_to_end) == (True, True)
    assert math.log(tested.last.slack) == pytest.approx(math.log(3), abs=4 * math.sqrt(2 / tested.trials))


def test_a_bound_on_the_chance_of_escape_gets_no_leaps():
    tested = explorer_for(BUILT_IN["proposition4"]).test(
        NOISY.but(schedule=InverseTime(4.0, 1e20), steps=10**22)
    )
    assert not tested.leaps
    assert tested.shortfall > 1e10


def test_a_rule_in_python_gets_problems_that_it_can_finish():
    class InPython(Rule):
        def step(self, W, x, eta):
            return orthonormalise(W + eta * np.outer(W @ x, x))

    def hypotheses(s):
        return [
            Hypothesis("noise", s.spectrum.rank, ">", s.spectrum.k),
            Hypothesis("a small step", 10 * s.eta * s.b**2, "<=", s.spectrum.gap),
        ]

    explorer = explorer_for(replace(FLAT, hypotheses=hypotheses), InPython(), test_seconds=0.2)
    with np.errstate(all="ignore"):
        met = filter(None, (explorer.meet(explorer.space.draw()) for _ in range(16)))
        runs = [explorer._with_a_run(problem) for problem in met]
        finished = [run for run in runs if run.steps >= explorer.to_its_end(run).steps]
    assert len(finished) >= len(runs) / 3 >= 3


def test_a_worker_process_gives_the_same_test():
    """The cost of a snapshot, and so the number of trials, depends on whether the metric is the built-in Δ."""
    claim = replace(FLAT, metric=DISTANCE)
    sent = cloudpickle.loads(cloudpickle.dumps(claim))
    assert explorer_for(sent).test(NOISY) == explorer_for(claim).test(NOISY)


def test_a_step_that_leaves_the_error_where_it_was_does_not_count_as_a_move():
    """At ηb = 2 a step reflects the iterate in the solution, and at ηb = 1 it lands next to it."""
    explorer = explorer_for(FLAT)
    reflecting, landing = (
        explorer.test(Candidate(distance=1e-4, schedule=Constant(eta), steps=2)) for eta in (2.0, 1.0)
    )
    assert reflecting.closest_after_moving is None
    assert landing.closest_after_moving.step == 1


# Pushing.


def pushed(claim, start, direction, effort=4):
    explorer = explorer_for(claim)
    with np.errstate(all="ignore"):
        push(explorer, explorer.test(start, effort), direction, Objective.LAST_REGIME, budget=400)
    return explorer.report


def plateau_of(pairs):
    """A bound with a constant in place of the number of tail eigenvalues. It is attained where there are so many."""
    return MeanBound(id="pairs", bound=lambda s, t: 1e-9 + pairs * s.eta * s.spectrum.eigenvalues[-1] / 2)


WIDE = NOISY.but(eigenvalues=(1.0, *[1e-4] * 30), d=31, distance=1e-9, schedule=Constant(0.05), steps=200)


def test_a_push_goes_beyond_the_ordinary_rank():
    last = pushed(plateau_of(300), WIDE, "longer tail").tested[-1]
    assert last.fails
    assert last.candidate.rank == 481 > validity.ORDINARY.rank


def test_a_slack_that_still_falls_at_a_hard_limit_rules_out_holds(monkeypatch):
    monkeypatch.setattr("krasulina_core.search.pushing.FARTHEST", validity.FARTHEST._replace(rank=481))
    claim = plateau_of(2000)
    report = pushed(claim, WIDE, "longer tail")
    (stopped,) = Report.restored(json.loads(json.dumps(report.plain())), None).stopped_pushes
    assert (stopped.symbol, stopped.place) == ("rank Σ", 481)
    assert stopped.slack == pytest.approx(2000 / 480, rel=0.1)

    many = [replace(report.tested[0], candidate=WIDE.but(tau=1 / n)) for n in range(2, 12)]
    objection = Coverage(claim, Report(tested=many), report, doubts=[]).objection(str)
    assert "beyond a limit of the search: at rank Σ = 481" in objection


def test_a_push_stops_where_the_slack_does_not_fall():
    claim = MeanBound(id="true", bound=lambda s, t: 1e-9 + s.eta * s.noise / s.spectrum.gap)
    report = pushed(claim, WIDE, "longer tail")
    assert not report.stopped_pushes
    assert len(report.tested) <= 3


def test_a_push_makes_the_noise_rare():
    """The threshold is 40 times the mean. Normal noise passes it with a chance of 3e-10, and one rare jolt at once."""
    claim = TailBound(
        id="variance_alone",
        threshold=lambda s, t: 1e-8 + 20 * s.eta * s.noise / s.spectrum.gap,
        probability=lambda s, t: 2e-3,
    )
    start = NOISY.but(eigenvalues=(1.0, 0.02), distance=1e-9, schedule=Constant(0.05), steps=300)
    tests = pushed(claim, start, "rare noise").tested
    assert [tested.fails for tested in (tests[0], tests[-1])] == [False, True]


def rate_of_the_mean(factor):
    """For rank k, E Δ ends up falling at this rate. Tiny steps need a factor of 2, and rare, large ones 4.1."""
    return MeanBound(
        id="rate_of_the_mean",
        hypotheses=lambda s: [
            Hypothesis("rank Σ = k", s.spectrum.rank, "==", s.spectrum.k),
            Hypothesis("ηb ≤ 1/2", s.eta * s.b, "<=", 0.5),
            Hypothesis("Δ⁰ ≤ 1/2", s.initial_distance, "<=", 0.5),
        ],
        bound=lambda s, t: (
            factor * s.initial_distance * np.exp(-(2 - s.eta * s.b) * s.eta * s.spectrum.lambda_k * t)
        ),
    )


def exact_factor(chance, t):
    """What that bound needs at ηb = ½ and Δ⁰ = ½, if a sample hits the one tilted axis with this chance."""
    tangents = [1.0]
    for _ in range(200):
        squared_sine = tangents[-1] / (1 + tangents[-1])
        tangents.append(tangents[-1] * ((1 + squared_sine) / (2 + squared_sine)) ** 2)
    after_hits = np.divide(tangents, np.add(tangents, 1))
    mean = stats.binom.pmf(np.arange(len(after_hits)), t, chance) @ after_hits
    return mean / (0.5 * math.exp(-0.75 * chance * t))


def pushed_to_a_rare_signal(claim, start, budget=100):
    explorer = explorer_for(claim)
    with np.errstate(all="ignore"):
        push(explorer, explorer.test(start, 4), RARE_SIGNAL, Objective.WRONG_CONSTANT, budget)
    return explorer.report


@pytest.mark.parametrize(
    "start",
    [
        Candidate(distance=0.5, schedule=Constant(0.01), steps=300),
        Candidate(2, 2, 3, (3.0, 1.0), shares=(0.0, 1.0), distance=0.5, schedule=Constant(0.01), steps=300),
    ],
)
def test_a_push_goes_from_small_steps_to_large_ones_on_rare_samples(start):
    first, *_, last = pushed_to_a_rare_signal(rate_of_the_mean(2.5), start).tested
    assert (first.fails, last.fails) == (False, True)

    problem, reading = last.candidate, last.last
    assert problem.eigenvalues == start.eigenvalues
    assert problem.schedule.eta * problem.data.b == pytest.approx(0.5)
    exact_slack = 2.5 / exact_factor(problem.top[-1] / problem.data.b, reading.step)
    assert exact_slack < 0.75
    assert math.log(reading.slack) == pytest.approx(math.log(exact_slack), abs=4 * reading.standard_error)


def test_a_bound_that_allows_for_rare_samples_survives_that_push():
    assert exact_factor(1e-6, 10**8) < 4.2
    start = Candidate(distance=0.5, schedule=Constant(0.01), steps=300)
    report = pushed_to_a_rare_signal(rate_of_the_mean(4.2), start)
    assert len(report.tested) > 2
    assert not report.missed_rare_signal
    assert not any(tested.fails for tested in report.tested)
    assert all(stopped.foreseen_slack > FORESEEN_FAILURE for stopped in report.stopped_pushes)


def test_the_note_says_if_that_push_was_out_of_reach():
    claim = rate_of_the_mean(2.5)
    start = Candidate(distance=0.5, schedule=Constant(0.01), steps=300)
    report = pushed_to_a_rare_signal(claim, start, budget=4)
    restored = Report.restored(json.loads(json.dumps(report.plain())), None)
    note = Coverage(claim, Report(), restored, doubts=[]).support(report.tested[0], [])
    assert note.endswith(". Large steps on rare samples were out of reach")


def test_a_search_makes_that_push_and_takes_its_constant():
    of_one = rate_of_the_mean(1)
    claim = replace(of_one, unknown=Range(0.1, 10), bound=lambda s, t: s.C * of_one.bound(s, t))
    explorer = explorer_for(claim)

    def perform_pushes(name, streams, listed):
        """Sampling finds one problem with tiny steps, and climbs and ladders find nothing."""
        reports = []
        for number, task in enumerate(listed):
            if task.kind in ("test", "push"):
                plain = tasks.perform((explorer.question, streams), (number, task))
                reports.append(Report.restored(plain, None))
            else:
                reports.append(Report(tested=[tiny_steps] if task.kind == "sample" else []))
        return reports

    tiny_steps = explorer.test(Candidate(distance=0.5, schedule=Constant(0.01), steps=300))
    rounds = Rounds(explorer.question, Streams(0), 200, perform_pushes)
    assert not list(rounds.suspects())
    assert tiny_steps.constant.estimate < 2 < rounds.closest[0].constant.low


def test_a_wild_estimate_of_a_constant_does_not_go_before_a_sure_one():
    tested = explorer_for(FLAT).test(NOISY)
    wild = replace(tested, constant=LeastConstant(estimate=30, low=0.4, step=2))
    sure = replace(tested, constant=LeastConstant(estimate=1.1, low=1.05, step=3000))
    assert _in_order_to_show([wild, sure]) == [sure, wild]


def test_a_push_resolves_a_small_probability():
    """The threshold is the quantile of χ²₁ at a chance of 3e-3, whatever δ is."""
    claim = TailBound(id="no_delta", threshold=lambda s, t: 8.8 * s.eta / 2, probability=lambda s, t: s.delta)
    last = pushed(claim, NOISY.but(delta=0.2), "delta").tested[-1]
    assert last.fails
    assert last.candidate.delta <= 2e-3


def test_a_nearly_attained_tail_gets_the_trials_that_its_next_delta_needs():
    """χ²₁ passes 6.6 with a chance of 0.01, so a threshold of 8 has a slack of 1.2 there, and one of 16 has 2.4."""

    def first_stride(quantile):
        claim = TailBound(
            id="no_delta", threshold=lambda s, t: quantile * s.eta / 2, probability=lambda s, t: s.delta
        )
        # So short a test that the effort, and nothing else, limits the trials.
        explorer = explorer_for(claim, test_seconds=6e-4)
        with np.errstate(all="ignore"):
            push(explorer, explorer.test(NOISY.but(delta=0.01), 100), "delta", Objective.LAST_REGIME, 400)
        return explorer.report.tested[1]

    near, loose = first_stride(8), first_stride(16)
    assert near.candidate.delta == loose.candidate.delta == 1e-3
    assert 1e-3 * near.trials >= 0.9 * EVENTS
    assert 1e-3 * loose.trials < EVENTS / 2
    # The chance of passing 8 is 4.7e-3.
    assert near.fails


# Settling.


def doubt_with(mean, spread, count=16):
    tested = replace(explorer_for(FLAT).test(NOISY), past_bound=Reading(step=1000, slack=0.9, margin=0.1))
    return Doubt(tested, tuple(Repeat(mean + spread * (-1) ** i, 64, 1.0) for i in range(count)))


@pytest.mark.parametrize(
    ("mean", "spread", "outcome", "needs_more"),
    [
        (1.3, 0.1, "fails", False),
        (0.9, 0.1, "within", False),
        (0.9, 0.85, "within", True),
        (1.005, 0.03, "attained", False),
        (1.02, 0.1, "attained", True),
        (1.2, 0.8, "unsettled", True),
    ],
)
def test_the_outcomes_of_a_doubt(mean, spread, outcome, needs_more):
    doubt = doubt_with(mean, spread)
    assert (doubt.outcome, doubt.needs_more) == (outcome, needs_more)
    assert doubt.result.fails == (outcome == "fails")


def test_repeats_show_an_excess_that_one_test_cannot():
    explorer = explorer_for(MeanBound(id="low", bound=lambda s, t: 0.92 * s.eta / 2))
    tested = explorer.test(NOISY, trials=256)
    explorer.repeat(tested, budget=40)
    doubt = Doubt(replace(tested, past_bound=tested.last), tuple(explorer.report.repeats))
    assert doubt.outcome == "fails"
    # The step adds about 1% to the plateau.
    assert doubt.mean == pytest.approx(1 / 0.92, abs=0.02 + 4 * math.sqrt(2 / doubt.trials))


def test_repeats_draw_their_own_random_starts():
    """One tiny step leaves a Gaussian start where it was, so each repeat is the mean Δ⁰ of its starts."""
    explorer = explorer_for(FLAT, test_seconds=1e-4)
    tested = explorer.test(Candidate(law="sphere", shares=(), schedule=Constant(1e-9), steps=1))
    ratios = [explorer.tester.repeat(tested).ratio for _ in range(20)]
    # Δ⁰/0.5 has a variance of ½ in two dimensions.
    assert np.std(ratios) == pytest.approx(math.sqrt(0.5 / tested.trials), rel=0.6)


def test_a_doubt_is_dropped_once_more_trials_have_passed_its_step():
    doubted = doubt_with(1, 0).tested
    cleared = replace(doubted, past_bound=None, trials=4 * doubted.trials)
    too_short = replace(cleared, last_step=10)
    assert [doubt.tested for doubt in doubts_among([doubted, too_short], first=[])] == [doubted]
    assert doubts_among([doubted, cleared], first=[]) == []
