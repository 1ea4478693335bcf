"""Settling a doubt: a problem whose estimate was past the bound, but within sampling error.

That is the common lot of a bound that is attained, and also the only sign of one that is a little too small. So
the problem is run again and again on fresh samples, to the one step in doubt. Each repeat gives the ratio of what
happened to what the claim allows. Their number is doubled until one of these is true:

    the lower confidence limit of their mean is over 1         it fails (by leaps: over 1.01)
    their mean is at most 1, and its upper limit under 1.25    it is within the bound
    their mean is over 1, but its upper limit is under 1.03    it attains the bound

If the budget ends first, any mean up to 1 is within the bound, and an upper limit under 1.1 attains it. All else is
unsettled.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy import special

from ..verification.limits import ALPHA
from .reports import Family, Reading, Repeat, Tested

# The limits of the table above, and the one that applies once the budget has ended.
WITHIN_UNDER = 1.25
ATTAINED_UNDER = 1.03
NEARLY_ATTAINED_UNDER = 1.1
# The upper limit lies so many standard errors over the mean.
UPPER_ERRORS = 2
# The most doubts that are taken up: of the best problems, and of all others.
MOST_DOUBTS_PER_GROUP = 3

Outcome = Literal["fails", "within", "attained", "unsettled"]


@dataclass(frozen=True)
class Doubt:
    """A problem whose estimate is `past_bound`, and the repeats that it has had so far."""

    tested: Tested
    repeats: tuple[Repeat, ...] = ()

    def with_repeats(self, more: Sequence[Repeat]) -> "Doubt":
        return replace(self, repeats=(*self.repeats, *more))

    @property
    def ratios(self) -> list[float]:
        return [repeat.ratio for repeat in self.repeats]

    @property
    def trials(self) -> int:
        return sum(repeat.trials for repeat in self.repeats)

    @property
    def work(self) -> float:
        return sum(repeat.work for repeat in self.repeats)

    @property
    def step(self) -> int:
        assert self.tested.past_bound is not None
        return self.tested.past_bound.step

    @property
    def mean(self) -> float:
        return float(np.mean(self.ratios))

    @property
    def _error(self) -> float:
        return float(np.std(self.ratios, ddof=1)) / math.sqrt(len(self.ratios))

    @property
    def _lower_limit(self) -> float:
        return self.mean + float(special.stdtrit(len(self.ratios) - 1, ALPHA)) * self._error

    @property
    def upper_limit(self) -> float:
        return self.mean + UPPER_ERRORS * self._error

    @property
    def is_past(self) -> bool:
        """Whether the best estimate so far is past the bound."""
        return not self.repeats or self.mean > 1

    @property
    def needs_more(self) -> bool:
        """Whether no row of the table above is true yet."""
        if not self.repeats:
            return True
        enough = ATTAINED_UNDER if self.is_past else WITHIN_UNDER
        return self.outcome != "fails" and self.upper_limit > enough

    @property
    def outcome(self) -> Outcome:
        """If no more repeats are made."""
        if self._lower_limit > 1 + self.tested.allowance:
            return "fails"
        if not self.is_past:
            return "within"
        return "attained" if self.upper_limit <= NEARLY_ATTAINED_UNDER else "unsettled"

    @property
    def result(self) -> Tested:
        """The problem's record, with what the repeats show in place of all readings that were past the bound."""
        tested = self.tested
        slack = 1 / self.mean if self.mean else math.inf
        if self.outcome == "fails":
            margin = math.log((1 + tested.allowance) / self._lower_limit)
            return replace(tested, margin=margin, slack=slack, deciding_step=self.step, trials=self.trials)
        if self.outcome == "attained":
            slack = 1.0
        settled = Reading(self.step, slack, margin=max(tested.margin, 0.0))
        closest = tested.closest_after_moving
        if closest and closest.slack < 1:
            closest = settled
        return replace(
            tested, margin=settled.margin, slack=slack, closest_after_moving=closest, past_bound=None
        )


def doubts_among(results: Sequence[Tested], first: Sequence[Tested]) -> list[Doubt]:
    """The problems that are most clearly past the bound: some of those in `first`, and some of the other results.

    Where a bound is attained half of all estimates are past it, and not all can be run again.
    """
    by_problem = defaultdict(list)
    for tested in results:
        by_problem[tested.candidate.problem_key].append(tested)

    def is_in_doubt(tested: Tested) -> bool:
        """Whether it is past the bound at a step that no run with twice the trials has reached."""
        if tested.past_bound is None:
            return False
        others = by_problem[tested.candidate.problem_key]
        return not any(
            other.trials >= 2 * tested.trials and other.last_step >= tested.past_bound.step
            for other in others
        )

    chosen: dict[str, Tested] = {}
    for group in first, results:
        # A climb leaves many near copies, so each family gets one doubt.
        clearest: dict[Family, Tested] = {}
        for tested in sorted(filter(is_in_doubt, group), key=_errors_past, reverse=True):
            if tested.candidate.problem_key not in chosen:
                clearest.setdefault(tested.family, tested)
        for tested in list(clearest.values())[:MOST_DOUBTS_PER_GROUP]:
            chosen[tested.candidate.problem_key] = tested
    return [Doubt(tested) for tested in sorted(chosen.values(), key=_errors_past, reverse=True)]


def _errors_past(tested: Tested) -> float:
    """By how many standard errors its estimate is past the bound."""
    reading = tested.past_bound
    assert reading is not None
    return -math.log(reading.slack) / reading.standard_error if reading.standard_error else math.inf
