"""The tables of verdicts and of measurements, as the terminal, the report and a notebook all show them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from krasulina_core.verification.paths import GAUSSIAN_BATCHES, LEAPS

from ..store.origins import Origin
from ..store.summary import ClaimRecord, Measurement, Summary
from ..wording import interval, number
from .looseness import Looseness, looseness, looseness_cell
from .shapes import Measure

# When more cases than this give a claim the same verdict on the same evidence, they share a row.
SEPARATE_CASES = 2
MEASUREMENT_HEADERS = ("case", "measured", "value", "99.9% interval", "steps", "expected")
# Whose claims a run shows first, with their headings.
OWNERS: dict[Origin, str] = {"paper": "The paper's", "user": "Yours", "project": "This project's"}
# What is said of a case that rests on each approximation.
EXPLANATIONS = {
    LEAPS: "went by leaps, an approximation that takes many tiny steps at once.",
    GAUSSIAN_BATCHES: (
        "went by Gaussian batches, an approximation that gives a large batch's noise its right mean and covariance."
    ),
}
ON_PREDICTIONS = (
    "So a verdict on a bound is an approximate result. The predicted slope and level of the error assume tiny "
    "steps, as leaps do, so agreement with those two is no test of the algorithm."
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
    origin: Origin
    # The looseness in words to stand over the note. It is empty if the note says as much.
    headline: str


class RunTable(NamedTuple):
    """The verdicts of one run: the rows under each heading of `OWNERS`, and a line on each claim that is folded."""

    sections: dict[str, list[Row]]
    folded: list[str]
    # Whether the rows must name their cases to be told apart.
    names_cases: bool

    @property
    def has_a_proved_claim(self) -> bool:
        return any(row.proof for rows in self.sections.values() for row in rows)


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
        origin=closest.origin,
        headline=_headline(group),
    )


def _headline(group: Sequence[ClaimRecord]) -> str:
    loose = looseness(group)
    if not isinstance(loose, Looseness):
        return ""
    if loose.measure is Measure.END and len(group) == 1:
        return ""
    return loose.cell if loose.measure in (Measure.CONSTANT, Measure.CONSTANT_AT_LEAST) else loose.clause


def run_table(claims: Sequence[ClaimRecord], experiment: str = "") -> RunTable:
    """The paper's claims come first, and then a user's. One that does not apply gets a line in place of a row.

    It keeps its row if it is the user's or the one that the experiment is named for, or if nothing applies.
    """
    rows = verdict_rows(claims)
    something_applies = any(row.verdict != "not_applicable" for row in rows)

    def is_folded(row: Row) -> bool:
        was_asked_for = row.origin == "user" or row.id == experiment
        return row.verdict == "not_applicable" and something_applies and not was_asked_for

    sections = {}
    for origin, heading in OWNERS.items():
        members = [row for row in rows if row.origin == origin and not is_folded(row)]
        if members:
            sections[heading] = members

    # In a search, the cases only repeat the claims' ids.
    cases = {claim.case for claim in claims} - {claim.id for claim in claims}
    names_cases = len(cases) > 1
    return RunTable(
        sections, _folded_lines([row for row in rows if is_folded(row)], names_cases), names_cases
    )


def _folded_lines(rows: Sequence[Row], names_cases: bool) -> list[str]:
    """A line for each reason, with the claims that it rules out."""
    ids_by_reason: dict[str, list[str]] = {}
    for row in rows:
        where = f" in {row.cases}" if names_cases else ""
        ids_by_reason.setdefault(f"not_applicable{where}: {row.note}", []).append(row.id)
    return [
        f"{', '.join(ids)} {'is' if len(ids) == 1 else 'are'} {reason}."
        for reason, ids in ids_by_reason.items()
    ]


def remarks(summary: Summary) -> list[str]:
    """What goes with a run's verdicts wherever they are shown: its notes, and what a quick run cannot show."""
    return [*notes(summary), *summary.caveats]


def notes(summary: Summary) -> list[str]:
    """The run's own notes, and then one for each approximation that some of its cases rest on."""
    used = dict.fromkeys(case.approximation for case in summary.cases.values())
    return [*summary.notes, *(_on_approximation(summary, name) for name in used if name in EXPLANATIONS)]


def _on_approximation(summary: Summary, approximation: str) -> str:
    cases = [name for name, case in summary.cases.items() if case.approximation == approximation]
    names = ", ".join(cases)
    if summary.experiment == "search":
        # Its cases are only the problems that it shows, and it compares them with no prediction.
        return f"The problem shown for {names} {EXPLANATIONS[approximation]}"
    subject = "This run" if len(cases) == len(summary.cases) else f"Of these cases, {names}"
    note = f"{subject} {EXPLANATIONS[approximation]}"
    return f"{note} {ON_PREDICTIONS}" if approximation == LEAPS else note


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

    name = measurement.name.replace("P(Gₜᶜ)", "chance of escape")
    if measurement.approximation:
        name += f", by {measurement.approximation}"
    if measurement.method == "leaps" and measurement.agrees:
        expected += " (as leaps should)"

    return MeasurementRow(
        case=measurement.case,
        name=name,
        value=number(measurement.estimate, 4),
        interval=limits,
        steps=steps,
        expected=expected,
    )
