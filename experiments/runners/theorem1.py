"""The claims about a constant step on rank-k data, and the rate that is really reached."""

import math

import numpy as np

from krasulina_core.theory import predictions, theorem1, theorem1_any_start, theorem1_sharp
from krasulina_core.theory.registry import CONSTANT_STEP
from krasulina_core.verification.rates import TRANSIENT_SHARE, Fit, exponential_rate

from ..execution.case import Case
from ..store.outcome import CaseResult
from ..store.summary import Measurement
from ..wording import number
from .trajectories import Trajectories

PROMISED_RATES = (
    (theorem1.THEOREM1, "paper's", theorem1.rate),
    (theorem1_sharp.THEOREM1_SHARP, "sharp", theorem1_sharp.rate),
    (theorem1_any_start.THEOREM1_ANY_START, "any-start", theorem1_any_start.rate),
)


class Theorem1(Trajectories):
    claims = CONSTANT_STEP

    def measure(self, case: Case, result: CaseResult) -> None:
        measure_rate(case, result)


def measure_rate(case: Case, result: CaseResult) -> Fit | None:
    """The fall of ln(mean) in a step, alone and over each promised rate. Only rank-k data have one."""
    problem, setting = case.problem, case.setting
    if setting.spectrum.rank > setting.spectrum.k or math.isnan(setting.eta):
        return None
    if (fit := exponential_rate(result.paths, problem.streams.generator("bootstrap"))) is None:
        result.notes.append(f"No rate is fitted in case {case.name}: the mean is reliable at too few steps.")
        return None
    predicted = predictions.rank_k_rate(setting, setting.eta) if problem.rule.is_algorithm_1 else math.nan
    result.record.predicted_rate = predicted
    result.measurements.append(Measurement.of(case.name, "rate", "rate", fit))
    promises = [("predicted", "predicted", predicted)]
    promises += [
        (claim.id, whose, rate(setting)) for claim, whose, rate in PROMISED_RATES if case.applies(claim)
    ]
    for source, whose, rate in promises:
        if 0 < rate < math.inf:
            quantity, name = f"rate_over_{source}", f"rate / {whose} rate"
            result.measurements.append(Measurement.of(case.name, quantity, name, fit.over(rate)))

    first, last = np.log(result.curves["prediction"][np.isin(result.paths.t, [fit.first, fit.last])])
    so_far = (first - last) / (fit.last - fit.first)
    if math.isfinite(so_far) and abs(so_far - predicted) > TRANSIENT_SHARE * predicted:
        result.notes.append(
            f"The rate of case {case.name} is fitted before the run settles, so it is not the late rate that is "
            f"predicted: the run is too short, or its mean becomes unreliable too soon. Over steps {fit.first:,} to "
            f"{fit.last:,} the prediction itself falls at {number(so_far / predicted)} times its late rate."
        )
    return fit
