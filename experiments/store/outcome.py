"""What an experiment hands over to be saved."""

from dataclasses import dataclass, field
from typing import Any

from krasulina_core.arrays import Floats
from krasulina_core.verification.paths import Paths

Record = dict[str, Any]


@dataclass
class CaseResult:
    """`summary` is the case's entry in summary.json; `curves` are its further columns in trajectories.csv."""

    paths: Paths
    summary: Record
    curves: dict[str, Floats] = field(default_factory=dict)


@dataclass
class Outcome:
    """`details` is what only this experiment has; `notes` are sentences for the reader."""

    cases: dict[str, CaseResult] = field(default_factory=dict)
    claims: list[Record] = field(default_factory=list)
    measurements: list[Record] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    details: Record = field(default_factory=dict)
    counterexamples: dict[str, Record] = field(default_factory=dict)
