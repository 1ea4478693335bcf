"""What an update rule is, and how one that is written in plain NumPy moves trials."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from ..arrays import Floats, Ints, Mask
from ..data.batches import Batches
from ..kernels.interface import (
    CHUNK_STEPS,
    BasinCheck,
    StepInputs,
    distance_of,
    is_moving,
    next_samples,
    record_distance,
)

# One trial's state: an array, or a tuple of two or more arrays and numbers, which are its parts.
State = Any
# The states of a block of trials: an array for each part, with a first axis for the trial.
States = tuple[Floats, ...]

# Python cannot call the compiled forms of these, so it calls the functions that they were compiled from.
_is_moving = inspect.unwrap(is_moving)
_record_distance = inspect.unwrap(record_distance)


class Rule(ABC):
    """A streaming k-PCA method, written in plain NumPy. Subclass it to run a method of your own.

    You write up to three methods. If the state is the matrix W itself, `step` is enough.

    - ``init(W)`` makes a trial's first state from its start.
    - ``step(state, x, eta)`` gives the state after one sample.
    - ``basis(state)`` gives k′ rows that span the estimate.

    Every other method and attribute is internal and may change. Do not call or override them.

    A state is an array, or a tuple of two or more arrays and numbers. Its shapes are fixed, and it is held as
    float64. One rule object serves every trial, so all that changes belongs in the state, and never in `self`.
    The constructor is yours: it is called with the keys of the rule's YAML file.

    A trial is lost if its state overflows, its rows become dependent, or its step raises
    `numpy.linalg.LinAlgError`. Samples usually come in the eigenbasis of Σ, which matters only to a rule that does
    not commute with rotations.

    See Also
    --------
    CompiledRule : The same three methods, with `step` and `basis` compiled.
    BatchRule : The same three methods, with a mini-batch at each step.

    Examples
    --------
    Oja's rule with momentum, whose state is the pair of W and its velocity:

    >>> import numpy as np
    >>> from krasulina_core import Rule, orthonormalise, subspace_distance
    >>> class Momentum(Rule):
    ...     def __init__(self, beta):
    ...         self.beta = beta
    ...
    ...     def init(self, W):
    ...         return W, np.zeros_like(W)
    ...
    ...     def step(self, state, x, eta):
    ...         W, velocity = state
    ...         velocity = self.beta * velocity + np.outer(W @ x, x)
    ...         return orthonormalise(W + eta * velocity), velocity
    ...
    ...     def basis(self, state):
    ...         return state[0]

    A run calls the methods like this. Here every sample lies on the first axis, and the rule finds it.

    >>> rule = Momentum(beta=0.5)
    >>> state = rule.init(np.array([[0.6, 0.8]]))
    >>> for _ in range(50):
    ...     state = rule.step(state, np.array([1.0, 0.0]), 0.2)
    >>> subspace_distance([[1, 0]], rule.basis(state)) < 1e-6
    True
    """

    def init(self, W: Floats) -> State:
        """Make a trial's first state. By default the state is W itself.

        Parameters
        ----------
        W : ndarray of shape (k′, d)
            The start, with orthonormal rows.

        Returns
        -------
        ndarray or tuple
            An array, or a tuple of two or more arrays and numbers.

        Examples
        --------
        >>> class Counting(Rule):
        ...     def init(self, W):
        ...         return W, 0
        ...
        ...     def step(self, state, x, eta):
        ...         W, seen = state
        ...         return W, seen + 1
        >>> Counting().init(np.eye(1, 2))
        (array([[1., 0.]]), 0)
        """
        return W

    @abstractmethod
    def step(self, state: State, x: Floats, eta: float) -> State:
        """Give the state after one sample. Every rule must define this.

        Parameters
        ----------
        state : ndarray or tuple
            What `init` or the last `step` returned, as float64.
        x : ndarray of shape (d,)
            The sample.
        eta : float
            The schedule's step size for this step.

        Returns
        -------
        ndarray or tuple
            The new state, with the same parts and shapes as the old.

        Examples
        --------
        >>> class Hebbian(Rule):
        ...     def step(self, W, x, eta):
        ...         return W + eta * np.outer(W @ x, x)
        >>> Hebbian().step(np.eye(1, 2), np.array([1.0, 1.0]), 0.5)
        array([[1.5, 0.5]])
        """

    def basis(self, state: State) -> Floats:
        """Give rows that span the estimate. By default they are the state itself.

        Parameters
        ----------
        state : ndarray or tuple
            What `init` or `step` returned, as float64.

        Returns
        -------
        ndarray of shape (k′, d)
            Independent rows, which need not be orthonormal.

        Examples
        --------
        >>> class InColumns(Rule):
        ...     def init(self, W):
        ...         return W.T
        ...
        ...     def step(self, V, x, eta):
        ...         return V + eta * np.outer(x, x @ V)
        ...
        ...     def basis(self, V):
        ...         return V.T
        >>> rule = InColumns()
        >>> rule.basis(rule.init(np.eye(1, 3)))
        array([[1., 0., 0.]])
        """
        return state  # type: ignore[no-any-return]

    # The rest is internal: what the simulator asks of a rule. Of a user's rule it reads only the methods above.

    # Whether the paper's theorems are about this rule.
    is_algorithm_1 = False
    # Whether the schedule has any effect on the rule.
    uses_step_size = True
    # Whether the step is known to be the same for −x as for x, so that following every path takes only one sign.
    ignores_sign = False
    # Whether the rows stay in the span of the data and the start, so that a run needs no other coordinates.
    stays_in_span = False
    # Whether the rows of `basis` are orthonormal as they are, so that Δ can be read off without a QR.
    keeps_orthonormal_rows = False
    # Whether `move` runs without Python, and so on several threads at once.
    is_compiled = False
    # Whether a step is W(I + ηxxᵀ) to first order in η, so that leaps can stand in for many steps.
    has_leaps = False
    # To second order, such a step counts its sample as (1 + leap_gain·η‖Wx‖²)xxᵀ.
    leap_gain = 0.0
    # Whether it has `take_batches`, and so can run with more than one sample in a step.
    takes_batches = False

    def begin(self, frames: Floats) -> States:
        """Internal. The first states of a block of trials, from their stacked starts."""
        parts_by_trial = [parts_of(self.init(frame)) for frame in frames]
        return tuple(np.array(part, dtype=np.float64) for part in zip(*parts_by_trial, strict=True))

    def rows_of(self, state: State, shape: tuple[int, int]) -> Floats:
        """Internal. Call `basis`. The wrapper of a user's rule overrides this to check the result's `shape`."""
        return self.basis(state)

    def bases(self, states: States, rows: int, dim: int) -> Floats:
        """Internal. Each trial's basis, stacked. It is NaN for a trial whose state is not finite."""
        bases = np.full((len(states[0]), rows, dim), np.nan)
        for trial in np.flatnonzero(are_finite(states)).tolist():
            bases[trial] = self.rows_of(state_of(states, trial), (rows, dim))
        return bases

    def move(self, states: States, inputs: StepInputs, basin: BasinCheck) -> None:
        """Internal. Take each trial from its clock to the last step of `inputs`, updating `states` and `basin`."""
        for trial in range(len(basin.clock)):
            move_in_python(self, states, inputs, basin, trial)

    def input_from(self, x: Floats) -> Floats:
        """Internal. What `step` is given for the one sample x."""
        return x

    def take_batches(
        self, states: States, moving: Ints, batches: Batches, eta: float, basin: BasinCheck
    ) -> None:
        """Internal. Take one step with each of the `moving` trials, on its batch, updating `states` and `basin`."""
        raise NotImplementedError

    def lanes(self, rows: int, dim: int, rotated: bool) -> int:
        """Internal. The number of trials that `move` takes side by side. Fewer cost as much as that many."""
        return 1

    def state_size(self, rows: int, dim: int) -> int:
        """Internal. The count of numbers in one trial's state."""
        return rows * dim


def parts_of(state: State) -> tuple[State, ...]:
    """The state as a tuple, even if it is a single array."""
    return state if isinstance(state, tuple) else (state,)


def _from_parts(parts: tuple[State, ...]) -> State:
    """The inverse of `parts_of`."""
    return parts if len(parts) > 1 else parts[0]


def state_of(states: States, trial: int) -> State:
    """A copy of one trial's state, in the form that its rule's methods take."""
    return _from_parts(tuple(part[trial].copy() for part in states))


def is_finite(state: State) -> bool:
    """Whether every number in one trial's state is finite."""
    return all(np.isfinite(part).all() for part in parts_of(state))


def are_finite(states: States) -> Mask:
    """For each trial of a block, whether every number in its state is finite."""
    trials = len(states[0])
    finite = np.ones(trials, dtype=np.bool_)
    for part in states:
        finite &= np.isfinite(part).reshape(trials, -1).all(axis=1)
    return finite


def move_in_python(rule: Rule, states: States, inputs: StepInputs, basin: BasinCheck, trial: int) -> None:
    """Do what `Rule.move` does for one trial, with a call of `rule.step` for each sample."""
    steps = ((rule.input_from(x), eta) for x, eta in _samples_and_step_sizes(inputs, basin, trial))
    step_in_python(rule, states, steps, inputs.eigenvectors, basin, trial)


def step_in_python(
    rule: Rule,
    states: States,
    steps: Iterable[tuple[Floats, float]],
    eigenvectors: Floats,
    basin: BasinCheck,
    trial: int,
) -> None:
    """Call `rule.step` for one trial with each input and step size of `steps`, and check the basin after each."""
    state = state_of(states, trial)
    # An overflow is counted from the NaN that it leaves, so NumPy need not warn of it.
    with np.errstate(all="ignore"):
        for given, eta in steps:
            try:
                state = rule.step(state, given, eta)
            except np.linalg.LinAlgError:
                state = _lost_state(states)
            basin.clock[trial] += 1
            if basin.exit_step[trial] < 0:
                _record_distance(basin, trial, _distance(rule, state, eigenvectors, basin))
    for part, value in zip(states, parts_of(state), strict=True):
        part[trial] = value


def _samples_and_step_sizes(
    inputs: StepInputs, basin: BasinCheck, trial: int
) -> Iterator[tuple[Floats, float]]:
    """The x and η of each step that a trial takes. They end early if `basin` comes to say that it has halted."""
    done = max(0, basin.clock[trial] - inputs.t)
    for chunk_start in range(done, len(inputs.etas), CHUNK_STEPS):
        samples = next_samples(inputs, trial, chunk_start)
        for n, x in enumerate(samples, start=chunk_start):
            if not _is_moving(basin, trial, inputs.t + n):
                return
            yield x, float(inputs.etas[n])


def _lost_state(states: States) -> State:
    """The state of a lost trial: NaN throughout, in the shapes of `states`."""
    one_lost_trial = tuple(np.full_like(part[:1], np.nan) for part in states)
    return state_of(one_lost_trial, 0)


def _distance(rule: Rule, state: State, eigenvectors: Floats, basin: BasinCheck) -> float:
    """Δ for the basin check, or NaN if the trial is lost."""
    if not is_finite(state):
        return np.nan
    dim = eigenvectors.shape[1]
    basis = rule.rows_of(state, (basin.rows, dim))
    # A copy, since `distance_of` overwrites its argument.
    return distance_of(np.array(basis, np.float64, order="C"), eigenvectors, basin.k)
