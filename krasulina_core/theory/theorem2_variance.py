"""This project's Theorem 2 with the true exponent and the law's own noise σ², proved in docs/proofs.md.

It follows the odds φ = Δ/(1 − Δ) in place of Δ, since their drift does not weaken towards the edge of the basin.
The proof splits the noise with a free parameter ε, and every ε from η₁²b²/(2τ) to 1 gives a valid bound.
"""

import math

import numpy as np

from ..arrays import Floats
from ..verification.claims import Hypothesis
from ..verification.means import MeanBound
from ..verification.setting import ALGORITHM_1, Setting
from . import proposition4_drift, theorem2_sharp

# The least bound is taken over a grid of this many values of ε.
EPSILON_GRID_SIZE = 256


def exponent(setting: Setting) -> float:
    """β′ = 2c·gap."""
    return 2 * setting.c * setting.spectrum.gap


def least_epsilon(eta: float, b: float, tau: float) -> float:
    """η²b²/(2τ), the least ε that a step of size η allows."""
    return eta * b * eta * b / (2 * tau)


def second_order(tau: float, epsilon: Floats) -> Floats:
    """K = 3/τ² + (1 + ε)²/ε, the factor of η²b²φ in the recursion for the odds."""
    return 3 / tau / tau + (1 + epsilon) ** 2 / epsilon


def escape_bound(setting: Setting) -> float:
    """π: the better of the two bounds on P(Gₜᶜ)."""
    return min(proposition4_drift.escape_bound(setting), theorem2_sharp.escape_bound(setting))


def least_first_epsilon(setting: Setting) -> float:
    """The least ε that the first step allows. Later steps are smaller, and so allow it too."""
    return least_epsilon(setting.c / (setting.t0 + 1), setting.b, setting.tau)


def _positive_variance(setting: Setting) -> float:
    """v, raised if it has underflowed to 0."""
    return max(theorem2_sharp.step_variance(setting), theorem2_sharp.SMALLEST_DIVISOR)


def epsilon_grid(setting: Setting) -> Floats:
    """The values of ε that are worth trying."""
    v = _positive_variance(setting)
    # Up to √(v/(2 + v)) the bound falls as ε grows.
    least = max(least_first_epsilon(setting), math.sqrt(v / (2 + v)))
    return np.geomspace(min(least, 1.0), 1.0, EPSILON_GRID_SIZE)


def log_odds_bounds(setting: Setting, t: Floats) -> Floats:
    """The logarithm of the bound on E[φᵗ 1(Gₜ)], with a last axis for the values of `epsilon_grid`."""
    t0 = setting.t0
    power = exponent(setting)
    distance = setting.initial_distance
    v = _positive_variance(setting)
    epsilon = epsilon_grid(setting)
    steps = np.asarray(t)[..., None]

    # The bound is exp(Kv)·(transient + noise). It is worked out in logarithms, since exp(Kv) can overflow.
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        log_initial_odds = np.log(distance) - np.log1p(-distance)
        log_transient = log_initial_odds - power * np.log1p(steps / (t0 + 1))
        log_level = 2 * np.log(setting.c) + np.log(setting.noise) - np.log(power - 1)  # c²σ²/(β′ − 1)
        log_ratio = max(2, power) * math.log1p(1 / (t0 + 1))  # ((t₀ + 2)/(t₀ + 1))^max(2, β′)
        log_noise = log_level + log_ratio + 2 * np.log1p(epsilon) - np.log(t0 + steps + 1)
        log_bounds = second_order(setting.tau, epsilon) * v + np.logaddexp(log_transient, log_noise)
    return np.asarray(log_bounds)


def bound(setting: Setting, t: Floats) -> Floats:
    """y/(1 + y), where y is the least bound on E[φᵗ 1(Gₜ)] divided by 1 − π."""
    log_y = log_odds_bounds(setting, t).min(axis=-1) - math.log1p(-escape_bound(setting))
    with np.errstate(invalid="ignore"):
        return np.asarray(np.exp(-np.logaddexp(0, -log_y)))


def _hypotheses(setting: Setting) -> list[Hypothesis]:
    hypotheses = [
        Hypothesis("k′ = k", setting.rows, "==", setting.spectrum.k),
        *theorem2_sharp.basin_hypotheses(setting),
        Hypothesis("2c·gap > 1", exponent(setting), ">", 1.0),
        Hypothesis("η₁²b²/(2τ) ≤ 1", least_first_epsilon(setting), "<=", 1.0),
        Hypothesis("a proved bound on P(Gₜᶜ) that is under 1", escape_bound(setting), "<", 1.0),
    ]
    # The fourth moments of a data set take a pass over its rows, so they are asked for last.
    if all(hypothesis.met for hypothesis in hypotheses):
        hypotheses.append(Hypothesis.that("a law whose σ² is known", not math.isnan(setting.noise)))
    return hypotheses


THEOREM2_VARIANCE = MeanBound(
    id="theorem2_variance",
    title="True-variance bound",
    source="this project",
    statement=(
        r"\mathbb{E}[\Delta^t \mid G_t] \le \frac{y}{1 + y}, \quad y = \frac{e^{K v}}{1 - \pi} \left["
        r" \left(\frac{t_0 + 1}{t_0 + t + 1}\right)^{\beta'} \frac{\Delta^0}{1 - \Delta^0}"
        r" + \left(\frac{t_0 + 2}{t_0 + 1}\right)^{\max(2, \beta')}"
        r" \frac{(1 + \varepsilon)^2 c^2 \sigma^2}{(\beta' - 1) (t_0 + t + 1)} \right]"
    ),
    algorithms=ALGORITHM_1,
    hypotheses=_hypotheses,
    bound=bound,
    starts="given",
    conditional=True,
)
