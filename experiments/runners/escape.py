"""P(Gₜᶜ), the chance of leaving the basin, against the constant step η or against the t₀ of the step c/(t + t₀).

Each value on that axis is one case, whose escapes are counted. With `escape.method=splitting` each case is also
estimated by multilevel splitting (krasulina_core/simulation/splitting.py), which reaches chances too small to count.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Annotated, ClassVar, NamedTuple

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
from krasulina_core.verification.claims import Finding
from krasulina_core.verification.limits import ALPHA, binomial_limits
from krasulina_core.verification.rates import Fit
from krasulina_core.verification.run_claims import RunClaim
from krasulina_core.verification.setting import ALGORITHM_1, Setting
from krasulina_core.wording import upper_limit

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

# The default values of ηb. For unbounded data they are values of η·tr Σ.
DEFAULT_STEPS_TIMES_B = (0.5, 1, 1.5, 2, 2.5, 3, 3.25, 3.5, 3.75, 4, 4.5, 5, 6, 8, 10, 12)
# The number of default values of t₀, and of points in the curve of a bound against t₀.
DEFAULT_T0_COUNT = 12
CURVE_POINTS = 200
# The pilot of splitting takes each stage twice, and so costs as much as two repeats.
PILOT_RUNS = 2


class EscapeKeys(Keys):
    """The config group `escape`."""

    values: Several[NonNegative] | None  # of η or of t₀
    method: str
    particles: Annotated[Count, Field(ge=20)]
    repeats: Annotated[Count, Field(ge=20, le=100_000)]


# ---- The two axes


class Marks(NamedTuple):
    """Where on an axis theory promises few escapes, and where the estimates do."""

    details: Json  # for the figure
    note: str  # the same, as a sentence


@dataclass(frozen=True)
class Axis(ABC):
    """The parameter of the schedule that is varied. `setting` has the schedule that the config gave."""

    setting: Setting
    key: ClassVar[str]  # the parameter's config key
    claims: ClassVar[tuple[RunClaim, ...]]  # judged at each value

    @abstractmethod
    def schedule(self, value: float) -> Schedule:
        """The schedule with the parameter at this value."""

    @abstractmethod
    def default_values(self, uses_splitting: bool) -> list[float]:
        """The values to try if `escape.values` gives none."""

    @abstractmethod
    def marks(self, values: Sequence[float], estimates: Sequence[float]) -> Marks:
        """Compare theory with the `estimates` of P(Gₜᶜ) at the rising `values`."""

    def setting_at(self, value: float) -> Setting:
        return self.setting.with_schedule(self.schedule(value))

    def guarantee(self, claim: RunClaim, value: float) -> float | None:
        """The value that a claim asks for, if all its hypotheses are met there. Otherwise it promises nothing."""
        if 0 < value < math.inf and claim.applies(self.setting_at(value)):
            return value
        return None


class StepAxis(Axis):
    """The constant step η. A larger one escapes more often."""

    key = "eta"
    claims = registry.ESCAPE_BY_STEP

    def schedule(self, value: float) -> Schedule:
        if value == 0:
            raise InputError("escape.values must be positive, not 0")
        return Constant(value)

    def default_values(self, uses_splitting: bool) -> list[float]:
        setting = self.setting
        if math.isinf(setting.b):
            return [size / setting.spectrum.trace for size in DEFAULT_STEPS_TIMES_B]
        return [theorem1.largest_step(setting), *(size / setting.b for size in DEFAULT_STEPS_TIMES_B)]

    def marks(self, values: Sequence[float], estimates: Sequence[float]) -> Marks:
        b = self.setting.b
        escaping = [eta for eta, estimate in zip(values, estimates, strict=True) if estimate > 0]
        first_escape = min(escaping, default=None)
        promised = {
            "paper": self.guarantee(theorem1.PROPOSITION1, theorem1.largest_step(self.setting)),
            "monotone": self.guarantee(theorem1_sharp.PROPOSITION1_SHARP, theorem1_sharp.MONOTONE_LIMIT / b),
        }
        marks = {"first_escape": first_escape}
        marks |= {name: eta for name, eta in promised.items() if eta is not None}

        if first_escape is None:
            return Marks({"marks": marks}, "No trial left the basin at any step size tried.")
        step = f"η = {number(first_escape)}"
        if math.isfinite(b):
            step += f" (ηb = {number(first_escape * b)})"
        return Marks({"marks": marks}, f"The least step tried at which a trial left the basin is {step}.")


class OffsetAxis(Axis):
    """The t₀ of the step c/(t + t₀), at the config's c. A larger one escapes less often."""

    key = "t0"
    claims = registry.ESCAPE_BY_T0

    def schedule(self, value: float) -> Schedule:
        return InverseTime(self.setting.c, value)

    def default_values(self, uses_splitting: bool) -> list[float]:
        """A geometric grid of at least two decades, which ends at the t₀ that the sharp result asks for."""
        c = self.setting.c
        last = theorem2_sharp.least_t0(self.setting, c)
        if not math.isfinite(last):
            last = 1000 * c
        if uses_splitting:
            # At the sharp t₀ itself escapes are too rare even for splitting.
            last /= 4
        last = max(last, 1e-6)  # a geometric grid cannot end at 0
        grid = np.geomspace(min(1.0, last / 100), last, DEFAULT_T0_COUNT)
        # Round values make short names. The last is rounded up, so that it still meets the hypothesis on t₀.
        rounded = [float(f"{t0:.3g}") for t0 in grid[:-1]]
        return [*rounded, float(math.ceil(last))]

    def marks(self, values: Sequence[float], estimates: Sequence[float]) -> Marks:
        setting = self.setting
        c = setting.c
        paper = self.guarantee(theorem2.PROPOSITION4, theorem2.least_t0(setting, c))
        sharp = self.guarantee(theorem2_sharp.PROPOSITION4_SHARP, theorem2_sharp.least_t0(setting, c))
        drift = self.guarantee(proposition4_drift.PROPOSITION4_DRIFT, proposition4_drift.least_t0(setting, c))
        achieved = _least_sufficient_t0(values, estimates, setting.delta)

        details: Json = {"marks": {"paper": paper, "sharp": sharp, "drift": drift, "achieved": achieved.t0}}
        if sharp is not None:
            details["sharp_bound"] = self._curve(theorem2_sharp.escape_bound, sharp / 100, 40 * sharp)
        if drift is not None:
            details["drift_bound"] = self._curve(proposition4_drift.escape_bound, drift / 10, 40 * drift)

        asked = [("the paper", paper), ("this project's simple bound", sharp), ("this project's best", drift)]
        # The estimates end with the run, and the bounds are for every t.
        clauses = [f"{achieved.words} up to the last step"]
        clauses += [f"{source} asks for {number(t0)}" for source, t0 in asked if t0 is not None]
        return Marks(
            details, f"For a chance of escape of at most {number(setting.delta)}, {'; '.join(clauses)}."
        )

    def _curve(self, bound: Callable[[Setting], float], first: float, last: float) -> Json:
        """A bound on P(Gₜᶜ) against t₀, from `first` to `last`, for the figure."""
        grid = np.geomspace(first, last, CURVE_POINTS).tolist()
        return {"t0": grid, "bound": [bound(self.setting_at(t0)) for t0 in grid]}


class SufficientOffset(NamedTuple):
    """The t₀ from which the estimates of P(Gₜᶜ) are at most δ."""

    t0: float | None  # None if it does not lie between two values that were tried
    words: str


def _least_sufficient_t0(t0s: Sequence[float], estimates: Sequence[float], delta: float) -> SufficientOffset:
    """Where the estimates fall through δ for the last time, by interpolation between two of the rising `t0s`."""
    too_high = [position for position, estimate in enumerate(estimates) if estimate > delta]
    if not too_high:
        return SufficientOffset(None, f"the least t₀ tried, {number(t0s[0])}, is enough")
    before = too_high[-1]
    after = before + 1
    if after == len(t0s):
        return SufficientOffset(None, "no t₀ tried is enough")

    # The chance is interpolated on a logarithmic scale unless it falls to 0, and t₀ on the scale of ln(1 + t₀).
    scale = math.log if estimates[after] > 0 else float
    fall_to_delta = scale(estimates[before]) - scale(delta)
    whole_fall = scale(estimates[before]) - scale(estimates[after])
    share = fall_to_delta / whole_fall
    crossing = (1 + t0s[before]) ** (1 - share) * (1 + t0s[after]) ** share - 1
    between = f"between {number(t0s[before])} and {number(t0s[after])}, both tried"
    return SufficientOffset(crossing, f"t₀ ≈ {number(crossing)} is enough ({between})")


def _axis_for(config: Config, setting: Setting) -> Axis:
    """The axis that the config's schedule has."""
    if config.judge_any_algorithm:
        # The theorems are about Algorithm 1, and would otherwise give no marks under another rule.
        setting = replace(setting, algorithm=ALGORITHM_1[0])
    if setting.schedule.is_constant:
        return StepAxis(setting)
    if setting.schedule.is_inverse_time:
        return OffsetAxis(setting)
    raise InputError(
        f"schedule={setting.schedule.name} has no η or t₀ for experiment=escape to vary. Use schedule=constant or "
        "inverse_time; or experiment=trajectories, which counts the escapes under any schedule"
    )


# ---- The experiment


class Escape(Experiment):
    """One case for each value on the axis."""

    ignores = ("claim", "schedule.eta", "schedule.t0", "bound_scale", "judge_from", "method")

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self._keys = config.group("escape", EscapeKeys)
        law = build_law(config)
        method = choice("escape.method", self._keys.method, ("monte_carlo", "splitting"))
        self._uses_splitting = method == "splitting"

        # This case has the config's own schedule. It is never run, and only gives the axis its setting.
        configured = plan_case(config, law, method="steps")
        axis = _axis_for(config, configured.setting)
        self._axis = axis

        values = self._keys.values or axis.default_values(self._uses_splitting)
        # Values that agree to six digits have one name, and so are one case.
        values_by_name = {self._case_name(value): value for value in values}
        self._values = sorted(values_by_name.values())
        self.cases = [
            plan_case(
                config,
                law,
                self._case_name(value),
                axis.claims,
                schedule=axis.schedule(value),
                method="steps",
            )
            for value in self._values
        ]
        if self._uses_splitting:
            problem = configured.problem
            state = problem.rule.state_size(problem.start.rows, problem.dim)
            require_memory(self._keys.particles, state, steps=1, keys="escape.particles")

    def _case_name(self, value: float) -> str:
        return f"{self._axis.key}_{value:.6g}"

    def _splitting_seconds(self, case: Case, runs: int) -> float:
        """The estimated time of so many runs of splitting on one case."""
        return cost.splitting_seconds(self._keys.particles, runs, case.steps * case.step_seconds)

    @property
    def seconds(self) -> float:
        if not self._uses_splitting:
            return super().seconds
        runs = PILOT_RUNS + self._keys.repeats
        return super().seconds + sum(self._splitting_seconds(case, runs) for case in self.cases)

    def conduct(self, engine: Engine) -> Outcome:
        results = {case.name: self._run(case, engine) for case in self.cases}
        estimates = [results[case.name].record.escape["estimate"] for case in self.cases]
        marks = self._axis.marks(self._values, estimates)
        return Outcome(results, notes=[marks.note], details={"swept": self._axis.key, **marks.details})

    def _run(self, case: Case, engine: Engine) -> CaseResult:
        """Judge one case, and measure its P(Gₜᶜ): by splitting if that is used and finds an escape, else by count."""
        result = run_case(self.config, case, engine)
        # Its figure shows the chance of leaving the basin against δ, whether a claim applies or not.
        result.record = result.record.using("tau", "delta")
        escapes = result.paths.escapes
        low, high = binomial_limits(escapes, case.trials, ALPHA / 2)
        chance = Fit(escapes / case.trials, low, high, first=1, last=case.steps)
        method = "counting"

        if self._uses_splitting:
            split = self._split(case, result, engine)
            if split.estimate > 0:
                chance = replace(chance, estimate=split.estimate, low=split.low, high=split.high)
                method = "splitting" if split.converged else "splitting, not converged"
        result.measurements.append(Measurement.of(case.name, "escape", f"P(Gₜᶜ), by {method}", chance))
        return result

    def _split(self, case: Case, result: CaseResult, engine: Engine) -> Splitting:
        """Estimate P(Gₜᶜ) by splitting, and enter that in the case's record, findings and notes."""
        inputs = _SplittingInputs(case.problem, steps=case.steps, particles=self._keys.particles)
        pilot_seconds = self._splitting_seconds(case, PILOT_RUNS)
        (levels,) = engine.map(f"{case.name}_pilot", _run_pilot, inputs, [None], pilot_seconds)

        inputs_with_levels = inputs._replace(levels=levels)
        repeats = self._keys.repeats
        seconds = self._splitting_seconds(case, repeats)
        estimates = engine.map(
            f"{case.name}_repeats", _run_repeat, inputs_with_levels, range(repeats), seconds
        )

        counted = result.record.escape
        split = Splitting.of(estimates)
        if split.estimate == 0:
            # Splitting then gives no upper limit, but the count does.
            split = replace(split, high=counted["high"])
        result.record.escape = {
            **asdict(split),
            "levels": levels,
            "repeats": estimates,
            "monte_carlo": counted,
        }
        result.findings = [_supported_by_splitting(finding, split) for finding in result.findings]
        if not split.converged:
            advice = "no particle left the basin." if split.estimate == 0 else "raise escape.particles."
            result.notes.append(f"Splitting did not converge in case {case.name}: {advice}")
        return split


# ---- Splitting


def _supported_by_splitting(finding: Finding, split: Splitting) -> Finding:
    """Turn `inconclusive` into `holds` where splitting supports a bound that is too small to certify by counting.

    The interval of splitting is no finite-sample limit. So it changes no other verdict, and certifies nothing.
    """
    if finding.verdict != "inconclusive" or not split.converged:
        return finding
    bound = finding.numbers["bound"]
    if split.high > bound:
        return finding
    contradicted_by_count = split.high < finding.numbers["low"]
    if contradicted_by_count:
        return finding
    chance = f"splitting puts the chance of leaving the basin under {upper_limit(split.high, bound)}"
    note = finding.changes.qualify(f"{chance}, where the claim allows {number(bound)}")
    numbers = {**finding.numbers, "splitting": asdict(split)}
    return replace(finding, verdict="holds", note=note, slack=bound / split.high, numbers=numbers)


class _SplittingInputs(NamedTuple):
    """What the workers' tasks need for one case."""

    problem: Problem
    steps: int
    particles: int
    levels: Sequence[float] = ()  # the pilot chooses them for the repeats


def _run_pilot(inputs: _SplittingInputs, _: None) -> list[float]:
    return pilot_levels(inputs.problem, inputs.steps, inputs.particles)


def _run_repeat(inputs: _SplittingInputs, repeat: int) -> float:
    return one_repeat(inputs.problem, inputs.steps, inputs.particles, inputs.levels, repeat)
