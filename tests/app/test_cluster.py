"""A real Dask scheduler and real workers, on loopback, give the numbers of a local run."""

import operator
import os
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from distributed import Client

from krasulina_core import MeanBound, Rule, orthonormalise
from krasulina_experiments import run
from krasulina_experiments.execution import cluster as cluster_module

PATIENCE_SECONDS = 120
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]

LOOSE = MeanBound(id="loose", hypotheses=lambda s: [], bound=lambda s, t: 0.9)


class PlainOja(Rule):
    def step(self, W, x, eta):
        return orthonormalise(W + eta * np.outer(W @ x, x))


def falling(t):
    return 0.05 / t


class Cluster:
    """A scheduler and its workers. They work in a folder of their own, and see none of the client's files."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._file = folder / "scheduler.json"
        self.processes = []  # the scheduler first

    def __enter__(self) -> "Cluster":
        self.scheduler = self._start("scheduler", "--port", "0")
        self.client = Client(scheduler_file=self._file, timeout=PATIENCE_SECONDS, set_as_default=False)
        self.key = f"cluster={self.client.scheduler.address}"
        return self

    def __exit__(self, *error) -> None:
        self.client.close()
        for process in self.processes:
            process.kill()
            process.wait()

    def _start(self, *arguments: str) -> subprocess.Popen:
        command = [Path(sys.executable).with_name("dask"), *arguments, "--scheduler-file", self._file]
        environment = {**os.environ, "DASK_TEMPORARY_DIRECTORY": str(self._folder)}
        process = subprocess.Popen([*command, *LOOPBACK], cwd=self._folder, env=environment)
        self.processes.append(process)
        return process

    def grow_to(self, workers: int) -> None:
        for _ in range(workers - len(self.client.nthreads())):
            self._start("worker", "--no-nanny", "--nthreads", "1")
        self.client.wait_for_workers(workers, timeout=PATIENCE_SECONDS)


@pytest.fixture(scope="module")
def shared_cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        yield cluster


@pytest.fixture
def cluster(shared_cluster):
    shared_cluster.grow_to(2)
    return shared_cluster


def wait_for(condition) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.fixture
def in_mid_run(tmp_path, gated):
    """Do something once the gated run has a checkpoint, and then let it speed up."""

    def act(action):
        try:
            wait_for(lambda: any(tmp_path.glob("*/checkpoints/*.npz")))
            action()
        finally:
            gated.gate.unlink()

    with ThreadPoolExecutor(1) as thread:
        yield lambda action: thread.submit(act, action)


@pytest.mark.parametrize(
    "line",
    [
        "experiment=theorem2 steps=5000 trials=150",
        "experiment=theorem2 init.distance=1e-9 trials=40",  # by leaps
        "experiment=trajectories data=file data.path=samples.csv data.k=2 steps=500 trials=5",
        "experiment=audit audit.claims=[lemma3_last_step] audit.instances=100",
        "-m steps=200 trials=5 algorithm=krasulina,oja",
    ],
)
def test_a_cluster_gives_the_numbers_of_a_local_run(line, cluster, krasulina, numbers, samples):
    def tasks_done() -> int:
        return sum(cluster.client.run(lambda dask_worker: dask_worker.state.executed_count).values())

    before = tasks_done()
    krasulina(f"{line} {cluster.key} hydra.run.dir=remote", status=0)
    assert tasks_done() > before
    krasulina(f"{line} workers=1 hydra.run.dir=local", status=0)
    assert numbers("remote") == numbers("local")


def test_objects_travel_to_workers_that_lack_their_module(cluster, krasulina, numbers, samples):
    objects = {"claim": LOOSE, "algorithm": PlainOja(), "data": samples, "schedule": falling}
    for name, key in {"remote": cluster.key, "local": "workers=1"}.items():
        run("trajectories", ["data.k=2", "steps=50", "trials=6", key, f"hydra.run.dir={name}"], **objects)
    assert numbers("remote") == numbers("local")


def test_a_users_rule_survives_the_death_of_a_worker(cluster, gated, in_mid_run, krasulina, numbers):
    def kill_a_busy_worker():
        wait_for(lambda: all(cluster.client.processing().values()))
        cluster.processes[-1].kill()

    killing = in_mid_run(kill_a_busy_worker)
    krasulina(f"{gated.line} {cluster.key} hydra.run.dir=remote", status=0)
    killing.result()
    assert len(cluster.client.nthreads()) == 1
    krasulina(f"{gated.line} hydra.run.dir=local", status=0)
    assert numbers("remote") == numbers("local")


def test_a_run_whose_scheduler_dies_resumes_locally(
    gated, in_mid_run, krasulina, numbers, tmp_path_factory, monkeypatch
):
    with Cluster(tmp_path_factory.mktemp("doomed")) as cluster:
        monkeypatch.setattr(cluster_module, "CONNECT_SECONDS", 2)
        krasulina(f"steps=10 {cluster.key}").assert_refused("cluster", "no workers")
        cluster.grow_to(1)
        killing = in_mid_run(cluster.scheduler.kill)
        ended = krasulina(f"{gated.line} {cluster.key} hydra.run.dir=remote")
        killing.result()

    ended.assert_refused("cluster", "scheduler went away")
    krasulina(f"{ended.resume} cluster=null", status=0)
    krasulina(f"{gated.line} hydra.run.dir=local", status=0)
    assert numbers("remote") == numbers("local")


def test_a_scheduler_that_dies_while_a_result_is_fetched_stops_the_run(launch, tmp_path_factory):
    def die_at_a_fetch(dask_scheduler):
        dask_scheduler.handlers["gather"] = lambda **keys: os._exit(1)

    with Cluster(tmp_path_factory.mktemp("doomed")) as cluster:
        cluster.grow_to(1)
        cluster.client.run_on_scheduler(die_at_a_fetch)
        ended = launch(f"steps=10 trials=2 {cluster.key}").end()
    ended.assert_refused("cluster", "scheduler went away")
    assert ended.resume


def test_an_error_in_a_task_is_not_taken_for_a_lost_scheduler(cluster):
    with closing(cluster_module.Cluster(cluster.client.scheduler.address)) as pool, pytest.raises(KeyError):
        pool.submit(operator.getitem, pool.share({}), "absent").result(PATIENCE_SECONDS)


@contextmanager
def pretended_python(cluster, version):
    """One of the workers says that it runs this version of Python. It gives that worker's address."""
    worker = max(cluster.client.nthreads())

    def pretend(dask_worker):
        dask_worker.pretence = mock.patch("platform.python_version", return_value=version)
        dask_worker.pretence.start()

    cluster.client.run(pretend, workers=[worker])
    try:
        yield worker
    finally:
        cluster.client.run(lambda dask_worker: dask_worker.pretence.stop(), workers=[worker])


def test_a_users_code_needs_the_clients_minor_version_of_python(cluster, gated, krasulina, tmp_path):
    gated.gate.unlink()
    users_rule = f"{gated.line} steps=10 {cluster.key}"
    minor = sys.version_info.minor
    with pretended_python(cluster, f"3.{minor + 1}.0") as worker:
        krasulina(users_rule).assert_refused(
            worker, f"runs Python 3.{minor + 1}.0", f"needs Python 3.{minor}"
        )
        assert not (tmp_path / "results").exists()
        search = "--config-dir mine experiment=search algorithm=gated judge_any_algorithm=true"
        krasulina(f"{search} {cluster.key}").assert_refused(worker, "runs Python")
        # Built-in code goes by name, and so runs on any Python.
        krasulina(f"steps=10 trials=2 {cluster.key}", status=0)
    with pretended_python(cluster, f"3.{minor}.99"):
        krasulina(users_rule, status=0)


def test_an_unreachable_scheduler_is_refused_and_leaves_no_folder(krasulina, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster_module, "CONNECT_SECONDS", 0.3)
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{probe.getsockname()[1]}"
    krasulina(f"steps=10 cluster={address}").assert_refused("cluster", address)
    assert not list(tmp_path.iterdir())


def test_a_run_whose_workers_all_leave_waits_for_new_ones(cluster, gated, in_mid_run, krasulina, numbers):
    def replace_all_workers():
        for process in cluster.processes[1:]:
            process.kill()
        wait_for(lambda: not cluster.client.nthreads())
        cluster.grow_to(1)

    replacing = in_mid_run(replace_all_workers)
    krasulina(f"{gated.line} {cluster.key} hydra.run.dir=remote", status=0)
    replacing.result()
    krasulina(f"{gated.line} hydra.run.dir=local", status=0)
    assert numbers("remote") == numbers("local")
