"""How the search would simulate a run, by single steps or by leaps, and what the cost model says that takes."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from .. import cost
from ..arrays import Steps, step_array
from ..errors import InputError
from ..kernels.narrow import LANES
from ..simulation import leap_plan
from ..simulation.advance import logged_times
from ..simulation.problem import Problem
from .question import Question

FEWEST_TRIALS = 64
FEWEST_TRIALS_IN_PYTHON = 32
# The snapshots on each of a linear and a logarithmic axis.
SNAPSHOTS_PER_AXIS = 8
FEW_SNAPSHOTS_PER_AXIS = 2


class Plan(NamedTuple):
    """One way to make a run."""

    problem: Problem  # with leaps, if they are taken
    times: Steps  # of the snapshots
    fixed_seconds: float
    trial_seconds: float  # what each trial adds

    def seconds(self, trials: int) -> float:
        return self.fixed_seconds + trials * self.trial_seconds


class Planner:
    """Plans runs for one question."""

    def __init__(self, question: Question) -> None:
        self._question = question
        self.fewest_trials = FEWEST_TRIALS if question.rule.is_compiled else FEWEST_TRIALS_IN_PYTHON

    def plan(
        self,
        problem: Problem,
        steps: int,
        trials: int,
        *,
        per_axis: int = SNAPSHOTS_PER_AXIS,
        also_at: int = 0,
    ) -> Plan:
        """The quicker way for so many trials. There are `per_axis` snapshots on each axis, and one `also_at`."""
        single = self.by_single_steps(problem, _with_step(snapshot_steps(steps, per_axis), also_at))
        # Leaps are an approximation, and not worth it for a run that is quick anyway.
        if single.seconds(trials) <= self._question.test_seconds:
            return single
        leaping = self.with_leaps(problem, steps)
        if leaping is None:
            return single
        by_leaps = self.by_leaps(leaping, _with_step(_leaping_snapshots(leaping, steps, per_axis), also_at))
        return min(single, by_leaps, key=lambda plan: plan.seconds(trials))

    def trials_within(self, plan: Plan, seconds: float, most: float) -> int:
        """The trials that the time allows, in a number that fills the kernel's lanes."""
        fitting = (seconds - plan.fixed_seconds) / plan.trial_seconds
        count = int(max(min(fitting, most), self.fewest_trials))
        return count - count % LANES

    def least_work(self, problem: Problem, steps: int) -> float:
        """Of a run with the fewest trials, in ordinary tests."""
        plan = self.plan(problem, steps, self.fewest_trials)
        return plan.seconds(self.fewest_trials) / self._question.test_seconds

    def reach(self, problem: Problem, steps: int, work: float) -> int:
        """How many of these steps the fewest trials can take, with the work of so many ordinary tests."""
        seconds = work * self._question.test_seconds
        by_single_steps = max(1, int(seconds / cost.search_block_step_seconds(problem, self.fewest_trials)))
        if steps <= by_single_steps:
            return steps
        leaping = self.with_leaps(problem, steps)
        if leaping is None:
            return by_single_steps

        times = _leaping_snapshots(leaping, steps, SNAPSHOTS_PER_AXIS)
        within = times[cost.leaping_seconds_until(leaping, self.fewest_trials, times) <= seconds]
        if len(within) == len(times):
            return steps
        # A shorter run may end before its step is small enough for leaps.
        shorter = int(within.max(initial=0))
        can_leap = shorter > by_single_steps and self.with_leaps(problem, shorter) is not None
        return shorter if can_leap else by_single_steps

    def with_leaps(self, problem: Problem, steps: int) -> Problem | None:
        """The problem with leaps, for a run of so many steps; None if they do not apply or are not allowed."""
        if not self._question.may_leap:
            return None
        try:
            return leap_plan.with_leaps(problem, steps)
        except InputError:
            return None

    def by_single_steps(self, problem: Problem, times: Steps) -> Plan:
        stepping = float(times[-1]) * cost.search_block_step_seconds(problem, trials=1)
        return self._with_snapshots(problem, times, 0.0, stepping)

    def by_leaps(self, problem: Problem, times: Steps) -> Plan:
        """`problem` comes from `with_leaps`."""
        fixed = cost.leaping_seconds(problem, 0, times)
        per_trial = (cost.leaping_seconds(problem, self.fewest_trials, times) - fixed) / self.fewest_trials
        return self._with_snapshots(problem, times, fixed, per_trial)

    def _with_snapshots(self, problem: Problem, times: Steps, fixed: float, per_trial: float) -> Plan:
        """The plan whose moves cost so much. Its starts and snapshots are added."""
        measuring = len(times) * cost.measure_seconds(problem, self._question.claim.measured_in)
        starting = 0.0 if problem.start.shared else cost.search_start_seconds(problem)
        return Plan(
            problem, times, fixed + len(times) * cost.SNAPSHOT_SECONDS, per_trial + measuring + starting
        )


@lru_cache(maxsize=256)
def snapshot_steps(steps: int, per_axis: int = SNAPSHOTS_PER_AXIS) -> Steps:
    """As an ordinary run logs them, but fewer. They are cached, since each test is planned several times."""
    return logged_times(steps, per_axis)


def _leaping_snapshots(problem: Problem, steps: int, per_axis: int) -> Steps:
    """Most are on a logarithmic axis, which begins where the error starts to move."""
    time_constant = 1 / (float(problem.schedule.at(1)) * problem.law.spectrum.gap)
    first = max(1.0, min(time_constant / 4, steps / 30))
    # The rounding floor at a snapshot is set by the error at the one before, so the last needs one near it.
    linear = np.linspace(0, float(steps), 3)
    logarithmic = np.geomspace(float(steps), first, per_axis + per_axis // 4)
    return np.unique(step_array(np.append(linear, logarithmic)))


def _with_step(times: Steps, step: int) -> Steps:
    return np.unique(step_array([*times.tolist(), step])) if 1 < step < times[-1] else times
