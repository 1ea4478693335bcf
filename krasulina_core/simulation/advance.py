"""The one primitive that moves trials. Logging, checkpoints, clusters, particles and splitting are built on it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints, Steps, step_array, step_list
from ..data.batches import Batches
from ..data.laws import Law
from ..kernels.encodings import SIGNS, STEPS_PER_SIGN_ROW
from ..kernels.interface import StepInputs
from ..metrics import DISTANCE, Metric
from ..verification.paths import Paths
from .leaps import leap
from .problem import Problem
from .streams import STATE_WORDS
from .trials import Trials, basin_check, begin, measure

# A run logs about this many evenly spaced steps, and as many geometrically spaced ones.
LOGGED_PER_SCALE = 100
# A run by leaps may span thirty decades, in most of which nothing moves. Until the steps sum to this many times
# 1/λ₁, it logs only a few of them.
STILL_UNTIL = 0.01

# Where all trials share one generator, it draws for SHARED_STEPS steps at once, or for more if their samples number
# at most SHARED_SAMPLES. Both fix the order of the draws, and so the seeded results of particles and of the search.
SHARED_STEPS = 128
SHARED_SAMPLES = 2**16

# Under batches, the schedule is evaluated for so many steps at once.
STEP_SIZES_AT_ONCE = 4096


class _Draws(NamedTuple):
    """The random draws that take each trial from step `start` to step `end`."""

    draws: Floats
    start: int
    end: int


def logged_times(steps: int, per_scale: int = LOGGED_PER_SCALE) -> Steps:
    """0, `steps`, and times between them that are dense on both a linear and a logarithmic axis."""
    linear = np.linspace(0, float(steps), per_scale + 1)
    geometric = np.geomspace(1, float(steps), per_scale)
    return np.unique(step_array(np.concatenate([linear, geometric])))


def logged_times_of(problem: Problem, steps: int, per_scale: int = LOGGED_PER_SCALE) -> Steps:
    """The steps that a run of this problem logs. Under leaps they are dense only once the error moves."""
    if not problem.leaps:
        return logged_times(steps, per_scale)
    last_still = float(min(still_steps(problem), steps / 100))
    still = np.geomspace(1, last_still, 1 + per_scale // 8)
    geometric = np.geomspace(last_still, float(steps), per_scale)
    linear = np.linspace(0, float(steps), 2 + per_scale // 4)
    return np.unique(step_array(np.concatenate([still, geometric, linear])))


def still_steps(problem: Problem) -> int:
    """The number of steps of the first size in which the error hardly moves."""
    first_eta = float(problem.schedule.at(1))
    return math.ceil(STILL_UNTIL / (first_eta * problem.law.spectrum.lambda_1))


def advance(
    problem: Problem,
    trials: Trials,
    times: Sequence[int],
    *,
    metrics: Sequence[Metric] | None = None,
    stop_above: float | None = None,
    rng: np.random.Generator | None = None,
) -> tuple[Trials, Floats]:
    """Move copies of the trials from their clocks through the rising `times`.

    The basin is checked after every single step, and at the end of every leap. Paths by leaps depend on the `times`.

    Parameters
    ----------
    metrics
        What to measure at each of `times`, in place of Δ alone.
    stop_above
        A level of Δ to check in place of the basin's edge. A trial halts when its Δ passes this level.
    rng
        One generator for all trials, in place of their own streams. That is far quicker for a few steps, but a
        trial's path then depends on which other trials move with it.

    Returns
    -------
    The moved trials, and Δ as a trial × time array; with `metrics`, a metric × trial × time array. A trial whose
    clock is already past one of the times gives its present value there.
    """
    moved = trials.copy()
    if problem.leaps:
        assert stop_above is None, "leaps cannot halt a trial at a level"
        arrivals = _by_leaps(problem, moved, times, rng)
    elif problem.batched:
        arrivals = _by_batches(problem, moved, times, rng, stop_above)
    else:
        arrivals = _by_single_steps(problem, moved, times, rng, stop_above)
    logged = [measure(problem, moved.state, metrics) for _ in arrivals]
    return moved, np.stack(logged, axis=-1)


def _by_single_steps(
    problem: Problem,
    trials: Trials,
    times: Sequence[int],
    rng: np.random.Generator | None,
    stop_above: float | None = None,
) -> Iterator[int]:
    """Move the trials in place, and yield each of `times` when they have reached it."""
    law = problem.law
    basin = basin_check(problem, trials, stop_above)
    t = int(trials.clock.min())
    drawn: _Draws | None = None

    for time in times:
        while t < time:
            if drawn is None or t == drawn.end:
                if rng is None:
                    drawn = _draw_from_own_streams(problem, trials.ids, t, last_step=times[-1])
                else:
                    drawn = _draw_from_shared_generator(law, rng, len(trials.ids), t, last_step=time)
            end = min(time, drawn.end)
            inputs = StepInputs(
                t=t,
                etas=problem.schedule.at(np.arange(t + 1, end + 1)),
                encoding=law.encoding,
                draws=drawn.draws,
                first=t - drawn.start,
                table=law.table,
                eigenvectors=problem.eigenvectors,
            )
            problem.rule.move(trials.state, inputs, basin)
            t = end
        yield time


def _by_batches(
    problem: Problem,
    trials: Trials,
    times: Sequence[int],
    rng: np.random.Generator | None,
    stop_above: float | None,
) -> Iterator[int]:
    """As `_by_single_steps`, with a mini-batch at each step."""
    basin = basin_check(problem, trials, stop_above)
    eigenvectors = problem.eigenvectors
    first = int(trials.clock.min())

    for time in times:
        for t, eta in _step_sizes(problem, first, time):
            is_moving = trials.clock <= t
            if basin.stop:
                is_moving &= trials.exit_step < 0
            (moving,) = is_moving.nonzero()
            if not len(moving):
                continue
            if rng is None:
                generator_states = problem.seek_batches(trials.ids[moving], t)
            else:
                generator_states = rng.bit_generator.random_raw((len(moving), STATE_WORDS))
            batches = Batches(problem.way, generator_states, eigenvectors)
            problem.rule.take_batches(trials.state, moving, batches, eta, basin)
        first = max(first, time)
        yield time


def _step_sizes(problem: Problem, first: int, last: int) -> Iterator[tuple[int, float]]:
    """Each t from `first` to `last` − 1, with the size of the step that follows it."""
    for start in range(first, last, STEP_SIZES_AT_ONCE):
        steps = np.arange(start, min(start + STEP_SIZES_AT_ONCE, last))
        yield from zip(steps.tolist(), problem.schedule.at(steps + 1).tolist(), strict=True)


def _by_leaps(
    problem: Problem, trials: Trials, times: Sequence[int], rng: np.random.Generator | None
) -> Iterator[int]:
    """As `_by_single_steps`, but with leaps from step `problem.leaps_from` on."""
    assert problem.leaps_from is not None
    for time in times:
        last_single = min(int(time), problem.leaps_from)
        behind = np.flatnonzero(trials.clock < last_single)
        if len(behind):
            trials.put(behind, _after_single_steps(problem, trials.take(behind), last_single, rng))

        # After a resume on other workers, the trials of a block may stand at different steps.
        last = float(time)
        first = float(trials.clock.min())
        while first < last:
            together = np.flatnonzero(trials.clock == first)
            leaping = trials.take(together)
            leap(problem, leaping, first, last, rng)
            trials.put(together, leaping)
            first = float(trials.clock.min())
        yield time


def _after_single_steps(
    problem: Problem, trials: Trials, time: int, rng: np.random.Generator | None
) -> Trials:
    """Trials of a run by leaps, moved to `time` by the kernels, which count steps in integers."""
    counted = replace(
        trials, clock=trials.clock.astype(np.int64), exit_step=trials.exit_step.astype(np.int64)
    )
    next(_by_single_steps(problem, counted, [time], rng))
    return counted


def _draw_from_own_streams(problem: Problem, ids: Ints, t: int, last_step: int) -> _Draws:
    """Each trial's draws for the segment of its stream that holds step t + 1. They stop at `last_step`."""
    length = problem.law.segment_steps
    segment = t // length
    start = segment * length
    generator_states = problem.seek_samples(ids, segment)
    draws = problem.law.draw_block(generator_states, min(length, last_step - start))
    return _Draws(draws, start, end=start + length)


def _draw_from_shared_generator(
    law: Law, rng: np.random.Generator, trials: int, t: int, last_step: int
) -> _Draws:
    """Draws for the next steps of so many trials, made as one long stream and then cut into equal parts."""
    steps_at_once = max(SHARED_STEPS, SHARED_SAMPLES // trials)
    steps = min(last_step - t, steps_at_once, law.segment_steps)
    # One row of signs serves many steps, and no two trials may share a row.
    steps_per_row = STEPS_PER_SIGN_ROW if law.encoding == SIGNS else 1
    rows = math.ceil(steps / steps_per_row)
    generator_state = rng.bit_generator.random_raw((1, STATE_WORDS))
    draws = law.draw_block(generator_state, trials * rows * steps_per_row)
    return _Draws(draws.reshape(trials, rows, -1), start=t, end=t + steps)


def simulate(
    problem: Problem,
    trials: int,
    times: Steps,
    metrics: Sequence[Metric] = (),
    rng: np.random.Generator | None = None,
) -> Paths:
    """A whole run in one call, with no workers and no checkpoints. It logs Δ, and `metrics` besides."""
    logged_metrics = list(dict.fromkeys([DISTANCE, *metrics]))
    started = begin(problem, np.arange(trials))
    moved, values = advance(problem, started, step_list(times), metrics=logged_metrics, rng=rng)
    return paths_of(problem, times, moved.exit_step, logged_metrics, values)


def paths_of(
    problem: Problem, times: Steps, exit_step: Steps, metrics: Sequence[Metric], values: Floats
) -> Paths:
    """The `Paths` of a finished run. `values` is metric × trial × time, and the first of `metrics` is Δ."""
    others = {metric.name: logged for metric, logged in zip(metrics[1:], values[1:], strict=True)}
    return Paths(
        t=times,
        distance=values[0],
        exit_step=exit_step,
        spectrum=problem.law.spectrum,
        floor=problem.rounding_floor(int(times[-1])),
        others=others,
        allowance=problem.allowance,
        approximation=problem.approximation,
    )
