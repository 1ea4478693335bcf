"""What lets a run go on in a folder where it was begun.

A run's identity is all that fixes its numbers: its config, the files that it reads and the objects that it is given.
A folder is resumed only by a run with the same identity. A default may change between versions of this package, and
`as_begun` sees to it that the same command still resumes the same run.
"""

import hashlib
import json
from collections.abc import Mapping
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from .config import plugins
from .config.compose import bundled_defaults, compose
from .config.config import VOLATILE_KEYS, Config
from .config.data import data_file
from .config.known_keys import GROUPS
from .config.objects import OBJECT_KEY
from .config.overrides import key_of
from .store.folder import Identity, flattened, recorded_identity
from .terminal.console import say

PACKAGE = "matrix-krasulina"


def identity(config: Config) -> Identity:
    """All that fixes the numbers of a run with this config."""
    fixed_keys = {key: value for key, value in config.tree.items() if key not in VOLATILE_KEYS}
    return Identity(
        version=version(PACKAGE),
        config=fixed_keys,
        files=_file_digests(config),
        objects={group: given.digest for group, given in config.objects.items()},
        auto_leaps=bool(config.auto_leaps),
        keys_at_default=partial(_keys_at_default, config),
    )


def _file_digests(config: Config) -> dict[str, str]:
    """The SHA-256 of the data file and of each of the user's Python files, by the key that names the file."""
    files = {"data.path": data_file(config)}
    for group in plugins.PLUGIN_GROUPS:
        if plugins.is_plugin(config, group) and group not in config.objects:
            files[f"{group}._target_"] = plugins.source_file(config, group)

    digests = {}
    for key, path in files.items():
        if path is not None and path.is_file():
            with path.open("rb") as file:
                digests[key] = hashlib.file_digest(file, "sha256").hexdigest()
    return digests


def as_begun(config: Config, folder: Path | None) -> Config:
    """The config with which to go on in `folder`.

    If a run was begun there, method=auto chooses as it did then. If another version began it, a key that the user
    has left at its default also keeps the value that it had in that run.
    """
    recorded = recorded_identity(folder) if folder else {}
    if folder is None or not recorded:
        return config
    if recorded.get("version") != version(PACKAGE):
        config = _with_earlier_defaults(config, flattened(recorded["config"]), folder)
    return config.model_copy(update={"auto_leaps": bool(recorded.get("auto_leaps"))})


def _with_earlier_defaults(config: Config, stored: Mapping[str, Any], folder: Path) -> Config:
    changed = _changed_values(config, stored)
    if any(_names_an_option(key) for key in changed):
        # This is another run altogether, and the folder will refuse it.
        return config
    restoring = [
        f"{key}={json.dumps(changed[key], ensure_ascii=False, separators=(',', ':'))}"
        for key in _keys_at_default(config)
        if key in changed and not _was_typed(config, key)
    ]
    if not restoring:
        return config

    note = f"Note: the run in {folder} was begun with {' '.join(restoring)}, and keeps that."
    say(note, "yellow", stderr=True)
    restored = compose([*config.overrides, *restoring], config.config_dir, config.objects)
    return restored.with_caveats(config.caveats)


def _changed_values(config: Config, stored: Mapping[str, Any]) -> dict[str, Any]:
    """The stored values that differ from the config's, by dotted key."""
    current = flattened(config.tree)
    return {key: stored[key] for key, value in current.items() if key in stored and stored[key] != value}


def _names_an_option(key: str) -> bool:
    """Whether the key says which experiment, law, start, schedule, rule or claim is used."""
    return key == "experiment" or key.endswith((".kind", "._target_", f".{OBJECT_KEY}"))


def _was_typed(config: Config, key: str) -> bool:
    """Whether an override sets this key, or a group that holds it."""
    typed_keys = [key_of(override) for override in config.overrides]
    return any(key == typed or key.startswith(f"{typed}.") for typed in typed_keys)


def _keys_at_default(config: Config) -> list[str]:
    """The dotted keys whose value is the one that this version gives them, under the options chosen."""
    other_groups = set(GROUPS) - {"experiment"}
    choices = [override for override in config.overrides if key_of(override) in other_groups]
    defaults = flattened(bundled_defaults(f"experiment={config.experiment}", *choices))
    return [
        key for key, value in flattened(config.tree).items() if key in defaults and defaults[key] == value
    ]
