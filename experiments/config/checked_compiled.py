"""A user's compiled rule, whose failures are reported with the user's line, and which must do what its text says."""

import re
import traceback
from functools import cached_property
from pathlib import Path
from typing import Any, cast

import cloudpickle

from krasulina_core.algorithms.batched import BatchRule
from krasulina_core.algorithms.compiled import Compilation, CompiledRule, first_unfinished
from krasulina_core.algorithms.rule import Rule, States, move_in_python
from krasulina_core.errors import InputError
from krasulina_core.kernels.interface import BasinCheck, StepInputs

from . import places
from .against_python import Comparison, OneTrial
from .checked_rule import CheckedBatchRule, CheckedRule
from .mistakes import users_code


class CheckedCompiledRule(CheckedRule):
    """A user's rule that numba compiles. A failure to compile or to run is reported with the user's line."""

    is_compiled = True

    def move(self, states: States, inputs: StepInputs, basin: BasinCheck) -> None:
        self._compile(states, inputs, basin)
        trial = OneTrial.copied_from(states, inputs, basin)
        self._move_or_explain(states, inputs, basin)
        if trial is not None:
            self._comparison.follow(trial)

    def attributes(self) -> dict[str, bytes]:
        """As for any rule, but those that compiled code reads are taken as it has them: a list is an array there."""
        as_compiled = self._compilation.attributes._asdict()
        return super().attributes() | {name: cloudpickle.dumps(value) for name, value in as_compiled.items()}

    @cached_property
    def _compilation(self) -> Compilation:
        """Each run makes its own wrapper, and so sees the user's code as it is at its start."""
        with users_code(f"algorithm: compiling {type(self.rule).__name__}"):
            return Compilation.of(cast(CompiledRule, self.rule))

    @cached_property
    def _comparison(self) -> Comparison:
        return Comparison(self._compilation, CheckedRule(self.rule))

    def __reduce__(self) -> tuple[Any, ...]:
        # A worker looks at the code for itself.
        return type(self), (self.rule,)

    def _move_or_explain(self, states: States, inputs: StepInputs, basin: BasinCheck) -> None:
        clock_before = basin.clock.copy()
        exit_step_before = basin.exit_step.copy()
        try:
            self._compilation.move(states, inputs, basin)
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
        compilation = self._compilation
        try:
            compilation.move(states, no_steps, basin)
        except Exception as error:
            raise InputError(self._why_not_compiled(error)) from error

    def _why_not_compiled(self, error: Exception) -> str:
        """Numba's report, which runs to pages, cut down to the user's line and the cause."""
        step_code = type(self.rule).step.__code__
        report = _numba_report(error)
        files = {Path(file).name: file for file in self._compilation.code.files}
        any_file = "|".join(map(re.escape, files))
        # Numba writes a place as `file", line 9`, as `file (9)` or as `file:9`.
        place = re.search(rf'\S*(?<!\w)(?P<file>{any_file})(?:", line | \(|:)(?P<line>\d+)', report)
        if place:
            file, line = files[place["file"]], int(place["line"])
            cause = _innermost_cause(report[: place.start()])
        else:
            file, line = step_code.co_filename, step_code.co_firstlineno
            cause = _innermost_cause(report)
        return (
            f"algorithm: numba cannot compile {type(self.rule).__name__}{places.place(file, line)}: {cause}. "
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
