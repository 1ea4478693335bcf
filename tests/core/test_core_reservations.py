"""Where a run agrees with a bound and still does not earn a plain `holds`, and how wrong a false tail bound is."""

from dataclasses import replace

import numpy as np
import pytest
from core_oracles import judge, law_of, problem_of, simulate

from krasulina_core import MeanBound, TailBound
from krasulina_core.data.starts import GaussianStart
from krasulina_core.metrics import METRICS
from krasulina_core.schedules import Constant
from krasulina_core.simulation.weighted import judge_exactly
from krasulina_core.theory.lemma4 import LEMMA4_SHARP, Lemma4Setting
from krasulina_core.verification.probabilities import EscapeBound

NOISY = law_of([1, 0.4, 0.2], 1)
FLAT_CLAIMS = [
    MeanBound(id="mean", bound=lambda s, t: 0.6),
    TailBound(id="tail", threshold=lambda s, t: 0.6, probability=lambda s, t: 0.2),
    EscapeBound(id="escape", bound=lambda s: 0.2),
]


def finding_on(claim, eta, steps, law=NOISY, **options):
    problem = problem_of(law, Constant(eta), **options)
    times = np.unique(np.linspace(0, steps, 6).astype(int))
    return judge(claim, problem, simulate(problem, 100, times, [claim.measured_in]))


@pytest.mark.parametrize("claim", FLAT_CLAIMS, ids=lambda claim: claim.id)
def test_many_tiny_steps_test_nothing_and_one_large_step_does(claim):
    still = finding_on(claim, eta=1e-9, steps=2000)
    assert (still.verdict, still.evidence, still.slack) == ("inconclusive", "empirical", None)
    assert "neither the error nor the bound has moved" in still.note
    assert finding_on(claim, eta=0.1, steps=1).verdict == "holds"


def test_random_starts_that_differ_from_each_other_have_not_moved():
    claim = MeanBound(id="mean", bound=lambda s, t: 0.95)
    assert finding_on(claim, eta=1e-9, steps=50, start=GaussianStart(1)).verdict == "inconclusive"
    assert finding_on(claim, eta=0.1, steps=50, start=GaussianStart(1)).verdict == "holds"


def test_a_bound_that_falls_is_tested_by_an_error_that_does_not():
    falling = MeanBound(id="falling", bound=lambda s, t: 0.9 - t / 100)
    assert finding_on(falling, eta=1e-9, steps=50).verdict == "holds"


def test_a_run_that_stands_still_can_refute():
    assert finding_on(MeanBound(id="low", bound=lambda s, t: 0.1), eta=1e-9, steps=1).verdict == "violated"


@pytest.mark.parametrize("claim", FLAT_CLAIMS, ids=lambda claim: claim.id)
@pytest.mark.parametrize(("eta", "verdict"), [(1e-9, "inconclusive"), (0.05, "holds")])
def test_every_path_of_a_run_that_stands_still_tests_nothing_either(claim, eta, verdict):
    problem = problem_of(NOISY, Constant(eta))
    sampled = judge(claim, problem, simulate(problem, 100, [0, 1, 2]))
    assert judge_exactly(sampled, problem, problem.setting(0.1, 100), 2).verdict == verdict


def test_a_bound_that_underflows_is_no_claim_that_the_event_never_happens():
    start = Lemma4Setting(d=900, k=30, rows=400, epsilon=0.8, slack=1)
    assert LEMMA4_SHARP.failure(start) == 0
    finding = LEMMA4_SHARP.judge(start, np.full(500, start.mean_overlap))
    assert finding.verdict == "inconclusive"
    assert "no number of trials" in finding.note
    assert LEMMA4_SHARP.judge(start, np.zeros(500)).verdict == "violated"


@pytest.mark.parametrize(
    ("probability", "verdict"), [(lambda s, t: np.exp(-900 * t), "inconclusive"), (lambda s, t: 0.0, "holds")]
)
def test_a_tail_probability_that_underflows_is_told_from_one_that_is_zero(probability, verdict):
    claim = TailBound(id="tail", threshold=lambda s, t: 0.9, probability=probability)
    assert finding_on(claim, eta=0.02, steps=50).verdict == verdict


@pytest.mark.parametrize(
    ("options", "law", "warned"),
    [
        ({"metric": "largest_tangent"}, NOISY, True),
        ({"metric": lambda sines: -np.log1p(-sines).sum(axis=-1)}, NOISY, True),
        ({"metric": lambda sines: np.sqrt(sines).sum(axis=-1)}, NOISY, False),
        ({"metric": "largest_tangent", "indicator": True}, NOISY, False),
        ({"metric": "largest_tangent", "conditional": True}, NOISY, False),
        ({"metric": "largest_tangent"}, law_of([1, 0, 0], 1), False),
        ({"metric": METRICS["determinant"]}, NOISY, False),
    ],
)
def test_a_plain_mean_of_an_unbounded_metric_is_warned_of_where_there_is_noise(options, law, warned):
    claim = MeanBound(id="mean", bound=lambda s, t: 0.8, **options)
    finding = finding_on(claim, eta=0.02, steps=50, law=law)
    assert finding.verdict == "holds"
    assert ("may be infinite" in finding.note) == warned


def test_the_slack_of_a_false_tail_bound_is_the_factor_that_its_threshold_needs_at_the_worst_step():
    # The threshold keeps falling after the error has levelled off.
    claim = TailBound(id="late", threshold=lambda s, t: np.exp(-t / 100), probability=lambda s, t: 0.2)
    problem = problem_of(NOISY, Constant(0.02))
    paths = simulate(problem, 200, np.arange(0, 1001, 50))
    finding = judge(claim, problem, paths)
    assert finding.verdict == "violated"
    assert finding.numbers["at"] == 1000
    assert "first fails at" in finding.note
    assert finding.slack == pytest.approx(np.exp(-10) / np.quantile(paths.distance[:, -1], 0.8), rel=0.05)
    assert judge(claim, problem, paths, scale=1.001 / finding.slack).verdict == "holds"


@pytest.fixture(scope="module")
def as_if_by_leaps():
    problem = problem_of(NOISY, Constant(0.02))
    return problem, replace(simulate(problem, 100, [0, 20, 50]), allowance=0.01)


@pytest.mark.parametrize("claim", FLAT_CLAIMS, ids=lambda claim: claim.id)
def test_leaps_certify_nothing(claim, as_if_by_leaps):
    finding = judge(claim, *as_if_by_leaps)
    assert (finding.verdict, finding.evidence) == ("holds", "approximate")
    assert "certified" not in finding.note
    assert finding.numbers.get("certified_until") is None


def test_leaps_cannot_show_that_no_trial_ever_escapes(as_if_by_leaps):
    finding = judge(EscapeBound(id="never", bound=lambda s: 0.0), *as_if_by_leaps)
    assert finding.verdict == "inconclusive"
    assert "only at the ends of leaps" in finding.note


def test_leaps_refute_a_chance_of_escape_only_beyond_their_allowance(as_if_by_leaps):
    problem, paths = as_if_by_leaps
    escaped = replace(paths, exit_step=np.where(np.arange(100) < 60, 20, -1))
    low = judge(FLAT_CLAIMS[2], problem, escaped).numbers["low"]
    claims = [EscapeBound(id="escape", bound=lambda s, by=by: low / by) for by in (1.005, 1.02)]
    assert [judge(claim, problem, escaped).verdict for claim in claims] == ["inconclusive", "violated"]
