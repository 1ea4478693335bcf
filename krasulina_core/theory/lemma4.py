"""Lemma 4 (Tang 2019, section F) and its sharp version: how much of U a Gaussian start captures."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from ..arrays import Floats
from ..verification.claims import Claim, Finding, Hypothesis
from ..verification.probabilities import judge_probability


@dataclass(frozen=True)
class Lemma4Setting:
    """What the lemma is told: the shape of a Gaussian start, and its own two free parameters."""

    d: int
    k: int
    rows: int  # k′
    epsilon: float  # ε, the share by which the overlap may fall short of its mean
    slack: float  # the lemma's t, which is not a time: λ_max(WWᵀ) may reach d(1 + t)

    @property
    def mean_overlap(self) -> float:
        """E tr(UP) = kk′/d."""
        return self.k * self.rows / self.d

    def hypotheses(self) -> list[Hypothesis]:
        return [
            Hypothesis("k′ ≤ d", self.rows, "<=", self.d),
            Hypothesis("ε > 0", self.epsilon, ">", 0.0),
            Hypothesis("ε < 1", self.epsilon, "<", 1.0),
            Hypothesis("t > 0", self.slack, ">", 0.0),
        ]


@dataclass(frozen=True, kw_only=True)
class OverlapBound(Claim):
    """A claim about the overlap of a Gaussian start: P(tr(UP) < threshold) ≤ failure."""

    threshold: Callable[[Lemma4Setting], float]
    failure: Callable[[Lemma4Setting], float]
    shape = "probability"

    def judge(self, start: Lemma4Setting, overlaps: Floats) -> Finding:
        """The verdict from independent draws of the overlap tr(UP)."""
        shortfalls = int(np.count_nonzero(overlaps <= self.threshold(start)))
        event = "started with too little overlap"
        return judge_probability(
            self, start.hypotheses(), self.failure(start), shortfalls, len(overlaps), event=event
        )


def wishart_failure(d: int, rows: int, slack: float) -> float:
    """(k′ + 1)/(dt²): the proof's bound on P(λ_max(WWᵀ) > d(1 + t))."""
    return (rows + 1) / d / slack / slack


def _failure(start: Lemma4Setting) -> float:
    """2k·exp(−(ε² − ε³)k′/4) + (k′ + 1)/(dt²)."""
    projection_failure = 2 * start.k * math.exp(-(start.epsilon**2 - start.epsilon**3) * start.rows / 4)
    return projection_failure + wishart_failure(start.d, start.rows, start.slack)


LEMMA4 = OverlapBound(
    id="lemma4",
    title="Lemma 4: the overlap of a Gaussian start",
    source="section F",
    statement=(
        r"\mathbb{P}\left(\mathrm{tr}(U P) < \frac{k k' (1 - \varepsilon)}{d (1 + t)}\right)"
        r" \le 2 k \, e^{-(\varepsilon^2 - \varepsilon^3) k' / 4} + \frac{k' + 1}{d t^2}"
    ),
    threshold=lambda start: start.mean_overlap * (1 - start.epsilon) / (1 + start.slack),
    failure=_failure,
)


def sharp_epsilon(k: int, rows: int, failure: float) -> float:
    """The ε at which the sharp lemma allows `failure`: the root of (1 − ε)e^ε = failure^(2/(kk′))."""
    right_side = math.pow(failure, 2 / (k * rows))
    # With w = ε − 1 the equation is w·e^w = −right_side/e, which defines Lambert's W.
    return 1 + float(special.lambertw(-right_side / math.e).real)


def _sharp_failure(start: Lemma4Setting) -> float:
    """((1 − ε)e^ε)^(kk′/2): the Chernoff bound on the lower tail of χ² with kk′ degrees of freedom."""
    return math.pow((1 - start.epsilon) * math.exp(start.epsilon), start.k * start.rows / 2)


LEMMA4_SHARP = OverlapBound(
    id="lemma4_sharp",
    title="Exponential tail of a random start's overlap",
    source="this project",
    statement=(
        r"\mathbb{P}\left(\mathrm{tr}(U P) \le \frac{k k' (1 - \varepsilon)}{d}\right)"
        r" \le \left((1 - \varepsilon) e^{\varepsilon}\right)^{k k' / 2}"
    ),
    threshold=lambda start: start.mean_overlap * (1 - start.epsilon),
    failure=_sharp_failure,
)
