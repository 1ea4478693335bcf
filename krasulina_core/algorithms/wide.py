"""The kernel for large problems: one trial at a time, with vectors along the d coordinates."""

from collections.abc import Callable
from functools import cache

import numpy as np

from ..arrays import Floats
from ..data.encodings import HIGH, LOW, SIZE, decode, fetch, row_of
from ..jit import inlined, kernel
from ..simd import muladd, on_stack, store, total
from .step import UNSPECIALISED, Specialisation, read_off, step_size_for
from .stretch import Stretch, Watch, is_moving, record
from .sweep import (
    COEFFICIENTS,
    TURN,
    VECTORS,
    WIDTH,
    S,
    X,
    aim,
    dot,
    load,
    new_scratch,
    padded,
    round_up,
    scalar,
    splat,
    split,
)

step_size = step_size_for(scalar)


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
            overlap += dot(W, i, axes, axis) ** 2
    return overlap


@inlined
def _rotate(sample: Floats, rank: int, axes: Floats, vectors: Floats) -> None:
    for j in range(0, vectors.shape[1], WIDTH):
        x = splat(0.0)
        for axis in range(rank):
            x = muladd(splat(sample[X, axis]), load(axes, (axis, j)), x)
        store(vectors, (X, j), x)


@cache
def wide_kernel(encoding: int, own: Specialisation) -> Callable[[int, Floats, Stretch, Watch], None]:
    """The kernel for one encoding of samples. A specialised one knows only the eigenbasis."""
    fixed = own != UNSPECIALISED

    @kernel
    def move(sizing: int, frames: Floats, stretch: Stretch, watch: Watch) -> None:
        sizing, rows, dim, rank, k = own if fixed else read_off(sizing, frames, stretch, watch)
        eigenvectors = stretch.eigenvectors
        if fixed:
            vectors = on_stack((VECTORS, round_up(dim, WIDTH)))
            coefficients = on_stack((COEFFICIENTS, round_up(rows, 2)))
        else:
            vectors, coefficients = new_scratch(rows, dim)
        table, steps, rotated = stretch.table, len(stretch.etas), not fixed and len(eigenvectors) > 0
        axes, head, columns = padded(eigenvectors), padded(np.ones((1, k))), padded(table[: HIGH + 1])
        entries = padded(np.zeros((1, rank)))[0]
        sample = np.zeros((1, len(entries))) if rotated else vectors

        for trial in range(len(frames)):
            first = max(0, watch.clock[trial] - stretch.t)
            if first >= steps or not is_moving(watch, trial, stretch.t + first):
                continue
            W, loaded = padded(frames[trial]), -1
            coefficients[S] = vectors[TURN] = 0.0
            # Round n completes step n − 1 and begins step n, so there is one round more than steps.
            for n in range(first, steps + 1):
                step = stretch.first + min(n, steps - 1)
                if row_of(encoding, step) != loaded:
                    loaded = row_of(encoding, step)
                    fetch(encoding, stretch.draws, trial, loaded, table, entries)
                for j in range(0, rank, WIDTH):
                    size, low, high = (
                        load(columns, (SIZE, j)),
                        load(columns, (LOW, j)),
                        load(columns, (HIGH, j)),
                    )
                    store(sample, (X, j), decode(encoding, load(entries, (j,)), step, size, low, high))
                if rotated:
                    _rotate(sample, rank, axes, vectors)

                ss, rr = split(W, vectors, coefficients)
                watch.clock[trial] = stretch.t + n
                if n > first and watch.exit_step[trial] < 0:
                    overlap = _rotated_overlap(W, rows, axes, k) if rotated else _overlap(W, rows, head, k)
                    record(watch, trial, k - overlap)
                if n == steps or not is_moving(watch, trial, stretch.t + n):
                    break
                eta = step_size(sizing, scalar(stretch.etas[n]), scalar(ss), scalar(rr))
                aim(W, vectors, coefficients, total(eta), ss, rr)

            for i in range(rows):
                for j in range(dim):
                    frames[trial, i, j] = W[i, j]

    return move
