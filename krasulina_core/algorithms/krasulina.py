"""Algorithm 1, and the two rules that are Algorithm 1 at another step size: Oja's rule and GROUSE.

Each `step` here is the rule as its authors print it, in NumPy. Simulations of a `KernelRule` do not call `step`:
they run on the kernels, and the tests check that the two agree.
"""

import math
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Floats, Ints
from ..data.batches import Batches
from ..errors import InputError
from ..geometry import as_frame, as_matrix, orthonormalise
from ..kernels import batching, jit
from ..kernels.interface import BasinCheck, StepInputs
from ..kernels.narrow import LANES, narrow_kernel
from ..kernels.step import AS_SCHEDULED, GREEDY, NEGLIGIBLE, OJA, UNSPECIALISED, Specialisation
from ..kernels.wide import frame_after, wide_kernel
from .rule import Rule, States

# Up to this many entries in W, a vector of trials fits the first-level cache, and the narrow kernel is the faster.
NARROW_ENTRIES = 256
# A specialised kernel takes 1.5 s to compile, so a run gets one only after about that much work, counted in
# entries of W times steps.
SPECIALISE_FROM_WORK = 2e9
# A specialised kernel gains by keeping rows in registers, which longer rows do not fit.
SPECIALISE_UP_TO_DIM = 128


def krasulina_update(W0: ArrayLike, X: ArrayLike, eta: ArrayLike) -> Floats:
    """Run Algorithm 1, Matrix Krasulina, over some samples.

    For each sample x in turn, with s = Wx and r = x − Wᵀs, it sets W ← W + η s rᵀ and orthonormalises the rows.
    The samples are taken as they are: centre them first if their mean is not zero. No argument is changed.

    The first call on a machine takes a few seconds, to compile the step.

    Parameters
    ----------
    W0 : array_like of shape (k′, d)
        The start. Its rows must be independent, and need not be orthonormal. A vector is one row.
    X : array_like of shape (n, d)
        The samples, as rows. A vector is one sample.
    eta : float or array_like of shape (n,)
        The step size, or one for each sample. It must be positive.

    Returns
    -------
    ndarray of shape (k′, d)
        Orthonormal rows that span the last iterate. They may differ from those of a QR by a rotation within that
        span, so compare results with `subspace_distance`.

    Raises
    ------
    ValueError
        If an argument has the wrong shape or is not finite, the rows of `W0` are dependent, a step size is not
        positive, or a step overflows.

    Examples
    --------
    Samples from the plane of the first two axes bring a random start to that plane:

    >>> import numpy as np
    >>> from krasulina_core import krasulina_update, subspace_distance
    >>> rng = np.random.default_rng(0)
    >>> plane = np.eye(2, 5)
    >>> X = rng.standard_normal((500, 2)) @ plane
    >>> W = krasulina_update(rng.standard_normal((2, 5)), X, eta=0.1)
    >>> W.shape
    (2, 5)
    >>> subspace_distance(plane, W) < 1e-20
    True
    """
    frame = as_frame("W0", W0)
    samples = np.ascontiguousarray(as_matrix("X", X, columns=frame.shape[1]))
    etas = np.asarray(eta, dtype=np.float64)
    if etas.shape not in ((), (len(samples),)):
        raise InputError(f"eta must be a number or one for each of X's {len(samples)} rows, not {etas.shape}")
    if not (np.isfinite(etas) & (etas > 0)).all():
        raise InputError("eta must be positive and finite")
    if not jit.is_enabled():
        raise InputError("krasulina_update needs numba's compiler: unset NUMBA_DISABLE_JIT")
    result = frame_after(frame, samples, np.full(len(samples), etas))
    if not np.isfinite(result).all():
        raise InputError("eta times the squared length of a row of X overflows")
    return result


class AveragedOverBatches(Rule):
    """A rule whose state is W, and whose step on a batch is the mean of its updates for the single samples."""

    # Whether that mean is WA(I − WᵀW), as in Algorithm 1. Otherwise it is WA, as in Oja's rule.
    projects: ClassVar[bool]

    takes_batches = True

    def take_batches(
        self, states: States, moving: Ints, batches: Batches, eta: float, basin: BasinCheck
    ) -> None:
        (frames,) = states
        products = batches.times(frames[moving])
        batching.update(frames, moving, products, eta, self.projects, batches.eigenvectors, basin)


class LiteralKrasulina(AveragedOverBatches):
    """Algorithm 1 as printed: s = Wx, r = x − Wᵀs, W ← W + η s rᵀ, and orthonormalise the rows."""

    projects = True
    is_algorithm_1 = True
    ignores_sign = True

    def step(self, state: Floats, x: Floats, eta: float) -> Floats:
        s = state @ x
        r = x - state.T @ s
        return orthonormalise(state + eta * np.outer(s, r))


class KernelRule(Rule):
    """A rule that is Algorithm 1 at some step size, and so runs on the narrow or the wide kernel. The state is W."""

    # How the kernels get Algorithm 1's step size from the schedule's: AS_SCHEDULED, OJA or GREEDY.
    sizing: ClassVar[int]

    ignores_sign = True
    stays_in_span = True
    keeps_orthonormal_rows = True
    is_compiled = True

    def begin(self, frames: Floats) -> States:
        return (frames,)

    def bases(self, states: States, rows: int, dim: int) -> Floats:
        return states[0]

    def move(self, states: States, inputs: StepInputs, basin: BasinCheck) -> None:
        (frames,) = states
        trials, rows, dim = frames.shape
        rotated = len(inputs.eigenvectors) > 0
        lanes = self.lanes(rows, dim, rotated)

        specialisation = UNSPECIALISED
        work_so_far = inputs.t * max(trials, lanes) * rows * dim
        if work_so_far >= SPECIALISE_FROM_WORK and dim <= SPECIALISE_UP_TO_DIM and not rotated:
            rank = inputs.table.shape[1]
            specialisation = Specialisation(sizing=self.sizing, rows=rows, dim=dim, rank=rank, k=basin.k)

        kernel_for = narrow_kernel if lanes > 1 else wide_kernel
        kernel = kernel_for(inputs.encoding, specialisation)
        kernel(self.sizing, frames, inputs, basin)

    def lanes(self, rows: int, dim: int, rotated: bool) -> int:
        if rows * dim <= NARROW_ENTRIES and not rotated:
            return LANES
        return 1


class CompiledKrasulina(KernelRule, LiteralKrasulina):
    """Algorithm 1 on the kernels. This is the default rule."""

    sizing = AS_SCHEDULED
    has_leaps = True
    leap_gain = 1.0  # It is Oja's rule at the step η/(1 − η‖Wx‖²).


class Oja(KernelRule, AveragedOverBatches):
    """Oja's rule: s = Wx, W ← W + γ s xᵀ, and orthonormalise. It is Algorithm 1 at the step γ/(1 + γ‖s‖²)."""

    sizing = OJA
    projects = False
    has_leaps = True

    def step(self, state: Floats, x: Floats, eta: float) -> Floats:
        s = state @ x
        return orthonormalise(state + eta * np.outer(s, x))


class GreedyGrouse(KernelRule):
    """GROUSE (Balzano, Nowak and Recht) with the greedy step of Zhang and Balzano: Algorithm 1 at the step 1/‖s‖²."""

    sizing = GREEDY
    uses_step_size = False

    def step(self, state: Floats, x: Floats, eta: float) -> Floats:
        return geodesic_step(state, x)


def geodesic_step(W: Floats, x: Floats, angle: float | None = None) -> Floats:
    """One step of GROUSE, which turns the direction of p = WᵀWx towards r = x − p by `angle`.

    The default is the greedy angle, after which the row space holds x.
    """
    s = W @ x
    p = W.T @ s
    r = x - p
    s_norm = math.sqrt(s @ s)
    r_norm = math.sqrt(r @ r)
    if s_norm <= NEGLIGIBLE * r_norm or r_norm == 0:
        return W  # p or r has no direction
    if angle is None:
        angle = math.atan2(r_norm, s_norm)
    turn = (math.cos(angle) - 1) * p / s_norm + math.sin(angle) * r / r_norm
    # The rows are orthonormal in exact arithmetic, but steps this large let rounding errors grow.
    return orthonormalise(W + np.outer(s / s_norm, turn))
