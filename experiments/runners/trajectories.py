"""The experiments that simulate one case.

`trajectories` takes any data, start and schedule. `theorem1` and `theorem2` are that experiment with a theorem's
claims added, and with a fit of the rate of convergence that the theorem is about.
"""

import math
from collections.abc import Callable
from typing import ClassVar, NamedTuple

import numpy as np

from krasulina_core.theory import predictions, theorem1, theorem1_any_start, theorem1_sharp
from krasulina_core.theory.registry import CONSTANT_STEP, DECAYING_STEP
from krasulina_core.theory.theorem2 import REGIME_SPAN
from krasulina_core.verification.rates import TRANSIENT_SHARE, Fit, exponential_rate, power_law
from krasulina_core.verification.run_claims import RunClaim
from krasulina_core.verification.setting import Setting

from ..config.config import Config
from ..config.data import build_law
from ..execution.case import Case
from ..execution.engine import Engine
from ..judging import run_case
from ..planning import plan_case
from ..store.outcome import CaseResult, Outcome
from ..store.summary import Json, Measurement
from ..wording import number
from .experiment import Experiment
from .leap_check import LeapCheck
from .prescriptions import prescriptions

# The step that is suggested for full-rank data lets Δ level off under this.
SUGGESTED_PLATEAU = 0.01


class Trajectories(Experiment):
    """One case, on which the class's `claims` and the user's own are judged. The audit gives the case its `name`."""

    claims: ClassVar[tuple[RunClaim, ...]] = ()

    def __init__(self, config: Config, name: str = "main") -> None:
        super().__init__(config)
        self._case = plan_case(config, build_law(config), name, self.claims, with_users_claims=True)
        self.cases = [self._case]

    def prescriptions(self) -> list[Json]:
        # Every theorem is about single samples.
        return [] if self._case.problem.batched else prescriptions(self._case)

    def conduct(self, engine: Engine) -> Outcome:
        case = self._case
        result = run_case(self.config, case, engine)
        self.measure(case, result)
        if case.problem.batched:
            _warn_of_large_steps_on_batches(case, result)
        else:
            _warn_of_large_steps(case, result)
        return Outcome({case.name: result})

    def measure(self, case: Case, result: CaseResult) -> None:
        """Add to `result` what the experiment measures besides its verdicts."""


class Theorem1(Trajectories):
    """The claims about a constant step on rank-k data, and the exponential rate that is really reached."""

    claims = CONSTANT_STEP

    def measure(self, case: Case, result: CaseResult) -> None:
        measure_rate(case, result)


class Theorem2(Trajectories):
    """The claims about the step c/(t + t₀), and the regime in which the mean falls as 1/t."""

    claims = DECAYING_STEP

    def __init__(self, config: Config, name: str = "main") -> None:
        super().__init__(config, name)
        self._check = LeapCheck(self._case) if config.check_leaps else None

    @property
    def seconds(self) -> float:
        return super().seconds + (self._check.seconds if self._check else 0)

    def conduct(self, engine: Engine) -> Outcome:
        outcome = super().conduct(engine)
        if self._check:
            self._check.add_to(outcome.cases[self._case.name], engine)
        return outcome

    def measure(self, case: Case, result: CaseResult) -> None:
        measure_regime(case, result)


def _warn_of_large_steps(case: Case, result: CaseResult) -> None:
    """Add a note if even the last step can overshoot. A step that suits one scale of data is too large for another."""
    setting = case.setting
    spectrum = setting.spectrum
    rule = case.problem.rule
    # The scale of ‖x‖² is its bound, or its mean where there is no bound.
    if math.isfinite(setting.b):
        scale = setting.b
        symbol = "ηb"
    else:
        scale = spectrum.trace
        symbol = "η·tr Σ"

    eta_scaled = scale * float(setting.schedule.at(case.steps))
    can_overshoot = rule.is_algorithm_1 or (rule.uses_step_size and spectrum.rank > spectrum.k)
    a_claim_chose_the_steps = any("schedule" in claim.brings for claim in case.claims)
    if eta_scaled <= theorem1_sharp.MONOTONE_LIMIT or not can_overshoot or a_claim_chose_the_steps:
        return

    suggested = 1 / scale
    plateau_over_eta = predictions.plateau(setting, 1.0)
    if plateau_over_eta > 0:
        suggested = min(suggested, SUGGESTED_PLATEAU / plateau_over_eta)
    result.notes.append(
        f"The steps are too large for these data: {symbol} = {number(eta_scaled)} at the end, and above 2 a step can "
        f"overshoot. Try schedule=constant schedule.eta={suggested:.1g}."
    )


def _warn_of_large_steps_on_batches(case: Case, result: CaseResult) -> None:
    """Add a note if Algorithm 1 overshoots even with no noise. Oja's rule then only nears the power method."""
    spectrum = case.setting.spectrum
    least = spectrum.eigenvalues[-1] if spectrum.rank == spectrum.d else 0.0
    eta_scaled = (spectrum.lambda_1 - least) * float(case.setting.schedule.at(case.steps))
    if case.problem.rule.is_algorithm_1 and eta_scaled > theorem1_sharp.MONOTONE_LIMIT:
        result.notes.append(
            f"The steps are too large for these data: η(λ₁ − λ_d) = {number(eta_scaled)} at the end, and above 2 a "
            f"step overshoots at any batch. Try schedule=constant schedule.eta={1 / spectrum.trace:.1g}."
        )


# ---- The exponential rate, under a constant step


class PromisedRate(NamedTuple):
    """A claim that promises a rate, the word for that rate in a label, and the rate's formula."""

    claim: RunClaim
    label: str
    rate: Callable[[Setting], float]


PROMISED_RATES = (
    PromisedRate(theorem1.THEOREM1, "paper's", theorem1.rate),
    PromisedRate(theorem1_sharp.THEOREM1_SHARP, "sharp", theorem1_sharp.rate),
    PromisedRate(theorem1_any_start.THEOREM1_ANY_START, "any-start", theorem1_any_start.rate),
)


def measure_rate(case: Case, result: CaseResult) -> Fit | None:
    """Fit the fall of ln(mean) in a step, and add it to `result`: alone, and over each predicted or promised rate.

    There is such a rate only on rank-k data under a constant step. Returns the fit, if one was made.
    """
    setting = case.setting
    if setting.spectrum.rank > setting.spectrum.k or not setting.schedule.is_constant:
        return None
    fit = exponential_rate(result.paths, case.problem.streams.generator("bootstrap"))
    if fit is None:
        result.notes.append(f"No rate is fitted in case {case.name}: the mean is reliable at too few steps.")
        return None
    result.measurements.append(Measurement.of(case.name, "rate", "rate", fit))

    def add_ratio(rate: float, *, source: str, label: str) -> None:
        if 0 < rate < math.inf:
            ratio = Measurement.of(case.name, f"rate_over_{source}", f"rate / {label} rate", fit.over(rate))
            result.measurements.append(ratio)

    predicted = math.nan
    if case.has_predictions:
        predicted = predictions.rank_k_rate(setting, setting.eta)
    result.record.predicted_rate = predicted
    add_ratio(predicted, source="predicted", label="predicted")
    for promised in PROMISED_RATES:
        if case.applies(promised.claim):
            add_ratio(promised.rate(setting), source=promised.claim.id, label=promised.label)

    _warn_of_an_early_fit(case, result, fit, late_rate=predicted)
    return fit


def _warn_of_an_early_fit(case: Case, result: CaseResult, fit: Fit, late_rate: float) -> None:
    """Add a note if, over the steps of the fit, the predicted mean itself does not yet fall at its late rate."""
    ends_of_fit = np.isin(result.paths.t, [fit.first, fit.last])
    log_first, log_last = np.log(result.curves["prediction"][ends_of_fit])
    early_rate = (log_first - log_last) / (fit.last - fit.first)
    if math.isfinite(early_rate) and abs(early_rate - late_rate) > TRANSIENT_SHARE * late_rate:
        result.notes.append(
            f"The rate of case {case.name} is fitted before the run settles, so it is not the late rate that is "
            f"predicted: the run is too short, or its mean becomes unreliable too soon. Over steps "
            f"{number(fit.first)} to {number(fit.last)} the prediction itself falls at "
            f"{number(early_rate / late_rate)} times its late rate."
        )


# ---- The 1/t regime, under the step c/(t + t₀)


def measure_regime(case: Case, result: CaseResult) -> None:
    """Fit the regime in which the mean is V/(t + t₀). Theory gives V, and the step at which the regime begins."""
    setting = case.setting
    if not setting.schedule.is_inverse_time:
        return
    V = predictions.limit_constant(setting, setting.c)
    settled = predictions.settling_step(setting)
    if V == 0 or math.isinf(setting.batch):
        result.notes.append(
            f"No 1/t regime is fitted in case {case.name}: these data have no noise at the solution."
        )
        return

    has_theory = case.has_predictions and setting.rows == setting.spectrum.k
    if not (has_theory and math.isfinite(settled)):
        result.notes.append(
            f"No 1/t regime is predicted for case {case.name}, so its slope is fitted over the last decade of "
            "t + t₀, which may still be in the transient."
        )
        last_decade_begins = max(1.0, (case.steps + setting.t0) / REGIME_SPAN - setting.t0)
        _fit_power_law(case, result, first_step=last_decade_begins)
        return

    result.record.V = V
    result.record.settled = settled
    fitted = _fit_power_law(case, result, first_step=settled, expected_slope=-1.0, expected_level=V)
    shows_a_decade = case.steps + setting.t0 >= REGIME_SPAN * (settled + setting.t0)
    if shows_a_decade:
        return
    regime = f"the 1/t regime, which begins near step {number(settled)}"
    if fitted:
        result.notes.append(f"Case {case.name} is too short to show a decade of {regime}.")
    else:
        result.notes.append(
            f"Case {case.name} is too short to reach {regime}. Its verdicts are on the transient alone."
        )


def _fit_power_law(
    case: Case,
    result: CaseResult,
    *,
    first_step: float,
    expected_slope: float | None = None,
    expected_level: float | None = None,
) -> bool:
    """Add the slope and the level of the mean from `first_step` on. Returns whether they could be fitted."""
    fits = power_law(result.paths, case.setting.t0, first_step, case.problem.streams.generator("bootstrap"))
    if fits is None:
        return False
    slope, level = fits
    result.measurements += [
        Measurement.of(case.name, "slope", "slope of ln mean in ln(t + t₀)", slope, expected_slope),
        Measurement.of(case.name, "level", "(t + t₀)·mean", level, expected_level),
    ]
    return True
