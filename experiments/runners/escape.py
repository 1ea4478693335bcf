"""P(Gₜᶜ) against the step size, or against t₀."""

import math
from dataclasses import asdict, replace

import numpy as np

from krasulina_core.schedules import Constant, InverseTime
from krasulina_core.simulation.problem import Problem
from krasulina_core.simulation.splitting import Splitting, one_repeat, pilot_levels
from krasulina_core.theory import theorem1, theorem1_sharp, theorem2, theorem2_sharp
from krasulina_core.verification.limits import ALPHA, binomial_limits
from krasulina_core.verification.rates import Fit

from ..config.config import Config
from ..config.data import build_law
from ..execution.engine import Engine
from ..execution.simulation import require_memory
from ..store.outcome import Outcome, Record
from ..wording import number
from .base import Experiment
from .case import Case
from .escape_marks import marks_on_steps, marks_on_t0
from .judging import enter_case, measurement
from .setup import Setup

STEP_CLAIMS = theorem1.PROPOSITION1, theorem1_sharp.PROPOSITION1_SHARP
T0_CLAIMS = theorem2.PROPOSITION4, theorem2_sharp.PROPOSITION4_SHARP, theorem2_sharp.PROPOSITION4_SHARP_TAIL
DEFAULT_STEPS_TIMES_B = (0.5, 1, 1.5, 2, 2.5, 3, 3.25, 3.5, 3.75, 4, 4.5, 5, 6, 8, 10, 12)
FEWEST_REPEATS, FEWEST_PARTICLES = 20, 20
# For the estimate of the time, since only the pilot finds the levels.
TYPICAL_LEVELS = 8


class Escape(Experiment):
    ignores = ("claim", "schedule.eta", "schedule.t0", "bound_scale", "judge_from")

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        keys = config.tree.section("escape")
        self._splits = keys.choice("method", ("monte_carlo", "splitting")) == "splitting"
        self._particles = keys.integer("particles", FEWEST_PARTICLES)
        self._repeats = keys.integer("repeats", FEWEST_REPEATS, most=100_000)
        self._setup = setup = Setup.of(config, build_law(config))
        given = keys.entries("values") if keys.is_set("values") else []

        if isinstance(schedule := setup.schedule, InverseTime):
            values = [each.number("values", least=0) for each in given] or self._default_t0s(schedule.c)
            self.cases = [
                setup.case(f"t0_{t0:.6g}", replace(schedule, t0=t0), T0_CLAIMS) for t0 in _distinct(values)
            ]
        else:
            values = [each.positive("values") for each in given] or self._default_steps()
            self.cases = [
                setup.case(f"eta_{eta:.6g}", Constant(eta), STEP_CLAIMS) for eta in _distinct(values)
            ]
        if self._splits:
            require_memory(
                self._particles, setup.start.rows, setup.problem(schedule).dim, 1, "escape.particles"
            )

    def _default_steps(self) -> list[float]:
        given = self._setup.conditions
        if math.isinf(given.b):
            return [size / given.spectrum.trace for size in DEFAULT_STEPS_TIMES_B]
        return [theorem1.largest_step(given), *(size / given.b for size in DEFAULT_STEPS_TIMES_B)]

    def _default_t0s(self, c: float) -> list[float]:
        """From steps that are too large up to the sharp t₀; short of it where splitting would never get there."""
        sharp = theorem2_sharp.least_t0(self._setup.conditions, c)
        last = (sharp if math.isfinite(sharp) else 1000 * c) / (4 if self._splits else 1)
        grid = np.geomspace(min(1.0, last / 100), last, 12)
        return [*(float(f"{t0:.3g}") for t0 in grid[:-1]), math.ceil(last)]

    def _splitting_seconds(self, case: Case) -> float:
        stages = TYPICAL_LEVELS * (self._repeats + 2) if self._splits else 0
        return stages * self._particles * (case.simulation.steps * case.simulation.step_seconds + 1e-5)

    @property
    def seconds(self) -> float:
        return super().seconds + sum(map(self._splitting_seconds, self.cases))

    def conduct(self, engine: Engine) -> Outcome:
        outcome = Outcome()
        for case in self.cases:
            enter_case(outcome, self.config, case, engine.simulate(case.simulation))
            if self._splits:
                self._enter_splitting(outcome, case, engine)
            outcome.measurements.append(_measured(case, outcome.cases[case.name].summary["escape"]))
        on_t0 = isinstance(self._setup.schedule, InverseTime)
        escapes = [outcome.cases[case.name].summary["escape"] for case in self.cases]
        marks = marks_on_t0 if on_t0 else marks_on_steps
        outcome.details, note = marks([case.setting for case in self.cases], escapes)
        outcome.notes.append(note)
        return outcome

    def _enter_splitting(self, outcome: Outcome, case: Case, engine: Engine) -> None:
        shared = case.simulation.problem, case.simulation.steps, self._particles
        seconds = self._splitting_seconds(case)
        pilot_seconds = seconds * 2 / (self._repeats + 2)
        (levels,) = engine.map(f"{case.name}_pilot", _pilot, shared, [None], pilot_seconds)
        tasks = [(levels, repeat) for repeat in range(self._repeats)]
        repeats = engine.map(f"{case.name}_repeats", _repeat, shared, tasks, seconds - pilot_seconds)

        split, summary = Splitting.of(repeats), outcome.cases[case.name].summary
        counted = summary["escape"]
        if split.estimate == 0:
            split = replace(split, high=counted["high"])
        summary["escape"] = {**asdict(split), "levels": levels, "repeats": repeats, "monte_carlo": counted}
        if not split.converged:
            outcome.notes.append(
                f"Splitting did not converge in case {case.name}: "
                + ("no particle left the basin." if split.estimate == 0 else "raise escape.particles.")
            )
        for claim in outcome.claims:
            if claim["case"] == case.name:
                _settle(claim, split)


def _distinct(values: list[float]) -> list[float]:
    """In order, and one for each name."""
    return sorted({f"{value:.6g}": value for value in values}.values())


def _measured(case: Case, escape: Record) -> Record:
    counted = escape.get("monte_carlo", escape)
    if counted is escape or escape["estimate"] == 0:
        how, estimate = "counting", counted["estimate"]
        low, high = binomial_limits(counted["count"], counted["trials"], ALPHA / 2)
    else:
        how = "splitting" if escape["converged"] else "splitting, not converged"
        estimate, low, high = escape["estimate"], escape["low"], escape["high"]
    return measurement(case.name, f"P(Gₜᶜ), by {how}", Fit(estimate, low, high, 1, case.simulation.steps))


def _settle(claim: Record, split: Splitting) -> None:
    """Splitting may support a bound too small to certify by counting. Its interval is no finite-sample limit."""
    if claim["verdict"] != "inconclusive" or not split.converged:
        return
    if split.high <= (bound := claim["numbers"]["bound"]):
        note = f"by splitting, at most {number(split.high)}, under {number(bound)}"
        claim.update(verdict="holds", evidence="empirical", note=note, slack=bound / split.high)
        claim["numbers"]["splitting"] = asdict(split)


def _pilot(shared: tuple[Problem, int, int], _: None) -> list[float]:
    return pilot_levels(*shared)


def _repeat(shared: tuple[Problem, int, int], task: tuple[list[float], int]) -> float:
    return one_repeat(*shared, *task)
