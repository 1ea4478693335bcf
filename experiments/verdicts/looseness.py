"""How much a bound gives away, by the ratio that means most for its shape. docs/report.md has the table."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum

from ..store.summary import ClaimRecord
from ..wording import number

KEY = (
    "Looseness compares a bound with what it bounds, and 1× is tight. In rate: the error falls so many times as fast "
    "as the bound. At the end: the bound is so many times the mean at the last judged step. At least: the bad event "
    "was never seen, so the number of trials sets the ratio."
)


class Measure(Enum):
    """Each as a cell of a table and as a clause. Where cases differ, the earliest here is shown."""

    RATE = "{}× in rate", "the error falls {} times as fast as it promises"
    END = "{}× at the end", "the bound ends at {} times the measured error"
    FREQUENCY = "{}× the frequency", "it allows {} times the measured chance of failure"
    UNSEEN = "at least {}×", "no trial failed, so it allows at least {} times the true chance of failure"
    CLOSEST = "{}× at its closest", "at its closest the bound is {} times what it bounds"
    WORST = "{}× at its worst", "at its worst the bound is {} times what it bounds"


@dataclass(frozen=True)
class Looseness:
    measure: Measure
    least: float
    most: float

    @property
    def _ratio(self) -> str:
        ends = (f"{end:.2f}" if 0.1 <= end < 10 else number(end) for end in (self.least, self.most))
        return " to ".join(dict.fromkeys(ends))

    @property
    def cell(self) -> str:
        return self.measure.value[0].format(self._ratio)

    @property
    def clause(self) -> str:
        return self.measure.value[1].format(self._ratio)


def looseness(claims: Iterable[ClaimRecord]) -> Looseness | None:
    """Of one claim, over the cases given."""
    ratios = [each for claim in claims if (each := _ratio(claim))]
    for measure in Measure:
        if values := [ratio for kind, ratio in ratios if kind is measure]:
            # A lower limit, like a closest point, says nothing of how large the ratio gets.
            one_sided = measure in (Measure.UNSEEN, Measure.CLOSEST, Measure.WORST)
            return Looseness(measure, min(values), min(values) if one_sided else max(values))
    return None


def looseness_cell(claims: Iterable[ClaimRecord]) -> str:
    return found.cell if (found := looseness(claims)) else "–"


def _ratio(claim: ClaimRecord) -> tuple[Measure, float] | None:
    numbers = claim.numbers
    if claim.slack is None:
        return None
    if claim.verdict == "violated":
        return Measure.WORST, claim.slack
    # A search, whose numbers have the command of its closest problem, looks for the least ratio alone.
    if "command" not in numbers:
        if rate := numbers.get("rate_ratio"):
            return Measure.RATE, rate
        if last := numbers.get("last_ratio"):
            return Measure.END, last
        if "count" in numbers:
            chance = numbers.get("splitting", numbers)["estimate"]
            return (Measure.FREQUENCY, numbers["bound"] / chance) if chance else (Measure.UNSEEN, claim.slack)
    return Measure.CLOSEST, claim.slack
