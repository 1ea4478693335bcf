"""For each claim, a search for a problem that meets its hypotheses and breaks it.

This module reads the config and sets the budget. krasulina_core.search does the searching, and search_verdict
turns what it finds into a verdict.
"""

from dataclasses import replace
from typing import Annotated

from pydantic import Field

from krasulina_core import cost
from krasulina_core.algorithms.rule import Rule
from krasulina_core.errors import InputError
from krasulina_core.search.candidates import Candidate, Question
from krasulina_core.simulation.problem import Problem
from krasulina_core.simulation.streams import Streams
from krasulina_core.theory.registry import BUILT_IN
from krasulina_core.verification.claims import Changes, RunClaim
from krasulina_core.verification.means import MeanBound

from ..config import plugins
from ..config.algorithm import build_rule, rule_name
from ..config.claims import users_bounds
from ..config.config import Config
from ..config.keys import Count, Keys, Several, Text, choice
from ..config.overrides import key_of
from ..config.schedule import users_schedule
from ..execution.engine import Engine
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
# The problem on which a rule's speed is estimated.
SIMPLEST = Candidate()


class SearchKeys(Keys):
    claims: Several[Text] | None
    problems: Annotated[Count, Field(le=10**6)] | None  # the budget of each claim, in ordinary tests


class Search(Experiment):
    """With `claim=`, only the user's claims are searched, unless `search.claims` names others."""

    ignores = ("data", "init", "trials", "steps", "tau", "delta", "metrics")

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        keys = config.group("search", SearchKeys)
        algorithm = rule_name(config)
        if algorithm == "vr_pca":
            raise InputError("algorithm=vr_pca needs a data set, and experiment=search makes laws of its own")
        rule = build_rule(config, SIMPLEST.data)
        own_schedule = users_schedule(config) if plugins.is_plugin(config, "schedule") else None

        test_seconds = _test_seconds(rule)
        self._budget = keys.problems or max(FEWEST_TESTS, round(CLAIM_SECONDS / test_seconds))
        if config.method == "leaps" and not rule.has_leaps:
            raise InputError(
                "method=leaps cannot be used: only algorithm=krasulina and algorithm=oja have leaps"
            )
        changes = Changes(config.bound_scale, config.judge_from)
        self._questions = [
            Question(
                claim,
                rule,
                algorithm,
                changes,
                test_seconds,
                own_schedule,
                allows_leaps=config.method != "steps",
            )
            for claim in _claims_to_search(config, keys.claims or [])
        ]

    @property
    def seconds(self) -> float:
        return sum(search_seconds(question, self._budget) for question in self._questions)

    def conduct(self, engine: Engine) -> Outcome:
        outcome = Outcome()
        typed_a_schedule = any(key_of(override).startswith("schedule") for override in self.config.overrides)
        if typed_a_schedule and not plugins.is_plugin(self.config, "schedule"):
            outcome.notes.append(
                "The keys of a built-in schedule had no effect: the search varies them itself."
            )
        for question in self._questions:
            ClaimSearch(self.config, question, self._budget, engine).add_to(outcome)
        return outcome


def _test_seconds(rule: Rule) -> float:
    """The time that an ordinary test may take under this rule."""
    problem = Problem(SIMPLEST.data, SIMPLEST.start, SIMPLEST.schedule, SIMPLEST.tau, Streams(0), rule)
    return max(TEST_SECONDS, FEWEST_STEPS * cost.search_step_seconds(problem))


def _claims_to_search(config: Config, names: list[str]) -> list[RunClaim]:
    """The built-in claims that are named, and the user's own. With neither, every built-in bound on a mean."""
    built_in = [BUILT_IN[choice("search.claims", name, BUILT_IN)] for name in dict.fromkeys(names)]
    own = users_bounds(config, taken=built_in)
    if not built_in and not own:
        built_in = [claim for claim in BUILT_IN.values() if isinstance(claim, MeanBound)]
    if config.judge_any_algorithm:
        built_in = [replace(claim, algorithms=()) for claim in built_in]
    return [*built_in, *own]
