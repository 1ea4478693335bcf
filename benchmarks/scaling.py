"""Whole runs of the `krasulina` command: wall seconds, with a warm cache."""

import subprocess
import sys
from functools import cache
from tempfile import TemporaryDirectory

from .timing import print_table, seconds_of

RUN = "experiment=trajectories data=full_rank workers=1"
NARROW, WIDE = f"{RUN} data.d=10 data.k=2 schedule.eta=1e-4", f"{RUN} data.d=100 data.k=10 schedule.eta=1e-5"
RANK_K = "experiment=trajectories data.k=10 schedule.eta=1e-6 steps=1e6 trials=64 workers=1"

# What changes, the first run, and the keys that the second adds.
COMPARISONS = (
    ("(10, 2): two workers, then one", f"{NARROW} steps=2e7 trials=192 workers=2", "workers=1"),
    ("(100, 10): two workers, then one", f"{WIDE} steps=1e6 trials=128 workers=2", "workers=1"),
    ("ten times the steps", f"{NARROW} steps=2e6 trials=192", "steps=2e7"),
    ("ten times the trials", f"{NARROW} steps=2e6 trials=192", "trials=1920"),
    ("rank 10: d = 20, then d = 1e6", f"{RANK_K} data.d=20", "data.d=1e6"),
)
TINY = "experiment=theorem1 steps=100 trials=8"


@cache
def best_seconds(keys: str, repeats: int = 2) -> float:
    """The first repeat fills the cache of compiled kernels."""
    with TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "krasulina_experiments", *keys.split()]
        return min(
            seconds_of(lambda: subprocess.run(command, cwd=folder, check=True, capture_output=True))
            for _ in range(repeats)
        )


def main() -> None:
    rows = []
    for name, keys, change in COMPARISONS:
        first, second = best_seconds(keys), best_seconds(f"{keys} {change}")
        rows.append([name, f"{first:.1f}", f"{second:.1f}", f"{second / first:.2f}"])
    print_table(["change", "before", "after", "ratio"], rows)
    print(f"\nA tiny run takes {best_seconds(TINY, 5):.1f} s, and --help {best_seconds('--help', 5):.2f} s.")
