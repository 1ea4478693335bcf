"""Fixed-effort multilevel splitting, for probabilities of leaving the basin that are too small to count.

Take rising levels of Δ, of which the last is the basin's edge. P(Δ ever passes the edge) is the product of the
chances of passing each level, given that the one before was passed. One stage estimates each factor: its particles
run until they pass the level or reach the last step. The next stage starts from copies of those that passed, each
at the step where it did.

If the levels are fixed in advance, the product of the observed shares is unbiased. So a pilot run, on samples of
its own, chooses them. Independent repeats then give an interval.

The pilot places up to 40 levels, each so that about a fifth of the particles that passed the one before pass it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Floats
from ..verification.paths import Moments
from ..verification.setting import ROUNDING
from .advance import advance
from .problem import Problem
from .trials import Trials, begin, start_basin_check

# The pilot places each level so that about this share of the particles passes it.
PASSING_SHARE = 0.2
MOST_LEVELS = 40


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
        """Sum up the estimates of the repeats. If they are all 0, the interval is the whole of [0, 1]."""
        moments = Moments.of(np.array(repeats)[:, None])
        mean = moments.mean.item()
        if mean == 0:
            return cls(estimate=0.0, low=0.0, high=1.0, converged=False)
        low, high = moments.interval()
        return cls(
            estimate=mean, low=low.item(), high=min(high.item(), 1.0), converged=moments.converged.item()
        )


def pilot_levels(problem: Problem, steps: int, particles: int) -> list[float]:
    """Choose the levels of Δ by a pilot run. The last is the edge of the basin."""
    pilot = _on_own_streams(problem, "pilot")
    edge = pilot.threshold
    trials = begin(pilot, np.arange(particles))
    levels = []
    for stage in range(MOST_LEVELS):
        # The stage is run once up to the edge, to see how high the particles get.
        peaks = _run_stage(pilot, trials, stage, steps, level=edge).peak
        level = _next_level(np.nan_to_num(peaks, nan=np.inf))
        if level >= edge or not (peaks > level).any():
            break
        levels.append(level)
        # It is run again on the same samples, to halt the particles where they pass the chosen level.
        halted = _run_stage(pilot, trials, stage, steps, level=level)
        trials = _copy_those_that_passed(pilot, halted, stage)
    return [*levels, edge]


def one_repeat(problem: Problem, steps: int, particles: int, levels: Sequence[float], repeat: int) -> float:
    """One unbiased estimate of P(Gₜᶜ) at t = `steps`."""
    repeated = _on_own_streams(problem, f"repeat {repeat}")
    trials = begin(repeated, np.arange(particles))
    probability = 1.0
    for stage, level in enumerate(levels):
        halted = _run_stage(repeated, trials, stage, steps, level=level)
        probability *= float(np.mean(halted.exit_step >= 0))
        if probability == 0:
            break
        trials = _copy_those_that_passed(repeated, halted, stage)
    return probability


def _on_own_streams(problem: Problem, purpose: str) -> Problem:
    """The same problem, with random draws that no other purpose shares."""
    return replace(problem, streams=problem.streams.child(purpose))


def _next_level(peaks: Floats) -> float:
    """The highest level that at least PASSING_SHARE of the peaks pass, unless too many of them tie for the lowest.

    Discrete laws give many peaks that are equal but for rounding. The level lies just above the next lower peak,
    so that it never falls among those.
    """
    ordered = np.sort(peaks)
    lowest_to_pass = ordered[int(len(peaks) * (1 - PASSING_SHARE))]
    clearly_lower = ordered[ordered < lowest_to_pass - 2 * ROUNDING]
    highest_to_fail = clearly_lower[-1] if len(clearly_lower) else lowest_to_pass
    return float(highest_to_fail) + ROUNDING


def _run_stage(problem: Problem, trials: Trials, stage: int, steps: int, *, level: float) -> Trials:
    """Move each particle until its Δ passes `level`, or to the last step. `exit_step` tells those that passed."""
    staged = _on_own_streams(problem, f"stage {stage}")
    # With new ids, copies of one particle get different samples.
    ids = np.arange(len(trials.ids))
    restarted = start_basin_check(staged, ids, trials.state, trials.clock, level)
    halted, _ = advance(staged, restarted, [steps], stop_above=level)
    return halted


def _copy_those_that_passed(problem: Problem, trials: Trials, stage: int) -> Trials:
    """As many particles as before, spread evenly over those that passed. Chance decides which get an extra copy."""
    rng = problem.streams.generator(f"restart {stage}")
    passed = rng.permutation(np.flatnonzero(trials.exit_step >= 0))
    return trials.take(np.resize(passed, len(trials.ids)))
