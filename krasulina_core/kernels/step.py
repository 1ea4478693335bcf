"""Algorithm 1 without QR: what the two kernels share.

With s = Wx, p = Wᵀs, r = x − p, q = η²‖s‖²‖r‖² and h = √(1 + q), the step

    W ← W + s·[(η/h) r − (η²‖r‖²/(h(1 + h))) p]ᵀ

turns the direction of p towards r by arctan √q. The rows stay orthonormal and span what the QR step spans.
"""

from collections.abc import Callable

from ..arrays import Floats
from .interface import BasinCheck, StepInputs
from .jit import inlined
from .simd import Vector, any_above, muladd, sqrt, where_above

# A step multiplies the rounding error in WWᵀ by 1 − 2η‖s‖², which is unstable beyond η‖s‖² = 1. Projecting r
# a second time removes that error. It starts at half the limit, where the factor changes sign.
REPROJECT_ABOVE = 0.5

# Up to this q, three terms of the series for 1/h and 1/(h(1 + h)) are exact to rounding (q³ < 6e-17). Long
# runs have small steps, so they need no root and no division.
SERIES_LIMIT = 2.0**-18

# How Algorithm 1's step size η follows from the schedule's γ: η = γ, η = γ/(1 + γ‖s‖²), or η = 1/‖s‖².
AS_SCHEDULED, OJA, GREEDY = range(3)

# Where ‖s‖ is at most this times ‖r‖, s is rounding and has no direction to turn. The greedy step is then 0.
NEGLIGIBLE = 1e-12

# The sizing of the step, W's rows and columns, the coordinates of a sample, and k. A kernel that is compiled
# for one such tuple gives the very numbers of the general kernel, sooner.
Specialisation = tuple[int, int, int, int, int]
UNSPECIALISED = (0, 0, 0, 0, 0)


@inlined
def read_off(sizing: int, frames: Floats, inputs: StepInputs, basin: BasinCheck) -> Specialisation:
    return sizing, frames.shape[1], frames.shape[2], inputs.table.shape[1], basin.k


def step_size_for(splat: Callable[[float], Vector]) -> Callable[[int, Vector, Vector, Vector], Vector]:
    """The function from a sizing, γ, ‖s‖² and ‖r‖² to η, for one width of vector."""

    @inlined
    def step_size(sizing: int, gamma: Vector, ss: Vector, rr: Vector) -> Vector:
        if sizing == OJA:
            return gamma / muladd(gamma, ss, splat(1.0))
        if sizing == GREEDY:
            return where_above(ss, splat(NEGLIGIBLE**2) * rr, splat(1.0) / ss, splat(0.0))
        return gamma

    return step_size


def weights_for(
    splat: Callable[[float], Vector],
) -> Callable[[Vector, Vector, Vector], tuple[Vector, Vector]]:
    """The function from η, ‖s‖² and ‖r‖² to the weights of r and of p, for one width of vector."""

    @inlined
    def weights(eta: Vector, ss: Vector, rr: Vector) -> tuple[Vector, Vector]:
        q, one = (eta * ss) * (eta * rr), splat(1.0)
        over_h = muladd(q, muladd(q, splat(3 / 8), splat(-1 / 2)), one)
        minus_over_both = muladd(q, muladd(q, splat(-5 / 16), splat(3 / 8)), splat(-1 / 2))
        if any_above(q, splat(SERIES_LIMIT)):
            h = sqrt(one + q)
            exact = one / (h + one + q)
            over_h = where_above(q, splat(SERIES_LIMIT), muladd(exact, h, exact), over_h)
            minus_over_both = where_above(q, splat(SERIES_LIMIT), splat(0.0) - exact, minus_over_both)
        return eta * over_h, eta * (eta * rr) * minus_over_both

    return weights
