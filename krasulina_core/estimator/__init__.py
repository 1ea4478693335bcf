"""Matrix Krasulina as a scikit-learn estimator."""

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from ..arrays import Floats
from ..errors import InputError
from .centred import Centred, Rows, block_length, blocks
from .refinement import refine
from .sketch import ROUNDING, Sketch, norm

try:
    from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.utils import Tags, assert_all_finite, check_array, check_random_state, check_scalar
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as error:
    raise ImportError(
        "MatrixKrasulina needs scikit-learn 1.6 or later, which the `sklearn` extra installs: "
        'pip install "matrix-krasulina[sklearn]"'
    ) from error

__all__ = ["MatrixKrasulina"]

_MOST_PASSES = 200

# Beyond this size of an entry, a variance could overflow.
_LARGEST_ENTRY = 1e152


class _OnDemand:
    """A fitted attribute that is computed when it is first read, so that learning from one row costs little."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, model: "MatrixKrasulina | None", owner: type) -> Any:
        if model is None:
            return self
        check_is_fitted(model)
        model._publish()
        return vars(model)[self.name]


class MatrixKrasulina(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Streaming PCA of dense or sparse data, with no step size to tune.

    Parameters
    ----------
    n_components : int or None, default=2
        The dimension of the subspace, at most the number of features. None takes the smaller of the numbers
        of rows and of features in the first batch.
    n_passes : int or None, default=None
        The most passes in which `fit` learns; None allows 200. It stops once it has converged, and otherwise
        gives a ConvergenceWarning. One further reading of X measures the result.
    random_state : int, RandomState or None, default=None
        Seeds the random directions of the steps, and the order of the rows in `fit`.
    whiten : bool, default=False
        Whether `transform` scales each coordinate to variance 1. One with no variance is left as it is.
    batch_size : int or None, default=None
        The rows in one step, however they are split between calls. None chooses by the number of features.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_features)
        Orthonormal rows, by decreasing variance. The entry of largest size in each is positive, except that
        `partial_fit` keeps the sign that a component had when the model was last read, used or saved.
    explained_variance_ : ndarray of shape (n_components,)
        The variance along each component: exact after `fit`, an estimate from below after `partial_fit`.
    explained_variance_ratio_ : ndarray of shape (n_components,)
        The same, as a share of the total variance.
    singular_values_ : ndarray of shape (n_components,)
        Those of the centred rows.
    noise_variance_ : float
        The mean variance along the other min(n_samples, n_features) − n_components axes.
    mean_, var_ : ndarray of shape (n_features,)
        Each feature's mean and variance. As in IncrementalPCA, `var_` divides by n and the others by n − 1.
    n_components_, n_samples_seen_ : int
    """

    components_ = _OnDemand()
    explained_variance_ = _OnDemand()
    explained_variance_ratio_ = _OnDemand()
    singular_values_ = _OnDemand()
    noise_variance_ = _OnDemand()
    mean_ = _OnDemand()
    var_ = _OnDemand()

    def __init__(
        self,
        n_components: int | None = 2,
        *,
        n_passes: int | None = None,
        random_state: int | np.random.RandomState | None = None,
        whiten: bool = False,
        batch_size: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.n_passes = n_passes
        self.random_state = random_state
        self.whiten = whiten
        self.batch_size = batch_size

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Learn from a new start: one shuffled pass over the rows of X, then more until it has converged."""
        with self._all_or_nothing():
            rows = self._rows(X, reset=True)
            passes, length = self._count("n_passes", _MOST_PASSES), self._block_length(rows)
            rng = check_random_state(self.random_state)
            sketch = self._start(rows, rng)
            shuffled, length = rng.permutation(rows.shape[0]), max(length, sketch.capacity)
            for start in range(0, len(shuffled), length):
                sketch = sketch.after(rows[np.sort(shuffled[start : start + length])])
            sketch, has_converged = refine(sketch, rows, passes)
            self._last_components: Floats | None = None
            self._keep(sketch)
            self._publish()
        if not has_converged:
            message = f"fit has not converged to exact PCA with n_passes={passes}; raise n_passes"
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def partial_fit(self, X: ArrayLike, y: object = None) -> Self:
        """Go on learning from the rows of X, which may be a single one."""
        with self._all_or_nothing():
            is_first = not self.__sklearn_is_fitted__()
            rows = self._rows(X, reset=is_first)
            length = self._block_length(rows)
            if is_first:
                sketch, self._last_components = self._start(rows, check_random_state(self.random_state)), None
            elif self.n_components in (None, self.n_components_):
                sketch = self._sketch
            else:
                raise InputError(
                    f"n_components was {self.n_components_} and is now {self.n_components}; call fit"
                )
            self._keep(sketch.extended(rows, max(length, sketch.capacity)))
        return self

    def transform(self, X: ArrayLike) -> Floats:
        """The coordinates of the centred rows of X along the components."""
        check_is_fitted(self)
        rows = self._rows(X, reset=False)
        centred = (Centred.about(block, self.mean_) for block in blocks(rows, block_length(rows)))
        return np.concatenate([block.coordinates(self.components_) for block in centred]) / self._scales()

    def inverse_transform(self, X: ArrayLike) -> Floats:
        """The points of the fitted subspace whose coordinates are the rows of X."""
        check_is_fitted(self)
        coordinates = check_array(X, dtype=np.float64)
        if coordinates.shape[1] != self.n_components_:
            raise InputError(f"X must have {self.n_components_} columns, not {coordinates.shape[1]}")
        points: Floats = (coordinates * self._scales()) @ self.components_ + self.mean_
        return points

    def get_covariance(self) -> Floats:
        """The d × d covariance with the explained variances along the components, and the noise variance across."""
        return self._with_eigenvalues(self.explained_variance_, self.noise_variance_)

    def get_precision(self) -> Floats:
        """The inverse of `get_covariance()`."""
        has_noise = len(self.components_) < self.n_features_in_
        if (self.noise_variance_ if has_noise else self.explained_variance_[-1]) == 0:
            raise InputError("the covariance has no inverse: the data do not vary in some direction")
        return self._with_eigenvalues(
            1 / self.explained_variance_, 1 / self.noise_variance_ if has_noise else 0
        )

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_sketch")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def __getstate__(self) -> Any:
        getattr(self, "components_", None)  # fixes the signs, so that successive saved models agree in them
        return super().__getstate__()

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Version 0.1.0 had fewer parameters and another state. The attributes that it saved are kept."""
        super().__setstate__({"whiten": False, "batch_size": None, **state})
        if stream := self.__dict__.pop("_stream", None):
            saved = dict(self.__dict__)
            self._last_components = self.components_
            self._keep(stream.as_sketch())
            self._publish()
            self.__dict__.update(saved)

    @property
    def _n_features_out(self) -> int:
        return self.n_components_

    @contextmanager
    def _all_or_nothing(self) -> Iterator[None]:
        """A refused or interrupted call leaves the model as it was. No array of the state is changed in place."""
        before = dict(self.__dict__)
        try:
            yield
        except BaseException:
            self.__dict__ = before
            raise

    def _rows(self, X: ArrayLike, *, reset: bool) -> Rows:
        """X, checked. An array keeps its type and is not copied; blocks of it become float64 as they are used."""
        checked = validate_data(
            self, X, accept_sparse="csr", dtype="numeric", ensure_all_finite=False, reset=reset
        )
        rows: Rows = checked if isinstance(checked, np.ndarray) else sparse.csr_array(checked)
        if rows.dtype.kind not in "biuf":  # such as a list with None in it
            rows = rows.astype(np.float64)
        if rows.dtype.kind == "f" and not _is_in_range(rows):
            assert_all_finite(rows, input_name="X")
            raise InputError(
                f"X has entries beyond ±{_LARGEST_ENTRY:g}, whose variance would overflow; rescale X"
            )
        return rows

    def _count(self, parameter: str, default: int) -> int:
        value = getattr(self, parameter)
        return default if value is None else int(check_scalar(value, parameter, Integral, min_val=1))

    def _block_length(self, rows: Rows) -> int:
        return self._count("batch_size", block_length(rows))

    def _start(self, rows: Rows, rng: np.random.RandomState) -> Sketch:
        k, d = self._count("n_components", min(rows.shape)), rows.shape[1]
        if k > d:
            raise InputError(f"n_components={k} must be at most n_features={d}")
        check_scalar(self.whiten, "whiten", (bool, np.bool_))
        return Sketch.empty(k, d, seed=int(rng.randint(2**31 - 1)))

    def _keep(self, sketch: Sketch) -> None:
        self._sketch: Sketch = sketch
        self.n_components_: int = sketch.n_components
        self.n_samples_seen_: int = sketch.seen + sketch.n_waiting
        for name in _ON_DEMAND:
            self.__dict__.pop(name, None)

    def _publish(self) -> None:
        """Set the attributes that are computed on demand."""
        sketch = self._sketch.flushed()
        singular_values, axes = sketch.axes()
        rest = sketch.norm_outside()
        total = math.hypot(norm(singular_values), rest)
        root_n = math.sqrt(max(sketch.seen - 1, 1))
        n_other_axes = min(sketch.seen, self.n_features_in_) - self.n_components_
        self._last_components = _oriented(axes, self._last_components)
        self.__dict__.update(
            components_=self._last_components,
            singular_values_=singular_values,
            explained_variance_=(singular_values / root_n) ** 2,
            explained_variance_ratio_=(singular_values / (total or 1)) ** 2,
            noise_variance_=(rest / root_n) ** 2 / n_other_axes if n_other_axes > 0 else 0.0,
            mean_=sketch.origin + sketch.offset,
            var_=sketch.column_deviations() ** 2,
        )

    def _scales(self) -> Floats | float:
        """What `transform` divides the coordinates by."""
        if not self.whiten:
            return 1.0
        deviations = self.singular_values_ / math.sqrt(max(self.n_samples_seen_ - 1, 1))
        return np.where(deviations > ROUNDING * deviations[0], deviations, 1.0)

    def _with_eigenvalues(self, along: Floats, across: float) -> Floats:
        matrix: Floats = (self.components_.T * (along - across)) @ self.components_
        return matrix + across * np.eye(len(matrix))


_ON_DEMAND = [name for name, value in vars(MatrixKrasulina).items() if isinstance(value, _OnDemand)]


def _is_in_range(rows: Rows) -> bool:
    """False for NaN too. Sums of squares settle it in one reading, unless the entries are near the limit."""
    entries = rows if isinstance(rows, np.ndarray) else rows.data[:, None]
    lines = entries.T if entries.flags.f_contiguous else entries
    with np.errstate(over="ignore", invalid="ignore"):
        squares = float(np.vecdot(lines, lines).max())
    return squares <= _LARGEST_ENTRY**2 or float(np.maximum(entries.max(), -entries.min())) <= _LARGEST_ENTRY


def _oriented(axes: Floats, previous: Floats | None) -> Floats:
    """Each axis with the sign that agrees with its previous self, or else makes its largest entry positive."""
    signs = np.sign(axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)])
    if previous is not None:
        agreement = np.vecdot(axes, previous)
        signs = np.where(agreement == 0, signs, np.sign(agreement))
    oriented: Floats = axes * signs[:, None]
    return oriented
