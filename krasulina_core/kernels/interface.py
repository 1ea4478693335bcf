"""What a rule is given when it moves a block of trials, and the functions that every rule needs for that.

`Rule.move` takes a `StepInputs`, which holds the samples and step sizes of some consecutive steps, and a
`BasinCheck`, in which it records each trial's progress. Both are named tuples, which numba can read.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from .encodings import expand
from .jit import inlined, kernel
from .linear import add_multiple, dot, gram_schmidt

# Samples are decoded this many at a time, so that they stay in the processor's cache.
CHUNK_STEPS = 32


class StepInputs(NamedTuple):
    """The samples and step sizes that take a block of trials from step `t` to step `t + len(etas)`."""

    t: int
    etas: Floats  # `etas[n]` is the size of step t + n + 1
    encoding: int  # how `draws` and `table` give the samples: see encodings.py
    draws: Floats  # trial × row × column
    first: int  # the draws may begin earlier than these steps: this many of their samples are skipped
    table: Floats  # the law's constants, with a column for each coordinate of a sample
    # Σ's eigenvectors as rows, in the coordinates of the run. A run in the eigenbasis has no rows here, but the
    # number of columns is still that of W.
    eigenvectors: Floats


class BasinCheck(NamedTuple):
    """The check of Δ after every step. The arrays have an entry for each trial, and are updated in place."""

    k: int
    rows: int  # k′
    threshold: float  # a trial exits when its Δ is above this, or NaN
    stop: bool  # whether a trial halts when it exits; otherwise it moves on, unchecked
    clock: Ints  # the steps taken; a trial that is ahead waits until the others reach its clock
    exit_step: Ints  # the step at which the trial exited, or −1 if it has not
    peak: Floats  # the largest Δ up to and including that step


@inlined
def is_moving(basin: BasinCheck, trial: int, t: int) -> bool:
    """Whether a trial takes step t + 1: it is not ahead of t, and has not halted."""
    return bool(basin.clock[trial] <= t and not (basin.stop and basin.exit_step[trial] >= 0))


@inlined
def record_distance(basin: BasinCheck, trial: int, distance: float) -> None:
    """Record the Δ that a trial has at its clock. Call this only for a trial that has not yet exited."""
    # The comparisons are negated so that NaN counts as too large.
    if not distance <= basin.peak[trial]:
        basin.peak[trial] = distance
    if not distance <= basin.threshold:
        basin.exit_step[trial] = basin.clock[trial]


@kernel
def next_samples(inputs: StepInputs, trial: int, done: int) -> Floats:
    """A trial's next samples, as rows in the coordinates of the run, once it has taken `done` of the steps.

    There are `CHUNK_STEPS` of them, or as many as are left in `inputs`.
    """
    eigenvectors = inputs.eigenvectors
    count = min(CHUNK_STEPS, len(inputs.etas) - done)
    samples = np.zeros((count, eigenvectors.shape[1]))
    expand(inputs.encoding, inputs.draws, trial, inputs.first + done, inputs.table, samples)
    if len(eigenvectors) == 0:
        return samples
    rotated = np.zeros(samples.shape)
    for n in range(len(samples)):
        for axis in range(len(eigenvectors)):
            add_multiple(rotated[n], samples[n, axis], eigenvectors[axis])
    return rotated


@kernel
def distance_of(basis: Floats, eigenvectors: Floats, k: int) -> float:
    """Δ = k − tr(UP) for the row space of `basis`, which is overwritten. It is NaN if the rows are dependent.

    The subtraction leaves an error of about 1e-15, which is enough for the basin check.
    """
    gram_schmidt(basis)
    overlap = 0.0
    for i in range(len(basis)):
        for axis in range(k):
            component = dot(basis[i], eigenvectors[axis]) if len(eigenvectors) else basis[i, axis]
            overlap += component**2
    return k - overlap
