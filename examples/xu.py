"""Xu, He, De Sa, Mitliagkas and Ré, AISTATS 2018 (PMLR 84), Corollary 4: the mini-batch power method with momentum.

For all β with λ₂ ≤ 2√β < λ₁, and all δ and ε: after T steps with s samples each, Δ ≤ ε with probability 1 − 2δ.
"""

import math

import numpy as np
from numpy.typing import NDArray

from krasulina_core import BatchRule, Hypothesis, Range, Setting, TailBound

Array = NDArray[np.float64]
# The iterate w, and the one before it.
State = tuple[Array, Array]


class PowerWithMomentum(BatchRule):
    """Their Algorithm 1: w⁺ = Aw − βw⁻, and then both w⁺ and w are divided by ‖w⁺‖."""

    def __init__(self, beta: float) -> None:
        self.beta = beta

    def init(self, W: Array) -> State:
        return W, np.zeros_like(W)

    def step(self, state: State, A: Array, eta: float) -> State:
        w, before = state
        after = w @ A - self.beta * before
        length = np.linalg.norm(after)
        return after / length, w / length

    def basis(self, state: State) -> Array:
        return state[0]


def hypotheses(s: Setting) -> list[Hypothesis]:
    lambda_1 = s.spectrum.lambda_1
    return [
        Hypothesis("k = 1", s.spectrum.k, "==", 1),
        Hypothesis("k′ = 1", s.rows, "==", 1),
        Hypothesis("λ₁ ≤ 1", lambda_1, "<=", 1),
        Hypothesis("λ₂ ≤ 2√β", lambda_1 - s.spectrum.gap, "<=", 2 * math.sqrt(s.beta)),
        Hypothesis("2√β < λ₁", 2 * math.sqrt(s.beta), "<", lambda_1),
        Hypothesis("Δ⁰ ≤ 3/4", s.initial_distance, "<=", 0.75),
        Hypothesis("σ² < ∞", s.mean_square_deviation, "<", math.inf),
    ]


def printed_steps(s: Setting) -> float:
    """T = √β/√(λ₁² − 4β) · ln(32/(δε)). With cosh θ = λ₁/(2√β), the first factor is 1/(2 sinh θ)."""
    return math.sqrt(s.beta / (s.spectrum.lambda_1**2 - 4 * s.beta)) * math.log(32 / (s.delta * s.eps))


def repaired_steps(s: Setting) -> float:
    """T = ln(32/(δε))/θ. With no noise t steps shrink tan² by at least exp(tθ)/16, which makes it enough."""
    theta = math.acosh(s.spectrum.lambda_1 / (2 * math.sqrt(s.beta)))
    return math.log(32 / (s.delta * s.eps)) / theta


def corollary4(repaired: bool, erratum: bool = False) -> TailBound:
    """The corollary as printed, or with the `repaired` number of steps."""
    steps = repaired_steps if repaired else printed_steps

    def samples(s: Setting) -> float:
        """s = 256√d σ²T/((λ₁² − 4β)δε), and at least 1. Here σ² = E‖xxᵀ − Σ‖²."""
        noise = 256 * math.sqrt(s.spectrum.d) * s.mean_square_deviation * steps(s)
        return max(noise / ((s.spectrum.lambda_1**2 - 4 * s.beta) * s.delta * s.eps), 1)

    return TailBound(
        id="xu_repaired" if repaired else "xu",
        title=f"Xu et al.'s Corollary 4, {'with T repaired' if repaired else 'as printed'}",
        source="AISTATS 2018",
        statement=r"\mathbb{P}\left(\Delta^T > \varepsilon\right) \le 2 \delta",
        erratum=erratum,
        parameters={
            "beta": Range(1e-6, 0.25, unit=lambda s: s.spectrum.lambda_1**2),
            "eps": Range(1e-10, 0.9),
        },
        rule=lambda s: PowerWithMomentum(s.beta),
        schedule=lambda s: 1,  # The method has no step size.
        batch=samples,
        at=steps,
        hypotheses=hypotheses,
        threshold=lambda s, t: s.eps,
        probability=lambda s, t: 2 * s.delta,
    )
