"""The step sizes that the `schedule` group describes."""

import math
from collections.abc import Callable

from krasulina_core.data.starts import Start
from krasulina_core.errors import InputError
from krasulina_core.schedules import Constant, InverseTime, Schedule
from krasulina_core.theory import theorem1, theorem1_sharp, theorem2, theorem2_sharp
from krasulina_core.theory.setting import Conditions

from .config import Config

LARGEST_C = 1e70


def _decaying(least_t0: Callable[[Conditions, float], float]) -> Callable[[Conditions], Schedule]:
    return lambda given: InverseTime(c := theorem2.least_c(given), least_t0(given, c))


# What each result asks for, by its claim's id.
PRESCRIBED: dict[str, Callable[[Conditions], Schedule]] = {
    "theorem1": lambda given: Constant(theorem1.largest_step(given)),
    "theorem1_sharp": lambda given: Constant(theorem1_sharp.best_step(given)),
    "theorem2": _decaying(theorem2.least_t0),
    "theorem2_sharp": _decaying(theorem2_sharp.least_t0),
}


def build_schedule(config: Config, given: Conditions, start: Start) -> Schedule:
    section = config.tree.section("schedule")
    kind = section.choice("kind", ("constant", "inverse_time", *PRESCRIBED))
    if kind == "constant":
        return Constant(section.positive("eta"))
    if kind == "inverse_time":
        return InverseTime(section.positive("c", most=LARGEST_C), section.number("t0", least=0))

    schedule = PRESCRIBED[kind](given)
    decaying = isinstance(schedule, InverseTime)
    own = (
        "schedule=inverse_time schedule.c=… schedule.t0=…" if decaying else "schedule=constant schedule.eta=…"
    )
    if math.isinf(given.b):
        raise InputError(
            f"schedule={kind} is derived from b, and these data are unbounded (as data.law=gaussian is). "
            f"Use a bounded law, or {own}"
        )
    if decaying and not start.shared:
        raise InputError(
            f"schedule={kind} is derived from Δ⁰, and init=gaussian draws it. Use init=basin, or {own}"
        )
    if isinstance(schedule, InverseTime) and math.isinf(schedule.t0):
        raise InputError(
            f"schedule={kind} has no finite t₀ at Δ⁰ = {given.initial_distance:g}. Change init.distance, or use {own}"
        )
    return schedule
