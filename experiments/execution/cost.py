"""What a simulation costs in time."""

import math

from krasulina_core.data import encodings
from krasulina_core.data.sampler import SampledLaw
from krasulina_core.simulation.advance import LOGGED_PER_SCALE
from krasulina_core.simulation.problem import Problem

# The prediction is averaged over this many of the random starts, or as many as fit in so many numbers.
PREDICTED_STARTS, PREDICTED_ENTRIES = 256, 2**17


def holds_the_gil(problem: Problem) -> bool:
    return not problem.rule.is_compiled or isinstance(problem.law, SampledLaw)


def step_seconds(problem: Problem) -> float:
    """The time of one step of one trial on one core: a fit to `make benchmark`, good to a factor of 2."""
    spectrum, rows, dim = problem.law.spectrum, problem.start.rows, problem.dim
    rotation = 0.15 * (spectrum.rank + rows * spectrum.k) * dim if problem.rotated else 0
    by_encoding = {encodings.SIGNS: 0, encodings.VALUES: 5 + 4.5 * spectrum.rank}
    draw = by_encoding.get(problem.law.encoding, 2 + 0.4 * spectrum.rank)
    return problem.rule.step_seconds(spectrum, problem.start, dim, problem.rotated) + 1e-9 * (rotation + draw)


def run_seconds(problem: Problem, trials: int, steps: int, step: float) -> float:
    """The time of a whole simulation on one core, if a trial takes `step` seconds for a step."""
    rule, rows, dim = problem.rule, problem.start.rows, problem.dim
    # The kernel for small problems moves a whole vector of trials, however few of them there are.
    lanes = rule.lanes(rows, dim, problem.rotated)
    stepping = math.ceil(trials / lanes) * lanes * steps * step
    # A logged step ends a call of the kernel, which copies the iterates in and out, and then measures them.
    logged_step = 2e-4 + trials * (1e-8 * rows * dim + rule.basis_seconds(rows, dim))
    return stepping + min(steps, 2 * LOGGED_PER_SCALE) * logged_step + trials * 3e-5


def predicted_starts(problem: Problem, trials: int) -> int:
    """The number of starts over which the predicted E Δᵗ is averaged; 0 for a rule that has no prediction."""
    if not problem.rule.is_algorithm_1:
        return 0
    entries = problem.start.rows * (problem.law.spectrum.rank + problem.start.rows)
    return 1 if problem.start.shared else min(trials, PREDICTED_STARTS, 1 + PREDICTED_ENTRIES // entries)


def prediction_seconds(problem: Problem, trials: int, steps: int) -> float:
    """For each of those starts and each logged step, it takes the eigenvalues of a k × k matrix."""
    k, columns = problem.law.spectrum.k, problem.law.spectrum.rank + problem.start.rows
    return predicted_starts(problem, trials) * min(steps, 2 * LOGGED_PER_SCALE) * 4e-11 * k**2 * (k + columns)
