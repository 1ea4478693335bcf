"""Algorithm 1 without QR: what the two kernels share.

With s = Wx, p = Wᵀs, r = x − p, q = η²‖s‖²‖r‖² and h = √(1 + q), the step

    W ← W + s·[(η/h) r − (η²‖r‖²/(h(1 + h))) p]ᵀ

turns the direction of p towards r by arctan √q. The rows stay orthonormal and span what the QR step spans.
"""

from collections.abc import Callable
from typing import NamedTuple

from ..arrays import Floats, Ints
from ..jit import inlined
from ..simd import Vector, any_above, muladd, sqrt, where_above

# A step multiplies the rounding error in WWᵀ by 1 − 2η‖s‖², which is unstable beyond η‖s‖² = 1. Projecting r
# a second time removes that error. It starts at half the limit, where the factor changes sign.
REPROJECT_ABOVE = 0.5

# Up to this q, three terms of the series for 1/h and 1/(h(1 + h)) are exact to rounding (q³ < 6e-17). Long
# runs have small steps, so they need no root and no division.
SERIES_LIMIT = 2.0**-18


class Stretch(NamedTuple):
    """Consecutive steps for a block of trials: `etas[0]` is the size of step `t + 1`."""

    t: int
    etas: Floats
    draws: Floats  # trial × row × column, as in data/encodings.py
    first: int  # the step of `draws` that is taken first
    table: Floats


class Watch(NamedTuple):
    """The check of Δ after every step. The arrays have an entry for each trial, and are updated in place."""

    k: int
    threshold: float
    stop: bool  # whether a trial halts once Δ > threshold
    clock: Ints  # the steps taken; a trial waits until the others reach its clock
    exit_step: Ints  # the first step with Δ > threshold or NaN, or −1
    peak: Floats  # the largest Δ up to that step


# W's rows and columns, the coordinates of a sample, and k. A kernel compiled for one shape gives the very
# numbers of the kernel for any shape, sooner.
Shape = tuple[int, int, int, int]
ANY_SHAPE = (0, 0, 0, 0)


@inlined
def shape_of(frames: Floats, stretch: Stretch, watch: Watch) -> Shape:
    return frames.shape[1], frames.shape[2], stretch.table.shape[1], watch.k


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


@inlined
def is_moving(watch: Watch, trial: int, t: int) -> bool:
    """Whether a trial takes step t + 1."""
    return bool(watch.clock[trial] <= t and not (watch.stop and watch.exit_step[trial] >= 0))
