"""The single steps of this project's own proofs, as statements for the audit.

docs/proofs.md has the proofs, and names each of these where it is used. Beside the attributes of a `Step`, they use:

    θᵢ        the principal angles between the row space and the top k eigenvectors
    S         Σ sin²θᵢ cos²θᵢ
    T         Σ tan²θᵢ
    P₁₁, P₁₂  the first k rows of P, cut after column k
    Z         the slopes of the row space, P₁₁⁻¹P₁₂ (and not the paper's noise term)
    a         the first k coordinates of x, which on rank-k data are all of it
"""

from typing import NamedTuple

import numpy as np

from ..theory import theorem1_any_start, theorem1_sharp, theorem2_variance
from ..theory.theorem1_sharp import MONOTONE_LIMIT, THEOREM1_SHARP, moderate_step, near_start
from ..verification.claims import Hypothesis
from ..verification.ranges import Range
from ..verification.setting import basin_radius
from .inequality import Sides, StepInequality, all_of, step_sizes
from .instances import Numbers, Step, dot, total
from .terms import BASINS, EXPONENTS, exponential_rise, in_basin

SOURCE = "this project"
# The sharp Theorem 1 is checked over as many steps as these limits allow.
MOST_PATHS = 128
MOST_STEPS = 6
# Nearer to a right angle Z has few digits in floating point, and the search would find only its own rounding.
LEAST_DETERMINANT = 1e-3


# On rank-k data, Δ falls at every step: fact C of docs/proofs.md, and the sharp Theorem 1.


def _has_moderate_step(step: Step) -> list[Hypothesis]:
    """The hypothesis ηb ≤ 2, as the theorems state it."""
    return step.assume(lambda setting: [moderate_step(setting)])


def _monotone(step: Step) -> Sides:
    """0 ≤ η(2 − ηb)g ≤ J, for each sample."""
    least_gain = theorem1_sharp.gain_factor(step.eta, step.b) * step.g
    return all_of((0, least_gain), (least_gain, step.gain))


MONOTONE = StepInequality(
    id="monotone",
    title="On rank-k data Δ never increases",
    source=SOURCE,
    statement=r"\Delta - \Delta^{+} \ge \eta (2 - \eta b) \, g \ge 0",
    rank_k=True,
    parameters={"eta": step_sizes(MONOTONE_LIMIT)},
    hypotheses=_has_moderate_step,
    sides=_monotone,
)


def _projector(vectors: Numbers) -> Numbers:
    """vvᵀ/‖v‖² for each vector v along the last axis, and 0 for v = 0."""
    squared_lengths = dot(vectors, vectors)[..., None]
    scaled = vectors / np.where(squared_lengths > 0, squared_lengths, 1)
    return scaled[..., :, None] * vectors[..., None, :]


def _next_projectors(step: Step, P: Numbers) -> Numbers:
    """Where a step on each atom takes each projector. The shapes are (n, paths, d, d) and (n, paths, atoms, d, d).

    The step turns p = Px to y = p + η‖p‖²r, and fixes the rest of the row space. So it takes P to
    P − ppᵀ/‖p‖² + yyᵀ/‖y‖², which needs no root and stays rational.
    """
    x = step.x[:, None]
    p = x @ P
    y = p + step.eta[..., None, None] * dot(p, p)[..., None] * (x - p)
    return P[:, :, None] - _projector(p) + _projector(y)


def mean_distances(step: Step, steps: int) -> Numbers:
    """E Δᵗ for t = 1, …, steps, summed over every sample path."""
    n = len(step)
    # Axis 1 runs over the paths so far. Each step multiplies their number by the number of atoms.
    P = step.P[:, None]
    probabilities = np.ones((n, 1), dtype=int)
    means = []
    for _ in range(steps):
        P = _next_projectors(step, P).reshape(n, -1, step.d, step.d)
        probabilities = (probabilities[:, :, None] * step.weights[:, None]).reshape(n, -1)
        overlaps = P.diagonal(axis1=2, axis2=3)[..., : step.k].sum(axis=2)
        means.append(total(probabilities * (step.k - overlaps)))
    return np.hstack(means)


def _every_path(step: Step) -> Sides:
    """The fall of E Δᵗ from Δ⁰ that the theorem promises, and the true fall, with an entry for each t."""
    atom_count = step.x.shape[1]
    times = np.array([t for t in range(1, MOST_STEPS + 1) if atom_count**t <= MOST_PATHS])
    bound = step.apply(lambda setting: theorem1_sharp.bound(setting, times))
    return step.distance - bound, step.distance - mean_distances(step, len(times))


THEOREM1_SHARP_ENUMERATED = StepInequality(
    id=THEOREM1_SHARP.id,
    title="The large-step bound, over every sample path of a few steps",
    source=THEOREM1_SHARP.source,
    statement=THEOREM1_SHARP.statement,
    rank_k=True,
    parameters={"eta": step_sizes(MONOTONE_LIMIT)},
    hypotheses=lambda step: step.assume(lambda setting: [near_start(setting), moderate_step(setting)]),
    sides=_every_path,
)


# On rank-k data, T contracts from any start: fact D, and `theorem1_any_start`.


class _Elimination(NamedTuple):
    """What eliminating the block P₁₁ gives."""

    slopes: Numbers  # Z, the least matrix such that the rows of [I, Z] lie in the row space; T = ‖Z‖²
    determinant: Numbers  # det P₁₁ = Π cos²θᵢ


def _eliminate(step: Step) -> _Elimination:
    """Reduce [P₁₁, P₁₂] to [I, Z] by Gauss–Jordan elimination, which unlike LAPACK also runs on fractions."""
    identity = np.eye(step.k, dtype=int)
    rows = step.P[:, : step.k]
    determinant = 1
    for i in range(step.k):
        pivot = rows[:, i, [i]]
        # A pivot of 0 is a right angle, which the hypothesis on the determinant excludes.
        unit_row = rows[:, [i]] / np.where(pivot > 0, pivot, 1)[..., None]
        # Subtracting these multiples of the unit row leaves the identity's column in column i.
        multiples = rows[..., [i]] - identity[:, [i]]
        rows = rows - multiples * unit_row
        determinant = determinant * pivot
    return _Elimination(slopes=rows[..., step.k :], determinant=determinant)


def _no_right_angle(step: Step) -> Hypothesis:
    determinant = _eliminate(step).determinant
    return Hypothesis(f"Π cos²θ ≥ {LEAST_DETERMINANT:g}", determinant, ">=", LEAST_DETERMINANT)


def _relaxation(step: Step) -> Numbers:
    """γ = η/(1 + η‖r‖²), for each atom."""
    return step.eta / (1 + step.eta * dot(step.r, step.r))


def _kaczmarz_step(step: Step) -> Sides:
    """P₁₁Z = P₁₂ after the step, with Z from the statement and P from the algorithm."""
    k = step.k
    Z = _eliminate(step).slopes
    a = step.x[..., :k]
    gamma_a = _relaxation(step)[..., None] * a
    # Both have an axis for the atoms after that for the instances.
    next_Z = Z[:, None] - gamma_a[..., None] * (a @ Z)[:, :, None]
    next_P = _next_projectors(step, step.P[:, None])[:, 0]
    left = (next_P[..., :k, :k] @ next_Z).reshape(len(step), -1)
    right = next_P[..., :k, k:].reshape(len(step), -1)
    # In units of 1 + T, so that the rounding of a large Z does not count as a difference.
    unit = 1 + total(Z**2)
    return left / unit, right / unit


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
    """The promised fall of E T against the true fall, and the bound on Δ by T."""
    Z = _eliminate(step).slopes
    T = total(Z**2)
    a = step.x[..., : step.k]
    gamma = _relaxation(step)
    # The Kaczmarz step gives T − T⁺ = γ(2 − γ‖a‖²)‖aᵀZ‖², which subtracts no two nearly equal numbers.
    aZ = a @ Z
    fall = step.mean(gamma * (2 - gamma * dot(a, a)) * dot(aZ, aZ))
    kappa = theorem1_any_start.kappa(step.eta, step.b, step.distance)
    promised_fall = kappa * step.eta * step.lambda_k * T
    return all_of((promised_fall, fall), (step.distance, T / (1 + T / step.k)))


TANGENT_CONTRACTION = StepInequality(
    id="tangent_contraction",
    title="On rank-k data Σ tan²θ contracts from any start",
    source=SOURCE,
    statement=r"\mathbb{E}\,T^{+} \le (1 - \kappa \eta \lambda_k) \, T, \quad \Delta \le \frac{T}{1 + T/k}",
    rank_k=True,
    parameters={"eta": step_sizes(MONOTONE_LIMIT)},
    hypotheses=lambda step: [_no_right_angle(step), *_has_moderate_step(step)],
    sides=_tangent_contraction,
)


# On any data, the drift and the noise both go with S: fact B, and `proposition4_drift`.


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


def _noise_by_angles(step: Step) -> Sides:
    """Both sides are divided by b², which frees them of the scale of the data."""
    bound = dot(step.s, step.s) * dot(step.r, step.r) * _mixing(step)
    return (step.g / step.b) ** 2, bound / step.b**2


NOISE_BY_ANGLES = StepInequality(
    id="noise_by_angles",
    title="The noise vanishes with Σ sin²θ cos²θ",
    source=SOURCE,
    statement=r"g^2 \le \|s\|^2 \|r\|^2 S",
    sides=_noise_by_angles,
)


def _exponential_moment(step: Step) -> Sides:
    """The statement divided by u, with only the terms in η² left on the right."""
    S = _mixing(step)
    u = step["u"]
    contraction = 2 * step.eta * step.gap * S
    noise = (step.eta * step.b) ** 2 * (2 * u * S + 1) / 4
    return exponential_rise(step, u) + contraction, noise


EXPONENTIAL_MOMENT = StepInequality(
    id="exponential_moment",
    title="The step of the supermartingale behind the chance of escape against the drift",
    source=SOURCE,
    statement=(
        r"\ln \mathbb{E}\,e^{-u J} \le u \eta S \left(\frac{u \eta b^2}{2} - 2\,\mathrm{gap}\right)"
        r" + \frac{u \eta^2 b^2}{4}"
    ),
    parameters={"eta": step_sizes(), "u": EXPONENTS},
    sides=_exponential_moment,
)


# Near the solution, the noise is the law's own σ²: `theorem2_variance`.


def _no_extra_rows(step: Step) -> Hypothesis:
    return Hypothesis("k′ = k", step.rows, "==", step.k)


def _noise_at_solution(step: Step) -> Numbers:
    """‖Ux‖²‖(I − U)x‖², whose mean is σ²."""
    rest = step.x[..., step.k :]
    return step.through_u(step.x, step.x) * dot(rest, rest)


def _noise_near_solution(step: Step) -> Sides:
    """How far ‖s‖‖r‖ exceeds its value at the solution, against b√Δ."""
    size_here = np.sqrt(dot(step.s, step.s) * dot(step.r, step.r))
    size_at_solution = np.sqrt(_noise_at_solution(step))
    return size_here - size_at_solution, step.b * np.sqrt(step.distance)


NOISE_NEAR_SOLUTION = StepInequality(
    id="noise_near_solution",
    title="Near the solution a step is as large as it is at the solution",
    source=SOURCE,
    statement=r"\|s\| \|r\| \le \|U x\| \|(I - U) x\| + b \sqrt{\Delta}",
    hypotheses=lambda step: [_no_extra_rows(step)],
    sides=_noise_near_solution,
)


def _odds_hypotheses(step: Step) -> list[Hypothesis]:
    least_epsilon = theorem2_variance.least_epsilon(step.eta, step.b, step["tau"])
    return [
        _no_extra_rows(step),
        *in_basin(step),
        Hypothesis("ε ≥ η²b²/(2τ)", step["epsilon"], ">=", least_epsilon),
        Hypothesis("ε ≤ 1", step["epsilon"], "<=", 1),
    ]


def _odds_recursion(step: Step) -> Sides:
    """The mean rise of the odds φ = Δ/(1 − Δ), with only the terms in η² left on the right."""
    odds = step.distance / (1 - step.distance)
    stays_in_basin = step.next_distance <= basin_radius(step["tau"])
    # Outside the basin 1 − Δ⁺ may be 0, and is not needed.
    next_complement = np.where(stays_in_basin, 1 - step.next_distance, 1)
    # φ⁺ − φ, in a form that does not subtract two nearly equal numbers.
    rise_inside = -step.gain / (1 - step.distance) / next_complement
    # The indicator makes φ⁺ count as 0 where the step leaves the basin.
    rise = np.where(stays_in_basin, rise_inside, -odds)

    contraction = 2 * step.eta * step.gap * odds
    K = theorem2_variance.second_order(step["tau"], step["epsilon"])
    noise = (1 + step["epsilon"]) ** 2 * step.mean(_noise_at_solution(step))
    return step.mean(rise) + contraction, step.eta**2 * (K * step.b**2 * odds + noise)


ODDS_RECURSION = StepInequality(
    id="odds_recursion",
    title="The step behind the true-variance bound",
    source=SOURCE,
    statement=(
        r"\mathbb{E}[\varphi^{+} 1(\Delta^{+} \le 1 - \tau)] \le"
        r" (1 - 2 \eta\,\mathrm{gap} + K \eta^2 b^2) \varphi + (1 + \varepsilon)^2 \eta^2 \sigma^2"
    ),
    parameters={"eta": step_sizes(1.5), "tau": BASINS, "epsilon": Range(1e-4, 1)},
    hypotheses=_odds_hypotheses,
    sides=_odds_recursion,
)
