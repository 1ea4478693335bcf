"""From a config to the cases of a run. Nothing is simulated here, and nothing is written.

A case is one problem to simulate (a law, a start, a schedule and a rule), with its numbers of trials and steps and
the claims that will be judged on it. Each experiment calls `plan_case` once for each of its cases. Bad input is
found here wherever it can be, since a run may take hours.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from krasulina_core.algorithms.rule import Rule
from krasulina_core.arrays import Steps, step_array
from krasulina_core.data.laws import Law
from krasulina_core.data.starts import Start
from krasulina_core.errors import InputError
from krasulina_core.metrics import DISTANCE, METRICS, Metric
from krasulina_core.schedules import Schedule
from krasulina_core.simulation.advance import logged_times, logged_times_of
from krasulina_core.simulation.enumeration import require_enumerable
from krasulina_core.simulation.leap_plan import with_leaps
from krasulina_core.simulation.problem import Problem
from krasulina_core.simulation.streams import Streams
from krasulina_core.theory.registry import BUILT_IN
from krasulina_core.verification.claims import Changes
from krasulina_core.verification.run_claims import RunClaim
from krasulina_core.verification.setting import ALGORITHM_1, NOT_CHOSEN, Setting

from . import compatibility
from .config import mistakes, plugins
from .config.algorithm import build_rule, rule_name
from .config.checked_rule import CheckedRule
from .config.claim_options import Brought, brought_by, explained, require_known_parameters, with_parameters
from .config.claims import users_bounds
from .config.comparing_calls import try_formulas, try_metric
from .config.config import Config, Method
from .config.data import build_start
from .config.keys import choice
from .config.schedule import build_schedule
from .execution.case import Case
from .execution.memory import require_memory, require_memory_for_a_batch
from .execution.probe import probe

# The length of a run where neither the user nor a claim asks for one.
DEFAULT_STEPS = 10_000

# Before a run by single steps, a user's formulas are evaluated at the logged steps up to this one.
LAST_TRIED_STEP = 10**8
# A schedule is used at every step, logged or not, so it is also evaluated at each of this many first steps.
FIRST_STEPS_TRIED = 1000


class NamedRule(NamedTuple):
    """An update rule, and the name by which claims and saved files know it."""

    name: str
    rule: Rule


class ClaimsToJudge(NamedTuple):
    """The claims of a case, by who wrote them."""

    built_in: list[RunClaim]
    users: list[RunClaim]
    left_out: tuple[RunClaim, ...] = ()  # offered, but not judged: see `_claims_left_out`

    @property
    def all(self) -> tuple[RunClaim, ...]:
        return (*self.built_in, *self.users)


def plan_case(
    config: Config,
    law: Law,
    name: str = "main",
    claims: Sequence[RunClaim] = (),
    *,
    with_users_claims: bool = False,
    schedule: Schedule | None = None,
    start: Start | None = None,
    rule: NamedRule | None = None,
    purpose: str = "",
    rotated: bool = False,
    method: Method | None = None,
) -> Case:
    """Plan one case, or raise an InputError if it cannot be run.

    Parameters
    ----------
    config
        The run's config. It gives all that the other arguments do not.
    law
        The law of the samples.
    name
        The case's name in the run's files.
    claims
        The built-in claims that the experiment is about. `claims_to_judge` decides which of them are judged.
    with_users_claims
        Whether the user's own claims, from `claim=NAME`, are judged too.
    schedule, start, rule
        These take the place of the config's, in an experiment that varies them.
    purpose
        A key of the random streams. Cases with the same purpose see the same samples, and others independent ones.
    rotated
        Whether to simulate all d coordinates, in a random basis, in place of the fewest that suffice.
    method
        It takes the place of the config's, in an experiment that needs single steps or leaps.
    """
    users = _users_claims(config) if with_users_claims else []
    brought = brought_by(config, users)
    if rule is None:
        rule = NamedRule(rule_name(config), build_rule(config, law))
    if start is None:
        start = build_start(config, law.spectrum)
    streams = Streams(config.seed).child(purpose)
    problem = Problem(
        law,
        start,
        NOT_CHOSEN,
        config.tau,
        streams,
        rule=rule.rule,
        rotated=rotated,
        batch=config.batch or 1,
    )

    # A first check of memory, on the iterates alone. The full check below asks the rule for the size of its
    # state, and a user's rule can only tell by making one.
    require_memory(config.trials, start.rows * problem.dim, _most_logged(config, config.steps))

    # The schedule is chosen only now, since a theorem's schedule depends on the law and on the starts.
    setting = problem.setting(config.delta, _starts_to_draw(config), rule.name)
    if "schedule" not in brought.used:
        setting = setting.with_schedule(schedule or build_schedule(config, setting))
    setting = with_parameters(config, users, setting)
    problem, setting = _with_what_is_brought(problem, setting, brought)
    require_memory_for_a_batch(problem)

    judged = claims_to_judge(config, claims, users, setting.algorithm)
    only_steps = _only_steps(judged.users, setting)
    steps = config.steps or _default_steps(judged, setting, only_steps)
    metrics = _metrics_to_log(config, judged.all, setting)
    state_size = problem.rule.state_size(start.rows, problem.dim)
    require_memory(config.trials, state_size, _most_logged(config, steps), len(metrics))

    seconds_of_a_users_step = _try_users_rule_and_law(config, problem, setting.algorithm)
    case = Case(
        name=name,
        problem=_with_method(config, name, problem, steps, method or config.method),
        setting=setting,
        trials=config.trials,
        steps=steps,
        claims=judged.all,
        left_out=judged.left_out,
        changes=Changes(
            scale=config.bound_scale,
            judge_from=config.judge_from,
            replaced=" and ".join(brought.replaced),
            borrowed=brought.used_in_words,
        ),
        metrics=metrics,
        measured_step=seconds_of_a_users_step,
        logged=config.logged,
        also_logged=only_steps,
    )
    _try_schedule(case)
    for claim in judged.users:
        _try_users_claim(claim, case)
    if config.exact:
        require_enumerable(problem, steps)
    return case


def _users_claims(config: Config) -> list[RunClaim]:
    """The user's own claims, or those of them that the key `judge` names."""
    users = users_bounds(config)
    require_known_parameters(config, users)
    if not config.judge:
        return users
    for claim_id in config.judge:
        choice("judge", claim_id, [*(claim.id for claim in users), *BUILT_IN])
    # The command of a counterexample names its claim, and must exit with 3 even if that is a known erratum.
    return [replace(claim, erratum=False) for claim in users if claim.id in config.judge]


def _with_what_is_brought(problem: Problem, setting: Setting, brought: Brought) -> tuple[Problem, Setting]:
    """The problem and the setting with the batch, the schedule and the rule that are taken from a claim."""
    claim = brought.claim
    rule = problem.rule
    if claim is not None:
        try:
            completed = claim.with_own_steps(setting, but_not=brought.replaced)
            if claim.rule is not None and "rule" in brought.used:
                completed = replace(completed, algorithm=claim.rule_name)
                rule = claim.rule(completed)
        except InputError as error:
            raise explained(error, claim, setting) from None
        if problem.rotated and "rule" in brought.used:
            raise InputError(
                f"claim: {claim.id} makes its rule for Σ's eigenbasis, and this experiment runs in a random basis"
            )
        setting = completed
    return replace(problem, rule=rule, schedule=setting.schedule, batch=setting.batch), setting


def _with_method(config: Config, name: str, problem: Problem, steps: int, method: Method) -> Problem:
    """The problem with leaps, if they are asked for; or if single steps would take too long, and leaps apply."""
    # Under "auto", the pipeline first plans with single steps. It sets `auto_leaps` if those are too slow.
    if method == "steps" or (method == "auto" and not config.auto_leaps):
        return problem
    try:
        return with_leaps(problem, steps)
    except InputError as error:
        if method == "auto":
            return problem
        raise InputError(f"method=leaps cannot be used in case {name}: {error}") from None


def claims_to_judge(
    config: Config, offered: Sequence[RunClaim], users: list[RunClaim], algorithm: str
) -> ClaimsToJudge:
    """Decide which claims are judged on a case that runs the rule named `algorithm`.

    By default they are the built-in claims that the experiment has `offered`, and the `users` own.
    The key `judge` names others in their place. With `judge_any_algorithm`, the built-in claims no longer assume
    that the rule is Algorithm 1.
    """
    # A user's claim takes the place of a built-in one with its id.
    users_ids = {claim.id for claim in users}
    if config.judge:
        named = [BUILT_IN[claim_id] for claim_id in dict.fromkeys(config.judge) if claim_id not in users_ids]
        claims = ClaimsToJudge(named, users)
    else:
        remaining = [claim for claim in offered if claim.id not in users_ids]
        left_out = _claims_left_out(config, remaining, algorithm)
        claims = ClaimsToJudge([claim for claim in remaining if claim not in left_out], users, left_out)

    if config.judge_any_algorithm:
        return ClaimsToJudge(
            _about_any_rule(claims.built_in), claims.users, tuple(_about_any_rule(claims.left_out))
        )
    return claims


def _claims_left_out(config: Config, offered: Sequence[RunClaim], algorithm: str) -> tuple[RunClaim, ...]:
    """The offered claims that would change the outcome of a command written for version 0.1.0.

    A claim that was added since that version is left out if `bound_scale` or the rule is changed, or if a claim of
    the user's has its id.
    """
    bounds_are_scaled = config.bound_scale != 1
    judged_under_another_rule = config.judge_any_algorithm and algorithm not in ALGORITHM_1
    if not (bounds_are_scaled or judged_under_another_rule):
        return ()
    return tuple(claim for claim in offered if claim.id in compatibility.CLAIMS_ADDED_SINCE_0_1)


def _about_any_rule(claims: Sequence[RunClaim]) -> list[RunClaim]:
    """The same claims, without their hypothesis on which rule is run."""
    return [replace(claim, algorithms=()) for claim in claims]


def _most_logged(config: Config, steps: int | None) -> int:
    """The steps after the start that a run logs, at most. `steps` is None if it is not known yet."""
    on_both_axes = 2 * config.logged
    return min(steps, on_both_axes) if steps else on_both_axes


def _starts_to_draw(config: Config) -> int:
    """How many random starts the hypotheses are checked on: one for each trial, or fewer in a preview."""
    if config.most_starts is None:
        return config.trials
    return min(config.trials, config.most_starts)


def _default_steps(claims: ClaimsToJudge, setting: Setting, only_steps: Sequence[int]) -> int:
    """The steps that put a claim to the test: the first claim whose hypotheses are met and which asks for some.

    The run also reaches the `only_steps`, which are those of the claims that speak of one step alone.
    """
    # A built-in claim counts under any rule, so that runs of different rules are equally long and can be compared.
    for claim in [*_about_any_rule(claims.built_in), *claims.users]:
        if not claim.applies(setting):
            continue
        steps = claim.steps_needed(setting)
        if steps is not None:
            return max([steps, *only_steps])
    return DEFAULT_STEPS


def _only_steps(claims: Sequence[RunClaim], setting: Setting) -> tuple[int, ...]:
    """The step of each claim that speaks of one alone. Outside its hypotheses that need not have a value."""
    steps = [claim.only_step(setting) for claim in claims if claim.at is not None and claim.applies(setting)]
    return tuple(step for step in steps if step is not None)


def _metrics_to_log(config: Config, claims: Sequence[RunClaim], setting: Setting) -> tuple[Metric, ...]:
    """Δ, then the metrics that the user asks for, then those that the claims are stated in. None is repeated."""
    asked_for = [METRICS[choice("metrics", name, METRICS)] for name in config.metrics]
    rows, k = setting.rows, setting.spectrum.k
    for metric in asked_for:
        if not metric.has_value(rows, k):
            raise InputError(
                f"metrics: {metric.name} compares the iterate with k = {k} eigenvectors, so it needs k′ = k, "
                f"but the start has {rows} rows"
            )
    # A claim whose metric has no value does not apply.
    needed = [claim.measured_in for claim in claims if claim.measured_in.has_value(rows, k)]
    return tuple(dict.fromkeys([DISTANCE, *asked_for, *needed]))


def _try_users_rule_and_law(config: Config, problem: Problem, algorithm: str) -> float | None:
    """Take a few steps with a user's rule or law, so that a mistake in it shows before the run.

    For a user's rule, which the cost model does not know, return the measured seconds of one step.
    """
    runs_users_code = isinstance(problem.rule, CheckedRule) or plugins.is_plugin(config, "data")
    if not runs_users_code:
        return None
    with mistakes.users_code(f"algorithm={algorithm} on these data"):
        return probe(problem)


def _steps_to_try(case: Case) -> Steps:
    if case.problem.leaps:
        return logged_times_of(case.problem, case.steps)
    return logged_times(min(case.steps, LAST_TRIED_STEP))


def _try_schedule(case: Case) -> None:
    """Evaluate the schedule. A user's schedule raises an InputError where it gives no usable step size."""
    logged_steps = _steps_to_try(case)[1:]  # Step 0 has no step size.
    first_steps = np.arange(1, min(case.steps, FIRST_STEPS_TRIED) + 1)
    case.problem.schedule.at(np.union1d(logged_steps, first_steps))


def _try_users_claim(claim: RunClaim, case: Case) -> None:
    """Evaluate a user's metric, hypotheses and bound. Each raises an InputError where its value is unusable."""
    setting = case.setting
    try_metric(claim, setting)
    # Outside its hypotheses a bound need not have a value.
    if claim.applies(setting):
        steps = np.union1d(_steps_to_try(case), step_array(case.also_logged))
        try_formulas(claim, setting, steps)
