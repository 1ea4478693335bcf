"""Blocks of rows, dense or sparse, with a point subtracted from each row. Sparse rows stay sparse."""

import sys
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Self, cast

import numpy as np
from scipy import sparse

from ..arrays import Floats

Rows = Floats | sparse.csr_array


class Centred(NamedTuple):
    """The matrix Y = values − shift, where the one row `shift` is subtracted only inside products."""

    values: Rows
    shift: Floats

    @classmethod
    def about(cls, rows: Rows, point: Floats) -> Self:
        """rows − point, in float64. Large offsets go before any product is taken, where they cost no digits."""
        if isinstance(rows, np.ndarray):
            moved = np.subtract(rows, point, dtype=np.float64, order="C") if point.any() else rows
            return cls(np.ascontiguousarray(moved, dtype=np.float64), np.zeros_like(point))
        values = rows.astype(np.float64)
        values.sum_duplicates()
        # A column that holds a zero has no offset far beyond its spread, so only full columns need this.
        is_full = np.bincount(values.indices, minlength=len(point)) == values.shape[0]
        values.data -= (point * is_full)[values.indices]
        return cls(values, point * ~is_full)

    def minus(self, point: Floats) -> Self:
        return self._replace(shift=self.shift + point)

    def coordinates(self, directions: Floats) -> Floats:
        """Y·directionsᵀ."""
        product: Floats = directions @ self.values.T  # BLAS is a third quicker in this order
        return product.T - directions @ self.shift

    def combinations(self, weights: Floats) -> Floats:
        """weightsᵀ·Y."""
        product: Floats = weights.T @ self.values
        product -= np.outer(weights.sum(axis=0), self.shift)
        return product

    def dense(self) -> Floats:
        return as_dense(self.values) - self.shift

    def moments(self) -> tuple[Floats, Floats]:
        """Each column's mean, and its norm about that mean. The columns of `values` must lie near 0."""
        count = self.values.shape[0]
        mean = np.ones(count) @ self.values / count
        unit, squares = 1.0, _column_squares(self.values)
        if not 1e-200 < squares.max() < 1e200:  # the squares may have left the range of float64
            unit = max(float(self.values.max()), -float(self.values.min()), sys.float_info.min)
            squares = _column_squares(cast(Rows, self.values / unit))
        return mean - self.shift, unit * np.sqrt(np.maximum(squares - count * (mean / unit) ** 2, 0))


def block_length(rows: Rows) -> int:
    """Enough rows that their products outweigh the factorisations of a step, within modest memory."""
    n_features = rows.shape[1]
    if isinstance(rows, np.ndarray):
        return min(max(2**22 // n_features, 128), 1024)
    return min(max(n_features // 4, 1024), 16384)


def blocks(rows: Rows, length: int) -> Iterator[Rows]:
    return (rows[start : start + length] for start in range(0, rows.shape[0], length))


def stack(pieces: Sequence[Any]) -> Rows:
    if len(pieces) == 1:
        return cast(Rows, pieces[0])
    if all(isinstance(piece, np.ndarray) for piece in pieces):
        return np.concatenate(pieces)
    stacked: Rows = sparse.vstack(
        [sparse.csr_array(piece, dtype=np.float64) for piece in pieces], format="csr"
    )
    return stacked


def as_dense(rows: Rows) -> Floats:
    return np.asarray(rows if isinstance(rows, np.ndarray) else rows.toarray(), dtype=np.float64)


def _column_squares(values: Rows) -> Floats:
    with np.errstate(over="ignore"):
        if isinstance(values, np.ndarray):
            return np.asarray(np.einsum("ij,ij->j", values, values))
        return np.bincount(values.indices, values.data**2, minlength=values.shape[1]).astype(np.float64)
