"""Paired comparisons of rules: exact intervals, and a ranking only where they part the rules."""

import numpy as np
import pytest
from scipy import stats

from krasulina_core.data.spectrum import flat_tail
from krasulina_core.verification.comparison import TrialOutcomes, compare, median_limits
from krasulina_core.verification.paths import Paths


def ending_at(distances):
    return TrialOutcomes(np.asarray(distances), np.full(len(distances), np.inf))


@pytest.mark.parametrize("count", [11, 12, 30, 64, 1000])
def test_the_interval_of_a_median_is_the_narrowest_that_has_its_level(count):
    low, high = median_limits(np.random.default_rng(0).permutation(count) + 1.0, 1e-3)
    assert low + high == count + 1
    # The median is under the i-th value if fewer than i values are under the median.
    assert stats.binom.cdf(low - 1, count, 0.5) <= 5e-4 < stats.binom.cdf(low, count, 0.5)


def test_ten_trials_bound_no_median():
    assert median_limits(np.ones(10), 1e-3) == (0, np.inf)


def test_pairing_parts_rules_that_their_spread_hides_and_a_stuck_trial_changes_no_place():
    rng = np.random.default_rng(0)
    luck = np.exp(rng.normal(-8, 1.5, 64))
    good, same, twin = (factor * luck * np.exp(rng.normal(0, 0.1, 64)) for factor in (0.7, 1, 1))
    good[0] = 1.0
    assert good.mean() > same.mean()
    places, pairs = compare({"same": ending_at(same), "good": ending_at(good), "twin": ending_at(twin)})
    assert [set(place) for place in places] == [{"good"}, {"same", "twin"}]
    assert pairs[0].low < 0.7 < pairs[0].high
    assert (pairs[0].first, pairs[0].wins + pairs[0].losses) == ("good", 64)


@pytest.mark.parametrize(
    ("factors", "trials", "sizes"),
    [
        ([1, 1.01], 64, [2]),  # sure, but less than tuning moves
        ([1, 1.08, 1.16], 64, [3]),  # the ends are parted, but neither from the middle
        ([1, 2, 4, 8, 16], 14, [5]),
        ([1, 2, 4, 8, 16], 15, [1] * 5),
    ],
)
def test_places(factors, trials, sizes):
    places, _ = compare({str(factor): ending_at(np.full(trials, factor * 1e-3)) for factor in factors})
    assert list(map(len, places)) == sizes


def test_rules_that_reach_rounding_are_compared_by_when_they_do():
    def ends(path, last_trial):
        distance = np.array([path] * 19 + [last_trial])
        spectrum = flat_tail(d=4, k=2)
        return TrialOutcomes.of(Paths(np.array([0, 10, 20, 40]), distance, np.full(20, -1), spectrum, 0.0))

    early = ends([1, 1e-30, 1e-30, 1e-30], [1, 1e-30, np.nan, np.nan])
    late = ends([1, 1e-40, 1e-3, 1e-200], [1, 1, 1, 1])
    assert (early.distance[-1], early.arrival[-1], late.arrival[0]) == (2, np.inf, 40)
    places, (pair,) = compare({"late": late, "early": early})
    assert places == [["early"], ["late"]]
    assert (pair.quantity, pair.ratio, pair.wins, pair.losses) == ("arrival", 0.25, 19, 0)
