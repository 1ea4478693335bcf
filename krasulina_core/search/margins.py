"""How far a claim is from failing on one problem: ln(what it allows / what happens), which has no scale.

A margin is taken at the lower confidence limit of what happens, so that noise raises it. A search that minimises
it is then drawn to clear failures, and not to lucky samples.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from ..arrays import Floats, Ints, Mask
from ..metrics import DISTANCE
from ..simulation import particles
from ..simulation.advance import advance
from ..simulation.enumeration import every_path
from ..simulation.problem import Problem
from ..simulation.trials import Trials, measure
from ..verification.claims import Changes, Finding, RunClaim
from ..verification.means import MeanBound
from ..verification.paths import Mean, Paths, counted
from ..verification.probabilities import EscapeBound
from ..verification.setting import Setting

# An excess under this share is put down to rounding, in the run or in the claim's own formula.
TOLERANCE = 1e-6
# Of the factor by which a claim's formula lets the error fall in one step.
FACTOR_ROUNDING = 1e-14
# Where a claim allows less than rounding can resolve, it takes a value over this to break it.
UNRESOLVED = 1e-18
STANDARD_ERRORS = 3
# Over this standard error of its logarithm, an estimate is no support for a bound.
LARGEST_ERROR = 0.5
# A margin beyond these is as good as infinite.
WIDEST = 50.0


# A step, the trials at it, their weights, and the claim's metric at each.
Cloud = tuple[int, Trials, Floats, Floats]


@dataclass(frozen=True)
class Margins:
    """Each array has an entry for each step of `t`.

    `limit` is what the claim allows and `measured` what happened: means, or probabilities. `slack` is their ratio;
    for a probability it is that of the threshold to the least one that would be met, if that is smaller. `moved`
    is how far the error has come from the start, in logarithms. `seen` marks the steps that put the claim to a test.
    """

    t: Ints
    limit: Floats
    measured: Floats
    margin: Floats
    slack: Floats
    moved: Floats
    seen: Mask


class Gauge:
    """One claim on one problem."""

    def __init__(self, claim: RunClaim, problem: Problem, setting: Setting, changes: Changes) -> None:
        self.claim, self.setting, self.changes, self.metric = claim, setting, changes, claim.measured_in
        if isinstance(claim, EscapeBound):
            # Where Δ stays put on the basin's edge, rounding alone would carry it over.
            problem, self.changes = (
                replace(problem, tau=problem.tau - TOLERANCE * (1 - problem.tau)),
                Changes(),
            )
        self.problem, self._k = problem, setting.spectrum.k

    def promises(self, t: Ints) -> tuple[Floats, Floats | None]:
        """The level that the claim sets at each step and, unless it is on a mean, the chance of passing it."""
        if isinstance(self.claim, EscapeBound):
            level, chance = (
                np.full(len(t), self.problem.threshold),
                np.full(len(t), self.claim.bound(self.setting)),
            )
        else:
            level, chance, *_ = *self.claim.limits(self.setting, t, self.changes.scale).values(), None
        if np.isnan(level).any() or (chance is not None and np.isnan(chance).any()):
            raise ArithmeticError(f"the formula of {self.claim.id} is NaN")
        return level, chance

    def informative(self, t: Ints) -> Mask:
        """The steps at which the claim says something that could be false."""
        level, chance = self.promises(t)
        ceiling = (
            self.claim.ceiling(self.setting)
            if isinstance(self.claim, MeanBound)
            else self.metric.ceiling(self._k)
        )
        asked = (t >= max(1, self.changes.judge_from)) & (level < ceiling)
        return np.asarray(asked if chance is None else asked & (chance < 1))

    def exactly(self, steps: int) -> Margins:
        """Over every path."""
        clouds = (
            (t, trials, weights, measure(self.problem, trials.state, [self.metric])[0])
            for t, trials, weights in every_path(self.problem, steps)
        )
        return self._read(clouds, math.inf)

    def by_sampling(self, trials: Trials, times: Ints, most_stops: int, rng: np.random.Generator) -> Margins:
        """A mean is followed by particles, for at most so many stops; a probability by plain trials.

        The ids of the trials count from 0, and those with the same id are not independent.
        """
        if isinstance(self.claim, MeanBound):
            clouds: Iterator[Cloud] = islice(
                particles.follow(self.problem, self.claim.mean, trials, times, rng), most_stops
            )
        else:
            clouds = self._plain_trials(trials, times, rng)
        return self._read(clouds, int(trials.ids.max()) + 1)

    def _plain_trials(self, trials: Trials, times: Ints, rng: np.random.Generator) -> Iterator[Cloud]:
        weights = np.full(len(trials.ids), 1 / len(trials.ids))
        for t in times.tolist():
            trials, values = advance(self.problem, trials, [t], metrics=[self.metric], rng=rng)
            yield t, trials, weights, values[0, :, 0]

    def _read(self, clouds: Iterable[Cloud], count: float) -> Margins:
        """`count` is the number of independent trials, and infinite where every path is there."""
        times, distances, means, laws = [], [], [], []
        for step, trials, weights, values in clouds:
            own = values if self.metric is DISTANCE else measure(self.problem, trials.state)
            times.append(step)
            distances.append(weights @ counted(own, DISTANCE, self._k))
            values = counted(
                trials.peak if isinstance(self.claim, EscapeBound) else values, self.metric, self._k
            )
            if isinstance(self.claim, MeanBound):
                means.append(_mean_of(self.claim.mean, trials, weights, values, count))
            else:
                order = np.argsort(-values)
                laws.append((values[order], np.cumsum(weights[order])))

        t, (level, chance) = np.array(times), self.promises(np.array(times))
        resolved, allowed = self._with_rounding(level, t, np.array(distances))
        if chance is None:
            measured, low, sure = np.array(means).T
            typical, margin, slack = measured, _log_ratio(allowed, low), _log_ratio(level, measured)
        else:
            rows = [
                _against_tail(*law, count, *each) for law, *each in zip(laws, allowed, chance, strict=True)
            ]
            measured, typical, margin, slack, sure = np.array(rows).T
            if isinstance(self.claim, EscapeBound):
                # The edge of the basin is not the claim's to choose, so coming near it is no sign of tightness.
                slack = _log_ratio(chance, measured)
        seen = self.informative(t) & ((resolved & (sure > 0)) | (margin < 0))
        moved = np.abs(_log_ratio(typical, np.full(len(t), self.setting.initial(self.metric)), WIDEST**2))
        limit, margin = level if chance is None else chance, np.where(seen, margin, WIDEST)
        slack = np.where(seen & (slack < WIDEST), np.exp(slack) * (slack > -WIDEST), np.inf)
        if math.isinf(count):
            slack = np.where(margin < 0, slack, np.maximum(slack, 1))  # what is under 1 here is rounding
        return Margins(t, limit, measured, margin, slack, moved, seen)

    def _with_rounding(self, level: Floats, t: Ints, distances: Floats) -> tuple[Mask, Floats]:
        """Where a level is over the rounding floor, and what rounding can make of a value that is at most it."""
        if isinstance(self.claim, EscapeBound):
            return t >= 0, level
        floor = self.problem.rounding_floor(max(1, int(t[-1])))
        paths = Paths(t, distances[None], np.array([-1]), self._k, floor)
        # A formula such as (1 − rate)ᵗ has lost its digits where the rate is nearly 1.
        first, steps = self.setting.initial(self.metric), np.maximum(t, 1)
        with np.errstate(all="ignore"):
            widened = first * ((level / first) ** (1 / steps) + FACTOR_ROUNDING) ** steps
        widened = np.where((level >= 0) & np.isfinite(widened), np.maximum(widened, level), level)
        resolved = (level > paths.floors(self.metric)) & (widened <= level * (1 + 1000 * TOLERANCE))
        allowed = paths.allowed(widened, self.metric) + TOLERANCE * np.abs(level)
        return resolved, np.where(resolved | (level < 0), allowed, np.maximum(allowed, UNRESOLVED))


def _mean_of(mean: Mean, trials: Trials, weights: Floats, values: Floats, count: float) -> tuple[float, ...]:
    """The mean, its lower limit, and whether it is sure enough to support a bound."""
    weights = weights if mean.kind == "plain" else weights * (trials.exit_step < 0)
    shares = weights * values
    if not (total := shares.sum()) > 0:
        return 0.0, 0.0, mean.kind != "conditional" or bool(weights.any())
    estimate = total / weights.sum() if mean.kind == "conditional" else total
    if math.isinf(count):
        return estimate, estimate, True
    # The variance of a particle estimate shows in how unevenly the first ancestors share it.
    error = math.sqrt(np.square(np.bincount(trials.ids, shares / total, int(count)) - 1 / count).sum())
    # This is for an event too rare to have been drawn, which the standard error cannot show.
    unseen = STANDARD_ERRORS**2 / count
    return estimate, estimate * math.exp(-STANDARD_ERRORS * error - unseen), error < LARGEST_ERROR


def _against_tail(
    values: Floats, chances: Floats, count: float, level: float, allowed: float
) -> tuple[float, ...]:
    """`values` fall, and `chances` has the chance of each or a larger one.

    Gives the chance of passing the level, the least level that would be met, the margin, the logarithm of the
    slack, and whether so many trials can resolve the chance that is allowed.
    """

    def least_level(chance: float) -> float:
        beyond = np.searchsorted(chances, chance, side="right")
        return float(values[beyond]) if beyond < len(values) else 0.0

    over = int(np.searchsorted(-values, -level))
    measured = float(chances[over - 1]) if over else 0.0
    noise = STANDARD_ERRORS * math.sqrt(max(allowed * (1 - allowed), 0) / count) + STANDARD_ERRORS**2 / (
        3 * count
    )
    significant = allowed * (1 + TOLERANCE) + (noise if allowed > 0 else 0)
    by_chance, by_level = _log_ratio(
        np.array([[significant, allowed], [level, level]]),
        np.array([[measured, measured], [least_level(significant), least_level(allowed)]]),
    )
    # Short of a failure the count is often 0, and only the level shows the way.
    margin, slack = np.where(by_chance < 0, by_chance, np.minimum(by_chance, by_level))
    return measured, least_level(allowed), margin, slack, allowed == 0 or allowed * count >= 1


def _log_ratio(limit: Floats, value: Floats, widest: float = WIDEST) -> Floats:
    """ln(limit/value). It is negative exactly where the value is over the limit, whatever their signs."""
    with np.errstate(all="ignore"):
        ratio = np.log(limit) - np.log(value)
    return np.asarray(
        np.clip(np.where(np.isnan(ratio), np.where(value > limit, -widest, widest), ratio), -widest, widest)
    )


def judge_exactly(finding: Finding, problem: Problem, setting: Setting, steps: int) -> Finding:
    """In place of a finding from trials, the one that every path gives."""
    claim = finding.claim
    if finding.verdict in ("not_applicable", "vacuous") or not isinstance(claim, RunClaim):
        return finding
    margins = Gauge(claim, problem, setting, finding.changes).exactly(steps)
    changed = f"for {words}: " if (words := finding.changes.describe()) else ""
    if not margins.seen.any():
        note = f"{changed}no step is late enough to be judged and has a bound over the rounding floor"
        return replace(finding, verdict="inconclusive", evidence="empirical", note=note, slack=None)
    i = int(margins.margin.argmin() if margins.margin.min() < 0 else margins.slack.argmin())
    measured, limit = margins.measured[i], margins.limit[i]
    digits = next((n for n in range(3, 9) if f"{measured:.{n}g}" != f"{limit:.{n}g}"), 3)
    note = (
        f"{changed}over every path, {claim.quantity} is {measured:.{digits}g} at t = {margins.t[i]}, "
        f"and the bound is {limit:.{digits}g}"
    )
    exact = np.pad(margins.measured, (0, steps + 1 - len(margins.t)), constant_values=np.nan)
    return replace(
        finding,
        verdict="violated" if margins.margin[i] < 0 else "holds",
        evidence="exact",
        note=note,
        slack=float(margins.slack[i]),
        numbers={**finding.numbers, "exact": {"at": int(margins.t[i]), "value": measured, "bound": limit}},
        curves={**finding.curves, "exact": exact},
    )
