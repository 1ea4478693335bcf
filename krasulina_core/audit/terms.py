"""Terms and hypotheses that several statements of the appendix share (Tang 2019).

J = Δ − Δ⁺ is the gain of a step, Γ = E g its drift, F = ‖Σ‖_F, and Z a noise term of mean 0. The paper bounds J in
two versions: V1 bounds its mean, and V2 bounds it for each sample. Both read

    gain ≥ first-order gain − error term.

At a small η those two sides are nearly equal whatever the constants, so their ratio would say nothing. The search
therefore takes

    first-order gain − gain ≤ error term,

whose left side is the `shortfall`. The ratio of these sides is the share of the error term that is needed.
`printed_gain` gives the paper's form back.
"""

import numpy as np

from ..theory import theorem2
from ..verification.claims import Hypothesis
from ..verification.ranges import Range
from ..verification.setting import basin_radius
from .inequality import Printed, Sides, Term, all_of
from .instances import Numbers, Step, dot

# The values of τ for which W is in the basin Δ ≤ 1 − τ.
BASINS = Range(0.05, 1, unit=lambda step: 1 - step.distance)
# The exponent s of a supermartingale exp(sΔ).
EXPONENTS = Range(1e-3, 1e5)


def proper_tau(step: Step) -> list[Hypothesis]:
    """The hypotheses 0 < τ < 1."""
    return [Hypothesis("τ > 0", step["tau"], ">", 0), Hypothesis("τ < 1", step["tau"], "<", 1)]


def in_basin(step: Step) -> list[Hypothesis]:
    """The hypotheses that τ is proper, and that W is in its basin."""
    return [*proper_tau(step), Hypothesis("Δ ≤ 1 − τ", step.distance, "<=", basin_radius(step["tau"]))]


def curvature(step: Step) -> Numbers:
    """The paper's constant C = kb + 2ηb² + η²b³, at this step's η."""
    return theorem2.curvature(step.k, step.b, step.eta)


def least_drift(step: Step) -> Numbers:
    """gap·Δ(1 − Δ), the paper's lower bound on Γ. On rank-k data the gap is λₖ."""
    return step.gap * step.distance * (1 - step.distance)


def noise_limit(step: Step) -> Numbers:
    """2(b + F)√Δ, the paper's bound on |Z|."""
    return 2 * (step.b + step.frobenius) * np.sqrt(step.distance)


def residual_variance(step: Step) -> Numbers:
    """tr Σ(I − P), computed as E‖r‖²: a difference of traces can round below 0 and fake a violation."""
    return step.mean(dot(step.r, step.r))


def first_order_gain(step: Step, noise: Numbers) -> Numbers:
    """2η·gap·Δ(1 − Δ) + 2ηZ, where Z is the `noise`."""
    return 2 * step.eta * (least_drift(step) + noise)


def shortfall(step: Step, noise: Numbers) -> Numbers:
    """By how much the gain on each sample falls short of its first-order term: the left side of V2."""
    return first_order_gain(step, noise) - step.gain


def mean_shortfall(step: Step) -> Numbers:
    """By how much the mean gain falls short of its first-order term: the left side of V1."""
    return first_order_gain(step, noise=0) - step.mean(step.gain)


def printed_gain(step: Step, gap_symbol: str, error: Term, noise: Term | None = None) -> Printed:
    """A bound on the gain as the paper prints it: V2 if a `noise` is given, and otherwise V1."""
    drift_formula = f"2η·{gap_symbol}·Δ(1 − Δ)"
    shown = [Term(gap_symbol, step.gap), Term("C = kb + 2ηb² + η²b³", curvature(step)), error]
    if noise is None:
        gain = Term("E[Δ − Δ⁺]", step.mean(step.gain))
        first_order = Term(drift_formula, first_order_gain(step, noise=0))
    else:
        gain = Term("Δ − Δ⁺", step.gain)
        first_order = Term(f"{drift_formula} + 2ηZ", first_order_gain(step, noise.value))
        shown.append(noise)
    promised = Term(f"{first_order.formula} − {error.formula}", first_order.value - error.value)
    return Printed(gain, "≥", promised, terms=shown)


def exponential_rise(step: Step, s: Numbers) -> Numbers:
    """ln(E exp(sΔ⁺))/s − Δ, the rise of Δ as the supermartingale exp(sΔ) sees it.

    Taking out the least gain avoids overflow at a large s, and `expm1` and `log1p` avoid cancellation at a small one.
    """
    least_gain = step.gain.min(axis=1, keepdims=True)
    mean_minus_one = step.mean(np.expm1(s * (least_gain - step.gain)))
    return np.log1p(mean_minus_one) / s - least_gain


def drift_lemma(step: Step) -> Sides:
    """Both parts of Lemmas 3 and 6: Γ = 0 at the solution, and Γ ≥ gap·Δ(1 − Δ)."""
    drift_at_solution = np.where(step.distance == 0, abs(step.drift), 0)
    return all_of((drift_at_solution, 0), (least_drift(step), step.drift))
