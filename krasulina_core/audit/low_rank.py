"""The statements behind Theorem 1, which is about data of rank k (Tang 2019, sections A to C).

terms.py explains the symbols, and why the bounds on the gain are rearranged. For each statement that is marked as an
erratum, docs/findings.md gives a counterexample and a repair.
"""

import numpy as np

from ..theory import theorem1
from ..verification.claims import Hypothesis
from ..verification.ranges import Range
from ..verification.setting import basin_radius
from . import terms
from .inequality import Printed, Sides, StepInequality, Term, all_of, step_sizes
from .instances import Numbers, Step, dot, total

# The two terms of the bounds on the gain, as they are written in the statements.
_DRIFT_LATEX = r"2 \eta \lambda_k \Delta (1 - \Delta)"
_ERROR_LATEX = r"\eta^2 C \lambda_1 \Delta"


def _error_term(step: Step) -> Numbers:
    """η²Cλ₁Δ, the error term of Proposition 2."""
    return step.eta**2 * terms.curvature(step) * step.lambda_1 * step.distance


def _printed_gain(step: Step, noise: Term | None = None) -> Printed:
    """Proposition 2 as it is printed: V2 if a `noise` is given, and otherwise V1."""
    return terms.printed_gain(step, gap_symbol="λₖ", error=Term("η²Cλ₁Δ", _error_term(step)), noise=noise)


def _noise_of_the_proof(step: Step) -> Numbers:
    """Z = 2(g − Γ), the noise term that the proof of Proposition 2 chooses."""
    return 2 * (step.g - step.drift)


def _weighted_drift(step: Step) -> Numbers:
    """Σ λᵢ(1 − uᵢᵀPuᵢ)(1 − Δ) over i ≤ k, the bound on Γ that the proof of Lemma 3 reaches first."""
    # I − P is a projector, so 1 − uᵢᵀPuᵢ is the squared length of its row i.
    missed_shares = dot(step.missed, step.missed)
    return total(step.eigenvalues[:, : step.k] * missed_shares) * (1 - step.distance)


def _lemma1(step: Step) -> Sides:
    """The statement in logarithms and divided by s, with only the terms in η² left on the right."""
    s = step["s"]
    contraction = 2 * step.eta * step.lambda_k * step["tau"] * step.distance
    hoeffding = 2 * s * step.eta**2 * terms.noise_limit(step) ** 2
    return terms.exponential_rise(step, s) + contraction, _error_term(step) + hoeffding


LEMMA1 = StepInequality(
    id="lemma1",
    title="Lemma 1: the supermartingale, with |Z| read as its bound",
    source="sections A.2 and B.1",
    statement=(
        r"\mathbb{E}\, e^{s \Delta^{+}} \le \exp\left(s \Delta (1 - 2 \eta \lambda_k \tau"
        r" + \eta^2 C \lambda_1) + 8 s^2 \eta^2 (b + F)^2 \Delta\right)"
    ),
    rank_k=True,
    parameters={"eta": step_sizes(), "tau": terms.BASINS, "s": terms.EXPONENTS},
    hypotheses=terms.in_basin,
    sides=_lemma1,
)

PROPOSITION2_V1 = StepInequality(
    id="proposition2_v1",
    title="Proposition 2 (V1): the mean gain of a step",
    source="sections A.4 and C",
    statement=rf"\mathbb{{E}}[\Delta - \Delta^{{+}}] \ge {_DRIFT_LATEX} - {_ERROR_LATEX}",
    rank_k=True,
    sides=lambda step: (terms.mean_shortfall(step), _error_term(step)),
    printed=_printed_gain,
)


def _proposition2_v2(step: Step) -> Sides:
    """V2 says that some Z will do. This Z turns V2 into V1, and must then be within its limit."""
    witness = (step.gain - step.mean(step.gain)) / (2 * step.eta)
    noise_bound = abs(witness), terms.noise_limit(step)
    gain_bound = terms.shortfall(step, witness), _error_term(step)
    return all_of(noise_bound, gain_bound)


PROPOSITION2_V2 = StepInequality(
    id="proposition2_v2",
    title="Proposition 2 (V2), with the witness Z = (J − E J)/(2η)",
    source="sections A.4 and C",
    statement=(
        rf"J = \Delta - \Delta^{{+}} \ge {_DRIFT_LATEX} + 2 \eta Z - {_ERROR_LATEX},"
        r" \quad |Z| \le 2 (b + F) \sqrt{\Delta}"
    ),
    rank_k=True,
    sides=_proposition2_v2,
)


def _lemma2(step: Step) -> Sides:
    """The statement as 1 − λ_min((W⁺W⁺ᵀ)⁻¹) ≤ q, in a form that needs no eigenvalue solver.

    M = W⁺W⁺ᵀ − I has rank one, so λ₁(M) = ‖M‖_F. The least eigenvalue of (I + M)⁻¹ is then 1/(1 + λ₁(M)).
    """
    # W⁺ = W + η·s·rᵀ for each atom, before its rows are orthonormalised. Its shape is (n, atoms, k′, d).
    updated = step.W[:, None] + step.eta[..., None, None] * step.s[..., :, None] * step.r[..., None, :]
    M = updated @ updated.mT - np.eye(step.rows, dtype=int)
    largest_eigenvalue = np.sqrt((M**2).sum(axis=(2, 3)))
    return largest_eigenvalue / (1 + largest_eigenvalue), step.q


LEMMA2 = StepInequality(
    id="lemma2",
    title="Lemma 2: the inverse of the Gram matrix",
    source="sections A.4 and C.1",
    statement=r"\left(W^{+} W^{+\top}\right)^{-1} \succeq (1 - \eta^2 \|r\|^2 \|s\|^2) I",
    sides=_lemma2,
)

LEMMA3 = StepInequality(
    id="lemma3",
    title="Lemma 3: the drift on rank-k data",
    source="sections A.4 and C.1",
    statement=r"\Gamma \ge \lambda_k \Delta (1 - \Delta), \quad \Delta = 0 \Rightarrow \Gamma = 0",
    rank_k=True,
    parameters={},
    sides=terms.drift_lemma,
)

EQ_B3 = StepInequality(
    id="eq_b3",
    title="Equation (B.3): the constant C at a small step",
    source="section B",
    statement=r"C = k b + 2 \eta b^2 + \eta^2 b^3 \le b (k + 1)",
    parameters={"eta": step_sizes(theorem1.SMALL_STEP)},
    hypotheses=lambda step: [Hypothesis("ηb ≤ √2 − 1", step.eta * step.b, "<=", theorem1.SMALL_STEP)],
    sides=lambda step: (terms.curvature(step), step.b * (step.k + 1)),
)


def _proposition1_hypotheses(step: Step) -> list[Hypothesis]:
    # Proposition 1 limits η more strictly than its proof does in (B.2), so a counterexample meets both limits.
    limit = step.apply(theorem1.largest_safe_step)
    return [
        *terms.in_basin(step),
        Hypothesis("δ < 1", step["delta"], "<", 1),
        Hypothesis("η ≤ the paper's largest step", step.eta, "<=", limit),
    ]


def _proposition1_exponent(step: Step) -> Numbers:
    """s = ln(1/δ)/(1 − τ), the exponent that the proof chooses."""
    return -np.log(step["delta"]) / basin_radius(step["tau"])


def _proposition1_last_step(step: Step) -> Sides:
    s = _proposition1_exponent(step)
    # ln(E exp(sΔ¹))/s. The ratio is taken inside one exponential, since each of its parts may overflow.
    level = step.distance + terms.exponential_rise(step, s)
    return np.exp(s * (level - basin_radius(step["tau"]))), step["delta"]


def _printed_proposition1_last_step(step: Step) -> Printed:
    ratio, delta = _proposition1_last_step(step)
    shown = [
        Term("s = ln(1/δ)/(1 − τ)", _proposition1_exponent(step)),
        Term("E Δ¹", step.mean(step.next_distance)),
    ]
    return Printed(Term("E exp(sΔ¹)/exp(s(1 − τ))", ratio), "≤", Term("δ", delta), terms=shown)


PROPOSITION1_LAST_STEP = StepInequality(
    id="proposition1_last_step",
    title="Proof of Proposition 1: the last step",
    source="section B",
    statement=(
        r"\frac{\mathbb{E}\, e^{s \Delta^1}}{e^{s (1 - \tau)}} \le \delta,"
        r" \quad s = \frac{\ln(1/\delta)}{1 - \tau}"
    ),
    rank_k=True,
    parameters={
        "tau": terms.BASINS,
        "delta": Range(0.01, 0.9),
        "eta": Range(0.01, 1, unit=lambda step: step.apply(theorem1.largest_safe_step)),
    },
    hypotheses=_proposition1_hypotheses,
    sides=_proposition1_last_step,
    printed=_printed_proposition1_last_step,
    erratum=True,
)


def _eq_c5(step: Step) -> Sides:
    """Rearranged as the other bounds on the gain are: first-order gain − gain ≤ error term."""
    # The overlap is tr(U W⁺ᵀW⁺), before the rows are orthonormalised.
    growth = 2 * step.eta * step.g + step.eta**2 * dot(step.s, step.s) * step.through_u(step.r, step.r)
    overlap = step.k - step.distance + growth
    first_order_gain = 2 * step.eta * _weighted_drift(step)
    return first_order_gain - step.mean(step.gain), step.mean(step.q * overlap)


EQ_C5 = StepInequality(
    id="eq_c5",
    title="Equation (C.5): the mean gain, before its terms are bounded",
    source="section C",
    statement=(
        r"\mathbb{E}[\Delta - \Delta^{+}] \ge 2 \eta \sum_{i \le k} \lambda_i (1 - u_i^\top P u_i)"
        r" (1 - \Delta) - \mathbb{E}\left[\eta^2 \|r\|^2 \|s\|^2 \, \mathrm{tr}(U W^{+\top} W^{+})\right]"
    ),
    rank_k=True,
    sides=_eq_c5,
)


def _eq_c6(step: Step) -> Sides:
    variance = terms.residual_variance(step)
    lower_bound = step.lambda_k * step.distance, variance
    upper_bound = variance, step.lambda_1 * step.distance
    return all_of(lower_bound, upper_bound)


EQ_C6 = StepInequality(
    id="eq_c6",
    title="Equation (C.6): the variance of the residual",
    source="section C",
    statement=r"\lambda_k \Delta \le \mathrm{tr}\, \Sigma (I - P) \le \lambda_1 \Delta",
    rank_k=True,
    parameters={},
    sides=_eq_c6,
)

PROPOSITION2_V2_PRINTED_Z = StepInequality(
    id="proposition2_v2_printed_z",
    title="Proposition 2 (V2) and (B.4), with the proof's Z",
    source="sections B.1 and C",
    statement=rf"\Delta - \Delta^{{+}} \ge {_DRIFT_LATEX} + 2 \eta Z - {_ERROR_LATEX}, \quad Z = 2 (g - \Gamma)",
    rank_k=True,
    sides=lambda step: (terms.shortfall(step, _noise_of_the_proof(step)), _error_term(step)),
    printed=lambda step: _printed_gain(step, Term("Z = 2(g − Γ)", _noise_of_the_proof(step))),
    erratum=True,
)

Z_BOUND = StepInequality(
    id="z_bound",
    title="The bound on the proof's Z",
    source="sections C and H",
    statement=r"|2 (g - \Gamma)| \le 2 (b + F) \sqrt{\Delta}",
    parameters={},
    sides=lambda step: (abs(_noise_of_the_proof(step)), terms.noise_limit(step)),
)

LEMMA3_LAST_STEP = StepInequality(
    id="lemma3_last_step",
    title="Proof of Lemma 3: the last step",
    source="sections C and C.1",
    statement=r"\sum_{i \le k} \lambda_i (1 - u_i^\top P u_i) (1 - \Delta) \ge \lambda_k \Delta (1 - \Delta)",
    rank_k=True,
    parameters={},
    sides=lambda step: (terms.least_drift(step), _weighted_drift(step)),
    printed=lambda step: Printed(
        left=Term("Σᵢ λᵢ(1 − uᵢᵀPuᵢ)(1 − Δ)", _weighted_drift(step)),
        relation="≥",
        right=Term("λₖΔ(1 − Δ)", terms.least_drift(step)),
    ),
    erratum=True,
)
