"""What the search learns from testing a problem, and what a task reports. Checkpoints hold the reports as JSON."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import Any, NamedTuple

from ..schedules import Schedule
from .candidates import ATOMS, Candidate

# A failure with this margin is plain to see, and the search does not try to make it any clearer.
CLEAR_MARGIN = -1.5


class Objective(IntEnum):
    """What a climb minimises.

    The margin itself would not do: any bound that starts at Δ⁰ has no margin after one tiny step, and that is no
    sign of a failure. So a score is margin/(margin + progress), where the progress is how far the error has
    moved, as a logarithm. Where the margin is negative, both scores are the margin.
    """

    WRONG_CONSTANT = 0  # progress counts up to a factor of e
    WRONG_RATE = 1  # all progress counts


class Family(NamedTuple):
    """A kind of problem. The best of each is kept, so that one on which the bound is attained hides no other."""

    several_components: bool
    has_tail: bool
    extra_rows: bool
    on_atoms: bool
    schedule: str
    random_start: bool


@dataclass(frozen=True)
class Tested:
    """A problem that met the hypotheses, and how the claim fared on it."""

    candidate: Candidate
    margin: float  # the least over the steps
    scores: tuple[float, float]  # indexed by `Objective`
    slack: float  # at the deciding step
    deciding_step: int  # where the failure is first clear, or else where the margin is least
    exact: bool  # whether every path was followed
    last_step: int  # the last at which the claim could have been seen to fail; 0 if there was none
    steps_needed: float  # what the claim asks for, and at least the time constant
    time_constant: float  # see `Question.time_constant`

    @property
    def was_a_test(self) -> bool:
        """Whether the claim could have been seen to fail at some step."""
        return self.last_step > 0

    @property
    def fails(self) -> bool:
        return self.margin < 0

    @property
    def error_moved(self) -> bool:
        """Whether the claim was tested late enough for the error to have moved."""
        return self.last_step >= self.time_constant

    @property
    def family(self) -> Family:
        candidate = self.candidate
        return Family(
            several_components=candidate.k > 1,
            has_tail=candidate.rank > candidate.k,
            extra_rows=candidate.rows > candidate.k,
            on_atoms=candidate.law == ATOMS,
            schedule=candidate.schedule.name,
            random_start=candidate.random_start,
        )

    def with_steps(self, steps: float) -> "Tested":
        """As the start of a task that runs the same problem for so many steps."""
        return replace(self, candidate=self.candidate.but(steps=math.ceil(min(steps, 1e15))))

    def plain(self) -> dict[str, Any]:
        """As JSON. The keys are part of the format of a checkpoint."""
        return {
            "candidate": self.candidate.plain(),
            "margin": self.margin,
            "scores": self.scores,
            "slack": self.slack,
            "at": self.deciding_step,
            "exact": self.exact,
            "reached": self.last_step,
            "wanted": self.steps_needed,
            "settling": self.time_constant,
        }

    @classmethod
    def restored(cls, plain: Mapping[str, Any], own_schedule: Schedule | None) -> "Tested":
        return cls(
            candidate=Candidate.restored(plain["candidate"], own_schedule),
            margin=plain["margin"],
            scores=tuple(plain["scores"]),
            slack=plain["slack"],
            deciding_step=plain["at"],
            exact=plain["exact"],
            last_step=plain["reached"],
            steps_needed=plain["wanted"],
            time_constant=plain["settling"],
        )


class Undefined(NamedTuple):
    """A problem that met the hypotheses, but on which one of the claim's formulas had no value."""

    candidate: Candidate
    reason: str


@dataclass
class Report:
    """What one task found, or several together."""

    tested: list[Tested] = field(default_factory=list)
    given_up: int = 0  # the problems that could not be made to meet the hypotheses
    unmet: Counter[str] = field(
        default_factory=Counter
    )  # how many of those missed each hypothesis, by its name
    undefined: list[Undefined] = field(default_factory=list)

    def add(self, other: "Report") -> None:
        self.tested += other.tested
        self.given_up += other.given_up
        self.unmet.update(other.unmet)
        self.undefined += other.undefined

    def plain(self) -> dict[str, Any]:
        return {
            "tested": [tested.plain() for tested in self.tested],
            "given_up": self.given_up,
            "unmet": dict(self.unmet),
            "undefined": [(candidate.plain(), reason) for candidate, reason in self.undefined],
        }

    @classmethod
    def restored(cls, plain: Mapping[str, Any], own_schedule: Schedule | None) -> "Report":
        return cls(
            tested=[Tested.restored(tested, own_schedule) for tested in plain["tested"]],
            given_up=plain["given_up"],
            unmet=Counter(plain["unmet"]),
            undefined=[
                Undefined(Candidate.restored(candidate, own_schedule), reason)
                for candidate, reason in plain["undefined"]
            ],
        )
