"""How much a bound gives away, by the ratio that means most for its shape. docs/report.md has the table."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from ..store.summary import ClaimRecord
from ..wording import number
from .shapes import Measure, Ratio, presentation

# The key to the column of looseness, which stands under the report's table.
KEY = (
    "Looseness compares a bound with what it bounds, and 1× is tight. In rate: the error falls so many times as fast "
    "as the bound. At the end: the bound is so many times the mean at the last judged step. At least: the bad event "
    "was never seen, so the number of trials sets the ratio."
)


@dataclass(frozen=True)
class Looseness:
    """The least and the largest value of one ratio, over the so many `cases` of a claim that have it."""

    measure: Measure
    least: float
    most: float
    cases: int

    @property
    def cell(self) -> str:
        """For a table, such as `4.00× in rate`."""
        return self.measure.cell.format(self._range_in_words())

    @property
    def clause(self) -> str:
        """For a sentence, such as `the error falls 4.00 times as fast as it promises`, on a claim that holds."""
        clause = self.measure.clause.format(self._range_in_words())
        if self.measure is Measure.END and round(self.least, 2) < 1:
            clause += " (under 1, but within sampling error)"
        return clause

    def _range_in_words(self) -> str:
        least = _ratio_in_words(self.least)
        most = _ratio_in_words(self.most)
        return least if least == most else f"{least} to {most}"


def _ratio_in_words(ratio: float) -> str:
    """A ratio near 1 keeps two decimals, so that 1.00 can be read as tight."""
    return f"{ratio:.2f}" if 0.1 <= ratio < 10 else number(ratio)


def looseness(claims: Iterable[ClaimRecord]) -> Looseness | None:
    """The looseness of one claim, given its verdicts on several cases. None if no case has a ratio."""
    ratios = [ratio for ratio in map(_ratio, claims) if ratio is not None]
    for measure in Measure:
        values = [ratio.value for ratio in ratios if ratio.measure is measure]
        if values:
            least = min(values)
            most = least if measure.one_sided else max(values)
            return Looseness(measure, least, most, cases=len(values))
    return None


def looseness_cell(claims: Iterable[ClaimRecord]) -> str:
    """The looseness for a table, or a dash if there is none."""
    found = looseness(claims)
    return found.cell if found else "–"


def _ratio(claim: ClaimRecord) -> Ratio | None:
    """The ratio that stands for one case."""
    # With an unknown constant, any ratio would only say where its range happens to end.
    if "least_constant" in claim.numbers:
        too_few_trials = claim.numbers.get("too_few_for_constant")
        measure = Measure.CONSTANT_AT_LEAST if too_few_trials else Measure.CONSTANT
        least = claim.numbers["least_constant_low" if too_few_trials else "least_constant"]
        return Ratio(measure, math.inf if least is None else least)
    if claim.slack is None:
        return None
    if claim.verdict == "violated":
        return Ratio(Measure.WORST, claim.slack)
    closest = Ratio(Measure.CLOSEST, claim.slack)
    # A search saves the command of its closest problem, and looks for the least slack alone.
    from_a_search = "command" in claim.numbers
    if from_a_search:
        return closest
    return presentation(claim).ratio(claim) or closest


def tightest(claims: Iterable[ClaimRecord]) -> ClaimRecord | None:
    """Of this project's bounds on a mean that were compared with the mean, the one that ends closest to it."""
    candidates = [
        claim
        for claim in claims
        if claim.origin == "project" and presentation(claim).bounds_a_mean and claim.numbers
    ]
    return min(candidates, key=lambda claim: claim.numbers.get("last_ratio") or math.inf, default=None)
