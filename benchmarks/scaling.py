"""Whole runs of the `krasulina` command: how their time scales, and what the first one spends on compiling."""

import os
import shlex
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from .timing import print_table, seconds_of

RUN = "experiment=trajectories data=full_rank workers=1"
NARROW = f"{RUN} data.d=10 data.k=2 schedule.eta=1e-4"
WIDE = f"{RUN} data.d=100 data.k=10 schedule.eta=1e-5"
RANK_K = "experiment=trajectories data.k=10 schedule.eta=1e-6 steps=5e5 trials=64 workers=1"


class Comparison(NamedTuple):
    """Two runs: one with the `keys`, and one with the keys of the `change` added."""

    name: str
    keys: str
    change: str


COMPARISONS = (
    Comparison("(10, 2): two workers, then one", f"{NARROW} steps=8e6 trials=192 workers=2", "workers=1"),
    Comparison("(100, 10): two workers, then one", f"{WIDE} steps=5e5 trials=128 workers=2", "workers=1"),
    Comparison("ten times the steps", f"{NARROW} steps=6e5 trials=192", "steps=6e6"),
    Comparison("ten times the trials", f"{NARROW} steps=6e5 trials=192", "trials=1920"),
    Comparison("rank 10: d = 20, then d = 1e6", f"{RANK_K} data.d=20", "data.d=1e6"),
)
TINY = "experiment=theorem1 steps=100 trials=8"
EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
FIRST_RUNS = {
    "the default rule": TINY,
    "`implicit_krasulina`": f"{TINY} algorithm=implicit_krasulina",
    "`adaoja`, a user's compiled rule": f"{TINY} algorithm=adaoja --config-dir {shlex.quote(str(EXAMPLES))}",
}


def wall_seconds(keys: str, folder: str, **environment: str) -> float:
    """The wall time of the command with these keys, run in `folder` with these extra environment variables."""
    command = [sys.executable, "-m", "krasulina_experiments", *shlex.split(keys)]
    variables = os.environ | environment
    return seconds_of(
        lambda: subprocess.run(command, cwd=folder, env=variables, check=True, capture_output=True)
    )


def best_seconds(*commands: str, repeats: int) -> list[float]:
    """The least wall time of each command.

    The commands take turns, so that a busy spell meets them all. The first turn fills the cache of kernels.
    """
    best = [float("inf")] * len(commands)
    with TemporaryDirectory() as folder:
        for _ in range(repeats):
            for i, keys in enumerate(commands):
                best[i] = min(best[i], wall_seconds(keys, folder))
    return best


def time_ratio(comparison: Comparison) -> float:
    """The second run's time over the first's. A run of 100 steps measures the fixed cost, which is taken off both."""
    keys = comparison.keys
    first, second, fixed = best_seconds(keys, f"{keys} {comparison.change}", f"{keys} steps=100", repeats=2)
    return (second - fixed) / (first - fixed)


def cpu_seconds(keys: str, cache: str) -> float:
    """The CPU time of the command, with this folder as the cache of kernels."""
    before = os.times().children_user
    wall_seconds(keys, cache, NUMBA_CACHE_DIR=cache)
    return os.times().children_user - before


def main() -> None:
    ratios = [[comparison.name, f"{time_ratio(comparison):.2f}"] for comparison in COMPARISONS]
    print_table(["change", "ratio of wall times, without start-up and plotting"], ratios)
    print()

    first_runs = []
    for name, keys in FIRST_RUNS.items():
        with TemporaryDirectory() as cache:
            with_empty_cache = cpu_seconds(keys, cache)
            with_filled_cache = cpu_seconds(keys, cache)
        first_runs.append([name, f"{with_empty_cache:.1f}", f"{with_filled_cache:.1f}"])
    print_table(["CPU seconds of a tiny run of", "the first time", "later"], first_runs)

    (help_seconds,) = best_seconds("--help", repeats=5)
    print(f"\n--help takes {help_seconds:.2f} s.")
