"""A verdict on every statement of the appendix."""

from contextlib import nullcontext
from itertools import chain
from typing import Annotated

from pydantic import Field

from krasulina_core import cost
from krasulina_core.audit.catalogue import CLAIMS, audit
from krasulina_core.errors import InputError
from krasulina_core.verification.claims import Claim

from .. import compatibility
from ..config.claims import users_inequalities
from ..config.compose import compose
from ..config.config import Config
from ..config.keys import Count, Keys, Several, Text, choice
from ..config.plugins import users_code
from ..execution.engine import Engine
from ..store.outcome import Outcome
from ..store.summary import ClaimRecord, Json
from .experiment import Experiment
from .initialization import Initialization
from .theorem1 import Theorem1
from .theorem2 import Theorem2

SIMULATED: dict[str, type[Theorem1 | Theorem2 | Initialization]] = {
    "theorem1": Theorem1,
    "theorem2": Theorem2,
    "initialization": Initialization,
}
CASE = "search"


class AuditKeys(Keys):
    claims: Several[Text] | None
    instances: Annotated[Count, Field(le=10**7)]
    runs: dict[str, list[Text]]


class Audit(Experiment):
    """With `claim=`, only the user's claims are audited, unless `audit.claims` names others."""

    ignores = ("data", "init", "schedule", "algorithm", "trials", "steps", "tau", "delta", "metrics")

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        keys, own = (
            config.group("audit", AuditKeys),
            users_inequalities(config, taken=compatibility.with_reserved_ids(CLAIMS)),
        )
        known = list(
            dict.fromkeys(claim.id for claim in chain(*(each.claims for each in SIMULATED.values()), CLAIMS))
        )
        self._wanted = {choice("audit.claims", each, known) for each in keys.claims or ([] if own else known)}
        self._wanted -= {claim.id for claim in own}
        built_in = [claim for claim in CLAIMS if claim.id in self._wanted]
        self._searched, self._built_in = [*built_in, *own], len(built_in)
        self._instances = keys.instances

        self._runs: list[Experiment] = []
        inherited = {key: getattr(config, key) for key in ("seed", "bound_scale", "judge_from")}
        for name, overrides in keys.runs.items():
            run = compose(overrides).model_copy(update=inherited)
            if run.experiment not in SIMULATED:
                raise InputError(f"audit.runs.{name} must be an experiment among {', '.join(SIMULATED)}")
            if any(claim.id in self._wanted for claim in SIMULATED[run.experiment].claims):
                self._runs.append(SIMULATED[run.experiment](run, name))
        self.cases = [case for run in self._runs for case in run.cases]

    @property
    def _search_seconds(self) -> float:
        return len(self._searched) * cost.audit_seconds(self._instances)

    @property
    def seconds(self) -> float:
        return self._search_seconds + sum(run.seconds for run in self._runs)

    def conduct(self, engine: Engine) -> Outcome:
        outcome = Outcome()
        for run in self._runs:
            outcome.cases |= run.conduct(engine).cases
        for result in outcome.cases.values():
            result.findings = [each for each in result.findings if each.claim.id in self._wanted]
            result.measurements = []
        shared = self._searched, self._built_in, self.config.seed, self._instances
        numbers = range(len(self._searched))
        for claim, counterexample in engine.map(CASE, _search, shared, numbers, self._search_seconds):
            outcome.searched.append(ClaimRecord.model_validate(claim))
            if counterexample:
                outcome.counterexamples[claim["id"]] = counterexample
        return outcome


def _search(shared: tuple[list[Claim], int, int, int], number: int) -> tuple[Json, Json | None]:
    claims, built_in, seed, instances = shared
    claim = claims[number]
    # An error in a built-in claim is a bug of ours, and not bad input.
    with users_code(f"the claim {claim.id}") if number >= built_in else nullcontext():
        audited = audit(claim, seed=seed, instances=instances)
    return ClaimRecord.of(audited.finding, CASE).plain(), audited.counterexample
