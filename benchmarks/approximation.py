"""Comparing an approximation with exact trials, for leap_error.py and batch_error.py."""

import math
from typing import NamedTuple

import numpy as np

from krasulina_core.arrays import Floats, Steps
from krasulina_core.metrics import DISTANCE, Metric
from krasulina_core.simulation.advance import advance
from krasulina_core.simulation.problem import Problem
from krasulina_core.simulation.trials import begin

QUANTILES = (0.25, 0.5, 0.9, 0.99)
BLOCK_TRIALS = 1024


class Estimates(NamedTuple):
    """ln(approximate / exact) for the mean and the quantiles of the metric, as statistic × time arrays."""

    value: Floats
    error: Floats


def distances(problem: Problem, times: Steps, trials: int, metric: Metric = DISTANCE) -> Floats:
    """Δ, or another metric, as a trial × time array."""
    blocks = np.array_split(np.arange(trials), math.ceil(trials / BLOCK_TRIALS))
    logged = [advance(problem, begin(problem, ids), times.tolist(), metrics=[metric])[1] for ids in blocks]
    return np.vstack([values[0] for values in logged])


def trials_within(seconds: float, trial_seconds: float, most: int) -> int:
    """The trials that take about so many seconds, in whole blocks."""
    return min(most, BLOCK_TRIALS * math.ceil(seconds / trial_seconds / BLOCK_TRIALS))


def log_ratios(approximate: Floats, exact: Floats) -> Floats:
    """The `value` of `Estimates`, from two trial × time arrays."""
    return _log_statistics(approximate) - _log_statistics(exact)


def _log_statistics(values: Floats) -> Floats:
    return np.log(np.vstack([values.mean(axis=0), np.quantile(values, QUANTILES, axis=0)]))
