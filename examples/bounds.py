"""Two conjectured bounds on E Δᵗ, for data of rank k.

The sharp Theorem 1 promises the rate η(2 − ηb)λₖ(1 − Δ⁰). Can either factor that slows it be dropped?
"""

import numpy as np
from numpy.typing import NDArray

from krasulina_core import Hypothesis, MeanBound, Setting

Array = NDArray[np.float64]


def hypotheses(setting: Setting) -> list[Hypothesis]:
    return [
        Hypothesis("rank Σ = k", setting.spectrum.rank, "==", setting.spectrum.k),
        Hypothesis("ηb ≤ 1", setting.eta * setting.b, "<=", 1),
        Hypothesis("Δ⁰ < 1", setting.initial_distance, "<", 1),
    ]


def odds(setting: Setting) -> float:
    """Δ⁰/(1 − Δ⁰), the constant in front of both bounds."""
    return setting.initial_distance / (1 - setting.initial_distance)


def without_the_start(setting: Setting, t: Array) -> Array:
    """The bound whose rate lacks the factor 1 − Δ⁰."""
    eta = setting.eta
    return odds(setting) * np.exp(-t * eta * (2 - eta * setting.b) * setting.spectrum.lambda_k)


def without_the_start_or_the_step(setting: Setting, t: Array) -> Array:
    """The bound whose rate also has 2 in place of 2 − ηb."""
    return odds(setting) * np.exp(-2 * t * setting.eta * setting.spectrum.lambda_k)


# This one holds on the default problem, at small and at large steps. It is not proved.
start_is_free = MeanBound(
    id="start_is_free",
    title="A far start costs only a constant",
    statement=r"E\,\Delta^t \le \frac{\Delta^0}{1 - \Delta^0} \exp(-t \eta (2 - \eta b) \lambda_k)",
    hypotheses=hypotheses,
    bound=without_the_start,
)

# This one is refuted: it gives a large step the rate of the gradient flow.
step_is_free = MeanBound(
    id="step_is_free",
    title="A large step costs nothing",
    statement=r"E\,\Delta^t \le \frac{\Delta^0}{1 - \Delta^0} \exp(-2 t \eta \lambda_k)",
    hypotheses=hypotheses,
    bound=without_the_start_or_the_step,
)
