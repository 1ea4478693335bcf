"""What the core's tests compare with, written without the code under test, and short ways to set up a run."""

from dataclasses import replace

import numpy as np

from krasulina_core.data.laws import Signs
from krasulina_core.data.spectrum import Spectrum
from krasulina_core.data.starts import BasinStart
from krasulina_core.simulation import advance as driver
from krasulina_core.simulation import particles
from krasulina_core.simulation.problem import Problem
from krasulina_core.simulation.streams import Streams
from krasulina_core.verification.claims import Changes
from krasulina_core.verification.setting import NOT_CHOSEN

# A correct estimate misses by this many standard errors once in 16,000 comparisons.
ERRORS = 4


def frame_of(rows):
    return np.linalg.qr(rows.T)[0].T.copy()


def projector(rows):
    frame = frame_of(rows)
    return frame.T @ frame


def literal_path(W, samples, etas):
    """Algorithm 1 as printed: the iterates W⁰, W¹, …"""
    path = [frame_of(W)]
    for x, eta in zip(samples, np.broadcast_to(etas, len(samples)), strict=True):
        s = path[-1] @ x
        path.append(frame_of(path[-1] + eta * np.outer(s, x - path[-1].T @ s)))
    return np.array(path)


def distance_to_axes(frames, k):
    """k − tr(UP), where U spans the first k coordinates."""
    return k - np.square(frames[..., :k]).sum(axis=(-2, -1))


def assert_mean(values, expected, allowance=0.0):
    """The mean over the first axis is `expected`, to within its standard error and a relative allowance."""
    values = np.asarray(values, dtype=float)
    error = values.std(axis=0, ddof=1) / np.sqrt(len(values))
    miss = np.abs(values.mean(axis=0) - expected)
    assert (miss <= ERRORS * error + (allowance + 1e-12) * np.abs(expected)).all(), (
        f"{values.mean(axis=0)} ± {error} against {expected}"
    )


def law_of(eigenvalues, k, kind=Signs):
    return kind(Spectrum.of(eigenvalues, k))


def problem_of(law, schedule, *, rows=None, distance=0.25, start=None, tau=0.5, seed=0, **options):
    start = start or BasinStart(rows or law.spectrum.k, distance)
    return Problem(law, start, schedule, tau, Streams(seed), **options)


def setting_of(law, *, tau=0.5, delta=0.1, distance=0.25, rows=None):
    return problem_of(law, NOT_CHOSEN, tau=tau, distance=distance, rows=rows).setting(delta, trials=1)


def samples_of(problem, trial, steps):
    """The samples that a trial meets, in the coordinates of the run."""
    law, seek = problem.law, problem.streams.seeker("samples")
    length = law.segment_steps
    segments = [law.sample(seek(trial, n), length) for n in range(-(-steps // length))]
    return problem.embed(np.concatenate(segments)[:steps])


def simulate(problem, trials, times, metrics=()):
    return driver.simulate(problem, trials, np.asarray(times, dtype=np.int64), metrics)


def judge(claim, problem, paths, *, delta=0.1, scale=1.0, judge_from=1):
    """The finding as a run would reach it: with particles, where the trials cannot show the mean."""
    setting, changes = problem.setting(delta, paths.trials), Changes(scale, judge_from)
    if mean := claim.needs_particles(setting, paths, changes):
        paths = replace(
            paths, particles={mean: particles.estimate(problem, mean, paths.t, paths.trials, 256)}
        )
    return claim.judge(setting, paths, changes)
