"""The tables of verdicts and of measurements, as the terminal, the report and a notebook all show them."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..store.summary import ClaimRecord, Measurement, Summary
from ..wording import interval, number
from .looseness import looseness_cell

# In a sweep over more cases than this, those with the same verdict share a row.
SEPARATE_CASES = 2
MEASUREMENT_HEADERS = ("case", "measured", "value", "99.9% interval", "steps", "expected")


@dataclass(frozen=True)
class Row:
    """`note` is that of the case in which the bound comes closest."""

    id: str
    cases: str
    verdict: str
    evidence: str
    looseness: str
    note: str
    erratum: bool


def verdict_rows(claims: Sequence[ClaimRecord]) -> list[Row]:
    groups: dict[tuple[str, str, str], list[ClaimRecord]] = {}
    for claim in claims:
        groups.setdefault((claim.id, claim.verdict, claim.evidence), []).append(claim)
    rows = []
    for group in groups.values():
        rows += [_row(group)] if len(group) > SEPARATE_CASES else [_row([claim]) for claim in group]
    order = list(dict.fromkeys(claim.id for claim in claims))
    return sorted(rows, key=lambda row: order.index(row.id))


def _row(group: Sequence[ClaimRecord]) -> Row:
    closest = min(group, key=lambda claim: claim.closeness)
    cases, note = closest.case, closest.note
    if len(group) > 1:
        cases, note = f"{group[0].case} … {group[-1].case} ({len(group)})", f"{cases}: {note}"
    return Row(
        closest.id, cases, closest.verdict, closest.evidence, looseness_cell(group), note, closest.erratum
    )


def remarks(summary: Summary) -> list[str]:
    """What goes with a run's verdicts wherever they are shown: its notes, and what a quick run cannot show."""
    return [*summary.notes, *summary.caveats]


def measurement_row(entry: Measurement) -> tuple[str, ...]:
    expected = "" if entry.expected is None else number(entry.expected)
    if entry.agrees is not None:
        expected += ": agrees" if entry.agrees else ": DISAGREES"
    limits = "none" if entry.low is None else interval(entry.low, entry.high)
    return (
        entry.case,
        entry.name,
        number(entry.estimate, 4),
        limits,
        number(entry.last) if entry.first == entry.last else interval(entry.first, entry.last),
        expected,
    )
