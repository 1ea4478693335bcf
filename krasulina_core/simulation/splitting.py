"""Fixed-effort multilevel splitting, for escape probabilities too small to count.

P(Δ ever passes the edge) is a product of the chances of passing each of a rising list of levels, given the
one before. Each stage restarts its particles from those that passed, at the step where they did. With levels
that a separate pilot has fixed, the product of the observed shares is unbiased.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Floats
from ..verification.claims import ROUNDING
from ..verification.paths import Moments
from .advance import advance
from .problem import Problem
from .trials import Trials, begin, start_basin_check

PASSING_SHARE = 0.2
MAX_LEVELS = 40


@dataclass(frozen=True)
class Splitting:
    """The mean of independent repeats, with Student's 99.9% interval on the logarithmic scale.

    It has `converged` if that interval lies within a factor of 2 of the estimate.
    """

    estimate: float
    low: float
    high: float
    converged: bool

    @classmethod
    def of(cls, repeats: Sequence[float]) -> "Splitting":
        moments = Moments.of(np.array(repeats)[:, None])
        if not (mean := moments.mean.item()):
            return cls(0.0, 0.0, 1.0, converged=False)
        low, high = moments.interval()
        return cls(mean, low.item(), min(high.item(), 1.0), moments.converged.item())


def pilot_levels(problem: Problem, steps: int, particles: int) -> list[float]:
    """Levels, ending at the edge of the basin, that about one particle in five passes."""
    problem = replace(problem, streams=problem.streams.child("pilot"))
    trials, levels = begin(problem, np.arange(particles)), list[float]()
    while len(levels) < MAX_LEVELS:
        peaks = _stage(problem, trials, len(levels), steps, problem.threshold).peak
        level = _next_level(np.nan_to_num(peaks, nan=np.inf))
        if level >= problem.threshold or not (peaks > level).any():
            break
        # The same samples again, now halting at the level.
        trials = _stage(problem, trials, len(levels), steps, level)
        trials = _restart(problem, trials, len(levels))
        levels.append(level)
    return [*levels, problem.threshold]


def one_repeat(problem: Problem, steps: int, particles: int, levels: Sequence[float], repeat: int) -> float:
    """One unbiased estimate of P(Gₜᶜ) at t = `steps`."""
    problem = replace(problem, streams=problem.streams.child(f"repeat {repeat}"))
    trials, probability = begin(problem, np.arange(particles)), 1.0
    for stage, level in enumerate(levels):
        trials = _stage(problem, trials, stage, steps, level)
        probability *= float(np.mean(trials.exit_step >= 0))
        if probability == 0:
            break
        trials = _restart(problem, trials, stage)
    return probability


def _next_level(peaks: Floats) -> float:
    """The highest level that enough particles pass.

    It lies just above one particle's maximum, because discrete laws give many equal maxima.
    """
    ordered = np.sort(peaks)
    passing = ordered[int(len(peaks) * (1 - PASSING_SHARE))]
    below = ordered[ordered < passing - 2 * ROUNDING]
    return float(below[-1] if len(below) else passing) + ROUNDING


def _stage(problem: Problem, trials: Trials, stage: int, steps: int, level: float) -> Trials:
    problem = replace(problem, streams=problem.streams.child(f"stage {stage}"))
    fresh = start_basin_check(problem, np.arange(len(trials.ids)), trials.state, trials.clock, level)
    return advance(problem, fresh, [steps], stop_above=level)[0]


def _restart(problem: Problem, trials: Trials, stage: int) -> Trials:
    """As many particles as before, spread evenly over those that passed."""
    passed = problem.streams.generator(f"restart {stage}").permutation(np.flatnonzero(trials.exit_step >= 0))
    return trials.take(np.resize(passed, len(trials.ids)))
