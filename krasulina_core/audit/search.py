"""The search for the worst case: seeded random instances, then an optimiser started from the worst."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import optimize

from ..arrays import Floats
from .margins import Batch
from .space import Region

# The search gives up if a smaller share of the draws than this meets the hypotheses.
LEAST_YIELD = 0.01
LARGEST_BATCH = 1000
POPULATION = 40


def sample(regions: Sequence[Region], instances: int, rng: np.random.Generator) -> list[Batch]:
    """Each region's random points that meet the hypotheses: `instances` or more in all, if possible."""
    kept: list[list[Batch]] = [[] for _ in regions]
    drawn = admitted = 0
    while admitted < instances and drawn < instances / LEAST_YIELD:
        wanted = (instances - admitted) * (drawn + 1) / (admitted + 1)
        size = min(max(math.ceil(1.1 * wanted / len(regions)), 8), LARGEST_BATCH)
        for region, batches in zip(regions, kept, strict=True):
            batch = Batch.at(region, rng.random((size, region.dimension)))
            batches.append(batch[batch.admitted])
            drawn, admitted = drawn + size, admitted + len(batches[-1])
    return [Batch.join(*batches) for batches in kept]


def rescaled(regions: Sequence[Region], sampled: Sequence[Batch]) -> tuple[list[Region], list[Batch]]:
    """If all sides met so far are under 1, the same points with the allowance for rounding scaled down to them."""
    sizes = np.concatenate([batch.size for batch in sampled])
    if not 0 < (largest := float(sizes[np.isfinite(sizes)].max(initial=0))) < 1:
        return list(regions), list(sampled)
    scaled = [replace(region, scale=largest) for region in regions]
    pairs = zip(scaled, sampled, strict=True)
    return scaled, [Batch.at(region, batch.points) if len(batch) else batch for region, batch in pairs]


def small_failures(region: Region, batch: Batch, rng: np.random.Generator) -> Batch:
    """The points that fail by less than the allowance for rounding, but not as rounding does.

    When a point is moved slightly, a true failure changes slightly. A rounding error jumps, or stays as it is.
    """
    kept = batch[(batch.excess > 0) & (batch.objective >= 0)]
    for _ in range(2):
        if len(kept):
            moved = Batch.at(region, kept.points + 1e-9 * rng.standard_normal(kept.points.shape))
            change = abs(moved.excess / kept.excess - 1)
            kept = kept[(change > 0) & (change < 1e-3)]
    return kept


def descend(region: Region, start: Batch, generations: int, rng: np.random.Generator) -> Batch:
    """Differential evolution on the margin. It needs no gradient, and evaluates a whole batch at once."""

    def objective(columns: Floats, /) -> Any:
        return Batch.at(region, columns.T).objective

    # Fresh points fill the population up where the sample is small.
    population = np.vstack([start.worst(POPULATION).points, rng.random((POPULATION, region.dimension))])
    result = optimize.differential_evolution(
        objective,
        optimize.Bounds(np.zeros(region.dimension), np.ones(region.dimension)),
        init=population[:POPULATION],
        maxiter=generations,
        tol=0,
        recombination=0.9,
        polish=False,
        vectorized=True,
        updating="deferred",
        rng=rng,
    )
    batch = Batch.at(region, result.population)
    return batch[batch.admitted]


def refine(
    regions: Sequence[Region], sampled: Sequence[Batch], instances: int, rng: np.random.Generator
) -> list[Batch]:
    """Add the optimiser's points, in the smallest region and in those that came nearest to failing."""
    # More instances buy both more regions and more generations.
    effort = math.sqrt(min(instances, 40_000))
    reached = [index for index, batch in enumerate(sampled) if len(batch)]
    promising = sorted(reached[1:], key=lambda index: sampled[index].objective.min())
    refined = list(sampled)
    for index in [reached[0], *promising[: math.ceil(effort / 25)]]:
        optimised = descend(regions[index], sampled[index], math.ceil(1.5 * effort), rng)
        refined[index] = Batch.join(sampled[index], optimised)
    return refined
