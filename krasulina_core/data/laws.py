"""Laws of the samples, in the eigenbasis of Σ. Each has exactly the stated Σ and b.

A law does not hand samples to the kernels. It gives compact *draws*, such as one random bit for each sign, and a
*table* of constants. Its `encoding` says how a kernel expands the two into samples: see kernels/encodings.py.

A trial's steps are cut into *segments* of `segment_steps` steps, and each segment has a random stream of its own.
`draw` defines a segment's draws in NumPy. `draw_block` gives the same bits for many trials at once, in compiled
code where that is quicker.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from ..arrays import Floats, Words
from ..kernels import encodings, generators
from .moments import GaussianMoments, Moments, SignsMoments, SphereMoments, SpikesMoments
from .spectrum import Spectrum

# The draws in one segment of a trial's stream. This number fixes the samples, so a change alters every seeded
# result. It is not a power of two, which would put all trials' draws in the same set of the processor's cache.
SEGMENT_DRAWS = 16_392

# From this rank on, `Signs` counts its atoms as infinitely many, since their number would soon overflow float64.
UNCOUNTED_RANK = 1000


class CountedPoints(NamedTuple):
    """The points of a finite law, and how often some samples hold each on average."""

    points: Floats  # as rows
    mean_counts: Floats


@dataclass(frozen=True, eq=False)
class Law(ABC):
    """A law with mean zero. Samples have a coordinate for each positive eigenvalue; the others are zero."""

    spectrum: Spectrum
    encoding: ClassVar[int] = encodings.VALUES

    @property
    @abstractmethod
    def b(self) -> float:
        """The bound on ‖x‖²."""

    @property
    def practical_b(self) -> float:
        """b; or for an unbounded law, a number that takes its place in saying how small a step is."""
        return self.b

    @property
    def rarest_chance(self) -> float:
        """The least probability of a sample that turns an iterate at the solution; 1 where no such sample is rare."""
        return 1.0

    @property
    def serial_dependence(self) -> float | None:
        """A measure of how alike neighbouring samples are, or None where they are independent by design."""
        return None

    @abstractmethod
    def draw(self, rng: np.random.Generator, steps: int) -> Floats:
        """The draws for the first `steps` steps of a segment. Asking for more steps changes none of them."""

    def draw_block(self, states: Words, steps: int) -> Floats:
        """A stack of `draw` for each trial. Each row of `states` is the state of a trial's SFC64 generator."""
        return np.array([self.draw(rng, steps) for rng in generators.as_numpy_generators(states)])

    @abstractmethod
    def fourth_moments(self) -> Floats | None:
        """M[i, j] = E xᵢ²xⱼ², for i < k and j < rank; None if unknown."""

    @cached_property
    def moments(self) -> Moments:
        """The measures of xxᵀ − Σ that claims are told. By default none is known."""
        return Moments()

    @property
    def atom_count(self) -> float:
        """The number of values that x can take, with x and −x as one; infinite if the law gives no `atoms`."""
        return math.inf

    def atoms(self) -> tuple[Floats, Floats]:
        """The values that x can take, up to sign, as rows; and their probabilities. Either sign is as likely."""
        raise NotImplementedError

    @property
    def points_to_count(self) -> float:
        """The number of `counted_points`; infinite if the law cannot list them."""
        return self.atom_count

    def counted_points(self, n: float) -> CountedPoints:
        """For a sum of xxᵀ over n samples, which needs only a count for each point, whatever its sign."""
        points, chances = self.atoms()
        return CountedPoints(points, n * chances)

    @cached_property
    def table(self) -> Floats:
        """The constants that the kernels expand draws with. By default every row holds the √λᵢ."""
        return np.tile(self._deviations, (encodings.HIGH + 1, 1))

    @property
    def segment_steps(self) -> int:
        """The number of steps in a segment."""
        draws_per_step = self.spectrum.rank if self.encoding == encodings.VALUES else 1
        return max(1, SEGMENT_DRAWS // draws_per_step)

    def sample(self, rng: np.random.Generator, count: int) -> Floats:
        """`count` samples, as rows."""
        samples = np.empty((count, self.spectrum.rank))
        draws = self.draw(rng, count)[None]  # as a block of one trial
        trial = 0
        first_step = 0
        encodings.expand(self.encoding, draws, trial, first_step, self.table, samples)
        return samples

    @cached_property
    def _deviations(self) -> Floats:
        """The standard deviation √λᵢ of each coordinate."""
        return np.sqrt(self.spectrum.eigenvalues)

    def _independent_fourth_moments(self, kurtosis: float) -> Floats:
        """The fourth moments of independent coordinates: λᵢλⱼ, and kurtosis·λᵢ² on the diagonal."""
        eigenvalues = self.spectrum.eigenvalues
        k = self.spectrum.k
        moments = np.outer(eigenvalues[:k], eigenvalues)
        moments[np.diag_indices(k)] *= kurtosis
        return moments


class Signs(Law):
    """xᵢ = ±√λᵢ, independently. Its b is the least possible."""

    encoding = encodings.SIGNS

    @property
    def b(self) -> float:
        return self.spectrum.trace

    @property
    def segment_steps(self) -> int:
        # A row of draws lasts for 64 steps, so a segment is long even with a quarter of the usual draws.
        rows = max(1, SEGMENT_DRAWS // 4 // self.spectrum.rank)
        return encodings.STEPS_PER_SIGN_ROW * rows

    def draw(self, rng: np.random.Generator, steps: int) -> Floats:
        words = rng.bit_generator.random_raw((self._rows_of_draws(steps), self.spectrum.rank))
        return words.view(np.float64)

    def draw_block(self, states: Words, steps: int) -> Floats:
        words = np.empty((len(states), self._rows_of_draws(steps) * self.spectrum.rank), np.uint64)
        generators.raw_words(states, words)
        return words.view(np.float64).reshape(len(states), -1, self.spectrum.rank)

    @staticmethod
    def _rows_of_draws(steps: int) -> int:
        return math.ceil(steps / encodings.STEPS_PER_SIGN_ROW)

    def fourth_moments(self) -> Floats:
        return self._independent_fourth_moments(kurtosis=1)

    @cached_property
    def moments(self) -> Moments:
        return SignsMoments(self.spectrum.eigenvalues)

    @property
    def atom_count(self) -> float:
        return 2.0 ** (self.spectrum.rank - 1) if self.spectrum.rank < UNCOUNTED_RANK else math.inf

    def atoms(self) -> tuple[Floats, Floats]:
        count = int(self.atom_count)
        # Bit j of an atom's number gives the sign of coordinate j. The last coordinate is always positive.
        bits = (np.arange(count)[:, None] >> np.arange(self.spectrum.rank)) & 1
        points = np.where(bits == 1, -self._deviations, self._deviations)
        return points, np.full(count, 1 / count)


class Gaussian(Law):
    """N(0, Σ). It is unbounded, and so outside both theorems."""

    @property
    def b(self) -> float:
        return math.inf

    @property
    def practical_b(self) -> float:
        # Then E‖x‖²xxᵀ ≤ practical_b·Σ, as it is with b for a bounded law.
        return self.spectrum.trace + 2 * self.spectrum.lambda_1

    def draw(self, rng: np.random.Generator, steps: int) -> Floats:
        return np.asarray(rng.standard_normal((steps, self.spectrum.rank)) * self._deviations)

    def draw_block(self, states: Words, steps: int) -> Floats:
        draws = np.empty((len(states), steps, self.spectrum.rank))
        on_sphere = False
        generators.normals(states, self._deviations, on_sphere, draws)
        return draws

    def fourth_moments(self) -> Floats:
        return self._independent_fourth_moments(kurtosis=3)

    @cached_property
    def moments(self) -> Moments:
        return GaussianMoments(self.spectrum.eigenvalues)


class Sphere(Law):
    """√m Σ^½ u, with u uniform on the unit sphere in the m dimensions of Σ's range."""

    @property
    def b(self) -> float:
        return self.spectrum.rank * self.spectrum.lambda_1

    def draw(self, rng: np.random.Generator, steps: int) -> Floats:
        x = rng.standard_normal((steps, self.spectrum.rank))
        squared_norms = np.einsum("ij,ij->i", x, x)
        x *= np.sqrt(self.spectrum.rank / squared_norms)[:, None]
        x *= self._deviations
        return x

    def draw_block(self, states: Words, steps: int) -> Floats:
        if self.spectrum.rank > generators.EINSUM_BUFFER:
            # The compiled code would sum so long a row in another order than `draw`, and change its last bit.
            return super().draw_block(states, steps)
        draws = np.empty((len(states), steps, self.spectrum.rank))
        on_sphere = True
        generators.normals(states, self._deviations, on_sphere, draws)
        return draws

    def fourth_moments(self) -> Floats:
        m = self.spectrum.rank
        gaussian_moments = self._independent_fourth_moments(kurtosis=3)
        return gaussian_moments * m / (m + 2)

    @cached_property
    def moments(self) -> Moments:
        return SphereMoments(self.spectrum.eigenvalues)


class Spikes(Law):
    """±√b eᵢ with probability λᵢ/b. It has no noise at the solution, and so no 1/t regime."""

    encoding = encodings.SPIKES

    @property
    def b(self) -> float:
        return self.spectrum.trace

    @cached_property
    def table(self) -> Floats:
        """A draw u picks the coordinate whose interval (low, high] holds |u|, and gives it the sign of u."""
        edges = np.cumsum(self.spectrum.eigenvalues)[:-1] / self.b
        sizes = np.full(self.spectrum.rank, math.sqrt(self.b))
        lows = [-1, *edges]  # the first is under 0, so that u = 0 picks a coordinate too
        highs = [*edges, 1]
        return np.array([sizes, lows, highs])

    def draw(self, rng: np.random.Generator, steps: int) -> Floats:
        return rng.uniform(-1, 1, (steps, 1))

    def draw_block(self, states: Words, steps: int) -> Floats:
        draws = np.empty((len(states), steps, 1))
        generators.signed_uniforms(states, draws)
        return draws

    def fourth_moments(self) -> Floats:
        return self.b * self.spectrum.eigenvalues * np.eye(self.spectrum.k, self.spectrum.rank)

    @cached_property
    def moments(self) -> Moments:
        return SpikesMoments(self.spectrum.eigenvalues)

    @property
    def atom_count(self) -> int:
        return self.spectrum.rank

    def atoms(self) -> tuple[Floats, Floats]:
        points = math.sqrt(self.b) * np.eye(self.spectrum.rank)
        return points, self.spectrum.eigenvalues / self.b


# By the NAME of `data.law=NAME`.
LAWS: dict[str, type[Signs | Sphere | Spikes | Gaussian]] = {
    "signs": Signs,
    "sphere": Sphere,
    "spikes": Spikes,
    "gaussian": Gaussian,
}
