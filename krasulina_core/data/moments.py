"""How far xxᵀ strays from Σ under each law, in the three measures that theorems on streaming PCA use.

Each is computed when it is first asked for. Where Σ is nearly of rank 1, xxᵀ − Σ may be far smaller than Σ, so no
formula here subtracts λ₁ from a sum that holds it.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from ..arrays import EPSILON, Floats
from ..kernels.jit import inlined, kernel
from .spectrum import RANK_TOLERANCE

# Rows are worked through in chunks of about this many values, so that no temporary is as large as a data set.
CHUNK_VALUES = 2**20


@dataclass(frozen=True, eq=False)
class Moments:
    """Three measures of xxᵀ − Σ, in the spectral norm. Each is NaN unless a subclass gives it exactly."""

    @cached_property
    def matrix_variance(self) -> float:
        """‖E(xxᵀ − Σ)²‖."""
        return math.nan

    @cached_property
    def deviation(self) -> float:
        """The largest ‖xxᵀ − Σ‖."""
        return math.nan

    @cached_property
    def mean_square_deviation(self) -> float:
        """E‖xxᵀ − Σ‖²."""
        return math.nan


@dataclass(frozen=True, eq=False)
class _FromEigenvalues(Moments):
    """The moments of a law that its eigenvalues fix. Its E(xxᵀ − Σ)² is diagonal."""

    eigenvalues: Floats  # the positive ones, largest first

    @cached_property
    def _others(self) -> Floats:
        """tr Σ − λᵢ, for each i."""
        others: Floats = self.eigenvalues.sum() - self.eigenvalues
        others[0] = self.eigenvalues[1:].sum()
        return others


class SignsMoments(_FromEigenvalues):
    """A change of sign is a reflection that leaves Σ alone, so ‖xxᵀ − Σ‖ is the same at every atom."""

    @cached_property
    def matrix_variance(self) -> float:
        return float((self.eigenvalues * self._others).max())

    @cached_property
    def deviation(self) -> float:
        unit = self.eigenvalues[0]
        scaled = self.eigenvalues / unit
        norms = _deviation_norms(np.sqrt(scaled)[None], np.zeros(1), scaled)
        return float(unit * norms[0])

    @cached_property
    def mean_square_deviation(self) -> float:
        return self.deviation * self.deviation


class SpikesMoments(_FromEigenvalues):
    """At the spike on axis i, xxᵀ − Σ is diagonal, and its largest entry is tr Σ − λᵢ."""

    @cached_property
    def matrix_variance(self) -> float:
        return float((self.eigenvalues * self._others).max())

    @cached_property
    def deviation(self) -> float:
        return float(self._others[-1])

    @cached_property
    def mean_square_deviation(self) -> float:
        chances = self.eigenvalues / self.eigenvalues.sum()
        return float((chances * self._others) @ self._others)


class SphereMoments(_FromEigenvalues):
    """The moments of √m Σ^½ u, with u uniform on the unit sphere in m dimensions."""

    @cached_property
    def matrix_variance(self) -> float:
        m = len(self.eigenvalues)
        lambda_1 = self.eigenvalues[0]
        return float(lambda_1 * (m * self._others[0] + 2 * (m - 1) * lambda_1) / (m + 2))

    @cached_property
    def deviation(self) -> float:
        # Along a unit vector v, (vᵀx)² runs from 0 to m·vᵀΣv; or if m = 1, it stays at vᵀΣv.
        return float((len(self.eigenvalues) - 1) * self.eigenvalues[0])

    @cached_property
    def mean_square_deviation(self) -> float:
        if self.eigenvalues[0] == self.eigenvalues[-1]:
            return self.deviation * self.deviation
        if len(self.eigenvalues) > 2:
            return math.nan
        # At the angle φ, xxᵀ − Σ has the trace (λ₁ − λ₂)cos 2φ and the determinant −λ₁λ₂, which give its norm.
        first, second = self.eigenvalues
        mean = (first + second) / 2
        half_gap = (first - second) / 2
        geometric_mean = math.sqrt(first) * math.sqrt(second)
        angle = math.atan2(half_gap, geometric_mean)
        return float(mean**2 + 2 / math.pi * (half_gap * geometric_mean + mean**2 * angle))


class GaussianMoments(_FromEigenvalues):
    """The moments of N(0, Σ)."""

    @cached_property
    def matrix_variance(self) -> float:
        return float(self.eigenvalues[0] * (self.eigenvalues.sum() + self.eigenvalues[0]))

    @cached_property
    def deviation(self) -> float:
        return math.inf

    @cached_property
    def mean_square_deviation(self) -> float:
        m = len(self.eigenvalues)
        lambda_1 = self.eigenvalues[0]
        if m == 1:
            return float(2 * lambda_1**2)
        if lambda_1 != self.eigenvalues[-1]:
            return math.nan
        # The norm is λ₁·max(q − 1, 1), where q is χ² with m degrees. Its square is λ₁²(1 + (q² − 2q)·1{q > 2}).
        mean_of_square = m * (m + 2) * special.chdtrc(m + 4, 2)
        mean = m * special.chdtrc(m + 2, 2)
        return float(lambda_1**2 * (1 + mean_of_square - 2 * mean))


@dataclass(frozen=True, eq=False)
class FiniteMoments(Moments):
    """The moments of a law on finitely many points, as sums over them. The sums are in units of λ₁."""

    eigenvalues: Floats
    points: Floats  # as rows, in the eigenbasis
    weights: Floats  # they sum to 1

    @cached_property
    def matrix_variance(self) -> float:
        unit = self.eigenvalues[0]
        # E(xxᵀ − Σ)² = E‖x‖²xxᵀ − Σ². In the first column, λ₁ is taken off each sample before the mean.
        variance = -np.diag(np.square(self.eigenvalues / unit))
        first_column = np.zeros(len(variance))
        for x, weights, excess in self._chunks():
            rest = np.square(x[:, 1:]).sum(axis=1)
            first = np.square(x[:, 0])
            weighted = x * np.sqrt(weights * (first + rest))[:, None]
            variance += weighted.T @ weighted
            first_column[0] += (weights * excess) @ excess + (weights * first) @ rest
            first_column[1:] += (weights * (excess + rest) * x[:, 0]) @ x[:, 1:]
        variance[:, 0] = first_column
        return float(np.linalg.eigvalsh(variance, UPLO="L")[-1] * unit * unit)

    @cached_property
    def deviation(self) -> float:
        return float(self._norms.max())

    @cached_property
    def mean_square_deviation(self) -> float:
        return float((self.weights * self._norms) @ self._norms)

    @cached_property
    def _norms(self) -> Floats:
        """‖xxᵀ − Σ‖ at each point."""
        unit = self.eigenvalues[0]
        norms = [_deviation_norms(x, excess, self.eigenvalues / unit) for x, _, excess in self._chunks()]
        return np.asarray(unit * np.concatenate(norms))

    def _chunks(self) -> Iterator[tuple[Floats, Floats, Floats]]:
        """Some points in units of √λ₁, their weights, and x₁² − λ₁ for each in units of λ₁."""
        unit = self.eigenvalues[0]
        excess = np.square(self.points[:, 0]) / unit - 1
        excess -= self.weights @ excess  # which is 0 but for the rounding of λ₁
        # Where x₁² is constant, all that is left is the rounding of centring the points and turning them.
        if np.abs(excess).max() <= RANK_TOLERANCE:
            excess[:] = 0

        length = max(1, CHUNK_VALUES // len(self.eigenvalues))
        for start in range(0, len(self.points), length):
            chunk = slice(start, start + length)
            yield (
                np.ascontiguousarray(self.points[chunk] / math.sqrt(unit)),
                self.weights[chunk],
                excess[chunk],
            )


# ---- The norm of xxᵀ − Σ, in time proportional to the rank


@kernel
def _deviation_norms(points: Floats, excess: Floats, eigenvalues: Floats) -> Floats:
    """‖xxᵀ − Σ‖ for each row x of `points`, given its x₁² − λ₁.

    The eigenvalues z of a rank-one update solve the secular equation Σ xᵢ²/(z + λᵢ) = 1. Times z + λ₁, that is
    z = ‖x‖² − λ₁ + Σ xᵢ²(λ₁ − λᵢ)/(z + λᵢ), over i > 1. The norm is the largest z or the largest −z.
    """
    norms = np.abs(excess)
    if len(eigenvalues) == 1:
        return norms
    poles = eigenvalues[1:]
    negated_poles = -poles
    residues = np.empty(len(poles))
    # By interlacing, the norm is at least λ₂. The search starts just clear of that pole.
    least = poles[0] * (1 + 4 * EPSILON)
    for n in range(len(points)):
        shift = excess[n]
        for i in range(len(poles)):
            square = points[n, i + 1] ** 2
            shift += square
            residues[i] = square * (eigenvalues[0] - poles[i])
        largest = _root_above(least, shift, residues, negated_poles)
        norms[n] = _root_above(largest, -shift, residues, poles)
    return norms


@inlined
def _root_above(z: float, shift: float, residues: Floats, poles: Floats) -> float:
    """The root of z = shift + Σ residueᵢ/(z − poleᵢ) above this z, which is above every pole; or else z itself.

    Each step replaces the sum by a single pole with the same value and slope. That never exceeds the sum, so the
    steps rise to the root, and they do so quadratically.
    """
    while True:
        total = 0.0
        slope = 0.0
        for i in range(len(poles)):
            inverse = 1 / (z - poles[i])
            term = residues[i] * inverse
            total += term
            slope += term * inverse
        if total == 0:
            return max(z, shift)

        # The step h solves (over + h)(to_pole + h) = total·to_pole.
        over = z - shift
        to_pole = total / slope
        middle = (over + to_pole) / 2
        radius = math.hypot((over - to_pole) / 2, math.sqrt(total) * math.sqrt(to_pole))
        step = radius - middle if middle <= 0 else (total - over) * (to_pole / (radius + middle))
        if not z + step > z:
            return z
        z += step
