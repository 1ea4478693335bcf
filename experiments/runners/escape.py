"""P(Gₜᶜ) against the step size, or against t₀."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from krasulina_core import cost
from krasulina_core.errors import InputError
from krasulina_core.schedules import Constant, InverseTime, Schedule
from krasulina_core.simulation.problem import Problem
from krasulina_core.simulation.splitting import Splitting, one_repeat, pilot_levels
from krasulina_core.theory import (
    proposition4_drift,
    registry,
    theorem1,
    theorem1_sharp,
    theorem2,
    theorem2_sharp,
)
from krasulina_core.verification.claims import Finding, RunClaim
from krasulina_core.verification.limits import ALPHA, binomial_limits
from krasulina_core.verification.rates import Fit
from krasulina_core.verification.setting import ALGORITHM_1, Setting

from ..config.config import Config
from ..config.data import build_law
from ..config.keys import Count, Keys, NonNegative, Several, choice
from ..execution.case import Case
from ..execution.engine import Engine
from ..execution.memory import require_memory
from ..judging import run_case
from ..planning import plan_case
from ..store.outcome import CaseResult, Outcome
from ..store.summary import Json, Measurement
from ..wording import number
from .experiment import Experiment

DEFAULT_STEPS_TIMES_B = (0.5, 1, 1.5, 2, 2.5, 3, 3.25, 3.5, 3.75, 4, 4.5, 5, 6, 8, 10, 12)


class EscapeKeys(Keys):
    values: Several[NonNegative] | None
    method: str
    particles: Annotated[Count, Field(ge=20)]
    repeats: Annotated[Count, Field(ge=20, le=100_000)]


@dataclass(frozen=True)
class Axis(ABC):
    """The parameter of the schedule that is varied. `setting` has the schedule that the config gave."""

    setting: Setting
    key: ClassVar[str]
    claims: ClassVar[tuple[RunClaim, ...]]

    @abstractmethod
    def schedule(self, value: float) -> Schedule: ...

    @abstractmethod
    def default_values(self, splits: bool) -> list[float]: ...

    @abstractmethod
    def marks(self, values: Sequence[float], estimates: Sequence[float]) -> tuple[Json, str]:
        """Where theory stands on the axis and where the data do, and a sentence on that."""

    def guarantee(self, claim: RunClaim, value: float) -> float | None:
        """The value, if the claim's hypotheses are met there. Otherwise it promises nothing, and is not marked."""
        met = 0 < value < math.inf and claim.applies(self.setting.with_schedule(self.schedule(value)))
        return value if met else None


class StepAxis(Axis):
    key, claims = "eta", registry.ESCAPE_BY_STEP

    def schedule(self, value: float) -> Schedule:
        if not value:
            raise InputError("escape.values must be positive, not 0")
        return Constant(value)

    def default_values(self, splits: bool) -> list[float]:
        setting = self.setting
        if math.isinf(setting.b):
            return [size / setting.spectrum.trace for size in DEFAULT_STEPS_TIMES_B]
        return [theorem1.largest_step(setting), *(size / setting.b for size in DEFAULT_STEPS_TIMES_B)]

    def marks(self, values: Sequence[float], estimates: Sequence[float]) -> tuple[Json, str]:
        b = self.setting.b
        first = next((eta for eta, estimate in zip(values, estimates, strict=True) if estimate > 0), None)
        promised = {
            "paper": self.guarantee(theorem1.PROPOSITION1, theorem1.largest_step(self.setting)),
            "monotone": self.guarantee(theorem1_sharp.PROPOSITION1_SHARP, theorem1_sharp.MONOTONE_LIMIT / b),
        }
        note = "No trial left the basin at any step size tried."
        if first is not None:
            note = f"The least step tried at which a trial left the basin is η = {number(first)}"
            note += f" (ηb = {number(first * b)})." if math.isfinite(b) else "."
        marks = {"first_escape": first, **{name: eta for name, eta in promised.items() if eta}}
        return {"marks": marks}, note


class OffsetAxis(Axis):
    key, claims = "t0", registry.ESCAPE_BY_T0

    def schedule(self, value: float) -> Schedule:
        return InverseTime(self.setting.c, value)

    def default_values(self, splits: bool) -> list[float]:
        """From steps that are too large up to the sharp t₀; short of it where splitting would never get there."""
        sharp = theorem2_sharp.least_t0(self.setting, self.setting.c)
        last = max((sharp if math.isfinite(sharp) else 1000 * self.setting.c) / (4 if splits else 1), 1e-6)
        grid = np.geomspace(min(1.0, last / 100), last, 12)
        return [*(float(f"{t0:.3g}") for t0 in grid[:-1]), float(math.ceil(last))]

    def marks(self, values: Sequence[float], estimates: Sequence[float]) -> tuple[Json, str]:
        setting = self.setting
        paper = self.guarantee(theorem2.PROPOSITION4, theorem2.least_t0(setting, setting.c))
        sharp = self.guarantee(theorem2_sharp.PROPOSITION4_SHARP, theorem2_sharp.least_t0(setting, setting.c))
        drift = self.guarantee(
            proposition4_drift.PROPOSITION4_DRIFT, proposition4_drift.least_t0(setting, setting.c)
        )
        achieved, how = _least_achieving(values, estimates, setting.delta)
        details: Json = {"marks": {"paper": paper, "sharp": sharp, "drift": drift, "achieved": achieved}}
        if sharp:
            details["sharp_bound"] = self._curve(theorem2_sharp.escape_bound, sharp / 100, 40 * sharp)
        if drift:
            details["drift_bound"] = self._curve(proposition4_drift.escape_bound, drift / 10, 40 * drift)
        asked = {"the bound with the drift": drift, "the sharp result": sharp, "the paper": paper}
        words = [how, *(f"{who} asks for {number(t0)}" for who, t0 in asked.items() if t0)]
        return details, f"For P(Gₜᶜ) ≤ {number(setting.delta)}, {'; '.join(words)}."

    def _curve(self, bound: Callable[[Setting], float], first: float, last: float) -> Json:
        grid = np.geomspace(first, last, 200).tolist()
        return {"t0": grid, "bound": [bound(self.setting.with_schedule(self.schedule(t0))) for t0 in grid]}


AXES: dict[str, type[Axis]] = {"constant": StepAxis, "inverse_time": OffsetAxis}


class Escape(Experiment):
    ignores = ("claim", "schedule.eta", "schedule.t0", "bound_scale", "judge_from")

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self._keys, law = config.group("escape", EscapeKeys), build_law(config)
        self._splits = choice("escape.method", self._keys.method, ("monte_carlo", "splitting")) == "splitting"
        given = plan_case(config, law)
        if (name := given.setting.schedule.name) not in AXES:
            raise InputError(
                f"schedule={name} has no η or t₀ for experiment=escape to vary. Use schedule=constant or "
                "inverse_time; or experiment=trajectories, which counts the escapes under any schedule"
            )
        algorithm = ALGORITHM_1[0] if config.judge_any_algorithm else given.setting.algorithm
        self._axis = axis = AXES[name](replace(given.setting, algorithm=algorithm))
        values = self._keys.values or axis.default_values(self._splits)
        self._values = sorted({f"{value:.6g}": value for value in values}.values())
        self.cases = [
            plan_case(config, law, f"{axis.key}_{value:.6g}", axis.claims, schedule=axis.schedule(value))
            for value in self._values
        ]
        if self._splits:
            state = given.problem.rule.state_size(given.setting.rows, given.problem.dim)
            require_memory(self._keys.particles, state, steps=1, keys="escape.particles")

    def _splitting_seconds(self, case: Case) -> float:
        if not self._splits:
            return 0.0
        # The pilot takes each stage twice.
        runs = self._keys.repeats + 2
        return cost.splitting_seconds(self._keys.particles, runs, case.steps * case.step_seconds)

    @property
    def seconds(self) -> float:
        return super().seconds + sum(map(self._splitting_seconds, self.cases))

    def conduct(self, engine: Engine) -> Outcome:
        results = {case.name: self._run(case, engine) for case in self.cases}
        estimates = [result.record.escape["estimate"] for result in results.values()]
        details, note = self._axis.marks(self._values, estimates)
        return Outcome(results, notes=[note], details={"swept": self._axis.key, **details})

    def _run(self, case: Case, engine: Engine) -> CaseResult:
        result = run_case(self.config, case, engine)
        count, how = result.paths.escapes, "counting"
        limits = count / case.trials, *binomial_limits(count, case.trials, ALPHA / 2)
        if self._splits and (split := self._split(case, result, engine)).estimate:
            limits = split.estimate, split.low, split.high
            how = "splitting" if split.converged else "splitting, not converged"
        fit = Fit(*limits, 1, case.steps)
        result.measurements.append(Measurement.of(case.name, "escape", f"P(Gₜᶜ), by {how}", fit))
        return result

    def _split(self, case: Case, result: CaseResult, engine: Engine) -> Splitting:
        shared, seconds = (case.problem, case.steps, self._keys.particles), self._splitting_seconds(case)
        pilot_seconds = seconds * 2 / (self._keys.repeats + 2)
        (levels,) = engine.map(f"{case.name}_pilot", _pilot, shared, [None], pilot_seconds)
        tasks = [(levels, repeat) for repeat in range(self._keys.repeats)]
        repeats = engine.map(f"{case.name}_repeats", _repeat, shared, tasks, seconds - pilot_seconds)

        split, counted = Splitting.of(repeats), result.record.escape
        if split.estimate == 0:
            split = replace(split, high=counted["high"])
        result.record.escape = {**asdict(split), "levels": levels, "repeats": repeats, "monte_carlo": counted}
        result.findings = [_settled(finding, split) for finding in result.findings]
        if not split.converged:
            advice = "no particle left the basin." if split.estimate == 0 else "raise escape.particles."
            result.notes.append(f"Splitting did not converge in case {case.name}: {advice}")
        return split


def _settled(finding: Finding, split: Splitting) -> Finding:
    """Splitting may support a bound too small to certify by counting. Its interval is no finite-sample limit."""
    if finding.verdict != "inconclusive" or not split.converged or split.high > finding.numbers["bound"]:
        return finding
    if split.high < finding.numbers["low"]:  # the plain count contradicts it
        return finding
    bound = finding.numbers["bound"]
    note = finding.changes.qualify(f"by splitting, at most {number(split.high)}, under {number(bound)}")
    numbers = {**finding.numbers, "splitting": asdict(split)}
    return replace(finding, verdict="holds", note=note, slack=bound / split.high, numbers=numbers)


def _pilot(shared: tuple[Problem, int, int], _: None) -> list[float]:
    return pilot_levels(*shared)


def _repeat(shared: tuple[Problem, int, int], task: tuple[list[float], int]) -> float:
    return one_repeat(*shared, *task)


def _least_achieving(
    t0s: Sequence[float], estimates: Sequence[float], delta: float
) -> tuple[float | None, str]:
    """Where the curve falls through δ for the last time, interpolated on logarithmic axes where it is above 0."""
    above = [number for number, estimate in enumerate(estimates) if estimate > delta]
    if not above:
        return None, f"the least t₀ tried, {number(t0s[0])}, is enough"
    if (last := above[-1]) == len(t0s) - 1:
        return None, "no t₀ tried is enough"
    scale = math.log if estimates[last + 1] > 0 else float
    before, target, after = map(scale, (estimates[last], delta, estimates[last + 1]))
    share = (before - target) / (before - after)
    low, high = t0s[last], t0s[last + 1]
    crossing = (1 + low) ** (1 - share) * (1 + high) ** share - 1
    between = f"between {number(low)} and {number(high)}, both tried"
    return crossing, f"t₀ ≈ {number(crossing)} is enough ({between})"
