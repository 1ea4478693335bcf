"""The compiled parts of a step on a mini-batch: the product W·A, and the update that uses it.

A is the mean of xxᵀ over the batch. data/batches.py chooses how it is drawn. In the products here, `rows` is
trial × row × rank, in the eigenbasis of Σ, and each trial has its own A.
"""

import math

import numpy as np

from ..arrays import Floats, Ints, Words
from .counting import chi_square
from .encodings import STEPS_PER_SIGN_ROW, expand
from .generators import State, Word, fill_with_normals, next_word, state_at, u64
from .interface import CHUNK_STEPS, BasinCheck, distance_of, record_distance
from .jit import inlined, kernel
from .linear import add_multiple, dot, gram_schmidt, matrix_product, row_products

# ---- Products


@kernel
def add_samples(
    product: Floats, rows: Floats, encoding: int, draws: Floats, count: int, table: Floats
) -> None:
    """Add rows·Σ xxᵀ to `product`, over the first `count` samples of each trial's draws."""
    samples = np.empty((CHUNK_STEPS, rows.shape[2]))
    for trial in range(len(rows)):
        for first in range(0, count, CHUNK_STEPS):
            chunk = samples[: count - first]
            expand(encoding, draws, trial, first, table, chunk)
            for n in range(len(chunk)):
                _add_point(product[trial], rows[trial], chunk[n], 1.0)


@kernel
def times_counted_points(rows: Floats, points: Floats, counts: Floats) -> Floats:
    """rows·Σ count·xxᵀ over the points x. `counts` is trial × point."""
    product = np.zeros(rows.shape)
    for trial in range(len(rows)):
        for n in range(len(points)):
            if counts[trial, n] > 0:
                _add_point(product[trial], rows[trial], points[n], counts[trial, n])
    return product


@kernel
def times_wishart(rows: Floats, n: float, states: Words) -> Floats:
    """rows·A, where A is the mean of ggᵀ over n standard normal vectors g.

    By Bartlett's decomposition, nA has the law of Σ ppᵀ over min(n, rank) points p. The j-th, counted from 0, has j
    zeros, then the root of a χ² number with n − j degrees, and then normal numbers.
    """
    rank = rows.shape[2]
    product = np.zeros(rows.shape)
    point = np.empty(rank)
    for trial in range(len(rows)):
        state = state_at(states, trial)
        for j in range(int(min(n, rank))):
            square, state = chi_square(state, n - j)
            for_normals, state = _new_generator(state)
            point[:j] = 0.0
            point[j] = math.sqrt(square)
            fill_with_normals(for_normals, point[j + 1 :])
            _add_point(product[trial], rows[trial], point, 1 / n)
    return product


@kernel
def times_sign_products(rows: Floats, n: int, states: Words) -> Floats:
    """rows·A, where A is the mean of ssᵀ over n vectors s of random signs.

    A coordinate's signs are bits, 64 to a word. An entry of A counts the bits in which two coordinates differ.
    """
    trials, count, rank = rows.shape
    words = (n - 1) // STEPS_PER_SIGN_ROW + 1
    unused_bits = u64(words * STEPS_PER_SIGN_ROW - n)
    bits = np.empty((rank, words), np.uint64)
    entries = np.empty(rank)
    product = rows.copy()  # the diagonal of A is 1
    for trial in range(trials):
        state = state_at(states, trial)
        for i in range(rank):
            for word in range(words):
                bits[i, word], state = next_word(state)
            bits[i, words - 1] >>= unused_bits
            for j in range(i):
                entries[j] = (n - 2 * _differing_bits(bits[i], bits[j])) / n
            for a in range(count):
                add_multiple(product[trial, a, :i], rows[trial, a, i], entries)
                product[trial, a, i] += dot(rows[trial, a, :i], entries)
    return product


@inlined
def _add_point(product: Floats, rows: Floats, point: Floats, weight: float) -> None:
    """product += weight·rows·xxᵀ, for the point x."""
    for a in range(len(rows)):
        add_multiple(product[a], weight * dot(rows[a], point), point)


@inlined
def _new_generator(state: State) -> tuple[State, State]:
    """The state of an independent generator, and the next state of this one."""
    a, state = next_word(state)
    b, state = next_word(state)
    c, state = next_word(state)
    counter, state = next_word(state)
    return (a, b, c, counter), state


@inlined
def _differing_bits(left: Words, right: Words) -> int:
    total = 0
    for word in range(len(left)):
        total += _ones(left[word] ^ right[word])
    return total


@inlined
def _ones(word: Word) -> int:
    """The bits that are set, summed in pairs, fours and bytes. The compiler makes one instruction of this."""
    word -= (word >> u64(1)) & u64(0x5555555555555555)
    word = (word & u64(0x3333333333333333)) + ((word >> u64(2)) & u64(0x3333333333333333))
    word = (word + (word >> u64(4))) & u64(0x0F0F0F0F0F0F0F0F)
    return np.int64((word * u64(0x0101010101010101)) >> u64(56))  # type: ignore[return-value]


# ---- The update


@kernel
def update(
    frames: Floats,
    moving: Ints,
    products: Floats,
    eta: float,
    projects: bool,
    eigenvectors: Floats,
    basin: BasinCheck,
) -> None:
    """One step of the `moving` trials, each with its W·A among the `products`, and their basin check.

    The step is W + ηWA, or if it `projects`, W + ηWA(I − WᵀW). Every operation combines whole rows, so a column of
    W that is tiny keeps its digits.
    """
    for place, trial in enumerate(moving):
        W = frames[trial]
        direction = products[place]
        if projects:
            in_span = matrix_product(row_products(direction, W), W)
            for a in range(len(W)):
                add_multiple(direction[a], -1.0, in_span[a])
        for a in range(len(W)):
            add_multiple(W[a], eta, direction[a])
        gram_schmidt(W)

        basin.clock[trial] += 1
        if basin.exit_step[trial] < 0:
            record_distance(basin, trial, distance_of(W.copy(), eigenvectors, basin.k))
