"""A case: one problem to simulate, with its size and the claims to be judged on it."""

import math
from dataclasses import dataclass, replace

import numpy as np

from krasulina_core import cost
from krasulina_core.arrays import Ints
from krasulina_core.metrics import DISTANCE, Metric
from krasulina_core.schedules import Schedule
from krasulina_core.simulation.advance import logged_times
from krasulina_core.simulation.problem import Problem
from krasulina_core.verification.claims import AS_STATED, Changes, RunClaim
from krasulina_core.verification.setting import Setting

# The prediction is averaged over this many of the random starts, or as many as fit in so many numbers.
PREDICTED_STARTS = 256
PREDICTED_ENTRIES = 2**17


@dataclass(frozen=True, eq=False)
class Case:
    """`metrics` are those to log, Δ first. `measured_step` is the time of a step of a user's code."""

    name: str
    problem: Problem
    setting: Setting
    trials: int
    steps: int
    claims: tuple[RunClaim, ...] = ()
    changes: Changes = AS_STATED
    metrics: tuple[Metric, ...] = (DISTANCE,)
    measured_step: float | None = None

    def with_schedule(self, schedule: Schedule) -> "Case":
        problem, setting = replace(self.problem, schedule=schedule), self.setting.with_schedule(schedule)
        return replace(self, problem=problem, setting=setting)

    def applies(self, claim: RunClaim) -> bool:
        """Whether it is judged here, with its hypotheses met."""
        return any(each.id == claim.id and each.applies(self.setting) for each in self.claims)

    @property
    def times(self) -> Ints:
        return np.union1d(logged_times(self.steps), [min(self.changes.judge_from, self.steps)])

    @property
    def step_seconds(self) -> float:
        return self.measured_step or cost.step_seconds(self.problem)

    @property
    def seconds(self) -> float:
        """On one core."""
        return cost.run_seconds(self.problem, self.trials, self.steps, self.step_seconds)

    @property
    def predicted_starts(self) -> int:
        """The number of starts over which the predicted E Δᵗ is averaged; 0 for a rule that has no prediction."""
        problem = self.problem
        if not problem.rule.is_algorithm_1:
            return 0
        if problem.start.shared:
            return 1
        entries = problem.start.rows * (problem.law.spectrum.rank + problem.start.rows)
        return min(self.trials, PREDICTED_STARTS, 1 + PREDICTED_ENTRIES // entries)

    def unshared_seconds(self, workers: int) -> float:
        """The time beyond `seconds`/`workers`. A trial is never divided, and one core makes the prediction."""
        problem = self.problem
        lanes = problem.rule.lanes(problem.start.rows, problem.dim, problem.rotated)
        busy = min(workers, math.ceil(self.trials / lanes))
        idle = self.seconds * (1 / busy - 1 / workers)
        return idle + cost.prediction_seconds(problem, self.predicted_starts, self.steps)
