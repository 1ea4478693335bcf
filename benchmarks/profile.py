"""Where the time of a trial-step goes, in nanoseconds on one core, and what the core would allow."""

import numpy as np

from krasulina_core.arrays import Floats
from krasulina_core.data.laws import Signs
from krasulina_core.data.spectrum import flat_tail
from krasulina_core.kernels.jit import kernel
from krasulina_core.kernels.simd import store
from krasulina_core.kernels.wide import WIDTH, load, padded, splat
from krasulina_core.simulation.problem import Problem

from .contenders import SHAPES, ours, problem_on
from .timing import Contender, figure, one_core, print_table, race


def drawing(problem: Problem, trials: int) -> Contender:
    law, seek, ids = problem.law, problem.streams.block_seeker("samples"), np.arange(trials)

    def run(steps: int) -> int:
        segments = -(-steps // law.segment_steps)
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
    trials = max(1, 1000 // entries)
    W = padded(np.zeros((1, trials * entries)))

    def run(steps: int) -> int:
        _add_one(W, steps)
        return trials * steps

    return run


def main() -> None:
    times = []
    with one_core():
        for (d, k), trials in SHAPES.items():
            problem = problem_on(Signs(flat_tail(d, k, tail=0.1)))
            parts = {
                "the whole step": ours(problem, trials),
                "drawing the samples": drawing(problem, trials),
                "adding 1 to each entry of W, and nothing else": touching(k * d),
            }
            times.append(race(parts))
    print_table(
        ["(d, k)", *map(str, SHAPES)], ([name, *(figure(each[name]) for each in times)] for name in times[0])
    )
