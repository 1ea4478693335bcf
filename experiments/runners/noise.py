"""The paper's synthetic figure: Gaussian data with k eigenvalues 1, and a flat tail whose sum is kρ.

With ρ > 0, a constant step leaves Δ on a plateau, which is measured against its prediction. Each (d, k, ρ) is run
at two steps: one that reproduces the paper's figure, and one that is fixed for all, so that only the noise varies.
"""

from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from krasulina_core.data.laws import Gaussian
from krasulina_core.data.spectrum import flat_tail
from krasulina_core.errors import InputError
from krasulina_core.schedules import Constant
from krasulina_core.theory import predictions
from krasulina_core.verification.rates import TRANSIENT_SHARE, Fit, plateau_level

from ..config.config import Config
from ..config.data import MAX_RANK
from ..config.keys import Count, Keys, NonNegative, Positive, Several
from ..execution.case import Case
from ..execution.engine import Engine
from ..judging import run_case
from ..planning import plan_case
from ..store.outcome import CaseResult, Outcome
from ..store.summary import Measurement
from ..wording import counted, number
from .experiment import Experiment


class NoiseKeys(Keys):
    """The config group `noise`."""

    d: Several[Annotated[Count, Field(ge=2, le=MAX_RANK)]]
    k: Several[Count]
    rho: Several[NonNegative]
    # The steps for the paper's figure: a list for each k, with an entry for each ρ.
    etas: Several[Several[Positive]]
    fixed_eta: Positive


class Parameters(NamedTuple):
    """What one case is run at."""

    d: int
    k: int
    rho: float
    eta: float

    @property
    def case_name(self) -> str:
        return f"d_{self.d}_k_{self.k}_rho_{self.rho:.6g}_eta_{self.eta:.6g}"


# ln Δ on the plateaus of the paper's figure, read by eye.
PUBLISHED = {
    Parameters(d=100, k=1, rho=0.01, eta=0.01): -9.9,
    Parameters(d=100, k=1, rho=0.1, eta=0.001): -9.9,
    Parameters(d=100, k=1, rho=0.5, eta=0.001): -8.2,
    Parameters(d=100, k=10, rho=0.01, eta=0.001): -7.6,
    Parameters(d=100, k=10, rho=0.1, eta=0.001): -5.2,
    Parameters(d=100, k=10, rho=0.5, eta=0.001): -3.5,
}


class Curve(NamedTuple):
    """One curve of the figure. Where a curve's two steps are equal, both panels show the same case."""

    panel: str  # "paper" or "fixed"
    parameters: Parameters


class Noise(Experiment):
    """One case for each distinct (d, k, ρ, η) among the curves."""

    ignores = ("data", "schedule", "claim", "bound_scale", "judge_from")
    why_no_batches = "repeats the paper's figure for single samples"

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self._curves = _curves(config.group("noise", NoiseKeys))
        self._parameters = {curve.parameters.case_name: curve.parameters for curve in self._curves}
        self.cases = [self._plan(parameters) for parameters in self._parameters.values()]

    def _plan(self, parameters: Parameters) -> Case:
        d, k, rho, eta = parameters
        # With no gap, each of the d − k eigenvalues of the tail would be at least 1.
        if k * rho >= d - k:
            raise InputError(f"noise.d={d} leaves no gap at noise.k={k} and noise.rho={rho:g}")
        law = Gaussian(flat_tail(d, k, tail=k * rho / (d - k)))
        return plan_case(self.config, law, parameters.case_name, schedule=Constant(eta))

    def conduct(self, engine: Engine) -> Outcome:
        curves = [
            {"case": parameters.case_name, "panel": panel, **parameters._asdict()}
            for panel, parameters in self._curves
        ]
        outcome = Outcome(details={"curves": curves})
        unsettled: dict[Parameters, float] = {}
        for case in self.cases:
            result = run_case(self.config, case, engine)
            outcome.cases[case.name] = result

            plateau = plateau_level(result.paths, case.problem.streams.generator("bootstrap"))
            predicted = predictions.plateau(case.setting, case.setting.eta)
            if plateau is None or predicted == 0:
                continue
            result.record.plateau = plateau.estimate
            result.record.predicted_plateau = predicted
            result.measurements.append(Measurement.of(case.name, "plateau", "plateau", plateau, predicted))
            _compare_with_the_paper(self._parameters[case.name], plateau, result)

            end_over_plateau = result.curves["prediction"][-1] / predicted
            if end_over_plateau > 1 + TRANSIENT_SHARE:
                unsettled[self._parameters[case.name]] = end_over_plateau

        if unsettled:
            worst = max(unsettled, key=unsettled.__getitem__)
            outcome.notes.append(
                f"In {counted(len(unsettled), 'case')} the predicted mean is still over its plateau at the last step, "
                f"so the measured plateau may read high. The worst is at {number(unsettled[worst])} times its plateau, "
                f"with d = {worst.d:,}, k = {worst.k}, ρ = {number(worst.rho)} and η = {number(worst.eta)}."
            )
        return outcome


def _curves(keys: NoiseKeys) -> list[Curve]:
    """Both panels' curves for every k, d and ρ."""
    if [len(etas) for etas in keys.etas] != [len(keys.rho)] * len(keys.k):
        raise InputError(
            f"noise.etas must be {len(keys.k)} lists (one for each noise.k) of {len(keys.rho)} steps "
            f"(one for each noise.rho), not {keys.etas!r:.80}"
        )
    curves = []
    for k, etas in zip(keys.k, keys.etas, strict=True):
        for d in keys.d:
            for rho, eta in zip(keys.rho, etas, strict=True):
                curves.append(Curve("paper", Parameters(d, k, rho, eta)))
                curves.append(Curve("fixed", Parameters(d, k, rho, keys.fixed_eta)))
    return curves


def _compare_with_the_paper(parameters: Parameters, plateau: Fit, result: CaseResult) -> None:
    """Add the plateau's logarithm beside the one in the paper's figure, if that has this case."""
    if parameters not in PUBLISHED:
        return
    estimate, low, high = np.log([plateau.estimate, plateau.low, plateau.high]).tolist()
    logarithm = Fit(estimate, low, high, plateau.first, plateau.last)
    words = "ln plateau, against the paper's figure"
    measurement = Measurement.of(parameters.case_name, "log_plateau", words, logarithm)
    # `Measurement.of` would also judge whether the two agree, which a value read by eye cannot support.
    result.measurements.append(measurement.model_copy(update={"expected": PUBLISHED[parameters]}))
    result.notes.append(
        "The paper records no step sizes. These were chosen to give the plateaus of its figure, so that "
        "they match is no evidence for the paper or for this code."
    )
