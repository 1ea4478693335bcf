"""The memory that a simulation needs, and the memory that this process may still take."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import psutil

from krasulina_core.algorithms.batched import BatchRule
from krasulina_core.errors import Halted, InputError
from krasulina_core.simulation.advance import LOGGED_PER_SCALE
from krasulina_core.simulation.problem import Problem

from ..wording import number

BYTES_PER_NUMBER = 8
# At its peak a run holds about so many copies of the trials' states, and so many arrays of the size of each
# metric's logged values.
STATE_COPIES = 4
LOGGED_COPIES = 12
# Making the d × d matrix for a `BatchRule` takes about so many of its size.
MATRIX_COPIES = 6

# Linux lists the control groups of this process in the first, and keeps their limits under the second.
OWN_CGROUPS = Path("/proc/self/cgroup")
CGROUPS = Path("/sys/fs/cgroup")


class FreeMemory(NamedTuple):
    """What is left under one limit."""

    bytes: int
    where: str  # the limit, as the end of the sentence "… GB are free …"


def require_memory(
    trials: int, state: int, steps: int | None, metrics: int = 1, keys: str = "trials"
) -> None:
    """Refuse at once a simulation that cannot fit in memory.

    `state` counts the numbers that one trial keeps, and `metrics` the metrics that are logged. `steps` is None if
    it is not known yet. The message blames the config keys `keys`.
    """
    logged_steps = 2 * LOGGED_PER_SCALE
    if steps:
        logged_steps = min(logged_steps, steps + 1)
    numbers_per_trial = STATE_COPIES * state + LOGGED_COPIES * metrics * logged_steps
    needed = BYTES_PER_NUMBER * trials * numbers_per_trial
    free = min(_free_under_each_limit())
    if needed > free.bytes:
        raise InputError(
            f"{keys}: {trials:,} trials that keep {state:,} numbers each need about {_gigabytes(needed)} GB "
            f"of memory, and {_gigabytes(max(free.bytes, 0))} GB are free {free.where}. "
            "Use fewer trials, or a smaller data.d or data.k"
        )


def require_memory_for_a_batch(problem: Problem) -> None:
    """Refuse at once a problem in which one trial's batch cannot fit in memory."""
    numbers = problem.way.entries_held(problem.start.rows) if problem.batched else 0
    if isinstance(problem.rule, BatchRule):
        numbers += MATRIX_COPIES * problem.dim**2
    needed = BYTES_PER_NUMBER * numbers
    free = min(_free_under_each_limit())
    if needed > free.bytes:
        raise InputError(
            f"data.d: a batch's covariance in {problem.dim:,} dimensions needs about {_gigabytes(needed)} GB of "
            f"memory, and {_gigabytes(max(free.bytes, 0))} GB are free {free.where}. Use a smaller data.d"
        )


def _gigabytes(size: int) -> str:
    return number(size / 1e9, 2)


@contextmanager
def within_memory() -> Iterator[None]:
    """Turn a `MemoryError` into `Halted`. `require_memory` only estimates, and other programs take memory too."""
    try:
        yield
    except MemoryError:
        raise Halted("memory ran out. Allow more, or use fewer workers or trials") from None


def _free_under_each_limit() -> Iterator[FreeMemory]:
    yield FreeMemory(psutil.virtual_memory().available, "on this machine")
    if not psutil.LINUX:
        return
    process = psutil.Process()
    used = process.memory_info()

    address_space_limit, _ = process.rlimit(psutil.RLIMIT_AS)
    if address_space_limit != psutil.RLIM_INFINITY:
        yield FreeMemory(address_space_limit - used.vms, "under ulimit -v")
    data_limit, _ = process.rlimit(psutil.RLIMIT_DATA)
    if data_limit != psutil.RLIM_INFINITY:
        yield FreeMemory(data_limit - used.data, "under ulimit -d")

    # A control group's own count of its use would not do, as it includes cached files that the system can drop.
    for limit in _cgroup_limits():
        yield FreeMemory(limit - used.rss, "in this container or job")


def _cgroup_limits() -> Iterator[int]:
    """The limits in bytes of this process's control group, and of the groups above it."""
    if not OWN_CGROUPS.exists():
        return
    for line in OWN_CGROUPS.read_text().splitlines():
        # Version 1 of Linux's interface has a line for each set of controllers. Version 2 has one, and names none.
        _, controllers, path = line.split(":", 2)
        if not controllers:
            file_name = "memory.max"
        elif "memory" in controllers.split(","):
            file_name = "memory.limit_in_bytes"
        else:
            continue
        own_group = PurePosixPath(path.lstrip("/"))
        for group in (own_group, *own_group.parents):
            # A container sees only some of these groups, and a group with no limit says "max".
            with suppress(OSError, ValueError):
                yield int((CGROUPS / controllers / group / file_name).read_text())
