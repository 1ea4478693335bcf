"""Numbers as people read them, in the notes of verdicts and in all that the application shows."""

import math

USUAL_DIGITS = 3
# A whole number under this is written in full, and from here on with an exponent.
EXPONENT_FROM = 1e6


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


def digits_to_tell_apart(first: float, second: float, *, fewest: int, most: int) -> int:
    """The significant digits at which two numbers read differently; the fewest if not even the most show it."""
    for digits in range(fewest, most + 1):
        if f"{first:.{digits}g}" != f"{second:.{digits}g}":
            return digits
    return fewest
