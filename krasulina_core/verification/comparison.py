"""Comparing rules trial by trial, where trial i of each rule had the same start and samples.

One trial that is stuck near a saddle can carry a rule's mean. So rules are ranked by the median of their
paired ratios, whose interval is exact whatever the law.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Literal, NamedTuple, Self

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
        steps_since_arrival = np.logical_and.accumulate(values[:, ::-1] <= arrived, axis=1).sum(axis=1)
        # A trial that has not arrived by the last step gets the entry after it.
        arrival = np.append(paths.t, np.inf)[len(paths.t) - steps_since_arrival]
        return cls(np.maximum(values[:, -1], arrived), arrival)

    @property
    def medians(self) -> tuple[float, float]:
        """The median distance and the median arrival, by which rules are sorted."""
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
    def of(cls, first: str, second: str, outcomes: Mapping[str, TrialOutcomes], alpha: float) -> Self:
        """Two rules that have both arrived are compared by when they did, and any others by their last Δ."""
        quantity: Literal["distance", "arrival"]
        if outcomes[first].mostly_arrived and outcomes[second].mostly_arrived:
            quantity = "arrival"
            of_first, of_second = outcomes[first].arrival, outcomes[second].arrival
        else:
            quantity = "distance"
            of_first, of_second = outcomes[first].distance, outcomes[second].distance
        with np.errstate(divide="ignore", invalid="ignore"):
            ratios = np.where(of_first == of_second, 1.0, of_first / of_second)
        low, high = median_limits(ratios, alpha)
        wins = int((of_first < of_second).sum())
        losses = int((of_first > of_second).sum())
        return cls(first, second, quantity, float(np.median(ratios)), low, high, wins, losses)

    @property
    def first_is_ahead(self) -> bool:
        return self.high < AHEAD_UNDER


class Ranking(NamedTuple):
    places: list[list[str]]  # the names of the rules in each place, best first
    pairs: list[Pair]  # every pair of rules, in that order


def compare(outcomes: Mapping[str, TrialOutcomes]) -> Ranking:
    """Rank the rules. All the intervals hold at once, at 99.9%."""
    order = sorted(outcomes, key=lambda name: outcomes[name].medians)
    names = list(combinations(order, 2))
    pairs = [Pair.of(first, second, outcomes, ALPHA / len(names)) for first, second in names]
    ahead = {(pair.first, pair.second) for pair in pairs if pair.first_is_ahead}
    return Ranking(_places(order, ahead), pairs)


def _places(order: Sequence[str], ahead: set[tuple[str, str]]) -> list[list[str]]:
    """A new place begins only where every rule before it is ahead of every rule from it on."""
    places: list[list[str]] = []
    for n, name in enumerate(order):
        if all((before, after) in ahead for before in order[:n] for after in order[n:]):
            places.append([])
        places[-1].append(name)
    return places
