"""Read NPY and NPZ files, dense or sparse. Headers are checked before values are read, and no pickle is loaded."""

import math
import tokenize
import zipfile
import zlib
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.lib import format as npy
from scipy import sparse

from krasulina_core.arrays import Floats
from krasulina_core.errors import InputError

from .matrix import check_indices, check_matrix_shape, check_real, choose_array, kept_rows
from .table import FileOptions, check_count, damage_refused

# What NumPy, SciPy and zipfile raise on a damaged, encrypted or foreign file.
FORMAT_ERRORS = (
    ValueError,
    TypeError,
    KeyError,
    EOFError,
    SyntaxError,
    RuntimeError,
    tokenize.TokenError,
    zipfile.BadZipFile,
    zlib.error,
)
# So much is read past the end of an array, to reach the end of its stream.
TRAILING_BYTES = 1 << 20
PADDING = b"\0 \r\n"

# `scipy.sparse.save_npz` writes all of the first set, and the places of the values in some of the second.
SPARSE_PARTS = {"format", "shape", "data"}
SPARSE_PLACES = {"indices", "indptr", "offsets", "row", "col", "coords"}

SEVERAL_SAVES = "as when arrays are saved to one open file in turn. Stack them, and save them in one call"


class ArrayHeader(NamedTuple):
    """What an NPY file says of its array, ahead of the values."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]


def read_npy(stream: IO[bytes], options: FileOptions) -> Floats:
    """Read the matrix of an NPY file."""
    with damage_refused("NPY", FORMAT_ERRORS):
        return kept_rows(_read_dense(stream), options)


def read_npz(stream: IO[bytes], options: FileOptions) -> Floats:
    """Read one matrix of an NPZ file, from `numpy.savez` or `scipy.sparse.save_npz`."""
    with damage_refused("NPZ", FORMAT_ERRORS), zipfile.ZipFile(stream) as archive:
        names = [member.removesuffix(".npy") for member in archive.namelist() if member.endswith(".npy")]
        if not names:
            raise InputError("it holds no array")
        # Of several archives in a row, zipfile sees only the last.
        if min(member.header_offset for member in archive.infolist()) > 0:
            raise InputError(f"more bytes come before its arrays, {SEVERAL_SAVES}")

        headers = {name: _header_of(archive, name) for name in names}
        matrices = [name for name, header in headers.items() if len(header.shape) >= 2]
        if _holds_sparse_matrix(names, matrices):
            if options.array is not None:
                raise InputError("it holds one sparse matrix, so data.array has no meaning")
            return kept_rows(_read_sparse(stream, archive, headers), options)
        with archive.open(choose_array(names, matrices, options.array) + ".npy") as member:
            return kept_rows(_read_dense(member), options)


def _holds_sparse_matrix(names: list[str], matrices: list[str]) -> bool:
    """Whether the arrays are the parts of a sparse matrix, with no dense matrix beside them."""
    has_parts = SPARSE_PARTS.issubset(names) and not SPARSE_PLACES.isdisjoint(names)
    return has_parts and set(matrices) <= SPARSE_PARTS | SPARSE_PLACES


def _read_sparse(stream: IO[bytes], archive: zipfile.ZipFile, headers: dict[str, ArrayHeader]) -> Any:
    _check_values(headers["data"])
    for header in headers.values():
        check_count(math.prod(header.shape))
    with archive.open("shape.npy") as member:
        shape = npy.read_array(member, allow_pickle=False)
    check_matrix_shape(tuple(int(side) for side in shape))

    stream.seek(0)
    matrix = sparse.load_npz(stream)
    check_indices(matrix)
    return matrix


def _read_dense(stream: IO[bytes]) -> Any:
    header = _peek_at_header(stream)
    _check_values(header)
    check_matrix_shape(header.shape)
    matrix = npy.read_array(stream, allow_pickle=False)
    # This also finds damage to a compressed stream, which is checked only when its end is reached.
    if stream.read(TRAILING_BYTES).strip(PADDING):
        raise InputError(f"more bytes follow its array, {SEVERAL_SAVES}")
    return matrix


def _header_of(archive: zipfile.ZipFile, name: str) -> ArrayHeader:
    with archive.open(f"{name}.npy") as member:
        return _peek_at_header(member)


def _peek_at_header(stream: IO[bytes]) -> ArrayHeader:
    """Read an array's header, and go back to the start of the stream."""
    if npy.read_magic(stream) == (1, 0):
        shape, _, dtype = npy.read_array_header_1_0(stream)
    else:
        shape, _, dtype = npy.read_array_header_2_0(stream)
    stream.seek(0)
    return ArrayHeader(shape, dtype)


def _check_values(header: ArrayHeader) -> None:
    """Refuse an array that is not of real numbers."""
    if header.dtype.hasobject:
        raise InputError("it holds pickled objects, which are never loaded; save an array of numbers")
    check_real(header.dtype)
