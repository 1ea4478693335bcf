"""The rate at several dimensions, each simulated in full, in a random basis and on samples of its own."""

from krasulina_core.theory.registry import CONSTANT_STEP

from ..config.config import Config
from ..config.data import build_law
from ..config.keys import Count, Keys, Several
from ..execution.engine import Engine
from ..judging import run_case
from ..planning import plan_case
from ..store.outcome import Outcome
from ..wording import number
from .experiment import Experiment
from .theorem1 import measure_rate


class DimensionKeys(Keys):
    values: Several[Count]


class Dimension(Experiment):
    ignores = ("data.d",)

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self.cases = [
            plan_case(
                config,
                build_law(config, d),
                f"d_{d}",
                CONSTANT_STEP,
                conjectures=True,
                purpose=f"d = {d}",
                rotated=True,
            )
            for d in sorted(set(config.group("dimension", DimensionKeys).values))
        ]

    def conduct(self, engine: Engine) -> Outcome:
        outcome = Outcome({case.name: run_case(self.config, case, engine) for case in self.cases})
        fits = [fit for case in self.cases if (fit := measure_rate(case, outcome.cases[case.name]))]
        if len(fits) > 1 and self.config.trials > 1:
            same = max(fit.low for fit in fits) <= min(fit.high for fit in fits)
            rates, outcome.details["same_rate"] = [fit.estimate for fit in fits], same
            outcome.notes.append(
                f"The rates run from {number(min(rates), 4)} to {number(max(rates), 4)}, and their 99.9% "
                f"intervals {'have a' if same else 'have no'} point in common."
            )
        return outcome
