"""The progress of a run, with the time left: a bar in a terminal, and a line now and then in a pipe."""

import time
from typing import Self

from rich import progress

from ..wording import duration
from .console import console, say

LINE_EVERY_SECONDS = 10


class ProgressBar:
    """Shows on standard error how much of a run's work is done, for as long as its `with` block lasts.

    Work is counted in estimated seconds of one core. The engine raises `total` when it finds more work to do. The
    time left comes from the speed so far, so it is right even if all the estimates are off by one factor.
    """

    def __init__(self, label: str, total: float) -> None:
        self.total = total
        self._label = label
        self._done = 0.0
        # Work that a checkpoint had saved says nothing of the speed, and is not counted here.
        self._done_since_start = 0.0
        self._started_at = time.monotonic()
        self._last_line_at = self._started_at

        self._screen = console(stderr=True)
        self._bar = progress.Progress(
            progress.TextColumn(label),
            progress.BarColumn(),
            progress.TextColumn("{task.fields[state]}"),
            console=self._screen,
            transient=True,
            disable=not self._screen.is_terminal,
        )
        self._task = self._bar.add_task(label, total=total, state="starting")

    def __enter__(self) -> Self:
        self._bar.__enter__()
        return self

    def __exit__(self, *error: object) -> None:
        self._bar.__exit__(None, None, None)

    def advance(self, work: float, *, resumed: bool = False) -> None:
        """Count more work as done. It is `resumed` if it was read from a checkpoint."""
        self._done = min(self._done + work, self.total)
        if not resumed:
            self._done_since_start += work
        if self._done_since_start:
            self._show()

    def _show(self) -> None:
        now = time.monotonic()
        elapsed = now - self._started_at
        seconds_left = elapsed * (self.total - self._done) / self._done_since_start
        state = f"{self._done / self.total:.0%}, {duration(seconds_left)} left"

        self._bar.update(self._task, total=self.total, completed=self._done, state=state)
        if not self._screen.is_terminal and now - self._last_line_at >= LINE_EVERY_SECONDS:
            say(f"{self._label}: {state}", stderr=True)
            self._last_line_at = now
