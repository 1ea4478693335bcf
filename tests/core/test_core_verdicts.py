"""The suite can fail: each verdict comes out where it should, on simulated runs."""

import numpy as np
import pytest
from core_oracles import judge, law_of, problem_of, setting_of, simulate

from krasulina_core import MeanBound, TailBound
from krasulina_core.algorithms.krasulina import LiteralKrasulina
from krasulina_core.data.laws import LAWS, Gaussian, Spikes
from krasulina_core.schedules import Constant, InverseTime
from krasulina_core.simulation.advance import logged_times
from krasulina_core.theory import theorem1, theorem2, theorem2_sharp
from krasulina_core.theory.theorem1 import PROPOSITION1, THEOREM1
from krasulina_core.theory.theorem1_sharp import PROPOSITION1_SHARP, THEOREM1_SHARP
from krasulina_core.theory.theorem2_sharp import PROPOSITION4_SHARP, PROPOSITION4_SHARP_TAIL, THEOREM2_SHARP
from krasulina_core.verification.paths import Paths
from krasulina_experiments.store.summary import ClaimRecord

RANK_K_CLAIMS = THEOREM1, PROPOSITION1, THEOREM1_SHARP, PROPOSITION1_SHARP
RANK_TWO = [1, 0.5, 0, 0]


def at_papers_step(law, delta=0.1, **options):
    return problem_of(law, Constant(theorem1.largest_step(setting_of(law, delta=delta))), **options)


@pytest.fixture(scope="module")
def run():
    problem = at_papers_step(law_of(RANK_TWO, 2))
    return problem, simulate(problem, 128, logged_times(20_000))


def test_at_the_papers_step_every_claim_holds_on_the_evidence_it_can_have(run):
    findings = [judge(claim, *run) for claim in RANK_K_CLAIMS]
    assert [finding.verdict for finding in findings] == ["holds"] * 4
    assert [finding.evidence for finding in findings] == ["empirical", "certified", "empirical", "empirical"]
    assert 0 < findings[0].numbers["certified_until"] < findings[0].numbers["judged_until"] == 20_000


def test_a_bound_that_is_still_large_is_certified(run):
    problem, _ = run
    finding = judge(THEOREM1, problem, simulate(problem, 128, logged_times(5000)))
    assert (finding.verdict, finding.evidence) == ("holds", "certified")


def test_a_bound_scaled_far_down_is_violated_at_late_steps_only_if_it_is_false_there(run):
    finding = judge(THEOREM1, *run, scale=1e-9, judge_from=15_000)
    assert (finding.verdict, finding.evidence) == ("violated", "certified")
    assert finding.numbers["judged_from"] == 15_000
    assert finding.slack < 1
    assert judge(THEOREM1, *run, scale=0.01).verdict == "violated"
    assert judge(THEOREM1, *run, scale=0.01, judge_from=15_000).verdict == "holds"


def test_a_bound_just_under_the_mean_is_inconclusive(run):
    slack = judge(THEOREM1, *run).slack
    finding = judge(THEOREM1, *run, scale=0.95 / slack)
    assert finding.verdict == "inconclusive"
    advised = int(finding.note.partition("try trials=")[2])
    assert (
        judge(THEOREM1, run[0], simulate(run[0], advised, run[1].t), scale=0.95 / slack).verdict == "violated"
    )


@pytest.mark.parametrize("trials", [4, 128])
def test_a_mean_far_over_the_bound_does_not_hold_because_one_trial_carries_it(trials):
    law = law_of([1, 0.7, 0.4, 0, 0, 0], 3)
    problem = problem_of(law, Constant(1 / law.b))
    paths = simulate(problem, trials, [200])
    assert paths.overall.mean[0] < 3 * paths.overall.error[0]
    slack = judge(THEOREM1_SHARP, problem, paths).slack
    assert judge(THEOREM1_SHARP, problem, paths, scale=0.01 / slack).verdict in ("inconclusive", "violated")


class WrongSign(LiteralKrasulina):
    def step(self, state, x, eta):
        return super().step(state, x, -eta)


def test_a_step_with_its_sign_flipped_is_caught():
    problem = at_papers_step(law_of([1, 0], 1), rule=WrongSign())
    paths = simulate(problem, 16, logged_times(1000, per_scale=10))
    findings = [judge(claim, problem, paths) for claim in (PROPOSITION1, THEOREM1_SHARP, PROPOSITION1_SHARP)]
    assert [finding.verdict for finding in findings] == ["violated"] * 3
    assert [finding.evidence for finding in findings] == ["certified"] * 3
    # Theorem 1 speaks only of trials in the basin, and none is left.
    assert judge(THEOREM1, problem, paths).verdict == "inconclusive"


@pytest.mark.parametrize("name", ["signs", "sphere", "spikes"])
def test_true_bounds_are_not_flagged_over_many_seeds(name):
    rank_k, full_rank = law_of(RANK_TWO, 2, LAWS[name]), law_of([1, 0.5], 1, LAWS[name])
    decay = InverseTime(4, theorem2_sharp.least_t0(setting_of(full_rank), 4))
    for seed in range(10):
        step = Constant([0.02, 0.3, 1, 1.9, 2][seed % 5] / rank_k.b)
        for problem, steps, claims in (
            (problem_of(rank_k, step, seed=seed), 100, (THEOREM1_SHARP, PROPOSITION1_SHARP)),
            (problem_of(full_rank, decay, seed=seed), 3000, (THEOREM2_SHARP, PROPOSITION4_SHARP)),
        ):
            paths = simulate(problem, 80, logged_times(steps, per_scale=15))
            assert [judge(claim, problem, paths).verdict for claim in claims] == ["holds"] * 2


def test_a_bound_that_is_attained_holds():
    # At ηb = 2 a step on rank-1 data near the solution is a reflection, and the bound is the constant Δ⁰.
    problem = problem_of(law_of([1, 0], 1), Constant(2.0), distance=1e-20)
    finding = judge(THEOREM1_SHARP, problem, simulate(problem, 32, logged_times(1000)))
    assert finding.verdict == "holds"
    assert finding.slack == pytest.approx(1)


def run_to_the_floor(size, steps, **options):
    law = law_of([1, 0, 0, 0], 1)
    problem = problem_of(law, Constant(size), **options)
    return problem, simulate(problem, 16, logged_times(steps, per_scale=20))


@pytest.mark.parametrize(("size", "steps"), [(0.01, 60_000), (1.0, 700), (1.9, 7000)])
@pytest.mark.parametrize(
    "options", [{}, {"rows": 2}, {"rotated": True}, {"rotated": True, "rows": 2}], ids=str
)
def test_a_rounding_floor_is_no_violation(size, steps, options):
    problem, paths = run_to_the_floor(size, steps, **options)
    assert paths.overall.mean[-1] <= paths.floor < 1e-20
    assert judge(THEOREM1_SHARP, problem, paths).verdict == "holds"
    last_only = judge(THEOREM1_SHARP, problem, paths, judge_from=steps)
    assert last_only.verdict == "inconclusive"
    assert "under the rounding floor" in last_only.note


def test_a_rounding_floor_is_no_violation_at_the_edge_of_stability():
    assert judge(THEOREM1_SHARP, *run_to_the_floor(1.999, 80_000, rotated=True)).verdict == "holds"


def test_a_floor_hides_no_violation_above_it():
    problem, paths = run_to_the_floor(0.01, 20_000)
    assert judge(THEOREM1_SHARP, problem, paths, scale=1e-60, judge_from=20_000).verdict == "violated"


@pytest.mark.parametrize(
    ("problem", "reason"),
    [
        (problem_of(law_of([1, 0.5, 0.1], 2), Constant(1e-5)), "rank Σ = k (3 against 2)"),
        (problem_of(law_of(RANK_TWO, 2, Gaussian), Constant(1e-5)), "bounded samples"),
        (problem_of(law_of(RANK_TWO, 2), Constant(1e-5), distance=1.2), "Δ⁰"),
        (problem_of(law_of(RANK_TWO, 2), Constant(5.0)), "η"),
        (problem_of(law_of(RANK_TWO, 2), InverseTime(1, 1e5)), "the step is constant"),
    ],
)
def test_a_run_outside_the_hypotheses_is_not_applicable(problem, reason):
    paths = simulate(problem, 16, [0, 100])
    for claim in RANK_K_CLAIMS:
        finding = judge(claim, problem, paths)
        assert finding.verdict == "not_applicable"
        assert reason in finding.note
        saved = ClaimRecord.of(finding, "main").plain()
        assert not all(hypothesis["met"] for hypothesis in saved["hypotheses"])


def test_a_run_too_short_for_the_bound_to_enter_the_basin_is_vacuous(run):
    problem, _ = run
    assert judge(THEOREM1, problem, simulate(problem, 16, [0, 100])).verdict == "vacuous"


def test_too_few_trials_or_steps_are_inconclusive_and_say_what_is_needed(run):
    problem, _ = run
    few = judge(PROPOSITION1, problem, simulate(problem, 65, [100]))
    assert few.verdict == "inconclusive"
    assert "66 trials" in few.note
    assert judge(PROPOSITION1, problem, simulate(problem, 66, [100])).verdict == "holds"
    early = judge(THEOREM1, *run, judge_from=20_001)
    assert early.verdict == "inconclusive"
    assert "more steps" in early.note


def test_theorem_2_holds_at_its_own_constants_and_a_vanishing_tail_bound_is_not_certified():
    law = law_of([1, 0.5], 1, Spikes)
    schedule = InverseTime(4, theorem2.least_t0(setting_of(law), 4))
    problem = problem_of(law, schedule)
    paths = simulate(problem, 80, logged_times(100_000))
    assert judge(theorem2.THEOREM2, problem, paths).verdict == "holds"
    assert judge(theorem2.PROPOSITION4, problem, paths).verdict == "holds"
    assert judge(PROPOSITION4_SHARP_TAIL, problem, paths).verdict == "inconclusive"


@pytest.mark.parametrize(
    ("value", "limit", "verdict"),
    [(np.inf, 1e250, "inconclusive"), (np.inf, 1e100, "violated"), (1e30, 1e250, "holds")],
)
def test_an_infinite_tangent_is_under_no_finite_bound(value, limit, verdict):
    ones = np.ones((200, 3))
    paths = Paths(
        np.arange(3), ones, np.zeros(200, int), law_of([1, 0], 1).spectrum, 1e-290, {"tangents": value * ones}
    )
    claims = (
        MeanBound(id="mean", metric="tangents", bound=lambda s, t: limit),
        TailBound(id="tail", metric="tangents", threshold=lambda s, t: limit, probability=lambda s, t: 0.1),
    )
    assert [claim.judge(setting_of(law_of([1, 0], 1)), paths).verdict for claim in claims] == [verdict] * 2
