"""The kinds of value that a key can have, checked by pydantic, with errors that name the key."""

import os
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Annotated, Any, Self, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError
from pydantic_core import ErrorDetails

from krasulina_core.errors import InputError

from .catalogue import nearest

# Beyond this a float no longer holds every whole number.
LARGEST_COUNT = 2**53

# What a value must be, by pydantic's name for the error.
NEEDS = {
    "int_type": "a whole number",
    "float_type": "a finite number",
    "finite_number": "a finite number",
    "greater_than": "positive",
    "greater_than_equal": "at least {ge:g}",
    "less_than_equal": "at most {le:g}",
    "bool_type": "true or false",
    "string_type": "text",
    "string_too_short": "text",
    "list_type": "a list",
    "too_short": "a list with at least one entry",
    "dict_type": "a group of keys",
    "model_type": "a group of keys",
    "value_error": "{error}",
}


def _whole(value: Any) -> Any:
    """A whole number may be written as 1e6."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _share(value: float) -> float:
    if not 0 < value < 1:
        raise ValueError("strictly between 0 and 1")
    return value


def _listed(value: Any) -> Any:
    """One value is a list too."""
    return value if isinstance(value, list | None) else [value]


Entry = TypeVar("Entry")
Whole = Annotated[int, Field(ge=0), BeforeValidator(_whole)]
Count = Annotated[int, Field(ge=1, le=LARGEST_COUNT), BeforeValidator(_whole)]
Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
Share = Annotated[float, AfterValidator(_share)]
Text = Annotated[str, Field(min_length=1)]
AnyNumberOf = Annotated[list[Entry], BeforeValidator(_listed)]
Several = Annotated[list[Entry], Field(min_length=1), BeforeValidator(_listed)]


class Keys(BaseModel):
    """Some keys of a config. A subclass declares them as its fields."""

    model_config = ConfigDict(strict=True, frozen=True, allow_inf_nan=False, defer_build=True)

    @classmethod
    def read(cls, values: Any, group: str = "") -> Self:
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise InputError(_complaint(error.errors()[0], group)) from None


def _complaint(error: ErrorDetails, group: str) -> str:
    key = ".".join(part for part in (group, *error["loc"]) if part and isinstance(part, str))
    if error["type"] == "missing":
        return f"{key} is missing"
    need = NEEDS.get(error["type"], error["msg"]).format_map(error.get("ctx", {}))
    if error["input"] is None:
        return f"{key} is not set: it must be {need}"
    return f"{key} must be {need}, not {error['input']!r:.80}"


def choice(key: str, value: object, options: Collection[str]) -> str:
    if str(value) not in options:
        raise InputError(f"{key}={value} is not one of {', '.join(options)}.{nearest(str(value), options)}")
    return str(value)


def kind_of(tree: Mapping[str, Any], group: str, options: Collection[str]) -> str:
    """Which of the bundled options a group is, or is based on."""
    if "kind" not in tree[group]:
        raise InputError(f"{group}.kind is missing. A file of your own needs _target_, or a bundled kind")
    return choice(f"{group}.kind", tree[group]["kind"], options)


def typed_path(text: str) -> Path:
    """With ~ expanded. `Path.expanduser` would raise on a name such as ~$data.csv."""
    return Path(os.path.expanduser(text))  # noqa: PTH111
