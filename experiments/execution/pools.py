"""What a pool of workers is, and the two pools on this machine: threads and processes."""

import os
import shutil
import signal
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Protocol

import cloudpickle
import psutil

from krasulina_core.errors import Halted

# The environment of a worker process. With one thread for BLAS, no number depends on the cores.
ONE_BLAS_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
# How often a worker process checks that its parent is alive.
PARENT_CHECK_SECONDS = 0.2


class Pool(Protocol):
    """`size` workers. A task is a function, a value that it shares with other tasks, and arguments of its own."""

    size: int

    def share(self, value: Any) -> Any:
        """A handle on a value that many tasks need, and that may be large. It is valid until the next `share`."""

    def submit(self, function: Callable[..., Any], handle: Any, *args: Any) -> Future[Any]:
        """Call `function(shared value, *args)` on a worker."""

    def close(self) -> None:
        """Stop the workers, dropping what they have not finished."""


def usable_cores() -> int:
    """The cores that this process may use, within its affinity and its container's quota."""
    from loky import cpu_count

    return int(cpu_count())


class Threads:
    """A `Pool` for the compiled kernels, which release the GIL. A shared value is its own handle."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._executor = ThreadPoolExecutor(size)

    def share(self, value: Any) -> Any:
        return value

    def submit(self, function: Callable[..., Any], handle: Any, *args: Any) -> Future[Any]:
        return self._executor.submit(function, handle, *args)

    def close(self) -> None:
        self._executor.shutdown(cancel_futures=True)


class Processes:
    """A `Pool` for Python code. A shared value goes through a temporary file, which each worker reads once."""

    def __init__(self, size: int) -> None:
        from loky import ProcessPoolExecutor

        self.size = size
        self._folder = TemporaryDirectory(prefix="krasulina-")
        self._values_shared = 0
        self._executor = ProcessPoolExecutor(
            size, initializer=_start_worker, initargs=(os.getpid(), self._folder.name), env=ONE_BLAS_THREAD
        )

    def share(self, value: Any) -> Path:
        self._latest_file.unlink(missing_ok=True)
        # Each value gets a new file name, since workers cache what they have read by its path.
        self._values_shared += 1
        path = self._latest_file
        try:
            with path.open("wb") as file:
                cloudpickle.dump(value, file)
        except OSError as error:
            raise Halted(f"cannot write {path}: {error.strerror}. Set TMPDIR to a folder with room") from None
        return path

    @property
    def _latest_file(self) -> Path:
        return Path(self._folder.name, str(self._values_shared))

    def submit(self, function: Callable[..., Any], handle: Path, *args: Any) -> Future[Any]:
        future: Future[Any] = self._executor.submit(_call_with_shared, function, handle, *args)
        return future

    def close(self) -> None:
        self._executor.shutdown(kill_workers=True)
        self._folder.cleanup()


# ---- In a worker process


def _start_worker(parent_id: int, folder: str) -> None:
    """Leave Ctrl-C to the parent, and do not outlive the parent, even if it is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def exit_with_parent() -> None:
        # A process whose parent has died is given another.
        while psutil.Process().ppid() == parent_id:
            time.sleep(PARENT_CHECK_SECONDS)
        shutil.rmtree(folder, ignore_errors=True)
        os._exit(1)

    threading.Thread(target=exit_with_parent, daemon=True).start()


def _call_with_shared(function: Callable[..., Any], path: Path, *args: Any) -> Any:
    return function(_read_shared(path), *args)


@lru_cache(maxsize=1)
def _read_shared(path: Path) -> Any:
    with path.open("rb") as file:
        return cloudpickle.load(file)
