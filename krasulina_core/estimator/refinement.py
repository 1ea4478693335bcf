"""The later passes of `fit`, which refine the axes of a sketch until they are those of exact PCA.

The method is LOBPCG (Knyazev, 2001), for the scatter matrix A of the centred rows. It keeps an orthonormal basis
of a small search space, and the image basis·A of that basis. Each round has three steps.

1. The new frame is the best one within the search space: the leading Ritz vectors of A.
2. The frame's residuals are the part of frame·A outside the search space. They are Krasulina's direction SᵀR,
   summed over all the rows. The search stops once they are small.
3. The next search space is spanned by the new frame, the frame before it and the residuals. Only the residuals
   need new images, which take one pass over the rows.

Throughout, A is divided by the sketch's largest σ², so that no product leaves the range of float64.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import linalg

from ..arrays import EPSILON, Floats
from .centred import Rows, blocks
from .sketch import ROUNDING, Sketch

# The estimated Δ from exact PCA at which to stop. It is this low because the estimate rests on an eigengap that
# is itself estimated.
TOLERANCE = 1e-10


class Refined(NamedTuple):
    """The result of `refine`."""

    sketch: Sketch
    has_converged: bool


class _RitzPairs(NamedTuple):
    """The eigenvalues of A within a search space, largest first, and its eigenvectors there."""

    values: Floats
    vectors: Floats  # as rows of coordinates in the basis of the search space


def refine(sketch: Sketch, rows: Rows, most_passes: int) -> Refined:
    """Refine a sketch of these rows, reading them at most `most_passes` times.

    The first reading only measures the sketch's own axes. Whether or not the result has converged, its k leading
    singular values are exact for their axes.
    """
    k = sketch.n_components
    unit = sketch.singular_values[0]
    if sketch.is_exact or unit == 0:
        return Refined(sketch, has_converged=True)

    # The spare rows only speed up later passes. One is always needed, to estimate the eigengap.
    frame_rows = len(sketch.frame) if most_passes > 1 else k + 1
    basis = sketch.frame[:frame_rows]
    images = _times_scatter(basis, sketch, rows)
    for passes in range(1, most_passes + 1):
        ritz = _ritz_pairs(basis, images)
        leading = ritz.vectors[:frame_rows]
        residuals = leading @ images
        residuals -= (residuals @ basis.T) @ basis
        has_converged = _has_converged(ritz.values, np.linalg.norm(residuals[:k], axis=1))
        if has_converged or passes == most_passes:
            break

        both_frames = _span_with_previous_frame(leading)
        basis = both_frames @ basis
        images = both_frames @ images
        new_directions = _new_directions(residuals, basis)
        basis = np.vstack([basis, new_directions])
        images = np.vstack([images, _times_scatter(new_directions, sketch, rows)])

    refined_values = unit * np.sqrt(ritz.values[:frame_rows])
    refined = replace(
        sketch,
        frame=np.vstack([leading @ basis, sketch.frame[frame_rows:]]),
        singular_values=np.concatenate([refined_values, sketch.singular_values[frame_rows:]]),
    )
    return Refined(refined, has_converged)


def _times_scatter(directions: Floats, sketch: Sketch, rows: Rows) -> Floats:
    """directions·A, in one pass over the rows."""
    unit = float(sketch.singular_values[0])
    product = np.zeros_like(directions)
    for block in blocks(rows):
        centred = sketch.centre(block)
        product += centred.combinations(centred.coordinates(directions) / unit)
    return product / unit


def _ritz_pairs(basis: Floats, images: Floats) -> _RitzPairs:
    """The Rayleigh–Ritz step: the eigenpairs of basis·A·basisᵀ."""
    # An eigensolver would lose small eigenvalues beside large ones. The SVD of a pivoted Cholesky factor keeps
    # them. LAPACK reads the lower triangle, which comes from the smaller images and so has the smaller errors.
    packed, pivots, rank, _ = linalg.lapack.dpstrf(images @ basis.T, tol=(4 * EPSILON) ** 2, lower=1)
    factor = np.tril(packed)
    factor[:, rank:] = 0
    pivoted_vectors, singular_values, _ = np.linalg.svd(factor)
    return _RitzPairs(values=singular_values**2, vectors=pivoted_vectors[np.argsort(pivots)].T)


def _has_converged(ritz_values: Floats, residual_norms: Floats) -> bool:
    """Whether each of the k leading axes is within the tolerance, or as exact as rounding allows.

    An axis is off by an angle of about its residual over its eigengap. Where eigenvalues tie there is no gap,
    but any axes among the tied ones are right, and their residuals fall to rounding error.
    """
    k = len(residual_norms)
    gaps = ritz_values[:k] - ritz_values[k]
    within_tolerance = residual_norms <= np.sqrt(TOLERANCE / k) * gaps
    within_rounding = residual_norms <= ROUNDING * (np.sqrt(ritz_values[:k]) + ROUNDING)
    return bool(np.all(within_tolerance | within_rounding))


def _span_with_previous_frame(frame: Floats) -> Floats:
    """Orthonormal rows that span the new frame and the previous one, all as coordinates in the basis.

    The new frame comes first. So in every round the previous frame is the first rows of the basis.
    """
    previous_frame = np.eye(*frame.shape)
    return np.linalg.qr(np.vstack([frame, previous_frame]).T).Q.T


def _new_directions(residuals: Floats, basis: Floats) -> Floats:
    """Orthonormal rows for the span of the residuals, orthogonal to the basis."""
    orthonormal = linalg.qr(residuals.T, mode="economic", check_finite=False)[0].T
    outside = orthonormal - (orthonormal @ basis.T) @ basis
    # A residual that is mere rounding error points anywhere. Directions that lie mostly in the basis are dropped.
    squared_lengths, combinations = np.linalg.eigh(outside @ outside.T)
    is_new = squared_lengths > 0.5
    normalised = combinations[:, is_new] / np.sqrt(squared_lengths[is_new])
    return np.asarray(normalised.T @ outside)
