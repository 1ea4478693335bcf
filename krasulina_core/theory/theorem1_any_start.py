"""This project's bound for rank-k data from any start, proved in docs/proofs.md.

It follows T = Σ tan²θᵢ in place of Δ. On T a step is a relaxed Kaczmarz step, which contracts wherever it begins.
"""

import numpy as np

from ..arrays import Floats
from ..verification.claims import Hypothesis
from ..verification.means import MeanBound
from ..verification.setting import ALGORITHM_1, Setting
from .theorem1_sharp import MONOTONE_LIMIT, monotone_hypotheses


def kappa(eta: float, b: float, distance: Floats) -> Floats:
    """κ = min{ 2 − ηb, (2 − ηb + 2w)/(1 + w)² }, where w = ηb·min(1, Δ)."""
    room = MONOTONE_LIMIT - eta * b
    w = eta * b * np.minimum(distance, 1)
    return np.minimum(room, (room + 2 * w) / (1 + w) ** 2)


def log_factor(setting: Setting, distance: Floats) -> Floats:
    """ln(1 − κηλₖ), for starts at each of these distances."""
    eta = setting.eta
    b = setting.b
    lambda_k = setting.spectrum.lambda_k
    contraction = kappa(eta, b, distance) * eta * lambda_k

    # Where the contraction is near 1, subtracting it from 1 loses digits. So the factor is also written as a sum
    # of terms that are never negative. κ is the lesser value of (2 − ηb + 2z)/(1 + z)² at z = 0 and at z = w.
    z = np.multiply.outer([0, eta * b], np.minimum(distance, 1))
    numerators = (1 - eta * lambda_k + z) ** 2 + eta**2 * lambda_k * max(b - lambda_k, 0)
    factor = (numerators / (1 + z) ** 2).max(axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(contraction < 0.5, np.log1p(-contraction), np.log(factor))


def rate(setting: Setting) -> float:
    """The promised fall of ln E Δᵗ in one step, late in a run."""
    return -float(log_factor(setting, np.array(setting.initial_distance)))


def tangent_bound(setting: Setting, tangents: Floats, distance: Floats, t: Floats) -> Floats:
    """T⁰(1 − κηλₖ)ᵗ, with a row for each t and a column for each start."""
    # A factor of 0 has the logarithm −∞, which would give NaN at t = 0.
    log_factors = np.maximum(log_factor(setting, distance), np.finfo(float).min)
    with np.errstate(over="ignore"):
        return np.asarray(tangents * np.exp(np.multiply.outer(t, log_factors)))


def _initial_tangents(setting: Setting) -> Floats:
    """T⁰ for each start."""
    return np.asarray(setting.starts.squared_tangents.sum(axis=-1))


def bound(setting: Setting, t: Floats) -> Floats:
    """y/(1 + y/k) with y = T⁰(1 − κηλₖ)ᵗ, averaged over the drawn starts.

    The bound holds for each start, so its average bounds the mean of their trials.
    """
    y = tangent_bound(setting, _initial_tangents(setting), setting.starts.distance, t)
    return np.asarray((y / (1 + y / setting.spectrum.k)).mean(axis=-1))


def _no_right_angle(setting: Setting) -> Hypothesis:
    tangents = _initial_tangents(setting)
    is_finite = len(tangents) > 0 and bool(np.isfinite(tangents).all())
    return Hypothesis.that("T⁰ < ∞: no principal angle of the start is a right angle", is_finite)


THEOREM1_ANY_START = MeanBound(
    id="theorem1_any_start",
    title="Any-start bound",
    source="this project",
    statement=(
        r"\mathbb{E}\,\Delta^t \le \frac{y}{1 + y/k}, \quad y = T^0 (1 - \kappa \eta \lambda_k)^t,"
        r" \quad T^0 = \sum_i \tan^2 \theta_i"
    ),
    algorithms=ALGORITHM_1,
    hypotheses=lambda setting: monotone_hypotheses(setting, _no_right_angle(setting)),
    bound=bound,
    starts="given",
)
