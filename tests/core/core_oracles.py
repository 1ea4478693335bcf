"""What the core's tests compare with, written without the code under test, and short ways to set up a run."""

import math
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
    """Orthonormal rows with the same span."""
    return np.linalg.qr(rows.T)[0].T.copy()


def projector(rows):
    """The d × d projector on the span of the rows."""
    frame = frame_of(rows)
    return frame.T @ frame


def literal_path(W, samples, etas):
    """Algorithm 1 as printed: the iterates W⁰, W¹, …"""
    path = [frame_of(W)]
    for x, eta in zip(samples, np.broadcast_to(etas, len(samples)), strict=True):
        frame = path[-1]
        s = frame @ x
        r = x - frame.T @ s
        path.append(frame_of(frame + eta * np.outer(s, r)))
    return np.array(path)


def distance_to_axes(frames, k):
    """k − tr(UP), where U spans the first k coordinates."""
    return k - np.square(frames[..., :k]).sum(axis=(-2, -1))


def assert_mean(values, expected, allowance=0.0):
    """The mean over the first axis is `expected`, to within its standard error and a relative allowance."""
    values = np.asarray(values, dtype=float)
    mean = values.mean(axis=0)
    standard_error = values.std(axis=0, ddof=1) / np.sqrt(len(values))
    rounding = 1e-12
    tolerance = ERRORS * standard_error + (allowance + rounding) * np.abs(expected)
    assert (np.abs(mean - expected) <= tolerance).all(), f"{mean} ± {standard_error} against {expected}"


def law_of(eigenvalues, k, kind=Signs):
    return kind(Spectrum.of(eigenvalues, k))


def problem_of(law, schedule, *, rows=None, distance=0.25, start=None, tau=0.5, seed=0, **options):
    """A problem that by default starts in the basin, at Δ = `distance` and with k rows."""
    if rows is None:
        rows = law.spectrum.k
    if start is None:
        start = BasinStart(rows, distance)
    return Problem(law, start, schedule, tau, Streams(seed), **options)


def setting_of(law, *, tau=0.5, delta=0.1, distance=0.25, rows=None):
    """What a claim is told about such a problem before a schedule is chosen."""
    problem = problem_of(law, NOT_CHOSEN, tau=tau, distance=distance, rows=rows)
    return problem.setting(delta, trials=1)


def samples_of(problem, trial, steps):
    """The samples that a trial meets, in the coordinates of the run."""
    law = problem.law
    seek = problem.streams.seeker("samples")
    segment_count = math.ceil(steps / law.segment_steps)
    segments = [law.sample(seek(trial, segment), law.segment_steps) for segment in range(segment_count)]
    return problem.embed(np.concatenate(segments)[:steps])


def simulate(problem, trials, times, metrics=()):
    return driver.simulate(problem, trials, np.asarray(times, dtype=np.int64), metrics)


def judge(claim, problem, paths, *, delta=0.1, scale=1.0, judge_from=1):
    """The finding as a run would reach it: with particles, where the trials cannot show the mean."""
    setting = problem.setting(delta, paths.trials)
    changes = Changes(scale, judge_from)
    mean = claim.mean_needing_particles(setting, paths, changes)
    if mean:
        estimate = particles.estimate(problem, mean, paths.t, paths.trials, 256)
        paths = replace(paths, particles={mean: estimate})
    return claim.judge(setting, paths, changes)
