"""A high-probability theorem about Oja's rule on rank-k data, in the metric T = Σ tan²θ, under steps of its own.

A step of size η lowers E T by a share of at least λₖη/(1 + ηb), and Markov's inequality does the rest.
"""

import numpy as np
from numpy.typing import NDArray

from krasulina_core import Hypothesis, Setting, TailBound

Array = NDArray[np.float64]


def falling(t: Array, first: float, power: float) -> Array:
    """The schedule: ηₜ = first/t^power."""
    return first / t**power


def threshold(s: Setting, t: Array) -> Array:
    rate = s.spectrum.lambda_k / (1 + s.schedule.at(1) * s.b)
    return s.initial("tangents") * np.exp(-rate * s.schedule.total(t)) / s.delta


oja_tail = TailBound(
    id="oja_tail",
    title="Oja's rule converges with high probability",
    statement=r"\mathbb{P}\left(T^t > \frac{T^0}{\delta} e^{-\lambda_k \sum \eta_i / (1 + \eta_1 b)}\right) \le \delta",
    algorithms=["oja"],
    hypotheses=lambda s: [
        Hypothesis("rank Σ = k", s.spectrum.rank, "==", s.spectrum.k),
        Hypothesis("b < ∞", s.b, "<", np.inf),
        Hypothesis.that("schedule=falling", s.schedule.name == "falling"),
        Hypothesis("the steps never grow", s.schedule.parameters.get("power", np.nan), ">=", 0),
    ],
    metric="tangents",
    threshold=threshold,
    probability=lambda s, t: s.delta,
)
