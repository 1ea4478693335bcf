"""Samples travel to the kernels as compact draws, and are expanded there, a vector at a time.

The draws of one trial are a float64 matrix with a row for each step; for SIGNS, a row for each 64 steps.
"""

import numpy as np

from ..arrays import Floats
from .jit import inlined, kernel
from .simd import Vector, flip_sign, total, vectors_of, where_above

SIGNS = 0  # entry j is 64 random bits, each a sign for coordinate j
SPIKES = 1  # one entry u in (−1, 1): coordinate j takes its sign if LOW < |u| ≤ HIGH, and is 0 otherwise
ROWS = 2  # one entry: the number of a row of the table
VALUES = 3  # entry j is coordinate j itself

# The rows of the table for SIGNS and SPIKES. Every table has a column for each coordinate.
SIZE, LOW, HIGH = range(3)
STEPS_PER_SIGN_ROW = 64

_, scalar = vectors_of(1)


def table_of_rows(rows: Floats) -> Floats:
    """The table for ROWS. The kernels read a table's first three rows, whatever its encoding."""
    missing = HIGH + 1 - len(rows)
    return np.pad(rows, ((0, missing), (0, 0))) if missing > 0 else rows


@inlined
def row_of(encoding: int, step: int) -> int:
    return step // STEPS_PER_SIGN_ROW if encoding == SIGNS else step


@inlined
def fetch(encoding: int, draws: Floats, trial: int, row: int, table: Floats, entries: Floats) -> None:
    """Write the entry that each coordinate is made from."""
    chosen = np.int64(draws[trial, row, 0]) if encoding == ROWS else 0
    for j in range(table.shape[1]):
        entries[j] = (
            table[chosen, j] if encoding == ROWS else draws[trial, row, 0 if encoding == SPIKES else j]
        )


@inlined
def decode(encoding: int, entry: Vector, step: int, size: Vector, low: Vector, high: Vector) -> Vector:
    """Coordinates of a step's sample, from their entries and their columns of the table."""
    if encoding == SIGNS:
        return flip_sign(size, entry, step % STEPS_PER_SIGN_ROW)
    if encoding == SPIKES:
        zero = size - size
        magnitude = flip_sign(entry, entry, 63)
        inside = where_above(magnitude, low, where_above(magnitude, high, zero, size), zero)
        return flip_sign(inside, entry, 63)
    return entry


@kernel
def expand(encoding: int, draws: Floats, trial: int, first: int, table: Floats, samples: Floats) -> None:
    """Write a trial's samples, from step `first` of its draws on, into the rows of `samples`."""
    for n in range(len(samples)):
        fetch(encoding, draws, trial, row_of(encoding, first + n), table, samples[n])
        for j in range(table.shape[1] if encoding in (SIGNS, SPIKES) else 0):
            size, low, high = scalar(table[SIZE, j]), scalar(table[LOW, j]), scalar(table[HIGH, j])
            samples[n, j] = total(decode(encoding, scalar(samples[n, j]), first + n, size, low, high))
