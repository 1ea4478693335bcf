"""Whether the least value of an unknown constant keeps growing with d, the gap, the data's scale or the horizon.

A constant is universal only if it levels off in each. If it does not, the bound has the wrong dependence on that
quantity, however wide the constant's range is.

The problem that asks for the largest constant is moved along a *ladder*: a fixed list of values of one quantity,
with all else kept as far as the hypotheses allow. That problem often lies at a limit of the search already, so a
ladder begins at ordinary values and climbs for as long as its share of the budget lasts. The exponent is the slope
of ln C against the logarithm of the quantity, over the last rungs:

    fewer than three rungs were measured                     not measured
    its lower limit is over 0.05                             grows
    its upper limit is under 0.15                            levels off
    otherwise                                                unclear

The limits lie three standard errors from the slope. They allow for sampling error, and not for what lies beyond the
last rung, or far from the problem that was moved.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np

from ..verification.paths import STANDARD_ERRORS
from .candidates import Candidate, numbers
from .explorer import Explorer
from .moves import resized
from .reports import Ladder, Tested
from .solver import Allowed
from .validity import FARTHEST

FITTED_RUNGS = 3
GROWS_FROM = 0.05
LEVEL_UNDER = 0.15
# No rung's ln C is taken to be known better than this, since a test looks at only some of the steps.
LEAST_ERROR = 0.02
MOST_RUNGS = 6
# The factor between the horizons of two rungs, at least.
HORIZON_FACTOR = 8

Trend = Literal["grows", "levels off", "unclear", "not measured"]


class Scale(NamedTuple):
    """A quantity that a constant should not grow with."""

    symbol: str
    rungs: Callable[[Explorer, Tested], Iterator[Candidate]]  # from the smallest value of the quantity
    place: Callable[[Candidate], float]
    needs_noise: bool = False


def _by_dimension(explorer: Explorer, start: Tested) -> Iterator[Candidate]:
    """With more eigenvalues beyond the top k, or with more empty dimensions if there are none."""
    candidate = start.candidate
    for rung in range(MOST_RUNGS):
        count = 4**rung
        if candidate.has_noise:
            longer = resized(candidate, candidate.k, count)
            yield longer.but(d=longer.rank)
        else:
            yield candidate.but(d=candidate.rows + candidate.k * count)


def _by_gap(explorer: Explorer, start: Tested) -> Iterator[Candidate]:
    candidate = start.candidate
    for rung in range(MOST_RUNGS):
        next_eigenvalue = candidate.top[-1] * (1 - 0.5 / 4**rung)
        yield candidate.with_eigenvalues(candidate.top, candidate.tail * next_eigenvalue / candidate.tail[0])


def _by_scale(factor: float) -> Callable[[Explorer, Tested], Iterator[Candidate]]:
    """λ₁ = 1, and then so many times as large at each rung."""

    def rungs(explorer: Explorer, start: Tested) -> Iterator[Candidate]:
        relative = np.array(start.candidate.eigenvalues) / start.candidate.eigenvalues[0]
        for rung in range(MOST_RUNGS - 1):
            yield start.candidate.but(eigenvalues=numbers(relative * factor**rung))

    return rungs


def _by_horizon(explorer: Explorer, start: Tested) -> Iterator[Candidate]:
    """Runs around the step that asks for the most. Beyond 1e12 steps they grow by more, to get anywhere."""
    assert start.constant is not None
    if explorer.question.claim.at is not None:
        yield from _by_the_claims_step(explorer, start.candidate)
        return
    factor = max(HORIZON_FACTOR, start.constant.step**0.075)
    first = max(1.0, start.constant.step / factor**2)
    for rung in range(MOST_RUNGS):
        yield start.candidate.but(steps=math.ceil(first * factor**rung))


def _by_the_claims_step(explorer: Explorer, candidate: Candidate) -> Iterator[Candidate]:
    """Across the range of the parameter that moves the claim's one step the most."""
    ladders = []
    for name, allowed in explorer.question.claim.parameters.items():
        moved = [
            candidate.with_parameter(name, value)
            for value in np.geomspace(allowed.low, allowed.high, MOST_RUNGS)
        ]
        met = [rung for rung in moved if explorer.meet(rung, Allowed.NO_MOVE)]
        ladders.append(sorted(map(explorer.to_its_end, met), key=lambda rung: rung.steps))
    yield from max(filter(None, ladders), key=lambda rungs: rungs[-1].steps / rungs[0].steps, default=[])


SCALES = {
    "d": Scale("d", _by_dimension, lambda candidate: candidate.d),
    "gap": Scale("λₖ/gap", _by_gap, lambda candidate: candidate.top[-1] / candidate.gap, needs_noise=True),
    "large_scale": Scale("λ₁", _by_scale(20), lambda candidate: candidate.eigenvalues[0]),
    "small_scale": Scale("1/λ₁", _by_scale(1 / 20), lambda candidate: 1 / candidate.eigenvalues[0]),
    "horizon": Scale("t", _by_horizon, lambda candidate: candidate.steps),
}


def starts_for(scale: Scale, tested: Sequence[Tested]) -> list[Tested]:
    """Those of the problems from which a ladder in this quantity can begin."""
    return [
        start
        for start in tested
        if _is_measured(start) and (start.candidate.has_noise or not scale.needs_noise)
    ]


def _is_measured(tested: Tested) -> bool:
    return tested.constant is not None and math.isfinite(tested.constant.standard_error)


def measure_growth(explorer: Explorer, start: Tested, name: str, budget: float) -> None:
    """Test the rungs of one ladder, and enter it in the explorer's report. A rung that cannot be had is left out."""
    scale = SCALES[name]
    explorer.space.largest_sizes = FARTHEST
    ladder = Ladder(name, places=[], rungs=[])
    for moved in scale.rungs(explorer, start):
        candidate = _adapted(explorer, moved, start, keeps_steps=name == "horizon")
        if candidate is None or (ladder.places and scale.place(candidate) <= ladder.places[-1]):
            continue
        needed = explorer.least_work(candidate)
        if needed > 2 * budget - explorer.work:
            break
        # In the horizon it is the last step that counts. The most over all steps could never fall.
        only_from = candidate.steps if name == "horizon" else 1
        tested = explorer.test(candidate, max(needed, budget / MOST_RUNGS), constant_from=only_from)
        if tested is not None and _is_measured(tested) and tested.candidate.steps >= candidate.steps:
            ladder.places.append(float(scale.place(candidate)))
            ladder.rungs.append(tested)
    explorer.report.ladders.append(ladder)


def _adapted(explorer: Explorer, moved: Candidate, start: Tested, *, keeps_steps: bool) -> Candidate | None:
    """With step sizes that meet the hypotheses, and a run that reaches the same regime as the start's."""
    before = start.candidate
    moved = explorer.space.make_valid(moved).with_step_sizes_like(before)
    candidate = explorer.meet(moved, Allowed.STEP_SIZES_AND_BASIN)
    if candidate is None or keeps_steps:
        return candidate
    assert start.constant is not None
    # A little past the step that asked for the most, which may come later on another rung.
    candidate = explorer.question.with_length_like(
        candidate, before.but(steps=min(before.steps, 4 * start.constant.step))
    )
    if candidate.has_noise and 0 < start.end <= start.constant.step:
        return candidate.but(steps=max(candidate.steps, explorer.to_its_end(candidate).steps))
    return candidate


class Growth(NamedTuple):
    """C ∝ (the quantity)^exponent over the last rungs of a ladder. The numbers are NaN if it was not measured."""

    trend: Trend
    exponent: float = math.nan
    low: float = math.nan
    high: float = math.nan


def growth_along(ladder: Ladder) -> Growth:
    """By weighted least squares, and the table above."""
    if len(ladder.rungs) < FITTED_RUNGS:
        return Growth("not measured")
    constants = [rung.constant for rung in ladder.rungs[-FITTED_RUNGS:] if rung.constant]
    errors = np.hypot([constant.standard_error for constant in constants], LEAST_ERROR)
    log_places = np.log(ladder.places[-FITTED_RUNGS:])
    log_constants = np.log([constant.estimate for constant in constants])
    (exponent, _), covariance = np.polyfit(log_places, log_constants, 1, w=1 / errors, cov="unscaled")

    half_width = STANDARD_ERRORS * math.sqrt(covariance[0, 0])
    low, high = exponent - half_width, exponent + half_width
    trend: Trend = "unclear"
    if low > GROWS_FROM:
        trend = "grows"
    elif high < LEVEL_UNDER:
        trend = "levels off"
    return Growth(trend, float(exponent), float(low), float(high))
