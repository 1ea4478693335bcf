"""Several rules from the same starts on the same samples, each at the best step of one shared grid.

Each rule that has a step size is first tuned: it runs a few trials under every schedule of the grid. Those trials
have streams of their own, so that the choice is independent of the comparison. Then all rules run on the same
trials, and are ranked by their paired ratios (see krasulina_core/verification/comparison.py).
"""

from collections.abc import Mapping
from dataclasses import asdict, replace
from functools import partial
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field

from krasulina_core.algorithms.rule import Rule
from krasulina_core.arrays import Floats
from krasulina_core.data.dataset import DataSet
from krasulina_core.data.laws import Law
from krasulina_core.schedules import Constant, Formula, InverseTime, Schedule, StepSizes
from krasulina_core.theory import predictions
from krasulina_core.verification.comparison import (
    AHEAD_UNDER,
    ARRIVED,
    Pair,
    TrialOutcomes,
    compare,
    median_limits,
)
from krasulina_core.verification.paths import Paths
from krasulina_core.verification.rates import Fit

from ..config.algorithm import RULES, build_rule, rule_name
from ..config.config import Config
from ..config.data import build_law
from ..config.keys import AnyNumberOf, Count, Keys, Positive, Several, Text, choice
from ..execution.case import Case
from ..execution.engine import Engine
from ..judging import run_case
from ..planning import NamedRule, plan_case
from ..store.outcome import Outcome
from ..store.summary import Measurement
from ..wording import number
from .experiment import Experiment

# On a data set, vr_pca joins them. On mini-batches, only those that take them are left.
DEFAULT_RULES = ("krasulina", "oja", "grouse", "implicit_krasulina", "batch_pca")
# The two quantities by which trials are compared, in words.
QUANTITIES = {"distance": "last Δ", "arrival": f"steps to Δ ≤ {number(ARRIVED)}"}


class CompareKeys(Keys):
    """The config group `compare`. The grid has ηₜ·tr Σ = size, size·t₀/(t + t₀) and size/t^power."""

    algorithms: Several[Text] | None
    sizes: Several[Annotated[Positive, Field(le=1e12)]]
    t0s: AnyNumberOf[Annotated[Positive, Field(le=1e12)]] | None
    powers: AnyNumberOf[Annotated[Positive, Field(le=1)]] | None
    tuning_trials: Annotated[Count, Field(le=1024)]


class GridPoint(NamedTuple):
    """One schedule of the grid."""

    schedule: Schedule
    is_at_an_end: bool  # whether it has the least or the largest of the sizes


class Score(NamedTuple):
    """How well a schedule did in tuning. Less is better, and the second field only breaks ties."""

    last_mean: float  # the mean Δ at the last step, or ARRIVED if it is less
    last_step_above: float  # the last logged step with a mean over ARRIVED


class Compare(Experiment):
    """One case for each rule. A case is planned with the first schedule of the grid, and run with its best."""

    ignores = ("schedule", "claim", "bound_scale", "judge_from", "method")

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        keys = config.group("compare", CompareKeys)
        self._law = build_law(config)
        rules = _rules(config, keys, self._law)
        self._grid = _grid(keys, self._law.spectrum.trace)
        self._tuning_trials = keys.tuning_trials
        first = self._grid[0].schedule
        self.cases = [
            plan_case(config, self._law, name, schedule=first, rule=NamedRule(name, rule), method="steps")
            for name, rule in rules.items()
        ]

    def _tuning_cases(self, case: Case) -> list[Case]:
        """A case for each point of the grid, or none if the rule has no step size."""
        if not case.problem.rule.uses_step_size:
            return []
        problem = replace(case.problem, streams=case.problem.streams.child("tuning"))
        tuning = replace(case, problem=problem, trials=self._tuning_trials)
        return [
            replace(tuning.with_schedule(point.schedule), name=f"{case.name}_tuning_{position}")
            for position, point in enumerate(self._grid)
        ]

    @property
    def seconds(self) -> float:
        tuning_seconds = sum(tuning.seconds for case in self.cases for tuning in self._tuning_cases(case))
        return super().seconds + tuning_seconds

    def conduct(self, engine: Engine) -> Outcome:
        outcome = Outcome(details={"tuning": {}, "batch_constant": predictions.batch_constant(self._law)})
        for case in self.cases:
            scores = [_score(engine.simulate(tuning)) for tuning in self._tuning_cases(case)]
            if _depends_on_the_step(scores):
                self._run_at_best_step(case, scores, engine, outcome)
            else:
                self._run_without_a_step(case, engine, outcome)
        _rank(outcome)
        return outcome

    def _run_at_best_step(self, case: Case, scores: list[Score], engine: Engine, outcome: Outcome) -> None:
        best = self._grid[scores.index(min(scores))]
        outcome.cases[case.name] = run_case(self.config, case.with_schedule(best.schedule), engine)
        outcome.details["tuning"][case.name] = [
            {**point.schedule.parameters, "last_mean": score.last_mean}
            for point, score in zip(self._grid, scores, strict=True)
        ]
        if best.is_at_an_end:
            outcome.notes.append(f"The best step for {case.name} is at an end of compare.sizes.")

    def _run_without_a_step(self, case: Case, engine: Engine, outcome: Outcome) -> None:
        """The rule ignores the schedule that the case was planned with, so the record shows none."""
        result = run_case(self.config, case, engine)
        del result.record.constants["eta"]
        result.record.schedule = {}
        outcome.cases[case.name] = result


def _rules(config: Config, keys: CompareKeys, law: Law) -> dict[str, Rule]:
    """The rules to compare, by name. One that the user chose with `algorithm=` joins the listed ones."""
    default_names = list(DEFAULT_RULES)
    if isinstance(law, DataSet):
        default_names.append("vr_pca")
    if config.batch not in (None, 1):
        default_names = [name for name in default_names if RULES[name](law).takes_batches]

    rules = {}
    for name in keys.algorithms or default_names:
        build = RULES[choice("compare.algorithms", name, RULES)]
        rules[name] = build(law)
    if rule_name(config) != "krasulina":
        rules[rule_name(config)] = build_rule(config, law)
    return rules


# ---- Tuning


def _grid(keys: CompareKeys, trace: float) -> list[GridPoint]:
    """Each family of schedules at each size: first the constant ones, then those of each t₀ and of each power."""
    etas = sorted({size / trace for size in keys.sizes})
    families: list[list[Schedule]] = [[Constant(eta) for eta in etas]]
    for t0 in keys.t0s or []:
        families.append([InverseTime(eta * t0, t0) for eta in etas])
    for power in keys.powers or []:
        families.append([Formula("power", _bind_power_law, {"eta0": eta, "power": power}) for eta in etas])

    ends = (0, len(etas) - 1)
    return [
        GridPoint(schedule, is_at_an_end=position in ends)
        for family in families
        for position, schedule in enumerate(family)
    ]


def _bind_power_law(arguments: Mapping[str, Any]) -> StepSizes:
    return partial(_power_law, **arguments)


def _power_law(t: Floats, eta0: float, power: float) -> Floats:
    return eta0 / t**power


def _score(paths: Paths) -> Score:
    mean = np.maximum(paths.overall.mean, ARRIVED)
    steps_above = paths.t[mean > ARRIVED]
    return Score(last_mean=float(mean[-1]), last_step_above=float(steps_above.max(initial=0)))


def _depends_on_the_step(scores: list[Score]) -> bool:
    """Whether a rule uses its step size, as far as its scores in tuning can tell.

    A built-in rule with no step has no scores. A user's rule does not say, but if it ignores the step then all its
    scores are equal. A grid of one point cannot show that.
    """
    return len(scores) == 1 or len(set(scores)) > 1


# ---- Ranking


def _rank(outcome: Outcome) -> None:
    """Add each rule's mean and median, the paired ratios, and the ranking that they support."""
    trials_by_rule = {name: TrialOutcomes.of(result.paths) for name, result in outcome.cases.items()}
    places, pairs = compare(trials_by_rule)
    outcome.details["ranking"] = places
    outcome.details["pairs"] = [asdict(pair) for pair in pairs]

    for name, result in outcome.cases.items():
        steps = result.record.steps
        result.measurements += _mean_and_median(name, trials_by_rule[name], steps)
        # `pairs` is in the order of the ranking, so a rule's first pair is with the next best rule.
        with_next_best = next((pair for pair in pairs if pair.first == name), None)
        if with_next_best is not None:
            result.measurements.append(_paired_ratio(with_next_best, steps))

    if pairs:
        ranking = _ranking_in_words(places, trials=len(trials_by_rule[pairs[0].first].distance))
        outcome.notes = [ranking, *_notes_on_larger_means(pairs, trials_by_rule), *outcome.notes]


def _mean_and_median(name: str, trials: TrialOutcomes, steps: int) -> list[Measurement]:
    """The mean and median of a rule's steps to arrive if most trials did, and otherwise of its last Δ."""
    if trials.mostly_arrived:
        quantity = "arrival"
        values = trials.arrival
    else:
        quantity = "distance"
        values = trials.distance
    # A trial that is too rare to have been seen could move a mean anywhere, so the mean gets no interval.
    mean = Fit(float(values.mean()), low=np.nan, high=np.nan, first=steps, last=steps)
    low, high = median_limits(values)
    median = Fit(float(np.median(values)), low, high, first=steps, last=steps)
    return [
        Measurement.of(name, f"mean_{quantity}", f"mean {QUANTITIES[quantity]}", mean),
        Measurement.of(name, f"median_{quantity}", f"median {QUANTITIES[quantity]}", median),
    ]


def _paired_ratio(pair: Pair, steps: int) -> Measurement:
    words = f"{QUANTITIES[pair.quantity]} ÷ {pair.second}'s, median of paired trials"
    ratio = Fit(pair.ratio, pair.low, pair.high, first=steps, last=steps)
    return Measurement.of(pair.first, "paired_ratio", words, ratio)


def _ranking_in_words(places: list[list[str]], trials: int) -> str:
    if len(places) == 1:
        return f"No ranking: the paired intervals of {trials:,} trials do not part the rules into better and worse."
    ranking = "; ".join(f"({place}) {', '.join(names)}" for place, names in enumerate(places, start=1))
    return (
        f"Best first, in the typical trial of this problem and at the steps chosen: {ranking}. "
        f"Rules share a place unless their paired ratio is under {AHEAD_UNDER}, with 99.9% confidence."
    )


def _notes_on_larger_means(pairs: list[Pair], trials_by_rule: Mapping[str, TrialOutcomes]) -> list[str]:
    """A note for each rule that is ahead of another in the typical trial, but behind it in the mean."""
    means = {name: trials.distance.mean() for name, trials in trials_by_rule.items()}
    return [
        f"{pair.first} beats {pair.second} in {pair.wins:,} trials and loses in {pair.losses:,}, "
        "but its mean Δ is the larger."
        for pair in pairs
        if pair.first_is_ahead and means[pair.first] > means[pair.second]
    ]
