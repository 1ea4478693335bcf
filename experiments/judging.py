"""From a case to its result: simulate it, go on with particles where the trials cannot show a mean, and judge."""

import math
from dataclasses import replace

import numpy as np

from krasulina_core import cost
from krasulina_core.arrays import Floats, Ints
from krasulina_core.data.atoms import Atoms
from krasulina_core.data.dataset import DataSet
from krasulina_core.data.laws import LAWS
from krasulina_core.metrics import DISTANCE
from krasulina_core.simulation import particles
from krasulina_core.simulation.problem import Problem, draw_starts
from krasulina_core.simulation.weighted import judge_exactly
from krasulina_core.theory import predictions, theorem2
from krasulina_core.theory.registry import is_built_in
from krasulina_core.verification.claims import Finding
from krasulina_core.verification.paths import Mean, Paths
from krasulina_core.verification.probabilities import frequency

from .config.config import Config
from .config.restating import claim_keys
from .execution.case import Case
from .execution.engine import Engine
from .store.outcome import CaseResult
from .store.summary import CaseRecord

# Particles may take so many seconds of one core for each mean, or as long as the trials did. They are as many as
# that allows, within these limits; if the fewest would take longer, they stop early.
PARTICLE_SECONDS = 20
FEWEST_PARTICLES, MOST_PARTICLES = 64, 1024


def run_case(config: Config, case: Case, engine: Engine, *, with_particles: bool = True) -> CaseResult:
    paths = engine.simulate(case)
    if with_particles:
        paths = _with_particles(case, paths, engine)
    findings = [claim.judge(case.setting, paths, case.changes) for claim in case.claims]
    if config.exact:
        findings = [judge_exactly(each, case.problem, case.setting, case.steps) for each in findings]
    record = describe(case)
    record.escape = frequency(paths.escapes, paths.trials)
    record.overflowed, record.rounding_floor = paths.overflowed, paths.floor
    result = CaseResult(paths, record, findings, {"prediction": _prediction(case, paths)})
    lost = {
        "overflowed": paths.overflowed - paths.dependent,
        "came to have linearly dependent rows": paths.dependent,
    }
    result.notes += [
        f"In case {case.name}, {count:,} of {paths.trials:,} trials {how}. "
        "They count as escaped, and as Δ = k in the mean of all trials."
        for how, count in lost.items()
        if count
    ]
    if any(map(_is_untested_conjecture, findings)):
        result.findings = [
            replace(each, note=f"{each.note}; only this one problem was tried")
            if _is_untested_conjecture(each)
            else each
            for each in findings
        ]
        result.notes.append(
            "Your claim was tried on one problem, and may be false on another. To look for one that breaks it:\n"
            + search_command(config)
        )
    return result


def _is_untested_conjecture(finding: Finding) -> bool:
    return not is_built_in(finding.claim) and finding.verdict in ("holds", "inconclusive")


def search_command(config: Config) -> str:
    """The search varies all but the claim, the rule and a schedule of the user's own."""
    return config.command_with(["experiment=search", *claim_keys(config, with_schedule=True)])


def describe(case: Case) -> CaseRecord:
    """What is known of a case before it runs."""
    setting, spectrum, law = case.setting, case.setting.spectrum, case.problem.law
    noise = math.nan if math.isnan(setting.c) else theorem2.noise_constant(setting, setting.c)
    constants = {"b": setting.b, "eta": setting.eta, "c": setting.c, "t0": setting.t0, "B": noise}
    name = next((name for name, kind in {**LAWS, "atoms": Atoms}.items() if type(law) is kind), "own")
    return CaseRecord.described(
        algorithm=setting.algorithm,
        law="rows" if isinstance(law, DataSet) else name,
        samples=len(law.rows) if isinstance(law, DataSet) else None,
        d=spectrum.d,
        k=spectrum.k,
        rows=setting.rows,
        rank=spectrum.rank,
        spectrum={"lambda_1": spectrum.lambda_1, "lambda_k": spectrum.lambda_k, "gap": spectrum.gap},
        remainder=law.remainder if isinstance(law, DataSet) else 0.0,
        random_start=setting.random_start,
        initial_distance=setting.initial_distance,
        tau=setting.tau,
        delta=setting.delta,
        schedule={"name": setting.schedule.name, "parameters": setting.schedule.parameters},
        constants={name: value for name, value in constants.items() if math.isfinite(value)},
        trials=case.trials,
        steps=case.steps,
    )


def _with_particles(case: Case, paths: Paths, engine: Engine) -> Paths:
    """A quarter of the particles go first, and are enough where they leave no doubt."""
    # The model of the cost and never a timing, so that the seed alone fixes the result.
    problem, repeats = case.problem, particles.repeats_for(case.problem, case.trials)
    step_seconds = repeats * cost.checked_step_seconds(problem)
    budget = max(PARTICLE_SECONDS, replace(case, measured_step=None).seconds)
    most = int(np.clip(budget / (step_seconds * case.steps), FEWEST_PARTICLES, MOST_PARTICLES))
    times = paths.t[paths.t * most * step_seconds <= budget]
    unreached = (0, 0), (0, len(paths.t) - len(times))

    for count in [most // 4, most] if most // 4 >= FEWEST_PARTICLES else [most]:
        seconds = count * step_seconds * times[-1] + repeats * len(times) * cost.resampling_seconds(count)
        for mean in _needed_means(case, paths):
            engine.expect(seconds)
            name = f"{case.name}_{count}_particles_{mean.kind}_{mean.starts}_{mean.metric.name}"
            shared = problem, mean, times, case.trials, count
            reached = engine.map(name, _estimate_once, shared, range(repeats), seconds)
            estimates = np.pad(reached, unreached, constant_values=np.nan)
            paths = replace(paths, particles={**paths.particles, mean: estimates})
    return paths


def _needed_means(case: Case, paths: Paths) -> list[Mean]:
    """Those that the claims ask for; and E Δ, for trajectories.csv, if any of them is a mean of Δ."""
    asked = (claim.needs_particles(case.setting, paths, case.changes) for claim in case.claims)
    means = [mean for mean in dict.fromkeys(asked) if mean]
    known = [*means, *paths.particles]
    if any(mean.metric is DISTANCE for mean in means) and not any(mean.is_plain_distance for mean in known):
        means.append(Mean(starts="given" if case.setting.random_start else "unstated"))
    return means


def _estimate_once(shared: tuple[Problem, Mean, Ints, int, int], repeat: int) -> list[float]:
    with np.errstate(all="ignore"):
        return list(particles.estimate_once(*shared, repeat).tolist())


def _prediction(case: Case, paths: Paths) -> Floats:
    problem = case.problem
    if not (count := case.predicted_starts):
        return np.full(len(paths.t), np.nan)
    starts = draw_starts(problem.law, problem.start, problem.streams, np.arange(count))
    return predictions.expected_distance(problem.law, problem.schedule, starts, paths.t)
