"""Record what a release writes, so that the tests can hold later versions to it.

To pin a release, make a folder here that is named for its version, with a `commands.yaml` and a copy of the files
of `examples/` that the commands need. Then run this script with the Python of an installation of that release. The
script uses the release's internals to stop a run, so it may need adapting. What it has written is never edited.

The sections of `commands.yaml` are:

- `finished`: commands by name. Each one's run or sweep is kept in `finished/NAME`.
- `violated`: the names of those commands that exit with 3. The others exit with 0.
- `stopped`: the commands that are run again in `stopped/NAME`, and stopped by Ctrl-C after so many checkpoints.
- `quick_suite`: the `command` of a quick suite, and the one run of it that is `kept`, in `quick/`.
- `estimators`: by the method that fits it, the parameters of an estimator that is pickled in `estimators/`.
- `documented`: commands of the release's manual, made shorter, with their exit codes. Their output is not kept.
"""

import os
import pickle
import shlex
import shutil
import signal
from importlib.metadata import version
from itertools import count
from pathlib import Path
from unittest.mock import patch

import numpy as np
import yaml

from krasulina_core.estimator import MatrixKrasulina
from krasulina_experiments import cli
from krasulina_experiments.execution import blocks, checkpoints

VIOLATED = 3
INTERRUPTED = 130
# Figures are large and can be drawn from the rest, so only this one is kept.
KEPT_FIGURE = Path("finished/theorem1/theorem1.png")


def run(line, folder):
    """Run a command into a folder, and return its exit code."""
    return cli.main([*shlex.split(line), "workers=1", f"hydra.run.dir={folder}"])


def run_and_stop(line, folder, after):
    """Run a command with a checkpoint at every chance, and press Ctrl-C when `after` of them are saved."""
    save = checkpoints.Checkpoint.save
    saves = count(1)

    def save_and_interrupt(self, arrays):
        save(self, arrays)
        if next(saves) == after:
            signal.raise_signal(signal.SIGINT)

    with (
        patch.object(checkpoints, "INTERVAL_SECONDS", 0),
        patch.object(blocks, "PIECE_SECONDS", 1e-9),
        patch.object(checkpoints.Checkpoint, "save", save_and_interrupt),
    ):
        assert run(line, folder) == INTERRUPTED, line


def write_data_files(lines):
    """Write those of the two data files that the commands name."""
    tall = np.random.default_rng(0).standard_normal((12, 4)) * [3, 1, 0.5, 0.2]
    # Of low rank, so that a rule which stays in the span of its data needs fewer than all its columns.
    wide = np.random.default_rng(0).standard_normal((5, 9))
    for name, rows in {"samples.csv": tall, "wide.csv": wide}.items():
        if any(name in line for line in lines):
            np.savetxt(name, rows, delimiter=",", fmt="%.3f")


def record_runs(commands):
    for name, line in commands["finished"].items():
        status = VIOLATED if name in commands["violated"] else 0
        assert run(line, f"finished/{name}") == status, line
    for name, after in commands["stopped"].items():
        run_and_stop(commands["finished"][name], f"stopped/{name}", after)


def record_counterexamples():
    """Keep a counterexample to a user's claim, and those to the paper's statements that the audit found."""
    line = "--config-dir examples experiment=audit claim=calm_any_rank audit.instances=200"
    assert run(line, "results/calm") == VIOLATED
    for audit in "results/calm", "finished/audit":
        shutil.copytree(f"{audit}/counterexamples", "counterexamples", dirs_exist_ok=True)


def record_quick_suite(command, kept):
    assert run(command, "results/suite") == 0
    shutil.copytree(f"results/suite/{kept}", "quick")


def record_estimators(parameters_by_method):
    """Pickle each estimator, and keep what it gives before and after it learns from more rows."""
    folder = Path("estimators")
    folder.mkdir()
    # Over 64 features, so that W is not square. The rows do not fill their last block, so some wait in the pickle.
    scales = [20, 12, *np.linspace(4, 2, 68)]
    rows = np.random.default_rng(0).normal(10, scales, size=(200, 70)).astype(np.int8)
    first_rows, later_rows = rows[:100], rows[100:]
    np.savez_compressed(folder / "rows.npz", first=first_rows, later=later_rows)

    for method, parameters in parameters_by_method.items():
        model = MatrixKrasulina(**parameters)
        getattr(model, method)(first_rows)
        pickled = pickle.dumps(model)
        (folder / f"{method}.pickle").write_bytes(pickled)

        model = pickle.loads(pickled)
        np.savez_compressed(folder / f"{method}_opened.npz", **outputs_of(model, first_rows))
        model.partial_fit(later_rows)
        np.savez_compressed(folder / f"{method}_continued.npz", **outputs_of(model, first_rows))


def outputs_of(model, rows):
    """Return a model's transform of some rows, and its fitted attributes."""
    attributes = [
        "components_",
        "explained_variance_",
        "explained_variance_ratio_",
        "singular_values_",
        "mean_",
        "var_",
        "noise_variance_",
        "n_samples_seen_",
    ]
    return {"transformed": model.transform(rows), **{name: getattr(model, name) for name in attributes}}


def main():
    os.chdir(Path(__file__).resolve().parent / version("matrix-krasulina"))
    assert not Path("finished").exists(), "this release is already recorded"
    commands = yaml.safe_load(Path("commands.yaml").read_text())

    write_data_files(commands["finished"].values())
    record_runs(commands)
    record_counterexamples()
    if "quick_suite" in commands:
        record_quick_suite(**commands["quick_suite"])
    if "estimators" in commands:
        record_estimators(commands["estimators"])
    for line, status in commands["documented"].items():
        assert cli.main(shlex.split(line)) == status, line

    shutil.rmtree("results")
    for figure in [*Path().rglob("*.pdf"), *Path().rglob("*.png")]:
        if figure != KEPT_FIGURE:
            figure.unlink()


if __name__ == "__main__":
    main()
