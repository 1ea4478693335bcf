"""A law on a few weighted atoms. A rare, long atom makes it far harder than any other law of the same Σ."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Floats, Words
from ..errors import InputError
from ..kernels import encodings, generators
from ..kernels.jit import kernel
from .laws import Law
from .moments import FiniteMoments, Moments
from .spectrum import RANK_TOLERANCE, Spectrum, principal_axes


@dataclass(frozen=True, eq=False)
class Atoms(Law):
    """x = ±points[i] with probability weights[i], either sign being as likely."""

    points: Floats  # as rows, in the eigenbasis
    weights: Floats  # they sum to 1
    encoding = encodings.ROWS

    @classmethod
    def of(cls, points: Floats, weights: Floats, k: int) -> "Atoms":
        """The law on these points, with the covariance that they give. The weights need not sum to 1."""
        probabilities = weights / weights.sum()
        principal = principal_axes((points.T * probabilities) @ points)
        spectrum = Spectrum(principal.eigenvalues, d=points.shape[1], k=k)
        return cls(spectrum, points=points @ principal.axes.T, weights=probabilities)

    @classmethod
    def with_spectrum(cls, points: Floats, weights: Floats, spectrum: Spectrum) -> "Atoms":
        """The law on these points after they are stretched to have the given spectrum.

        Each x becomes Λ^½ C^−½ x, where C is the points' own covariance. Then Σ is exactly the diagonal Λ.
        """
        probabilities = weights / weights.sum()
        roots = np.sqrt(probabilities)[:, None]
        # The SVD of the weighted points whitens them without forming C, which would square the condition number.
        left, singular_values, right = np.linalg.svd(roots * points, full_matrices=False)
        too_flat = f"data.atoms must span {spectrum.rank} dimensions, to have data.eigenvalues"
        if len(singular_values) < spectrum.rank:
            raise InputError(too_flat)
        if singular_values[-1] <= RANK_TOLERANCE * singular_values[0]:
            raise InputError(
                f"{too_flat}. A spread of at most {RANK_TOLERANCE:g} of the largest counts as rounding"
            )
        whitened = left @ right / roots
        return cls(spectrum, points=whitened * np.sqrt(spectrum.eigenvalues), weights=probabilities)

    @cached_property
    def b(self) -> float:
        return float(np.square(self.points).sum(axis=1).max())

    @property
    def rarest_chance(self) -> float:
        return float(self.weights.min())

    @cached_property
    def table(self) -> Floats:
        return encodings.table_of_rows(np.vstack([self.points, -self.points]))

    @cached_property
    def _edges(self) -> Floats:
        """The points that cut (−1, 1) into an interval for each row of the table, as long as its atom's weight."""
        return np.cumsum(np.tile(self.weights, 2))[:-1] - 1

    def draw(self, rng: np.random.Generator, steps: int) -> Floats:
        uniforms = rng.uniform(-1, 1, (steps, 1))
        return np.searchsorted(self._edges, uniforms, side="right").astype(np.float64)

    def draw_block(self, states: Words, steps: int) -> Floats:
        draws = np.empty((len(states), steps, 1))
        generators.signed_uniforms(states, draws)
        _replace_by_interval_numbers(draws.reshape(-1), self._edges)
        return draws

    def fourth_moments(self) -> Floats:
        squares = np.square(self.points)
        return np.asarray((squares[:, : self.spectrum.k].T * self.weights) @ squares)

    @cached_property
    def moments(self) -> Moments:
        return FiniteMoments(self.spectrum.eigenvalues, self.points, self.weights)

    @property
    def atom_count(self) -> int:
        return len(self.points)

    def atoms(self) -> tuple[Floats, Floats]:
        return self.points, self.weights


@kernel
def _replace_by_interval_numbers(draws: Floats, edges: Floats) -> None:
    """Replace each draw by the number of edges at or below it, as `np.searchsorted` would give."""
    # Among a few edges, counting is quicker than a binary search, whose branches cannot be predicted.
    for n in range(len(draws)):
        edges_passed = 0
        for i in range(len(edges)):
            if draws[n] >= edges[i]:
                edges_passed += 1
        draws[n] = edges_passed
