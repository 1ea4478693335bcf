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


def hypotheses(setting: Setting) -> list[Hypothesis]:
    # Another schedule has no `power`, and NaN meets no hypothesis.
    power = setting.schedule.parameters.get("power", np.nan)
    return [
        Hypothesis("rank Σ = k", setting.spectrum.rank, "==", setting.spectrum.k),
        Hypothesis("b < ∞", setting.b, "<", np.inf),
        Hypothesis.that("schedule=falling", setting.schedule.name == "falling"),
        Hypothesis("the steps never grow", power, ">=", 0),
    ]


def threshold(setting: Setting, t: Array) -> Array:
    """The bound on E Tᵗ, over δ. The first step is the largest, so it gives a rate that holds for them all."""
    rate = setting.spectrum.lambda_k / (1 + setting.schedule.at(1) * setting.b)
    return setting.initial("tangents") * np.exp(-rate * setting.schedule.total(t)) / setting.delta


oja_tail = TailBound(
    id="oja_tail",
    title="Oja's rule converges with high probability",
    statement=r"\mathbb{P}\left(T^t > \frac{T^0}{\delta} e^{-\lambda_k \sum \eta_i / (1 + \eta_1 b)}\right) \le \delta",
    algorithms=["oja"],
    hypotheses=hypotheses,
    metric="tangents",
    threshold=threshold,
    probability=lambda setting, t: setting.delta,
)
