"""Reporting the mistakes in a user's code.

A mistake in a user's code is bad input, and no crash. `users_code` reports an exception with the user's file and
line, and `Checked` does the same for a function that returns something unusable.

Nothing that a user's function does to its arguments can reach the run. An array that it is given directly, such as
the steps t, is a copy of its own. A `Setting` is read-only.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import FrozenInstanceError, dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from krasulina_core.arrays import Floats
from krasulina_core.errors import FaultyCode, InputError
from krasulina_core.read_only import read_only
from krasulina_core.wording import digits_to_tell_apart

from .places import place_of_error, place_of_function

# To see that a function's values do not depend on each other, it is asked again for so many of them at a time.
ASKED_AGAIN = 32
# Values under this share of the largest may have lost their digits to rounding, and are not compared.
NEGLIGIBLE = 1e-14
# What NumPy says when an array is used as one number, and what that means in a function of the steps.
ARRAY_AS_A_NUMBER = re.compile("arrays can be converted to Python scalars|truth value of an array")
STEPS_ARE_AN_ARRAY = (
    "t is an array of steps, so use NumPy's functions: "
    "np.exp for math.exp, np.maximum for max, np.where for if"
)


@contextmanager
def users_code(
    what: str, passing: type[Exception] | tuple[()] = (), called: object = None, *, takes_steps: bool = False
) -> Iterator[None]:
    """Report an exception in this block as bad input, with the last line of a user's code that it came through.

    `what` names the code in the message. An exception of the type `passing` is left as it is. One that came through
    no such line, as when a function takes the wrong arguments, gets the place of the function that is `called`.
    `takes_steps` says that the code is given the array t.
    """
    try:
        yield
    except passing:
        raise
    except InputError as error:
        # It has its cause in words already. It lacks only the place, if a user's line has brought it about.
        if type(error) is InputError and (place := place_of_error(error)):
            raise InputError(f"{what} failed{place}: {error}") from error
        raise
    except (Exception, SystemExit) as error:
        failed = f"{what} failed{place_of_error(error) or place_of_function(called)}"
        if isinstance(error, SystemExit):
            raise FaultyCode(f"{failed}: it calls sys.exit({error.code!r})") from error
        cause = f"{type(error).__name__}: {error}"
        if isinstance(error, FrozenInstanceError) or "read-only" in str(error):
            raise FaultyCode(f"{failed}: {cause}. What it is given is read-only, so change a copy") from error
        if takes_steps and ARRAY_AS_A_NUMBER.search(cause):
            # NumPy's own advice, to use any() or all(), would lead astray here.
            cause = f"{cause.partition('. ')[0]}. {STEPS_ARE_AN_ARRAY}"
        raise InputError(f"{failed}: {cause}") from error


class Mistake(Exception):
    """What is wrong with the result of a user's function, as the end of a sentence about that function."""


class MistakeAnywhere(Mistake):
    """A `Mistake` that no missing hypothesis would excuse. It becomes `FaultyCode`."""


# A check takes a function's result and then its arguments. It returns the result to use, or raises a `Mistake`.
Check = Callable[..., Any]


@dataclass(frozen=True)
class Checked:
    """A user's function, whose exceptions and unusable results are reported as bad input, with a file and line.

    `what` names the function in messages. Without `reports_errors`, its own exceptions are left as they are.
    `takes_steps` says that it is given the array t.
    """

    what: str
    function: Callable[..., Any]
    check: Check = lambda result, *arguments: result
    reports_errors: bool = True
    takes_steps: bool = False

    def __call__(self, *arguments: Any) -> Any:
        result = self.unchecked(*arguments)
        try:
            return self.check(result, *arguments)
        except Mistake as mistake:
            kind = FaultyCode if isinstance(mistake, MistakeAnywhere) else InputError
            raise kind(f"{self.what}{self.place} {mistake}") from None
        except InputError:
            raise  # The check has called the function again.
        except (TypeError, ValueError) as error:
            # The check could not turn the result into floats.
            raise InputError(f"{self.what}{self.place} must give real numbers ({error})") from None

    def unchecked(self, *arguments: Any) -> Any:
        """What the function returns, whatever that is."""
        if not callable(self.function):
            raise InputError(f"{self.what} must be a function, not {type(self.function).__name__}")
        passing = () if self.reports_errors else Exception
        with users_code(self.what, passing, called=self.function, takes_steps=self.takes_steps):
            return self.function(*map(_out_of_reach, arguments))

    @property
    def place(self) -> str:
        """Where the function is defined, as " (file, line n)", or nothing if it is not written in Python."""
        return place_of_function(self.function)


def _out_of_reach(argument: Any) -> Any:
    """An argument as a user's function gets it."""
    return argument.copy() if isinstance(argument, np.ndarray) else read_only(argument)


class Disagreement(NamedTuple):
    """Two values that a function has given for one entry of its argument."""

    entry: int
    first: float
    second: float

    def __str__(self) -> str:
        digits = digits_to_tell_apart(self.first, self.second, fewest=3, most=12)
        return f"{self.first:.{digits}g} in one call and {self.second:.{digits}g} in another"


def disagreement(
    function: Callable[[Any], Floats], argument: NDArray[Any], values: Floats, tolerance: float
) -> Disagreement | None:
    """Where a function that gave these `values` for the entries of an array gives others for fewer entries, if it does.

    It is asked for the first half, and then for all but the two ends. That shows a use of the array's length, ends
    or sum, of chance, or of earlier calls.
    """
    negligible = NEGLIGIBLE * np.abs(values[np.isfinite(values)]).max(initial=0)
    count = len(argument)
    for start, stop in ((0, (count + 1) // 2), (1, count - 1)):
        if start >= stop:
            continue
        entries = np.arange(start, stop, (stop - start) // ASKED_AGAIN + 1)
        first, second = values[entries], function(argument[entries])
        if np.array_equal(first, second):
            continue
        differs = ~np.isclose(first, second, rtol=tolerance, atol=negligible, equal_nan=True)
        if differs.any():
            i = differs.argmax()
            return Disagreement(int(entries[i]), first[i], second[i])
    return None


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
