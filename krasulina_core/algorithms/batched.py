"""A rule of your own that takes a mini-batch at each step."""

from abc import abstractmethod

import numpy as np

from ..arrays import Floats, Ints
from ..data.batches import Batches
from ..kernels.interface import BasinCheck
from .rule import Rule, State, States, step_in_python


class BatchRule(Rule):
    """A streaming k-PCA method that takes a mini-batch at each step, written in plain NumPy.

    It is a `Rule` whose `step` gets the batch's covariance in place of a sample.

    - ``init(W)`` makes a trial's first state from its start.
    - ``step(state, A, eta)`` gives the state after one batch.
    - ``basis(state)`` gives k′ rows that span the estimate.

    The key `batch` sets the samples in a batch. At `batch=1`, A is xxᵀ, and at `batch=inf` it is Σ. The rule never
    sees the samples themselves, so the cost of a step stops growing once the batch is large. All that `Rule` says of
    states and lost trials holds here too.

    See Also
    --------
    Rule : The same three methods, with one sample at each step.

    Examples
    --------
    The power method, which needs no step size:

    >>> import numpy as np
    >>> from krasulina_core import BatchRule, orthonormalise, subspace_distance
    >>> class Power(BatchRule):
    ...     def step(self, W, A, eta):
    ...         return orthonormalise(W @ A)

    A run at `batch=inf` calls it like this. Each step halves tan θ, so three take tan²θ from 1 to 1/64.

    >>> rule = Power()
    >>> state = rule.init(orthonormalise(np.array([[1.0, 1.0]])))
    >>> for _ in range(3):
    ...     state = rule.step(state, np.diag([2.0, 1.0]), 0.1)
    >>> round(1 / subspace_distance([[1, 0]], rule.basis(state)))
    65
    """

    @abstractmethod
    def step(self, state: State, A: Floats, eta: float) -> State:
        """Give the state after one batch. Every rule must define this.

        Parameters
        ----------
        state : ndarray or tuple
            What `init` or the last `step` returned, as float64.
        A : ndarray of shape (d, d)
            The mean of xxᵀ over the batch. It is in the eigenbasis of Σ, except in the experiments that run in a
            random basis.
        eta : float
            The schedule's step size for this step.

        Returns
        -------
        ndarray or tuple
            The new state, with the same parts and shapes as the old.

        Examples
        --------
        >>> class Hebbian(BatchRule):
        ...     def step(self, W, A, eta):
        ...         return W + eta * W @ A
        >>> Hebbian().step(np.eye(1, 2), np.ones((2, 2)), 0.5)
        array([[1.5, 0.5]])
        """

    # The rest is internal.

    takes_batches = True
    ignores_sign = True

    def input_from(self, x: Floats) -> Floats:
        return np.outer(x, x)

    def take_batches(
        self, states: States, moving: Ints, batches: Batches, eta: float, basin: BasinCheck
    ) -> None:
        for trial, A in zip(moving.tolist(), batches.matrices(), strict=True):
            step_in_python(self, states, [(A, eta)], batches.eigenvectors, basin, trial)
