"""Theorem 1 and Proposition 1 (Tang 2019, sections A and D): rank-k data and a constant step.

The appendix prints the step limit with 16 in Proposition 1, and with 8 in its proof and in section D. This is
the version with 16 and Δ⁰ ≤ (1 − τ)/2, which the proof supports. The other follows from `theorem1_sharp`.
"""

import math

import numpy as np

from ..arrays import Floats
from ..schedules import Constant
from ..verification.claims import Hypothesis
from ..verification.means import MeanBound
from ..verification.options import Suggested
from ..verification.probabilities import EscapeBound
from ..verification.setting import ALGORITHM_1, Setting, basin_radius
from . import hypotheses as shared

# The paper's limit on ηb.
SMALL_STEP = math.sqrt(2) - 1
# By default a run lasts until the bound has fallen by this factor.
FALL = 1e3


def largest_step(setting: Setting) -> float:
    """min{ (√2 − 1)/b,  λₖτ/(λ₁b(k + 3)),  2λₖτ/(16L(b + F)²/(1 − τ) + b(k + 1)λ₁) }."""
    spectrum = setting.spectrum
    contraction = spectrum.lambda_k * setting.tau / (spectrum.lambda_1 * setting.b * (spectrum.k + 3))
    return min(contraction, largest_safe_step(setting))


def largest_safe_step(setting: Setting) -> float:
    """The lesser of the first and last limits in `largest_step`, which are all that Proposition 1 asks for."""
    spectrum = setting.spectrum
    b = setting.b
    noise = 16 * setting.log_confidence * (b + spectrum.frobenius) ** 2 / basin_radius(setting.tau)
    curvature = b * (spectrum.k + 1) * spectrum.lambda_1
    return min(SMALL_STEP / b, 2 * spectrum.lambda_k * setting.tau / (noise + curvature))


def rate(setting: Setting) -> float:
    """The promised fall of ln E Δᵗ in one step: ητλₖ."""
    return setting.eta * setting.tau * setting.spectrum.lambda_k


def bound(setting: Setting, t: Floats) -> Floats:
    """exp(−tητλₖ)/(1 − δ)."""
    return np.exp(-t * rate(setting)) / (1 - setting.delta)


def _hypotheses(setting: Setting, step_limit: float) -> list[Hypothesis]:
    return [
        shared.rank_k(setting),
        *shared.single_samples(setting),
        shared.bounded(setting),
        shared.start_condition(setting),
        shared.constant_step(setting),
        Hypothesis("η ≤ the paper's largest step", setting.eta, "<=", step_limit),
    ]


THEOREM1 = MeanBound(
    id="theorem1",
    title="Theorem 1: exponential convergence on rank-k data",
    source="sections A and D",
    statement=r"\mathbb{E}[\Delta^t \mid G_t] \le \frac{\exp(-t \eta \tau \lambda_k)}{1 - \delta}",
    algorithms=ALGORITHM_1,
    hypotheses=lambda setting: _hypotheses(setting, largest_step(setting)),
    bound=bound,
    starts="given",
    conditional=True,
    schedule=Suggested(lambda setting: Constant(largest_step(setting))),
    horizon=lambda setting: math.log(FALL) / rate(setting),
)

PROPOSITION1 = EscapeBound(
    id="proposition1",
    title="Proposition 1: the iterates stay in the basin",
    source="sections A.3 and B",
    statement=r"\mathbb{P}(G_t^c) \le \delta",
    algorithms=ALGORITHM_1,
    hypotheses=lambda setting: _hypotheses(setting, largest_safe_step(setting)),
    bound=lambda setting: setting.delta,
)
