"""Find where the samples of a text file begin, and what its columns are called.

The top of a file may have up to three parts:

    Run 3, site B       a title or comments, which are passed over
    a,b,c               a header, which names the columns, perhaps with a row of units under it
    0.5,1.5,2.5         the samples

The samples begin at the first row with about as many numbers as the rows below have. The row above is the header
if it has a cell for each column. If there is no such row, the first row of numbers may itself be a header, as are
the 0, 1, 2, … that pandas writes.

A sample must never be dropped as a title, nor a header be read as a sample. So a damaged row just above the numbers
counts as a sample, which the reader then refuses by name. A row that could be either a sample or a header is left
to the user.
"""

import re
import statistics
from collections.abc import Sequence
from itertools import dropwhile
from typing import NamedTuple

import numpy as np

from krasulina_core.arrays import Floats
from krasulina_core.errors import InputError

from .cells import MISSING_VALUE, Record, is_grouped_number, is_number, to_number, without_comments
from .table import FileOptions

# A digit that begins a number, unlike the one in x1.
NUMBER_START = re.compile(r"(?<![\w.])\d")
SEPARATOR = re.compile("[,;|\t]")
# What pandas calls an unnamed index that it has read and saved again.
PANDAS_INDEX = re.compile(r"Unnamed: 0(\.\d+)*")

LONGEST_TITLE = 2  # lines, in a file that has no numbers
# Numbers are evenly spaced if their differences agree to this share.
EVEN_SPACING = 1e-6
# A number is far from those below it if it lies so many of their ranges from their mean. It takes a few rows to tell.
FAR_IN_RANGES = 3
FEWEST_ROWS_FOR_A_RANGE = 4
# A row stands out if this share of its numbers is far. Fewer will do if they rise or fall throughout, like wavelengths.
FAR_SHARE = 0.75
FAR_SHARE_IF_IN_ORDER = 0.5
# Order alone will do if its chance is under this. For independent columns that takes about eight of them.
UNLIKELY_ORDER = 0.01

NO_ROWS = "it has no rows of samples, only a header"


class Heading(NamedTuple):
    """The names of a file's columns, and the first of its samples."""

    names: list[str]  # one for each column; empty where the column has no name
    samples: Sequence[Record]

    def index_columns(self) -> list[int]:
        """Return the numbers, from 1, of the columns of row labels that pandas and R write in front with no name."""
        for count, name in enumerate(self.names):
            if name and not PANDAS_INDEX.fullmatch(name):
                # If a later name is missing too, a missing name is no sign of an index.
                return list(range(1, count + 1)) if all(self.names[count:]) else []
        return []


def find_heading(head: Sequence[Record], options: FileOptions) -> Heading:
    """Split the first rows of a file into a title, a header and samples."""
    start = _start_of_numbers(head)
    above, table = head[:start], head[start:]

    if options.skip_rows is not None and options.header is not None:
        # The user has said all there is to find.
        return _with_header(head[0], head[1:]) if options.header else _without_header(head)
    if options.header is False:
        return _without_header([*dropwhile(_is_title, above), *table])

    if above and _can_be_header(above[-1], table):
        return _with_header(_choose_header(above, table), table)
    uncommented = without_comments(above)
    if above and above[-1].looks_like_comment and _is_header_over_comments(uncommented[-1], table):
        return _with_header(uncommented[-1], table)
    if above and not _is_title(above[-1]):
        misfit = above[-1]
        raise InputError(
            f"row {misfit.row} has width {len(misfit.cells)}, but the rows below have width {_width(table)}. "
            f"Mend it, or pass over it with data.skip_rows={misfit.row}{_advice_on_row_names(misfit, table)}"
        )

    # Only a title is above the numbers, so any header is their first row.
    has_excluded_name = any(name in table[0].cells for name in options.exclude)
    if options.header or has_excluded_name or _begins_with_numeric_header(table):
        return _with_header(table[0], table[1:])
    return _without_header(table)


def _advice_on_row_names(misfit: Record, samples: Sequence[Record]) -> str:
    """A header that lacks one cell may be R's, over row names that cannot be told from data."""
    if len(misfit.cells) != _width(samples) - 1:
        return ""
    return ". If the first column names the rows, add data.exclude=[1]"


def _without_header(samples: Sequence[Record]) -> Heading:
    return Heading([""] * _width(samples), samples)


def _with_header(header: Record, samples: Sequence[Record]) -> Heading:
    if not samples:
        raise InputError(NO_ROWS)
    names = [cell.strip() for cell in header.cells[: header.extent]]
    if _lacks_index_name(header, samples):
        names.insert(0, "")
    elif header.looks_like_comment:
        # numpy.savetxt writes "# a,b,c". If spaces separate the cells, the "#" is a cell of its own.
        names[0] = names[0].lstrip("# ")
        if not names[0]:
            del names[0]
    unnamed = [""] * (_width(samples) - len(names))
    return Heading(names + unnamed, samples)


def _width(samples: Sequence[Record]) -> int:
    """The usual number of cells, less the empty ones that a separator at the end of every line adds."""
    samples = without_comments(samples)
    usual = statistics.mode(len(record.cells) for record in samples)
    return max(record.extent for record in samples if len(record.cells) == usual)


# Where the numbers start.


def _start_of_numbers(head: Sequence[Record]) -> int:
    """Return the index of the first row of numbers, or of the first of the damaged samples just above it."""
    counts = [0 if record.looks_like_comment else record.count_numbers() for record in head]
    if not any(counts):
        if _is_header_alone(head):
            raise InputError(NO_ROWS)
        raise InputError(
            "its first rows hold no numbers; check data.separator and data.skip_rows, "
            "and that it has no thousands separators"
        )

    start = _first_row_of_numbers(counts)
    width = _width(head[start:])
    while start > 0:
        previous = head[start - 1]
        is_full_width = len(previous.cells) >= width
        has_values = counts[start - 1] > 0 or _is_mostly_missing(previous)
        if not (is_full_width and has_values):
            break
        start -= 1
    return start


def _first_row_of_numbers(counts: Sequence[int]) -> int:
    """Given how many numbers each row holds, return the index of the first row that holds enough for a sample."""
    usual = statistics.median_high(count for count in counts if count > 0)
    first_full = next(index for index, count in enumerate(counts) if count >= usual)
    for index in range(first_full):
        # Half as many are enough if more numbers follow. A title may hold as many, but a header with none follows it.
        if 2 * counts[index] >= usual and counts[index + 1] > 0:
            return index
    return first_full


def _is_header_alone(head: Sequence[Record]) -> bool:
    """Whether a file with no numbers is a short title and one row, in which no other separator would find any."""
    lines = [",".join(record.cells) for record in head]
    filled_lines = [line for line in lines if line.strip(",;| ")]
    *title, last = filled_lines if filled_lines else lines
    title_is_a_table = any(SEPARATOR.search(line) for line in title if not line.startswith("#"))
    return len(title) <= LONGEST_TITLE and not title_is_a_table and not NUMBER_START.search(last)


def _is_mostly_missing(record: Record) -> bool:
    """Whether half or more of a row's filled cells are marks for missing values."""
    filled = [cell.strip() for cell in record.cells if cell.strip()]
    missing = [cell for cell in filled if MISSING_VALUE.fullmatch(cell)]
    return 2 * len(missing) >= len(filled)


def _is_title(record: Record) -> bool:
    """Whether a row is a comment, or a single cell of text."""
    if record.looks_like_comment:
        return True
    return record.extent == 1 and record.count_numbers() == 0 and not _is_mostly_missing(record)


# A header above the numbers.


def _can_be_header(record: Record, samples: Sequence[Record]) -> bool:
    """Whether a row has a cell for each column, and is more than a title that a spreadsheet has padded."""
    width = _width(samples)
    if record.cells[0] == "#" and record.extent == width + 1:
        return True  # numpy.savetxt's "# a b c"
    if record.extent == 1 and width > 1:
        return False
    if record.extent == width or len(record.cells) == len(samples[0].cells):
        return True
    return _lacks_index_name(record, samples)


def _is_header_over_comments(record: Record, samples: Sequence[Record]) -> bool:
    """Whether a row that comments part from the samples is their header. A row with numbers is another table's."""
    return record.count_numbers() == 0 and not _is_title(record) and _can_be_header(record, samples)


def _lacks_index_name(header: Record, samples: Sequence[Record]) -> bool:
    """Whether the table is R's, whose write.table gives the rows' names or numbers no cell in the header."""
    if header.looks_like_comment or len(header.cells) != _width(samples) - 1:
        return False
    samples = without_comments(samples)
    # A first column of just 1, or 1 and 2, may be real data.
    are_numbered = len(samples) > 2 and _are_numbered(samples, first=1)
    return are_numbered or _are_named(samples)


def _are_named(samples: Sequence[Record]) -> bool:
    """Whether the first column holds a different name for each row."""
    are_distinct = len({record.cells[0] for record in samples}) == len(samples)
    return are_distinct and all(map(_begins_with_name, samples))


def _begins_with_name(record: Record) -> bool:
    label = record.cells[0].strip()
    if is_number(label) or is_grouped_number(label):
        # R quotes the numbers that are names, such as those of a subset of rows. Other programs quote for a comma.
        return record.has_quoted_label and "," not in label
    return bool(label)


def _are_numbered(samples: Sequence[Record], *, first: int) -> bool:
    """Whether the first column counts the rows, from `first` on."""
    return all(
        record.cells[0] == str(number) for number, record in enumerate(without_comments(samples), first)
    )


def _choose_header(above: Sequence[Record], samples: Sequence[Record]) -> Record:
    """Return the last row above the samples, or the row before if the last gives units and leaves some blank.

    Blanks among the units would pass for the missing name of an index, and a column of data would be left out.
    """
    if len(above) == 1:
        return above[0]
    before_last, last = above[-2:]
    last_has_blanks = not all(cell.strip() for cell in last.cells)
    before_last_has_names = before_last.extent == _width(samples) and not _is_title(before_last)
    has_pandas_index = _are_numbered(samples, first=0)
    if last_has_blanks and before_last_has_names and not has_pandas_index:
        return before_last
    return last


# A header that is made of numbers.


def _begins_with_numeric_header(table: Sequence[Record]) -> bool:
    """Whether the first row is the header 0, 1, 2, … that pandas gives unnamed columns.

    If the row only may be that header, or holds other numbers that look like names, the user is asked.
    """
    first, *rest = table
    cells = [cell.strip() for cell in first.cells[: first.extent]]
    labels = [cell for cell in cells if cell and not PANDAS_INDEX.fullmatch(cell)]
    counts_columns = len(labels) > 1 and labels == [str(number) for number in range(len(labels))]
    if counts_columns and cells[0] != "0" and cells[-len(labels) :] == labels:
        return True  # No sample has the blank or the name of an index in front of 0, 1, 2, ….

    # The first row's numbers are compared with those below, in the rows that have a number under each of them.
    number_columns = [column for column, cell in enumerate(cells) if is_number(cell)]
    top = [cells[column] for column in number_columns]
    long_enough = [record for record in without_comments(rest) if len(record.cells) >= len(cells)]
    below = _rows_of_numbers(long_enough, number_columns)
    if len(top) < 2 or not below:
        return False

    is_only_whole_row = _is_only_whole_row(top, below)
    # Two columns are too few to be sure, since a sample may well be 0, 1.
    if counts_columns and is_only_whole_row and len(top) > 2:
        return True
    are_distinct = len(set(top)) == len(top)
    if counts_columns or (are_distinct and (is_only_whole_row or _stands_out(top, below))):
        raise InputError(
            f"row {first.row} holds numbers that look like the names of columns. "
            "Set data.header=true if they are, or data.header=false if it is a sample"
        )
    return False


def _rows_of_numbers(records: Sequence[Record], columns: Sequence[int]) -> list[list[str]]:
    """Return the cells in some columns, for each row that has a number in all of them."""
    rows = []
    for record in records:
        cells = [record.cells[column] for column in columns]
        if all(map(is_number, cells)):
            rows.append(cells)
    return rows


def _is_only_whole_row(top: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """Whether the top row is all digits, and no number below it is written as a whole number.

    A program that writes every other sample with a decimal mark would not write the first without.
    """
    if not all(cell.isdigit() for cell in top):
        return False
    return not any(_is_whole(cell) for row in below for cell in row)


def _is_whole(cell: str) -> bool:
    return cell.strip().lstrip("+-").isdigit()


def _stands_out(top: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """Whether the top row alone is evenly spaced like years, in order like wavelengths, or far from the rest."""
    values = np.array([_values_of(row) for row in (top, *below)])
    if not np.isfinite(values).all():
        return False
    with np.errstate(over="ignore", invalid="ignore"):
        signs_of_a_header = _first_alone_is_evenly_spaced, _first_alone_is_in_order, _first_is_far_from_rest
        return any(shows_sign(values) for shows_sign in signs_of_a_header)


def _values_of(cells: Sequence[str]) -> list[float | None]:
    """Read numbers with either decimal mark, since the file's own is not known yet."""
    return [to_number(cell.replace(",", "."), ".") for cell in cells]


def _first_alone_is_evenly_spaced(rows: Floats) -> bool:
    differences = np.diff(rows, axis=1)
    is_even = np.ptp(differences, axis=1) <= EVEN_SPACING * np.abs(differences[:, 0])
    return bool(is_even[0] and not is_even[1:].any())


def _first_is_far_from_rest(rows: Floats) -> bool:
    """Whether the first row is far from the rest in most columns. A noisy column may have a range that holds it."""
    first, rest = rows[0], rows[1:]
    if len(rest) < FEWEST_ROWS_FOR_A_RANGE:
        return False
    distances = np.abs(first - rest.mean(axis=0))
    is_far = distances > FAR_IN_RANGES * np.ptp(rest, axis=0)
    # Any two numbers are in order.
    is_in_order = len(first) > 2 and len(set(np.sign(np.diff(first)))) == 1
    return bool(is_far.mean() >= (FAR_SHARE_IF_IN_ORDER if is_in_order else FAR_SHARE))


def _first_alone_is_in_order(rows: Floats) -> bool:
    """Whether only the first row rises or falls throughout, and a row like the others would hardly do so."""
    directions = np.sign(np.diff(rows, axis=1))
    first, rest = directions[0], directions[1:]
    agrees = rest == first
    if len(set(first)) > 1 or agrees.all(axis=1).any():
        return False
    # Laplace's rule of succession, for each pair of neighbouring columns.
    chances = (agrees.sum(axis=0) + 1) / (len(rest) + 2)
    return bool(chances.prod() < UNLIKELY_ORDER)
