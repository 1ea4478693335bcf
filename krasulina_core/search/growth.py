"""Whether the least value of an unknown constant keeps growing with d, the gap, the data's scale or the horizon.

A constant is universal only if it stops growing with each. If it does not, the bound has the wrong dependence on that
quantity, however wide the constant's range is.

A problem is moved along a *ladder*: a fixed list of values of one quantity, with all else kept as far as the
hypotheses allow. A ladder begins at ordinary values, since the problem often lies at a limit of the search already,
and climbs for as long as its share of the budget lasts. Two problems are moved. One asks for the largest constant.
The other is the plainest with noise, and is measured at its end alone: a transient could hide a wrong term for it.

The exponent is the slope of ln C against the logarithm of the quantity, over the last three rungs. The first
rung is never among them, since many a harmless factor such as λₖ₊₁/λₖ is still rising there.

    fewer than four rungs were measured                      not measured
    its lower limit is over 0.1                              grows
    its upper limit is under 0.15                            does not grow
    otherwise                                                unclear

The limits lie three standard errors from the slope. They allow for sampling error, and not for what lies beyond the
last rung, or far from the problems that were moved. Of the two ladders in a quantity, the steeper one counts.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Literal, NamedTuple, get_args

import numpy as np

from ..verification.paths import STANDARD_ERRORS
from .candidates import Candidate, numbers
from .explorer import Explorer
from .moves import resized
from .reports import Ladder, Objective, Tested
from .solver import Allowed
from .validity import FARTHEST

FITTED_RUNGS = 3
GROWS_FROM = 0.1
LEVEL_UNDER = 0.15
# No rung's ln C is taken to be known better than this, since a test looks at only some of the steps.
LEAST_ERROR = 0.02
MOST_RUNGS = 6
# The last rungs are the costliest and the most telling, so a ladder may take so many times its budget.
OVERRUN = 3
# The factors between two rungs: in d and in the gap; in the scale of the data; and in the horizon, at least.
RUNG_FACTOR = 4
SCALE_FACTOR = 100
HORIZON_FACTOR = 8

# The first speaks most against a universal constant.
Trend = Literal["grows", "unclear", "does not grow", "not measured"]


class Scale(NamedTuple):
    """A quantity that a constant should not grow with."""

    symbol: str
    rungs: Callable[[Explorer, Candidate], Iterator[Candidate]]  # from the smallest value of the quantity
    place: Callable[[Candidate], float]
    is_length: bool = False  # whether it is the length of the run, which its rungs then set


def _by_dimension(explorer: Explorer, candidate: Candidate) -> Iterator[Candidate]:
    """With more eigenvalues beyond the top k, or with more empty dimensions if there are none."""
    for rung in range(MOST_RUNGS):
        count = RUNG_FACTOR**rung
        if candidate.has_noise:
            longer = resized(candidate, candidate.k, count)
            yield longer.but(d=longer.rank)
        else:
            yield candidate.but(d=candidate.rows + candidate.k * count)


def _by_gap(explorer: Explorer, candidate: Candidate) -> Iterator[Candidate]:
    """From gap = λₖ/2 down. Data of rank k have no other gap than λₖ."""
    for rung in range(MOST_RUNGS if candidate.has_noise else 0):
        next_eigenvalue = candidate.top[-1] * (1 - 0.5 / RUNG_FACTOR**rung)
        yield candidate.with_eigenvalues(candidate.top, candidate.tail * next_eigenvalue / candidate.tail[0])


def _by_scale(factor: float, explorer: Explorer, candidate: Candidate) -> Iterator[Candidate]:
    """λ₁ = 1, and then so many times as large at each rung."""
    relative = np.array(candidate.eigenvalues) / candidate.eigenvalues[0]
    for rung in range(FITTED_RUNGS + 1):
        yield candidate.but(eigenvalues=numbers(relative * factor**rung))


def _by_horizon(explorer: Explorer, candidate: Candidate) -> Iterator[Candidate]:
    """Runs from a little shorter than this one to far longer. Beyond 1e12 steps they grow by more, to get anywhere."""
    if explorer.question.claim.at is not None:
        yield from _by_the_claims_step(explorer, candidate)
        return
    factor = max(HORIZON_FACTOR, candidate.steps**0.075)
    first = max(1.0, candidate.steps / factor**2)
    for rung in range(MOST_RUNGS):
        yield candidate.but(steps=math.ceil(first * factor**rung))


def _by_the_claims_step(explorer: Explorer, candidate: Candidate) -> list[Candidate]:
    """Across the range of the parameter that moves the claim's one step the most."""
    ladders = []
    for name, allowed in explorer.question.claim.parameters.items():
        values = np.geomspace(allowed.low, allowed.high, MOST_RUNGS)
        met = [explorer.meet(candidate.with_parameter(name, value), Allowed.NO_MOVE) for value in values]
        rungs = [rung.but(steps=explorer.question.only_step(rung)) for rung in met if rung]
        if rungs:
            ladders.append(sorted(rungs, key=lambda rung: rung.steps))
    return max(ladders, key=lambda rungs: rungs[-1].steps / rungs[0].steps, default=[])


SCALES = {
    "d": Scale("d", _by_dimension, lambda candidate: candidate.d),
    "gap": Scale("λₖ/gap", _by_gap, lambda candidate: candidate.top[-1] / candidate.gap),
    "large_scale": Scale("λ₁", partial(_by_scale, SCALE_FACTOR), lambda candidate: candidate.eigenvalues[0]),
    "small_scale": Scale(
        "1/λ₁", partial(_by_scale, 1 / SCALE_FACTOR), lambda candidate: 1 / candidate.eigenvalues[0]
    ),
    "horizon": Scale("t", _by_horizon, lambda candidate: candidate.steps, is_length=True),
}


def is_measured(tested: Tested) -> bool:
    """Whether its least constant is known to be neither 0 nor infinite, so that it can be a rung."""
    return tested.constant is not None and math.isfinite(tested.constant.standard_error)


def measure_growth(explorer: Explorer, start: Tested, name: str, objective: Objective, budget: float) -> None:
    """Test the rungs of one ladder, and enter it in the explorer's report. A rung that cannot be had is left out.

    Under the objective LAST_REGIME the start is first made plain, and each rung is measured at its end alone.
    """
    assert start.constant is not None
    scale = SCALES[name]
    at_end = objective is Objective.LAST_REGIME
    # Otherwise a run goes a little past the step that asked for the most, which may come later on another rung.
    before = start.candidate.but(steps=min(start.candidate.steps, 4 * start.constant.step))
    if at_end:
        plain = _plain_with_noise(explorer, before)
        if plain is None:
            return
        before = explorer.to_its_end(plain)

    explorer.space.largest_sizes = FARTHEST
    ladder = Ladder(name, places=[], rungs=[])
    for moved in scale.rungs(explorer, before):
        moved = explorer.space.make_valid(moved).with_step_sizes_like(before)
        candidate = explorer.meet(moved, Allowed.STEP_SIZES_AND_BASIN)
        # Atoms of too high a rank are replaced by another law, on which the constant would not be comparable.
        if candidate is None or candidate.law != before.law:
            continue
        if not scale.is_length:
            candidate = (
                explorer.to_its_end(candidate)
                if at_end
                else explorer.question.with_length_like(candidate, before)
            )
        needed = explorer.least_work(candidate)
        if needed > OVERRUN * budget - explorer.work:
            break
        # The most over all steps could never fall as a run gets longer.
        first_step = candidate.steps if at_end or scale.is_length else 1
        tested = explorer.test(candidate, max(needed, budget / MOST_RUNGS), constant_from=first_step)
        if tested is None or not is_measured(tested) or tested.candidate.steps < candidate.steps:
            continue
        place = float(scale.place(tested.candidate))
        if place > max(ladder.places, default=0):
            ladder.places.append(place)
            ladder.rungs.append(tested)
    explorer.report.ladders.append(ladder)


def _plain_with_noise(explorer: Explorer, candidate: Candidate) -> Candidate | None:
    """The plainest problem with noise that meets the hypotheses; failing that, this one if it has noise."""
    for k in 1, candidate.k:
        plain = candidate.with_eigenvalues(np.ones(k), [0.5]).but(law="signs", d=0)
        plain = explorer.space.make_valid(plain).with_step_sizes_like(candidate)
        met = explorer.meet(plain, Allowed.STEP_SIZES_AND_BASIN)
        if met is not None:
            return met
    return candidate if candidate.has_noise else None


class Growth(NamedTuple):
    """C ∝ (the quantity)^exponent over the last rungs of a ladder. The numbers are NaN if it was not measured."""

    trend: Trend
    exponent: float = math.nan
    low: float = math.nan
    high: float = math.nan


def growth_along(ladder: Ladder) -> Growth:
    """By weighted least squares, and the table above."""
    if len(ladder.rungs) <= FITTED_RUNGS:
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
        trend = "does not grow"
    return Growth(trend, float(exponent), float(low), float(high))


def steepest(ladders: Sequence[Ladder]) -> list[Ladder]:
    """For each quantity, the ladder that speaks most against a universal constant. It has no rungs if there is none."""

    def how_steep(ladder: Ladder) -> tuple[int, float, int]:
        growth = growth_along(ladder)
        return -get_args(Trend).index(growth.trend), np.nan_to_num(growth.low), len(ladder.rungs)

    return [
        max(
            (ladder for ladder in ladders if ladder.name == name), key=how_steep, default=Ladder(name, [], [])
        )
        for name in SCALES
    ]
