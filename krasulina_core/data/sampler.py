"""A user's own law."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Floats
from ..errors import InputError
from ..geometry import as_matrix
from .laws import Law
from .spectrum import RANK_TOLERANCE, Spectrum, principal_axes

CHECK_SAMPLES = 8192
CHECK_STANDARD_ERRORS = 8
# The test of independence looks at so many top coordinates and lags. Independent samples exceed the limit with a
# chance under 1e-3, since a lag that is near is then no more likely to stand out than one of 3,500 distant ones.
CHECKED_COORDINATES, CHECKED_LAGS, DEPENDENCE_LIMIT = 8, 3, 1.5


@dataclass(frozen=True, kw_only=True)
class Sampler:
    """`sample(rng, n)` returns n independent samples as rows, taking all its randomness from `rng`.

    `covariance` is E xxᵀ, as a matrix or as its diagonal. `b` bounds ‖x‖².
    """

    sample: Callable[[np.random.Generator, int], ArrayLike]
    covariance: ArrayLike
    b: float = math.inf


@dataclass(frozen=True, eq=False)
class SampledLaw(Law):
    """A `Sampler` in the eigenbasis. A wrong Σ or b would void every verdict, so both are checked."""

    sampler: Sampler
    axes: Floats
    checked: Floats  # the samples that the checks were made on

    @classmethod
    def of(cls, sampler: Sampler, k: int, rng: np.random.Generator) -> "SampledLaw":
        covariance = as_matrix("the covariance of `data`", sampler.covariance)
        if len(covariance) == 1:
            covariance = np.diag(covariance[0])
        if covariance.shape != covariance.T.shape or not np.allclose(covariance, covariance.T):
            raise InputError("data: the covariance must be a symmetric matrix, or its diagonal")
        eigenvalues, axes, remainder = principal_axes(covariance)
        if abs(remainder) > RANK_TOLERANCE * len(covariance):
            raise InputError("data: the covariance has a negative eigenvalue")
        if k > len(eigenvalues):
            raise InputError(f"data.k={k} is above the rank of the covariance, which is {len(eigenvalues)}")
        law = cls(Spectrum(eigenvalues, len(covariance), k), sampler, axes, np.empty(0))
        samples = np.concatenate([law._segment(rng) for _ in range(0, CHECK_SAMPLES, law.segment_steps)])
        law._check_covariance(covariance, samples)
        return replace(law, checked=samples @ axes[:CHECKED_COORDINATES].T)

    @property
    def b(self) -> float:
        return self.sampler.b

    @property
    def segment_steps(self) -> int:
        return 512

    def draw(self, rng: np.random.Generator, steps: int) -> Floats:
        # Always whole segments: a user's first samples may depend on how many are asked for.
        segments = [self._segment(rng) for _ in range(0, steps, self.segment_steps)]
        return (np.concatenate(segments) @ self.axes.T)[:steps]

    def fourth_moments(self) -> None:
        return None

    @property
    def serial_dependence(self) -> float:
        """The largest autocovariance of xxᵀ at a near lag, over the largest at lags between separate draws."""
        x = self.checked / math.sqrt(self.spectrum.trace)
        products = (x[:, :, None] * x[:, None, :]).reshape(len(x), -1)
        power = np.square(np.abs(np.fft.rfft(products - products.mean(axis=0), axis=0))).sum(axis=1)
        autocovariance = np.abs(np.fft.irfft(power)) / len(x)
        distant = autocovariance[self.segment_steps : len(x) // 2].max()
        return float(autocovariance[1 : CHECKED_LAGS + 1].max() / (distant + RANK_TOLERANCE))

    def _segment(self, rng: np.random.Generator) -> Floats:
        count = self.segment_steps
        samples = as_matrix("the samples of `data`", self.sampler.sample(rng, count), self.axes.shape[1])
        if len(samples) != count:
            raise InputError(f"data: sample(rng, {count}) returned {len(samples)} rows")
        largest = np.square(samples).sum(axis=1).max()
        if not largest <= self.b * (1 + 1e-9):
            raise InputError(f"data: a sample has ‖x‖² = {largest:.6g}, above the declared b = {self.b:.6g}")
        return samples

    def _check_covariance(self, covariance: Floats, x: Floats) -> None:
        measured = x.T @ x / len(x)
        error = np.sqrt(np.maximum(np.square(x).T @ np.square(x) / len(x) - measured**2, 0) / len(x))
        # The second term allows for rare samples that the check has not met.
        scale = self.b if math.isfinite(self.b) else self.spectrum.trace
        excess = np.abs(measured - covariance) - CHECK_STANDARD_ERRORS * (error + scale / len(x))
        i, j = np.unravel_index(excess.argmax(), excess.shape)
        if excess[i, j] > 0:
            raise InputError(
                f"data: the declared covariance has {covariance[i, j]:.4g} at [{i}, {j}], "
                f"but {len(x)} samples give {measured[i, j]:.4g} ± {error[i, j]:.2g}"
            )
