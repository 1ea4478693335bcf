"""A verdict on every statement of the appendix.

A statement about one step is put to the core's search for counterexamples. A statement about whole runs, or about
random starts, is judged on the simulations that `audit.runs` lists, each of which is an ordinary experiment.
"""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from typing import Annotated, NamedTuple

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
from ..config.mistakes import users_code
from ..execution.engine import Engine
from ..store.outcome import Outcome
from ..store.summary import ClaimRecord, Json
from .experiment import Experiment
from .initialization import Initialization
from .trajectories import Theorem1, Theorem2

# The experiments that `audit.runs` may name.
SIMULATED: dict[str, type[Theorem1 | Theorem2 | Initialization]] = {
    "theorem1": Theorem1,
    "theorem2": Theorem2,
    "initialization": Initialization,
}
# The keys that those runs take from the audit's own config.
INHERITED_KEYS = ("seed", "bound_scale", "judge_from")
# The verdicts on one-step statements belong to no simulated case. They are saved, and checkpointed, under this name.
CASE = "search"


class AuditKeys(Keys):
    """The config group `audit`."""

    claims: Several[Text] | None  # the ids of the built-in statements to audit
    instances: Annotated[Count, Field(le=10**7)]  # how many are drawn for each one-step statement
    runs: dict[str, list[Text]]  # the overrides of each simulation, by its name


class _SearchInputs(NamedTuple):
    """What the searches for counterexamples share."""

    built_in: Sequence[Claim]
    own: Sequence[Claim]  # the user's
    seed: int
    instances: int

    @property
    def claims(self) -> list[Claim]:
        return [*self.built_in, *self.own]


class Audit(Experiment):
    """The audit of every built-in statement, or of those that `audit.claims` names.

    With `claim=`, only the user's claims are audited, unless `audit.claims` names others.
    """

    ignores = (
        "data",
        "init",
        "schedule",
        "algorithm",
        "trials",
        "steps",
        "tau",
        "delta",
        "metrics",
        "parameters",
    )
    why_no_batches = "tests statements about single samples"

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        keys = config.group("audit", AuditKeys)
        own = users_inequalities(config, taken=compatibility.with_reserved_ids(CLAIMS))
        self._wanted_ids = _wanted_ids(keys.claims, own)
        built_in = [claim for claim in CLAIMS if claim.id in self._wanted_ids]
        self._searches = _SearchInputs(built_in, own, seed=config.seed, instances=keys.instances)
        self._runs = self._plan_runs(keys.runs)
        self.cases = [case for run in self._runs for case in run.cases]

    def _plan_runs(self, overrides_by_name: Mapping[str, list[str]]) -> list[Experiment]:
        """Those of the listed simulations that judge a wanted statement."""
        inherited = {key: getattr(self.config, key) for key in INHERITED_KEYS}
        runs: list[Experiment] = []
        for name, overrides in overrides_by_name.items():
            config = compose(overrides).model_copy(update=inherited)
            if config.experiment not in SIMULATED:
                raise InputError(f"audit.runs.{name} must be an experiment among {', '.join(SIMULATED)}")
            experiment = SIMULATED[config.experiment]
            if any(claim.id in self._wanted_ids for claim in experiment.claims):
                runs.append(experiment(config, name))
        return runs

    @property
    def _search_seconds(self) -> float:
        return len(self._searches.claims) * cost.audit_seconds(self._searches.instances)

    @property
    def seconds(self) -> float:
        return self._search_seconds + sum(run.seconds for run in self._runs)

    def conduct(self, engine: Engine) -> Outcome:
        outcome = Outcome()
        for run in self._runs:
            outcome.cases |= run.conduct(engine).cases
        # Of those runs, the audit reports the wanted verdicts and no measurement.
        for result in outcome.cases.values():
            result.findings = [finding for finding in result.findings if finding.claim.id in self._wanted_ids]
            result.measurements = []

        positions = range(len(self._searches.claims))
        audited = engine.map(CASE, _search, self._searches, positions, self._search_seconds)
        for record, counterexample in audited:
            outcome.search_verdicts.append(ClaimRecord.model_validate(record))
            if counterexample:
                outcome.counterexamples[record["id"]] = counterexample
        return outcome


def _wanted_ids(named: Sequence[str] | None, own: Sequence[Claim]) -> set[str]:
    """The ids of the built-in statements to audit. A user's claim takes the place of one with the same id."""
    simulated = [claim for experiment in SIMULATED.values() for claim in experiment.claims]
    known = list(dict.fromkeys(claim.id for claim in (*simulated, *CLAIMS)))
    if named:
        wanted = {choice("audit.claims", name, known) for name in named}
    elif own:
        wanted = set()
    else:
        wanted = set(known)
    return wanted - {claim.id for claim in own}


def _search(inputs: _SearchInputs, position: int) -> tuple[Json, Json | None]:
    """A worker's task: audit one statement. Returns the record of its verdict, and its counterexample if any."""
    claim = inputs.claims[position]
    is_users = position >= len(inputs.built_in)
    # An error in a user's claim is bad input. One in a built-in claim is a bug, and must crash.
    error_handling = users_code(f"the claim {claim.id}") if is_users else nullcontext()
    with error_handling:
        audited = audit(claim, seed=inputs.seed, instances=inputs.instances)
    return ClaimRecord.of(audited.finding, CASE).plain(), audited.counterexample
