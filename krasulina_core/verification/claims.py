"""What all claims share: hypotheses, the statement, and the finding that judging one gives."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, ClassVar, Literal

import numpy as np

from ..arrays import Floats, Ints
from ..data.sampler import DEPENDENCE_LIMIT
from ..metrics import DISTANCE, Metric
from ..schedules import Schedule
from .paths import Mean, Paths
from .setting import ALGORITHM_1, Setting

ROUNDING = 1e-12
FEWEST_STEPS = 20

Verdict = Literal["holds", "violated", "inconclusive", "vacuous", "not_applicable"]
Evidence = Literal["exact", "certified", "empirical"]
Shape = Literal["mean", "tail", "probability", "inequality"]


@dataclass(frozen=True)
class Hypothesis:
    """`left relation right`, met up to rounding. A side that is NaN leaves it unmet."""

    name: str
    left: float
    relation: Literal["<=", "<", "==", ">=", ">"]
    right: float

    @classmethod
    def that(cls, name: str, true: bool) -> "Hypothesis":
        """A hypothesis with no numbers to compare."""
        return cls(name, float(true), "==", 1.0)

    @property
    def met(self) -> bool:
        equal = math.isclose(self.left, self.right, rel_tol=ROUNDING)
        below, above = self.left < self.right, self.left > self.right
        outcomes = {"<=": below or equal, "<": below, "==": equal, ">=": above or equal, ">": above}
        return bool(outcomes[self.relation])

    @property
    def has_numbers(self) -> bool:
        """Whether the two sides are worth reading."""
        yes_or_no = self.relation == "==" and self.right == 1 and self.left in (0, 1)
        return not (yes_or_no or math.isnan(self.left))

    def describe(self) -> str:
        return f"{self.name} ({self.left:.4g} against {self.right:.4g})" if self.has_numbers else self.name


@dataclass(frozen=True, kw_only=True)
class Claim:
    """A statement that gets a verdict.

    `statement` is LaTeX mathematics, without dollar signs; `source` says where the claim stands. `erratum`
    marks a statement that is known to be false, so that its violation is expected. It decides no verdict.
    """

    id: str
    title: str = ""
    source: str = ""
    statement: str = ""
    erratum: bool = False
    shape: ClassVar[Shape] = "inequality"


@dataclass(frozen=True)
class Changes:
    """How what was judged differs from the claim as stated: a factor on its bound, a later first step, a rule."""

    scale: float = 1.0
    judge_from: int = 1
    algorithm: str | None = None

    def describe(self) -> str:
        words = [f"algorithm={self.algorithm}"] * bool(self.algorithm)
        words += [f"the bound times {self.scale:g}"] * (self.scale != 1)
        words += [f"from step {self.judge_from:,} on"] * (self.judge_from > 1)
        return ", ".join(words)

    def qualify(self, note: str) -> str:
        """The note with the changes before it: a verdict on a changed claim must not read as one on the theorem."""
        return f"for {words}: {note}" if (words := self.describe()) else note


AS_STATED = Changes()


@dataclass(frozen=True)
class Finding:
    """The outcome for one claim on one case.

    `note` gives the reason in a sentence. `slack` is how many times larger the bound is than what it bounds,
    where the two come closest: 1 is tight, and under 1 is past the bound. `quantity` names what is bounded, and
    `curves` has the values that were compared, at each logged step.
    """

    claim: Claim
    verdict: Verdict
    evidence: Evidence
    note: str
    hypotheses: Sequence[Hypothesis] = ()
    slack: float | None = None
    numbers: Mapping[str, Any] = field(default_factory=dict)
    changes: Changes = AS_STATED
    quantity: str = ""
    curves: Mapping[str, Floats] = field(default_factory=dict)


def not_applicable(claim: Claim, hypotheses: Sequence[Hypothesis]) -> Finding | None:
    """The finding for a claim with an unmet hypothesis; None if it may be judged."""
    unmet = [each.describe() for each in hypotheses if not each.met]
    if not unmet:
        return None
    return Finding(claim, "not_applicable", "exact", "needs " + "; ".join(unmet), hypotheses)


@dataclass(frozen=True, kw_only=True)
class RunClaim(Claim, ABC):
    """A claim about whole runs, which is judged on their paths.

    `algorithms` names the rules that it is about; by default it is about any. `schedule` gives the step sizes
    that it asks for, and `horizon` the number of steps that put it to the test.
    """

    hypotheses: Callable[[Setting], Sequence[Hypothesis]] = lambda setting: ()
    algorithms: Sequence[str] = ()
    schedule: Callable[[Setting], Schedule] | None = None
    horizon: Callable[[Setting], float] | None = None
    # The fields that are functions of the setting and the step. `limits` gives their values under these names.
    formulas: ClassVar[tuple[str, ...]] = ()

    @property
    def measured_in(self) -> Metric:
        """What must be logged to judge it."""
        return DISTANCE

    def assumptions(self, setting: Setting) -> list[Hypothesis]:
        """The declared hypotheses, and those on the rule and the samples that all claims make."""
        needs = list(self.hypotheses(setting))
        if self.algorithms and setting.algorithm not in self.algorithms:
            rules = f"algorithm={' or '.join(self.algorithms)}"
            if self.algorithms == ALGORITHM_1:
                rules = "Algorithm 1 as the rule, or judge_any_algorithm=true"
            needs.append(Hypothesis.that(rules, False))
        if setting.serial_dependence is not None:
            name = "independent samples: neighbours are no more alike than distant samples"
            needs.append(Hypothesis(name, setting.serial_dependence, "<=", DEPENDENCE_LIMIT))
        return needs

    def applies(self, setting: Setting) -> bool:
        return all(each.met for each in self.assumptions(setting))

    def steps_needed(self, setting: Setting) -> int | None:
        """None if it asks for no number of steps, or promises no fall here."""
        try:
            return max(FEWEST_STEPS, math.ceil(self.horizon(setting))) if self.horizon else None
        except (ZeroDivisionError, OverflowError):
            return None

    def limits(self, setting: Setting, t: Ints, scale: float = 1.0) -> dict[str, Floats]:
        """By name, what it promises at each of the steps t."""
        return {}

    def needs_particles(self, setting: Setting, paths: Paths, changes: Changes = AS_STATED) -> Mean | None:
        """The mean that neither the trials nor the particles so far show at every judged step, if there is one."""
        return None

    def judge(self, setting: Setting, paths: Paths, changes: Changes = AS_STATED) -> Finding:
        hypotheses = self.assumptions(setting)
        if unmet := not_applicable(self, hypotheses):
            curves = self._limits_if_any(setting, paths.t, changes)
            return replace(unmet, quantity=self.quantity, curves=curves)
        if setting.algorithm not in (*ALGORITHM_1, *self.algorithms):
            changes = replace(changes, algorithm=setting.algorithm)
        base = partial(Finding, self, hypotheses=hypotheses, changes=changes, quantity=self.quantity)
        finding = self._compare(setting, paths, changes, base)
        return replace(finding, note=finding.changes.qualify(finding.note))

    def _limits_if_any(self, setting: Setting, t: Ints, changes: Changes) -> dict[str, Floats]:
        """Outside its hypotheses a formula may have no value."""
        try:
            return self.limits(setting, t, changes.scale)
        except (ArithmeticError, ValueError):
            return dict.fromkeys(self.formulas, np.full(len(t), np.nan))

    @property
    @abstractmethod
    def quantity(self) -> str:
        """What it bounds, in symbols."""

    @abstractmethod
    def _compare(
        self, setting: Setting, paths: Paths, changes: Changes, finding: Callable[..., Finding]
    ) -> Finding:
        """The verdict where the hypotheses are met, made by `finding(verdict, evidence, note, …)`."""
