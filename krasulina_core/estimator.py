"""Matrix Krasulina as a scikit-learn estimator."""

import math
from numbers import Integral
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from .algorithms.adaptive import Stream, learn
from .arrays import Floats
from .errors import InputError
from .geometry import orthonormalise

try:
    from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
    from sklearn.utils import check_array, check_random_state, check_scalar
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as error:
    raise ImportError(
        "MatrixKrasulina needs scikit-learn 1.6 or later, which the `sklearn` extra installs: "
        'pip install "matrix-krasulina[sklearn]"'
    ) from error

__all__ = ["MatrixKrasulina"]

# By default `fit` passes over the data until it has taken this many steps, or made this many passes.
_ENOUGH_STEPS, _MOST_PASSES = 50_000, 200

# Rows are gathered and converted in chunks that stay in the cache, so the data are never copied whole.
_CHUNK_VALUES, _FEWEST_CHUNK_ROWS = 1 << 16, 32


class MatrixKrasulina(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Streaming PCA in O(n_components × n_features) time a sample, with no step size to tune.

    Parameters
    ----------
    n_components : int, default=2
        The dimension of the subspace, at most the number of features.
    n_passes : int or None, default=None
        How often `fit` passes over the data. None takes enough passes for 50,000 steps, and at most 200.
    random_state : int, RandomState or None, default=None
        Seeds the start, and the order of the rows in `fit`.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_features)
        Orthonormal rows, by decreasing variance. The entry of largest size in each is positive.
    explained_variance_ : ndarray of shape (n_components,)
        The variance along each component: exact after `fit`, a running estimate after `partial_fit`.
    mean_ : ndarray of shape (n_features,)
    n_samples_seen_ : int
    """

    def __init__(
        self,
        n_components: int = 2,
        *,
        n_passes: int | None = None,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.n_components = n_components
        self.n_passes = n_passes
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Learn from a new start, in shuffled passes over the rows of X."""
        rows = validate_data(self, X, dtype="numeric")
        rng, passes = check_random_state(self.random_state), self._passes(len(rows))
        stream = self._start(rng)
        for _ in range(passes):
            shuffled = rng.permutation(len(rows))
            for chunk in _chunks(rows):
                stream = learn(stream, _as_floats(rows[shuffled[chunk]]))
        # Repeated rows are no new evidence, so a later `partial_fit` goes on as if after one pass.
        stream = stream._replace(seen=len(rows), path=stream.path / math.sqrt(passes))
        return self._publish(stream._replace(covariance=_exact_covariance(stream, rows)))

    def partial_fit(self, X: ArrayLike, y: object = None) -> Self:
        """Take a step on each row of X, which may be a single one. Rows must arrive in random order."""
        is_first = not hasattr(self, "_stream")
        rows = validate_data(self, X, dtype="numeric", reset=is_first)
        stream = self._start(check_random_state(self.random_state)) if is_first else self._stream
        if len(stream.frame) != self.n_components:
            raise InputError(f"n_components was {len(stream.frame)} and is now {self.n_components}; call fit")
        for chunk in _chunks(rows):
            stream = learn(stream, _as_floats(rows[chunk]))
        return self._publish(stream)

    def transform(self, X: ArrayLike) -> Floats:
        """The coordinates of the centred rows of X along the components."""
        check_is_fitted(self, "components_")
        return _coordinates(
            validate_data(self, X, dtype="numeric", reset=False), self.mean_, self.components_
        )

    def inverse_transform(self, X: ArrayLike) -> Floats:
        """The points of the fitted subspace whose coordinates are the rows of X."""
        check_is_fitted(self, "components_")
        coordinates: Floats = check_array(X, dtype=np.float64)
        if coordinates.shape[1] != len(self.components_):
            raise InputError(f"X must have {len(self.components_)} columns, not {coordinates.shape[1]}")
        return coordinates @ self.components_ + self.mean_

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def _passes(self, n_samples: int) -> int:
        if self.n_passes is None:
            return min(math.ceil(_ENOUGH_STEPS / n_samples), _MOST_PASSES)
        return int(check_scalar(self.n_passes, "n_passes", Integral, min_val=1))

    def _start(self, rng: np.random.RandomState) -> Stream:
        k, d = int(check_scalar(self.n_components, "n_components", Integral, min_val=1)), self.n_features_in_
        if k > d:
            raise InputError(f"n_components={k} must be at most n_features={d}")
        return Stream(orthonormalise(rng.standard_normal((k, d))), np.zeros(d), np.zeros((k, k)), 0, 0.0)

    def _publish(self, stream: Stream) -> Self:
        """Set the fitted attributes: the frame is turned to the principal axes of its row space."""
        if not (np.isfinite(stream.frame).all() and np.isfinite(stream.covariance).all()):
            raise InputError("the squares of X are outside the range of float64; rescale X")
        variances, rotation = np.linalg.eigh(stream.covariance)
        axes = rotation.T[::-1] @ stream.frame
        largest = np.take_along_axis(axes, np.abs(axes).argmax(axis=1, keepdims=True), axis=1)
        self._stream: Stream = stream
        self.components_: Floats = axes * np.sign(largest)
        self.explained_variance_: Floats = np.maximum(variances[::-1], 0.0)
        self.mean_: Floats = stream.mean.copy()
        self.n_samples_seen_: int = stream.seen
        return self


def _chunks(rows: Floats) -> list[slice]:
    length = max(_FEWEST_CHUNK_ROWS, _CHUNK_VALUES // rows.shape[1])
    return [slice(start, start + length) for start in range(0, len(rows), length)]


def _as_floats(rows: Floats) -> Floats:
    """The one kind of array that the kernel is compiled for."""
    return np.require(rows, np.float64, ["C_CONTIGUOUS", "ALIGNED", "WRITEABLE"])


def _coordinates(rows: Floats, mean: Floats, frame: Floats) -> Floats:
    return np.concatenate([(_as_floats(rows[chunk]) - mean) @ frame.T for chunk in _chunks(rows)])


def _exact_covariance(stream: Stream, rows: Floats) -> Floats:
    coordinates = _coordinates(rows, stream.mean, stream.frame)
    return coordinates.T @ coordinates / max(1, len(rows) - 1)
