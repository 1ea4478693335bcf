"""What every format of data file shares: the user's options, the limits on size, and the choice of columns."""

import difflib
import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NoReturn

from krasulina_core.errors import InputError

# The limits apply to a file once it is unpacked.
MAX_VALUES = 200_000_000  # 1.6 GB as float64
MAX_COLUMNS = 200_000
MAX_SHORTER_SIDE = 10_000  # the size of the eigenproblem, whose time is cubic
CHARACTERS_PER_VALUE = 40  # more than any float64 needs, with its quotes and separator
MAX_LINE_LENGTH = CHARACTERS_PER_VALUE * MAX_COLUMNS
MAX_CHARACTERS = CHARACTERS_PER_VALUE * MAX_VALUES

# Separators and decimal marks can be named in words, since a shell or Hydra would interpret the signs themselves.
MARKS = {"tab": "\t", "\\t": "\t", "semicolon": ";", "pipe": "|", "comma": ",", "space": " ", "point": "."}
# Signs that cannot separate cells: parts of a number, the quote, the ends of lines and the null character.
RESERVED_SIGNS = '.+-"\r\n\0'
# A message shows at most this many characters of a cell or a name.
LONGEST_QUOTATION = 40
# The way out for data that no reader takes.
PASS_AN_ARRAY = 'load the data in Python, and pass the array: run("trajectories", ["data.k=2"], data=X)'


@dataclass(frozen=True)
class FileOptions:
    """The keys `data.<field>` that say how to read a file. Where one is None, it is worked out from the file.

    Attributes
    ----------
    header
        Whether the table's first row names the columns.
    skip_rows
        The number of lines to pass over at the top.
    separator, decimal
        The sign between cells and the decimal mark, each as itself or as a word of `MARKS`.
    encoding
        The text's encoding. The default is UTF-8, with or without a byte order mark.
    exclude
        The columns to leave out, by name or by their number from 1.
    array
        The name of an array in an NPZ or MAT file.
    """

    header: bool | None = None
    skip_rows: int | None = None
    separator: str | None = None
    decimal: str | None = None
    encoding: str = "utf-8-sig"
    exclude: tuple[str | int, ...] = ()
    array: str | None = None

    def __post_init__(self) -> None:
        # The values come from the command line, so they may be of any type.
        if not isinstance(self.header, bool | None):
            self._refuse("header", "true or false")
        if self.skip_rows is not None and not _is_count(self.skip_rows):
            self._refuse("skip_rows", "a whole number, 0 or more")
        if self.separator is not None and not _can_separate(self.separator_mark):
            self._refuse("separator", "comma, semicolon, tab, space, pipe or one sign that is in no number")
        if self.decimal is not None and self.decimal_mark not in (".", ","):
            self._refuse("decimal", "point or comma")
        if not _is_text_encoding(self.encoding):
            self._refuse("encoding", "a text encoding, such as utf-8, utf-16 or cp1252")
        if not _is_list_of_columns(self.exclude):
            self._refuse("exclude", "a list of column names or numbers, such as [label,1]")
        if not isinstance(self.array, str | None):
            self._refuse("array", "the name of an array")

    @property
    def separator_mark(self) -> str | None:
        """The separator as a sign, even if the user named it in a word."""
        return _as_mark(self.separator)

    @property
    def decimal_mark(self) -> str | None:
        """The decimal mark as a sign, even if the user named it in a word."""
        return _as_mark(self.decimal)

    def _refuse(self, key: str, expected: str) -> NoReturn:
        raise InputError(f"data.{key} must be {expected}, not {getattr(self, key)!r}")


def _as_mark(word: object) -> str | None:
    if not isinstance(word, str):
        return None
    return MARKS.get(word, word)


def _is_count(value: object) -> bool:
    # `isinstance` would take True for an integer.
    return type(value) is int and value >= 0


def _can_separate(mark: str | None) -> bool:
    if mark is None or len(mark) != 1:
        return False
    return not mark.isalnum() and mark not in RESERVED_SIGNS


def _is_text_encoding(name: object) -> bool:
    if not isinstance(name, str):
        return False
    try:
        # Unlike `codecs.lookup`, this refuses the codecs that give no text, such as hex.
        io.TextIOWrapper(io.BytesIO(), encoding=name)
    except (LookupError, ValueError):
        return False
    return True


def _is_list_of_columns(value: object) -> bool:
    return isinstance(value, tuple | list) and all(type(entry) in (str, int) for entry in value)


@contextmanager
def damage_refused(format_name: str, errors: tuple[type[Exception], ...]) -> Iterator[None]:
    """Refuse the file if a library raises one of the `errors` by which it reports a damaged or foreign file."""
    try:
        yield
    except InputError:
        raise  # It is a ValueError too, but already names its cause.
    except errors as error:
        raise InputError(f"it is damaged, or no {format_name} file ({error})") from error


def check_count(values: int) -> None:
    """Refuse a sparse matrix that stores this many values, if that is too many."""
    if values > MAX_VALUES:
        raise InputError(f"its {values:,} values pass the limit of {MAX_VALUES:,}; use a part of the data")


def check_length(characters: int) -> None:
    """Refuse a text that has at least this many characters, if that is too many."""
    if characters > MAX_CHARACTERS:
        raise InputError(
            f"its text passes the limit of {MAX_CHARACTERS:,} characters; use a part of the data"
        )


def check_shape(rows: int, columns: int) -> None:
    """Refuse a table that has at least this many rows and columns, if that is too many."""
    if columns > MAX_COLUMNS:
        limit = f"{MAX_COLUMNS:,} columns"
    elif rows * columns > MAX_VALUES:
        limit = f"{MAX_VALUES:,} values"
    elif min(rows, columns) > MAX_SHORTER_SIDE:
        limit = f"{MAX_SHORTER_SIDE:,} on the shorter side"
    else:
        return
    raise InputError(
        f"{rows:,} rows of {columns:,} columns pass the limit of {limit}; use a part of the data"
    )


@dataclass(frozen=True)
class Columns:
    """The columns of a file, and which of them are read.

    In the code a column is an index from 0. In `data.exclude` and in messages it is a number from 1.
    """

    names: Sequence[str]  # one for each column of the file; empty where the column has no name
    kept: list[int]

    @classmethod
    def without(cls, names: Sequence[str], exclude: Sequence[str | int]) -> "Columns":
        """Keep all columns but those that `exclude` names or numbers."""
        left_out: set[int] = set()
        for entry in exclude:
            if isinstance(entry, int):
                left_out.add(_column_numbered(entry, names))
            else:
                left_out.update(_columns_named(entry, names))
        kept = [column for column in range(len(names)) if column not in left_out]
        if not kept:
            raise InputError("no column is left to read; check data.exclude")
        return cls(names, kept)

    @property
    def width(self) -> int:
        """The number of columns in the file, with those that are left out."""
        return len(self.names)

    @property
    def have_names(self) -> bool:
        return any(self.names)

    def cell_error(self, row: int, column: int, cause: str, remedy: str | None = None) -> InputError:
        """Build the error for one bad cell. `row` counts from 1, as the user does."""
        place = f"row {row}, column {column + 1}"
        if self.names[column]:
            place += f" ({quoted(self.names[column])})"
        if remedy is None:
            remedy = mend_or_exclude(column)
        return InputError(f"{place} {cause}. {remedy}")


def mend_or_exclude(column: int) -> str:
    """The usual remedy for a bad cell."""
    return f"Mend it, or leave the column out with data.exclude=[{column + 1}]"


def _column_numbered(number: int, names: Sequence[str]) -> int:
    if not 1 <= number <= len(names):
        raise InputError(f"data.exclude has column {number}, but the columns are 1 to {len(names)}")
    return number - 1


def _columns_named(wanted: str, names: Sequence[str]) -> list[int]:
    """Find every column of this name, since a header may repeat one."""
    found = [column for column, name in enumerate(names) if name == wanted.strip()]
    if found:
        return found
    if not any(names):
        raise InputError(
            f"data.exclude has {quoted(wanted)}, but the columns have no names; number them from 1"
        )
    nearest = difflib.get_close_matches(wanted, names, n=1, cutoff=0.0)[0]
    raise InputError(
        f"data.exclude has {quoted(wanted)}, which is no column; the nearest is {quoted(nearest)}"
    )


def quoted(text: str) -> str:
    """Put a cell or a name in quotes for a message, and cut it short if it is long."""
    if len(text) > LONGEST_QUOTATION:
        text = text[: LONGEST_QUOTATION - 1] + "…"
    return repr(text)
