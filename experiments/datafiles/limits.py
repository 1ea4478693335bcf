"""How large a file may be, once unpacked. Its shape is checked before its values are read."""

from krasulina_core.errors import InputError

MAX_VALUES = 200_000_000  # 1.6 GB as float64
MAX_COLUMNS = 200_000
MAX_SHORTER_SIDE = 10_000  # the size of the eigenproblem, whose time is cubic
MAX_LINE_LENGTH = 40 * MAX_COLUMNS
MAX_CHARACTERS = 40 * MAX_VALUES


def check_length(characters: int) -> None:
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
