"""Users' own rules, laws, schedules and claims: the object that a group's `_target_` names."""

import importlib.util
import inspect
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle
import numpy as np

from krasulina_core.arrays import Floats
from krasulina_core.data.sampler import Sampler
from krasulina_core.errors import InputError

from .catalogue import nearest
from .config import Config

PLUGIN_GROUPS = ("algorithm", "data", "schedule", "claim")
# Users' modules get this prefix, so that their `random.py` hides no library, and their lines can be found in
# a traceback.
MODULE_PREFIX = "krasulina_plugin_"


def is_plugin(config: Config, group: str) -> bool:
    return config.tree[group].get("_target_") is not None


def source_file(config: Config, group: str) -> Path | None:
    """The user's file: in the config folder, beside it, or in the working folder. None if it is installed."""
    module, _ = _target(config, group)
    candidates = (folder / f"{module.replace('.', '/')}.py" for folder in _folders(config))
    return next((path for path in candidates if path.is_file()), None)


def arguments_of(config: Config, group: str, reserved: tuple[str, ...] = ()) -> dict[str, Any]:
    return {key: value for key, value in config.tree[group].items() if key not in ("_target_", *reserved)}


def load(config: Config, group: str, reserved: tuple[str, ...] = ()) -> Any:
    """The target itself or, if it is a class or a function, what it returns for the group's other keys."""
    what, arguments = _named(config, group), arguments_of(config, group, reserved)
    with users_code(what):
        target = _find(config, group, what)
        if arguments and not callable(target):
            raise InputError(f"{group}.{min(arguments)} would be ignored: {what} is no class or function")
        loaded = _portable(target(**arguments) if callable(target) else target, what)
    if isinstance(loaded, Sampler):
        return replace(loaded, sample=Checked("the sampler of `data`", loaded.sample))
    return loaded


def load_function(config: Config, group: str) -> Callable[[Mapping[str, Any]], Callable[[Floats], Any]]:
    """From values of the group's keys to a function of one array. It needs no file, and so can go to workers."""
    what = _named(config, group)
    with users_code(what):
        target = _find(config, group, what)
    bind = partial(_bound, what, target)
    _portable([target, bind(arguments_of(config, group))], what)
    return bind


def _bound(what: str, function: object, arguments: Mapping[str, Any]) -> Callable[[Floats], Any]:
    """The target either takes the array before the keys, or returns a function of it."""
    with users_code(what):
        if callable(function):
            first = next(iter(inspect.signature(function).parameters.values()), None)
            takes_the_array = first and first.name not in arguments and first.default is first.empty
            function = partial(function, **arguments) if takes_the_array else function(**arguments)
        if not callable(function):
            raise InputError(f"{what} must give a function of the steps, not {type(function).__name__}")
    return function


def _portable(loaded: Any, what: str) -> Any:
    """Refuse now what cannot be sent to workers, and not when the run first needs one."""
    with users_code(f"sending {what} to workers"):
        cloudpickle.dumps(loaded)
    return loaded


def _named(config: Config, group: str) -> str:
    return f"{group}._target_={config.tree[group]['_target_']}"


def _target(config: Config, group: str) -> tuple[str, str]:
    text = str(config.tree[group]["_target_"])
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


class Mistake(Exception):
    """What is wrong with the result of a user's function, as the end of a sentence about that function."""


# It takes what the function returned and its arguments, and gives the result to use or raises `Mistake`.
Check = Callable[..., Any]


@dataclass(frozen=True)
class Checked:
    """A user's function. An error in it, or a result that fails `check`, is bad input with a file and line."""

    what: str
    function: Callable[..., Any]
    check: Check = lambda result, *arguments: result
    reports_errors: bool = True

    def __call__(self, *arguments: Any) -> Any:
        if not callable(self.function):
            raise InputError(f"{self.what} must be a function, not {type(self.function).__name__}")
        with users_code(self.what, InputError if self.reports_errors else Exception):
            result = self.function(*arguments)
        try:
            return self.check(result, *arguments)
        except Mistake as mistake:
            raise InputError(f"{self.what}{self._place()} {mistake}") from None
        except (TypeError, ValueError) as error:
            raise InputError(f"{self.what}{self._place()} must give real numbers ({error})") from None

    def _place(self) -> str:
        function = getattr(self.function, "func", self.function)
        code = getattr(function, "__code__", None) or getattr(type(function).__call__, "__code__", None)
        return f" ({code.co_filename}, line {code.co_firstlineno})" if code else ""


def numbers_at(result: Any, t: Floats, *, signed: bool = False, finite: bool = False) -> Floats:
    """A formula's value at each of the steps t. One number stands for all."""
    values = np.asarray(result).astype(np.float64, casting="same_kind")
    if values.shape not in ((), t.shape):
        raise Mistake(
            f"must give a number or an array like t, of shape {t.shape}, not one of shape {values.shape}"
        )
    values = np.full(t.shape, values)
    faults = {
        "NaN": np.isnan(values),
        "negative": (values < 0) & (not signed),
        "infinite": np.isinf(values) & finite,
    }
    for fault, where in faults.items():
        if where.any():
            raise Mistake(f"is {fault} at t = {t[where][0]:,.0f}")
    return values


@contextmanager
def users_code(what: str, passing: type[Exception] = InputError) -> Iterator[None]:
    """Report an error in a user's code as bad input, with its place. One of the type `passing` is left as it is."""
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
