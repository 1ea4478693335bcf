"""Numbers and hypotheses read as plain sentences, in a note, a preview and the report."""

import math

import pytest

from krasulina_core import Hypothesis
from krasulina_core.verification.claims import needs
from krasulina_core.wording import lower_limit, number, upper_limit
from krasulina_experiments import load
from krasulina_experiments.report.contents import hypothesis_sides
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
        (Hypothesis("steps shrink", -1, ">=", 0), "needs “steps shrink” to be true (-1 against 0)"),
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
