"""A snapshot of a user's code compiles to what that code is now, whatever numba has compiled before."""

import sys
from types import ModuleType

import numba
import pytest
from numba.core.typing.templates import builtin_registry

from krasulina_core.algorithms.snapshot import snapshot_of

LIBRARY = """
RATE = 1.0
def scaled(x):
    return RATE * x
"""
NOTEBOOK = """
import numba
import numpy as np
import library
from library import scaled

SHIFT = 1.0
TABLE = np.ones(3)

def inner(x):
    return x + SHIFT

def outer(x):
    return inner(x)

def with_default(x, shift=1.0):
    return x + shift

def adding(shift):
    return lambda x: x + shift

closure = adding(1.0)

@numba.njit(fastmath=True)
def compiled(x):
    return x + SHIFT

@numba.njit("int64(float64)")
def typed(x):
    return x + SHIFT + 0.5

@numba.njit
def recursive(n):
    return SHIFT if n <= 0 else recursive(n - 1) + 1

@numba.vectorize
def vectorised(x):
    return x + SHIFT

def step(x):
    return {expression}
"""


@pytest.fixture
def notebook_with(monkeypatch):
    library = ModuleType("library")
    exec(LIBRARY, vars(library))
    monkeypatch.setitem(sys.modules, "library", library)

    def run_cells(expression):
        notebook = {"__name__": "__main__"}
        exec(NOTEBOOK.format(expression=expression), notebook)
        return notebook

    return run_cells


def snapshot_in(notebook):
    return snapshot_of(notebook["step"], notebook["step"])


@pytest.mark.parametrize(
    ("expression", "edit"),
    [
        ("outer(x)", "SHIFT = 2.0"),
        ("outer(x)", "def inner(x): return x + 2"),
        ("x + TABLE[1]", "TABLE[1] = 2"),
        ("with_default(x)", "def with_default(x, shift=2.0): return x + shift"),
        ("closure(x)", "closure = adding(2.0)"),
        ("compiled(x)", "SHIFT = 2.0"),
        ("typed(x)", "SHIFT = 2.0"),
        ("recursive(x)", "SHIFT = 2.0"),
        ("x + library.RATE", "library.RATE = 2.0"),
        ("x + library.scaled(x)", "library.RATE = 2.0"),
        ("x + scaled(x)", "library.RATE = 2.0"),
    ],
)
def test_an_edit_gives_a_new_snapshot_and_leaves_the_old_as_it_was(expression, edit, notebook_with):
    notebook = notebook_with(expression)
    assert notebook["step"](1.0) == 2  # numba has now frozen the globals of an `njit` helper
    old = snapshot_in(notebook)
    assert snapshot_in(notebook) is old

    exec(edit, notebook)
    new = snapshot_in(notebook)
    assert new.digest != old.digest
    assert new.is_complete
    assert (numba.njit(old.step)(1.0), numba.njit(new.step)(1.0)) == (2, 3)


def test_what_cannot_be_copied_keeps_a_rule_off_the_disk(notebook_with):
    assert not snapshot_in(notebook_with("vectorised(x)")).is_complete


def test_a_users_overload_is_left_to_numba_and_keeps_a_rule_off_the_disk(notebook_with):
    notebook = notebook_with("inner(x)")
    exec("numba.extending.overload(inner)(lambda x: lambda x: x + 5)", notebook)
    try:
        snapshot = snapshot_in(notebook)
        assert not snapshot.is_complete
        assert numba.njit(snapshot.step)(1.0) == 6
    finally:
        # An overload cannot be taken back, so it is hidden from the tests that follow.
        (template,) = [each for each in builtin_registry.functions if each.key is notebook["inner"]]
        template._overload_func = None
