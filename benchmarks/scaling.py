"""Whole runs of the `krasulina` command: how their time scales, and what the first one spends on compiling."""

import os
import shlex
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from .timing import print_table, seconds_of

RUN = "experiment=trajectories data=full_rank workers=1"
NARROW, WIDE = f"{RUN} data.d=10 data.k=2 schedule.eta=1e-4", f"{RUN} data.d=100 data.k=10 schedule.eta=1e-5"
RANK_K = "experiment=trajectories data.k=10 schedule.eta=1e-6 steps=5e5 trials=64 workers=1"

# What changes, the first run, and the keys that the second adds.
COMPARISONS = (
    ("(10, 2): two workers, then one", f"{NARROW} steps=8e6 trials=192 workers=2", "workers=1"),
    ("(100, 10): two workers, then one", f"{WIDE} steps=5e5 trials=128 workers=2", "workers=1"),
    ("ten times the steps", f"{NARROW} steps=6e5 trials=192", "steps=6e6"),
    ("ten times the trials", f"{NARROW} steps=6e5 trials=192", "trials=1920"),
    ("rank 10: d = 20, then d = 1e6", f"{RANK_K} data.d=20", "data.d=1e6"),
)
TINY = "experiment=theorem1 steps=100 trials=8"
EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
FIRST_RUNS = {
    "the default rule": TINY,
    "`implicit_krasulina`": f"{TINY} algorithm=implicit_krasulina",
    "`adaoja`, a user's compiled rule": f"{TINY} algorithm=adaoja --config-dir {shlex.quote(str(EXAMPLES))}",
}


def seconds(keys: str, folder: str, **environment: str) -> float:
    command = [sys.executable, "-m", "krasulina_experiments", *shlex.split(keys)]
    variables = os.environ | environment
    return seconds_of(
        lambda: subprocess.run(command, cwd=folder, env=variables, check=True, capture_output=True)
    )


def best_seconds(*commands: str, repeats: int) -> list[float]:
    """The commands take turns, so that a busy spell meets them all. The first turn fills the cache of kernels."""
    with TemporaryDirectory() as folder:
        turns = [[seconds(keys, folder) for keys in commands] for _ in range(repeats)]
    return [min(each) for each in zip(*turns, strict=True)]


def first_and_second(keys: str) -> Iterator[str]:
    """CPU seconds with an empty cache of kernels, and then with what that run left."""
    with TemporaryDirectory() as folder:
        for _ in range(2):
            before = os.times().children_user
            seconds(keys, folder, NUMBA_CACHE_DIR=folder)
            yield f"{os.times().children_user - before:.1f}"


def main() -> None:
    rows = []
    for name, keys, change in COMPARISONS:
        first, second, fixed = best_seconds(keys, f"{keys} {change}", f"{keys} steps=100", repeats=2)
        rows.append([name, f"{(second - fixed) / (first - fixed):.2f}"])
    print_table(["change", "ratio of wall times, without start-up and plotting"], rows)
    print()
    first_runs = ([name, *first_and_second(keys)] for name, keys in FIRST_RUNS.items())
    print_table(["CPU seconds of a tiny run of", "the first time", "later"], first_runs)
    print(f"\n--help takes {best_seconds('--help', repeats=5)[0]:.2f} s.")
