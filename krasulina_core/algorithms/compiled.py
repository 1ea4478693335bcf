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

from ..jit import kernel
from .rule import Rule, States
from .states import are_finite, copies_like, floats, pack, put, take, unpack
from .stretch import Stretch, Watch, distance_of, is_moving, next_samples, record


class CompiledRule(Rule):
    """A `Rule` whose `step` and `basis` are compiled by numba, and so may use only what numba supports.

    In those two, `self` offers the rule's attributes and no methods. They may call `orthonormalise`, and the
    functions of their own file. `__init__` and `init` are ordinary Python.
    """

    is_compiled = True

    def move(self, states: States, stretch: Stretch, watch: Watch) -> None:
        names, loop = _compile(self)
        values = tuple(_as_parameter(getattr(self, name)) for name in names)
        while True:
            try:
                return loop(values, states, stretch, watch)
            except np.linalg.LinAlgError:
                # The trial is lost, as in Python. The next call takes it on from its clock, and then the rest.
                for part in states:
                    part[first_unfinished(stretch, watch)] = np.nan


def first_unfinished(stretch: Stretch, watch: Watch) -> int:
    """The trial at which the loop was when it raised an exception."""
    halted = watch.stop & (watch.exit_step >= 0)
    return int(np.argmax((watch.clock < stretch.t + len(stretch.etas)) & ~halted))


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

    def move(values: tuple[Any, ...], states: States, stretch: Stretch, watch: Watch) -> None:
        rule, end = Attributes(*values), stretch.t + len(stretch.etas)
        for trial in range(len(watch.clock)):
            parts = take(states, trial)
            finite = are_finite(parts)
            while watch.clock[trial] < end and is_moving(watch, trial, watch.clock[trial]):
                done = watch.clock[trial] - stretch.t
                samples = next_samples(stretch, trial, done)
                for n in range(len(samples)):
                    if finite:
                        parts = copies_like(
                            parts, unpack(step(rule, pack(parts), samples[n], stretch.etas[done + n]))
                        )
                        finite = are_finite(parts)
                    watched, distance = watch.exit_step[trial] < 0, np.nan
                    if watched and finite:
                        rows = floats(basis(rule, pack(parts)))
                        if rows.shape != (watch.rows, stretch.eigenvectors.shape[1]):
                            raise ValueError("the basis is not k′ × d")
                        distance = distance_of(rows, stretch.eigenvectors, watch.k)
                    watch.clock[trial] += 1
                    if watched:
                        record(watch, trial, distance)
                        if watch.stop and watch.exit_step[trial] >= 0:
                            break
            put(states, trial, parts)

    return kernel(move, on_disk=bundled)


@cache
def _make_callable(function: Any) -> None:
    register_jitable(error_model="numpy", boundscheck=True)(function)
