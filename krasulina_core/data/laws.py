"""Laws of the samples, in the eigenbasis of Σ. Each has exactly the stated Σ and b."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from ..arrays import Floats, Words
from ..kernels import encodings, generators
from .spectrum import Spectrum

# Draws in one segment of a trial's stream. It fixes the samples, so a change alters every seeded result.
# It is no power of two, which would put all trials' draws in the same cache set.
SEGMENT_DRAWS = 16_392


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
    def serial_dependence(self) -> float | None:
        """None where the samples are independent by design."""
        return None

    @abstractmethod
    def draw(self, rng: np.random.Generator, steps: int) -> Floats:
        """The draws for the first `steps` steps of a segment. Asking for more changes none of them."""

    def draw_block(self, states: Words, steps: int) -> Floats:
        """`draw` for each trial, from the state of its SFC64. A law may give the same bits by compiled code."""
        rng = np.random.Generator(np.random.SFC64(0))
        start, draws = dict(rng.bit_generator.state), []
        for state in states:
            rng.bit_generator.state = start | {"state": {"state": state}}
            draws.append(self.draw(rng, steps))
        return np.array(draws)

    @abstractmethod
    def fourth_moments(self) -> Floats | None:
        """M[i, j] = E xᵢ²xⱼ², for i < k and j < rank; None if unknown."""

    @property
    def atom_count(self) -> float:
        """The values that x can take, with x and −x as one. It is infinite for a law that gives no `atoms`."""
        return math.inf

    def atoms(self) -> tuple[Floats, Floats]:
        """Those values as rows, and their probabilities. Either sign is as likely."""
        raise NotImplementedError

    @cached_property
    def table(self) -> Floats:
        return np.tile(np.sqrt(self.spectrum.eigenvalues), (encodings.HIGH + 1, 1))

    @property
    def segment_steps(self) -> int:
        return (
            max(1, SEGMENT_DRAWS // self.spectrum.rank)
            if self.encoding == encodings.VALUES
            else SEGMENT_DRAWS
        )

    def sample(self, rng: np.random.Generator, count: int) -> Floats:
        """`count` samples, as rows."""
        samples = np.empty((count, self.spectrum.rank))
        encodings.expand(self.encoding, self.draw(rng, count)[None], 0, 0, self.table, samples)
        return samples

    def _products(self, diagonal: float) -> Floats:
        """λᵢλⱼ, with the diagonal multiplied by `diagonal`."""
        eigenvalues, k = self.spectrum.eigenvalues, self.spectrum.k
        products = np.outer(eigenvalues[:k], eigenvalues)
        products[np.diag_indices(k)] *= diagonal
        return products


class Signs(Law):
    """xᵢ = ±√λᵢ, independently. Its b is the least possible."""

    encoding = encodings.SIGNS

    @property
    def b(self) -> float:
        return self.spectrum.trace

    @property
    def segment_steps(self) -> int:
        return encodings.STEPS_PER_SIGN_ROW * max(1, SEGMENT_DRAWS // 4 // self.spectrum.rank)

    def draw(self, rng: np.random.Generator, steps: int) -> Floats:
        rows = -(-steps // encodings.STEPS_PER_SIGN_ROW)
        return rng.bit_generator.random_raw((rows, self.spectrum.rank)).view(np.float64)

    def draw_block(self, states: Words, steps: int) -> Floats:
        words = np.empty(
            (len(states), -(-steps // encodings.STEPS_PER_SIGN_ROW) * self.spectrum.rank), np.uint64
        )
        generators.raw_words(states, words)
        return words.view(np.float64).reshape(len(states), -1, self.spectrum.rank)

    def fourth_moments(self) -> Floats:
        return self._products(diagonal=1)

    @property
    def atom_count(self) -> float:
        return 2.0 ** (self.spectrum.rank - 1) if self.spectrum.rank < 1000 else math.inf

    def atoms(self) -> tuple[Floats, Floats]:
        count = int(self.atom_count)
        bits = np.arange(count)[:, None] >> np.arange(self.spectrum.rank) & 1
        return (1 - 2 * bits) * self.table[encodings.SIZE], np.full(count, 1 / count)


class Gaussian(Law):
    """N(0, Σ). It is unbounded, and so outside both theorems."""

    @property
    def b(self) -> float:
        return math.inf

    def draw(self, rng: np.random.Generator, steps: int) -> Floats:
        return np.asarray(rng.standard_normal((steps, self.spectrum.rank)) * self.table[encodings.SIZE])

    def draw_block(self, states: Words, steps: int) -> Floats:
        draws = np.empty((len(states), steps, self.spectrum.rank))
        generators.normals(states, self.table[encodings.SIZE], False, draws)
        return draws

    def fourth_moments(self) -> Floats:
        return self._products(diagonal=3)


class Sphere(Law):
    """√m Σ^½ u, with u uniform on the unit sphere in the m dimensions of Σ's range."""

    @property
    def b(self) -> float:
        return self.spectrum.rank * self.spectrum.lambda_1

    def draw(self, rng: np.random.Generator, steps: int) -> Floats:
        x = rng.standard_normal((steps, self.spectrum.rank))
        x *= np.sqrt(self.spectrum.rank / np.einsum("ij,ij->i", x, x))[:, None]
        x *= self.table[encodings.SIZE]
        return x

    def draw_block(self, states: Words, steps: int) -> Floats:
        if self.spectrum.rank > generators.EINSUM_BUFFER:
            return super().draw_block(states, steps)
        draws = np.empty((len(states), steps, self.spectrum.rank))
        generators.normals(states, self.table[encodings.SIZE], True, draws)
        return draws

    def fourth_moments(self) -> Floats:
        return self._products(diagonal=3) * self.spectrum.rank / (self.spectrum.rank + 2)


class Spikes(Law):
    """±√b eᵢ with probability λᵢ/b. It has no noise at the solution, and so no 1/t regime."""

    encoding = encodings.SPIKES

    @property
    def b(self) -> float:
        return self.spectrum.trace

    @cached_property
    def table(self) -> Floats:
        inner = np.cumsum(self.spectrum.eigenvalues)[:-1] / self.b
        return np.array([np.full(self.spectrum.rank, math.sqrt(self.b)), [-1, *inner], [*inner, 1]])

    def draw(self, rng: np.random.Generator, steps: int) -> Floats:
        return rng.uniform(-1, 1, (steps, 1))

    def draw_block(self, states: Words, steps: int) -> Floats:
        draws = np.empty((len(states), steps, 1))
        generators.signed_uniforms(states, draws)
        return draws

    def fourth_moments(self) -> Floats:
        return self.b * self.spectrum.eigenvalues * np.eye(self.spectrum.k, self.spectrum.rank)

    @property
    def atom_count(self) -> int:
        return self.spectrum.rank

    def atoms(self) -> tuple[Floats, Floats]:
        return math.sqrt(self.b) * np.eye(self.spectrum.rank), self.spectrum.eigenvalues / self.b


LAWS: dict[str, type[Signs | Sphere | Spikes | Gaussian]] = {
    "signs": Signs,
    "sphere": Sphere,
    "spikes": Spikes,
    "gaussian": Gaussian,
}
