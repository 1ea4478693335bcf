"""Measured rates of convergence, with 99.9% bootstrap intervals over trials."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from ..arrays import Floats, Ints, Mask
from .limits import ALPHA
from .paths import Moments, Paths

# The quantiles of the resamples that bound an interval.
INTERVAL = ALPHA / 2, 1 - ALPHA / 2
RESAMPLES = 4000
# No more trials, or groups of trials, than this are resampled, which bounds the memory.
RESAMPLED_TRIALS = 4096
# The 1/t fit begins where theory puts the transient under this share of the mean. A fit may miss its prediction
# by the same share, and still agree with it.
TRANSIENT_SHARE = 0.1


@dataclass(frozen=True)
class Fit:
    """A statistic of the mean path over the steps `first` to `last`."""

    estimate: float
    low: float
    high: float
    first: int
    last: int

    def over(self, unit: float) -> "Fit":
        """The same fit, in multiples of a positive `unit`."""
        return Fit(self.estimate / unit, self.low / unit, self.high / unit, self.first, self.last)

    def agrees_with(self, value: float, share: float = TRANSIENT_SHARE) -> bool | None:
        """Whether a value is in the interval, or within this share of it. None if the fit has no interval."""
        if math.isnan(self.low):
            return None
        allowance = share * abs(value)
        return self.low - allowance <= value <= self.high + allowance


class PowerLaw(NamedTuple):
    """The fit of mean = level·(t + t₀)^exponent. The level is fitted as if the exponent were −1."""

    exponent: Fit
    level: Fit


def exponential_rate(paths: Paths, rng: np.random.Generator) -> Fit | None:
    """The fall of ln(mean) in one step, over the second half of the steps before the mean is first unreliable."""
    reliable = np.logical_and.accumulate(_reliable(paths))
    window = reliable & (2 * paths.t >= paths.t[reliable].max(initial=0))
    t = paths.t[window].astype(np.float64)
    return _bootstrap(paths, window, lambda means: -slope(t, np.log(means)), rng)


def power_law(paths: Paths, t0: float, settled: float, rng: np.random.Generator) -> PowerLaw | None:
    """The slope of ln(mean) in ln(t + t₀), and the average of (t + t₀)·mean, from step `settled` on."""
    window = (paths.t >= settled) & _reliable(paths)
    shifted = paths.t[window] + t0
    exponent = _bootstrap(paths, window, lambda means: slope(np.log(shifted), np.log(means)), rng)
    level = _bootstrap(paths, window, lambda means: (means * shifted).mean(axis=-1), rng)
    if exponent is None or level is None:
        return None
    return PowerLaw(exponent, level)


def ratio_of_means(numerator: Paths, denominator: Paths, window: Mask) -> Fit:
    """One mean of Δ over another, on average over the steps in `window`. The two have independent trials.

    The interval is Student's on the logarithmic scale, with each trial's average over the window as one value.
    """
    # In these units every step has the same weight, however far the error has fallen.
    unit = numerator.overall.mean[window]
    upper, lower = (
        Moments.of((paths.overall.values[:, window] / unit).mean(axis=1, keepdims=True))
        for paths in (numerator, denominator)
    )
    ratio = upper.mean[0] / lower.mean[0]
    relative_error = np.hypot(upper.error[0] / upper.mean[0], lower.error[0] / lower.mean[0])
    trials = min(numerator.trials, denominator.trials)
    factor = np.exp(-special.stdtrit(trials - 1, INTERVAL[0]) * relative_error)
    return _fit(ratio, ratio / factor, ratio * factor, numerator.t[window], trials)


def plateau_level(paths: Paths, rng: np.random.Generator) -> Fit | None:
    """The median over trials of Δ's average in the last tenth of the run.

    The mean would not do: from random starts it is carried by the few trials that are still on their way.
    """
    window = paths.t >= 0.9 * paths.t[-1]
    if window.sum() < 2:
        return None
    levels = paths.overall.values[:RESAMPLED_TRIALS, window].mean(axis=1)
    resamples = rng.choice(levels, (RESAMPLES, len(levels)))
    low, high = np.quantile(np.median(resamples, axis=1), INTERVAL)
    return _fit(np.median(levels), low, high, paths.t[window], paths.trials)


def _reliable(paths: Paths) -> Mask:
    """Where the mean is above the rounding floor and not carried by a few trials.

    Elsewhere a bootstrap interval is so wide that it agrees with anything.
    """
    return (paths.overall.mean > paths.floor) & ~paths.overall.carried_by_few


def slope(x: Floats, y: Floats) -> Floats:
    """The least-squares slope of y in x; of each row of y, if it is a matrix."""
    centred = x - x.mean()
    return np.asarray(y @ centred / (centred @ centred))


def _bootstrap(
    paths: Paths, window: Mask, statistic: Callable[[Floats], Floats], rng: np.random.Generator
) -> Fit | None:
    """A statistic of the mean path over the steps in `window`, with its interval. None for under two steps."""
    if window.sum() < 2:
        return None
    values = paths.overall.values[:, window]
    t = paths.t[window]
    # Beyond a few thousand trials, equal groups of them are resampled; at most one group is left over.
    group_size = math.ceil(len(values) / RESAMPLED_TRIALS)
    groups = len(values) // group_size
    group_means = values[: groups * group_size].reshape(groups, group_size, len(t)).mean(axis=1)

    times_drawn = rng.multinomial(groups, np.full(groups, 1 / groups), RESAMPLES)
    with np.errstate(divide="ignore", invalid="ignore"):
        low, high = np.quantile(statistic(times_drawn @ group_means / groups), INTERVAL)
    return _fit(statistic(values.mean(axis=0)), low, high, t, paths.trials)


def _fit(estimate: Any, low: float, high: float, t: Ints, trials: int) -> Fit:
    if trials == 1:
        # Every resample of one trial is the same, so it gives no interval.
        low = high = math.nan
    return Fit(float(estimate), float(low), float(high), int(t[0]), int(t[-1]))
