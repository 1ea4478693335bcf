"""From a case to its result: simulate it, go on with particles where the trials cannot show a mean, and judge.

The particles for one mean get about 20 seconds of one core, or as long as the trials took, and number from 64 to
1,024. A quarter of them go first. That round is enough if its interval is within a factor of 1.5, and on one side of
the bound (`MeanEvidence.needs_particles`).
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from krasulina_core import cost
from krasulina_core.arrays import Floats, Steps
from krasulina_core.data.atoms import Atoms
from krasulina_core.data.dataset import DataSet
from krasulina_core.data.laws import LAWS, Law
from krasulina_core.metrics import DISTANCE
from krasulina_core.simulation import particles
from krasulina_core.simulation.problem import Problem, draw_starts
from krasulina_core.simulation.weighted import judge_exactly
from krasulina_core.theory import predictions, theorem2
from krasulina_core.theory.registry import is_built_in
from krasulina_core.verification.claims import Finding
from krasulina_core.verification.dependence import Constants, depends_on
from krasulina_core.verification.paths import Mean, Paths
from krasulina_core.verification.probabilities import frequency
from krasulina_core.verification.setting import Setting

from .config.config import Config
from .config.restating import restate_claim
from .execution.case import Case
from .execution.engine import Engine
from .store.outcome import CaseResult
from .store.summary import CaseRecord
from .wording import SYMBOLS, number

# The particles for one mean may take so many seconds of one core, or as long as the trials did. They are as many as
# that allows, within these limits. If the fewest would take longer, they stop before the last step.
PARTICLE_SECONDS = 20
FEWEST_PARTICLES = 64
MOST_PARTICLES = 1024
# Rounding to two decimals leaves less than this share of the variance beyond k, in values of about unit size.
TINY_SHARE = 1e-4


def run_case(config: Config, case: Case, engine: Engine, *, with_particles: bool = True) -> CaseResult:
    """Simulate a case, and judge each of its claims. Unless `with_particles`, they are judged on the trials alone."""
    paths = engine.simulate(case)
    if with_particles:
        paths = _with_particles(case, paths, engine)

    findings = [claim.judge(case.setting, paths, case.changes) for claim in case.claims]
    if config.exact:
        findings = [judge_exactly(finding, case.problem, case.setting, case.steps) for finding in findings]

    record = describe(case)
    record.escape = frequency(paths.escapes, paths.trials)
    record.overflowed = paths.overflowed
    record.rounding_floor = paths.floor

    result = CaseResult(
        paths, record, findings, curves={"prediction": _prediction(case, paths)}, problem=case.problem
    )
    result.notes += _notes_on_lost_trials(case, paths)
    result.notes += _notes_on_claims_left_out(case)
    result.notes += _notes_on_rounded_data(case, findings)
    _warn_of_untested_conjectures(config, result)
    return result


def _prediction(case: Case, paths: Paths) -> Floats:
    """The predicted E Δᵗ at each logged step; NaN where there is no prediction."""
    if case.predicted_starts == 0:
        return np.full(len(paths.t), np.nan)
    problem = case.problem
    starts = draw_starts(problem.law, problem.start, problem.streams, np.arange(case.predicted_starts))
    return predictions.expected_distance(problem.law, problem.schedule, starts, paths.t)


# ---- Notes for the reader


def _notes_on_lost_trials(case: Case, paths: Paths) -> list[str]:
    """A note for each way in which trials came to have no Δ."""
    losses = [
        (paths.overflowed - paths.dependent, "overflowed"),
        (paths.dependent, "came to have linearly dependent rows"),
    ]
    return [
        f"In case {case.name}, {count:,} of {paths.trials:,} trials {what_happened}. "
        "They count as escaped, and as Δ = k in the mean of all trials."
        for count, what_happened in losses
        if count
    ]


def _notes_on_claims_left_out(case: Case) -> list[str]:
    """A note for each claim whose hypotheses are met, but which was not judged."""
    return [
        f"{claim.id} applies here, but was left out: with bound_scale, or under another rule, it is judged only if "
        f"it is named. To judge it, use experiment=trajectories judge={claim.id} on the same problem."
        for claim in case.left_out
        if claim.applies(case.setting)
    ]


def _notes_on_rounded_data(case: Case, findings: list[Finding]) -> list[str]:
    """A note if a claim needs rank k, and a data set misses that by so little that rounding is the likely cause."""
    if not isinstance(case.problem.law, DataSet):
        return []
    spectrum = case.setting.spectrum
    share = spectrum.eigenvalues[spectrum.k :].sum() / spectrum.trace
    # A user's claim may have any name for the hypothesis.
    misses_rank = any(
        not hypothesis.met and {hypothesis.left, hypothesis.right} == {spectrum.rank, spectrum.k}
        for finding in findings
        for hypothesis in finding.hypotheses
    )
    if not (misses_rank and 0 < share < TINY_SHARE):
        return []
    return [
        f"The data have rank {spectrum.rank}, but only {number(share, 2)} of their variance lies beyond the top "
        f"k = {spectrum.k} components. The likely cause is rounding, as in a file with few decimals. If so, save "
        "them with all their digits: see docs/data.md#rank."
    ]


def _warn_of_untested_conjectures(config: Config, result: CaseResult) -> None:
    """A user's claim that survived one problem may fail on another. Say so, and give the command of the search."""
    if not any(_is_untested_conjecture(finding) for finding in result.findings):
        return
    for position, finding in enumerate(result.findings):
        if _is_untested_conjecture(finding):
            note = f"{finding.note}; only this one problem was tried"
            result.findings[position] = replace(finding, note=note)
    result.notes.append(
        "Your claim was tried on one problem, and may be false on another. To look for one that breaks it:\n"
        + search_command(config)
    )


def _is_untested_conjecture(finding: Finding) -> bool:
    return not is_built_in(finding.claim) and finding.verdict in ("holds", "inconclusive")


def search_command(config: Config) -> str:
    """The command that searches for a problem on which this run's claim fails.

    It keeps the claim, the rule and a schedule of the user's own. The search varies all else.
    """
    claim = restate_claim(config, with_schedule=True)
    return config.command_with(["experiment=search", *claim.overrides], claim.objects)


# ---- The record of a case


def describe(case: Case) -> CaseRecord:
    """What is known of a case before it runs."""
    setting = case.setting
    spectrum = setting.spectrum
    law = case.problem.law
    return CaseRecord.described(
        algorithm=setting.algorithm,
        law=law_name(law),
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
        constants=_constants(setting),
        unused=_unused(case),
        trials=case.trials,
        steps=case.steps,
        method=case.method,
        leaps_from=case.problem.leaps_from,
        batch="inf" if math.isinf(setting.batch) else int(setting.batch),
        approximation=case.problem.approximation,
    )


def law_name(law: Law) -> str:
    """The name under which a law is recorded: `rows` for a data set, and `own` for a user's sampler."""
    if isinstance(law, DataSet):
        return "rows"
    for name, law_class in {**LAWS, "atoms": Atoms}.items():
        if type(law) is law_class:
            return name
    return "own"


def _constants(setting: Setting) -> dict[str, float]:
    """The constants of the theorems that this setting has, and that are finite."""
    constants = {"b": setting.b}
    if setting.schedule.is_constant:
        constants["eta"] = setting.eta
    if setting.schedule.is_inverse_time:
        constants["c"] = setting.c
        constants["t0"] = setting.t0
        constants["B"] = theorem2.noise_constant(setting, setting.c)
    return {name: value for name, value in constants.items() if math.isfinite(value)}


def _unused(case: Case) -> list[str]:
    """Those of τ, δ, B and the step sizes that neither the rule nor any verdict has a use for."""
    setting = case.setting
    applying = [claim for claim in case.claims if claim.applies(setting)]
    hypotheses = [hypothesis for claim in case.claims for hypothesis in claim.assumptions(setting)]
    # The note of a claim that does not apply names these.
    unmet = " ".join(hypothesis.name for hypothesis in hypotheses if not hypothesis.met)

    def is_read(name: Constants) -> bool:
        return any(depends_on(claim, name, setting, case.times) for claim in applying)

    used = {
        "tau": SYMBOLS["tau"] in unmet or is_read("tau"),
        "delta": SYMBOLS["delta"] in unmet or is_read("delta"),
        "B": case.applies(theorem2.THEOREM2) or case.applies(theorem2.PROPOSITION4),
        "schedule": case.problem.rule.uses_step_size or is_read("schedule"),
    }
    return [name for name, is_used in used.items() if not is_used]


# ---- Particles


class _ParticlePlan(NamedTuple):
    """What the budget allows for one mean."""

    counts: list[int]  # the numbers of particles to try, in turn
    times: Steps  # the logged steps that they reach
    repeats: int
    path_seconds: float  # the time that one particle takes to the last of those, in all repeats together

    def seconds(self, count: int) -> float:
        """The estimated time of all repeats, with so many particles."""
        stepping = count * self.path_seconds
        resampling = self.repeats * len(self.times) * cost.resampling_seconds(count)
        return stepping + resampling


class _ParticleInputs(NamedTuple):
    """What every repeat of one estimate needs."""

    problem: Problem
    mean: Mean
    times: Steps
    trials: int
    particles: int


def _with_particles(case: Case, paths: Paths, engine: Engine) -> Paths:
    """The paths, with estimates by particles of each mean that the claims cannot judge from the trials."""
    plan = _plan_particles(case, paths.t)
    for count in plan.counts:
        # The claims are asked anew for each count. They ask no more for a mean that fewer particles have settled.
        for mean in _needed_means(case, paths):
            name = f"{case.name}_{count}_particles_{mean.kind}_{mean.starts}_{mean.metric.name}"
            inputs = _ParticleInputs(case.problem, mean, plan.times, trials=case.trials, particles=count)
            seconds = plan.seconds(count)
            engine.expect(seconds)

            estimates = np.full((plan.repeats, len(paths.t)), np.nan)
            estimates[:, : len(plan.times)] = engine.map(
                name, _estimate_once, inputs, range(plan.repeats), seconds
            )
            paths = replace(paths, particles={**paths.particles, mean: estimates})
    return paths


def _plan_particles(case: Case, logged_times: Steps) -> _ParticlePlan:
    """Spend the budget by the cost model and never by a timing, so that the seed alone fixes the result."""
    repeats = particles.repeats_for(case.problem, case.trials)
    path_seconds = repeats * cost.particle_seconds_until(case.problem, logged_times)
    budget = max(PARTICLE_SECONDS, case.budget_seconds)

    affordable = budget / path_seconds[-1]
    most = int(np.clip(affordable, FEWEST_PARTICLES, MOST_PARTICLES))
    within_budget = most * path_seconds <= budget
    # A quarter of the particles go first, and are enough where they leave no doubt.
    quarter = most // 4
    counts = [quarter, most] if quarter >= FEWEST_PARTICLES else [most]
    return _ParticlePlan(counts, logged_times[within_budget], repeats, float(path_seconds[within_budget][-1]))


def _needed_means(case: Case, paths: Paths) -> list[Mean]:
    """The means for which the claims ask for particles, each once.

    If any is a mean of Δ, the plain E Δ is estimated too, since trajectories.csv shows it.
    """
    means = []
    for claim in case.claims:
        mean = claim.mean_needing_particles(case.setting, paths, case.changes)
        if mean and mean not in means:
            means.append(mean)

    asks_for_distance = any(mean.metric is DISTANCE for mean in means)
    has_plain_distance = any(mean.is_plain_distance for mean in (*means, *paths.particles))
    if asks_for_distance and not has_plain_distance:
        means.append(Mean(starts="given" if case.setting.random_start else "unstated"))
    return means


def _estimate_once(inputs: _ParticleInputs, repeat: int) -> list[float]:
    """A worker's task: one repeat."""
    with np.errstate(all="ignore"):
        estimates = particles.estimate_once(
            inputs.problem, inputs.mean, inputs.times, inputs.trials, inputs.particles, repeat
        )
    return list(estimates.tolist())
