"""The steps from a Gaussian start to a small Δ, against d, beside the steps that are proved to be enough.

As in dimension.py, each d is simulated in full, in a random basis and on samples of its own.
"""

import math
from bisect import bisect_left
from dataclasses import replace
from itertools import product
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from krasulina_core.data.starts import GaussianStart
from krasulina_core.errors import InputError
from krasulina_core.theory.theorem1_any_start import THEOREM1_ANY_START
from krasulina_core.theory.theorem1_gaussian_start import THEOREM1_GAUSSIAN_START
from krasulina_core.verification.comparison import TrialOutcomes, median_limits
from krasulina_core.verification.means import MeanBound
from krasulina_core.verification.paths import Paths
from krasulina_core.verification.rates import Fit
from krasulina_core.verification.setting import Setting

from ..config.config import Config
from ..config.data import build_law
from ..config.keys import LARGEST_COUNT, Count, Keys, Positive, Several, Whole
from ..execution.case import Case
from ..execution.engine import Engine
from ..judging import run_case
from ..planning import plan_case
from ..store.outcome import Outcome
from ..store.summary import Measurement
from ..wording import number
from .experiment import Experiment

# The first of these that applies is used. The bound for a Gaussian start does not depend on which starts were drawn.
BOUNDS = (THEOREM1_GAUSSIAN_START, THEOREM1_ANY_START)
# By default a run is this many times as long as the bound asks, so that the median's interval ends within it.
LENGTH_OVER_PROMISE = 1.25


class ArrivalKeys(Keys):
    """The config group `arrival`."""

    d: Several[Count]
    extra_rows: Several[Whole]  # k′ − k
    distance: Annotated[Positive, Field(ge=1e-20, lt=1)]  # a trial has arrived once Δ stays at or under this


class Promise(NamedTuple):
    """In this case, the claim with this id proves that the median trial arrives within so many steps."""

    case: str
    id: str
    steps: int


class Arrival(Experiment):
    """One case for each d and each number of rows. It measures the median of the steps to arrive."""

    ignores = ("data.d", "init", "claim", "bound_scale", "judge_from", "judge_any_algorithm")

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        keys = config.group("arrival", ArrivalKeys)
        self._distance = keys.distance
        self._promises: list[Promise] = []

        cases = []
        for extra_rows, d in product(sorted(set(keys.extra_rows)), sorted(set(keys.d))):
            case = self._plan(d, extra_rows)
            promise = _promise(case, keys.distance)
            if promise is not None:
                self._promises.append(promise)
                if config.steps is None:
                    case = replace(case, steps=math.ceil(LENGTH_OVER_PROMISE * promise.steps) + 1)
            cases.append(case)
        self.cases = cases

    def _plan(self, d: int, extra_rows: int) -> Case:
        law = build_law(self.config, d, "arrival.d")
        rows = law.spectrum.k + extra_rows
        if rows > d:
            raise InputError(f"arrival.d holds {d}, which is under data.k + arrival.extra_rows = {rows}")
        name = f"d_{d}_rows_{rows}"
        return plan_case(self.config, law, name, start=GaussianStart(rows), purpose=name, rotated=True)

    def conduct(self, engine: Engine) -> Outcome:
        promised = [promise._asdict() for promise in self._promises]
        outcome = Outcome(details={"distance": self._distance, "promised": promised})
        target = f"Δ ≤ {number(self._distance)}"
        too_short = []
        for case in self.cases:
            result = run_case(self.config, case, engine)
            outcome.cases[case.name] = result
            median = _median_arrival(result.paths, self._distance, case.steps)
            if median is None:
                too_short.append(case.name)
            else:
                result.measurements.append(
                    Measurement.of(case.name, "median_arrival", f"median steps to {target}", median)
                )
        if too_short:
            outcome.notes.append(
                f"Most trials did not reach {target} within the run in {', '.join(too_short)}."
            )
        return outcome


def _median_arrival(paths: Paths, distance: float, steps: int) -> Fit | None:
    """The median step from which Δ stays at or under `distance`; None if it lies beyond the run's `steps`."""
    arrivals = TrialOutcomes.of(paths, distance).arrival
    median = float(np.median(arrivals))
    if math.isinf(median):
        return None
    logged_low, high = median_limits(arrivals)
    # An arrival is seen only at a logged step. It may have come at any step after the logged one before.
    earliest_steps = np.append(0, paths.t + 1)
    low = float(earliest_steps[np.searchsorted(paths.t, logged_low)])
    return Fit(median, low, high, first=0, last=steps)


def _promise(case: Case, distance: float) -> Promise | None:
    """What the first of BOUNDS that applies to a case promises, if it promises anything."""
    for claim in BOUNDS:
        if claim.applies(case.setting):
            steps = promised_median(claim, case.setting, distance)
            return None if steps is None else Promise(case.name, claim.id, steps)
    return None


def promised_median(claim: MeanBound, setting: Setting, distance: float) -> int | None:
    """The first step at which the claim's bound on E Δᵗ is at most half of `distance`, if there is one.

    By Markov's inequality, a trial is then under `distance` with a chance of at least ½.
    """

    def reached(t: int) -> bool:
        bound = claim.limits(setting, np.array([t]))["bound"][0]
        return bool(bound <= distance / 2)

    # The bound falls with t, so the first such step can be found by bisection.
    step = bisect_left(range(LARGEST_COUNT), True, key=reached)
    return step if step < LARGEST_COUNT else None
