"""The source has the order of imports and the public names that docs/architecture.md states.

A *part* is a package or a module directly inside `krasulina_core/` or `experiments/`.
"""

import ast
import re
from importlib import import_module
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGE = (ROOT / "docs/architecture.md").read_text(encoding="utf-8")
# The folder of each installed package. The core is first, as it may not import the application.
FOLDERS = {"krasulina_core": "krasulina_core", "krasulina_experiments": "experiments"}
# These gather the public names and start the command, so they come after all that the page lists.
ENTRY_POINTS = ["__init__", "__main__"]
# Only users' old files name these. They may import from any part of the core, since nothing imports them.
RE_EXPORTS = {"krasulina_core.algorithms.adaptive", "krasulina_core.theory.setting"}


def table(heading):
    """The rows of the page's table whose first column has this heading, each as the `names` in its two cells."""
    lines = PAGE.partition(f"\n| {heading} |")[2].partition("\n\n")[0].splitlines()
    return [[re.findall(r"`(.+?)`", cell) for cell in line.split("|")[1:3]] for line in lines[2:]]


def listed_parts(package):
    """A package's parts, in the page's order."""
    rows = table(f"in `{FOLDERS[package]}/`")
    return [name.removesuffix(".py") for names, _ in rows for name in names]


def sources(package):
    """The path of each of a package's files, by a dotted name in which `__init__` is kept."""
    folder = ROOT / FOLDERS[package]
    return {
        ".".join([package, *path.relative_to(folder).with_suffix("").parts]): path
        for path in sorted(folder.rglob("*.py"))
    }


def imported_names(module, source):
    """The full name of all that a module imports from this project, wherever in it the statement stands."""
    parent = module.rpartition(".")[0]
    names = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            origin = resolve_name("." * node.level + (node.module or ""), parent)
            names += [f"{origin}.{alias.name}" for alias in node.names]
    return [name for name in names if name.partition(".")[0] in FOLDERS]


def place_of(name):
    """Where a dotted name comes in the order of imports: its package's place, and then its part's."""
    package, _, within = name.partition(".")
    order = [*listed_parts(package), *ENTRY_POINTS]
    part = within.partition(".")[0]
    # A name that is no part, such as `krasulina_core.Rule`, comes from the package's `__init__`.
    return list(FOLDERS).index(package), order.index(part if part in order else "__init__")


def backward_imports(module, source):
    return [name for name in imported_names(module, source) if place_of(name) > place_of(module)]


@pytest.mark.parametrize("package", FOLDERS)
def test_the_page_lists_every_part_once(package):
    parts = {module.split(".")[1] for module in sources(package)}
    assert sorted(listed_parts(package)) == sorted(parts - set(ENTRY_POINTS))


@pytest.mark.parametrize("package", FOLDERS)
def test_imports_point_one_way(package):
    backward = [
        f"{module} imports {name}"
        for module, path in sources(package).items()
        if module not in RE_EXPORTS
        for name in backward_imports(module, path.read_text(encoding="utf-8"))
    ]
    assert backward == []


@pytest.mark.parametrize(
    "source",
    [
        "from ..search.space import Space",
        "from .. import cost",
        "from krasulina_core import Rule",
        "import krasulina_experiments.wording",
        "def late():\n    from ..theory import registry",
        "if TYPE_CHECKING:\n    from ..simulation.problem import Problem",
    ],
)
def test_a_backward_import_is_seen_in_any_form(source):
    assert len(backward_imports("krasulina_core.data.laws", source)) == 1


def test_nothing_imports_the_modules_that_are_kept_for_old_files():
    for package in FOLDERS:
        for module, path in sources(package).items():
            for name in imported_names(module, path.read_text(encoding="utf-8")):
                assert RE_EXPORTS.isdisjoint([name, name.rpartition(".")[0]]), f"{module} imports {name}"


@pytest.mark.parametrize("module", [*FOLDERS, "krasulina_core.estimator"])
def test_the_public_names_are_those_that_the_page_lists(module):
    (listed,) = [names for where, names in table("where") if where == [module]]
    public = import_module(module)
    assert sorted(listed) == sorted(public.__all__)
    assert [name for name in listed if not hasattr(public, name)] == []
