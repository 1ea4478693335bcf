"""How much a bound gives away, in the terms that mean most for its shape. docs/report.md has the table."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from krasulina_core.wording import lower_limit, ratio_in_words, tally, upper_limit

from ..store.summary import ClaimRecord
from ..wording import number
from .shapes import Chance, Measure, Ratio, presentation

# The key to the column of looseness, which stands under the report's table.
KEY = (
    "Looseness compares a bound with what it bounds, and 1× is tight. A chance of failure is given by its 99.9% "
    "confidence limit, beside what the claim allows, on the problem where the two come closest."
)
# The ratios that only repeat a claim's slack. They are shown if no case has anything better.
SLACKS = (Measure.CLOSEST, Measure.WORST)


@dataclass(frozen=True)
class Looseness:
    """The least and the largest value of one ratio, over the so many `cases` of a claim that have it."""

    measure: Measure
    least: float
    most: float
    cases: int

    @property
    def cell(self) -> str:
        """For a table, such as `error falls 4.00× as fast`."""
        return self.measure.cell.format(self._range_in_words())

    @property
    def clause(self) -> str:
        """For a sentence, such as `the error falls 4.00 times as fast as it promises`, on a claim that holds."""
        clause = self.measure.clause.format(self._range_in_words())
        if self.measure is Measure.END and round(self.least, 2) < 1:
            clause += " (under 1, but within sampling error)"
        return clause

    def _range_in_words(self) -> str:
        least = ratio_in_words(self.least)
        most = ratio_in_words(self.most)
        return least if least == most else f"{least} to {most}"


@dataclass(frozen=True)
class ChanceOfFailure:
    """The chance that is closest to what a claim allows, or furthest over it, among so many `cases`."""

    chance: Chance
    cases: int

    @property
    def cell(self) -> str:
        """For a table, such as `chance under 0.053; allows 0.1`."""
        if self._is_never_and_unseen:
            return "no trial failed; allows none"
        return f"chance {self._size_in_words()}; allows {number(self.chance.allowed)}"

    @property
    def clause(self) -> str:
        """For a sentence, such as `no trial of 128 failed, so the chance is under 0.053 …`."""
        chance = self.chance
        if self._is_never_and_unseen:
            return "no trial failed, and it says that none can"
        if chance.found_by == "counting":
            opening = f"{tally(chance.failures, chance.trials, 'failed')}, so the chance is"
        elif chance.found_by == "splitting":
            opening = "splitting puts the chance of failure"
        else:
            opening = "summed exactly over every sequence of samples, the chance of failure is"
        confidence = "" if chance.found_by == "every path" else " (99.9% confidence)"
        clause = f"{opening} {self._size_in_words()}{confidence}, where it allows {number(chance.allowed)}"
        return clause if self.cases == 1 else f"on the problem nearest to its limit, {clause}"

    @property
    def _is_never_and_unseen(self) -> bool:
        """An upper limit would read as a violation of the claim that the event never happens."""
        return self.chance.allowed == 0 and self.chance.low == 0

    def _size_in_words(self) -> str:
        chance = self.chance
        if chance.found_by == "every path":
            return number(chance.high)
        if chance.low > chance.allowed:
            return f"over {lower_limit(chance.low, chance.allowed)}"
        return f"under {upper_limit(chance.high, chance.allowed)}"


def looseness(claims: Iterable[ClaimRecord]) -> Looseness | ChanceOfFailure | None:
    """The looseness of one claim, given its verdicts on several cases. None if no case has any."""
    of_cases = [_on_one_case(claim) for claim in claims]
    chances = [found for found in of_cases if isinstance(found, Chance)]
    over_cases = _range_of([found for found in of_cases if isinstance(found, Ratio)])
    if chances and (over_cases is None or over_cases.measure in SLACKS):
        return ChanceOfFailure(max(chances, key=_share_of_what_is_allowed), cases=len(chances))
    return over_cases


def _range_of(ratios: list[Ratio]) -> Looseness | None:
    """The range of the earliest `Measure` that any of the ratios has."""
    for measure in Measure:
        values = [ratio.value for ratio in ratios if ratio.measure is measure]
        if values:
            least = min(values)
            most = least if measure.one_sided else max(values)
            return Looseness(measure, least, most, cases=len(values))
    return None


def _share_of_what_is_allowed(chance: Chance) -> float:
    """The limit that is shown, over what the claim allows. If that is 0, the lower limit by itself."""
    if chance.allowed == 0:
        return chance.low
    limit = chance.low if chance.low > chance.allowed else chance.high
    return limit / chance.allowed


def looseness_cell(claims: Iterable[ClaimRecord]) -> str:
    """The looseness for a table, or a dash if there is none."""
    found = looseness(claims)
    return found.cell if found else "–"


def _on_one_case(claim: ClaimRecord) -> Ratio | Chance | None:
    """The ratio or the chance that stands for one case."""
    # With an unknown constant, any ratio would only say where its range happens to end.
    if "least_constant" in claim.numbers:
        too_few_trials = claim.numbers.get("too_few_for_constant")
        measure = Measure.CONSTANT_AT_LEAST if too_few_trials else Measure.CONSTANT
        least = claim.numbers["least_constant_low" if too_few_trials else "least_constant"]
        return Ratio(measure, math.inf if least is None else least)
    # A search saves the command of its closest problem, and looks for the least slack alone.
    from_a_search = "command" in claim.numbers
    for_its_shape = None if from_a_search else presentation(claim).looseness(claim)
    if for_its_shape or claim.slack is None:
        return for_its_shape
    return Ratio(Measure.WORST if claim.verdict == "violated" else Measure.CLOSEST, claim.slack)


def tightest(claims: Iterable[ClaimRecord]) -> ClaimRecord | None:
    """Of this project's bounds on a mean that were compared with the mean, the one that ends closest to it."""
    candidates = [
        claim
        for claim in claims
        if claim.origin == "project" and presentation(claim).bounds_a_mean and claim.numbers
    ]
    return min(candidates, key=lambda claim: claim.numbers.get("last_ratio") or math.inf, default=None)
