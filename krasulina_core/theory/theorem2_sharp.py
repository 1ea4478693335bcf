"""This project's sharp Theorem 2 and Proposition 4, proved in docs/proofs.md."""

import math

from ..arrays import Floats
from ..schedules import InverseTime
from ..verification.claims import Hypothesis
from ..verification.means import MeanBound
from ..verification.probabilities import EscapeBound
from ..verification.setting import ALGORITHM_1, Setting, basin_radius
from . import hypotheses as shared
from .theorem2 import beta, horizon, least_c

# A bound that underflowed to 0 would be judged as the claim that no path ever escapes.
SMALLEST_BOUND = 1e-300


def margin(setting: Setting) -> float:
    """μ = 1 − τ − Δ⁰."""
    return basin_radius(setting.tau) - setting.initial_distance


def variance(setting: Setting) -> float:
    """v = b²c²/t₀, which bounds Σ ηₜ²b²."""
    return (setting.b * setting.c) ** 2 / setting.t0 if setting.t0 else math.inf


def least_t0(setting: Setting, c: float) -> float:
    """b²c²·max(1, L)/μ²."""
    if margin(setting) <= 0:
        return math.inf
    return (setting.b * c / margin(setting)) ** 2 * max(1.0, setting.log_confidence)


def escape_bound(setting: Setting) -> float:
    """exp(−2(μ − v/4)²/v), or 1 where that does not apply."""
    excess = margin(setting) - variance(setting) / 4
    exponent = 2 * excess**2 / max(variance(setting), SMALLEST_BOUND)
    return max(math.exp(-exponent), SMALLEST_BOUND) if excess > 0 else 1.0


def bound(setting: Setting, t: Floats) -> Floats:
    """The bound on E[Δᵗ 1_{Gₜ}], divided by 1 − δ so that it bounds E[Δᵗ | Gₜ] as the paper's does."""
    t0, power = setting.t0, beta(setting)
    transient = ((t0 + 1) / (t0 + t + 1)) ** power * setting.initial_distance
    noise = (setting.c * setting.b) ** 2 / (4 * (power - 1) * (t0 + t + 1))
    return (transient + noise) / (1 - setting.delta)


def inside_basin(setting: Setting) -> list[Hypothesis]:
    return [
        shared.bounded(setting),
        Hypothesis("Δ⁰ < 1 − τ", setting.initial_distance, "<", basin_radius(setting.tau)),
        shared.decaying_step(setting),
    ]


def _late_start(setting: Setting) -> Hypothesis:
    return Hypothesis("t₀ ≥ the sharp t₀", setting.t0, ">=", least_t0(setting, setting.c))


THEOREM2_SHARP = MeanBound(
    id="theorem2_sharp",
    title="Sharp Theorem 2",
    source="this project",
    statement=(
        r"\mathbb{E}[\Delta^t \mid G_t] \le \frac{1}{1 - \delta} \left["
        r" \left(\frac{t_0 + 1}{t_0 + t + 1}\right)^{\beta} \Delta^0"
        r" + \frac{c^2 b^2}{4 (\beta - 1) (t_0 + t + 1)} \right]"
    ),
    algorithms=ALGORITHM_1,
    hypotheses=lambda setting: [
        *inside_basin(setting),
        _late_start(setting),
        Hypothesis("β > 1", beta(setting), ">", 1.0),
    ],
    bound=bound,
    starts="given",
    conditional=True,
    schedule=lambda setting: InverseTime(c := least_c(setting), least_t0(setting, c)),
    horizon=horizon,
)

PROPOSITION4_SHARP = EscapeBound(
    id="proposition4_sharp",
    title="Sharp Proposition 4",
    source="this project",
    statement=(
        r"t_0 \ge \frac{b^2 c^2 \max(1, L)}{(1 - \tau - \Delta^0)^2}"
        r" \;\Rightarrow\; \mathbb{P}(G_t^c) \le \delta"
    ),
    algorithms=ALGORITHM_1,
    hypotheses=lambda setting: [*inside_basin(setting), _late_start(setting)],
    bound=lambda setting: setting.delta,
)

PROPOSITION4_SHARP_TAIL = EscapeBound(
    id="proposition4_sharp_tail",
    title="Sharp Proposition 4, as a function of t₀",
    source="this project",
    statement=(
        r"\mathbb{P}(G_t^c) \le \exp\left(-\frac{2 (\mu - v/4)^2}{v}\right),"
        r" \quad \mu = 1 - \tau - \Delta^0, \quad v = \frac{b^2 c^2}{t_0}"
    ),
    algorithms=ALGORITHM_1,
    hypotheses=lambda setting: [
        *inside_basin(setting),
        Hypothesis("v < 4μ", variance(setting), "<", 4 * margin(setting)),
    ],
    bound=escape_bound,
)
