"""How many steps a run needs to put a result to the test. Theory fixes them, before any data are seen."""

import math
from collections.abc import Callable

from krasulina_core.data.laws import Law
from krasulina_core.schedules import InverseTime
from krasulina_core.theory import predictions, theorem1, theorem1_sharp
from krasulina_core.theory.setting import Setting
from krasulina_core.verification.rates import TRANSIENT_SHARE

PAPER_FALL, SHARP_FALL = 1e3, 1e12
REGIME_SPAN = 10
FEWEST_STEPS = 20


def settled(law: Law, setting: Setting) -> float:
    """The step at which the 1/t regime begins; infinite if there is none."""
    if not isinstance(setting.schedule, InverseTime):
        return math.inf
    return predictions.settling_step(law, setting.schedule, setting.initial_distance, TRANSIENT_SHARE)


def _decade_of_regime(law: Law, setting: Setting) -> float:
    """Where there is no regime, the transient is followed for as long."""
    first = settled(law, setting)
    # The margin makes up for the first logged step, which lies a little inside the window.
    return 1.1 * REGIME_SPAN * (setting.t0 + (first if math.isfinite(first) else 0))


_HORIZONS: dict[str, Callable[[Law, Setting], float]] = {
    "theorem1": lambda law, setting: math.log(PAPER_FALL) / theorem1.rate(setting),
    "theorem1_sharp": lambda law, setting: math.log(SHARP_FALL) / theorem1_sharp.rate(setting),
    "theorem2": _decade_of_regime,
    "theorem2_sharp": _decade_of_regime,
}


def steps_needed(claim_id: str, law: Law, setting: Setting) -> int | None:
    """None for a claim that asks for no number of steps, or that promises no fall."""
    try:
        return (
            max(FEWEST_STEPS, math.ceil(_HORIZONS[claim_id](law, setting))) if claim_id in _HORIZONS else None
        )
    except (ZeroDivisionError, OverflowError):
        return None
