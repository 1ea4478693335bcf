"""The key `check_leaps`: a case of single steps is simulated again by leaps, and the two means are compared.

This is the test of leaps. Their agreement with a prediction is none, since both rest on the limit of small steps.
"""

from dataclasses import replace

from krasulina_core.errors import InputError
from krasulina_core.metrics import DISTANCE
from krasulina_core.simulation.leap_plan import with_leaps
from krasulina_core.verification.rates import ratio_of_means

from ..execution.case import Case
from ..execution.engine import Engine
from ..store.outcome import CaseResult
from ..store.summary import Measurement

# Leaps are cheap. With so many times the trials, they add only 3% to the width of the ratio's interval.
TRIALS_FACTOR = 16


class LeapCheck:
    """The check of one case. Where it cannot be made, a note says why."""

    def __init__(self, case: Case) -> None:
        self._name = case.name
        self._leaping: Case | None = None
        self._obstacle = "it has no single steps to compare with; pass method=steps"
        if case.method == "steps":
            try:
                self._leaping = _by_leaps(case)
            except InputError as error:
                self._obstacle = str(error)

    @property
    def seconds(self) -> float:
        return self._leaping.seconds if self._leaping else 0.0

    def add_to(self, result: CaseResult, engine: Engine) -> None:
        """Simulate the leaps, and add their mean and its ratio to the result of the single steps."""
        if self._leaping is None:
            result.notes.append(f"Leaps were not checked on case {self._name}: {self._obstacle}.")
            return
        by_steps = result.paths
        by_leaps = engine.simulate(self._leaping)
        result.curves["mean_by_leaps"] = by_leaps.overall.mean

        # Early on both means are still at Δ⁰, and would make any two methods seem to agree.
        steps = result.record.steps
        settled = result.record.settled
        first = settled if settled is not None and settled < steps else steps / 2
        window = (by_steps.t >= first) & (by_leaps.overall.mean > by_leaps.floor)
        if not window.any():
            result.notes.append(
                f"Leaps were not checked on case {self._name}: the mean is at the rounding floor."
            )
            return

        ratio = ratio_of_means(by_leaps, by_steps, window)
        name = "mean by leaps / mean by single steps"
        measurement = Measurement.of(self._name, "leaps_over_steps", name, ratio, expected=1.0)
        measurement.agrees = ratio.agrees_with(1.0, share=by_leaps.allowance)
        result.measurements.append(measurement)


def _by_leaps(case: Case) -> Case:
    """The same problem by leaps, with samples and starts of its own, and no claims."""
    problem = replace(case.problem, streams=case.problem.streams.child("leaps"))
    return replace(
        case,
        name=f"{case.name}_by_leaps",
        problem=with_leaps(problem, case.steps),
        trials=TRIALS_FACTOR * case.trials,
        given_times=case.times,
        claims=(),
        metrics=(DISTANCE,),
    )
