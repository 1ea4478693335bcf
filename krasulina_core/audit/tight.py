"""The single steps behind this project's bounds that are nearly attained. docs/proofs.md has the proofs."""

import numpy as np

from ..theory import theorem1_any_start, theorem2_variance
from ..theory.theorem1_sharp import MONOTONE_LIMIT, moderate_step
from ..verification.claims import Hypothesis
from ..verification.setting import basin_radius
from .inequality import Range, Sides, StepInequality, all_of, step_sizes
from .instances import Numbers, Step, dot, total
from .sharp import next_projectors
from .terms import BASINS, EXPONENTS, in_basin, soft_rise

SOURCE = "this project"
# Nearer to a right angle Z has few digits in floating point, and the search would find only its own rounding.
LEAST_DETERMINANT = 1e-3


def _eliminated(step: Step) -> tuple[Numbers, Numbers]:
    """P₁₁⁻¹P₁₂ and det P₁₁ = Π cos²θᵢ, by Gauss–Jordan elimination, which also runs on fractions."""
    rows, determinant = step.P[:, : step.k], 1
    for i in range(step.k):
        pivot = rows[:, i, [i]]
        unit_row = rows[:, [i]] / np.where(pivot > 0, pivot, 1)[..., None]
        rows = rows - (rows[..., [i]] - np.eye(step.k, dtype=int)[:, [i]]) * unit_row
        determinant = determinant * pivot
    return rows[..., step.k :], determinant


def _slopes(step: Step) -> Numbers:
    """Z = P₁₁⁻¹P₁₂, the least Z such that the rows of [I, Z] lie in the row space. T = ‖Z‖²."""
    return _eliminated(step)[0]


def _no_right_angle(step: Step) -> Hypothesis:
    return Hypothesis(f"Π cos²θ ≥ {LEAST_DETERMINANT:g}", _eliminated(step)[1], ">=", LEAST_DETERMINANT)


def _relaxation(step: Step) -> Numbers:
    """γ = η/(1 + η‖r‖²)."""
    return step.eta / (1 + step.eta * dot(step.r, step.r))


def _kaczmarz_step(step: Step) -> Sides:
    """P₁₁Z = P₁₂ after the step, with Z from the statement and P from the algorithm."""
    k, Z, a = step.k, _slopes(step), step.x[..., : step.k]
    stated = Z[:, None] - (_relaxation(step)[..., None] * a)[..., None] * (a @ Z)[:, :, None]
    P = next_projectors(step, step.P[:, None])[:, 0]
    # In units of 1 + T, so that the rounding of a large Z does not count as a difference.
    left, right = (side.reshape(len(step), -1) for side in (P[..., :k, :k] @ stated, P[..., :k, k:]))
    return left / (1 + total(Z**2)), right / (1 + total(Z**2))


KACZMARZ_STEP = StepInequality(
    id="kaczmarz_step",
    title="On rank-k data a step is a relaxed Kaczmarz step",
    source=SOURCE,
    statement=r"Z^{+} = (I - \gamma a a^\top) Z, \quad \gamma = \frac{\eta}{1 + \eta \|r\|^2}",
    relation="==",
    rank_k=True,
    hypotheses=lambda step: [_no_right_angle(step)],
    sides=_kaczmarz_step,
)


def _tangent_contraction(step: Step) -> Sides:
    """The promised fall of E T against the true one, which `kaczmarz_step` gives with no subtraction."""
    Z, a, gamma = _slopes(step), step.x[..., : step.k], _relaxation(step)
    T, seen = total(Z**2), a @ Z
    fall = step.mean(gamma * (2 - gamma * dot(a, a)) * dot(seen, seen))
    promised = theorem1_any_start.kappa(step.eta, step.b, step.distance) * step.eta * step.lambda_k * T
    return all_of((promised, fall), (step.distance, T / (1 + T / step.k)))


TANGENT_CONTRACTION = StepInequality(
    id="tangent_contraction",
    title="On rank-k data Σ tan²θ contracts from any start",
    source=SOURCE,
    statement=r"\mathbb{E}\,T^{+} \le (1 - \kappa \eta \lambda_k) \, T, \quad \Delta \le \frac{T}{1 + T/k}",
    rank_k=True,
    parameters={"eta": step_sizes(MONOTONE_LIMIT)},
    hypotheses=lambda step: [_no_right_angle(step), *step.assume(lambda setting: [moderate_step(setting)])],
    sides=_tangent_contraction,
)


def _mixing(step: Step) -> Numbers:
    """S = Σ sin²θᵢ cos²θᵢ = ‖P₁₂‖²."""
    return total(step.P[:, : step.k, step.k :] ** 2)


DRIFT_BY_ANGLES = StepInequality(
    id="drift_by_angles",
    title="The drift is at least gap·Σ sin²θ cos²θ",
    source=SOURCE,
    statement=r"\Gamma \ge \mathrm{gap}\,S, \quad S = \sum_i \sin^2 \theta_i \cos^2 \theta_i",
    sides=lambda step: (step.gap * _mixing(step), step.drift),
)

NOISE_BY_ANGLES = StepInequality(
    id="noise_by_angles",
    title="The noise vanishes with Σ sin²θ cos²θ",
    source=SOURCE,
    statement=r"g^2 \le \|s\|^2 \|r\|^2 S",
    sides=lambda step: (
        (step.g / step.b) ** 2,
        dot(step.s, step.s) * dot(step.r, step.r) * _mixing(step) / step.b**2,
    ),
)


def _exponential_moment(step: Step) -> Sides:
    S, u = _mixing(step), step["u"]
    return soft_rise(step, u) + 2 * step.eta * step.gap * S, (step.eta * step.b) ** 2 * (2 * u * S + 1) / 4


EXPONENTIAL_MOMENT = StepInequality(
    id="exponential_moment",
    title="The step of the supermartingale behind Proposition 4 with the drift",
    source=SOURCE,
    statement=(
        r"\ln \mathbb{E}\,e^{-u J} \le u \eta S \left(\frac{u \eta b^2}{2} - 2\,\mathrm{gap}\right)"
        r" + \frac{u \eta^2 b^2}{4}"
    ),
    parameters={"eta": step_sizes(), "u": EXPONENTS},
    sides=_exponential_moment,
)


def _no_extra_rows(step: Step) -> Hypothesis:
    return Hypothesis("k′ = k", step.rows, "==", step.k)


def _noise_at_solution(step: Step) -> Numbers:
    """‖Ux‖²‖(I − U)x‖², whose mean is σ²."""
    rest = step.x[..., step.k :]
    return step.through_u(step.x, step.x) * dot(rest, rest)


NOISE_NEAR_SOLUTION = StepInequality(
    id="noise_near_solution",
    title="Near the solution a step is as large as it is at the solution",
    source=SOURCE,
    statement=r"\|s\| \|r\| \le \|U x\| \|(I - U) x\| + b \sqrt{\Delta}",
    hypotheses=lambda step: [_no_extra_rows(step)],
    sides=lambda step: (
        np.sqrt(dot(step.s, step.s) * dot(step.r, step.r)) - np.sqrt(_noise_at_solution(step)),
        step.b * np.sqrt(step.distance),
    ),
)


def _least_epsilon(step: Step) -> Numbers:
    return theorem2_variance.least_epsilon(step.eta, step.b, step["tau"])


def _odds_recursion(step: Step) -> Sides:
    odds, stays = step.distance / (1 - step.distance), step.next_distance <= basin_radius(step["tau"])
    # φ⁺ − φ, in a form that does not subtract two nearly equal numbers. A trial that leaves the basin counts as 0.
    rise = np.where(
        stays, -step.gain / (1 - step.distance) / np.where(stays, 1 - step.next_distance, 1), -odds
    )
    K = theorem2_variance.second_order(step["tau"], step["epsilon"])
    noise = (1 + step["epsilon"]) ** 2 * step.mean(_noise_at_solution(step))
    return step.mean(rise) + 2 * step.eta * step.gap * odds, step.eta**2 * (K * step.b**2 * odds + noise)


ODDS_RECURSION = StepInequality(
    id="odds_recursion",
    title="The step behind Theorem 2 with the true variance",
    source=SOURCE,
    statement=(
        r"\mathbb{E}[\varphi^{+} 1(\Delta^{+} \le 1 - \tau)] \le"
        r" (1 - 2 \eta\,\mathrm{gap} + K \eta^2 b^2) \varphi + (1 + \varepsilon)^2 \eta^2 \sigma^2"
    ),
    parameters={"eta": step_sizes(1.5), "tau": BASINS, "epsilon": Range(1e-4, 1)},
    hypotheses=lambda step: [
        _no_extra_rows(step),
        *in_basin(step),
        Hypothesis("ε ≥ η²b²/(2τ)", step["epsilon"], ">=", _least_epsilon(step)),
        Hypothesis("ε ≤ 1", step["epsilon"], "<=", 1),
    ],
    sides=_odds_recursion,
)

CLAIMS = (
    KACZMARZ_STEP,
    TANGENT_CONTRACTION,
    DRIFT_BY_ANGLES,
    NOISE_BY_ANGLES,
    EXPONENTIAL_MOMENT,
    NOISE_NEAR_SOLUTION,
    ODDS_RECURSION,
)
