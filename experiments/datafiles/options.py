"""The keys `data.<field>` that say how a file is to be read."""

import io
from dataclasses import dataclass
from typing import NoReturn

from krasulina_core.errors import InputError

# Words for the marks that a shell or Hydra would take for its own.
MARKS = {"tab": "\t", "\\t": "\t", "semicolon": ";", "pipe": "|", "comma": ",", "space": " ", "point": "."}


@dataclass(frozen=True)
class FileOptions:
    """None leaves a choice to the file. Columns are numbered from 1."""

    header: bool | None = None
    skip_rows: int | None = None
    separator: str | None = None
    decimal: str | None = None
    encoding: str = "utf-8-sig"
    exclude: tuple[str | int, ...] = ()
    array: str | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.header, bool | None):
            self._refuse("header", "true or false")
        if self.skip_rows is not None and (type(self.skip_rows) is not int or self.skip_rows < 0):
            self._refuse("skip_rows", "a whole number, 0 or more")
        if self.separator is not None and not _can_separate(self.separator_mark):
            self._refuse("separator", "comma, semicolon, tab, space, pipe or one sign that is in no number")
        if self.decimal is not None and self.decimal_mark not in (".", ","):
            self._refuse("decimal", "point or comma")
        if not _is_text_encoding(self.encoding):
            self._refuse("encoding", "a text encoding, such as utf-8, utf-16 or cp1252")
        if not isinstance(self.exclude, tuple | list) or any(type(c) not in (str, int) for c in self.exclude):
            self._refuse("exclude", "a list of column names or numbers, such as [label,1]")
        if not isinstance(self.array, str | None):
            self._refuse("array", "the name of an array")

    @property
    def separator_mark(self) -> str | None:
        return _mark(self.separator)

    @property
    def decimal_mark(self) -> str | None:
        return _mark(self.decimal)

    def _refuse(self, key: str, expected: str) -> NoReturn:
        raise InputError(f"data.{key} must be {expected}, not {getattr(self, key)!r}")


def _mark(word: object) -> str | None:
    return MARKS.get(word, word) if isinstance(word, str) else None


def _can_separate(mark: str | None) -> bool:
    return mark is not None and len(mark) == 1 and not mark.isalnum() and mark not in '.+-"\r\n\0'


def _is_text_encoding(name: object) -> bool:
    try:
        io.TextIOWrapper(io.BytesIO(), encoding=str(name))
    except (LookupError, ValueError):
        return False
    return isinstance(name, str)
