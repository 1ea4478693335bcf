"""Theorem 2 and Proposition 4, the paper's and the sharp ones, and the 1/t regime."""

import math

from krasulina_core.theory import predictions, theorem2, theorem2_sharp
from krasulina_core.verification.paths import Paths
from krasulina_core.verification.rates import power_law

from ..store.outcome import Outcome
from ..wording import number
from .case import Case
from .horizons import REGIME_SPAN, settled
from .judging import measurement
from .trajectories import Trajectories


class Theorem2(Trajectories):
    claims = (
        theorem2.THEOREM2,
        theorem2.PROPOSITION4,
        theorem2_sharp.THEOREM2_SHARP,
        theorem2_sharp.PROPOSITION4_SHARP,
    )

    def measure(self, outcome: Outcome, case: Case, paths: Paths) -> None:
        problem, setting = case.simulation.problem, case.setting
        if math.isnan(setting.c) or setting.rows > setting.spectrum.k or not problem.rule.is_algorithm_1:
            return
        level, first = predictions.limit_constant(problem.law, setting.c), settled(problem.law, setting)
        if math.isinf(first):
            why = "these data have no noise at the solution" if level == 0 else "none is predicted here"
            outcome.notes.append(f"No 1/t regime is fitted in case {case.name}: {why}.")
            return
        outcome.cases[case.name].summary.update(V=level, settled=first)
        span = (case.simulation.steps + setting.t0) / (first + setting.t0)
        fits = power_law(paths, setting.t0, first, problem.streams.generator("bootstrap"))
        if fits:
            outcome.measurements.append(
                measurement(case.name, "slope of ln mean in ln(t + t₀)", fits[0], -1.0)
            )
            outcome.measurements.append(measurement(case.name, "(t + t₀)·mean", fits[1], level))
        if span < REGIME_SPAN:
            outcome.notes.append(
                f"Case {case.name} is too short to {'show a decade of' if fits else 'reach'} the 1/t regime, "
                f"which begins near step {number(first)}. "
                + ("" if fits else "Its verdicts are on the transient alone.")
            )
