"""Values of the paper's symbols, as the suite takes them and as Coq does."""

import math
from dataclasses import dataclass, replace
from fractions import Fraction
from random import Random
from typing import Self

import numpy as np

from krasulina_core.data.spectrum import Spectrum
from krasulina_core.metrics import Angles
from krasulina_core.schedules import Constant, InverseTime, Schedule
from krasulina_core.verification.setting import Setting

from .coq import NAMESPACE

# What a generated goal about such values needs.
HEADER = f"""
From Coq Require Import Reals List.
From {NAMESPACE} Require Import Definitions Statements checks.Numbers.
Import ListNotations.
Local Open Scope R_scope.
Local Coercion INR : nat >-> R.
"""

# `perturbed` changes each number by at most this share.
PERTURBATION = 0.01
# It keeps this many binary digits, since Coq's time goes into reading long numbers.
BITS = 9


@dataclass(frozen=True, kw_only=True)
class Symbols:
    """The fields of `symbols` in Definitions.v. The step is constant if there is an η, and else c/(t + t₀)."""

    eigenvalues: tuple[float, ...]  # all d of them, largest first
    k: int
    rows: int  # k′
    b: float
    distance: float  # Δ⁰
    tau: float
    delta: float
    eta: float | None = None
    c: float = 0.0
    t0: float = 0.0
    # With random starts, the Δ⁰ of a second start, which is no larger.
    least_distance: float | None = None

    @property
    def schedule(self) -> Schedule:
        return InverseTime(self.c, self.t0) if self.eta is None else Constant(self.eta)

    @property
    def each_start(self) -> list[Self]:
        """The symbols of each start on its own, which is all that a statement in Coq speaks of."""
        distances = [self.distance] if self.least_distance is None else [self.distance, self.least_distance]
        return [replace(self, distance=distance, least_distance=None) for distance in distances]

    @property
    def squared_tangents(self) -> Fraction:
        """T⁰ = Σ tan²θ, for a start whose k angles are equal."""
        squared_sine = Fraction(self.distance) / self.k
        return self.k * squared_sine / (1 - squared_sine)

    @property
    def noise(self) -> float:
        """σ², for a law whose coordinates are independent."""
        return sum(self.eigenvalues[: self.k]) * sum(self.eigenvalues[self.k :])

    def perturbed(self, random: Random) -> Self:
        """Nearby values, so that two formulas cannot agree by a coincidence of round numbers."""

        def near(value: float) -> float:
            mantissa, exponent = math.frexp(value * random.uniform(1 - PERTURBATION, 1 + PERTURBATION))
            return math.ldexp(round(mantissa * 2**BITS), exponent - BITS)

        return replace(
            self,
            eigenvalues=tuple(sorted(map(near, self.eigenvalues), reverse=True)),
            b=near(self.b),
            distance=near(self.distance),
            tau=near(self.tau),
            delta=near(self.delta) if self.delta < 0.5 else 1 - near(1 - self.delta),
            eta=None if self.eta is None else near(self.eta),
            c=near(self.c),
            t0=near(self.t0),
        )

    def setting(self) -> Setting:
        """What a claim of the suite is told."""
        spectrum = Spectrum.of(self.eigenvalues, self.k)
        distances = [start.distance for start in self.each_start]
        return Setting(
            spectrum=spectrum,
            b=self.b,
            rows=self.rows,
            tau=self.tau,
            delta=self.delta,
            initial_distance=max(distances),
            least_initial_distance=min(distances),
            schedule=self.schedule,
            random_start=len(distances) > 1,
            starts=Angles.with_sines([[distance / self.k] * self.k for distance in distances]),
            fourth_moments=lambda: np.outer(spectrum.eigenvalues[: self.k], spectrum.eigenvalues),
        )

    def in_coq(self, expression: str) -> str:
        """An expression of Statements.v, at these values."""
        fields = {
            "d": len(self.eigenvalues),
            "k": self.k,
            "k'": self.rows,
            "lambda": f"listed [{'; '.join(map(exact, self.eigenvalues))}]",
            "b": exact(self.b),
            "Delta0": exact(self.distance),
            "tau": exact(self.tau),
            "delta": exact(self.delta),
            "eta": exact(self.eta or 0.0),
            "c": exact(self.c),
            "t0": exact(self.t0),
        }
        record = "; ".join(f"{name} := {value}" for name, value in fields.items())
        return f"(let values := {{| {record} |}} in {expression})"


def exact(number: float | Fraction) -> str:
    """A number for Coq. A float is a fraction, so nothing is rounded."""
    return f"({Fraction(number)})"


# Round values from which the others are made. Powers of 2 put some edges of the hypotheses exactly on a float.
RANK_K = Symbols(
    eigenvalues=(3, 2, 1.25, 0, 0), k=3, rows=4, b=8, distance=1 / 8, tau=1 / 4, delta=1 / 8, eta=1 / 16
)
FULL_RANK = Symbols(
    eigenvalues=(4, 3, 1, 0.5, 0.25), k=2, rows=2, b=10, distance=1 / 8, tau=1 / 4, delta=1 / 8, c=2, t0=4096
)
