"""A one-step inequality, for the counterexample search: near the solution, a step changes Δ little."""

from dataclasses import replace

import numpy as np

from krasulina_core import StepInequality

# This holds, since on rank-k data ‖r‖² ≤ bΔ.
calm_rank_k = StepInequality(
    id="calm_rank_k",
    title="Steps shrink near the solution, on rank-k data",
    statement=r"|\Delta^t - \Delta^{t+1}| \le \eta b \sqrt{\Delta^t}",
    sides=lambda step: (abs(step.gain), step.eta * step.b * np.sqrt(step.distance)),
    rank_k=True,
)

# This is refuted: on full-rank data a sample can move W off the solution.
calm_any_rank = replace(
    calm_rank_k, id="calm_any_rank", title="Steps shrink near the solution, on any data", rank_k=False
)
