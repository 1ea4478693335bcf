"""From overrides to one config, through Hydra's compose API.

Unlike `@hydra.main`, that writes nothing before a folder is accepted, and runs on every supported Python.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, cast

import hydra
import yaml
from hydra.core.global_hydra import GlobalHydra
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from krasulina_core.errors import InputError

from .catalogue import BUNDLED, GROUPS, dotted_keys, key_owners, nearest, options, unknown_key
from .config import Config
from .keys import typed_path
from .overrides import key_of, normalise, parse

SWEEP_IN_CONFIG = (
    "hydra.mode=MULTIRUN and hydra.sweeper.params are not supported. Remove them, and give the sweep on the "
    "command line, as in -m seed=0,1"
)


def compose(overrides: Sequence[str], config_dir: Path | None = None) -> Config:
    if config_dir is not None and not config_dir.is_dir():
        raise InputError(f"--config-dir: {config_dir} is not a folder")
    normal = [normalise(each) for each in overrides]
    for override in normal:
        _check(override, config_dir)
    tree, settings = _compose(normal, config_dir)
    for key in dotted_keys(tree):
        if key not in key_owners():
            raise InputError(unknown_key(key))
    for group in GROUPS[1:]:
        if not isinstance(tree.get(group), dict):
            raise InputError(f"{group} must be a group of keys: choose one with {group}=NAME")
    context = {"tree": tree, "overrides": tuple(overrides), "config_dir": config_dir}
    return Config.read({**tree, **context, **settings})


@cache
def bundled_defaults(*choices: str) -> dict[str, Any]:
    """The config that these GROUP=OPTION give with no other override. A user's own option is left out."""
    bundled = [f"{group}={option}" for group in GROUPS for option in options(BUNDLED, group)]
    return _compose([each for each in map(normalise, choices) if each in bundled], None)[0]


def _check(override: str, config_dir: Path | None) -> None:
    if parse(override).is_sweep_override():
        raise InputError(f"{override} lists several values: sweep them with -m, or write a list as [a,b]")
    group, choice = key_of(override), override.partition("=")[2].strip("'\"").removesuffix(".yaml")
    if group.endswith(".kind") and (owner := group.removesuffix(".kind")) in GROUPS:
        raise InputError(f"{group} is set by the option chosen: use {owner}={choice}")
    if group.startswith("hydra.sweeper.params"):
        raise InputError(SWEEP_IN_CONFIG)
    if group not in GROUPS:
        return
    bundled, own = options(BUNDLED, group), options(config_dir, group) if config_dir else []
    if choice in bundled and choice in own:
        raise InputError(f"{override}: your {group}/{choice}.yaml has the name of a bundled one. Rename it")
    if choice not in bundled + own:
        known = ", ".join(bundled + own)
        raise InputError(f"{override} is not known.{nearest(choice, bundled + own)} The choices are {known}")
    if not isinstance(parse(override).value(), str):
        raise InputError(f"{override}: Hydra does not read {choice} as a name. Rename {group}/{choice}.yaml")


@contextmanager
def _own_hydra() -> Iterator[None]:
    """The caller may be a Hydra app itself."""
    outer, GlobalHydra.instance().hydra = GlobalHydra.instance().hydra, None
    try:
        with hydra.initialize_config_module("krasulina_conf", job_name="krasulina", version_base="1.3"):
            yield
    finally:
        GlobalHydra.instance().hydra = outer


def _compose(overrides: list[str], config_dir: Path | None) -> tuple[dict[str, Any], dict[str, Any]]:
    """The job's config, and what is needed of Hydra's own."""
    search = [f"hydra.searchpath=[{f'file://{config_dir.resolve()}'!r}]"] if config_dir else []
    try:
        with _own_hydra():
            config = hydra.compose("config", [*overrides, *search], return_hydra_config=True)
            own = config.hydra
            if own.mode == RunMode.MULTIRUN or own.sweeper.params:
                raise InputError(SWEEP_IN_CONFIG)
            settings = {
                "folder": typed_path(own.run.dir) if own.run.dir else None,
                "sweep_folder": typed_path(own.sweep.dir) if own.sweep.dir else None,
                "options": {group: str(own.runtime.choices[group]).replace("/", "_") for group in GROUPS},
            }
            job = OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"])
            tree = OmegaConf.to_container(job, resolve=True, throw_on_missing=True)
            return cast(dict[str, Any], tree), settings
    except (HydraException, OmegaConfBaseException, yaml.YAMLError, UnicodeError) as error:
        if unknown := re.match(r"Could not override '([^']+)'\.", str(error)):
            raise InputError(unknown_key(unknown[1])) from None
        raise InputError(" ".join(str(error).split("\n\n")[0].split())) from None
