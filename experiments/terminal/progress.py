"""Progress with the time left: a bar in a terminal, and a line now and then in a pipe."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.progress import BarColumn, Progress, TextColumn

from ..wording import duration
from .console import console, say

LINE_EVERY_SECONDS = 10


@contextmanager
def progress(label: str, total: float) -> Iterator[Callable[[float, bool], None]]:
    """Yields `report(work, resumed)`. Work that a checkpoint had saved says nothing of the speed."""
    screen = console(stderr=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TextColumn("{task.fields[state]}")
    started = last_line = time.monotonic()
    done = fresh = 0.0

    def report(work: float, resumed: bool) -> None:
        nonlocal done, fresh, last_line
        done, fresh, now = min(done + work, total), fresh + (0 if resumed else work), time.monotonic()
        if fresh:
            state = f"{done / total:.0%}, {duration((now - started) * (total - done) / fresh)} left"
            bar.update(task, completed=done, state=state)
            if not screen.is_terminal and now - last_line >= LINE_EVERY_SECONDS:
                say(f"{label}: {state}", stderr=True)
                last_line = now

    with Progress(*columns, console=screen, transient=True, disable=not screen.is_terminal) as bar:
        task = bar.add_task(label, total=total, state="starting")
        yield report
