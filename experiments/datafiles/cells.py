"""Split lines of text into cells, turn cells into numbers, and find the two signs that this takes.

The signs are the separator between cells and the decimal mark. The splitting is left to the csv module, and the
reading of numbers to `float`.
"""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from krasulina_core.errors import InputError

from .table import Columns, quoted

# By decimal mark, the translation of a number to Python's spelling. The minus sign U+2212 becomes a hyphen. Signs
# that `float` would accept and should not, the underscore and a point beside decimal commas, become "?".
TO_PYTHON = {
    ".": str.maketrans({"−": "-", "_": "?"}),
    ",": str.maketrans({"−": "-", "_": "?", ",": ".", ".": "?"}),
}
# A number with thousands separators, such as 1.234,5 or 1 234 567.
GROUPED_NUMBER = re.compile(r"[+−-]?\d{1,3}([.,'’\s]\d{3})+([.,]\d+)?")
# A number whose one mark may set off either decimals or thousands, such as 1,234.
AMBIGUOUS_NUMBER = re.compile(r"[+−-]?[1-9]\d{0,2}[.,]\d{3}")
# A cell such as 5;2, which is left when 1,5;2,5 is split at the wrong sign.
TWO_NUMBERS = re.compile(r"[\d.,]+[\t;|] ?-?[\d.,]+")
# How programs write a missing value. The last form is a spreadsheet's error, such as #DIV/0!.
MISSING_VALUE = re.compile(r"NA|#?N/A|n/a|NULL|null|None|[?.-]|#[A-Z/0]+[!?]")

# The separators that are tried. The earlier wins a tie: 1,5;2,5 holds two numbers whether it is split at
# semicolons or at commas.
SEPARATORS = "\t;|, "
# A separator is tried on at most this many characters of a line.
TRIAL_LENGTH = 2000


class Layout(NamedTuple):
    """How the samples of a text file are written."""

    separator: str
    decimal: str
    columns: Columns
    first_row: int  # the line of the first sample, from 1


class Record(NamedTuple):
    """The cells of one row of a text file."""

    row: int  # the line of the file on which the cells start, from 1
    cells: list[str]
    # Whether the first cell is in quotes, and some other is not. That is known only for the file's first lines.
    has_quoted_label: bool = False

    @property
    def looks_like_comment(self) -> bool:
        """Whether the row begins with a "#" that is not that of a missing value, such as #N/A."""
        first_cell = self.cells[0]
        if self.has_quoted_label or not first_cell.startswith("#"):
            return False
        return not MISSING_VALUE.fullmatch(first_cell)

    @property
    def extent(self) -> int:
        """The number of cells, less the empty ones at the end."""
        extent = len(self.cells)
        while extent > 0 and not self.cells[extent - 1].strip():
            extent -= 1
        return extent

    def count_numbers(self) -> int:
        return len([cell for cell in self.cells if is_number(cell)])


def without_comments(records: Sequence[Record]) -> Sequence[Record]:
    """The records that have a say in the layout: all but the comments, unless there are no others."""
    return [record for record in records if not record.looks_like_comment] or records


def split_lines(
    lines: Iterable[str], separator: str, first_row: int = 1, *, strict: bool = False
) -> Iterator[Record]:
    """Yield a record for each row that is not empty.

    `first_row` is the place of the first of `lines` in the file. `strict` refuses a stray quote, which would
    otherwise swallow the rows after it.
    """
    if separator == " ":
        # Spaces that only align the columns must not make empty cells at either end.
        lines = (line.strip() for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    row = first_row
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                yield Record(row, cells)
            # A quoted cell may span lines, so the reader's own count is used.
            row = first_row + reader.line_num
    except csv.Error as error:
        raise InputError(
            f"row {row} cannot be split ({error}); check its quotes and data.separator"
        ) from error


def to_numbers(cells: Sequence[str], decimal: str) -> list[float]:
    """Read each cell as a number, or raise ValueError."""
    # One translation for the row is several times faster than one for each cell.
    translated_row = "\0".join(cells).translate(TO_PYTHON[decimal])
    # The limit keeps a null character in the file from making an extra number.
    translated_cells = translated_row.split("\0", maxsplit=len(cells) - 1)
    return list(map(float, translated_cells))


def to_number(cell: str, decimal: str) -> float | None:
    """Read a cell as a number, or return None if it is none."""
    try:
        return float(cell.translate(TO_PYTHON[decimal]))
    except ValueError:
        return None


def is_number(cell: str) -> bool:
    """Whether a cell is a number with either decimal mark."""
    decimal = "," if "," in cell else "."
    return to_number(cell, decimal) is not None


def is_grouped_number(cell: str) -> bool:
    """Whether a cell is a number with thousands separators, such as 1.234,5."""
    return GROUPED_NUMBER.fullmatch(cell) is not None


def find_separator(head: Sequence[str]) -> str:
    """Choose the separator that splits the first lines of a file into the most numbers."""
    lines = [line[:TRIAL_LENGTH].strip() for line in head if line.strip()]
    lines = [line for line in lines if not line.startswith("#")] or lines
    # Only the later half is tried, so that a title has no say.
    later_lines = lines[len(lines) // 2 :]
    return max(SEPARATORS, key=lambda separator: _count_numbers_split_by(separator, later_lines))


def _count_numbers_split_by(separator: str, lines: Sequence[str]) -> int:
    """Count the numbers in those lines that the separator splits, leaving no two numbers in one cell."""
    count = 0
    for line in lines:
        # Each line is split alone, since it may have been cut inside quotes.
        for record in split_lines([line], separator):
            if len(record.cells) < 2 or any(map(TWO_NUMBERS.fullmatch, record.cells)):
                continue
            numbers = [cell for cell in record.cells if is_number(cell) or is_grouped_number(cell)]
            count += len(numbers)
    return count


class NumberCell(NamedTuple):
    """A cell that holds a number, and its place in the file."""

    row: int
    column: int
    text: str

    @property
    def mark(self) -> str | None:
        """The comma or the point in the number, if it has one."""
        if "," in self.text:
            return ","
        if "." in self.text:
            return "."
        return None


def find_decimal(samples: Sequence[Record], columns: Columns, separator: str) -> str:
    """Find the decimal mark: that of the first number whose mark cannot be a thousands separator.

    If all marks could be, as in 1,234 and 1.234, the first is taken for the decimal mark, unless the rest of the
    file gives cause for doubt. Then the user is asked.
    """
    ambiguous: list[NumberCell] = []
    has_whole_numbers = False
    for number in _number_cells(samples, columns):
        if number.mark is None:
            has_whole_numbers = True
        elif AMBIGUOUS_NUMBER.fullmatch(number.text):
            ambiguous.append(number)
        else:
            return number.mark
    if not ambiguous:
        return "."

    first = ambiguous[0]
    has_comma = first.mark == ","
    # Files with semicolons come from locales of both kinds, and there 999 beside 1.234 suggests thousands. Other
    # files mostly have decimal points, so a comma is in doubt.
    is_in_doubt = has_whole_numbers if separator == ";" else has_comma
    if is_in_doubt:
        word = "comma" if has_comma else "point"
        raise columns.cell_error(
            row=first.row,
            column=first.column,
            cause=f"holds {quoted(first.text)}, where the {word} may mark decimals or thousands",
            remedy=f"Set data.decimal={word} for decimals, or save the file without thousands separators",
        )
    return "," if has_comma else "."


def _number_cells(samples: Sequence[Record], columns: Columns) -> Iterator[NumberCell]:
    """Yield the cells of the kept columns that hold numbers, row by row."""
    for record in without_comments(samples):
        for column in columns.kept:
            if column >= len(record.cells):
                continue  # A short row is refused later, when it is read.
            text = record.cells[column].strip()
            if is_number(text):
                yield NumberCell(record.row, column, text)
