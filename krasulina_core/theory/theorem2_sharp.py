"""This project's sharp Theorem 2 and Proposition 4, proved in docs/proofs.md.

A step changes Δ by at most ηb/2, so the Azuma–Hoeffding inequality bounds the chance of leaving the basin. That
needs a far smaller t₀ than the paper's.
"""

import math

from ..arrays import Floats
from ..schedules import InverseTime
from ..verification.claims import Hypothesis
from ..verification.means import MeanBound
from ..verification.options import Suggested
from ..verification.probabilities import SMALLEST_BOUND, EscapeBound
from ..verification.setting import ALGORITHM_1, Setting, basin_radius
from . import hypotheses as shared
from .theorem2 import beta, horizon, least_c

# A divisor that may have underflowed to 0 is raised to this.
SMALLEST_DIVISOR = 1e-300


def margin(setting: Setting) -> float:
    """μ = 1 − τ − Δ⁰, the distance from the start to the edge of the basin."""
    return basin_radius(setting.tau) - setting.initial_distance


def step_variance(setting: Setting) -> float:
    """v = b²c²/t₀, which bounds Σ ηₜ²b²."""
    return (setting.b * setting.c) ** 2 / setting.t0 if setting.t0 else math.inf


def net_margin(setting: Setting) -> float:
    """μ − v/4: what is left of the margin after the most that the steps' second-order terms can add to Δ."""
    return margin(setting) - step_variance(setting) / 4


def least_t0(setting: Setting, c: float) -> float:
    """b²c²·max(1, L)/μ²."""
    if margin(setting) <= 0:
        return math.inf
    return (setting.b * c / margin(setting)) ** 2 * max(1.0, setting.log_confidence)


def _schedule(setting: Setting) -> InverseTime:
    """The paper's least c, and the sharp least t₀ for that c."""
    c = least_c(setting)
    return InverseTime(c, least_t0(setting, c))


def escape_bound(setting: Setting) -> float:
    """The bound exp(−2(μ − v/4)²/v) on P(Gₜᶜ), or 1 unless v < 4μ."""
    room = net_margin(setting)
    exponent = 2 * room**2 / max(step_variance(setting), SMALLEST_DIVISOR)
    return max(math.exp(-exponent), SMALLEST_BOUND) if room > 0 else 1.0


def bound(setting: Setting, t: Floats) -> Floats:
    """The bound on E[Δᵗ 1_{Gₜ}], divided by 1 − δ so that it bounds E[Δᵗ | Gₜ] as the paper's does."""
    t0 = setting.t0
    power = beta(setting)
    transient = ((t0 + 1) / (t0 + t + 1)) ** power * setting.initial_distance
    noise = (setting.c * setting.b) ** 2 / (4 * (power - 1) * (t0 + t + 1))
    return (transient + noise) / (1 - setting.delta)


def basin_hypotheses(setting: Setting) -> list[Hypothesis]:
    """What all this project's results for the step c/(t + t₀) assume."""
    return [
        *shared.single_samples(setting),
        shared.bounded(setting),
        Hypothesis("Δ⁰ < 1 − τ", setting.initial_distance, "<", basin_radius(setting.tau)),
        shared.decaying_step(setting),
    ]


def _large_t0(setting: Setting) -> Hypothesis:
    return Hypothesis("t₀ ≥ the sharp t₀", setting.t0, ">=", least_t0(setting, setting.c))


THEOREM2_SHARP = MeanBound(
    id="theorem2_sharp",
    title="Simple 1/t bound",
    source="this project",
    statement=(
        r"\mathbb{E}[\Delta^t \mid G_t] \le \frac{1}{1 - \delta} \left["
        r" \left(\frac{t_0 + 1}{t_0 + t + 1}\right)^{\beta} \Delta^0"
        r" + \frac{c^2 b^2}{4 (\beta - 1) (t_0 + t + 1)} \right]"
    ),
    algorithms=ALGORITHM_1,
    hypotheses=lambda setting: [
        *basin_hypotheses(setting),
        _large_t0(setting),
        Hypothesis("β > 1", beta(setting), ">", 1.0),
    ],
    bound=bound,
    starts="given",
    conditional=True,
    schedule=Suggested(_schedule),
    horizon=horizon,
)

PROPOSITION4_SHARP = EscapeBound(
    id="proposition4_sharp",
    title="Safe t₀ for any spectrum",
    source="this project",
    statement=(
        r"t_0 \ge \frac{b^2 c^2 \max(1, L)}{(1 - \tau - \Delta^0)^2}"
        r" \;\Rightarrow\; \mathbb{P}(G_t^c) \le \delta"
    ),
    algorithms=ALGORITHM_1,
    hypotheses=lambda setting: [*basin_hypotheses(setting), _large_t0(setting)],
    bound=lambda setting: setting.delta,
)

PROPOSITION4_SHARP_TAIL = EscapeBound(
    id="proposition4_sharp_tail",
    title="Chance of escape, from the noise alone",
    source="this project",
    statement=(
        r"\mathbb{P}(G_t^c) \le \exp\left(-\frac{2 (\mu - v/4)^2}{v}\right),"
        r" \quad \mu = 1 - \tau - \Delta^0, \quad v = \frac{b^2 c^2}{t_0}"
    ),
    algorithms=ALGORITHM_1,
    hypotheses=lambda setting: [
        *basin_hypotheses(setting),
        Hypothesis("v < 4μ", step_variance(setting), "<", 4 * margin(setting)),
    ],
    bound=escape_bound,
)
