"""Our kernels against NumPy and JAX on one core, on full-rank `signs` data, with sampling and the basin check."""

import time
import timeit
from itertools import product

import numpy as np

from krasulina_core.data.laws import Signs
from krasulina_core.simulation.problem import Problem

from .contenders import SHAPES, full_rank_spectrum, numpy_batched, numpy_loop, ours, problem_on
from .jax_scan import jax_scan
from .timing import Contender, one_core, print_table, race, three_digits

# For each (d, k), the numbers of trials that JAX is tried with.
JAX_TRIALS = {(3, 1): (1024, 4096), (10, 2): (128, 1024), (100, 10): (16, 64), (500, 50): (1, 4)}
DGEMM_SIZE = 1000
# A step multiplies and adds three times for each entry of W: for s, for p and for the update.
OPERATIONS_PER_ENTRY = 6


def dgemm_rate() -> float:
    """The floating-point operations a nanosecond of a large matrix product, which is about the core's peak."""
    matrix = np.ones((DGEMM_SIZE, DGEMM_SIZE))
    seconds = min(timeit.repeat(lambda: matrix @ matrix, timer=time.process_time, number=1, repeat=10))
    operations = 2 * DGEMM_SIZE**3
    return operations / (1e9 * seconds)


def fastest_jax(problem: Problem, trial_counts: tuple[int, ...]) -> Contender:
    """The layout of the JAX step that wins a brief race."""
    layouts = {}
    for trials, trials_last, dots in product(trial_counts, (False, True), (False, True)):
        layouts[f"{trials} {trials_last} {dots}"] = jax_scan(
            problem, trials, trials_last=trials_last, dots=dots
        )
    times = race(layouts, rounds=3, brief=True)
    return layouts[min(times, key=lambda name: times[name])]


def measure(d: int, k: int) -> dict[str, float]:
    """Each contender's nanoseconds a trial-step."""
    problem = problem_on(Signs(full_rank_spectrum(d, k)))
    trials = SHAPES[d, k]
    jax = fastest_jax(problem, JAX_TRIALS[d, k])
    contenders = {
        "ours": ours(problem, trials),
        "NumPy loop": numpy_loop(problem),
        "NumPy, batched": numpy_batched(problem, 4 * trials),
        "JAX": jax,
    }
    return race(contenders)


def main() -> None:
    with one_core():
        columns = [measure(d, k) for d, k in SHAPES]
        peak_rate = dgemm_rate()

    rows = []
    for name in columns[0]:
        rows.append([f"{name}, ns a trial-step", *(three_digits(times[name]) for times in columns)])
    for name in ("NumPy loop", "JAX"):
        speedups = [times[name] / times["ours"] for times in columns]
        rows.append([f"times as fast as {name}", *map(three_digits, speedups)])
    shares = []
    for (d, k), times in zip(SHAPES, columns, strict=True):
        our_rate = OPERATIONS_PER_ENTRY * k * d / times["ours"]
        shares.append(f"{our_rate / peak_rate:.0%}")
    rows.append([f"share of `dgemm`'s {peak_rate:.0f} Gflop/s", *shares])
    print_table(["(d, k)", *map(str, SHAPES)], rows)
