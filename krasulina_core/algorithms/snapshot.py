"""A user's `step` and `basis`, with all that they call and read, copied as they are at one moment.

Numba freezes a function's globals when it first compiles it, and never looks at them again. In a notebook, a helper
would thus keep the old value of a constant, and that code would be cached as if it had the new one. So numba is
given only copies, which nothing can edit. Each version of the code has its own, and a digest that names it.
"""

import inspect
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from types import CellType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.core.dispatcher import Dispatcher
from numba.core.registry import CPUDispatcher
from numba.core.typing.templates import builtin_registry
from numba.extending import overload, register_jitable

from ..arrays import Floats
from ..fingerprint import fingerprint, fixed_signatures, globals_read_by, instructions_of, is_installed
from ..geometry import orthonormalise
from ..kernels.linear import gram_schmidt

Function = Callable[..., Any]

# The homes of `vectorize`, `jitclass`, `stencil`, `cfunc` and `intrinsic`. What these make cannot be copied, and may
# hold machine code of any age.
_OTHER_WAYS_TO_COMPILE = (
    "numba.np.ufunc",
    "numba.experimental",
    "numba.stencils",
    "numba.core.ccallback",
    "numba.core.extending",
)


@dataclass(frozen=True, eq=False)
class Snapshot:
    """A rule's two methods as plain functions, which both Python and numba can run."""

    step: Function
    basis: Function
    # The attributes that they or their helpers take of anything, and so perhaps of `self`.
    attributes: frozenset[str]
    # The files of the methods and their helpers.
    files: frozenset[str] = frozenset()
    digest: str = ""
    # Whether the digest settles the machine code. It does not if the user has extended numba.
    is_complete: bool = True
    uses_float32: bool = False


_SNAPSHOTS: dict[tuple[str, str, int], Snapshot] = {}


def snapshot_of(step: Function, basis: Function) -> Snapshot:
    """The snapshot of a user's methods. While their code is unchanged, it is the same object."""
    overloads = _users_overloads()
    settings = (sys.version, np.__version__, numba.config.BOUNDSCHECK)
    digest = fingerprint((step, basis, overloads, settings), is_library=_is_known_to_numba)
    # Code that has only moved is copied again, for the lines in numba's messages.
    key = (digest, step.__code__.co_filename, step.__code__.co_firstlineno)
    if key in _SNAPSHOTS:
        return _SNAPSHOTS[key]

    # Numba names machine code after its module, and would mix up two versions that had one name.
    module = f"krasulina_rule_{digest[:32]}"
    sys.modules.setdefault(module, ModuleType(module))
    copier = _Copier(module, overloaded=[target for target, _ in overloads])
    snapshot = Snapshot(
        step=copier.copy_of_function(step),
        basis=copier.copy_of_function(basis),
        attributes=attributes_read_by(copier.copies.values()),
        files=frozenset(copy.__code__.co_filename for copy in copier.copies.values()),
        digest=digest,
        is_complete=copier.is_complete and not overloads,
        uses_float32=any(map(_mentions_float32, copier.copies.values())),
    )
    copier.fix_signatures()
    return _SNAPSHOTS.setdefault(key, snapshot)


def attributes_read_by(functions: Iterable[Function]) -> frozenset[str]:
    """The names that follow a dot in some functions."""
    return frozenset(
        instruction.argval
        for function in functions
        for instruction in instructions_of(function.__code__)
        if instruction.opname in ("LOAD_ATTR", "LOAD_METHOD")
    )


def _mentions_float32(function: Function) -> bool:
    by_name = any(instruction.argval == "float32" for instruction in instructions_of(function.__code__))
    return by_name or any(value is np.float32 for value in function.__globals__.values())


def _is_known_to_numba(module: str) -> bool:
    """Whether numba has its own code for a module's functions. Any other library's code is compiled in."""
    package = module.partition(".")[0]
    is_standard = package in sys.stdlib_module_names or package in ("numba", "numpy", "scipy")
    return is_standard and is_installed(module)


def _users_overloads() -> list[tuple[Any, Function]]:
    """Each function that the user has taught to numba by `overload`, with the code that does so."""
    overloads: list[tuple[Any, Function]] = []
    for template in builtin_registry.functions:
        implementation = getattr(template, "_overload_func", None)
        if inspect.isfunction(implementation) and _is_users(implementation):
            overloads.append((template.key, implementation))
    return overloads


def _is_users(function: Function) -> bool:
    return not is_installed(function.__globals__.get("__name__") or "")


class _Helper(CPUDispatcher):  # type: ignore[misc]
    """An `njit` function that only compiled code calls in its compiled form. So Python's calls compile nothing."""

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self.py_func(*arguments, **keywords)


class _Copier:
    """Copies functions into one module, with whatever they read that could change."""

    def __init__(self, module: str, overloaded: list[Any]) -> None:
        self.module = module
        self.overloaded = overloaded
        self.copies: dict[Function, Function] = {}
        self.compiled: dict[Any, Any] = {}
        self.modules: dict[tuple[ModuleType, Function], ModuleType] = {}
        self.is_complete = True

    def copy_of_function(self, function: Function) -> Function:
        """A copy that compiled code may call. Numba compiles it only if it is called."""
        if function in self.copies:
            return self.copies[function]
        names = {"__name__": self.module}
        cells = tuple(CellType() for _ in function.__closure__ or ())
        copy = FunctionType(function.__code__, names, function.__name__, None, cells)
        # It is listed before it is filled in, since it may call itself.
        self.copies[function] = copy
        register_jitable(error_model="numpy", boundscheck=True)(copy)

        copy.__defaults__ = self._copy(function.__defaults__, function)
        keywords = function.__kwdefaults__ or {}
        copy.__kwdefaults__ = {name: self._copy(value, function) for name, value in keywords.items()}
        for name, *_ in globals_read_by(function.__code__):
            if name in function.__globals__:
                names.setdefault(name, self._copy(function.__globals__[name], function))
        for cell, original in zip(cells, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # the cell may be empty
                cell.cell_contents = self._copy(original.cell_contents, function)
        return copy

    def _copy(self, value: Any, reader: Function) -> Any:
        """What the copy of the function `reader` gets in place of `value`."""
        if value is orthonormalise:
            return _orthonormalise_as_compiled
        if type(value) is np.ndarray:
            return value.copy()
        if isinstance(value, tuple):
            members = [self._copy(member, reader) for member in value]
            return getattr(value, "_make", tuple)(members)
        if inspect.isfunction(value) and value not in self.overloaded:
            # A rule may itself be installed, with its helpers beside it.
            is_helper = _is_users(value) or value.__globals__ is reader.__globals__
            return self.copy_of_function(value) if is_helper else value
        if isinstance(value, Dispatcher):
            return self._copy_of_compiled(value) if _is_users(value.py_func) else value
        if isinstance(value, ModuleType) and not is_installed(value.__name__):
            return self._copy_of_module(value, reader)
        if type(value).__module__.startswith(_OTHER_WAYS_TO_COMPILE):
            self.is_complete = False
        return value

    def _copy_of_compiled(self, helper: Any) -> Any:
        """A helper that the user has marked with `numba.njit`, with its options and none of its machine code."""
        copy = self.copy_of_function(helper.py_func)
        if helper not in self.compiled:
            self.compiled[helper] = _Helper(copy, helper.locals, dict(helper.targetoptions))
        return self.compiled[helper]

    def fix_signatures(self) -> None:
        """Hold each `njit` helper to the signatures that it was given. That compiles it, and so comes last."""
        for helper, copy in self.compiled.items():
            if signatures := fixed_signatures(helper):
                for signature in signatures:
                    copy.compile(signature)
                copy.disable_compile()

    def _copy_of_module(self, module: ModuleType, reader: Function) -> ModuleType:
        """A user's module, with the members that `reader` may take of it."""
        # Two modules may import each other.
        if (module, reader) in self.modules:
            return self.modules[module, reader]
        copy = self.modules[module, reader] = ModuleType(module.__name__)
        for name in attributes_read_by([reader]) & vars(module).keys():
            setattr(copy, name, self._copy(getattr(module, name), reader))
        return copy


def _orthonormalise_as_compiled(rows: Floats) -> Floats:
    """`orthonormalise` for compiled code, in which a dependent row becomes NaN."""
    frame = rows.copy()
    gram_schmidt(frame)
    return frame


def _orthonormalise_for(rows: Any) -> Function | None:
    """What compiled code runs when it calls `orthonormalise`. Here `rows` is the type of the argument."""
    is_float_matrix = getattr(rows, "ndim", 0) == 2 and rows.dtype == numba.float64
    return _orthonormalise_as_compiled if is_float_matrix else None


overload(_orthonormalise_as_compiled, strict=False)(_orthonormalise_for)
# For code that is not copied, or that names it through its module.
overload(orthonormalise, strict=False)(_orthonormalise_for)
