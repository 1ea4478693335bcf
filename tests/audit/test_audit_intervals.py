"""An interval is exact where it can be, always encloses the true value, and never guesses."""

import math
import operator
from fractions import Fraction

import numpy as np
import pytest

from krasulina_core.audit.intervals import Interval, Undecided, intervals


def encloses(interval, value, width=1e-55):
    """Whether the interval holds the value, and is narrow."""
    return interval.low <= value <= interval.high and interval.high - interval.low < width


@pytest.mark.parametrize("operation", [operator.add, operator.sub, operator.mul, operator.truediv])
def test_rational_arithmetic_is_exact_from_either_side(operation):
    third = Fraction(1, 3)
    for result, expected in [
        (operation(Interval.of(third), -7), operation(third, -7)),
        (operation(-7, Interval.of(third)), operation(-7, third)),
    ]:
        assert result.low == result.high == expected


@pytest.mark.parametrize("operation", [operator.add, operator.sub, operator.mul, operator.truediv])
def test_wide_intervals_enclose_every_result(operation):
    left, right = Interval(Fraction(-2), Fraction(3)), Interval(Fraction(-5), Fraction(-1))
    result = operation(left, right)
    values = [operation(Fraction(a), b) for a in range(-2, 4) for b in range(-5, 0)]
    assert (result.low, result.high) == (min(values), max(values))


def test_roots_exponentials_and_powers_are_enclosed():
    two = Interval.of(2)
    assert encloses(two.sqrt() ** 2, 2)
    assert encloses(Interval.of(1).exp(), sum(Fraction(1, math.factorial(n)) for n in range(80)))
    assert encloses(two.log(), sum(Fraction(1, n * 2**n) for n in range(1, 300)))
    assert encloses(Interval.of(Fraction(9, 4)) ** 1.5, Fraction(27, 8))
    assert encloses(two**-3, Fraction(1, 8))
    assert encloses(two.expm1().log1p(), 2)
    assert Interval.of(Fraction(9, 4)).sqrt().is_point


def test_a_float_is_exact_only_if_it_is_a_short_decimal():
    assert Interval.of(1.1) == Fraction(11, 10)
    assert encloses(Interval.of(1 / 3), Fraction(1, 3), width=1e-15)
    assert not Interval.of(1 / 3).is_point


def test_a_long_fraction_is_rounded_outwards():
    base = Fraction(3**200 + 1, 3**200)
    result = Interval.of(base) ** 40
    assert not result.is_point
    assert encloses(result, base**40)


def test_a_tiny_exponential_is_bounded_without_being_expanded():
    tiny = Interval.of(-(10**12)).exp()
    assert 0 <= tiny.low < tiny.high < 1e-300


@pytest.mark.parametrize(
    "question",
    [
        lambda: Interval.of(2).sqrt() ** 2 <= 2,
        lambda: 1 / Interval.of(0),
        lambda: Interval.of(0).log(),
        lambda: Interval.of(-1).sqrt(),
        lambda: Interval.of(10**12).exp(),
    ],
)
def test_what_cannot_be_settled_is_not_guessed(question):
    with pytest.raises(Undecided):
        question()


def test_numpy_code_runs_on_intervals_but_cannot_round_them():
    values = intervals([[1, 4], [9, 16]])
    assert (np.maximum(np.sqrt(values), 2) @ np.array([1, 0.5]) == [3, 5]).all()
    with pytest.raises(TypeError):
        values.astype(float)
