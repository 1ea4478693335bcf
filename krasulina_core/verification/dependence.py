"""Which of a setting's constants a claim depends on, so that a reader is shown no others.

Every setting has a τ, a δ and step sizes, whether its claims speak of them or not. A claim's functions are the user's
own code, so they are asked again with other values, and their answers are compared. This decides no verdict.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

import numpy as np

from ..arrays import Ints
from ..schedules import Constant
from .run_claims import RunClaim
from .setting import Setting

Constants = Literal["tau", "delta", "schedule"]
# The event that a trial has stayed in the basin, which τ sets.
IN_BASIN = "Gₜ"


def depends_on(claim: RunClaim, name: Constants, setting: Setting, t: Ints) -> bool:
    """Whether the claim's hypotheses, its formulas at the steps t, or the steps that it brings, depend on this."""
    if name == "tau" and IN_BASIN in claim.quantity:
        return True
    try:
        with np.errstate(all="ignore"):
            as_it_is = _answers(claim, setting, t)
            others = [_answers(claim, other, t) for other in _with_other_values(setting, name)]
    except Exception:  # a user's code may raise anything at a value that it was not written for
        return True
    return any(not np.array_equal(as_it_is, other, equal_nan=True) for other in others)


def _with_other_values(setting: Setting, name: Constants) -> Iterator[Setting]:
    """One value far below and one far above, since a formula may round, or take a maximum."""
    if name == "schedule":
        first_step = float(setting.schedule.at(1))
        yield setting.with_schedule(Constant(first_step / 100))
        yield setting.with_schedule(Constant(first_step * 100))
    elif name == "tau":
        yield replace(setting, tau=setting.tau / 100)
        yield replace(setting, tau=1 - (1 - setting.tau) / 100)
    else:
        yield replace(setting, delta=setting.delta / 100)
        yield replace(setting, delta=1 - (1 - setting.delta) / 100)


def _answers(claim: RunClaim, setting: Setting, t: Ints) -> list[float]:
    """All the numbers that the claim gives in a setting."""
    own = claim.with_own_steps(setting)
    answers = [float(own.batch), float(claim.only_step(setting) or 0)]
    if "schedule" in claim.brings:
        answers.append(float(own.schedule.at(1)))
    for hypothesis in claim.hypotheses(setting):
        answers += [float(hypothesis.left), float(hypothesis.right)]
    return answers + claim.allowed_values(setting, t)
