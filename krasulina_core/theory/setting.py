"""What a theorem is told about a run."""

import math
from dataclasses import dataclass

from ..data.spectrum import Spectrum
from ..schedules import Constant, InverseTime, Schedule


@dataclass(frozen=True)
class Conditions:
    """All that is fixed before a step size is chosen.

    `b` bounds ‖x‖², and `rows` is k′. Where each trial draws its own start, `initial_distance` is the
    largest Δ⁰ drawn and `least_initial_distance` the smallest; otherwise both are Δ⁰.
    """

    spectrum: Spectrum
    b: float
    rows: int
    tau: float
    delta: float
    initial_distance: float
    least_initial_distance: float

    @property
    def log_confidence(self) -> float:
        """L = ln(1/δ)."""
        return -math.log(self.delta)

    def with_schedule(self, schedule: Schedule) -> "Setting":
        return Setting(**{**vars(self), "schedule": schedule})


@dataclass(frozen=True)
class Setting(Conditions):
    """The conditions and the step sizes.

    `eta`, `c` and `t0` are NaN under the other kind of schedule, so that a hypothesis on them is unmet.
    """

    schedule: Schedule

    @property
    def eta(self) -> float:
        return self.schedule.eta if isinstance(self.schedule, Constant) else math.nan

    @property
    def c(self) -> float:
        return self.schedule.c if isinstance(self.schedule, InverseTime) else math.nan

    @property
    def t0(self) -> float:
        return self.schedule.t0 if isinstance(self.schedule, InverseTime) else math.nan


def basin_radius(tau: float) -> float:
    """The basin is Δ ≤ 1 − τ."""
    return 1 - tau


def start_radius(tau: float) -> float:
    """The start condition is Δ⁰ ≤ (1 − τ)/2."""
    return basin_radius(tau) / 2
