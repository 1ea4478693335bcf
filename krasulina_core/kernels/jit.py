"""How functions are compiled, and kept on disk."""

import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache

Function = TypeVar("Function", bound=Callable[..., Any])

_ROOT = Path(__file__).parents[1]
_SOURCES = ("kernels/*.py", "algorithms/*.py")
_REVISION = zlib.crc32(b"".join(path.read_bytes() for name in _SOURCES for path in sorted(_ROOT.glob(name))))
_AS_A_PART = {
    "error_model": "numpy",
    "forceinline": True,
    "_nrt": False,
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
}


class _Cache(FunctionCache):  # type: ignore[misc]
    """A cache only saves time, so one that is damaged or cannot be written never stops a run."""

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        return signature  # all else is in the file's name

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # unpickling a damaged file can raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):
            super().save_overload(signature, compiled)


def kernel(function: Function, *, on_disk: bool = True) -> Function:
    """Compile an entry point: free of the GIL, so that threads use every core, and cached on disk."""
    compiled = numba.njit(function, nogil=True, error_model="numpy", no_cfunc_wrapper=True)
    # The files are named for all that the code depends on. Numba watches only a function's own source file,
    # and two processes that compile under one name at once, as on a shared home, can swap their files.
    constants = [cell.cell_contents for cell in function.__closure__ or ()]
    names = [getattr(constant, "__qualname__", constant) for constant in constants]
    identity = repr([names, compiled.targetctx.codegen().magic_tuple(), numba.__version__])
    function.__qualname__ += f"_{zlib.crc32(identity.encode(), _REVISION):08x}"
    if on_disk:
        with suppress(RuntimeError):  # no writable folder for the cache
            compiled._cache = _Cache(function)
    return cast(Function, compiled)


def inlined(function: Function) -> Function:
    """Compile a part of a kernel. It cannot allocate and Python must not call it, which saves compiling."""
    return cast(Function, numba.njit(function, **_AS_A_PART))


def in_any_order(function: Function) -> Function:
    """As `inlined`, but the compiler may reorder a sum, and so can use vectors for it."""
    return cast(Function, numba.njit(function, fastmath={"reassoc", "contract"}, **_AS_A_PART))
