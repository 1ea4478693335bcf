"""Read-only views of what a user's code is handed.

The run's own arrays stay writeable, since numba would compile its kernels anew for read-only ones.
"""

import weakref
from collections.abc import Callable
from dataclasses import is_dataclass
from functools import cached_property, wraps
from typing import Any, NoReturn, TypeVar

import numpy as np

Value = TypeVar("Value")

# The view of each record, by the record's id, for as long as the record lives. So a view keeps what it computes.
_VIEWS: dict[int, Any] = {}


class ReadOnlyDict(dict[Any, Any]):
    """A dict that refuses every change. Unlike a `MappingProxyType`, it can be pickled and copied."""

    def _refuse(self, *arguments: Any, **keywords: Any) -> NoReturn:
        raise TypeError("this dict is read-only")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return ReadOnlyDict, (dict(self),)


def read_only(value: Value) -> Value:
    """A view of an array, a dict or one of this package's frozen records, through which nothing can be changed.

    A list is copied, and anything else is returned as it is.
    """
    # Most fields are numbers, and the search makes a view for every problem that it considers.
    if isinstance(value, (float, int, str)):
        return value
    view: Any = value
    if isinstance(value, np.ndarray):
        view = value.view()
        view.flags.writeable = False
    elif isinstance(value, dict):
        view = ReadOnlyDict({key: read_only(entry) for key, entry in value.items()})
    elif isinstance(value, list):
        view = [read_only(entry) for entry in value]
    elif type(value).__module__.startswith("krasulina_core.") and is_dataclass(value):
        view = _view_of_record(value)
    return view  # type: ignore[no-any-return]


def _view_of_record(record: Any) -> Any:
    view = _VIEWS.get(id(record))
    if view is None:
        view = object.__new__(type(record))
        vars(view).update({name: read_only(part) for name, part in vars(record).items()})
        _VIEWS[id(record)] = view
        weakref.finalize(record, _VIEWS.pop, id(record), None)
    return view


def read_only_property(compute: Callable[[Any], Value]) -> "cached_property[Value]":
    """A `cached_property` whose array is read-only, since all who ask for it get the same one."""

    @wraps(compute)
    def compute_read_only(owner: Any) -> Value:
        return read_only(compute(owner))

    return cached_property(compute_read_only)
