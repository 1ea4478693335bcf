"""Where the samples of a text file begin, and what its columns are called.

A row that could be either a sample or a header is left to the user.
"""

import re
import statistics
from collections.abc import Sequence
from itertools import dropwhile, pairwise
from typing import NamedTuple

import numpy as np

from krasulina_core.errors import InputError

from .cells import Record, is_number, to_number
from .options import FileOptions

MISSING = re.compile(r"NA|#?N/A|n/a|NULL|null|None|[?.-]|#[A-Z/0]+[!?]")
NUMBER_START = re.compile(r"(?<![\w.])\d")
PANDAS_INDEX = re.compile(r"Unnamed: 0(\.\d+)*")
NO_ROWS = "it has no rows of samples, only a header"


class Heading(NamedTuple):
    names: list[str]  # one for each column; empty where there is none
    body: Sequence[Record]  # the first samples

    def index_columns(self) -> list[int]:
        """The numbers, from 1, of the row labels that pandas and R write in front with no name."""
        count = next((i for i, name in enumerate(self.names) if name and not PANDAS_INDEX.fullmatch(name)), 0)
        return list(range(1, count + 1)) if all(self.names[count:]) else []


def find_heading(head: Sequence[Record], options: FileOptions) -> Heading:
    """Split the first rows of a file into a title, a header and samples."""
    start = _start_of_numbers(head)
    if options.skip_rows is not None and options.header is not None:
        return _split(head, has_header=options.header)
    if options.header is False:
        return _split([*dropwhile(_is_title, head[:start]), *head[start:]], has_header=False)

    table = head[start:]
    if start and _fits(head[start - 1], table):
        return _split([_header(head[:start], table), *table], has_header=True)
    if start and not _is_title(above := head[start - 1]):
        raise InputError(
            f"row {above.row} has width {len(above.cells)}, but the rows below have width {_width(table)}. "
            f"Mend it, or pass over it with data.skip_rows={above.row}"
        )
    is_named = options.header or any(name in table[0].cells for name in options.exclude)
    return _split(table, has_header=is_named or _is_numeric_header(table))


def _start_of_numbers(head: Sequence[Record]) -> int:
    """The first row of numbers, or the first of the damaged samples just above it."""
    counts = [0 if _is_comment(record) else record.count_numbers() for record in head]
    if not any(counts):
        if _is_header_alone(head):
            raise InputError(NO_ROWS)
        raise InputError(
            "its first rows hold no numbers; check data.separator and data.skip_rows, "
            "and that it has no thousands separators"
        )
    usual = statistics.median_high(count for count in counts if count)
    # A title may hold a number or two, but then a header with none follows it.
    pairs = enumerate(pairwise([*counts, usual]))
    start = next(i for i, (count, below) in pairs if count >= usual or (2 * count >= usual and below))
    width = _width(head[start:])
    while start and len(head[start - 1].cells) >= width and (counts[start - 1] or _has_gaps(head[start - 1])):
        start -= 1
    return start


def _is_header_alone(head: Sequence[Record]) -> bool:
    """Whether a file with no numbers is a short title and one row, in which no separator would find any."""
    lines = [",".join(record.cells) for record in head]
    *above, last = [line for line in lines if line.strip(",;| ")] or lines
    is_table = any(re.search("[,;|\t]", line) and not line.startswith("#") for line in above)
    return len(above) < 3 and not is_table and not NUMBER_START.search(last)


def _split(table: Sequence[Record], *, has_header: bool) -> Heading:
    body = table[1:] if has_header else table
    if not body:
        raise InputError(NO_ROWS)
    width = _width(body)
    if not has_header:
        return Heading([""] * width, body)
    header = table[0]
    names = [cell.strip() for cell in header.cells[: header.extent]]
    if _lacks_index_name(header, body):
        names.insert(0, "")
    elif _is_comment(header):  # as numpy.savetxt writes it
        names[:1] = [name for name in [names[0].lstrip("# ")] if name]
    return Heading(names + [""] * (width - len(names)), body)


def _width(body: Sequence[Record]) -> int:
    """The usual number of cells, less those that a separator at the end of every line adds."""
    usual = statistics.mode(len(record.cells) for record in body)
    return max(record.extent for record in body if len(record.cells) == usual)


def _has_gaps(record: Record) -> bool:
    """Whether half or more of what a row holds are marks for missing values."""
    filled = [cell.strip() for cell in record.cells if cell.strip()]
    return 2 * sum(bool(MISSING.fullmatch(cell)) for cell in filled) >= len(filled)


def _is_comment(record: Record) -> bool:
    return record.cells[0].startswith("#") and not MISSING.fullmatch(record.cells[0])


def _is_title(record: Record) -> bool:
    return _is_comment(record) or (
        record.extent == 1 and not record.count_numbers() and not _has_gaps(record)
    )


def _fits(header: Record, body: Sequence[Record]) -> bool:
    """Whether a row has a cell for each column, and is more than a title that a spreadsheet has padded."""
    width = _width(body)
    if header.cells[0] == "#" and header.extent == width + 1:
        return True
    if header.extent == 1 < width:
        return False
    return (
        header.extent == width or len(header.cells) == len(body[0].cells) or _lacks_index_name(header, body)
    )


def _lacks_index_name(header: Record, body: Sequence[Record]) -> bool:
    """R's write.table numbers the rows, and gives that column no cell in the header."""
    return (
        len(body) > 2
        and _counts_from(1, body)
        and len(header.cells) == _width(body) - 1
        and not _is_comment(header)
    )


def _counts_from(first: int, body: Sequence[Record]) -> bool:
    return all(record.cells[0] == str(number) for number, record in enumerate(body, first))


def _header(above: Sequence[Record], body: Sequence[Record]) -> Record:
    """The last row above the samples, unless it gives units, whose blanks would pass for an unnamed index."""
    has_blanks = not all(map(str.strip, above[-1].cells))
    has_names_above = len(above) > 1 and above[-2].extent == _width(body) and not _is_title(above[-2])
    return above[-2] if has_blanks and has_names_above and not _counts_from(0, body) else above[-1]


def _is_numeric_header(table: Sequence[Record]) -> bool:
    """Whether the first row is pandas' 0, 1, 2, …. Other numbers that look like names are refused."""
    first, *rest = table
    cells = [cell.strip() for cell in first.cells[: first.extent]]
    numbering = [cell for cell in cells if cell and not PANDAS_INDEX.fullmatch(cell)]
    is_numbered = len(numbering) > 1 and numbering == [str(number) for number in range(len(numbering))]
    if is_numbered and cells[0] != "0" and cells[-len(numbering) :] == numbering:
        return True

    places = [place for place, cell in enumerate(cells) if is_number(cell)]
    below = [[record.cells[place] for place in places] for record in rest if len(record.cells) >= len(cells)]
    below = [row for row in below if all(map(is_number, row))]
    if len(places) < 2 or not below:
        return False
    top = [cells[place] for place in places]
    # No program that writes every sample with a decimal mark writes the first without.
    is_only_whole_row = all(map(str.isdigit, top)) and not any(
        _is_whole(cell) for row in below for cell in row
    )
    if is_numbered and is_only_whole_row and len(top) > 2:
        return True
    if is_numbered or (len(set(top)) == len(top) and (is_only_whole_row or _stands_out([top, *below]))):
        raise InputError(
            f"row {first.row} holds numbers that look like the names of columns. "
            "Set data.header=true if they are, or data.header=false if it is a sample"
        )
    return False


def _is_whole(cell: str) -> bool:
    return cell.strip().lstrip("+-").isdigit()


def _stands_out(rows: Sequence[Sequence[str]]) -> bool:
    """Whether the first row alone is evenly spaced, like years, or is far from the rest in every column."""
    values = np.array([[to_number(cell.replace(",", "."), ".") for cell in row] for row in rows])
    if not np.isfinite(values).all():
        return False
    with np.errstate(over="ignore", invalid="ignore"):
        steps = np.diff(values)
        is_even = np.ptp(steps, axis=1) <= 1e-6 * np.abs(steps[:, 0])
        top, rest = values[0], values[1:]
        is_far = len(rest) >= 4 and (np.abs(top - rest.mean(axis=0)) > 3 * np.ptp(rest, axis=0)).all()
    return bool(is_far or (is_even[0] and not is_even[1:].any()))
