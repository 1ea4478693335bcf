"""Theorem 2 and Proposition 4 (Tang 2019, sections G and H.2): any spectrum with a gap, ηₜ = c/(t + t₀)."""

import math

import numpy as np

from ..arrays import Floats
from ..schedules import InverseTime
from ..verification.claims import Hypothesis
from ..verification.means import MeanBound
from ..verification.options import Suggested
from ..verification.probabilities import EscapeBound
from ..verification.setting import ALGORITHM_1, Setting
from . import hypotheses as shared
from .predictions import settling_step

# By default a run follows the 1/t regime until t + t₀ has grown by this factor.
REGIME_SPAN = 10
# It lasts this much longer again, since the first logged step of the regime comes a little after its start.
SPAN_MARGIN = 1.1


def least_c(setting: Setting) -> float:
    """1/(gap·τ)."""
    return 1 / (setting.spectrum.gap * setting.tau) if setting.spectrum.gap else math.inf


def beta(setting: Setting) -> float:
    """β = 2c·gap·τ."""
    return 2 * setting.c * setting.spectrum.gap * setting.tau


def curvature(k: int, b: float, eta: float) -> float:
    """C = kb + 2ηb² + η²b³, of Propositions 2 and 5."""
    return k * b + 2 * eta * b**2 + eta**2 * b**3


def noise_constant(setting: Setting, c: float) -> float:
    """B = max{ 8(b + F)²k, Cλ₁(d − k) }, with C at η = c."""
    spectrum = setting.spectrum
    b = setting.b
    k = spectrum.k
    second_order = curvature(k, b, c) * spectrum.lambda_1 * (spectrum.d - k)
    return max(8 * (b + spectrum.frobenius) ** 2 * k, second_order)


def least_t0(setting: Setting, c: float) -> float:
    """max{ 64Bc²L/(Δ⁰)², 1 }."""
    squared_distance = setting.least_initial_distance**2
    if squared_distance == 0:
        return math.inf
    return max(64 * noise_constant(setting, c) * c**2 * setting.log_confidence / squared_distance, 1.0)


def _schedule(setting: Setting) -> InverseTime:
    """The least c that the theorem allows, and the least t₀ for that c."""
    c = least_c(setting)
    return InverseTime(c, least_t0(setting, c))


def bound(setting: Setting, t: Floats) -> Floats:
    """The bound on E[Δᵗ | Gₜ]: a transient that falls as 1/t², and noise that falls as 1/t."""
    c = setting.c
    t0 = setting.t0
    transient = ((t0 + 1) / (t0 + t + 1)) ** 2 * setting.initial_distance
    level = c * noise_constant(setting, c) / (setting.spectrum.gap * setting.tau)
    noise = level * float(np.power((t0 + 2) / (t0 + 1), beta(setting) + 1)) / (t0 + t + 1)
    return (transient + noise) / (1 - setting.delta)


def horizon(setting: Setting) -> float:
    """The steps that show a decade of the 1/t regime, or of the transient where there is no such regime."""
    settled_at = settling_step(setting)
    decade_begins = settled_at if math.isfinite(settled_at) else 0
    return SPAN_MARGIN * REGIME_SPAN * (setting.t0 + decade_begins)


def parameter_limits(setting: Setting) -> list[Hypothesis]:
    """What the theorem asks of δ, Δ⁰, c and t₀."""
    return [
        Hypothesis("δ ≤ 1/e", setting.delta, "<=", 1 / math.e),
        Hypothesis("Δ⁰ > 0", setting.least_initial_distance, ">", 0.0),
        shared.start_condition(setting),
        Hypothesis("c ≥ 1/(gap·τ)", setting.c, ">=", least_c(setting)),
        Hypothesis("t₀ ≥ the paper's least t₀", setting.t0, ">=", least_t0(setting, setting.c)),
    ]


def _hypotheses(setting: Setting) -> list[Hypothesis]:
    return [
        shared.has_gap(setting),
        *shared.single_samples(setting),
        shared.bounded(setting),
        shared.decaying_step(setting),
        *parameter_limits(setting),
    ]


THEOREM2 = MeanBound(
    id="theorem2",
    title="Theorem 2: O(1/t) convergence on full-rank data",
    source="sections G and H.2",
    statement=(
        r"\mathbb{E}[\Delta^t \mid G_t] \le \frac{1}{1 - \delta} \left["
        r" \left(\frac{t_0 + 1}{t_0 + t + 1}\right)^2 \Delta^0 + \frac{c B}{\mathrm{gap}\,\tau}"
        r" \left(\frac{t_0 + 2}{t_0 + 1}\right)^{\beta + 1} \frac{1}{t_0 + t + 1} \right]"
    ),
    algorithms=ALGORITHM_1,
    hypotheses=_hypotheses,
    bound=bound,
    starts="given",
    conditional=True,
    schedule=Suggested(_schedule),
    horizon=horizon,
)

PROPOSITION4 = EscapeBound(
    id="proposition4",
    title="Proposition 4: the iterates stay in the basin",
    source="section G.1",
    statement=r"\mathbb{P}(G_t^c) \le \delta",
    algorithms=ALGORITHM_1,
    hypotheses=_hypotheses,
    bound=lambda setting: setting.delta,
)
