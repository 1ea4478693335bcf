"""A user's own law: the public `Sampler`, and the checks that turn one into a `Law`."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Floats
from ..errors import InputError
from ..geometry import as_matrix
from .laws import Law
from .spectrum import RANK_TOLERANCE, Spectrum, counts_as_rounding, principal_axes

# A sampler is always asked for this many samples, since its first ones may depend on how many are asked for.
SAMPLES_PER_CALL = 512

# A sample's ‖x‖² may pass b by this share, which is put down to rounding.
B_ROUNDING = 1e-9

# The declared covariance must agree with this many samples, to within this many standard errors.
CHECK_SAMPLES = 8192
CHECK_STANDARD_ERRORS = 8

# The test of independence looks at this many leading coordinates, and at the lags from 1 to CHECKED_LAGS.
CHECKED_COORDINATES = 8
CHECKED_LAGS = 3
# Independent samples have a `serial_dependence` over this limit with a chance under 1e-3. For them, one of the
# three near lags is no more likely to stand out than one of the 3,500 distant ones.
DEPENDENCE_LIMIT = 1.5

# The share of the samples that carries the noise is estimated from so many, and only if at least so many carry it.
PILOT_SAMPLES = 2**16
FEWEST_CARRYING = 30


@dataclass(frozen=True, kw_only=True)
class Sampler:
    """A law of your own for the samples x, with its exact covariance and a bound on its size.

    To use one, name it as the `_target_` of a file `data/NAME.yaml` that also gives `k`, and choose `data=NAME`.
    The target may instead be a function that takes the file's other keys and returns a `Sampler`.

    Parameters
    ----------
    sample : callable
        `sample(rng, n)` returns n independent samples, as the rows of an n × d array. It must take all its
        randomness from `rng`, a `numpy.random.Generator`.
    covariance : array-like of shape (d, d) or (d,)
        The exact E xxᵀ, as a symmetric matrix or as its diagonal.
    b : float, default=inf
        A bound on ‖x‖². Without one the law is outside both theorems.

    Notes
    -----
    A run refuses a sampler whose constants it finds to be wrong. Every sample is checked against `b`. The
    covariance is checked on 8,192 samples, to 8 standard errors, which catches a wrong formula but not an error
    of a few percent.

    Independence is a hypothesis of every claim, and is tested on the same samples. The autocovariance of xxᵀ at
    lags 1 to 3 may be at most 1.5 times the largest between separate calls. Weak dependence can pass.

    Examples
    --------
    Samples that are uniform in a box:

    >>> import numpy as np
    >>> from krasulina_core import Sampler
    >>> half_widths = np.array([3.0, 1.0])
    >>> box = Sampler(
    ...     sample=lambda rng, n: rng.uniform(-half_widths, half_widths, size=(n, 2)),
    ...     covariance=half_widths**2 / 3,
    ...     b=half_widths @ half_widths,
    ... )
    >>> x = box.sample(np.random.default_rng(0), 10_000)
    >>> np.allclose(x.T @ x / len(x), np.diag(box.covariance), atol=0.1)
    True
    """

    sample: Callable[[np.random.Generator, int], ArrayLike]
    covariance: ArrayLike
    b: float = math.inf


@dataclass(frozen=True, eq=False)
class SampledLaw(Law):
    """A `Sampler` turned into the eigenbasis. A wrong Σ or b would void every verdict, so both are checked."""

    sampler: Sampler
    axes: Floats  # Σ's eigenvectors as rows, in the sampler's coordinates
    checked: Floats  # the samples that the checks were made on, along the leading axes
    largest_seen: float = math.nan  # the largest ‖x‖² among those samples

    @classmethod
    def of(cls, sampler: Sampler, k: int, rng: np.random.Generator) -> "SampledLaw":
        """The sampler's law, once its declared constants have been checked on samples drawn with `rng`."""
        covariance = _declared_covariance(sampler)
        d = len(covariance)
        eigenvalues, axes, remainder = principal_axes(covariance)
        if abs(remainder) > RANK_TOLERANCE * d:
            raise InputError("data: the covariance has a negative eigenvalue")
        rank = len(eigenvalues)
        if k > rank:
            why = f". {counts_as_rounding(rank)}" if rank > 0 and k <= d else ""
            raise InputError(f"data.k={k} is above the rank of the covariance, which is {rank}{why}")

        law = cls(Spectrum(eigenvalues, d=d, k=k), sampler, axes, checked=np.empty(0))
        samples = law._raw_samples(rng, at_least=CHECK_SAMPLES)
        law._check_covariance(covariance, samples)
        largest_seen = float(np.square(samples).sum(axis=1).max())
        return replace(law, checked=samples @ axes[:CHECKED_COORDINATES].T, largest_seen=largest_seen)

    @property
    def b(self) -> float:
        return self.sampler.b

    @property
    def practical_b(self) -> float:
        return self.b if math.isfinite(self.b) else self.largest_seen

    @cached_property
    def rarest_chance(self) -> float:
        """The share of the samples that carries the noise, as estimated from a pilot; 0 if they are too few to tell."""
        eigenvalues, k = self.spectrum.eigenvalues, self.spectrum.k
        squares = self._pilot_squares()
        # What each sample brings to the noise in the size of the error, and to its level at the solution.
        contributions = [np.square(squares.sum(axis=1))]
        if self.spectrum.rank > k:
            gaps = np.subtract.outer(eigenvalues[:k], eigenvalues[k:])
            # Σ xᵢ²xⱼ²·gap/(λᵢ − λⱼ), over i ≤ k < j.
            for_each_j = (squares[:, :k] @ (self.spectrum.gap / gaps)) * squares[:, k:]
            contributions.append(for_each_j.sum(axis=1))
        carrying = min(_effective_count(values) for values in contributions)
        return carrying / PILOT_SAMPLES if carrying >= FEWEST_CARRYING else 0.0

    @cached_property
    def carrying_share(self) -> float:
        """The lesser of `rarest_chance` and the share of the samples that carries any one eigenvalue.

        One step on a batch may be long enough to feel the noise in every direction.
        """
        carrying = min(_effective_count(column) for column in self._pilot_squares().T)
        return min(self.rarest_chance, carrying / PILOT_SAMPLES) if carrying >= FEWEST_CARRYING else 0.0

    def _pilot_squares(self) -> Floats:
        """xᵢ²/tr Σ, with a row for each sample of the pilot."""
        rng = np.random.default_rng(0)
        calls = PILOT_SAMPLES // SAMPLES_PER_CALL
        squares = np.vstack([np.square(self.draw(rng, SAMPLES_PER_CALL)) for _ in range(calls)])
        squares /= self.spectrum.trace
        return squares

    @property
    def segment_steps(self) -> int:
        return SAMPLES_PER_CALL

    def draw(self, rng: np.random.Generator, steps: int) -> Floats:
        in_eigenbasis = self._raw_samples(rng, at_least=steps) @ self.axes.T
        return in_eigenbasis[:steps]

    def fourth_moments(self) -> None:
        return None

    @property
    def serial_dependence(self) -> float:
        """The largest autocovariance of xxᵀ at a near lag, over the largest at lags between separate calls."""
        x = self.checked / math.sqrt(self.spectrum.trace)
        count = len(x)
        products = (x[:, :, None] * x[:, None, :]).reshape(count, -1)
        # The autocovariance at every lag, summed over the entries of xxᵀ, is the transform of the power spectrum.
        transformed = np.fft.rfft(products - products.mean(axis=0), axis=0)
        power = np.square(np.abs(transformed)).sum(axis=1)
        autocovariance = np.abs(np.fft.irfft(power)) / count

        near = autocovariance[1 : CHECKED_LAGS + 1].max()
        distant = autocovariance[SAMPLES_PER_CALL : count // 2].max()
        # Where xxᵀ is constant, both are only rounding error.
        return float(near / (distant + RANK_TOLERANCE))

    def _raw_samples(self, rng: np.random.Generator, at_least: int) -> Floats:
        """Samples in the sampler's own coordinates, from as many whole calls as are needed."""
        calls = math.ceil(at_least / SAMPLES_PER_CALL)
        return np.concatenate([self._call_sampler(rng) for _ in range(calls)])

    def _call_sampler(self, rng: np.random.Generator) -> Floats:
        """The samples of one call, checked for their shape and against b."""
        returned = self.sampler.sample(rng, SAMPLES_PER_CALL)
        # The spectrum's d is larger than the sampler's where the law is padded with zeros.
        samplers_dimension = self.axes.shape[1]
        samples = as_matrix("the samples of `data`", returned, columns=samplers_dimension)
        if len(samples) != SAMPLES_PER_CALL:
            raise InputError(f"data: sample(rng, {SAMPLES_PER_CALL}) returned {len(samples)} rows")
        largest = np.square(samples).sum(axis=1).max()
        if not largest <= self.b * (1 + B_ROUNDING):  # so written that a b of NaN is refused too
            raise InputError(f"data: a sample has ‖x‖² = {largest:.6g}, above the declared b = {self.b:.6g}")
        # The sampler may fill the same array again at its next call.
        return samples.copy()

    def _check_covariance(self, declared: Floats, x: Floats) -> None:
        """Raise an InputError if some entry of the declared covariance is far from that of the samples x."""
        count = len(x)
        measured = x.T @ x / count
        mean_squares = np.square(x).T @ np.square(x) / count
        standard_error = np.sqrt(np.maximum(mean_squares - measured**2, 0) / count)
        # A rare sample that the check has not met is missing from the standard error, so allow for one.
        squared_norm = self.b if math.isfinite(self.b) else self.spectrum.trace
        allowed = CHECK_STANDARD_ERRORS * (standard_error + squared_norm / count)

        excess = np.abs(measured - declared) - allowed
        i, j = np.unravel_index(excess.argmax(), excess.shape)
        if excess[i, j] > 0:
            raise InputError(
                f"data: the declared covariance has {declared[i, j]:.4g} at [{i}, {j}], "
                f"but {count} samples give {measured[i, j]:.4g} ± {standard_error[i, j]:.2g}"
            )


def _effective_count(values: Floats) -> float:
    """(Σx)²/Σx²: the number of the values that carry their sum."""
    return float(values.sum() ** 2 / np.square(values).sum()) if values.any() else 0.0


def _declared_covariance(sampler: Sampler) -> Floats:
    """The sampler's covariance as a symmetric matrix."""
    given = as_matrix("the covariance of `data`", sampler.covariance)
    covariance = np.diag(given[0]) if len(given) == 1 else given
    is_square = covariance.shape[0] == covariance.shape[1]
    if not (is_square and np.allclose(covariance, covariance.T)):
        raise InputError("data: the covariance must be a symmetric matrix, or its diagonal")
    return covariance
