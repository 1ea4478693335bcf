"""The instances that the audit can reach.

They are divided into regions. A region fixes what is discrete: the dimensions, the rank of Σ, and whether W lies
near the solution or near a saddle. Within a region, each point of a unit cube gives one instance. So uniform draws
can sample the region, and an optimiser with box constraints can move in it.

A point first becomes `Ingredients`: raw atoms, their masses, the angles by which W is turned, and the statement's
parameters. The instance is built from these by +, −, × and ÷ alone. So the ingredients may be rounded freely, and
as fractions they still give an instance in which Σ is exactly diagonal and the rows of W are exactly orthonormal.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from fractions import Fraction
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ..arrays import Floats
from .inequality import Inequality, StepInequality
from .instances import Instance, Numbers, Step, total

# (d, k, k′), smallest first, so that the smallest counterexample is met first.
SIZES = ((2, 1, 1), (3, 1, 1), (3, 1, 2), (3, 2, 2), (4, 2, 2), (4, 2, 3), (5, 2, 4), (5, 3, 3), (6, 3, 4))
# This share of the draws has W exactly on the solution or saddle.
STATIONARY_SHARE = 0.03
# A float is read as a fraction such as 1/3 if it equals one whose size and denominator are within this.
SHORT_FRACTION_LIMIT = 100


def _log_uniform(share: Floats, low: float, high: float) -> Floats:
    """The value that lies `share` of the way from `low` to `high`, on a logarithmic scale."""
    return low * np.power(high / low, share)


def rounded(values: Floats, digits: int) -> Floats:
    """The values, rounded to so many significant digits."""
    return np.array([float(f"{value:.{digits}g}") for value in values.flat]).reshape(values.shape)


def _fraction(value: float) -> Fraction:
    """The short fraction, such as 1/3, or else the decimal, that a float was rounded from."""
    short = Fraction(value).limit_denominator(SHORT_FRACTION_LIMIT)
    if abs(value) < SHORT_FRACTION_LIMIT and float(short) == value:
        return short
    return Fraction(repr(float(value)))


@dataclass(frozen=True, eq=False)
class Ingredients:
    """The free numbers from which a batch of n instances is built.

    Attributes
    ----------
    atoms : (n, atoms, rank)
        The atoms, before their covariance is made diagonal.
    masses : (n, atoms)
        Their weights, before these are scaled to sum to 1.
    tangents : (n, planes)
        tan(θ/2), for the angle θ by which W is turned in each coordinate plane.
    parameters : each (n, 1)
        The statement's parameters, by name.
    """

    atoms: Numbers
    masses: Numbers
    tangents: Numbers
    parameters: dict[str, Numbers] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.atoms)

    def __getitem__(self, chosen: Numbers) -> "Ingredients":
        """Some of the instances, chosen by a mask or a list of indices."""
        return self.map(lambda values: values[chosen])

    @property
    def atom_count(self) -> int:
        return int(self.masses.shape[1])

    def map(self, change: Callable[[Numbers], Numbers]) -> "Ingredients":
        """The ingredients with `change` applied to every array."""
        return Ingredients(
            atoms=change(self.atoms),
            masses=change(self.masses),
            tangents=change(self.tangents),
            parameters={name: change(values) for name, values in self.parameters.items()},
        )


class _Columns(NamedTuple):
    """The groups of columns of the unit cube, by what they set. Each has a row for every instance."""

    entries: Floats  # the atoms' entries, before the next three scale them
    atom_scales: Floats  # so that some atoms are much longer than others
    axis_scales: Floats  # so that the eigenvalues differ
    data_scale: Floats  # so that b is not always near 1
    masses: Floats
    turns: Floats  # the turn in each plane, before the next two scale it
    neutral_turn_scale: Floats  # for the turns that leave Δ as it is
    distance_turn_scale: Floats  # for the turns that change Δ, which take W away from the solution or saddle


@dataclass(frozen=True)
class StepShape:
    """What is discrete about a step's instances, and how to build them from the rest.

    W has `rows` rows, and lies near a span of eigenvectors that lacks `lost` of the top k. That span is the solution
    if `lost` is 0, and otherwise a saddle. `rank` is the rank of Σ.
    """

    d: int
    k: int
    rows: int
    rank: int
    lost: int

    @property
    def atom_count(self) -> int:
        """A few more than the rank. With only `rank` atoms, a diagonal Σ would leave them little freedom."""
        spare = 1 if self.d <= 3 else 2
        return self.rank + spare

    @property
    def planes(self) -> list[tuple[int, int]]:
        """The coordinate planes in which W is turned, in order. Those in which a turn changes Δ come last."""
        return sorted(combinations(range(self.d), 2), key=self._changes_distance)

    def _changes_distance(self, plane: tuple[int, int]) -> bool:
        """Whether a turn in the plane mixes one of the top k eigenvectors with one of the others."""
        i, j = plane
        return i < self.k <= j

    @property
    def widths(self) -> list[int]:
        """How many columns of the cube each field of `_Columns` takes."""
        atoms = self.atom_count
        return [atoms * self.rank, atoms, self.rank, 1, atoms, len(self.planes), 1, 1]

    def ingredients(self, points: Floats) -> Ingredients:
        """The law and the iterate at points of the unit cube. The ranges are wide, and so log-uniform."""
        boundaries = np.cumsum(self.widths)[:-1]
        columns = _Columns(*np.split(points, boundaries, axis=1))
        return Ingredients(
            atoms=self._raw_atoms(columns),
            masses=_log_uniform(columns.masses, 1e-4, 1),
            tangents=self._tangents(columns),
        )

    def _raw_atoms(self, columns: _Columns) -> Floats:
        entries = (2 * columns.entries - 1).reshape(-1, self.atom_count, self.rank)
        data_scale = _log_uniform(columns.data_scale, 0.5, 5)[:, None]
        atom_scales = _log_uniform(columns.atom_scales, 0.1, 1)[:, :, None]
        axis_scales = _log_uniform(columns.axis_scales, 0.3, 1)[:, None, :]
        return entries * data_scale * (atom_scales * axis_scales)

    def _tangents(self, columns: _Columns) -> Floats:
        is_stationary = columns.distance_turn_scale < STATIONARY_SHARE
        distance_scale = np.where(is_stationary, 0, _log_uniform(columns.distance_turn_scale, 1e-4, 1))
        neutral_scale = _log_uniform(columns.neutral_turn_scale, 1e-2, 1)
        changes_distance = [self._changes_distance(plane) for plane in self.planes]
        return (2 * columns.turns - 1) * np.where(changes_distance, distance_scale, neutral_scale)

    def step(self, ingredients: Ingredients) -> Step:
        """The instances that the ingredients give, in their own kind of number: floats or fractions."""
        weights = ingredients.masses / total(ingredients.masses)
        return Step(
            parameters=ingredients.parameters,
            k=self.k,
            x=self._in_eigenbasis(ingredients.atoms, weights),
            weights=weights,
            W=self._iterate(ingredients.tangents),
        )

    def _in_eigenbasis(self, atoms: Numbers, weights: Numbers) -> Numbers:
        """The atoms, changed by Gram–Schmidt on their coordinates so that Σ is diagonal, largest entry first.

        Rotating into the eigenvectors of the raw covariance would do too, but they are not rational.
        """
        x = np.zeros((*atoms.shape[:2], self.d), dtype=atoms.dtype)
        x[..., : self.rank] = atoms
        for i, j in combinations(range(self.rank), 2):
            weighted = weights * x[..., i]
            covariance = total(weighted * x[..., j])
            variance = total(weighted * x[..., i])
            x[..., j] -= x[..., i] * covariance / variance
        eigenvalues = (weights[:, :, None] * x * x).sum(axis=1, keepdims=True)
        largest_first = np.argsort(-eigenvalues, axis=2)
        return np.take_along_axis(x, largest_first, axis=2)

    def _iterate(self, tangents: Numbers) -> Numbers:
        """W: the eigenvectors that span the solution or saddle, turned in each plane."""
        top_axes = range(self.k - self.lost)
        other_axes = range(self.k, self.rows + self.lost)
        stationary = np.eye(self.d, dtype=int)[[*top_axes, *other_axes]]
        W = np.tile(stationary, (len(tangents), 1, 1)).astype(tangents.dtype)
        # The half-angle formulas make the cosine and sine rational wherever tan(θ/2) is.
        cosines = (1 - tangents**2) / (1 + tangents**2)
        sines = 2 * tangents / (1 + tangents**2)
        for turn, (i, j) in enumerate(self.planes):
            cos, sin = cosines[:, turn, None], sines[:, turn, None]
            W[..., i], W[..., j] = cos * W[..., i] - sin * W[..., j], sin * W[..., i] + cos * W[..., j]
        return W


@dataclass(frozen=True)
class Region:
    """A claim's instances of one shape. A claim about its parameters alone has one region, with no shape.

    The first columns of a point give the claim's parameters, and the others give the law and the iterate. `scale`
    is the size against which rounding is judged: 1, or less for a claim whose sides are all small.
    """

    claim: Inequality
    shape: StepShape | None
    scale: float = 1

    @property
    def dimension(self) -> int:
        """The dimension of the unit cube."""
        if self.shape is None:
            return len(self.claim.parameters)
        return len(self.claim.parameters) + sum(self.shape.widths)

    def at(self, points: Floats) -> Instance:
        """The instances at points of the cube, one in each row, in floats."""
        instance = self.build(self._law_and_iterate(points))
        return replace(instance, parameters=self.parameters(instance, points))

    def rounded_ingredients(self, point: Floats, digits: int) -> Ingredients:
        """The ingredients at one point, each rounded to so many significant digits."""
        points = point[None]
        parameters = dict(self.at(points).parameters)
        ingredients = replace(self._law_and_iterate(points), parameters=parameters)
        return ingredients.map(lambda values: rounded(values, digits))

    def build(self, ingredients: Ingredients) -> Instance:
        """The instances that the ingredients give."""
        if self.shape is None:
            return Instance(ingredients.parameters)
        return self.shape.step(ingredients)

    def build_in_fractions(self, ingredients: Ingredients) -> Instance:
        """The same instances, exactly. Raises ZeroDivisionError if the atoms' coordinates are dependent."""
        return self.build(ingredients.map(np.vectorize(_fraction, otypes=[object])))

    def parameters(self, instance: Instance, points: Floats) -> dict[str, Floats]:
        """The claim's parameters for these instances, each placed within its range by a column of `points`."""
        values: dict[str, Floats] = {}
        for column, (name, span) in enumerate(self.claim.parameters.items()):
            # A unit may use the parameters that are declared before it.
            unit = span.unit(replace(instance, parameters=dict(values)))
            value = _log_uniform(points[:, [column]], span.low, span.high) * unit
            values[name] = np.ceil(value) if span.whole else value
        return values

    def _law_and_iterate(self, points: Floats) -> Ingredients:
        """The ingredients other than the parameters. With no shape they are empty, but still count the instances."""
        if self.shape is None:
            n = len(points)
            return Ingredients(atoms=np.empty((n, 0, 0)), masses=np.empty((n, 0)), tangents=np.empty((n, 0)))
        return self.shape.ingredients(points[:, len(self.claim.parameters) :])


def regions_of(claim: Inequality) -> list[Region]:
    """The regions in which a claim is searched, smallest first."""
    if not isinstance(claim, StepInequality):
        return [Region(claim, shape=None)]
    regions = []
    for d, k, rows in SIZES:
        ranks = [k] if claim.rank_k else [d, k]
        # Each top eigenvector that W lacks is replaced by another, and only d − k′ are left.
        most_lost = min(k, d - rows)
        for rank in ranks:
            for lost in range(most_lost + 1):
                regions.append(Region(claim, StepShape(d=d, k=k, rows=rows, rank=rank, lost=lost)))
    return regions
