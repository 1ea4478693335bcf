"""Which columns are kept, and how a message names one."""

import difflib
from collections.abc import Sequence
from dataclasses import dataclass

from krasulina_core.errors import InputError


@dataclass(frozen=True)
class Columns:
    """`names` has an entry for each column, empty where there is none. `kept` counts from 0, users from 1."""

    names: Sequence[str]
    kept: list[int]

    @classmethod
    def without(cls, names: Sequence[str], exclude: Sequence[str | int]) -> "Columns":
        left_out = {column for entry in exclude for column in _find(entry, names)}
        kept = [column for column in range(len(names)) if column not in left_out]
        if not kept:
            raise InputError("no column is left to read; check data.exclude")
        return cls(names, kept)

    def fault(self, row: int, column: int, cause: str, remedy: str = "") -> InputError:
        """The error for one bad cell. `row` is the number that the user sees."""
        name = f" ({quoted(self.names[column])})" if self.names[column] else ""
        remedy = remedy or f"Mend it, or leave the column out with data.exclude=[{column + 1}]"
        return InputError(f"row {row}, column {column + 1}{name} {cause}. {remedy}")


def quoted(text: str) -> str:
    return repr(text if len(text) <= 40 else text[:39] + "…")


def _find(entry: str | int, names: Sequence[str]) -> list[int]:
    if isinstance(entry, int):
        if not 1 <= entry <= len(names):
            raise InputError(f"data.exclude has column {entry}, but the columns are 1 to {len(names)}")
        return [entry - 1]
    if found := [column for column, name in enumerate(names) if name == entry.strip()]:
        return found
    if not any(names):
        raise InputError(
            f"data.exclude has {quoted(entry)}, but the columns have no names; number them from 1"
        )
    nearest = difflib.get_close_matches(entry, names, n=1, cutoff=0.0)[0]
    raise InputError(
        f"data.exclude has {quoted(entry)}, which is no column; the nearest is {quoted(nearest)}"
    )
