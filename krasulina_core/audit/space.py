"""The instances that the search can reach. A `Shape` fixes their sizes, and a point of the unit cube the rest.

An instance is built from its ingredients by +, −, × and ÷ alone. So ingredients that are fractions give an
instance in which Σ is exactly diagonal and the rows of W are exactly orthonormal.
"""

from collections.abc import Callable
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


def rounded(values: Floats, digits: int) -> Floats:
    """To so many significant digits."""
    return np.array([float(f"{value:.{digits}g}") for value in values.flat]).reshape(values.shape)


def _fractions(values: Floats) -> Numbers:
    """Each as the short fraction, such as 1/3, or else the decimal, that it was rounded from."""

    def fraction(value: float) -> Fraction:
        short = Fraction(value).limit_denominator(100)
        return short if abs(value) < 100 and float(short) == value else Fraction(repr(float(value)))

    return np.vectorize(fraction, otypes=[object])(values)


@dataclass(frozen=True, eq=False)
class Ingredients:
    """What `Shape.step` builds a batch of instances from, and their parameters."""

    atoms: Numbers
    masses: Numbers
    tangents: Numbers
    parameters: dict[str, Numbers]

    def map(self, change: Callable[[Numbers], Numbers]) -> "Ingredients":
        parameters = {name: change(values) for name, values in self.parameters.items()}
        return Ingredients(change(self.atoms), change(self.masses), change(self.tangents), parameters)

    def __getitem__(self, number: int) -> "Ingredients":
        return self.map(lambda values: values[[number]])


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
        """The atoms before Σ is made diagonal, their unnormalised weights, and tan(θ/2) for each plane's turn."""
        entries, lengths, spreads, scale, masses, turns, other_angles, reach = np.split(
            cube, np.cumsum(self.widths)[:-1], axis=1
        )
        atoms = (2 * entries - 1).reshape(-1, self.atoms, self.rank) * _log_uniform(scale, 0.5, 5)[:, None]
        atoms *= _log_uniform(lengths, 0.1, 1)[:, :, None] * _log_uniform(spreads, 0.3, 1)[:, None, :]
        # `reach` limits the turns that change Δ, and so says how far W is from the solution or saddle.
        reach = np.where(reach < STATIONARY_SHARE, 0, _log_uniform(reach, 1e-4, 1))
        changes_distance = [i < self.k <= j for i, j in self.planes]
        tangents = (2 * turns - 1) * np.where(changes_distance, reach, _log_uniform(other_angles, 1e-2, 1))
        return atoms, _log_uniform(masses, 1e-4, 1), tangents

    def step(self, atoms: Numbers, masses: Numbers, tangents: Numbers) -> Step:
        weights = masses / total(masses)
        return Step({}, self.k, self._in_eigenbasis(atoms, weights), weights, self._frame(tangents))

    def _in_eigenbasis(self, atoms: Numbers, weights: Numbers) -> Numbers:
        """The atoms, changed by Gram–Schmidt on their coordinates so that Σ is diagonal, largest entry first."""
        x = np.zeros((*atoms.shape[:2], self.d), dtype=atoms.dtype)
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
    """A claim's instances of one shape. A claim about its parameters alone has no shape.

    `scale` is the size against which rounding is judged: 1, or less for a claim whose sides are all small.
    """

    claim: Inequality
    shape: Shape | None
    scale: float = 1

    @property
    def dimension(self) -> int:
        return len(self.claim.parameters) + (sum(self.shape.widths) if self.shape else 0)

    def at(self, cube: Floats) -> Instance:
        """The instances at the rows of `cube`, in floats."""
        instance = self.build(self._without_parameters(cube))
        return replace(instance, parameters=self.parameters(instance, cube))

    def near(self, point: Floats, digits: int) -> Ingredients:
        """The ingredients at one point, each rounded to `digits` digits."""
        parameters = dict(self.at(point[None]).parameters)
        whole = replace(self._without_parameters(point[None]), parameters=parameters)
        return whole.map(lambda values: rounded(values, digits))

    def build(self, parts: Ingredients) -> Instance:
        instance = self.shape.step(parts.atoms, parts.masses, parts.tangents) if self.shape else Instance({})
        return replace(instance, parameters=parts.parameters)

    def rational(self, parts: Ingredients) -> Instance:
        return self.build(parts.map(_fractions))

    def parameters(self, instance: Instance, cube: Floats) -> dict[str, Floats]:
        """Each parameter within its range, at the place that a column of `cube` gives."""
        values: dict[str, Floats] = {}
        for column, (name, span) in enumerate(self.claim.parameters.items()):
            unit = span.unit(replace(instance, parameters=dict(values)))
            value = _log_uniform(cube[:, [column]], span.low, span.high) * unit
            values[name] = np.ceil(value) if span.whole else value
        return values

    def _without_parameters(self, cube: Floats) -> Ingredients:
        rest = cube[:, len(self.claim.parameters) :]
        if not self.shape:
            return Ingredients(np.empty((len(cube), 0, 0)), rest, rest, {})
        return Ingredients(*self.shape.ingredients(rest), {})


def regions(claim: Inequality) -> list[Region]:
    if not isinstance(claim, StepInequality):
        return [Region(claim, None)]
    return [
        Region(claim, Shape(d, k, rows, rank, lost))
        for d, k, rows in SIZES
        for rank in ([k] if claim.rank_k else [d, k])
        for lost in range(min(k, d - rows) + 1)
    ]
