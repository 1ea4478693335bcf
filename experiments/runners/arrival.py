"""The steps from a Gaussian start to a small Δ, against d. Each d is simulated in full, in a random basis."""

import math
from bisect import bisect_left
from dataclasses import replace
from itertools import product
from typing import Annotated

import numpy as np
from pydantic import Field

from krasulina_core.data.starts import GaussianStart
from krasulina_core.errors import InputError
from krasulina_core.theory.theorem1_any_start import THEOREM1_ANY_START
from krasulina_core.theory.theorem1_gaussian_start import THEOREM1_GAUSSIAN_START
from krasulina_core.verification.comparison import TrialOutcomes, median_limits
from krasulina_core.verification.means import MeanBound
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
from ..store.summary import Json, Measurement
from ..wording import number
from .experiment import Experiment

# The first that applies is used. The bound for a Gaussian start does not depend on which starts were drawn.
BOUNDS = (THEOREM1_GAUSSIAN_START, THEOREM1_ANY_START)
# By default a run is this many times as long as the bound asks, so that the median's interval ends within it.
MARGIN = 1.25


class ArrivalKeys(Keys):
    d: Several[Count]
    extra_rows: Several[Whole]
    distance: Annotated[Positive, Field(ge=1e-20, lt=1)]


class Arrival(Experiment):
    ignores = ("data.d", "init", "claim", "bound_scale", "judge_from", "judge_any_algorithm")

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        keys = config.group("arrival", ArrivalKeys)
        self._distance, self._promises = keys.distance, list[Json]()
        self.cases = [
            self._plan(*each) for each in product(sorted(set(keys.extra_rows)), sorted(set(keys.d)))
        ]

    def _plan(self, extra_rows: int, d: int) -> Case:
        law = build_law(self.config, d, "arrival.d")
        if (rows := law.spectrum.k + extra_rows) > d:
            raise InputError(f"arrival.d holds {d}, which is under data.k + arrival.extra_rows = {rows}")
        name = f"d_{d}_rows_{rows}"
        case = plan_case(self.config, law, name, start=GaussianStart(rows), purpose=name, rotated=True)
        claim = next((each for each in BOUNDS if each.applies(case.setting)), None)
        if claim is None or (promised := promised_median(claim, case.setting, self._distance)) is None:
            return case
        self._promises.append({"case": name, "id": claim.id, "steps": promised})
        return replace(case, steps=self.config.steps or math.ceil(MARGIN * promised) + 1)

    def conduct(self, engine: Engine) -> Outcome:
        outcome, late = Outcome(details={"distance": self._distance, "promised": self._promises}), []
        for case in self.cases:
            result = outcome.cases[case.name] = run_case(self.config, case, engine)
            steps = TrialOutcomes.of(result.paths, self._distance).arrival
            if math.isinf(median := float(np.median(steps))):
                late.append(case.name)
                continue
            # A trial arrived at some step after the logged one before, so the lower limit goes back to that.
            low, high = median_limits(steps)
            low = float(np.append(0, result.paths.t + 1)[np.searchsorted(result.paths.t, low)])
            name = f"median steps to Δ ≤ {number(self._distance)}"
            fit = Fit(median, low, high, 0, case.steps)
            result.measurements.append(Measurement.of(case.name, "median_arrival", name, fit))
        if late:
            outcome.notes.append(
                f"Most trials did not reach Δ ≤ {number(self._distance)} within the run in {', '.join(late)}."
            )
        return outcome


def promised_median(claim: MeanBound, setting: Setting, distance: float) -> int | None:
    """The first step at which the bound on E Δᵗ is half of `distance`, if there is one.

    By Markov's inequality, a trial is then under `distance` with a chance of at least ½.
    """

    def reached(t: int) -> bool:
        return bool(claim.limits(setting, np.array([t]))["bound"][0] <= distance / 2)

    step = bisect_left(range(LARGEST_COUNT), True, key=reached)
    return step if step < LARGEST_COUNT else None
