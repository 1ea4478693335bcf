"""Loading a user's rule, law, schedule or claim.

A group of keys is a plugin if it has `_target_: file.Object`. Its other keys are the arguments of that object.
It is also one if `run` was given an object for it, which is then the target: see objects.py.

A user's file is run, and not imported. So a notebook sees each edit, and cloudpickle sends the file's objects to
workers by value, which works on a cluster that lacks the file.
"""

import copy
import importlib.util
import inspect
import sys
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import cloudpickle

from krasulina_core.algorithms.rule import Rule
from krasulina_core.arrays import Floats
from krasulina_core.data.sampler import Sampler
from krasulina_core.errors import InputError

from .config import Config
from .known_keys import did_you_mean
from .mistakes import Checked, users_code
from .objects import OBJECT_KEY
from .places import MODULE_PREFIX

PLUGIN_GROUPS = ("algorithm", "data", "schedule", "claim")


class Target(NamedTuple):
    """The two parts of `_target_: module.name`."""

    module: str
    name: str


def is_plugin(config: Config, group: str) -> bool:
    """Whether the group names a user's code."""
    if group in config.objects:
        return not config.objects[group].is_rows
    return config.tree[group].get("_target_") is not None


def source_file(config: Config, group: str) -> Path | None:
    """The user's Python file for a group. None if there is no such file, as for an installed module."""
    relative_path = _parse_target(config, group).module.replace(".", "/") + ".py"
    for folder in _folders_searched(config):
        if (folder / relative_path).is_file():
            return folder / relative_path
    return None


def arguments_of(config: Config, group: str, reserved: tuple[str, ...] = ()) -> dict[str, Any]:
    """The keys of a group that are passed to its target: all but the one that names it, and those `reserved`."""
    not_passed = ("_target_", OBJECT_KEY, *reserved)
    return {key: value for key, value in config.tree[group].items() if key not in not_passed}


def load(config: Config, group: str, reserved: tuple[str, ...] = ()) -> Any:
    """The object that a group describes.

    That is the target itself or, if the target is a class or a function, what it returns for `arguments_of`.
    """
    what = _describe_target(config, group)
    arguments = arguments_of(config, group, reserved)
    with users_code(what):
        target = _find_target(config, group)
        if callable(target):
            loaded = target(**arguments)
        elif arguments:
            raise InputError(f"{group}.{min(arguments)} would be ignored: {what} is no class or function")
        else:
            loaded = target
    _require_picklable(loaded, what)
    if isinstance(loaded, Sampler):
        return replace(loaded, sample=Checked("the sampler of `data`", loaded.sample))
    return loaded


def load_function(config: Config, group: str) -> Callable[[Mapping[str, Any]], Callable[[Floats], Any]]:
    """For a target such as a schedule, the map from values of the group's keys to a function of the steps.

    The search calls that map with other values than the config's. It needs no file, and so can go to workers.
    """
    what = _describe_target(config, group)
    with users_code(what):
        target = _find_target(config, group)
    bind = partial(_bind_arguments, what, target)
    _require_picklable([target, bind(arguments_of(config, group))], what)
    return bind


def _bind_arguments(what: str, target: Any, arguments: Mapping[str, Any]) -> Callable[[Floats], Any]:
    """A function of the steps alone, from a target that is either f(t, **keys) or f(**keys)(t)."""
    with users_code(what):
        if not callable(target):
            function = target
        elif _takes_the_steps_first(target, arguments):
            function = partial(target, **arguments)
        else:
            function = target(**arguments)
    if not callable(function):
        raise InputError(f"{what} must give a function of the steps, not {type(function).__name__}")
    function_of_steps: Callable[[Floats], Any] = function
    return function_of_steps


def _takes_the_steps_first(function: Callable[..., Any], arguments: Mapping[str, Any]) -> bool:
    """Whether a function's first parameter gets its value neither from the keys nor from a default."""
    parameters = list(inspect.signature(function).parameters.values())
    if not parameters:
        return False
    first = parameters[0]
    return first.name not in arguments and first.default is first.empty


def _require_picklable(loaded: Any, what: str) -> None:
    """Refuse what cannot be sent to workers at once, and not when the run first needs a worker."""
    with users_code(f"sending {what} to workers"):
        cloudpickle.dumps(loaded)


def _describe_target(config: Config, group: str) -> str:
    """The target as messages name it."""
    if group in config.objects:
        return f"{group}={config.objects[group].written}"
    return f"{group}._target_={config.tree[group]['_target_']}"


def _parse_target(config: Config, group: str) -> Target:
    text = str(config.tree[group]["_target_"])
    module, _, name = text.rpartition(".")
    # People write file.py, file.py.Object or file.py:Object.
    has_file_suffix = "py" in text.replace(":", ".").split(".")[1:]
    if not module or not name.isidentifier() or has_file_suffix:
        raise InputError(f"{group}._target_={text} must read file.Object, with no .py after the file's name")
    return Target(module, name)


def _folders_searched(config: Config) -> list[Path]:
    """Where a user's file is looked for, in order: the config folder, its parent, and the working folder."""
    folders = []
    if config.config_dir is not None:
        config_dir = config.config_dir.resolve()
        folders += [config_dir, config_dir.parent]
    folders.append(Path.cwd())
    return list(dict.fromkeys(folders))


def _find_target(config: Config, group: str) -> Any:
    """The object that `run` was given; or that `_target_` names, in the user's file or an installed module."""
    if group in config.objects:
        given = config.objects[group].value
        # A rule that changes itself is refused. The caller's own must stay as it was, or it might pass the next time.
        return copy.deepcopy(given) if isinstance(given, Rule) else given
    what = _describe_target(config, group)
    target = _parse_target(config, group)
    path = source_file(config, group)
    package = target.module.partition(".")[0]
    if path is not None:
        module = _run_file(target.module, path)
    elif importlib.util.find_spec(package):
        module = importlib.import_module(target.module)
    else:
        folders = _folders_searched(config)
        hint = did_you_mean(target.module, [file.stem for folder in folders for file in folder.glob("*.py")])
        raise InputError(f"{what}: there is no {target.module}.py in {' or '.join(map(str, folders))}.{hint}")

    if not hasattr(module, target.name):
        hint = did_you_mean(target.name, dir(module))
        raise InputError(f"{what}: {path or target.module} has no {target.name}.{hint}")
    return getattr(module, target.name)


def _run_file(name: str, path: Path) -> ModuleType:
    """Run a user's file as a new module, which cannot be imported afterwards."""
    module = ModuleType(MODULE_PREFIX + name.replace(".", "_"))
    module.__file__ = str(path)
    # A dataclass looks its module up while it is being defined.
    sys.modules[module.__name__] = module
    try:
        exec(compile(path.read_bytes(), str(path), "exec"), vars(module))
    finally:
        # cloudpickle sends an object by value only if its module cannot be imported.
        del sys.modules[module.__name__]
    return module
