"""The examples in the source's docstrings run, and everything public has one and describes its parameters.

pytest's own collection of doctests would import `experiments/` under that name, and not as the package that it is
installed as. So the examples are run here, from the installed modules.
"""

import doctest
import inspect
import re
from importlib import import_module
from pathlib import Path

import pytest

import krasulina_core
import krasulina_experiments

PACKAGES = (krasulina_core, krasulina_experiments)
# Each as its module and its name there.
PUBLIC = [
    *((package.__name__, name) for package in PACKAGES for name in package.__all__),
    ("krasulina_core.estimator", "MatrixKrasulina"),
]


def modules_with_examples():
    """The names of the modules whose source has a prompt. Reading them is much quicker than importing them all."""
    names = []
    for package in PACKAGES:
        root = Path(package.__file__).parent
        for path in sorted(root.rglob("*.py")):
            if re.search(r"(?m)^\s*>>> ", path.read_text(encoding="utf-8")):
                dotted = ".".join([package.__name__, *path.relative_to(root).with_suffix("").parts])
                names.append(dotted.removesuffix(".__init__"))
    return names


def parameters_of(public):
    """The parameters of a function, or of a class's constructor, which for a dataclass are its fields."""
    parameters = inspect.signature(public).parameters.values()
    variadic = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
    named = [parameter.name for parameter in parameters if parameter.kind not in variadic]
    return [name for name in named if not name.startswith("_")]


def described_in(docstring):
    """The names that have an entry in numpydoc's form: a line `name : type`, `first, second : type` or `name`."""
    entries = re.findall(r"(?m)^(\w+(?:, \w+)*)(?: :.*)?$", inspect.cleandoc(docstring))
    return {name for entry in entries for name in entry.split(", ")}


@pytest.mark.parametrize("module", modules_with_examples())
def test_the_examples_give_what_they_show(module, tmp_path, monkeypatch):
    monkeypatch.setenv("MPLBACKEND", "agg")
    docstrings = [found for found in doctest.DocTestFinder().find(import_module(module)) if found.examples]
    assert docstrings, "the module has an example where doctest does not look"

    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS)
    report = []
    for docstring in docstrings:
        empty_folder = tmp_path / docstring.name
        empty_folder.mkdir()
        monkeypatch.chdir(empty_folder)
        runner.run(docstring, out=report.append)
    assert runner.failures == 0, "".join(report)


@pytest.mark.parametrize(("module", "name"), PUBLIC)
def test_a_public_name_has_an_example_and_describes_each_parameter(module, name):
    public = getattr(import_module(module), name)
    # Not `inspect.getdoc`, which would accept the docstring of a base class.
    docstring = public.__doc__ or ""
    examples = doctest.DocTestParser().get_examples(docstring)
    assert examples, f"{name} has no example"
    undescribed = sorted(set(parameters_of(public)) - described_in(docstring))
    assert not undescribed, f"{name} does not describe {undescribed}"
