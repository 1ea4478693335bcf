"""What a rule is given when it moves a block of trials: some steps to take, and the basin check to keep."""

from typing import NamedTuple

from ..arrays import Floats, Ints
from ..jit import inlined


class Stretch(NamedTuple):
    """Consecutive steps for a block of trials: `etas[0]` is the size of step `t + 1`."""

    t: int
    etas: Floats
    encoding: int  # how `draws` and `table` give the samples: see data/encodings.py
    draws: Floats  # trial × row × column
    first: int  # the step of `draws` that is taken first
    table: Floats
    eigenvectors: Floats  # Σ's, as rows as long as the iterate's; no rows if the run is in the eigenbasis


class Watch(NamedTuple):
    """The check of Δ after every step. The arrays have an entry for each trial, and are updated in place."""

    k: int
    threshold: float
    stop: bool  # whether a trial halts once Δ > threshold
    clock: Ints  # the steps taken; a trial waits until the others reach its clock
    exit_step: Ints  # the first step with Δ > threshold or NaN, or −1
    peak: Floats  # the largest Δ up to that step


@inlined
def is_moving(watch: Watch, trial: int, t: int) -> bool:
    """Whether a trial takes step t + 1."""
    return bool(watch.clock[trial] <= t and not (watch.stop and watch.exit_step[trial] >= 0))


@inlined
def record(watch: Watch, trial: int, distance: float) -> None:
    """Enter the Δ that a trial has at its clock. Only for a trial that has not passed the threshold before."""
    if not distance <= watch.peak[trial]:
        watch.peak[trial] = distance
    if not distance <= watch.threshold:
        watch.exit_step[trial] = watch.clock[trial]
