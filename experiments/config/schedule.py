"""The step sizes that the `schedule` group describes.

They come from one of three places: keys that give the numbers, a theorem that prescribes them for the data at hand,
or a function of the user's.
"""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field

from krasulina_core.arrays import Floats
from krasulina_core.errors import FaultyCode, InputError
from krasulina_core.schedules import Constant, Formula, InverseTime, Schedule, StepSizes, TwoPhase
from krasulina_core.theory.registry import BUILT_IN
from krasulina_core.verification.setting import Setting

from ..wording import number
from . import mistakes, plugins
from .config import Config
from .keys import LARGEST_COUNT, Keys, NonNegative, Positive, Whole, kind_of

# A user's schedule is tried at this many steps as soon as it is loaded, before the length of the run is known.
STEPS_TRIED_ON_LOADING = 10
# Two step sizes are the same if they agree to this share, which allows for the rounding of float32.
SAME_STEP_SIZE = 1e-6

# The c of c/(t + t₀). The theorems' constants hold powers of it, which must fit in a float.
Numerator = Annotated[Positive, Field(le=1e70)]


class ConstantKeys(Keys):
    """The keys of schedule=constant."""

    eta: Positive


class InverseTimeKeys(Keys):
    """The keys of schedule=inverse_time."""

    c: Numerator
    t0: NonNegative


class TwoPhaseKeys(Keys):
    """The keys of schedule=two_phase."""

    eta: Positive
    switch: Annotated[Whole, Field(le=LARGEST_COUNT)]
    c: Numerator


class ScheduleKind(NamedTuple):
    """A class of schedule, and the keys that give its arguments."""

    schedule: type[Schedule]
    keys: type[Keys]


# By `schedule.kind`, the schedules whose numbers the user gives.
FROM_KEYS = {
    Constant.name: ScheduleKind(Constant, ConstantKeys),
    InverseTime.name: ScheduleKind(InverseTime, InverseTimeKeys),
    TwoPhase.name: ScheduleKind(TwoPhase, TwoPhaseKeys),
}
# By `schedule.kind`, which is a theorem's id, the function that gives that theorem's schedule in a setting.
PRESCRIBED = {claim_id: claim.schedule for claim_id, claim in BUILT_IN.items() if claim.schedule}


def build_schedule(config: Config, setting: Setting) -> Schedule:
    """The schedule of a case. `setting` describes its data and starts, and has no schedule yet."""
    if plugins.is_plugin(config, "schedule"):
        return users_schedule(config)
    name = kind_of(config.tree, "schedule", [*FROM_KEYS, *PRESCRIBED])
    if name in PRESCRIBED:
        return _prescribed_schedule(name, setting)
    kind = FROM_KEYS[name]
    return kind.schedule(**dict(config.group("schedule", kind.keys)))


def is_constant_or_inverse_time(config: Config) -> bool:
    """Whether the schedule has one of the two forms that the theorems are about. Nothing is built to tell."""
    if plugins.is_plugin(config, "schedule"):
        return False
    kind = FROM_KEYS.get(str(config.tree["schedule"].get("kind")))
    if kind is None:
        # A theorem prescribes it.
        return True
    return kind.schedule.is_constant or kind.schedule.is_inverse_time


def _prescribed_schedule(theorem: str, setting: Setting) -> Schedule:
    """The schedule that a theorem prescribes. Where it prescribes none, the message says how to give one by hand."""
    schedule: Schedule = PRESCRIBED[theorem](setting)
    blanks = [f"schedule.{key}=…" for key in schedule.parameters]
    by_hand = " ".join([f"schedule={schedule.name}", *blanks])
    if math.isinf(setting.b):
        raise InputError(
            f"schedule={theorem} is derived from b, and these data are unbounded (as data.law=gaussian is). "
            f"Use a bounded law, or {by_hand}"
        )
    # A prescribed t₀ depends on Δ⁰, and a prescribed constant step does not.
    if setting.random_start and schedule.is_inverse_time:
        raise InputError(
            f"schedule={theorem} is derived from Δ⁰, and init=gaussian draws it. Use init=basin, or {by_hand}"
        )
    if not all(map(math.isfinite, schedule.parameters.values())):
        raise InputError(
            f"schedule={theorem} has no finite t₀ at Δ⁰ = {setting.initial_distance:g}. "
            f"Change init.distance, or use {by_hand}"
        )
    return schedule


def users_schedule(config: Config) -> Formula:
    """The user's own schedule. Whenever it is evaluated, a step size that cannot be used raises an InputError."""
    name = config.options["schedule"]
    bind = partial(_checked_step_sizes, name, plugins.load_function(config, "schedule"))
    schedule = Formula(name, bind, plugins.arguments_of(config, "schedule"))
    schedule.require_valid(STEPS_TRIED_ON_LOADING)
    return schedule


def _checked_step_sizes(
    name: str, bind: Callable[[Mapping[str, Any]], StepSizes], arguments: Mapping[str, Any]
) -> StepSizes:
    """The user's function of the steps at these values of its keys, with a check of what it returns."""
    return CheckedStepSizes(f"the schedule {name}", bind(arguments))


class CheckedStepSizes:
    """A user's function of the steps, which must give usable step sizes, and each from its own t alone.

    A run asks for its steps piece by piece, in several processes. Any other function would therefore give a
    schedule that its author never meant. `what` names the function in messages.
    """

    def __init__(self, what: str, function: StepSizes) -> None:
        self._function = mistakes.Checked(what, function, _check_step_sizes, takes_steps=True)
        self._first_size: float | None = None

    def __call__(self, t: Floats) -> Floats:
        sizes: Floats = self._function(t)
        differs = mistakes.disagreement(self._function, t.ravel(), sizes.ravel(), SAME_STEP_SIZE)
        if differs:
            raise self._not_of_t_alone(t.flat[differs.entry], differs)
        self._require_same_first_size()
        return sizes

    def _require_same_first_size(self) -> None:
        """A function that remembers its calls may agree with the last one, and yet not with the first."""
        size = float(self._function(np.ones(1))[0])
        if self._first_size is None:
            self._first_size = size
        if not math.isclose(size, self._first_size, rel_tol=SAME_STEP_SIZE):
            raise self._not_of_t_alone(1, mistakes.Disagreement(0, self._first_size, size))

    def _not_of_t_alone(self, step: float, differs: mistakes.Disagreement) -> FaultyCode:
        return FaultyCode(
            f"{self._function.what}{self._function.place} gives {differs}, both at t = {number(step)}. "
            "ηₜ may depend on t alone, and not on t.max(), len(t), chance or earlier calls"
        )


def _check_step_sizes(result: Any, t: Floats) -> Floats:
    return mistakes.numbers_at(result, t, finite=True)
