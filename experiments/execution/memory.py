"""The memory that a simulation needs, and the memory that this process may still take."""

import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath

import psutil

from krasulina_core.errors import Halted, InputError
from krasulina_core.simulation.advance import LOGGED_PER_SCALE

from ..wording import number

OWN_CGROUPS, CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def require_memory(
    trials: int, state: int, steps: int | None, metrics: int = 1, keys: str = "trials"
) -> None:
    """Refuse at once what cannot fit. `state` counts the numbers that a trial keeps.

    A run holds a few copies of the states, and for each metric a dozen arrays of its logged values.
    """
    logged = min((steps or math.inf) + 1, 2 * LOGGED_PER_SCALE)
    needed, (free, source) = 8 * trials * (4 * state + 12 * metrics * logged), min(_free_bytes())
    if needed > free:
        raise InputError(
            f"{keys}: {trials:,} trials that keep {state:,} numbers each need about {number(needed / 1e9, 2)} GB "
            f"of memory, and {number(max(free, 0) / 1e9, 2)} GB are free {source}. "
            "Use fewer trials, or a smaller data.d or data.k"
        )


@contextmanager
def within_memory() -> Iterator[None]:
    """`require_memory` is an estimate, and others may take memory during a run."""
    try:
        yield
    except MemoryError:
        raise Halted("memory ran out. Allow more, or use fewer workers or trials") from None


def _free_bytes() -> Iterator[tuple[int, str]]:
    """Under each limit that there is."""
    yield psutil.virtual_memory().available, "on this machine"
    if not psutil.LINUX:
        return
    process = psutil.Process()
    used = process.memory_info()
    for kind, taken, flag in (psutil.RLIMIT_AS, used.vms, "-v"), (psutil.RLIMIT_DATA, used.data, "-d"):
        if (limit := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
            yield limit - taken, f"under ulimit {flag}"
    # Not the group's own count of its use, which includes cached files that the system would drop.
    for limit in _cgroup_limits():
        yield limit - used.rss, "in this container or job"


def _cgroup_limits() -> Iterator[int]:
    """Those of this process's control group and of the groups above it, in either version of Linux's interface."""
    for line in OWN_CGROUPS.read_text().splitlines() if OWN_CGROUPS.exists() else []:
        _, controllers, path = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        group = PurePosixPath(path.lstrip("/"))
        name = "memory.limit_in_bytes" if controllers else "memory.max"
        for each in group, *group.parents:
            # A container sees only some of these groups, and one with no limit says "max".
            with suppress(OSError, ValueError):
                yield int((CGROUPS / controllers / each / name).read_text())
