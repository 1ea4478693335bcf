"""Printing lines and tables. Nothing is read as Rich's markup, so a user's text is shown as it was written."""

import os
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

# In a pipe or a log there is no screen to fit, and wrapped rows would be harder to search.
PIPE_WIDTH = 200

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


def show_table(headers: Sequence[str], rows: Iterable[Sequence[Cell]], whole: Sequence[str] = ()) -> None:
    """Print a table and a blank line, or nothing if there are no rows. Columns named in `whole` are never wrapped."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for header in headers:
        table.add_column(header, no_wrap=header in whole, overflow="fold")
    for row in rows:
        cells = [Text(cell) if isinstance(cell, str) else cell for cell in row]
        table.add_row(*cells)
    if table.rows:
        console().print(table, "")
