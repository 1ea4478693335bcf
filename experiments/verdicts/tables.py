"""The tables of verdicts and of measurements, as the terminal, the report and a notebook all show them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ..store.summary import ClaimRecord, Measurement, Summary
from ..wording import BY_LEAPS, interval, number
from .looseness import looseness_cell

# When more cases than this give a claim the same verdict on the same evidence, they share a row.
SEPARATE_CASES = 2
MEASUREMENT_HEADERS = ("case", "measured", "value", "99.9% interval", "steps", "expected")
ON_LEAPS = "went by leaps, an approximation that takes many tiny steps at once."
ON_PREDICTIONS = (
    "The predictions rest on the same limit of small steps, "
    "so agreement with them is no test of the algorithm."
)


@dataclass(frozen=True)
class Row:
    """A claim's verdict on one case, or on several. `note` is that of the case in which the bound comes closest."""

    id: str
    cases: str
    verdict: str
    evidence: str
    looseness: str
    note: str
    erratum: bool
    proof: str | None


class MeasurementRow(NamedTuple):
    """A measurement in words, with a cell for each of `MEASUREMENT_HEADERS`."""

    case: str
    name: str
    value: str
    interval: str
    steps: str
    expected: str


def verdict_rows(claims: Sequence[ClaimRecord]) -> list[Row]:
    """The table of one run's verdicts. The rows of a claim stand together."""
    alike: dict[tuple[str, str, str, str | None], list[ClaimRecord]] = {}
    for claim in claims:
        alike.setdefault((claim.id, claim.verdict, claim.evidence, claim.proof), []).append(claim)

    rows = []
    for group in alike.values():
        if len(group) > SEPARATE_CASES:
            rows.append(_row(group))
        else:
            rows.extend(_row([claim]) for claim in group)

    ids = [claim.id for claim in claims]
    return sorted(rows, key=lambda row: ids.index(row.id))


def _row(group: Sequence[ClaimRecord]) -> Row:
    """One row for cases that have the same claim, verdict, evidence and proof."""
    closest = min(group, key=lambda claim: claim.slack_or_infinity)
    if len(group) == 1:
        cases = closest.case
        note = closest.note
    else:
        cases = f"{group[0].case} … {group[-1].case} ({len(group)})"
        note = f"{closest.case}: {closest.note}"
    return Row(
        id=closest.id,
        cases=cases,
        verdict=closest.verdict,
        evidence=closest.evidence,
        looseness=looseness_cell(group),
        note=note,
        erratum=closest.erratum,
        proof=closest.proof,
    )


def remarks(summary: Summary) -> list[str]:
    """What goes with a run's verdicts wherever they are shown: its notes, and what a quick run cannot show."""
    return [*notes(summary), *summary.caveats]


def notes(summary: Summary) -> list[str]:
    """The run's own notes, and then one on the cases that rest on leaps."""
    leaping = [name for name, case in summary.cases.items() if case.by_leaps]
    if not leaping:
        return summary.notes
    names = ", ".join(leaping)
    if summary.experiment == "search":
        # Its cases are only the problems that it shows, and it compares them with no prediction.
        return [*summary.notes, f"The problem shown for {names} {ON_LEAPS}"]
    subject = "This run" if len(leaping) == len(summary.cases) else f"Of these cases, {names}"
    return [*summary.notes, f"{subject} {ON_LEAPS} {ON_PREDICTIONS}"]


def measurement_row(measurement: Measurement) -> MeasurementRow:
    """One row of the table of measurements."""
    limits = "none" if measurement.low is None else interval(measurement.low, measurement.high)

    if measurement.first == measurement.last:
        steps = number(measurement.last)
    else:
        steps = interval(measurement.first, measurement.last)

    expected = "" if measurement.expected is None else number(measurement.expected)
    if measurement.agrees is not None:
        expected += ": agrees" if measurement.agrees else ": DISAGREES"

    name = measurement.name
    if measurement.method == "leaps":
        name += f", {BY_LEAPS}"
        if measurement.agrees:
            expected += " (no test: same limit)"

    return MeasurementRow(
        case=measurement.case,
        name=name,
        value=number(measurement.estimate, 4),
        interval=limits,
        steps=steps,
        expected=expected,
    )
