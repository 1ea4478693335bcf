"""What a theorem about runs may have besides its hypotheses and its bound.

It may be made for all values of parameters of its own, and for some value of an unknown constant. It may bring
the batch size, the step sizes and the rule that it is about, and may speak of one step alone.

A setting is completed in this order, so that each function may read what is before it: the parameters, in the
order in which they are declared; the batch; the schedule; and then the rule, the step and the hypotheses.
"""

import math
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np

from ..algorithms.rule import Rule
from ..arrays import Ints, Mask
from ..errors import InputError
from ..schedules import Constant, Formula, Schedule, StepSizes
from .ranges import Range, no_unit, require_range
from .setting import ROUNDING, UNKNOWN, Setting

# A parameter is an attribute of the setting, and a part of the key parameters.NAME.
VALID_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]*")
# The name of a schedule that a claim brings as a function of the steps.
CLAIMS_SCHEDULE = "claim"


@dataclass(frozen=True)
class Suggested:
    """A `schedule` that only suggests step sizes, such as the largest that a theorem allows.

    The claim is about others too, so the search tries those as well, and a run takes it only if it is asked to.
    """

    schedule_for: Callable[[Setting], Schedule]

    def __call__(self, setting: Setting) -> Schedule:
        return self.schedule_for(setting)


@dataclass(frozen=True, kw_only=True)
class Options:
    """The optional parts of a claim about runs. `MeanBound` describes each."""

    parameters: Mapping[str, Range] = field(default_factory=dict, hash=False)
    unknown: Range | None = None
    rule: Callable[[Setting], Rule] | None = None
    batch: Callable[[Setting], float] | None = None
    schedule: Callable[[Setting], Any] | None = None
    at: Callable[[Setting], float] | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.parameters, Mapping):
            raise ValueError("parameters must be a dict from names to Range")
        for name, allowed in self.parameters.items():
            _require_free_name(name)
            require_range(f"the parameter {name}", allowed)
        if self.unknown is not None:
            require_range("unknown", self.unknown)
            if self.unknown.unit is not no_unit or self.unknown.whole:
                raise ValueError("unknown is a universal constant, so its Range has no unit and is not whole")

    # ---- Parameters

    def middles(self) -> dict[str, float]:
        """The middle of each parameter's range, in its units."""
        return {
            name: math.sqrt(allowed.low) * math.sqrt(allowed.high)
            for name, allowed in self.parameters.items()
        }

    def with_parameters(self, setting: Setting, in_units: Mapping[str, float]) -> Setting:
        """The setting with a value for each parameter. One that it lacks is so many of its units."""
        for name, allowed in self.parameters.items():
            value = setting.parameters.get(name)
            if value is None:
                value = in_units[name] * allowed.unit(self.before_its_batch(setting))
            setting = setting.with_parameters(**{name: rounded_up(value) if allowed.whole else float(value)})
        return setting

    def ranges_missed(self, setting: Setting) -> dict[str, tuple[float, float]]:
        """The ends of the range of each parameter whose value lies outside it."""
        missed = {}
        for name, allowed in self.parameters.items():
            unit = allowed.unit(self.before_its_batch(setting))
            low = allowed.low * unit
            high = rounded_up(allowed.high * unit) if allowed.whole else allowed.high * unit
            if not low * (1 - ROUNDING) <= setting.parameters[name] <= high * (1 + ROUNDING):
                missed[name] = (low, high)
        return missed

    def with_top_constant(self, setting: Setting) -> Setting:
        """The setting that the bound or threshold gets. A claim is judged at the top of its constant's range."""
        if self.unknown is None:
            return setting
        return setting.with_parameters(**{UNKNOWN: self.unknown.high})

    # ---- What it brings to a run

    @property
    def brings(self) -> tuple[str, ...]:
        """Which of "rule", "schedule" and "batch" it brings."""
        schedule = None if isinstance(self.schedule, Suggested) else self.schedule
        given = {"rule": self.rule, "schedule": schedule, "batch": self.batch}
        return tuple(name for name, function in given.items() if function is not None)

    def before_its_batch(self, setting: Setting) -> Setting:
        """The setting with a batch of NaN, if it brings one. What is worked out before that must not depend on it."""
        return setting if self.batch is None else replace(setting, batch=math.nan)

    def with_own_steps(self, setting: Setting, but_not: Collection[str] = ()) -> Setting:
        """The setting with the batch size and the schedule that it brings, but for those that are named.

        It must have its parameters already. That is a call of its own, since a run shares them among its claims, and
        since hypotheses are read in between: outside them the batch and the schedule need not have a value.
        """
        if self.batch is not None and "batch" not in but_not:
            size = self.batch(setting)
            setting = replace(setting, batch=size if math.isinf(size) else rounded_up(size))
        if self.schedule is not None and "schedule" in self.brings and "schedule" not in but_not:
            setting = setting.with_schedule(_as_schedule(self.schedule(setting)))
        return setting

    # ---- The steps that it speaks of

    def only_step(self, setting: Setting) -> int | None:
        """The one step that it speaks of; None if it speaks of all."""
        return None if self.at is None else rounded_up(self.at(setting))

    def speaks_of(self, setting: Setting, t: Ints) -> Mask:
        step = self.only_step(setting)
        return np.ones(len(t), dtype=bool) if step is None else np.asarray(t == float(step))


def rounded_up(value: float) -> int:
    """The least whole number that is not under the value, but for rounding: 1/(1/49) is 49, and not 50."""
    if not math.isfinite(value):
        raise InputError(f"{value} cannot be rounded up to a whole number")
    nearest = round(value)
    return nearest if math.isclose(value, nearest, rel_tol=4 * math.ulp(1)) else math.ceil(value)


def _as_schedule(given: float | StepSizes | Schedule) -> Schedule:
    """The schedule that a claim means by a constant step, or by a function from steps to their sizes."""
    if isinstance(given, Schedule):
        return given
    if callable(given):
        return Formula(CLAIMS_SCHEDULE, bind=lambda arguments: given)
    return Constant(float(given))


def _require_free_name(name: object) -> None:
    if not isinstance(name, str) or not VALID_NAME.fullmatch(name):
        raise ValueError(
            f"a parameter's name is an ASCII letter and then such letters, digits and _, not {name!r}"
        )
    is_field = name in [entry.name for entry in fields(Setting)]
    if is_field or hasattr(Setting, name) or name == UNKNOWN:
        raise ValueError(
            f"the parameter {name} would hide s.{name}, which the setting has already. Rename it"
        )
