"""CSV, TSV and the like: the first rows settle the layout, and every later row is held to it."""

import array
import math
from collections.abc import Iterator
from dataclasses import dataclass
from io import TextIOWrapper
from itertools import islice
from typing import IO, TextIO

import numpy as np

from krasulina_core.arrays import Floats
from krasulina_core.errors import InputError

from .cells import Record, is_grouped, is_number, records, to_number, to_numbers
from .columns import Columns, quoted
from .heading import find_heading
from .limits import MAX_LINE_LENGTH, check_length, check_shape
from .marks import find_decimal, find_separator
from .options import FileOptions

# The layout is judged from this many lines, or from as few as FEWEST_HEAD_LINES if they are long.
HEAD_LINES, FEWEST_HEAD_LINES, HEAD_CHARACTERS = 200, 10, 200_000
MOST_EMPTY_LINES = 2_000_000


@dataclass(frozen=True)
class Layout:
    separator: str
    decimal: str
    columns: Columns
    first_row: int  # of the samples


def read_text(file: IO[bytes], options: FileOptions) -> Floats:
    try:
        with TextIOWrapper(file, encoding=options.encoding) as stream:
            layout = _find_layout(_lines(stream), options)
            stream.seek(0)
            _check_size(stream, layout)
            stream.seek(0)
            lines = islice(_lines(stream), layout.first_row - 1, None)
            values = array.array("d")
            for record in records(lines, layout.separator, layout.first_row, strict=True):
                values.fromlist(_sample(record, layout))
    except UnicodeError as error:
        raise InputError(
            f"it is not {options.encoding.removesuffix('-sig')} text. Name its encoding, such as "
            "data.encoding=cp1252 or data.encoding=utf-16, or save it as CSV, TSV, NPY or NPZ"
        ) from error
    return np.frombuffer(values).reshape(-1, len(layout.columns.kept))


def _lines(stream: TextIO) -> Iterator[str]:
    characters = 0
    while line := stream.readline(MAX_LINE_LENGTH):
        check_length(characters := characters + len(line))
        if len(line) == MAX_LINE_LENGTH:
            raise InputError(f"a line passes the limit of {MAX_LINE_LENGTH:,} characters")
        yield line


def _head(lines: Iterator[str]) -> list[str]:
    head: list[str] = []
    filled = characters = 0
    for line in lines:
        if len(head) - filled > MOST_EMPTY_LINES:
            raise InputError(f"its first rows have over {MOST_EMPTY_LINES:,} empty lines; remove them")
        head.append(line if line.strip() else "\n")
        filled, characters = filled + bool(line.strip()), characters + len(line)
        if filled >= (HEAD_LINES if characters < HEAD_CHARACTERS else FEWEST_HEAD_LINES):
            break
    return head


def _find_layout(lines: Iterator[str], options: FileOptions) -> Layout:
    skipped = sum(1 for _ in zip(range(options.skip_rows or 0), lines, strict=False))
    head = _head(lines)
    separator = options.separator_mark or find_separator(head)
    first_records = []
    for record in records(head, separator, skipped + 1):
        check_shape(1, len(record.cells))
        first_records.append(record)
    if not first_records:
        raise InputError(f"data.skip_rows={options.skip_rows} leaves no rows" if skipped else "it is empty")

    heading = find_heading(first_records, options)
    columns = Columns.without(heading.names, [*options.exclude, *heading.index_columns()])
    decimal = options.decimal_mark or find_decimal(heading.body, columns, separator)
    return Layout(separator, decimal, columns, heading.body[0].row)


def _check_size(stream: TextIO, layout: Layout) -> None:
    """Counting lines is far quicker than reading numbers, so a file that is too large is refused early."""
    rows, characters = 1 - layout.first_row, 0
    while block := stream.read(1 << 20):
        rows, characters = rows + block.count("\n"), characters + len(block)
        check_length(characters)
        check_shape(rows, len(layout.columns.names))


def _sample(record: Record, layout: Layout) -> list[float]:
    cells, width, kept = record.cells, len(layout.columns.names), layout.columns.kept
    if len(cells) != width and (len(cells) < width or record.extent > width):
        remedy = _first_row_remedy(record, layout) if record.row == layout.first_row else "Mend or remove it"
        raise InputError(
            f"row {record.row} has width {len(cells)}, but the table has width {width}. {remedy}"
        )
    try:
        numbers = to_numbers(cells if len(cells) == len(kept) else [cells[j] for j in kept], layout.decimal)
        if all(map(math.isfinite, numbers)):
            return numbers
    except ValueError:
        pass
    raise next(_faults(record, layout))


def _faults(record: Record, layout: Layout) -> Iterator[InputError]:
    for column in layout.columns.kept:
        cell = record.cells[column].strip()
        number = to_number(record.cells[column], layout.decimal)
        if number is not None and math.isfinite(number):
            continue
        remedy = f"Mend it, or leave the column out with data.exclude=[{column + 1}]"
        if number is not None:
            cause = "is NaN" if math.isnan(number) else "is infinite"
        elif is_number(cell):
            cause = f"holds {quoted(cell)}, but the decimal mark is {layout.decimal!r}"
            remedy = "Set data.decimal=point or data.decimal=comma, and use no thousands separators"
        elif is_grouped(cell):
            cause, remedy = f"holds {quoted(cell)}", "Save the file without thousands separators"
        else:
            cause = f"holds the text {quoted(cell)}" if cell else "is empty"
            could_be_heading = not any(layout.columns.names) or not record.count_numbers()
            if record.row == layout.first_row and could_be_heading:
                remedy += f". {_first_row_remedy(record, layout)}"
        yield layout.columns.fault(record.row, column, cause, remedy)


def _first_row_remedy(record: Record, layout: Layout) -> str:
    as_header = "" if any(layout.columns.names) else "data.header=true or "
    return f"If the row is no sample, set {as_header}data.skip_rows={record.row}"
