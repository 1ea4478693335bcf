"""Read NPY and NPZ files. An array's header is checked before its values are read, and no pickle is loaded."""

import tokenize
import zipfile
import zlib
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.lib import format as npy

from krasulina_core.arrays import Floats
from krasulina_core.errors import InputError

from .matrix import check_finite, check_matrix_shape, check_real, to_float_rows
from .table import Columns, FileOptions, quoted

# What NumPy and zipfile raise on a damaged, encrypted or foreign file.
FORMAT_ERRORS = (
    ValueError,
    EOFError,
    SyntaxError,
    RuntimeError,
    tokenize.TokenError,
    zipfile.BadZipFile,
    zlib.error,
)
MOST_ARRAYS_LISTED = 10
# So much is read past the end of an array, to reach the end of its stream.
TRAILING_BYTES = 1 << 20


class ArrayHeader(NamedTuple):
    """What an NPY file says of its array, ahead of the values."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]


def read_binary(stream: IO[bytes], suffix: str, options: FileOptions) -> Floats:
    """Read the matrix of a file whose `suffix` is ".npy" or ".npz"."""
    try:
        if suffix == ".npy":
            return _read_matrix(stream, options)
        with zipfile.ZipFile(stream) as archive:
            member = _choose_member(archive, options.array)
            with archive.open(member) as member_stream:
                return _read_matrix(member_stream, options)
    except InputError:
        raise  # It is a ValueError too, but already names its cause.
    except FORMAT_ERRORS as error:
        raise InputError(f"it is damaged, or no {suffix[1:].upper()} file ({error})") from error


def _choose_member(archive: zipfile.ZipFile, wanted: str | None) -> str:
    """Return the member of an NPZ file that holds the array `wanted`, or else the only matrix."""
    member_by_array = {
        member.removesuffix(".npy"): member for member in archive.namelist() if member.endswith(".npy")
    }
    if not member_by_array:
        raise InputError("it holds no array")
    listed = ", ".join(map(quoted, list(member_by_array)[:MOST_ARRAYS_LISTED]))

    if wanted is not None:
        if wanted not in member_by_array:
            raise InputError(f"data.array={wanted} is not among its arrays: {listed}")
        return member_by_array[wanted]

    # Vectors beside a matrix are taken for labels or weights.
    members = list(member_by_array.values())
    matrices = [member for member in members if _count_axes(archive, member) >= 2]
    candidates = matrices if matrices else members
    if len(candidates) > 1:
        raise InputError(f"it holds the arrays {listed}; choose one with data.array=NAME")
    return candidates[0]


def _count_axes(archive: zipfile.ZipFile, member: str) -> int:
    with archive.open(member) as stream:
        return len(_peek_at_header(stream).shape)


def _peek_at_header(stream: IO[bytes]) -> ArrayHeader:
    """Read an array's header, and go back to the start of the stream."""
    if npy.read_magic(stream) == (1, 0):
        shape, _, dtype = npy.read_array_header_1_0(stream)
    else:
        shape, _, dtype = npy.read_array_header_2_0(stream)
    stream.seek(0)
    return ArrayHeader(shape, dtype)


def _read_matrix(stream: IO[bytes], options: FileOptions) -> Floats:
    header = _peek_at_header(stream)
    _check_header(header)
    no_names = [""] * header.shape[1]
    columns = Columns.without(no_names, options.exclude)

    stored = npy.read_array(stream, allow_pickle=False)
    if options.exclude:
        stored = stored.take(columns.kept, axis=1)
    rows = to_float_rows(stored, copy=False)
    # A compressed stream is checked for damage only when its end is reached.
    stream.read(TRAILING_BYTES)
    check_finite(rows, columns)
    return rows


def _check_header(header: ArrayHeader) -> None:
    """Refuse an array that is not a matrix of real numbers, or is too large."""
    if header.dtype.hasobject:
        raise InputError("it holds pickled objects, which are never loaded; save an array of numbers")
    check_real(header.dtype)
    check_matrix_shape(header.shape)
