"""The compact forms in which samples travel to the kernels, and how each form is decoded.

Writing every sample to memory in full could cost more than the step itself. So a law hands over its raw draws,
a small table of constants, and one of the four encodings below. The draws of one trial are a float64 matrix with
a row for each step; for SIGNS, a row for each 64 steps. The table has a column for each coordinate of a sample.

Decoding has two stages. `fetch` finds an entry for each coordinate, once for each row of the draws. `decode`
then makes the coordinates of one step's sample from those entries, a vector at a time.
"""

import numpy as np

from ..arrays import Floats
from .jit import inlined, kernel
from .simd import SIGN_BIT, Vector, flip_sign, splat_of, total, where_above

# The encodings, by what a row of the draws holds.
SIGNS = 0  # for each coordinate, 64 random bits: at each of 64 steps, the coordinate is ±SIZE by one of them
SPIKES = 1  # one number u in (−1, 1): a coordinate is SIZE with the sign of u if LOW < |u| ≤ HIGH, or else 0
ROWS = 2  # one number: the index of the row of the table that is the sample
VALUES = 3  # the sample itself

# The rows of the table for SIGNS and SPIKES.
SIZE, LOW, HIGH = range(3)
STEPS_PER_SIGN_ROW = 64

# Makes a vector of one lane, so that `decode` can serve for single numbers too. `total` undoes it.
scalar = splat_of(1)


def table_of_rows(rows: Floats) -> Floats:
    """The table for ROWS. It is padded to three rows, since the kernels read those whatever the encoding."""
    missing = HIGH + 1 - len(rows)
    if missing > 0:
        return np.pad(rows, ((0, missing), (0, 0)))
    return rows


@inlined
def row_of(encoding: int, step: int) -> int:
    """The row of the draws that holds the sample of a step. Steps count from the start of the draws."""
    return step // STEPS_PER_SIGN_ROW if encoding == SIGNS else step


@inlined
def fetch(encoding: int, draws: Floats, trial: int, row: int, table: Floats, entries: Floats) -> None:
    """Write into `entries` the number that each coordinate is decoded from, for one row of a trial's draws."""
    table_row = np.int64(draws[trial, row, 0]) if encoding == ROWS else 0
    for j in range(table.shape[1]):
        if encoding == ROWS:
            entries[j] = table[table_row, j]
        else:
            column = 0 if encoding == SPIKES else j
            entries[j] = draws[trial, row, column]


@inlined
def decode(encoding: int, entry: Vector, step: int, size: Vector, low: Vector, high: Vector) -> Vector:
    """Coordinates of a step's sample, from their fetched entries and their columns of the table."""
    if encoding == SIGNS:
        return flip_sign(size, entry, step % STEPS_PER_SIGN_ROW)
    if encoding == SPIKES:
        zero = size - size  # of whatever width the vectors have
        magnitude = flip_sign(entry, entry, SIGN_BIT)
        unless_too_high = where_above(magnitude, high, zero, size)
        unsigned = where_above(magnitude, low, unless_too_high, zero)
        return flip_sign(unsigned, entry, SIGN_BIT)
    return entry


@kernel
def expand(encoding: int, draws: Floats, trial: int, first: int, table: Floats, samples: Floats) -> None:
    """Write a trial's samples, from step `first` of its draws on, into the rows of `samples`."""
    for n in range(len(samples)):
        step = first + n
        fetch(encoding, draws, trial, row_of(encoding, step), table, samples[n])
        if encoding not in (SIGNS, SPIKES):
            continue  # the entries are the coordinates
        for j in range(table.shape[1]):
            size = scalar(table[SIZE, j])
            low = scalar(table[LOW, j])
            high = scalar(table[HIGH, j])
            entry = scalar(samples[n, j])
            samples[n, j] = total(decode(encoding, entry, step, size, low, high))
