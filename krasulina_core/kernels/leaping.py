"""The compiled parts of a leap: the flow of the mean step, and the noise of the samples.

simulation/leaps.py explains the method. Everything here is in the eigenbasis of Σ.
"""

import math

import numpy as np

from ..arrays import Floats
from .jit import inlined, kernel
from .linear import add_multiple, dot, gram_schmidt

# From this mean on, a Poisson count is taken to be continuous, with its right mean, variance and skewness.
CONTINUOUS_FROM = 100.0


# ---- The flow


@kernel
def flow(frames: Floats, eigenvalues: Floats, h: float) -> None:
    """Replace each W by orthonormal rows with the span of W·exp(hΛ), for any h ≥ 0.

    The columns of W·exp(hΛ) may differ in size by any factor, and rounding would lose the small ones. So W is first
    brought to echelon form, and each row is then scaled so that its own first entry stays as it is.
    """
    trials, rows, dim = frames.shape
    # The factor of each column over that of the column before it. None is over 1, since the eigenvalues fall.
    ratios = np.ones(dim)
    for j in range(1, dim):
        ratios[j] = math.exp(h * (eigenvalues[j] - eigenvalues[j - 1]))

    for trial in range(trials):
        W = frames[trial]
        # The rows are finished from the last up. Gram–Schmidt then begins with those that have the most zeros.
        last = rows - 1
        for column in range(dim):
            if last < 0:
                break
            if _eliminate(W, column, last):
                factor = 1.0
                for j in range(column + 1, dim):
                    factor *= ratios[j]
                    W[last, j] *= factor
                last -= 1
        gram_schmidt(W)


@inlined
def _eliminate(W: Floats, column: int, last: int) -> bool:
    """Swap the pivot into row `last`, and clear this column in the rows before it. False if there is no pivot."""
    largest = last
    for i in range(last):
        if abs(W[i, column]) > abs(W[largest, column]):
            largest = i
    if W[largest, column] == 0:
        return False

    for j in range(W.shape[1]):
        W[last, j], W[largest, j] = W[largest, j], W[last, j]
    for i in range(last):
        add_multiple(W[i], -W[i, column] / W[last, column], W[last])
        W[i, column] = 0.0
    return True


# ---- The noise


@kernel
def times_symmetric(rows: Floats, in_full: Floats, in_bands: Floats, offsets: Floats) -> Floats:
    """rows·G for each trial, where G is symmetric with a zero diagonal, and is given by its entries.

    The first rows of G are given `in_full` (trial × row × column), of which only the part above the diagonal is
    read. What remains is a square block. `in_bands` (trial × band × place) holds some of its diagonals, which wrap
    around, and `offsets` (trial × band) says how far each lies from the main one.
    """
    trials, count, rank = rows.shape
    head = in_full.shape[1]
    product = np.zeros((trials, count, rank))
    for trial in range(trials):
        for a in range(count):
            row = rows[trial, a]
            result = product[trial, a]
            for i in range(head):
                _add_row_and_column(result, row, i, in_full[trial, i])
            for band in range(in_bands.shape[1]):
                offset = int(offsets[trial, band])
                _add_band(result[head:], row[head:], offset, in_bands[trial, band])
    return product


@inlined
def _add_row_and_column(result: Floats, row: Floats, i: int, entries: Floats) -> None:
    """The part of row·G that comes from G[i, j] = G[j, i] = entries[j], for j > i."""
    add_multiple(result[i + 1 :], row[i], entries[i + 1 :])
    result[i] += dot(row[i + 1 :], entries[i + 1 :])


@inlined
def _add_band(result: Floats, row: Floats, offset: int, entries: Floats) -> None:
    """The part of row·G that comes from G[i, j] = G[j, i] = entries[i], where j is i + offset, wrapped around."""
    unwrapped = len(row) - offset
    _add_products(result[:unwrapped], entries[:unwrapped], row[offset:])
    _add_products(result[offset:], entries[:unwrapped], row[:unwrapped])
    _add_products(result[unwrapped:], entries[unwrapped:], row[:offset])
    _add_products(result[:offset], entries[unwrapped:], row[unwrapped:])


@inlined
def _add_products(target: Floats, left: Floats, right: Floats) -> None:
    for j in range(len(target)):
        target[j] += left[j] * right[j]


@kernel
def into_excess_counts(normals: Floats, means: Floats) -> None:
    """Replace each normal number (trial × atom) by a Poisson count with that atom's mean, less the mean."""
    for atom in range(len(means)):
        mean = means[atom]
        for trial in range(len(normals)):
            g = normals[trial, atom]
            if mean < CONTINUOUS_FROM:
                normals[trial, atom] = _poisson_quantile(mean, g) - mean
            else:
                # The first two terms of the Cornish–Fisher series. The second brings a variance of 1/18.
                normals[trial, atom] = math.sqrt(mean - 1 / 18) * g + (g * g - 1) / 6


@inlined
def _poisson_quantile(mean: float, g: float) -> float:
    """The count whose place in the Poisson law is that of g in the normal law."""
    chance_below_g = math.erfc(-g / math.sqrt(2)) / 2
    count = 0.0
    chance_of_count = math.exp(-mean)
    chance_up_to_count = chance_of_count
    # Rounding may keep the sum under 1, so the search also ends where its terms add nothing.
    while chance_up_to_count < chance_below_g and chance_up_to_count + chance_of_count > chance_up_to_count:
        count += 1
        chance_of_count *= mean / count
        chance_up_to_count += chance_of_count
    return count
