"""Workers on a Dask cluster. All that they need travels with the tasks: they read no file of the client's."""

import asyncio
import logging
import platform
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager
from importlib.metadata import version
from io import BytesIO
from types import CodeType
from typing import Any

import cloudpickle
from threadpoolctl import threadpool_limits

from krasulina_core.errors import Halted, InputError

# How long to wait for the scheduler, and then for its first worker.
CONNECT_SECONDS = 4
DISTRIBUTION = "matrix-krasulina"
SCHEDULER_LOST = "cluster: the scheduler went away in mid-run"
WORKERS_KILLED = (
    "cluster: one task has killed several workers. They may need more memory, "
    "or have joined in mid-run with another version of Python"
)


class Cluster:
    """A `Pool` (see pools.py) on the Dask scheduler at `address`. Its `size` is the number of the workers' threads."""

    def __init__(self, address: str) -> None:
        self._client = _connect(address)
        try:
            self._require_workers(address)
            self._require_same_version()
        except InputError:
            self.close()
            raise
        self._other_python = self._find_other_python()
        self.size = int(sum(self._client.nthreads().values()))

    def _require_workers(self, address: str) -> None:
        try:
            self._client.wait_for_workers(1, timeout=CONNECT_SECONDS)
        except TimeoutError:
            raise InputError(f"cluster: the scheduler at {address} has no workers") from None

    def _find_other_python(self) -> str | None:
        """The refusal for a worker that runs another minor version of Python, if there is one."""
        needed = _minor_version(platform.python_version())
        for worker, found in self._client.run(platform.python_version).items():
            if _minor_version(found) != needed:
                return f"cluster: {worker} runs Python {found}, and this run's code needs Python {needed}"
        return None

    def _require_same_version(self) -> None:
        """Tasks name this package's functions, so every worker must have it in the client's version."""
        needed = version(DISTRIBUTION)
        # A worker that lacks the package answers with its error.
        found_by_worker = self._client.run(version, DISTRIBUTION, on_error="return")
        for worker, found in found_by_worker.items():
            if found != needed:
                raise InputError(f"cluster: {worker} needs {DISTRIBUTION} {needed}, not: {found}")

    def require_can_run(self, value: Any) -> None:
        """Refuse a value that holds bytecode, as a user's rule does, if that would crash a worker's Python."""
        if self._other_python and _holds_bytecode(value):
            raise InputError(self._other_python)

    def share(self, value: Any) -> Any:
        self.require_can_run(value)
        # A task, not scattered data, so that the scheduler can make it again when a worker dies.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._client.submit(cloudpickle.loads, cloudpickle.dumps(value), pure=False)

    def submit(self, function: Callable[..., Any], handle: Any, *args: Any) -> Future[Any]:
        self.require_can_run((function, args))
        # The call goes as bytes, since Dask would search plain arguments for tasks of its own.
        pickled_call = cloudpickle.dumps((function, args))
        task = self._client.submit(_call_on_worker, handle, pickled_call, pure=False)
        # Dask's own executor would not do: its future never completes if the fetching of a result fails.
        return asyncio.run_coroutine_threadsafe(_fetch_result(task), self._client.loop.asyncio_loop)

    @contextmanager
    def watched(self) -> Iterator[None]:
        """Turn Dask's errors for a lost scheduler or for killed workers into `Halted`."""
        from distributed import KilledWorker
        from distributed.client import ClosedClientError

        try:
            yield
        except (CancelledError, ClosedClientError):
            raise Halted(SCHEDULER_LOST) from None
        except KilledWorker:
            raise Halted(WORKERS_KILLED) from None

    def close(self) -> None:
        # A client that has lost its scheduler logs a long traceback here, which would bury our message.
        logger = logging.getLogger("distributed.client")
        logger.disabled = True
        try:
            self._client.close()
        finally:
            logger.disabled = False


def _connect(address: str) -> Any:
    """A Dask client. Dask is imported only here and in `watched`, since it is optional and slow to import."""
    try:
        from distributed import Client
    except ImportError:
        raise InputError("cluster needs Dask: install the `dask` extra") from None
    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cluster: no Dask scheduler answers at {address} ({error})") from None


def _minor_version(python_version: str) -> str:
    """3.12 for 3.12.4."""
    return ".".join(python_version.split(".")[:2])


def _holds_bytecode(value: Any) -> bool:
    """Whether some code in it is pickled by value. The package's own functions mostly go by name."""
    found = False

    class Finder(cloudpickle.Pickler):  # type: ignore[misc]
        def reducer_override(self, part: Any) -> Any:
            nonlocal found
            found = found or isinstance(part, CodeType)
            return super().reducer_override(part)

    Finder(BytesIO()).dump(value)
    return found


async def _fetch_result(task: Any) -> Any:
    """The task's result or its own error. Any other error means that the scheduler was lost."""
    try:
        return await task
    except Exception as error:
        if task.status == "error":
            raise
        raise Halted(f"{SCHEDULER_LOST} ({type(error).__name__})") from error


def _call_on_worker(shared: Any, pickled_call: bytes) -> Any:
    function, args = cloudpickle.loads(pickled_call)
    # BLAS gets one thread, as in a local run, so that no number depends on a worker's cores.
    threadpool_limits(1)
    return function(shared, *args)
