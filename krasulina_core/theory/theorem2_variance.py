"""This project's Theorem 2 with the true exponent and the law's own noise σ², proved in docs/proofs.md.

It follows φ = Δ/(1 − Δ) in place of Δ, since the drift of φ does not weaken towards the edge of the basin.
"""

import math

import numpy as np

from ..arrays import Floats
from ..verification.claims import Hypothesis
from ..verification.means import MeanBound
from ..verification.setting import ALGORITHM_1, Setting
from . import proposition4_drift, theorem2_sharp

# Every ε gives a valid bound. The least is taken over a grid of so many.
EPSILONS = 256


def exponent(setting: Setting) -> float:
    """β′ = 2c·gap."""
    return 2 * setting.c * setting.spectrum.gap


def least_epsilon(eta: float, b: float, tau: float) -> float:
    """η²b²/(2τ)."""
    return eta * b * eta * b / (2 * tau)


def second_order(tau: float, epsilon: Floats) -> Floats:
    """K = 3/τ² + (1 + ε)²/ε."""
    return 3 / tau / tau + (1 + epsilon) ** 2 / epsilon


def escape_bound(setting: Setting) -> float:
    """π: the better of the two bounds on P(Gₜᶜ)."""
    return min(proposition4_drift.escape_bound(setting), theorem2_sharp.escape_bound(setting))


def _least_first_epsilon(setting: Setting) -> float:
    return least_epsilon(setting.c / (setting.t0 + 1), setting.b, setting.tau)


def log_odds_bound(setting: Setting, t: Floats) -> Floats:
    """The logarithm of the bound on E[φᵗ 1(Gₜ)]."""
    t0, power, start = setting.t0, exponent(setting), setting.initial_distance
    v = max(theorem2_sharp.variance(setting), theorem2_sharp.SMALLEST_BOUND)
    # Up to √(v/(2 + v)) the bound falls as ε grows.
    least = max(_least_first_epsilon(setting), math.sqrt(v / (2 + v)))
    epsilon, t = np.geomspace(min(least, 1.0), 1.0, EPSILONS), np.asarray(t)[..., None]
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        transient = np.log(start) - np.log1p(-start) - power * np.log1p(t / (t0 + 1))
        level = 2 * np.log(setting.c) + np.log(setting.noise) - np.log(power - 1)
        noise = level + max(2, power) * math.log1p(1 / (t0 + 1)) + 2 * np.log1p(epsilon) - np.log(t0 + t + 1)
        logs = second_order(setting.tau, epsilon) * v + np.logaddexp(transient, noise)
    return np.asarray(logs.min(axis=-1))


def bound(setting: Setting, t: Floats) -> Floats:
    """y/(1 + y), where y is the bound on E[φᵗ 1(Gₜ)] divided by 1 − π."""
    log_y = log_odds_bound(setting, t) - math.log1p(-escape_bound(setting))
    with np.errstate(invalid="ignore"):
        return np.asarray(np.exp(-np.logaddexp(0, -log_y)))


def _hypotheses(setting: Setting) -> list[Hypothesis]:
    needs = [
        Hypothesis("k′ = k", setting.rows, "==", setting.spectrum.k),
        *theorem2_sharp.inside_basin(setting),
        Hypothesis("2c·gap > 1", exponent(setting), ">", 1.0),
        Hypothesis("η₁²b²/(2τ) ≤ 1", _least_first_epsilon(setting), "<=", 1.0),
        Hypothesis("a proved bound on P(Gₜᶜ) that is under 1", escape_bound(setting), "<", 1.0),
    ]
    # The fourth moments of a data set take a pass over its rows, so they are asked for last.
    if all(each.met for each in needs):
        needs.append(Hypothesis.that("a law whose σ² is known", not math.isnan(setting.noise)))
    return needs


THEOREM2_VARIANCE = MeanBound(
    id="theorem2_variance",
    title="Theorem 2 with the true variance",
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
