"""The step sizes that the `schedule` group describes."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Annotated, Any

from pydantic import Field

from krasulina_core.arrays import Floats
from krasulina_core.errors import InputError
from krasulina_core.schedules import Constant, Formula, InverseTime, Schedule, StepSizes, TwoPhase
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
        return users_schedule(config)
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


def users_schedule(config: Config) -> Formula:
    """The user's own schedule, with its first steps checked."""
    name = config.options["schedule"]
    bind = partial(_checked_step_sizes, name, plugins.load_function(config, "schedule"))
    schedule = Formula(name, bind, plugins.arguments_of(config, "schedule"))
    schedule.require_valid(10)
    return schedule


def _checked_step_sizes(
    name: str, bind: Callable[[Mapping[str, Any]], StepSizes], arguments: Mapping[str, Any]
) -> StepSizes:
    return plugins.Checked(f"the schedule {name}", bind(arguments), _step_sizes)


def _step_sizes(result: Any, t: Floats) -> Floats:
    return plugins.numbers_at(result, t, finite=True)
