"""How stored/ was written. Run it with the Python of an installation of version 0.1.0, whose insides it uses."""

import os
import shlex
import shutil
import signal
from importlib.metadata import version
from itertools import count
from pathlib import Path
from unittest.mock import patch

import numpy as np
import yaml

from krasulina_experiments import cli
from krasulina_experiments.execution import blocks, checkpoints

HERE = Path(__file__).resolve().parent


def make(line, folder):
    return cli.main([*shlex.split(line), "workers=1", f"hydra.run.dir={folder}"])


def make_and_stop(line, folder, after):
    save, saves = checkpoints.Checkpoint.save, count(1)

    def save_and_press(self, arrays):
        save(self, arrays)
        if next(saves) == after:
            signal.raise_signal(signal.SIGINT)

    with (
        patch.object(checkpoints, "INTERVAL_SECONDS", 0),
        patch.object(blocks, "PIECE_SECONDS", 1e-9),
        patch.object(checkpoints.Checkpoint, "save", save_and_press),
    ):
        assert make(line, folder) == 130, line


if __name__ == "__main__":
    assert version("matrix-krasulina") == "0.1.0"
    commands = yaml.safe_load((HERE / "commands.yaml").read_text())
    os.chdir(HERE / "stored")
    rows = np.random.default_rng(0).standard_normal((12, 4)) * [3, 1, 0.5, 0.2]
    np.savetxt("samples.csv", rows, delimiter=",", fmt="%.3f")
    # Of low rank, so that a rule which stays in the span of its data needs fewer than all its columns.
    np.savetxt("wide.csv", np.random.default_rng(0).standard_normal((5, 9)), delimiter=",", fmt="%.3f")
    for name, line in commands["finished"].items():
        assert make(line, f"finished/{name}") == 0, line
    for name, after in commands["stopped"].items():
        make_and_stop(commands["finished"][name], f"stopped/{name}", after)
    make("--config-dir examples experiment=audit claim=calm_any_rank audit.instances=200", "results/calm")
    shutil.copytree("results/calm/counterexamples", "counterexamples", dirs_exist_ok=True)
    for line, status in commands["documented"].items():
        assert cli.main(shlex.split(line)) == status, line
    shutil.rmtree("results")
    # Figures are large, and can be drawn from the rest.
    for figure in [*Path().rglob("*.pdf"), *Path().rglob("*.png")]:
        if figure != Path("finished/theorem1/theorem1.png"):
            figure.unlink()
