"""The groups, options and keys that exist, for catching a mistyped one and suggesting the nearest."""

import difflib
from collections.abc import Collection, Iterator, Mapping
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import yaml

BUNDLED = Path(str(files("krasulina_conf")))
GROUPS = ("experiment", "data", "init", "schedule", "algorithm", "claim")


def nearest(word: str, known: Collection[str]) -> str:
    """A sentence that suggests the nearest of `known`, or nothing."""
    matches = difflib.get_close_matches(word, known, n=1)
    # A key that was typed without its group, such as `eta`.
    matches = [each for each in known if each.endswith(f".{word}")] or matches
    return f" Did you mean {matches[0]}?" if matches else ""


def options(folder: Path, group: str) -> list[str]:
    return sorted(
        path.relative_to(folder / group).as_posix()[:-5] for path in folder.glob(f"{group}/**/*.yaml")
    )


def dotted_keys(tree: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    """The keys of a config, but for the free-form ones: a plugin's arguments and the names of audited runs."""
    for name, value in tree.items():
        if not isinstance(value, Mapping) or f"{prefix}{name}" == "audit.runs":
            yield f"{prefix}{name}"
        elif "_target_" not in value:
            yield from dotted_keys(value, f"{prefix}{name}.")


@cache
def key_owners() -> dict[str, list[str]]:
    """Each bundled key, and the options that bring it, such as `schedule=constant`."""
    owners: dict[str, list[str]] = {key: [] for key in dotted_keys(read_yaml(BUNDLED / "config.yaml"))}
    for group in GROUPS:
        for option in options(BUNDLED, group):
            tree = read_yaml(BUNDLED / group / f"{option}.yaml")
            for key in dotted_keys(tree, "" if group == "experiment" else f"{group}."):
                owners.setdefault(key, []).append(f"{group}={option}")
    return {key: found for key, found in owners.items() if not key.endswith("defaults")}


def unknown_key(key: str) -> str:
    """Why a key is not in the config at hand."""
    if owners := key_owners().get(key):
        return f"{key} is not a key of the options chosen: it comes with {' or '.join(owners)}."
    return f"{key} is not a known key.{nearest(key, [*key_owners(), *GROUPS])}"


def read_yaml(path: Path) -> dict[str, Any]:
    return dict(yaml.safe_load(path.read_text(encoding="utf-8")))
