"""The claims about a decaying step, and the 1/t regime."""

import math

from krasulina_core.theory import predictions
from krasulina_core.theory.registry import DECAYING_STEP
from krasulina_core.theory.theorem2 import REGIME_SPAN
from krasulina_core.verification.rates import power_law

from ..execution.case import Case
from ..store.outcome import CaseResult
from ..store.summary import Measurement
from ..wording import number
from .trajectories import Trajectories


class Theorem2(Trajectories):
    claims = DECAYING_STEP

    def measure(self, case: Case, result: CaseResult) -> None:
        setting = case.setting
        if math.isnan(setting.c):
            return
        level, first = predictions.limit_constant(setting, setting.c), predictions.settling_step(setting)
        if level == 0:
            result.notes.append(
                f"No 1/t regime is fitted in case {case.name}: these data have no noise at the solution."
            )
            return
        has_theory = case.problem.rule.is_algorithm_1 and setting.rows == setting.spectrum.k
        predicted = has_theory and math.isfinite(first)
        if predicted:
            result.record.V, result.record.settled = level, first
        else:
            first = max(1.0, (case.steps + setting.t0) / REGIME_SPAN - setting.t0)
            result.notes.append(
                f"No 1/t regime is predicted for case {case.name}, so its slope is fitted over the last decade of "
                "t + t₀, which may still be in the transient."
            )
        if fits := power_law(result.paths, setting.t0, first, case.problem.streams.generator("bootstrap")):
            slope, product = (-1.0, level) if predicted else (None, None)
            result.measurements += [
                Measurement.of(case.name, "slope", "slope of ln mean in ln(t + t₀)", fits[0], slope),
                Measurement.of(case.name, "level", "(t + t₀)·mean", fits[1], product),
            ]
        if predicted and case.steps + setting.t0 < REGIME_SPAN * (first + setting.t0):
            result.notes.append(
                f"Case {case.name} is too short to {'show a decade of' if fits else 'reach'} the 1/t regime, "
                f"which begins near step {number(first)}."
                + ("" if fits else " Its verdicts are on the transient alone.")
            )
