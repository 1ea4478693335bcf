"""The cache of compiled code on disk: it never serves stale code, and never stops a run."""

import ast
import importlib
import importlib.util
import inspect
import os
import subprocess
import sys
import tempfile
from collections import namedtuple
from pathlib import Path

import numba
import numpy as np
import pytest
from numba.core.caching import FunctionCache
from numba.core.registry import cpu_target

import krasulina_core
from krasulina_core import CompiledRule
from krasulina_core.algorithms import compiled
from krasulina_core.algorithms.competitors import ImplicitKrasulina, VarianceReducedPCA
from krasulina_core.kernels import encodings, jit
from krasulina_core.kernels.narrow import narrow_kernel
from krasulina_core.kernels.step import UNSPECIALISED
from krasulina_core.kernels.wide import wide_kernel

CORE = Path(krasulina_core.__file__).parent


def cache_name(kernel):
    return kernel.py_func.__qualname__


# The name of a kernel in a package of the test's own.

PACKAGE = {
    "__init__.py": "",
    "entry.py": (
        "from krasulina_core.kernels.jit import kernel\n"
        "from .parts import (\n    first,\n    second,\n)\n"
        "@kernel\ndef entry(): return first.SCALE + second.OFFSET\n"
    ),
    "parts/__init__.py": "",
    "parts/first.py": "from ..constants import SCALE\n",
    "parts/second.py": "OFFSET = 1\n",
    "constants.py": "SCALE = 2\n",
    "unrelated.py": "",
}


@pytest.mark.parametrize(
    ("edited", "matters"),
    [
        ("entry.py", True),
        ("parts/__init__.py", True),
        ("parts/second.py", True),
        ("constants.py", True),
        ("unrelated.py", False),
    ],
)
def test_an_edit_to_any_file_that_a_kernel_imports_renames_it(edited, matters, tmp_path, monkeypatch):
    versions = {"before": PACKAGE, "after": PACKAGE | {edited: PACKAGE[edited] + "NEW = 3\n"}}
    names = {}
    for version, files in versions.items():
        package = f"{tmp_path.name}_{version}"
        for file, text in files.items():
            path = tmp_path / package / file
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        monkeypatch.syspath_prepend(tmp_path)
        names[version] = cache_name(importlib.import_module(f"{package}.entry").entry)
    assert (names["before"] != names["after"]) == matters


# The names of this package's kernels.


def imports_in(file):
    """The core's files that `file` imports, in whatever form and place, as Python itself finds them."""
    package = ".".join(file.parent.relative_to(CORE.parent).parts)
    modules = []
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            modules += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            module = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            modules += [module, *(f"{module}.{alias.name}" for alias in node.names)]

    files = set()
    for module in modules:
        if module.partition(".")[0] != krasulina_core.__name__:
            continue
        try:
            spec = importlib.util.find_spec(module)
        except ModuleNotFoundError:  # the last name is that of a function or a constant
            continue
        if spec is not None:
            files.add(Path(spec.origin))
    return files


def test_no_file_with_compiled_code_has_an_import_that_the_cache_misses():
    imports = {file: imports_in(file) for file in CORE.rglob("*.py")}
    with_compiled_code = [file for file in imports if CORE / "kernels/jit.py" in imports[file]]
    assert CORE / "kernels/narrow.py" in with_compiled_code
    for file in with_compiled_code:
        watched = set(jit.source_files(file))
        assert imports[file] <= watched, f"{file} must import these by a top-level `from … import`"


def new_narrow_kernel():
    return narrow_kernel.__wrapped__(encodings.SIGNS, UNSPECIALISED)


def new_wide_kernel():
    return wide_kernel.__wrapped__(encodings.SIGNS, UNSPECIALISED)


def new_rule_loop():
    return compiled._make_loop.__wrapped__(compiled._BUILT_IN[ImplicitKrasulina], ())


@pytest.mark.parametrize(
    ("new_kernel", "edited"),
    [
        (new_narrow_kernel, "kernels/narrow.py"),
        (new_narrow_kernel, "kernels/simd.py"),
        (new_wide_kernel, "kernels/step.py"),
        (new_wide_kernel, "kernels/jit.py"),
        (new_rule_loop, "algorithms/competitors.py"),  # reached only through the loop's closure
        (new_rule_loop, "kernels/linear.py"),
        (new_rule_loop, "arrays.py"),  # reached only for a constant
    ],
)
def test_a_kernel_is_named_for_the_sources_as_they_were_imported(new_kernel, edited, monkeypatch):
    monkeypatch.setattr(jit, "_source_checksum", jit._source_checksum.__wrapped__)
    before = cache_name(new_kernel())
    assert cache_name(new_kernel()) == before
    monkeypatch.setitem(jit._CORE_TEXTS, CORE / edited, jit._CORE_TEXTS[CORE / edited] + "NEW = 3\n")
    assert cache_name(new_kernel()) != before


def test_each_value_in_a_closure_has_its_own_cache_files():
    def name_with(value):
        return cache_name(jit.kernel(lambda: value))

    values = [
        1,
        2,
        UNSPECIALISED,
        UNSPECIALISED._replace(k=1),
        namedtuple("self", "a"),
        namedtuple("self", "b"),
    ]
    assert len({name_with(value) for value in values}) == len(values)
    assert name_with(namedtuple("self", "a")) == name_with(namedtuple("self", "a"))


def test_each_kind_of_processor_has_its_own_cache_files(monkeypatch):
    def name_on(*processor):
        monkeypatch.setattr(type(cpu_target.target_context.codegen()), "magic_tuple", lambda self: processor)
        return cache_name(jit.kernel(lambda: 0))

    names = [name_on("znver4", "+avx"), name_on("znver4", "-avx"), name_on("skylake", "+avx")]
    assert len(set(names)) == 3
    assert name_on("znver4", "+avx") == names[0]


# Which rules have their indices checked.


class UsersRule(CompiledRule):
    def step(self, W, x, eta):
        return W


class UsersSubclass(ImplicitKrasulina):
    """Its `step` is the package's own, but its `basis` is not."""

    def basis(self, state):
        return state


@pytest.mark.parametrize(
    ("rule", "is_built_in"),
    [
        (ImplicitKrasulina(), True),
        (VarianceReducedPCA(np.ones(2), 4), True),
        (UsersRule(), False),
        (UsersSubclass(), False),
    ],
)
def test_every_rule_is_cached_and_only_built_in_ones_go_without_index_checks(rule, is_built_in):
    loop = compiled.Compilation.of(rule).loop
    assert isinstance(loop._cache, FunctionCache)
    closure = inspect.getclosurevars(loop.py_func).nonlocals
    for method in ("step", "basis"):
        assert closure[method].targetoptions["boundscheck"] == (not is_built_in)


# A cache that does not work.


def cache_hits_in(folder, setup=""):
    """Run a small kernel in a new process with `folder` as its cache. Returns how often the cache served."""
    script = (
        f"{setup}\n"
        "import numpy as np\n"
        "from krasulina_core.kernels.generators import raw_words\n"
        "words = np.zeros((1, 1), np.uint64)\n"
        "raw_words(np.array([[1, 2, 0, 4]], np.uint64), words)\n"
        "assert words[0, 0] == 7\n"
        "print(sum(raw_words.stats.cache_hits.values()))"
    )
    environment = {**os.environ, "NUMBA_CACHE_DIR": str(folder)}
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return int(done.stdout)


def test_a_cache_that_is_full_or_damaged_is_done_without_and_then_mended(tmp_path):
    # The limit lets the small index be written, but not the code.
    small_files_only = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000))"
    assert cache_hits_in(tmp_path, small_files_only) == 0
    assert not list(tmp_path.rglob("*.nbc"))

    (index,) = tmp_path.rglob("*.nbi")
    empty_code_file = index.with_suffix(".1.nbc")
    empty_code_file.touch()
    assert cache_hits_in(tmp_path) == 0
    assert cache_hits_in(tmp_path) == 1


def test_code_that_was_saved_in_the_file_of_other_types_is_not_served(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))

    def new_kernel():
        return jit.kernel(lambda value: value + value)

    first = new_kernel()
    assert (first(1), first(0.25)) == (2, 0.5)
    for_integers, for_floats = sorted(tmp_path.rglob("*.nbc"))
    for_floats.write_bytes(for_integers.read_bytes())

    second = new_kernel()
    assert (second(0.25), second(1)) == (0.5, 2)
    assert sum(second.stats.cache_hits.values()) == 1


def test_a_kernel_runs_with_no_folder_to_write_in(monkeypatch):
    def read_only(*arguments, **options):
        raise PermissionError

    monkeypatch.setattr(tempfile, "TemporaryFile", read_only)  # by which numba tries a folder
    kernel = jit.kernel(lambda: 7, closure_digest="of_a_users_rule")
    assert not isinstance(kernel._cache, FunctionCache)
    assert kernel() == 7


def test_without_the_compiler_the_estimator_works_and_a_run_is_refused(tmp_path):
    script = (
        "import sys\n"
        "from krasulina_core.estimator import MatrixKrasulina\n"
        "from krasulina_experiments import cli\n"
        "print(MatrixKrasulina(1).fit([[0, 0], [5, 12], [10, 24]]).components_[0].dot([5, 12]).round(6))\n"
        "sys.exit(cli.main(['steps=5']))"
    )
    environment = {**os.environ, "NUMBA_DISABLE_JIT": "1"}
    done = subprocess.run(
        [sys.executable, "-c", script], env=environment, cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 2, done.stderr
    assert "unset NUMBA_DISABLE_JIT" in done.stderr
    assert done.stdout.strip() == "13.0"
