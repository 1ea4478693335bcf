"""The overrides that carry a claim from one command to another, as from a search to the run that confirms it.

The other command chooses another experiment, and so loses whatever a user's experiment file has set. The overrides
are therefore made from the resolved config, and not from the words that were typed:

1. Choose the same options.
2. Compose those options alone, to learn which values they give.
3. Add an override for each key whose value is another.

An option may hold an interpolation such as ${tau}. Its value is always stated, since the other command may have
another τ and must still judge the same claim.

An override can change or delete a key, but not add one. A config that needs more is refused.

An object that `run` was given has no keys. It is passed on as it is.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from krasulina_core.errors import InputError

from . import plugins
from .compose import unresolved_tree
from .config import Config
from .known_keys import option_files, options
from .objects import Objects
from .overrides import group_of, key_of, written

# The top-level keys that change what a claim says, or what it is judged on.
JUDGING_KEYS = ("bound_scale", "judge_from", "judge_any_algorithm", "batch")
# What conf/config.yaml chooses, and so a command need not.
DEFAULT_OPTIONS = {"claim": "none", "algorithm": "krasulina"}
# A name that can stand between the dots of an override's key.
KEY_PART = re.compile(r"[A-Za-z_][A-Za-z0-9_-]*")


class Restated(NamedTuple):
    """A claim and how it is judged, as arguments of `compose`."""

    overrides: list[str]
    objects: Objects


def restate_claim(config: Config, *, with_schedule: bool, but_not: Collection[str] = ()) -> Restated:
    """The overrides and the objects that state which claim is judged, how, and under which rule.

    With `with_schedule` they also state the schedule, if it is the user's own. What is at its default is left out,
    and so are the keys and groups in `but_not`.
    Raises an InputError if no overrides can state them.
    """
    groups = ["claim", "algorithm"]
    if with_schedule and plugins.is_plugin(config, "schedule"):
        groups.append("schedule")
    groups = [group for group in groups if group not in but_not]
    objects = {group: config.objects[group] for group in groups if group in config.objects}
    groups = [group for group in groups if group not in objects]

    choices = _choices(config, groups)
    given = _given_by(choices, config.config_dir)
    overrides = list(choices)
    for key in [*groups, *(key for key in JUDGING_KEYS if key not in but_not)]:
        overrides += _overrides_between(key, given.get(key), config.tree[key])
    return Restated(_in_typed_order(overrides, config), objects)


def _choices(config: Config, groups: Sequence[str]) -> list[str]:
    """GROUP=OPTION for each of the groups, but for a default that the user has not typed."""
    typed_keys = [key_of(override) for override in config.overrides]
    choices = []
    for group in groups:
        option = _option(config, group)
        if option != DEFAULT_OPTIONS.get(group) or group in typed_keys:
            choices.append(f"{group}={written(option)}")
    return choices


def _option(config: Config, group: str) -> str:
    """The option from which a command starts to state a group."""
    chosen = config.choices[group]
    if chosen.removesuffix(".yaml") in options(config.config_dir, group):
        return chosen
    if plugins.is_plugin(config, group):
        raise _cannot_state(f"{group}._target_")
    # An experiment file may set `kind` itself, which an override may not. Each kind has a bundled option.
    return str(config.tree[group].get("kind", chosen))


def _given_by(choices: Sequence[str], config_dir: Path | None) -> Mapping[str, Any]:
    """The tree that these choices give alone. Composing is slow, and every run of a search asks for the same."""
    files = [path for choice in choices for path in option_files(config_dir, key_of(choice))]
    contents = tuple(path.read_bytes() for path in files)
    folder = config_dir.resolve() if config_dir else None
    return _cached_tree(tuple(choices), folder, contents)


@lru_cache(maxsize=16)
def _cached_tree(
    choices: tuple[str, ...], config_dir: Path | None, file_contents: tuple[bytes, ...]
) -> Mapping[str, Any]:
    """`unresolved_tree`, remembered. `file_contents` only keys the cache, so that a notebook sees edited files."""
    return unresolved_tree(choices, config_dir)


def _overrides_between(key: str, given: Any, wanted: Any) -> list[str]:
    """The overrides that take a key from the value `given` to the value `wanted`. Either may be a dict of keys."""
    if _are_identical(given, wanted):
        return []
    if isinstance(given, dict) and isinstance(wanted, dict):
        return _overrides_between_dicts(key, given, wanted)
    return [_override(key, wanted)]


def _overrides_between_dicts(key: str, given: dict[Any, Any], wanted: dict[Any, Any]) -> list[str]:
    for name in wanted:
        if name not in given:
            raise _cannot_state(f"{key}.{name}")

    changed = [name for name in wanted if not _are_identical(given[name], wanted[name])]
    deleted = [name for name in given if name not in wanted]
    overrides = [f"~{key}.{name}" for name in deleted]
    if all(isinstance(name, str) and KEY_PART.fullmatch(name) for name in changed):
        for name in changed:
            overrides += _overrides_between(f"{key}.{name}", given[name], wanted[name])
    else:
        # A name such as 1 cannot follow a dot, so the dict is given whole.
        overrides.append(_override(key, wanted))
    return overrides


def _override(key: str, value: Any) -> str:
    # Only the choice of an option sets the kind of a group.
    if key == f"{group_of(key)}.kind":
        raise _cannot_state(key)
    try:
        return f"{key}={written(value)}"
    except TypeError:
        raise _cannot_state(key) from None


def _are_identical(first: Any, second: Any) -> bool:
    """Unlike ==, this tells 1 from 1.0 and from True, and finds NaN equal to itself."""
    return repr(first) == repr(second)


def _in_typed_order(overrides: list[str], config: Config) -> list[str]:
    """The overrides that the user has not typed, and then the others in the user's order."""
    positions = {key_of(override): position for position, override in enumerate(config.overrides)}
    return sorted(overrides, key=lambda override: positions.get(key_of(override), -1))


def _cannot_state(key: str) -> InputError:
    group = group_of(key)
    return InputError(
        f"{key} is set in a way that no command can repeat, and a search states its problems as commands. "
        f"Put the keys of {group} in a file {group}/NAME.yaml, and choose it with {group}=NAME"
    )
