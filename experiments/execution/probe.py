"""A few steps of a user's rule or law before the run: does it work, is it repeatable, how fast is it?"""

import time

import numpy as np

from krasulina_core.errors import InputError
from krasulina_core.simulation.advance import advance
from krasulina_core.simulation.problem import Problem
from krasulina_core.simulation.trials import begin

STEPS = 24


def probe(problem: Problem) -> float:
    """The seconds that a step takes. Trial 1 must take the same path after trial 0 as it does alone."""
    together, _ = advance(problem, begin(problem, np.arange(2)), [STEPS])
    alone, _ = advance(problem, begin(problem, np.array([1])), [STEPS // 2])
    started = time.perf_counter()
    alone, _ = advance(problem, alone, [STEPS])
    seconds = time.perf_counter() - started
    for first, second in zip(together.state, alone.state, strict=True):
        if not np.array_equal(first[1], second[0], equal_nan=True):
            raise InputError(
                "algorithm or data: a trial did not repeat itself, so state would leak between trials. A rule "
                "must keep all that changes in the state that `init` returns, not in `self` or a global; "
                "a sampler must take all its randomness from the `rng` that it is given"
            )
    return seconds / (STEPS - STEPS // 2)
