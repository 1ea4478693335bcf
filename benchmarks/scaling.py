"""Whole runs of the `krasulina` command: wall seconds, with a warm cache."""

import subprocess
import sys
from tempfile import TemporaryDirectory

from .timing import print_table, seconds_of

RUN = "experiment=trajectories data=full_rank workers=1"
NARROW, WIDE = f"{RUN} data.d=10 data.k=2 schedule.eta=1e-4", f"{RUN} data.d=100 data.k=10 schedule.eta=1e-5"
RANK_K = "experiment=trajectories data.k=10 schedule.eta=1e-6 steps=1e6 trials=64 workers=1"

# What changes, the first run, and the keys that the second adds.
COMPARISONS = (
    ("(10, 2): two workers, then one", f"{NARROW} steps=1.5e7 trials=192 workers=2", "workers=1"),
    ("(100, 10): two workers, then one", f"{WIDE} steps=1e6 trials=128 workers=2", "workers=1"),
    ("ten times the steps", f"{NARROW} steps=1e6 trials=192", "steps=1e7"),
    ("ten times the trials", f"{NARROW} steps=1e6 trials=192", "trials=1920"),
    ("rank 10: d = 20, then d = 1e6", f"{RANK_K} data.d=20", "data.d=1e6"),
)
TINY = "experiment=theorem1 steps=100 trials=8"


def best_seconds(*commands: str, repeats: int) -> list[float]:
    """The commands take turns, so that a busy spell meets them all. The first turn fills the cache of kernels."""
    with TemporaryDirectory() as folder:

        def seconds(keys: str) -> float:
            command = [sys.executable, "-m", "krasulina_experiments", *keys.split()]
            return seconds_of(lambda: subprocess.run(command, cwd=folder, check=True, capture_output=True))

        turns = [[seconds(keys) for keys in commands] for _ in range(repeats)]
    return [min(each) for each in zip(*turns, strict=True)]


def main() -> None:
    rows = []
    for name, keys, change in COMPARISONS:
        first, second, fixed = best_seconds(keys, f"{keys} {change}", f"{keys} steps=100", repeats=2)
        ratios = second / first, (second - fixed) / (first - fixed)
        rows.append([name, f"{first:.1f}", f"{second:.1f}", *(f"{ratio:.2f}" for ratio in ratios)])
    print_table(["change", "before", "after", "ratio", "ratio without start-up and plotting"], rows)
    tiny, usage = best_seconds(TINY, "--help", repeats=5)
    print(f"\nA tiny run takes {tiny:.1f} s, and --help {usage:.2f} s.")
