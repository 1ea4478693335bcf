"""This project's bound on leaving the basin that counts the drift towards the solution, proved in docs/proofs.md.

The margin μ and the variance v are those of `theorem2_sharp`.
"""

import math

from ..verification.claims import Hypothesis
from ..verification.probabilities import SMALLEST_BOUND, EscapeBound
from ..verification.setting import ALGORITHM_1, Setting
from . import hypotheses as shared
from .theorem2_sharp import SMALLEST_DIVISOR, basin_hypotheses, margin, net_margin


def least_t0(setting: Setting, c: float) -> float:
    """cb²(L + c·gap)/(4·gap·μ)."""
    gap = setting.spectrum.gap
    if margin(setting) <= 0 or gap == 0:
        return math.inf
    return c * setting.b / gap * setting.b * (setting.log_confidence + c * gap) / (4 * margin(setting))


def escape_bound(setting: Setting) -> float:
    """The bound exp(−4·gap·(t₀ + 1)(μ − v/4)/(cb²)) on P(Gₜᶜ), or 1 unless v < 4μ."""
    room = net_margin(setting)
    if not room > 0:  # it is NaN under a schedule other than c/(t + t₀)
        return 1.0
    first_eta_b = setting.c * setting.b / (setting.t0 + 1)
    exponent = 4 * setting.spectrum.gap / setting.b * room / max(first_eta_b, SMALLEST_DIVISOR)
    return max(math.exp(-exponent), SMALLEST_BOUND)


def _large_t0(setting: Setting) -> Hypothesis:
    return Hypothesis("t₀ ≥ cb²(L + c·gap)/(4·gap·μ)", setting.t0, ">=", least_t0(setting, setting.c))


def _hypotheses(setting: Setting, on_t0: Hypothesis) -> list[Hypothesis]:
    return [shared.has_gap(setting), *basin_hypotheses(setting), on_t0]


PROPOSITION4_DRIFT = EscapeBound(
    id="proposition4_drift",
    title="Safe t₀ given an eigengap",
    source="this project",
    statement=(
        r"t_0 \ge \frac{c b^2 (L + c\,\mathrm{gap})}{4\,\mathrm{gap}\,(1 - \tau - \Delta^0)}"
        r" \;\Rightarrow\; \mathbb{P}(G_t^c) \le \delta"
    ),
    algorithms=ALGORITHM_1,
    hypotheses=lambda setting: _hypotheses(setting, _large_t0(setting)),
    bound=lambda setting: setting.delta,
)

PROPOSITION4_DRIFT_TAIL = EscapeBound(
    id="proposition4_drift_tail",
    title="Chance of escape, against the drift",
    source="this project",
    statement=(
        r"\mathbb{P}(G_t^c) \le \exp\left(-\frac{4\,\mathrm{gap}\,(t_0 + 1) (\mu - v/4)}{c b^2}\right),"
        r" \quad \mu = 1 - \tau - \Delta^0, \quad v = \frac{b^2 c^2}{t_0}"
    ),
    algorithms=ALGORITHM_1,
    hypotheses=lambda setting: _hypotheses(setting, Hypothesis("t₀ > 0", setting.t0, ">", 0.0)),
    bound=escape_bound,
)
