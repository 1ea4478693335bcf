"""The kernel for a large W: one trial at a time, with vectors along the rows of W.

Here, moving W through the processor's cache costs more than the arithmetic. So an update is not applied at once.
`_prepare_update` leaves it pending, as the two vectors of W ← W + s·turnᵀ. The next `_update_and_project` applies
it in the same pass over W that projects the next sample. One more such pass is needed after the last step.

W is padded with zeros to whole vectors of columns and whole pairs of rows, so no loop has a remainder. The loops
take an even and an odd row together, which gives the processor two independent sums to work on.

step.py has the formula of the step, and its notation.
"""

from functools import cache

import numpy as np

from ..arrays import Floats
from .encodings import HIGH, LOW, SIZE, decode, fetch, row_of, scalar
from .interface import BasinCheck, StepInputs, is_moving, record_distance
from .jit import inlined, kernel
from .simd import FLOAT_BYTES, load_of, muladd, on_stack, splat_of, store, total
from .step import (
    REPROJECT_ABOVE,
    UNSPECIALISED,
    Specialisation,
    StepKernel,
    specialisation_of,
    step_size_for,
    weights_for,
)

WIDTH = 8  # the entries in a vector, and in a line of the processor's cache
load = load_of(WIDTH)
splat = splat_of(WIDTH)
# A trial has one step size and one pair of weights, so these work on vectors of one lane.
step_size = step_size_for(scalar)
weights = weights_for(scalar)

# The rows of the scratch array `vectors`, which is as wide as W: x, p, r and the pending turn.
VECTOR_ROWS = 4
X, P, R, TURN = range(VECTOR_ROWS)
# The rows of the scratch array `coefficients`, which has a column for each row of W: s, and the leak Wr, which
# would be 0 but for rounding.
COEFFICIENT_ROWS = 2
S, LEAK = range(COEFFICIENT_ROWS)


@cache
def wide_kernel(encoding: int, specialisation: Specialisation) -> StepKernel:
    """The kernel for one encoding of the samples. A specialised one works only in the eigenbasis."""
    specialised = specialisation != UNSPECIALISED

    @kernel
    def move(sizing: int, frames: Floats, inputs: StepInputs, basin: BasinCheck) -> None:
        sizing, rows, dim, rank, k = (
            specialisation if specialised else specialisation_of(sizing, frames, inputs, basin)
        )
        if specialised:
            vectors = on_stack((VECTOR_ROWS, _round_up(dim, WIDTH)))
            coefficients = on_stack((COEFFICIENT_ROWS, _round_up(rows, 2)))
        else:
            vectors, coefficients = _new_scratch(rows, dim)
        table = inputs.table
        steps = len(inputs.etas)
        rotated = not specialised and len(inputs.eigenvectors) > 0
        eigenvectors = padded(inputs.eigenvectors)
        first_k = padded(np.ones((1, k)))
        padded_table = padded(table[: HIGH + 1])
        entries = padded(np.zeros((1, rank)))[0]
        # A sample is decoded in the eigenbasis. Unless it must then be rotated, it goes straight into vectors[X].
        decoded = np.zeros((1, len(entries))) if rotated else vectors

        for trial in range(len(frames)):
            done = max(0, basin.clock[trial] - inputs.t)
            if done >= steps or not is_moving(basin, trial, inputs.t + done):
                continue
            W = padded(frames[trial])
            fetched_row = -1
            # No update is pending yet.
            coefficients[S] = 0.0
            vectors[TURN] = 0.0

            # Round n completes the step on sample n − 1, and begins the step on sample n. The last round only
            # completes a step: it projects the last sample again, and the result is not used.
            for n in range(done, steps + 1):
                step = inputs.first + min(n, steps - 1)  # counted from the start of the draws
                if row_of(encoding, step) != fetched_row:
                    fetched_row = row_of(encoding, step)
                    fetch(encoding, inputs.draws, trial, fetched_row, table, entries)
                for j in range(0, rank, WIDTH):
                    size = load(padded_table, (SIZE, j))
                    low = load(padded_table, (LOW, j))
                    high = load(padded_table, (HIGH, j))
                    store(decoded, (X, j), decode(encoding, load(entries, (j,)), step, size, low, high))
                if rotated:
                    _rotate(decoded, rank, eigenvectors, vectors)

                ss, rr = _update_and_project(W, vectors, coefficients)
                basin.clock[trial] = inputs.t + n

                if n > done and basin.exit_step[trial] < 0:
                    overlap = (
                        _rotated_overlap(W, rows, eigenvectors, k)
                        if rotated
                        else _overlap(W, rows, first_k, k)
                    )
                    record_distance(basin, trial, k - overlap)
                if n == steps or not is_moving(basin, trial, inputs.t + n):
                    break

                eta = step_size(sizing, scalar(inputs.etas[n]), scalar(ss), scalar(rr))
                _prepare_update(W, vectors, coefficients, total(eta), ss, rr)

            for i in range(rows):
                for j in range(dim):
                    frames[trial, i, j] = W[i, j]

    return move


@kernel
def frame_after(frame: Floats, samples: Floats, etas: Floats) -> Floats:
    """The orthonormal rows that Algorithm 1 reaches from `frame`, by a step on each row of `samples`.

    This is the same step for samples that are given in full, with no basin check.
    """
    rows, dim = frame.shape
    W = padded(frame)
    vectors, coefficients = _new_scratch(rows, dim)
    for n in range(len(samples)):
        for j in range(dim):
            vectors[X, j] = samples[n, j]
        ss, rr = _update_and_project(W, vectors, coefficients)
        _prepare_update(W, vectors, coefficients, etas[n], ss, rr)
    _update_and_project(W, vectors, coefficients)  # applies the last update
    return W[:rows, :dim].copy()


@inlined
def _update_and_project(W: Floats, vectors: Floats, coefficients: Floats) -> tuple[float, float]:
    """Apply the pending update, and find s, p and r for the sample in vectors[X]. Returns ‖s‖² and ‖r‖²."""
    ss = 0.0
    for i in range(0, coefficients.shape[1], 2):
        pending_even = splat(coefficients[S, i])
        pending_odd = splat(coefficients[S, i + 1])
        sum_even = sum_odd = splat(0.0)
        for j in range(0, vectors.shape[1], WIDTH):
            turn = load(vectors, (TURN, j))
            x = load(vectors, (X, j))
            W_even = muladd(pending_even, turn, load(W, (i, j)))
            W_odd = muladd(pending_odd, turn, load(W, (i + 1, j)))
            store(W, (i, j), W_even)
            store(W, (i + 1, j), W_odd)
            sum_even = muladd(W_even, x, sum_even)
            sum_odd = muladd(W_odd, x, sum_odd)
        s_even = total(sum_even)
        coefficients[S, i] = s_even
        s_odd = total(sum_odd)
        coefficients[S, i + 1] = s_odd
        ss += s_even * s_even + s_odd * s_odd
    rr = _subtract_projection(W, vectors, coefficients, source=X, coordinates=S, projection=P)
    return ss, rr


@inlined
def _prepare_update(
    W: Floats, vectors: Floats, coefficients: Floats, eta: float, ss: float, rr: float
) -> None:
    """Set vectors[TURN] for the sample that was projected last. With s, that is the pending update."""
    if eta * ss > REPROJECT_ABOVE:
        for i in range(coefficients.shape[1]):
            coefficients[LEAK, i] = _dot(W, i, vectors, R)
        # The projection of r is not needed, so it goes to the row that is overwritten next.
        rr = _subtract_projection(W, vectors, coefficients, source=R, coordinates=LEAK, projection=TURN)
    r_weight, p_weight = weights(scalar(eta), scalar(ss), scalar(rr))
    r_weights = splat(total(r_weight))
    p_weights = splat(total(p_weight))
    for j in range(0, vectors.shape[1], WIDTH):
        turn = muladd(r_weights, load(vectors, (R, j)), p_weights * load(vectors, (P, j)))
        store(vectors, (TURN, j), turn)


@inlined
def _subtract_projection(
    W: Floats, vectors: Floats, coefficients: Floats, source: int, coordinates: int, projection: int
) -> float:
    """Set r to a vector less its projection on the row space of W, and return ‖r‖².

    The last three arguments are rows of the scratch arrays:

        vectors[projection] = Wᵀ·coefficients[coordinates]
        vectors[R] = vectors[source] − vectors[projection]
    """
    rr = splat(0.0)
    for j in range(0, vectors.shape[1], WIDTH):
        sum_even = sum_odd = splat(0.0)
        for i in range(0, coefficients.shape[1], 2):
            sum_even = muladd(load(W, (i, j)), splat(coefficients[coordinates, i]), sum_even)
            sum_odd = muladd(load(W, (i + 1, j)), splat(coefficients[coordinates, i + 1]), sum_odd)
        projected = sum_even + sum_odd
        r = load(vectors, (source, j)) - projected
        store(vectors, (projection, j), projected)
        store(vectors, (R, j), r)
        rr = muladd(r, r, rr)
    return float(total(rr))


@inlined
def _dot(W: Floats, i: int, other: Floats, row: int) -> float:
    """The inner product of W[i] and other[row]."""
    product = splat(0.0)
    for j in range(0, other.shape[1], WIDTH):
        product = muladd(load(W, (i, j)), load(other, (row, j)), product)
    return float(total(product))


@inlined
def _overlap(W: Floats, rows: int, first_k: Floats, k: int) -> float:
    """tr(UP) in the eigenbasis: the sum of the squares of W's first k columns.

    The last vector may reach past column k. So the squares are multiplied by `first_k`: k ones, and then zeros.
    """
    overlap = splat(0.0)
    for j in range(0, k, WIDTH):
        sum_even = sum_odd = splat(0.0)
        for i in range(0, rows, 2):
            sum_even = muladd(load(W, (i, j)), load(W, (i, j)), sum_even)
            sum_odd = muladd(load(W, (i + 1, j)), load(W, (i + 1, j)), sum_odd)
        overlap = muladd(sum_even + sum_odd, load(first_k, (0, j)), overlap)
    return float(total(overlap))


@inlined
def _rotated_overlap(W: Floats, rows: int, eigenvectors: Floats, k: int) -> float:
    """tr(UP) in any other basis, where U projects on the first k rows of `eigenvectors`."""
    overlap = 0.0
    for i in range(rows):
        for axis in range(k):
            overlap += _dot(W, i, eigenvectors, axis) ** 2
    return overlap


@inlined
def _rotate(decoded: Floats, rank: int, eigenvectors: Floats, vectors: Floats) -> None:
    """Set vectors[X] to the sample whose coordinates in the eigenbasis are decoded[X]."""
    for j in range(0, vectors.shape[1], WIDTH):
        x = splat(0.0)
        for axis in range(rank):
            x = muladd(splat(decoded[X, axis]), load(eigenvectors, (axis, j)), x)
        store(vectors, (X, j), x)


@kernel
def padded(matrix: Floats) -> Floats:
    """A copy that starts on a cache line, with zeros added to make pairs of rows and whole vectors of columns."""
    rows = _round_up(matrix.shape[0], 2)
    columns = _round_up(matrix.shape[1], WIDTH)
    memory = np.zeros(rows * columns + WIDTH)
    address_in_floats = np.int64(memory.ctypes.data // FLOAT_BYTES)
    start = -address_in_floats % WIDTH
    copy = memory[start : start + rows * columns].reshape(rows, columns)
    for i in range(matrix.shape[0]):
        for j in range(matrix.shape[1]):
            copy[i, j] = matrix[i, j]
    return copy


@kernel
def _new_scratch(rows: int, dim: int) -> tuple[Floats, Floats]:
    """The arrays `vectors` and `coefficients` for a W of this shape, with no update pending."""
    vectors = padded(np.zeros((VECTOR_ROWS, dim)))
    coefficients = np.zeros((COEFFICIENT_ROWS, _round_up(rows, 2)))
    return vectors, coefficients


@inlined
def _round_up(count: int, unit: int) -> int:
    """The least multiple of `unit` that is at least `count`."""
    return -(-count // unit) * unit
