"""Turn an array into rows of samples. An array from Python and one from a file get the same checks."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from krasulina_core.arrays import Floats
from krasulina_core.errors import InputError

from .table import PASS_AN_ARRAY, Columns, FileOptions, check_shape, quoted

# NumPy's codes for booleans, signed and unsigned integers, and floats.
REAL_KINDS = "biuf"
MOST_ARRAYS_LISTED = 10
# An array from Python has no `data.exclude`, and its user counts from 0.
ARRAY_REMEDY = "Mend it, or leave its row or column out. Both are counted from 1 here"


def rows_of_array(array: object) -> Floats:
    """Copy the samples into a new, writable, C-contiguous float64 matrix with finite entries.

    `array` is a NumPy array, perhaps masked, a list of rows, a pandas DataFrame or a SciPy sparse matrix.
    """
    try:
        return _rows_of_array(array)
    except InputError as error:
        raise InputError(f"data: {error}") from error


def _rows_of_array(array: object) -> Floats:
    if isinstance(array, pd.DataFrame):
        rows = _rows_of_frame(array)
        names = [str(name) for name in array.columns]
    else:
        matrix = array if sparse.issparse(array) else _as_numpy(array)
        rows = _float_rows(matrix, copy=True)
        names = [""] * rows.shape[1]
    _check_finite(rows, Columns.without(names, exclude=()), ARRAY_REMEDY)
    return rows


def _rows_of_frame(frame: pd.DataFrame) -> Floats:
    # Each column is checked alone, since NumPy would make objects of a mix of booleans and floats.
    for name, dtype in frame.dtypes.items():
        if dtype.kind not in REAL_KINDS:
            raise InputError(
                f"its column {quoted(str(name))} holds values of type {quoted(str(dtype))}, not real numbers. "
                "Convert it, or leave it out"
            )
    check_matrix_shape(frame.shape)
    return _float_rows(frame.to_numpy(dtype=np.float64, na_value=np.nan), copy=True)


def _as_numpy(array: object) -> NDArray[Any]:
    """Return the array that NumPy makes of an object. A masked entry is refused, and its value never used."""
    try:
        masked: np.ma.MaskedArray = np.ma.array(array, copy=False)
    except (ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"NumPy cannot make a matrix of it ({error})") from error
    if masked.ndim == 0:
        raise InputError(f"it is of type {type(array).__name__}, and no matrix with a row for each sample")
    check_real(masked.dtype)
    if np.ma.is_masked(masked):
        raise InputError(
            f"{np.count_nonzero(masked.mask):,} of its entries are masked. Fill them, or leave their rows out"
        )
    return np.asarray(masked)


def choose_array(names: Sequence[str], matrices: Sequence[str], wanted: str | None) -> str:
    """Choose the array `wanted`, or else the only matrix. Vectors beside it are taken for labels or weights."""
    listed = ", ".join(map(quoted, names[:MOST_ARRAYS_LISTED]))
    if wanted is not None:
        if wanted not in names:
            raise InputError(f"data.array={wanted} is not among its arrays: {listed}")
        chosen = wanted
    elif len(set(matrices)) > 1:
        raise InputError(f"it holds the arrays {listed}; choose one with data.array=NAME")
    elif matrices:
        chosen = matrices[0]
    elif len(names) == 1:
        chosen = names[0]
    else:
        raise InputError(
            f"none of its arrays ({listed}) is a matrix of numbers. Save one, or {PASS_AN_ARRAY}"
        )
    if names.count(chosen) > 1:
        raise InputError(f"it holds several arrays named {quoted(chosen)}. Stack them, and save them as one")
    return chosen


def kept_rows(matrix: Any, options: FileOptions) -> Floats:
    """Turn a dense or sparse matrix that was read from a file into rows, without the columns to exclude."""
    rows = _float_rows(matrix, copy=False)
    no_names = [""] * rows.shape[1]
    columns = Columns.without(no_names, options.exclude)
    if options.exclude:
        rows = rows.take(columns.kept, axis=1)
    _check_finite(rows, columns)
    return rows


def check_indices(matrix: Any) -> None:
    """Raise ValueError if a sparse matrix from a file points outside itself. SciPy would write there unchecked."""
    if hasattr(matrix, "check_format"):
        matrix.check_format(full_check=True)


def _float_rows(matrix: Any, *, copy: bool) -> Floats:
    """Check a dense or sparse matrix, and return it as C-contiguous float64. `copy` asks for a new array."""
    check_real(matrix.dtype)
    # A sparse matrix may be small in memory, and far too large once it is dense.
    check_matrix_shape(matrix.shape)
    if not isinstance(matrix, np.ndarray):
        matrix = matrix.toarray(order="C")
        copy = False
    # A long double may overflow, and is then refused as infinite.
    with np.errstate(over="ignore"):
        return np.array(matrix, dtype=np.float64, order="C", copy=True if copy else None)


def check_real(dtype: np.dtype[Any]) -> None:
    """Refuse a type that is not one of real numbers."""
    if dtype.kind not in REAL_KINDS:
        raise InputError(f"it holds values of type {quoted(str(dtype))}, not real numbers")


def check_matrix_shape(shape: tuple[int, ...]) -> None:
    """Refuse a shape that is not that of a matrix, or is too large."""
    if len(shape) != 2 or min(shape) < 1:
        raise InputError(f"its array has shape {shape}, and must be a matrix with a row for each sample")
    check_shape(*shape)


def _check_finite(rows: Floats, columns: Columns, remedy: str | None = None) -> None:
    """Refuse the first entry that is NaN or infinite. `rows` has only the kept columns."""
    finite = np.isfinite(rows)
    if finite.all():
        return
    i, j = divmod(int(finite.argmin()), rows.shape[1])
    cause = "is NaN" if np.isnan(rows[i, j]) else "is infinite"
    raise columns.cell_error(row=i + 1, column=columns.kept[j], cause=cause, remedy=remedy)
