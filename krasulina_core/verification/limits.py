"""Finite-sample confidence limits. Each is wrong with probability at most `alpha`, whatever the law."""

import math

import numpy as np
from scipy import special

from ..arrays import Floats

ALPHA = 1e-3


def binomial_limits(count: int, trials: int, alpha: float = ALPHA) -> tuple[float, float]:
    """The Clopper–Pearson lower and upper limits of a probability, each one-sided."""
    low = special.betaincinv(count, trials - count + 1, alpha) if count else 0.0
    high = special.betaincinv(count + 1, trials - count, 1 - alpha) if count < trials else 1.0
    return float(low), float(high)


def trials_to_certify(probability: float, alpha: float = ALPHA) -> float:
    """The trials with no event that bring the upper limit under `probability`."""
    return float(np.ceil(math.log(alpha) / math.log1p(-probability)))


def mean_lower_limit(values: Floats, alpha: float) -> float:
    """Anderson's limit ∫ max(0, 1 − Fₙ(y) − ε) dy, for the mean of a nonnegative variable."""
    n = len(values)
    # The one-sided Dvoretzky–Kiefer–Wolfowitz inequality.
    epsilon = math.sqrt(-math.log(alpha) / (2 * n))
    survival = np.maximum(1 - np.arange(n) / n - epsilon, 0)
    return float(np.diff(np.sort(values), prepend=0.0) @ survival)


def certifies_mean(mean: float, n: int, ceiling: float, bound: float, alpha: float) -> bool:
    """Whether n values in [0, ceiling] put their expectation under `bound`, by Hoeffding's entropy bound."""
    if bound >= ceiling:
        return True
    p, q = mean / ceiling, bound / ceiling
    return bool(p < q and n * (special.rel_entr(p, q) + special.rel_entr(1 - p, 1 - q)) >= -math.log(alpha))
