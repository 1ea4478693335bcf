"""NPY and NPZ files. An array's header is checked before its values are read, and no pickle is loaded."""

import tokenize
import zipfile
import zlib
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from krasulina_core.arrays import Floats
from krasulina_core.errors import InputError

from .columns import Columns, quoted
from .limits import check_shape
from .options import FileOptions

# What NumPy and zipfile raise on a damaged, encrypted or foreign file.
DAMAGE = (
    ValueError,
    EOFError,
    SyntaxError,
    RuntimeError,
    tokenize.TokenError,
    zipfile.BadZipFile,
    zlib.error,
)


def read_binary(stream: IO[bytes], suffix: str, options: FileOptions) -> Floats:
    try:
        if suffix == ".npy":
            return _read_matrix(stream, options)
        with zipfile.ZipFile(stream) as archive, archive.open(_choose(archive, options.array)) as member:
            return _read_matrix(member, options)
    except InputError:
        raise
    except DAMAGE as error:
        raise InputError(f"it is damaged, or no {suffix[1:].upper()} file ({error})") from error


def _choose(archive: zipfile.ZipFile, wanted: str | None) -> str:
    """The member that `data.array` names, or else the only matrix."""
    members = {
        member.removesuffix(".npy"): member for member in archive.namelist() if member.endswith(".npy")
    }
    if not members:
        raise InputError("it holds no array")
    listed = ", ".join(map(quoted, list(members)[:10]))
    if wanted is not None:
        if wanted not in members:
            raise InputError(f"data.array={wanted} is not among its arrays: {listed}")
        return members[wanted]
    # Vectors beside the matrix are labels or weights.
    candidates = [member for member in members.values() if _axes(archive, member) >= 2] or [*members.values()]
    if len(candidates) > 1:
        raise InputError(f"it holds the arrays {listed}; choose one with data.array=NAME")
    return candidates[0]


def _axes(archive: zipfile.ZipFile, member: str) -> int:
    with archive.open(member) as stream:
        return len(_describe(stream)[0])


def _describe(stream: IO[bytes]) -> tuple[tuple[int, ...], np.dtype[Any]]:
    read_header = npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
    shape, _, dtype = read_header(stream)
    stream.seek(0)
    return shape, dtype


def _read_matrix(stream: IO[bytes], options: FileOptions) -> Floats:
    shape, dtype = _describe(stream)
    if dtype.hasobject:
        raise InputError("it holds pickled objects, which are never loaded; save an array of numbers")
    if dtype.kind not in "biuf":
        raise InputError(f"it holds values of type {quoted(str(dtype))}, not real numbers")
    if len(shape) != 2 or 0 in shape:
        raise InputError(f"its array has shape {shape}; save a matrix with a row for each sample")
    check_shape(*shape)
    columns = Columns.without([""] * shape[1], options.exclude)

    stored = npy.read_array(stream, allow_pickle=False)
    if options.exclude:
        stored = stored.take(columns.kept, axis=1)
    rows = np.ascontiguousarray(stored, dtype=np.float64)
    stream.read(1 << 20)  # a compressed stream is checked for damage only when its end is reached
    finite = np.isfinite(rows)
    if not finite.all():
        row, place = divmod(int(finite.argmin()), rows.shape[1])
        cause = "is NaN" if np.isnan(rows[row, place]) else "is infinite"
        raise columns.fault(row + 1, columns.kept[place], cause)
    return rows
