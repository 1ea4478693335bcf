"""A user's rule, held to the contract of `Rule` at every step."""

import re
import traceback
from dataclasses import dataclass
from pathlib import Path

import cloudpickle
import numpy as np

from krasulina_core.algorithms.compiled import CompiledRule, first_unfinished
from krasulina_core.algorithms.rule import (
    Rule,
    State,
    States,
    is_finite,
    move_in_python,
    parts_of,
)
from krasulina_core.arrays import EPSILON, Floats, Mask
from krasulina_core.errors import InputError
from krasulina_core.kernels.interface import BasinCheck, StepInputs

from .plugins import users_code


@dataclass(frozen=True)
class CheckedRule(Rule):
    """Mistakes that NumPy would broadcast, or turn into NaN, become errors that name the method."""

    rule: Rule

    def init(self, W: Floats) -> State:
        with users_code(self._name("init")):
            state = self._plain("init", self.rule.init(W))
        self.rows_of(state, W.shape)
        return state

    def step(self, state: State, x: Floats, eta: float) -> State:
        if not is_finite(state):
            return state
        before = _shapes(state)
        # The simulator takes a LinAlgError as the loss of that one trial.
        with users_code(self._name("step"), passing=np.linalg.LinAlgError):
            state = self._plain("step", self.rule.step(state, x, eta))
        if (after := _shapes(state)) != before:
            raise InputError(f"{self._name('step')} changed the shapes in the state from {before} to {after}")
        return state

    def bases(self, states: States, rows: int, dim: int) -> Floats:
        """NaN where the rows have become dependent: QR would make up the missing ones, and Δ with them."""
        bases = super().bases(states, rows, dim)
        bases[~_independent(bases)] = np.nan
        return bases

    def state_size(self, rows: int, dim: int) -> int:
        return sum(part.size for part in parts_of(self.init(np.eye(rows, dim))))

    def attributes(self) -> dict[str, bytes]:
        """What the user's object holds, in a form that can be compared."""
        return {
            name: cloudpickle.dumps(value) for name, value in vars(self.rule).items() if not callable(value)
        }

    def rows_of(self, state: State, shape: tuple[int, ...]) -> Floats:
        with users_code(self._name("basis")):
            basis = self.rule.basis(state)
        if not isinstance(basis, np.ndarray) or basis.shape != shape:
            found = f"shape {basis.shape}" if isinstance(basis, np.ndarray) else f"a {type(basis).__name__}"
            raise InputError(f"{self._name('basis')} must return a k′ × d array, {shape}, not {found}")
        return basis

    def _name(self, method: str) -> str:
        return f"algorithm: {type(self.rule).__name__}.{method}"

    def _plain(self, method: str, state: State) -> State:
        """The state as a checkpoint would restore it.

        A transposed or float32 array rounds differently, so results would depend on where a run is cut.
        """
        parts = state if isinstance(state, tuple) and len(state) > 1 else (state,)
        if not all(isinstance(part, np.ndarray | np.generic | float | int) for part in parts):
            raise InputError(
                f"{self._name(method)} must return the state, as an array or a tuple of two or more arrays "
                f"and numbers, not {', '.join(type(part).__name__ for part in parts)}"
            )
        # [()] leaves a number a number.
        plain = tuple(np.asarray(part).astype(np.float64, "C", "same_kind")[()] for part in parts)
        return plain if len(plain) > 1 else plain[0]


class CheckedCompiledRule(CheckedRule):
    """Compiled code names no line when it fails, so Python takes the steps of that trial again."""

    is_compiled = True

    def move(self, states: States, inputs: StepInputs, basin: BasinCheck) -> None:
        try:
            # A stretch of no steps, which only compiles the rule.
            self.rule.move(states, inputs._replace(etas=inputs.etas[:0]), basin)
        except Exception as error:
            raise InputError(self._why_not_compiled(error)) from error
        clock, exit_step = basin.clock.copy(), basin.exit_step.copy()
        try:
            self.rule.move(states, inputs, basin)
        except Exception as error:
            trial = first_unfinished(inputs, basin)
            basin.clock[trial], basin.exit_step[trial] = clock[trial], exit_step[trial]
            move_in_python(self, states, inputs, basin, trial)
            raise InputError(
                f"{self._name('step')} or basis works in Python, but fails when compiled: "
                f"{type(error).__name__}: {error}"
            ) from error

    def _why_not_compiled(self, error: Exception) -> str:
        """Numba's report runs to pages. The innermost cause stands last before the first place that it names."""
        code, report = type(self.rule).step.__code__, str(error)
        # An error in the last stage of compiling names no place, but the compiler's own objects hold it.
        for frame, _ in reversed(list(traceback.walk_tb(error.__traceback__))):
            report += f"\n{getattr(frame.f_locals.get('self'), 'loc', '')}"
        place = re.search(rf'\S*\b{re.escape(Path(code.co_filename).name)}(?:", line | \(|:)(\d+)', report)
        before = report[: place.start()] if place else report
        innermost = re.split(r"Failed in nopython mode pipeline.*", before)[-1]
        first, *rest = (line.strip(" >") for line in innermost.splitlines() if line.strip(" >"))
        cause = f"{first} {rest[0]}" if first.endswith(":") and rest else first
        cause = re.sub(r"[.,]? *(defined at|Raised from)? *$", "", cause)
        return (
            f"algorithm: numba cannot compile {type(self.rule).__name__} "
            f"({code.co_filename}, line {place[1] if place else code.co_firstlineno}): {cause}. "
            "Rewrite that line, or run the rule in Python, with Rule as its base class"
        )


def checked(rule: Rule) -> CheckedRule:
    return CheckedCompiledRule(rule) if isinstance(rule, CompiledRule) else CheckedRule(rule)


def _shapes(state: State) -> list[tuple[int, ...]]:
    return [part.shape for part in parts_of(state)]


def _independent(bases: Floats) -> Mask:
    """For each of a stack of matrices, whether its rows are finite and independent."""
    sizes = np.abs(bases).max(axis=2, keepdims=True)
    usable = np.asarray((np.isfinite(sizes) & (sizes > 0)).all(axis=(1, 2)))
    singular = np.linalg.svd(bases[usable] / sizes[usable], compute_uv=False)
    usable[usable] = singular[:, -1] > bases.shape[2] * EPSILON * singular[:, 0]
    return usable
