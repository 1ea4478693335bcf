"""Numbers for confirming a counterexample: exact fractions, which widen to intervals only where they must.

NumPy applies its operators, and `np.sqrt`, `np.exp` and `np.log`, to arrays of these. So the code that the
search ran on floats runs here unchanged. There is no conversion to float: code that needs one fails, and
cannot pass a rounded result off as exact.
"""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from fractions import Fraction
from numbers import Integral
from typing import Any

import numpy as np

# Decimal arithmetic has this many digits, and rounds towards −∞ or towards +∞.
PRECISION = 60
DOWN = Context(prec=PRECISION, rounding=ROUND_FLOOR)
UP = Context(prec=PRECISION, rounding=ROUND_CEILING)
# A fraction with a longer denominator is rounded outwards, which bounds the cost of a long computation.
LONGEST_BITS = 4096
# exp(x) is not expanded beyond this |x|, since the result is a fraction of about |x|/2 digits.
LARGEST_EXPONENT = 1000
# Whole powers up to this are multiplied out, and so stay exact. Other powers go through exp and log.
LARGEST_WHOLE_POWER = 64
# A float that has no more digits than this is taken to be a decimal that someone typed.
TYPED_DIGITS = 12
# Any other float is taken to be right to within this many units in its last place.
FLOAT_ERROR_ULPS = 4
# For display, numbers are clipped to a size that a float can hold.
LARGEST_SHOWN = Fraction(10**300)


class Undecided(ArithmeticError):
    """The intervals are too wide, or the numbers too large, to settle a question."""


def _decimal(value: Fraction, towards: Context) -> Decimal:
    """The fraction as a decimal, rounded `DOWN` or `UP`."""
    return towards.divide(value.numerator, value.denominator)


def _binary(method: Callable[["Interval", "Interval"], Any], swap: bool = False) -> Callable[[Any, Any], Any]:
    """An operator that accepts any number, from a method on two intervals. `swap` reverses the operands."""

    def apply(self: "Interval", other: Any) -> Any:
        if isinstance(other, np.ndarray):
            # NumPy then applies the operator to each entry.
            return NotImplemented
        if swap:
            return method(Interval.of(other), self)
        return method(self, Interval.of(other))

    return apply


@dataclass(frozen=True, eq=False, slots=True)
class Interval:
    """A real number that lies in [low, high]. A comparison that this leaves open raises `Undecided`."""

    low: Fraction
    high: Fraction

    @classmethod
    def of(cls, value: Any) -> "Interval":
        """Any number as an interval.

        A float such as 1.1 means the decimal as typed. One such as 1/3 is known only up to rounding.
        """
        if isinstance(value, Interval):
            return value
        if isinstance(value, Integral | np.bool_):
            # NumPy's integers would overflow inside a fraction.
            value = int(value)
        if not isinstance(value, float):
            exact = Fraction(value)
            return cls(exact, exact)
        typed = f"{value:.{TYPED_DIGITS}g}"
        if float(typed) == value:
            return cls.of(Fraction(typed))
        error = FLOAT_ERROR_ULPS * Fraction(math.ulp(value))
        return cls(Fraction(value) - error, Fraction(value) + error)

    @classmethod
    def around(cls, *values: Fraction) -> "Interval":
        """The least interval that holds the values, rounded outwards if its ends are long fractions."""
        low, high = min(values), max(values)
        if max(low.denominator, high.denominator).bit_length() > LONGEST_BITS:
            return cls(Fraction(_decimal(low, DOWN)), Fraction(_decimal(high, UP)))
        return cls(low, high)

    @property
    def is_point(self) -> bool:
        """Whether the number is known exactly."""
        return self.low == self.high

    def approximately(self) -> float:
        """A float near the number, for display. It is finite, whatever the number."""
        return float(max(-LARGEST_SHOWN, min(self.low, LARGEST_SHOWN)))

    def _corners(self, other: "Interval", combine: Callable[[Fraction, Fraction], Fraction]) -> "Interval":
        """The result of an operation that is monotone in each operand, and so has its extremes at the ends."""
        if self.is_point and other.is_point:
            return Interval.around(combine(self.low, other.low))
        corners = [combine(x, y) for x in (self.low, self.high) for y in (other.low, other.high)]
        return Interval.around(*corners)

    def _add(self, other: "Interval") -> "Interval":
        return self._corners(other, operator.add)

    def _subtract(self, other: "Interval") -> "Interval":
        return self._corners(other, operator.sub)

    def _multiply(self, other: "Interval") -> "Interval":
        return self._corners(other, operator.mul)

    def _divide(self, other: "Interval") -> "Interval":
        if other.low <= 0 <= other.high:
            raise Undecided("a division by zero")
        return self._corners(other, operator.truediv)

    def _power(self, exponent: "Interval") -> "Interval":
        is_whole = exponent.is_point and exponent.low.denominator == 1
        if is_whole and abs(exponent.low) <= LARGEST_WHOLE_POWER:
            factors = [self] * abs(exponent.low.numerator)
            product = Interval.of(math.prod(factors))
            return product if exponent.low >= 0 else Interval.of(1)._divide(product)
        is_zero = self.is_point and self.low == 0
        if is_zero and exponent.low > 0:
            return self
        return exponent._multiply(self.log()).exp()

    def _less(self, other: "Interval") -> bool:
        if self.high < other.low:
            return True
        if self.low >= other.high:
            return False
        raise Undecided("two numbers are too close to compare")

    def _at_most(self, other: "Interval") -> bool:
        return not other._less(self)

    def _equal(self, other: "Interval") -> bool:
        return self._at_most(other) and other._at_most(self)

    __add__ = __radd__ = _binary(_add)
    __mul__ = __rmul__ = _binary(_multiply)
    __sub__, __rsub__ = _binary(_subtract), _binary(_subtract, swap=True)
    __truediv__, __rtruediv__ = _binary(_divide), _binary(_divide, swap=True)
    __pow__, __rpow__ = _binary(_power), _binary(_power, swap=True)
    __lt__, __gt__ = _binary(_less), _binary(_less, swap=True)
    __le__, __ge__ = _binary(_at_most), _binary(_at_most, swap=True)
    __eq__ = _binary(_equal)

    def __bool__(self) -> bool:
        return not self._equal(Interval.of(0))

    def __neg__(self) -> "Interval":
        return Interval(-self.high, -self.low)

    def __abs__(self) -> "Interval":
        return Interval(max(self.low, -self.high, Fraction(0)), max(-self.low, self.high))

    def _increasing(self, function: Callable[[Context, Decimal], Decimal]) -> "Interval":
        """The result of exp, ln or sqrt, given as the method of `decimal.Context`.

        `decimal` rounds these to the nearest number, so one more unit in the last place encloses the value.
        """
        low = Fraction(function(DOWN, _decimal(self.low, DOWN)))
        high = Fraction(function(UP, _decimal(self.high, UP)))
        unit = Fraction(1, 10 ** (PRECISION - 1))
        return Interval(low - unit * abs(low), high + unit * abs(high))

    # For `np.sqrt` and the like on an array of objects, NumPy calls each entry's method of the same name.

    def sqrt(self) -> "Interval":
        if self.high < 0:
            raise Undecided("the root of a negative number")
        # The square of a fraction keeps an exact root.
        root = Fraction(math.isqrt(self.high.numerator), math.isqrt(self.high.denominator))
        if self.is_point and root**2 == self.low:
            return Interval.of(root)
        # An interval around 0 may reach below it.
        return abs(self)._increasing(Context.sqrt)

    def exp(self) -> "Interval":
        if self.high > LARGEST_EXPONENT:
            raise Undecided("an exponential is too large")
        if self.low < -LARGEST_EXPONENT:
            largest_exponent = Interval.of(max(self.high, -LARGEST_EXPONENT))
            return Interval(Fraction(0), largest_exponent.exp().high)
        return self._increasing(Context.exp)

    def log(self) -> "Interval":
        if self.low <= 0:
            raise Undecided("the logarithm of a number that may not be positive")
        return self._increasing(Context.ln)

    def expm1(self) -> "Interval":
        return self.exp()._subtract(Interval.of(1))

    def log1p(self) -> "Interval":
        return self._add(Interval.of(1)).log()


def intervals(values: Any) -> Any:
    """An array of intervals, from an array or nested lists of numbers."""
    return np.vectorize(Interval.of, otypes=[object])(np.asarray(values, dtype=object))
