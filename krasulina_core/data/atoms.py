"""A law on a few weighted atoms. A rare, long atom makes it far harder than any other law of the same Σ."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Floats, Words
from ..errors import InputError
from ..kernels import encodings, generators
from ..kernels.jit import kernel
from .laws import Law
from .spectrum import RANK_TOLERANCE, Spectrum, principal_axes


@dataclass(frozen=True, eq=False)
class Atoms(Law):
    """x = ±points[i] with probability weights[i], either sign being as likely. The points are in the eigenbasis."""

    points: Floats
    weights: Floats
    encoding = encodings.ROWS

    @classmethod
    def of(cls, points: Floats, weights: Floats, k: int) -> "Atoms":
        """With the covariance that the points have. The weights need not sum to 1."""
        weights = weights / weights.sum()
        eigenvalues, axes, _ = principal_axes((points.T * weights) @ points)
        return cls(Spectrum(eigenvalues, points.shape[1], k), points @ axes.T, weights)

    @classmethod
    def with_spectrum(cls, points: Floats, weights: Floats, spectrum: Spectrum) -> "Atoms":
        """Each x becomes Λ^½ C^−½ x, where C is the points' own covariance. Then Σ is exactly the diagonal Λ."""
        weights = weights / weights.sum()
        roots = np.sqrt(weights)[:, None]
        # By the SVD and not by C, whose condition number is the square of this one.
        left, sizes, right = np.linalg.svd(roots * points, full_matrices=False)
        if len(sizes) < spectrum.rank or sizes[-1] <= RANK_TOLERANCE * sizes[0]:
            raise InputError(f"data.atoms must span {spectrum.rank} dimensions, to have data.eigenvalues")
        return cls(spectrum, left @ right / roots * np.sqrt(spectrum.eigenvalues), weights)

    @cached_property
    def b(self) -> float:
        return float(np.square(self.points).sum(axis=1).max())

    @cached_property
    def table(self) -> Floats:
        return encodings.table_of_rows(np.vstack([self.points, -self.points]))

    @cached_property
    def _edges(self) -> Floats:
        """They cut (−1, 1) into an interval for each row of the table, as long as its atom's weight."""
        return np.cumsum(np.tile(self.weights, 2))[:-1] - 1

    def draw(self, rng: np.random.Generator, steps: int) -> Floats:
        return np.searchsorted(self._edges, rng.uniform(-1, 1, (steps, 1)), side="right").astype(np.float64)

    def draw_block(self, states: Words, steps: int) -> Floats:
        draws = np.empty((len(states), steps, 1))
        generators.signed_uniforms(states, draws)
        _number_the_intervals(draws.reshape(-1), self._edges)
        return draws

    def fourth_moments(self) -> Floats:
        squares = np.square(self.points)
        return np.asarray((squares[:, : self.spectrum.k].T * self.weights) @ squares)

    @property
    def atom_count(self) -> int:
        return len(self.points)

    def atoms(self) -> tuple[Floats, Floats]:
        return self.points, self.weights


@kernel
def _number_the_intervals(draws: Floats, edges: Floats) -> None:
    """In place. Among a few edges, counting is quicker than a search, whose branches cannot be predicted."""
    for n in range(len(draws)):
        passed = 0
        for i in range(len(edges)):
            passed += draws[n] >= edges[i]
        draws[n] = passed
