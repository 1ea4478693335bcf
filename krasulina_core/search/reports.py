"""What the search learns from testing a problem, and what a task reports. Checkpoints hold the reports as JSON."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import Any, NamedTuple

from ..schedules import Schedule
from ..verification.constants import LeastConstant
from ..verification.margins import TOLERANCE
from ..verification.paths import STANDARD_ERRORS
from .candidates import ATOMS, Candidate

# A failure with this margin is plain to see, and the search does not try to make it any clearer.
CLEAR_MARGIN = -1.5
# The score of a problem that says nothing on an objective. It is worse than any other.
NO_SCORE = 2
# An estimate is past the bound if its slack is under this. Any nearer, the bound counts as attained.
PAST_THE_BOUND = 0.99


class Objective(IntEnum):
    """What a climb minimises.

    The margin itself would not do: any bound that starts at Δ⁰ has no margin after one tiny step, and that is no
    sign of a failure. So a score is margin/(margin + progress), where the progress is how far the error has
    moved, as a logarithm. Where the margin is negative, all scores are the margin.

    Even so, a transient that is attained would hide a wrong term for the noise. So that has an objective of its own.
    """

    WRONG_CONSTANT = 0  # progress counts up to a factor of e
    WRONG_RATE = 1  # all progress counts
    LAST_REGIME = 2  # only the last step counts, and only of a problem with noise that ran to its end
    LARGEST_CONSTANT = 3  # the lower limit on the least value of an unknown constant, if the claim has one


class Family(NamedTuple):
    """A kind of problem. The best of each is kept, so that one on which the bound is attained hides no other."""

    several_components: bool
    has_noise: bool
    extra_rows: bool
    on_atoms: bool
    schedule: str
    random_start: bool


class Reading(NamedTuple):
    """How a claim fared at one step."""

    step: int
    slack: float
    margin: float

    @property
    def standard_error(self) -> float:
        """About the standard error of ln(slack), since that is what the margin adds to it."""
        if not 0 < self.slack < math.inf:
            return 0.0
        return max(self.margin - math.log(self.slack), 0.0) / STANDARD_ERRORS


@dataclass(frozen=True)
class Tested:
    """A problem that met the hypotheses, and how the claim fared on it."""

    candidate: Candidate
    margin: float  # the least over the steps
    scores: tuple[float, ...]  # indexed by `Objective`
    slack: float  # at the deciding step
    deciding_step: int  # where the failure is first clear, or else where the margin is least
    exact: bool  # whether every path was followed
    last_step: int  # the last at which the claim could have been seen to fail; 0 if there was none
    steps_needed: float  # what the claim asks for, and at least the time constant
    time_constant: float  # see `Question.time_constant`
    # The fields from here on are missing from the checkpoints of version 0.2.0.
    closest_after_moving: Reading | None = None  # the least slack once the error has moved
    last: Reading | None = None  # at `last_step`
    past_bound: Reading | None = None  # where the estimate is most clearly past the bound, if it is anywhere
    end: int = 0  # see `regimes.Course`
    # The steps that it needs, over those that a test can afford; 1 if they are within reach.
    shortfall: float = 1.0
    leaps: bool = False
    # The share of the bound that rounding or an approximation may add to the error.
    allowance: float = TOLERANCE
    least_probability: float = 0.0  # the least positive one that the trials resolved; 0 if there is none
    trials: int = 0
    work: float = 1.0  # that the test took
    # The least value of the claim's unknown constant that the test allows.
    constant: LeastConstant | None = None

    @property
    def could_have_failed(self) -> bool:
        """Whether the claim could have been seen to fail at some step."""
        return self.last_step > 0

    @property
    def by_gaussian_batches(self) -> bool:
        """Whether its batches were drawn by the approximation. That and leaps are all that have an allowance."""
        return self.allowance > TOLERANCE and not self.leaps

    @property
    def says_something(self) -> bool:
        """Whether it put the claim to a test, or showed how large its unknown constant has to be."""
        return self.could_have_failed or self.constant is not None

    @property
    def fails(self) -> bool:
        return self.margin < 0

    @property
    def passed_a_time_constant(self) -> bool:
        """Whether the claim was tested late enough for the error to have moved."""
        return self.last_step >= self.time_constant

    @property
    def noisy_and_ran_to_end(self) -> bool:
        """Whether the problem has noise, and the claim was tested at its end."""
        return self.candidate.has_noise and 0 < self.end <= self.last_step

    @property
    def closest_step(self) -> int:
        """Where the slack is least once the error has moved; the deciding step if it never did."""
        return self.closest_after_moving.step if self.closest_after_moving else self.deciding_step

    @property
    def is_close_in_the_noise(self) -> bool:
        """Whether it shows the noise, and the claim is then about as close as it ever is."""
        closest = self.slack_for(Objective.WRONG_CONSTANT)
        return self.noisy_and_ran_to_end and self.slack_for(Objective.LAST_REGIME) < 2 * closest

    def reading(self, objective: Objective) -> Reading | None:
        """The one that says most about an objective."""
        return self.last if objective is Objective.LAST_REGIME else self.closest_after_moving

    def slack_for(self, objective: Objective) -> float:
        """At that reading, or else at the deciding step."""
        reading = self.reading(objective)
        return reading.slack if reading else self.slack

    def margin_for(self, objective: Objective) -> float:
        """Likewise."""
        reading = self.reading(objective)
        return reading.margin if reading else self.margin

    @property
    def family(self) -> Family:
        candidate = self.candidate
        return Family(
            several_components=candidate.k > 1,
            has_noise=candidate.has_noise,
            extra_rows=candidate.rows > candidate.k,
            on_atoms=candidate.law == ATOMS,
            schedule=candidate.schedule.name,
            random_start=candidate.random_start,
        )

    def with_steps(self, steps: float) -> "Tested":
        """As the start of a task that runs the same problem for so many steps."""
        return replace(self, candidate=self.candidate.but(steps=math.ceil(steps)))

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
            **{name: getattr(self, name) for name in (*READINGS, *LATER_FIELDS, "constant")},
        }

    @classmethod
    def restored(cls, plain: Mapping[str, Any], own_schedule: Schedule | None) -> "Tested":
        later = {name: plain[name] for name in LATER_FIELDS if name in plain}
        later |= {name: Reading(*plain[name]) for name in READINGS if plain.get(name)}
        if plain.get("constant"):
            later["constant"] = LeastConstant(*plain["constant"])
        return cls(
            candidate=Candidate.restored(plain["candidate"], own_schedule),
            margin=plain["margin"],
            scores=(*plain["scores"], NO_SCORE, NO_SCORE)[: len(Objective)],
            slack=plain["slack"],
            deciding_step=plain["at"],
            exact=plain["exact"],
            last_step=plain["reached"],
            steps_needed=plain["wanted"],
            time_constant=plain["settling"],
            **later,
        )


# The fields of `Tested` that are saved under their own names.
READINGS = ("closest_after_moving", "last", "past_bound")
LATER_FIELDS = ("end", "shortfall", "leaps", "allowance", "least_probability", "trials", "work")


class StoppedPush(NamedTuple):
    """A place beyond which the search could not go, though the slack was still falling there."""

    symbol: str  # of what was pushed, such as "rank Σ"
    place: float
    slack: float
    foreseen_slack: float  # at which it might level off
    tested: Tested  # the problem there

    def plain(self) -> list[Any]:
        return [self.symbol, self.place, self.slack, self.foreseen_slack, self.tested.plain()]

    @classmethod
    def restored(cls, plain: Sequence[Any], own_schedule: Schedule | None) -> "StoppedPush":
        symbol, place, slack, foreseen_slack, tested = plain
        return cls(symbol, place, slack, foreseen_slack, Tested.restored(tested, own_schedule))


class Ladder(NamedTuple):
    """Problems that differ in one quantity, on which an unknown constant was measured: see growth.py."""

    name: str  # a key of growth.SCALES
    places: list[float]  # the rising values of that quantity
    rungs: list[Tested]  # the problem at each

    def plain(self) -> list[Any]:
        return [self.name, self.places, [rung.plain() for rung in self.rungs]]

    @classmethod
    def restored(cls, plain: Sequence[Any], own_schedule: Schedule | None) -> "Ladder":
        name, places, rungs = plain
        return cls(name, places, [Tested.restored(rung, own_schedule) for rung in rungs])


class Repeat(NamedTuple):
    """One more run of a problem in doubt: see settling.py."""

    ratio: float  # of what happened at the last step to what the claim allows
    trials: int
    work: float


class Undefined(NamedTuple):
    """A problem that met the hypotheses, but on which one of the claim's formulas had no value."""

    candidate: Candidate
    reason: str


@dataclass
class Report:
    """What one task found, or several together."""

    tested: list[Tested] = field(default_factory=list)
    given_up: int = 0  # the problems that could not be made to meet the hypotheses
    # How many of those missed each hypothesis, by its name.
    unmet: Counter[str] = field(default_factory=Counter)
    undefined: list[Undefined] = field(default_factory=list)
    stopped_pushes: list[StoppedPush] = field(default_factory=list)
    repeats: list[Repeat] = field(default_factory=list)
    ladders: list[Ladder] = field(default_factory=list)
    missed_rare_signal: bool = False  # whether the push towards it could not make even one stride

    def add(self, other: "Report") -> None:
        self.tested += other.tested
        self.given_up += other.given_up
        self.unmet.update(other.unmet)
        self.undefined += other.undefined
        self.stopped_pushes += other.stopped_pushes
        self.repeats += other.repeats
        self.ladders += other.ladders
        self.missed_rare_signal |= other.missed_rare_signal

    def plain(self) -> dict[str, Any]:
        """As JSON. The keys are part of the format of a checkpoint."""
        return {
            "tested": [tested.plain() for tested in self.tested],
            "given_up": self.given_up,
            "unmet": dict(self.unmet),
            "undefined": [(candidate.plain(), reason) for candidate, reason in self.undefined],
            "limits": [push.plain() for push in self.stopped_pushes],
            "repeats": self.repeats,
            "ladders": [ladder.plain() for ladder in self.ladders],
            "missed_rare_signal": self.missed_rare_signal,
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
            stopped_pushes=[StoppedPush.restored(push, own_schedule) for push in plain.get("limits", [])],
            repeats=[Repeat(*repeat) for repeat in plain.get("repeats", [])],
            ladders=[Ladder.restored(ladder, own_schedule) for ladder in plain.get("ladders", [])],
            missed_rare_signal=plain.get("missed_rare_signal", False),
        )
