"""Measures of the error of an iterate, from its principal angles θ₁ … θₖ to the top subspace.

`Angles` holds the angles of a stack of iterates, and a `Metric` turns them into a number for each iterate. The
metric `unexplained` also depends on which eigenvectors the angles lie between, so `Angles` has their `Position` too.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Floats
from .data.spectrum import Spectrum
from .errors import InputError

# Above this sin²θ, the difference 1 − sin²θ has lost two digits or more.
NEARLY_RIGHT_ANGLE = 0.99
# A metric counts as unbounded if it grows by this factor between these two values of sin²θ. A logarithm doubles.
UNBOUNDED_GROWTH = 1.5
GROWTH_BETWEEN = (1 - 1e-6, 1 - 1e-12)


@dataclass(frozen=True, eq=False)
class Position:
    """Where a stack of iterates lies among the eigenvectors of Σ."""

    frames: Floats
    spectrum: Spectrum
    # As rows, one for each positive eigenvalue. By default they are the first axes.
    eigenvectors: Floats | None = None

    def in_eigenbasis(self) -> Floats:
        """The frames, with a column for each positive eigenvalue. Any further columns are in Σ's null space."""
        if self.eigenvectors is None:
            return self.frames
        in_range = self.frames @ self.eigenvectors.T
        return np.concatenate([in_range, self.frames - in_range @ self.eigenvectors], axis=-1)


@dataclass(frozen=True, eq=False)
class Angles:
    """The principal angles of a stack of iterates, held as two stacks of matrices with k rows.

    The singular values of `overlap` are cos θᵢ, and those of `residual` are sin θᵢ. Both are kept, since 1 − sin²θ
    has no digits left near a right angle, and 1 − cos²θ has none near 0.
    """

    overlap: Floats
    residual: Floats
    position: Position | None = None

    @classmethod
    def at(cls, position: Position) -> "Angles":
        """The angles between each frame and the top k eigenvectors."""
        k = position.spectrum.k
        target = None if position.eigenvectors is None else position.eigenvectors[:k]
        return replace(cls.of(position.frames, k, target), position=position)

    @classmethod
    def of(cls, frames: Floats, k: int, target: Floats | None = None) -> "Angles":
        """The angles between each frame and the k orthonormal rows of `target`; by default, the first k axes."""
        rows, dim = frames.shape[-2:]
        if target is None:
            if rows == k:
                # The columns split into the two matrices with no arithmetic, so tiny angles keep their digits.
                return cls(overlap=frames[..., :k], residual=frames[..., k:])
            target = np.eye(k, dim)
        overlap = target @ frames.mT
        return cls(overlap=overlap, residual=target - overlap @ frames)

    @classmethod
    def with_sines(cls, squared_sines: ArrayLike) -> "Angles":
        """The angles that have these sin²θᵢ, along the last axis. Both matrices are diagonal."""
        column = np.asarray(squared_sines, dtype=np.float64)[..., None]
        identity = np.eye(column.shape[-2])
        return cls(overlap=np.sqrt(1 - column) * identity, residual=np.sqrt(column) * identity)

    @property
    def distance(self) -> Floats:
        """Δ = Σ sin²θᵢ, which needs no decomposition."""
        return np.asarray(np.square(self.residual).sum(axis=(-2, -1)))

    @cached_property
    def squared_sines(self) -> Floats:
        """sin²θᵢ along the last axis, largest first."""
        return self._guarded(np.minimum(_squared_singular_values(self.residual), 1.0))

    @cached_property
    def squared_tangents(self) -> Floats:
        """tan²θᵢ along the last axis, largest first. It is infinite at a right angle."""
        squared_cosines = 1 - self.squared_sines
        # Only the iterates for which that subtraction is inaccurate get a second decomposition.
        far = self.squared_sines[..., 0] > NEARLY_RIGHT_ANGLE
        squared_cosines[far] = _squared_singular_values(self.overlap[far])[..., ::-1]
        with np.errstate(divide="ignore", over="ignore"):
            return self._guarded(self.squared_sines / squared_cosines)

    def _guarded(self, values: Floats) -> Floats:
        """The values, which are read-only if the angles are, as those in a user's `Setting` are."""
        values.flags.writeable = self.residual.flags.writeable
        return values


def _squared_singular_values(matrices: Floats) -> Floats:
    """The squared singular values of each matrix, largest first. Zeros are added to make one for each row."""
    *stack, rows, columns = matrices.shape
    if rows == 1:
        return np.asarray(np.square(matrices).sum(axis=-1))
    squares = np.zeros((*stack, rows))
    squares[..., :columns] = np.square(np.linalg.svd(matrices, compute_uv=False))
    return squares


@dataclass(frozen=True)
class Metric:
    """A measure of the error of an iterate."""

    name: str  # in keys and saved files
    symbol: str  # in labels and messages
    of: Callable[[Angles], Floats]  # gives a value for each iterate
    # Whether the metric is known to be largest where `ceiling` takes it to be. A user's function is not.
    has_ceiling: bool = True
    # For a metric that the angles alone do not fix: its largest value at each row of sin²θᵢ, largest first.
    largest_at: Callable[[Floats, Spectrum], Floats] | None = None
    # Whether it has a value only for an iterate of k rows. It is NaN for any other.
    needs_k_rows: bool = False
    # The user's function of sin²θ that it was made of, if any.
    function: Callable[[Floats], ArrayLike] | None = None

    def __reduce__(self) -> tuple[Callable[..., "Metric"], tuple[object, ...]]:
        """A built-in metric stays itself in a worker process, where code asks whether a metric `is DISTANCE`."""
        if METRICS.get(self.name) is self:
            return as_metric, (self.name,)
        return Metric, tuple(getattr(self, field.name) for field in fields(self))

    def has_value(self, rows: int, k: int) -> bool:
        """Whether it has a value for an iterate of k′ = `rows`."""
        return rows == k or not self.needs_k_rows

    def at(self, squared_sines: ArrayLike, spectrum: Spectrum) -> Floats:
        """The most that the metric can be for each row of sin²θᵢ, largest first. A vector is one row."""
        rows = np.atleast_2d(np.asarray(squared_sines))
        if self.largest_at is not None:
            return self.largest_at(rows, spectrum)
        return self.of(Angles.with_sines(rows))

    def farthest(self, spectrum: Spectrum) -> float:
        """The most that the metric can be where all k angles are right angles."""
        return float(self.at(np.ones(spectrum.k), spectrum)[0])

    def is_unbounded(self, spectrum: Spectrum) -> bool:
        """Whether it grows without limit towards right angles. A user's metric need have no value at them."""
        with np.errstate(all="ignore"):
            near, nearer = self.at(np.outer(GROWTH_BETWEEN, np.ones(spectrum.k)), spectrum)
        return bool(np.isinf(nearer) or nearer > UNBOUNDED_GROWTH * near)

    def ceiling(self, spectrum: Spectrum, radius: float | None = None) -> float:
        """The metric's largest value, or infinity if unknown. With a `radius` under 1, its largest at Δ ≤ radius."""
        if not self.has_ceiling:
            return math.inf
        if radius is None:
            return self.farthest(spectrum)
        # For a given Δ, each built-in metric is largest when a single angle makes up all of Δ.
        return float(self.at([radius], spectrum)[0])


def _determinant(angles: Angles) -> Floats:
    """1 − Π cos²θᵢ, by logarithms, so that it keeps its digits near 0."""
    with np.errstate(divide="ignore"):
        log_product = np.log1p(-angles.squared_sines).sum(axis=-1)
        return np.asarray(-np.expm1(log_product))


def _unexplained(angles: Angles) -> Floats:
    """1 − tr(PΣ)/(λ₁ + … + λₖ), as a sum of terms that are never negative, so that it keeps its digits near 0.

    P loses 1 − Pᵢᵢ of each top eigenvector, and gains Pⱼⱼ of each other one. Losses and gains both sum to Δ, so
    λ₁ + … + λₖ − tr(PΣ) = Σ (λᵢ − λₖ)(1 − Pᵢᵢ) + Σ (λₖ − λⱼ)Pⱼⱼ, over i ≤ k < j.
    """
    assert angles.position is not None
    frames = angles.position.in_eigenbasis()
    spectrum = angles.position.spectrum
    k = spectrum.k
    *stack, rows, columns = frames.shape
    if rows != k:
        return np.full(stack, np.nan)

    eigenvalues = np.pad(spectrum.eigenvalues, (0, columns - spectrum.rank))
    shares = (eigenvalues - spectrum.lambda_k) / eigenvalues[:k].sum()
    top, rest = frames[..., :k], frames[..., k:]
    gained = np.square(rest).sum(axis=-2)
    values = gained @ np.abs(shares[k:])
    if spectrum.lambda_1 > spectrum.lambda_k:
        # Turn the rows so that their first k columns are a symmetric matrix. Then the rest of row i has the
        # squared length 1 − Pᵢᵢ, which needs no subtraction.
        left, _, right = np.linalg.svd(top)
        lost = np.square((left @ right).mT @ rest).sum(axis=-1)
        values += lost @ shares[:k]
    return np.asarray(values)


def _most_unexplained(squared_sines: Floats, spectrum: Spectrum) -> Floats:
    """The largest angle turns the first eigenvector towards the last, the next the second, and so on."""
    k, d = spectrum.k, spectrum.d
    # Only d − k directions lie outside the top subspace, so no more angles than that can be positive.
    tilted = min(squared_sines.shape[-1], d - k)
    zeros = np.zeros(min(tilted, d - spectrum.rank))
    least_first = np.append(zeros, spectrum.eigenvalues[::-1])
    losses = spectrum.eigenvalues[:tilted] - least_first[:tilted]
    return np.asarray(squared_sines[..., :tilted] @ losses / spectrum.eigenvalues[:k].sum())


UNEXPLAINED = Metric(
    "unexplained", "unexplained variance", _unexplained, largest_at=_most_unexplained, needs_k_rows=True
)
DISTANCE = Metric("distance", "Δ", lambda angles: angles.distance)
_BUILT_IN = (
    DISTANCE,
    Metric("largest_sine", "max sin²θ", lambda angles: angles.squared_sines[..., 0]),
    Metric("tangents", "Σ tan²θ", lambda angles: angles.squared_tangents.sum(axis=-1)),
    Metric("largest_tangent", "max tan²θ", lambda angles: angles.squared_tangents[..., 0]),
    Metric("determinant", "1 − Π cos²θ", _determinant),
    UNEXPLAINED,
)
METRICS = {metric.name: metric for metric in _BUILT_IN}

# How a claim names its metric: one of METRICS, or a function of an array of sin²θᵢ whose last axis has length k.
MetricLike = str | Metric | Callable[[Floats], ArrayLike]


def as_metric(metric: MetricLike, name: str = "metric") -> Metric:
    """The `Metric` that a claim means. If `metric` is a function, the result is called `name`."""
    if isinstance(metric, Metric):
        return metric
    if callable(metric):
        return _metric_from_function(metric, name)
    if not isinstance(metric, str) or metric not in METRICS:
        raise InputError(f"a metric must be a function or one of {', '.join(METRICS)}, not {metric!r:.80}")
    return METRICS[metric]


def _metric_from_function(function: Callable[[Floats], ArrayLike], name: str) -> Metric:
    def of(angles: Angles) -> Floats:
        # A copy, since other metrics share the array and a user's function may change its argument.
        return np.asarray(function(angles.squared_sines.copy()))

    return Metric(name=name, symbol=name, of=of, has_ceiling=False, function=function)
