"""This project's sharp Theorem 1 and Proposition 1, proved in docs/proofs.md.

On rank-k data Δ never increases while ηb ≤ 2, so nothing escapes and no conditioning is needed.
"""

import math

import numpy as np

from ..arrays import Floats
from ..schedules import Constant
from ..verification.claims import Hypothesis
from ..verification.means import MeanBound
from ..verification.options import Suggested
from ..verification.probabilities import EscapeBound
from ..verification.setting import ALGORITHM_1, Setting, basin_radius
from . import hypotheses as shared

# The largest ηb at which no step increases Δ.
MONOTONE_LIMIT = 2.0
# By default a run lasts until the bound has fallen by this factor.
FALL = 1e12
# Under this, subtracting the fall of one step from 1 would lose half of its digits.
TINY_FALL = 1e-8


def best_step(setting: Setting) -> float:
    """1/b, at which `gain_factor` is largest."""
    return 1 / setting.b


def gain_factor(eta: float, b: float) -> float:
    """η(2 − ηb): a step lowers Δ by at least this many times pᵀUr."""
    return eta * (MONOTONE_LIMIT - eta * b)


def _contraction(setting: Setting) -> float:
    """η(2 − ηb)λₖ(1 − Δ⁰), which is at most 1 because λₖ ≤ b."""
    gain = gain_factor(setting.eta, setting.b) * setting.spectrum.lambda_k
    return min(gain * (1 - setting.initial_distance), 1.0)


def rate(setting: Setting) -> float:
    """The promised fall of ln E Δᵗ in one step."""
    contraction = _contraction(setting)
    return math.inf if contraction == 1 else -math.log1p(-contraction)


def bound(setting: Setting, t: Floats) -> Floats:
    """Δ⁰[1 − η(2 − ηb)λₖ(1 − Δ⁰)]ᵗ."""
    eta = setting.eta
    b = setting.b
    lambda_k = setting.spectrum.lambda_k
    fall = gain_factor(eta, b) * lambda_k * (1 - setting.initial_distance)
    if 0 < fall < TINY_FALL:
        return setting.initial_distance * np.exp(t * math.log1p(-fall))

    # The factor in brackets is written as a sum of terms that are never negative, so that it keeps its digits
    # when it is near 0.
    at_solution = (1 - eta * lambda_k) ** 2 + eta**2 * lambda_k * max(b - lambda_k, 0)
    factor = at_solution + gain_factor(eta, b) * lambda_k * setting.initial_distance
    return setting.initial_distance * np.power(factor, t)


def moderate_step(setting: Setting) -> Hypothesis:
    return Hypothesis("ηb ≤ 2", setting.eta * setting.b, "<=", MONOTONE_LIMIT)


def near_start(setting: Setting) -> Hypothesis:
    return Hypothesis("Δ⁰ < 1", setting.initial_distance, "<", 1.0)


def _start_in_basin(setting: Setting) -> Hypothesis:
    return Hypothesis("Δ⁰ ≤ 1 − τ", setting.initial_distance, "<=", basin_radius(setting.tau))


def monotone_hypotheses(setting: Setting, *on_the_start: Hypothesis) -> list[Hypothesis]:
    """The hypotheses under which Δ never increases, together with a result's own on the start."""
    return [
        shared.rank_k(setting),
        *shared.single_samples(setting),
        shared.bounded(setting),
        *on_the_start,
        shared.constant_step(setting),
        moderate_step(setting),
    ]


THEOREM1_SHARP = MeanBound(
    id="theorem1_sharp",
    title="Large-step bound",
    source="this project",
    statement=r"\mathbb{E}\,\Delta^t \le \Delta^0 [1 - \eta (2 - \eta b) \lambda_k (1 - \Delta^0)]^t",
    algorithms=ALGORITHM_1,
    hypotheses=lambda setting: monotone_hypotheses(setting, near_start(setting)),
    bound=bound,
    starts="given",
    schedule=Suggested(lambda setting: Constant(best_step(setting))),
    horizon=lambda setting: math.log(FALL) / rate(setting),
)

PROPOSITION1_SHARP = EscapeBound(
    id="proposition1_sharp",
    title="No escape on rank-k data",
    source="this project",
    statement=r"\mathbb{P}(G_t^c) = 0",
    algorithms=ALGORITHM_1,
    hypotheses=lambda setting: monotone_hypotheses(setting, _start_in_basin(setting)),
    bound=lambda setting: 0.0,
)
