"""Algorithm 1 on the compiled kernels."""

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Floats
from ..errors import InputError
from ..geometry import as_frame, as_matrix
from .narrow import narrow_kernel
from .rule import Rule
from .step import ANY_SHAPE, Stretch, Watch
from .sweep import feed
from .wide import wide_kernel

# Up to this many entries in W, a vector of trials fits the first-level cache and is the faster layout.
NARROW_ENTRIES = 256
# A kernel for one shape takes 1.5 s to compile, so a run gets one only after about that much work, counted
# in entries of W times steps. Its gain comes from registers, which longer rows do not fit.
OWN_KERNEL_FROM_WORK, OWN_KERNEL_UP_TO_DIM = 2e9, 128


def is_narrow(rows: int, dim: int) -> bool:
    return rows * dim <= NARROW_ENTRIES


class CompiledKrasulina(Rule):
    """The default rule. The simulator calls `move`, which takes whole stretches of steps at once."""

    def step(self, state: Floats, x: Floats, eta: float) -> Floats:
        return feed(state, x[None], np.array([eta]))

    @staticmethod
    def move(
        frames: Floats, encoding: int, stretch: Stretch, watch: Watch, eigenvectors: Floats | None
    ) -> None:
        _, rows, dim = frames.shape
        worthwhile = stretch.t * frames.size >= OWN_KERNEL_FROM_WORK and dim <= OWN_KERNEL_UP_TO_DIM
        shape = (rows, dim, stretch.table.shape[1], watch.k) if worthwhile else ANY_SHAPE
        if eigenvectors is not None:
            wide_kernel(encoding, ANY_SHAPE)(frames, stretch, watch, eigenvectors)
        elif is_narrow(rows, dim):
            narrow_kernel(encoding, shape)(frames, stretch, watch)
        else:
            wide_kernel(encoding, shape)(frames, stretch, watch, np.empty((0, dim)))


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
