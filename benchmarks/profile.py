"""Where the time of a trial-step goes, in nanoseconds on one core, and what the core would allow."""

import math

import numpy as np

from krasulina_core.arrays import Floats
from krasulina_core.data.laws import Signs
from krasulina_core.kernels.jit import kernel
from krasulina_core.kernels.simd import store
from krasulina_core.kernels.wide import WIDTH, load, padded, splat
from krasulina_core.simulation.problem import Problem

from .contenders import SHAPES, full_rank_spectrum, ours, problem_on
from .timing import Contender, one_core, print_table, race, rows_of

# Small iterates are put side by side up to about this many entries, so that the loop's own cost does not count.
ENTRIES_SIDE_BY_SIDE = 1000


def drawing(problem: Problem, trials: int) -> Contender:
    """Drawing the samples of a block of trials, and nothing else."""
    law = problem.law
    seek = problem.streams.block_seeker("samples")
    ids = np.arange(trials)

    def run(steps: int) -> int:
        segments = math.ceil(steps / law.segment_steps)
        for segment in range(segments):
            law.draw_block(seek(ids, segment), law.segment_steps)
        return trials * segments * law.segment_steps

    return run


@kernel
def _add_one(W: Floats, steps: int) -> None:
    for _ in range(steps):
        for j in range(0, W.shape[1], WIDTH):
            store(W, (0, j), load(W, (0, j)) + splat(1.0))


def touching(entries: int) -> Contender:
    """Reading and writing each entry of W once, and nothing else. Small ones go side by side, as in the kernel."""
    trials = max(1, ENTRIES_SIDE_BY_SIDE // entries)
    W = padded(np.zeros((1, trials * entries)))

    def run(steps: int) -> int:
        _add_one(W, steps)
        return trials * steps

    return run


def measure(d: int, k: int) -> dict[str, float]:
    """The nanoseconds of each part of a trial-step."""
    problem = problem_on(Signs(full_rank_spectrum(d, k)))
    trials = SHAPES[d, k]
    parts = {
        "the whole step": ours(problem, trials),
        "drawing the samples": drawing(problem, trials),
        "adding 1 to each entry of W, and nothing else": touching(k * d),
    }
    return race(parts)


def main() -> None:
    with one_core():
        columns = [measure(d, k) for d, k in SHAPES]
    print_table(["(d, k)", *map(str, SHAPES)], rows_of(columns))
