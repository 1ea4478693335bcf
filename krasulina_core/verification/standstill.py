"""Runs in which nothing happens, and which therefore support no claim.

A bound that starts above the error stays above it for as long as neither moves, whatever it says of later steps. At
a theorem's own constants that can last for 1e15 steps. So it is not the number of steps that counts: one large step
tests a claim, and a million tiny ones may not.
"""

import numpy as np

from ..arrays import Floats
from ..metrics import DISTANCE, Metric
from .paths import Paths
from .setting import Setting

# A quantity has moved once it has changed by this share of its first value, which shows in the third digit.
LEAST_MOVE = 1e-3
# From this η·tr Σ on, one step can turn the iterate by a large angle. If Δ stays put even so, that is a finding.
LARGE_STEP = 1.0

NOTE = (
    f"neither the error nor the bound has moved by {LEAST_MOVE:.1%}, so the run tests nothing: use more steps"
)


def stood_still(setting: Setting, paths: Paths, metric: Metric, limits: list[Floats]) -> bool:
    """Whether the steps were small, and neither the error nor any of a claim's `limits` moved.

    Each of `limits` has a value for each logged step from t = 1 on.
    """
    if float(setting.schedule.at(1)) * setting.spectrum.trace >= LARGE_STEP:
        return False
    # A user's metric may be flat where Δ moves, and Δ is nearly flat where tan²θ falls from a far start.
    if _error_moved(setting, paths, DISTANCE) or _error_moved(setting, paths, metric):
        return False
    return not any(_limit_moved(limit) for limit in limits)


def _error_moved(setting: Setting, paths: Paths, metric: Metric) -> bool:
    """Whether at some step the trials are, on average, away from where each began. Their mean alone may stay put."""
    values = paths.values(metric)
    first = values[:, :1] if setting.random_start else setting.initial(metric)
    change = np.abs(values - first).mean(axis=0)
    return bool((change > LEAST_MOVE * np.mean(first) + paths.floors(metric)).any())


def _limit_moved(limit: Floats) -> bool:
    return not np.allclose(limit, limit[:1], rtol=LEAST_MOVE, atol=0)
