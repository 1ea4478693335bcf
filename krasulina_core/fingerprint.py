"""A digest of a Python object, which changes when the object or the code that it would run does.

A user's code is followed: its bytecode, the globals that it reads, its closures and its defaults. What an installed
library defines is known by its name. Any other object is taken apart as pickle would take it.

A pickle's own bytes would not do. They hold file names and line numbers, the order of sets, and which equal
values happen to be one object.
"""

import copyreg
import dataclasses
import dis
import hashlib
import importlib
import importlib.util
import inspect
import sys
import sysconfig
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from types import CellType, CodeType, FunctionType, MappingProxyType, MethodType, ModuleType
from typing import Any

import numpy as np
from numba.core.dispatcher import Dispatcher

OWN_PACKAGES = ("krasulina_core", "krasulina_experiments")

# The flag of a class that is not written in C: Py_TPFLAGS_HEAPTYPE.
_MADE_AT_RUN_TIME = 1 << 9
# What a class holds about its place or its text, and what Python derives from the rest or adds on first use.
_BOOKKEEPING = {
    "__annotate_func__",
    "__annotations__",
    "__annotations_cache__",
    "__dataclass_fields__",
    "__dataclass_params__",
    "__dict__",
    "__doc__",
    "__firstlineno__",
    "__module__",
    "__slotnames__",
    "__weakref__",
    "_abc_impl",
}


@cache
def is_installed(module: str) -> bool:
    """Whether a module belongs to this project, to Python, or to a library in site-packages."""
    package = module.partition(".")[0]
    if package in OWN_PACKAGES:
        return True
    try:
        spec = None if package == "__main__" else importlib.util.find_spec(package)
    except (ImportError, ValueError):
        return False
    if spec is None:
        return False
    if spec.origin in ("built-in", "frozen"):
        return True
    path = Path(spec.origin or next(iter(spec.submodule_search_locations or ()), ""))
    in_site_packages = "site-packages" in path.parts or "dist-packages" in path.parts
    return in_site_packages or path.is_relative_to(sysconfig.get_path("stdlib"))


def fingerprint(value: object, is_library: Callable[[str], bool] = is_installed) -> str:
    """The SHA-256 of `value`, in hex. It is the same in every process of one version of Python.

    `is_library` says, from a module's name, whether its functions and classes are known by name alone.
    Of an object that cannot be pickled, such as a lock or an open file, only the class counts.
    """
    return _Reader(is_library).digest(value).hex()


def code_run_by(value: object) -> list[CodeType]:
    """The code that `fingerprint` follows from `value`: a function's own, and that of the user's helpers."""
    reader = _Reader(is_installed)
    reader.digest(value)
    return reader.code


def globals_read_by(code: CodeType) -> set[tuple[str, ...]]:
    """Each global that some code reads, with the attributes that it then takes: `a.b.c` gives ("a", "b", "c")."""
    paths: list[list[str]] = []
    in_path = False
    for instruction in instructions_of(code):
        if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            paths.append([instruction.argval])
            in_path = True
        elif in_path and instruction.opname in ("LOAD_ATTR", "LOAD_METHOD"):
            paths[-1].append(instruction.argval)
        else:
            in_path = False
    return {tuple(path) for path in paths}


def fixed_signatures(compiled: Any) -> list[Any] | None:
    """The signatures that were given to `numba.njit` for a function, or None if it takes any types."""
    return None if compiled._can_compile else list(compiled.nopython_signatures)


def instructions_of(code: CodeType) -> Iterator[dis.Instruction]:
    """The instructions of some code, and of the functions that are nested in it."""
    for instruction in dis.get_instructions(code):
        if instruction.opname != "EXTENDED_ARG":
            yield instruction
    for constant in code.co_consts:
        if inspect.iscode(constant):
            yield from instructions_of(constant)


@dataclasses.dataclass
class _Reader:
    """One walk through an object and all that it holds."""

    is_library: Callable[[str], bool]
    # The objects that need no second reading, by id, each with its number. Holding them keeps their ids taken.
    met: dict[int, tuple[int, Any]] = dataclasses.field(default_factory=dict)
    code: list[CodeType] = dataclasses.field(default_factory=list)  # all that has been read

    def digest(self, value: Any) -> bytes:
        kind = type(value)
        if value is None or value is Ellipsis or kind in (bool, float, complex, str):
            return _hash(b"value", ascii(value).encode())
        if kind is int:
            return _hash(b"int", hex(value).encode())
        if kind in (bytes, bytearray):
            return _hash(kind.__name__.encode(), value)
        if id(value) in self.met:
            return _hash(b"met", str(self.met[id(value)][0]).encode())
        if name := self._name_in_library(value):
            return _hash(b"name", name.encode())

        self.met[id(value)] = (len(self.met), value)
        digest = _hash(b"parts", *map(self.digest, self._parts(value)))
        # Data are read anew wherever they stand, so it does not matter whether equal data are one object.
        if not isinstance(value, FunctionType | type | ModuleType):
            del self.met[id(value)]
        return digest

    def _name_in_library(self, value: Any) -> str | None:
        """The name under which a library offers this very object, if one does."""
        if isinstance(value, ModuleType):
            return value.__name__ if self.is_library(value.__name__) else None
        if not callable(value):
            return None
        module, name = getattr(value, "__module__", None), getattr(value, "__qualname__", None)
        if not isinstance(module, str) or not isinstance(name, str) or not self.is_library(module):
            return None
        home = sys.modules.get(module)
        is_offered = getattr(home, name.rpartition(".")[2], None) is value
        # Some classes of Python itself, such as that of None, are in no module.
        is_own_class = isinstance(value, type) and not value.__flags__ & _MADE_AT_RUN_TIME
        return f"{module}.{name}" if is_offered or is_own_class else None

    def _parts(self, value: Any) -> list[Any]:
        """What kind of thing `value` is, and the values that make it up."""
        kind = type(value)
        if kind in (tuple, list):
            return [kind, *value]
        if kind in (dict, MappingProxyType):
            return [kind, *value.items()]
        if kind in (set, frozenset):
            # Each member gets a reader of its own, so that none depends on which were read before it.
            digests = [_Reader(self.is_library, dict(self.met), self.code).digest(member) for member in value]
            return [kind, *sorted(digests)]
        if kind in (np.ndarray, np.memmap):
            return ["array", str(value.dtype), value.shape, _entries(value)]
        match value:
            case FunctionType():
                return self._parts_of_function(value)
            case CodeType():
                self.code.append(value)
                return _parts_of_code(value)
            case CellType():
                with suppress(ValueError):  # the cell may be empty
                    return ["cell", value.cell_contents]
                return ["cell"]
            case type():
                members = {name: member for name, member in vars(value).items() if name not in _BOOKKEEPING}
                return ["class", value.__name__, kind, value.__bases__, sorted(members.items())]
            case ModuleType():
                members = {name: member for name, member in vars(value).items() if not name.startswith("__")}
                return ["module", sorted(members.items())]
            case MethodType():
                return [kind, value.__func__, value.__self__]
            case staticmethod() | classmethod():
                return [kind, value.__func__]
            case property():
                return [kind, value.fget, value.fset]
            case cached_property():
                return [kind, value.func]
            case Dispatcher():
                return [
                    kind,
                    value.py_func,
                    value.targetoptions,
                    str(value.locals),
                    str(fixed_signatures(value)),
                ]
        return self._parts_of_instance(value)

    def _parts_of_function(self, function: FunctionType) -> list[Any]:
        parts = [function.__code__, function.__defaults__, function.__kwdefaults__, function.__closure__]
        # Not `__module__`, which a decorator copies from the function that it wraps.
        module = function.__globals__.get("__name__") or ""
        if self.is_library(module):
            return ["function", module, *parts]
        return ["function", vars(function), self._globals_of(function), _imports_of(function), *parts]

    def _globals_of(self, function: FunctionType) -> dict[str, Any]:
        """The globals that a function reads. Of a user's module, only the members that it names count."""
        found = {}
        for name, *attributes in sorted(globals_read_by(function.__code__)):
            if name not in function.__globals__ or name in ("__name__", "__file__"):
                continue
            value = function.__globals__[name]
            for attribute in attributes:
                is_users_module = isinstance(value, ModuleType) and not self.is_library(value.__name__)
                if not is_users_module or not hasattr(value, attribute):
                    break
                name, value = f"{name}.{attribute}", getattr(value, attribute)
            found[name] = value
        return found

    def _parts_of_instance(self, value: Any) -> list[Any]:
        kind = type(value)
        if dataclasses.is_dataclass(value) and self.is_library(kind.__module__):
            # Only the fields, since a cached property fills in more as the object is used.
            return [kind, *(getattr(value, field.name, None) for field in dataclasses.fields(value))]
        try:
            reducer: Any = copyreg.dispatch_table.get(kind)
            reduced = reducer(value) if reducer else value.__reduce_ex__(4)
        except Exception:  # an object may refuse to be pickled in any way
            return [kind]
        if isinstance(reduced, str):
            # Pickle would look it up by this name. It may wrap a user's function, as `functools.cache` does.
            return [kind, reduced, getattr(value, "__wrapped__", None)]
        return [kind, *(list(part) if isinstance(part, Iterator) else part for part in reduced)]


def _parts_of_code(code: CodeType) -> list[Any]:
    """All that decides what some code does, and nothing about where it stands."""
    kinds_of_arguments = code.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS)
    arguments = (code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount, kinds_of_arguments)
    names = (code.co_names, code.co_varnames, code.co_freevars, code.co_cellvars)
    return ["code", code.co_code, code.co_exceptiontable, code.co_consts, arguments, names]


def _imports_of(function: FunctionType) -> list[ModuleType]:
    """The user's modules that a function imports in its body."""
    modules = []
    for instruction in instructions_of(function.__code__):
        if instruction.opname == "IMPORT_NAME" and not is_installed(instruction.argval):
            with suppress(Exception):  # the function will report it, if it gets that far
                modules.append(importlib.import_module(instruction.argval))
    return modules


def _entries(array: np.ndarray) -> Any:
    """An array's entries, or a digest of them. A large array in C order is not copied."""
    if array.dtype.hasobject:
        return array.tolist()
    return hashlib.sha256(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data).digest()


def _hash(label: bytes, *pieces: bytes) -> bytes:
    return hashlib.sha256(b"".join([label, b":", *pieces])).digest()
