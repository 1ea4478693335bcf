"""The search passes what is true, refutes what is false, and says when it cannot tell."""

import json
import subprocess
import sys
from dataclasses import replace

import cloudpickle
import numpy as np
import pytest
from latex2mathml.converter import convert

from krasulina_core.audit import full_rank, identities, low_rank, own_results, terms, wishart
from krasulina_core.audit.catalogue import CLAIMS, audit, replay
from krasulina_core.audit.inequality import Range, StepInequality, step_sizes
from krasulina_core.errors import InputError
from krasulina_core.theory.theorem1 import THEOREM1
from krasulina_core.verification.claims import Hypothesis
from krasulina_experiments.store.summary import ClaimRecord


def quick(claim, seed=0):
    return audit(claim, seed=seed, instances=300)


def conjecture(sides, **more):
    return StepInequality(id="conjecture", sides=sides, **more)


def for_each_claim(claims):
    """Run the test on each of the claims, named by its id."""
    return pytest.mark.parametrize("claim", claims, ids=lambda claim: claim.id)


def scaled(claim, factor):
    """The claim with its right side multiplied by `factor`."""

    def sides(instance):
        left, right = claim.sides(instance)
        return left, factor * right

    return replace(claim, id=f"{claim.id}_times_{factor}", sides=sides)


@for_each_claim([claim for claim in CLAIMS if not claim.erratum])
def test_a_true_statement_holds(claim):
    audited = quick(claim)
    finding = audited.finding
    numbers = finding.numbers
    assert (finding.verdict, finding.evidence, audited.counterexample) == ("holds", "empirical", None)
    assert numbers["instances"] >= 300
    if isinstance(claim, StepInequality):
        assert finding.hypotheses
    assert all(hypothesis.met for hypothesis in finding.hypotheses)
    saved = json.dumps(ClaimRecord.of(finding, "main").plain(), allow_nan=False)
    assert json.loads(saved)["numbers"] == numbers
    if claim.relation == "<=":
        assert 0 < numbers["typical_tightness"] <= numbers["tightness"] <= 1
        assert finding.slack == 1 / numbers["tightness"]


@for_each_claim([claim for claim in CLAIMS if claim.erratum])
@pytest.mark.parametrize("seed", range(2))
def test_the_search_refutes_an_erratum_without_being_told(claim, seed):
    audited = quick(replace(claim, erratum=False), seed)
    assert audited.finding.verdict == "violated"
    text = json.dumps(audited.counterexample, allow_nan=False)
    assert len(text) < 2000
    replayed = replay(json.loads(text))
    assert (replayed.verdict, replayed.note) == ("violated", audited.finding.note)


@pytest.mark.parametrize(
    ("sides", "rank_k"),
    [
        (lambda step: (step.gain**2, step.q / (1 + step.q)), False),
        (lambda step: (abs(step.gain - 2 * step.eta * step.g), step.q / np.sqrt(1 + step.q)), False),
        (lambda step: (0, step.drift), False),
        (lambda step: (step.q, (step.eta * step.b) ** 2 * step.distance), True),
    ],
)
def test_the_steps_of_this_projects_own_proofs_hold(sides, rank_k):
    assert quick(conjecture(sides, rank_k=rank_k)).finding.verdict == "holds"


# True statements, each made false by a changed constant or a dropped hypothesis.
PLANTED = [
    replace(low_rank.LEMMA3, sides=lambda step: (1.1 * terms.least_drift(step), step.drift)),
    replace(
        own_results.MONOTONE,
        id="fact_c_with_a_larger_gain",
        sides=lambda step: (step.eta * (2.1 - step.eta * step.b) * step.g, step.gain),
    ),
    replace(
        own_results.MONOTONE,
        id="fact_c_with_a_larger_step",
        sides=lambda step: (0, step.gain),
        hypotheses=lambda step: [Hypothesis("ηb ≤ 2.1", step.eta * step.b, "<=", 2.1)],
        parameters={"eta": step_sizes()},
    ),
    replace(
        low_rank.LEMMA3,
        id="lemma3_at_full_rank",
        rank_k=False,
        sides=lambda step: (step.lambda_k * step.distance * (1 - step.distance), step.drift),
    ),
    replace(low_rank.EQ_C6, rank_k=False),
    replace(low_rank.LEMMA1, rank_k=False),
    replace(low_rank.EQ_B3, hypotheses=lambda step: (), parameters={"eta": step_sizes(0.42)}),
    scaled(low_rank.LEMMA2, 0.99),
    scaled(low_rank.PROPOSITION2_V1, 0.9),
    scaled(full_rank.LEMMA5, 0.001),
    scaled(full_rank.LEMMA8, 0.99),
    scaled(own_results.THEOREM1_SHARP_ENUMERATED, 0.99),
    scaled(own_results.KACZMARZ_STEP, 1.000001),
    scaled(own_results.TANGENT_CONTRACTION, 0.99),
    scaled(own_results.EXPONENTIAL_MOMENT, 0.9),
    scaled(own_results.ODDS_RECURSION, 0.9),
    scaled(identities.PROPOSITION3, 1.000001),
    scaled(identities.ROW_SAMPLING, 1.000001),
    scaled(identities.LEMMA7, 1.000001),
]


@for_each_claim(PLANTED)
def test_a_planted_error_is_caught(claim):
    audited = audit(claim, seed=0, instances=1000)
    assert (audited.finding.verdict, audited.finding.evidence) == ("violated", "exact")
    assert replay(audited.counterexample, [claim]).verdict == "violated"


def test_the_optimiser_finds_what_random_draws_miss():
    def sides(step):
        return 1e-6, np.log(step["a"] / 3) ** 2 + np.log(step["c"] / 7) ** 2

    needle = conjecture(sides, parameters={"a": Range(1e-3, 1e3), "c": Range(1e-3, 1e3)})
    parameters = audit(needle, seed=0, instances=3000).counterexample["parameters"]
    assert parameters == {"a": "3", "c": "7"}


def test_the_tightness_is_that_of_a_known_case():
    # |J| ≤ ηb/2 is attained in the limit of small steps, so twice that bound is half used.
    claim = conjecture(lambda step: (abs(step.gain), step.eta * step.b))
    finding = audit(claim, seed=0, instances=2000).finding
    assert 0.49 < finding.numbers["tightness"] <= 0.5


def test_a_true_tail_bound_is_not_refuted():
    # Markov's inequality for the trace, which bounds the largest eigenvalue.
    claim = replace(wishart.LEMMA4_WISHART_STEP, erratum=False, failure=lambda d, rows, t: rows / (1 + t))
    audited = quick(claim)
    assert (audited.finding.verdict, audited.counterexample) == ("holds", None)


def test_the_erratum_mark_refutes_nothing():
    audited = quick(replace(low_rank.LEMMA3, erratum=True))
    assert (audited.finding.verdict, audited.counterexample) == ("inconclusive", None)


def test_a_failure_from_rounding_is_not_a_counterexample():
    audited = quick(conjecture(lambda step: ((step.distance + 1e9) - 1e9, step.distance), rank_k=True))
    assert (audited.finding.verdict, audited.counterexample) == ("holds", None)
    assert "fail in floating point" in audited.finding.note


def test_exponentials_are_confirmed_with_intervals():
    finding = quick(conjecture(lambda step: (np.exp(step.gain), 1 + step.gain))).finding
    assert (finding.verdict, finding.numbers["arithmetic"]) == ("violated", "interval")


@pytest.mark.parametrize(
    ("claim", "verdict", "reason"),
    [
        (conjecture(lambda step: (step.b, np.sin(step.b))), "inconclusive", "cannot be computed exactly"),
        (conjecture(lambda step: (0, np.sqrt(1 - step.distance))), "inconclusive", "not finite"),
        (
            conjecture(
                lambda step: (1, 0), hypotheses=lambda step: [Hypothesis("Δ < 0", step.distance, "<", 0)]
            ),
            "not_applicable",
            "no random instance",
        ),
        (
            conjecture(
                lambda step: (0, 1),
                hypotheses=lambda step: [Hypothesis("ηb ≥ 95", step.eta * step.b, ">=", 95)],
            ),
            "inconclusive",
            "narrow the ranges",
        ),
    ],
)
def test_what_was_not_checked_is_not_passed(claim, verdict, reason):
    audited = quick(claim)
    assert (audited.finding.verdict, audited.counterexample) == (verdict, None)
    assert reason in audited.finding.note


@pytest.mark.parametrize(
    ("claim", "instances", "reason"),
    [
        (conjecture(lambda step: (step.gain.sum(axis=1), step.distance)), 300, "keepdims"),
        (THEOREM1, 300, "StepInequality"),
        (low_rank.LEMMA3, 0, "instances"),
    ],
)
def test_bad_input_is_refused(claim, instances, reason):
    with pytest.raises(InputError, match=reason):
        audit(claim, seed=0, instances=instances)


@for_each_claim([low_rank.Z_BOUND, full_rank.PROPOSITION5_V2, wishart.LEMMA4_WISHART_STEP])
def test_the_seed_alone_decides_the_result_even_in_another_process(claim):
    def outcome(audited):
        return ClaimRecord.of(audited.finding, "main").plain(), audited.counterexample

    def shipped(value):
        """The value as a worker would receive it or send it back."""
        return cloudpickle.loads(cloudpickle.dumps(value))

    here = outcome(quick(claim))
    assert outcome(shipped(quick(shipped(claim)))) == here
    assert outcome(quick(claim, seed=1)) != here


def test_every_claim_has_its_own_id_a_source_and_a_statement_that_renders():
    assert len({claim.id for claim in CLAIMS}) == len(CLAIMS)
    for claim in CLAIMS:
        assert claim.source
        assert "\\" not in convert(claim.statement), claim.id


def test_declaring_a_conjecture_does_not_load_the_optimiser():
    code = "import sys, krasulina_core.audit.inequality; sys.exit('scipy.optimize' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
