"""A case: one problem to simulate, with its size and the claims to be judged on it."""

import math
from dataclasses import dataclass, replace

import numpy as np

from krasulina_core.arrays import Ints
from krasulina_core.metrics import DISTANCE, Metric
from krasulina_core.schedules import Schedule
from krasulina_core.simulation.advance import logged_times
from krasulina_core.simulation.problem import Problem
from krasulina_core.verification.claims import AS_STATED, Changes, RunClaim
from krasulina_core.verification.setting import Setting

from . import cost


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

    def unshared_seconds(self, workers: int) -> float:
        """The time beyond `seconds`/`workers`. A trial is never divided, and one core makes the prediction."""
        problem = self.problem
        lanes = problem.rule.lanes(problem.start.rows, problem.dim, problem.rotated)
        busy = min(workers, math.ceil(self.trials / lanes))
        idle = self.seconds * (1 / busy - 1 / workers)
        return idle + cost.prediction_seconds(problem, self.trials, self.steps)
