"""Algorithm 1 on mini-batches: microseconds a trial-step on one core, and the cost model's guess."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from sklearn.datasets import load_digits

from krasulina_core import Sampler, cost
from krasulina_core.data.atoms import Atoms
from krasulina_core.data.dataset import DataSet
from krasulina_core.data.laws import Law
from krasulina_core.data.sampler import SampledLaw
from krasulina_core.simulation.advance import advance
from krasulina_core.simulation.problem import Problem
from krasulina_core.simulation.trials import begin

from .contenders import full_rank_spectrum, problem_on, sources
from .timing import Contender, one_core, print_table, race, three_digits

BATCHES = {"10": 10, "1e4": 1e4, "1e9": 1e9, "1e30": 1e30, "inf": math.inf}
# The second has the largest rank at which signs are counted.
SHAPES = ((3, 1), (7, 2), (100, 10))
TRIALS = 128
# `race` asks for at least 64 steps, which are too many of the slowest. So one of its steps is 1/32 of ours.
PARTS_OF_A_STEP = 32


def laws(d: int, k: int) -> dict[str, Law]:
    rng = np.random.default_rng(0)
    spectrum = full_rank_spectrum(d, k)
    atoms = Atoms.with_spectrum(rng.standard_normal((2 * d, d)), rng.uniform(0.2, 1, 2 * d), spectrum)
    half_widths = np.sqrt(3 * spectrum.eigenvalues)
    box = Sampler(
        sample=lambda rng, n: rng.uniform(-half_widths, half_widths, (n, d)), covariance=spectrum.eigenvalues
    )
    return {**sources(d, k), "2d atoms": atoms, "a user's sampler": SampledLaw.of(box, k, rng)}


def trials_for(problem: Problem) -> int:
    """As many as a run has by default, unless their step would take over 20 ms."""
    return int(np.clip(0.02 / cost.step_seconds(problem), 1, TRIALS))


def on_batches(problem: Problem) -> Contender:
    start = begin(problem, np.arange(trials_for(problem)))

    def run(parts: int) -> int:
        steps = parts // PARTS_OF_A_STEP
        advance(problem, start, [steps])
        return len(start.ids) * steps

    return run


def row(name: str, law: Law) -> list[str]:
    problems = {size: replace(problem_on(law), batch=batch) for size, batch in BATCHES.items()}
    times = race({size: on_batches(problem) for size, problem in problems.items()}, rounds=2)
    cells = []
    for size, problem in problems.items():
        guess = cost.step_seconds(problem) + cost.block_seconds(problem) / trials_for(problem)
        cells.append(f"{three_digits(times[size] / 1e3)} ({three_digits(1e6 * guess)})")
    return [name, str((law.spectrum.d, law.spectrum.k)), *cells, f"{times['1e9'] / times['1e4']:.2f}"]


def rows() -> Iterator[list[str]]:
    for d, k in SHAPES:
        for name, law in laws(d, k).items():
            yield row(name, law)
    yield row("digits", DataSet.of(load_digits().data.copy(), k=5))


def main() -> None:
    with one_core():
        print_table(["law", "(d, k)", *(f"`batch={size}`" for size in BATCHES), "1e9 over 1e4"], rows())
