"""From a case's paths to its verdicts, bounds and prediction."""

from dataclasses import asdict, replace

import numpy as np

from krasulina_core.arrays import Floats
from krasulina_core.simulation.problem import draw_starts
from krasulina_core.theory import predictions
from krasulina_core.theory.claims import MeanBound
from krasulina_core.theory.setting import basin_radius
from krasulina_core.verification.findings import Finding, not_applicable
from krasulina_core.verification.means import judge_mean
from krasulina_core.verification.paths import Paths
from krasulina_core.verification.probabilities import frequency, judge_probability
from krasulina_core.verification.rates import Fit

from ..config.config import Config
from ..store.outcome import CaseResult, Outcome, Record
from .case import Case

# The prediction is averaged over this many of the random starts, or as many as fit in so many numbers.
PREDICTED_STARTS, PREDICTED_ENTRIES = 256, 2**17


def enter_case(outcome: Outcome, config: Config, case: Case, paths: Paths) -> None:
    """Add a finished case, and the verdicts on it, to the outcome."""
    curves = {"prediction": _prediction(case, paths)}
    for claim, hypotheses in case.claims:
        finding = not_applicable(claim, hypotheses)
        if isinstance(claim, MeanBound):
            bound = curves[f"bound_{claim.id}"] = config.bound_scale * case.bound(claim, paths.t)
            radius = basin_radius(config.tau)
            finding = finding or _qualify(
                judge_mean(claim, hypotheses, bound, paths, radius, config.judge_from), config
            )
        elif finding is None:
            finding = judge_probability(
                claim, hypotheses, claim.bound(case.setting), paths.escapes, paths.trials
            )
        outcome.claims.append(finding.record(case.name))

    escape = frequency(paths.escapes, paths.trials)
    summary = {
        **case.record(),
        "escape": escape,
        "overflowed": paths.overflowed,
        "rounding_floor": paths.floor,
    }
    outcome.cases[case.name] = CaseResult(paths, summary, curves)
    if paths.overflowed:
        outcome.notes.append(
            f"In case {case.name}, {paths.overflowed:,} of {paths.trials:,} trials overflowed. "
            "They count as escaped, and as Δ = k in the mean of all trials."
        )


def measurement(case: str, name: str, fit: Fit, expected: float | None = None) -> Record:
    """An entry of `measurements`: a fit, and whether it agrees with what theory expects."""
    agrees = None if expected is None else fit.agrees_with(expected)
    return {"case": case, "name": name, **asdict(fit), "expected": expected, "agrees": agrees}


def _qualify(finding: Finding, config: Config) -> Finding:
    """A verdict on a changed bound must not read as one on the theorem."""
    changes = [f"the bound times {config.bound_scale:g}"] * (config.bound_scale != 1)
    changes += [f"from step {config.judge_from:,} on"] * (config.judge_from > 1)
    return replace(finding, note=f"for {', '.join(changes)}: {finding.note}") if changes else finding


def _prediction(case: Case, paths: Paths) -> Floats:
    problem = case.simulation.problem
    if not problem.rule.is_algorithm_1:
        return np.full(len(paths.t), np.nan)
    entries = problem.start.rows * (problem.law.spectrum.rank + problem.start.rows)
    count = (
        1 if problem.start.shared else min(paths.trials, PREDICTED_STARTS, 1 + PREDICTED_ENTRIES // entries)
    )
    starts = draw_starts(problem.law, problem.start, problem.streams, np.arange(count))
    return predictions.expected_distance(problem.law, problem.schedule, starts, paths.t)
