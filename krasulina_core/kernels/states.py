# mypy: ignore-errors
"""A rule's state in compiled code, whatever arrays and numbers it is made of.

Numba cannot loop over a tuple of mixed types. So each function here is given the types of its arguments, and
returns the code for them: it handles the first part, and calls itself on the rest. Annotations are left out,
since numba wants the two signatures to be the same.
"""

import math

import numpy as np
from numba import types
from numba.extending import overload

from .jit import inlined


def by_type(choose):
    """A function for compiled code alone, whose body `choose` picks."""

    def function(*arguments):
        raise NotImplementedError(f"{choose.__name__} exists only in compiled code")

    overload(function, jit_options={"no_cfunc_wrapper": True})(choose)
    return function


@by_type
def pack(parts):
    """The state as its rule knows it: a single part stands alone."""
    return (lambda parts: parts) if len(parts) > 1 else (lambda parts: parts[0])


@by_type
def unpack(state):
    return (lambda state: state) if isinstance(state, types.BaseTuple) else (lambda state: (state,))


@by_type
def floats(part):
    """A float64 copy in C order, as a checkpoint would restore it."""
    if not isinstance(part, types.Array):
        return lambda part: float(part)
    if part.dtype == types.float64:
        return lambda part: part.copy()
    return lambda part: part.copy().astype(np.float64)


@by_type
def take(states, trial):
    """Copies of one trial's parts."""
    if not len(states):
        return lambda states, trial: ()
    return lambda states, trial: (floats(states[0][trial]),) + take(states[1:], trial)  # noqa: RUF005


@by_type
def put(states, trial, parts):
    def array(states, trial, parts):
        target, source = states[0][trial].reshape(-1), parts[0].reshape(-1)
        for j in range(len(target)):
            target[j] = source[j]
        put(states[1:], trial, parts[1:])

    def number(states, trial, parts):
        states[0][trial] = parts[0]
        put(states[1:], trial, parts[1:])

    if not len(parts):
        return lambda states, trial, parts: None
    return array if isinstance(parts[0], types.Array) else number


@by_type
def copies_like(old, new):
    """Copies of the new parts, which must have the shapes of the old."""

    def copies(old, new):
        if np.shape(new[0]) != np.shape(old[0]):
            raise ValueError("the shapes in the state have changed")
        return (floats(new[0]),) + copies_like(old[1:], new[1:])  # noqa: RUF005

    return copies if len(old) else lambda old, new: ()


@inlined
def _all_finite(values):
    finite = True
    for j in range(len(values)):
        finite &= abs(values[j]) < math.inf
    return finite


@by_type
def are_finite(parts):
    if not len(parts):
        return lambda parts: True
    if isinstance(parts[0], types.Array):
        return lambda parts: _all_finite(parts[0].reshape(-1)) and are_finite(parts[1:])
    return lambda parts: math.isfinite(parts[0]) and are_finite(parts[1:])
