"""Mini-batches: A, the mean of xxᵀ over n samples, at a cost that stops growing with n.

`way_to_draw` chooses among these. All but the last give A its exact law.

    NoNoise         n = ∞                                A is Σ
    Wishart         gaussian                             Bartlett's decomposition
    CountsOnAxes    spikes                               a multinomial count for each axis
    Counts          atoms, a data set, signs of low rank a multinomial count for each atom
    SignProducts    other signs                          the samples, 64 to a word
    Samples         any law, while n is small            the samples
    GaussianNoise   any law, once n is large             Σ plus noise with the right covariance, from noise.py

A is never formed unless a rule asks for it. Each way gives the product of some rows with A.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Words
from ..kernels import batching, counting, generators
from ..kernels.encodings import STEPS_PER_SIGN_ROW
from . import noise
from .laws import CountedPoints, Gaussian, Law, Signs, Sphere, Spikes
from .sampler import SampledLaw

# Up to here a float holds every count.
LARGEST_COUNTED = 2**53
# Signs are counted at any batch while they have at most so many atoms, which is up to rank 7. With more,
# counts would cost many times as much as the batches of 1e4 samples that are drawn as bits.
MOST_SIGN_ATOMS = 64
# Drawing an atom's count costs as much as comparing this many pairs of words of signs.
WORDS_PER_COUNT = 100
# And about as much as this many samples of a finite law.
SAMPLES_PER_COUNT = 2

# ---- Limits that keep the error of Gaussian noise under its allowance. benchmarks/batch_error.py measures it there.

# The samples for each coordinate. The third moments that are left out change a mean by a share of about rank/n.
SAMPLES_PER_COORDINATE = 800
# The samples that carry the noise, where their sum may lie on a lattice. That moves a quartile by up to 6.3/√n.
CARRYING_SAMPLES = 400_000

# Trials are taken so few at a time, and samples are drawn so few at a time, that they hold this many numbers.
ENTRIES_AT_ONCE = 2**16


@dataclass(frozen=True, eq=False)
class Way(ABC):
    """A way to draw A for batches of n samples from a law."""

    law: Law
    n: float

    def times(self, rows: Floats, states: Words) -> Floats:
        """rows·A for each trial. `rows` is trial × row × rank, and `states` has each trial's random generator."""
        product = np.empty(rows.shape)
        for some in noise.in_groups(len(rows), self.entries_held(rows.shape[1]), ENTRIES_AT_ONCE):
            product[some] = self._times(np.ascontiguousarray(rows[some]), states[some])
        return product

    @abstractmethod
    def _times(self, rows: Floats, states: Words) -> Floats:
        """`times`, for trials that are few enough."""

    def entries_held(self, rows: int) -> int:
        """About how many numbers are held at once for each trial."""
        return rows * self.law.spectrum.rank

    @cached_property
    def _deviations(self) -> Floats:
        return np.sqrt(self.law.spectrum.eigenvalues)


class NoNoise(Way):
    def _times(self, rows: Floats, states: Words) -> Floats:
        return rows * self.law.spectrum.eigenvalues


class Wishart(Way):
    def _times(self, rows: Floats, states: Words) -> Floats:
        return batching.times_wishart(rows * self._deviations, self.n, states) * self._deviations


class SignProducts(Way):
    def _times(self, rows: Floats, states: Words) -> Floats:
        return batching.times_sign_products(rows * self._deviations, int(self.n), states) * self._deviations

    def entries_held(self, rows: int) -> int:
        return (rows + math.ceil(self.n / STEPS_PER_SIGN_ROW)) * self.law.spectrum.rank


class Samples(Way):
    def _times(self, rows: Floats, states: Words) -> Floats:
        law = self.law
        product = np.zeros(rows.shape)
        for first in range(0, int(self.n), self._part):
            count = min(self._part, int(self.n) - first)
            for_this_part, states = _two_generators(states)
            draws = law.draw_block(for_this_part, count)
            batching.add_samples(product, rows, law.encoding, draws, count, law.table)
        return product / self.n

    @property
    def _part(self) -> int:
        """The samples that are drawn at once: whole segments, since a user's sampler gives no fewer."""
        return 4 * self.law.segment_steps

    def entries_held(self, rows: int) -> int:
        return int(rows + min(self.n, self._part)) * self.law.spectrum.rank


def _two_generators(states: Words) -> tuple[Words, Words]:
    """For each trial, the states of two independent generators."""
    words = np.empty((len(states), 2 * states.shape[1]), np.uint64)
    generators.raw_words(states, words)
    first, second = words[:, : states.shape[1]], words[:, states.shape[1] :]
    return first.copy(), second.copy()


class Counts(Way):
    def _times(self, rows: Floats, states: Words) -> Floats:
        return batching.times_counted_points(rows, self._of_one_sample.points, self._counts(states)) / self.n

    def entries_held(self, rows: int) -> int:
        return super().entries_held(rows) + len(self._chances)

    @cached_property
    def _of_one_sample(self) -> CountedPoints:
        return self.law.counted_points(1)

    @property
    def _chances(self) -> Floats:
        return self._of_one_sample.mean_counts

    @cached_property
    def _later_chances(self) -> Floats:
        """For each point, the chance of all the points after it."""
        from_each_on = np.cumsum(self._chances[::-1])[::-1]
        return np.append(from_each_on[1:], 0.0)

    def _counts(self, states: Words) -> Floats:
        counts = np.empty((len(states), len(self._chances)))
        counting.multinomial(states, self.n, self._chances, self._later_chances, counts)
        return counts


class CountsOnAxes(Counts):
    def _times(self, rows: Floats, states: Words) -> Floats:
        diagonal = self._counts(states) * (self.law.b / self.n)
        return rows * diagonal[:, None]

    @cached_property
    def _chances(self) -> Floats:
        return self.law.spectrum.eigenvalues / self.law.b


class GaussianNoise(Way):
    """An approximation. Σ and the noise are multiplied apart, so that noise far under 1e-16 keeps its digits."""

    def _times(self, rows: Floats, states: Words) -> Floats:
        law = self.law
        if isinstance(law, Signs | Sphere):
            # Leaps draw only some of the entries. One step on a batch may be long, so here all are drawn.
            summed = math.sqrt(self.n) * noise.by_normal_entries(law, rows, states, law.spectrum.rank)
        elif isinstance(law, SampledLaw):
            samples = noise.fresh_samples(law, law.carrying_share)
            summed = noise.by_fresh_samples(law, rows, self.n, states, samples)
        else:
            summed = noise.times_noise(law, rows, self.n, states)
        return rows * law.spectrum.eigenvalues + summed / self.n

    def entries_held(self, rows: int) -> int:
        rank = self.law.spectrum.rank
        return (rows + rank) * rank if isinstance(self.law, Signs | Sphere) else rows * rank


def way_to_draw(law: Law, n: float) -> Way:
    """The way to draw batches of n samples: an exact one, unless its cost would go on growing with n."""
    n = float(n)
    if n == math.inf:
        return NoNoise(law, n)
    if n > largest_exact(law):
        return GaussianNoise(law, n)
    return exact_way(law, n)


def exact_way(law: Law, n: float) -> Way:
    """The cheapest way that gives A its exact law."""
    if isinstance(law, Gaussian):
        return Wishart(law, n)
    if isinstance(law, Spikes):
        return CountsOnAxes(law, n)
    if isinstance(law, Signs):
        pairs_of_words = law.spectrum.rank**2 / 2 * math.ceil(n / STEPS_PER_SIGN_ROW)
        if pairs_of_words > WORDS_PER_COUNT * law.points_to_count:
            return Counts(law, n)
        # Comparing all pairs of coordinates pays only if a batch has about as many samples as there are coordinates.
        return SignProducts(law, n) if n >= law.spectrum.rank else Samples(law, n)
    return Counts(law, n) if n > SAMPLES_PER_COUNT * law.points_to_count else Samples(law, n)


def largest_exact(law: Law) -> float:
    """The largest batch that is drawn exactly. A larger one gets Gaussian noise."""
    for_the_rank = SAMPLES_PER_COORDINATE * law.spectrum.rank
    if isinstance(law, Gaussian):
        return math.inf
    if isinstance(law, Sphere):
        return for_the_rank
    if isinstance(law, Signs) and law.atom_count > MOST_SIGN_ATOMS:
        return max(for_the_rank, CARRYING_SAMPLES)
    if isinstance(law, SampledLaw):
        share = law.carrying_share
        return math.ceil(max(for_the_rank, CARRYING_SAMPLES) / share) if share else math.inf
    return LARGEST_COUNTED


class Batches(NamedTuple):
    """The batch of one step, for each of some trials. Everything here is in the coordinates of the run."""

    way: Way
    states: Words  # each trial's random generator
    eigenvectors: Floats  # as in `StepInputs`: there are no rows if the run is in the eigenbasis

    def times(self, frames: Floats) -> Floats:
        """W·A for each trial's W."""
        if len(self.eigenvectors):
            return self.way.times(frames @ self.eigenvectors.T, self.states) @ self.eigenvectors
        rank = self.way.law.spectrum.rank
        product = np.zeros(frames.shape)
        product[:, :, :rank] = self.way.times(frames[:, :, :rank], self.states)
        return product

    def matrices(self) -> Iterator[Floats]:
        """Each trial's A in turn."""
        rank = self.way.law.spectrum.rank
        dim = self.eigenvectors.shape[1]
        for some in noise.in_groups(len(self.states), dim**2, ENTRIES_AT_ONCE):
            states = self.states[some]
            in_range = self.way.times(np.tile(np.eye(rank), (len(states), 1, 1)), states)
            if len(self.eigenvectors):
                matrices = self.eigenvectors.T @ in_range @ self.eigenvectors
            else:
                matrices = np.zeros((len(states), dim, dim))
                matrices[:, :rank, :rank] = in_range
            # Rounding may leave the two halves unequal.
            yield from (matrices + matrices.mT) / 2
