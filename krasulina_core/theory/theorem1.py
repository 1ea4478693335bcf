"""Theorem 1 and Proposition 1 (Tang 2019, sections A and D): rank-k data and a constant step.

The appendix prints the step limit with 16 in Proposition 1, and with 8 in its proof and in section D. This is
the version with 16 and Δ⁰ ≤ (1 − τ)/2, which the proof supports. The other follows from `theorem1_sharp`.
"""

import math

import numpy as np

from ..arrays import Floats
from . import hypotheses as shared
from .claims import EscapeBound, Hypothesis, MeanBound
from .setting import Conditions, Setting, basin_radius

SMALL_STEP = math.sqrt(2) - 1


def largest_step(given: Conditions) -> float:
    """min{ (√2 − 1)/b,  λₖτ/(λ₁b(k + 3)),  2λₖτ/(16L(b + F)²/(1 − τ) + b(k + 1)λ₁) }."""
    spectrum = given.spectrum
    contraction = spectrum.lambda_k * given.tau / (spectrum.lambda_1 * given.b * (spectrum.k + 3))
    return min(contraction, largest_safe_step(given))


def largest_safe_step(given: Conditions) -> float:
    """The two of those three limits that Proposition 1 asks for."""
    spectrum, b = given.spectrum, given.b
    noise = 16 * given.log_confidence * (b + spectrum.frobenius) ** 2 / basin_radius(given.tau)
    curvature = b * (spectrum.k + 1) * spectrum.lambda_1
    return min(SMALL_STEP / b, 2 * spectrum.lambda_k * given.tau / (noise + curvature))


def rate(setting: Setting) -> float:
    """The promised fall of ln E Δᵗ in one step: ητλₖ."""
    return setting.eta * setting.tau * setting.spectrum.lambda_k


def bound(setting: Setting, t: Floats) -> Floats:
    return np.exp(-t * rate(setting)) / (1 - setting.delta)


def _hypotheses(setting: Setting, step_limit: float) -> list[Hypothesis]:
    return [
        shared.rank_k(setting),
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
    hypotheses=lambda setting: _hypotheses(setting, largest_step(setting)),
    bound=bound,
    conditional=True,
)

PROPOSITION1 = EscapeBound(
    id="proposition1",
    title="Proposition 1: the iterates stay in the basin",
    source="sections A.3 and B",
    statement=r"\mathbb{P}(G_t^c) \le \delta",
    hypotheses=lambda setting: _hypotheses(setting, largest_safe_step(setting)),
    bound=lambda setting: setting.delta,
)
