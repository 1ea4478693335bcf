"""From the counterexample that the search met to one that a reader can check by hand.

This is the shrinking of property-based testing. Plain ingredients are zeros, small whole numbers and turns such as
the 3-4-5 angle. The first rounds build instances from plain ingredients alone, in every region that is no larger
than the counterexample. The last rounds put plain ingredients in the place of a few of those of the simplest
counterexample so far.

Each round is a funnel, since its stages cost more and more. Many instances are tried in floating point. Some of
those that fail are written as files, and the shortest few files are recomputed exactly. A file takes the place of
the simplest so far only if it is shorter and fails exactly, so the result is always a true counterexample.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..arrays import Floats
from . import counterexamples, exact
from .regions import Ingredients, Region, rounded
from .worst_case import evaluate

# The plain ingredients. A value that is repeated is drawn more often.
PLAIN_ENTRIES = (0, 0, 0, 0, 1, 1, 1, 1, -1, -1, 2, -2, 3, 10)
PLAIN_MASSES = (1, 1, 1, 1, 1, 2, 3, 4, 8, 9, 99)
# A turn with tan(θ/2) = 1/2 has cos θ = 3/5 and sin θ = 4/5.
PLAIN_TANGENTS = (0, 0, 0, 0, 0, 0, 1, 1, 1 / 2, 1 / 3, -1 / 2, -1 / 3, 1 / 5, 1 / 10, 1 / 100)

# How many instances reach each stage of a round.
TRIED = 300
WRITTEN = 12
RECOMPUTED = 3

# The rounds that vary the simplest counterexample so far.
VARYING_ROUNDS = 12
CHANCE_TO_DROP_AN_ATOM = 0.3
LARGEST_SHARE_REPLACED = 0.6
CHANCE_TO_KEEP_A_PARAMETER = 0.5

# An eigenvalue, a gap or a relative failure that is no larger than this may be 0 in exact arithmetic.
NEGLIGIBLE = 1e-12
# Sides that floats cannot tell apart agree in about this many digits.
FLOAT_DIGITS = 16


@dataclass(frozen=True)
class _Candidate:
    """One instance, with its file `stored`. `effort` is about the number of characters that a reader must check."""

    region: Region
    ingredients: Ingredients
    stored: dict[str, Any]
    effort: float

    @classmethod
    def of(cls, region: Region, ingredients: Ingredients, relative_failure: float) -> "_Candidate":
        stored = counterexamples.write(region.claim, region.build_in_fractions(ingredients))
        # Sides that agree in their first digits take a longer calculation to tell apart.
        equal_digits = -math.log10(relative_failure) if relative_failure > 0 else FLOAT_DIGITS
        return cls(region, ingredients, stored, effort=len(str(stored)) + 2 * equal_digits)


# Plain ingredients often give a degenerate instance, which divides by zero before it is discarded.
@np.errstate(all="ignore")
def simplest_counterexample(
    regions: Sequence[Region], found_in: Region, found: Ingredients, rng: np.random.Generator
) -> dict[str, Any]:
    """The file of the simplest counterexample that is met, starting from one that was `found` in one of the regions."""
    best = _Candidate.of(found_in, found, _relative_failures(found_in, found)[0])
    for region in regions:
        if region.shape and best.region.shape and region.shape.d <= best.region.shape.d:
            # No law of this rank has fewer atoms.
            fewest_atoms = region.shape.rank
            for atom_count in (fewest_atoms, fewest_atoms + 1):
                best = _round(best, region, _plain_ingredients(region, atom_count, rng), rng)
    for _ in range(VARYING_ROUNDS):
        best = _round(best, best.region, _variants(best, rng), rng)
    return best.stored


def _plain_ingredients(region: Region, atom_count: int, rng: np.random.Generator) -> Ingredients:
    """Random plain laws and iterates, without parameters. In a region with no shape they are empty."""
    rank = region.shape.rank if region.shape else 0
    planes = len(region.shape.planes) if region.shape else 0
    atoms = rng.choice(PLAIN_ENTRIES, (TRIED, atom_count, rank)).astype(float)
    masses = rng.choice(PLAIN_MASSES, (TRIED, atom_count)).astype(float)
    tangents = rng.choice(PLAIN_TANGENTS, (TRIED, planes)).astype(float)
    return Ingredients(atoms, masses, tangents)


def _variants(best: _Candidate, rng: np.random.Generator) -> Ingredients:
    """Copies of a counterexample, each with some plain ingredients in place of its own. They may all lack an atom."""
    original = best.ingredients
    shape = best.region.shape
    has_spare_atom = shape is not None and original.atom_count > shape.rank
    if has_spare_atom and rng.random() < CHANCE_TO_DROP_AN_ATOM:
        dropped = rng.integers(original.atom_count)
        original = replace(
            original,
            atoms=np.delete(original.atoms, dropped, axis=1),
            masses=np.delete(original.masses, dropped, axis=1),
        )

    plain = _plain_ingredients(best.region, original.atom_count, rng)
    shares = LARGEST_SHARE_REPLACED * rng.random(TRIED)

    def mix(own_values: Floats, plain_values: Floats) -> Floats:
        # The transposes line each copy's share up with its first axis, however many axes follow.
        is_replaced = (shares > rng.random(plain_values.shape).T).T
        return np.where(is_replaced, plain_values, own_values)

    atoms = mix(original.atoms, plain.atoms)
    masses = mix(original.masses, plain.masses)
    tangents = mix(original.tangents, plain.tangents)
    return Ingredients(atoms, masses, tangents, original.parameters)


def _round(best: _Candidate, region: Region, proposed: Ingredients, rng: np.random.Generator) -> _Candidate:
    """A proposed instance that is a simpler counterexample than `best`, or else `best` itself."""
    try:
        laws = _with_rank_and_gap(region, replace(proposed, parameters={}))
        if not len(laws):
            return best
        tried = replace(laws, parameters=_plain_parameters(region, laws, proposed.parameters, rng))
        failures = _relative_failures(region, tried)
    except IndexError:  # the claim names an atom that these laws lack
        return best

    failing = np.flatnonzero(failures > NEGLIGIBLE)
    shortest_first = failing[np.argsort(_guessed_lengths(region, tried)[failing], kind="stable")]
    written = []
    for i in shortest_first[:WRITTEN]:
        try:
            written.append(_Candidate.of(region, tried[[i]], failures[i]))
        except ZeroDivisionError:  # the atoms' coordinates are dependent
            continue

    written.sort(key=lambda candidate: candidate.effort)
    for candidate in written[:RECOMPUTED]:
        is_simpler = candidate.effort < best.effort
        if is_simpler and exact.judge_file(region.claim, candidate.stored).verdict == "violated":
            return candidate
    return best


def _with_rank_and_gap(region: Region, ingredients: Ingredients) -> Ingredients:
    """The instances whose Σ has the region's rank and a gap. Plain atoms often give neither."""
    if region.shape is None:
        return ingredients
    step = region.shape.step(ingredients)
    has_rank = step.eigenvalues[:, region.shape.rank - 1] > NEGLIGIBLE
    has_gap = step.gap[:, 0] > NEGLIGIBLE
    return ingredients[has_rank & has_gap]


def _plain_parameters(
    region: Region, laws: Ingredients, inherited: dict[str, Floats], rng: np.random.Generator
) -> dict[str, Floats]:
    """Parameters for each law: a fresh draw of one digit, or by chance the `inherited` value if there is one."""
    points = rng.random((len(laws), len(region.claim.parameters)))
    drawn = region.parameters(region.build(laws), points)
    parameters = {name: rounded(values, digits=1) for name, values in drawn.items()}
    for name, value in inherited.items():
        is_kept = rng.random((len(laws), 1)) < CHANCE_TO_KEEP_A_PARAMETER
        parameters[name] = np.where(is_kept, value, parameters[name])
    return parameters


def _relative_failures(region: Region, ingredients: Ingredients) -> Floats:
    """By what share of its sides each instance fails; 0 if it does not fail, or is outside the hypotheses."""
    admitted, left, right, room = evaluate(region.claim, region.build(ingredients))
    failures = np.where(room < 0, -room / (abs(left) + abs(right)), 0)
    return np.where(admitted, np.nan_to_num(failures).max(axis=1), 0)


def _guessed_lengths(region: Region, tried: Ingredients) -> Floats:
    """A rough count of the digits in each instance's file, which is much quicker than writing it."""
    lengths = np.zeros(len(tried))
    for values in tried.parameters.values():
        lengths += abs(np.log10(values[:, 0]))
    if region.shape is None:
        return lengths

    x = region.shape.step(tried).x
    # An entry that was changed to make Σ diagonal is a fraction, of about four digits. Small whole ones are best.
    atom_digits = np.where(x == np.round(x), 0.1 * abs(x), 4).sum(axis=(1, 2))
    weight_digits = np.log10(tried.masses).sum(axis=1)
    # A turn by tan(θ/2) = 1/m puts fractions over m² + 1 into W, so it costs a few times the digits of m.
    tangent_sizes = np.where(tried.tangents == 0, 1, abs(tried.tangents))
    iterate_digits = -4 * np.log10(tangent_sizes).sum(axis=1)
    lengths += atom_digits + weight_digits
    lengths += iterate_digits
    return lengths
