"""From the counterexample that the search met to one that a reader can check by hand.

Instances are built from zeros, small whole numbers and 3-4-5 turns: first from those alone, in every shape that
is no larger, and then by putting them in the place of a few ingredients of the simplest counterexample so far.
Among those that fail in floating point, the shortest file that fails in exact arithmetic is kept.
"""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..arrays import Floats
from . import counterexamples, exact
from .margins import compare
from .space import Ingredients, Region, rounded

# A value that is repeated is drawn more often. A turn with tan(θ/2) = 1/2 has cos θ = 3/5 and sin θ = 4/5.
ENTRIES = (0, 0, 0, 0, 1, 1, 1, 1, -1, -1, 2, -2, 3, 10)
MASSES = (1, 1, 1, 1, 1, 2, 3, 4, 8, 9, 99)
TANGENTS = (0, 0, 0, 0, 0, 0, 1, 1, 1 / 2, 1 / 3, -1 / 2, -1 / 3, 1 / 5, 1 / 10, 1 / 100)
# In a round, so many instances are tried in floating point, written as files, and recomputed exactly.
TRIED, WRITTEN, RECOMPUTED = 300, 12, 3
LAST_ROUNDS = 12


@dataclass(frozen=True)
class Counterexample:
    """`stored` is its file. `effort` is about the number of characters that a reader has to go through."""

    region: Region
    ingredients: Ingredients
    stored: dict[str, Any]
    effort: float

    @classmethod
    def of(cls, region: Region, ingredients: Ingredients, relative_failure: float) -> "Counterexample":
        stored = counterexamples.write(region.claim, region.rational(ingredients))
        # Sides that agree in their first digits take a longer calculation to tell apart.
        equal_digits = -math.log10(relative_failure) if relative_failure > 0 else 16
        return cls(region, ingredients, stored, len(str(stored)) + 2 * equal_digits)


@np.errstate(all="ignore")
def shrink(
    regions: Sequence[Region], region: Region, found: Ingredients, rng: np.random.Generator
) -> dict[str, Any]:
    """The file of the simplest counterexample met, starting from one that was `found` in `region`."""
    best = Counterexample.of(region, found, _relative_failures(region, found)[0])
    for other in regions:
        if other.shape and best.region.shape and other.shape.d <= best.region.shape.d:
            for atoms in other.shape.rank, other.shape.rank + 1:
                best = _simplest(best, other, _plain(other, atoms, rng), rng)
    for _ in range(LAST_ROUNDS):
        best = _simplest(best, best.region, _variants(best, rng), rng)
    return best.stored


def _plain(region: Region, atoms: int, rng: np.random.Generator) -> Ingredients:
    rank, planes = (region.shape.rank, len(region.shape.planes)) if region.shape else (0, 0)
    sizes = (ENTRIES, (TRIED, atoms, rank)), (MASSES, (TRIED, atoms)), (TANGENTS, (TRIED, planes))
    entries, masses, tangents = (rng.choice(values, size).astype(float) for values, size in sizes)
    return Ingredients(entries, masses, tangents, {})


def _variants(best: Counterexample, rng: np.random.Generator) -> Ingredients:
    """Copies of it in which some ingredients are plain. In some rounds all lack one atom."""
    old, shape = best.ingredients, best.region.shape
    if shape and old.masses.shape[1] > shape.rank and rng.random() < 0.3:
        dropped = rng.integers(old.masses.shape[1])
        old = replace(old, atoms=np.delete(old.atoms, dropped, 1), masses=np.delete(old.masses, dropped, 1))
    plain, share = _plain(best.region, old.masses.shape[1], rng), 0.6 * rng.random(TRIED)

    def mix(kept: Floats, new: Floats) -> Floats:
        return np.where((share > rng.random(new.shape).T).T, new, kept)

    law = mix(old.atoms, plain.atoms), mix(old.masses, plain.masses), mix(old.tangents, plain.tangents)
    return Ingredients(*law, old.parameters)


def _completed(region: Region, tried: Ingredients, rng: np.random.Generator) -> Ingredients:
    """Those with the shape's rank and a gap. Half of their parameters, or all if they have none, get one digit."""
    kept, tried = tried.parameters, replace(tried, parameters={})
    if shape := region.shape:
        step = shape.step(tried.atoms, tried.masses, tried.tangents)
        proper = (step.eigenvalues[:, shape.rank - 1] > 1e-12) & (step.gap[:, 0] > 1e-12)
        tried = tried.map(lambda values: values[proper])
    if not (count := len(tried.atoms)):
        return tried
    drawn = region.parameters(region.build(tried), rng.random((count, len(region.claim.parameters))))
    parameters = {name: rounded(values, 1) for name, values in drawn.items()}
    for name, values in kept.items():
        parameters[name] = np.where(rng.random((count, 1)) < 0.5, values, parameters[name])
    return replace(tried, parameters=parameters)


def _relative_failures(region: Region, ingredients: Ingredients) -> Floats:
    """0 for an instance that is outside the hypotheses, or does not fail."""
    admitted, left, right, room = compare(region.claim, region.build(ingredients))
    failures = np.where(room < 0, -room / (abs(left) + abs(right)), 0)
    return np.where(admitted, np.nan_to_num(failures).max(axis=1), 0)


def _simplest(
    best: Counterexample, region: Region, tried: Ingredients, rng: np.random.Generator
) -> Counterexample:
    try:
        if not len((tried := _completed(region, tried, rng)).atoms):
            return best
        failures = _relative_failures(region, tried)
    except IndexError:  # the claim names an atom that these laws lack
        return best
    failing = np.flatnonzero(failures > 1e-12)
    written = []
    for n in failing[np.argsort(_lengths(region, tried)[failing], kind="stable")[:WRITTEN]]:
        # The atoms' coordinates may be dependent.
        with suppress(ZeroDivisionError):
            written.append(Counterexample.of(region, tried[n], failures[n]))
    for each in sorted(written, key=lambda each: each.effort)[:RECOMPUTED]:
        if each.effort < best.effort and exact.judge_file(region.claim, each.stored).verdict == "violated":
            return each
    return best


def _lengths(region: Region, tried: Ingredients) -> Floats:
    """A quick guess at which files will be short: the digits of the parameters, and of all but zeros."""
    lengths = np.zeros(len(tried.atoms))
    for values in tried.parameters.values():
        lengths += abs(np.log10(values[:, 0]))
    if region.shape:
        x = region.shape.step(tried.atoms, tried.masses, tried.tangents).x
        # An atom that was changed to make Σ diagonal has long fractions.
        lengths += np.where(x == np.round(x), 0.1 * abs(x), 4).sum(axis=(1, 2)) + np.log10(tried.masses).sum(
            1
        )
        lengths -= 4 * np.log10(np.where(tried.tangents == 0, 1, abs(tried.tangents))).sum(axis=1)
    return lengths
