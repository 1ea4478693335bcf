"""The search for the worst case: seeded random instances, then an optimiser started from the worst."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import optimize

from ..arrays import Floats
from .margins import Batch
from .space import Region

# The search gives up on hypotheses that fewer draws than this meet.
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
    """Add the optimiser's points in the smallest region and the most promising ones, with effort to match."""
    effort = math.sqrt(min(instances, 40_000))
    reached = [index for index, batch in enumerate(sampled) if len(batch)]
    promising = sorted(reached[1:], key=lambda index: sampled[index].objective.min())
    refined = list(sampled)
    for index in [reached[0], *promising[: math.ceil(effort / 25)]]:
        optimised = descend(regions[index], sampled[index], math.ceil(1.5 * effort), rng)
        refined[index] = Batch.join(sampled[index], optimised)
    return refined
