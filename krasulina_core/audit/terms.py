"""Terms and hypotheses that several statements of the appendix share (Tang 2019).

The paper's one-step bounds read  gain ≥ first-order gain − error term.  At a small η those two sides are nearly
equal whatever the constants, so the search takes  first-order gain − gain ≤ error term.  The ratio of these sides
is the share of the error term that is needed. `printed_gain` gives the paper's form back.
"""

import numpy as np

from ..theory import theorem2
from ..verification.claims import Hypothesis
from ..verification.setting import basin_radius
from .inequality import Printed, Range, Sides, all_of
from .instances import Numbers, Step, dot

# τ, such that W is in the basin Δ ≤ 1 − τ; and the exponent s of the supermartingales.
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
    """By how much the gain J falls short of its first-order term, 2η·gap·Δ(1 − Δ) + 2ηZ."""
    return 2 * step.eta * (least_drift(step) + noise) - gain


def printed_gain(
    step: Step, gap: str, error: tuple[str, Numbers], noise: tuple[str, Numbers] | None = None
) -> Printed:
    """A bound on the gain as the paper prints it: with a `noise` Z for each sample, or else for the mean."""
    promised = 2 * step.eta * (least_drift(step) + (noise[1] if noise else 0)) - error[1]
    right = f"2η·{gap}·Δ(1 − Δ){' + 2ηZ' if noise else ''} − {error[0]}", promised
    left = ("Δ − Δ⁺", step.gain) if noise else ("E[Δ − Δ⁺]", step.mean(step.gain))
    shown = {gap: step.gap, "C = kb + 2ηb² + η²b³": curvature(step), error[0]: error[1]}
    return Printed(left, "≥", right, shown | dict([noise] if noise else []))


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
