"""Huang, Niles-Weed and Ward, COLT 2021 (PMLR 134), Theorem 10, equation 13, at p = 2 and a constant step.

It bounds T = Σ tan²θᵢ under Oja's rule, on good events under which no tangent passes γ. The basin is such an event.
"""

import numpy as np
from numpy.typing import NDArray

from krasulina_core import Hypothesis, MeanBound, Setting


def epsilon(s: Setting) -> float:
    """ε = 2ηM(1 + γ), where M = √(b² + ‖Σ‖_F²) bounds the Frobenius norm of xxᵀ − Σ."""
    gamma = max(1.0, np.sqrt((1 - s.tau) / s.tau))
    return 2 * s.eta * np.hypot(s.b, s.spectrum.frobenius) * (1 + gamma)


def hypotheses(s: Setting) -> list[Hypothesis]:
    return [
        Hypothesis("k′ = k", s.rows, "==", s.spectrum.k),
        Hypothesis("Δ⁰ ≤ 1 − τ", s.initial_distance, "<=", 1 - s.tau),
        Hypothesis("max tan²θ ≤ 1 at the start", s.initial("largest_tangent"), "<=", 1),
        Hypothesis("ε ≤ 1/2", epsilon(s), "<=", 0.5),
        Hypothesis("ηλ₁ ≤ 1/2", s.eta * s.spectrum.lambda_1, "<=", 0.5),
        Hypothesis("2ε² ≤ η·gap/50", 2 * epsilon(s) ** 2, "<=", s.eta * s.spectrum.gap / 50),
    ]


def bound(s: Setting, t: NDArray[np.float64]) -> NDArray[np.float64]:
    transient = np.exp(-t * s.eta * s.spectrum.gap / 2) * s.initial("tangents")
    return transient + 10 * s.spectrum.k * epsilon(s) ** 2 * t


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
    horizon=lambda s: 10 / (s.eta * s.spectrum.gap),
)
