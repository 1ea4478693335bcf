"""This project's bound on leaving the basin that counts the pull towards the solution, proved in docs/proofs.md."""

import math

from ..verification.claims import Hypothesis
from ..verification.probabilities import EscapeBound
from ..verification.setting import ALGORITHM_1, Setting
from . import hypotheses as shared
from .theorem2_sharp import SMALLEST_BOUND, inside_basin, margin, variance


def least_t0(setting: Setting, c: float) -> float:
    """cb²(L + c·gap)/(4·gap·μ)."""
    gap = setting.spectrum.gap
    if margin(setting) <= 0 or not gap:
        return math.inf
    return c * setting.b / gap * setting.b * (setting.log_confidence + c * gap) / (4 * margin(setting))


def escape_bound(setting: Setting) -> float:
    """exp(−4·gap·(t₀ + 1)(μ − v/4)/(cb²)), or 1 where that is more."""
    excess = margin(setting) - variance(setting) / 4
    if not excess > 0:
        return 1.0
    first_step = setting.c * setting.b / (setting.t0 + 1)
    exponent = 4 * setting.spectrum.gap / setting.b * excess / max(first_step, SMALLEST_BOUND)
    return max(math.exp(-exponent), SMALLEST_BOUND)


def _hypotheses(setting: Setting, *late_start: Hypothesis) -> list[Hypothesis]:
    return [shared.has_gap(setting), *inside_basin(setting), *late_start]


PROPOSITION4_DRIFT = EscapeBound(
    id="proposition4_drift",
    title="Proposition 4 with the drift",
    source="this project",
    statement=(
        r"t_0 \ge \frac{c b^2 (L + c\,\mathrm{gap})}{4\,\mathrm{gap}\,(1 - \tau - \Delta^0)}"
        r" \;\Rightarrow\; \mathbb{P}(G_t^c) \le \delta"
    ),
    algorithms=ALGORITHM_1,
    hypotheses=lambda setting: _hypotheses(
        setting, Hypothesis("t₀ ≥ cb²(L + c·gap)/(4·gap·μ)", setting.t0, ">=", least_t0(setting, setting.c))
    ),
    bound=lambda setting: setting.delta,
)

PROPOSITION4_DRIFT_TAIL = EscapeBound(
    id="proposition4_drift_tail",
    title="Proposition 4 with the drift, as a function of t₀",
    source="this project",
    statement=(
        r"\mathbb{P}(G_t^c) \le \exp\left(-\frac{4\,\mathrm{gap}\,(t_0 + 1) (\mu - v/4)}{c b^2}\right),"
        r" \quad \mu = 1 - \tau - \Delta^0, \quad v = \frac{b^2 c^2}{t_0}"
    ),
    algorithms=ALGORITHM_1,
    hypotheses=lambda setting: _hypotheses(setting, Hypothesis("t₀ > 0", setting.t0, ">", 0.0)),
    bound=escape_bound,
)
