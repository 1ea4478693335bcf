"""A case: one problem to simulate, with its size, the claims to be judged on it, and its estimated time."""

import math
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from krasulina_core import cost
from krasulina_core.arrays import Steps, step_array
from krasulina_core.metrics import DISTANCE, Metric
from krasulina_core.schedules import Schedule
from krasulina_core.simulation.advance import LOGGED_PER_SCALE, logged_times_of
from krasulina_core.simulation.problem import Problem
from krasulina_core.verification.claims import AS_STATED, Changes
from krasulina_core.verification.run_claims import RunClaim
from krasulina_core.verification.setting import Setting

# The predicted E Δᵗ is averaged over this many of the random starts, or over as many as fit in so many numbers.
PREDICTED_STARTS = 256
PREDICTED_ENTRIES = 2**17


@dataclass(frozen=True, eq=False)
class Case:
    """One simulation of an experiment, as planned. An experiment may have several, such as one for each d."""

    name: str  # unique in its run, since it names the case's checkpoints and files
    problem: Problem
    setting: Setting  # what the claims are told about the problem
    trials: int
    steps: int
    claims: tuple[RunClaim, ...] = ()
    left_out: tuple[RunClaim, ...] = ()  # built-in claims that are not judged, since they would be changed
    changes: Changes = AS_STATED  # how the user has altered the claims, such as by scaling their bounds
    metrics: tuple[Metric, ...] = (DISTANCE,)  # what is logged, Δ first
    given_times: Steps | None = None  # the steps to log, if they must be those of another case
    measured_step: float | None = None  # the seconds that one step took, if the rule is a user's
    logged: int = LOGGED_PER_SCALE  # the steps that are logged on each of a linear and a logarithmic axis
    also_logged: tuple[int, ...] = ()  # the step of each claim that speaks of one step alone

    def with_schedule(self, schedule: Schedule) -> "Case":
        problem = replace(self.problem, schedule=schedule)
        setting = self.setting.with_schedule(schedule)
        return replace(self, problem=problem, setting=setting)

    def applies(self, claim: RunClaim) -> bool:
        """Whether a claim with this one's id is judged here, and has its hypotheses met."""
        return any(judged.id == claim.id and judged.applies(self.setting) for judged in self.claims)

    @property
    def method(self) -> Literal["steps", "leaps"]:
        return "leaps" if self.problem.leaps else "steps"

    @property
    def times(self) -> Steps:
        """The logged steps. They include the first step that is judged, and those that are `also_logged`."""
        if self.given_times is not None:
            return self.given_times
        asked_for = [min(step, self.steps) for step in (self.changes.judge_from, *self.also_logged)]
        logged = logged_times_of(self.problem, self.steps, self.logged)
        return np.union1d(logged, step_array(asked_for))

    @property
    def lanes(self) -> int:
        """The number of trials that the rule moves side by side."""
        return self.problem.lanes

    @property
    def has_predictions(self) -> bool:
        """Whether theory/predictions.py speaks of this case. It is about Algorithm 1 on single samples."""
        return self.problem.rule.is_algorithm_1 and not self.problem.batched

    @property
    def predicted_starts(self) -> int:
        """The number of starts over which the predicted E Δᵗ is averaged; 0 if there is no prediction."""
        problem = self.problem
        if not self.has_predictions:
            return 0
        if problem.start.shared:
            return 1
        entries_per_start = problem.start.rows * (problem.law.spectrum.rank + problem.start.rows)
        return min(self.trials, PREDICTED_STARTS, 1 + PREDICTED_ENTRIES // entries_per_start)

    @property
    def step_seconds(self) -> float:
        """The time of one step of one trial: as measured for a user's rule, and otherwise by the cost model."""
        if self.measured_step:
            return self.measured_step
        return cost.step_seconds(self.problem)

    @property
    def seconds(self) -> float:
        """The estimated time of the simulation on one core."""
        basis = cost.random_basis_cost(self.problem, self.steps)
        return self._moving_seconds(self.step_seconds + basis.per_step) + basis.unshared

    @property
    def budget_seconds(self) -> float:
        """The time that sets the number of particles. It decides seeded results, so it rests on no timing."""
        return self._moving_seconds(cost.step_seconds(self.problem))

    def _moving_seconds(self, step_seconds: float) -> float:
        if self.problem.leaps:
            return cost.leaping_seconds(self.problem, self.trials, self.times)
        return cost.run_seconds(self.problem, self.trials, self.steps, step_seconds)

    def serial_seconds(self, workers: int) -> float:
        """The time that so many workers need beyond `seconds`/`workers`, because some work cannot be shared.

        Workers stand idle if there are too few trials to go round, and one core makes the whole prediction.
        """
        busy_workers = min(workers, math.ceil(self.trials / self.lanes))
        lost_to_idling = self.seconds * (1 / busy_workers - 1 / workers)
        # Under batches every block comes back to Python at each step, and threads do that in turn.
        in_python = self.steps * cost.block_seconds(self.problem) * (busy_workers - 1 / busy_workers)
        on_the_basis = cost.random_basis_cost(self.problem, self.steps).unshared * (1 - 1 / busy_workers)
        predicting = cost.prediction_seconds(self.problem, self.predicted_starts, self.steps)
        return lost_to_idling + in_python + on_the_basis + predicting
