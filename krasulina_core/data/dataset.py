"""A data set as a law: its rows, drawn with replacement."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Floats
from ..errors import InputError
from . import encodings
from .laws import Law
from .spectrum import Spectrum, principal_axes

CHUNK_ROWS = 4096


@dataclass(frozen=True, eq=False)
class DataSet(Law):
    """`rows` are in the eigenbasis. `remainder` is the share of the variance dropped as rounding."""

    rows: Floats
    remainder: float
    encoding = encodings.ROWS

    @classmethod
    def of(cls, rows: Floats, k: int, *, centre: bool = True) -> "DataSet":
        """Take Σ, U and b from float64 rows. They are overwritten, since they may fill much of the memory."""
        if centre:
            # The second pass removes what rounding left of a large offset.
            rows -= rows.mean(axis=0)
            rows -= rows.mean(axis=0)
        eigenvalues, axes, remainder = principal_axes(rows.T @ rows / len(rows))
        if k > len(eigenvalues):
            raise InputError(f"data.k={k} is above the rank of the data, which is {len(eigenvalues)}")
        return cls(Spectrum(eigenvalues, rows.shape[1], k), rows @ axes.T, remainder)

    @cached_property
    def b(self) -> float:
        return float(np.einsum("ij,ij->i", self.rows, self.rows).max())

    @property
    def table(self) -> Floats:
        # The kernels read a table's first three rows, whatever its encoding.
        missing = encodings.HIGH + 1 - len(self.rows)
        return np.pad(self.rows, ((0, missing), (0, 0))) if missing > 0 else self.rows

    def draw(self, rng: np.random.Generator, steps: int) -> Floats:
        return rng.integers(len(self.rows), size=(steps, 1)).astype(np.float64)

    def fourth_moments(self) -> Floats:
        moments = np.zeros((self.spectrum.k, self.spectrum.rank))
        for start in range(0, len(self.rows), CHUNK_ROWS):
            squares = np.square(self.rows[start : start + CHUNK_ROWS])
            moments += squares[:, : self.spectrum.k].T @ squares
        return moments / len(self.rows)
