"""Jain, Jin, Kakade, Netrapalli and Sidford, COLT 2016 (PMLR 49), Theorem 3: Oja's rule from a random start.

With probability over ¾, Δᵗ ≤ C(V ln d/(gap²·t) + (2β/t)^(2 ln d)), for an absolute constant C.
Here ‖xxᵀ − Σ‖ ≤ M and ‖E(xxᵀ − Σ)²‖ ≤ V, and each is taken as small as the law allows.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from krasulina_core import Hypothesis, Range, Setting, TailBound

Array = NDArray[np.float64]


def beta(s: Setting) -> float:
    """β = 40 max{ M ln d/gap,  V ln²d/gap²,  λ₁² ln²d/gap² }."""
    ratio = math.log(s.spectrum.d) / s.spectrum.gap
    return 40 * max(s.deviation * ratio, s.matrix_variance * ratio**2, s.spectrum.lambda_1**2 * ratio**2)


def step_sizes(s: Setting) -> Callable[[Array], Array]:
    """ηₜ = ln d/(gap·(β + t))."""
    offset = beta(s)
    return lambda t: math.log(s.spectrum.d) / (s.spectrum.gap * (offset + t))


def threshold(s: Setting, t: Array) -> Array:
    log_d = math.log(s.spectrum.d)
    noise = s.matrix_variance * log_d / (s.spectrum.gap**2 * t)
    # Before step 2β the transient is over 1, and may overflow.
    with np.errstate(over="ignore"):
        return np.asarray(s.C * (noise + (2 * beta(s) / t) ** (2 * log_d)))


theorem3 = TailBound(
    id="jain",
    title="Jain et al.'s Theorem 3",
    source="COLT 2016",
    statement=(
        r"\mathbb{P}\left(\Delta^t > C \left(\frac{V \ln d}{\mathrm{gap}^2 \, t}"
        r" + \left(\frac{2 \beta}{t}\right)^{2 \ln d}\right)\right) \le \frac{1}{4}"
    ),
    algorithms=["oja"],
    unknown=Range(0.01, 100),
    schedule=step_sizes,
    hypotheses=lambda s: [
        Hypothesis("k = 1", s.spectrum.k, "==", 1),
        Hypothesis("k′ = 1", s.rows, "==", 1),
        Hypothesis("M < ∞", s.deviation, "<", math.inf),
        Hypothesis.that("a uniformly random start", s.random_start),
    ],
    threshold=threshold,
    probability=lambda s, t: 0.25,
    horizon=lambda s: 1000 * beta(s),
)
