"""The estimator's state, and the step that updates it from a block of rows.

A sketch is a truncated SVD of the centred rows seen so far: orthonormal axes W, and singular values σ. It has
spare axes beyond the k that are asked for. With C = diag(σ²), a centred block Y, S = YWᵀ and R = Y − SW, a step
moves W to the row space of

    W + (C + SᵀS)⁻¹SᵀR

This is Krasulina's step W + ηsrᵀ, summed over the block, with a matrix for the step size η.

The code takes that step in another form. Let M be the rows σᵢwᵢ stacked on Y. The matrix above has the row space
of WMᵀM. So has QᵀM, where Q is an orthonormal basis for the columns of MWᵀ. That form inverts and squares nothing,
and its SVD gives the new W and σ.

A sketch is never changed in place. Its fields are pickled by name, so they cannot be renamed.

A few random rows join W in each step, so that data orthogonal to it are noticed. A step that gains much is repeated
on the same block. With up to 64 features W is square, and the sketch is exact.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy import linalg

from ..arrays import EPSILON, Floats
from ..geometry import orthonormalise
from .centred import Centred, Rows, as_dense, stack

# The fewest rows kept beyond the k that are asked for. They hold directions that may yet enter the top k.
SPARE_ROWS = 12

# Up to this many features a square frame costs little, and makes the result exact.
FEW_FEATURES = 64

# The fewest random rows that join each step. Without them, new data orthogonal to the frame would go unseen.
RANDOM_ROWS = 2

# The step on a block is repeated while it gains more than this share of the scatter along the k-th axis.
SETTLED_GAIN = 0.02
MOST_STEPS = 4

# A singular value below this share of the largest is rounding error.
ROUNDING = 32 * EPSILON

# A mean within this many standard deviations of 0 costs the products few digits, so the rows need no centred copy.
NEAR_ZERO = 8


class Axes(NamedTuple):
    """Principal axes as the orthonormal rows of `frame`, and their singular values, largest first."""

    singular_values: Floats
    frame: Floats


@dataclass(frozen=True)
class Sketch:
    """All that is kept of the rows so far. Wᵀ·diag(σ²)·W approximates their scatter matrix, from below.

    Norms are kept instead of their squares, which would lose small components beside large ones.
    """

    n_components: int
    seed: int  # of the random rows
    frame: Floats  # W: orthonormal rows, by decreasing σ
    singular_values: Floats  # σ
    origin: Floats  # the first row
    offset: Floats  # mean − origin, which keeps its digits however far the data lie from 0
    column_norms: Floats  # of the centred rows
    seen: int = 0  # the number of rows that the fields above stand for
    unmeasured: int = 0  # how many of those are missing from `column_norms`; see compatibility.py
    waiting: tuple[Rows, ...] = ()  # later rows, which do not fill a block yet
    n_waiting: int = 0  # the number of rows in `waiting`

    @classmethod
    def empty(cls, n_components: int, n_features: int, seed: int) -> Self:
        """The sketch of no rows."""
        zeros = np.zeros(n_features)
        return cls(
            n_components=n_components,
            seed=seed,
            frame=np.empty((0, n_features)),
            singular_values=np.empty(0),
            origin=zeros,
            offset=zeros,
            column_norms=zeros,
        )

    @property
    def n_features(self) -> int:
        return len(self.origin)

    @property
    def mean(self) -> Floats:
        return self.origin + self.offset

    @property
    def capacity(self) -> int:
        """The most rows that the frame may have."""
        if self.n_features <= FEW_FEATURES:
            return self.n_features
        k = self.n_components
        spare_rows = max(SPARE_ROWS, k // 2)
        return min(k + spare_rows, self.n_features)

    @property
    def is_exact(self) -> bool:
        """Whether the frame has always had room for every direction of the data."""
        # The unmeasured rows were learnt by a frame with no spare rows.
        least_room = self.n_components if self.unmeasured else self.capacity
        return least_room >= min(self.seen, self.n_features)

    def leading_axes(self) -> Axes:
        """The k leading axes. Until there have been k rows, random axes of no variance fill in."""
        k = self.n_components
        missing = k - len(self.frame)
        if missing <= 0:
            return Axes(self.singular_values[:k].copy(), self.frame[:k])
        filling = np.random.default_rng(self.seed).standard_normal((missing, self.n_features))
        frame = orthonormalise(np.vstack([self.frame, filling]))
        return Axes(np.pad(self.singular_values, (0, missing)), frame)

    def column_deviations(self) -> Floats:
        """The standard deviation of each column, or NaN while no row has been measured."""
        measured = self.seen - self.unmeasured
        if measured == 0:
            return np.full(self.n_features, np.nan)
        return self.column_norms / math.sqrt(measured)

    def residual_norm(self) -> float:
        """The norm of the part of the centred rows that lies outside the k leading axes."""
        in_spare_rows = norm(self.singular_values[self.n_components :])
        if self.is_exact:
            return in_spare_rows
        in_frame = norm(self.singular_values)
        total = norm(self.column_deviations()) * math.sqrt(self.seen)
        # This is √(total² − in_frame²), with no square that could overflow.
        outside_frame = math.sqrt(max(total - in_frame, 0)) * math.sqrt(total + in_frame)
        return math.hypot(in_spare_rows, outside_frame)

    def centre(self, rows: Rows) -> Centred:
        """These rows less the mean so far."""
        anchor = self._anchor(self.origin)
        return Centred.about(rows, anchor).minus((self.origin - anchor) + self.offset)

    def with_rows(self, rows: Rows, block_length: int) -> Self:
        """The sketch after each block that these rows complete, with the rest of them waiting."""
        sketch = self
        start = 0
        while True:
            # More than a block may be waiting, if the caller has lowered the block length.
            stop = start + max(block_length - sketch.n_waiting, 0)
            if stop > rows.shape[0]:
                break
            sketch = sketch.with_block(stack([*sketch.waiting, rows[start:stop]]))
            start = stop

        if start == rows.shape[0]:
            return sketch
        rest = rows[start:].astype(np.float64)  # a copy, since the caller may reuse its array
        return replace(sketch, waiting=(*sketch.waiting, rest), n_waiting=sketch.n_waiting + rest.shape[0])

    def flushed(self) -> Self:
        """The sketch as it would be if the waiting rows ended the stream."""
        return self.with_block(stack(self.waiting)) if self.waiting else self

    def with_block(self, rows: Rows) -> Self:
        """The sketch after one block, which must include any rows that were waiting."""
        count = rows.shape[0]
        seen = self.seen + count
        first_row = as_dense(rows[:1])[0].copy()
        origin = self.origin if self.seen else first_row

        anchor = self._anchor(first_row)
        block = Centred.about(rows, anchor)
        moments = block.moments()
        # The block's mean less the mean so far.
        mean_difference = (anchor - origin) + moments.mean - self.offset
        # The scatter grows by the block's own, and by a term for the move of the mean. Centring the block on its
        # own mean and adding this to each row gives both at once.
        correction = math.sqrt(self.seen / seen) * mean_difference
        added_norms = np.hypot(moments.norms, math.sqrt(count) * correction)
        axes = self._axes_with(block.minus(moments.mean - correction))
        return replace(
            self,
            frame=axes.frame,
            singular_values=axes.singular_values,
            origin=origin,
            offset=self.offset + mean_difference * (count / seen),
            column_norms=np.hypot(self.column_norms, added_norms),
            seen=seen,
            waiting=(),
            n_waiting=0,
        )

    def _anchor(self, row: Floats) -> Floats:
        """What to subtract from a block before its products: this row, or nothing if the data lie near 0."""
        is_near_zero = np.abs(self.mean) <= NEAR_ZERO * self.column_deviations()
        return np.zeros_like(row) if is_near_zero.all() else row

    def _axes_with(self, block: Centred) -> Axes:
        """The leading axes of M, the rows σᵢwᵢ stacked on the block's, by the step that opens this module."""
        past = self.singular_values[:, None] * self.frame
        n_directions = self.capacity + max(RANDOM_ROWS, self.capacity // 10)
        largest_rank = min(len(past) + block.values.shape[0], self.n_features)
        if n_directions >= largest_rank:
            # Q would span all of M, so the step is the SVD of M itself.
            return _truncated_svd(np.vstack([past, block.dense()]), self.capacity)

        rng = np.random.default_rng([self.seed, self.seen])
        # Axes with no variance point anywhere, perhaps away from all the data. Random rows take their place.
        has_variance = self.singular_values > ROUNDING * self.singular_values.max(initial=0)
        frame = self.frame[has_variance]
        for _ in range(MOST_STEPS):
            random_rows = rng.uniform(-1, 1, (n_directions - len(frame), self.n_features))
            directions = np.vstack([frame, random_rows])
            coordinates = np.vstack([past @ directions.T, block.coordinates(directions)])  # MWᵀ
            captured_before = norm(coordinates[:, : len(frame)])

            Q = np.asarray(linalg.qr(coordinates, mode="economic", check_finite=False)[0], np.float64)
            moved = Q[: len(past)].T @ past + block.combinations(Q[len(past) :])  # QᵀM
            singular_values, frame = _truncated_svd(moved, self.capacity)

            slight_gain = math.sqrt(SETTLED_GAIN) * singular_values[self.n_components - 1]
            if norm(singular_values) <= math.hypot(captured_before, slight_gain):
                break
        return Axes(singular_values, frame)


def norm(values: Floats) -> float:
    """The Euclidean norm of all the entries, by a routine whose squares neither overflow nor vanish."""
    return float(linalg.norm(values.ravel(), check_finite=False))


def _truncated_svd(matrix: Floats, count: int) -> Axes:
    """The first `count` singular values and right singular vectors."""
    vectors, singular_values, _ = linalg.svd(matrix.T, full_matrices=False, check_finite=False)
    return Axes(singular_values[:count], vectors.T[:count])
