"""The least value of an unknown constant and its lower limit, on paths whose law is known."""

import math

import numpy as np
import pytest
from core_oracles import law_of, setting_of
from scipy import stats

from krasulina_core import MeanBound, Range, TailBound
from krasulina_core.schedules import Constant
from krasulina_core.verification.claims import AS_STATED, Changes
from krasulina_core.verification.limits import ALPHA, binomial_limits, largest_plausible_count
from krasulina_core.verification.options import rounded_up
from krasulina_core.verification.paths import Paths

LAW = law_of([1, 0], 1)
SETTING = setting_of(LAW).with_schedule(Constant(1.0))
STEPS = np.array([0, 10, 100, 1000])
WIDE = Range(1e-3, 1e3)


def paths_of(draws):
    """Δ at step t is a draw, divided by 100t."""
    distance = draws / (100 * np.maximum(STEPS, 1))
    return Paths(STEPS, distance, np.full(len(draws), -1), LAW.spectrum, 1e-30)


def mean_claim(unknown=WIDE, **options):
    return MeanBound(id="mean", unknown=unknown, bound=lambda s, t: s.C / (100 * t), **options)


def tail_claim(unknown=WIDE, **options):
    return TailBound(
        id="tail",
        unknown=unknown,
        threshold=lambda s, t: s.C / (100 * t),
        probability=lambda s, t: 0.25,
        **options,
    )


# With χ² draws, the true least constants.
TRUE = [(mean_claim, 1.0), (tail_claim, stats.chi2.ppf(0.75, 1))]


def judged(claim, draws, changes=AS_STATED):
    with np.errstate(divide="ignore"):
        return claim.judge(SETTING, paths_of(draws), changes)


def test_the_estimate_is_the_largest_mean_or_quantile_over_the_steps():
    draws = np.random.default_rng(0).chisquare(1, (400, 4)) * [1, 1, 3, 2]
    of_mean = judged(mean_claim(), draws).numbers
    of_tail = judged(tail_claim(), draws).numbers
    assert of_mean["least_constant"] == pytest.approx(draws[:, 2].mean(), rel=2e-4)
    # A quarter of the trials may be over it, and not one more.
    assert of_tail["least_constant"] == pytest.approx(np.sort(draws[:, 2])[-101], rel=2e-4)
    assert of_mean["least_constant_at"] == of_tail["least_constant_at"] == 100


@pytest.mark.parametrize(("claim_of", "truth"), TRUE)
def test_the_lower_limit_is_under_the_truth_where_the_estimate_often_is_not(claim_of, truth):
    rng = np.random.default_rng(1)
    runs = [judged(claim_of(), rng.chisquare(1, (100, 4))).numbers for _ in range(30)]
    assert sum(run["least_constant"] > truth for run in runs) > 15
    assert all(0.2 * truth < run["least_constant_low"] < truth for run in runs)


@pytest.mark.parametrize("claim_of", [mean_claim, tail_claim])
def test_the_claim_is_violated_exactly_under_the_lower_limit(claim_of):
    draws = np.random.default_rng(2).chisquare(1, (500, 4))
    low = judged(claim_of(), draws).numbers["least_constant_low"]
    assert judged(claim_of(Range(1e-3, 0.999 * low)), draws).verdict == "violated"
    assert judged(claim_of(Range(1e-3, 1.001 * low)), draws).verdict != "violated"


@pytest.mark.parametrize("claim_of", [mean_claim, tail_claim])
@pytest.mark.parametrize("unknown", [Range(1e-6, 1e-5), Range(1e5, 1e6), Range(7, 7)])
def test_the_least_constant_does_not_depend_on_its_range(claim_of, unknown):
    assert judged(claim_of(unknown), np.full((50, 4), 2.0)).numbers["least_constant"] == pytest.approx(
        2, rel=2e-4
    )


def test_a_constant_that_is_not_a_factor_is_found_too():
    claim = MeanBound(id="rate", unknown=WIDE, bound=lambda s, t: np.exp(-t / s.C))
    # Of the three steps, the last asks for the most: exp(−1000/C) = 1e-5.
    least = judged(claim, np.ones((50, 4))).numbers["least_constant"]
    assert least == pytest.approx(1000 / math.log(1e5), rel=2e-4)


@pytest.mark.parametrize(
    ("bound", "least", "words"),
    [
        (lambda s, t: 0.5 + 0.001 * s.C, 0, "any C would do"),
        (lambda s, t: 1e-9 * np.tanh(s.C), math.inf, "no C would do"),
    ],
)
def test_a_constant_may_be_needless_or_of_no_help(bound, least, words):
    finding = judged(MeanBound(id="odd", unknown=Range(0.1, 10), bound=bound), np.ones((50, 4)))
    assert finding.numbers["least_constant"] == least
    assert words in finding.note


@pytest.mark.parametrize("claim_of", [mean_claim, tail_claim])
def test_only_the_judged_steps_and_the_scale_count(claim_of):
    draws = np.tile([1.0, 9.0, 4.0, 2.0], (50, 1))
    least = {
        "at": judged(claim_of(at=lambda s: 99.5), draws),
        "judge_from": judged(claim_of(), draws, Changes(judge_from=101)),
        "scale": judged(claim_of(), draws, Changes(scale=3)),
    }
    found = {name: finding.numbers["least_constant"] for name, finding in least.items()}
    assert found == pytest.approx({"at": 4, "judge_from": 2, "scale": 3}, rel=2e-4)


def test_the_largest_plausible_count_is_where_clopper_and_pearson_refute():
    probabilities = np.array([0, 1e-6, 0.01, 0.25, 0.9])
    for probability, count in zip(
        probabilities, largest_plausible_count(probabilities, 300, ALPHA), strict=True
    ):
        assert binomial_limits(count, 300)[0] <= probability < binomial_limits(count + 1, 300)[0]


def test_rounding_up_forgives_only_rounding():
    assert 1 / (1 / 49) > 49
    assert [rounded_up(value) for value in (1 / (1 / 49), 49.000001, 0.001, 1e20)] == [49, 50, 1, 10**20]
