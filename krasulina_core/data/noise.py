"""The noise of many samples at once: N = Σ (xxᵀ − Σ) over n samples, at a cost that does not grow with n.

For every law, the N that is drawn here has exactly the mean, which is 0, and the covariance of that sum. Its higher
moments are an approximation. Only the product of the iterate's rows W with N is ever formed. Leaps and large
mini-batches both use it.

    signs, gaussian, sphere    independent normal entries
    spikes, atoms, a data set  a Poisson count for each atom, which keeps the skew that a rare atom brings
    a user's sampler           fresh samples, enough for their sum to be nearly normal, scaled up to n

A rule may count a sample for a little more than xxᵀ, as (1 + gain·‖Wx‖²)xxᵀ. That adds n·gain·E ‖Wx‖²xxᵀ to N, which
can push an iterate that is at the solution. It cannot under the four built-in laws, where the signs of the
coordinates are independent, and so it is added only for the others.
"""

import math
from collections.abc import Iterator

import numpy as np
from scipy import special

from ..arrays import Floats, Words
from ..kernels import generators, leaping
from .atoms import Atoms
from .dataset import DataSet
from .laws import Gaussian, Law, Signs, Sphere, Spikes
from .sampler import SampledLaw

# Normal entries are all drawn in the first k rows and columns of N, and in at least this many.
FEWEST_FULLY_DRAWN = 4
# Of the block that remains, only this many diagonals are drawn, if it has over twice as many.
BANDS = 4
# A sampler's noise is drawn from enough samples for this many to carry it. Its excess kurtosis is then about 1/50.
CARRYING_FRESH_SAMPLES = 50
# Trials are taken so few at a time that their arrays hold this many numbers. Larger arrays are slower to allocate.
ENTRIES_AT_ONCE = 2**15


def times_noise(law: Law, rows: Floats, n: float, states: Words, gain: float = 0.0) -> Floats:
    """rows·N for each trial. `rows` is trial × row × rank, and `states` has each trial's random generator."""
    product = np.empty(rows.shape)
    for some in in_groups(len(rows), _entries_held(law, rows.shape[1]), ENTRIES_AT_ONCE):
        product[some] = _times_noise(law, rows[some], n, states[some], gain)
    return product


def in_groups(trials: int, entries_each: int, most_entries: int) -> Iterator[slice]:
    """The trials in groups that hold at most so many numbers, or singly if one alone holds more."""
    at_once = max(1, most_entries // entries_each)
    for first in range(0, trials, at_once):
        yield slice(first, first + at_once)


def _times_noise(law: Law, rows: Floats, n: float, states: Words, gain: float) -> Floats:
    if isinstance(law, Signs | Gaussian | Sphere):
        return math.sqrt(n) * by_normal_entries(law, rows, states, fully_drawn(law))
    if isinstance(law, Spikes):
        return _by_counts_on_axes(law, rows, n, states)
    if isinstance(law, SampledLaw):
        return by_fresh_samples(law, rows, n, states, fresh_samples(law, law.rarest_chance), gain)
    points, means = law.counted_points(n)
    return _by_weights(law, rows, points, _excess_counts(states, means), gain * means)


def _entries_held(law: Law, rows: int) -> int:
    """About how many numbers are held at once for each trial."""
    if isinstance(law, Atoms | DataSet):
        return rows * int(law.points_to_count)
    return (rows + BANDS) * law.spectrum.rank


def _normals(states: Words, count: int) -> Floats:
    """So many standard normal numbers for each trial."""
    draws = np.empty((len(states), 1, count))
    on_sphere = False
    generators.normals(states, np.ones(count), on_sphere, draws)
    return draws[:, 0]


# ---- Normal entries


def fully_drawn(law: Law) -> int:
    """How many of the first rows of N have all their normal entries drawn."""
    rank = law.spectrum.rank
    head = max(law.spectrum.k, FEWEST_FULLY_DRAWN)
    return head if rank - head > 2 * BANDS else rank


def by_normal_entries(law: Signs | Gaussian | Sphere, rows: Floats, states: Words, head: int) -> Floats:
    """rows·N for n = 1. N is Λ^½ G Λ^½, where G is the noise of the same law with Σ = I.

    Drawing all of G would cost rank² numbers. Its block beyond the first `head` rows and columns only mixes the error
    among the unwanted directions. So a few of that block's diagonals are drawn, at random places, and are scaled up
    so that each entry has its right variance.
    """
    trials, _, rank = rows.shape
    tail = rank - head
    bands = BANDS if tail else 0
    sizes = [head * rank, bands * tail, bands, rank]
    draws = _normals(states, sum(sizes))
    in_full, in_bands, for_offsets, for_diagonal = np.split(draws, np.cumsum(sizes[:-1]), axis=1)

    # Each offset from 1 to tail − 1 is as likely, and two of them hold any one entry.
    offsets = np.minimum(1 + np.floor(special.ndtr(for_offsets) * (tail - 1)), tail - 1)
    band_scale = math.sqrt((tail - 1) / (2 * bands)) if bands else 0.0

    deviations = np.sqrt(law.spectrum.eigenvalues)
    scaled_rows = rows * deviations
    product = leaping.times_symmetric(
        scaled_rows,
        np.ascontiguousarray(in_full).reshape(trials, head, rank),
        band_scale * in_bands.reshape(trials, bands, tail),
        offsets,
    )

    # For signs the diagonal of xxᵀ is constant.
    if isinstance(law, Gaussian):
        product += scaled_rows * (math.sqrt(2) * for_diagonal[:, None])
    if isinstance(law, Sphere):
        # The length of a point on the sphere is fixed, so G has no trace, and less variance than for normal samples.
        traceless = for_diagonal - for_diagonal.mean(axis=1, keepdims=True)
        product += scaled_rows * (math.sqrt(2) * traceless[:, None])
        product *= math.sqrt(rank / (rank + 2))
    product *= deviations
    return product


# ---- Weighted points


def _excess_counts(states: Words, means: Floats) -> Floats:
    """For each trial and atom, how many more times than its mean the atom is drawn."""
    counts = _normals(states, len(means))
    leaping.into_excess_counts(counts, means)
    return counts


def _by_weights(law: Law, rows: Floats, points: Floats, weights: Floats, gains: Floats | float) -> Floats:
    """rows·Σ [w(xxᵀ − Σ) + g‖Wx‖²xxᵀ] over the points x, with each trial's own `weights` w, and the `gains` g.

    Subtracting Σ from every term makes up for the counts being independent, where true ones would sum to n.
    """
    projections = rows @ points.mT
    squared_norms = np.einsum("tij,tij->tj", projections, projections)
    projections *= (weights + gains * squared_norms)[:, None]
    total_weights = weights.sum(axis=1)[:, None, None]
    return np.asarray(projections @ points - total_weights * rows * law.spectrum.eigenvalues)


def _by_counts_on_axes(law: Spikes, rows: Floats, n: float, states: Words) -> Floats:
    """As `_by_weights`, for atoms on the axes, which make N diagonal."""
    eigenvalues = law.spectrum.eigenvalues
    weights = _excess_counts(states, n * eigenvalues / law.b)
    diagonal = law.b * weights - weights.sum(axis=1, keepdims=True) * eigenvalues
    return np.asarray(rows * diagonal[:, None])


def fresh_samples(law: SampledLaw, share: float) -> int:
    """How many samples stand for one draw of noise that this share of them carries. They are whole calls."""
    calls = math.ceil(CARRYING_FRESH_SAMPLES / (share * law.segment_steps))
    return calls * law.segment_steps


def by_fresh_samples(
    law: SampledLaw, rows: Floats, n: float, states: Words, count: int, gain: float = 0.0
) -> Floats:
    """For a law that is known only by its samples. Random signs take away the skew of so few of them."""
    product = np.empty_like(rows)
    for trial, rng in enumerate(generators.as_numpy_generators(states)):
        points = law.sample(rng, count)
        weights = math.sqrt(n / count) * np.sign(rng.standard_normal((1, count)))
        product[trial] = _by_weights(law, rows[trial, None], points, weights, gain * n / count)[0]
    return product
