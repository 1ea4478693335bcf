"""Ways to run the `krasulina` command, each in an empty working folder, and to compare what runs wrote."""

import gc
import json
import os
import shlex
import signal
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil
import pytest

from krasulina_experiments import cli, pipeline, sweep

PROGRAM = str(Path(sys.executable).with_name("krasulina"))
# Only a test that is failing ever waits this long.
PATIENCE_SECONDS = 180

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


def arguments_of(line: str) -> list[str]:
    """A line that the command printed starts with the program, quoted if its path has a space."""
    return shlex.split(line.removeprefix(shlex.quote(PROGRAM)))


@dataclass
class Ended:
    status: int
    out: str
    err: str

    @property
    def resume(self) -> str:
        return self.err.partition("To resume:\n")[2].strip()

    def assert_refused(self, *words: str) -> None:
        assert self.status == 2, self.err
        assert "Traceback" not in self.err
        (message,) = [line for line in self.err.splitlines() if line.startswith("krasulina: ")]
        assert len(message) < 400
        for word in words:
            assert word in message


@pytest.fixture
def krasulina(tmp_path, monkeypatch, capsys):
    """The command in this process, given its arguments as a shell line. Figures are slow, and left out."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    monkeypatch.setattr(sys, "argv", [PROGRAM])
    monkeypatch.setattr(pipeline, "save_figure", lambda run: None)
    monkeypatch.setattr(sweep, "save_figure", lambda folder: None)
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}

    def call(line: str, *, status: int | None = None) -> Ended:
        capsys.readouterr()
        ended = Ended(cli.main(arguments_of(line)), *capsys.readouterr())
        assert status in (None, ended.status), ended.err
        return ended

    yield call
    gc.unfreeze()
    for number, handler in handlers.items():
        signal.signal(number, handler)


class Launched(subprocess.Popen):
    """A process that leads a group of its own, as a shell's job does."""

    def until(self, condition) -> None:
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
    folder, gate = tmp_path / "mine", tmp_path / "gate"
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
        root, found = tmp_path / folder, {}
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
    """The name and bytes of all that is in a folder."""
    return lambda folder: {
        path: path.is_file() and path.read_bytes() for path in (tmp_path / folder).rglob("*")
    }


@pytest.fixture
def samples(tmp_path):
    """The rows of samples.csv, which is in the working folder."""
    rows = np.random.default_rng(0).standard_normal((40, 4)) * [3, 1, 0.5, 0.2]
    np.savetxt(tmp_path / "samples.csv", rows, delimiter=",")
    return rows
