"""Our kernel and the NumPy baselines. Each draws its samples, and checks the basin after every step."""

import numpy as np

from krasulina_core.data.dataset import DataSet
from krasulina_core.data.laws import LAWS, Law
from krasulina_core.data.spectrum import flat_tail
from krasulina_core.data.starts import BasinStart
from krasulina_core.schedules import InverseTime
from krasulina_core.simulation.advance import advance
from krasulina_core.simulation.problem import Problem
from krasulina_core.simulation.streams import Streams
from krasulina_core.simulation.trials import begin

from .timing import Contender

# For each (d, k), the trials in one of our blocks.
SHAPES = {(3, 1): 64, (10, 2): 64, (100, 10): 16, (500, 50): 2}


def sources(d: int, k: int, file_rows: int = 10_000) -> dict[str, Law]:
    """Each law with full rank, and last a file."""
    laws: dict[str, Law] = {f"`{name}`": kind(flat_tail(d, k, tail=0.1)) for name, kind in LAWS.items()}
    rows = laws["`gaussian`"].sample(np.random.default_rng(0), file_rows)
    return {**laws, f"a file of {file_rows:,} rows": DataSet.of(rows, k)}


def problem_on(law: Law) -> Problem:
    """A run as Theorem 2 asks for: from inside the basin, with steps c/(t + t₀) that are small."""
    schedule = InverseTime(c=1e3 / law.spectrum.trace, t0=1e6)
    return Problem(law, BasinStart(law.spectrum.k, 0.25), schedule, tau=0.5, streams=Streams(0))


def ours(problem: Problem, trials: int) -> Contender:
    """In the middle of a long run, which by then has a kernel compiled for its shape."""
    start = begin(problem, np.arange(trials))
    start.clock[:] = now = problem.law.segment_steps * 10**6

    def run(steps: int) -> int:
        advance(problem, start, [now + steps])
        return trials * steps

    return run


def numpy_loop(problem: Problem) -> Contender:
    """Algorithm 1 as printed, one trial at a time."""
    (start,), k = begin(problem, np.arange(1)).state[0], problem.law.spectrum.k

    def run(steps: int) -> int:
        W, inside, rng = start, True, np.random.default_rng(0)
        etas = problem.schedule.at(np.arange(1, steps + 1))
        for x, eta in zip(problem.law.sample(rng, steps), etas, strict=True):
            s = W @ x
            W = np.linalg.qr((W + eta * np.outer(s, x - s @ W)).T)[0].T
            inside &= k - np.vdot(W[:, :k], W[:, :k]) <= problem.threshold
        return steps

    return run


def numpy_batched(problem: Problem, trials: int) -> Contender:
    """The same, with each call over a stack of trials."""
    start, k = begin(problem, np.arange(trials)).state[0], problem.law.spectrum.k

    def run(steps: int) -> int:
        W, inside, rng = start, np.ones(trials, bool), np.random.default_rng(0)
        for eta in problem.schedule.at(np.arange(1, steps + 1)):
            x = problem.law.sample(rng, trials)[:, :, None]
            s = W @ x
            W = np.linalg.qr((W + eta * s * (x.mT - s.mT @ W)).mT)[0].mT
            inside &= k - np.square(W[:, :, :k]).sum(axis=(1, 2)) <= problem.threshold
        return trials * steps

    return run
