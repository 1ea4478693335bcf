"""Two conjectured bounds on E Δᵗ, for data of rank k.

The sharp Theorem 1 promises the rate η(2 − ηb)λₖ(1 − Δ⁰). Can either factor that slows it be dropped?
"""

import numpy as np

from krasulina_core import Hypothesis, MeanBound, Setting


def hypotheses(s: Setting) -> list[Hypothesis]:
    return [
        Hypothesis("rank Σ = k", s.spectrum.rank, "==", s.spectrum.k),
        Hypothesis("ηb ≤ 1", s.eta * s.b, "<=", 1),
        Hypothesis("Δ⁰ < 1", s.initial_distance, "<", 1),
    ]


def odds(s: Setting) -> float:
    return s.initial_distance / (1 - s.initial_distance)


# This one holds on the default problem, at small and at large steps. It is not proved.
start_is_free = MeanBound(
    id="start_is_free",
    title="A far start costs only a constant",
    statement=r"E\,\Delta^t \le \frac{\Delta^0}{1 - \Delta^0} \exp(-t \eta (2 - \eta b) \lambda_k)",
    hypotheses=hypotheses,
    bound=lambda s, t: odds(s) * np.exp(-t * s.eta * (2 - s.eta * s.b) * s.spectrum.lambda_k),
)

# This one is refuted: it gives a large step the rate of the gradient flow.
step_is_free = MeanBound(
    id="step_is_free",
    title="A large step costs nothing",
    statement=r"E\,\Delta^t \le \frac{\Delta^0}{1 - \Delta^0} \exp(-2 t \eta \lambda_k)",
    hypotheses=hypotheses,
    bound=lambda s, t: odds(s) * np.exp(-2 * t * s.eta * s.spectrum.lambda_k),
)
