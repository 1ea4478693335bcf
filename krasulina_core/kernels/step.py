"""Algorithm 1 without QR: what the two kernels share.

With s = Wx, p = Wᵀs, r = x − p, q = η²‖s‖²‖r‖² and h = √(1 + q), the step

    W ← W + s·[(η/h) r − (η²‖r‖²/(h(1 + h))) p]ᵀ

turns the direction of p towards r by arctan √q. The rows stay orthonormal and span what the QR step spans.

The kernels call the vector in brackets the turn, and write `ss` for ‖s‖² and `rr` for ‖r‖².
"""

from collections.abc import Callable
from typing import NamedTuple

from ..arrays import Floats
from .interface import BasinCheck, StepInputs
from .jit import inlined
from .simd import Splat, Vector, any_above, muladd, sqrt, where_above

# A step multiplies the rounding error in WWᵀ by 1 − 2η‖s‖², which is unstable beyond η‖s‖² = 1. Projecting r
# a second time removes that error. The kernels do so from half the limit, where the factor changes sign.
REPROJECT_ABOVE = 0.5

# Up to this q, three terms of the series for 1/h and 1/(h(1 + h)) are exact to rounding (q³ < 6e-17). Long
# runs have small steps, so they need no root and no division.
SERIES_LIMIT = 2.0**-18

# The sizings: how Algorithm 1's step size η follows from the schedule's γ.
AS_SCHEDULED = 0  # η = γ
OJA = 1  # η = γ/(1 + γ‖s‖²)
GREEDY = 2  # η = 1/‖s‖²

# Where ‖s‖ is at most this times ‖r‖, s is rounding and has no direction to turn. The greedy step is then 0.
NEGLIGIBLE = 1e-12

# A kernel for the step. It takes a sizing and the trials' W, stacked, and updates them and the check in place.
StepKernel = Callable[[int, Floats, StepInputs, BasinCheck], None]


class Specialisation(NamedTuple):
    """The integers that a kernel may be compiled for. It then gives the general kernel's very numbers, sooner."""

    sizing: int
    rows: int  # of W: k′
    dim: int  # the columns of W
    rank: int  # the coordinates of a sample, which are the first of those columns
    k: int


# Asks for the general kernel, which reads the integers from its arguments.
UNSPECIALISED = Specialisation(sizing=0, rows=0, dim=0, rank=0, k=0)


@inlined
def specialisation_of(sizing: int, frames: Floats, inputs: StepInputs, basin: BasinCheck) -> Specialisation:
    """The `Specialisation` that fits the arguments of a `StepKernel`."""
    _, rows, dim = frames.shape
    rank = inputs.table.shape[1]
    return Specialisation(sizing, rows, dim, rank, basin.k)


def step_size_for(splat: Splat) -> Callable[[int, Vector, Vector, Vector], Vector]:
    """The function from a sizing, γ, ‖s‖² and ‖r‖² to η, for vectors of the width that `splat` makes."""

    @inlined
    def step_size(sizing: int, gamma: Vector, ss: Vector, rr: Vector) -> Vector:
        if sizing == OJA:
            return gamma / muladd(gamma, ss, splat(1.0))
        if sizing == GREEDY:
            return where_above(ss, splat(NEGLIGIBLE**2) * rr, splat(1.0) / ss, splat(0.0))
        return gamma

    return step_size


def weights_for(splat: Splat) -> Callable[[Vector, Vector, Vector], tuple[Vector, Vector]]:
    """The function from η, ‖s‖² and ‖r‖² to the weights of r and of p in the turn, for `splat`'s vectors."""

    @inlined
    def weights(eta: Vector, ss: Vector, rr: Vector) -> tuple[Vector, Vector]:
        q = (eta * ss) * (eta * rr)
        one = splat(1.0)
        # The factor of r is 1/h ≈ 1 − q/2 + 3q²/8, and that of p is −1/(h(1 + h)) ≈ −1/2 + 3q/8 − 5q²/16.
        r_factor = muladd(q, muladd(q, splat(3 / 8), splat(-1 / 2)), one)
        p_factor = muladd(q, muladd(q, splat(-5 / 16), splat(3 / 8)), splat(-1 / 2))
        if any_above(q, splat(SERIES_LIMIT)):
            h = sqrt(one + q)
            # One division serves both factors: h(1 + h) = h + 1 + q, and 1/h = (h + 1)/(h(1 + h)).
            reciprocal = one / (h + one + q)
            # Lanes with a small q keep the series, so that no trial's bits depend on its neighbours.
            r_factor = where_above(q, splat(SERIES_LIMIT), muladd(reciprocal, h, reciprocal), r_factor)
            p_factor = where_above(q, splat(SERIES_LIMIT), splat(0.0) - reciprocal, p_factor)
        return eta * r_factor, eta * (eta * rr) * p_factor

    return weights
