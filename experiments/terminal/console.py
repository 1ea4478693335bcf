"""Printing lines and tables. Nothing is read as Rich's markup, so a user's text is shown as it was written."""

import io
import os
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from ..paragraphs import lines_of

# The width of a table in a pipe, a log or a notebook, where there is no screen to fit, and the most for a paragraph.
PIPE_WIDTH = 100
# A column is never kept whole if it would take more than this, since the others would have no room.
WIDEST_WHOLE_COLUMN = 40

Cell = str | Text


class _Console(Console):
    """A console that outlives its reader. Rich's own would end the process."""

    def on_broken_pipe(self) -> None:
        """Discard further output once a reader such as `head` has left. The runs go on, and keep their exit status."""
        with Path(os.devnull).open("w") as nowhere:
            os.dup2(nowhere.fileno(), self.file.fileno())


def console(*, stderr: bool = False) -> Console:
    """A console on standard output or standard error. It is made anew each time, as either may be redirected."""
    stream = sys.stderr if stderr else sys.stdout
    width = None if stream.isatty() else PIPE_WIDTH
    return _Console(
        stderr=stderr, width=width, markup=False, emoji=False, highlight=False, force_jupyter=False
    )


def say(text: str = "", style: str = "", *, stderr: bool = False) -> None:
    """Print text in one of Rich's styles. No line break is added to it, so a command or a path can be copied."""
    console(stderr=stderr).print(text, style=style, soft_wrap=True)


def paragraph_width() -> int:
    """That of the screen, unless lines so long would be hard to read."""
    return min(console().width, PIPE_WIDTH)


def say_paragraph(text: str, style: str = "", *, indent: str = "", hanging: str | None = None) -> None:
    """Print text in lines that fit. The first begins with `indent`, and the others with `hanging` if it is given."""
    lines = lines_of(text, paragraph_width(), indent=indent, hanging=indent if hanging is None else hanging)
    say("\n".join(lines), style)


def show_table(headers: Sequence[str], rows: Iterable[Sequence[Cell]], whole: Sequence[str] = ()) -> None:
    """Print a table and a blank line, or nothing if there are no rows. Columns named in `whole` are not wrapped."""
    table = _table(headers, rows, whole)
    if not table.rows:
        return
    if console().is_terminal:
        console().print(table, "")
    else:
        say(f"{_as_text(table)}\n")


def table_as_text(headers: Sequence[str], rows: Iterable[Sequence[Cell]], whole: Sequence[str] = ()) -> str:
    """The table that `show_table` prints into a pipe."""
    return _as_text(_table(headers, rows, whole))


def _table(headers: Sequence[str], rows: Iterable[Sequence[Cell]], whole: Sequence[str]) -> Table:
    texts = [[Text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows]
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for place, header in enumerate(headers):
        widest = max((len(line) for row in texts for line in row[place].plain.splitlines()), default=0)
        table.add_column(header, no_wrap=header in whole and widest <= WIDEST_WHOLE_COLUMN, overflow="fold")
    for row in texts:
        table.add_row(*row)
    return table


def _as_text(table: Table) -> str:
    text = io.StringIO()
    Console(file=text, width=PIPE_WIDTH, color_system=None, markup=False, force_jupyter=False).print(table)
    return "\n".join(line.rstrip() for line in text.getvalue().splitlines())
