"""From a config to cases, and what each theorem would ask of them. Nothing is simulated."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from krasulina_core.algorithms.rule import Rule
from krasulina_core.data.laws import Law
from krasulina_core.data.starts import Start
from krasulina_core.metrics import DISTANCE, METRICS
from krasulina_core.schedules import Schedule
from krasulina_core.simulation.advance import logged_times
from krasulina_core.simulation.enumeration import require_enumerable
from krasulina_core.simulation.problem import Problem
from krasulina_core.simulation.streams import Streams
from krasulina_core.theory.registry import BUILT_IN
from krasulina_core.verification.claims import Changes, RunClaim
from krasulina_core.verification.setting import ALGORITHM_1, NOT_CHOSEN, start_radius

from . import compatibility
from .config import plugins
from .config.algorithm import build_rule, rule_name
from .config.claims import users_bounds
from .config.config import Config
from .config.data import build_start
from .config.keys import choice
from .config.schedule import build_schedule
from .execution.case import Case
from .execution.memory import require_memory
from .execution.probe import probe
from .store.summary import Json

DEFAULT_STEPS = 10_000
# A user's formulas are tried before the run, up to this step.
TRIED_STEPS = 10**8


def plan_case(
    config: Config,
    law: Law,
    name: str = "main",
    claims: Sequence[RunClaim] = (),
    *,
    conjectures: bool = False,
    schedule: Schedule | None = None,
    start: Start | None = None,
    rule: tuple[str, Rule] | None = None,
    purpose: str = "",
    rotated: bool = False,
) -> Case:
    """`claims` are built in, and with `conjectures` the user's own join them.

    `schedule`, `start` and `rule` (a name and a rule) take the place of the config's. Cases with different
    `purpose`s draw independent samples.
    """
    algorithm, update = rule or (rule_name(config), build_rule(config, law))
    start, streams = start or build_start(config, law.spectrum), Streams(config.seed).child(purpose)
    problem = Problem(law, start, NOT_CHOSEN, config.tau, streams, update, rotated)
    # Check the iterates alone first: to tell the size of its state, a user's rule has to make one.
    require_memory(config.trials, start.rows * problem.dim, config.steps)
    setting = problem.setting(
        config.delta, min(config.trials, config.most_starts or config.trials), algorithm
    )
    schedule = schedule or build_schedule(config, setting)
    problem, setting = replace(problem, schedule=schedule), setting.with_schedule(schedule)

    own = users_bounds(config, compatibility.with_reserved_ids(claims)) if conjectures else []
    changed = config.bound_scale != 1 or (config.judge_any_algorithm and algorithm not in ALGORITHM_1)
    left_out = compatibility.CLAIMS_ADDED_SINCE_0_1 if changed else {claim.id for claim in own}
    claims = [claim for claim in claims if claim.id not in left_out]
    if config.judge:
        own_ids = [claim.id for claim in own]
        named = dict.fromkeys(choice("judge", each, [*own_ids, *BUILT_IN]) for each in config.judge)
        claims = [BUILT_IN[name] for name in named if name not in own_ids]
        own = [replace(claim, erratum=False) for claim in own if claim.id in named]

    # The length of a run does not depend on its rule, so that runs of different rules can be compared.
    under_any_rule = [replace(claim, algorithms=()) for claim in claims]
    needs = (claim.steps_needed(setting) for claim in (*under_any_rule, *own) if claim.applies(setting))
    steps = config.steps or next(filter(None, needs), DEFAULT_STEPS)

    judged = (*(under_any_rule if config.judge_any_algorithm else claims), *own)
    asked = (METRICS[choice("metrics", each, METRICS)] for each in config.metrics)
    metrics = tuple(dict.fromkeys([DISTANCE, *asked, *(claim.measured_in for claim in judged)]))
    require_memory(config.trials, update.state_size(start.rows, problem.dim), steps, len(metrics))
    changes = Changes(config.bound_scale, config.judge_from)
    case = Case(
        name, problem, setting, config.trials, steps, judged, changes, metrics, _probe(config, problem)
    )
    _try_formulas(case, own)
    if config.exact:
        require_enumerable(problem, steps)
    return case


def _probe(config: Config, problem: Problem) -> float | None:
    """The measured cost of a step, where a user's code takes it."""
    if not (plugins.is_plugin(config, "algorithm") or plugins.is_plugin(config, "data")):
        return None
    with plugins.users_code(f"algorithm={rule_name(config)} on these data"):
        return probe(problem)


def _try_formulas(case: Case, own: Sequence[RunClaim]) -> None:
    """A mistake in a user's schedule, metric or bound should come out now, and not after the run."""
    t, k = logged_times(min(case.steps, TRIED_STEPS)), case.setting.spectrum.k
    case.problem.schedule.at(np.union1d(t[1:], np.arange(1, min(case.steps, 1000) + 1)))
    for claim in own:
        claim.measured_in.of(case.setting.starts)
        if not claim.measured_in.has_ceiling:
            claim.measured_in.at(np.outer([0, 1e-20, 1e-3, 0.5, 0.9], np.ones(k)))
        if claim.applies(case.setting):
            claim.limits(case.setting, t)


def prescriptions(case: Case) -> list[Json]:
    """The schedule and steps that each theorem asks for on these data, and their time on one core.

    A random start is replaced by the default one in the basin.
    """
    given = replace(case.setting, algorithm=ALGORITHM_1[0])
    if math.isinf(given.b):
        return []
    if given.random_start:
        radius = start_radius(given.tau)
        given = replace(given, initial_distance=radius, least_initial_distance=radius)
    rows = []
    for claim in BUILT_IN.values():
        if claim.schedule:
            setting = given.with_schedule(claim.schedule(given))
            steps = claim.steps_needed(setting)
            seconds = replace(case, steps=steps).seconds if steps else None
            unmet = [each.describe() for each in claim.assumptions(setting) if not each.met]
            parameters = setting.schedule.parameters
            rows.append({"id": claim.id, **parameters, "steps": steps, "seconds": seconds, "unmet": unmet})
    return rows
