"""Reporting the mistakes in a user's code.

A mistake in a user's code is bad input, and no crash. `users_code` reports an exception with the user's file and
line, and `Checked` does the same for a function that returns something unusable.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from krasulina_core.arrays import Floats
from krasulina_core.errors import InputError

from .places import place_of_error, place_of_function


@contextmanager
def users_code(what: str, passing: type[Exception] = InputError) -> Iterator[None]:
    """Report an exception in this block as bad input, with the last line of a user's code that it came through.

    `what` names the code in the message. An InputError, or an exception of the type `passing`, is left as it is.
    """
    try:
        yield
    except (InputError, passing):
        raise
    except (Exception, SystemExit) as error:
        raise InputError(f"{what} failed{place_of_error(error)}: {type(error).__name__}: {error}") from error


class Mistake(Exception):
    """What is wrong with the result of a user's function, as the end of a sentence about that function."""


# A check takes a function's result and then its arguments. It returns the result to use, or raises a `Mistake`.
Check = Callable[..., Any]


@dataclass(frozen=True)
class Checked:
    """A user's function, whose exceptions and unusable results are reported as bad input, with a file and line.

    `what` names the function in messages. Without `reports_errors`, its own exceptions are left as they are.
    """

    what: str
    function: Callable[..., Any]
    check: Check = lambda result, *arguments: result
    reports_errors: bool = True

    def __call__(self, *arguments: Any) -> Any:
        if not callable(self.function):
            raise InputError(f"{self.what} must be a function, not {type(self.function).__name__}")
        with users_code(self.what, passing=InputError if self.reports_errors else Exception):
            result = self.function(*arguments)
        try:
            return self.check(result, *arguments)
        except Mistake as mistake:
            raise InputError(f"{self.what}{self.place} {mistake}") from None
        except (TypeError, ValueError) as error:
            # The check could not turn the result into floats.
            raise InputError(f"{self.what}{self.place} must give real numbers ({error})") from None

    @property
    def place(self) -> str:
        """Where the function is defined, as " (file, line n)", or nothing if it is not written in Python."""
        return place_of_function(self.function)


def numbers_at(result: Any, t: Floats, *, signed: bool = False, finite: bool = False) -> Floats:
    """The result of a user's formula, as a float for each of the steps t. One number stands for all steps.

    NaN is a `Mistake`. So is a negative value unless `signed`, and an infinite one if `finite`.
    """
    given = np.asarray(result).astype(np.float64, casting="same_kind")
    if given.shape not in ((), t.shape):
        raise Mistake(
            f"must give a number or an array like t, of shape {t.shape}, not one of shape {given.shape}"
        )
    values = np.full(t.shape, given)

    faults = [("NaN", np.isnan(values))]
    if not signed:
        faults.append(("negative", values < 0))
    if finite:
        faults.append(("infinite", np.isinf(values)))
    for fault, is_faulty in faults:
        if is_faulty.any():
            raise Mistake(f"is {fault} at t = {t[is_faulty][0]:,.0f}")
    return values
