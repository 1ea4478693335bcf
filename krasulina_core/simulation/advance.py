"""The one primitive that moves trials. Logging, checkpoints, clusters and splitting are built on it."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Floats, Ints
from ..data.laws import Law
from ..kernels.encodings import SIGNS, STEPS_PER_SIGN_ROW
from ..kernels.interface import BasinCheck, StepInputs
from ..metrics import DISTANCE, Metric
from ..verification.paths import Paths
from .problem import Problem
from .trials import Trials, begin, measure

LOGGED_PER_SCALE = 100
# Where all trials draw from one generator, it draws SHARED_STEPS at once, or more if they fit in SHARED_SAMPLES.
SHARED_STEPS, SHARED_SAMPLES = 128, 2**16


def logged_times(steps: int, per_scale: int = LOGGED_PER_SCALE) -> Ints:
    """0, `steps`, and times between them that are dense on both a linear and a logarithmic axis."""
    times = np.concatenate([np.linspace(0, steps, per_scale + 1), np.geomspace(1, steps, per_scale)])
    return np.unique(np.rint(times).astype(np.int64))


def advance(
    problem: Problem,
    trials: Trials,
    times: Sequence[int],
    *,
    metrics: Sequence[Metric] | None = None,
    stop_above: float | None = None,
    rng: np.random.Generator | None = None,
) -> tuple[Trials, Floats]:
    """Move copies of the trials from their clocks through the rising `times`, and give Δ at each.

    The basin is checked after every step. With `stop_above`, that level is checked in its place, and a trial
    halts when its Δ passes it. A trial whose clock is already past a time gives its present Δ there.

    With `metrics`, the result has such a matrix for each of them. With `rng`, all trials draw from it and not
    from streams of their own: that is far quicker for a few steps, but a path then depends on the other trials.
    """
    trials = trials.take(np.arange(len(trials.ids)))
    stop, threshold = stop_above is not None, problem.threshold if stop_above is None else stop_above
    k, rows = problem.law.spectrum.k, problem.start.rows
    basin = BasinCheck(k, rows, threshold, stop, trials.clock, trials.exit_step, trials.peak)
    law, length, seek = problem.law, problem.law.segment_steps, problem.seek_samples
    logged = []

    t, drawn = int(trials.clock.min()), -1
    for time in times:
        while t < time:
            segment, first = divmod(t, length)
            if rng is not None:
                first, length = 0, min(length, max(SHARED_STEPS, SHARED_SAMPLES // len(trials.ids)))
                draws = _draw_together(law, rng, len(trials.ids), min(time - t, length))
            elif segment != drawn:
                needed = min(length, times[-1] - t + first)
                drawn, draws = segment, law.draw_block(seek(trials.ids, segment), needed)
            count = min(time - t, length - first)
            etas = problem.schedule.at(np.arange(t + 1, t + count + 1))
            inputs = StepInputs(t, etas, law.encoding, draws, first, law.table, problem.eigenvectors)
            problem.rule.move(trials.state, inputs, basin)
            t += count
        logged.append(measure(problem, trials.state, metrics))
    return trials, np.stack(logged, axis=-1)


def simulate(
    problem: Problem,
    trials: int,
    times: Ints,
    metrics: Sequence[Metric] = (),
    rng: np.random.Generator | None = None,
) -> Paths:
    """A whole run in one call, with no workers and no checkpoints. Δ is logged, and `metrics` besides."""
    logged = list(dict.fromkeys([DISTANCE, *metrics]))
    moved, values = advance(
        problem, begin(problem, np.arange(trials)), times.tolist(), metrics=logged, rng=rng
    )
    return paths_of(problem, times, moved.exit_step, logged, values)


def paths_of(
    problem: Problem, times: Ints, exit_step: Ints, metrics: Sequence[Metric], values: Floats
) -> Paths:
    """`values` has a matrix for each of `metrics`, of which the first is Δ."""
    others = {metric.name: each for metric, each in zip(metrics[1:], values[1:], strict=True)}
    floor = problem.rounding_floor(int(times[-1]))
    return Paths(times, values[0], exit_step, problem.law.spectrum.k, floor, others)


def _draw_together(law: Law, rng: np.random.Generator, trials: int, steps: int) -> Floats:
    # One row of signs serves many steps, and no two trials may share it.
    per_row = STEPS_PER_SIGN_ROW if law.encoding == SIGNS else 1
    rows = -(-steps // per_row)
    draws = law.draw_block(rng.bit_generator.random_raw((1, 4)), trials * rows * per_row)
    return draws.reshape(trials, rows, -1)
