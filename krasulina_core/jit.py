"""How functions are compiled."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

_SHARED_SOURCES = (
    "simd.py",
    "algorithms/step.py",
    "algorithms/stretch.py",
    "algorithms/sweep.py",
    "data/encodings.py",
)
_REVISION = zlib.crc32(b"".join((Path(__file__).parent / name).read_bytes() for name in _SHARED_SOURCES))


def kernel(function: Function) -> Function:
    """Compile an entry point: free of the GIL, so that threads use every core, and cached on disk."""
    # numba's cache watches only a function's own file, so the name ties it to the files that kernels call into.
    # It also tells closures apart: under one name, two processes compiling at once could swap their files.
    constants = repr([cell.cell_contents for cell in function.__closure__ or ()])
    function.__qualname__ += f"_{zlib.crc32(constants.encode(), _REVISION):08x}"
    try:
        return cast(Function, numba.njit(function, nogil=True, error_model="numpy", cache=True))
    except RuntimeError:  # no writable folder for the cache
        return cast(Function, numba.njit(function, nogil=True, error_model="numpy"))


def inlined(function: Function) -> Function:
    """Compile a part of a kernel."""
    return cast(Function, numba.njit(function, error_model="numpy", forceinline=True, _nrt=False))
