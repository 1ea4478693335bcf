"""A data set as a law: its rows, drawn with replacement."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Floats, Words
from ..errors import InputError
from ..kernels import encodings, generators
from .laws import Law
from .spectrum import Spectrum, principal_axes

CHUNK_VALUES = 1 << 20

# The theorems' constants hold the eighth power of the data's size, which must stay inside float64.
SMALLEST, LARGEST = 1e-30, 1e30


@dataclass(frozen=True, eq=False)
class DataSet(Law):
    """`rows` are in the eigenbasis. `remainder` is the share of the variance dropped as rounding."""

    rows: Floats
    remainder: float
    encoding = encodings.ROWS

    @classmethod
    def of(cls, rows: Floats, k: int, *, centre: bool = True) -> "DataSet":
        """Take Σ, U and b from float64 rows. They are overwritten, since they may fill much of the memory."""
        _check_size(rows, "values")
        rounding = _squared_spacings(rows)
        if centre:
            # Subtracting one row first is exact under a large offset, and leaves a constant column exactly zero.
            rows -= rows[0].copy()
            rows -= rows.mean(axis=0)
            _check_size(rows, "distances from the mean")
        if not rows.any():
            cause = "every row is the same" if centre else "every value is zero"
            raise InputError(f"data.k={k} is above the rank of the data, which is 0: {cause}")

        eigenvalues, axes, remainder = _axes_above_rounding(rows, rounding)
        if k > len(eigenvalues):
            after = " after centring" if centre else ""
            raise InputError(f"data.k={k} is above the rank of the data, which is {len(eigenvalues)}{after}")
        return cls(Spectrum(eigenvalues, rows.shape[1], k), rows @ axes.T, remainder)

    @cached_property
    def b(self) -> float:
        return float(np.einsum("ij,ij->i", self.rows, self.rows).max())

    @property
    def table(self) -> Floats:
        return encodings.table_of_rows(self.rows)

    def draw(self, rng: np.random.Generator, steps: int) -> Floats:
        return rng.integers(len(self.rows), size=(steps, 1)).astype(np.float64)

    def draw_block(self, states: Words, steps: int) -> Floats:
        draws = np.empty((len(states), steps, 1))
        generators.row_numbers(states, len(self.rows), draws)
        return draws

    def fourth_moments(self) -> Floats:
        moments = np.zeros((self.spectrum.k, self.spectrum.rank))
        for chunk in _chunks(self.rows):
            squares = np.square(chunk)
            moments += squares[:, : self.spectrum.k].T @ squares
        return moments / len(self.rows)


def _chunks(rows: Floats) -> Iterator[Floats]:
    """Runs of rows, so that no temporary array is as large as the data."""
    length = max(1, CHUNK_VALUES // rows.shape[1])
    return (rows[start : start + length] for start in range(0, len(rows), length))


def _check_size(rows: Floats, name: str) -> None:
    size = max(rows.max(), -rows.min())
    if size and not SMALLEST <= size <= LARGEST:
        raise InputError(
            f"the data's {name} reach {size:.3g}, outside {SMALLEST:g} to {LARGEST:g}; "
            "rescale the file at data.path"
        )


def _squared_spacings(rows: Floats) -> Floats:
    """Each column's mean squared gap between neighbouring numbers of the type that it was stored in.

    Under a large offset that gap is wide against the spread. Whole numbers are taken as exact.
    """
    is_single = all((chunk.astype(np.float32) == chunk).all() for chunk in _chunks(rows))
    squares, is_whole = np.zeros(rows.shape[1]), True
    for chunk in _chunks(rows):
        spacings = np.spacing(chunk.astype(np.float32) if is_single else chunk)
        squares += np.square(spacings, dtype=np.float64).sum(axis=0)
        is_whole = is_whole and bool((np.rint(chunk) == chunk).all() and np.abs(chunk).max() < 2.0**53)
    return np.zeros_like(squares) if is_whole else squares / len(rows)


def _axes_above_rounding(rows: Floats, squared_spacings: Floats) -> tuple[Floats, Floats, float]:
    """`principal_axes` of the rows, less the last axes if the rounding of the values accounts for them."""
    n, d = rows.shape
    if d <= n:
        eigenvalues, axes, remainder = principal_axes(rows.T @ rows / n)
    else:
        # In a basis of the rows' span the eigenproblem is n × n.
        basis, coordinates = np.linalg.qr(rows.T)
        eigenvalues, axes, remainder = principal_axes(coordinates @ coordinates.T / n)
        axes = axes @ basis.T

    # Rounding has variance spacing²/12, and its largest sample eigenvalue is (1 + √(d/n))² times that. The
    # floor is three times as high.
    floors = np.einsum("ij,ij,j->i", axes, axes, squared_spacings) * (1 + np.sqrt(d / n)) ** 2 / 4
    rank = int(np.flatnonzero(eigenvalues > floors).max(initial=-1)) + 1
    remainder += (1 - remainder) * float(eigenvalues[rank:].sum() / eigenvalues.sum())
    return eigenvalues[:rank], axes[:rank], remainder
