"""The kinds of value that a key can have, checked by pydantic, with errors that name the key.

To read a group of keys, declare them as the fields of a subclass of `Keys`, with the types of this module, and pass
that class to `Config.group`.
"""

import math
import os
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Annotated, Any, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    ValidationError,
)
from pydantic_core import ErrorDetails

from krasulina_core.arrays import MOST_STEPS
from krasulina_core.errors import InputError

from .known_keys import did_you_mean

# Beyond this a float no longer holds every whole number.
LARGEST_COUNT = 2**53
# The noise of a larger batch would be close to underflow.
LARGEST_BATCH = 1e200

# By pydantic's name for an error, the words that complete "KEY must be …".
REQUIREMENTS = {
    "int_type": "a whole number",
    "float_type": "a finite number",
    "finite_number": "a finite number",
    "greater_than": "positive",
    "greater_than_equal": "at least {ge:g}",
    "less_than_equal": "at most {le:g}",
    "literal_error": "{expected}",
    "bool_type": "true or false",
    "string_type": "text",
    "string_too_short": "text",
    "list_type": "a list",
    "too_short": "a list with at least one entry",
    "dict_type": "a group of keys",
    "model_type": "a group of keys",
    "value_error": "{error}",
}


def _as_int_if_whole(value: Any) -> Any:
    """A whole number may be written as 1e6, which Hydra reads as a float."""
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value


def _between_0_and_1(value: float) -> float:
    if not 0 < value < 1:
        raise ValueError("strictly between 0 and 1")
    return value


def _as_batch_size(value: Any) -> float:
    # YAML reads inf as text, and a saved run holds it so.
    if value in ("inf", math.inf):
        return math.inf
    value = _as_int_if_whole(value)
    if type(value) is not int or not 1 <= value <= LARGEST_BATCH:
        raise ValueError(f"a whole number from 1 to {LARGEST_BATCH:g}, or inf")
    return value


def _as_list(value: Any) -> Any:
    """A list of one value may be written without its brackets."""
    if value is None or isinstance(value, list):
        return value
    return [value]


Whole = Annotated[int, Field(ge=0), BeforeValidator(_as_int_if_whole)]
Count = Annotated[int, Field(ge=1, le=LARGEST_COUNT), BeforeValidator(_as_int_if_whole)]
Step = Annotated[Whole, Field(le=MOST_STEPS)]
BatchSize = Annotated[float, PlainValidator(_as_batch_size)]
Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
Share = Annotated[float, AfterValidator(_between_0_and_1)]
Text = Annotated[str, Field(min_length=1)]

# Two kinds of list, as in `Several[Count]`: the first may be empty, and the second may not.
Entry = TypeVar("Entry")
AnyNumberOf = Annotated[list[Entry], BeforeValidator(_as_list)]
Several = Annotated[list[Entry], Field(min_length=1), BeforeValidator(_as_list)]


class Keys(BaseModel):
    """Some keys of a config. A subclass declares them as its fields."""

    # With `defer_build`, a run pays only for the classes that it reads.
    model_config = ConfigDict(strict=True, frozen=True, allow_inf_nan=False, defer_build=True)

    @classmethod
    def read(cls, values: Any, group: str = "") -> Self:
        """Check a dict of values. The first bad one raises an InputError, which names its key within `group`."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise InputError(_error_message(error.errors()[0], group)) from None


def _error_message(error: ErrorDetails, group: str) -> str:
    """One of pydantic's errors, as a sentence about the key."""
    # The location also holds the index of a bad entry in a list, which is no part of the key.
    key = ".".join(part for part in (group, *error["loc"]) if part and isinstance(part, str))
    if error["type"] == "missing":
        return f"{key} is missing"
    template = REQUIREMENTS.get(error["type"], error["msg"])
    requirement = template.format_map(error.get("ctx", {}))
    if error["input"] is None:
        return f"{key} is not set: it must be {requirement}"
    return f"{key} must be {requirement}, not {error['input']!r:.80}"


def choice(key: str, value: object, options: Collection[str]) -> str:
    """The value of a key as text, which must be one of the `options`."""
    text = str(value)
    if text not in options:
        raise InputError(f"{key}={text} is not one of {', '.join(options)}.{did_you_mean(text, options)}")
    return text


def kind_of(tree: Mapping[str, Any], group: str, options: Collection[str]) -> str:
    """The `kind` key of a group, which says what built-in thing its other keys describe."""
    if "kind" not in tree[group]:
        raise InputError(f"{group}.kind is missing. A file of your own needs _target_, or a bundled kind")
    return choice(f"{group}.kind", tree[group]["kind"], options)


def typed_path(text: str) -> Path:
    """A path that the user has typed, with ~ expanded."""
    # `Path.expanduser` would raise on a name such as ~$data.csv.
    return Path(os.path.expanduser(text))  # noqa: PTH111
