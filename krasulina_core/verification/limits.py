"""Finite-sample confidence limits. Each is wrong with probability at most `alpha`, whatever the law.

- A probability gets the two Clopper–Pearson limits of its count.
- The upper limit of a mean is Hoeffding's relative-entropy bound, and so needs values with a known ceiling.
- The lower limit of a mean bets against the bound, at eight stakes. `refutes_mean` has the argument. It needs only
  values that are never negative, and so works at any scale.
"""

import math
import sys

import numpy as np
from scipy import special

from ..arrays import Floats, Ints

# The chance of a false alarm that one claim on one case may have.
ALPHA = 1e-3
# The shares of its wealth that a bet against a bound on a mean stakes on each value. Large stakes win soonest on
# values that vary little, and small ones on values that are often near 0.
STAKES = (1, 0.9, 0.5, 0.25, 0.1, 0.03, 0.01, 0.001)


def binomial_limits(count: int, trials: int, alpha: float = ALPHA) -> tuple[float, float]:
    """The Clopper–Pearson lower and upper limits of a probability, each one-sided."""
    low = special.betaincinv(count, trials - count + 1, alpha) if count else 0.0
    high = special.betaincinv(count + 1, trials - count, 1 - alpha) if count < trials else 1.0
    return float(low), float(high)


def largest_plausible_count(probabilities: Floats, trials: int, alpha: float) -> Ints:
    """For each probability, the most events whose Clopper–Pearson lower limit is not over it."""
    counts = np.arange(1, trials + 1)
    lower_limits = special.betaincinv(counts, trials - counts + 1, alpha)
    return np.asarray(np.searchsorted(lower_limits, probabilities, side="right"))


def trials_to_certify(probability: float, alpha: float = ALPHA) -> float:
    """The trials with no event that bring the upper limit under `probability`."""
    return float(np.ceil(math.log(alpha) / math.log1p(-probability)))


def _log_wealth(values: Floats, mean: float) -> Floats:
    """For each stake, ln Π(1 − stake + stake·value/mean)."""
    with np.errstate(divide="ignore", over="ignore"):
        ratios = np.minimum(values / mean, 1e300)
        return np.array([np.log(1 - stake + stake * ratios).sum() for stake in STAKES])


def refutes_mean(values: Floats, bound: float, alpha: float) -> bool:
    """Whether independent nonnegative values put their expectation over `bound`, at any scale.

    If it is at most `bound`, each product of `_log_wealth` has expectation at most 1, and so has their average.
    By Markov's inequality that average reaches 1/α with a chance of at most α. The values need not have one
    law: the average of their expectations is then what is bounded.
    """
    if bound <= 0:
        return bool(bound < 0 or values.any())
    return bool(special.logsumexp(_log_wealth(values, bound)) >= math.log(len(STAKES) / alpha))


def mean_lower_limit(values: Floats, alpha: float) -> float:
    """The largest bound that `refutes_mean` refutes, to a relative 1e-6."""
    if not values.any():
        return 0.0
    # Bisection on the logarithm of the bound.
    low = math.log(sys.float_info.min)
    high = math.log(values.mean())
    while high - low > 1e-6:
        middle = (low + high) / 2
        if refutes_mean(values, math.exp(middle), alpha):
            low = middle
        else:
            high = middle
    return math.exp(low)


def trials_to_refute(values: Floats, bound: float, alpha: float) -> float:
    """How many values like these `refutes_mean` needs on average; infinite if no number would do."""
    growth = float(_log_wealth(values, bound).max()) / len(values)
    return math.log(len(STAKES) / alpha) / growth if growth > 0 else math.inf


def certifies_mean(mean: float, n: int, ceiling: float, bound: float, alpha: float) -> bool:
    """Whether n values in [0, ceiling] put their expectation under `bound`, by Hoeffding's entropy bound."""
    if bound >= ceiling:
        return True
    if bound <= 0:
        return False
    p, q = mean / ceiling, bound / ceiling
    if not p < q:
        return False
    relative_entropy = special.rel_entr(p, q) + special.rel_entr(1 - p, 1 - q)
    return bool(n * relative_entropy >= -math.log(alpha))
