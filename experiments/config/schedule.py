"""The step sizes that the `schedule` group describes."""

import math
from collections.abc import Callable
from functools import partial
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from krasulina_core.arrays import Floats
from krasulina_core.errors import InputError
from krasulina_core.schedules import Constant, Formula, InverseTime, Schedule, TwoPhase
from krasulina_core.theory.registry import BUILT_IN
from krasulina_core.verification.setting import Setting

from . import plugins
from .config import Config
from .keys import LARGEST_COUNT, Keys, NonNegative, Positive, Whole, kind_of

Numerator = Annotated[Positive, Field(le=1e70)]


class ConstantKeys(Keys):
    eta: Positive


class InverseTimeKeys(Keys):
    c: Numerator
    t0: NonNegative


class TwoPhaseKeys(Keys):
    eta: Positive
    switch: Annotated[Whole, Field(le=LARGEST_COUNT)]
    c: Numerator


SCHEDULES: dict[str, tuple[type[Schedule], type[Keys]]] = {
    "constant": (Constant, ConstantKeys),
    "inverse_time": (InverseTime, InverseTimeKeys),
    "two_phase": (TwoPhase, TwoPhaseKeys),
}
# What each built-in result asks for, by its claim's id.
PRESCRIBED = {name: claim.schedule for name, claim in BUILT_IN.items() if claim.schedule}


def build_schedule(config: Config, setting: Setting) -> Schedule:
    """`setting` has no schedule yet."""
    if plugins.is_plugin(config, "schedule"):
        return users_schedules(config)(**plugins.arguments_of(config, "schedule"))
    kind = kind_of(config.tree, "schedule", [*SCHEDULES, *PRESCRIBED])
    if kind in SCHEDULES:
        schedule, keys = SCHEDULES[kind]
        return schedule(**dict(config.group("schedule", keys)))

    prescribed = PRESCRIBED[kind](setting)
    by_hand = " ".join(
        [f"schedule={prescribed.name}", *(f"schedule.{key}=…" for key in prescribed.parameters)]
    )
    if math.isinf(setting.b):
        raise InputError(
            f"schedule={kind} is derived from b, and these data are unbounded (as data.law=gaussian is). "
            f"Use a bounded law, or {by_hand}"
        )
    if setting.random_start and "t0" in prescribed.parameters:
        raise InputError(
            f"schedule={kind} is derived from Δ⁰, and init=gaussian draws it. Use init=basin, or {by_hand}"
        )
    if not all(map(math.isfinite, prescribed.parameters.values())):
        raise InputError(
            f"schedule={kind} has no finite t₀ at Δ⁰ = {setting.initial_distance:g}. "
            f"Change init.distance, or use {by_hand}"
        )
    return prescribed


def users_schedules(config: Config) -> Callable[..., Formula]:
    """The user's schedule, as a function of its parameters."""
    return partial(_formula, config.options["schedule"], plugins.load_function(config, "schedule"))


def _formula(name: str, bind: Callable[..., Callable[[Floats], Any]], /, **arguments: Any) -> Formula:
    schedule = Formula(name, plugins.Checked(f"the schedule {name}", bind(arguments), _step_sizes), arguments)
    schedule.at(np.arange(1, 11))
    return schedule


def _step_sizes(result: Any, t: Floats) -> Floats:
    return plugins.numbers_at(result, t, finite=True)
