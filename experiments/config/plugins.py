"""Users' own rules, laws and claims: the object that a group's `_target_` names."""

import importlib.util
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cloudpickle
from hydra.utils import get_object

from krasulina_core.errors import InputError

from .config import Config

PLUGIN_GROUPS = ("algorithm", "data", "claim")


def is_plugin(config: Config, group: str) -> bool:
    return config.tree.section(group).is_set("_target_")


def source_file(config: Config, group: str) -> Path | None:
    """The user's file: in the config folder, beside it, or in the working folder. None if it is installed."""
    module = config.tree.section(group).text("_target_").rpartition(".")[0]
    folders = [config.config_dir, config.config_dir.resolve().parent] if config.config_dir else []
    candidates = (folder / f"{module.replace('.', '/')}.py" for folder in [*folders, Path.cwd()])
    return next((path for path in candidates if path.is_file()), None)


def load(config: Config, group: str, reserved: tuple[str, ...] = ()) -> Any:
    """The target itself or, if it is a class or a function, what it returns for the group's other keys."""
    section, path = config.tree.section(group), source_file(config, group)
    module, _, name = section.text("_target_").rpartition(".")
    arguments = {key: value for key, value in section.values.items() if key not in ("_target_", *reserved)}
    with users_code(f"{group}._target_={section['_target_']}"):
        target = getattr(_execute(module, path), name) if path else get_object(section["_target_"])
        return target(**arguments) if callable(target) else target


def _execute(name: str, path: Path) -> Any:
    """Run the file anew, so that a notebook sees edits, and have it sent to workers whole."""
    spec = importlib.util.spec_from_file_location(f"krasulina_plugin_{name.replace('.', '_')}", path)
    assert spec is not None
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    exec(compile(path.read_bytes(), str(path), "exec"), vars(module))
    cloudpickle.register_pickle_by_value(module)
    return module


@contextmanager
def users_code(what: str) -> Iterator[None]:
    """Report an error in a user's code as bad input, with its place."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        own = [
            f" ({frame.f_code.co_filename}, line {line})"
            for frame, line in traceback.walk_tb(error.__traceback__)
            if frame.f_globals.get("__name__", "").startswith("krasulina_plugin_")
        ]
        raise InputError(f"{what} failed{own[-1] if own else ''}: {type(error).__name__}: {error}") from error
