"""Row spaces, the distance Δ between them, and the checks on matrices that callers pass in.

A frame is a matrix with orthonormal rows.
"""

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Floats
from .errors import InputError


def orthonormalise(rows: Floats) -> Floats:
    """Orthonormalise the rows of a matrix, with the result that Gram–Schmidt gives.

    Row i of the result is the part of row i that is orthogonal to the rows before it, at length 1. The `step` and
    `basis` of a `CompiledRule` may call this too, on one float64 matrix.

    Parameters
    ----------
    rows : ndarray of shape (k, d) or (..., k, d)
        A matrix with k ≤ d, or a stack of them. It is not changed. The rows must be independent, which is not
        checked: a dependent row is replaced by an arbitrary one, or in compiled code by NaN.

    Returns
    -------
    ndarray of the same shape
        Orthonormal rows with the same span.

    Examples
    --------
    >>> import numpy as np
    >>> from krasulina_core import orthonormalise
    >>> orthonormalise(np.array([[3.0, 4.0], [1.0, 0.0]])).round(3)
    array([[ 0.6,  0.8],
           [ 0.8, -0.6]])
    """
    q, r = np.linalg.qr(rows.mT)
    # LAPACK may reverse any vector. Gram–Schmidt's are those for which r has a positive diagonal.
    signs = np.copysign(1.0, r.diagonal(axis1=-2, axis2=-1))
    return np.ascontiguousarray(q.mT * signs[..., None])


def subspace_distance(U: ArrayLike, W: ArrayLike) -> float:
    """The paper's distance Δ from the row space of U to that of W.

    Δ = k − tr(P_U P_W), for the projectors on the two row spaces. It is the sum of sin² of their k principal angles:
    0 if the row space of W contains that of U, and k if the two are orthogonal. It is computed without that
    subtraction, so it resolves distances down to about 1e-30.

    Parameters
    ----------
    U : array_like of shape (k, d)
        Rows that span the target, such as the top k eigenvectors. A vector is one row.
    W : array_like of shape (k′, d)
        Rows that span the estimate. The rows of each matrix must be independent, and need not be orthonormal.

    Returns
    -------
    float
        Δ, between 0 and k. If k′ ≠ k, it depends on the order of the arguments.

    Raises
    ------
    ValueError
        If a matrix is not finite, its rows are dependent, or the two differ in d.

    Examples
    --------
    Two lines at 45°, and then a line within a plane:

    >>> from krasulina_core import subspace_distance
    >>> round(subspace_distance([1, 0, 0], [1, 1, 0]), 12)
    0.5
    >>> round(subspace_distance([1, 0, 0], [[1, 1, 0], [0, 2, 0]]), 12)
    0.0
    """
    target = as_frame("U", U)
    frame = as_frame("W", W, columns=target.shape[1])
    # Δ is the squared length of the part of the target that lies outside the frame's row space.
    residual = target - (target @ frame.mT) @ frame
    return float(np.square(residual).sum(axis=(-2, -1)))


def as_frame(name: str, values: ArrayLike, columns: int | None = None) -> Floats:
    """A frame with the row space of a caller's argument, whose rows must be independent. See `as_matrix`."""
    matrix = as_matrix(name, values, columns)
    not_independent = InputError(f"the rows of {name} (shape {matrix.shape}) must be linearly independent")
    row_sizes = np.abs(matrix).max(axis=1, keepdims=True, initial=0.0)
    if matrix.size == 0 or (row_sizes == 0).any():
        raise not_independent
    # The rows are brought to one scale, so that a short row is not taken for a dependent one.
    scaled = matrix / row_sizes
    if np.linalg.matrix_rank(scaled) < len(matrix):
        raise not_independent
    return orthonormalise(scaled)


def as_matrix(name: str, values: ArrayLike, columns: int | None = None) -> Floats:
    """A caller's argument as a finite float64 matrix, with that many `columns` if given. A vector is one row.

    Anything else raises an `InputError`, which calls the argument `name`.
    """
    matrix = np.atleast_2d(_as_reals(name, values))
    if matrix.ndim != 2:
        raise InputError(f"{name} must be a matrix, not an array of shape {matrix.shape}")
    if columns is not None and matrix.shape[1] != columns:
        raise InputError(f"{name} must have {columns} columns, not {matrix.shape[1]}")
    if not np.isfinite(matrix).all():
        raise InputError(f"{name} holds NaN or infinity")
    return matrix


def _as_reals(name: str, values: ArrayLike) -> Floats:
    """A caller's argument as a float64 array. NumPy alone would drop an imaginary part, with only a warning."""
    try:
        if not np.iscomplexobj(values):
            return np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError):
        raise InputError(f"{name} must hold numbers, in rows of equal length") from None
    raise InputError(f"{name} must be real, not complex")
