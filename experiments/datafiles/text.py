"""Read CSV, TSV and the like.

The file is read three times. Its first lines, the head, settle the layout. Then its lines are counted, so that a file
that is too large is refused early. Last, the samples are read, and every row is held to the layout.
"""

import array
import math
from collections.abc import Iterator
from io import TextIOWrapper
from itertools import islice
from typing import IO, TextIO

import numpy as np

from krasulina_core.arrays import Floats
from krasulina_core.errors import InputError

from .cells import (
    Layout,
    Record,
    find_decimal,
    find_separator,
    is_grouped_number,
    is_number,
    split_lines,
    to_number,
    to_numbers,
)
from .comments import blank_comments
from .heading import NO_ROWS, find_heading
from .table import (
    MAX_LINE_LENGTH,
    PASS_AN_ARRAY,
    Columns,
    FileOptions,
    check_length,
    check_shape,
    mend_or_exclude,
    quoted,
)

# The head has HEAD_LINES lines that are not empty. Once it has HEAD_CHARACTERS, FEWEST_HEAD_LINES are enough.
HEAD_LINES = 200
FEWEST_HEAD_LINES = 10
HEAD_CHARACTERS = 200_000
# The head is held in memory, with its empty lines.
MOST_EMPTY_LINES = 2_000_000
# Lines are counted in blocks of this many characters.
BLOCK_LENGTH = 1 << 20

# Lines that mark a matrix which is listed entry by entry. Such a list would pass for a table of samples.
REFUSAL_BY_MARK = {
    "%%MatrixMarket": "it is a Matrix Market file, which is read only if its name ends in .mtx",
    "# type: sparse": "it holds a sparse matrix as Octave's text; save it with -v7",
}


def read_text(file: IO[bytes], options: FileOptions) -> Floats:
    """Read the samples of a text file. The file must be seekable."""
    try:
        with TextIOWrapper(file, encoding=options.encoding) as stream:
            return _read_table(stream, options)
    except UnicodeError as error:
        raise _not_text_error(options) from error


def _read_table(stream: TextIO, options: FileOptions) -> Floats:
    try:
        layout = _find_layout(stream, options)
        stream.seek(0)
        _check_size(stream, layout)
        stream.seek(0)
        return _read_samples(stream, layout)
    except InputError as error:
        # Some binary files can be decoded. Advice on their rows and cells would mislead.
        stream.seek(0)
        if "\0" in stream.read(HEAD_CHARACTERS):
            raise _not_text_error(options) from error
        raise


def _not_text_error(options: FileOptions) -> InputError:
    return InputError(
        f"it is not {options.encoding.removesuffix('-sig')} text. The formats that are read are text (CSV, TSV), "
        ".npy, .npz, .mat and .mtx, and a packed file must end in .gz, .bz2, .xz or .zip. "
        f"For any other format, {PASS_AN_ARRAY}. "
        "For other text, set data.encoding=cp1252, data.encoding=utf-16 or the like"
    )


def _lines(stream: TextIO) -> Iterator[str]:
    """Yield the lines of a stream, within the limits on the length of a line and of the text."""
    characters = 0
    while line := stream.readline(MAX_LINE_LENGTH):
        characters += len(line)
        check_length(characters)
        if len(line) == MAX_LINE_LENGTH:
            raise InputError(f"a line passes the limit of {MAX_LINE_LENGTH:,} characters")
        yield line


def _find_layout(stream: TextIO, options: FileOptions) -> Layout:
    """Work out from the head of the file whatever the options leave open."""
    lines = _lines(stream)
    skipped = _skip(lines, options.skip_rows or 0)
    head = _read_head(lines)
    _refuse_list_of_entries(head)

    separator = options.separator_mark
    if separator is None:
        separator = find_separator(head)

    records = []
    for record in split_lines(head, separator, first_row=skipped + 1):
        check_shape(rows=1, columns=len(record.cells))
        line = head[record.row - skipped - 1]
        has_quoted_label = line.lstrip().startswith('"') and line.count('"') < 2 * record.extent
        records.append(record._replace(has_quoted_label=has_quoted_label))
    if not records:
        raise InputError(f"data.skip_rows={options.skip_rows} leaves no rows" if skipped else "it is empty")

    heading = find_heading(records, options)
    columns = Columns.without(heading.names, [*options.exclude, *heading.index_columns()])

    decimal = options.decimal_mark
    if decimal is None:
        decimal = find_decimal(heading.samples, columns, separator)
    return Layout(separator=separator, decimal=decimal, columns=columns, first_row=heading.samples[0].row)


def _refuse_list_of_entries(head: list[str]) -> None:
    for mark, refusal in REFUSAL_BY_MARK.items():
        if any(line.startswith(mark) for line in head):
            raise InputError(refusal)


def _skip(lines: Iterator[str], count: int) -> int:
    """Pass over up to `count` lines, and return how many there were. `islice` would refuse a huge count."""
    skipped = 0
    while skipped < count and next(lines, None) is not None:
        skipped += 1
    return skipped


def _read_head(lines: Iterator[str]) -> list[str]:
    """Take the lines from which the layout is judged. Empty ones are kept, so that rows keep their numbers."""
    head: list[str] = []
    filled_lines = 0
    characters = 0
    for line in lines:
        if len(head) - filled_lines > MOST_EMPTY_LINES:
            raise InputError(f"its first rows have over {MOST_EMPTY_LINES:,} empty lines; remove them")
        if line.strip():
            head.append(line)
            filled_lines += 1
        else:
            head.append("\n")
        characters += len(line)
        enough = HEAD_LINES if characters < HEAD_CHARACTERS else FEWEST_HEAD_LINES
        if filled_lines >= enough:
            break
    return head


def _check_size(stream: TextIO, layout: Layout) -> None:
    """Refuse a file that is too large, by counting its lines, which is far quicker than reading its numbers."""
    lines_above_samples = layout.first_row - 1
    lines = 0
    characters = 0
    while block := stream.read(BLOCK_LENGTH):
        lines += block.count("\n")
        characters += len(block)
        check_length(characters)
        check_shape(rows=lines - lines_above_samples, columns=layout.columns.width)


def _read_samples(stream: TextIO, layout: Layout) -> Floats:
    from_first_sample = islice(_lines(stream), layout.first_row - 1, None)
    lines = blank_comments(from_first_sample, layout)
    # An array of doubles grows in place, and NumPy takes it over without a copy.
    values = array.array("d")
    width = layout.columns.width
    for record in split_lines(lines, layout.separator, layout.first_row, strict=True):
        if len(record.cells) != width:
            _check_odd_width(record, layout)
        values.fromlist(_read_sample(record, layout))
    if not values:
        raise InputError(NO_ROWS)
    return np.frombuffer(values).reshape(-1, len(layout.columns.kept))


def _check_odd_width(record: Record, layout: Layout) -> None:
    """Refuse a row with too few cells, or with too many unless the extra ones are empty."""
    width = layout.columns.width
    count = len(record.cells)
    if count > width and record.extent <= width:
        return
    remedy = _first_row_remedy(layout) if record.row == layout.first_row else "Mend or remove it"
    raise InputError(f"row {record.row} has width {count}, but the table has width {width}. {remedy}")


def _read_sample(record: Record, layout: Layout) -> list[float]:
    """Return the numbers in the kept columns of a row, or refuse the first cell that is no finite number."""
    cells = record.cells
    kept = layout.columns.kept
    if len(cells) != len(kept):
        cells = [cells[column] for column in kept]
    try:
        numbers = to_numbers(cells, layout.decimal)
        if all(map(math.isfinite, numbers)):
            return numbers
    except ValueError:
        pass
    # The row is read at once for speed. Only a bad row is read again, cell by cell, to find the place.
    bad_column = next(column for column in kept if not _is_finite(record.cells[column], layout.decimal))
    raise _bad_cell_error(record, bad_column, layout)


def _is_finite(cell: str, decimal: str) -> bool:
    number = to_number(cell, decimal)
    return number is not None and math.isfinite(number)


def _bad_cell_error(record: Record, column: int, layout: Layout) -> InputError:
    """Build the error that says why a cell is no finite number, and what the user can do."""
    number = to_number(record.cells[column], layout.decimal)
    cell = record.cells[column].strip()
    remedy = mend_or_exclude(column)
    if number is not None:
        cause = "is NaN" if math.isnan(number) else "is infinite"
    elif is_number(cell):
        cause = f"holds {quoted(cell)}, but the decimal mark is {layout.decimal!r}"
        remedy = "Set data.decimal=point or data.decimal=comma, and use no thousands separators"
    elif is_grouped_number(cell):
        cause = f"holds {quoted(cell)}"
        remedy = "Save the file without thousands separators"
    else:
        cause = f"holds the text {quoted(cell)}" if cell else "is empty"
        may_be_no_sample = not layout.columns.have_names or record.count_numbers() == 0
        if record.row == layout.first_row and may_be_no_sample:
            remedy += f". {_first_row_remedy(layout)}"
    return layout.columns.cell_error(row=record.row, column=column, cause=cause, remedy=remedy)


def _first_row_remedy(layout: Layout) -> str:
    """The remedy for a bad first sample, which may really be a title, a header or a row of units."""
    skip = f"data.skip_rows={layout.first_row}"
    if layout.columns.have_names:
        return f"If the row is no sample, set {skip}"
    return f"If the row is no sample, set data.header=true or {skip}"
