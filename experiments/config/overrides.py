"""Overrides: the KEY=VALUE words of a command, read and written in Hydra's grammar."""

import itertools
import math
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString, ValueType
from hydra.errors import HydraException

from krasulina_core.errors import InputError

# The values of these keys are plain text. Hydra's grammar would trip on a comma, a bracket or an accent in them.
TEXT_KEYS = ("data.path", "data.separator", "data.decimal", "cluster", "hydra.run.dir", "hydra.sweep.dir")
MAX_SWEEP_RUNS = 10_000

# Text of this form needs no quotes, unless it is one of the words that Hydra reads as another type, in any case.
PLAIN_TEXT = re.compile(r"[A-Za-z_][A-Za-z0-9_./-]*")
RESERVED_WORDS = ("null", "true", "false", "inf", "nan")


def as_overrides(given: object) -> list[str]:
    """The second argument of `run`, as a list. Anything but several pieces of text is refused."""
    if isinstance(given, str):
        raise InputError(f"overrides must be a list, such as {given.split()}")
    # A dict or a table would pass for the list of its keys.
    entries = list(given) if isinstance(given, Iterable) and not hasattr(given, "keys") else [given]
    if not all(isinstance(entry, str) for entry in entries):
        raise InputError(
            'overrides, the second argument of run, must be a list of "KEY=VALUE" strings. Pass data as data=X '
            'and a claim as claim=…, as in run("theorem1", ["data.k=2"], data=X)'
        )
    return list(map(str, entries))


def key_of(override: str) -> str:
    """The KEY of KEY=VALUE, without Hydra's + for adding a key or ~ for deleting one."""
    return override.partition("=")[0].lstrip("+~")


def group_of(override: str) -> str:
    """The first part of an override's key: `data` for both `data=file` and `data.k=2`."""
    return key_of(override).partition(".")[0]


def normalise(override: str, *, sweep: bool = False) -> str:
    """A typed override as Hydra is to read it.

    Plain text is quoted. A leading + is dropped, since it would let a mistyped key pass.
    """
    key, equals, value = override.lstrip("+").partition("=")
    is_deletion = key.startswith("~")
    if not key or not (equals or is_deletion):
        raise InputError(f"{override!r} is not of the form KEY=VALUE, such as experiment=theorem1")

    needs_quotes = key in TEXT_KEYS and value != "null" and not value.startswith(("'", '"'))
    if not needs_quotes:
        return f"{key}{equals}{value}"
    # In a sweep, commas separate data files, unless one file has the whole text as its name.
    lists_files = sweep and key == "data.path" and not Path(value).exists()
    texts = value.split(",") if lists_files else [value]
    return f"{key}={','.join(map(_quoted, texts))}"


def parse(override: str) -> Override:
    """Hydra's reading of an override. One that breaks its grammar is bad input."""
    try:
        return OverridesParser.create().parse_overrides([override])[0]
    except HydraException as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"cannot read {override} ({cause}). Put text in quotes: \"KEY='a b'\"") from None


def value_of(override: str) -> int | float | str:
    """An override's value, for a table: a number, text without its quotes, or anything else as it was typed."""
    value = parse(normalise(override)).value()
    if isinstance(value, int | float | str) and not isinstance(value, bool):
        return value
    return override.partition("=")[2]


def written(value: object) -> str:
    """The VALUE of an override that sets a key to exactly this value, with its type and to the last bit.

    Raises a TypeError for a value that Hydra's grammar cannot express.
    """
    if value is None:
        return "null"
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int | float):
        return repr(value)
    if isinstance(value, str):
        return value if _is_plain_text(value) else _quoted(_with_literal_dollars(value))
    if isinstance(value, list):
        return "[" + ",".join(map(written, value)) + "]"
    # The grammar has no quotes for the keys of a dict.
    if isinstance(value, dict) and all(not isinstance(key, str) or _is_plain_text(key) for key in value):
        return "{" + ",".join(f"{written(key)}:{written(entry)}" for key, entry in value.items()) + "}"
    raise TypeError(f"no override can give the value {value!r}")


def _is_plain_text(text: str) -> bool:
    return PLAIN_TEXT.fullmatch(text) is not None and text.lower() not in RESERVED_WORDS


def _quoted(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()


def _with_literal_dollars(text: str) -> str:
    """Escape each ${, which would start an interpolation, and double the backslashes before it."""
    return re.sub(r"(\\*)\$\{", r"\1\1\\${", text)


def expand_sweep(overrides: Sequence[str]) -> list[list[str]]:
    """The overrides of each run of a sweep, in Hydra's order: the last swept key varies fastest.

    As in Hydra, if a swept key is given again, its new values take the place of the old.
    """
    axes: list[list[str]] = []
    place_of_swept: dict[str, int] = {}
    for override in overrides:
        key = key_of(override)
        axis = _alternatives(normalise(override, sweep=True))
        if key in place_of_swept:
            axes[place_of_swept[key]] = axis
            continue
        if len(axis) > 1:
            place_of_swept[key] = len(axes)
        axes.append(axis)

    if not 0 < math.prod(map(len, axes)) <= MAX_SWEEP_RUNS:
        raise InputError(f"a sweep must have between 1 and {MAX_SWEEP_RUNS:,} runs")
    return [list(run) for run in itertools.product(*axes)]


def _alternatives(override: str) -> list[str]:
    """`KEY=A,B` as `KEY=A` and `KEY=B`. An override with a single value is its own only alternative."""
    parsed = parse(override)
    if parsed.value_type in (ValueType.GLOB_CHOICE_SWEEP, ValueType.INTERVAL_SWEEP):
        raise InputError(f"{override}: a sweep takes a list of values or a range(…)")
    if not parsed.is_sweep_override():
        return [override]
    try:
        # A range may be endless. One value over the limit is enough to refuse it.
        values = list(itertools.islice(parsed.sweep_string_iterator(), MAX_SWEEP_RUNS + 1))
    except (HydraException, ValueError, ArithmeticError):
        raise InputError(f"{override}: a range needs finite ends, and a step that is not 0") from None
    return [f"{key_of(override)}={value}" for value in values]
