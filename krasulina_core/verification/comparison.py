"""Comparing rules trial by trial, where trial i of each rule had the same start and samples.

One trial that is stuck near a saddle can carry a rule's mean. So rules are ranked by the median of their
paired ratios, whose interval is exact whatever the law.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Literal, Self

import numpy as np
from scipy import special

from ..arrays import Floats
from .limits import ALPHA
from .paths import Paths

# Rules that orthonormalise meet rounding near 1e-30. Under this, all count as having arrived.
ARRIVED = 1e-24
# Pairing resolves differences far smaller than those between neighbouring steps of a grid. They would rank the
# tuning and not the rules, so a rule is ahead only if its ratio is surely under this.
AHEAD_UNDER = 0.9


def median_limits(values: Floats, alpha: float = ALPHA) -> tuple[float, float]:
    """Order statistics between which the median of a law on [0, ∞] lies, with a chance of at least 1 − α."""
    count = len(values)
    # Each value is under the median with a chance of at most ½, and likewise over it.
    dropped = int((special.bdtr(np.arange(count), count, 0.5) <= alpha / 2).sum())
    ordered = np.concatenate([[0.0], np.sort(values), [np.inf]])
    return float(ordered[dropped]), float(ordered[count + 1 - dropped])


@dataclass(frozen=True)
class TrialOutcomes:
    """How each trial of one rule ended."""

    distance: Floats  # the last Δ, and ARRIVED if it is less
    arrival: Floats  # the logged step from which Δ stays at or under ARRIVED, or infinity

    @classmethod
    def of(cls, paths: Paths, arrived: float = ARRIVED) -> Self:
        values = paths.overall.values
        stays = np.logical_and.accumulate(values[:, ::-1] <= arrived, axis=1).sum(axis=1)
        return cls(np.maximum(values[:, -1], arrived), np.append(paths.t, np.inf)[len(paths.t) - stays])

    @property
    def medians(self) -> tuple[float, float]:
        return float(np.median(self.distance)), float(np.median(self.arrival))

    @property
    def mostly_arrived(self) -> bool:
        return bool(np.isfinite(np.median(self.arrival)))


@dataclass(frozen=True)
class Pair:
    """The median over trials of `first`'s `quantity` divided by `second`'s, with its limits. Less is better."""

    first: str
    second: str
    quantity: Literal["distance", "arrival"]
    ratio: float
    low: float
    high: float
    wins: int  # the trials in which `first` did better
    losses: int

    @classmethod
    def of(cls, first: str, second: str, ends: Mapping[str, TrialOutcomes], alpha: float) -> Self:
        one, other = ends[first], ends[second]
        timed = one.mostly_arrived and other.mostly_arrived
        mine, theirs = (one.arrival, other.arrival) if timed else (one.distance, other.distance)
        with np.errstate(divide="ignore", invalid="ignore"):
            ratios = np.where(mine == theirs, 1.0, mine / theirs)
        counts = int((mine < theirs).sum()), int((mine > theirs).sum())
        quantity: Literal["distance", "arrival"] = "arrival" if timed else "distance"
        return cls(first, second, quantity, float(np.median(ratios)), *median_limits(ratios, alpha), *counts)

    @property
    def first_is_ahead(self) -> bool:
        return self.high < AHEAD_UNDER


def compare(ends: Mapping[str, TrialOutcomes]) -> tuple[list[list[str]], list[Pair]]:
    """The rules in places, best first, and every pair in that order. All the intervals hold at once, at 99.9%.

    Rules share a place unless every rule before the cut is ahead of every rule after it.
    """
    order = sorted(ends, key=lambda name: ends[name].medians)
    names = list(combinations(order, 2))
    pairs = [Pair.of(*each, ends, ALPHA / len(names)) for each in names]
    return _places(order, {(pair.first, pair.second) for pair in pairs if pair.first_is_ahead}), pairs


def _places(order: Sequence[str], ahead: set[tuple[str, str]]) -> list[list[str]]:
    places: list[list[str]] = []
    for n, name in enumerate(order):
        if all((before, after) in ahead for before in order[:n] for after in order[n:]):
            places.append([])
        places[-1].append(name)
    return places
