"""Algorithm 1, and the two rules that are Algorithm 1 at another step size: Oja's rule and GROUSE.

Each `step` is the rule as its authors print it, in NumPy. Simulations run on the kernels, which the tests
hold to these.
"""

import math
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Floats
from ..errors import InputError
from ..geometry import as_frame, as_matrix, orthonormalise
from ..kernels.interface import BasinCheck, StepInputs
from ..kernels.narrow import LANES, narrow_kernel
from ..kernels.step import AS_SCHEDULED, GREEDY, NEGLIGIBLE, OJA, UNSPECIALISED, Specialisation
from ..kernels.wide import feed, wide_kernel
from .rule import Rule, States

# Up to this many entries in W, a vector of trials fits the first-level cache and is the faster layout.
NARROW_ENTRIES = 256
# A kernel for one shape takes 1.5 s to compile, so a run gets one only after about that much work, counted
# in entries of W times steps. Its gain comes from registers, which longer rows do not fit.
OWN_KERNEL_FROM_WORK, OWN_KERNEL_UP_TO_DIM = 2e9, 128


class LiteralKrasulina(Rule):
    """Algorithm 1 as printed: s = Wx, r = x − Wᵀs, W ← W + η s rᵀ, and orthonormalise the rows."""

    is_algorithm_1 = True

    def step(self, state: Floats, x: Floats, eta: float) -> Floats:
        s = state @ x
        r = x - state.T @ s
        return orthonormalise(state + eta * np.outer(s, r))


class KernelRule(Rule):
    """A rule that the kernels take. `sizing` says how they get Algorithm 1's step size from the schedule's."""

    sizing: ClassVar[int]
    stays_in_span = keeps_orthonormal_rows = is_compiled = True

    def begin(self, frames: Floats) -> States:
        return (frames,)

    def bases(self, states: States, rows: int, dim: int) -> Floats:
        return states[0]

    def move(self, states: States, inputs: StepInputs, basin: BasinCheck) -> None:
        (frames,), rotated = states, len(inputs.eigenvectors) > 0
        trials, rows, dim = frames.shape
        lanes = self.lanes(rows, dim, rotated)
        own: Specialisation = (self.sizing, rows, dim, inputs.table.shape[1], basin.k)
        worthwhile = (
            inputs.t * max(trials, lanes) * rows * dim >= OWN_KERNEL_FROM_WORK and dim <= OWN_KERNEL_UP_TO_DIM
        )
        kernel_for = narrow_kernel if lanes > 1 else wide_kernel
        kernel = kernel_for(inputs.encoding, own if worthwhile and not rotated else UNSPECIALISED)
        kernel(self.sizing, frames, inputs, basin)

    def lanes(self, rows: int, dim: int, rotated: bool) -> int:
        return LANES if rows * dim <= NARROW_ENTRIES and not rotated else 1


class CompiledKrasulina(KernelRule, LiteralKrasulina):
    """The default rule."""

    sizing = AS_SCHEDULED


class Oja(KernelRule):
    """W ← W + γ s xᵀ with s = Wx, and orthonormalise. It is Algorithm 1 at the step γ/(1 + γ‖s‖²)."""

    sizing = OJA

    def step(self, state: Floats, x: Floats, eta: float) -> Floats:
        return orthonormalise(state + eta * np.outer(state @ x, x))


class GreedyGrouse(KernelRule):
    """GROUSE (Balzano, Nowak and Recht) with the greedy step of Zhang and Balzano: Algorithm 1 at the step 1/‖s‖²."""

    sizing = GREEDY
    uses_step_size = False

    def step(self, state: Floats, x: Floats, eta: float) -> Floats:
        return geodesic_step(state, x)


def geodesic_step(W: Floats, x: Floats, angle: float | None = None) -> Floats:
    """GROUSE turns the direction of p = WᵀWx towards r = x − p: by `angle`, or until the row space holds x."""
    s = W @ x
    p = W.T @ s
    r = x - p
    s_norm, r_norm = math.sqrt(s @ s), math.sqrt(r @ r)
    if s_norm <= NEGLIGIBLE * r_norm or r_norm == 0:
        return W
    if angle is None:
        angle = math.atan2(r_norm, s_norm)
    turn = (math.cos(angle) - 1) * p / s_norm + math.sin(angle) * r / r_norm
    # The rows are orthonormal in exact arithmetic, but steps this large let rounding errors grow.
    return orthonormalise(W + np.outer(s / s_norm, turn))


def krasulina_update(W0: ArrayLike, X: ArrayLike, eta: ArrayLike) -> Floats:
    """Algorithm 1 from W0 (k′ × d) over the rows of X. `eta` is a number, or one for each row.

    Returns orthonormal rows that span the last iterate. W0 is left as it was.
    """
    frame = as_frame("W0", W0)
    samples = np.ascontiguousarray(as_matrix("X", X, frame.shape[1]))
    etas = np.asarray(eta, dtype=np.float64)
    if etas.shape not in ((), (len(samples),)):
        raise InputError(f"eta must be a number or one for each of X's {len(samples)} rows, not {etas.shape}")
    if not (np.isfinite(etas) & (etas > 0)).all():
        raise InputError("eta must be positive and finite")
    result = feed(frame, samples, np.full(len(samples), etas))
    if not np.isfinite(result).all():
        raise InputError("eta times the squared length of a row of X overflows")
    return result
