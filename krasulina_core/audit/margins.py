"""How near an inequality comes to failing on a batch of instances, in floating point."""

import operator
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from ..arrays import Floats, Mask
from ..errors import InputError
from ..verification.claims import ROUNDING
from .inequality import Inequality, Sides
from .instances import Instance
from .space import Region

RELATIONS = {"<=": operator.le, "<": operator.lt, "==": operator.eq, ">=": operator.ge, ">": operator.gt}
# Sides smaller than this share of their region's scale have a ratio that is partly rounding.
VANISHING = 1e-9
# Worse than any margin, which lies in [−1, 1] up to rounding.
UNUSABLE = 2.0


def aligned(claim: Inequality, instance: Instance, left: Any, right: Any) -> Sides:
    """Two sides as arrays of one shape, with a row for each instance."""
    for side in (left, right):
        # Shape (n,) against (n, 1) would broadcast silently, and compare one instance with another.
        if np.ndim(side) and (np.ndim(side) != 2 or len(side) != len(instance)):
            raise InputError(
                f"claim {claim.id}: a side must be a number, or have shape (n, 1) or (n, atoms) for "
                f"n = {len(instance)} instances, not {np.shape(side)}; sum with keepdims=True"
            )
    left, right, _ = np.broadcast_arrays(left, right, np.empty((len(instance), 1)))
    return left, right


def compare(claim: Inequality, instance: Instance) -> tuple[Mask, Floats, Floats, Floats]:
    """Which instances meet the hypotheses; the two sides; and the room between them, negative for a failure."""
    admitted = np.ones(len(instance), dtype=bool)
    for each in claim.assumptions(instance):
        admitted &= RELATIONS[each.relation](*aligned(claim, instance, each.left, each.right)).all(axis=1)
    left, right = aligned(claim, instance, *claim.sides(instance))
    return admitted, left, right, right - left if claim.relation == "<=" else -abs(right - left)


@dataclass(frozen=True, eq=False)
class Batch:
    """Points of a region, and how the claim fares at each.

    `margin` is (right − left)/(|left| + |right|), with an allowance for rounding added above and below. So it is
    negative only for a failure that rounding cannot explain, and near 1 where both sides vanish. `ratio` is the
    lesser side over the greater, in size; it is 0 where they differ in sign or vanish. `excess` is the failure
    itself, however small. These are for the entry nearest to failing; `size` is the largest |left| + |right|.
    """

    points: Floats
    admitted: Mask
    margin: Floats
    ratio: Floats
    excess: Floats
    size: Floats

    @classmethod
    def at(cls, region: Region, points: Floats) -> "Batch":
        # Instances outside the hypotheses are computed too, and may divide by zero.
        with np.errstate(all="ignore"):
            admitted, left, right, room = compare(region.claim, region.at(points))
            size = abs(left) + abs(right)
            margin = (room + ROUNDING * (region.scale + size)) / (size + ROUNDING * region.scale)
            comparable = (np.sign(left) * np.sign(right) > 0) & (size > VANISHING * region.scale)
            ratio = np.where(comparable, np.minimum(left / right, right / left), 0)
            excess = np.where(-room > ROUNDING * size, -room, 0)
        return cls(
            points, admitted, margin.min(axis=1), ratio.max(axis=1), excess.max(axis=1), size.max(axis=1)
        )

    @classmethod
    def join(cls, *batches: "Batch") -> "Batch":
        return cls(*(np.concatenate([getattr(each, part.name) for each in batches]) for part in fields(cls)))

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, chosen: Any) -> "Batch":
        return Batch(*(getattr(self, part.name)[chosen] for part in fields(self)))

    @property
    def objective(self) -> Floats:
        return np.where(self.admitted & ~np.isnan(self.margin), self.margin, UNUSABLE)

    def worst(self, count: int) -> "Batch":
        return self[np.argsort(self.objective, kind="stable")[:count]]
