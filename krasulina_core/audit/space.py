"""The instances that the search can reach: a shape and a point of the unit cube give one.

Every construction is rational. So a point, rounded to a few digits, gives a nearby instance in which Σ is
exactly diagonal and the rows of W are exactly orthonormal.
"""

from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import combinations

import numpy as np

from ..arrays import Floats
from .inequality import Inequality, StepInequality
from .instances import Instance, Numbers, Step, total

# (d, k, k′), smallest first, so that the smallest counterexample is met first.
SIZES = ((2, 1, 1), (3, 1, 1), (3, 1, 2), (3, 2, 2), (4, 2, 2), (4, 2, 3), (5, 2, 4), (5, 3, 3), (6, 3, 4))
# This share of the draws has W exactly on the solution or saddle.
STATIONARY_SHARE = 0.03


def _log_uniform(share: Floats, low: float, high: float) -> Floats:
    return low * np.power(high / low, share)


@dataclass(frozen=True)
class Shape:
    """W lies near a span of eigenvectors that lacks `lost` of the top k: the solution, or else a saddle."""

    d: int
    k: int
    rows: int
    rank: int
    lost: int

    @property
    def atoms(self) -> int:
        return self.rank + (1 if self.d <= 3 else 2)

    @property
    def planes(self) -> list[tuple[int, int]]:
        """The planes in which W is turned; those that change Δ come last."""
        return sorted(combinations(range(self.d), 2), key=lambda plane: plane[0] < self.k <= plane[1])

    @property
    def widths(self) -> list[int]:
        """How many coordinates of the cube each ingredient takes."""
        return [self.atoms * self.rank, self.atoms, self.rank, 1, self.atoms, len(self.planes), 1, 1]

    def ingredients(self, cube: Floats) -> tuple[Floats, Floats, Floats]:
        """The raw atoms, their unnormalised weights, and tan(θ/2) for the turn in each plane."""
        entries, lengths, spreads, scale, masses, turns, idle, reach = np.split(
            cube, np.cumsum(self.widths)[:-1], axis=1
        )
        atoms = (2 * entries - 1).reshape(-1, self.atoms, self.rank) * _log_uniform(scale, 0.5, 5)[:, None]
        atoms *= _log_uniform(lengths, 0.1, 1)[:, :, None] * _log_uniform(spreads, 0.3, 1)[:, None, :]
        reach = np.where(reach < STATIONARY_SHARE, 0, _log_uniform(reach, 1e-4, 1))
        changes_distance = [i < self.k <= j for i, j in self.planes]
        tangents = (2 * turns - 1) * np.where(changes_distance, reach, _log_uniform(idle, 1e-2, 1))
        return atoms, _log_uniform(masses, 1e-4, 1), tangents

    def step(self, atoms: Numbers, masses: Numbers, tangents: Numbers) -> Step:
        weights = masses / total(masses)
        return Step({}, self.k, self._in_eigenbasis(atoms, weights), weights, self._frame(tangents))

    def _in_eigenbasis(self, atoms: Numbers, weights: Numbers) -> Numbers:
        """Gram–Schmidt on the coordinates makes Σ diagonal, and leaves alone a law for which it is."""
        x = np.zeros((len(atoms), self.atoms, self.d), dtype=atoms.dtype)
        x[..., : self.rank] = atoms
        for i, j in combinations(range(self.rank), 2):
            weighted = weights * x[..., i]
            x[..., j] -= x[..., i] * total(weighted * x[..., j]) / total(weighted * x[..., i])
        eigenvalues = (weights[:, :, None] * x * x).sum(axis=1, keepdims=True)
        return np.take_along_axis(x, np.argsort(-eigenvalues, axis=2), axis=2)

    def _frame(self, tangents: Numbers) -> Numbers:
        axes = [*range(self.k - self.lost), *range(self.k, self.rows + self.lost)]
        W = np.tile(np.eye(self.d, dtype=int)[axes], (len(tangents), 1, 1)).astype(tangents.dtype)
        cosines, sines = (1 - tangents**2) / (1 + tangents**2), 2 * tangents / (1 + tangents**2)
        for turn, (i, j) in enumerate(self.planes):
            cos, sin = cosines[:, turn, None], sines[:, turn, None]
            W[..., i], W[..., j] = cos * W[..., i] - sin * W[..., j], sin * W[..., i] + cos * W[..., j]
        return W


@dataclass(frozen=True)
class Region:
    """A claim's instances of one shape. A claim about its parameters alone has no shape."""

    claim: Inequality
    shape: Shape | None

    @property
    def dimension(self) -> int:
        return len(self.claim.parameters) + (sum(self.shape.widths) if self.shape else 0)

    def at(self, cube: Floats) -> Instance:
        """The instances at the rows of `cube`, in floats."""
        rest = cube[:, len(self.claim.parameters) :]
        instance = self.shape.step(*self.shape.ingredients(rest)) if self.shape else Instance({})
        for column, (name, span) in enumerate(self.claim.parameters.items()):
            value = _log_uniform(cube[:, [column]], span.low, span.high) * span.unit(instance)
            parameters = {**instance.parameters, name: np.ceil(value) if span.whole else value}
            instance = replace(instance, parameters=parameters)
        return instance

    def rational_near(self, point: Floats, digits: int) -> Instance:
        """The instance at one point, in fractions, with each ingredient rounded to `digits` digits."""
        rounded = np.vectorize(lambda value: Fraction(f"{value:.{digits}g}"), otypes=[object])
        parameters = {name: rounded(value) for name, value in self.at(point[None]).parameters.items()}
        if not self.shape:
            return Instance(parameters)
        ingredients = self.shape.ingredients(point[None, len(parameters) :])
        return replace(self.shape.step(*map(rounded, ingredients)), parameters=parameters)


def regions(claim: Inequality) -> list[Region]:
    if not isinstance(claim, StepInequality):
        return [Region(claim, None)]
    return [
        Region(claim, Shape(d, k, rows, rank, lost))
        for d, k, rows in SIZES
        for rank in ([k] if claim.rank_k else [d, k])
        for lost in range(min(k, d - rows) + 1)
    ]
