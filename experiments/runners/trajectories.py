"""One case under any data, start and schedule. The theorem experiments add their claims to it."""

from typing import ClassVar

from krasulina_core.theory.claims import TrajectoryClaim
from krasulina_core.verification.paths import Paths

from ..config.config import Config
from ..config.data import build_law
from ..execution.engine import Engine
from ..store.outcome import Outcome, Record
from .base import Experiment
from .case import Case
from .judging import enter_case
from .prescriptions import prescriptions
from .setup import Setup


class Trajectories(Experiment):
    claims: ClassVar[tuple[TrajectoryClaim, ...]] = ()

    def __init__(self, config: Config, name: str = "main") -> None:
        super().__init__(config)
        self.setup = Setup.of(config, build_law(config))
        self.cases = [self.setup.case(name, self.setup.schedule, self.claims, conjectures=True)]

    def prescriptions(self) -> list[Record]:
        return prescriptions(self.setup)

    def conduct(self, engine: Engine) -> Outcome:
        outcome, (case,) = Outcome(), self.cases
        paths = engine.simulate(case.simulation)
        enter_case(outcome, self.config, case, paths)
        self.measure(outcome, case, paths)
        return outcome

    def measure(self, outcome: Outcome, case: Case, paths: Paths) -> None:
        """Add what the experiment measures besides its verdicts."""
