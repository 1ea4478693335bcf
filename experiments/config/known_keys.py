"""The groups, options and keys that exist, for catching a mistyped one and suggesting the nearest."""

import difflib
from collections.abc import Collection, Iterator, Mapping
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import yaml

# The folder conf/, wherever it is installed.
BUNDLED = Path(str(files("krasulina_conf")))
GROUPS = ("experiment", "data", "init", "schedule", "algorithm", "claim")
# A key that is typed without its group most likely belongs to one of these, which describe the problem.
LIKELIEST_GROUPS = ("data.", "init.", "schedule.")


def read_yaml(path: Path) -> dict[str, Any]:
    return dict(yaml.safe_load(path.read_text(encoding="utf-8")))


def option_files(folder: Path | None, group: str) -> list[Path]:
    """The YAML files of a group in a config folder, with those in subfolders. No folder has no files."""
    if folder is None:
        return []
    return sorted(folder.glob(f"{group}/**/*.yaml"))


def options(folder: Path | None, group: str) -> list[str]:
    """The names of a group's options in a config folder, such as `constant` or `subfolder/mine`."""
    if folder is None:
        return []
    paths = [path.relative_to(folder / group).as_posix() for path in option_files(folder, group)]
    return sorted(path.removesuffix(".yaml") for path in paths)


def dotted_keys(tree: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    """The keys of a config, such as `data.k`, less those whose names are the user's to choose.

    The user chooses the names of the runs under `audit.runs`, of a claim's `parameters`, and of the arguments
    beside a `_target_`.
    """
    for name, value in tree.items():
        key = f"{prefix}{name}"
        if not isinstance(value, Mapping) or key in ("audit.runs", "parameters"):
            yield key
        elif "_target_" not in value:
            yield from dotted_keys(value, f"{key}.")


@cache
def key_owners() -> dict[str, list[str]]:
    """Each bundled key, and the options that bring it, such as `schedule=constant`. A top-level key has none."""
    owners: dict[str, list[str]] = {key: [] for key in dotted_keys(read_yaml(BUNDLED / "config.yaml"))}
    for group in GROUPS:
        # An experiment's file sets top-level keys, and any other file those of its own group.
        prefix = "" if group == "experiment" else f"{group}."
        for option in options(BUNDLED, group):
            tree = read_yaml(BUNDLED / group / f"{option}.yaml")
            for key in dotted_keys(tree, prefix):
                owners.setdefault(key, []).append(f"{group}={option}")
    # A `defaults` list is an instruction to Hydra, and no key.
    return {key: choices for key, choices in owners.items() if not key.endswith("defaults")}


def unknown_key(key: str) -> str:
    """The message for a key that is not in the config at hand."""
    owners = key_owners().get(key)
    if owners:
        return f"{key} is not a key of the options chosen: it comes with {' or '.join(owners)}."
    return f"{key} is not a known key.{did_you_mean(key, [*key_owners(), *GROUPS])}"


def did_you_mean(word: str, known: Collection[str]) -> str:
    """A sentence to append to a message, which suggests the nearest known word. It is empty if none is near."""
    # A key may have been typed without its group, as `eta` for `schedule.eta`.
    matches = [key for key in known if key.endswith(f".{word}")]
    matches.sort(key=lambda key: not key.startswith(LIKELIEST_GROUPS))
    if not matches:
        matches = difflib.get_close_matches(word, known, n=1)
    return f" Did you mean {matches[0]}?" if matches else ""
