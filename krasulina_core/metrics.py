"""Measures of the error, as functions of the principal angles θ₁ … θₖ between the iterate and the top subspace."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Floats
from .errors import InputError


@dataclass(frozen=True, eq=False)
class Angles:
    """The principal angles of a stack of iterates.

    `overlap` has cos θᵢ for singular values and `residual` has sin θᵢ. Both are kept, since 1 − sin²θ has no
    digits left near a right angle, and 1 − cos²θ has none near 0.
    """

    overlap: Floats
    residual: Floats

    @classmethod
    def of(cls, frames: Floats, k: int, target: Floats | None = None) -> "Angles":
        """Between orthonormal frames and the rows of `target`; by default, the first k coordinates."""
        if target is None and frames.shape[-2] == k:
            return cls(frames[..., :k], frames[..., k:])
        target = np.eye(k, frames.shape[-1]) if target is None else target
        return cls(overlap := target @ frames.mT, target - overlap @ frames)

    @classmethod
    def with_sines(cls, squared_sines: ArrayLike) -> "Angles":
        squares = np.asarray(squared_sines, dtype=np.float64)[..., None]
        return cls(*(np.sqrt(each) * np.eye(squares.shape[-2]) for each in (1 - squares, squares)))

    @property
    def distance(self) -> Floats:
        """Δ = Σ sin²θᵢ, which needs no decomposition."""
        return np.asarray(np.square(self.residual).sum(axis=(-2, -1)))

    @cached_property
    def squared_sines(self) -> Floats:
        """Largest first."""
        return np.minimum(_squared_singular_values(self.residual), 1.0)

    @cached_property
    def squared_tangents(self) -> Floats:
        squared_cosines, far = 1 - self.squared_sines, self.squared_sines[..., 0] > 0.99
        squared_cosines[far] = _squared_singular_values(self.overlap[far])[..., ::-1]
        with np.errstate(divide="ignore", over="ignore"):
            return self.squared_sines / squared_cosines


def _squared_singular_values(matrices: Floats) -> Floats:
    """One for each row, largest first."""
    *stack, rows, columns = matrices.shape
    if rows == 1:
        return np.asarray(np.square(matrices).sum(axis=-1))
    squares = np.zeros((*stack, rows))
    squares[..., :columns] = np.square(np.linalg.svd(matrices, compute_uv=False))
    return squares


@dataclass(frozen=True)
class Metric:
    """`symbol` is for labels. `has_ceiling` says that `ceiling` below is right for it, as for the built-in ones."""

    name: str
    symbol: str
    of: Callable[[Angles], Floats]
    has_ceiling: bool = True

    def at(self, squared_sines: ArrayLike) -> Floats:
        return self.of(Angles.with_sines(np.atleast_2d(np.asarray(squared_sines))))

    def farthest(self, k: int) -> float:
        """Its value where every angle is a right one."""
        return float(self.at(np.ones(k))[0])

    def ceiling(self, k: int, radius: float | None = None) -> float:
        """Its largest value; with a `radius` under 1, its largest where Δ ≤ radius."""
        if not self.has_ceiling:
            return math.inf
        return self.farthest(k) if radius is None else float(self.at([radius])[0])


def _determinant(angles: Angles) -> Floats:
    with np.errstate(divide="ignore"):
        return np.asarray(-np.expm1(np.log1p(-angles.squared_sines).sum(axis=-1)))


DISTANCE = Metric("distance", "Δ", lambda angles: angles.distance)
METRICS = {
    metric.name: metric
    for metric in (
        DISTANCE,
        Metric("largest_sine", "max sin²θ", lambda angles: angles.squared_sines[..., 0]),
        Metric("tangents", "Σ tan²θ", lambda angles: angles.squared_tangents.sum(axis=-1)),
        Metric("largest_tangent", "max tan²θ", lambda angles: angles.squared_tangents[..., 0]),
        Metric("determinant", "1 − Π cos²θ", _determinant),
    )
}

# How a claim names its metric: one of METRICS, or a function of an array of sin²θᵢ whose last axis has length k.
MetricLike = str | Metric | Callable[[Floats], ArrayLike]


def as_metric(metric: MetricLike, name: str = "metric") -> Metric:
    """`name` is given to a function."""
    if isinstance(metric, Metric):
        return metric
    if callable(metric):
        return Metric(name, name, lambda angles: np.asarray(metric(angles.squared_sines.copy())), False)
    if not isinstance(metric, str) or metric not in METRICS:
        raise InputError(f"a metric must be a function or one of {', '.join(METRICS)}, not {metric!r:.80}")
    return METRICS[metric]
