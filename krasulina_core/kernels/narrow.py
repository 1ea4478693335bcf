"""The kernel for small problems: each lane of a vector is a trial."""

from collections.abc import Callable
from functools import cache

import numpy as np

from ..arrays import Floats, Ints
from .encodings import HIGH, LOW, ROWS, SIZE, SPIKES, decode, row_of
from .interface import BasinCheck, StepInputs, is_moving
from .jit import inlined, kernel
from .simd import Vector, any_above, gather_of, muladd, on_stack, store, vectors_of, where_above
from .step import REPROJECT_ABOVE, UNSPECIALISED, Specialisation, read_off, step_size_for, weights_for

LANES = 16
(load, splat), gather = vectors_of(LANES), gather_of(LANES)
step_size, weights = step_size_for(splat), weights_for(splat)

# The rows of `lanes`: 1 where a trial takes the next step, 1 where its Δ is still checked, and its largest Δ.
MOVING, WATCHED, PEAK = range(3)


@inlined
def _row_times(W: Floats, i: int, x: Floats) -> Vector:
    product = load(W, (i, 0, 0)) * load(x, (0, 0))
    for j in range(1, len(x)):
        product = muladd(load(W, (i, j, 0)), load(x, (j, 0)), product)
    return product


@inlined
def _column_times(W: Floats, j: int, s: Floats) -> Vector:
    product = load(W, (0, j, 0)) * load(s, (0, 0))
    for i in range(1, len(s)):
        product = muladd(load(W, (i, j, 0)), load(s, (i, 0)), product)
    return product


@inlined
def _step(
    W: Floats, x: Floats, sizing: int, gamma: float, moving: Vector, scratch: tuple[Floats, ...]
) -> None:
    (rows, dim, _), (s, leak, p, r) = W.shape, scratch
    ss = rr = zero = splat(0.0)
    for i in range(rows):
        s_i = _row_times(W, i, x)
        store(s, (i, 0), s_i)
        ss = muladd(s_i, s_i, ss)
    for j in range(dim):
        p_j = _column_times(W, j, s)
        r_j = load(x, (j, 0)) - p_j
        store(p, (j, 0), p_j)
        store(r, (j, 0), r_j)
        rr = muladd(r_j, r_j, rr)

    eta = step_size(sizing, splat(gamma), ss, rr) * moving
    if any_above(eta * ss, splat(REPROJECT_ABOVE)):
        for i in range(rows):
            store(leak, (i, 0), where_above(eta * ss, splat(REPROJECT_ABOVE), _row_times(W, i, r), zero))
        rr = zero
        for j in range(dim):
            r_j = load(r, (j, 0)) - _column_times(W, j, leak)
            store(r, (j, 0), r_j)
            rr = muladd(r_j, r_j, rr)

    of_r, of_p = weights(eta, ss, rr)
    for j in range(dim):
        turn = muladd(of_r, load(r, (j, 0)), of_p * load(p, (j, 0)))
        for i in range(rows):
            store(W, (i, j, 0), muladd(load(s, (i, 0)), turn, load(W, (i, j, 0))))


@inlined
def _distance(W: Floats, k: int) -> Vector:
    overlap = splat(0.0)
    for i in range(len(W)):
        for j in range(k):
            overlap = muladd(load(W, (i, j, 0)), load(W, (i, j, 0)), overlap)
    return splat(k) - overlap


@inlined
def _review(basin: BasinCheck, base: int, t: int, lanes: Floats) -> int:
    """Note who left at step t and who takes the next. Returns the step at which a waiting trial joins."""
    moving, watched, peak = lanes[MOVING], lanes[WATCHED], lanes[PEAK]
    wake = 1 << 62
    for lane in range(min(LANES, len(basin.clock) - base)):
        trial = base + lane
        if moving[lane]:
            basin.clock[trial] = t
            if basin.exit_step[trial] < 0:
                basin.peak[trial] = peak[lane]
                if not peak[lane] <= basin.threshold:
                    basin.exit_step[trial] = t
        if basin.clock[trial] > t:
            wake = min(wake, basin.clock[trial])
        moving[lane] = is_moving(basin, trial, t)
        watched[lane] = moving[lane] and basin.exit_step[trial] < 0
        peak[lane] = basin.peak[trial]
    return wake


@inlined
def _copy(source: Floats, target: Floats, rows: int, dim: int) -> None:
    for i in range(rows):
        for j in range(dim):
            store(target, (i, j, 0), load(source, (i, j, 0)))


@inlined
def _fetch(encoding: int, inputs: StepInputs, row: int, starts: Ints, rows: Ints, entries: Floats) -> None:
    """`encodings.fetch` for each lane and coordinate. `starts` has the place of each lane's draws."""
    rank = len(entries)
    if encoding == ROWS:
        for lane in range(LANES):
            rows[lane] = np.int64(inputs.draws.flat[starts[lane] + row]) * rank
    for j in range(rank):
        if encoding == ROWS:
            store(entries, (j, 0), gather(inputs.table, rows, j))
        elif encoding != SPIKES:
            store(entries, (j, 0), gather(inputs.draws, starts, row * rank + j))
        else:
            store(entries, (j, 0), load(entries, (0, 0)) if j else gather(inputs.draws, starts, row))


@cache
def narrow_kernel(
    encoding: int, own: Specialisation
) -> Callable[[int, Floats, StepInputs, BasinCheck], None]:
    """The kernel for one encoding of samples."""
    fixed = own != UNSPECIALISED

    @kernel
    def move(sizing: int, frames: Floats, inputs: StepInputs, basin: BasinCheck) -> None:
        sizing, rows, dim, rank, k = own if fixed else read_off(sizing, frames, inputs, basin)
        W, x = on_stack((rows, dim, LANES)), on_stack((dim, LANES))
        scratch = on_stack((rows, LANES)), on_stack((rows, LANES)), on_stack(x.shape), on_stack(x.shape)
        # Single lanes are touched only in these, so that the arrays above can stay in registers.
        staged, entries, lanes = on_stack(W.shape), on_stack((rank, LANES)), on_stack((3, LANES))
        table, zero, threshold = inputs.table, splat(0.0), splat(basin.threshold)
        starts, table_rows = np.empty(LANES, np.int64), np.empty(LANES, np.int64)

        for base in range(0, len(frames), LANES):
            count = min(LANES, len(frames) - base)
            staged[:] = lanes[:] = 0.0
            for lane in range(count):
                for i in range(rows):
                    for j in range(dim):
                        staged[i, j, lane] = frames[base + lane, i, j]
            _copy(staged, W, rows, dim)
            for lane in range(LANES):
                # A spare lane reads the last trial's draws, and never moves.
                starts[lane] = (base + min(lane, count - 1)) * inputs.draws.shape[1] * inputs.draws.shape[2]
            wake, loaded = _review(basin, base, inputs.t, lanes), -1

            for n in range(len(inputs.etas)):
                step, t = inputs.first + n, inputs.t + n + 1
                if row_of(encoding, step) != loaded:
                    loaded = row_of(encoding, step)
                    _fetch(encoding, inputs, loaded, starts, table_rows, entries)
                for j in range(rank):
                    size, low, high = splat(table[SIZE, j]), splat(table[LOW, j]), splat(table[HIGH, j])
                    store(x, (j, 0), decode(encoding, load(entries, (j, 0)), step, size, low, high))

                _step(W, x, sizing, inputs.etas[n], load(lanes, (MOVING, 0)), scratch)

                distance = where_above(load(lanes, (WATCHED, 0)), zero, _distance(W, k), zero)
                peak = load(lanes, (PEAK, 0))
                store(lanes, (PEAK, 0), where_above(distance, peak, distance, peak))
                if any_above(distance, threshold) or t == wake:
                    wake = _review(basin, base, t, lanes)

            _review(basin, base, inputs.t + len(inputs.etas), lanes)
            _copy(W, staged, rows, dim)
            for lane in range(count):
                for i in range(rows):
                    for j in range(dim):
                        frames[base + lane, i, j] = staged[i, j, lane]

    return move
