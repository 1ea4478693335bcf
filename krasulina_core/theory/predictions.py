"""What Δ is expected to do, as opposed to what bounds it. These are this project's approximations.

Write the iterate's row space as that of [I Z]. Small steps multiply Zᵢⱼ by exp(−S(λᵢ − λⱼ)), where
S = η₁ + … + ηₜ, and near the solution each step adds the variance η²Mᵢⱼ to it. Sums run over i ≤ k < j.
"""

import math
from typing import Protocol

import numpy as np
from scipy import special

from ..arrays import Floats, Ints
from ..data.spectrum import Spectrum
from ..schedules import Schedule
from ..verification.rates import TRANSIENT_SHARE
from ..verification.setting import Setting

LARGEST_NOISE = 1.0


class Law(Protocol):
    """What a prediction needs of the data. A law gives it, and so does a `Setting`."""

    @property
    def spectrum(self) -> Spectrum: ...

    def fourth_moments(self) -> Floats | None: ...


def _gaps(spectrum: Spectrum, columns: int) -> Floats:
    """λᵢ − λⱼ, for the first `columns` coordinates."""
    padded = np.pad(spectrum.eigenvalues, (0, columns - spectrum.rank))
    return np.subtract.outer(padded[: spectrum.k], padded[spectrum.k :])


def _noise(law: Law) -> tuple[Floats, Floats]:
    """Mᵢⱼ and λᵢ − λⱼ. The moments are NaN where the law does not know them."""
    moments, gaps = law.fourth_moments(), _gaps(law.spectrum, law.spectrum.rank)
    return np.full_like(gaps, np.nan) if moments is None else moments[:, law.spectrum.k :], gaps


def plateau(law: Law, eta: float) -> float:
    """(η/2) Σ Mᵢⱼ/(λᵢ − λⱼ): where a small constant step levels off."""
    moments, gaps = _noise(law)
    return float(eta / 2 * (moments / gaps).sum())


def limit_constant(law: Law, c: float) -> float:
    """V = Σ c²Mᵢⱼ/(2c(λᵢ − λⱼ) − 1), the limit of (t + t₀) E Δᵗ. It is infinite unless 2c·gap > 1."""
    moments, gaps = _noise(law)
    return float((c**2 * moments / (2 * c * gaps - 1)).sum()) if 2 * c * law.spectrum.gap > 1 else math.inf


def batch_constant(law: Law) -> float:
    """Σ Mᵢⱼ/(λᵢ − λⱼ)², the limit of n E Δ for batch PCA on n samples."""
    moments, gaps = _noise(law)
    return float((moments / gaps**2).sum())


def settling_step(setting: Setting) -> float:
    """The t from which the transient is under a tenth of V/(t + t₀); infinite where there is no such regime."""
    c, t0, start = setting.c, setting.t0, setting.initial_distance
    level = limit_constant(setting, c)
    if not (0 < level < math.inf and start < 1 and t0 > 0):
        return math.inf
    # The second term is the noise itself, which needs the same time to build up.
    excess = max(start * t0 / ((1 - start) * level), 1.0) / TRANSIENT_SHARE
    return t0 * (float(np.power(excess, 1 / (2 * c * setting.spectrum.gap - 1))) - 1)


def _second_moment_map(law: Law, eta: float) -> Floats | None:
    """I − 2η·diag(λ) + η²M: one step on the squared rows of Z, for rank-k data near the solution."""
    moments = law.fourth_moments()
    return None if moments is None else np.diag(1 - 2 * eta * law.spectrum.eigenvalues) + eta * eta * moments


def rank_k_rate(law: Law, eta: float) -> float:
    """The fall of ln E Δᵗ in one step, late in a run on rank-k data: from that map's spectral radius."""
    step = _second_moment_map(law, eta)
    if step is None or not np.isfinite(step).all():
        return math.nan
    radius = float(np.abs(np.linalg.eigvalsh(step)).max())
    return -math.log(radius) if radius else math.inf


def expected_distance(law: Law, schedule: Schedule, starts: Floats, t: Ints) -> Floats:
    """The predicted E Δᵗ, averaged over a stack of starts in the eigenbasis; NaN where there is none."""
    spectrum, k = law.spectrum, law.spectrum.k
    rank_k = spectrum.rank == k
    blind = np.linalg.matrix_rank(starts[:, :, :k], tol=1e-6).min() < k
    if blind or (starts.shape[1] > k and not rank_k):
        return np.full(len(t), np.nan)
    # On rank-k data the rows beyond the k principal vectors are orthogonal to every sample, and play no part.
    principal = starts[:, :, :k].mT @ starts
    tangents = np.linalg.solve(principal[:, :, :k], principal[:, :, k:])

    eta = schedule.constant_step
    if rank_k and not math.isnan(eta) and (step := _second_moment_map(law, eta)) is not None:
        if not rank_k_rate(law, eta) > 0:
            return np.full(len(t), np.nan)
        squares = np.square(tangents).sum(axis=2)
        directions = tangents / np.sqrt(np.where(squares > 0, squares, 1))[:, :, None]
        later = _after_steps(squares, step, t)
        return np.array([_mean_distance(directions * np.sqrt(np.abs(each))[:, :, None]) for each in later])

    gaps = _gaps(spectrum, starts.shape[2])
    c, t0 = schedule.decay
    # The flow runs in continuous time, in which the formula for the noise under a decaying step is exact.
    elapsed = schedule.total(t) if math.isnan(c) else c * np.log1p(t / (t0 + 0.5))
    flow = np.array([_mean_distance(tangents * np.exp(-total * gaps)) for total in elapsed])
    noise = _accumulated_noise(law, schedule, t, elapsed)
    # The noise is that of small steps near the solution, and says nothing once it is as large as a whole angle.
    small = (noise < LARGEST_NOISE) & (schedule.at(np.maximum(t, 1)) * spectrum.lambda_1 <= 1)
    return np.where(small & (flow + noise <= k + 1e-9), flow + noise, np.nan)


def _after_steps(rows: Floats, step: Floats, t: Ints) -> Floats:
    """rows·stepᵗ for each t. The squares of `step` are made once, and serve every t."""
    later = np.repeat(rows[None], len(t), axis=0)
    for bit in range(int(t.max()).bit_length()):
        odd = (t >> bit) % 2 == 1
        later[odd] = later[odd] @ step
        step = step @ step
    return later


def _mean_distance(tangents: Floats) -> float:
    """Δ = Σ tan²θ/(1 + tan²θ)."""
    squares = np.maximum(np.linalg.eigvalsh(tangents @ tangents.mT), 0)
    return float((squares / (1 + squares)).sum(axis=1).mean())


def _accumulated_noise(law: Law, schedule: Schedule, t: Ints, elapsed: Floats) -> Floats:
    """It tends to the plateau under a constant step and to V/(t + t₀) under c/(t + t₀); otherwise it is NaN."""
    moments, gaps = _noise(law)
    forgetting = 2 * gaps - (1 / schedule.decay[0] if math.isnan(schedule.constant_step) else 0)
    filled = [total * (moments * special.exprel(-total * forgetting)).sum() for total in elapsed]
    return np.asarray(schedule.at(np.maximum(t, 1)) * filled)
