"""Zhang and Balzano, AISTATS 2016 (PMLR 51), Theorem 3: the local convergence of GROUSE with the greedy step.

From Π cos²θᵢ ≥ ½, t ≥ 2k·ln(1/(ερ)) steps give Δᵗ ≤ ε with probability at least 1 − ρ. Here ρ is the run's δ.
"""

import numpy as np

from krasulina_core import Hypothesis, Setting, TailBound


def printed_hypotheses(s: Setting) -> list[Hypothesis]:
    """Their Condition 1 without noise, and the start. The greedy step does not depend on the scale of the data."""
    return [
        Hypothesis("rank Σ = k", s.spectrum.rank, "==", s.spectrum.k),
        Hypothesis("k′ = k", s.rows, "==", s.spectrum.k),
        Hypothesis("λ₁ = λₖ", s.spectrum.lambda_1, "==", s.spectrum.lambda_k),
        Hypothesis("1 − Π cos²θ ≤ 1/2 at the start", s.initial("determinant"), "<=", 0.5),
    ]


def isotropic_hypotheses(s: Setting) -> list[Hypothesis]:
    """The proof uses E[xxᵀ/‖x‖²] = U/k. That follows from the printed hypotheses if all samples have one length."""
    return [
        *printed_hypotheses(s),
        Hypothesis("all samples have one length: b = tr Σ", s.b, "==", s.spectrum.trace),
    ]


def theorem3(isotropic: bool, erratum: bool = False) -> TailBound:
    return TailBound(
        id="zhang_balzano_isotropic" if isotropic else "zhang_balzano",
        title=f"Zhang and Balzano's Theorem 3, {'with isotropic directions' if isotropic else 'as printed'}",
        source="AISTATS 2016",
        statement=r"\mathbb{P}\left(\Delta^t > e^{-t/(2k)} / \delta\right) \le \delta",
        erratum=erratum,
        algorithms=["grouse"],
        hypotheses=isotropic_hypotheses if isotropic else printed_hypotheses,
        threshold=lambda s, t: np.exp(-t / (2 * s.spectrum.k)) / s.delta,
        probability=lambda s, t: s.delta,
        horizon=lambda s: 2 * s.spectrum.k * np.log(1e9 / s.delta),
    )
