"""The forms in which a statement is declared for the counterexample search."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from ..verification.claims import Claim, Hypothesis
from .instances import Numbers, Step

Sides = tuple[Numbers, Numbers]


@dataclass(frozen=True)
class Range:
    """A parameter is drawn log-uniformly from `low` to `high` times its `unit`, and rounded up if `whole`.

    `unit` may use the parameters declared before it. A range only steers the search: what the statement
    assumes belongs in its hypotheses.
    """

    low: float
    high: float
    unit: Callable[[Any], Numbers] = lambda instance: 1
    whole: bool = False


def step_sizes(largest: float = 100) -> Range:
    """η, with ηb from 1e-4 to `largest`, or from a thousandth of `largest` if that is less."""
    return Range(min(1e-4, largest / 1000), largest, unit=lambda step: 1 / step.b)


@dataclass(frozen=True)
class Printed:
    """A statement as it is displayed: each side's formula and value, and the values of terms in them."""

    left: tuple[str, Numbers]
    relation: Literal["≤", "≥", "="]
    right: tuple[str, Numbers]
    terms: dict[str, Numbers] = field(default_factory=dict)


def all_of(*parts: Sides) -> Sides:
    """Several inequalities as one statement."""
    lefts, rights = zip(*(np.broadcast_arrays(*part) for part in parts), strict=True)
    return np.hstack(lefts), np.hstack(rights)


@dataclass(frozen=True, kw_only=True)
class Inequality(Claim):
    """`sides` gives (left, right) from the `parameters`. The claim is `left relation right`, entrywise.

    Where `sides` rearranges the statement, `printed` gives it back as it is displayed, entry for entry.
    """

    sides: Callable[[Any], Sides]
    relation: Literal["<=", "=="] = "<="
    hypotheses: Callable[[Any], Sequence[Hypothesis]] = lambda instance: ()
    parameters: Mapping[str, Range]
    printed: Callable[[Any], Printed] | None = None

    def assumptions(self, instance: Any) -> list[Hypothesis]:
        """The declared hypotheses. A subclass puts before them those that all its claims need."""
        return list(self.hypotheses(instance))


@dataclass(frozen=True, kw_only=True)
class StepInequality(Inequality):
    """A statement about one step of Algorithm 1, for any finite law, any W and any η.

    `sides` and `hypotheses` receive a `Step`. With `rank_k` the statement is only about data of rank k.

        StepInequality(id="small_moves", sides=lambda step: (abs(step.gain), step.eta * step.b / 2))
    """

    parameters: Mapping[str, Range] = field(default_factory=lambda: {"eta": step_sizes()})
    rank_k: bool = False

    def assumptions(self, instance: Step) -> list[Hypothesis]:
        # Without a gap U is not defined. Rank k implies one.
        if self.rank_k:
            spectrum = Hypothesis("rank Σ = k", instance.rank, "==", instance.k)
        else:
            spectrum = Hypothesis("gap > 0", instance.gap, ">", 0)
        return [spectrum, *self.hypotheses(instance)]
