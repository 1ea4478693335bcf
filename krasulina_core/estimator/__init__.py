"""Matrix Krasulina as a scikit-learn estimator.

This module is the interface: it checks the input, and keeps the fitted attributes up to date. Their formulas are in
attributes.py, the state and the streaming step in sketch.py, the later passes of `fit` in refinement.py, and the
products of dense or sparse rows in centred.py. Pickles name this module, so the class stays here. Nothing else in
`krasulina_core` needs scikit-learn.
"""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from ..arrays import Floats
from ..compatibility import upgraded_estimator_state
from ..errors import InputError
from .attributes import oriented, root_degrees_of_freedom, statistics
from .centred import Centred, Rows, block_length, blocks, entries_are_within
from .refinement import refine
from .sketch import ROUNDING, Sketch

try:
    from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.utils import Tags, assert_all_finite, check_array, check_random_state, check_scalar
    from sklearn.utils.metadata_routing import UNUSED
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as error:
    raise ImportError(
        "MatrixKrasulina needs scikit-learn 1.6 or later, which the `sklearn` extra installs: "
        'pip install "matrix-krasulina[sklearn]"'
    ) from error

__all__ = ["MatrixKrasulina"]

_DEFAULT_PASSES = 200

# Beyond this size of an entry, a variance could overflow.
_LARGEST_ENTRY = 1e152


class _OnDemand:
    """A fitted attribute that is computed when it is first read, so that learning from one row costs little.

    The value goes into the model's `__dict__`, where it hides this descriptor until the model learns again.
    """

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, model: "MatrixKrasulina | None", owner: type) -> Any:
        if model is None:
            return self
        check_is_fitted(model)
        model._compute_attributes()
        return vars(model)[self.name]


class MatrixKrasulina(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Streaming PCA of dense or sparse data, with no step size to tune.

    It takes Krasulina's step on blocks of rows, with a matrix for the step size. It has the methods and fitted
    attributes of `IncrementalPCA`, and always returns float64. Entries must be finite and within ±1e152. A call
    that is refused or interrupted leaves the model as it was.

    Parameters
    ----------
    n_components : int or None, default=2
        The dimension of the subspace, at most the number of features. None takes the smaller of the numbers
        of rows and of features in the first batch.
    n_passes : int or None, default=None
        The most passes in which `fit` learns; None allows 200. One further reading of X measures the result.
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
        The variance along each component, as a share of the total variance.
    singular_values_ : ndarray of shape (n_components,)
        The singular value of the centred rows that belongs to each component.
    noise_variance_ : float
        The mean variance along the other min(n_samples, n_features) − n_components axes.
    mean_ : ndarray of shape (n_features,)
        Each feature's mean.
    var_ : ndarray of shape (n_features,)
        Each feature's variance. As in `IncrementalPCA`, it divides by n, and the other variances by n − 1.
    n_components_ : int
        The number of components.
    n_samples_seen_ : int
        The rows given to the last `fit`, and to every `partial_fit` since.
    batch_size_ : int
        The rows in one step: `batch_size` or its default, raised to the rows of the iterate if it has more.
    n_features_in_ : int
        The number of features.
    feature_names_in_ : ndarray of shape (n_features,)
        The features' names. It is set only if X has column names that are all strings.

    Examples
    --------
    >>> import numpy as np
    >>> from krasulina_core.estimator import MatrixKrasulina
    >>> X = np.random.default_rng(0).normal(size=(1000, 3)) * [3, 2, 0.1]
    >>> model = MatrixKrasulina(n_components=2, random_state=0)
    >>> for batch in np.split(X, 10):
    ...     model = model.partial_fit(batch)
    >>> np.sqrt(model.explained_variance_).round()
    array([3., 2.])
    >>> model.transform(X).shape
    (1000, 2)
    """

    components_ = _OnDemand()
    explained_variance_ = _OnDemand()
    explained_variance_ratio_ = _OnDemand()
    singular_values_ = _OnDemand()
    noise_variance_ = _OnDemand()
    mean_ = _OnDemand()
    var_ = _OnDemand()

    # `check_input` is an option, and no data for a pipeline to route.
    __metadata_request__partial_fit: ClassVar = {"check_input": UNUSED}

    batch_size_: int
    _sketch: Sketch
    # The components as they were last computed, whose signs the next ones follow.
    _last_components: Floats | None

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
        """Learn from a new start: one shuffled pass over the rows of X, then more until it has converged.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The samples. An array is read in blocks and is not copied, so it may be memory-mapped.
        y : ignored

        Returns
        -------
        self : MatrixKrasulina

        Warns
        -----
        ConvergenceWarning
            If after `n_passes` passes the estimated distance Δ from exact PCA is still over 1e-10.

        Examples
        --------
        >>> model = MatrixKrasulina(1).fit([[0, 0], [3, 4], [6, 8]])
        >>> model.components_.round(6)
        array([[0.6, 0.8]])
        """
        with self._all_or_nothing():
            rows = self._checked_rows(X, reset=True)
            passes = self._checked_count("n_passes", default=_DEFAULT_PASSES)
            rng = check_random_state(self.random_state)
            sketch = self._empty_sketch(rows, rng)
            self.batch_size_ = self._rows_in_a_step(rows, sketch)
            sketch = _shuffled_pass(sketch, rows, self.batch_size_, rng)
            refined = refine(sketch, rows, passes)
            self._last_components = None
            self._set_sketch(refined.sketch)
            self._compute_attributes()
        if not refined.has_converged:
            message = f"fit has not converged to exact PCA with n_passes={passes}; raise n_passes"
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def partial_fit(self, X: ArrayLike, y: object = None, check_input: bool = True) -> Self:
        """Go on learning from the rows of X, reading them once.

        Apart from the components' signs, the result does not depend on how a stream is cut into calls. Rows
        that do not fill a block yet are kept in the model, and count in every attribute and method.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The next samples. One row is enough.
        y : ignored
        check_input : bool, default=True
            Taken as by `IncrementalPCA`, but X is checked either way: one NaN would spoil the model for good.

        Returns
        -------
        self : MatrixKrasulina

        Examples
        --------
        >>> model = MatrixKrasulina(1).partial_fit([[0, 0]]).partial_fit([[3, 4], [6, 8]])
        >>> model.n_samples_seen_, model.mean_
        (3, array([3., 4.]))
        """
        with self._all_or_nothing():
            is_first_call = not self.__sklearn_is_fitted__()
            rows = self._checked_rows(X, reset=is_first_call)
            if is_first_call:
                sketch = self._empty_sketch(rows, check_random_state(self.random_state))
                self._last_components = None
            elif self.n_components in (None, self.n_components_):
                sketch = self._sketch
            else:
                raise InputError(
                    f"n_components was {self.n_components_} and is now {self.n_components}; call fit"
                )
            self.batch_size_ = self._rows_in_a_step(rows, sketch)
            self._set_sketch(sketch.with_rows(rows, block_length=self.batch_size_))
        return self

    def transform(self, X: ArrayLike) -> Floats:
        """The coordinates of the centred rows of X along the components.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        coordinates : ndarray of shape (n_samples, n_components)
            With `whiten`, each is divided by the standard deviation along its component.

        Examples
        --------
        >>> model = MatrixKrasulina(1).fit([[0, 0], [3, 4], [6, 8]])
        >>> model.transform([[9, 12]]).round(6)
        array([[10.]])
        """
        check_is_fitted(self)
        rows = self._checked_rows(X, reset=False)
        pieces = [Centred.about(block, self.mean_).coordinates(self.components_) for block in blocks(rows)]
        return np.concatenate(pieces) / self._whitening_scales()

    def inverse_transform(self, X: ArrayLike) -> Floats:
        """The points of the fitted subspace whose coordinates are the rows of X.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_components)
            Coordinates, as `transform` gives them.

        Returns
        -------
        points : ndarray of shape (n_samples, n_features)

        Examples
        --------
        >>> model = MatrixKrasulina(1).fit([[0, 0], [3, 4], [6, 8]])
        >>> model.inverse_transform([[10]]).round(6)
        array([[ 9., 12.]])
        """
        check_is_fitted(self)
        coordinates = check_array(X, dtype=np.float64)
        if coordinates.shape[1] != self.n_components_:
            raise InputError(f"X must have {self.n_components_} columns, not {coordinates.shape[1]}")
        points: Floats = (coordinates * self._whitening_scales()) @ self.components_ + self.mean_
        return points

    def get_covariance(self) -> Floats:
        """The covariance of the fitted model, as in probabilistic PCA.

        Returns
        -------
        covariance : ndarray of shape (n_features, n_features)
            Its eigenvalues are `explained_variance_` along the components, and `noise_variance_` across them.

        Examples
        --------
        >>> model = MatrixKrasulina(1).fit([[3, 3], [-3, -3], [1.5, -1.5], [-1.5, 1.5]])
        >>> model.get_covariance().round(6)
        array([[7.5, 4.5],
               [4.5, 7.5]])
        """
        return self._with_eigenvalues(along=self.explained_variance_, across=self.noise_variance_)

    def get_precision(self) -> Floats:
        """The inverse of `get_covariance()`.

        Returns
        -------
        precision : ndarray of shape (n_features, n_features)

        Raises
        ------
        ValueError
            If the covariance is singular.

        Examples
        --------
        >>> model = MatrixKrasulina(1).fit([[3, 3], [-3, -3], [1.5, -1.5], [-1.5, 1.5]])
        >>> np.allclose(model.get_precision() @ model.get_covariance(), np.eye(2))
        True
        """
        has_other_axes = len(self.components_) < self.n_features_in_
        least_variance = self.noise_variance_ if has_other_axes else self.explained_variance_[-1]
        if least_variance == 0:
            raise InputError("the covariance has no inverse: the data do not vary in some direction")
        across = 1 / self.noise_variance_ if has_other_axes else 0
        return self._with_eigenvalues(along=1 / self.explained_variance_, across=across)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_sketch")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def __getstate__(self) -> Any:
        # Reading the components of a fitted model fixes their signs, so that successive saved models agree.
        getattr(self, "components_", None)
        return super().__getstate__()

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(upgraded_estimator_state(state, Sketch))
        if self.__sklearn_is_fitted__() and "batch_size_" not in state:
            # Older pickles lack it. Their rows are taken to have been dense, unless sparse ones are still waiting.
            rows = self._sketch.waiting[-1] if self._sketch.waiting else self._sketch.frame
            self.batch_size_ = self._rows_in_a_step(rows, self._sketch)

    @property
    def _n_features_out(self) -> int:
        """What scikit-learn's `get_feature_names_out` counts up to."""
        return self.n_components_

    @contextmanager
    def _all_or_nothing(self) -> Iterator[None]:
        """Put the model back as it was if a call is refused or interrupted."""
        before = dict(self.__dict__)  # shallow, since no array of the state is changed in place
        try:
            yield
        except BaseException:
            self.__dict__ = before
            raise

    def _checked_rows(self, X: ArrayLike, *, reset: bool) -> Rows:
        """X as an array or a CSR array. With `reset` its features are recorded, and otherwise compared.

        An array keeps its type and is not copied; blocks of it become float64 as they are used.
        """
        validated = validate_data(
            self, X, accept_sparse="csr", dtype="numeric", ensure_all_finite=False, reset=reset
        )
        rows: Rows = validated if isinstance(validated, np.ndarray) else sparse.csr_array(validated)
        if rows.dtype.kind not in "biuf":  # such as a list with None in it
            rows = rows.astype(np.float64)
        if rows.dtype.kind == "f" and not entries_are_within(rows, _LARGEST_ENTRY):
            assert_all_finite(rows, input_name="X")  # NaN and infinity get scikit-learn's own message
            raise InputError(
                f"X has entries beyond ±{_LARGEST_ENTRY:g}, whose variance would overflow; rescale X"
            )
        return rows

    def _checked_count(self, parameter: str, default: int) -> int:
        """The value of a parameter that must be a positive integer, or None for its default."""
        value = getattr(self, parameter)
        if value is None:
            return default
        return int(check_scalar(value, parameter, Integral, min_val=1))

    def _rows_in_a_step(self, rows: Rows, sketch: Sketch) -> int:
        """The length of a block, for rows of this kind and width."""
        return max(self._checked_count("batch_size", default=block_length(rows)), sketch.capacity)

    def _empty_sketch(self, rows: Rows, rng: np.random.RandomState) -> Sketch:
        """Check the remaining parameters, and start a sketch for a stream that begins with these rows."""
        k = self._checked_count("n_components", default=min(rows.shape))
        n_features = rows.shape[1]
        if k > n_features:
            raise InputError(f"n_components={k} must be at most n_features={n_features}")
        check_scalar(self.whiten, "whiten", (bool, np.bool_))
        return Sketch.empty(k, n_features, seed=int(rng.randint(2**31 - 1)))

    def _set_sketch(self, sketch: Sketch) -> None:
        """Take a new state, and forget the attributes that were computed from the old one."""
        self._sketch = sketch
        self.n_components_: int = sketch.n_components
        self.n_samples_seen_: int = sketch.seen + sketch.n_waiting
        for name in _ON_DEMAND:
            self.__dict__.pop(name, None)

    def _compute_attributes(self) -> None:
        """Set those of the on-demand attributes that the model lacks."""
        sketch = self._sketch.flushed()
        axes = sketch.leading_axes()
        self._last_components = oriented(axes.frame, self._last_components)
        attributes = {"components_": self._last_components, **statistics(sketch, axes.singular_values)}
        for name, value in attributes.items():
            self.__dict__.setdefault(name, value)

    def _whitening_scales(self) -> Floats | float:
        """What `transform` divides the coordinates by."""
        if not self.whiten:
            return 1.0
        deviations = self.singular_values_ / root_degrees_of_freedom(self.n_samples_seen_)
        return np.where(deviations > ROUNDING * deviations[0], deviations, 1.0)

    def _with_eigenvalues(self, along: Floats, across: float) -> Floats:
        """The symmetric matrix with these eigenvalues along the components, and `across` in every other direction."""
        excess: Floats = (self.components_.T * (along - across)) @ self.components_
        return excess + across * np.eye(len(excess))


_ON_DEMAND = [name for name, value in vars(MatrixKrasulina).items() if isinstance(value, _OnDemand)]


def _shuffled_pass(sketch: Sketch, rows: Rows, batch_size: int, rng: np.random.RandomState) -> Sketch:
    """The sketch after all the rows, dealt into blocks at random."""
    shuffled = rng.permutation(rows.shape[0])
    for start in range(0, len(shuffled), batch_size):
        chosen = np.sort(shuffled[start : start + batch_size])  # so that memory is read in order
        sketch = sketch.with_block(rows[chosen])
    return sketch
