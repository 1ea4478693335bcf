"""A counterexample is found at any scale, is short, and says how to check it."""

from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

from krasulina_core import Range, StepInequality, step_sizes
from krasulina_core.audit import full_rank, low_rank
from krasulina_core.audit.catalogue import CLAIMS, audit, replay
from krasulina_core.audit.regions import regions_of

# The noisy law of docs/findings.md, with W at the solution.
NOISY = {"k": 1, "atoms": [[1, 0], [1, 1], [1, -1]], "weights": ["9/10", "1/20", "1/20"], "W": [[1, 0]]}


def quick(sides, **more):
    """A short audit of a conjecture with these sides."""
    return audit(StepInequality(id="conjecture", sides=sides, **more), seed=0, instances=300)


def explanation(claim, **parameters):
    """The lines that explain the claim on the noisy law, by their headings."""
    file = {"format": 1, "claim": claim.id, "parameters": parameters, **NOISY}
    return dict(replay(file, [claim]).numbers["explanation"])


@pytest.mark.parametrize("largest", [1e-7, 1e-30])
def test_a_false_statement_is_refuted_however_small_its_sides_are(largest):
    audited = quick(lambda step: (1.01 * step.q, step.q), parameters={"eta": step_sizes(largest)})
    assert audited.finding.verdict == "violated"
    b = max(sum(Fraction(entry) ** 2 for entry in atom) for atom in audited.counterexample["atoms"])
    # η was rounded to one digit.
    assert Fraction(audited.counterexample["parameters"]["eta"]) * b <= 1.5 * largest


def test_a_failure_is_seen_where_only_some_instances_have_small_sides():
    def sides(step):
        return np.where(step.eta * step.b < 1e-8, 2, 1) * step.q, 1.5 * step.q

    etas = Range(1e-12, 100, unit=lambda step: 1 / step.b)
    assert quick(sides, parameters={"eta": etas}).finding.verdict == "violated"


def test_the_tightness_of_a_true_statement_does_not_depend_on_its_scale():
    finding = quick(lambda step: (1e-20 * abs(step.gain), 1e-20 * step.eta * step.b)).finding
    assert finding.verdict == "holds"
    assert 0.49 < finding.numbers["tightness"] <= 0.5


@pytest.mark.parametrize(
    "claim", [claim for claim in CLAIMS if claim.erratum and isinstance(claim, StepInequality)]
)
def test_a_saved_counterexample_can_be_checked_by_hand(claim):
    stored = audit(claim, seed=7, instances=300).counterexample
    assert len(stored["W"][0]) == (4 if claim.id == "lemma3_last_step" else 2)
    assert len(stored["atoms"]) <= 3
    numbers = [*np.ravel(stored["atoms"]), *np.ravel(stored["W"]), *stored["weights"]]
    assert max(map(len, numbers)) <= len("-12/13")
    assert stored["parameters"].keys() == claim.parameters.keys()
    for value in stored["parameters"].values():
        significant_digits = str(Fraction(value).numerator).rstrip("0")
        assert len(significant_digits) == 1


def test_a_claim_that_needs_two_atoms_is_shrunk_to_no_fewer():
    assert len(quick(lambda step: (step.q[:, [1]], 0)).counterexample["atoms"]) == 2


def test_the_explanation_has_the_law_the_sample_and_the_sides_as_printed():
    lines = explanation(full_rank.PROPOSITION5_V2, eta="1/10")
    assert "±(1, 0) with probability 9/10; ±(1, 1) with probability 1/20" in lines["law"]
    assert lines["iterate"] == "W = (1, 0), so that Δ = 0"
    assert lines["parameters"] == "η = 0.1"
    # W + η·s·rᵀ = (1, 1/10), whose squared sine is 1/101.
    assert lines["sample"].startswith("x = (1, 1), after which Δ⁺ = 1/101")
    assert lines["left side"].startswith("Δ − Δ⁺ = -1/101")
    assert lines["right side"].endswith("= -0.00288")


def test_no_sample_is_blamed_for_a_mean():
    # Three entries, as there are three atoms.
    three_means = StepInequality(id="means", sides=lambda step: (step.mean(step.q) * np.array([1, 3, 2]), 0))
    assert "sample" not in explanation(three_means, eta="1")
    assert "sample" in explanation(replace(three_means, sides=lambda step: (step.q, 0)), eta="1")
    assert "sample" not in explanation(full_rank.PROPOSITION5_V1, eta="1")


@pytest.mark.parametrize("claim", [claim for claim in CLAIMS if getattr(claim, "printed", None)])
def test_the_printed_sides_differ_by_as_much_as_the_searched_ones(claim):
    region = regions_of(claim)[0]
    step = region.at(0.2 + 0.5 * np.random.default_rng(0).random((20, region.dimension)))
    left, right = claim.sides(step)
    printed = claim.printed(step)
    sign = 1 if printed.relation == "≤" else -1
    printed_room = sign * (printed.right.value - printed.left.value)
    np.testing.assert_allclose(printed_room, right - left, rtol=1e-9, atol=1e-15, equal_nan=False)


def test_the_note_reads_as_the_statement_is_printed():
    law = {"k": 2, "atoms": [[2, 0, 0, 0], [0, 1, 0, 0]], "weights": ["1/2", "1/2"]}
    file = {"format": 1, "claim": low_rank.LEMMA3_LAST_STEP.id, "parameters": {}, **law}
    assert replay({**file, "W": [[0, 0, 1, 0], [0, 0, 0, 1]]}).note.endswith("it reads -2.5 ≥ -1")
