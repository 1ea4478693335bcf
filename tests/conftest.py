"""Ways to run the `krasulina` command, each in an empty working folder, and to compare what runs wrote.

A run that cannot draw its figure keeps its verdicts and says so in a note. That suits a user, but would hide the
fault from a test, so the fixtures here fail any test in which it happens. A test that breaks a figure on purpose
does so by putting a function of its own in the place of `pipeline.save_figure` or `sweep.save_figure`.
"""

import gc
import json
import os
import shlex
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil
import pytest

from krasulina_core.errors import Halted
from krasulina_experiments import Sweep, cli, pipeline, sweep
from krasulina_experiments.store.sweep_table import read_table

PROGRAM = str(Path(sys.executable).with_name("krasulina"))
# Only a test that is failing ever waits this long.
PATIENCE_SECONDS = 180
# What a run, a sweep and a report each say of a figure that raised an error.
NOT_DRAWN = "figure could not be drawn"

GATED_RULE = """
import os, time
import numpy as np
from krasulina_core import Rule

class Gated(Rule):
    def __init__(self, gate):
        self.gate = gate

    def step(self, W, x, eta):
        if os.path.exists(self.gate):
            time.sleep(0.02)
        W = W + eta * np.outer(W @ x, x)
        return W / np.linalg.norm(W)
"""


@dataclass(frozen=True)
class MustSucceed:
    """A function that makes a figure, wrapped so that an error in it fails the test."""

    make_figure: Callable

    def __call__(self, *arguments) -> None:
        try:
            self.make_figure(*arguments)
        except Halted:
            raise
        except Exception as error:
            # pytest's failure is not an `Exception`, so the run does not turn it into a note.
            pytest.fail(f"The {NOT_DRAWN}: {error!r}")


@pytest.fixture(scope="session", autouse=True)
def figures_of_this_process():
    """Fail at a figure that cannot be drawn in this process, even in a fixture that several tests share."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pipeline, "save_figure", MustSucceed(pipeline.save_figure))
        patch.setattr(sweep, "save_figure", MustSucceed(sweep.save_figure))
        yield


@pytest.fixture(autouse=True)
def figures_of_other_processes(tmp_path, monkeypatch):
    """Fail if a run or a report in the test's folder says that its figure could not be drawn.

    It asks for `monkeypatch` so that it ends while the test's patches are still in place.
    """
    yield
    broken_on_purpose = not isinstance(pipeline.save_figure, MustSucceed)
    if broken_on_purpose:
        return
    for path in [*tmp_path.rglob("summary.json"), *tmp_path.rglob("report.html")]:
        if path.is_file() and NOT_DRAWN.encode() in path.read_bytes():
            pytest.fail(f"{path} says that a {NOT_DRAWN}")


@pytest.fixture
def unrendered_figures(monkeypatch):
    """Runs and sweeps build their figures, but write no PNG or PDF, which takes several times as long."""
    monkeypatch.setattr(pipeline, "save_figure", MustSucceed(lambda result: result.plot()))
    monkeypatch.setattr(sweep, "save_figure", MustSucceed(lambda folder: _as_sweep(folder).plot()))


def _as_sweep(folder: Path) -> Sweep:
    # `load` would not take a sweep whose runs were all refused, as it has no run's folder.
    return Sweep(folder, read_table(folder))


def arguments_of(line: str) -> list[str]:
    """The arguments in a shell line, without the program, with which a line that the command printed starts."""
    words = shlex.split(line)
    # The command prints its bare name where that is on the PATH, as in an activated environment.
    return words[1:] if words[:1] in ([PROGRAM], ["krasulina"]) else words


@dataclass
class Ended:
    """The exit status and the output of a command."""

    status: int
    out: str
    err: str

    @property
    def resume(self) -> str:
        """The command that a stopped run printed, to go on with."""
        return self.err.partition("To resume:\n")[2].strip()

    def assert_refused(self, *words: str) -> None:
        """The command ended as for bad input, with one short message that has all the words."""
        assert self.status == 2, self.err
        assert "Traceback" not in self.err
        (message,) = [line for line in self.err.splitlines() if line.startswith("krasulina: ")]
        assert len(message) < 400
        for word in words:
            assert word in message


@pytest.fixture
def krasulina(tmp_path, monkeypatch, capsys, unrendered_figures):
    """The command in this process, given its arguments as a shell line."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    monkeypatch.setattr(sys, "argv", [PROGRAM])
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}

    def call(line: str, *, status: int | None = None) -> Ended:
        capsys.readouterr()
        returned = cli.main(arguments_of(line))
        out, err = capsys.readouterr()
        ended = Ended(returned, out, err)
        if status is not None:
            assert ended.status == status, ended.err
        return ended

    yield call
    # The command expects to have the process to itself, and does not undo these.
    gc.unfreeze()
    for number, handler in handlers.items():
        signal.signal(number, handler)


class Launched(subprocess.Popen):
    """A process that leads a group of its own, as a shell's job does."""

    def until(self, condition) -> None:
        """Wait for the condition, which must come true while the process runs."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not condition():
            assert self.poll() is None, self.end().err
            assert time.monotonic() < deadline
            time.sleep(0.05)

    def descendants(self) -> list[psutil.Process]:
        return psutil.Process(self.pid).children(recursive=True)

    def end(self) -> Ended:
        """Returns once every process that shares its pipes has ended too, so a worker left behind fails it."""
        out, err = self.communicate(timeout=PATIENCE_SECONDS)
        # A sweep says this only in its output.
        assert NOT_DRAWN not in out, out
        return Ended(self.returncode, out, err)


@pytest.fixture
def launch(tmp_path):
    """The command as a real process. `prelude` is Python that runs in it first."""
    launched = []
    (tmp_path / "tmp").mkdir()

    def start(line: str, prelude: str = "") -> Launched:
        script = f"{prelude}\nimport runpy\nrunpy.run_path({PROGRAM!r}, run_name='__main__')"
        program = [sys.executable, "-c", script] if prelude else [PROGRAM]
        process = Launched(
            [*program, *arguments_of(line)],
            cwd=tmp_path,
            env={**os.environ, "TMPDIR": str(tmp_path / "tmp")},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        launched.append(process)
        return process

    yield start
    for process in launched:
        if not process.stderr.closed:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.end()


@dataclass
class Gated:
    """A run of a user's rule, which crawls for as long as the file `gate` exists."""

    line: str
    gate: Path


@pytest.fixture
def gated(tmp_path):
    folder = tmp_path / "mine"
    gate = tmp_path / "gate"
    (folder / "algorithm").mkdir(parents=True)
    (folder / "gated.py").write_text(GATED_RULE)
    (folder / "algorithm/gated.yaml").write_text(f"_target_: gated.Gated\ngate: {json.dumps(str(gate))}\n")
    gate.touch()
    return Gated(
        "--config-dir mine experiment=trajectories algorithm=gated data.k=1 trials=4 steps=2000", gate
    )


@pytest.fixture
def numbers(tmp_path):
    """Every number that the runs in a folder gave, in a form that compares bit for bit."""

    def read(folder: str | Path) -> dict[str, object]:
        root = tmp_path / folder
        found = {}
        for path in root.rglob("*"):
            name = str(path.relative_to(root))
            if path.name == "summary.json":
                summary = json.loads(path.read_text())
                found[name] = [summary[key] for key in ("claims", "cases", "measurements", "notes")]
            elif path.name == "trials.npz":
                with np.load(path) as arrays:
                    found[name] = {key: array.tobytes() for key, array in arrays.items()}
            elif path.name == "trajectories.csv" or path.parent.name == "counterexamples":
                found[name] = path.read_bytes()
        assert any(name.endswith("summary.json") for name in found), f"no run has finished in {folder}"
        return found

    return read


@pytest.fixture
def contents(tmp_path):
    """All that is in a folder, by path: the bytes of a file, and False for a folder."""

    def read(folder: str | Path) -> dict[Path, bytes | bool]:
        return {
            path: path.read_bytes() if path.is_file() else False for path in (tmp_path / folder).rglob("*")
        }

    return read


@pytest.fixture
def samples(tmp_path):
    """The rows of samples.csv, which is in the working folder."""
    rows = np.random.default_rng(0).standard_normal((40, 4)) * [3, 1, 0.5, 0.2]
    np.savetxt(tmp_path / "samples.csv", rows, delimiter=",")
    return rows
