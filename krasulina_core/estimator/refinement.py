"""Further passes over data that can be read again, until the axes of a sketch are those of exact PCA.

Each pass finds Krasulina's direction SᵀR for all the rows at once. The new frame is the best one in the span
of that direction, the frame and the frame before it. This is LOBPCG (Knyazev, 2001), for the scatter matrix A.
"""

from dataclasses import replace

import numpy as np
from scipy import linalg

from ..arrays import EPSILON, Floats
from .centred import Rows, block_length, blocks
from .sketch import ROUNDING, Sketch

# The estimated Δ from exact PCA at which to stop. The gap in that estimate is itself estimated, hence the margin.
TOLERANCE = 1e-10


def refine(sketch: Sketch, rows: Rows, most_passes: int) -> tuple[Sketch, bool]:
    """The sketch of these rows after at most so many passes, and whether it has converged.

    The first pass only measures the sketch's own axes. Converged or not, the k leading σ are exact for their axes.
    """
    unit, k = sketch.singular_values[0], sketch.n_components
    if sketch.is_exact or unit == 0:
        return sketch, True

    size = len(sketch.frame) if most_passes > 1 else k + 1  # the spare rows only help later passes
    basis = sketch.frame[:size]
    images = _times_scatter(basis, sketch, rows)
    for passes in range(1, most_passes + 1):
        values, rotation = _eigenpairs(basis, images)
        residuals = rotation[:size] @ images
        residuals -= (residuals @ basis.T) @ basis
        has_converged = _has_converged(values, np.linalg.norm(residuals[:k], axis=1))
        if has_converged or passes == most_passes:
            break
        # The last frame is the first rows of the basis. Keep its span beside that of the new frame.
        kept = np.linalg.qr(np.vstack([rotation[:size], np.eye(size, len(basis))]).T)[0].T
        basis, images = kept @ basis, kept @ images
        fresh = _new_directions(residuals, basis)
        basis, images = np.vstack([basis, fresh]), np.vstack([images, _times_scatter(fresh, sketch, rows)])

    frame = np.vstack([rotation[:size] @ basis, sketch.frame[size:]])
    singular_values = np.concatenate([unit * np.sqrt(values[:size]), sketch.singular_values[size:]])
    return replace(sketch, frame=frame, singular_values=singular_values), has_converged


def _times_scatter(directions: Floats, sketch: Sketch, rows: Rows) -> Floats:
    """directions·A in one pass. A is divided by the largest σ², so that no product leaves the range of float64."""
    unit, product = float(sketch.singular_values[0]), np.zeros_like(directions)
    for block in map(sketch.centre, blocks(rows, block_length(rows))):
        product += block.combinations(block.coordinates(directions) / unit)
    return product / unit


def _new_directions(residuals: Floats, basis: Floats) -> Floats:
    """Orthonormal rows for the residuals. Those that are mere rounding may lie in the basis, and are dropped."""
    fresh = linalg.qr(residuals.T, mode="economic", check_finite=False)[0].T
    fresh = fresh - (fresh @ basis.T) @ basis
    squares, rotation = np.linalg.eigh(fresh @ fresh.T)
    is_new = squares > 0.5
    return np.asarray((rotation[:, is_new] / np.sqrt(squares[is_new])).T @ fresh)


def _eigenpairs(basis: Floats, images: Floats) -> tuple[Floats, Floats]:
    """The eigenvalues of A within the basis, largest first, and its eigenvectors as rows."""
    # An eigensolver would lose small eigenvalues beside large ones. The SVD of a pivoted Cholesky factor keeps
    # them. It reads the lower triangle, which comes from the smaller images and so has the smaller errors.
    factor, pivots, rank, _ = linalg.lapack.dpstrf(images @ basis.T, tol=(4 * EPSILON) ** 2, lower=1)
    factor = np.tril(factor)
    factor[:, rank:] = 0
    vectors, roots, _ = np.linalg.svd(factor)
    return roots**2, vectors[np.argsort(pivots)].T


def _has_converged(values: Floats, residuals: Floats) -> bool:
    """An axis is off by an angle of about its residual over its gap to the rest, unless the residual is rounding.

    The second test decides where eigenvalues tie, and any axes among the tied ones are right.
    """
    k = len(residuals)
    within_gap = residuals <= np.sqrt(TOLERANCE / k) * (values[:k] - values[k])
    within_rounding = residuals <= ROUNDING * (np.sqrt(values[:k]) + ROUNDING)
    return bool(np.all(within_gap | within_rounding))
