"""This project's bound for rank-k data from a Gaussian start with two extra rows, proved in docs/proofs.md.

It is `theorem1_any_start` averaged over the start, so it is known before any start is drawn.
"""

import math

import numpy as np

from ..arrays import Floats
from ..verification.claims import Hypothesis
from ..verification.means import MeanBound
from ..verification.setting import ALGORITHM_1, Setting
from .theorem1_any_start import tangent_bound
from .theorem1_sharp import monotone_hypotheses

# With fewer rows than k + 2, the start's mean E T⁰ is infinite.
EXTRA_ROWS = 2


def expected_tangents(d: int, k: int, rows: int) -> float:
    """E T⁰ = k(d − k′)/(k′ − k − 1), where T = Σ tan²θᵢ."""
    return k * (d - rows) / (rows - k - 1) if rows >= k + EXTRA_ROWS else math.inf


def bound(setting: Setting, t: Floats) -> Floats:
    """E T⁰·(1 − κηλₖ)ᵗ."""
    tangents = expected_tangents(setting.spectrum.d, setting.spectrum.k, setting.rows)
    if math.isinf(tangents):
        return np.full(np.shape(t), math.inf)
    # A Gaussian start can lie anywhere, so κ is taken at its worst, which is from Δ⁰ = 1 on.
    return tangent_bound(setting, tangents=np.array(tangents), distance=np.array(1.0), t=t)


def _hypotheses(setting: Setting) -> list[Hypothesis]:
    return monotone_hypotheses(
        setting,
        Hypothesis.that("a Gaussian start", setting.random_start),
        Hypothesis("k′ ≥ k + 2", setting.rows, ">=", setting.spectrum.k + EXTRA_ROWS),
    )


THEOREM1_GAUSSIAN_START = MeanBound(
    id="theorem1_gaussian_start",
    title="Cost of a random start",
    source="this project",
    statement=r"\mathbb{E}\,\Delta^t \le \frac{k (d - k')}{k' - k - 1} (1 - \kappa \eta \lambda_k)^t",
    algorithms=ALGORITHM_1,
    hypotheses=_hypotheses,
    bound=bound,
    starts="averaged",
)
