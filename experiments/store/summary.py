"""The contents of summary.json, as typed records. docs/outputs.md describes each field.

A field that version 0.1 lacked has a default, or is filled in from what that version did write.
"""

import math
from collections.abc import Collection, Mapping
from dataclasses import asdict, replace
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, model_validator

from krasulina_core.theory.registry import BUILT_IN
from krasulina_core.verification.claims import (
    AS_STATED,
    Changes,
    Evidence,
    Finding,
    Hypothesis,
    Shape,
    Verdict,
)
from krasulina_core.verification.rates import Fit
from krasulina_core.verification.setting import ALGORITHM_1

from ..config.suites import quick_caveats
from ..wording import assignments, number
from .files import strict
from .origins import Origin, origin_of

Json = dict[str, Any]

# The most telling first: a case that claims nothing never hides one that does.
VERDICTS = ("violated", "inconclusive", "holds", "vacuous", "not_applicable")

LAWS_IN_WORDS = {
    "signs": "Random ± data",
    "sphere": "Data on an ellipsoid",
    "spikes": "Data on the axes",
    "gaussian": "Gaussian data",
    "atoms": "Data on a few weighted atoms",
    "own": "Data from your law",
}
# The `quantity` of version 0.1's measurements, which had only their names.
QUANTITIES_BY_NAME = {
    "rate": "rate",
    "rate / predicted rate": "rate_over_predicted",
    "rate / paper's rate": "rate_over_theorem1",
    "rate / sharp rate": "rate_over_theorem1_sharp",
    "slope of ln mean in ln(t + t₀)": "slope",
    "(t + t₀)·mean": "level",
    "plateau": "plateau",
    "ln plateau, against the paper's figure": "log_plateau",
    "P(Gₜᶜ), by counting": "escape",
    "P(Gₜᶜ), by splitting": "escape",
    "P(Gₜᶜ), by splitting, not converged": "escape",
}


class Record(BaseModel):
    model_config = ConfigDict(extra="allow", defer_build=True)

    def plain(self) -> Json:
        """As it is saved: only the fields that were given, with null for NaN and infinity."""
        return dict(strict(self.model_dump(exclude_unset=True)))


class HypothesisRecord(Record):
    name: str
    left: float | None
    relation: Literal["<=", "<", "==", ">=", ">"]
    right: float | None
    met: bool

    @property
    def restored(self) -> Hypothesis:
        # JSON holds both NaN and infinity as null, but a NaN meets no hypothesis.
        null = math.inf if self.met else math.nan
        left, right = (null if side is None else side for side in (self.left, self.right))
        return Hypothesis(self.name, left, self.relation, right)


class ClaimRecord(Record):
    id: str
    case: str
    verdict: Verdict
    evidence: Evidence
    note: str
    slack: float | None
    hypotheses: list[HypothesisRecord]
    numbers: Json
    title: str
    source: str
    statement: str
    erratum: bool
    shape: Shape = "inequality"
    quantity: str = ""
    changes: Changes = AS_STATED

    @classmethod
    def of(cls, finding: Finding, case: str) -> Self:
        claim = finding.claim
        fields = {
            "id": claim.id,
            "case": case,
            "verdict": finding.verdict,
            "evidence": finding.evidence,
            "note": finding.note,
            "slack": finding.slack,
            "numbers": finding.numbers,
            "hypotheses": [{**asdict(each), "met": each.met} for each in finding.hypotheses],
            "title": claim.title or claim.id,
            "source": claim.source,
            "statement": claim.statement,
            "erratum": claim.erratum,
            "shape": claim.shape,
            "quantity": finding.quantity,
            "changes": asdict(finding.changes),
        }
        return cls.model_validate(strict(fields))

    @property
    def origin(self) -> Origin:
        return origin_of(self.id, self.source)

    @property
    def about_runs(self) -> bool:
        """Whether a built-in claim is about whole runs, and not about one step or a start."""
        return self.id in BUILT_IN

    @property
    def is_surprise(self) -> bool:
        """A violation that is no known erratum, or a known erratum that was not confirmed."""
        return (self.verdict == "violated") != self.erratum

    @property
    def closeness(self) -> float:
        """The slack, or infinity where there is none."""
        return math.inf if self.slack is None else self.slack


class Measurement(Record):
    """`quantity` is for programs, and `name` for readers."""

    case: str
    name: str
    estimate: float | None
    low: float | None
    high: float | None
    first: int
    last: int
    expected: float | None
    agrees: bool | None
    quantity: str = ""

    @classmethod
    def of(cls, case: str, quantity: str, name: str, fit: Fit, expected: float | None = None) -> Self:
        agrees = None if expected is None else fit.agrees_with(expected)
        return cls(case=case, name=name, **asdict(fit), expected=expected, agrees=agrees, quantity=quantity)


class CaseRecord(Record):
    data: str
    setting: str
    algorithm: str = ALGORITHM_1[0]
    law: str | None = None
    samples: int | None = None
    d: int
    k: int
    rows: int
    rank: int | None = None
    spectrum: dict[str, float] = {}
    remainder: float = 0.0
    random_start: bool = False
    initial_distance: float | None = None
    tau: float | None = None
    delta: float | None = None
    schedule: Json = {}
    constants: dict[str, float]
    trials: int
    steps: int
    escape: Json = {}
    overflowed: int = 0
    rounding_floor: float = 0.0
    predicted_rate: float | None = None
    V: float | None = None
    settled: float | None = None
    plateau: float | None = None
    predicted_plateau: float | None = None

    @classmethod
    def described(cls, **fields: Any) -> Self:
        record = cls(data="", setting="", **fields)
        record.data, record.setting = record.data_in_words(), record.setting_in_words()
        return record

    def data_in_words(self, *, dimension: bool = True, rows: bool = True) -> str:
        law = f"{self.samples:,} rows" if self.samples else LAWS_IN_WORDS.get(self.law or "", "Data")
        space = f" in {self.d:,} dimensions" if dimension else ""
        sizes = {"k": self.k, "rows": self.rows} if rows else {"k": self.k}
        return f"{law} of rank {number(self.rank)}{space}; {assignments({**sizes, **self.spectrum})}"

    def setting_in_words(self, without: Collection[str] = ()) -> str:
        values: Mapping[str, Any] = {"tau": self.tau, "delta": self.delta, **self.constants}
        start = "Gaussian start" if self.random_start else f"Δ⁰ = {number(self.initial_distance)}"
        words = [start, assignments({name: value for name, value in values.items() if name not in without})]
        if self.schedule and not {"eta", "c"} & set(self.constants):
            parameters = assignments(self.schedule["parameters"])
            words.append(f"schedule {self.schedule['name']}" + f" ({parameters})" * bool(parameters))
        return ", ".join(filter(None, words))


class Summary(Record):
    format: int
    experiment: str
    command: str
    finished: str = ""
    claims: list[ClaimRecord]
    measurements: list[Measurement]
    notes: list[str]
    cases: dict[str, CaseRecord]
    details: Json
    config: Json
    versions: dict[str, str] = {}
    commit: str | None = None
    hardware: Json = {}

    @property
    def caveats(self) -> list[str]:
        """What a run of a quick suite cannot show."""
        return quick_caveats(self.command)

    def measured(self, quantity: str) -> list[Measurement]:
        return [each for each in self.measurements if each.quantity == quantity]

    @model_validator(mode="after")
    def _fill_in_for_version_0_1(self) -> Self:
        config = self.config
        for each in self.measurements:
            each.quantity = each.quantity or QUANTITIES_BY_NAME.get(each.name, "")
        for case in self.cases.values():
            if case.tau is None:
                case.tau, case.delta = config.get("tau"), config.get("delta")
                case.random_start = config.get("init", {}).get("kind") == "gaussian"
        for claim in self.claims:
            if "shape" not in claim.model_fields_set and claim.case in self.cases:
                claim.shape = "probability" if "count" in claim.numbers else "mean"
                if claim.verdict != "not_applicable":
                    claim.changes = self._changes(claim)
                if rule := claim.changes.algorithm:
                    claim.note = f"for algorithm={rule}: {claim.note}"
                for rate in self.measured(f"rate_over_{claim.id}"):
                    if rate.case == claim.case and claim.numbers and (rate.estimate or 0) > 0:
                        claim.numbers["rate_ratio"] = rate.estimate
        return self

    def _changes(self, claim: ClaimRecord) -> Changes:
        rule = self.cases[claim.case].algorithm
        changes = Changes(algorithm=None if rule in ALGORITHM_1 else rule)
        scale, first = self.config.get("bound_scale", 1), int(self.config.get("judge_from", 1))
        return replace(changes, scale=scale, judge_from=first) if claim.shape == "mean" else changes
