"""The forms in which a claim is declared."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from ..arrays import Floats
from .setting import Setting

ROUNDING = 1e-12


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
    marks a statement known to be false. It never decides a verdict, only whether that verdict is news.
    """

    id: str
    title: str = ""
    source: str = ""
    statement: str = ""
    erratum: bool = False


@dataclass(frozen=True, kw_only=True)
class MeanBound(Claim):
    """E[Δᵗ | Gₜ] ≤ bound(setting, t); or E Δᵗ, if not `conditional`."""

    bound: Callable[[Setting, Floats], Floats]
    hypotheses: Callable[[Setting], Sequence[Hypothesis]] = lambda setting: ()
    conditional: bool = False


@dataclass(frozen=True, kw_only=True)
class EscapeBound(Claim):
    """P(Gₜᶜ) ≤ bound(setting), at every t."""

    bound: Callable[[Setting], float]
    hypotheses: Callable[[Setting], Sequence[Hypothesis]] = lambda setting: ()


TrajectoryClaim = MeanBound | EscapeBound
