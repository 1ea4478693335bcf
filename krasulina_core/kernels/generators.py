"""NumPy's random generators, compiled for a block of trials at a time. They give NumPy's very bits.

A call into NumPy costs microseconds for each trial, holds the GIL, and makes an indirect call for each
number. Here a generator's state stays in registers. The methods are Philox4x64-10 (Salmon et al.), SFC64
(Doty-Humphrey), the ziggurat (Marsaglia and Tsang) and Lemire's bounded integers, with NumPy's choices of
bits and tables. The tests compare every function with NumPy.

`states` has a row of four words for each trial: the state of its SFC64.
"""

import math
from typing import Any

import numpy as np
from numba.np.random._constants import fi_double as HEIGHTS
from numba.np.random._constants import ki_double as INNER_EDGES
from numba.np.random._constants import wi_double as WIDTHS
from numba.np.random._constants import ziggurat_nor_inv_r as OVER_TAIL_START
from numba.np.random._constants import ziggurat_nor_r as TAIL_START

from ..arrays import Floats, Ints, Words
from .jit import inlined, kernel

# Numba turns a mix of signed and unsigned words into floats, so every constant is made unsigned.
u64 = np.uint64
Word = Any
State = tuple[Word, Word, Word, Word]

LOW_HALF, HALF = u64(2**32 - 1), u64(32)
PHILOX_FACTORS = u64(0xD2E7470EE14C6C93), u64(0xCA5A826395121157)
PHILOX_KEY_STEPS = u64(0x9E3779B97F4A7C15), u64(0xBB67AE8584CAA73B)
# Indexed by a draw's lowest nine bits, its layer and its sign: a branch on the sign would be mispredicted.
SIGNED_WIDTHS = np.concatenate([WIDTHS, -WIDTHS])
# `np.einsum` may sum a longer row in pieces, and so in another order than `_squared_length`.
EINSUM_BUFFER = 8192


@inlined
def _high_word(a: Word, b: Word) -> Word:
    """Of the 128-bit product."""
    middle = (a >> HALF) * (b & LOW_HALF) + ((a & LOW_HALF) * (b & LOW_HALF) >> HALF)
    carry = (a & LOW_HALF) * (b >> HALF) + (middle & LOW_HALF)
    return (a >> HALF) * (b >> HALF) + (middle >> HALF) + (carry >> HALF)


@kernel
def philox(key: Words, segment: int, ids: Ints, states: Words) -> None:
    """The first four words of Philox after the counter (0, 0, segment, id), for each id."""
    first, second = PHILOX_FACTORS
    for trial in range(len(ids)):
        a, b, c, d, low, high = u64(1), u64(0), u64(segment), u64(ids[trial]), key[0], key[1]
        for _ in range(10):
            a, b, c, d = (
                _high_word(second, c) ^ b ^ low,
                second * c,
                _high_word(first, a) ^ d ^ high,
                first * a,
            )
            low, high = low + PHILOX_KEY_STEPS[0], high + PHILOX_KEY_STEPS[1]
        states[trial, 0], states[trial, 1], states[trial, 2], states[trial, 3] = a, b, c, d


@inlined
def _state(states: Words, trial: int) -> State:
    return states[trial, 0], states[trial, 1], states[trial, 2], states[trial, 3]


@inlined
def _word(state: State) -> tuple[Word, State]:
    a, b, c, counter = state
    word = a + b + counter
    return word, (
        b ^ (b >> u64(11)),
        c + (c << u64(3)),
        (c << u64(24) | c >> u64(40)) + word,
        counter + u64(1),
    )


@inlined
def _uniform(state: State) -> tuple[float, State]:
    word, state = _word(state)
    return float(np.int64(word >> u64(11))) * 2.0**-53, state


@inlined
def _fill_with_normals(state: State, values: Floats) -> None:
    n, one = u64(0), u64(1)
    while True:
        # Nearly all draws end in this loop. It calls nothing, so its variables stay in registers.
        while True:
            if n == u64(len(values)):
                return
            word, state = _word(state)
            layer, size = word & u64(255), word >> u64(9) & u64(2**52 - 1)
            values[n] = x = float(np.int64(size)) * SIGNED_WIDTHS[word & u64(511)]
            if size >= INNER_EDGES[layer]:
                break
            n += one
        if layer:
            height, state = _uniform(state)
            if (HEIGHTS[layer - one] - HEIGHTS[layer]) * height + HEIGHTS[layer] < math.exp(-0.5 * x * x):
                n += one
        else:
            tail, state = _tail(state)
            values[n] = -tail if size & u64(256) else tail
            n += one


@inlined
def _tail(state: State) -> tuple[float, State]:
    while True:
        first, state = _uniform(state)
        second, state = _uniform(state)
        beyond = -OVER_TAIL_START * math.log1p(-first)
        if -2 * math.log1p(-second) > beyond * beyond:
            return TAIL_START + beyond, state


@kernel
def raw_words(states: Words, words: Words) -> None:
    """`bit_generator.random_raw`, into a row of `words` for each trial."""
    for trial in range(len(states)):
        state = _state(states, trial)
        for n in range(words.shape[1]):
            words[trial, n], state = _word(state)


@kernel
def signed_uniforms(states: Words, draws: Floats) -> None:
    """`uniform(-1, 1)`, into trial × step × 1."""
    for trial in range(len(states)):
        state = _state(states, trial)
        for n in range(draws.shape[1]):
            value, state = _uniform(state)
            draws[trial, n, 0] = 2 * value - 1


@kernel
def row_numbers(states: Words, count: int, draws: Floats) -> None:
    """`integers(count)` for a count under 2³², into trial × step × 1. A word serves twice, its low half first."""
    rejected_under = u64(2**32 % count)
    for trial in range(len(states)):
        state, n = _state(states, trial), 0
        while n < draws.shape[1]:
            word, state = _word(state)
            for half in (word & LOW_HALF, word >> HALF):
                product = half * u64(count)
                if product & LOW_HALF >= rejected_under and n < draws.shape[1]:
                    draws[trial, n, 0] = np.int64(product >> HALF)
                    n += 1


@inlined
def _squared_length(draws: Floats, trial: int, n: int) -> float:
    """Summed in the order of `np.einsum` on x86-64, since the last bit of a seed's samples depends on it."""
    even = odd = 0.0
    rank = draws.shape[2]
    whole = rank - rank % 8
    for block in range(0, whole, 8):
        for j in (block + 6, block + 4, block + 2, block):
            even += draws[trial, n, u64(j)] ** 2
            odd += draws[trial, n, u64(j + 1)] ** 2
    for j in range(whole, rank, 2):
        even += draws[trial, n, u64(j)] ** 2
        if j + 1 < rank:
            odd += draws[trial, n, u64(j + 1)] ** 2
    return even + odd


@kernel
def normals(states: Words, scales: Floats, on_sphere: bool, draws: Floats) -> None:
    """`standard_normal`, into trial × step × coordinate, and then times `scales`.

    With `on_sphere`, each sample is first brought to the length √rank.
    """
    _, steps, rank = draws.shape
    # Rows may be short, so the scales are repeated and applied to all of a trial's draws in one loop.
    repeated = np.empty(steps * rank)
    for n in range(steps):
        for j in range(rank):
            repeated[n * rank + j] = scales[j]
    for trial in range(len(states)):
        flat = draws[trial].reshape(-1)
        _fill_with_normals(_state(states, trial), flat)
        for n in range(steps if on_sphere else 0):
            factor = math.sqrt(rank / _squared_length(draws, trial, n))
            for j in range(rank):
                draws[trial, n, j] *= factor
        for n in range(len(flat)):
            flat[n] *= repeated[n]
