"""Numbers as people read them, in the notes of verdicts and in all that the application shows."""

import math
from decimal import ROUND_CEILING, ROUND_FLOOR, Context

USUAL_DIGITS = 3
# A whole number under this is written in full, and from here on with an exponent.
EXPONENT_FROM = 1e6
# The significant digits of a confidence limit: the usual number, and the most.
LIMIT_DIGITS = 2
MOST_LIMIT_DIGITS = 8


def number(value: float | None, digits: int = USUAL_DIGITS) -> str:
    """A number to so many significant digits, such as 0.25, 1,024 or 3.7e10. None and NaN are a dash."""
    if value is None or math.isnan(value):
        return "–"
    if math.isinf(value):
        return "∞" if value > 0 else "−∞"
    # The format g would give 1,024 an exponent. The half allows for a value such as 999.7, which rounds up.
    if 10**digits <= abs(value) + 0.5 < EXPONENT_FROM:
        return f"{value:,.0f}"
    mantissa, _, exponent = f"{value:.{digits}g}".partition("e")
    if not exponent:
        return mantissa
    # int drops the plus sign and the leading zero of an exponent such as +07.
    return f"{mantissa}e{int(exponent)}"


def ratio_in_words(ratio: float) -> str:
    """A ratio near 1 keeps two decimals, so that 1.00 can be read as tight."""
    return f"{ratio:.2f}" if 0.1 <= ratio < 10 else number(ratio)


def digits_to_tell_apart(first: float, second: float, *, fewest: int, most: int) -> int:
    """The significant digits at which two numbers read differently; the fewest if not even the most show it."""
    for digits in range(fewest, most + 1):
        if f"{first:.{digits}g}" != f"{second:.{digits}g}":
            return digits
    return fewest


def upper_limit(limit: float, allowed: float) -> str:
    """An upper limit, rounded up so that it stays one, with digits enough to show its side of what is `allowed`."""
    return _rounded(limit, ROUND_CEILING, allowed)


def lower_limit(limit: float, allowed: float) -> str:
    """A lower limit, rounded down so that it stays one, with digits enough to show its side of what is `allowed`."""
    return _rounded(limit, ROUND_FLOOR, allowed)


def _rounded(limit: float, direction: str, allowed: float) -> str:
    for digits in range(LIMIT_DIGITS, MOST_LIMIT_DIGITS + 1):
        rounded = float(Context(prec=digits, rounding=direction).create_decimal(str(limit)))
        if rounded != allowed and (rounded < allowed) == (limit < allowed):
            break
    return number(rounded, digits)


def tally(count: int, trials: int, event: str) -> str:
    """How many trials had an event: "no trial of 128 left the basin", or "3 of 128 trials left the basin"."""
    if count == 0:
        return f"no trial of {trials:,} {event}"
    return f"{count:,} of {trials:,} trials {event}"


def excess_in_words(ratio: float) -> str:
    """By how much a mean is over its bound, given the bound over the mean: "25%" for 0.8."""
    excess = 1 / ratio - 1 if ratio > 0 else math.inf
    return f"{number(100 * excess, digits=2)}%"
