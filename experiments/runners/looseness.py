"""How loose Theorem 2 is at each d: its bound over the measured mean, once the error falls as 1/t.

Each d is a run of `theorem2` at its own constants. Those ask for so many steps that all but the smallest need leaps.
"""

import math
from dataclasses import replace
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from krasulina_core.theory import theorem2
from krasulina_core.theory.registry import DECAYING_STEP
from krasulina_core.verification.claims import Finding
from krasulina_core.verification.rates import Fit

from ..config.config import Config
from ..config.data import build_law
from ..config.keys import Count, Keys, Several
from ..execution.case import Case
from ..execution.engine import Engine
from ..judging import run_case
from ..planning import plan_case
from ..store.outcome import CaseResult, Outcome
from ..store.summary import Measurement
from ..wording import number
from .experiment import Experiment
from .trajectories import measure_regime


class LoosenessKeys(Keys):
    """The config group `looseness`."""

    d: Several[Annotated[Count, Field(ge=2)]]


class Looseness(Experiment):
    """One case for each d, on which the claims about the step c/(t + t₀) are judged."""

    ignores = ("data.d", "claim")
    why_no_batches = "measures bounds for single samples"

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        keys = config.group("looseness", LoosenessKeys)
        self.cases = [self._plan(d) for d in sorted(set(keys.d))]

    def _plan(self, d: int) -> Case:
        law = build_law(self.config, d, "looseness.d")
        return plan_case(self.config, law, f"d_{d}", DECAYING_STEP, purpose=f"d = {d}")

    def conduct(self, engine: Engine) -> Outcome:
        outcome = Outcome()
        papers_by_d = {}
        for case in self.cases:
            result = run_case(self.config, case, engine)
            outcome.cases[case.name] = result
            measure_regime(case, result)
            for finding in result.findings:
                ratio = _last_ratio(finding, result)
                if ratio is None:
                    continue
                claim_id = finding.claim.id
                name = finding.changes.qualify(f"{claim_id} / mean")
                result.measurements.append(Measurement.of(case.name, f"looseness_{claim_id}", name, ratio))
                is_as_stated = not finding.changes.describe()
                if claim_id == theorem2.THEOREM2.id and is_as_stated:
                    papers_by_d[case.setting.spectrum.d] = _papers_ratios(case, ratio.estimate)
        if len(papers_by_d) > 1:
            outcome.notes.append(_growth_in_words(papers_by_d))
        return outcome


def _last_ratio(finding: Finding, result: CaseResult) -> Fit | None:
    """A bound on E[Δ | Gₜ] over the trials' mean at the last step. None unless the two were compared there."""
    steps = result.record.steps
    in_basin = result.paths.conditional
    mean = float(in_basin.mean[-1])
    was_compared = "last_ratio" in finding.numbers and float(finding.numbers["judged_until"]) == float(steps)
    if not (was_compared and mean > 0):
        return None
    bound = float(finding.curves["bound"][-1])
    low, high = in_basin.interval()
    return Fit(bound / mean, float(bound / high[-1]), float(bound / low[-1]), first=steps, last=steps)


class _PapersRatios(NamedTuple):
    """Theorem 2 over the mean, at the last step of one case."""

    whole_bound: float
    noise_term: float  # its 1/t term alone, which is all that would be left in a far longer run


def _papers_ratios(case: Case, whole_bound: float) -> _PapersRatios:
    last_step = np.array(float(case.steps))
    without_transient = replace(case.setting, initial_distance=0.0)
    share = theorem2.bound(without_transient, last_step) / theorem2.bound(case.setting, last_step)
    return _PapersRatios(whole_bound, noise_term=whole_bound * float(share))


def _growth_in_words(ratios_by_d: dict[int, _PapersRatios]) -> str:
    """The ratios at the two ends, and their power of d between the two largest d. The d are rising."""
    dimensions = list(ratios_by_d)
    least = dimensions[0]
    before, largest = dimensions[-2:]
    first, last = ratios_by_d[least], ratios_by_d[largest]
    power = math.log(last.whole_bound / ratios_by_d[before].whole_bound) / math.log(largest / before)
    return (
        f"Theorem 2's bound ends at {number(first.whole_bound)} times the mean at d = {least:,}, and at "
        f"{number(last.whole_bound)} times at d = {largest:,}. From d = {before:,} on, that ratio grows as d to "
        f"the power {number(power, 2)}. Its 1/t term alone is {number(first.noise_term)} and {number(last.noise_term)} "
        "times the mean."
    )
