"""Workers on this machine. Every pool takes the same tasks: a function, a shared object and arguments."""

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

ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")


class Pool(Protocol):
    size: int

    def share(self, value: Any) -> Any:
        """A handle on a value that many tasks need, and that may be large."""

    def submit(self, function: Callable[..., Any], handle: Any, *args: Any) -> Future[Any]:
        """Call `function(shared value, *args)` on a worker."""

    def close(self) -> None:
        """Stop the workers, dropping what they have not finished."""


def usable_cores() -> int:
    """Within this process's affinity and its container's quota."""
    from loky import cpu_count

    return int(cpu_count())


class Threads:
    """For the kernels, which release the GIL."""

    def __init__(self, size: int) -> None:
        self.size, self._executor = size, ThreadPoolExecutor(size)

    def share(self, value: Any) -> Any:
        return value

    def submit(self, function: Callable[..., Any], handle: Any, *args: Any) -> Future[Any]:
        return self._executor.submit(function, handle, *args)

    def close(self) -> None:
        self._executor.shutdown(cancel_futures=True)


class Processes:
    """For Python code. A shared value goes through a file, so that each worker reads it once."""

    def __init__(self, size: int) -> None:
        from loky import ProcessPoolExecutor

        self.size, self._folder, self._shared = size, TemporaryDirectory(prefix="krasulina-"), 0
        self._executor = ProcessPoolExecutor(
            size, initializer=_serve, initargs=(os.getpid(), self._folder.name), env=ONE_THREAD
        )

    def share(self, value: Any) -> Path:
        Path(self._folder.name, str(self._shared)).unlink(missing_ok=True)
        self._shared += 1
        path = Path(self._folder.name, str(self._shared))
        try:
            with path.open("wb") as file:
                cloudpickle.dump(value, file)
        except OSError as error:
            raise Halted(f"cannot write {path}: {error.strerror}. Set TMPDIR to a folder with room") from None
        return path

    def submit(self, function: Callable[..., Any], handle: Path, *args: Any) -> Future[Any]:
        future: Future[Any] = self._executor.submit(_call, function, handle, *args)
        return future

    def close(self) -> None:
        self._executor.shutdown(kill_workers=True)
        self._folder.cleanup()


@lru_cache(maxsize=1)
def _read(path: Path) -> Any:
    with path.open("rb") as file:
        return cloudpickle.load(file)


def _call(function: Callable[..., Any], path: Path, *args: Any) -> Any:
    return function(_read(path), *args)


def _serve(parent_id: int, folder: str) -> None:
    """Leave Ctrl-C to the parent, and do not outlive it, even if it is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        while psutil.Process().ppid() == parent_id:
            time.sleep(0.2)
        shutil.rmtree(folder, ignore_errors=True)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
