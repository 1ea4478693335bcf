"""Timing, and tables in Markdown."""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

ROUNDS = 7
SECONDS = 0.1
FEWEST_STEPS = 64

# It takes the given number of steps in each of its trials, and returns the number of trial-steps.
Contender = Callable[[int], int]


def seconds_of(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def race(
    contenders: Mapping[str, Contender], rounds: int = ROUNDS, *, brief: bool = False
) -> dict[str, float]:
    """CPU nanoseconds per trial-step, at best. The contenders take turns, so that a busy spell meets them all."""
    steps = {
        name: FEWEST_STEPS if brief else _enough_steps(contender) for name, contender in contenders.items()
    }
    best = dict.fromkeys(contenders, float("inf"))
    for _ in range(rounds):
        for name, contender in contenders.items():
            seconds, taken = _timed(contender, steps[name])
            best[name] = min(best[name], 1e9 * seconds / taken)
    return best


def _timed(contender: Contender, steps: int) -> tuple[float, int]:
    started = time.process_time()
    taken = contender(steps)
    return time.process_time() - started, taken


def _enough_steps(contender: Contender) -> int:
    steps = FEWEST_STEPS
    # The better of two, since the first call may compile; JAX does so for each number of steps.
    while (seconds := min(_timed(contender, steps)[0] for _ in range(2))) < SECONDS / 2:
        steps *= min(round(SECONDS / seconds), 64)
    return steps


@contextmanager
def one_core() -> Iterator[None]:
    """JAX heeds no limit on threads but this one."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def figure(value: float) -> str:
    """To three digits."""
    return f"{float(f'{value:.3g}'):,.10g}"


def print_table(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    for cells in [headers, ["---"] * len(headers), *rows]:
        print(f"| {' | '.join(cells)} |", flush=True)
