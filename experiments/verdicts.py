"""The table of verdicts, as the terminal and the report both show it."""

from collections.abc import Sequence
from dataclasses import dataclass

from .store.outcome import Record
from .wording import number

# In a sweep over more cases than this, those with the same verdict share a row.
SEPARATE_CASES = 2


@dataclass(frozen=True)
class Row:
    """`note` and `slack` are those of the case in which the bound comes closest."""

    id: str
    cases: str
    verdict: str
    evidence: str
    slack: str
    note: str
    erratum: bool


def verdict_rows(claims: Sequence[Record]) -> list[Row]:
    groups: dict[tuple[str, str, str], list[Record]] = {}
    for claim in claims:
        groups.setdefault((claim["id"], claim["verdict"], claim["evidence"]), []).append(claim)
    rows = []
    for group in groups.values():
        rows += [_row(group)] if len(group) > SEPARATE_CASES else [_row([claim]) for claim in group]
    order = list(dict.fromkeys(claim["id"] for claim in claims))
    return sorted(rows, key=lambda row: order.index(row.id))


def _row(group: Sequence[Record]) -> Row:
    closest = min(group, key=lambda claim: float("inf") if claim["slack"] is None else claim["slack"])
    cases, note = closest["case"], closest["note"]
    if len(group) > 1:
        cases, note = f"{group[0]['case']} … {group[-1]['case']} ({len(group)})", f"{cases}: {note}"
    slack = number(closest["slack"])
    return Row(closest["id"], cases, closest["verdict"], closest["evidence"], slack, note, closest["erratum"])


def surprises(claims: Sequence[Record]) -> list[Record]:
    """Violated claims that are no known errata, and known errata that were not confirmed."""
    return [claim for claim in claims if (claim["verdict"] == "violated") != claim["erratum"]]
