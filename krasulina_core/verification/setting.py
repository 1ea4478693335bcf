"""What a claim is told about a run."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ..arrays import Floats
from ..data.spectrum import Spectrum
from ..metrics import DISTANCE, Angles, MetricLike, as_metric
from ..schedules import Constant, Schedule

# The names of Algorithm 1: on the compiled kernels, and as printed.
ALGORITHM_1 = ("krasulina", "literal")
NOT_CHOSEN = Constant(math.nan)


@dataclass(frozen=True)
class Setting:
    """`b` bounds ‖x‖², and `rows` is k′.

    With a `random_start` each trial draws its own. `initial_distance` is then the largest Δ⁰ drawn, and
    `least_initial_distance` the smallest; otherwise both are Δ⁰. `starts` holds the angles of each start.
    `serial_dependence` is that of a user's law (see data/sampler.py); the others are independent by design.
    """

    spectrum: Spectrum
    b: float
    rows: int
    tau: float
    delta: float
    initial_distance: float
    least_initial_distance: float
    schedule: Schedule = NOT_CHOSEN
    algorithm: str = ALGORITHM_1[0]
    random_start: bool = False
    starts: Angles = field(default_factory=lambda: Angles(np.empty((0, 1, 1)), np.empty((0, 1, 1))))
    fourth_moments: Callable[[], Floats | None] = lambda: None
    serial_dependence: float | None = None

    def with_schedule(self, schedule: Schedule) -> "Setting":
        return replace(self, schedule=schedule)

    @property
    def log_confidence(self) -> float:
        """L = ln(1/δ)."""
        # Through an array, since in the audit's exact arithmetic δ is an interval with a `log` of its own.
        logarithm: float = np.log([self.delta]).item()
        return -logarithm

    @property
    def eta(self) -> float:
        """The constant step; NaN under any other schedule."""
        return self.schedule.constant_step

    @property
    def c(self) -> float:
        """Of the step c/(t + t₀); NaN under any other schedule."""
        return self.schedule.decay[0]

    @property
    def t0(self) -> float:
        return self.schedule.decay[1]

    @cached_property
    def noise(self) -> float:
        """σ² = E‖Ux‖²‖(I − U)x‖²; NaN where the law does not give it."""
        if self.spectrum.rank == self.spectrum.k:
            return 0.0
        moments = self.fourth_moments()
        return math.nan if moments is None else float(moments[:, self.spectrum.k :].sum())

    def initial(self, metric: MetricLike = DISTANCE) -> float:
        """A metric's value at the start; with random starts, the largest drawn."""
        chosen = as_metric(metric)
        return self.initial_distance if chosen is DISTANCE else float(chosen.of(self.starts).max())


def basin_radius(tau: float) -> float:
    """The basin is Δ ≤ 1 − τ."""
    return 1 - tau


def start_radius(tau: float) -> float:
    """The start condition is Δ⁰ ≤ (1 − τ)/2."""
    return basin_radius(tau) / 2
