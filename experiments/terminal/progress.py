"""Progress with the time left: a bar in a terminal, and a line now and then in a pipe."""

import time
from typing import Self

from rich import progress

from ..wording import duration
from .console import console, say

LINE_EVERY_SECONDS = 10


class ProgressBar:
    def __init__(self, label: str, total: float) -> None:
        self.total, self._label, self._screen = total, label, console(stderr=True)
        self._started = self._last_line = time.monotonic()
        self._done = self._fresh = 0.0
        columns = (
            progress.TextColumn(label),
            progress.BarColumn(),
            progress.TextColumn("{task.fields[state]}"),
        )
        self._bar = progress.Progress(
            *columns, console=self._screen, transient=True, disable=not self._screen.is_terminal
        )
        self._task = self._bar.add_task(label, total=total, state="starting")

    def __enter__(self) -> Self:
        self._bar.__enter__()
        return self

    def __exit__(self, *error: object) -> None:
        self._bar.__exit__(None, None, None)

    def advance(self, work: float, *, resumed: bool = False) -> None:
        """Work that a checkpoint had saved says nothing of the speed."""
        self._done, now = min(self._done + work, self.total), time.monotonic()
        self._fresh += 0 if resumed else work
        if self._fresh:
            left = (now - self._started) * (self.total - self._done) / self._fresh
            state = f"{self._done / self.total:.0%}, {duration(left)} left"
            self._bar.update(self._task, total=self.total, completed=self._done, state=state)
            if not self._screen.is_terminal and now - self._last_line >= LINE_EVERY_SECONDS:
                say(f"{self._label}: {state}", stderr=True)
                self._last_line = now
