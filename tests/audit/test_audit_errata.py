"""The counterexamples of docs/findings.md, recomputed."""

import math
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

from krasulina_core.audit import counterexamples, full_rank, low_rank, terms
from krasulina_core.audit.catalogue import replay
from krasulina_core.audit.instances import Step

# The two laws of that page, each with an iterate.
NOISY = {"k": 1, "atoms": [[1, 1], [1, -1], [1, 0]], "weights": ["1/20", "1/20", "9/10"], "W": [[1, 0]]}
RARE = {"k": 1, "atoms": [[1, 0], [0, 0]], "weights": ["1/10", "9/10"], "W": [["4/5", "3/5"]]}


def stored(claim, law, **parameters):
    """The contents of a counterexample's file."""
    return {"format": 1, "claim": claim, "parameters": parameters, **law}


def test_proposition5_v2_fails_at_the_solution():
    file = stored("proposition5_v2", NOISY, eta="1/10")
    finding = replay(file)
    assert (finding.verdict, finding.evidence) == ("violated", "exact")
    assert finding.numbers["arithmetic"] == "rational"
    left, right = full_rank.PROPOSITION5_V2.sides(counterexamples.read(finding.claim, file))
    assert (left[0, 0], right[0, 0]) == (Fraction(1, 101), Fraction(9, 3125))


@pytest.mark.parametrize("claim", ["proposition5_v1", "proposition5_v2_repaired"])
def test_the_mean_version_and_the_repair_survive_that_counterexample(claim):
    assert replay(stored(claim, NOISY, eta="1/10")).verdict == "holds"


@pytest.mark.parametrize(("share", "demanded"), [(1, 8.754839e-4), (0.5, 4.607639e-4)])
def test_the_printed_z_fails_and_so_does_half_of_it(share, demanded):
    def sides(step):
        _, error_term = low_rank.PROPOSITION2_V1.sides(step)
        return terms.shortfall(step, share * 2 * (step.g - step.drift)), error_term

    claim = low_rank.PROPOSITION2_V2_PRINTED_Z
    if share != 1:
        claim = replace(claim, sides=sides)
    file = stored(claim.id, RARE, eta="1/1000")
    finding = replay(file, [claim])
    gain = counterexamples.read(claim, file).gain[0, 0]
    assert finding.verdict == "violated"
    assert gain == Fraction(449937, 976562725)
    excess = finding.numbers["left"] - finding.numbers["right"]
    assert gain.approximately() + excess == pytest.approx(demanded, abs=1e-10)


def test_another_z_survives_that_counterexample():
    assert replay(stored("proposition2_v2", RARE, eta="1/1000")).verdict == "holds"


def test_the_last_ratio_of_proposition1_is_near_one():
    finding = replay(stored("proposition1_last_step", RARE, eta="1/1000", tau="16/25", delta="1/2"))
    assert (finding.verdict, finding.numbers["arithmetic"]) == ("violated", "interval")
    assert (finding.numbers["left"], finding.numbers["right"]) == pytest.approx((0.999911, 0.5), abs=1e-6)


def test_the_last_step_of_lemma3_fails_beyond_distance_one_but_the_lemma_does_not():
    law = {"k": 2, "atoms": [[2, 0, 0, 0], [0, 1, 0, 0]], "weights": ["1/2", "1/2"]}
    law["W"] = [[0, 0, 1, 0], [0, 0, 0, 1]]
    finding = replay(stored("lemma3_last_step", law))
    assert (finding.verdict, finding.numbers["left"], finding.numbers["right"]) == ("violated", -1, -2.5)
    assert replay(stored("lemma3", law)).verdict == "holds"


@pytest.mark.parametrize(
    ("rows", "d", "draws", "probability"), [(6, 7, 20_000, 0.31258), (20, 21, 2000, 0.876)]
)
def test_the_wishart_step_fails_for_nearly_square_matrices(rows, d, draws, probability):
    finding = replay(stored("lemma4_wishart_step", {}, rows=rows, d=d, t=2, draws=draws, seed=1))
    assert (finding.verdict, finding.evidence, finding.numbers["bound"]) == ("violated", "certified", 0.25)
    assert finding.numbers["low"] < probability < finding.numbers["high"]


def test_the_t0_step_fails_at_the_papers_own_constants():
    # δ = 1/e and Δ⁰ = ¼ cannot be written in a file of fractions; the next test is a neighbour that can.
    parameters = {"tau": 0.5, "delta": 1 / math.e, "c": 20 / 9, "t0": 365301.0, "i": 365301.0}
    step = Step(
        {name: np.array([[value]]) for name, value in parameters.items()},
        k=1,
        x=np.array([NOISY["atoms"]], dtype=float),
        weights=np.array([[0.05, 0.05, 0.9]]),
        W=np.sqrt([[[0.75, 0.25]]]),
    )
    claim = full_rank.PROPOSITION4_T0_STEP
    for hypothesis in claim.assumptions(step):
        left, right = np.ravel(hypothesis.left)[0], np.ravel(hypothesis.right)[0]
        assert replace(hypothesis, left=left, right=right).met, hypothesis.name
    assert np.ravel(claim.sides(step)) == pytest.approx([425.9, 64], abs=0.05)


@pytest.mark.parametrize(("t0", "verdict"), [(520_000, "violated"), (500_000, "not_applicable")])
def test_the_t0_step_fails_exactly_once_t0_meets_its_hypothesis(t0, verdict):
    law = {**NOISY, "W": [["15/17", "8/17"]]}
    file = stored("proposition4_t0_step", law, tau="1/2", delta="1/3", c="20/9", t0=t0, i=t0)
    assert replay(file).verdict == verdict
