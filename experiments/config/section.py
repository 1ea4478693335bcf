"""Reading values out of a composed config, with errors that name the key."""

import math
import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

from krasulina_core.errors import InputError

from .catalogue import nearest

# Beyond this a float no longer holds every whole number.
LARGEST_COUNT = 2**53


def typed_path(text: str) -> Path:
    """With ~ expanded. `Path.expanduser` would raise on a name such as ~$data.csv."""
    return Path(os.path.expanduser(text))  # noqa: PTH111


@dataclass(frozen=True)
class Section:
    """A group of keys, such as `data`, or the whole config."""

    values: Mapping[str, Any]
    prefix: str = ""

    def __getitem__(self, name: str) -> Any:
        if name not in self.values:
            raise InputError(f"{self.prefix}{name} is missing")
        return self.values[name]

    def is_set(self, name: str) -> bool:
        return self.values.get(name) is not None

    def refuse(self, name: str, need: str) -> NoReturn:
        if self[name] is None:
            raise InputError(f"{self.prefix}{name} is not set: it must be {need}")
        raise InputError(f"{self.prefix}{name} must be {need}, not {self[name]!r:.80}")

    def section(self, name: str) -> "Section":
        if not isinstance(self[name], Mapping):
            self.refuse(name, "a group of keys")
        return Section(self[name], f"{self.prefix}{name}.")

    def entries(self, name: str) -> list["Section"]:
        """For each entry of a list, a section that holds it under the list's name. One value is a list too."""
        if self[name] in (None, []):
            self.refuse(name, "a list with at least one entry")
        entries = self[name] if isinstance(self[name], list) else [self[name]]
        return [Section({name: entry}, self.prefix) for entry in entries]

    def number(self, name: str, least: float = -math.inf, most: float = math.inf) -> float:
        value = self[name]
        if isinstance(value, bool) or not isinstance(value, int | float) or not abs(value) < 1.79e308:
            self.refuse(name, "a finite number")
        if not least <= value <= most:
            self.refuse(name, f"at least {least:g}" if value < least else f"at most {most:g}")
        return float(value)

    def positive(self, name: str, most: float = math.inf) -> float:
        if self.number(name, most=most) <= 0:
            self.refuse(name, "positive")
        return float(self[name])

    def share(self, name: str) -> float:
        if not 0 < self.number(name) < 1:
            self.refuse(name, "strictly between 0 and 1")
        return float(self[name])

    def integer(self, name: str, least: int = 1, most: float = LARGEST_COUNT) -> int:
        """A whole number, which may be written as 1e6."""
        if not isinstance(self[name], int | float) or not self.number(name, least, most).is_integer():
            self.refuse(name, "a whole number")
        return int(self[name])

    def flag(self, name: str) -> bool:
        if not isinstance(self[name], bool):
            self.refuse(name, "true or false")
        return bool(self[name])

    def text(self, name: str) -> str:
        if not isinstance(self[name], str) or not self[name]:
            self.refuse(name, "text")
        return str(self[name])

    def choice(self, name: str, options: Collection[str]) -> str:
        value = str(self[name])
        if value not in options:
            raise InputError(
                f"{self.prefix}{name}={value} is not one of {', '.join(options)}.{nearest(value, options)}"
            )
        return value
