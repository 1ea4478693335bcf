"""The question that a search asks, and how it turns a candidate into a setting and a problem.

A claim may bring its own rule, schedule and batch size, as functions of the setting. A candidate holds none of
those. They are worked out here, so they follow every change to the data and to the claim's parameters.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

from .. import cost
from ..algorithms.rule import Rule
from ..arrays import Floats
from ..schedules import Formula, Schedule
from ..simulation.enumeration import enumerable_steps
from ..simulation.problem import Problem
from ..simulation.streams import Streams
from ..verification.claims import Changes
from ..verification.options import CLAIMS_SCHEDULE
from ..verification.run_claims import RunClaim
from ..verification.setting import NOT_CHOSEN, Setting
from .candidates import Candidate

# The first steps of a user's schedule are checked as soon as a problem is made with it.
CHECKED_STEPS = 10
# A rule is slow if a step of the simplest problem takes longer than this. Algorithm 1 takes 2e-9 seconds.
SLOW_STEP_SECONDS = 1e-7
# Where no starts are given, a setting has so many random ones. They are the same each time.
TYPICAL_STARTS = 4
TYPICAL_BATCH = 1000

# What a candidate has in place of a schedule that the claim brings. It has no numbers to vary, and no step sizes.
BROUGHT_SCHEDULE = Formula(CLAIMS_SCHEDULE, bind=lambda arguments: NOT_CHOSEN.at)


@dataclass(frozen=True)
class Question:
    """Is there a problem on which `rule` breaks `claim`?"""

    claim: RunClaim
    # If the claim brings its rule, this is one that it has made. It says what is alike in all of them.
    rule: Rule
    algorithm: str  # the rule's name
    changes: Changes
    # The unit of work: the seconds of the cost model that an ordinary test of one problem may take.
    test_seconds: float
    # The user's, which is tried beside the built-in ones; or BROUGHT_SCHEDULE, which takes their place.
    own_schedule: Schedule | None = None
    allows_leaps: bool = True
    batch: float = 1  # unless the claim brings its own
    # Whether runs are only to measure an unknown constant. They need not go on until its top value says something.
    measures_constant: bool = False

    @property
    def may_leap(self) -> bool:
        return self.allows_leaps and not self.claim.needs_single_steps

    @property
    def varies_schedule(self) -> bool:
        return "schedule" not in self.claim.brings

    @cached_property
    def simplest_step_seconds(self) -> float:
        """One step of the rule on the simplest problem, by the cost model."""
        # A claim's batch is seldom 1, and a step costs about the same at any larger one.
        batch = self.batch if self.claim.batch is None else TYPICAL_BATCH
        return cost.search_step_seconds(replace(self._as_drawn(Candidate(), Streams(0)), batch=batch))

    @property
    def rule_is_slow(self) -> bool:
        return self.simplest_step_seconds > SLOW_STEP_SECONDS

    # ---- From a candidate to a setting and a problem

    def setting_before_steps(self, candidate: Candidate, starts: Floats | None = None) -> Setting:
        """What the claim is told, with its parameters, but without the batch and the schedule that it brings."""
        problem = self._as_drawn(candidate, Streams(0))
        if starts is None:
            setting = problem.setting(candidate.delta, TYPICAL_STARTS, self.algorithm)
        else:
            setting = problem.setting_at(starts, candidate.delta, self.algorithm)
        return self.claim.with_parameters(setting, dict(candidate.parameters))

    def setting_of(self, candidate: Candidate, starts: Floats | None = None) -> Setting:
        """All that the claim is told. A user's schedule may reject its parameters, by an InputError."""
        setting = self.claim.with_own_steps(self.setting_before_steps(candidate, starts))
        setting.schedule.require_valid(CHECKED_STEPS)
        return setting

    def problem_of(self, candidate: Candidate, streams: Streams, setting: Setting | None = None) -> Problem:
        """The candidate as something to simulate, with all that the claim brings in its setting."""
        problem = self._as_drawn(candidate, streams)
        if not self.claim.brings:
            return problem
        if setting is None:
            setting = self.setting_of(candidate)
        rule = self.rule if self.claim.rule is None else self.claim.rule(setting)
        return replace(problem, rule=rule, schedule=setting.schedule, batch=setting.batch)

    def _as_drawn(self, candidate: Candidate, streams: Streams) -> Problem:
        return Problem(
            candidate.data,
            candidate.start,
            candidate.schedule,
            candidate.tau,
            streams,
            self.rule,
            batch=self.batch,
        )

    def schedule_of(self, candidate: Candidate) -> Schedule:
        return candidate.schedule if self.varies_schedule else self.setting_of(candidate).schedule

    def batch_of(self, candidate: Candidate) -> float:
        return self.batch if self.claim.batch is None else self.setting_of(candidate).batch

    def only_step(self, candidate: Candidate) -> int | None:
        """The one step that the claim speaks of; None if it speaks of all."""
        return None if self.claim.at is None else self.claim.only_step(self.setting_of(candidate))

    # ---- The length of a run

    def first_step_size(self, candidate: Candidate) -> float:
        """η₁. A rule with no step size moves about as fast as Algorithm 1 does at η = 1/b."""
        if not self.rule.uses_step_size:
            return 1 / candidate.b_or_trace
        return float(self.schedule_of(candidate).at(1))

    def time_constant(self, candidate: Candidate) -> float:
        """1/(η₁·gap): the steps of the first size in which the slowest direction shrinks by a factor of e.

        It is the least length of a run that tests a claim. So it is no more than the one step that a claim speaks of.
        """
        steps = max(1.0, 1 / max(self.first_step_size(candidate) * candidate.gap, 1e-90))
        return min(steps, self.only_step(candidate) or math.inf)

    def with_length_like(self, candidate: Candidate, before: Candidate) -> Candidate:
        """The candidate with a run of as many time constants as the problem `before` it had."""
        steps = before.steps * self.time_constant(candidate) / self.time_constant(before)
        return candidate.but(steps=self.only_step(candidate) or max(1, round(steps)))

    def enumerable_steps(self, problem: Problem, seconds: float) -> int:
        """The longest run whose paths can all be followed in so many seconds; 0 unless the law is finite."""
        last_step = cost.search_step_seconds(problem) + cost.measure_seconds(problem, self.claim.measured_in)
        # The paths at least double at each step, so all earlier steps together cost no more than the last.
        return enumerable_steps(problem, seconds / (2 * last_step))
