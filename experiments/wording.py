"""Numbers and durations as people read them."""

import math
from collections.abc import Mapping

SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
SYMBOLS = {"eta": "η", "t0": "t₀", "tau": "τ", "delta": "δ", "rows": "k′", "lambda_1": "λ₁", "lambda_k": "λₖ"}
UNITS = (("years", 365.25 * 86400), ("days", 86400.0), ("h", 3600.0), ("min", 60.0))


def number(value: float | None, digits: int = 3) -> str:
    """0.25, 1,024 or 3.7e10. What JSON holds as null is a dash."""
    if value is None or math.isnan(value):
        return "–"
    if math.isinf(value):
        return "∞"
    if 10**digits <= abs(value) + 0.5 < 1e6:
        return f"{value:,.0f}"
    mantissa, _, exponent = f"{value:.{digits}g}".partition("e")
    return f"{mantissa}e{int(exponent)}" if exponent else mantissa


def assignments(values: Mapping[str, object]) -> str:
    """η = 0.1, t₀ = 20."""
    shown = {
        name: number(value) if isinstance(value, int | float) else value for name, value in values.items()
    }
    return ", ".join(f"{SYMBOLS.get(name, name)} = {value}" for name, value in shown.items())


def interval(low: float | None, high: float | None) -> str:
    """With the digits that it takes to tell the ends apart."""
    digits = next((n for n in range(3, 8) if number(low, n) != number(high, n)), 3)
    return f"{number(low, digits)} to {number(high, digits)}"


def duration(seconds: float) -> str:
    unit, size = next(((unit, size) for unit, size in UNITS if seconds >= 2 * size), ("s", 1.0))
    return f"{number(seconds / size, 2)} {unit}" if seconds >= 1 else "under 1 s"


def power_of_ten(exponent: int) -> str:
    return "10" + str(exponent).translate(SUPERSCRIPTS)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
