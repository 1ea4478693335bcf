"""The exponential rate at several dimensions d, which theory says is the same at all of them.

An ordinary run on rank-k data uses a few coordinates whatever d is, which would decide the question in advance. So
each d is simulated in full, in a random basis and on samples of its own.
"""

from krasulina_core.theory.registry import CONSTANT_STEP
from krasulina_core.verification.rates import Fit

from ..config.config import Config
from ..config.data import build_law
from ..config.keys import Count, Keys, Several
from ..execution.case import Case
from ..execution.engine import Engine
from ..judging import run_case
from ..planning import plan_case
from ..store.outcome import Outcome
from ..wording import number
from .experiment import Experiment
from .trajectories import measure_rate


class DimensionKeys(Keys):
    """The config group `dimension`."""

    values: Several[Count]  # of d


class Dimension(Experiment):
    """One case for each d, on which the claims about a constant step are judged."""

    ignores = ("data.d",)

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        keys = config.group("dimension", DimensionKeys)
        self.cases = [self._plan(d) for d in sorted(set(keys.values))]

    def _plan(self, d: int) -> Case:
        law = build_law(self.config, d)
        return plan_case(
            self.config,
            law,
            f"d_{d}",
            CONSTANT_STEP,
            with_users_claims=True,
            purpose=f"d = {d}",
            rotated=True,
        )

    def conduct(self, engine: Engine) -> Outcome:
        outcome = Outcome()
        fits = []
        for case in self.cases:
            result = run_case(self.config, case, engine)
            outcome.cases[case.name] = result
            fit = measure_rate(case, result)
            if fit is not None:
                fits.append(fit)
        # A fit to a single trial has no interval.
        if len(fits) > 1 and self.config.trials > 1:
            _compare_rates(fits, outcome)
        return outcome


def _compare_rates(fits: list[Fit], outcome: Outcome) -> None:
    """Add to the outcome whether one rate lies in the intervals of all fits."""
    same_rate = max(fit.low for fit in fits) <= min(fit.high for fit in fits)
    outcome.details["same_rate"] = same_rate
    rates = [fit.estimate for fit in fits]
    least = number(min(rates), 4)
    largest = number(max(rates), 4)
    extent = f"are all {least}" if least == largest else f"run from {least} to {largest}"
    overlap = "have a point" if same_rate else "have no point"
    outcome.notes.append(f"The rates {extent}, and their 99.9% intervals {overlap} in common.")
