"""Every path of a short run on a finite law, with its probability. Expectations over them have no sampling error."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..arrays import Floats
from ..errors import InputError
from ..kernels import encodings
from ..kernels.interface import StepInputs
from .advance import advance
from .problem import Problem
from .trials import Trials, basin_check, begin

# A law with one atom has one path, however long the run. Each step still costs a call, so the steps are limited.
MOST_ENUMERATED_STEPS = 64
# The numbers that the iterates of all paths may hold together: 128 MB.
MOST_ENTRIES = 2**24
# The paths that a rule in Python can take in about half a minute.
MOST_PATHS_IN_PYTHON = 2**17


class EnumeratedPaths(NamedTuple):
    """All paths of t steps."""

    t: int
    trials: Trials  # one for each sequence of t samples
    weights: Floats  # the probability of each


def branches(problem: Problem) -> float:
    """The ways in which a path can go on at each step; infinite unless the law is finite and the start is fixed.

    An infinite batch has one way, under any law. The ways of a finite batch are not followed.
    """
    if not problem.start.shared:
        return math.inf
    if problem.batched:
        return 1 if math.isinf(problem.batch) else math.inf
    if problem.rule.ignores_sign:
        return problem.law.atom_count
    return 2 * problem.law.atom_count


def enumerable_steps(problem: Problem, paths: float = math.inf) -> int:
    """The steps of the longest run that has at most so many paths, and that the limits above allow."""
    ways = branches(problem)
    if ways == 1:
        return MOST_ENUMERATED_STEPS
    entries_per_path = problem.start.rows * problem.dim
    most_paths = min(paths, MOST_ENTRIES / entries_per_path)
    if not problem.rule.is_compiled:
        most_paths = min(most_paths, MOST_PATHS_IN_PYTHON)
    steps = math.log(max(most_paths, 1)) / math.log(ways)
    # The logarithm of an exact power may round to just under a whole number.
    return int(steps + 1e-9)


def require_enumerable(problem: Problem, steps: int) -> None:
    """Refuse `exact=true` for a run that has too many paths."""
    most_steps = enumerable_steps(problem)
    if most_steps == 0 and problem.batched:
        raise InputError("exact=true needs init=basin, and batch=1 or batch=inf")
    if most_steps == 0:
        raise InputError(
            "exact=true needs init=basin, and data=atoms, data.law=spikes or signs of a low rank"
        )
    if steps > most_steps:
        raise InputError(
            f"exact=true follows every path, and each step has {branches(problem):g} ways to go. "
            f"Use steps={most_steps} or fewer"
        )


def every_path(problem: Problem, steps: int) -> Iterator[EnumeratedPaths]:
    """All paths of t steps, for each t from 0 to `steps`."""
    if problem.batched:
        return _only_path(problem, steps)
    return _every_sequence_of_atoms(problem, steps)


def _only_path(problem: Problem, steps: int) -> Iterator[EnumeratedPaths]:
    assert branches(problem) == 1
    trials = begin(problem, np.arange(1))
    for t in range(steps + 1):
        trials, _ = advance(problem, trials, [t])
        yield EnumeratedPaths(t, trials, weights=np.ones(1))


def _every_sequence_of_atoms(problem: Problem, steps: int) -> Iterator[EnumeratedPaths]:
    atoms, chances = problem.law.atoms()
    if not problem.rule.ignores_sign:
        atoms = np.vstack([atoms, -atoms])
        chances = np.tile(chances, 2) / 2
    table = encodings.table_of_rows(atoms)

    trials = begin(problem, np.arange(1))
    weights = np.ones(1)
    yield EnumeratedPaths(0, trials, weights)

    for t in range(steps):
        # Each path branches into one path for each atom.
        parent, atom = np.divmod(np.arange(len(weights) * len(atoms)), len(atoms))
        trials = trials.take(parent)
        weights = weights[parent] * chances[atom]
        inputs = StepInputs(
            t=t,
            etas=problem.schedule.at(np.array([t + 1])),
            encoding=encodings.ROWS,
            draws=atom.astype(np.float64).reshape(-1, 1, 1),
            first=0,
            table=table,
            eigenvectors=problem.eigenvectors,
        )
        problem.rule.move(trials.state, inputs, basin_check(problem, trials))
        yield EnumeratedPaths(t + 1, trials, weights)
