"""All that fixes a run's numbers. A folder is resumed only by a run with the same identity."""

import hashlib
import json
from functools import partial
from importlib.metadata import version
from pathlib import Path

from .config import plugins
from .config.catalogue import GROUPS
from .config.compose import bundled_defaults, compose
from .config.config import VOLATILE_KEYS, Config
from .config.data import data_file
from .config.overrides import key_of
from .store.folder import Identity, flattened, settings_of_another_version
from .terminal.console import say

PACKAGE = "matrix-krasulina"


def identity(config: Config) -> Identity:
    files = {"data.path": data_file(config)}
    for group in plugins.PLUGIN_GROUPS:
        if plugins.is_plugin(config, group):
            files[f"{group}._target_"] = plugins.source_file(config, group)
    digests = {}
    for key, path in files.items():
        if path is not None and path.is_file():
            with path.open("rb") as file:
                digests[key] = hashlib.file_digest(file, "sha256").hexdigest()
    kept = {key: value for key, value in config.tree.items() if key not in VOLATILE_KEYS}
    return Identity(version(PACKAGE), kept, digests, partial(_keys_at_default, config))


def as_begun(config: Config, folder: Path | None) -> Config:
    """The config with which to go on in `folder`, if another version began a run there.

    That version's defaults may differ, so a key that the user has left alone keeps the run's value.
    """
    stored = settings_of_another_version(folder, version(PACKAGE)) if folder else {}
    own = flattened(config.tree)
    choices = [key for key in own if key == "experiment" or key.endswith((".kind", "._target_"))]
    if not stored or any(stored.get(key, own[key]) != own[key] for key in choices):
        return config
    passed = tuple(f"{key_of(each)}." for each in config.overrides)
    kept = [
        f"{key}={json.dumps(stored[key], ensure_ascii=False, separators=(',', ':'))}"
        for key in _keys_at_default(config)
        if stored.get(key, own[key]) != own[key] and not f"{key}.".startswith(passed)
    ]
    if not kept:
        return config
    say(f"Note: the run in {folder} was begun with {' '.join(kept)}, and keeps that.", "yellow", stderr=True)
    return compose([*config.overrides, *kept], config.config_dir)


def _keys_at_default(config: Config) -> list[str]:
    """Those that have the value which this version gives them under the options chosen."""
    options = [each for each in config.overrides if key_of(each) in GROUPS and key_of(each) != "experiment"]
    defaults = flattened(bundled_defaults(f"experiment={config.experiment}", *options))
    return [key for key, value in flattened(config.tree).items() if defaults.get(key, ...) == value]
