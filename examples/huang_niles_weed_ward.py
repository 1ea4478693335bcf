"""Huang, Niles-Weed and Ward, COLT 2021 (PMLR 134), Theorem 10, equation 13, at p = 2 and a constant step.

It bounds T = Σ tan²θᵢ under Oja's rule, on good events under which no tangent passes γ. The basin is such an event.
"""

import math

import numpy as np
from numpy.typing import NDArray

from krasulina_core import Hypothesis, MeanBound, Setting


def M(setting: Setting) -> float:
    """Assumption 2's bound on √(σ₁² + … + σₖ²), where σ₁ ≥ σ₂ ≥ … are the singular values of xxᵀ − Σ.

    For k = 1 this is the least M that the paper allows, if the law gives its `deviation`. Otherwise it is a larger
    one, which the paper allows too, but which tests the theorem less sharply.
    """
    eigenvalues = setting.spectrum.eigenvalues
    largest = setting.deviation
    if np.isnan(largest):
        largest = max(setting.b - eigenvalues[-1], eigenvalues[0])
    # xxᵀ has rank 1, so σᵢ₊₁ ≤ λᵢ.
    others = np.minimum(largest, eigenvalues[: setting.spectrum.k - 1])
    return math.hypot(largest, *others)


def epsilon(setting: Setting) -> float:
    """ε = 2ηM(1 + γ)."""
    # In the basin no tangent passes √((1 − τ)/τ).
    gamma = max(1.0, np.sqrt((1 - setting.tau) / setting.tau))
    return 2 * setting.eta * M(setting) * (1 + gamma)


def hypotheses(setting: Setting) -> list[Hypothesis]:
    return [
        Hypothesis("k′ = k", setting.rows, "==", setting.spectrum.k),
        Hypothesis("Δ⁰ ≤ 1 − τ", setting.initial_distance, "<=", 1 - setting.tau),
        Hypothesis("max tan²θ ≤ 1 at the start", setting.initial("largest_tangent"), "<=", 1),
        Hypothesis("ε ≤ 1/2", epsilon(setting), "<=", 0.5),
        Hypothesis("ηλ₁ ≤ 1/2", setting.eta * setting.spectrum.lambda_1, "<=", 0.5),
        Hypothesis(
            "2ε² ≤ η·gap/50", 2 * epsilon(setting) ** 2, "<=", setting.eta * setting.spectrum.gap / 50
        ),
    ]


def bound(setting: Setting, t: NDArray[np.float64]) -> NDArray[np.float64]:
    transient = np.exp(-t * setting.eta * setting.spectrum.gap / 2) * setting.initial("tangents")
    noise = 10 * setting.spectrum.k * epsilon(setting) ** 2 * t
    return transient + noise


theorem10 = MeanBound(
    id="huang_niles_weed_ward",
    title="Huang, Niles-Weed and Ward's Theorem 10",
    source="COLT 2021",
    statement=r"\mathbb{E}[T^t 1_{G_t}] \le e^{-t \eta \, \mathrm{gap} / 2} \, T^0 + 10 k \varepsilon^2 t",
    algorithms=["oja"],
    hypotheses=hypotheses,
    metric="tangents",
    indicator=True,
    bound=bound,
    # Long enough for the transient to fall by the factor e⁵.
    horizon=lambda setting: 10 / (setting.eta * setting.spectrum.gap),
)
