"""Zhang and Balzano, AISTATS 2016 (PMLR 51), Theorem 3: the local convergence of GROUSE with the greedy step.

From Π cos²θᵢ ≥ ½, t ≥ 2k·ln(1/(ερ)) steps give Δᵗ ≤ ε with probability at least 1 − ρ. Here ρ is the run's δ.
"""

import numpy as np

from krasulina_core import Hypothesis, Setting, TailBound

# By default a run lasts until the theorem promises Δᵗ ≤ 1/FALL.
FALL = 1e9


def printed_hypotheses(setting: Setting) -> list[Hypothesis]:
    """Their Condition 1 without noise, and the start. The greedy step does not depend on the scale of the data."""
    return [
        Hypothesis("rank Σ = k", setting.spectrum.rank, "==", setting.spectrum.k),
        Hypothesis("k′ = k", setting.rows, "==", setting.spectrum.k),
        Hypothesis("λ₁ = λₖ", setting.spectrum.lambda_1, "==", setting.spectrum.lambda_k),
        Hypothesis("1 − Π cos²θ ≤ 1/2 at the start", setting.initial("determinant"), "<=", 0.5),
    ]


def isotropic_hypotheses(setting: Setting) -> list[Hypothesis]:
    """The proof uses E[xxᵀ/‖x‖²] = U/k. That follows from the printed hypotheses if all samples have one length."""
    return [
        *printed_hypotheses(setting),
        Hypothesis("all samples have one length: b = tr Σ", setting.b, "==", setting.spectrum.trace),
    ]


def theorem3(isotropic: bool, erratum: bool = False) -> TailBound:
    """The theorem as printed, or with the `isotropic` directions that its proof uses."""
    if isotropic:
        claim_id = "zhang_balzano_isotropic"
        version = "with isotropic directions"
        hypotheses = isotropic_hypotheses
    else:
        claim_id = "zhang_balzano"
        version = "as printed"
        hypotheses = printed_hypotheses
    return TailBound(
        id=claim_id,
        title=f"Zhang and Balzano's Theorem 3, {version}",
        source="AISTATS 2016",
        statement=r"\mathbb{P}\left(\Delta^t > e^{-t/(2k)} / \delta\right) \le \delta",
        erratum=erratum,
        algorithms=["grouse"],
        hypotheses=hypotheses,
        threshold=lambda setting, t: np.exp(-t / (2 * setting.spectrum.k)) / setting.delta,
        probability=lambda setting, t: setting.delta,
        horizon=lambda setting: 2 * setting.spectrum.k * np.log(FALL / setting.delta),
    )
