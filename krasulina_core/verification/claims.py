"""What all claims share: hypotheses, the statement, and the finding that judging one gives."""

import inspect
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Literal, NamedTuple

from ..arrays import Floats
from ..wording import digits_to_tell_apart, number
from .setting import ROUNDING

Verdict = Literal["holds", "violated", "inconclusive", "vacuous", "not_applicable"]
Evidence = Literal["exact", "certified", "empirical", "approximate"]
# What a claim bounds. It is saved with each verdict, and says how the application draws and words it.
Shape = Literal["mean", "tail", "probability", "inequality"]

# The names of hypotheses that can follow "needs": "a Gaussian start", or a formula with no verb before any colon.
NAME_OF_A_THING = re.compile(r"an? |(?![^:]*\b(is|are|has|have)\b).*[=≠<≤>≥∈]")
ANY_RELATION = re.compile("[=≠<≤>≥∈]")
RELATION_SIGNS = {"<=": "≤", "<": "<", "==": "=", ">=": "≥", ">": ">"}


@dataclass(frozen=True)
class Hypothesis:
    """One condition of a claim: `left relation right`.

    Give the two sides where you can, in place of `Hypothesis.that`. The search then solves for problems that meet
    the condition, and a verdict says by how much it was missed.

    Parameters
    ----------
    name : str
        The condition, as readers should see it.
    left : float
        The left side. A side that is NaN leaves the hypothesis unmet.
    relation : {"<=", "<", "==", ">=", ">"}
        Under "<=", "==" and ">=" the sides may differ by a relative 1e-12. The other two are strict.
    right : float
        The right side.

    Attributes
    ----------
    met : bool
        Whether the condition is true.

    Examples
    --------
    >>> small_step = Hypothesis("ηb ≤ 1", 0.5 * 3, "<=", 1)
    >>> small_step.met
    False
    >>> small_step.describe()
    'ηb ≤ 1 (1.5 against 1)'
    >>> Hypothesis.that("k is even", 4 % 2 == 0).met
    True
    """

    name: str
    left: float
    relation: Literal["<=", "<", "==", ">=", ">"]
    right: float

    @classmethod
    def that(cls, name: str, true: bool) -> "Hypothesis":
        """A hypothesis called `name` with no numbers to compare, which is met if `true` is."""
        return cls(name, float(true), "==", 1.0)

    @property
    def met(self) -> bool:
        """Whether the condition is true, up to rounding."""
        equal = math.isclose(self.left, self.right, rel_tol=ROUNDING)
        below = self.left < self.right
        above = self.left > self.right
        outcomes = {"<=": below or equal, "<": below, "==": equal, ">=": above or equal, ">": above}
        return bool(outcomes[self.relation])

    @property
    def has_numbers(self) -> bool:
        """Whether it compares two numbers. A plain yes or no does not, nor does one whose left side is NaN."""
        yes_or_no = self.relation == "==" and self.right == 1 and self.left in (0, 1)
        return not (yes_or_no or math.isnan(self.left))

    def sides(self, between: str = "against") -> str:
        """The two sides, such as "1.5 against 1". It is empty if they are not worth reading."""
        both_infinite = math.isinf(self.left) and math.isinf(self.right)
        if not self.has_numbers or math.isnan(self.right) or both_infinite:
            return ""
        equal = self.left == self.right
        if equal and not self.met and between == "against":
            return f"both sides are {number(self.left, 4)}"
        if equal or self.met:
            return f"{number(self.left, 4)} {between} {number(self.right, 4)}"
        digits = digits_to_tell_apart(self.left, self.right, fewest=4, most=17)
        return f"{number(self.left, digits)} {between} {number(self.right, digits)}"

    def describe(self) -> str:
        """The name, with the two sides if they are worth reading."""
        sides = self.sides()
        return f"{self.name} ({sides})" if sides else self.name


def quoted_if_prose(name: str) -> str:
    """The name of a hypothesis as the object of a verb. One that may be a sentence itself is put in quotes."""
    return name if NAME_OF_A_THING.match(name) else f"“{name}”"


def needs(unmet: Sequence[Hypothesis]) -> str:
    """Unmet hypotheses as the predicate of a sentence: `needs k = 1 (3 against 1); “k is odd” to be true`."""
    phrases = []
    for hypothesis in unmet:
        phrase = quoted_if_prose(hypothesis.name)
        comparison = hypothesis.sides(RELATION_SIGNS[hypothesis.relation])
        # Two bare numbers say little, unless the name shows how they should compare.
        if comparison and not ANY_RELATION.search(hypothesis.name):
            phrases.append(f"{phrase} ({comparison} is false)")
            continue
        if phrase != hypothesis.name:
            phrase += " to be true"
        phrases.append(replace(hypothesis, name=phrase).describe())
    return "needs " + "; ".join(phrases)


class Line(NamedTuple):
    """A line of source code."""

    file: str
    number: int


def _line_that_makes_a_claim() -> Line:
    """The line that has called a claim's class, or `dataclasses.replace`. Only `__post_init__` calls this."""
    frame = inspect.currentframe()
    assert frame is not None
    while frame.f_back is not None:
        frame = frame.f_back
        is_constructor = frame.f_code.co_name in ("__init__", "__post_init__")
        if not is_constructor and frame.f_globals.get("__name__") not in ("dataclasses", "copy"):
            break
    return Line(frame.f_code.co_filename, frame.f_lineno)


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
    # For messages. It is no field, so that a claim is the same claim wherever it is made.
    made_at: ClassVar[Line] = Line("an unknown file", 0)

    def __post_init__(self) -> None:
        vars(self)["made_at"] = _line_that_makes_a_claim()


@dataclass(frozen=True)
class Changes:
    """How what was judged differs from the claim as stated."""

    scale: float = 1.0  # a factor on its bound
    judge_from: int = 1  # the first step that is judged
    algorithm: str | None = None  # the rule, if it is neither Algorithm 1 nor one that the claim names
    # What the claim brings but the run's keys chose otherwise, such as "schedule and batch".
    replaced: str = ""
    # What the run took from another claim, such as "schedule and batch of the claim mine".
    borrowed: str = ""

    def describe(self) -> str:
        """The changes in words; empty if there are none."""
        words = []
        if self.algorithm:
            words.append(f"algorithm={self.algorithm}")
        if self.replaced:
            words.append(f"another {self.replaced} than its own")
        if self.borrowed:
            words.append(f"the {self.borrowed}")
        if self.scale != 1:
            words.append(f"the bound times {self.scale:g}")
        if self.judge_from > 1:
            words.append(f"from step {number(self.judge_from)} on")
        return ", ".join(words)

    def qualify(self, note: str) -> str:
        """The note with the changes before it: a verdict on a changed claim must not read as one on the theorem."""
        words = self.describe()
        return f"{as_a_clause(words)}: {note}" if words else note


def as_a_clause(changes: str) -> str:
    """Some changes as they stand in a sentence: `for algorithm=oja`, or `from step 5 on`."""
    return changes if changes.startswith("from") else f"for {changes}"


AS_STATED = Changes()


@dataclass(frozen=True)
class Finding:
    """The outcome for one claim on one case."""

    claim: Claim
    verdict: Verdict
    evidence: Evidence
    note: str  # the reason, in a sentence
    hypotheses: Sequence[Hypothesis] = ()
    # How many times larger the bound is than what it bounds, where the two come closest. Under 1 is past the bound.
    slack: float | None = None
    numbers: Mapping[str, Any] = field(default_factory=dict)  # what else is saved in summary.json
    changes: Changes = AS_STATED
    quantity: str = ""  # what is bounded, in symbols
    curves: Mapping[str, Floats] = field(default_factory=dict)  # the values compared, at each logged step
    stood_still: bool = False  # neither the error nor the bound moved: see standstill.py
    approximation: str = ""  # its name, if the evidence is approximate


def not_applicable(claim: Claim, hypotheses: Sequence[Hypothesis]) -> Finding | None:
    """The finding for a claim with an unmet hypothesis; None if it may be judged."""
    unmet = [hypothesis for hypothesis in hypotheses if not hypothesis.met]
    if not unmet:
        return None
    return Finding(claim, "not_applicable", "exact", needs(unmet), hypotheses)
