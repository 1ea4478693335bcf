"""Blocks of rows, dense or sparse, and their products after centring.

Subtracting the mean from sparse rows would make them dense, and from dense rows would cost a copy. So a centred
block is held as its values and one row that is still to be subtracted, and each product corrects for that row.
The correction cancels digits if the row is large against the spread of the data. A large offset is therefore
taken from the values themselves, by `Centred.about`, and only a small one is deferred, by `Centred.minus`.
"""

import sys
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Self, cast

import numpy as np
from scipy import sparse

from ..arrays import Floats

Rows = Floats | sparse.csr_array

# A dense block has about this many entries (32 MiB), within the limits on its rows.
DENSE_BLOCK_ENTRIES = 2**22
FEWEST_DENSE_ROWS = 128
MOST_DENSE_ROWS = 1024
FEWEST_SPARSE_ROWS = 1024
MOST_SPARSE_ROWS = 16384

# If the largest sum of squares is outside this range, some squares may have underflowed or overflowed.
SMALLEST_SAFE_SQUARES = 1e-200
LARGEST_SAFE_SQUARES = 1e200


class ColumnMoments(NamedTuple):
    """Each column's mean, and the Euclidean norm of its deviations from that mean."""

    mean: Floats
    norms: Floats


class Centred(NamedTuple):
    """The matrix Y = values − shift, where the one row `shift` is subtracted only inside products."""

    values: Rows
    shift: Floats

    @classmethod
    def about(cls, rows: Rows, point: Floats) -> Self:
        """rows − point in float64, for a point that may lie far from 0."""
        if isinstance(rows, np.ndarray):
            moved = np.subtract(rows, point, dtype=np.float64, order="C") if point.any() else rows
            return cls(np.ascontiguousarray(moved, dtype=np.float64), shift=np.zeros_like(point))

        values = rows.astype(np.float64)
        values.sum_duplicates()
        # Only a column with an entry in every row can be moved in place. Any other holds a zero, so its offset
        # is not far beyond its spread, and can safely be deferred.
        is_full = np.bincount(values.indices, minlength=len(point)) == values.shape[0]
        values.data -= np.where(is_full, point, 0.0)[values.indices]
        return cls(values, shift=np.where(is_full, 0.0, point))

    def minus(self, point: Floats) -> Self:
        """Y − point, for a point that is small against the spread of the rows."""
        return self._replace(shift=self.shift + point)

    def coordinates(self, directions: Floats) -> Floats:
        """Y·directionsᵀ: the coordinates of each row along the directions."""
        product: Floats = directions @ self.values.T  # BLAS is a third quicker in this order
        return product.T - directions @ self.shift

    def combinations(self, weights: Floats) -> Floats:
        """weightsᵀ·Y: a weighted sum of the rows for each column of weights."""
        product: Floats = weights.T @ self.values
        product -= np.outer(weights.sum(axis=0), self.shift)
        return product

    def dense(self) -> Floats:
        """Y as an array."""
        return as_dense(self.values) - self.shift

    def moments(self) -> ColumnMoments:
        """The moments of Y's columns. They come from raw sums of squares, so `values` must lie near 0."""
        count = self.values.shape[0]
        mean = np.ones(count) @ self.values / count
        unit = 1.0
        squares = _column_squares(self.values)
        if not SMALLEST_SAFE_SQUARES < squares.max() < LARGEST_SAFE_SQUARES:
            unit = max(float(self.values.max()), -float(self.values.min()), sys.float_info.min)
            squares = _column_squares(cast(Rows, self.values / unit))
        centred_squares = np.maximum(squares - count * (mean / unit) ** 2, 0)
        return ColumnMoments(mean=mean - self.shift, norms=unit * np.sqrt(centred_squares))


def block_length(rows: Rows) -> int:
    """The default number of rows in a block.

    It is enough that the block's products outweigh the factorisations of a step, within modest memory.
    """
    n_features = rows.shape[1]
    if isinstance(rows, np.ndarray):
        return min(max(DENSE_BLOCK_ENTRIES // n_features, FEWEST_DENSE_ROWS), MOST_DENSE_ROWS)
    # Sparse rows are cheap, while the cost of the factorisations grows with the number of features.
    return min(max(n_features // 4, FEWEST_SPARSE_ROWS), MOST_SPARSE_ROWS)


def blocks(rows: Rows) -> Iterator[Rows]:
    """The rows in order, in blocks of the default length."""
    length = block_length(rows)
    for start in range(0, rows.shape[0], length):
        yield rows[start : start + length]


def stack(pieces: Sequence[Any]) -> Rows:
    """The rows of all the pieces as one block, which is sparse if any piece is."""
    if len(pieces) == 1:
        return cast(Rows, pieces[0])
    if all(isinstance(piece, np.ndarray) for piece in pieces):
        return np.concatenate(pieces)
    sparse_pieces = [sparse.csr_array(piece, dtype=np.float64) for piece in pieces]
    stacked: Rows = sparse.vstack(sparse_pieces, format="csr")
    return stacked


def as_dense(rows: Rows) -> Floats:
    return np.asarray(rows if isinstance(rows, np.ndarray) else rows.toarray(), dtype=np.float64)


def entries_are_within(rows: Rows, limit: float) -> bool:
    """Whether every entry is at most `limit` in size. A NaN is not."""
    entries = rows if isinstance(rows, np.ndarray) else rows.data[:, None]
    # Sums of squares along the contiguous axis settle the usual case in one reading, with no copy.
    lines = entries.T if entries.flags.f_contiguous else entries
    with np.errstate(over="ignore", invalid="ignore"):
        largest_sum = float(np.vecdot(lines, lines).max())
    if largest_sum <= limit**2:
        return True
    return float(np.maximum(entries.max(), -entries.min())) <= limit


def _column_squares(values: Rows) -> Floats:
    """Each column's sum of squares, which may overflow to infinity."""
    with np.errstate(over="ignore"):
        if isinstance(values, np.ndarray):
            return np.asarray(np.einsum("ij,ij->j", values, values))
        return np.bincount(values.indices, values.data**2, minlength=values.shape[1]).astype(np.float64)
