"""What Δ is expected to do, as opposed to what bounds it. These are this project's approximations.

Write the iterate's row space, in Σ's eigenbasis, as that of [I Z]. The singular values of Z are the tangents of
the principal angles. Below, Mᵢⱼ = E xᵢ²xⱼ², and sums run over i ≤ k < j. There are two approximations.

- Small steps follow a flow, which multiplies Zᵢⱼ by exp(−S(λᵢ − λⱼ)), where S = η₁ + … + ηₜ. Near the solution
  each step also adds noise of variance η²Mᵢⱼ to Zᵢⱼ.
- On rank-k data near the solution, a constant step of any size acts linearly on the mean squared norms of Z's rows.
"""

import math
from typing import Protocol

import numpy as np
from scipy import special

from ..arrays import LARGEST_EXACT_STEP, Floats, Ints
from ..data.spectrum import Spectrum
from ..schedules import Schedule
from ..verification.rates import TRANSIENT_SHARE
from ..verification.setting import Setting

# The formula for the noise holds near the solution, and says nothing once it is as large as a whole right angle.
LARGEST_NOISE = 1.0
# A principal angle whose cosine is at most this is taken for a right angle.
SMALLEST_COSINE = 1e-6
# A prediction may pass k, the largest possible Δ, by this much rounding error.
ROUNDING = 1e-9
# Under this ηλₖ, the flow predicts a run on rank-k data better than the second moments, which lose their digits.
TINY_STEP = 1e-10


class KnownMoments(Protocol):
    """What a prediction needs to know of the data. A `Law` provides it, and so does a `Setting`."""

    @property
    def spectrum(self) -> Spectrum: ...

    def fourth_moments(self) -> Floats | None: ...


def plateau(law: KnownMoments, eta: float) -> float:
    """(η/2) Σ Mᵢⱼ/(λᵢ − λⱼ): the E Δ at which a small constant step levels off."""
    return float(eta / 2 * (_noise_moments(law) / _gaps(law.spectrum)).sum())


def limit_constant(law: KnownMoments, c: float) -> float:
    """V = Σ c²Mᵢⱼ/(2c(λᵢ − λⱼ) − 1), the limit of (t + t₀) E Δᵗ. It is infinite unless 2c·gap > 1."""
    if 2 * c * law.spectrum.gap > 1:
        terms = c**2 * _noise_moments(law) / (2 * c * _gaps(law.spectrum) - 1)
        return float(terms.sum())
    return math.inf


def batch_constant(law: KnownMoments) -> float:
    """Σ Mᵢⱼ/(λᵢ − λⱼ)², the limit of n E Δ for batch PCA on n samples."""
    return float((_noise_moments(law) / _gaps(law.spectrum) ** 2).sum())


def settling_step(setting: Setting) -> float:
    """The t from which the transient is under a tenth of V/(t + t₀); infinite where there is no such regime."""
    c = setting.c
    t0 = setting.t0
    distance = setting.initial_distance
    V = limit_constant(setting, c)
    if not (0 < V < math.inf and distance < 1 and t0 > 0):
        return math.inf
    # The transient starts at Δ⁰/(1 − Δ⁰), against V/t₀. That ratio counts as at least 1, since from a close start
    # the noise needs as long to build up as a transient of its size would to fall.
    initial_ratio = max(distance * t0 / ((1 - distance) * V), 1.0)
    # The ratio falls as (t + t₀) to the power −(2c·gap − 1).
    growth = float(np.power(initial_ratio / TRANSIENT_SHARE, 1 / (2 * c * setting.spectrum.gap - 1)))
    return t0 * (growth - 1)


def rank_k_rate(law: KnownMoments, eta: float) -> float:
    """The fall of ln E Δᵗ in one step, late in a run on rank-k data; NaN where the fourth moments are unknown."""
    step_map = _second_moment_map(law, eta)
    if step_map is None or not np.isfinite(step_map).all():
        return math.nan
    if eta * law.spectrum.lambda_1 < TINY_STEP:
        return 2 * eta * law.spectrum.lambda_k
    spectral_radius = float(np.abs(np.linalg.eigvalsh(step_map)).max())
    return -math.log(spectral_radius) if spectral_radius else math.inf


def expected_distance(law: KnownMoments, schedule: Schedule, starts: Floats, t: Ints) -> Floats:
    """The predicted E Δᵗ, averaged over a stack of starts in the eigenbasis; NaN where there is no prediction."""
    k = law.spectrum.k
    is_rank_k = law.spectrum.rank == k
    no_prediction = np.full(len(t), np.nan)
    has_right_angle = np.linalg.matrix_rank(starts[:, :, :k], tol=SMALLEST_COSINE).min() < k
    has_extra_rows = starts.shape[1] > k
    if has_right_angle or (has_extra_rows and not is_rank_k):
        return no_prediction

    Z = _tangent_matrices(starts, k)
    # The second moments change by a share of about ηλₖ in a step, which must not be lost in rounding.
    if (
        is_rank_k
        and schedule.constant_step * law.spectrum.lambda_k > TINY_STEP
        and t[-1] <= LARGEST_EXACT_STEP
    ):
        step_map = _second_moment_map(law, schedule.constant_step)
        if step_map is not None:
            converges = rank_k_rate(law, schedule.constant_step) > 0
            return _by_second_moments(Z, step_map, t) if converges else no_prediction
    return _by_flow_and_noise(law, schedule, Z, t)


def _gaps(spectrum: Spectrum, zeros: int = 0) -> Floats:
    """λᵢ − λⱼ for i ≤ k < j, over the positive eigenvalues and this many of those that are zero."""
    eigenvalues = np.pad(spectrum.eigenvalues, (0, zeros))
    return np.subtract.outer(eigenvalues[: spectrum.k], eigenvalues[spectrum.k :])


def _noise_moments(law: KnownMoments) -> Floats:
    """Mᵢⱼ for i ≤ k < j ≤ rank, or NaN where the law does not know them."""
    k = law.spectrum.k
    moments = law.fourth_moments()
    if moments is None:
        return np.full((k, law.spectrum.rank - k), np.nan)
    return moments[:, k:]


def _tangent_matrices(starts: Floats, k: int) -> Floats:
    """Z for each of a stack of starts."""
    # These k rows span the start's principal vectors. Any further rows are orthogonal to every sample of rank-k
    # data, and play no part.
    principal = starts[:, :, :k].mT @ starts
    return np.asarray(np.linalg.solve(principal[:, :, :k], principal[:, :, k:]))


def _mean_distance(Z: Floats) -> float:
    """Δ = Σ tan²θ/(1 + tan²θ), averaged over a stack of Z."""
    squared_tangents = np.maximum(np.linalg.eigvalsh(Z @ Z.mT), 0)
    return float((squared_tangents / (1 + squared_tangents)).sum(axis=1).mean())


def _second_moment_map(law: KnownMoments, eta: float) -> Floats | None:
    """I − 2η·diag(λ) + η²M: one step on the squared norms of Z's rows, for rank-k data near the solution."""
    moments = law.fourth_moments()
    if moments is None:
        return None
    return np.diag(1 - 2 * eta * law.spectrum.eigenvalues) + eta * eta * moments


def _by_second_moments(Z: Floats, step_map: Floats, t: Ints) -> Floats:
    """E Δᵗ if each row of Z keeps its direction, while the rows' squared norms follow `step_map`."""
    squared_norms = np.square(Z).sum(axis=2)
    directions = Z / np.sqrt(np.where(squared_norms > 0, squared_norms, 1))[:, :, None]
    distances = []
    for later_squared_norms in _times_powers(squared_norms, step_map, t):
        later_norms = np.sqrt(np.abs(later_squared_norms))
        distances.append(_mean_distance(directions * later_norms[:, :, None]))
    return np.array(distances)


def _times_powers(rows: Floats, matrix: Floats, t: Ints) -> Floats:
    """rows·matrixᵗ for each t, by repeated squaring. Each square is made once, and serves every t."""
    products = np.repeat(rows[None], len(t), axis=0)
    power = matrix
    for bit in range(int(t.max()).bit_length()):
        has_bit = (t >> bit) % 2 == 1
        products[has_bit] = products[has_bit] @ power
        power = power @ power
    return products


def _by_flow_and_noise(law: KnownMoments, schedule: Schedule, Z: Floats, t: Ints) -> Floats:
    """E Δᵗ as the flow of small steps plus the noise gathered so far; NaN where the step or the noise is large."""
    spectrum = law.spectrum
    null_space_columns = spectrum.k + Z.shape[2] - spectrum.rank
    gaps = _gaps(spectrum, zeros=null_space_columns)
    flow_times = _flow_times(schedule, t)
    flow = np.array([_mean_distance(Z * np.exp(-S * gaps)) for S in flow_times])
    etas = schedule.at(np.maximum(t, 1))
    noise = etas * _noise_per_step_size(law, schedule, flow_times)

    predicted = flow + noise
    has_small_steps = etas * spectrum.lambda_1 <= 1
    is_valid = has_small_steps & (noise < LARGEST_NOISE) & (predicted <= spectrum.k + ROUNDING)
    return np.where(is_valid, predicted, np.nan)


def _flow_times(schedule: Schedule, t: Ints) -> Floats:
    """S = η₁ + … + ηₜ for each t."""
    if not schedule.is_inverse_time:
        return schedule.total(t)
    # The integral stands in for the sum, since the formula for the noise is exact in continuous time.
    c, t0 = schedule.decay
    return np.asarray(c * np.log1p(t / (t0 + 0.5)))


def _noise_per_step_size(law: KnownMoments, schedule: Schedule, flow_times: Floats) -> Floats:
    """Σ Mᵢⱼ(1 − exp(−rᵢⱼS))/rᵢⱼ for each S: the noise gathered so far, divided by the present step size.

    The rate rᵢⱼ is 2(λᵢ − λⱼ) under a constant step, where the noise tends to the plateau. It is less by 1/c under
    c/(t + t₀), where the noise tends to V/(t + t₀). Under any other schedule it is NaN, and so is any noise.
    """
    moments = _noise_moments(law)
    rates = 2 * _gaps(law.spectrum)
    if not schedule.is_constant:
        rates = rates - 1 / schedule.decay.c
    # exprel(x) = (eˣ − 1)/x, which also covers a rate of 0.
    return np.array([S * (moments * special.exprel(-S * rates)).sum() for S in flow_times])
