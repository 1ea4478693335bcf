"""The separator and the decimal mark, as the first rows show them."""

import re
from collections.abc import Sequence

from .cells import Record, is_grouped, is_number, records
from .columns import Columns, quoted

# The first wins a tie: 1,5;2,5 holds two numbers whether it is split at semicolons or at commas.
SEPARATORS = "\t;|, "
TRIAL_LENGTH = 2000
TWO_NUMBERS = re.compile(r"[\d.,]+[\t;|] ?-?[\d.,]+")
THOUSANDS = re.compile(r"[+−-]?[1-9]\d{0,2}[.,]\d{3}")


def find_separator(lines: Sequence[str]) -> str:
    """The one that yields the most numbers, and leaves no two of them in one cell."""
    starts = [line[:TRIAL_LENGTH].strip() for line in lines if line.strip()]
    del starts[: len(starts) // 2]  # a title has no say

    def numbers_found(separator: str) -> int:
        rows = (record.cells for start in starts for record in records([start], separator))
        clean = (cells for cells in rows if len(cells) > 1 and not any(map(TWO_NUMBERS.fullmatch, cells)))
        return sum(is_number(cell) or is_grouped(cell) for cells in clean for cell in cells)

    return max(SEPARATORS, key=numbers_found)


def find_decimal(body: Sequence[Record], columns: Columns, separator: str) -> str:
    """The mark of the first number that cannot be a count of thousands, as 1,234 and 1.234 can."""
    doubtful, has_whole_numbers = [], False
    for row, cells in body:
        for column in columns.kept:
            if column >= len(cells) or not is_number(cell := cells[column].strip()):
                continue
            mark = "," if "," in cell else "." if "." in cell else None
            if mark is None:
                has_whole_numbers = True
            elif THOUSANDS.fullmatch(cell):
                doubtful.append((mark, row, column, cell))
            else:
                return mark
    if not doubtful:
        return "."

    mark, row, column, cell = doubtful[0]
    # Files with semicolons come from locales of both kinds; there, 999 beside 1.234 suggests thousands.
    if has_whole_numbers if separator == ";" else mark == ",":
        word = "comma" if mark == "," else "point"
        raise columns.fault(
            row,
            column,
            f"holds {quoted(cell)}, where the {word} may mark decimals or thousands",
            f"Set data.decimal={word} for decimals, or save the file without thousands separators",
        )
    return mark
