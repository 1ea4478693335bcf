"""One entry of a summary's `claims`, checked and put in words."""

import math
import re
from dataclasses import dataclass

from krasulina_core.theory.claims import Hypothesis

from ..store.outcome import Record
from ..wording import number

# The most telling first: a case that claims nothing never hides one that does.
VERDICTS = ("violated", "inconclusive", "holds", "vacuous", "not_applicable")
EVIDENCE = ("exact", "certified", "empirical")
RELATIONS = {"<=": "≤", "<": "<", "==": "=", ">=": "≥", ">": ">"}
TEXTS = ("id", "case", "verdict", "evidence", "note", "title", "source", "statement")
# How a note begins when bound_scale or judge_from has changed the claim.
CHANGE = re.compile(r"for ((?:the bound times|from step) [^:]*): ")


@dataclass(frozen=True)
class Condition:
    name: str
    sides: str
    met: bool


@dataclass(frozen=True, eq=False)
class Entry:
    """`change` says how the bound that was judged differs from the statement, if it does."""

    record: Record
    hypotheses: list[Condition]
    change: str

    @property
    def verdict(self) -> str:
        return str(self.record["verdict"])

    @property
    def slack(self) -> float:
        """Infinite where there is none, so that any number is less."""
        return math.inf if self.record["slack"] is None else float(self.record["slack"])


def read_entry(claim: Record) -> Entry:
    if claim["verdict"] not in VERDICTS or claim["evidence"] not in EVIDENCE:
        raise ValueError(f"{claim['verdict']!r} on {claim['evidence']!r} evidence is no verdict")
    record: Record = {key: str(claim[key]) for key in TEXTS}
    record["erratum"] = bool(claim["erratum"])
    record["slack"] = None if claim["slack"] is None else float(claim["slack"])
    change = CHANGE.match(record["note"])
    return Entry(record, [_condition(each) for each in claim["hypotheses"]], change[1] if change else "")


def _condition(saved: Record) -> Condition:
    # JSON holds both NaN and infinity as null, but a NaN meets no hypothesis.
    null = math.inf if saved["met"] else math.nan
    left, right = (null if saved[side] is None else float(saved[side]) for side in ("left", "right"))
    sides = f"{number(left, 4)} {RELATIONS[saved['relation']]} {number(right, 4)}"
    if not saved["met"]:
        sides = f"{number(left, 4)} against {number(right, 4)}"
    worth_reading = Hypothesis(saved["name"], left, saved["relation"], right).has_numbers
    return Condition(str(saved["name"]), sides if worth_reading else "", bool(saved["met"]))
