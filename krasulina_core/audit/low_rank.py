"""The statements behind Theorem 1 (Tang 2019, sections A to C)."""

import numpy as np

from ..theory import theorem1
from ..verification.claims import Hypothesis
from ..verification.setting import basin_radius
from . import terms
from .inequality import Printed, Range, Sides, StepInequality, all_of, step_sizes
from .instances import Numbers, Step, dot, total

_PROMISE = r"2 \eta \lambda_k \Delta (1 - \Delta)"
_ALLOWANCE = r"\eta^2 C \lambda_1 \Delta"


def _allowance(step: Step) -> Numbers:
    return step.eta**2 * terms.curvature(step) * step.lambda_1 * step.distance


def _printed_gain(step: Step, noise: tuple[str, Numbers] | None = None) -> Printed:
    return terms.printed_gain(step, "λₖ", ("η²Cλ₁Δ", _allowance(step)), noise)


def _printed_noise(step: Step) -> Numbers:
    return 2 * (step.g - step.drift)


def _weighted_drift(step: Step) -> Numbers:
    """Σ λᵢ(1 − uᵢᵀPuᵢ)(1 − Δ), over i ≤ k."""
    return total(step.eigenvalues[:, : step.k] * dot(step.missed, step.missed)) * (1 - step.distance)


def _lemma1(step: Step) -> Sides:
    contraction = 2 * step.eta * step.lambda_k * step["tau"] * step.distance
    hoeffding = 2 * step["s"] * step.eta**2 * terms.noise_limit(step) ** 2
    return terms.soft_rise(step, step["s"]) + contraction, _allowance(step) + hoeffding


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
    statement=rf"\mathbb{{E}}[\Delta - \Delta^{{+}}] \ge {_PROMISE} - {_ALLOWANCE}",
    rank_k=True,
    sides=lambda step: (terms.shortfall(step, 0, step.mean(step.gain)), _allowance(step)),
    printed=_printed_gain,
)


def _proposition2_v2(step: Step) -> Sides:
    witness = (step.gain - step.mean(step.gain)) / (2 * step.eta)
    return all_of(
        (abs(witness), terms.noise_limit(step)), (terms.shortfall(step, witness, step.gain), _allowance(step))
    )


PROPOSITION2_V2 = StepInequality(
    id="proposition2_v2",
    title="Proposition 2 (V2), with the witness Z = (J − E J)/(2η)",
    source="sections A.4 and C",
    statement=(
        rf"J = \Delta - \Delta^{{+}} \ge {_PROMISE} + 2 \eta Z - {_ALLOWANCE},"
        r" \quad |Z| \le 2 (b + F) \sqrt{\Delta}"
    ),
    rank_k=True,
    sides=_proposition2_v2,
)


def _lemma2(step: Step) -> Sides:
    """E = W⁺W⁺ᵀ − I has rank one, so λ₁(E) = ‖E‖_F; and (I + E)⁻¹ has least eigenvalue 1/(1 + λ₁(E))."""
    updated = step.W[:, None] + step.eta[..., None, None] * step.s[..., :, None] * step.r[..., None, :]
    excess = updated @ updated.mT - np.eye(step.rows, dtype=int)
    largest = np.sqrt((excess**2).sum(axis=(2, 3)))
    return largest / (1 + largest), step.q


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


def _last_step_hypotheses(step: Step) -> list[Hypothesis]:
    # Proposition 1 limits η more strictly than its proof does in (B.2), so a counterexample meets both limits.
    limit = step.apply(theorem1.largest_safe_step)
    return [
        *terms.in_basin(step),
        Hypothesis("δ < 1", step["delta"], "<", 1),
        Hypothesis("η ≤ the paper's largest step", step.eta, "<=", limit),
    ]


def _last_step(step: Step) -> Sides:
    radius = basin_radius(step["tau"])
    s = -np.log(step["delta"]) / radius
    return np.exp(s * (step.distance + terms.soft_rise(step, s) - radius)), step["delta"]


def _printed_last_step(step: Step) -> Printed:
    ratio, delta = _last_step(step)
    shown = {
        "s = ln(1/δ)/(1 − τ)": -np.log(delta) / basin_radius(step["tau"]),
        "E Δ¹": step.mean(step.next_distance),
    }
    return Printed(("E exp(sΔ¹)/exp(s(1 − τ))", ratio), "≤", ("δ", delta), shown)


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
    hypotheses=_last_step_hypotheses,
    sides=_last_step,
    printed=_printed_last_step,
    erratum=True,
)


def _eq_c5(step: Step) -> Sides:
    # tr(U W⁺ᵀW⁺), before the rows are orthonormalised.
    growth = 2 * step.eta * step.g + step.eta**2 * dot(step.s, step.s) * step.through_u(step.r, step.r)
    overlap = step.k - step.distance + growth
    return 2 * step.eta * _weighted_drift(step) - step.mean(step.gain), step.mean(step.q * overlap)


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

EQ_C6 = StepInequality(
    id="eq_c6",
    title="Equation (C.6): the variance of the residual",
    source="section C",
    statement=r"\lambda_k \Delta \le \mathrm{tr}\, \Sigma (I - P) \le \lambda_1 \Delta",
    rank_k=True,
    parameters={},
    sides=lambda step: all_of(
        (step.lambda_k * step.distance, terms.residual_variance(step)),
        (terms.residual_variance(step), step.lambda_1 * step.distance),
    ),
)

PROPOSITION2_V2_PRINTED_Z = StepInequality(
    id="proposition2_v2_printed_z",
    title="Proposition 2 (V2) and (B.4), with the proof's Z",
    source="sections B.1 and C",
    statement=rf"\Delta - \Delta^{{+}} \ge {_PROMISE} + 2 \eta Z - {_ALLOWANCE}, \quad Z = 2 (g - \Gamma)",
    rank_k=True,
    sides=lambda step: (terms.shortfall(step, _printed_noise(step), step.gain), _allowance(step)),
    printed=lambda step: _printed_gain(step, ("Z = 2(g − Γ)", _printed_noise(step))),
    erratum=True,
)

Z_BOUND = StepInequality(
    id="z_bound",
    title="The bound on the proof's Z",
    source="sections C and H",
    statement=r"|2 (g - \Gamma)| \le 2 (b + F) \sqrt{\Delta}",
    parameters={},
    sides=lambda step: (abs(_printed_noise(step)), terms.noise_limit(step)),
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
        ("Σᵢ λᵢ(1 − uᵢᵀPuᵢ)(1 − Δ)", _weighted_drift(step)), "≥", ("λₖΔ(1 − Δ)", terms.least_drift(step))
    ),
    erratum=True,
)
