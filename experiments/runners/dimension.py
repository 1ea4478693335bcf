"""The rate at several dimensions, each simulated in full, in a random basis and on samples of its own."""

from ..config.config import Config
from ..config.data import build_law
from ..execution.engine import Engine
from ..store.outcome import Outcome
from ..wording import number
from .base import Experiment
from .judging import enter_case
from .setup import Setup
from .theorem1 import CLAIMS, measure_rate


class Dimension(Experiment):
    ignores = ("data.d",)

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        dimensions = sorted(
            {each.integer("values") for each in config.tree.section("dimension").entries("values")}
        )
        setups = {
            d: Setup.of(config, build_law(config, d), purpose=f"d = {d}", rotated=True) for d in dimensions
        }
        self.cases = [
            setup.case(f"d_{d}", setup.schedule, CLAIMS, conjectures=True) for d, setup in setups.items()
        ]

    def conduct(self, engine: Engine) -> Outcome:
        outcome, fits = Outcome(), []
        for case in self.cases:
            enter_case(outcome, self.config, case, paths := engine.simulate(case.simulation))
            if fit := measure_rate(outcome, case, paths):
                fits.append(fit)
        if len(fits) > 1:
            same = outcome.details["same_rate"] = max(fit.low for fit in fits) <= min(
                fit.high for fit in fits
            )
            rates = [fit.estimate for fit in fits]
            outcome.notes.append(
                f"The rates run from {number(min(rates), 4)} to {number(max(rates), 4)}, and their 99.9% "
                f"intervals {'have a' if same else 'have no'} point in common."
            )
        return outcome
