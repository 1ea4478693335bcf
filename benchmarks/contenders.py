"""Our kernel and the NumPy baselines. Each draws its samples, and checks the basin after every step."""

import numpy as np

from krasulina_core.arrays import Floats
from krasulina_core.data.dataset import DataSet
from krasulina_core.data.laws import LAWS, Law
from krasulina_core.data.spectrum import Spectrum, flat_tail
from krasulina_core.data.starts import BasinStart
from krasulina_core.schedules import InverseTime
from krasulina_core.simulation.advance import advance
from krasulina_core.simulation.problem import Problem
from krasulina_core.simulation.streams import Streams
from krasulina_core.simulation.trials import begin

from .timing import Contender

# For each (d, k), the trials in one of our blocks.
SHAPES = {(3, 1): 64, (10, 2): 64, (100, 10): 16, (500, 50): 2}
FILE_ROWS = 10_000


def full_rank_spectrum(d: int, k: int) -> Spectrum:
    """The spectrum of all the timed data."""
    return flat_tail(d, k, tail=0.1)


def file_law(d: int, k: int, rows: int) -> Law:
    """The law of a user's file, whose rows are Gaussian."""
    samples = LAWS["gaussian"](full_rank_spectrum(d, k)).sample(np.random.default_rng(0), rows)
    return DataSet.of(samples, k)


def sources(d: int, k: int) -> dict[str, Law]:
    """Each built-in law and a file, by their names in the tables."""
    laws: dict[str, Law] = {f"`{name}`": kind(full_rank_spectrum(d, k)) for name, kind in LAWS.items()}
    laws[f"a file of {FILE_ROWS:,} rows"] = file_law(d, k, FILE_ROWS)
    return laws


def problem_on(law: Law) -> Problem:
    """A run as Theorem 2 asks for: from inside the basin, with steps c/(t + t₀) that are small."""
    schedule = InverseTime(c=1e3 / law.spectrum.trace, t0=1e6)
    return Problem(law, BasinStart(law.spectrum.k, 0.25), schedule, tau=0.5, streams=Streams(0))


def starts_of(problem: Problem, trials: int) -> Floats:
    """The first W of each trial, with shape (trials, k, d)."""
    return np.asarray(begin(problem, np.arange(trials)).state[0])


def ours(problem: Problem, trials: int) -> Contender:
    """Our kernel in the middle of a long run, which by then has been compiled for its shape."""
    start = begin(problem, np.arange(trials))
    now = problem.law.segment_steps * 10**6
    start.clock[:] = now

    def run(steps: int) -> int:
        advance(problem, start, [now + steps])
        return trials * steps

    return run


def numpy_loop(problem: Problem) -> Contender:
    """Algorithm 1 as printed, one trial at a time."""
    (start,) = starts_of(problem, trials=1)
    k = problem.law.spectrum.k

    def run(steps: int) -> int:
        W = start
        inside = True
        rng = np.random.default_rng(0)
        etas = problem.schedule.at(np.arange(1, steps + 1))
        for x, eta in zip(problem.law.sample(rng, steps), etas, strict=True):
            s = W @ x
            updated = W + eta * np.outer(s, x - s @ W)
            W = np.linalg.qr(updated.T).Q.T
            distance = k - np.vdot(W[:, :k], W[:, :k])
            inside &= distance <= problem.threshold
        return steps

    return run


def numpy_batched(problem: Problem, trials: int) -> Contender:
    """Algorithm 1 as printed, with each NumPy call over a stack of trials."""
    start = starts_of(problem, trials)
    k = problem.law.spectrum.k

    def run(steps: int) -> int:
        W = start
        inside = np.ones(trials, bool)
        rng = np.random.default_rng(0)
        for eta in problem.schedule.at(np.arange(1, steps + 1)):
            x = problem.law.sample(rng, trials)[:, :, None]
            s = W @ x
            updated = W + eta * s * (x.mT - s.mT @ W)
            W = np.linalg.qr(updated.mT).Q.mT
            distances = k - np.square(W[:, :, :k]).sum(axis=(1, 2))
            inside &= distances <= problem.threshold
        return trials * steps

    return run
