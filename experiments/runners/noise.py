"""The paper's synthetic figure: Gaussian data with k eigenvalues 1, and a tail whose sum is kρ."""

from itertools import product
from typing import Annotated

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
from ..store.outcome import Outcome
from ..store.summary import Json, Measurement
from ..wording import number
from .experiment import Experiment

# ln Δ on the plateaus of the author's figure at d = 100, read by eye; keyed by (d, k, ρ, η).
PUBLISHED = {
    (100, 1, 0.01, 0.01): -9.9,
    (100, 1, 0.1, 0.001): -9.9,
    (100, 1, 0.5, 0.001): -8.2,
    (100, 10, 0.01, 0.001): -7.6,
    (100, 10, 0.1, 0.001): -5.2,
    (100, 10, 0.5, 0.001): -3.5,
}


class NoiseKeys(Keys):
    d: Several[Annotated[Count, Field(ge=2, le=MAX_RANK)]]
    k: Several[Count]
    rho: Several[NonNegative]
    etas: Several[Several[Positive]]
    fixed_eta: Positive


class Noise(Experiment):
    ignores = ("data", "schedule", "claim", "bound_scale", "judge_from")

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        keys = config.group("noise", NoiseKeys)
        if [len(row) for row in keys.etas] != [len(keys.rho)] * len(keys.k):
            raise InputError(
                f"noise.etas must be {len(keys.k)} lists (one for each noise.k) of {len(keys.rho)} steps "
                f"(one for each noise.rho), not {keys.etas!r:.80}"
            )
        cases: dict[str, Case] = {}
        self._curves: list[Json] = []
        for (k, steps), d in product(zip(keys.k, keys.etas, strict=True), keys.d):
            for rho, step in zip(keys.rho, steps, strict=True):
                if k * rho >= d - k:
                    raise InputError(f"noise.d={d} leaves no gap at noise.k={k} and noise.rho={rho:g}")
                law = Gaussian(flat_tail(d, k, tail=k * rho / (d - k)))
                for panel, eta in ("paper", step), ("fixed", keys.fixed_eta):
                    name = f"d_{d}_k_{k}_rho_{rho:.6g}_eta_{eta:.6g}"
                    cases[name] = plan_case(config, law, name, schedule=Constant(eta))
                    self._curves.append(
                        {"case": name, "panel": panel, "d": d, "k": k, "rho": rho, "eta": eta}
                    )
        self.cases = list(cases.values())

    def conduct(self, engine: Engine) -> Outcome:
        outcome, unsettled = Outcome(details={"curves": self._curves}), []
        for case in self.cases:
            result = outcome.cases[case.name] = run_case(self.config, case, engine)
            fit = plateau_level(result.paths, case.problem.streams.generator("bootstrap"))
            if not (predicted := predictions.plateau(case.setting, case.setting.eta)) or fit is None:
                continue
            result.record.plateau, result.record.predicted_plateau = fit.estimate, predicted
            result.measurements.append(Measurement.of(case.name, "plateau", "plateau", fit, predicted))
            if (ratio := result.curves["prediction"][-1] / predicted) > 1 + TRANSIENT_SHARE:
                unsettled.append(f"{case.name} ({number(ratio)} times)")
            curve = next(each for each in self._curves if each["case"] == case.name)
            if published := PUBLISHED.get((curve["d"], curve["k"], curve["rho"], curve["eta"])):
                estimate, low, high = np.log([fit.estimate, fit.low, fit.high]).tolist()
                logs = Fit(estimate, low, high, fit.first, fit.last)
                entry = Measurement.of(
                    case.name, "log_plateau", "ln plateau, against the paper's figure", logs
                )
                result.measurements.append(entry.model_copy(update={"expected": published}))
                result.notes.append(
                    "The paper records no step sizes. These were chosen to give the plateaus of its figure, so that "
                    "they match is no evidence for the paper or for this code."
                )
        if unsettled:
            outcome.notes.append(
                "These cases end while the predicted mean is still over its plateau, and may read high without "
                f"more steps: {', '.join(unsettled)}."
            )
        return outcome
