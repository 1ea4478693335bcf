"""Linear algebra on a few rows, for compiled rules. At these sizes a call of LAPACK costs more than its work.

Importing this module lets compiled code call `geometry.orthonormalise`.
"""

import math

import numba
import numpy as np
from numba.extending import overload

from ..arrays import EPSILON, Floats
from ..geometry import orthonormalise
from .jit import in_any_order, inlined, kernel

# Each round of `nearest_frame` nearly doubles a small singular value, so this many lift one from rounding to 1.
MOST_ROUNDS = 100


@in_any_order
def dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for j in range(len(a)):
        total += a[j] * b[j]
    return total


@inlined
def add_multiple(target: Floats, factor: float, source: Floats) -> None:
    for j in range(len(target)):
        target[j] += factor * source[j]


@kernel
def gram_schmidt(rows: Floats) -> None:
    """Orthonormalise in place. A row that depends on those before it becomes NaN, and so do the later ones."""
    for i in range(len(rows)):
        row = rows[i]
        whole = dot(row, row)
        if not 1e-280 < whole < 1e280:
            largest = 0.0
            for j in range(len(row)):
                largest = max(largest, abs(row[j]))
            for j in range(len(row)):
                row[j] /= largest
            whole = dot(row, row)
        for _ in range(2):
            for earlier in range(i):
                add_multiple(row, -dot(row, rows[earlier]), rows[earlier])
            left = dot(row, row)
            if left > whole / 2:  # a second pass is needed only after cancellation
                break
        factor = 1 / math.sqrt(left) if left > whole * (len(row) * EPSILON) ** 2 else np.nan
        for j in range(len(row)):
            row[j] *= factor


@overload(orthonormalise)
def _compiled_orthonormalise(rows):  # type: ignore[no-untyped-def]  # numba wants the inner function's very signature
    def implementation(rows):  # type: ignore[no-untyped-def]
        frame = rows.copy()
        gram_schmidt(frame)
        return frame

    return implementation if getattr(rows, "ndim", 0) == 2 and rows.dtype == numba.float64 else None


@kernel
def row_products(left: Floats, right: Floats) -> Floats:
    """left·rightᵀ."""
    product = np.empty((len(left), len(right)))
    for i in range(len(left)):
        for j in range(len(right)):
            product[i, j] = dot(left[i], right[j])
    return product


@kernel
def times(left: Floats, right: Floats) -> Floats:
    """left·right."""
    product = np.zeros((len(left), right.shape[1]))
    for i in range(len(left)):
        for j in range(len(right)):
            add_multiple(product[i], left[i, j], right[j])
    return product


@kernel
def least_squares(rows: Floats, x: Floats) -> Floats:
    """The y for which y·rows is nearest to x, by elimination in the normal equations."""
    gram, y = row_products(rows, rows), np.empty(len(rows))
    for i in range(len(rows)):
        y[i] = dot(rows[i], x)
        for earlier in range(i):
            factor = gram[i, earlier] / gram[earlier, earlier]
            y[i] -= factor * y[earlier]
            for j in range(earlier + 1, len(rows)):
                gram[i, j] -= factor * gram[earlier, j]
    for i in range(len(rows) - 1, -1, -1):
        for later in range(i + 1, len(rows)):
            y[i] -= gram[i, later] * y[later]
        y[i] /= gram[i, i]
    return y


@kernel
def nearest_frame(rows: Floats) -> Floats:
    """(MMᵀ)^(−½) M, the orthonormal rows nearest to M, by the Newton–Schulz iteration of third order.

    With E = I − MMᵀ a round is M ← (I + E/2 + 3E²/8) M. It converges while ‖M‖² < 7/3, and cubes a small E.
    """
    count = len(rows)
    for _ in range(MOST_ROUNDS):
        defect, largest, size = row_products(rows, rows), 0.0, 0.0
        for i in range(count):
            row_sum = 0.0
            for j in range(count):
                row_sum += abs(defect[i, j])
            largest = max(largest, row_sum)
        # `largest` bounds ‖M‖², by Gershgorin's theorem.
        scale = 1.0 if 0.5 < largest < 2 else 1 / largest
        for i in range(count):
            for j in range(count):
                defect[i, j] = (i == j) - scale * defect[i, j]
                size += defect[i, j] ** 2
        series, root = row_products(defect, defect), math.sqrt(scale)
        for i in range(count):
            for j in range(count):
                series[i, j] = root * ((i == j) + defect[i, j] / 2 + 3 / 8 * series[i, j])
        rows = times(series, rows)
        if not size > 1e-11:
            break
    return rows
