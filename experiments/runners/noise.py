"""The paper's synthetic figure: Gaussian data with k eigenvalues 1, and a tail whose sum is kρ."""

import math
from itertools import product

import numpy as np

from krasulina_core.data.laws import Gaussian
from krasulina_core.data.spectrum import flat_tail
from krasulina_core.errors import InputError
from krasulina_core.schedules import Constant
from krasulina_core.theory import predictions
from krasulina_core.verification.rates import TRANSIENT_SHARE, plateau_level

from ..config.config import Config
from ..config.data import MAX_RANK
from ..execution.engine import Engine
from ..store.outcome import Outcome, Record
from ..wording import number
from .base import Experiment
from .case import Case
from .judging import enter_case, measurement
from .setup import Setup

# ln Δ on the plateaus of the author's figure at d = 100, read by eye; keyed by (d, k, ρ, η).
PUBLISHED = {
    (100, 1, 0.01, 0.01): -9.9,
    (100, 1, 0.1, 0.001): -9.9,
    (100, 1, 0.5, 0.001): -8.2,
    (100, 10, 0.01, 0.001): -7.6,
    (100, 10, 0.1, 0.001): -5.2,
    (100, 10, 0.5, 0.001): -3.5,
}
READING_ERROR = 0.3


class Noise(Experiment):
    ignores = ("data", "schedule", "claim", "bound_scale", "judge_from")

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        keys = config.tree.section("noise")
        ds = [each.integer("d", 2, MAX_RANK) for each in keys.entries("d")]
        ks = [each.integer("k") for each in keys.entries("k")]
        rhos = [each.number("rho", least=0) for each in keys.entries("rho")]
        etas = [[each.positive("etas") for each in row.entries("etas")] for row in keys.entries("etas")]
        if [len(row) for row in etas] != [len(rhos)] * len(ks):
            keys.refuse(
                "etas",
                f"{len(ks)} lists (one for each noise.k) of {len(rhos)} steps (one for each noise.rho)",
            )

        cases: dict[str, Case] = {}
        self._curves: list[Record] = []
        for (k, steps), d in product(zip(ks, etas, strict=True), ds):
            for rho, step in zip(rhos, steps, strict=True):
                if k * rho >= d - k:
                    raise InputError(f"noise.d={d} leaves no gap at noise.k={k} and noise.rho={rho:g}")
                setup = Setup.of(config, Gaussian(flat_tail(d, k, tail=k * rho / (d - k))))
                for panel, eta in ("paper", step), ("fixed", keys.positive("fixed_eta")):
                    name = f"d_{d}_k_{k}_rho_{rho:.6g}_eta_{eta:.6g}"
                    cases[name] = setup.case(name, Constant(eta))
                    self._curves.append(
                        {"case": name, "panel": panel, "d": d, "k": k, "rho": rho, "eta": eta}
                    )
        self.cases = list(cases.values())

    def conduct(self, engine: Engine) -> Outcome:
        outcome, unsettled = Outcome(details={"curves": self._curves}), []
        for case in self.cases:
            enter_case(outcome, self.config, case, paths := engine.simulate(case.simulation))
            problem, eta = case.simulation.problem, case.setting.eta
            fit = plateau_level(paths, problem.streams.generator("bootstrap"))
            if not (predicted := predictions.plateau(problem.law, eta)) or fit is None:
                continue
            outcome.cases[case.name].summary.update(plateau=fit.estimate, predicted_plateau=predicted)
            outcome.measurements.append(measurement(case.name, "plateau", fit, predicted))
            if (ratio := outcome.cases[case.name].curves["prediction"][-1] / predicted) > 1 + TRANSIENT_SHARE:
                unsettled.append(f"{case.name} ({number(ratio)} times)")
            curve = next(each for each in self._curves if each["case"] == case.name)
            if published := PUBLISHED.get((curve["d"], curve["k"], curve["rho"], eta)):
                logs = dict(
                    zip(("estimate", "low", "high"), np.log([fit.estimate, fit.low, fit.high]), strict=True)
                )
                close = math.isclose(logs["estimate"], published, abs_tol=READING_ERROR)
                entry = measurement(case.name, "ln plateau, against the paper's figure", fit)
                outcome.measurements.append({**entry, **logs, "expected": published, "agrees": close})
        if unsettled:
            outcome.notes.append(
                "These cases end while the predicted mean is still over its plateau, and may read high without "
                f"more steps: {', '.join(unsettled)}."
            )
        return outcome
