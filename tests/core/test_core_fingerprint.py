"""A fingerprint changes with all that an object would run, and with nothing else."""

import os
import subprocess
import sys
from types import ModuleType

import cloudpickle
import numpy as np
import pytest

from krasulina_core.fingerprint import fingerprint

NOTEBOOK = """
import dataclasses, enum, functools, threading, typing
import numba
import numpy as np
from numpy.random import normal
from krasulina_core import CompiledRule, MeanBound, Range, Sampler

SCALE = 2.0
TABLE = np.arange(3000.0)
NAMES = {"oja", "krasulina", "grouse", frozenset({"a", "b"})}
LOCK = threading.Lock()
beta = "a global with the name of an attribute"

class Kind(enum.Enum):
    SLOW = 11

class Pair(typing.NamedTuple):
    first: float = 12.0

@dataclasses.dataclass(frozen=True)
class Options:
    power: float = 3.0
    later: typing.Any = dataclasses.field(default_factory=lambda: [13])

def innermost(x, shift=4.0, *, tilt=5.0):
    return [SCALE * x + TABLE[i] + shift + tilt for i in range(2)]

def even(n):
    return n == 0 or odd(n - 1)

def odd(n):
    return n != 0 and even(n - 1)

@numba.njit(fastmath=False)
def compiled(x):
    return x + 6.0

@functools.cache
def remembered(x):
    return x + 7.0

def times(factor):
    return lambda x: factor * x

closure = times(8.0)

class Base(CompiledRule):
    floor = 9.0

    @property
    def ceiling(self):
        return 10.0

class Mine(Base):
    def __init__(self, beta):
        super().__init__()
        self.beta = beta
        self.itself = self

    def step(self, W, x, eta):
        return innermost(self.beta), even(2), compiled(x), remembered(x), closure(x), NAMES, LOCK, normal

value = [
    Mine(0.5),
    MeanBound(id="mine", bound=functools.partial(innermost, shift=14.0), parameters={"eps": Range(0.1, 0.9)}),
    Sampler(sample=lambda rng, n: rng.normal(size=(n, 2)) * 15.0, covariance=np.eye(2)),
    (Options(), Kind.SLOW, Pair(), np.random.default_rng(16)),
]
"""


def defined_by(text, file="cell"):
    names = {"__name__": "__main__"}
    exec(compile(text, file, "exec"), names)
    return names["value"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        *[(f"{number}.0", f"{number}.5") for number in (3, 4, 5, 6, 7, 8, 9, 10, 12, 14, 15)],
        ("SCALE = 2.0", "SCALE = 2"),
        ("np.arange(3000.0)", "np.arange(3000.0) * (np.arange(3000) != 1500)"),
        ("np.arange(3000.0)", "np.arange(3000.0).reshape(2, -1)"),
        ('"b"', '"c"'),
        ("= 11", "= 1"),
        ("[13]", "[1]"),
        ("rng(16)", "rng(1)"),
        ("n != 0", "n > 0"),
        ("fastmath=False", "fastmath=True"),
        ("import normal", "import uniform as normal"),
        ("Mine(0.5)", "Mine(0.25)"),
        ("0.9", "0.8"),
    ],
)
def test_an_edit_is_seen(old, new):
    assert old in NOTEBOOK
    assert fingerprint(defined_by(NOTEBOOK.replace(old, new))) != fingerprint(defined_by(NOTEBOOK))


def test_the_place_of_the_code_and_the_names_that_it_does_not_read_do_not_count():
    moved = "\n# A comment\n" + NOTEBOOK.replace("a global with", "another global with")
    assert fingerprint(defined_by(moved, "elsewhere")) == fingerprint(defined_by(NOTEBOOK))


def test_another_process_agrees_on_the_object_and_on_its_copy_from_cloudpickle():
    # Cloudpickle cannot send the first two, and would make the third a generator of its own.
    text = NOTEBOOK.replace("@functools.cache", "").replace(", LOCK, normal", "")
    value = defined_by(text)
    script = f"""{text}
import pickle, sys
from krasulina_core.fingerprint import fingerprint
print(fingerprint(value), fingerprint(pickle.load(sys.stdin.buffer)))
"""
    done = subprocess.run(
        [sys.executable, "-c", script],
        input=cloudpickle.dumps(value),
        env={**os.environ, "PYTHONHASHSEED": "1"},
        capture_output=True,
        check=True,
    )
    assert done.stdout.decode().split() == [fingerprint(value)] * 2


@pytest.mark.parametrize("body", ["return mine.RATE", "return vars(mine)", "import mine; return mine.RATE"])
def test_a_users_module_is_followed(body, monkeypatch):
    module = ModuleType("mine")
    module.RATE = 1.0
    monkeypatch.setitem(sys.modules, "mine", module)
    function = defined_by(f"import mine\ndef value():\n    {body}")
    before = fingerprint(function)
    module.RATE = 2.0
    assert fingerprint(function) != before


def test_data_count_by_value_and_by_type():
    row = [1.0, 2.0]
    assert fingerprint([row, row]) == fingerprint([row, row.copy()])
    assert fingerprint(np.eye(2, 3)) == fingerprint(np.asfortranarray(np.eye(2, 3)))
    different = [
        1,
        1.0,
        True,
        "1",
        b"1",
        (1,),
        [1],
        {1},
        np.ones(()),
        np.ones(1),
        np.ones(1, int),
        np.sin,
        np.cos,
    ]
    assert len(set(map(fingerprint, different))) == len(different)
