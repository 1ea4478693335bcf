"""A verdict on every statement of the appendix."""

from dataclasses import replace
from itertools import chain
from typing import Any

from krasulina_core import StepInequality
from krasulina_core.audit.catalogue import CLAIMS, audit
from krasulina_core.errors import InputError
from krasulina_core.theory.lemma4 import LEMMA4, LEMMA4_SHARP

from ..config.claims import users_claims
from ..config.compose import compose
from ..config.config import Config
from ..config.plugins import users_code
from ..execution.engine import Engine
from ..store.outcome import Outcome, Record
from .base import Experiment
from .initialization import Initialization
from .theorem1 import Theorem1
from .theorem2 import Theorem2

SIMULATED: dict[str, type[Theorem1 | Theorem2 | Initialization]] = {
    "theorem1": Theorem1,
    "theorem2": Theorem2,
    "initialization": Initialization,
}
SIMULATED_IDS = {
    "theorem1": [claim.id for claim in Theorem1.claims],
    "theorem2": [claim.id for claim in Theorem2.claims],
    "initialization": [LEMMA4.id, LEMMA4_SHARP.id],
}
CASE = "search"


class Audit(Experiment):
    """With `claim=`, only the user's claims are audited, unless `audit.claims` names others."""

    ignores = ("data", "init", "schedule", "algorithm", "trials", "steps", "tau", "delta")

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        keys, own = config.tree.section("audit"), users_claims(config, StepInequality, taken=CLAIMS)
        known = list(dict.fromkeys(chain(*SIMULATED_IDS.values(), (claim.id for claim in CLAIMS))))
        self._wanted = set() if own else set(known)
        if keys.is_set("claims"):
            self._wanted = {each.choice("claims", known) for each in keys.entries("claims")}
        self._searched = [*(claim for claim in CLAIMS if claim.id in self._wanted), *own]
        self._instances = keys.integer("instances", most=10**7)

        self._runs: list[Experiment] = []
        for name, overrides in keys.section("runs").values.items():
            run = replace(
                compose(overrides),
                seed=config.seed,
                bound_scale=config.bound_scale,
                judge_from=config.judge_from,
            )
            if run.experiment not in SIMULATED:
                raise InputError(f"audit.runs.{name} must be an experiment among {', '.join(SIMULATED)}")
            if self._wanted.intersection(SIMULATED_IDS[run.experiment]):
                self._runs.append(SIMULATED[run.experiment](run, name))
        self.cases = [case for run in self._runs for case in run.cases]

    @property
    def _search_seconds(self) -> float:
        return len(self._searched) * (0.5 + 2e-4 * self._instances)

    @property
    def seconds(self) -> float:
        return self._search_seconds + sum(run.seconds for run in self._runs)

    def conduct(self, engine: Engine) -> Outcome:
        outcome = Outcome()
        for run in self._runs:
            part = run.conduct(engine)
            outcome.cases |= part.cases
            outcome.claims += [claim for claim in part.claims if claim["id"] in self._wanted]
            outcome.notes += part.notes if isinstance(run, Theorem2) else []
        shared, numbers = (self._searched, self.config.seed, self._instances), range(len(self._searched))
        for claim, counterexample in engine.map(CASE, _search, shared, numbers, self._search_seconds):
            outcome.claims.append(claim)
            if counterexample:
                outcome.counterexamples[claim["id"]] = counterexample
        return outcome


def _search(shared: tuple[list[Any], int, int], number: int) -> tuple[Record, Record | None]:
    claims, seed, instances = shared
    with users_code(f"the claim {claims[number].id}"):
        audited = audit(claims[number], seed=seed, instances=instances)
    return audited.finding.record(CASE), audited.counterexample
