"""A data set as a law: its rows, drawn with replacement.

Theorem 1 needs the rank of Σ to be exactly k, but stored values are rounded, which gives every data set full
rank. So the last axes are dropped where rounding accounts for their variance. docs/data.md gives the rule.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Floats, Words
from ..errors import InputError
from ..kernels import encodings, generators
from .laws import CountedPoints, Law
from .moments import CHUNK_VALUES, FiniteMoments, Moments
from .spectrum import PrincipalAxes, Spectrum, counts_as_rounding, principal_axes

# Limits on the size of the largest value. The theorems' constants hold its eighth power, which must fit in float64.
SMALLEST_SIZE = 1e-30
LARGEST_SIZE = 1e30

# From this size on every float64 is a whole number, so being one is no sign of being exact.
LARGEST_EXACT_INTEGER = 2.0**53


@dataclass(frozen=True, eq=False)
class DataSet(Law):
    """The uniform law on the rows of a matrix."""

    rows: Floats  # in the eigenbasis
    remainder: float  # the share of the variance that was dropped as rounding error
    encoding = encodings.ROWS

    @classmethod
    def of(cls, rows: Floats, k: int, *, centre: bool = True) -> "DataSet":
        """The law of these float64 rows. They are centred in place, since they may fill much of the memory."""
        _check_size(rows, "values")
        squared_spacings = _squared_spacings(rows)
        if centre:
            # Subtracting one row first is exact under a large offset, and leaves a constant column exactly zero.
            rows -= rows[0].copy()
            rows -= rows.mean(axis=0)
            _check_size(rows, "distances from the mean")
        if not rows.any():
            cause = "every row is the same" if centre else "every value is zero"
            raise InputError(f"data.k={k} is above the rank of the data, which is 0: {cause}")

        principal = _axes_of_rows(rows)
        eigenvalues, axes, remainder = _axes_above_rounding(principal, rows.shape, squared_spacings)
        rank = len(eigenvalues)
        if k > rank:
            n, d = rows.shape
            if k > min(n - 1 if centre else n, d):
                why = f"They have {n:,} rows of {d:,} columns"
            elif rank < len(principal.eigenvalues):
                why = (
                    f"Eigenvalue {rank + 1} counts as rounding: floating-point numbers as large as these values "
                    "are too coarse to show it"
                )
            else:
                why = counts_as_rounding(rank)
            after = " after centring" if centre else ""
            raise InputError(f"data.k={k} is above the rank of the data, which is {rank}{after}. {why}")
        return cls(Spectrum(eigenvalues, d=rows.shape[1], k=k), rows=rows @ axes.T, remainder=remainder)

    @cached_property
    def b(self) -> float:
        squared_norms = np.einsum("ij,ij->i", self.rows, self.rows)
        return float(squared_norms.max())

    @property
    def rarest_chance(self) -> float:
        return 1 / len(self.rows)

    @property
    def points_to_count(self) -> int:
        return len(self.rows)

    def counted_points(self, n: float) -> CountedPoints:
        # The rows are no `atoms`, since x and −x need not be as likely.
        return CountedPoints(self.rows, np.full(len(self.rows), n / len(self.rows)))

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
        sums = np.zeros((self.spectrum.k, self.spectrum.rank))
        for chunk in _chunks(self.rows):
            squares = np.square(chunk)
            sums += squares[:, : self.spectrum.k].T @ squares
        return sums / len(self.rows)

    @cached_property
    def moments(self) -> Moments:
        return FiniteMoments(
            self.spectrum.eigenvalues, self.rows, np.full(len(self.rows), self.rarest_chance)
        )


def _chunks(rows: Floats) -> Iterator[Floats]:
    length = max(1, CHUNK_VALUES // rows.shape[1])
    for start in range(0, len(rows), length):
        yield rows[start : start + length]


def _check_size(rows: Floats, name: str) -> None:
    """Raise an InputError, which calls the entries `name`, unless the largest is 0 or within the limits."""
    size = max(rows.max(), -rows.min())
    if size != 0 and not SMALLEST_SIZE <= size <= LARGEST_SIZE:
        raise InputError(
            f"the data's {name} reach {size:.3g}, outside {SMALLEST_SIZE:g} to {LARGEST_SIZE:g}; "
            "rescale the data"
        )


def _squared_spacings(rows: Floats) -> Floats:
    """For each column, the mean squared spacing of floating-point numbers at the size of its values.

    Under a large offset that spacing is wide against the spread. Data that fit float32 exactly are taken to
    have been stored in it, and whole numbers are taken as exact.
    """
    sums = np.zeros(rows.shape[1])
    if all(_holds_exact_integers(chunk) for chunk in _chunks(rows)):
        return sums
    fits_float32 = all((chunk.astype(np.float32) == chunk).all() for chunk in _chunks(rows))
    for chunk in _chunks(rows):
        as_stored = chunk.astype(np.float32) if fits_float32 else chunk
        sums += np.square(np.spacing(as_stored), dtype=np.float64).sum(axis=0)
    return sums / len(rows)


def _holds_exact_integers(values: Floats) -> bool:
    return bool((np.rint(values) == values).all() and np.abs(values).max() < LARGEST_EXACT_INTEGER)


def _axes_of_rows(rows: Floats) -> PrincipalAxes:
    """The principal axes of rowsᵀ·rows/n."""
    n, d = rows.shape
    if d <= n:
        return principal_axes(rows.T @ rows / n)
    # In a basis of the rows' span the eigenproblem is only n × n.
    basis, coordinates = np.linalg.qr(rows.T)
    in_basis = principal_axes(coordinates @ coordinates.T / n)
    return in_basis._replace(axes=in_basis.axes @ basis.T)


def _axes_above_rounding(
    principal: PrincipalAxes, shape: tuple[int, ...], squared_spacings: Floats
) -> PrincipalAxes:
    """The principal axes of rows of this shape, less the last ones if the values' rounding accounts for them."""
    n, d = shape
    eigenvalues, axes, remainder = principal

    # Rounding has variance spacing²/12, and its largest sample eigenvalue is (1 + √(d/n))² times that: the edge
    # of the Marchenko–Pastur law. The floor is three times as high.
    squared_spacing_along_axes = np.einsum("ij,ij,j->i", axes, axes, squared_spacings)
    floors = squared_spacing_along_axes * (1 + np.sqrt(d / n)) ** 2 / 4
    above_floor = np.flatnonzero(eigenvalues > floors)
    rank = int(above_floor[-1]) + 1 if len(above_floor) else 0

    dropped_share = float(eigenvalues[rank:].sum() / eigenvalues.sum())
    return PrincipalAxes(eigenvalues[:rank], axes[:rank], remainder + (1 - remainder) * dropped_share)
