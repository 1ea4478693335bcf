"""Rules that numba compiles, together with the loop that samples, steps and checks the basin."""

import inspect
from collections import namedtuple
from collections.abc import Callable
from functools import cache
from types import CodeType
from typing import Any

import numba
import numpy as np
from numba.extending import register_jitable

from ..kernels.interface import BasinCheck, StepInputs, distance_of, is_moving, next_samples, record
from ..kernels.jit import kernel
from ..kernels.states import are_finite, copies_like, floats, pack, put, take, unpack
from .rule import Rule, States


class CompiledRule(Rule):
    """A `Rule` whose `step` and `basis` are compiled by numba, and so may use only what numba supports.

    In those two, `self` offers the rule's attributes and no methods. They may call `orthonormalise`, and the
    functions of their own file. `__init__` and `init` are ordinary Python.
    """

    is_compiled = True

    def move(self, states: States, inputs: StepInputs, basin: BasinCheck) -> None:
        names, loop = _compile(self)
        values = tuple(_as_parameter(getattr(self, name)) for name in names)
        while True:
            try:
                return loop(values, states, inputs, basin)
            except np.linalg.LinAlgError:
                # The trial is lost, as in Python. The next call takes it on from its clock, and then the rest.
                for part in states:
                    part[first_unfinished(inputs, basin)] = np.nan


def first_unfinished(inputs: StepInputs, basin: BasinCheck) -> int:
    """The trial at which the loop was when it raised an exception."""
    halted = basin.stop & (basin.exit_step >= 0)
    return int(np.argmax((basin.clock < inputs.t + len(inputs.etas)) & ~halted))


def _as_parameter(value: Any) -> Any:
    return np.array(value) if isinstance(value, list) else value


def _compile(rule: CompiledRule) -> tuple[tuple[str, ...], Callable[..., None]]:
    """The attributes that the rule's methods read, and its loop. Other values of them need no new loop."""
    step, basis = type(rule).step, type(rule).basis
    mentioned = _names_in(step.__code__) | _names_in(basis.__code__)
    names = tuple(
        sorted(name for name in mentioned if name[0] != "_" and not callable(getattr(rule, name, len)))
    )
    return names, _loop_for(step, basis, names)


def _names_in(code: CodeType) -> set[str]:
    return set(code.co_names).union(*(_names_in(inner) for inner in code.co_consts if inspect.iscode(inner)))


@cache
def _loop_for(step: Any, basis: Any, names: tuple[str, ...]) -> Callable[..., None]:
    # Only this package's own rules are kept on disk: the cache cannot tell when a user's code has changed.
    bundled = step.__module__.startswith(f"{__package__}.")
    Attributes = namedtuple("self", names)  # type: ignore[misc]
    for file in [] if bundled else [step.__globals__, basis.__globals__]:
        for function in file.values():
            if inspect.isfunction(function) and function.__globals__ is file:
                _make_callable(function)
    options = {"error_model": "numpy", "boundscheck": not bundled, "no_cpython_wrapper": True}
    step, basis = numba.njit(step, **options), numba.njit(basis, **options)

    def move(values: tuple[Any, ...], states: States, inputs: StepInputs, basin: BasinCheck) -> None:
        rule, end = Attributes(*values), inputs.t + len(inputs.etas)
        for trial in range(len(basin.clock)):
            parts = take(states, trial)
            finite = are_finite(parts)
            while basin.clock[trial] < end and is_moving(basin, trial, basin.clock[trial]):
                done = basin.clock[trial] - inputs.t
                samples = next_samples(inputs, trial, done)
                for n in range(len(samples)):
                    if finite:
                        parts = copies_like(
                            parts, unpack(step(rule, pack(parts), samples[n], inputs.etas[done + n]))
                        )
                        finite = are_finite(parts)
                    watched, distance = basin.exit_step[trial] < 0, np.nan
                    if watched and finite:
                        rows = floats(basis(rule, pack(parts)))
                        if rows.shape != (basin.rows, inputs.eigenvectors.shape[1]):
                            raise ValueError("the basis is not k′ × d")
                        distance = distance_of(rows, inputs.eigenvectors, basin.k)
                    basin.clock[trial] += 1
                    if watched:
                        record(basin, trial, distance)
                        if basin.stop and basin.exit_step[trial] >= 0:
                            break
            put(states, trial, parts)

    return kernel(move, on_disk=bundled)


@cache
def _make_callable(function: Any) -> None:
    register_jitable(error_model="numpy", boundscheck=True)(function)
