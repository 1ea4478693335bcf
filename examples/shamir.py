"""Shamir, ICML 2015 (PMLR 37), Theorem 1: VR-PCA converges exponentially.

After ⌈ln(1/ε)/ln(2/δ)⌉ epochs of m steps, Δ ≤ ε with probability at least 1 − ⌈log₂(1/ε)⌉δ.

Its three numerical constants stand in the hypotheses, and not in the bound. So they are keys of
claim/shamir.yaml, to be swept. The step is the largest that they allow, and the epoch the shortest.
"""

import math

import numpy as np
from numpy.typing import NDArray

from krasulina_core import CompiledRule, Hypothesis, Range, Setting, TailBound

Array = NDArray[np.float64]
# The iterate w, the iterate w̃ with which its epoch began, and the steps taken since then.
State = tuple[Array, Array, float]


class VarianceReduced(CompiledRule):
    """w ← w + η(x(xᵀw − xᵀw̃) + Σw̃), normalised. After m steps, w̃ ← w. Σ is diagonal in its eigenbasis."""

    def __init__(self, eigenvalues: Array, epoch: int) -> None:
        self.eigenvalues = eigenvalues
        self.epoch = epoch

    def init(self, W: Array) -> State:
        return W, W, 0.0

    def step(self, state: State, x: Array, eta: float) -> State:
        w, anchor, taken = state
        moved = w + eta * (x * np.sum(x * (w - anchor)) + self.eigenvalues * anchor)
        moved /= np.sqrt(np.sum(moved * moved))
        if taken + 1 == self.epoch:
            return moved, moved, 0.0
        return moved, anchor, taken + 1

    def basis(self, state: State) -> Array:
        return state[0]


def theorem1(c1: float, c2: float, c3: float) -> TailBound:
    """The theorem with these values of its constants."""

    def step_size(s: Setting) -> float:
        """η = c₁δ²·gap/b²."""
        return c1 * s.delta**2 * s.spectrum.gap / s.b**2

    def epoch(s: Setting) -> int:
        """m = c₂ ln(2/δ)/(η·gap), rounded up."""
        return math.ceil(c2 * math.log(2 / s.delta) / (s.eta * s.spectrum.gap))

    def rule(s: Setting) -> VarianceReduced:
        eigenvalues = np.pad(s.spectrum.eigenvalues, (0, s.spectrum.d - s.spectrum.rank))
        return VarianceReduced(eigenvalues, epoch(s))

    def hypotheses(s: Setting) -> list[Hypothesis]:
        # This is mη²b², with 1 added to m for its rounding.
        variance = (c2 * math.log(2 / s.delta) / s.spectrum.gap + s.eta) * s.eta * s.b**2
        deviation = math.sqrt(variance * math.log(2 / s.delta))
        return [
            Hypothesis("k = 1", s.spectrum.k, "==", 1),
            Hypothesis("k′ = 1", s.rows, "==", 1),
            Hypothesis("b < ∞", s.b, "<", math.inf),
            Hypothesis("Δ⁰ ≤ 1/2", s.initial_distance, "<=", 0.5),
            Hypothesis("mη²b² + b√(mη² ln(2/δ)) ≤ c₃", variance + deviation, "<=", c3),
        ]

    return TailBound(
        id="shamir",
        title="Shamir's Theorem 1",
        source="ICML 2015",
        statement=r"\mathbb{P}\left(\Delta > \varepsilon\right) \le \lceil \log_2 (1/\varepsilon) \rceil \, \delta",
        parameters={"eps": Range(1e-10, 0.5)},
        rule=rule,
        schedule=step_size,
        at=lambda s: epoch(s) * math.ceil(math.log(1 / s.eps) / math.log(2 / s.delta)),
        hypotheses=hypotheses,
        threshold=lambda s, t: s.eps,
        probability=lambda s, t: math.ceil(math.log2(1 / s.eps)) * s.delta,
    )
