"""The contents of summary.json, as typed records. docs/outputs.md describes each field.

The same records are built when a run ends and checked when it is read back. They hold all that the figures, the
tables and the report say of a run. A field that an earlier version did not save has a default here, or is supplied
by `compatibility`.
"""

import math
import shlex
from collections.abc import Callable, Collection
from dataclasses import asdict
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, model_validator

from krasulina_core.verification.claims import (
    AS_STATED,
    Changes,
    Evidence,
    Finding,
    Hypothesis,
    Shape,
    Verdict,
)
from krasulina_core.verification.options import CLAIMS_SCHEDULE
from krasulina_core.verification.paths import GAUSSIAN_BATCHES, LEAPS
from krasulina_core.verification.rates import Fit
from krasulina_core.verification.setting import ALGORITHM_1

from .. import compatibility
from ..wording import approximations, assignments, counted, number
from .files import as_json_values
from .origins import Origin, is_built_in_about_runs, origin_of

Json = dict[str, Any]

# A claim that was judged on several cases is given the first of these verdicts that any case has. So a case that
# says nothing about the claim never hides one that does.
VERDICTS = ("violated", "inconclusive", "holds", "vacuous", "not_applicable")

LAWS_IN_WORDS = {
    "signs": "Random-sign data",
    "sphere": "Data on an ellipsoid",
    "spikes": "Data on the axes",
    "gaussian": "Gaussian data",
    "atoms": "Data on a few weighted atoms",
    "own": "Data from your law",
}

# Each constant of a case with what it means, in the order in which they are shown.
CONSTANTS_IN_WORDS = {
    "b": "‖x‖² ≤ b = {}",
    "tau": "basin Δ ≤ 1 − τ with τ = {}",
    "delta": "allowed chance of failure δ = {}",
    "B": "the paper's noise constant B = {}",
}


class Record(BaseModel):
    """A part of summary.json. Fields that this version does not know are kept, since a later one may add some."""

    model_config = ConfigDict(extra="allow", defer_build=True)

    def plain(self) -> Json:
        """The record as it is saved: only the fields that were given, with null for NaN and infinity."""
        return dict(as_json_values(self.model_dump(exclude_unset=True)))


class HypothesisRecord(Record):
    """One hypothesis of a claim, `left relation right`, with the values that it had on one case."""

    name: str
    left: float | None
    relation: Literal["<=", "<", "==", ">=", ">"]
    right: float | None
    met: bool

    @property
    def restored(self) -> Hypothesis:
        """The hypothesis as the core holds it, with a float on each side."""
        # JSON holds both NaN and infinity as null. A NaN meets no hypothesis, so in one that was met, null is
        # ∞ on the larger side, and −∞ on the smaller.
        null = math.inf if self.met else math.nan
        null_on_the_left = -null if self.relation in ("<", "<=") else null
        null_on_the_right = -null if self.relation in (">", ">=") else null
        left = null_on_the_left if self.left is None else self.left
        right = null_on_the_right if self.right is None else self.right
        return Hypothesis(self.name, left, self.relation, right)


class ClaimRecord(Record):
    """The verdict on one claim in one case, with enough of the claim to present it without its code."""

    id: str
    case: str

    # What was found.
    verdict: Verdict
    evidence: Evidence
    note: str
    slack: float | None
    hypotheses: list[HypothesisRecord]
    numbers: Json

    # What was claimed.
    title: str
    source: str
    statement: str
    erratum: bool
    shape: Shape = "inequality"
    quantity: str = ""
    changes: Changes = AS_STATED
    origin: Origin
    # True for a built-in claim about whole runs. False for one about a step or a start, and for a user's.
    about_runs: bool
    # The name of its theorem in proofs/. It says nothing of this run, and never changes the verdict.
    proof: str | None = None
    # What the verdict rests on, if its evidence is approximate. A search may name one that its saved problem lacks.
    approximation: str = ""

    @classmethod
    def of(cls, finding: Finding, case: str, proof: str | None = None) -> Self:
        """The record of a finding on the case of that name. `proof` is as `registry.proof_of` gives it."""
        claim = finding.claim
        hypotheses = [{**asdict(hypothesis), "met": hypothesis.met} for hypothesis in finding.hypotheses]
        fields = {
            "id": claim.id,
            "case": case,
            "verdict": finding.verdict,
            "evidence": finding.evidence,
            "note": finding.note,
            "slack": finding.slack,
            "numbers": finding.numbers,
            "hypotheses": hypotheses,
            "title": claim.title or claim.id,
            "source": claim.source,
            "statement": claim.statement,
            "erratum": claim.erratum,
            "shape": claim.shape,
            "quantity": finding.quantity,
            "changes": asdict(finding.changes),
            "origin": origin_of(claim),
            "about_runs": is_built_in_about_runs(claim),
            "proof": proof,
            "approximation": finding.approximation,
        }
        return cls.model_validate(as_json_values(fields))

    @model_validator(mode="before")
    @classmethod
    def _supply_origin(cls, saved: Any) -> Any:
        """Give an origin to a claim that an earlier version saved without one."""
        if isinstance(saved, dict) and "origin" not in saved:
            return saved | compatibility.origin_fields(str(saved.get("id")), str(saved.get("source")))
        return saved

    @property
    def is_surprise(self) -> bool:
        """Whether this is a violation that is no known erratum, or a known erratum that was not confirmed."""
        violated = self.verdict == "violated"
        return violated != self.erratum

    @property
    def slack_or_infinity(self) -> float:
        """A key that sorts the tightest bound first: the slack, or infinity where there is none."""
        return math.inf if self.slack is None else self.slack


class Measurement(Record):
    """A statistic of one case over the steps `first` to `last`, with its interval and the value expected of it.

    `quantity` names the statistic for programs, and `name` for readers.
    """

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
    method: Literal["steps", "leaps"] = "steps"  # that of its case, and so is the next
    approximation: str = ""

    @classmethod
    def of(cls, case: str, quantity: str, name: str, fit: Fit, expected: float | None = None) -> Self:
        """The record of a fit, compared with `expected` if that is given."""
        agrees = None if expected is None else fit.agrees_with(expected)
        return cls(case=case, name=name, **asdict(fit), expected=expected, agrees=agrees, quantity=quantity)


class CaseRecord(Record):
    """One simulated problem: what it was, how its trials fared, and what theory predicts of it."""

    # The problem in two lines of text.
    data: str
    setting: str

    # The rule and the data. `rows` is k′, the number of rows of W, and `samples` the size of a data set.
    algorithm: str = ALGORITHM_1[0]
    law: str | None = None
    samples: int | None = None
    d: int
    k: int
    rows: int
    rank: int | None = None
    spectrum: dict[str, float] = {}
    remainder: float = 0.0

    # The start, the basin and the step sizes.
    random_start: bool = False
    initial_distance: float | None = None
    tau: float | None = None
    delta: float | None = None
    schedule: Json = {}
    constants: dict[str, float]
    # Those of "tau", "delta", "B" and "schedule" that play no part in this case, and are left out of its words.
    unused: list[str] = []

    # The simulation.
    trials: int
    steps: int
    method: Literal["steps", "leaps"] = "steps"
    leaps_from: int | None = None  # the last single step
    batch: int | Literal["inf"] = 1  # JSON has no infinity
    approximation: str = ""  # the name of what the trials rest on, if their law is not exact
    escape: Json = {}
    overflowed: int = 0
    rounding_floor: float = 0.0

    # Predictions, each only where it applies, and the plateau that was measured to compare with one.
    predicted_rate: float | None = None
    V: float | None = None
    settled: float | None = None
    plateau: float | None = None
    predicted_plateau: float | None = None

    @classmethod
    def described(cls, **fields: Any) -> Self:
        """A record whose two lines of text are written from its other fields."""
        record = cls(data="", setting="", **fields)
        record.data = record.data_in_words()
        record.setting = record.setting_in_words()
        return record

    def using(self, *names: str) -> Self:
        """A copy that shows these constants too, since a figure or a table speaks of them."""
        record = self.model_copy(update={"unused": [name for name in self.unused if name not in names]})
        record.setting = record.setting_in_words()
        return record

    @property
    def by_leaps(self) -> bool:
        return self.method == "leaps"

    @property
    def law_in_words(self) -> str:
        return f"{self.samples:,} rows" if self.samples else LAWS_IN_WORDS.get(self.law or "", "Data")

    def size_in_words(self) -> str:
        """The trials and their steps, and whether those were taken by leaps."""
        words = counted(self.trials, "trial")
        if self.steps:
            words += f" of {number(self.steps)} {'step' if self.steps == 1 else 'steps'}"
        return f"{words}, by {LEAPS} (an approximation)" if self.by_leaps else words

    def data_in_words(self, *, dimension: bool = True, rows: bool = True) -> str:
        """The law, the sizes and the spectrum in one line. A figure in which d or k′ varies leaves that size out."""
        space = f" in {self.d:,} dimensions" if dimension else ""
        return (
            f"{self.law_in_words} of rank {number(self.rank)}{space}; {self.components_in_words(rows=rows)}"
        )

    def components_in_words(self, *, rows: bool = True) -> str:
        """How many components are sought, and their eigenvalues. A symbol that would repeat another is left out."""
        words = f"k = {counted(self.k, 'component')}"
        if rows and self.rows != self.k:
            words += f" sought with k′ = {counted(self.rows, 'row')}"
        if not self.spectrum:
            return words

        first = number(self.spectrum["lambda_1"])
        last = number(self.spectrum["lambda_k"])
        if self.k == 1:
            words += f", eigenvalue λ₁ = {first}"
        elif first == last:
            words += f", eigenvalues λ₁ = λₖ = {first}"
        else:
            words += f", eigenvalues λ₁ = {first} to λₖ = {last}"
        # On data of rank k the gap is λₖ itself.
        if self.rank != self.k:
            difference = "λ₁ − λ₂" if self.k == 1 else "λₖ − λₖ₊₁"
            words += f", gap {difference} = {number(self.spectrum['gap'])}"
        return words

    def setting_in_words(self, without: Collection[str] = ()) -> str:
        """The start, the step sizes and the constants in one line, less those that are unused or in `without`."""
        left_out = {*self.unused, *without}
        parts = [
            "Gaussian start" if self.random_start else f"First error Δ⁰ = {number(self.initial_distance)}"
        ]
        if "schedule" not in left_out:
            parts.append(self._steps_in_words(left_out))

        constants = {"tau": self.tau, "delta": self.delta, **self.constants}
        for name, words in CONSTANTS_IN_WORDS.items():
            if constants.get(name) is not None and name not in left_out:
                parts.append(words.format(number(constants[name])))
        if self.batch != 1:
            parts.append(self.batch_in_words())
        return ", ".join(part for part in parts if part)

    def _steps_in_words(self, left_out: Collection[str]) -> str:
        """The step sizes. It is empty for a constant step that is left out."""
        if "eta" in self.constants:
            return "" if "eta" in left_out else f"step size η = {number(self.constants['eta'])}"
        if "c" in self.constants:
            shown = [name for name in ("c", "t0") if name in self.constants and name not in left_out]
            values = " and ".join(assignments({name: self.constants[name]}) for name in shown)
            return f"step size c/(t + t₀) with {values}"
        return self._schedule_in_words() if self.schedule else ""

    def batch_in_words(self) -> str:
        if self.batch == "inf":
            return "batch = ∞ (no noise)"
        words = assignments({"batch": self.batch})
        if self.approximation == GAUSSIAN_BATCHES:
            words += f" (approximated by {GAUSSIAN_BATCHES})"
        return words

    def _schedule_in_words(self) -> str:
        if self.schedule["name"] == CLAIMS_SCHEDULE:
            return "the claim's own steps"
        words = f"schedule {self.schedule['name']}"
        if self.schedule["parameters"]:
            words += f" ({assignments(self.schedule['parameters'])})"
        return words


class Summary(Record):
    """The whole of summary.json."""

    format: int
    experiment: str
    # A shell command; or a call of `run`, if that was given `objects`.
    command: str
    overrides: list[str] | None = None
    objects: dict[str, str] = {}
    finished: str = ""
    claims: list[ClaimRecord]
    measurements: list[Measurement]
    notes: list[str]
    # What the run cannot show, because a quick suite shortened it.
    caveats: list[str] = []
    cases: dict[str, CaseRecord]
    details: Json
    config: Json
    versions: dict[str, str] = {}
    commit: str | None = None
    hardware: Json = {}

    @model_validator(mode="wrap")
    @classmethod
    def _read_any_version(cls, saved: Any, validate: Callable[[Any], Self]) -> Self:
        """Check a summary, and bring it up to date if an earlier version saved it."""
        # Checking comes first, so that a damaged file is refused by the name of the field at fault.
        summary = validate(saved)
        if not isinstance(saved, dict) or compatibility.is_current(saved):
            return summary
        copy = summary.model_dump(exclude_unset=True)
        compatibility.fill_in_summary(copy)
        return validate(copy)

    @property
    def lacks_arrays_of_problems(self) -> bool:
        """Whether the run is of a version that wrote no problem.npz. Those are the ones that saved no `overrides`."""
        return self.overrides is None

    @property
    def typed_overrides(self) -> list[str]:
        """The KEY=VALUE words of the command. Earlier versions saved them only within it."""
        words = shlex.split(self.command) if self.overrides is None else self.overrides
        return [word for word in words if "=" in word]

    def approximation_in(self, case: str) -> str:
        """The approximation that gave the trials of a case, or any verdict that is saved with it; or empty."""
        of_verdicts = [claim.approximation for claim in self.claims if claim.case == case]
        return approximations([self.cases[case].approximation, *of_verdicts])

    def measured(self, quantity: str) -> list[Measurement]:
        """The measurements of one quantity, over all the cases."""
        return [measurement for measurement in self.measurements if measurement.quantity == quantity]
