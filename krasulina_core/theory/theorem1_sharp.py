"""This project's sharp Theorem 1 and Proposition 1, proved in docs/findings.md.

On rank-k data Δ never increases while ηb ≤ 2, so nothing escapes and no conditioning is needed.
"""

import math

import numpy as np

from ..arrays import Floats
from . import hypotheses as shared
from .claims import EscapeBound, Hypothesis, MeanBound
from .setting import Conditions, Setting, basin_radius

MONOTONE_LIMIT = 2.0


def best_step(given: Conditions) -> float:
    return 1 / given.b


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
    return setting.initial_distance * np.power(1 - _contraction(setting), t)


def moderate_step(setting: Setting) -> Hypothesis:
    return Hypothesis("ηb ≤ 2", setting.eta * setting.b, "<=", MONOTONE_LIMIT)


def near_start(setting: Setting) -> Hypothesis:
    return Hypothesis("Δ⁰ < 1", setting.initial_distance, "<", 1.0)


def _hypotheses(setting: Setting, start: Hypothesis) -> list[Hypothesis]:
    return [
        shared.rank_k(setting),
        shared.bounded(setting),
        start,
        shared.constant_step(setting),
        moderate_step(setting),
    ]


THEOREM1_SHARP = MeanBound(
    id="theorem1_sharp",
    title="Sharp Theorem 1",
    source="this project",
    statement=r"\mathbb{E}\,\Delta^t \le \Delta^0 [1 - \eta (2 - \eta b) \lambda_k (1 - \Delta^0)]^t",
    hypotheses=lambda setting: _hypotheses(setting, near_start(setting)),
    bound=bound,
)

PROPOSITION1_SHARP = EscapeBound(
    id="proposition1_sharp",
    title="Sharp Proposition 1: no iterate leaves the basin",
    source="this project",
    statement=r"\mathbb{P}(G_t^c) = 0",
    hypotheses=lambda setting: _hypotheses(
        setting, Hypothesis("Δ⁰ ≤ 1 − τ", setting.initial_distance, "<=", basin_radius(setting.tau))
    ),
    bound=lambda setting: 0.0,
)
