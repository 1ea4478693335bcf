"""From lines of text to cells, by the csv module, and from cells to numbers, by `float`."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from krasulina_core.errors import InputError

# To Python's spelling. The other decimal mark stays an error, and so does the underscore, which float allows.
SPELLINGS = {".": str.maketrans("_−", "?-"), ",": str.maketrans("_−,.", "?-.?")}
GROUPED = re.compile(r"[+−-]?\d{1,3}([.,'’\s]\d{3})+([.,]\d+)?")


class Record(NamedTuple):
    """`row` is the line of the file on which the cells start, from 1."""

    row: int
    cells: list[str]

    @property
    def extent(self) -> int:
        """The number of cells, less the empty ones at the end."""
        return max((place for place, cell in enumerate(self.cells, 1) if cell.strip()), default=0)

    def count_numbers(self) -> int:
        return sum(map(is_number, self.cells))


def records(
    lines: Iterable[str], separator: str, first_row: int = 1, *, strict: bool = False
) -> Iterator[Record]:
    """The rows that are not empty. `strict` refuses a stray quote, which would swallow the rows after it."""
    if separator == " ":
        lines = (line.strip() for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    row = first_row
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                yield Record(row, cells)
            row = first_row + reader.line_num
    except csv.Error as error:
        raise InputError(
            f"row {row} cannot be split ({error}); check its quotes and data.separator"
        ) from error


def to_numbers(cells: Sequence[str], decimal: str) -> list[float]:
    """Raises ValueError if a cell is no number."""
    # One translation for the row is several times faster than one for each cell.
    spelled = "\0".join(cells).translate(SPELLINGS[decimal]).split("\0", len(cells) - 1)
    return list(map(float, spelled))


def to_number(cell: str, decimal: str) -> float | None:
    try:
        return float(cell.translate(SPELLINGS[decimal]))
    except ValueError:
        return None


def is_number(cell: str) -> bool:
    """With either decimal mark."""
    return to_number(cell, "," if "," in cell else ".") is not None


def is_grouped(cell: str) -> bool:
    """Whether it is a number with thousands separators, such as 1.234,5."""
    return GROUPED.fullmatch(cell) is not None
