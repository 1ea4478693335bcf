"""The limits of the problems that the search tries, and how a problem is brought within them.

A move changes one feature and leaves the others as they were. So the eigenvalues may be out of order, the atoms of
the wrong rank, or the start too large for d. `made_valid` mends all that, and draws nothing at random.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple, TypeVar

import numpy as np

from ..arrays import Floats
from ..verification.ranges import Range
from .candidates import ATOMS, Candidate, Numbers, numbers
from .moves import resized


class Sizes(NamedTuple):
    """The sizes of a problem, or the largest that it may have."""

    k: int
    rows: int
    rank: int
    d: int
    full_d: int  # for a rule that may leave the span of its data, and so runs in all d dimensions

    def widened_to(self, candidate: Candidate) -> "Sizes":
        sizes = Sizes(candidate.k, candidate.rows, candidate.rank, candidate.d, candidate.d)
        return Sizes(*map(max, self, sizes))


# Problems are drawn and changed within the first. Only pushing.py goes on to the second.
ORDINARY = Sizes(k=24, rows=48, rank=128, d=10**6, full_d=64)
FARTHEST = Sizes(k=64, rows=128, rank=2048, d=10**9, full_d=2048)
MOST_RANK_OF_ATOMS = 12
MOST_ATOMS = 2 * MOST_RANK_OF_ATOMS
LEAST_WEIGHT = 1e-6  # as a share of the largest
LEAST_LAMBDA_1 = 1e-6
MOST_LAMBDA_1 = 1e6
LEAST_DELTA = 1e-12

# These keep 1 − sin²θ, the gap and the like to ten digits, so that a claim's formula does not fail by rounding.
NEAR_0 = 1e-6
NEAR_1 = 1 - 1e-6
NEAR_NOISE_FLOOR = 1e-9  # in place of NEAR_0, for the start of a problem with noise
LEAST_GAP = 1e-4  # as a share of λₖ
LEAST_EIGENVALUE = 1e-7  # as a share of λ₁

Number = TypeVar("Number", int, float)


def made_valid(candidate: Candidate, largest: Sizes, *, stays_in_span: bool) -> Candidate:
    """A problem near this one that can be run, and is within the limits. `stays_in_span` is said of the rule."""
    most_d = largest.d if stays_in_span else largest.full_d
    if candidate.k > largest.k or candidate.rank > largest.rank:
        k = min(candidate.k, largest.k)
        candidate = resized(candidate, k, min(len(candidate.tail), largest.rank - k))
    eigenvalues = _valid_eigenvalues(candidate, most_d)
    rows = _clipped(candidate.rows, candidate.k, largest.rows)
    candidate = candidate.but(
        eigenvalues=eigenvalues,
        rows=rows,
        d=_clipped(candidate.d, max(len(eigenvalues), rows + 1), most_d),
        tau=_clipped(candidate.tau, NEAR_0, NEAR_1),
        delta=_clipped(candidate.delta, LEAST_DELTA, NEAR_1),
    )
    return _with_valid_start(_with_valid_atoms(candidate))


def with_parameters_in_range(candidate: Candidate, ranges: Mapping[str, Range]) -> Candidate:
    """With each of the claim's own parameters within its range."""
    for name, value in candidate.parameters:
        candidate = candidate.with_parameter(name, _clipped(value, ranges[name].low, ranges[name].high))
    return candidate


def _clipped(value: Number, low: Number, high: Number) -> Number:
    return min(max(value, low), high)


def _valid_eigenvalues(candidate: Candidate, most: int) -> Numbers:
    """At most so many eigenvalues, in falling order, with a gap, and none too small beside λ₁."""
    k = candidate.k
    eigenvalues = np.sort(candidate.eigenvalues)[::-1][:most]
    eigenvalues *= _clipped(eigenvalues[0], LEAST_LAMBDA_1, MOST_LAMBDA_1) / eigenvalues[0]
    lambda_1 = eigenvalues[0]
    # The top ones stay a decade over the least, which leaves room for a tail under them.
    eigenvalues[:k] = np.maximum(eigenvalues[:k], 10 * LEAST_EIGENVALUE * lambda_1)
    lambda_k = eigenvalues[k - 1]
    eigenvalues[k:] = np.clip(eigenvalues[k:], LEAST_EIGENVALUE * lambda_1, (1 - LEAST_GAP) * lambda_k)
    return numbers(eigenvalues)


def _with_valid_atoms(candidate: Candidate) -> Candidate:
    """With nonzero atoms that span `rank` dimensions, or with none under another law."""
    rank = candidate.rank
    if candidate.law != ATOMS:
        return candidate.but(atoms=(), weights=()) if candidate.atoms else candidate
    if rank > MOST_RANK_OF_ATOMS:
        return candidate.but(law="spikes", atoms=(), weights=())

    # The rank may have changed, so each atom is cut to that length or padded with zeros.
    atoms = np.array(candidate.atoms)[:, :rank]
    atoms = np.hstack([atoms, np.zeros((len(atoms), rank - atoms.shape[1]))])
    weights = np.maximum(candidate.weights, LEAST_WEIGHT * max(candidate.weights))

    # A sample of 0 is valid, but nobody would take it for a counterexample.
    nonzero = atoms.any(axis=1)
    if nonzero.any():
        atoms, weights = _with_missing_axes(atoms[nonzero], weights[nonzero])
        if _numerical_rank(atoms) == rank and len(atoms) <= MOST_ATOMS:
            return candidate.with_atoms(atoms, weights)
    return candidate.with_atoms(np.eye(rank), np.ones(rank))


def _with_missing_axes(atoms: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The atoms and their weights, with an atom on an axis added for each direction that they miss."""
    columns = atoms.shape[1]
    spanned = _numerical_rank(atoms)
    for axis in np.eye(columns)[::-1]:
        if spanned == columns:
            break
        extended = np.vstack([atoms, axis])
        if _numerical_rank(extended) > spanned:
            atoms = extended
            weights = np.append(weights, weights.max())
            spanned += 1
    return atoms, weights


def _numerical_rank(atoms: Floats) -> int:
    singular_values = np.linalg.svd(atoms, compute_uv=False)
    return int((singular_values > 1e-4 * singular_values[0]).sum())


def _with_valid_start(candidate: Candidate) -> Candidate:
    """With k shares. Only d − k′ directions lie outside a start, so no more of its angles may be positive."""
    if candidate.random_start:
        return candidate
    k = candidate.k
    most_positive = candidate.d - candidate.rows
    nearest = NEAR_NOISE_FLOOR if candidate.has_noise else NEAR_0
    largest_squared_sine = _clipped(candidate.largest_squared_sine, nearest, NEAR_1)
    is_valid = (
        len(candidate.shares) == k
        and np.count_nonzero(candidate.shares) <= most_positive
        and math.isclose(largest_squared_sine, candidate.largest_squared_sine, rel_tol=1e-13)
    )
    if is_valid:
        return candidate

    shares = np.interp(np.linspace(0, 1, k), np.linspace(0, 1, len(candidate.shares)), candidate.shares)
    smallest_first = np.argsort(shares, kind="stable")
    shares[smallest_first[: max(0, k - most_positive)]] = 0
    if not shares.any():
        shares[-1] = 1
    return candidate.with_start(shares, largest_squared_sine)
