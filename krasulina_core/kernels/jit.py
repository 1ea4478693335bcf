"""The decorators that compile a function, and the cache of compiled code on disk.

Python calls a `kernel`. The functions that a kernel is built from are marked `inlined` or `in_any_order`.

Numba's own cache watches only the file that defines a function, so it would serve stale code after an edit to
a helper or a constant in another file. Also, two processes that compile different code under one name, as two
machines with a shared home can, may swap their files. So a cached kernel's name ends in a checksum of all that
its code depends on:

- its source file, and every file of the project that this imports, directly or not;
- the values in its closure, and for a function among them, that function's source files too; or the digest of
  a user's rule;
- the processor, and the version of numba.

The files are found by following the imports, so there is no list to keep up.
"""

import inspect
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numba.core.sigutils import normalize_signature

Function = TypeVar("Function", bound=Callable[..., Any])

_CORE_FOLDER = Path(__file__).parents[1]
# Read at import, since some kernels are made much later. If a file were edited in between, the old code in memory
# would be cached under the name of the new.
_CORE_TEXTS = {file: file.read_text(encoding="utf-8") for file in _CORE_FOLDER.rglob("[_a-z]*.py")}
# The leading dots, the module and the names of a top-level `from … import …`. Parsing whole files with `ast`
# would slow every start.
_FROM_IMPORT = re.compile(r"^from (\.*)([\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)

_INLINED_OPTIONS = {
    "error_model": "numpy",  # a division by zero gives infinity or NaN, with no test and no exception
    "forceinline": True,
    "_nrt": False,  # no counting of references, and so no allocation
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
}


def kernel(function: Function, *, on_disk: bool = True, closure_digest: str = "") -> Function:
    """Compile a function that Python calls. It releases the GIL, and by default is cached on disk.

    A closure that holds a user's code cannot be judged by its files, so the caller gives a digest of it.
    """
    compiled = numba.njit(function, nogil=True, error_model="numpy", no_cfunc_wrapper=True)
    if on_disk and is_enabled():
        processor = compiled.targetctx.codegen().magic_tuple()
        # Without its source, or a folder to write in, the kernel goes uncached.
        with suppress(OSError, RuntimeError):
            closure = closure_digest or [_describe(cell.cell_contents) for cell in function.__closure__ or ()]
            # Numba names the cache files, and the symbols in them, after `__qualname__`.
            function.__qualname__ += f"_{_checksum(function, closure, processor):08x}{closure_digest}"
            compiled._cache = _ForgivingCache(function)
    return cast(Function, compiled)


def is_enabled() -> bool:
    """Whether numba compiles. Under NUMBA_DISABLE_JIT the kernels can be imported, but most cannot run."""
    return not numba.config.DISABLE_JIT


def inlined(function: Function) -> Function:
    """Compile a part of a kernel. It cannot allocate and Python must not call it, which saves compiling."""
    return cast(Function, numba.njit(function, **_INLINED_OPTIONS))


def in_any_order(function: Function) -> Function:
    """Compile as `inlined` does, but let the compiler reorder sums, so that it can use vectors for them."""
    return cast(Function, numba.njit(function, fastmath={"reassoc", "contract"}, **_INLINED_OPTIONS))


class _ForgivingCache(FunctionCache):  # type: ignore[misc]
    """Numba's cache on disk, except that a damaged or unwritable one costs only time and never stops a run."""

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        return signature  # all else is in the file's name

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            compiled = super().load_overload(signature, context)
        except Exception:  # unpickling a damaged file can raise anything
            with suppress(OSError):
                self.flush()
            return None
        # Two processes that save a kernel for different types at the same moment may take the same file.
        fits = compiled is not None and compiled.signature.args == normalize_signature(signature)[0]
        return compiled if fits else None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:
            return  # it holds an address, such as that of a large global array, and numba would warn
        with suppress(Exception):
            super().save_overload(signature, compiled)


def _checksum(function: Callable[..., Any], closure: Any, processor: tuple[str, ...]) -> int:
    """A checksum of all that the machine code of `function` depends on."""
    dependencies = [_describe(function), closure, processor, numba.__version__]
    return zlib.crc32(repr(dependencies).encode())


def _describe(value: Any) -> Any:
    """What identifies a function, or a value in a closure, in a form that is the same in every process."""
    if inspect.isclass(value):
        return value.__qualname__, getattr(value, "_fields", ())  # a named tuple's fields are compiled in
    if callable(value):
        function = inspect.unwrap(value)
        return function.__qualname__, _source_checksum(Path(inspect.getfile(function)))
    return value


@cache
def _source_checksum(file: Path) -> int:
    return zlib.crc32("".join(_text_of(source) for source in source_files(file)).encode())


def source_files(file: Path) -> list[Path]:
    """`file`, and all files of the project that it imports, directly or not."""
    found = [file]
    for importer in found:  # the list grows as it is read
        for imported in _imported_files(importer):
            if imported not in found:
                found.append(imported)
    return found


@cache
def _imported_files(file: Path) -> list[Path]:
    """The files that `file` imports by a relative name, or from `krasulina_core`."""
    return [candidate for candidate in _possible_imports(file) if candidate.is_file()]


def _possible_imports(file: Path) -> Iterator[Path]:
    """The paths that the imports of `file` may mean: an import does not say which of its names are modules."""
    for dots, module, names in _FROM_IMPORT.findall(_text_of(file)):
        parts = module.split(".")
        if dots:
            path = file.parents[len(dots) - 1].joinpath(*parts)
        elif parts[0] == _CORE_FOLDER.name:
            path = _CORE_FOLDER.joinpath(*parts[1:])
        else:
            continue
        if path.is_dir():
            yield path / "__init__.py"
            for name in re.findall(r"\w+", names):
                yield path / f"{name}.py"
                yield path / name / "__init__.py"
        else:
            yield path.with_suffix(".py")


def _text_of(file: Path) -> str:
    if file in _CORE_TEXTS:
        return _CORE_TEXTS[file]
    return file.read_text(encoding="utf-8")
