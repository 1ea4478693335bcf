"""Workers on a Dask cluster. All that they need travels with the tasks: they read no file of the client's."""

import asyncio
import logging
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager
from importlib.metadata import version
from typing import Any

import cloudpickle
from threadpoolctl import threadpool_limits

from krasulina_core.errors import Halted, InputError

CONNECT_SECONDS = 4
DISTRIBUTION = "matrix-krasulina"
SCHEDULER_LOST = "cluster: the scheduler went away in mid-run"


class Cluster:
    def __init__(self, address: str) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise InputError("cluster needs Dask: install the `dask` extra") from None
        try:
            self._client: Any = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"cluster: no Dask scheduler answers at {address} ({error})") from None
        try:
            self.size = self._count_workers(address)
        except InputError:
            self.close()
            raise

    def _count_workers(self, address: str) -> int:
        try:
            self._client.wait_for_workers(1, timeout=CONNECT_SECONDS)
        except TimeoutError:
            raise InputError(f"cluster: the scheduler at {address} has no workers") from None
        for worker, found in self._client.run(version, DISTRIBUTION, on_error="return").items():
            if found != version(DISTRIBUTION):
                raise InputError(
                    f"cluster: {worker} needs {DISTRIBUTION} {version(DISTRIBUTION)}, not: {found}"
                )
        return int(sum(self._client.nthreads().values()))

    def share(self, value: Any) -> Any:
        # A task, not scattered data, so that the scheduler can make it again when a worker dies.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._client.submit(cloudpickle.loads, cloudpickle.dumps(value), pure=False)

    def submit(self, function: Callable[..., Any], handle: Any, *args: Any) -> Future[Any]:
        task = self._client.submit(_call, handle, cloudpickle.dumps((function, args)), pure=False)
        # Not Dask's own executor, whose future never completes if the fetching of a result fails.
        return asyncio.run_coroutine_threadsafe(_fetch(task), self._client.loop.asyncio_loop)

    @contextmanager
    def watched(self) -> Iterator[None]:
        from distributed import KilledWorker
        from distributed.client import ClosedClientError

        try:
            yield
        except (CancelledError, ClosedClientError):
            raise Halted(SCHEDULER_LOST) from None
        except KilledWorker:
            raise Halted("cluster: one task has killed several workers. They may need more memory") from None

    def close(self) -> None:
        # A client that has lost its scheduler logs a long traceback here, which would bury our message.
        logger = logging.getLogger("distributed.client")
        logger.disabled = True
        try:
            self._client.close()
        finally:
            logger.disabled = False


async def _fetch(task: Any) -> Any:
    try:
        return await task
    except Exception as error:
        if task.status == "error":  # the task's own
            raise
        raise Halted(f"{SCHEDULER_LOST} ({type(error).__name__})") from error


def _call(shared: Any, task: bytes) -> Any:
    """The task comes as bytes, which Dask does not search for tasks of its own."""
    function, args = cloudpickle.loads(task)
    # As in a local run, so that no number depends on a worker's cores.
    threadpool_limits(1)
    return function(shared, *args)
