"""Multinomial counts and χ² numbers, exact for any size, from the generators of generators.py.

The usual tests of acceptance subtract numbers of the size of n, and so lose all their digits near n = 1e15. Those
here are the same tests, arranged so that the large terms cancel on paper. Counts are held as floats.
"""

import math

import numpy as np

from ..arrays import Floats, Words
from .generators import State, next_uniform, state_at
from .jit import inlined, kernel

# A binomial count with a smaller mean is drawn by inversion. Rejection is valid from here on.
REJECTION_FROM_MEAN = 10
# From here on, three terms of Stirling's series are exact to 1e-14.
SERIES_FROM = 32


@kernel
def multinomial(states: Words, n: float, chances: Floats, later_chances: Floats, counts: Floats) -> None:
    """Fill `counts` (trial × atom) with how often each atom is drawn among n, for n up to 2⁵³.

    `later_chances` holds, for each atom, the sum of the chances of those after it. Subtracting from 1 would lose a
    tiny one.
    """
    for trial in range(len(states)):
        state = state_at(states, trial)
        left = n
        for atom in range(len(chances)):
            this, later = chances[atom], later_chances[atom]
            count, state = _binomial(state, left, min(this, later) / (this + later))
            if this > later:
                count = left - count
            counts[trial, atom] = count
            left -= count


@inlined
def _binomial(state: State, n: float, p: float) -> tuple[float, State]:
    """The successes among n tries, for a chance p of at most ½."""
    if not n * p > 0:
        return 0.0, state
    if n * p < REJECTION_FROM_MEAN:
        return _binomial_by_inversion(state, n, p)
    return _binomial_by_rejection(state, n, p)


@inlined
def _binomial_by_inversion(state: State, n: float, p: float) -> tuple[float, State]:
    uniform, state = next_uniform(state)
    count = 0.0
    chance_of_count = math.exp(n * math.log1p(-p))
    chance_up_to_count = chance_of_count
    # Rounding may keep the sum under 1, so the search also ends where its terms add nothing.
    while chance_up_to_count <= uniform and count < n and chance_of_count > 1e-17:
        count += 1
        chance_of_count *= (n - count + 1) / count * p / (1 - p)
        chance_up_to_count += chance_of_count
    return count, state


@inlined
def _binomial_by_rejection(state: State, n: float, p: float) -> tuple[float, State]:
    """Hörmann's transformed rejection (BTRS, 1993), with his constants and his letters."""
    deviation = math.sqrt(n * p * (1 - p))
    b = 1.15 + 2.53 * deviation
    a = -0.0873 + 0.0248 * b + 0.01 * p
    alpha = (2.83 + 5.1 / b) * deviation
    surely_accepted = 0.92 - 4.2 / b
    mode = np.floor((n + 1) * p)
    centre = n * p - mode + 0.5

    while True:
        u, state = next_uniform(state)
        v, state = next_uniform(state)
        u -= 0.5
        from_edge = 0.5 - abs(u)
        offset = (2 * a / from_edge + b) * u + centre
        if not -mode <= offset < n - mode + 1:
            continue
        offset = np.floor(offset)
        if from_edge >= 0.07 and v <= surely_accepted:
            return mode + offset, state
        # The logarithm of the chance of this count over that of the mode.
        log_ratio = (
            offset * math.log(p * (n - mode + 1) / ((1 - p) * (mode + 1)))
            - _log_factorial_ratio(mode, offset)
            - _log_factorial_ratio(n - mode, -offset)
        )
        if math.log(v * alpha / (a / from_edge**2 + b)) <= log_ratio:
            return mode + offset, state


@inlined
def _log_factorial_ratio(x: float, j: float) -> float:
    """ln((x + j)!/x!) − j·ln(x + 1), with an error of about j·1e-16."""
    return (x + j + 0.5) * math.log1p(j / (x + 1)) - j + _stirling_error(x + j) - _stirling_error(x)


@inlined
def _stirling_error(x: float) -> float:
    """What Stirling's formula leaves out of ln x! = ln Γ(x + 1)."""
    z = x + 1
    if x < SERIES_FROM:
        return math.lgamma(z) - ((z - 0.5) * math.log(z) - z + 0.5 * math.log(2 * math.pi))
    return (1 / 12 - (1 / 360 - 1 / (1260 * z * z)) / (z * z)) / z


@inlined
def chi_square(state: State, degrees: float) -> tuple[float, State]:
    """A χ² number, by Marsaglia and Tsang's rejection (2000) for the gamma law of half the degrees."""
    if degrees == 1:
        normal, state = _next_normal(state)
        return normal * normal, state
    d = degrees / 2 - 1 / 3
    while True:
        normal, state = _next_normal(state)
        uniform, state = next_uniform(state)
        y = normal / (3 * math.sqrt(d))
        # Their test is ln u < x²/2 + d(1 − v + ln v) with v = (1 + y)³. Its terms up to y³ cancel.
        if y > -1 and math.log(uniform) < 3 * d * _log1p_after_three_terms(y):
            return 2 * d * (1 + y) ** 3, state


@inlined
def _log1p_after_three_terms(y: float) -> float:
    """ln(1 + y) − y + y²/2 − y³/3."""
    if abs(y) < 1e-3:
        return y**4 * (-1 / 4 + y * (1 / 5 - y / 6))
    return math.log1p(y) - y + y**2 / 2 - y**3 / 3


@inlined
def _next_normal(state: State) -> tuple[float, State]:
    """One standard normal number, by Box and Muller's formula."""
    for_radius, state = next_uniform(state)
    for_angle, state = next_uniform(state)
    return math.sqrt(-2 * math.log1p(-for_radius)) * math.cos(2 * math.pi * for_angle), state
