"""Rules that numba compiles, together with the loop that samples, steps and checks the basin.

Numba cannot compile a method of an ordinary object. So `step` and `basis` are compiled as plain functions, and
their `self` is a named tuple of the attributes that they read. The values of those attributes are arguments of
the loop, so one compiled loop serves every rule of a class.

A user's rule is compiled from a `Snapshot` of its code, with every index checked, and is cached on disk under that
snapshot's digest. Only a class that is marked `built_in` runs unchecked.
"""

from collections import namedtuple
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

import numba
import numpy as np

from ..fingerprint import fingerprint
from ..kernels.interface import BasinCheck, StepInputs, distance_of, is_moving, next_samples, record_distance
from ..kernels.jit import kernel
from ..kernels.states import (
    are_finite,
    as_parts,
    as_state,
    checked_copies,
    float_copy,
    read_parts,
    write_parts,
)
from .rule import Rule, States
from .snapshot import Snapshot, attributes_read_by, snapshot_of

# A compiled `Rule.move`, which takes the values of the rule's attributes in place of the rule.
Loop = Callable[[tuple[Any, ...], States, StepInputs, BasinCheck], None]


class CompiledRule(Rule):
    """A `Rule` whose `step` and `basis` are compiled by numba, into one loop with the sampling and the basin check.

    You write the same methods as for a `Rule`: `step`, and `init` and `basis` unless the state is the matrix W
    itself. Every other method and attribute is internal. Compiling makes a step tens of times as fast. It
    takes about ten seconds, and the result is kept on disk until the methods, or anything that they read, change.

    `__init__` and `init` are ordinary Python. `step` and `basis` may use only:

    - the part of Python and NumPy that numba supports;
    - `orthonormalise`, on a float64 matrix;
    - your own functions, to which they may pass `self`, and your global constants;
    - the attributes of `self` whose names do not start with an underscore, but no method of `self`.

    Indices are checked, as in Python. Numba gives a few expressions another meaning: an integer to a negative
    power is 0. So a run takes some of its steps in Python too, and refuses the rule if the two differ.

    Examples
    --------
    Oja's rule, on samples that are clipped to a largest length:

    >>> import numpy as np
    >>> from krasulina_core import CompiledRule, orthonormalise
    >>> class ClippedOja(CompiledRule):
    ...     def __init__(self, longest):
    ...         self.longest = longest
    ...
    ...     def step(self, W, x, eta):
    ...         clipped = x / max(1.0, np.linalg.norm(x) / self.longest)
    ...         return orthonormalise(W + eta * np.outer(W @ clipped, clipped))

    Only a run compiles the methods. A direct call runs them in Python, which is the quick way to test them.

    >>> ClippedOja(longest=5.0).step(np.eye(1, 2), np.array([30.0, 40.0]), 1 / 7).round(3)
    array([[0.8, 0.6]])
    """

    is_compiled = True

    def move(self, states: States, inputs: StepInputs, basin: BasinCheck) -> None:
        """Internal. As `Rule.move`, in a compiled loop."""
        Compilation.of(self).move(states, inputs, basin)


@dataclass(frozen=True)
class Compilation:
    """A rule, with its code and attributes as they were at one moment. Numba compiles the loop at its first call."""

    code: Snapshot
    attributes: Any  # the named tuple that the methods get as `self`
    loop: Loop

    @classmethod
    def of(cls, rule: CompiledRule) -> "Compilation":
        rule_class = type(rule)
        code = _BUILT_IN.get(rule_class) or snapshot_of(rule_class.step, rule_class.basis)
        public = sorted(name for name in code.attributes if not name.startswith("_"))
        names = tuple(name for name in public if hasattr(rule, name) and not callable(getattr(rule, name)))
        values = (_for_numba(getattr(rule, name)) for name in names)
        return cls(code, _attributes_class(names)(*values), _make_loop(code, names))

    def move(self, states: States, inputs: StepInputs, basin: BasinCheck) -> None:
        """As `Rule.move`."""
        while True:
            try:
                return self.loop(tuple(self.attributes), states, inputs, basin)
            except np.linalg.LinAlgError:
                # The trial is lost, as in Python. The next call takes it on from its clock, and then the rest.
                lost_trial = first_unfinished(inputs, basin)
                for part in states:
                    part[lost_trial] = np.nan


RuleClass = TypeVar("RuleClass", bound=type[CompiledRule])
_BUILT_IN: dict[type[CompiledRule], Snapshot] = {}


def built_in(rule_class: RuleClass) -> RuleClass:
    """Mark a compiled rule of this package, so that its indices go unchecked and its source files identify it.

    Neither is safe for a user's code, which may be wrong, and may change while its file does not. So subclasses do
    not inherit the mark. A marked rule's methods can call only functions that are already compiled.
    """
    step, basis = rule_class.step, rule_class.basis
    _BUILT_IN[rule_class] = Snapshot(step, basis, attributes_read_by([step, basis]))
    return rule_class


def first_unfinished(inputs: StepInputs, basin: BasinCheck) -> int:
    """The first trial that still has steps of `inputs` to take: the one in which the loop raised an exception."""
    unfinished = basin.clock < inputs.t + len(inputs.etas)
    if basin.stop:
        unfinished &= basin.exit_step < 0
    return int(np.argmax(unfinished))


def _for_numba(value: Any) -> Any:
    """An attribute's value as the loop takes it. A list, as a YAML file gives, becomes an array."""
    return np.array(value) if isinstance(value, list) else value


@cache
def _attributes_class(names: tuple[str, ...]) -> Any:
    # Numba's error messages call a named tuple by its name, and the rule's author knows this one as `self`.
    return namedtuple("self", names)


@cache
def _make_loop(code: Snapshot, attribute_names: tuple[str, ...]) -> Loop:
    """The loop around a rule's two methods. It is the compiled counterpart of `rule.move_in_python`."""
    is_users = code not in _BUILT_IN.values()
    options = {"error_model": "numpy", "boundscheck": is_users, "no_cpython_wrapper": True}
    step = numba.njit(code.step, **options)
    basis = numba.njit(code.basis, **options)
    Attributes = _attributes_class(attribute_names)

    def move(values: tuple[Any, ...], states: States, inputs: StepInputs, basin: BasinCheck) -> None:
        rule = Attributes(*values)
        end = inputs.t + len(inputs.etas)
        for trial in range(len(basin.clock)):
            parts = read_parts(states, trial)
            finite = are_finite(parts)
            while basin.clock[trial] < end and is_moving(basin, trial, basin.clock[trial]):
                done = basin.clock[trial] - inputs.t
                samples = next_samples(inputs, trial, done)
                for n in range(len(samples)):
                    # A lost trial's clock runs on, but the rule is not called on its state.
                    if finite:
                        stepped = step(rule, as_state(parts), samples[n], inputs.etas[done + n])
                        parts = checked_copies(parts, as_parts(stepped))
                        finite = are_finite(parts)

                    in_basin = basin.exit_step[trial] < 0
                    distance = np.nan
                    if in_basin and finite:
                        rows = float_copy(basis(rule, as_state(parts)))
                        if rows.shape != (basin.rows, inputs.eigenvectors.shape[1]):
                            raise ValueError("the basis is not k′ × d")
                        distance = distance_of(rows, inputs.eigenvectors, basin.k)

                    # The clock moves only after the rule's methods have returned: see `first_unfinished`.
                    basin.clock[trial] += 1
                    if in_basin:
                        record_distance(basin, trial, distance)
                        if basin.stop and basin.exit_step[trial] >= 0:
                            break
            write_parts(states, trial, parts)

    if not is_users:
        return kernel(move)
    digest = fingerprint((code.digest, attribute_names))
    return kernel(move, on_disk=code.is_complete, closure_digest=digest)
