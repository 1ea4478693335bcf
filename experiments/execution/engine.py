"""Running simulations and lists of tasks on the workers, with checkpoints.

An experiment does all its heavy work through `Engine.simulate` and `Engine.map`. Each call has a name that is unique
in the run, and keeps a checkpoint under that name. To resume, the experiment is simply conducted again from its
beginning: calls that had finished return their saved results at once, and the interrupted one goes on.

Only the calling thread touches the state and the checkpoints. Workers are given copies, and return results.
"""

import json
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from krasulina_core.arrays import Ints
from krasulina_core.cost import holds_the_gil
from krasulina_core.errors import Halted
from krasulina_core.verification.paths import Paths

from .blocks import PieceInputs, SimulationState, take_piece
from .case import Case
from .checkpoints import Arrays, Checkpoint
from .cluster import Cluster
from .pools import Pool, Processes, Threads, usable_cores

# Python work that takes less than this is over before worker processes have started.
PROCESSES_FROM_SECONDS = 2.0


class Workers:
    """The pools of workers of one run: a Dask cluster if its address is given, or else threads and processes.

    A local pool is started when it is first needed. A cluster is contacted at once, to fail early.
    """

    def __init__(self, count: int | None, cluster: str | None) -> None:
        self._cluster = Cluster(cluster) if cluster else None
        self._processes: Processes | None = None
        self._threads_by_size: dict[int, Threads] = {}
        if self._cluster:
            self.size = self._cluster.size
        elif count:
            self.size = count
        else:
            self.size = usable_cores()

    @property
    def parallelism(self) -> int:
        """The number of workers that can really run at once."""
        if self._cluster:
            return self.size
        return min(self.size, usable_cores())

    def require_can_run(self, cases: Sequence[Case]) -> None:
        """Refuse cases whose code a cluster's workers cannot run, before anything is written."""
        if self._cluster:
            self._cluster.require_can_run([(case.problem, case.metrics) for case in cases])

    def pool(self, *, holds_gil: bool, seconds: float) -> Pool:
        """The pool that suits a piece of work, which would take so many `seconds` on one core."""
        if self._cluster:
            return self._cluster
        if not holds_gil:
            return self._threads(self.size)
        if self._processes is None and seconds >= PROCESSES_FROM_SECONDS:
            self._processes = Processes(self.size)
        if self._processes is not None:
            return self._processes
        # Further threads would only wait for the GIL.
        return self._threads(1)

    def _threads(self, size: int) -> Threads:
        if size not in self._threads_by_size:
            self._threads_by_size[size] = Threads(size)
        return self._threads_by_size[size]

    def close(self) -> None:
        """Close every pool that was started."""
        for pool in (self._processes, *self._threads_by_size.values(), self._cluster):
            if pool is not None:
                pool.close()

    @contextmanager
    def watched(self) -> Iterator[None]:
        """Turn the loss of the workers into `Halted`. It may come out at any call that involves them."""
        cluster_watched = self._cluster.watched() if self._cluster else nullcontext()
        try:
            with cluster_watched:
                yield
        except BrokenExecutor:
            raise Halted("workers: a worker process died. If memory ran out, use fewer workers") from None


class Progress(Protocol):
    """Where the engine reports its progress. Work is counted in estimated seconds of one core."""

    total: float

    def advance(self, work: float, *, resumed: bool = False) -> None:
        """Count some work as done. If it is `resumed`, it came from a checkpoint and took no time."""


class Engine:
    """Does the work of one run. Its checkpoints go in the folder `checkpoints`, labelled with the run's `owner`."""

    def __init__(self, workers: Workers, checkpoints: Path, owner: str, progress: Progress) -> None:
        self._workers = workers
        self._checkpoints = checkpoints
        self._owner = owner
        self._progress = progress

    def expect(self, seconds: float) -> None:
        """Add work that could not be foreseen when the run was planned. Negative seconds take some away."""
        self._progress.total += seconds

    def simulate(self, case: Case) -> Paths:
        """Move all trials of a case to its last step."""
        checkpoint = Checkpoint(self._checkpoints, case.name, self._owner)
        state = SimulationState(case, checkpoint.load())
        self._progress.advance(state.share_done * case.seconds, resumed=True)
        if state.is_finished:
            return state.paths()

        # The whole run's time decides whether processes are worth starting, since later cases use them too.
        pool = self._workers.pool(holds_gil=holds_the_gil(case.problem), seconds=self._progress.total)
        inputs = pool.share(PieceInputs(case.problem, case.metrics))
        running: set[Future[Any]] = set()

        def submit_next_piece(block: Ints) -> None:
            times = state.next_times(block)
            if times is not None:
                running.add(pool.submit(take_piece, inputs, state.trials.take(block), times))

        for block in state.blocks(pool.size):
            submit_next_piece(block)
        while running:
            share_before = state.share_done
            for future in _pop_finished(running):
                piece = future.result()
                state.update(piece)
                submit_next_piece(piece.trials.ids)
            self._progress.advance((state.share_done - share_before) * case.seconds)
            checkpoint.save_if_due(state.arrays)
        checkpoint.save(state.arrays())
        return state.paths()

    def map(
        self, name: str, function: Callable[..., Any], shared: Any, items: Sequence[Any], seconds: float
    ) -> list[Any]:
        """`function(shared, item)` for each item, in the items' order.

        `name` names the checkpoint, and `seconds` is the estimated time of all items on one core. Results are saved
        as JSON, so they must be plain values. A tuple that was saved comes back as a list.
        """
        checkpoint = Checkpoint(self._checkpoints, name, self._owner)
        results = _decode_results(checkpoint.load())
        item_seconds = seconds / max(len(items), 1)
        self._progress.advance(len(results) * item_seconds, resumed=True)

        unfinished = [position for position in range(len(items)) if position not in results]
        if unfinished:
            pool = self._workers.pool(holds_gil=True, seconds=seconds)
            handle = pool.share(shared)
            positions = {pool.submit(function, handle, items[position]): position for position in unfinished}
            running = set(positions)
            while running:
                for future in _pop_finished(running):
                    results[positions[future]] = future.result()
                    self._progress.advance(item_seconds)
                checkpoint.save_if_due(lambda: _encode_results(results))
            checkpoint.save(_encode_results(results))
        return [results[position] for position in range(len(items))]


def _pop_finished(running: set[Future[Any]]) -> set[Future[Any]]:
    """Take the finished futures out of `running`. This waits for at most a second, so that saving goes on."""
    wait(running, timeout=1, return_when=FIRST_COMPLETED)
    finished = {future for future in running if future.done()}
    running -= finished
    return finished


def _encode_results(results: dict[int, Any]) -> Arrays:
    """The checkpoint of `Engine.map`: the bytes of a JSON list of [position, result] pairs."""
    text = json.dumps(list(results.items()))
    return {"results": np.frombuffer(text.encode(), np.uint8)}


def _decode_results(saved: Arrays | None) -> dict[int, Any]:
    if not saved:
        return {}
    return dict(json.loads(saved["results"].tobytes()))
