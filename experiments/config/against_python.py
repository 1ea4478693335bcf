"""Some steps of a user's compiled rule, taken again in Python.

Numba gives a few expressions another meaning, with no warning. An integer to a negative power is 0, integers wrap
around, and `C += C.T` reads entries that it has already written. The run would then judge another rule than the one
that the user wrote.

Each comparison is of one step from one state, so rounding does not pile up. The compared steps thin out over the
run. A slip in a branch that none of them takes is missed.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from krasulina_core.algorithms.compiled import Compilation
from krasulina_core.algorithms.rule import States, are_finite, is_finite, parts_of, state_of
from krasulina_core.arrays import Floats
from krasulina_core.errors import InputError
from krasulina_core.kernels.interface import BasinCheck, StepInputs, distance_of, next_samples

from .checked_rule import CheckedRule
from .places import place_of_function

# 1, 2, 3, 4, 6, 8, 12, 18, …: about six steps in each decade, both odd and even.
COMPARED_STEPS = tuple(math.ceil(1.5**power) for power in range(100))

# Two results agree if they differ by at most the sum of three terms. The first is this many roundings of their size,
# in float64, or in float32 if the rule uses it.
ROUNDINGS = {np.float64: 50_000, np.float32: 100}
# The second is this share of the change that the step made.
SHARE_OF_CHANGE = 1e-5
# The third is this many times as much as Python's own result moves when its input is nudged by each of these numbers
# of roundings. That spares a step that magnifies rounding, or that branches on it.
NUDGE_MARGIN = 100
NUDGES = np.geomspace(2, 50, 16)

# What a step gives: the parts of the new state, and 1 + Δ while the trial is in the basin.
Outcome = list[Floats]
# A rule's `step` or `basis`, with its `self` given.
Method = Callable[..., Any]


class OneTrial(NamedTuple):
    """The arguments of `Rule.move`, for a copy of one trial."""

    states: States
    inputs: StepInputs
    basin: BasinCheck

    @classmethod
    def copied_from(cls, states: States, inputs: StepInputs, basin: BasinCheck) -> "OneTrial | None":
        """The first trial of a block that has not halted and is not lost, if there is one."""
        halted = basin.stop & (basin.exit_step >= 0)
        candidates = np.flatnonzero(~halted & are_finite(states))
        if len(candidates) == 0:
            return None
        chosen = slice(candidates[0], candidates[0] + 1)
        return cls(
            tuple(part[chosen].copy() for part in states),
            inputs._replace(draws=inputs.draws[chosen]),
            basin._replace(
                clock=basin.clock[chosen].copy(),
                exit_step=basin.exit_step[chosen].copy(),
                peak=basin.peak[chosen].copy(),
            ),
        )

    def move_to(self, step: int, compilation: Compilation) -> None:
        etas = self.inputs.etas[: step - self.inputs.t]
        compilation.move(self.states, self.inputs._replace(etas=etas), self.basin)


@dataclass(frozen=True)
class Comparison:
    """Compares one compiled rule with its text, at each of `COMPARED_STEPS` once for each shape of the state."""

    compilation: Compilation
    in_python: CheckedRule
    done: set[tuple[int, tuple[tuple[int, ...], ...]]] = field(default_factory=set)

    def follow(self, trial: OneTrial) -> None:
        """Move the trial through its inputs, and raise an InputError at a step that Python takes otherwise."""
        shapes = tuple(part.shape for part in trial.states)
        end = trial.inputs.t + len(trial.inputs.etas)
        start = int(trial.basin.clock[0])
        due = [step for step in COMPARED_STEPS if start < step <= end and (step, shapes) not in self.done]
        for step in due:
            trial.move_to(step - 1, self.compilation)
            with np.errstate(all="ignore"):
                if self._has_ended(trial):
                    return
                self._compare_step(trial, step)
            self.done.add((step, shapes))

    def _has_ended(self, trial: OneTrial) -> bool:
        """Whether the trial has halted, or is lost: its state is not finite, or its rows are dependent."""
        states, inputs, basin = trial
        if basin.stop and basin.exit_step[0] >= 0:
            return True
        return bool(np.isnan(self.in_python.bases(states, basin.rows, inputs.eigenvectors.shape[1])).any())

    def _compare_step(self, trial: OneTrial, number: int) -> None:
        step = _Step.taken_by(trial, number, self.compilation)
        code, attributes = self.compilation.code, self.compilation.attributes
        # The snapshot is tried first, since it compiles nothing: its `njit` helpers run in Python too.
        try:
            if step.agrees_with(partial(code.step, attributes), partial(code.basis, attributes)):
                return
        except ArithmeticError:
            return  # Python's floats raise this where compiled ones become infinite
        except Exception:
            pass  # a helper may work only when compiled; any other mistake is reported below
        if step.agrees_with(self.in_python.step, self.in_python.rule.basis):
            return
        rule = self.in_python.rule
        raise InputError(
            f"algorithm: {type(rule).__name__}{place_of_function(rule.step)} gives other numbers compiled than in "
            f"Python, at step {number:,}. "
            "Under numba an integer to a negative power is 0, integers overflow, and C += C.T reads what it has "
            "just written. Rewrite such a line, or use Rule as the base class"
        )


@dataclass(frozen=True)
class _Step:
    """One step that the compiled rule took."""

    before: States  # of the one trial
    x: Floats
    eta: float
    outcome: Outcome
    distance: Callable[[Floats], float] | None  # Δ of a basis, if the trial was in the basin
    precision: type[np.floating]

    @classmethod
    def taken_by(cls, trial: OneTrial, number: int, compilation: Compilation) -> "_Step":
        """Take the step with this number, which must be the trial's next."""
        states, inputs, basin = trial
        before = tuple(part.copy() for part in states)
        in_basin = basin.exit_step[0] < 0
        basin.peak[0] = 0  # so that it becomes the Δ of this step
        trial.move_to(number, compilation)

        def distance(basis: Floats) -> float:
            return distance_of(np.array(basis, np.float64, order="C"), inputs.eigenvectors, basin.k)

        outcome = [part[0] for part in states]
        if in_basin:
            outcome.append(1 + basin.peak[0])
        index = number - 1 - inputs.t
        return cls(
            before=before,
            x=next_samples(inputs, 0, index)[0],
            eta=float(inputs.etas[index]),
            outcome=outcome,
            distance=distance if in_basin else None,
            precision=np.float32 if compilation.code.uses_float32 else np.float64,
        )

    @property
    def _rounding(self) -> float:
        return float(np.finfo(self.precision).eps)

    def agrees_with(self, step: Method, basis: Method) -> bool:
        """Whether these Python methods give the compiled outcome, up to rounding."""
        expected = self._outcome_of(step, basis, self.before, self.x.copy())
        if not _is_finite(expected):
            # Python loses the trial. Rounding may decide that, as for a singular matrix.
            return not _is_finite(self.outcome) or any(map(_is_finite, self._nudged_outcomes(step, basis)))

        # Only magnitudes are compared, since two builds of LAPACK may give a vector opposite signs.
        gaps = _gaps(map(np.abs, expected), map(np.abs, self.outcome))
        sizes = np.array([np.abs(part).max(initial=0) for part in expected])
        changes = _gaps(expected[: len(self.before)], [part[0] for part in self.before])
        allowed = ROUNDINGS[self.precision] * self._rounding * sizes
        allowed[: len(changes)] += SHARE_OF_CHANGE * changes
        if (gaps <= allowed).all():
            return True

        nudged = list(self._nudged_outcomes(step, basis))
        if not all(map(_is_finite, nudged)):
            return True
        allowed += NUDGE_MARGIN * np.max([_gaps(expected, other) for other in nudged], axis=0)
        if not _is_finite(self.outcome):
            # Only a step whose result is all rounding may be lost in one form and not in the other.
            return bool((allowed > sizes).any())
        return bool((gaps <= allowed).all())

    def _outcome_of(self, step: Method, basis: Method, before: States, x: Floats) -> Outcome:
        lost = [np.asarray(np.nan)]
        try:
            state = step(state_of(before, 0), x, self.eta)
            outcome = [np.array(part, np.float64) for part in parts_of(state)]
            if not _is_finite(outcome):
                return lost
            if self.distance is not None:
                outcome.append(np.asarray(1 + self.distance(basis(state))))
        except np.linalg.LinAlgError:
            return lost
        return outcome

    def _nudged_outcomes(self, step: Method, basis: Method) -> Iterator[Outcome]:
        """The outcomes from inputs that differ from this step's in their last digits."""
        rng = np.random.default_rng(0)

        def nudged(values: Floats, size: float) -> Floats:
            return values * (1 + size * rng.standard_normal(values.shape))

        for size in NUDGES * self._rounding:
            # Whole numbers in the state stay as they are, since they may be counts.
            before = tuple(np.where(part % 1 == 0, part, nudged(part, size)) for part in self.before)
            yield self._outcome_of(step, basis, before, nudged(self.x, size))


def _is_finite(outcome: Outcome) -> bool:
    return is_finite(tuple(outcome))


def _gaps(first: Iterable[Floats], second: Iterable[Floats]) -> Floats:
    """The largest difference within each part."""
    return np.array([np.abs(one - other).max(initial=0) for one, other in zip(first, second, strict=True)])
