"""Several rules from the same starts on the same samples, each at the best step of one shared grid."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, replace
from functools import partial
from typing import Annotated

import numpy as np
from pydantic import Field

from krasulina_core.arrays import Floats
from krasulina_core.data.dataset import DataSet
from krasulina_core.schedules import Constant, Formula, InverseTime, Schedule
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
from ..planning import plan_case
from ..store.outcome import CaseResult, Outcome
from ..store.summary import Json, Measurement
from ..wording import number
from .experiment import Experiment

DEFAULT_RULES = ("krasulina", "oja", "grouse", "implicit_krasulina", "batch_pca")
QUANTITIES = {"distance": "last Δ", "arrival": f"steps to Δ ≤ {number(ARRIVED)}"}


class CompareKeys(Keys):
    algorithms: Several[Text] | None
    sizes: Several[Annotated[Positive, Field(le=1e12)]]
    t0s: AnyNumberOf[Annotated[Positive, Field(le=1e12)]] | None
    powers: AnyNumberOf[Annotated[Positive, Field(le=1)]] | None
    tuning_trials: Annotated[Count, Field(le=1024)]


class Compare(Experiment):
    ignores = ("schedule", "claim", "bound_scale", "judge_from")

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        keys, law = config.group("compare", CompareKeys), build_law(config)
        names = keys.algorithms or [*DEFAULT_RULES, *["vr_pca"] * isinstance(law, DataSet)]
        rules = {name: RULES[choice("compare.algorithms", name, RULES)](law) for name in names}
        if rule_name(config) != "krasulina":
            rules[rule_name(config)] = build_rule(config, law)

        sizes = sorted({size / law.spectrum.trace for size in keys.sizes})
        decaying = (InverseTime(size * t0, t0) for t0 in keys.t0s or [] for size in sizes)
        powers = (_power_law(size, power) for power in keys.powers or [] for size in sizes)
        self._grid: list[Schedule] = [*map(Constant, sizes), *decaying, *powers]
        self._edges = {n for n in range(len(self._grid)) if n % len(sizes) in (0, len(sizes) - 1)}
        self._tuning_trials = keys.tuning_trials
        self.cases = [
            plan_case(config, law, rule[0], schedule=self._grid[0], rule=rule) for rule in rules.items()
        ]

    def _tunings(self, final: Case) -> list[Case]:
        problem = replace(final.problem, streams=final.problem.streams.child("tuning"))
        tuning = replace(final, problem=problem, trials=self._tuning_trials)
        return [
            replace(tuning.with_schedule(schedule), name=f"{final.name}_tuning_{n}")
            for n, schedule in enumerate(self._grid)
            if problem.rule.uses_step_size
        ]

    @property
    def seconds(self) -> float:
        return super().seconds + sum(each.seconds for case in self.cases for each in self._tunings(case))

    def conduct(self, engine: Engine) -> Outcome:
        law = self.cases[0].problem.law
        outcome = Outcome(details={"tuning": {}, "batch_constant": predictions.batch_constant(law)})
        for case in self.cases:
            scores = [_score(engine.simulate(each)) for each in self._tunings(case)]
            # A user's rule does not say whether it uses the step, but then every step gives the same score.
            tuned = len(scores) == 1 or len(set(scores)) > 1
            best = scores.index(min(scores)) if tuned else 0
            result = run_case(self.config, case.with_schedule(self._grid[best]), engine)
            outcome.cases[case.name] = result
            if not tuned:
                del result.record.constants["eta"]
                result.record.schedule = {}
                continue
            outcome.details["tuning"][case.name] = self._tuning_record(scores)
            if best in self._edges:
                outcome.notes.append(f"The best step for {case.name} is at an end of compare.sizes.")
        _rank(outcome)
        return outcome

    def _tuning_record(self, scores: list[tuple[float, float]]) -> list[Json]:
        return [
            {**step.parameters, "last_mean": last} for step, (last, _) in zip(self._grid, scores, strict=True)
        ]


def _score(paths: Paths) -> tuple[float, float]:
    """The mean Δ at the last step; among those that arrive, the step at which they do."""
    mean = np.maximum(paths.overall.mean, ARRIVED)
    return float(mean[-1]), float(paths.t[mean > ARRIVED].max(initial=0))


def _power_law(first: float, power: float) -> Schedule:
    return Formula("power", lambda arguments: partial(_falling, **arguments), {"eta0": first, "power": power})


def _falling(t: Floats, eta0: float, power: float) -> Floats:
    return eta0 / t**power


def _rank(outcome: Outcome) -> None:
    """Add each rule's mean and median, the paired ratios, and the ranking that they support."""
    ends = {name: TrialOutcomes.of(result.paths) for name, result in outcome.cases.items()}
    places, pairs = compare(ends)
    outcome.details |= {"ranking": places, "pairs": [asdict(pair) for pair in pairs]}
    for name, result in outcome.cases.items():
        # In the order of `pairs`, a rule's first pair is with the rule that follows it.
        following = next((pair for pair in pairs if pair.first == name), None)
        result.measurements += _measurements(name, result, ends[name], following)
    if pairs:
        outcome.notes[:0] = _ranking_in_words(places, pairs, ends)


def _measurements(
    name: str, result: CaseResult, ends: TrialOutcomes, pair: Pair | None
) -> Iterator[Measurement]:
    def measured(quantity: str, words: str, *numbers: float) -> Measurement:
        last = result.record.steps
        return Measurement.of(name, quantity, words, Fit(numbers[0], numbers[1], numbers[2], last, last))

    kind, values = ("arrival", ends.arrival) if ends.mostly_arrived else ("distance", ends.distance)
    # A trial that is too rare to have been seen could move a mean anywhere, so it gets no interval.
    yield measured(f"mean_{kind}", f"mean {QUANTITIES[kind]}", float(values.mean()), np.nan, np.nan)
    yield measured(
        f"median_{kind}", f"median {QUANTITIES[kind]}", float(np.median(values)), *median_limits(values)
    )
    if pair:
        words = f"{QUANTITIES[pair.quantity]} ÷ {pair.second}'s, median of paired trials"
        yield measured("paired_ratio", words, pair.ratio, pair.low, pair.high)


def _ranking_in_words(
    places: list[list[str]], pairs: list[Pair], ends: Mapping[str, TrialOutcomes]
) -> Iterator[str]:
    if len(places) == 1:
        trials = len(ends[pairs[0].first].distance)
        yield f"No ranking: the paired intervals of {trials:,} trials do not part the rules into better and worse."
    else:
        ranking = "; ".join(f"({n}) {', '.join(place)}" for n, place in enumerate(places, 1))
        yield (
            f"Best first, in the typical trial of this problem and at the steps chosen: {ranking}. "
            f"Rules share a place unless their paired ratio is under {AHEAD_UNDER}, with 99.9% confidence."
        )
    for pair in pairs:
        if pair.first_is_ahead and ends[pair.first].distance.mean() > ends[pair.second].distance.mean():
            yield (
                f"{pair.first} beats {pair.second} in {pair.wins:,} trials and loses in {pair.losses:,}, "
                "but its mean Δ is the larger."
            )
