"""Running simulations and lists of tasks on the workers, with checkpoints."""

import json
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from krasulina_core.arrays import Ints
from krasulina_core.cost import holds_the_gil
from krasulina_core.errors import Halted
from krasulina_core.verification.paths import Paths

from .blocks import Ledger, take_piece
from .case import Case
from .checkpoints import Checkpoint
from .cluster import Cluster
from .pools import Pool, Processes, Threads, usable_cores

# Python work that takes less than this is over before worker processes have started.
PROCESSES_FROM_SECONDS = 2.0


class Workers:
    """The pools of a run, started when first needed. A cluster is contacted at once, to fail early."""

    def __init__(self, count: int | None, cluster: str | None) -> None:
        self._cluster = Cluster(cluster) if cluster else None
        self.size = self._cluster.size if self._cluster else count or usable_cores()
        self._local: dict[tuple[type[Threads | Processes], int], Pool] = {}

    @property
    def parallelism(self) -> int:
        return self.size if self._cluster else min(self.size, usable_cores())

    def pool(self, *, python: bool, seconds: float) -> Pool:
        if self._cluster:
            return self._cluster
        key: tuple[type[Threads | Processes], int] = (Threads, self.size)
        if python:
            worthwhile = seconds >= PROCESSES_FROM_SECONDS or (Processes, self.size) in self._local
            key = (Processes, self.size) if worthwhile else (Threads, 1)
        if key not in self._local:
            self._local[key] = key[0](key[1])
        return self._local[key]

    def close(self) -> None:
        for pool in [*self._local.values(), *([self._cluster] if self._cluster else [])]:
            pool.close()

    @contextmanager
    def watched(self) -> Iterator[None]:
        """Report the loss of the workers, which may come out at any call that involves them."""
        try:
            with self._cluster.watched() if self._cluster else nullcontext():
                yield
        except BrokenExecutor:
            raise Halted("workers: a worker process died. If memory ran out, use fewer workers") from None


class Progress(Protocol):
    """Work is counted in estimated seconds of one core."""

    total: float

    def advance(self, work: float, *, resumed: bool = False) -> None: ...


class Engine:
    def __init__(self, workers: Workers, checkpoints: Path, owner: str, progress: Progress) -> None:
        self._workers, self._progress = workers, progress
        self._checkpoint = partial(Checkpoint, checkpoints, owner=owner)

    def expect(self, seconds: float) -> None:
        """Add work that could not be foreseen when the run was planned."""
        self._progress.total += seconds

    def simulate(self, case: Case) -> Paths:
        checkpoint = self._checkpoint(case.name)
        ledger = Ledger(case, checkpoint.load())
        self._progress.advance(ledger.done * case.seconds, resumed=True)
        if ledger.done == 1:
            return ledger.paths()
        pool = self._workers.pool(python=holds_the_gil(case.problem), seconds=self._progress.total)
        shared, running = pool.share((case.problem, case.metrics)), set[Future[Any]]()

        def continue_with(block: Ints) -> None:
            if (times := ledger.next_times(block)) is not None:
                running.add(pool.submit(take_piece, shared, ledger.trials.take(block), times))

        for block in ledger.blocks(pool.size):
            continue_with(block)
        while running:
            before = ledger.done
            for future in _some_finished(running):
                ledger.enter(piece := future.result())
                continue_with(piece.trials.ids)
            self._progress.advance((ledger.done - before) * case.seconds)
            checkpoint.save_if_due(ledger.arrays)
        checkpoint.save(ledger.arrays())
        return ledger.paths()

    def map(
        self, name: str, function: Callable[..., Any], shared: Any, items: Sequence[Any], seconds: float
    ) -> list[Any]:
        """`function(shared, item)` for each item. It must return plain JSON values; `seconds` is for all."""
        checkpoint, each = self._checkpoint(name), seconds / max(len(items), 1)
        saved = checkpoint.load()
        results: dict[int, Any] = dict(json.loads(saved["results"].tobytes())) if saved else {}
        self._progress.advance(len(results) * each, resumed=True)

        def arrays() -> dict[str, Any]:
            return {"results": np.frombuffer(json.dumps(list(results.items())).encode(), np.uint8)}

        if len(results) < len(items):
            pool = self._workers.pool(python=True, seconds=seconds)
            handle = pool.share(shared)
            numbers = {
                pool.submit(function, handle, item): n for n, item in enumerate(items) if n not in results
            }
            running = set(numbers)
            while running:
                for future in _some_finished(running):
                    results[numbers[future]] = future.result()
                    self._progress.advance(each)
                checkpoint.save_if_due(arrays)
            checkpoint.save(arrays())
        return [results[number] for number in range(len(items))]


def _some_finished(running: set[Future[Any]]) -> set[Future[Any]]:
    """Take those that have finished out of `running`. It returns within a second, so that saving goes on."""
    wait(running, timeout=1, return_when=FIRST_COMPLETED)
    finished = {future for future in running if future.done()}
    running -= finished
    return finished
