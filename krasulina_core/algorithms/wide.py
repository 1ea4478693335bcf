"""The kernel for large problems: one trial at a time, with vectors along the d coordinates."""

from collections.abc import Callable
from functools import cache

import numpy as np

from ..arrays import Floats
from ..data.encodings import HIGH, LOW, SIZE, decode, fetch, row_of
from ..jit import inlined, kernel
from ..simd import muladd, store, total, vectors_of
from .step import REPROJECT_ABOVE, Stretch, Watch, is_moving, weights_for

WIDTH = 8
load, splat = vectors_of(WIDTH)
_, scalar = vectors_of(1)
weights = weights_for(scalar)

# The rows of the scratch matrix.
X, P, R, LEAK, S, LEAK_S = range(6)


@kernel
def padded(matrix: Floats) -> Floats:
    """A copy with whole pairs of rows and whole vectors of columns, on a cache line. Zeros change nothing."""
    rows, columns = -(-matrix.shape[0] // 2) * 2, -(-matrix.shape[1] // WIDTH) * WIDTH
    memory = np.zeros(rows * columns + WIDTH)
    skip = -np.int64(memory.ctypes.data // 8) % WIDTH
    copy = memory[skip : skip + rows * columns].reshape(rows, columns)
    for i in range(matrix.shape[0]):
        for j in range(matrix.shape[1]):
            copy[i, j] = matrix[i, j]
    return copy


@kernel
def new_scratch(dim: int) -> Floats:
    return padded(np.zeros((LEAK_S + 1, dim)))


@inlined
def _project(W: Floats, scratch: Floats, source: int, coefficients: int, image: int) -> float:
    """coefficients = W·source and image = Wᵀ·coefficients, reading each pair of rows once from memory."""
    for j in range(0, W.shape[1], WIDTH):
        store(scratch, (image, j), splat(0.0))
    squared_norm = 0.0
    for i in range(0, len(W), 2):
        upper = lower = splat(0.0)
        for j in range(0, W.shape[1], WIDTH):
            x = load(scratch, (source, j))
            upper, lower = muladd(load(W, (i, j)), x, upper), muladd(load(W, (i + 1, j)), x, lower)
        scratch[coefficients, i] = first = total(upper)
        scratch[coefficients, i + 1] = second = total(lower)
        squared_norm += first * first + second * second
        for j in range(0, W.shape[1], WIDTH):
            partial = muladd(load(W, (i, j)), splat(first), load(scratch, (image, j)))
            store(scratch, (image, j), muladd(load(W, (i + 1, j)), splat(second), partial))
    return squared_norm


@inlined
def _residual(scratch: Floats, source: int, image: int) -> float:
    rr = splat(0.0)
    for j in range(0, scratch.shape[1], WIDTH):
        r = load(scratch, (source, j)) - load(scratch, (image, j))
        store(scratch, (R, j), r)
        rr = muladd(r, r, rr)
    return float(total(rr))


@inlined
def split(W: Floats, scratch: Floats) -> tuple[float, float]:
    """The first half of a step: s, p and r for the sample in scratch[X]. Returns ‖s‖² and ‖r‖²."""
    return _project(W, scratch, X, S, P), _residual(scratch, X, P)


@inlined
def turn(W: Floats, scratch: Floats, eta: float, ss: float, rr: float) -> None:
    """The second half of a step."""
    if eta * ss > REPROJECT_ABOVE:
        _project(W, scratch, R, LEAK_S, LEAK)
        rr = _residual(scratch, R, LEAK)
    of_r, of_p = weights(scalar(eta), scalar(ss), scalar(rr))
    towards, away = splat(total(of_r)), splat(total(of_p))
    for j in range(0, W.shape[1], WIDTH):
        store(scratch, (R, j), towards * load(scratch, (R, j)) - away * load(scratch, (P, j)))
    for i in range(0, len(W), 2):
        upper, lower = splat(scratch[S, i]), splat(scratch[S, i + 1])
        for j in range(0, W.shape[1], WIDTH):
            direction = load(scratch, (R, j))
            store(W, (i, j), muladd(upper, direction, load(W, (i, j))))
            store(W, (i + 1, j), muladd(lower, direction, load(W, (i + 1, j))))


@inlined
def _overlap(W: Floats, head: Floats, k: int) -> float:
    """tr(UP) in the eigenbasis: the squares of W's first k columns, which `head` marks with ones."""
    overlap = splat(0.0)
    for j in range(0, k, WIDTH):
        squares = splat(0.0)
        for i in range(len(W)):
            squares = muladd(load(W, (i, j)), load(W, (i, j)), squares)
        overlap = muladd(squares, load(head, (0, j)), overlap)
    return float(total(overlap))


@inlined
def _rotated_overlap(W: Floats, axes: Floats, k: int) -> float:
    """tr(UP) where U spans the first k rows of `axes`."""
    overlap = 0.0
    for i in range(len(W)):
        for axis in range(k):
            product = splat(0.0)
            for j in range(0, W.shape[1], WIDTH):
                product = muladd(load(W, (i, j)), load(axes, (axis, j)), product)
            overlap += total(product) ** 2
    return overlap


@inlined
def _rotate(sample: Floats, rank: int, axes: Floats, scratch: Floats) -> None:
    for j in range(0, scratch.shape[1], WIDTH):
        x = splat(0.0)
        for axis in range(rank):
            x = muladd(splat(sample[X, axis]), load(axes, (axis, j)), x)
        store(scratch, (X, j), x)


@cache
def wide_kernel(encoding: int) -> Callable[[Floats, Stretch, Watch, Floats], None]:
    """The kernel for one encoding. `eigenvectors` has Σ's as rows, or no rows for the eigenbasis itself."""

    @kernel
    def move(frames: Floats, stretch: Stretch, watch: Watch, eigenvectors: Floats) -> None:
        _, rows, dim = frames.shape
        table, k, rotated = stretch.table, watch.k, len(eigenvectors) > 0
        scratch, axes, head = new_scratch(dim), padded(eigenvectors), padded(np.ones((1, k)))
        rank, shapes = table.shape[1], padded(table[: HIGH + 1])
        entries = np.zeros((1, shapes.shape[1]))
        sample = np.zeros_like(entries) if rotated else scratch

        for trial in range(len(frames)):
            W, loaded = padded(frames[trial]), -1
            for n in range(len(stretch.etas)):
                if not is_moving(watch, trial, stretch.t + n):
                    continue
                step = stretch.first + n
                if row_of(encoding, step) != loaded:
                    loaded = row_of(encoding, step)
                    for j in range(rank):
                        entries[0, j] = fetch(encoding, stretch.draws, trial, loaded, j, table)
                for j in range(0, rank, WIDTH):
                    size, low, high = load(shapes, (SIZE, j)), load(shapes, (LOW, j)), load(shapes, (HIGH, j))
                    store(sample, (X, j), decode(encoding, load(entries, (0, j)), step, size, low, high))
                if rotated:
                    _rotate(sample, rank, axes, scratch)

                ss, rr = split(W, scratch)
                turn(W, scratch, stretch.etas[n], ss, rr)

                watch.clock[trial] = stretch.t + n + 1
                if watch.exit_step[trial] < 0:
                    distance = k - (_rotated_overlap(W, axes, k) if rotated else _overlap(W, head, k))
                    if not distance <= watch.peak[trial]:
                        watch.peak[trial] = distance
                    if not distance <= watch.threshold:
                        watch.exit_step[trial] = watch.clock[trial]
            for i in range(rows):
                for j in range(dim):
                    frames[trial, i, j] = W[i, j]

    return move


@kernel
def feed(frame: Floats, samples: Floats, etas: Floats) -> Floats:
    """The frame after a step on each row of `samples`."""
    rows, dim = frame.shape
    W, scratch = padded(frame), new_scratch(dim)
    for n in range(len(samples)):
        for j in range(dim):
            scratch[X, j] = samples[n, j]
        ss, rr = split(W, scratch)
        turn(W, scratch, etas[n], ss, rr)
    return W[:rows, :dim].copy()
