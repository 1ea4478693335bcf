"""Starting iterates W⁰, with k′ orthonormal rows, in the eigenbasis of Σ.

Samples have no part in Σ's null space, so all that matters of W⁰ there is the geometry of its k′ rows. That
fits in k′ coordinates. A start therefore has min(d, rank + k′) columns, whatever d is.

Every kind of start has these members:

- `rows` is k′.
- `shared` says whether all trials begin at the same start.
- `distance` is Δ⁰, or None if it is random.
- `draw(rng, spectrum)` gives W⁰.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ..arrays import Floats
from ..geometry import orthonormalise
from .spectrum import Spectrum


@dataclass(frozen=True)
class GaussianStart:
    """Lemma 4's start: independent N(0, 1) entries, anew for each trial."""

    rows: int
    shared: ClassVar[bool] = False
    distance: ClassVar[None] = None

    def draw(self, rng: np.random.Generator, spectrum: Spectrum) -> Floats:
        return orthonormalise(_gaussian_rows(rng, spectrum, rows=self.rows, range_columns=spectrum.rank))

    def draw_many(self, rng: np.random.Generator, spectrum: Spectrum, count: int) -> Floats:
        """A stack of starts from one generator, which is far quicker than a generator for each trial."""
        nullity = spectrum.d - spectrum.rank
        in_null_space = _compressed_gaussian(rng, rows=self.rows, columns=nullity, count=count)
        in_range = rng.standard_normal((count, self.rows, spectrum.rank))
        return orthonormalise(np.concatenate([in_range, in_null_space], axis=2))


@dataclass(frozen=True)
class BasinStart:
    """One start for all trials, at exactly `distance`: equal principal angles, in random directions."""

    rows: int
    distance: float
    shared: ClassVar[bool] = True

    def draw(self, rng: np.random.Generator, spectrum: Spectrum) -> Floats:
        k = spectrum.k
        # Only d − k′ directions are left outside the iterate, so no more angles than that can be positive.
        n_tilted = min(k, spectrum.d - self.rows)
        n_extra = self.rows - k
        # A random basis of the target, and random directions outside it: one for each tilt and each extra row.
        inside = orthonormalise(rng.standard_normal((k, k)))
        gaussian = _gaussian_rows(rng, spectrum, rows=self.rows, range_columns=spectrum.rank - k)
        outside = orthonormalise(gaussian[: n_tilted + n_extra])

        frame = np.zeros((self.rows, k + outside.shape[1]))
        frame[:k, :k] = inside
        frame[k:, k:] = outside[n_tilted:]
        if n_tilted:
            squared_sine = self.distance / n_tilted
            frame[:n_tilted, :k] *= np.sqrt(1 - squared_sine)
            frame[:n_tilted, k:] = np.sqrt(squared_sine) * outside[:n_tilted]
        return frame


@dataclass(frozen=True)
class TiltedStart:
    """One start for all trials, with nothing random: each of the top k eigenvectors is tilted by its own angle.

    `shares` has an entry for each, and divides `distance` among the sin²θᵢ. The shares need not sum to 1. The
    weakest of the tilted eigenvectors leans towards eigenvector k + 1, the next towards k + 2, and so on. Any
    further rows are the eigenvectors after those.
    """

    rows: int
    distance: float
    shares: tuple[float, ...]
    shared: ClassVar[bool] = True

    @property
    def squared_sines(self) -> Floats:
        """sin²θᵢ for each of the top k eigenvectors."""
        total = sum(self.shares)
        return np.array([self.distance * (share / total) for share in self.shares])

    def draw(self, rng: np.random.Generator, spectrum: Spectrum) -> Floats:
        k = spectrum.k
        squared_sines = np.minimum(self.squared_sines, 1)
        tilted_rows = np.flatnonzero(self.shares)[::-1]  # weakest first
        leaned_towards = k + np.arange(len(tilted_rows))
        extra_rows = np.arange(k, self.rows)

        frame = np.zeros((self.rows, min(spectrum.d, spectrum.rank + self.rows)))
        frame[:k, :k] = np.diag(np.sqrt(1 - squared_sines))
        frame[tilted_rows, leaned_towards] = np.sqrt(squared_sines[tilted_rows])
        frame[extra_rows, extra_rows + len(tilted_rows)] = 1
        return frame


Start = BasinStart | TiltedStart | GaussianStart


def overlap_draws(rng: np.random.Generator, d: int, k: int, rows: int, count: int) -> Floats:
    """Draws of the overlap tr(UP) of a Gaussian start with k′ = `rows`, at a cost that depends on k alone.

    By symmetry the start may be fixed as the first k′ coordinates, and U spanned by a Gaussian k × d matrix.
    """
    inside_start = _compressed_gaussian(rng, rows=k, columns=rows, count=count)
    outside_start = _compressed_gaussian(rng, rows=k, columns=d - rows, count=count)
    targets = orthonormalise(np.concatenate([inside_start, outside_start], axis=2))
    projected = targets[:, :, : inside_start.shape[2]]
    return np.asarray(np.square(projected).sum(axis=(1, 2)))


def _compressed_gaussian(rng: np.random.Generator, rows: int, columns: int, count: int) -> Floats:
    """A stack of Gaussian matrices, each rotated so that it needs at most as many columns as it has rows.

    A wide matrix G is replaced by the triangular factor of GGᵀ, which is drawn directly (Bartlett's decomposition).
    """
    if columns <= rows:
        return rng.standard_normal((count, rows, columns))
    factor = np.tril(rng.standard_normal((count, rows, rows)), -1)
    diagonal = np.arange(rows)
    factor[:, diagonal, diagonal] = np.sqrt(rng.chisquare(columns - diagonal, (count, rows)))
    return factor


def _gaussian_rows(rng: np.random.Generator, spectrum: Spectrum, rows: int, range_columns: int) -> Floats:
    """A Gaussian matrix with so many columns in Σ's range, followed by compressed ones for its null space."""
    in_null_space = _compressed_gaussian(rng, rows=rows, columns=spectrum.d - spectrum.rank, count=1)[0]
    in_range = rng.standard_normal((rows, range_columns))
    return np.hstack([in_range, in_null_space])
