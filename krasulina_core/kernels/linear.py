"""Linear algebra on a few rows, for compiled rules. At these sizes a call of LAPACK costs more than its work."""

import math

import numpy as np

from ..arrays import EPSILON, Floats
from .jit import in_any_order, inlined, kernel

# Outside this range a squared length may have overflowed, or lost digits to underflow.
SMALLEST_SAFE_SQUARE = 1e-280
LARGEST_SAFE_SQUARE = 1e280

# Each round of `nearest_frame` nearly doubles a small singular value, so this many lift one from rounding to 1.
MOST_ROUNDS = 100
# A round that starts with ‖I − MMᵀ‖² under this is the last: it cubes the defect, which leaves only rounding.
LAST_SQUARED_DEFECT = 1e-11


@in_any_order
def dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for j in range(len(a)):
        total += a[j] * b[j]
    return total


@inlined
def add_multiple(target: Floats, factor: float, source: Floats) -> None:
    """target += factor·source, with no temporary array."""
    for j in range(len(target)):
        target[j] += factor * source[j]


@kernel
def row_products(left: Floats, right: Floats) -> Floats:
    """left·rightᵀ: the inner product of each row of `left` with each row of `right`."""
    product = np.empty((len(left), len(right)))
    for i in range(len(left)):
        for j in range(len(right)):
            product[i, j] = dot(left[i], right[j])
    return product


@kernel
def matrix_product(left: Floats, right: Floats) -> Floats:
    product = np.zeros((len(left), right.shape[1]))
    for i in range(len(left)):
        for j in range(len(right)):
            add_multiple(product[i], left[i, j], right[j])
    return product


@kernel
def gram_schmidt(rows: Floats) -> None:
    """Orthonormalise in place. A row that depends on those before it becomes NaN, and so do the later ones."""
    for i in range(len(rows)):
        row = rows[i]
        square_before = dot(row, row)
        if not SMALLEST_SAFE_SQUARE < square_before < LARGEST_SAFE_SQUARE:
            _divide_by_largest(row)
            square_before = dot(row, row)

        # After cancellation, one pass leaves the row short of orthogonal. A second pass is always enough.
        for _ in range(2):
            for earlier in range(i):
                add_multiple(row, -dot(row, rows[earlier]), rows[earlier])
            square_after = dot(row, row)
            if square_after > square_before / 2:
                break

        rounding = square_before * (len(row) * EPSILON) ** 2
        factor = 1 / math.sqrt(square_after) if square_after > rounding else np.nan
        for j in range(len(row)):
            row[j] *= factor


@inlined
def _divide_by_largest(row: Floats) -> None:
    largest = 0.0
    for j in range(len(row)):
        largest = max(largest, abs(row[j]))
    for j in range(len(row)):
        row[j] /= largest


@kernel
def least_squares(rows: Floats, x: Floats) -> Floats:
    """The y for which y·rows is nearest to x, from the normal equations (rows·rowsᵀ) y = rows·x."""
    gram = row_products(rows, rows)
    y = np.empty(len(rows))
    # Gaussian elimination. It needs no pivoting, since the Gram matrix is positive definite.
    for i in range(len(rows)):
        y[i] = dot(rows[i], x)
        for earlier in range(i):
            factor = gram[i, earlier] / gram[earlier, earlier]
            y[i] -= factor * y[earlier]
            for j in range(earlier + 1, len(rows)):
                gram[i, j] -= factor * gram[earlier, j]
    # Back substitution.
    for i in range(len(rows) - 1, -1, -1):
        for later in range(i + 1, len(rows)):
            y[i] -= gram[i, later] * y[later]
        y[i] /= gram[i, i]
    return y


@kernel
def nearest_frame(rows: Floats) -> Floats:
    """(MMᵀ)^(−½) M, the orthonormal rows nearest to M = `rows`, by the Newton–Schulz iteration of third order.

    With the defect E = I − MMᵀ, a round is M ← (I + E/2 + 3E²/8) M. That converges while ‖M‖² < 7/3, and cubes
    a small E. An M whose norm is far from 1 is rescaled in the same round, which does not change the answer.
    """
    count = len(rows)
    for _ in range(MOST_ROUNDS):
        gram = row_products(rows, rows)
        squared_norm_bound = _largest_row_sum(gram)
        squared_scale = 1.0 if 0.5 < squared_norm_bound < 2 else 1 / squared_norm_bound

        # Each matrix below overwrites the one it is made from. `i == j` is the entry of I, with no branch.
        defect = gram
        squared_defect = 0.0
        for i in range(count):
            for j in range(count):
                defect[i, j] = (i == j) - squared_scale * gram[i, j]
                squared_defect += defect[i, j] ** 2

        series = row_products(defect, defect)  # E², since E is symmetric
        scale = math.sqrt(squared_scale)
        for i in range(count):
            for j in range(count):
                series[i, j] = scale * ((i == j) + defect[i, j] / 2 + 3 / 8 * series[i, j])
        rows = matrix_product(series, rows)
        if not squared_defect > LAST_SQUARED_DEFECT:  # NaN ends the loop too
            break
    return rows


@inlined
def _largest_row_sum(matrix: Floats) -> float:
    """The largest Σⱼ |matrix[i, j]| of a square matrix. It bounds the eigenvalues, by Gershgorin's theorem."""
    largest = 0.0
    for i in range(len(matrix)):
        row_sum = 0.0
        for j in range(len(matrix)):
            row_sum += abs(matrix[i, j])
        largest = max(largest, row_sum)
    return largest
