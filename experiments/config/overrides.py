"""KEY=VALUE arguments, as people type them, in Hydra's grammar."""

import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import cast

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString, ValueType
from hydra.errors import HydraException

from krasulina_core.errors import InputError

# Their values are plain text. Hydra's grammar would trip on a comma, a bracket or an accent in them.
TEXT_KEYS = ("data.path", "data.separator", "data.decimal", "cluster", "hydra.run.dir", "hydra.sweep.dir")
MAX_SWEEP_RUNS = 10_000


def key_of(override: str) -> str:
    return override.partition("=")[0].lstrip("+~")


def _quoted(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()


def normalise(override: str, *, sweep: bool = False) -> str:
    """Quote plain text, and drop a leading +, which would let a mistyped key pass."""
    key, equals, value = override.lstrip("+").partition("=")
    if not key or not (equals or key.startswith("~")):
        raise InputError(f"{override!r} is not of the form KEY=VALUE, such as experiment=theorem1")
    if key in TEXT_KEYS and value != "null" and not value.startswith(("'", '"')):
        several = sweep and key == "data.path" and not Path(value).exists()
        value = ",".join(map(_quoted, value.split(",") if several else [value]))
    return key + equals + value


def parse(override: str) -> Override:
    try:
        return OverridesParser.create().parse_overrides([override])[0]
    except HydraException as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"cannot read {override} ({cause}). Put text in quotes: \"KEY='a b'\"") from None


def value_of(override: str) -> int | float | str:
    """A number, or else the text as it was typed, less its quotes."""
    value = parse(normalise(override)).value()
    is_plain = isinstance(value, int | float | str) and not isinstance(value, bool)
    return cast(int | float | str, value) if is_plain else override.partition("=")[2]


def expand_sweep(overrides: Sequence[str]) -> list[list[str]]:
    """The overrides of each run of a sweep, in Hydra's order."""
    axes, runs = [], 1
    for text in (normalise(each, sweep=True) for each in overrides):
        override = parse(text)
        if override.value_type in (ValueType.GLOB_CHOICE_SWEEP, ValueType.INTERVAL_SWEEP):
            raise InputError(f"{text}: a sweep takes a list of values or a range(…)")
        if override.is_sweep_override():
            try:
                values = list(itertools.islice(override.sweep_string_iterator(), MAX_SWEEP_RUNS + 1))
            except (HydraException, ValueError, ArithmeticError):
                raise InputError(f"{text}: a range needs finite ends, and a step that is not 0") from None
            axes.append([f"{key_of(text)}={value}" for value in values])
        else:
            axes.append([text])
        runs *= len(axes[-1])
    if not 0 < runs <= MAX_SWEEP_RUNS:
        raise InputError(f"a sweep must have between 1 and {MAX_SWEEP_RUNS:,} runs")
    return [list(run) for run in itertools.product(*axes)]
