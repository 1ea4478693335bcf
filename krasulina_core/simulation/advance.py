"""The one primitive that moves trials. Logging, checkpoints, clusters and splitting are built on it."""

from collections.abc import Sequence

import numpy as np

from ..algorithms.stretch import Stretch, Watch
from ..arrays import Floats, Ints
from .problem import Problem
from .trials import Trials, measure

LOGGED_PER_SCALE = 100


def logged_times(steps: int, per_scale: int = LOGGED_PER_SCALE) -> Ints:
    """0, `steps`, and times between them that are dense on both a linear and a logarithmic axis."""
    times = np.concatenate([np.linspace(0, steps, per_scale + 1), np.geomspace(1, steps, per_scale)])
    return np.unique(np.rint(times).astype(np.int64))


def advance(
    problem: Problem, trials: Trials, times: Sequence[int], *, stop_above: float | None = None
) -> tuple[Trials, Floats]:
    """Move copies of the trials from their clocks through the rising `times`, and give Δ at each.

    The basin is checked after every step. With `stop_above`, that level is checked in its place, and a trial
    halts when its Δ passes it. A trial whose clock is already past a time gives its present Δ there.
    """
    trials = trials.take(np.arange(len(trials.ids)))
    stop, threshold = stop_above is not None, problem.threshold if stop_above is None else stop_above
    watch = Watch(
        problem.law.spectrum.k,
        problem.start.rows,
        threshold,
        stop,
        trials.clock,
        trials.exit_step,
        trials.peak,
    )
    law, length, seek = problem.law, problem.law.segment_steps, problem.streams.block_seeker("samples")
    distances = np.empty((len(trials.ids), len(times)))

    t, drawn = int(trials.clock.min()), -1
    for column, time in enumerate(times):
        while t < time:
            segment, first = divmod(t, length)
            if segment != drawn:
                needed = min(length, times[-1] - t + first)
                drawn, draws = segment, law.draw_block(seek(trials.ids, segment), needed)
            count = min(time - t, length - first)
            etas = problem.schedule.at(np.arange(t + 1, t + count + 1))
            stretch = Stretch(t, etas, law.encoding, draws, first, law.table, problem.eigenvectors)
            problem.rule.move(trials.state, stretch, watch)
            t += count
        distances[:, column] = measure(problem, trials.state)
    return trials, distances
