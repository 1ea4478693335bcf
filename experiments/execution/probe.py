"""A few steps of a user's rule or law before the run: does it work, is it repeatable, how fast is it?"""

import time

import cloudpickle
import numpy as np

from krasulina_core.algorithms.rule import Rule, state_of
from krasulina_core.errors import InputError
from krasulina_core.simulation.advance import advance
from krasulina_core.simulation.problem import Problem
from krasulina_core.simulation.trials import begin

from ..config.checked_rule import CheckedRule

STEPS = 24
ADVICE = "A rule must keep all that changes in the state that `init` returns, not in `self` or a global"


def probe(problem: Problem) -> float:
    """The seconds that a step takes. Trial 1 must take the same path after trial 0 as it does alone."""
    first = begin(problem, np.array([0]))
    attributes = _attributes(problem.rule)
    if isinstance(problem.rule, CheckedRule):
        # `advance` counts a LinAlgError as an overflow. In the very first step it is a mistake, to be shown.
        typical = problem.embed(np.sqrt(problem.law.spectrum.eigenvalues))
        problem.rule.step(state_of(first.state, 0), typical, float(problem.schedule.at(np.array(1))))

    together, _ = advance(problem, begin(problem, np.arange(2)), [STEPS])
    alone, _ = advance(problem, begin(problem, np.array([1])), [STEPS // 2])
    started = time.perf_counter()
    alone, _ = advance(problem, alone, [STEPS])
    seconds = time.perf_counter() - started

    # The paths alone would miss a count or a buffer that has its effect only after many steps.
    for name, value in _attributes(problem.rule).items():
        if attributes.get(name) != value:
            raise InputError(f"algorithm: self.{name} changes, so it would leak between trials. {ADVICE}")
    for both, one in zip(together.state, alone.state, strict=True):
        if not np.array_equal(both[1], one[0], equal_nan=True):
            raise InputError(
                f"algorithm or data: a trial did not repeat itself, so state would leak between trials. {ADVICE}; "
                "a sampler must take all its randomness from the `rng` that it is given"
            )
    return seconds / (STEPS - STEPS // 2)


def _attributes(rule: Rule) -> dict[str, bytes]:
    """What a user's rule holds, in a form that can be compared."""
    held = vars(rule.rule) if isinstance(rule, CheckedRule) else {}
    return {name: cloudpickle.dumps(value) for name, value in held.items() if not callable(value)}
