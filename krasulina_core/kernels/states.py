# mypy: ignore-errors
"""Copying and checking a rule's state in compiled code, whatever arrays and numbers the state is made of.

A state is handled as the tuple of its parts. `states` is the same tuple for a whole block of trials: each of its
arrays has a first axis for the trial.

Numba cannot loop over a tuple of mixed types. So each function here runs at compile time: it is given the types
of its arguments, and returns the code for those types. That code handles the first part, and calls the function
again on the rest. Annotations are left out, since numba wants the two signatures to be the same.
"""

import math

import numpy as np
from numba import types
from numba.extending import overload

from .jit import inlined


def by_type(choose):
    """Make a function for compiled code alone. `choose` takes the types of the arguments, and returns the body."""

    def function(*arguments):
        raise NotImplementedError(f"{choose.__name__} exists only in compiled code")

    overload(function, jit_options={"no_cfunc_wrapper": True})(choose)
    return function


@by_type
def as_state(parts):
    """The state as its rule knows it: a single part is not wrapped in a tuple."""
    if len(parts) > 1:
        return lambda parts: parts
    return lambda parts: parts[0]


@by_type
def as_parts(state):
    """The tuple of a state's parts: the inverse of `as_state`."""
    if isinstance(state, types.BaseTuple):
        return lambda state: state
    return lambda state: (state,)


@by_type
def float_copy(part):
    """A float64 copy in C order, which is the form in which a checkpoint would restore the part."""
    if not isinstance(part, types.Array):
        return lambda part: float(part)
    if part.dtype == types.float64:
        return lambda part: part.copy()
    return lambda part: part.copy().astype(np.float64)


@by_type
def read_parts(states, trial):
    """Copies of one trial's parts."""

    def read(states, trial):
        first = float_copy(states[0][trial])
        return (first,) + read_parts(states[1:], trial)  # noqa: RUF005

    if len(states) == 0:
        return lambda states, trial: ()
    return read


@by_type
def write_parts(states, trial, parts):
    """Overwrite one trial's entries of `states` with `parts`."""

    def write_array(states, trial, parts):
        target = states[0][trial].reshape(-1)
        source = parts[0].reshape(-1)
        for j in range(len(target)):
            target[j] = source[j]
        write_parts(states[1:], trial, parts[1:])

    def write_number(states, trial, parts):
        states[0][trial] = parts[0]
        write_parts(states[1:], trial, parts[1:])

    if len(parts) == 0:
        return lambda states, trial, parts: None
    if isinstance(parts[0], types.Array):
        return write_array
    return write_number


@by_type
def checked_copies(old, new):
    """Float64 copies of the parts `new`. Raises ValueError unless they have the shapes of the parts `old`."""

    def copy(old, new):
        if np.shape(new[0]) != np.shape(old[0]):
            raise ValueError("the shapes in the state have changed")
        first = float_copy(new[0])
        return (first,) + checked_copies(old[1:], new[1:])  # noqa: RUF005

    if len(old) == 0:
        return lambda old, new: ()
    return copy


@by_type
def are_finite(parts):
    """Whether every number in every part is finite."""
    if len(parts) == 0:
        return lambda parts: True
    if isinstance(parts[0], types.Array):
        return lambda parts: _all_finite(parts[0].reshape(-1)) and are_finite(parts[1:])
    return lambda parts: math.isfinite(parts[0]) and are_finite(parts[1:])


@inlined
def _all_finite(values):
    finite = True
    # The loop has no early exit, so that LLVM can use vectors for it.
    for j in range(len(values)):
        finite &= abs(values[j]) < math.inf
    return finite
