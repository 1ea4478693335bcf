"""From overrides to one `Config`, through Hydra's compose API.

Unlike `@hydra.main`, that API writes nothing before a folder is accepted, and runs on every supported Python.
Hydra's own errors speak of its internals, so the common mistakes are caught before it sees them.
"""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, cast

import hydra
import yaml
from hydra.core.global_hydra import GlobalHydra
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from krasulina_core.errors import InputError

from .config import Config
from .keys import typed_path
from .known_keys import BUNDLED, GROUPS, did_you_mean, dotted_keys, key_owners, options, unknown_key
from .objects import Objects, keys_with, stand_ins
from .overrides import key_of, normalise, parse

SWEEP_IN_CONFIG = (
    "hydra.mode=MULTIRUN and hydra.sweeper.params are not supported. Remove them, and give the sweep on the "
    "command line, as in -m seed=0,1"
)


class Composed(NamedTuple):
    """What Hydra makes of some overrides. The fields are those of the same names in `Config`."""

    tree: dict[str, Any]
    choices: dict[str, str]
    folder: Path | None
    sweep_folder: Path | None


def compose(
    overrides: Sequence[str], config_dir: Path | None = None, objects: Objects | None = None
) -> Config:
    """The config that the overrides give, with options from conf/ and from the user's `config_dir`.

    Each of the `objects` takes the place of a group.
    """
    objects = objects or {}
    if config_dir is not None and not config_dir.is_dir():
        raise InputError(f"--config-dir: {config_dir} is not a folder")
    normalised = [normalise(override) for override in overrides]
    for override in normalised:
        _check_override(override, config_dir)

    composed = _compose_with_hydra([*stand_ins(objects, overrides), *normalised], config_dir)
    _check_tree(composed.tree)
    for group, given in objects.items():
        composed.tree[group] = keys_with(given, composed.tree[group])
        composed.choices[group] = given.name
    # JSON would save infinity as null, which means that no batch was chosen.
    if composed.tree.get("batch") == math.inf:
        composed.tree["batch"] = "inf"
    origin = {"overrides": tuple(overrides), "config_dir": config_dir, "objects": objects}
    return Config.read({**composed.tree, **composed._asdict(), **origin})


@cache
def bundled_defaults(*choices: str) -> dict[str, Any]:
    """The tree that these GROUP=OPTION give with no other override. A user's own option is left out."""
    bundled = [f"{group}={option}" for group in GROUPS for option in options(BUNDLED, group)]
    bundled_choices = [choice for choice in map(normalise, choices) if choice in bundled]
    return _compose_with_hydra(bundled_choices, config_dir=None).tree


def unresolved_tree(choices: Sequence[str], config_dir: Path | None) -> dict[str, Any]:
    """The tree that these GROUP=OPTION give with no other override, with each ${…} and ??? left as it is written."""
    for choice in choices:
        _check_override(choice, config_dir)
    return _compose_with_hydra(choices, config_dir, resolve=False).tree


def _check_override(override: str, config_dir: Path | None) -> None:
    """Refuse an override that Hydra would accept to no effect, or refuse with an obscure message."""
    if parse(override).is_sweep_override():
        raise InputError(f"{override} lists several values: sweep them with -m, or write a list as [a,b]")
    key = key_of(override)
    if key.startswith("hydra.sweeper.params"):
        raise InputError(SWEEP_IN_CONFIG)
    # Another kind would keep the keys of the option that was chosen.
    group, _, name = key.partition(".")
    if group in GROUPS and name == "kind":
        raise InputError(f"{key} is set by the option chosen: use {group}={_option_named(override)}")
    if key in GROUPS:
        _check_choice(override, config_dir)


def _check_choice(override: str, config_dir: Path | None) -> None:
    """Refuse GROUP=OPTION unless exactly one file has that name."""
    group = key_of(override)
    option = _option_named(override)
    bundled = options(BUNDLED, group)
    users = options(config_dir, group)
    if option in bundled and option in users:
        raise InputError(f"{override}: your {group}/{option}.yaml has the name of a bundled one. Rename it")
    known = bundled + users
    if option not in known:
        hint = did_you_mean(option, known)
        raise InputError(f"{override} is not known.{hint} The choices are {', '.join(known)}")
    if not isinstance(parse(override).value(), str):
        raise InputError(f"{override}: Hydra does not read {option} as a name. Rename {group}/{option}.yaml")


def _option_named(override: str) -> str:
    """The OPTION of GROUP=OPTION, which Hydra also takes in quotes or with .yaml."""
    return override.partition("=")[2].strip("'\"").removesuffix(".yaml")


def _check_tree(tree: Mapping[str, Any]) -> None:
    """Refuse what a user's YAML file can get wrong: an unknown key, or a single value in place of a group."""
    for key in dotted_keys(tree):
        if key not in key_owners():
            raise InputError(unknown_key(key))
    for group in GROUPS:
        # The key `experiment` holds only the experiment's name.
        if group != "experiment" and not isinstance(tree.get(group), dict):
            raise InputError(f"{group} must be a group of keys: choose one with {group}=NAME")


def _compose_with_hydra(
    overrides: Sequence[str], config_dir: Path | None, *, resolve: bool = True
) -> Composed:
    # Only the claim knows the names of its parameters, so Hydra must be told to add them.
    overrides = [
        f"++{override}" if override.startswith("parameters.") else override for override in overrides
    ]
    if config_dir is not None:
        url = f"file://{config_dir.resolve()}"
        overrides = [*overrides, f"hydra.searchpath=[{url!r}]"]

    with _errors_as_bad_input(), _fresh_hydra():
        config = hydra.compose("config", list(overrides), return_hydra_config=True)
        settings = config.hydra
        if settings.mode == RunMode.MULTIRUN or settings.sweeper.params:
            raise InputError(SWEEP_IN_CONFIG)
        job = OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"])
        tree = OmegaConf.to_container(job, resolve=resolve, throw_on_missing=resolve)
        return Composed(
            tree=cast(dict[str, Any], tree),
            choices={group: str(settings.runtime.choices[group]) for group in GROUPS},
            folder=typed_path(settings.run.dir) if settings.run.dir else None,
            sweep_folder=typed_path(settings.sweep.dir) if settings.sweep.dir else None,
        )


@contextmanager
def _fresh_hydra() -> Iterator[None]:
    """Point Hydra's global state at conf/, and restore it afterwards: the caller may be a Hydra app itself."""
    callers_hydra = GlobalHydra.instance().hydra
    GlobalHydra.instance().hydra = None
    try:
        with hydra.initialize_config_module("krasulina_conf", job_name="krasulina", version_base="1.3"):
            yield
    finally:
        GlobalHydra.instance().hydra = callers_hydra


@contextmanager
def _errors_as_bad_input() -> Iterator[None]:
    """Turn an error of Hydra, OmegaConf or YAML into an InputError of one line."""
    try:
        yield
    except (HydraException, OmegaConfBaseException, yaml.YAMLError, UnicodeError) as error:
        unknown = re.match(r"Could not override '(?P<key>[^']+)'\.", str(error))
        if unknown:
            raise InputError(unknown_key(unknown["key"])) from None
        first_paragraph = str(error).split("\n\n")[0]
        raise InputError(" ".join(first_paragraph.split())) from None
