"""Simulating a problem for a claim's margins: over every path, by resampled particles, or by plain trials."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from ..arrays import Floats, Ints, step_list
from ..metrics import DISTANCE, Metric
from ..verification.claims import Finding
from ..verification.margins import Snapshot, WeightedPaths
from ..verification.paths import counted
from ..verification.run_claims import RunClaim
from ..verification.setting import Setting
from . import particles
from .advance import advance
from .enumeration import every_path
from .problem import Problem
from .trials import Trials, measure, start_basin_check

# Plain trials move so many at a time, which bounds the memory that their samples take.
BLOCK_TRIALS = 4096


def enumerate_paths(claim: RunClaim, problem: Problem, steps: int) -> WeightedPaths:
    """Every path of a short run on a finite law, weighted by its probability."""
    problem = _with_claims_basin(claim, problem)
    metric = claim.measured_in
    snapshots = []
    for t, trials, weights in every_path(problem, steps):
        (values,) = measure(problem, trials.state, [metric])
        snapshots.append(_snapshot(problem, metric, t, trials, weights, values))
    return _paths(problem, snapshots, independent=math.inf)


def sample_paths(
    claim: RunClaim,
    problem: Problem,
    starts: Floats,
    *,
    count: int,
    times: Ints,
    particle_stops: int | None,
    rng: np.random.Generator,
) -> WeightedPaths:
    """`count` trials that divide the `starts` among them, with a snapshot at each of `times`.

    If the claim is about a mean and `particle_stops` is given, the trials are resampled particles. Each of their
    stops adds a snapshot, and the paths end early once there are so many.
    """
    problem = _with_claims_basin(claim, problem)
    metric = claim.measured_in
    trials = _spread_over(starts, problem, count)
    if claim.mean_to_follow is None or particle_stops is None:
        snapshots = list(_plain_snapshots(problem, metric, trials, times, rng))
    else:
        stops = islice(particles.follow(problem, claim.mean_to_follow, trials, times, rng), particle_stops)
        snapshots = [_snapshot(problem, metric, *stop) for stop in stops]
    return _paths(problem, snapshots, independent=int(trials.ids.max()) + 1)


def judge_exactly(finding: Finding, problem: Problem, setting: Setting, steps: int) -> Finding:
    """In place of a finding from trials, the one that every path gives."""
    claim = finding.claim
    if finding.verdict in ("not_applicable", "vacuous") or not isinstance(claim, RunClaim):
        return finding
    return claim.judge_exactly(finding, setting, enumerate_paths(claim, problem, steps))


def _with_claims_basin(claim: RunClaim, problem: Problem) -> Problem:
    return replace(problem, tau=claim.tau_for_margins(problem.tau))


def _spread_over(starts: Floats, problem: Problem, count: int) -> Trials:
    """`count` trials at t = 0, which take the starts in turn."""
    states = problem.rule.begin(problem.embed(starts))
    clock = np.zeros(len(starts), np.int64)
    one_per_start = start_basin_check(problem, np.arange(len(starts)), states, clock, problem.threshold)

    start_of_trial = np.arange(count) % len(starts)
    # Trials that share a random start are not independent, and so share an id.
    ids = np.arange(count) if problem.start.shared else start_of_trial
    return replace(one_per_start.take(start_of_trial), ids=ids)


def _plain_snapshots(
    problem: Problem, metric: Metric, trials: Trials, times: Ints, rng: np.random.Generator
) -> Iterator[Snapshot]:
    weights = np.full(len(trials.ids), 1 / len(trials.ids))
    for t in step_list(times):
        trials, values = _advance_in_blocks(problem, metric, trials, t, rng)
        yield _snapshot(problem, metric, t, trials, weights, values)


def _advance_in_blocks(
    problem: Problem, metric: Metric, trials: Trials, t: int, rng: np.random.Generator
) -> tuple[Trials, Floats]:
    """Copies of the trials at step t, and the metric of each."""
    count = len(trials.ids)
    if count <= BLOCK_TRIALS:
        moved, logged = advance(problem, trials, [t], metrics=[metric], rng=rng)
        return moved, logged[0, :, 0]
    moved = trials.copy()
    values = np.empty(count)
    for block in np.split(np.arange(count), range(BLOCK_TRIALS, count, BLOCK_TRIALS)):
        moved_block, values[block] = _advance_in_blocks(problem, metric, trials.take(block), t, rng)
        moved.put(block, moved_block)
    return moved, values


def _snapshot(
    problem: Problem, metric: Metric, t: int, trials: Trials, weights: Floats, values: Floats
) -> Snapshot:
    """`values` has the metric of each trial."""
    spectrum = problem.law.spectrum
    distances = values if metric is DISTANCE else measure(problem, trials.state)
    return Snapshot(
        t=t,
        weights=weights,
        values=counted(values, metric, spectrum),
        peaks=trials.peak,
        in_basin=trials.exit_step < 0,
        ancestors=trials.ids,
        mean_distance=float(weights @ counted(distances, DISTANCE, spectrum)),
    )


def _paths(problem: Problem, snapshots: list[Snapshot], independent: float) -> WeightedPaths:
    last_step = max(1, snapshots[-1].t)
    return WeightedPaths(snapshots, independent, problem.rounding_floor(last_step), problem.allowance)
