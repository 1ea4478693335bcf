"""Rules that numba compiles, together with the loop that samples, steps and checks the basin.

Numba cannot compile a method of an ordinary object. So `step` and `basis` are compiled as plain functions, and
their `self` is a named tuple of the attributes that they read. The values of those attributes are arguments of
the loop, so one compiled loop serves every rule of a class.

A user's rule is compiled anew in each process, with every index checked. Only a class that is marked `built_in`
is cached on disk and runs unchecked.
"""

import inspect
from collections import namedtuple
from collections.abc import Callable
from functools import cache
from types import CodeType
from typing import Any, TypeVar

import numba
import numpy as np
from numba.extending import overload, register_jitable

from ..geometry import orthonormalise
from ..kernels.interface import BasinCheck, StepInputs, distance_of, is_moving, next_samples, record_distance
from ..kernels.jit import kernel
from ..kernels.linear import gram_schmidt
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

# A compiled `Rule.move`, which takes the values of the rule's attributes in place of the rule.
Loop = Callable[[tuple[Any, ...], States, StepInputs, BasinCheck], None]


class CompiledRule(Rule):
    """A `Rule` whose `step` and `basis` are compiled by numba, into one loop with the sampling and the basin check.

    You write the same methods as for a `Rule`: `step`, and `init` and `basis` unless the state is the matrix W
    itself. Every other method and attribute is internal. Compiling takes about ten seconds in each run, and makes
    a step tens of times as fast.

    `__init__` and `init` are ordinary Python. `step` and `basis` may use only:

    - the part of Python and NumPy that numba supports;
    - `orthonormalise`, on a float64 matrix;
    - the other functions of their own file;
    - the attributes of `self` whose names do not start with an underscore, but no method of `self`.

    Indices are checked, as in Python.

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
        names = _attributes_read_by(self)
        loop = loop_for(type(self), names)
        values = tuple(_for_numba(getattr(self, name)) for name in names)
        while True:
            try:
                return loop(values, states, inputs, basin)
            except np.linalg.LinAlgError:
                # The trial is lost, as in Python. The next call takes it on from its clock, and then the rest.
                lost_trial = first_unfinished(inputs, basin)
                for part in states:
                    part[lost_trial] = np.nan


RuleClass = TypeVar("RuleClass", bound=type[CompiledRule])
_BUILT_IN: set[type[CompiledRule]] = set()


def built_in(rule_class: RuleClass) -> RuleClass:
    """Mark a compiled rule of this package, so that its loop is cached on disk and its indices go unchecked.

    Neither is safe for a user's code, which may be wrong, and may change in ways that the cache cannot see. So
    subclasses do not inherit the mark. A marked rule's methods can call only functions that are already compiled.
    """
    _BUILT_IN.add(rule_class)
    return rule_class


def first_unfinished(inputs: StepInputs, basin: BasinCheck) -> int:
    """The first trial that still has steps of `inputs` to take: the one in which the loop raised an exception."""
    unfinished = basin.clock < inputs.t + len(inputs.etas)
    if basin.stop:
        unfinished &= basin.exit_step < 0
    return int(np.argmax(unfinished))


def _attributes_read_by(rule: CompiledRule) -> tuple[str, ...]:
    """The names of the rule's public attributes, other than methods, that `step` or `basis` mentions."""
    rule_class = type(rule)
    mentioned = _names_in(rule_class.step.__code__) | _names_in(rule_class.basis.__code__)
    public = sorted(name for name in mentioned if not name.startswith("_"))
    return tuple(name for name in public if hasattr(rule, name) and not callable(getattr(rule, name)))


def _names_in(code: CodeType) -> set[str]:
    """The names of the attributes and globals in some code, and in the functions that are nested in it."""
    names = set(code.co_names)
    for constant in code.co_consts:
        if inspect.iscode(constant):
            names |= _names_in(constant)
    return names


def _for_numba(value: Any) -> Any:
    """An attribute's value as the loop takes it. A list, as a YAML file gives, becomes an array."""
    return np.array(value) if isinstance(value, list) else value


def loop_for(rule_class: type[CompiledRule], attribute_names: tuple[str, ...]) -> Loop:
    """The loop that moves the trials of a class of rules. Numba compiles it at its first call."""
    return _make_loop(rule_class.step, rule_class.basis, attribute_names, rule_class in _BUILT_IN)


@cache
def _make_loop(
    python_step: Any, python_basis: Any, attribute_names: tuple[str, ...], is_built_in: bool
) -> Loop:
    """The loop around these two methods. It is the compiled counterpart of `rule.move_in_python`."""
    if not is_built_in:
        _allow_calls_within_file(python_step)
        _allow_calls_within_file(python_basis)
    options = {"error_model": "numpy", "boundscheck": not is_built_in, "no_cpython_wrapper": True}
    step = numba.njit(python_step, **options)
    basis = numba.njit(python_basis, **options)
    # Numba's error messages call a named tuple by its name, and the rule's author knows this one as `self`.
    Attributes = namedtuple("self", attribute_names)  # type: ignore[misc]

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

    return kernel(move, on_disk=is_built_in)


def _allow_calls_within_file(method: Any) -> None:
    """Let compiled code call the functions of the file that defines `method`. Each is compiled only if called."""
    file_globals = method.__globals__
    for value in file_globals.values():
        if inspect.isfunction(value) and value.__globals__ is file_globals:
            _allow_calls_of(value)


@cache  # so that a function is registered only once
def _allow_calls_of(function: Any) -> None:
    register_jitable(error_model="numpy", boundscheck=True)(function)


@overload(orthonormalise)
def _compiled_orthonormalise(rows):  # type: ignore[no-untyped-def]  # numba wants the inner function's very signature
    """What compiled code runs when it calls `orthonormalise`. Here `rows` is the type of the argument."""

    def implementation(rows):  # type: ignore[no-untyped-def]
        frame = rows.copy()
        gram_schmidt(frame)
        return frame

    is_float_matrix = getattr(rows, "ndim", 0) == 2 and rows.dtype == numba.float64
    return implementation if is_float_matrix else None
