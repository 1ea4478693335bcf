"""The search in floating point for the instances on which an inequality comes nearest to failing.

An instance is scored by its margin: the room between the two sides, relative to their size. `sample` scores random
points of every region, and `optimise` lowers the margin from the worst of them. Nothing here gives a verdict. A
negative margin only makes an instance a candidate for the exact check.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple

import numpy as np
from scipy import optimize

from ..arrays import Floats, Mask
from ..verification.setting import ROUNDING
from .inequality import RELATIONS, Inequality, aligned, sides_of
from .instances import Instance
from .regions import Region

# Sides smaller than this share of their region's scale have a ratio that is partly rounding.
VANISHING = 1e-9
# The score of an instance that cannot be judged. It is above any margin, which lies in [−1, 1] up to rounding.
UNUSABLE = 2.0

# The sampling gives up if a smaller share of the draws than this meets the hypotheses.
LEAST_YIELD = 0.01
# A round draws a tenth more points than it expects to need, but within these limits for each region.
OVERDRAW = 1.1
FEWEST_DRAWS = 8
MOST_DRAWS = 1000

# The optimiser moves this many points at once.
POPULATION = 40
# Its effort is the root of the number of instances, up to this many. More effort buys more regions and generations.
MOST_INSTANCES_FOR_EFFORT = 40_000
EFFORT_PER_REGION = 25
GENERATIONS_PER_EFFORT = 1.5

# A failure is smooth if each of so many nudges of the point changes it, but by less than a share `SMOOTH_CHANGE`.
NUDGES = 2
NUDGE_SIZE = 1e-9
SMOOTH_CHANGE = 1e-3


class Evaluation(NamedTuple):
    """A claim on n instances. `admitted` has shape (n,), and the others (n, entries)."""

    admitted: Mask  # whether the instance meets the hypotheses
    left: Floats
    right: Floats
    room: Floats  # right − left, or for an identity −|right − left|: negative where the claim fails


def evaluate(claim: Inequality, instance: Instance) -> Evaluation:
    """Compute the hypotheses and both sides of a claim, in floats."""
    admitted = np.ones(len(instance), dtype=bool)
    for hypothesis in claim.assumptions(instance):
        its_sides = aligned(claim, instance, hypothesis.left, hypothesis.right)
        admitted &= RELATIONS[hypothesis.relation](*its_sides).all(axis=1)
    left, right = sides_of(claim, instance)
    room = right - left if claim.relation == "<=" else -abs(right - left)
    return Evaluation(admitted, left, right, room)


@dataclass(frozen=True, eq=False)
class ScoredPoints:
    """Points of a region, and how near the claim comes to failing at each.

    Where the sides have several entries, the margin is the least over them, and the other scores are the greatest.

    Attributes
    ----------
    points
        The points of the unit cube, one in each row.
    admitted
        Whether the instance meets the hypotheses.
    margin
        (right − left)/(|left| + |right|), with an allowance for rounding added to the numerator and the denominator.
        So it is negative only for a failure that rounding cannot explain, and near 1 where both sides vanish.
    ratio
        The lesser side over the greater, in size. It is 0 where they differ in sign or vanish.
    excess
        By how much the claim fails, however small the sides are. It is 0 within the rounding of the sides.
    size
        |left| + |right|.
    """

    points: Floats
    admitted: Mask
    margin: Floats
    ratio: Floats
    excess: Floats
    size: Floats

    @classmethod
    def at(cls, region: Region, points: Floats) -> "ScoredPoints":
        """Score points of a region."""
        # Instances outside the hypotheses are computed too, and may divide by zero.
        with np.errstate(all="ignore"):
            admitted, left, right, room = evaluate(region.claim, region.at(points))
            size = abs(left) + abs(right)
            allowance = ROUNDING * (region.scale + size)
            margin = (room + allowance) / (size + ROUNDING * region.scale)
            same_sign = np.sign(left) * np.sign(right) > 0
            comparable = same_sign & (size > VANISHING * region.scale)
            ratio = np.where(comparable, np.minimum(left / right, right / left), 0)
            excess = np.where(-room > ROUNDING * size, -room, 0)
        return cls(
            points=points,
            admitted=admitted,
            margin=margin.min(axis=1),
            ratio=ratio.max(axis=1),
            excess=excess.max(axis=1),
            size=size.max(axis=1),
        )

    @classmethod
    def join(cls, *parts: "ScoredPoints") -> "ScoredPoints":
        """The points of all the parts, which must belong to one region."""
        joined = {}
        for column in fields(cls):
            joined[column.name] = np.concatenate([getattr(part, column.name) for part in parts])
        return cls(**joined)

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, chosen: Any) -> "ScoredPoints":
        """Some of the points, chosen by a mask or by indices."""
        return ScoredPoints(**{column.name: getattr(self, column.name)[chosen] for column in fields(self)})

    @property
    def objective(self) -> Floats:
        """What the optimiser minimises: the margin, wherever the hypotheses are met and the sides are defined."""
        return np.where(self.admitted & ~np.isnan(self.margin), self.margin, UNUSABLE)

    def failing(self) -> "ScoredPoints":
        """The points at which the claim fails by more than the allowance for rounding."""
        return self[self.objective < 0]

    def worst(self, count: int) -> "ScoredPoints":
        """The points with the least margins, the worst first."""
        return self[np.argsort(self.objective, kind="stable")[:count]]


def sample(regions: Sequence[Region], instances: int, rng: np.random.Generator) -> list[ScoredPoints]:
    """For each region, random points that meet the hypotheses: `instances` or more in all, if possible."""
    rounds_by_region: list[list[ScoredPoints]] = [[] for _ in regions]
    drawn = 0
    admitted = 0
    while admitted < instances and drawn < instances / LEAST_YIELD:
        # At the yield so far. Adding 1 to both counts makes the first guess that every draw is admitted.
        draws_needed = (instances - admitted) * (drawn + 1) / (admitted + 1)
        per_region = math.ceil(OVERDRAW * draws_needed / len(regions))
        draws = min(max(per_region, FEWEST_DRAWS), MOST_DRAWS)
        for region, rounds in zip(regions, rounds_by_region, strict=True):
            scored = ScoredPoints.at(region, rng.random((draws, region.dimension)))
            kept = scored[scored.admitted]
            rounds.append(kept)
            drawn += draws
            admitted += len(kept)
    return [ScoredPoints.join(*rounds) for rounds in rounds_by_region]


def rescale(
    regions: Sequence[Region], sampled: Sequence[ScoredPoints]
) -> tuple[list[Region], list[ScoredPoints]]:
    """If all sides in the sample are under 1, scale the allowance for rounding down to them, and score it again.

    Otherwise a false statement whose sides are all tiny would pass as rounding.
    """
    sizes = np.concatenate([scored.size for scored in sampled])
    largest = float(sizes[np.isfinite(sizes)].max(initial=0))
    if not 0 < largest < 1:
        return list(regions), list(sampled)
    scaled_regions = [replace(region, scale=largest) for region in regions]
    rescored = [
        ScoredPoints.at(region, scored.points) if len(scored) else scored
        for region, scored in zip(scaled_regions, sampled, strict=True)
    ]
    return scaled_regions, rescored


def optimise(
    regions: Sequence[Region], sampled: Sequence[ScoredPoints], instances: int, rng: np.random.Generator
) -> list[ScoredPoints]:
    """The sample with the optimiser's points added, in the smallest region and in those nearest to failing."""
    effort = math.sqrt(min(instances, MOST_INSTANCES_FOR_EFFORT))
    generations = math.ceil(GENERATIONS_PER_EFFORT * effort)
    smallest, *others = [index for index, scored in enumerate(sampled) if len(scored)]
    others.sort(key=lambda index: sampled[index].objective.min())
    promising = others[: math.ceil(effort / EFFORT_PER_REGION)]

    searched = list(sampled)
    for index in [smallest, *promising]:
        evolved = _evolve(regions[index], sampled[index], generations, rng)
        searched[index] = ScoredPoints.join(sampled[index], evolved)
    return searched


def _evolve(region: Region, start: ScoredPoints, generations: int, rng: np.random.Generator) -> ScoredPoints:
    """Lower the margin by differential evolution, which needs no gradient and scores a whole population at once."""

    def objective(columns: Floats, /) -> Any:
        # SciPy passes one point in each column.
        return ScoredPoints.at(region, columns.T).objective

    # Fresh points fill the population up where the sample is small.
    fresh = rng.random((POPULATION, region.dimension))
    population = np.vstack([start.worst(POPULATION).points, fresh])[:POPULATION]
    result = optimize.differential_evolution(
        objective,
        optimize.Bounds(np.zeros(region.dimension), np.ones(region.dimension)),
        init=population,
        maxiter=generations,
        tol=0,
        recombination=0.9,
        polish=False,
        vectorized=True,
        updating="deferred",
        rng=rng,
    )
    scored = ScoredPoints.at(region, result.population)
    return scored[scored.admitted]


def small_failures(region: Region, scored: ScoredPoints, rng: np.random.Generator) -> ScoredPoints:
    """The points that fail by less than the allowance for rounding, but do not behave as rounding does.

    When a point is moved slightly, a true failure changes slightly. A rounding error jumps, or stays as it is.
    """
    kept = scored[(scored.excess > 0) & (scored.objective >= 0)]
    for _ in range(NUDGES):
        if not len(kept):
            break
        nudged = kept.points + NUDGE_SIZE * rng.standard_normal(kept.points.shape)
        change = abs(ScoredPoints.at(region, nudged).excess / kept.excess - 1)
        kept = kept[(change > 0) & (change < SMOOTH_CHANGE)]
    return kept
