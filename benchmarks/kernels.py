"""Our kernels against NumPy and JAX on one core, on full-rank `signs` data, with sampling and the basin check."""

import time
import timeit
from itertools import product

import numpy as np

from krasulina_core.data.laws import Signs
from krasulina_core.data.spectrum import flat_tail

from .contenders import SHAPES, numpy_batched, numpy_loop, ours, problem_on
from .jax_scan import jax_scan
from .timing import figure, one_core, print_table, race

JAX_TRIALS = {(3, 1): (1024, 4096), (10, 2): (128, 1024), (100, 10): (16, 64), (500, 50): (1, 4)}
DGEMM_SIZE = 1000


def dgemm_rate() -> float:
    """Floating-point operations a nanosecond."""
    matrix = np.ones((DGEMM_SIZE, DGEMM_SIZE))
    return (
        2e-9
        * DGEMM_SIZE**3
        / min(timeit.repeat(lambda: matrix @ matrix, timer=time.process_time, number=1, repeat=10))
    )


def measure(d: int, k: int) -> dict[str, float]:
    problem, trials = problem_on(Signs(flat_tail(d, k, tail=0.1))), SHAPES[d, k]
    layouts = {
        f"{count} {last} {dots}": jax_scan(problem, count, trials_last=last, dots=dots)
        for count, last, dots in product(JAX_TRIALS[d, k], (False, True), (False, True))
    }
    heats = race(layouts, rounds=3, brief=True)
    return race(
        {
            "ours": ours(problem, trials),
            "NumPy loop": numpy_loop(problem),
            "NumPy, batched": numpy_batched(problem, 4 * trials),
            "JAX": layouts[min(heats, key=heats.__getitem__)],
        }
    )


def main() -> None:
    with one_core():
        times, dgemm = [measure(d, k) for d, k in SHAPES], dgemm_rate()
    rows = [[f"{name}, ns a trial-step", *(figure(each[name]) for each in times)] for name in times[0]]
    for name in "NumPy loop", "JAX":
        rows.append([f"times as fast as {name}", *(figure(each[name] / each["ours"]) for each in times)])
    shares = (f"{6 * k * d / each['ours'] / dgemm:.0%}" for (d, k), each in zip(SHAPES, times, strict=True))
    print_table(["(d, k)", *map(str, SHAPES)], [*rows, [f"share of `dgemm`'s {dgemm:.0f} Gflop/s", *shares]])
