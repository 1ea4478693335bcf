"""What a rule is given when it moves a block of trials: some steps to take, and the basin check to keep."""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from .encodings import expand
from .jit import inlined, kernel
from .linear import add_multiple, dot, gram_schmidt

# Samples are expanded this many at a time, which stay in the processor's cache.
CHUNK_STEPS = 32


class StepInputs(NamedTuple):
    """Consecutive steps for a block of trials: `etas[0]` is the size of step `t + 1`."""

    t: int
    etas: Floats
    encoding: int  # how `draws` and `table` give the samples: see data/encodings.py
    draws: Floats  # trial × row × column
    first: int  # the step of `draws` that is taken first
    table: Floats
    eigenvectors: Floats  # Σ's, as rows as long as the iterate's; no rows if the run is in the eigenbasis


class BasinCheck(NamedTuple):
    """The check of Δ after every step. The arrays have an entry for each trial, and are updated in place."""

    k: int
    rows: int  # k′
    threshold: float
    stop: bool  # whether a trial halts once Δ > threshold
    clock: Ints  # the steps taken; a trial waits until the others reach its clock
    exit_step: Ints  # the first step with Δ > threshold or NaN, or −1
    peak: Floats  # the largest Δ up to that step


@inlined
def is_moving(basin: BasinCheck, trial: int, t: int) -> bool:
    """Whether a trial takes step t + 1."""
    return bool(basin.clock[trial] <= t and not (basin.stop and basin.exit_step[trial] >= 0))


@inlined
def record(basin: BasinCheck, trial: int, distance: float) -> None:
    """Enter the Δ that a trial has at its clock. Only for a trial that has not passed the threshold before."""
    if not distance <= basin.peak[trial]:
        basin.peak[trial] = distance
    if not distance <= basin.threshold:
        basin.exit_step[trial] = basin.clock[trial]


@kernel
def next_samples(inputs: StepInputs, trial: int, done: int) -> Floats:
    """The next samples of a trial that has taken `done` steps of the stretch, in the coordinates of the run."""
    axes = inputs.eigenvectors
    samples = np.zeros((min(CHUNK_STEPS, len(inputs.etas) - done), axes.shape[1]))
    expand(inputs.encoding, inputs.draws, trial, inputs.first + done, inputs.table, samples)
    if len(axes) == 0:
        return samples
    rotated = np.zeros(samples.shape)
    for n in range(len(samples)):
        for axis in range(len(axes)):
            add_multiple(rotated[n], samples[n, axis], axes[axis])
    return rotated


@kernel
def distance_of(basis: Floats, eigenvectors: Floats, k: int) -> float:
    """Δ to within 1e-15, for the basin check; NaN if the rows are dependent. `basis` is overwritten."""
    gram_schmidt(basis)
    overlap = 0.0
    for i in range(len(basis)):
        for axis in range(k):
            overlap += (dot(basis[i], eigenvectors[axis]) if len(eigenvectors) else basis[i, axis]) ** 2
    return k - overlap
