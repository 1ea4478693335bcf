"""Timing several implementations fairly on a shared machine, and printing the results as Markdown tables."""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import NamedTuple

ROUNDS = 7
# Each timed call is made to last about this long.
SECONDS = 0.1
FEWEST_STEPS = 64
# On the way there, the number of steps grows by at most this factor at a time.
LARGEST_GROWTH = 64

# An implementation to be timed. It takes so many steps in each of its trials, and returns the number of trial-steps.
Contender = Callable[[int], int]


class _Timing(NamedTuple):
    cpu_seconds: float
    trial_steps: int


def seconds_of(work: Callable[[], object]) -> float:
    """The wall time of a call."""
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def race(
    contenders: Mapping[str, Contender], rounds: int = ROUNDS, *, brief: bool = False
) -> dict[str, float]:
    """Each contender's CPU nanoseconds per trial-step, in its best round.

    The contenders take turns, so that a busy spell meets them all. A `brief` race takes only the fewest steps.
    """
    steps = {}
    for name, contender in contenders.items():
        steps[name] = FEWEST_STEPS if brief else _enough_steps(contender)
    best = dict.fromkeys(contenders, float("inf"))
    for _ in range(rounds):
        for name, contender in contenders.items():
            timing = _timed(contender, steps[name])
            best[name] = min(best[name], 1e9 * timing.cpu_seconds / timing.trial_steps)
    return best


def _timed(contender: Contender, steps: int) -> _Timing:
    started = time.process_time()
    trial_steps = contender(steps)
    return _Timing(time.process_time() - started, trial_steps)


def _enough_steps(contender: Contender) -> int:
    """A number of steps that takes the contender at least half of `SECONDS`."""
    steps = FEWEST_STEPS
    while True:
        # The better of two, since the first call may compile; JAX does so for each number of steps.
        seconds = min(_timed(contender, steps).cpu_seconds for _ in range(2))
        if seconds >= SECONDS / 2:
            return steps
        steps *= min(round(SECONDS / seconds), LARGEST_GROWTH)


@contextmanager
def one_core() -> Iterator[None]:
    """Pin the process to one core, which is the only limit on threads that JAX heeds."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def three_digits(value: float) -> str:
    """The value to three significant digits, written out in full, as in 12,300."""
    rounded = float(f"{value:.3g}")
    return f"{rounded:,.10g}"


def print_table(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Print a Markdown table."""
    rule = ["---"] * len(headers)
    for cells in chain([headers, rule], rows):
        print(f"| {' | '.join(cells)} |", flush=True)


def rows_of(columns: Sequence[Mapping[str, float]]) -> list[list[str]]:
    """The rows of a table with a column for each race: a contender's name, and then its time in each."""
    rows = []
    for name in columns[0]:
        rows.append([name, *(three_digits(times[name]) for times in columns)])
    return rows
