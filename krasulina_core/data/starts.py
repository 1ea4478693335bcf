"""Starting iterates W⁰, with orthonormal rows, in the eigenbasis of Σ.

Samples have no part in Σ's null space, so all that matters of W⁰ there is the geometry of its k′ rows. That
fits in k′ coordinates. A start therefore has min(d, rank + k′) columns, whatever d is.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ..arrays import Floats
from ..geometry import orthonormalise
from .spectrum import Spectrum


def compressed_gaussian(rng: np.random.Generator, rows: int, columns: int, count: int) -> Floats:
    """`count` Gaussian matrices, each turned so that it needs at most `rows` columns (Bartlett's factor)."""
    if columns <= rows:
        return rng.standard_normal((count, rows, columns))
    factor, diagonal = np.tril(rng.standard_normal((count, rows, rows)), -1), np.arange(rows)
    factor[:, diagonal, diagonal] = np.sqrt(rng.chisquare(columns - diagonal, (count, rows)))
    return factor


def _gaussian(rng: np.random.Generator, rows: int, in_range: int, spectrum: Spectrum) -> Floats:
    null_space = compressed_gaussian(rng, rows, spectrum.d - spectrum.rank, count=1)[0]
    return np.hstack([rng.standard_normal((rows, in_range)), null_space])


@dataclass(frozen=True)
class GaussianStart:
    """Lemma 4's start: independent N(0, 1) entries, anew for each trial."""

    rows: int
    shared: ClassVar[bool] = False
    distance: ClassVar[None] = None

    def draw(self, rng: np.random.Generator, spectrum: Spectrum) -> Floats:
        return orthonormalise(_gaussian(rng, self.rows, spectrum.rank, spectrum))

    def draw_many(self, rng: np.random.Generator, spectrum: Spectrum, count: int) -> Floats:
        """From one generator, which is far quicker than from one for each trial."""
        null_space = compressed_gaussian(rng, self.rows, spectrum.d - spectrum.rank, count)
        in_range = rng.standard_normal((count, self.rows, spectrum.rank))
        return orthonormalise(np.concatenate([in_range, null_space], axis=2))


@dataclass(frozen=True)
class BasinStart:
    """One start for all trials, at exactly `distance`: equal principal angles, in random directions."""

    rows: int
    distance: float
    shared: ClassVar[bool] = True

    def draw(self, rng: np.random.Generator, spectrum: Spectrum) -> Floats:
        k = spectrum.k
        # Only d − k′ directions are left outside the iterate, so no more angles than that are positive.
        tilted, extra = min(k, spectrum.d - self.rows), self.rows - k
        inside = orthonormalise(rng.standard_normal((k, k)))
        outside = orthonormalise(_gaussian(rng, self.rows, spectrum.rank - k, spectrum)[: tilted + extra])

        frame = np.zeros((self.rows, k + outside.shape[1]))
        frame[:k, :k], frame[k:, k:] = inside, outside[tilted:]
        if tilted:
            sine_squared = self.distance / tilted
            frame[:tilted, :k] *= np.sqrt(1 - sine_squared)
            frame[:tilted, k:] = np.sqrt(sine_squared) * outside[:tilted]
        return frame


@dataclass(frozen=True)
class TiltedStart:
    """One start for all trials, with nothing random: eigenvector i is tilted until sin²θᵢ is its share of `distance`.

    The weakest of the tilted ones leans towards eigenvector k + 1, the next towards k + 2, and so on. Any further
    rows are the eigenvectors after those. The shares need not sum to 1.
    """

    rows: int
    distance: float
    shares: tuple[float, ...]
    shared: ClassVar[bool] = True

    @property
    def squared_sines(self) -> Floats:
        return np.array([self.distance * (share / sum(self.shares)) for share in self.shares])

    def draw(self, rng: np.random.Generator, spectrum: Spectrum) -> Floats:
        k, tilted = spectrum.k, np.flatnonzero(self.shares)[::-1]
        frame = np.zeros((self.rows, min(spectrum.d, spectrum.rank + self.rows)))
        squares, extra = np.minimum(self.squared_sines, 1), np.arange(k, self.rows)
        frame[:k, :k] = np.diag(np.sqrt(1 - squares))
        frame[tilted, k + np.arange(len(tilted))] = np.sqrt(squares[tilted])
        frame[extra, extra + len(tilted)] = 1
        return frame


Start = BasinStart | TiltedStart | GaussianStart


def overlap_draws(rng: np.random.Generator, d: int, k: int, rows: int, count: int) -> Floats:
    """Draws of tr(UP) for a Gaussian start, at a cost that depends on k alone.

    By symmetry U may be the random one: a Gaussian k × d matrix, against the first k′ coordinates.
    """
    inside, outside = compressed_gaussian(rng, k, rows, count), compressed_gaussian(rng, k, d - rows, count)
    frames = orthonormalise(np.concatenate([inside, outside], axis=2))
    return np.asarray(np.square(frames[:, :, : inside.shape[2]]).sum(axis=(1, 2)))
