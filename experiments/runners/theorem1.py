"""Theorem 1 and Proposition 1, the paper's and the sharp ones, and the rate that is really reached."""

import math

from krasulina_core.theory import predictions, theorem1, theorem1_sharp
from krasulina_core.verification.paths import Paths
from krasulina_core.verification.rates import Fit, exponential_rate

from ..store.outcome import Outcome
from .case import Case
from .judging import measurement
from .trajectories import Trajectories

CLAIMS = (
    theorem1.THEOREM1,
    theorem1.PROPOSITION1,
    theorem1_sharp.THEOREM1_SHARP,
    theorem1_sharp.PROPOSITION1_SHARP,
)


class Theorem1(Trajectories):
    claims = CLAIMS

    def measure(self, outcome: Outcome, case: Case, paths: Paths) -> None:
        measure_rate(outcome, case, paths)


def measure_rate(outcome: Outcome, case: Case, paths: Paths) -> Fit | None:
    """The fall of ln(mean) in a step, alone and over each promised rate. Only rank-k data have one."""
    problem, setting = case.simulation.problem, case.setting
    if setting.spectrum.rank > setting.spectrum.k or math.isnan(setting.eta):
        return None
    if (fit := exponential_rate(paths, problem.streams.generator("bootstrap"))) is None:
        outcome.notes.append(f"No rate is fitted in case {case.name}: the mean is reliable at too few steps.")
        return None
    predicted = predictions.rank_k_rate(problem.law, setting.eta) if problem.rule.is_algorithm_1 else math.nan
    outcome.cases[case.name].summary["predicted_rate"] = predicted
    outcome.measurements.append(measurement(case.name, "rate", fit))
    promises = {"rate / predicted rate": predicted}
    if case.applies(theorem1.THEOREM1):
        promises["rate / paper's rate"] = theorem1.rate(setting)
    if case.applies(theorem1_sharp.THEOREM1_SHARP):
        promises["rate / sharp rate"] = theorem1_sharp.rate(setting)
    for name, rate in promises.items():
        if 0 < rate < math.inf:
            outcome.measurements.append(measurement(case.name, name, fit.over(rate)))
    return fit
