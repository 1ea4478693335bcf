"""Users' own rules, laws and claims: the object that a group's `_target_` names."""

import importlib.util
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle

from krasulina_core.data.sampler import Sampler
from krasulina_core.errors import InputError

from .catalogue import nearest
from .config import Config

PLUGIN_GROUPS = ("algorithm", "data", "claim")
# With it, a user's `random.py` hides no library, and its lines can be told in a traceback.
MODULE_PREFIX = "krasulina_plugin_"


def is_plugin(config: Config, group: str) -> bool:
    return config.tree.section(group).is_set("_target_")


def source_file(config: Config, group: str) -> Path | None:
    """The user's file: in the config folder, beside it, or in the working folder. None if it is installed."""
    module, _ = _target(config, group)
    candidates = (folder / f"{module.replace('.', '/')}.py" for folder in _folders(config))
    return next((path for path in candidates if path.is_file()), None)


def load(config: Config, group: str, reserved: tuple[str, ...] = ()) -> Any:
    """The target itself or, if it is a class or a function, what it returns for the group's other keys."""
    section = config.tree.section(group)
    what = f"{group}._target_={section['_target_']}"
    arguments = {key: value for key, value in section.values.items() if key not in ("_target_", *reserved)}
    with users_code(what):
        target = _find(config, group, what)
        if arguments and not callable(target):
            raise InputError(f"{group}.{min(arguments)} would be ignored: {what} is no class or function")
        loaded = target(**arguments) if callable(target) else target
    # Found out now, and not when the run first needs a second worker.
    with users_code(f"sending {what} to workers"):
        cloudpickle.dumps(loaded)
    if isinstance(loaded, Sampler):
        return replace(loaded, sample=partial(_call, "the sampler of `data`", loaded.sample))
    return loaded


def _target(config: Config, group: str) -> tuple[str, str]:
    text = config.tree.section(group).text("_target_")
    module, _, name = text.rpartition(".")
    if not module or not name.isidentifier() or "py" in text.replace(":", ".").split(".")[1:]:
        raise InputError(f"{group}._target_={text} must read file.Object, with no .py after the file's name")
    return module, name


def _folders(config: Config) -> list[Path]:
    given = [config.config_dir.resolve(), config.config_dir.resolve().parent] if config.config_dir else []
    return list(dict.fromkeys([*given, Path.cwd()]))


def _find(config: Config, group: str, what: str) -> Any:
    file, name = _target(config, group)
    if path := source_file(config, group):
        module = _execute(file, path)
    elif importlib.util.find_spec(file.partition(".")[0]):
        module = importlib.import_module(file)
    else:
        folders = _folders(config)
        hint = nearest(file, [each.stem for folder in folders for each in folder.glob("*.py")])
        raise InputError(f"{what}: there is no {file}.py in {' or '.join(map(str, folders))}.{hint}")
    if not hasattr(module, name):
        raise InputError(f"{what}: {path or file} has no {name}.{nearest(name, dir(module))}")
    return getattr(module, name)


def _execute(name: str, path: Path) -> ModuleType:
    """Run the file anew, so that a notebook sees edits, and have it sent to workers whole."""
    module = ModuleType(MODULE_PREFIX + name.replace(".", "_"))
    module.__file__, sys.modules[module.__name__] = str(path), module
    try:
        exec(compile(path.read_bytes(), str(path), "exec"), vars(module))
    finally:
        # Dataclasses look the module up while it runs. What cannot be imported, cloudpickle sends by value.
        del sys.modules[module.__name__]
    return module


def _call(what: str, function: Callable[..., Any], *arguments: Any) -> Any:
    with users_code(what):
        return function(*arguments)


@contextmanager
def users_code(what: str, passing: type[Exception] = InputError) -> Iterator[None]:
    """Report an error in a user's code as bad input, with its place. One that is `passing` goes by."""
    try:
        yield
    except (InputError, passing):
        raise
    except Exception as error:
        own = [
            f" ({frame.f_globals['__file__']}, line {line})"
            for frame, line in traceback.walk_tb(error.__traceback__)
            if frame.f_globals.get("__name__", "").startswith(MODULE_PREFIX)
        ]
        raise InputError(f"{what} failed{own[-1] if own else ''}: {type(error).__name__}: {error}") from error
