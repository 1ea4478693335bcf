"""A step on one large W, with vectors along the d coordinates.

Moving W through the cache costs more than the arithmetic. So `aim` leaves its update pending, and the next
`split` applies it in the sweep that projects the next sample. One more `split` ends a run of steps.
"""

import numpy as np

from ..arrays import Floats
from ..jit import inlined, kernel
from ..simd import muladd, store, total, vectors_of
from .step import REPROJECT_ABOVE, weights_for

WIDTH = 8
load, splat = vectors_of(WIDTH)
_, scalar = vectors_of(1)
weights = weights_for(scalar)

# The rows of `vectors`, which is as wide as W. The pending update is s·TURNᵀ.
X, P, R, TURN = range(VECTORS := 4)
# The rows of `coefficients`, which has a column for each row of W.
S, LEAK = range(COEFFICIENTS := 2)


@inlined
def round_up(count: int, unit: int) -> int:
    return -(-count // unit) * unit


@kernel
def padded(matrix: Floats) -> Floats:
    """A copy with whole pairs of rows and whole vectors of columns, on a cache line. Zeros change nothing."""
    rows, columns = round_up(matrix.shape[0], 2), round_up(matrix.shape[1], WIDTH)
    memory = np.zeros(rows * columns + WIDTH)
    skip = -np.int64(memory.ctypes.data // 8) % WIDTH
    copy = memory[skip : skip + rows * columns].reshape(rows, columns)
    for i in range(matrix.shape[0]):
        for j in range(matrix.shape[1]):
            copy[i, j] = matrix[i, j]
    return copy


@kernel
def new_scratch(rows: int, dim: int) -> tuple[Floats, Floats]:
    """`vectors` and `coefficients`, with no update pending."""
    return padded(np.zeros((VECTORS, dim))), np.zeros((COEFFICIENTS, round_up(rows, 2)))


@inlined
def dot(W: Floats, i: int, other: Floats, row: int) -> float:
    product = splat(0.0)
    for j in range(0, other.shape[1], WIDTH):
        product = muladd(load(W, (i, j)), load(other, (row, j)), product)
    return float(total(product))


@inlined
def _subtract_image(
    W: Floats, vectors: Floats, coefficients: Floats, source: int, of: int, image: int
) -> float:
    """Set `image` to Wᵀ·`of`, and r to `source` less that. Returns ‖r‖²."""
    rr = splat(0.0)
    for j in range(0, vectors.shape[1], WIDTH):
        upper = lower = splat(0.0)
        for i in range(0, coefficients.shape[1], 2):
            upper = muladd(load(W, (i, j)), splat(coefficients[of, i]), upper)
            lower = muladd(load(W, (i + 1, j)), splat(coefficients[of, i + 1]), lower)
        r = load(vectors, (source, j)) - (upper + lower)
        store(vectors, (image, j), upper + lower)
        store(vectors, (R, j), r)
        rr = muladd(r, r, rr)
    return float(total(rr))


@inlined
def split(W: Floats, vectors: Floats, coefficients: Floats) -> tuple[float, float]:
    """Apply the pending update, and find s, p and r for the sample in vectors[X]. Returns ‖s‖² and ‖r‖²."""
    ss = 0.0
    for i in range(0, coefficients.shape[1], 2):
        old_upper, old_lower = splat(coefficients[S, i]), splat(coefficients[S, i + 1])
        s_upper = s_lower = splat(0.0)
        for j in range(0, vectors.shape[1], WIDTH):
            turn, x = load(vectors, (TURN, j)), load(vectors, (X, j))
            upper, lower = (
                muladd(old_upper, turn, load(W, (i, j))),
                muladd(old_lower, turn, load(W, (i + 1, j))),
            )
            store(W, (i, j), upper)
            store(W, (i + 1, j), lower)
            s_upper, s_lower = muladd(upper, x, s_upper), muladd(lower, x, s_lower)
        coefficients[S, i] = first = total(s_upper)
        coefficients[S, i + 1] = second = total(s_lower)
        ss += first * first + second * second
    return ss, _subtract_image(W, vectors, coefficients, X, S, P)


@inlined
def aim(W: Floats, vectors: Floats, coefficients: Floats, eta: float, ss: float, rr: float) -> None:
    """Work out the update for the sample that was split last."""
    if eta * ss > REPROJECT_ABOVE:
        for i in range(coefficients.shape[1]):
            coefficients[LEAK, i] = dot(W, i, vectors, R)
        rr = _subtract_image(W, vectors, coefficients, R, LEAK, TURN)
    of_r, of_p = weights(scalar(eta), scalar(ss), scalar(rr))
    of_r, of_p = splat(total(of_r)), splat(total(of_p))
    for j in range(0, vectors.shape[1], WIDTH):
        store(vectors, (TURN, j), muladd(of_r, load(vectors, (R, j)), of_p * load(vectors, (P, j))))


@kernel
def feed(frame: Floats, samples: Floats, etas: Floats) -> Floats:
    """The frame after a step on each row of `samples`."""
    rows, dim = frame.shape
    W, (vectors, coefficients) = padded(frame), new_scratch(rows, dim)
    for n in range(len(samples)):
        for j in range(dim):
            vectors[X, j] = samples[n, j]
        ss, rr = split(W, vectors, coefficients)
        aim(W, vectors, coefficients, etas[n], ss, rr)
    split(W, vectors, coefficients)
    return W[:rows, :dim].copy()
