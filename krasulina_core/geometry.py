"""Row spaces and the distance Δ between them."""

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Floats
from .errors import InputError


def orthonormalise(rows: Floats) -> Floats:
    """Gram–Schmidt on the rows of a matrix, or of each matrix in a stack."""
    q, r = np.linalg.qr(rows.mT)
    signs = np.copysign(1.0, r.diagonal(axis1=-2, axis2=-1))
    return np.ascontiguousarray(q.mT * signs[..., None])


def residual_distance(target: Floats, frames: Floats) -> Floats:
    """Δ = ‖U(I − P)‖² for orthonormal rows. It resolves 1e-30, where k − tr(UP) stops at 1e-16."""
    residual = target - (target @ frames.mT) @ frames
    return np.asarray(np.square(residual).sum(axis=(-2, -1)))


def as_reals(name: str, values: ArrayLike) -> Floats:
    """A caller's argument as a float64 array."""
    try:
        if not np.iscomplexobj(values):
            return np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError):
        raise InputError(f"{name} must hold numbers, in rows of equal length") from None
    raise InputError(f"{name} must be real, not complex")


def as_matrix(name: str, values: ArrayLike, columns: int | None = None) -> Floats:
    """A caller's argument as a finite float64 matrix; a vector is one row."""
    matrix = np.atleast_2d(as_reals(name, values))
    if matrix.ndim != 2:
        raise InputError(f"{name} must be a matrix, not an array of shape {matrix.shape}")
    if columns is not None and matrix.shape[1] != columns:
        raise InputError(f"{name} must have {columns} columns, not {matrix.shape[1]}")
    if not np.isfinite(matrix).all():
        raise InputError(f"{name} holds NaN or infinity")
    return matrix


def as_frame(name: str, values: ArrayLike, columns: int | None = None) -> Floats:
    """An orthonormal basis for the rows of a caller's argument, which must be independent."""
    matrix = as_matrix(name, values, columns)
    sizes = np.abs(matrix).max(axis=1, keepdims=True, initial=0.0)
    if not matrix.size or not sizes.all() or np.linalg.matrix_rank(matrix / sizes) < len(matrix):
        raise InputError(f"the rows of {name} (shape {matrix.shape}) must be linearly independent")
    return orthonormalise(matrix / sizes)


def subspace_distance(U: ArrayLike, W: ArrayLike) -> float:
    """Δ = k − tr(UP) between the row spaces of U (k × d) and W (k′ × d).

    It is the sum of sin² of the principal angles. The rows need not be orthonormal.
    """
    target = as_frame("U", U)
    return float(residual_distance(target, as_frame("W", W, target.shape[1])))
