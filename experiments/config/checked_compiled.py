"""A user's compiled rule, whose failures are reported with the user's line."""

import re
import traceback
from pathlib import Path

from krasulina_core.algorithms.batched import BatchRule
from krasulina_core.algorithms.compiled import CompiledRule, first_unfinished
from krasulina_core.algorithms.rule import Rule, States, move_in_python
from krasulina_core.errors import InputError
from krasulina_core.kernels.interface import BasinCheck, StepInputs

from .checked_rule import CheckedBatchRule, CheckedRule


class CheckedCompiledRule(CheckedRule):
    """A user's rule that numba compiles. A failure to compile or to run is reported with the user's line."""

    is_compiled = True

    def move(self, states: States, inputs: StepInputs, basin: BasinCheck) -> None:
        self._compile(states, inputs, basin)
        clock_before = basin.clock.copy()
        exit_step_before = basin.exit_step.copy()
        try:
            self.rule.move(states, inputs, basin)
        except Exception as error:
            # Compiled code names no line when it fails. So Python takes the steps of the failed trial again,
            # and should raise the better error.
            trial = first_unfinished(inputs, basin)
            basin.clock[trial] = clock_before[trial]
            basin.exit_step[trial] = exit_step_before[trial]
            move_in_python(self, states, inputs, basin, trial)
            raise InputError(
                f"{self._method_name('step')} or basis works in Python, but fails when compiled: "
                f"{type(error).__name__}: {error}"
            ) from error

    def _compile(self, states: States, inputs: StepInputs, basin: BasinCheck) -> None:
        """Move by no steps, which only compiles the rule. An error here is therefore the compiler's."""
        no_steps = inputs._replace(etas=inputs.etas[:0])
        try:
            self.rule.move(states, no_steps, basin)
        except Exception as error:
            raise InputError(self._why_not_compiled(error)) from error

    def _why_not_compiled(self, error: Exception) -> str:
        """Numba's report, which runs to pages, cut down to the user's line and the cause."""
        step_code = type(self.rule).step.__code__
        report = _numba_report(error)
        # Numba writes a place as `file", line 9`, as `file (9)` or as `file:9`.
        file_name = re.escape(Path(step_code.co_filename).name)
        place = re.search(rf'\S*\b{file_name}(?:", line | \(|:)(?P<line>\d+)', report)
        if place:
            line = int(place["line"])
            cause = _innermost_cause(report[: place.start()])
        else:
            line = step_code.co_firstlineno
            cause = _innermost_cause(report)
        return (
            f"algorithm: numba cannot compile {type(self.rule).__name__} "
            f"({step_code.co_filename}, line {line}): {cause}. "
            "Rewrite that line, or run the rule in Python, with Rule as its base class"
        )


def checked(rule: Rule) -> CheckedRule:
    """A user's rule in the wrapper that suits it."""
    if isinstance(rule, CompiledRule):
        return CheckedCompiledRule(rule)
    if isinstance(rule, BatchRule):
        return CheckedBatchRule(rule)
    return CheckedRule(rule)


def _numba_report(error: Exception) -> str:
    """The text of a compiler error, followed by the places that the compiler was working on, innermost first."""
    # An error in the last stage of compiling names no place, but the compiler's own objects hold one as `loc`.
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    places = [str(getattr(frame.f_locals.get("self"), "loc", "")) for frame in reversed(frames)]
    return "\n".join([str(error), *places])


def _innermost_cause(report: str) -> str:
    """The cause that stands last in a numba report, in one line."""
    # Each function that failed to compile, from the outermost inwards, opens with this line.
    innermost = re.split(r"Failed in nopython mode pipeline.*", report)[-1]
    lines = [line.strip(" >") for line in innermost.splitlines()]
    cause, *details = [line for line in lines if line]
    if cause.endswith(":") and details:
        cause = f"{cause} {details[0]}"
    # Drop the words that led up to a place.
    return re.sub(r"[.,]? *(defined at|Raised from)? *$", "", cause)
