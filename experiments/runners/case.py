"""One problem to simulate, and the claims to be judged on it."""

import math
from dataclasses import dataclass

import numpy as np

from krasulina_core.arrays import Floats, Ints
from krasulina_core.data.dataset import DataSet
from krasulina_core.data.laws import LAWS
from krasulina_core.errors import InputError
from krasulina_core.theory import theorem2
from krasulina_core.theory.claims import Hypothesis, MeanBound, TrajectoryClaim
from krasulina_core.theory.setting import Setting

from ..config.plugins import users_code
from ..execution.simulation import Simulation
from ..store.outcome import Record
from ..wording import number

SYMBOLS = {"b": "b", "eta": "η", "c": "c", "t0": "t₀", "B": "B"}


@dataclass(frozen=True, eq=False)
class Case:
    """`claims` pairs each claim with its hypotheses, as they stand in this setting."""

    simulation: Simulation
    setting: Setting
    algorithm: str
    claims: tuple[tuple[TrajectoryClaim, list[Hypothesis]], ...] = ()

    @property
    def name(self) -> str:
        return self.simulation.name

    def applies(self, claim: TrajectoryClaim) -> bool:
        return any(each is claim and all(h.met for h in hypotheses) for each, hypotheses in self.claims)

    def bound(self, claim: MeanBound, t: Ints) -> Floats:
        """Outside its hypotheses a formula may have no value, and is then NaN."""
        try:
            with users_code(f"the bound of the claim {claim.id}"):
                values = np.full(len(t), claim.bound(self.setting, t.astype(np.float64)), dtype=np.float64)
        except InputError:
            if self.applies(claim):
                raise
            return np.full(len(t), np.nan)
        if self.applies(claim) and np.isnan(values).any():
            raise InputError(f"the bound of the claim {claim.id} is NaN here. Does it lack a hypothesis?")
        return values

    @property
    def constants(self) -> dict[str, float]:
        """Those that apply."""
        setting = self.setting
        noise = math.nan if math.isnan(setting.c) else theorem2.noise_constant(setting, setting.c)
        values = {"b": setting.b, "eta": setting.eta, "c": setting.c, "t0": setting.t0, "B": noise}
        return {name: value for name, value in values.items() if math.isfinite(value)}

    def record(self) -> Record:
        """What is known of the case before it runs."""
        setting, spectrum, law = self.setting, self.setting.spectrum, self.simulation.problem.law
        source = f"{len(law.rows):,} rows" if isinstance(law, DataSet) else "your law"
        source = next((name for name, kind in LAWS.items() if type(law) is kind), source)
        random = not self.simulation.problem.start.shared
        start = "Gaussian start" if random else f"Δ⁰ = {number(setting.initial_distance)}"
        constants = ", ".join(f"{SYMBOLS[name]} = {number(value)}" for name, value in self.constants.items())
        return {
            "data": f"{source}, d = {spectrum.d:,}, rank {spectrum.rank:,}, k = {spectrum.k}, k′ = {setting.rows}, "
            f"λ₁ = {number(spectrum.lambda_1)}, λₖ = {number(spectrum.lambda_k)}, gap = {number(spectrum.gap)}",
            "setting": f"{start}, τ = {number(setting.tau)}, δ = {number(setting.delta)}, {constants}",
            "algorithm": self.algorithm,
            "d": spectrum.d,
            "k": spectrum.k,
            "rows": setting.rows,
            "rank": spectrum.rank,
            "remainder": law.remainder if isinstance(law, DataSet) else 0.0,
            "initial_distance": setting.initial_distance,
            "constants": self.constants,
            "trials": self.simulation.trials,
            "steps": self.simulation.steps,
        }
