"""All that fixes a run's numbers. A folder is resumed only by a run with the same identity."""

import hashlib
from importlib.metadata import version
from typing import Any

from . import plugins
from .config import VOLATILE_KEYS, Config
from .data import data_file


def identity(config: Config) -> dict[str, Any]:
    """The version, the config, and a digest of each file that it reads."""
    files = {"data.path": data_file(config)}
    for group in plugins.PLUGIN_GROUPS:
        if plugins.is_plugin(config, group):
            files[f"{group}._target_"] = plugins.source_file(config, group)
    digests = {}
    for key, path in files.items():
        if path is not None and path.is_file():
            with path.open("rb") as file:
                digests[key] = hashlib.file_digest(file, "sha256").hexdigest()
    kept = {key: value for key, value in config.tree.values.items() if key not in VOLATILE_KEYS}
    return {"version": version("matrix-krasulina"), "config": kept, "files": digests}
