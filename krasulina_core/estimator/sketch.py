"""Krasulina's step on blocks of rows, with a matrix for its step size: the stream behind the estimator."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy import linalg

from ..arrays import EPSILON, Floats
from ..geometry import orthonormalise
from .centred import Centred, Rows, as_dense, stack

# Rows kept beyond the k that are asked for, at least. They hold directions that may yet enter the top k.
SPARE_ROWS = 12

# Up to this many features a frame of full size costs little, and makes the result exact.
FEW_FEATURES = 64

# Random rows that join each step, at least. Without them, new data orthogonal to the frame would go unseen.
RANDOM_ROWS = 2

# A step is repeated while it gains more than this share of the scatter along the k-th axis.
SETTLED_GAIN, MOST_STEPS = 0.02, 4

# A singular value below this share of the largest is rounding error.
ROUNDING = 32 * EPSILON

# Means within so many standard deviations of 0 cost the products few digits, so the rows need no centred copy.
NEAR = 8


@dataclass(frozen=True)
class Sketch:
    """All that is kept of the rows so far. Wᵀ·diag(σ²)·W approximates their scatter matrix, from below.

    Norms are kept instead of their squares, which would lose small components beside large ones.
    """

    n_components: int
    seed: int
    frame: Floats  # W: orthonormal rows, by decreasing σ
    singular_values: Floats  # σ
    origin: Floats  # the first row
    offset: Floats  # mean − origin, which keeps its digits however far the data lie from 0
    column_norms: Floats  # of the centred rows
    seen: int = 0
    unmeasured: int = 0  # rows left out of `column_norms`, because version 0.1.0 learnt them
    waiting: tuple[Rows, ...] = ()  # rows that do not fill a block yet, and that no field above counts
    n_waiting: int = 0

    @classmethod
    def empty(cls, n_components: int, n_features: int, seed: int) -> Self:
        zeros = np.zeros(n_features)
        return cls(n_components, seed, np.empty((0, n_features)), np.empty(0), zeros, zeros, zeros)

    @property
    def capacity(self) -> int:
        """The most rows that the frame may have."""
        k, d = self.n_components, len(self.origin)
        return d if d <= FEW_FEATURES else min(k + max(SPARE_ROWS, k // 2), d)

    @property
    def is_exact(self) -> bool:
        """Whether the frame has had room for every direction of the data."""
        room = self.n_components if self.unmeasured else self.capacity
        return room >= min(self.seen, len(self.origin))

    def centre(self, rows: Rows) -> Centred:
        """These rows less the mean so far."""
        point = self._anchor(self.origin)
        return Centred.about(rows, point).minus((self.origin - point) + self.offset)

    def extended(self, rows: Rows, length: int) -> Self:
        """Learn from each block of `length` rows that these complete, and keep the rest waiting."""
        sketch, start = self, 0
        while (stop := start + max(length - sketch.n_waiting, 0)) <= rows.shape[0]:
            sketch = sketch.after(stack([*sketch.waiting, rows[start:stop]]))
            start = stop
        if start == rows.shape[0]:
            return sketch
        rest = rows[start:].astype(np.float64)  # a copy, since the caller may reuse its array
        return replace(sketch, waiting=(*sketch.waiting, rest), n_waiting=sketch.n_waiting + rest.shape[0])

    def flushed(self) -> Self:
        """The sketch as it would be if the waiting rows ended the stream."""
        return self.after(stack(self.waiting)) if self.waiting else self

    def axes(self) -> tuple[Floats, Floats]:
        """The k leading singular values and axes. Until there are k rows, random axes of no variance fill in."""
        k, (known, n_features) = self.n_components, self.frame.shape
        if known >= k:
            return self.singular_values[:k].copy(), self.frame[:k]
        filling = np.random.default_rng(self.seed).standard_normal((k - known, n_features))
        return np.pad(self.singular_values, (0, k - known)), orthonormalise(np.vstack([self.frame, filling]))

    def column_deviations(self) -> Floats:
        """The standard deviation of each column, or NaN while no row has been measured."""
        return self.column_norms / math.sqrt(self.seen - self.unmeasured or math.nan)

    def norm_outside(self) -> float:
        """The norm of the part of the centred rows that lies outside the k leading axes."""
        kept, spare = norm(self.singular_values), norm(self.singular_values[self.n_components :])
        if self.is_exact:
            return spare
        total = norm(self.column_deviations()) * math.sqrt(self.seen)
        lost = math.sqrt(max(total - kept, 0)) * math.sqrt(total + kept)
        return math.hypot(spare, lost)

    def after(self, rows: Rows) -> Self:
        """The sketch after one block, which includes any rows that were waiting."""
        first, count = as_dense(rows[:1])[0].copy(), rows.shape[0]
        origin, seen = self.origin if self.seen else first, self.seen + count
        point = self._anchor(first)
        block = Centred.about(rows, point)
        mean, norms = block.moments()
        drift = (point - origin) + mean - self.offset
        # Rows centred on their own mean, plus this, add to the scatter just what the move of the mean adds.
        correction = math.sqrt(self.seen / seen) * drift
        singular_values, frame = self._axes_with(block.minus(mean - correction))
        return replace(
            self,
            frame=frame,
            singular_values=singular_values,
            origin=origin,
            offset=self.offset + drift * (count / seen),
            column_norms=np.hypot(self.column_norms, np.hypot(norms, math.sqrt(count) * correction)),
            seen=seen,
            waiting=(),
            n_waiting=0,
        )

    def _anchor(self, row: Floats) -> Floats:
        """What to subtract from a block before its products: this row, or nothing if the data lie near 0."""
        is_near = np.abs(self.origin + self.offset) <= NEAR * self.column_deviations()
        return np.zeros_like(row) if is_near.all() else row

    def _axes_with(self, block: Centred) -> tuple[Floats, Floats]:
        """The leading singular values and axes of M, the rows σᵢwᵢ stacked on the block's rows Y.

        With C = diag(σ²), S = YWᵀ and R = Y − SW, the step W + (C + SᵀS)⁻¹SᵀR has the row space of WMᵀM.
        So has QᵀM, where Q is an orthonormal basis of MWᵀ, and that form inverts and squares nothing.
        """
        past, (count, n_features) = self.singular_values[:, None] * self.frame, block.values.shape
        width = self.capacity + max(RANDOM_ROWS, self.capacity // 10)
        if width >= min(len(past) + count, n_features):  # Q would span all of M
            return _leading_axes(np.vstack([past, block.dense()]), self.capacity)

        rng = np.random.default_rng([self.seed, self.seen])
        # Rows with no variance point anywhere, perhaps away from all the data. Random rows take their place.
        frame = self.frame[self.singular_values > ROUNDING * self.singular_values.max(initial=0)]
        for _ in range(MOST_STEPS):
            directions = np.vstack([frame, rng.uniform(-1, 1, (width - len(frame), n_features))])
            coordinates = np.vstack([past @ directions.T, block.coordinates(directions)])
            before = norm(coordinates[:, : len(frame)])
            basis = np.asarray(linalg.qr(coordinates, mode="economic", check_finite=False)[0], np.float64)
            moved = basis[: len(past)].T @ past + block.combinations(basis[len(past) :])
            singular_values, frame = _leading_axes(moved, self.capacity)
            slight_gain = math.sqrt(SETTLED_GAIN) * singular_values[self.n_components - 1]
            if norm(singular_values) <= math.hypot(before, slight_gain):
                break
        return singular_values, frame


class Stream(NamedTuple):
    """The state of version 0.1.0. Its pickles name this class and this module."""

    frame: Floats
    mean: Floats
    covariance: Floats  # within the frame
    seen: int
    path: float

    def as_sketch(self) -> Sketch:
        variances, rotation = np.linalg.eigh(self.covariance)
        return replace(
            Sketch.empty(len(self.frame), len(self.mean), seed=0),
            frame=rotation.T[::-1] @ self.frame,
            singular_values=np.sqrt(np.maximum(variances[::-1], 0)) * math.sqrt(self.seen - 1),
            origin=self.mean,
            seen=self.seen,
            unmeasured=self.seen,
        )


def norm(values: Floats) -> float:
    """The Euclidean norm of all the entries, by a routine whose squares neither overflow nor vanish."""
    return float(linalg.norm(values.ravel(), check_finite=False))


def _leading_axes(matrix: Floats, count: int) -> tuple[Floats, Floats]:
    axes, singular_values, _ = linalg.svd(matrix.T, full_matrices=False, check_finite=False)
    return singular_values[:count], axes.T[:count]
