"""One case under any data, start and schedule. The theorem experiments add their claims to it."""

import math
from typing import ClassVar

from krasulina_core.theory import predictions
from krasulina_core.theory.theorem1_sharp import MONOTONE_LIMIT
from krasulina_core.verification.claims import RunClaim

from ..config.config import Config
from ..config.data import build_law
from ..execution.case import Case
from ..execution.engine import Engine
from ..judging import run_case
from ..planning import plan_case, prescriptions
from ..store.outcome import CaseResult, Outcome
from ..store.summary import Json
from ..wording import number
from .experiment import Experiment

# The step that is suggested for full-rank data lets Δ level off under this.
SUGGESTED_PLATEAU = 0.01


class Trajectories(Experiment):
    claims: ClassVar[tuple[RunClaim, ...]] = ()

    def __init__(self, config: Config, name: str = "main") -> None:
        super().__init__(config)
        self.cases = [plan_case(config, build_law(config), name, self.claims, conjectures=True)]

    def prescriptions(self) -> list[Json]:
        return prescriptions(self.cases[0])

    def conduct(self, engine: Engine) -> Outcome:
        (case,) = self.cases
        result = run_case(self.config, case, engine)
        self.measure(case, result)
        result.notes += _note_on_large_steps(case)
        return Outcome({case.name: result})

    def measure(self, case: Case, result: CaseResult) -> None:
        """Add what the experiment measures besides its verdicts."""


def _note_on_large_steps(case: Case) -> list[str]:
    """A step size that suits one scale of the data is far too large for another."""
    setting, spectrum, rule = case.setting, case.setting.spectrum, case.problem.rule
    symbol, size = ("b", setting.b) if math.isfinite(setting.b) else ("·tr Σ", spectrum.trace)
    last = size * float(setting.schedule.at(case.steps))
    can_overshoot = rule.is_algorithm_1 or (rule.uses_step_size and spectrum.rank > spectrum.k)
    if last <= MONOTONE_LIMIT or not can_overshoot:
        return []
    noise = predictions.plateau(setting, 1.0)
    suggested = min(1 / size, SUGGESTED_PLATEAU / noise if noise > 0 else math.inf)
    return [
        f"The steps are too large for these data: η{symbol} = {number(last)} at the end, and above 2 a step can "
        f"overshoot. Try schedule=constant schedule.eta={suggested:.1g}."
    ]
