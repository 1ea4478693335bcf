"""The progress of a run, with the time left: a bar in a terminal or a notebook, and a line now and then in a pipe."""

import time
from html import escape
from typing import Any, Self

from rich import progress
from rich.console import Console

from ..wording import duration
from .console import console, say

LINE_EVERY_SECONDS = 10
# The time left is shown once the speed has been timed for so long.
LEAST_TIMED_SECONDS = 3
# A notebook's bar is first shown after so long, so that a loop of quick runs leaves none. It is redrawn as often.
REDRAW_SECONDS = 0.5


class ProgressBar:
    """Shows how much of a run's work is done, for as long as its `with` block lasts.

    Work is counted in estimated seconds of one core. The engine raises `total` when it finds more work to do. The
    time left comes from the speed so far, so it is right even if all the estimates are off by one factor.
    """

    def __init__(self, label: str, total: float) -> None:
        self.total = total
        self._done = 0.0
        # The speed is timed from the end of the first piece of work, which may have had to wait for the compiler.
        self._timed_from: float | None = None
        self._timed_work = 0.0
        self._started_at = time.monotonic()
        self._view = _view_for(label)

    def __enter__(self) -> Self:
        self._view.open()
        return self

    def __exit__(self, error_type: type[BaseException] | None, *details: object) -> None:
        if error_type:
            self._view.close("stopped", finished=False)
        else:
            self._view.close(f"done in {duration(time.monotonic() - self._started_at)}", finished=True)

    def advance(self, work: float, *, resumed: bool = False) -> None:
        """Count more work as done. It is `resumed` if it was read from a checkpoint."""
        self._done = min(self._done + work, self.total)
        if resumed:
            return
        if self._timed_from is None:
            self._timed_from = time.monotonic()
        else:
            self._timed_work += work
        share = self._done / self.total if self.total else 1.0
        self._view.show(share, self._state(share, time.monotonic() - self._timed_from))

    def _state(self, share: float, timed_seconds: float) -> str:
        # A search may go on well after its planned work, to follow up what it has found.
        if share >= 1:
            return "finishing"
        if timed_seconds < LEAST_TIMED_SECONDS or not self._timed_work:
            return f"{share:.0%}"
        seconds_left = timed_seconds * (self.total - self._done) / self._timed_work
        return f"{share:.0%}, {duration(seconds_left)} left"


class _View:
    """A place where progress is shown. `share` is the share of the work that is done, and `state` says it in words."""

    def open(self) -> None:
        pass

    def show(self, share: float, state: str) -> None:
        pass

    def close(self, state: str, *, finished: bool) -> None:
        pass


def _view_for(label: str) -> _View:
    if Console().is_jupyter:
        return _InNotebook(label)
    return _InTerminal(label) if console(stderr=True).is_terminal else _InPipe(label)


class _InTerminal(_View):
    """A bar on standard error, which goes away at the end."""

    def __init__(self, label: str) -> None:
        self._bar = progress.Progress(
            progress.TextColumn(label),
            progress.BarColumn(),
            progress.TextColumn("{task.fields[state]}"),
            console=console(stderr=True),
            transient=True,
        )
        self._task = self._bar.add_task(label, total=1, state="starting")

    def open(self) -> None:
        self._bar.start()

    def show(self, share: float, state: str) -> None:
        self._bar.update(self._task, completed=share, state=state)

    def close(self, state: str, *, finished: bool) -> None:
        self._bar.stop()


class _InPipe(_View):
    """A line on standard error now and then."""

    def __init__(self, label: str) -> None:
        self._label = label
        self._shown_at = time.monotonic()

    def show(self, share: float, state: str) -> None:
        if time.monotonic() - self._shown_at >= LINE_EVERY_SECONDS:
            say(f"{self._label}: {state}", stderr=True)
            self._shown_at = time.monotonic()


class _InNotebook(_View):
    """One output of the cell, redrawn in place. It is plain HTML, and so needs no widgets."""

    def __init__(self, label: str) -> None:
        self._label = label
        self._shown_at = time.monotonic()
        self._output: Any = None

    def show(self, share: float, state: str) -> None:
        if time.monotonic() - self._shown_at >= REDRAW_SECONDS:
            self._draw(share, state)

    def close(self, state: str, *, finished: bool) -> None:
        if self._output is not None:
            self._draw(1 if finished else 0, state)

    def _draw(self, share: float, state: str) -> None:
        from IPython.display import display

        text = f"{self._label}: {state}"
        forms = {"text/plain": text, "text/html": f'<progress value="{share:.3f}"></progress> {escape(text)}'}
        if self._output is None:
            self._output = display(forms, raw=True, display_id=True)  # type: ignore[no-untyped-call]
        else:
            self._output.update(forms, raw=True)
        self._shown_at = time.monotonic()
