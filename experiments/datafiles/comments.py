"""Pass over the `#` comments among and below the samples of a text file.

A sample may begin with a "#" too: in its label, or in a spreadsheet's error such as #DIV/0!. It is never dropped.
"""

import logging
from collections.abc import Iterable, Iterator

from krasulina_core.errors import InputError

from .cells import MISSING_VALUE, Layout, Record, is_number, split_lines

logger = logging.getLogger(__name__)


def blank_comments(lines: Iterable[str], layout: Layout) -> Iterator[str]:
    """Yield the lines from the first sample on, with an empty one for each comment, so that rows keep their numbers."""
    is_inside_quotes = False
    follows_empty_line = False
    new_title_row = None  # the row of a comment that follows an empty line
    has_warned = False
    for row, line in enumerate(lines, layout.first_row):
        text = line.strip()
        if text.startswith("#") and not is_inside_quotes:
            record = next(split_lines([text], layout.separator, row))
            if _is_comment(record, layout):
                if follows_empty_line and new_title_row is None:
                    new_title_row = row
                yield "\n"
                continue
            if 0 not in layout.columns.kept and not has_warned:
                logger.warning("Row %d of the data begins with #, but is read as a sample with a label.", row)
                has_warned = True

        # Octave and gnuplot set off one matrix from the next in this way.
        if new_title_row is not None and text.strip(layout.separator):
            raise InputError(
                f"row {new_title_row} is a comment after an empty line, so the rows below it may be another table. "
                "Remove that table, or the empty line if they are samples too"
            )
        follows_empty_line = not text
        if text.count('"') % 2 == 1:
            is_inside_quotes = not is_inside_quotes
        yield line


def _is_comment(record: Record, layout: Layout) -> bool:
    """Whether a row that begins with "#" is a comment, and no sample."""
    if not record.looks_like_comment:
        return False
    columns = layout.columns
    if not record.extent <= columns.width <= len(record.cells):
        return True
    others = [record.cells[column].strip() for column in columns.kept if column > 0]
    filled = [cell for cell in others if cell]
    if not filled or not all(is_number(cell) or MISSING_VALUE.fullmatch(cell) for cell in filled):
        return True

    # The rest of the row is that of a sample, so its first cell decides.
    after_sign = record.cells[0].removeprefix("#")
    if 0 not in columns.kept:
        return not after_sign and layout.separator == " "
    # "# mean" is a remark and "#1.5" a sample that was put aside, but "#####" and "#NV" are damaged values.
    return not after_sign or after_sign.startswith(" ") or is_number(after_sign)
