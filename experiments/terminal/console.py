"""Printing. Nothing is read as markup, so users' text stays text."""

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


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """A reader such as `head` has left. The runs go on without output, and keep their exit status."""
        with Path(os.devnull).open("w") as nowhere:
            os.dup2(nowhere.fileno(), self.file.fileno())


def console(*, stderr: bool = False) -> Console:
    stream = sys.stderr if stderr else sys.stdout
    width = None if stream.isatty() else PIPE_WIDTH
    return _Console(
        stderr=stderr, width=width, markup=False, emoji=False, highlight=False, force_jupyter=False
    )


def say(text: str = "", style: str = "", *, stderr: bool = False) -> None:
    console(stderr=stderr).print(text, style=style, soft_wrap=True)


def show_table(
    headers: Sequence[str], rows: Iterable[Sequence[str | Text]], whole: Sequence[str] = ()
) -> None:
    """Columns named in `whole` are never wrapped."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for header in headers:
        table.add_column(header, no_wrap=header in whole, overflow="fold")
    for row in rows:
        table.add_row(*(Text(cell) if isinstance(cell, str) else cell for cell in row))
    if table.rows:
        console().print(table, "")
