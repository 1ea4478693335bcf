"""Nothing is lost: a run that is stopped in any way resumes to the numbers of an unbroken one."""

import errno
import json
import os
import shutil
import signal
from contextlib import suppress
from itertools import count
from pathlib import Path

import numpy as np
import pytest

from krasulina_core.errors import InputError
from krasulina_experiments import load
from krasulina_experiments.execution import blocks, checkpoints
from krasulina_experiments.execution.checkpoints import Checkpoint

SMALL = "steps=3000 trials=70"
FILE = "experiment=trajectories data=file data.path=samples.csv data.k=1 steps=3000 trials=6"

# The kernel would finish before a signal came. This gives it a thousand short pieces, with pauses between.
CRAWLING_KERNEL = """
import time
from krasulina_experiments.execution import blocks, checkpoints, engine

def pause_and_take_piece(*args):
    time.sleep(0.1)
    return blocks.take_piece(*args)

blocks.PIECE_SECONDS = 1e-6
checkpoints.INTERVAL_SECONDS = 0
engine.take_piece = pause_and_take_piece
"""


def has_checkpoint(folder: Path):
    """A condition to wait for: that some run under the folder has saved a checkpoint."""
    return lambda: any(folder.glob("**/checkpoints/*.npz"))


def worker_processes(process):
    return [child for child in process.descendants() if "LokyProcess" in " ".join(child.cmdline())]


@pytest.fixture
def interrupt(krasulina, monkeypatch):
    """Run in this process, in short pieces, and press Ctrl-C after so many checkpoints."""

    def call(line: str, after: int = 3, piece_seconds: float = 1e-4):
        save = Checkpoint.save
        saves = count(1)

        def save_and_press(self, arrays):
            save(self, arrays)
            if next(saves) == after:
                signal.raise_signal(signal.SIGINT)

        with monkeypatch.context() as patch:
            patch.setattr(checkpoints, "INTERVAL_SECONDS", 0)
            patch.setattr(blocks, "PIECE_SECONDS", piece_seconds)
            patch.setattr(Checkpoint, "save", save_and_press)
            return krasulina(line, status=130)

    return call


@pytest.fixture
def forbid_starting_over(monkeypatch):
    """Call it to fail the test if trials begin afresh. The numbers alone would not show that they did."""
    return lambda: monkeypatch.setattr(blocks, "begin", lambda *args: pytest.fail("it started over"))


@pytest.mark.parametrize(
    ("send", "number", "status"),
    [(os.killpg, signal.SIGINT, 130), (os.kill, signal.SIGTERM, 143), (os.kill, signal.SIGKILL, -9)],
    ids=["ctrl_c", "sigterm", "sigkill"],
)
def test_a_signal_ends_the_worker_processes_and_loses_nothing(
    send, number, status, launch, gated, krasulina, numbers, tmp_path, forbid_starting_over
):
    process = launch(f"{gated.line} workers=2 hydra.run.dir=broken")
    process.until(has_checkpoint(tmp_path))
    assert len(worker_processes(process)) == 2
    send(process.pid, number)
    ended = process.end()

    assert ended.status == status
    assert "Traceback" not in ended.err
    assert bool(ended.resume) == (number != signal.SIGKILL)
    assert not list((tmp_path / "tmp").iterdir())
    with pytest.raises(ValueError, match="unfinished"):
        load(tmp_path / "broken")

    gated.gate.unlink()
    krasulina(f"{gated.line} hydra.run.dir=unbroken", status=0)
    forbid_starting_over()
    krasulina(f"{gated.line} workers=1 max_minutes=7 hydra.run.dir=broken", status=0)
    assert numbers("broken") == numbers("unbroken")
    assert not (tmp_path / "broken/checkpoints").exists()


def test_the_command_that_ctrl_c_prints_finishes_a_run_on_threads(launch, krasulina, numbers, tmp_path):
    process = launch(f"{SMALL} workers=2", CRAWLING_KERNEL)
    process.until(has_checkpoint(tmp_path))
    os.killpg(process.pid, signal.SIGINT)
    os.killpg(process.pid, signal.SIGINT)
    ended = process.end()
    assert ended.status == 130

    assert launch(ended.resume).end().status == 0
    (folder,) = (tmp_path / "results/theorem1").iterdir()
    krasulina(f"{SMALL} hydra.run.dir=unbroken", status=0)
    assert numbers(folder) == numbers("unbroken")


def test_a_folder_in_use_is_refused_and_a_dead_worker_is_reported(launch, gated, krasulina, tmp_path):
    process = launch(f"{gated.line} workers=2 hydra.run.dir=sweep/1")
    process.until(has_checkpoint(tmp_path))
    krasulina(f"{gated.line} hydra.run.dir=sweep/1").assert_refused("another process")
    krasulina(f"-m {gated.line} seed=1,0 hydra.sweep.dir=sweep").assert_refused("another process")
    assert [path.name for path in (tmp_path / "sweep").iterdir()] == ["1"]

    worker_processes(process)[0].kill()
    ended = process.end()
    ended.assert_refused("worker process died")
    gated.gate.unlink()
    krasulina(ended.resume, status=0)
    assert load(tmp_path / "sweep/1").summary["cases"]["main"]["steps"] == 2000


@pytest.mark.parametrize(
    ("line", "after"),
    [
        ("experiment=theorem2 data.law=sphere steps=5000 trials=150", 3),
        ("experiment=dimension dimension.values=[5,40] init=gaussian init.rows=3 steps=900 trials=5", 3),
        (FILE, 3),
        ("experiment=theorem2 init.distance=1e-9 trials=70", 40),  # by leaps
        ("experiment=trajectories data=atoms schedule=inverse_time method=leaps steps=1e12 trials=40", 3),
        ("experiment=trajectories data=full_rank batch=1e9 steps=200 trials=20", 5),
        ("experiment=trajectories batch=inf init=gaussian steps=200 trials=20", 5),
        ("experiment=trajectories schedule=two_phase metrics=[tangents,unexplained] steps=3000 trials=40", 3),
        ("schedule=theorem1_sharp data.law=spikes steps=12", 8),
        (f"{FILE} algorithm=vr_pca trials=3", 3),
        ("experiment=initialization trials=300", 2),
        (
            "experiment=escape escape.method=splitting escape.particles=20 escape.values=[3] steps=9 trials=8",
            5,
        ),
    ],
)
def test_each_kind_of_work_resumes_on_other_workers(line, after, interrupt, krasulina, numbers, samples):
    interrupt(f"{line} workers=3 hydra.run.dir=broken", after)
    krasulina(f"{line} workers=1 hydra.run.dir=broken", status=0)
    krasulina(f"{line} workers=2 hydra.run.dir=unbroken", status=0)
    assert numbers("broken") == numbers("unbroken")


@pytest.mark.parametrize(
    ("line", "folder"),
    [
        (SMALL, '"hydra.run.dir=broken/l\'été, x=1 [a]"'),
        (SMALL, "'hydra.run.dir=broken/${now:%S.%f}'"),
        (f"-m {SMALL} seed=0,1", "'hydra.sweep.dir=broken/a sweep'"),
        (f"-m {SMALL} seed=0,1", ""),
        ("steps=30 trials=8 --quick --suite theorem1", ""),
    ],
)
def test_the_printed_command_resumes_in_the_same_folder(
    line, folder, interrupt, krasulina, numbers, tmp_path
):
    stopped = interrupt(f"{line} {folder}")
    krasulina(stopped.resume, status=0)
    (broken,) = tmp_path.glob("broken/*" if folder else "results/*/*")
    krasulina(f"{line} hydra.run.dir=unbroken", status=0)
    assert numbers(broken) == numbers("unbroken")


def test_a_number_may_be_spelt_differently_on_resuming(interrupt, krasulina, forbid_starting_over):
    interrupt("steps=3e3 trials=70 hydra.run.dir=run")
    forbid_starting_over()
    krasulina("trials=70 steps=3000 hydra.run.dir=run", status=0)


def test_a_finished_run_is_shown_again_and_left_alone(krasulina, contents, forbid_starting_over):
    first = krasulina(f"{SMALL} hydra.run.dir=run", status=0)
    before = contents("run")
    forbid_starting_over()
    again = krasulina(f"{SMALL} hydra.run.dir=run", status=0)
    assert again.out == first.out
    assert "already finished" in again.err
    assert contents("run") == before


def test_another_config_or_a_changed_file_is_refused(interrupt, krasulina, contents, samples, tmp_path):
    interrupt(f"{FILE} hydra.run.dir=run")
    before = contents("run")
    words_by_command = {
        f"{FILE} seed=1": "seed is 0 there and 1 here",
        f"{FILE} schedule.eta=0.02": "schedule.eta",
        "experiment=initialization": "experiment is trajectories there",
        f"-m {FILE} seed=0,1": "a single run",
    }
    for command, words in words_by_command.items():
        krasulina(f"{command} hydra.run.dir=run").assert_refused("hydra.run.dir", words)
    np.savetxt(tmp_path / "samples.csv", samples[::-1], delimiter=",")
    krasulina(f"{FILE} hydra.run.dir=run").assert_refused("data.path", "changed")
    assert contents("run") == before


def test_a_changed_rule_is_refused(krasulina, gated, tmp_path):
    gated.gate.unlink()
    line = f"{gated.line} steps=10 hydra.run.dir=run"
    krasulina(line, status=0)
    with (tmp_path / "mine/gated.py").open("a") as file:
        file.write("EDITED = True\n")
    krasulina(line).assert_refused("algorithm._target_", "changed")


@pytest.fixture
def edit_identity(krasulina, tmp_path):
    """A finished run in run/, and a way to make its run.json that of another version."""
    krasulina("steps=10 trials=3 hydra.run.dir=run", status=0)
    path = tmp_path / "run/run.json"
    stored = json.loads(path.read_text())

    def edit(without=(), **fields):
        config = {key: value for key, value in stored["config"].items() if key not in without}
        path.write_text(json.dumps({**stored, "config": config, "version": "0.0.1", **fields}))

    return edit


def test_a_newer_format_is_refused(edit_identity, krasulina):
    edit_identity(format=2)
    krasulina("steps=10 trials=3 hydra.run.dir=run").assert_refused("format 2", "newer version")


def test_a_key_added_since_is_accepted_at_its_default_alone(edit_identity, krasulina):
    edit_identity(without=["judge_from", "claim"])
    assert "already finished" in krasulina("steps=10 trials=3 hydra.run.dir=run", status=0).err
    krasulina("steps=10 trials=3 judge_from=1 hydra.run.dir=run", status=0)
    krasulina("steps=10 trials=3 judge_from=2 hydra.run.dir=run").assert_refused("judge_from")


def test_a_key_left_alone_keeps_the_value_of_another_versions_run(edit_identity, krasulina, tmp_path):
    krasulina("steps=10 hydra.run.dir=run").assert_refused("trials is 3 there and 128 here")
    edit_identity()
    (tmp_path / "run/summary.json").unlink()
    krasulina("steps=10 trials=128 hydra.run.dir=run").assert_refused("trials is 3 there and 128 here")
    krasulina("experiment=theorem2 steps=10 hydra.run.dir=run").assert_refused("experiment is theorem1")
    assert "trials=3" in krasulina("steps=10 hydra.run.dir=run", status=0).err
    summary = load(tmp_path / "run").summary
    assert summary["cases"]["main"]["trials"] == 3
    assert summary["command"] == "krasulina steps=10 trials=3"


def test_another_sweep_is_refused_before_any_of_its_runs(krasulina, contents):
    krasulina("-m steps=10 trials=2 seed=0,1 hydra.sweep.dir=sweep", status=0)
    before = contents("sweep")
    krasulina("-m steps=10 trials=2 seed=0,5,6 hydra.sweep.dir=sweep").assert_refused("seed is 1 there")
    assert contents("sweep") == before


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_file_system_without_locks_is_named(code, krasulina, monkeypatch):
    def flock(*arguments):
        raise OSError(code, os.strerror(code))

    with monkeypatch.context() as patch:
        patch.setattr("fcntl.flock", flock)
        for _ in range(2):
            krasulina("steps=10 hydra.run.dir=run").assert_refused("cannot lock files", os.strerror(code))
    krasulina("steps=10 hydra.run.dir=run", status=0)


def test_a_users_own_files_are_not_overwritten(krasulina, tmp_path):
    (tmp_path / "theorem1.png").write_text("mine")
    krasulina("steps=10 hydra.run.dir=.").assert_refused("theorem1.png")
    assert [path.name for path in tmp_path.iterdir()] == ["theorem1.png"]
    assert (tmp_path / "theorem1.png").read_text() == "mine"


def test_a_bad_checkpoint_is_refused_until_it_is_deleted(interrupt, krasulina, numbers, tmp_path):
    line = f"{SMALL} hydra.run.dir=run"
    checkpoint = tmp_path / "run/checkpoints/main.npz"
    interrupt(line)
    checkpoint.write_bytes(checkpoint.read_bytes()[:-100])
    krasulina(line).assert_refused("main.npz", "damaged", "Delete it")

    interrupt(f"{SMALL} seed=1 hydra.run.dir=other")
    shutil.copy(tmp_path / "other/checkpoints/main.npz", checkpoint)
    krasulina(line).assert_refused("main.npz", "another run")
    assert not (tmp_path / "run/summary.json").exists()

    checkpoint.unlink()
    krasulina(line, status=0)
    krasulina(f"{SMALL} hydra.run.dir=unbroken", status=0)
    assert numbers("run") == numbers("unbroken")


def test_no_damaged_byte_of_a_checkpoint_gives_other_numbers(tmp_path):
    checkpoint = Checkpoint(tmp_path, "main", "owner")
    path = tmp_path / "main.npz"
    saved = {"clock": [3, 4], "state0": [0.5, 0.25], "peak": [1.0, 2.0]}
    checkpoint.save({name: np.array(values) for name, values in saved.items()})

    def load_as_lists():
        return {name: array.tolist() for name, array in checkpoint.load().items()}

    assert load_as_lists() == saved
    sound = path.read_bytes()
    for place in range(len(sound)):
        damaged = bytearray(sound)
        damaged[place] ^= 0x41
        path.write_bytes(damaged)
        # Some bytes, such as those of a date, are harmless. Any other must be refused.
        with suppress(InputError):
            assert load_as_lists() == saved, place


@pytest.mark.parametrize(("trials", "too_large"), [(70, "main.npz"), (2, "trajectories.csv")])
def test_a_full_disk_stops_the_run_which_then_resumes(
    trials, too_large, launch, krasulina, numbers, tmp_path
):
    line = f"steps=3000 trials={trials}"
    krasulina(f"{line} hydra.run.dir=unbroken", status=0)
    little_room = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (12_000, 12_000))"
    ended = launch(f"{line} hydra.run.dir=run", little_room).end()

    ended.assert_refused("cannot write", too_large)
    left_behind = {path.name for path in (tmp_path / "run").rglob("*")}
    assert "run.json" in left_behind
    assert left_behind.isdisjoint({"summary.json", too_large, f".{too_large}.partial"})
    krasulina(ended.resume, status=0)
    assert numbers("run") == numbers("unbroken")


def test_a_run_keeps_the_method_that_auto_chose(interrupt, krasulina, numbers, forbid_starting_over):
    line = "experiment=trajectories data=full_rank schedule.eta=1e-8 steps=1e9 trials=16"
    krasulina(f"{line} method=leaps hydra.run.dir=unbroken", status=0)
    interrupt(f"{line} max_minutes=0.1 hydra.run.dir=broken")
    forbid_starting_over()
    krasulina(f"{line} max_minutes=inf hydra.run.dir=broken", status=0)
    assert numbers("broken") == numbers("unbroken")
