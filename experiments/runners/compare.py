"""Several rules from the same starts on the same samples, each at the best step of one shared grid."""

from dataclasses import replace
from typing import Annotated

import numpy as np
from pydantic import Field

from krasulina_core.data.dataset import DataSet
from krasulina_core.schedules import Constant, InverseTime, Schedule
from krasulina_core.theory import predictions
from krasulina_core.verification.paths import Paths

from ..config.algorithm import RULES, build_rule, rule_name
from ..config.config import Config
from ..config.data import build_law
from ..config.keys import AnyNumberOf, Count, Keys, Positive, Several, Text, choice
from ..execution.case import Case
from ..execution.engine import Engine
from ..experiment import Experiment
from ..judging import run_case
from ..planning import plan_case
from ..store.outcome import Outcome
from ..store.summary import Json
from ..wording import number

DEFAULT_RULES = ("krasulina", "oja", "grouse", "implicit_krasulina", "batch_pca")
# Rules that orthonormalise meet rounding near 1e-30. Under this, all count as having arrived.
ARRIVED = 1e-24


class CompareKeys(Keys):
    algorithms: Several[Text] | None
    sizes: Several[Annotated[Positive, Field(le=1e12)]]
    t0s: AnyNumberOf[Annotated[Positive, Field(le=1e12)]] | None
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
        self._grid: list[Schedule] = [*map(Constant, sizes), *decaying]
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
        scores = {}
        for untuned in self.cases:
            name, case = untuned.name, untuned
            if tried := [_score(engine.simulate(each)) for each in self._tunings(untuned)]:
                best = tried.index(min(tried))
                case = untuned.with_schedule(self._grid[best])
                outcome.details["tuning"][name] = self._tuning_record(tried)
                if best in self._edges:
                    outcome.notes.append(f"The best step for {name} is at an end of compare.sizes.")
            result = outcome.cases[name] = run_case(self.config, case, engine)
            scores[name] = _score(result.paths)
            if not tried:
                del result.record.constants["eta"]
        ranking = (f"{name} {_standing(scores[name])}" for name in sorted(scores, key=scores.__getitem__))
        outcome.notes.insert(0, f"Mean Δ at the last step, best first: {', '.join(ranking)}.")
        return outcome

    def _tuning_record(self, scores: list[tuple[float, float]]) -> list[Json]:
        return [
            {**step.parameters, "last_mean": last} for step, (last, _) in zip(self._grid, scores, strict=True)
        ]


def _score(paths: Paths) -> tuple[float, float]:
    """The mean Δ at the last step; among those that arrive, the step at which they do."""
    mean = np.maximum(paths.overall.mean, ARRIVED)
    return float(mean[-1]), float(paths.t[mean > ARRIVED].max(initial=0))


def _standing(score: tuple[float, float]) -> str:
    last, step = score
    return number(last) if last > ARRIVED else f"under {number(ARRIVED)} after step {number(step)}"
