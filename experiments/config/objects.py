"""The objects that `run` is given in place of files: a claim, a rule, data or a schedule.

Each stands for one group of keys, and is then loaded and checked as a file's `_target_` is. Only three things differ:

- The config and the run's folder hold its name, and never the object. So `load` needs none and unpickles nothing.
- A fingerprint of the object takes the place of a file's digest, so that a changed one resumes no run.
- No shell command can state it. A run is therefore shown as a call of `run`, with the caller's words for each object.
"""

import ast
import inspect
import json
import linecache
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any

import cloudpickle

from krasulina_core.algorithms.rule import Rule
from krasulina_core.data.sampler import Sampler
from krasulina_core.errors import InputError
from krasulina_core.fingerprint import fingerprint, is_installed
from krasulina_core.verification.options import CLAIMS_SCHEDULE

from ..datafiles import rows_of_array
from .known_keys import BUNDLED, options
from .mistakes import users_code
from .overrides import group_of, key_of

# In the config, this key holds the name of the object that stands for a group.
OBJECT_KEY = "_object_"
# The option that is composed for a group before an object takes its place. data=file has the keys that data keep.
STAND_INS = {
    "data": "data=file",
    "claim": "claim=none",
    "algorithm": "algorithm=krasulina",
    "schedule": "schedule=constant",
}
# What each argument of `run` must be, for messages.
EXPECTED = {
    "claim": "a claim, or a list of claims",
    "algorithm": "a Rule",
    "data": "an array of rows, or a Sampler",
    "schedule": "a function from an array of steps to their sizes",
}
# A longer expression would bury the call that it is printed in.
LONGEST_EXPRESSION = 200


@dataclass(frozen=True, eq=False)
class Given:
    """An object that was passed to `run`.

    Attributes
    ----------
    value
        The object. Rows of data are a checked copy.
    name
        What stands for it where an option's name would, as in a legend or the name of a case.
    written
        Python that means the object to the caller, such as `mine` or `Momentum(0.9)`.
    digest
        Its fingerprint, taken before any of it ran.
    is_rows
        Whether it is a data set, and so holds no code.
    """

    value: Any
    name: str
    written: str
    digest: str
    is_rows: bool = False

    @property
    def kept_keys(self) -> tuple[str, ...]:
        """The keys of its group that the object does not settle."""
        if self.is_rows:
            return ("k", "centre")
        return ("k",) if isinstance(self.value, Sampler) else ()


# By the name of the group that each stands for.
Objects = Mapping[str, Given]


# ---- From the arguments of `run`


def given_objects(arguments: Mapping[str, Any], caller: FrameType) -> Objects:
    """Those of the arguments, by group, that are not None. `caller` is the frame that is calling `run`."""
    return {
        group: _given(group, value, _as_written(group, value, caller))
        for group, value in arguments.items()
        if value is not None
    }


def _given(group: str, value: Any, written: str) -> Given:
    _refuse_a_value_of_a_key(group, value)
    is_rows = group == "data" and not isinstance(value, Sampler)
    if is_rows:
        value = rows_of_array(value)
    with users_code(f"sending {group}={written} to workers"):
        digest = fingerprint(value)
    return Given(value, _name_of(group, value), written, digest, is_rows)


def _refuse_a_value_of_a_key(group: str, value: Any) -> None:
    """Refuse a name, a path or a number, which belongs among the overrides, and say how it is written there."""
    if isinstance(value, Path) or (group == "data" and isinstance(value, str) and "." in value):
        overrides = ["data=file", f"data.path={value}"] if group == "data" else [f"{group}=NAME"]
    elif isinstance(value, str):
        overrides = [f"{group}={value}"]
    elif group == "schedule" and isinstance(value, int | float):
        overrides = ["schedule=constant", f"schedule.eta={value}"]
    elif group == "data" and callable(value):
        raise InputError(
            "data is a function. Give its covariance too, as Sampler(sample=…, covariance=…, b=…)"
        )
    else:
        return
    raise InputError(
        f"the argument {group} must be {EXPECTED[group]}, not {value!r}. "
        f"For that, put {', '.join(map(_quoted, overrides))} among the overrides"
    )


def _name_of(group: str, value: Any) -> str:
    """The name of a rule's class or of a function, unless a built-in option has it. Anything else is "own"."""
    named = type(value) if isinstance(value, Rule) else value
    name = str(getattr(named, "__name__", ""))
    if not name.isidentifier():
        return "own"
    return f"own_{name}" if name in (*options(BUNDLED, group), CLAIMS_SCHEDULE) else name


def _as_written(group: str, value: Any, caller: FrameType) -> str:
    """A variable of the caller's that holds the object; or else the caller's expression; or else the group's name."""
    for variables in caller.f_globals, caller.f_locals:
        for name, held in variables.items():
            # IPython keeps each cell's result under names that start with an underscore.
            if held is value and name.isidentifier() and not name.startswith("_"):
                return name
    expression = _arguments_in_source(caller).get(group, group)
    return expression if len(expression) <= LONGEST_EXPRESSION else group


def _arguments_in_source(caller: FrameType) -> dict[str, str]:
    """The text of each keyword argument of the call that a frame is making. Empty if its source is not at hand."""
    source = "".join(linecache.getlines(caller.f_code.co_filename))
    place: Any = inspect.getframeinfo(caller, context=0).positions
    with suppress(IndexError, SyntaxError, ValueError):
        call = ast.parse(ast.get_source_segment(source, place) or "", mode="eval").body
        if isinstance(call, ast.Call):
            return {keyword.arg: ast.unparse(keyword.value) for keyword in call.keywords if keyword.arg}
    return {}


# ---- In the config


def stand_ins(objects: Objects, overrides: Sequence[str]) -> list[str]:
    """The options to compose for the groups that have objects. An override that an object would void is refused."""
    for override in overrides:
        group, key = group_of(override), key_of(override)
        if group in objects and key.partition(".")[2] not in objects[group].kept_keys:
            raise InputError(
                f"{key} cannot be set, since the argument {group}={objects[group].written} takes the place of "
                "that key. Leave out one of the two"
            )
    return [STAND_INS[group] for group in objects]


def keys_with(given: Given, composed: Mapping[str, Any]) -> dict[str, Any]:
    """The keys of a group for which an object stands, from those of its stand-in."""
    kind = {"kind": "array"} if given.is_rows else {}
    return {OBJECT_KEY: given.name, **kind, **{key: composed[key] for key in given.kept_keys}}


def python_call(overrides: Sequence[str], config_dir: Path | None, objects: Objects) -> str:
    """The call of `run` with these arguments. The first override chooses the experiment."""
    experiment, *others = overrides
    arguments = [_quoted(experiment.removeprefix("experiment="))]
    if others:
        arguments.append(f"[{', '.join(map(_quoted, others))}]")
    if config_dir is not None:
        arguments.append(f"config_dir={_quoted(str(config_dir))}")
    arguments += [f"{group}={given.written}" for group, given in objects.items()]
    return f"run({', '.join(arguments)})"


def _quoted(text: str) -> str:
    """A string literal of Python's, in double quotes."""
    return json.dumps(text, ensure_ascii=False)


# ---- On the way to workers


@contextmanager
def sent_by_value(objects: Objects) -> Iterator[None]:
    """In this block, what the user's own modules define goes to workers whole, as what a notebook defines does.

    Otherwise a worker would import the module. A cluster may lack it, and its file may have been edited since.
    """
    already_by_value = cloudpickle.list_registry_pickle_by_value()
    modules = _users_modules() if objects else []
    added = [module for module in modules if module.__name__ not in already_by_value]
    for module in added:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in added:
            cloudpickle.unregister_pickle_by_value(module)


def _users_modules() -> list[ModuleType]:
    """The imported modules that are Python files, and belong to no installed package."""
    return [
        module
        for name, module in list(sys.modules.items())
        if isinstance(module, ModuleType)
        and not is_installed(name)
        and module.__name__ == name
        and str(vars(module).get("__file__")).endswith(".py")
    ]
