"""A few steps of a user's rule or law before the run: does it work, is it repeatable, how fast is it?

One rule object serves every trial, and the engine may cut a run anywhere. A rule or sampler that keeps state of its
own would therefore give numbers that depend on the cuts, with no error to show it. The checks here look for that.
"""

import time
from dataclasses import replace

import numpy as np

from krasulina_core import cost
from krasulina_core.algorithms.rule import state_of
from krasulina_core.errors import InputError
from krasulina_core.simulation.advance import advance
from krasulina_core.simulation.problem import Problem
from krasulina_core.simulation.trials import Trials, begin

from ..config.checked_rule import CheckedRule

STEPS = 24
# The rule is timed on these numbers of trials in turn, until one timing lasts so long.
TIMED_SECONDS = 0.005
TIMED_TRIALS = (1, 2, 4, 8, 16, 32, 64, 128, 256, 512)
# A batch that takes longer to draw is tried at the least size, since the run may yet be refused as too long.
SLOW_BATCH_SECONDS = 1e-3
ADVICE = "A rule must keep all that changes in the state that `init` returns, not in `self` or a global"


def probe(problem: Problem) -> float | None:
    """Try a user's rule or law. Returns the seconds that a step of the rule takes, if the rule is the user's."""
    if problem.batch > 2 and cost.batch_seconds(problem) > SLOW_BATCH_SECONDS:
        seconds = probe(replace(problem, batch=2))
        return seconds and seconds + cost.batch_seconds(problem)

    rule = problem.rule
    if not isinstance(rule, CheckedRule):
        _require_repeatable(problem)
        return None

    trial = begin(problem, np.array([0]))
    _require_unchanged_by_steps(problem, rule, trial)
    _require_repeatable(problem)
    return _time_a_step(problem, trial)


def _require_unchanged_by_steps(problem: Problem, rule: CheckedRule, trial: Trials) -> None:
    """Take the first steps, and refuse a rule whose attributes they change.

    Comparing paths would miss a count or a buffer that has its effect only after many steps.
    """
    attributes_before = rule.attributes()
    # `advance` takes a LinAlgError as the loss of a trial. In the very first step it is a mistake, to be shown, so
    # one step is taken directly.
    typical_sample = problem.embed(np.sqrt(problem.law.spectrum.eigenvalues))
    first_eta = float(problem.schedule.at(np.array([1]))[0])
    rule.step(state_of(trial.state, 0), rule.input_from(typical_sample), first_eta)
    advance(problem, trial, [STEPS])

    for name, value in rule.attributes().items():
        if attributes_before.get(name) != value:
            raise InputError(f"algorithm: self.{name} changes, so it would leak between trials. {ADVICE}")


def _require_repeatable(problem: Problem) -> None:
    """Trial 1 must take the same path after trial 0 as it does alone and in two pieces."""
    together, _ = advance(problem, begin(problem, np.array([0, 1])), [STEPS])
    halfway, _ = advance(problem, begin(problem, np.array([1])), [STEPS // 2])
    alone, _ = advance(problem, halfway, [STEPS])
    for part_together, part_alone in zip(together.state, alone.state, strict=True):
        if not np.array_equal(part_together[1], part_alone[0], equal_nan=True):
            raise InputError(
                f"algorithm or data: a trial did not repeat itself, so state would leak between trials. {ADVICE}; "
                "a sampler must take all its randomness from the `rng` that it is given"
            )


def _time_a_step(problem: Problem, trial: Trials) -> float:
    """The seconds of one step, from ever more copies of one trial, until they outweigh the cost of the call."""
    for count in TIMED_TRIALS:
        copies = trial.take(np.zeros(count, np.int64))
        started = time.thread_time()
        advance(problem, copies, [STEPS])
        seconds = time.thread_time() - started
        if seconds > TIMED_SECONDS:
            break
    return seconds / (STEPS * count)
