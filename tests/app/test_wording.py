"""Numbers and hypotheses read as plain sentences, in a note, a preview and the report."""

import math

import numpy as np
import pytest

from krasulina_core import Hypothesis, MeanBound, Range
from krasulina_core.verification.claims import needs
from krasulina_core.wording import lower_limit, number, upper_limit
from krasulina_experiments import load, run
from krasulina_experiments.report.contents import hypothesis_sides
from krasulina_experiments.search_verdict.constant import growth_in_words
from krasulina_experiments.store.summary import HypothesisRecord


def test_an_infinity_keeps_its_sign():
    assert (number(math.inf), number(-math.inf)) == ("∞", "−∞")


def test_a_limit_is_rounded_outwards_and_stays_on_its_side_of_the_bound():
    assert (lower_limit(0.0529, allowed=0.01), upper_limit(0.0521, allowed=0.1)) == ("0.052", "0.053")
    assert upper_limit(0.1041, allowed=0.106) == "0.105"
    assert lower_limit(0.1004, allowed=0.1) == "0.1004"
    assert (lower_limit(0.0, allowed=0.1), upper_limit(1.0, allowed=0.1)) == ("0", "1")


@pytest.mark.parametrize(
    ("hypothesis", "sentence"),
    [
        (Hypothesis("ln ε > 0", -math.inf, ">", 0), "needs ln ε > 0 (−∞ against 0)"),
        (Hypothesis("M < ∞", math.inf, "<", math.inf), "needs M < ∞"),
        (Hypothesis("η ≤ 1/c", 0.5, "<=", math.nan), "needs η ≤ 1/c"),
        (Hypothesis("ε > 0", 0, ">", 0), "needs ε > 0 (both sides are 0)"),
        (Hypothesis("ηb ≤ 1", 1.000002, "<=", 1), "needs ηb ≤ 1 (1.000002 against 1)"),
        (Hypothesis("T ≥ T₀", 2e-5, ">=", 3e7), "needs T ≥ T₀ (2e-5 against 3e7)"),
        (Hypothesis.that("a law that is symmetric", False), "needs a law that is symmetric"),
        (Hypothesis.that("the batch is B = 4", False), "needs “the batch is B = 4” to be true"),
        (Hypothesis("steps shrink", -1, ">=", 0), "needs “steps shrink” (-1 ≥ 0 is false)"),
        (Hypothesis("step", 0.5, "<", 0.5), "needs “step” (0.5 < 0.5 is false)"),
        (Hypothesis("a small step", 1, "<=", 0.5), "needs a small step (1 ≤ 0.5 is false)"),
    ],
)
def test_what_a_claim_needs_is_a_sentence(hypothesis, sentence):
    assert needs([hypothesis]) == sentence


@pytest.mark.parametrize(
    ("left", "relation", "right", "shown"),
    [
        (None, "<=", 3, "−∞ ≤ 3"),
        (3, ">=", None, "3 ≥ −∞"),
        (3, "<=", None, "3 ≤ ∞"),
        (None, ">=", 3, "∞ ≥ 3"),
    ],
)
def test_the_report_restores_the_sign_of_an_infinite_side(left, relation, right, shown):
    saved = HypothesisRecord(name="mine", left=left, relation=relation, right=right, met=True)
    assert hypothesis_sides(saved) == shown


def test_the_notes_of_a_run_outside_a_theorem(krasulina):
    line = "experiment=theorem2 data.law=gaussian schedule=constant steps=5 trials=4"
    preview = krasulina(f"{line} dry_run=true", status=0).out
    assert "∞ against ∞" not in preview
    krasulina(f"{line} hydra.run.dir=run", status=0)
    note = load("run").claims[0]["note"]
    assert "bounded samples: b < ∞;" in note
    assert "“the step is c/(t + t₀)” to be true" in note


@pytest.mark.parametrize(("decimals", "noted"), [(4, True), (0, False), (14, False)])
def test_rounding_is_named_where_it_is_the_likely_cause_of_a_high_rank(krasulina, decimals, noted):
    rng = np.random.default_rng(0)
    rows = (rng.standard_normal((200, 2)) @ rng.standard_normal((2, 6))).round(decimals)
    result = run("theorem1", ["data.k=2", "steps=5", "trials=4"], data=rows)
    notes = [note for note in result.summary["notes"] if "docs/data.md#rank" in note]
    assert len(notes) == noted
    if noted:
        variances = np.linalg.eigvalsh(np.cov(rows.T))
        assert f"only {number(variances[:4].sum() / variances.sum(), 2)} of their variance" in notes[0]


@pytest.mark.parametrize("first", [1, 3])
def test_the_least_constant_comes_with_the_first_step_that_is_judged(krasulina, first):
    claim = MeanBound(id="mine", unknown=Range(0.1, 10), bound=lambda s, t: s.C * s.initial_distance)
    result = run("trajectories", ["steps=5", "trials=4", f"judge_from={first}"], claim=claim)
    assert f"no step before t = {first} is judged" in result.claims[0]["note"]


def test_a_search_does_not_offer_its_constant_as_one_for_all_problems():
    limit, unmeasured, untried = growth_in_words([])
    assert "only a lower limit" in limit
    assert "there may be no such C" in limit
    assert "the dimension, a shrinking gap, " in unmeasured
    assert "or the length of the run could not be measured" in unmeasured
    assert "the condition number λ₁/λₖ is not looked for" in untried
