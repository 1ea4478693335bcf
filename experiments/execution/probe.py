"""A few steps of a user's rule or law before the run: does it work, is it repeatable, how fast is it?"""

import time

import numpy as np

from krasulina_core.algorithms.rule import state_of
from krasulina_core.errors import InputError
from krasulina_core.simulation.advance import advance
from krasulina_core.simulation.problem import Problem
from krasulina_core.simulation.trials import Trials, begin

from ..config.checked_rule import CheckedRule

STEPS = 24
TIMED_SECONDS = 0.005
ADVICE = "A rule must keep all that changes in the state that `init` returns, not in `self` or a global"


def probe(problem: Problem) -> float | None:
    """Try a user's rule or law. Returns the seconds that a step of the rule takes, if the rule is the user's."""
    rule = problem.rule
    if not isinstance(rule, CheckedRule):
        _require_repeatable(problem)
        return None

    first, before = begin(problem, np.array([0])), rule.attributes()
    # `advance` takes a LinAlgError as the loss of a trial. In the very first step it is a mistake, to be shown.
    typical = problem.embed(np.sqrt(problem.law.spectrum.eigenvalues))
    rule.step(state_of(first.state, 0), typical, float(problem.schedule.at(np.array([1]))[0]))
    advance(problem, first, [STEPS])
    # The paths alone would miss a count or a buffer that has its effect only after many steps.
    for name, value in rule.attributes().items():
        if before.get(name) != value:
            raise InputError(f"algorithm: self.{name} changes, so it would leak between trials. {ADVICE}")
    _require_repeatable(problem)
    return _step_seconds(problem, first)


def _require_repeatable(problem: Problem) -> None:
    """Trial 1 must take the same path after trial 0 as it does alone and in two pieces."""
    together, _ = advance(problem, begin(problem, np.arange(2)), [STEPS])
    alone, _ = advance(problem, begin(problem, np.array([1])), [STEPS // 2])
    alone, _ = advance(problem, alone, [STEPS])
    for both, one in zip(together.state, alone.state, strict=True):
        if not np.array_equal(both[1], one[0], equal_nan=True):
            raise InputError(
                f"algorithm or data: a trial did not repeat itself, so state would leak between trials. {ADVICE}; "
                "a sampler must take all its randomness from the `rng` that it is given"
            )


def _step_seconds(problem: Problem, trial: Trials) -> float:
    """Copies of one trial take the same few steps, until they are enough to outweigh the cost of the call."""
    for doublings in range(10):
        copies = trial.take(np.zeros(2**doublings, np.int64))
        started = time.thread_time()
        advance(problem, copies, [STEPS])
        if (seconds := time.thread_time() - started) > TIMED_SECONDS:
            break
    return seconds / (STEPS * len(copies.ids))
