"""The kernel for large problems: one trial at a time, with vectors along the d coordinates.

Moving W through the cache costs more than the arithmetic. So `_aim` leaves its update pending, and the next
`_project` applies it in the same pass over W that projects the next sample. One more `_project` ends a run of steps.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from ..arrays import Floats
from .encodings import HIGH, LOW, SIZE, decode, fetch, row_of
from .interface import BasinCheck, StepInputs, is_moving, record
from .jit import inlined, kernel
from .simd import muladd, on_stack, store, total, vectors_of
from .step import REPROJECT_ABOVE, UNSPECIALISED, Specialisation, read_off, step_size_for, weights_for

WIDTH = 8
load, splat = vectors_of(WIDTH)
_, scalar = vectors_of(1)
step_size, weights = step_size_for(scalar), weights_for(scalar)

# The rows of `vectors`, which is as wide as W. The pending update is s·TURNᵀ.
X, P, R, TURN = range(VECTORS := 4)
# The rows of `coefficients`, which has a column for each row of W.
S, LEAK = range(COEFFICIENTS := 2)


@inlined
def _round_up(count: int, unit: int) -> int:
    return -(-count // unit) * unit


@kernel
def padded(matrix: Floats) -> Floats:
    """A copy with whole pairs of rows and whole vectors of columns, on a cache line. Zeros change nothing."""
    rows, columns = _round_up(matrix.shape[0], 2), _round_up(matrix.shape[1], WIDTH)
    memory = np.zeros(rows * columns + WIDTH)
    skip = -np.int64(memory.ctypes.data // 8) % WIDTH
    copy = memory[skip : skip + rows * columns].reshape(rows, columns)
    for i in range(matrix.shape[0]):
        for j in range(matrix.shape[1]):
            copy[i, j] = matrix[i, j]
    return copy


@kernel
def _new_scratch(rows: int, dim: int) -> tuple[Floats, Floats]:
    """`vectors` and `coefficients`, with no update pending."""
    return padded(np.zeros((VECTORS, dim))), np.zeros((COEFFICIENTS, _round_up(rows, 2)))


@inlined
def _dot(W: Floats, i: int, other: Floats, row: int) -> float:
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
def _project(W: Floats, vectors: Floats, coefficients: Floats) -> tuple[float, float]:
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
def _aim(W: Floats, vectors: Floats, coefficients: Floats, eta: float, ss: float, rr: float) -> None:
    """Work out the update for the sample that was projected last."""
    if eta * ss > REPROJECT_ABOVE:
        for i in range(coefficients.shape[1]):
            coefficients[LEAK, i] = _dot(W, i, vectors, R)
        rr = _subtract_image(W, vectors, coefficients, R, LEAK, TURN)
    of_r, of_p = weights(scalar(eta), scalar(ss), scalar(rr))
    of_r, of_p = splat(total(of_r)), splat(total(of_p))
    for j in range(0, vectors.shape[1], WIDTH):
        store(vectors, (TURN, j), muladd(of_r, load(vectors, (R, j)), of_p * load(vectors, (P, j))))


@kernel
def feed(frame: Floats, samples: Floats, etas: Floats) -> Floats:
    """The frame after a step on each row of `samples`."""
    rows, dim = frame.shape
    W, (vectors, coefficients) = padded(frame), _new_scratch(rows, dim)
    for n in range(len(samples)):
        for j in range(dim):
            vectors[X, j] = samples[n, j]
        ss, rr = _project(W, vectors, coefficients)
        _aim(W, vectors, coefficients, etas[n], ss, rr)
    _project(W, vectors, coefficients)
    return W[:rows, :dim].copy()


@inlined
def _overlap(W: Floats, rows: int, head: Floats, k: int) -> float:
    """tr(UP) in the eigenbasis: the squares of W's first k columns, which `head` marks with ones."""
    overlap = splat(0.0)
    for j in range(0, k, WIDTH):
        upper = lower = splat(0.0)
        for i in range(0, rows, 2):
            upper = muladd(load(W, (i, j)), load(W, (i, j)), upper)
            lower = muladd(load(W, (i + 1, j)), load(W, (i + 1, j)), lower)
        overlap = muladd(upper + lower, load(head, (0, j)), overlap)
    return float(total(overlap))


@inlined
def _rotated_overlap(W: Floats, rows: int, axes: Floats, k: int) -> float:
    """tr(UP) where U spans the first k rows of `axes`."""
    overlap = 0.0
    for i in range(rows):
        for axis in range(k):
            overlap += _dot(W, i, axes, axis) ** 2
    return overlap


@inlined
def _rotate(sample: Floats, rank: int, axes: Floats, vectors: Floats) -> None:
    for j in range(0, vectors.shape[1], WIDTH):
        x = splat(0.0)
        for axis in range(rank):
            x = muladd(splat(sample[X, axis]), load(axes, (axis, j)), x)
        store(vectors, (X, j), x)


@cache
def wide_kernel(encoding: int, own: Specialisation) -> Callable[[int, Floats, StepInputs, BasinCheck], None]:
    """The kernel for one encoding of samples. A specialised one knows only the eigenbasis."""
    fixed = own != UNSPECIALISED

    @kernel
    def move(sizing: int, frames: Floats, inputs: StepInputs, basin: BasinCheck) -> None:
        sizing, rows, dim, rank, k = own if fixed else read_off(sizing, frames, inputs, basin)
        eigenvectors = inputs.eigenvectors
        if fixed:
            vectors = on_stack((VECTORS, _round_up(dim, WIDTH)))
            coefficients = on_stack((COEFFICIENTS, _round_up(rows, 2)))
        else:
            vectors, coefficients = _new_scratch(rows, dim)
        table, steps, rotated = inputs.table, len(inputs.etas), not fixed and len(eigenvectors) > 0
        axes, head, columns = padded(eigenvectors), padded(np.ones((1, k))), padded(table[: HIGH + 1])
        entries = padded(np.zeros((1, rank)))[0]
        sample = np.zeros((1, len(entries))) if rotated else vectors

        for trial in range(len(frames)):
            first = max(0, basin.clock[trial] - inputs.t)
            if first >= steps or not is_moving(basin, trial, inputs.t + first):
                continue
            W, loaded = padded(frames[trial]), -1
            coefficients[S] = vectors[TURN] = 0.0
            # Round n completes step n − 1 and begins step n, so there is one round more than steps.
            for n in range(first, steps + 1):
                step = inputs.first + min(n, steps - 1)
                if row_of(encoding, step) != loaded:
                    loaded = row_of(encoding, step)
                    fetch(encoding, inputs.draws, trial, loaded, table, entries)
                for j in range(0, rank, WIDTH):
                    size, low, high = (
                        load(columns, (SIZE, j)),
                        load(columns, (LOW, j)),
                        load(columns, (HIGH, j)),
                    )
                    store(sample, (X, j), decode(encoding, load(entries, (j,)), step, size, low, high))
                if rotated:
                    _rotate(sample, rank, axes, vectors)

                ss, rr = _project(W, vectors, coefficients)
                basin.clock[trial] = inputs.t + n
                if n > first and basin.exit_step[trial] < 0:
                    overlap = _rotated_overlap(W, rows, axes, k) if rotated else _overlap(W, rows, head, k)
                    record(basin, trial, k - overlap)
                if n == steps or not is_moving(basin, trial, inputs.t + n):
                    break
                eta = step_size(sizing, scalar(inputs.etas[n]), scalar(ss), scalar(rr))
                _aim(W, vectors, coefficients, total(eta), ss, rr)

            for i in range(rows):
                for j in range(dim):
                    frames[trial, i, j] = W[i, j]

    return move
