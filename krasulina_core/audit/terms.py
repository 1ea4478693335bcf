"""Terms and hypotheses that several statements of the appendix share (Tang 2019).

A one-step bound is written as `shortfall ≤ allowance`: how far the step falls short of its first-order
promise, against the error term that the paper allows. The ratio of those two is the share of the error term
that is needed; the ratio of the printed sides would be 1 for any small η, whatever the constants.
"""

import numpy as np

from ..theory import theorem2
from ..verification.claims import Hypothesis
from ..verification.setting import basin_radius
from .inequality import Range, Sides, all_of
from .instances import Numbers, Step, dot

BASINS = Range(0.05, 1, unit=lambda step: 1 - step.distance)
EXPONENTS = Range(1e-3, 1e5)


def in_basin(step: Step) -> list[Hypothesis]:
    return [*proper_tau(step), Hypothesis("Δ ≤ 1 − τ", step.distance, "<=", basin_radius(step["tau"]))]


def proper_tau(step: Step) -> list[Hypothesis]:
    return [Hypothesis("τ > 0", step["tau"], ">", 0), Hypothesis("τ < 1", step["tau"], "<", 1)]


def curvature(step: Step) -> Numbers:
    """C, at this step's η."""
    return theorem2.curvature(step.k, step.b, step.eta)


def least_drift(step: Step) -> Numbers:
    """gap·Δ(1 − Δ). On rank-k data the gap is λₖ."""
    return step.gap * step.distance * (1 - step.distance)


def shortfall(step: Step, noise: Numbers, gain: Numbers) -> Numbers:
    """2η·gap·Δ(1 − Δ) + 2ηZ − J."""
    return 2 * step.eta * (least_drift(step) + noise) - gain


def noise_limit(step: Step) -> Numbers:
    """2(b + F)√Δ, the paper's bound on |Z|."""
    return 2 * (step.b + step.frobenius) * np.sqrt(step.distance)


def residual_variance(step: Step) -> Numbers:
    """tr Σ(I − P), as E‖r‖²: a difference of traces can round below 0 and fake a violation."""
    return step.mean(dot(step.r, step.r))


def soft_rise(step: Step, s: Numbers) -> Numbers:
    """ln(E exp(sΔᵗ⁺¹))/s − Δᵗ, with no overflow at a large s and no cancellation at a small one."""
    least = step.gain.min(axis=1, keepdims=True)
    return np.log1p(step.mean(np.expm1(s * (least - step.gain)))) / s - least


def drift_lemma(step: Step) -> Sides:
    """Both parts of Lemmas 3 and 6: Γ = 0 at the solution, and Γ ≥ gap·Δ(1 − Δ)."""
    return all_of((np.where(step.distance == 0, abs(step.drift), 0), 0), (least_drift(step), step.drift))
