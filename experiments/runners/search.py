"""For each claim, a search for a problem that meets its hypotheses and breaks it.

This module reads the config and sets the budget. krasulina_core.search does the searching, and search_verdict
turns what it finds into a verdict.
"""

from dataclasses import replace
from typing import Annotated

import numpy as np
from pydantic import Field

from krasulina_core.arrays import step_array
from krasulina_core.errors import FaultyCode, InputError
from krasulina_core.search.candidates import NO_VALUE, Candidate
from krasulina_core.search.explorer import UNEVALUATED, Explorer
from krasulina_core.search.question import BROUGHT_SCHEDULE, Question
from krasulina_core.simulation.streams import Streams
from krasulina_core.theory.registry import BUILT_IN, is_built_in
from krasulina_core.verification.claims import Changes
from krasulina_core.verification.means import MeanBound
from krasulina_core.verification.run_claims import RunClaim
from krasulina_core.verification.setting import ALGORITHM_1

from ..config import plugins
from ..config.algorithm import RULES, build_rule, rule_name
from ..config.claim_options import KEYS, is_chosen
from ..config.claims import users_bounds
from ..config.comparing_calls import try_formulas, try_metric
from ..config.config import Config
from ..config.keys import Count, Keys, Several, Text, choice
from ..config.overrides import key_of
from ..config.schedule import users_schedule
from ..execution.engine import Engine
from ..search_verdict.description import in_words
from ..search_verdict.verdict import ClaimSearch, search_seconds
from ..store.outcome import Outcome
from .experiment import Experiment

# In the cost model's seconds of one core: the default budget of a claim, and the least for an ordinary test.
CLAIM_SECONDS = 15
TEST_SECONDS = 0.012
# A slow rule gets longer tests, so that each can still afford so many steps, summed over its trials.
FEWEST_STEPS = 1200
# It then gets fewer tests, but by default no fewer than this.
FEWEST_TESTS = 150
# The problem for which the config's rule is made.
SIMPLEST = Candidate()
# Before the search, a user's claim is tried on so many problems, and its formulas at these steps.
PROBLEMS_TRIED = 20
PROBLEMS_TRIED_WITHOUT_OPTIONS = 4
STEPS_TRIED = (1, 10, 1000, 10**6)


class SearchKeys(Keys):
    claims: Several[Text] | None
    problems: Annotated[Count, Field(le=10**6)] | None  # the budget of each claim, in ordinary tests


class Search(Experiment):
    """With `claim=`, only the user's claims are searched, unless `search.claims` names others."""

    ignores = ("data", "init", "trials", "steps", "tau", "delta", "metrics", "parameters")

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        keys = config.group("search", SearchKeys)
        self._questions = [_question(config, claim) for claim in _claims_to_search(config, keys.claims or [])]
        self._problems = keys.problems

    def _budget(self, question: Question) -> int:
        return self._problems or max(FEWEST_TESTS, round(CLAIM_SECONDS / question.test_seconds))

    @property
    def seconds(self) -> float:
        return sum(search_seconds(question, self._budget(question)) for question in self._questions)

    def conduct(self, engine: Engine) -> Outcome:
        outcome = Outcome()
        typed_a_schedule = any(key_of(override).startswith("schedule") for override in self.config.overrides)
        varies_schedule = any(question.varies_schedule for question in self._questions)
        if typed_a_schedule and varies_schedule and not plugins.is_plugin(self.config, "schedule"):
            outcome.notes.append(
                "The keys of a built-in schedule had no effect: the search varies them itself."
            )
        for question in self._questions:
            claim = question.claim
            outcome.notes += [
                f"The choice of {KEYS[name]} had no effect on {claim.id}: the search uses the claim's own {name}."
                for name in claim.brings
                if is_chosen(self.config, KEYS[name])
            ]
            ClaimSearch(self.config, question, self._budget(question), engine).add_to(outcome)
        return outcome


def _question(config: Config, claim: RunClaim) -> Question:
    """The question about one claim. Its rule, schedule and batch are the claim's own, or else the config's."""
    if claim.rule is not None:
        # Algorithm 1 stands in until the claim has made a rule.
        algorithm, rule = claim.rule_name, RULES[ALGORITHM_1[0]](SIMPLEST.data)
    elif rule_name(config) == "vr_pca":
        raise InputError("algorithm=vr_pca needs a data set, and experiment=search makes laws of its own")
    else:
        algorithm, rule = rule_name(config), build_rule(config, SIMPLEST.data)

    own_schedule = None
    if "schedule" in claim.brings:
        own_schedule = BROUGHT_SCHEDULE
    elif plugins.is_plugin(config, "schedule"):
        own_schedule = users_schedule(config)

    changes = Changes(config.bound_scale, config.judge_from)
    question = Question(
        claim,
        rule,
        algorithm,
        changes,
        TEST_SECONDS,
        own_schedule,
        allows_leaps=config.method != "steps",
        batch=1 if claim.batch else config.batch or 1,
    )
    if not is_built_in(claim):
        question = _after_trying(question)
    if config.method == "leaps" and not question.rule.has_leaps:
        raise InputError("method=leaps cannot be used: only algorithm=krasulina and algorithm=oja have leaps")
    return replace(question, test_seconds=max(TEST_SECONDS, FEWEST_STEPS * question.simplest_step_seconds))


def _after_trying(question: Question) -> Question:
    """Try a user's claim on a few problems, so that a mistake in them shows before the search.

    If the claim brings its rule, the question gets one that it has made.
    """
    claim = question.claim
    has_options = claim.parameters or claim.unknown or claim.brings or claim.at
    count = PROBLEMS_TRIED if has_options else PROBLEMS_TRIED_WITHOUT_OPTIONS
    explorer = Explorer(question, Streams(0))
    with np.errstate(all="ignore"):
        drawn = [explorer.meet(explorer.space.draw()) for _ in range(count)]
        met = [candidate for candidate in drawn if candidate is not None]
        for candidate in met:
            _try_formulas(question, candidate)
    if met:
        return replace(question, rule=question.problem_of(met[0], Streams(0)).rule)

    errors = [name for name in explorer.report.unmet if name.startswith(UNEVALUATED)]
    # Plain hypotheses may have a value only on a few problems, which the search can still find.
    if errors and has_options:
        raise InputError(errors[0].removeprefix(f"{UNEVALUATED}: "))
    if claim.rule is not None:
        ((hardest, _),) = explorer.report.unmet.most_common(1)
        raise InputError(
            f"claim: none of the first problems met the hypotheses of {claim.id}, such as {hardest}"
        )
    return question


def _try_formulas(question: Question, candidate: Candidate) -> None:
    step = question.only_step(candidate)
    try:
        setting = question.setting_of(candidate)
        try_metric(question.claim, setting)
        try_formulas(question.claim, setting, step_array([step] if step else STEPS_TRIED))
    except FaultyCode as error:
        raise FaultyCode(f"{error}\nThat happened on this problem: {in_words(candidate, question)}") from None
    except NO_VALUE:
        pass  # The search meets that error too, and reports it with its problem.


def _claims_to_search(config: Config, names: list[str]) -> list[RunClaim]:
    """The built-in claims that are named, and the user's own. With neither, every built-in bound on a mean."""
    built_in = [BUILT_IN[choice("search.claims", name, BUILT_IN)] for name in dict.fromkeys(names)]
    own = users_bounds(config, taken=built_in)
    if not built_in and not own:
        built_in = [claim for claim in BUILT_IN.values() if isinstance(claim, MeanBound)]
    if config.judge_any_algorithm:
        built_in = [replace(claim, algorithms=()) for claim in built_in]
    return [*built_in, *own]
