"""Every path of a short run on a finite law, with its probability."""

import math
from collections.abc import Iterator

import numpy as np

from ..algorithms.krasulina import KernelRule
from ..arrays import Floats
from ..errors import InputError
from ..kernels import encodings
from ..kernels.interface import BasinCheck, StepInputs
from .problem import Problem
from .trials import Trials, begin

# With one atom there is one path, however long. Each step still costs a call.
MOST_STEPS = 64
# In the iterates of all paths together: 128 MB.
MOST_ENTRIES = 2**24
# The paths that a rule in Python can take in about half a minute.
MOST_IN_PYTHON = 2**17


def _needs_both_signs(problem: Problem) -> bool:
    """Algorithm 1 and the other rules on its kernels take the same step for x and −x. Any other rule may not."""
    return not (problem.rule.is_algorithm_1 or isinstance(problem.rule, KernelRule))


def branches(problem: Problem) -> float:
    """The ways in which a path can go on at each step; infinite unless the law is finite and the start is fixed."""
    return problem.law.atom_count * (1 + _needs_both_signs(problem)) if problem.start.shared else math.inf


def enumerable_steps(problem: Problem, paths: float = math.inf) -> int:
    """The longest run that has at most so many paths, and whose paths fit in memory."""
    ways, paths = branches(problem), min(paths, MOST_ENTRIES / (problem.start.rows * problem.dim))
    if not problem.rule.is_compiled:
        paths = min(paths, MOST_IN_PYTHON)
    return MOST_STEPS if ways == 1 else int(math.log(max(paths, 1)) / math.log(ways) + 1e-9)


def require_enumerable(problem: Problem, steps: int) -> None:
    if not (most := enumerable_steps(problem)):
        raise InputError(
            "exact=true needs init=basin, and data=atoms, data.law=spikes or signs of a low rank"
        )
    if steps > most:
        raise InputError(
            f"exact=true follows every path, and each step has {branches(problem):g} ways to go. "
            f"Use steps={most} or fewer"
        )


def every_path(problem: Problem, steps: int) -> Iterator[tuple[int, Trials, Floats]]:
    """For t = 0 to `steps`: t, a trial for each sequence of t samples, and the probability of each."""
    points, chances = problem.law.atoms()
    if _needs_both_signs(problem):
        points, chances = np.vstack([points, -points]), np.tile(chances, 2) / 2
    table, k = encodings.table_of_rows(points), problem.law.spectrum.k
    trials, weights = begin(problem, np.arange(1)), np.ones(1)
    yield 0, trials, weights
    for t in range(steps):
        parent, atom = np.divmod(np.arange(len(weights) * len(points)), len(points))
        trials, weights = trials.take(parent), weights[parent] * chances[atom]
        draws, etas = atom.astype(np.float64).reshape(-1, 1, 1), problem.schedule.at(np.array([t + 1]))
        problem.rule.move(
            trials.state,
            StepInputs(t, etas, encodings.ROWS, draws, 0, table, problem.eigenvectors),
            BasinCheck(
                k, problem.start.rows, problem.threshold, False, trials.clock, trials.exit_step, trials.peak
            ),
        )
        yield t + 1, trials, weights
