"""NumPy's random generators, compiled for a block of trials at a time. They give exactly NumPy's bits.

A call into NumPy costs microseconds for each trial, holds the GIL, and makes an indirect call for each
number. Here a generator's state stays in registers. The methods are Philox4x64-10 (Salmon et al.), SFC64
(Doty-Humphrey), the ziggurat (Marsaglia and Tsang) and Lemire's bounded integers, with NumPy's choices of
bits and tables. The tests compare every function with NumPy.

`philox` turns a key and each trial's number into the state of that trial's own SFC64, which is four 64-bit
words. `states` has a row of them for each trial. The other kernels draw from those states, and leave them as
they were.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numba.np.random._constants import fi_double as HEIGHTS
from numba.np.random._constants import ki_double as INNER_EDGES
from numba.np.random._constants import wi_double as WIDTHS
from numba.np.random._constants import ziggurat_nor_inv_r as OVER_TAIL_START
from numba.np.random._constants import ziggurat_nor_r as TAIL_START

from ..arrays import Floats, Ints, Words
from .jit import inlined, kernel

# Numba turns a mix of signed and unsigned words into floats, so every constant is made unsigned. An unsigned
# index also spares numba's test for a negative one.
u64 = np.uint64
Word = Any
State = tuple[Word, Word, Word, Word]  # of an SFC64: its three mixed words, and its counter

HALF_BITS = u64(32)
LOW_HALF = u64(2**32 - 1)

PHILOX_ROUNDS = 10
PHILOX_FACTORS = u64(0xD2E7470EE14C6C93), u64(0xCA5A826395121157)
PHILOX_KEY_STEPS = u64(0x9E3779B97F4A7C15), u64(0xBB67AE8584CAA73B)

# The ziggurat cuts a word into, from its lowest bit: 8 bits for the layer, 1 for the sign and 52 for the size.
LAYER_MASK = u64(2**8 - 1)
LAYER_AND_SIGN_MASK = u64(2**9 - 1)
SIZE_SHIFT = u64(9)
SIZE_MASK = u64(2**52 - 1)
# For a draw from the tail, NumPy takes the sign from this bit of the size.
TAIL_SIGN_MASK = u64(2**8)
# Indexed by the layer and the sign together, since a branch on the sign would be mispredicted half the time.
SIGNED_WIDTHS = np.concatenate([WIDTHS, -WIDTHS])

# `np.einsum` may sum a longer row in pieces, and so in another order than `_squared_length`.
EINSUM_BUFFER = 8192


# Philox, which gives each trial its state.


@kernel
def philox(key: Words, segment: int, ids: Ints, states: Words) -> None:
    """Write into `states`, for each id, the first four words of Philox after the counter (0, 0, segment, id)."""
    factor_a, factor_c = PHILOX_FACTORS
    for trial in range(len(ids)):
        # NumPy advances the counter before it draws.
        a, b, c, d = u64(1), u64(0), u64(segment), u64(ids[trial])
        key_0, key_1 = key[0], key[1]
        for _ in range(PHILOX_ROUNDS):
            a, b, c, d = (
                _high_word(factor_c, c) ^ b ^ key_0,
                factor_c * c,
                _high_word(factor_a, a) ^ d ^ key_1,
                factor_a * a,
            )
            key_0 += PHILOX_KEY_STEPS[0]
            key_1 += PHILOX_KEY_STEPS[1]
        states[trial, 0] = a
        states[trial, 1] = b
        states[trial, 2] = c
        states[trial, 3] = d


@inlined
def _high_word(a: Word, b: Word) -> Word:
    """The upper 64 bits of the 128-bit product a·b, by long multiplication of 32-bit halves."""
    a_high, a_low = a >> HALF_BITS, a & LOW_HALF
    b_high, b_low = b >> HALF_BITS, b & LOW_HALF
    middle = a_high * b_low + ((a_low * b_low) >> HALF_BITS)
    carry = a_low * b_high + (middle & LOW_HALF)
    return a_high * b_high + (middle >> HALF_BITS) + (carry >> HALF_BITS)


def as_numpy_generators(states: Words) -> Iterator[np.random.Generator]:
    """NumPy's generator at each of the states in turn. It is one object, so use it up before taking the next."""
    rng = np.random.Generator(np.random.SFC64(0))
    template = dict(rng.bit_generator.state)
    for state in states:
        rng.bit_generator.state = template | {"state": {"state": state}}
        yield rng


# SFC64. Each function returns the next state beside its draw, so that the state never goes to memory.


@inlined
def state_at(states: Words, trial: int) -> State:
    return states[trial, 0], states[trial, 1], states[trial, 2], states[trial, 3]


@inlined
def next_word(state: State) -> tuple[Word, State]:
    """One step of SFC64. The shifts and the rotation by 24 bits are part of its definition."""
    a, b, c, counter = state
    word = a + b + counter
    next_a = b ^ (b >> u64(11))
    next_b = c + (c << u64(3))
    rotated_c = (c << u64(24)) | (c >> u64(40))
    return word, (next_a, next_b, rotated_c + word, counter + u64(1))


@inlined
def next_uniform(state: State) -> tuple[float, State]:
    """A uniform number in [0, 1), from the upper 53 bits of a word."""
    word, state = next_word(state)
    upper_bits = np.int64(word >> u64(11))
    return float(upper_bits) * 2.0**-53, state


@kernel
def raw_words(states: Words, words: Words) -> None:
    """Fill `words` (trial × word) as `bit_generator.random_raw` would."""
    for trial in range(len(states)):
        state = state_at(states, trial)
        for n in range(words.shape[1]):
            word, state = next_word(state)
            words[trial, n] = word


@kernel
def signed_uniforms(states: Words, draws: Floats) -> None:
    """Fill `draws` (trial × step × 1) as `uniform(-1, 1)` would."""
    for trial in range(len(states)):
        state = state_at(states, trial)
        for n in range(draws.shape[1]):
            uniform, state = next_uniform(state)
            draws[trial, n, 0] = 2 * uniform - 1


@kernel
def row_numbers(states: Words, count: int, draws: Floats) -> None:
    """Fill `draws` (trial × step × 1) as `integers(count)` would, for a count under 2³².

    Lemire's method multiplies 32 random bits by `count`, and takes the upper half of the product. It rejects the
    few products that would make some results likelier than others. A word serves twice, its low half first.
    """
    rejected_under = u64(2**32 % count)
    for trial in range(len(states)):
        state = state_at(states, trial)
        n = 0
        while n < draws.shape[1]:
            word, state = next_word(state)
            for half in (word & LOW_HALF, word >> HALF_BITS):
                product = half * u64(count)
                if (product & LOW_HALF) >= rejected_under and n < draws.shape[1]:
                    draws[trial, n, 0] = np.int64(product >> HALF_BITS)
                    n += 1


# Normal numbers.


@kernel
def normals(states: Words, scales: Floats, on_sphere: bool, draws: Floats) -> None:
    """Fill `draws` (trial × step × coordinate) as `standard_normal` would, and multiply each sample by `scales`.

    With `on_sphere`, each sample is first brought to the length √rank.
    """
    _, steps, rank = draws.shape
    # A sample may be too short to fill a vector. So the scales are repeated, and one loop applies them to all of
    # a trial's draws.
    repeated_scales = np.empty(steps * rank)
    for n in range(steps):
        for j in range(rank):
            repeated_scales[n * rank + j] = scales[j]

    for trial in range(len(states)):
        flat = draws[trial].reshape(-1)
        fill_with_normals(state_at(states, trial), flat)
        if on_sphere:
            for n in range(steps):
                factor = math.sqrt(rank / _squared_length(draws, trial, n))
                for j in range(rank):
                    draws[trial, n, j] *= factor
        for n in range(len(flat)):
            flat[n] *= repeated_scales[n]


@inlined
def fill_with_normals(state: State, values: Floats) -> None:
    """Fill `values` by the ziggurat, which covers the normal density with 256 horizontal layers of equal area.

    A word picks a layer and a point x along it. The inner part of a layer lies wholly under the density, so an x
    there is accepted at once. Beyond the inner part, layer 0 stands for the tail, and any other layer needs a
    random height to tell whether the point is under the density. values[n] is accepted by advancing n.
    """
    n = u64(0)
    one = u64(1)
    while True:
        # Nearly all draws are accepted in this loop. It calls nothing, so its variables stay in registers.
        while True:
            if n == u64(len(values)):
                return
            word, state = next_word(state)
            layer = word & LAYER_MASK
            size = (word >> SIZE_SHIFT) & SIZE_MASK
            x = float(np.int64(size)) * SIGNED_WIDTHS[word & LAYER_AND_SIGN_MASK]
            values[n] = x
            if size >= INNER_EDGES[layer]:
                break
            n += one

        if layer:
            fraction, state = next_uniform(state)
            height = (HEIGHTS[layer - one] - HEIGHTS[layer]) * fraction + HEIGHTS[layer]
            if height < math.exp(-0.5 * x * x):
                n += one
        else:
            tail, state = _next_from_tail(state)
            values[n] = -tail if size & TAIL_SIGN_MASK else tail
            n += one


@inlined
def _next_from_tail(state: State) -> tuple[float, State]:
    """A normal number given that it is above TAIL_START, by Marsaglia's rejection from an exponential law."""
    while True:
        for_proposal, state = next_uniform(state)
        for_test, state = next_uniform(state)
        excess = -OVER_TAIL_START * math.log1p(-for_proposal)
        if -2 * math.log1p(-for_test) > excess * excess:
            return TAIL_START + excess, state


@inlined
def _squared_length(draws: Floats, trial: int, n: int) -> float:
    """‖draws[trial, n]‖², summed in the order of `np.einsum` on x86-64: a seed's samples depend on that order.

    NumPy sums the even and the odd coordinates apart. It takes them in blocks of eight, each from its last pair
    to its first, and then takes the rest in order.
    """
    even = odd = 0.0
    rank = draws.shape[2]
    end_of_blocks = rank - rank % 8
    for block in range(0, end_of_blocks, 8):
        for j in (block + 6, block + 4, block + 2, block):
            even += draws[trial, n, u64(j)] ** 2
            odd += draws[trial, n, u64(j + 1)] ** 2
    for j in range(end_of_blocks, rank, 2):
        even += draws[trial, n, u64(j)] ** 2
        if j + 1 < rank:
            odd += draws[trial, n, u64(j + 1)] ** 2
    return even + odd
