"""The kernel for a small W: each lane of a vector is a trial.

A W of a few entries cannot fill a vector, and each operation of its step must wait for the one before. So this
kernel takes a group of `LANES` trials through the same operations side by side. Its arrays have a last axis for
the lane, and `load(W, (i, j, 0))` is entry (i, j) of every trial in the group.

All lanes compute every step. A trial that must stand still, because it has halted or is ahead of the others, is
given the step size 0. The basin check is done on vectors too, in the small array `status`. Only when a trial
exits or joins does `_synchronise` go through the lanes one by one, and bring the `BasinCheck` up to date.

step.py has the formula of the step, and its notation.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from .encodings import HIGH, LOW, ROWS, SIZE, SPIKES, decode, row_of
from .interface import BasinCheck, StepInputs, is_moving
from .jit import inlined, kernel
from .simd import Vector, any_above, gather_of, load_of, muladd, on_stack, splat_of, store, where_above
from .step import (
    REPROJECT_ABOVE,
    UNSPECIALISED,
    Specialisation,
    StepKernel,
    specialisation_of,
    step_size_for,
    weights_for,
)

LANES = 16
load = load_of(LANES)
splat = splat_of(LANES)
gather = gather_of(LANES)
step_size = step_size_for(splat)
weights = weights_for(splat)

# The rows of `status`, which has a column for each lane.
MOVING = 0  # 1 if the trial takes the next step, and otherwise 0
CHECKED = 1  # 1 if the trial takes the next step and has not exited, so that its Δ is checked
PEAK = 2  # the trial's largest Δ so far
STATUS_ROWS = 3

NEVER = 1 << 62  # a step that no run reaches


class _Scratch(NamedTuple):
    """Room for the vectors of one step."""

    s: Floats
    leak: Floats  # Wr, which would be 0 but for rounding
    p: Floats
    r: Floats


@cache
def narrow_kernel(encoding: int, specialisation: Specialisation) -> StepKernel:
    """The kernel for one encoding of the samples. It works only in the eigenbasis."""
    specialised = specialisation != UNSPECIALISED

    @kernel
    def move(sizing: int, frames: Floats, inputs: StepInputs, basin: BasinCheck) -> None:
        sizing, rows, dim, rank, k = (
            specialisation if specialised else specialisation_of(sizing, frames, inputs, basin)
        )
        # These arrays are touched only as whole vectors, so a specialised kernel can keep them in registers.
        W = on_stack((rows, dim, LANES))
        x = on_stack((dim, LANES))
        scratch = _Scratch(
            s=on_stack((rows, LANES)),
            leak=on_stack((rows, LANES)),
            p=on_stack(x.shape),
            r=on_stack(x.shape),
        )
        staged = on_stack(W.shape)  # W passes through here, where single lanes are read and written
        entries = on_stack((rank, LANES))
        status = on_stack((STATUS_ROWS, LANES))
        draw_starts = np.empty(LANES, np.int64)
        table_starts = np.empty(LANES, np.int64)
        table = inputs.table
        zero = splat(0.0)
        threshold = splat(basin.threshold)

        for first_trial in range(0, len(frames), LANES):
            # Put a group of trials into the lanes.
            count = min(LANES, len(frames) - first_trial)
            staged[:] = 0.0
            status[:] = 0.0
            for lane in range(count):
                for i in range(rows):
                    for j in range(dim):
                        staged[i, j, lane] = frames[first_trial + lane, i, j]
            _copy(staged, W, rows, dim)
            for lane in range(LANES):
                # A spare lane reads the last trial's draws, and never moves.
                trial = first_trial + min(lane, count - 1)
                draw_starts[lane] = trial * inputs.draws.shape[1] * inputs.draws.shape[2]
            next_join = _synchronise(basin, first_trial, inputs.t, status)
            fetched_row = -1

            for n in range(len(inputs.etas)):
                step = inputs.first + n  # counted from the start of the draws
                t = inputs.t + n + 1  # counted from the start of the run

                # Decode each lane's sample.
                if row_of(encoding, step) != fetched_row:
                    fetched_row = row_of(encoding, step)
                    _fetch(encoding, inputs, fetched_row, draw_starts, table_starts, entries)
                for j in range(rank):
                    size = splat(table[SIZE, j])
                    low = splat(table[LOW, j])
                    high = splat(table[HIGH, j])
                    store(x, (j, 0), decode(encoding, load(entries, (j, 0)), step, size, low, high))

                _step(W, x, sizing, inputs.etas[n], load(status, (MOVING, 0)), scratch)

                # Check the basin. A lane that is not checked counts as Δ = 0.
                distance = where_above(load(status, (CHECKED, 0)), zero, _distance(W, k), zero)
                peak = load(status, (PEAK, 0))
                store(status, (PEAK, 0), where_above(distance, peak, distance, peak))
                if any_above(distance, threshold) or t == next_join:
                    next_join = _synchronise(basin, first_trial, t, status)

            # Take the group out of the lanes.
            _synchronise(basin, first_trial, inputs.t + len(inputs.etas), status)
            _copy(W, staged, rows, dim)
            for lane in range(count):
                for i in range(rows):
                    for j in range(dim):
                        frames[first_trial + lane, i, j] = staged[i, j, lane]

    return move


@inlined
def _step(W: Floats, x: Floats, sizing: int, gamma: float, moving: Vector, scratch: _Scratch) -> None:
    """Update W in place by the sample x, in the lanes where `moving` is 1. The schedule's step size is γ."""
    rows, dim, _ = W.shape
    s, leak, p, r = scratch
    zero = splat(0.0)

    # s = Wx
    ss = zero
    for i in range(rows):
        s_i = _row_times(W, i, x)
        store(s, (i, 0), s_i)
        ss = muladd(s_i, s_i, ss)

    # p = Wᵀs and r = x − p
    rr = zero
    for j in range(dim):
        p_j = _column_times(W, j, s)
        r_j = load(x, (j, 0)) - p_j
        store(p, (j, 0), p_j)
        store(r, (j, 0), r_j)
        rr = muladd(r_j, r_j, rr)

    # Lanes cannot branch, so a trial stands still by a step of size 0.
    eta = step_size(sizing, splat(gamma), ss, rr) * moving

    # r ← r − WᵀWr, only in the lanes with a large step: no trial's bits may depend on its neighbours.
    if any_above(eta * ss, splat(REPROJECT_ABOVE)):
        for i in range(rows):
            leak_i = where_above(eta * ss, splat(REPROJECT_ABOVE), _row_times(W, i, r), zero)
            store(leak, (i, 0), leak_i)
        rr = zero
        for j in range(dim):
            r_j = load(r, (j, 0)) - _column_times(W, j, leak)
            store(r, (j, 0), r_j)
            rr = muladd(r_j, r_j, rr)

    # W ← W + s·turnᵀ
    r_weight, p_weight = weights(eta, ss, rr)
    for j in range(dim):
        turn_j = muladd(r_weight, load(r, (j, 0)), p_weight * load(p, (j, 0)))
        for i in range(rows):
            store(W, (i, j, 0), muladd(load(s, (i, 0)), turn_j, load(W, (i, j, 0))))


@inlined
def _row_times(W: Floats, i: int, x: Floats) -> Vector:
    """Entry i of Wx."""
    product = load(W, (i, 0, 0)) * load(x, (0, 0))
    for j in range(1, len(x)):
        product = muladd(load(W, (i, j, 0)), load(x, (j, 0)), product)
    return product


@inlined
def _column_times(W: Floats, j: int, s: Floats) -> Vector:
    """Entry j of Wᵀs."""
    product = load(W, (0, j, 0)) * load(s, (0, 0))
    for i in range(1, len(s)):
        product = muladd(load(W, (i, j, 0)), load(s, (i, 0)), product)
    return product


@inlined
def _distance(W: Floats, k: int) -> Vector:
    """Δ = k − tr(UP). In the eigenbasis, tr(UP) is the sum of the squares of W's first k columns."""
    overlap = splat(0.0)
    for i in range(len(W)):
        for j in range(k):
            overlap = muladd(load(W, (i, j, 0)), load(W, (i, j, 0)), overlap)
    return splat(k) - overlap


@inlined
def _synchronise(basin: BasinCheck, first_trial: int, t: int, status: Floats) -> int:
    """Record in `basin` what the group has done up to step t, and then set `status` for the next step.

    Returns the next step at which a trial that is ahead joins the others, or NEVER.
    """
    moving = status[MOVING]
    checked = status[CHECKED]
    peak = status[PEAK]
    next_join = NEVER
    for lane in range(min(LANES, len(basin.clock) - first_trial)):
        trial = first_trial + lane
        if moving[lane]:
            basin.clock[trial] = t
            if basin.exit_step[trial] < 0:
                basin.peak[trial] = peak[lane]
                if not peak[lane] <= basin.threshold:  # NaN is an exit too
                    basin.exit_step[trial] = t
        if basin.clock[trial] > t:
            next_join = min(next_join, basin.clock[trial])
        moving[lane] = is_moving(basin, trial, t)
        checked[lane] = moving[lane] and basin.exit_step[trial] < 0
        peak[lane] = basin.peak[trial]
    return next_join


@inlined
def _copy(source: Floats, target: Floats, rows: int, dim: int) -> None:
    """Copy the W of every lane, as whole vectors."""
    for i in range(rows):
        for j in range(dim):
            store(target, (i, j, 0), load(source, (i, j, 0)))


@inlined
def _fetch(
    encoding: int, inputs: StepInputs, row: int, draw_starts: Ints, table_starts: Ints, entries: Floats
) -> None:
    """Do what `encodings.fetch` does, for every lane at once.

    `draw_starts` says where each lane's draws begin in the flattened `inputs.draws`. `table_starts` is room for
    the same about each lane's row of the table.
    """
    rank = len(entries)
    if encoding == ROWS:
        for lane in range(LANES):
            table_row = np.int64(inputs.draws.flat[draw_starts[lane] + row])
            table_starts[lane] = table_row * rank
    for j in range(rank):
        if encoding == ROWS:
            entry = gather(inputs.table, table_starts, j)
        elif encoding != SPIKES:
            entry = gather(inputs.draws, draw_starts, row * rank + j)
        elif j > 0:
            entry = load(entries, (0, 0))  # all coordinates of a spike share one draw
        else:
            entry = gather(inputs.draws, draw_starts, row)
        store(entries, (j, 0), entry)
