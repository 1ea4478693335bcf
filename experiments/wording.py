"""Numbers, intervals and durations as people read them, in notes, tables and figures alike."""

from collections.abc import Iterable, Mapping

from krasulina_core.wording import USUAL_DIGITS
from krasulina_core.wording import number as number

SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
# The symbol that is shown for a saved field or a key.
SYMBOLS = {"eta": "η", "t0": "t₀", "tau": "τ", "delta": "δ", "rows": "k′", "lambda_1": "λ₁", "lambda_k": "λₖ"}
# Each unit with its length in seconds, the longest first.
TIME_UNITS = (("years", 365.25 * 86400), ("days", 86400.0), ("h", 3600.0), ("min", 60.0))

MOST_DIGITS = 7


def assignments(values: Mapping[str, object]) -> str:
    """Named values with their symbols, such as "η = 0.1, t₀ = 20"."""
    parts = []
    for name, value in values.items():
        shown = number(value) if isinstance(value, int | float) else value
        parts.append(f"{SYMBOLS.get(name, name)} = {shown}")
    return ", ".join(parts)


def approximations(names: Iterable[str]) -> str:
    """The approximations that some results rest on, each once: "leaps", or "leaps and Gaussian batches".

    An exact result has an empty name, and so has a list of exact results.
    """
    single_names = [single for name in names if name for single in name.split(" and ")]
    return " and ".join(dict.fromkeys(single_names))


def interval(low: float | None, high: float | None) -> str:
    """An interval such as "0.9998 to 1", with as many digits as it takes to tell its ends apart."""
    for digits in range(USUAL_DIGITS, MOST_DIGITS + 1):
        if number(low, digits) != number(high, digits):
            return f"{number(low, digits)} to {number(high, digits)}"
    return f"{number(low)} to {number(high)}"


def duration(seconds: float) -> str:
    """A time to two digits, in the longest unit of which it has at least two: "90 s", "3.5 h"."""
    for unit, length in TIME_UNITS:
        if seconds >= 2 * length:
            return f"{number(seconds / length, digits=2)} {unit}"
    if seconds >= 1:
        return f"{number(seconds, digits=2)} s"
    return "under 1 s"


def power_of_ten(exponent: int) -> str:
    """Ten with its exponent raised, such as "10⁻³"."""
    return "10" + str(exponent).translate(SUPERSCRIPTS)


def sentences(first: str, *others: str) -> str:
    """A note of several sentences. Like any note, it begins in lower case and has no last full stop."""
    note = first
    for sentence in others:
        # A note may end in a command on a line of its own, and nothing must be added to that line.
        note += ("\n" if "\n" in note else ". ") + sentence
    return note


def counted(count: int, noun: str) -> str:
    """A count with its noun, such as "1 trial" or "1,024 trials"."""
    ending = "" if count == 1 else "s"
    return f"{count:,} {noun}{ending}"
