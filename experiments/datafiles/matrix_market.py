"""Read a Matrix Market file, through SciPy. Its size is checked before its entries are read."""

from typing import IO

from scipy.io import mminfo, mmread

from krasulina_core.arrays import Floats
from krasulina_core.errors import InputError

from .matrix import check_matrix_shape, kept_rows
from .table import MAX_LINE_LENGTH, FileOptions, check_count, check_length, damage_refused, quoted

# What SciPy raises on a damaged or foreign file.
FORMAT_ERRORS = (ValueError, OverflowError, RuntimeError)
BANNER_BYTES = 32
BLOCK_BYTES = 1 << 20

WHOLE_NUMBER_SIGNS = b"0123456789+- \t\r\n"
# The letters of NaN and Infinity are let through, so that such an entry is refused with its row and column.
REAL_NUMBER_SIGNS = WHOLE_NUMBER_SIGNS + b".eE" + b"naiftyNAIFTY"


class ForwardStream:
    """A stream that cannot seek, and ends in a line break.

    SciPy's reader kills the process if it is let seek in a file, or if the last line is cut short.
    """

    def __init__(self, stream: IO[bytes]) -> None:
        stream.seek(0)
        self._stream = stream
        self._last_break = b"\n"

    def read(self, size: int = -1) -> bytes:
        block = self._stream.read(size)
        if not block:
            block, self._last_break = self._last_break, b""
        return block


def has_banner(stream: IO[bytes]) -> bool:
    """Whether a file says at its start that it is in this format."""
    start = stream.read(BANNER_BYTES)
    stream.seek(0)
    return b"%matrixmarket" in start.lower()


def read_matrix_market(stream: IO[bytes], options: FileOptions) -> Floats:
    """Read the matrix, in either of the format's forms: a list of entries, or all values column by column."""
    with damage_refused("Matrix Market", FORMAT_ERRORS):
        _pass_comments(stream)  # SciPy would hold them in memory, however long
        rows, columns, entries, _, field, symmetry = mminfo(ForwardStream(stream))  # type: ignore[arg-type]
        check_matrix_shape((rows, columns))
        check_count(entries)
        if symmetry != "general" and rows != columns:
            raise InputError(f"its banner says {symmetry}, but the matrix is {rows} × {columns}")
        _check_signs(stream, field)
        matrix = mmread(ForwardStream(stream), spmatrix=False)  # type: ignore[call-overload]
        return kept_rows(matrix, options)


def _pass_comments(stream: IO[bytes]) -> int:
    """Go to the line after the one that gives the size, and return its number, from 1."""
    stream.seek(0)
    row = 1
    while line := stream.readline(MAX_LINE_LENGTH):
        row += 1
        check_length(stream.tell())
        if line.strip() and not line.lstrip().startswith(b"%"):
            break
    return row


def _check_signs(stream: IO[bytes], field: str) -> None:
    """Refuse a sign that is in no number. SciPy stops at it in silence, and reads 1,5 and 1D3 as 1."""
    allowed = WHOLE_NUMBER_SIGNS if field.endswith("integer") else REAL_NUMBER_SIGNS
    row = _pass_comments(stream)
    while block := stream.read(BLOCK_BYTES):
        check_length(stream.tell())
        stray = block.translate(None, delete=allowed)[:1]
        if stray:
            row += block[: block.index(stray)].count(b"\n")
            raise InputError(
                f"row {row} holds {quoted(stray.decode('latin-1'))}, which is in no {field} number of this format"
            )
        row += block.count(b"\n")
