"""Several rules from the same starts on the same samples, each at the best step of one shared grid."""

from dataclasses import asdict, replace

import numpy as np

from krasulina_core.data.dataset import DataSet
from krasulina_core.schedules import Constant, InverseTime, Schedule
from krasulina_core.theory import predictions
from krasulina_core.verification.paths import Paths

from ..config.algorithm import RULES
from ..config.config import Config
from ..config.data import build_law
from ..execution.engine import Engine
from ..execution.simulation import Simulation
from ..store.outcome import Outcome, Record
from ..wording import number
from .base import Experiment
from .judging import enter_case
from .setup import Setup

DEFAULT_RULES = ("krasulina", "oja", "grouse", "implicit_krasulina", "batch_pca")
WITHOUT_A_STEP = ("grouse", "batch_pca")
# Rules that orthonormalise meet rounding near 1e-30. Under this, all count as having arrived.
ARRIVED = 1e-24


class Compare(Experiment):
    ignores = ("schedule", "claim", "bound_scale", "judge_from")

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        keys, law = config.tree.section("compare"), build_law(config)
        own = Setup.of(config, law)
        names = [*DEFAULT_RULES, *["vr_pca"] * isinstance(law, DataSet)]
        if keys.is_set("algorithms"):
            names = [each.choice("algorithms", RULES) for each in keys.entries("algorithms")]
        self._setups = {name: replace(own, rule=RULES[name](law), algorithm=name) for name in names}
        if config.algorithm != "krasulina":
            self._setups[config.algorithm] = own

        sizes = sorted(
            {each.positive("sizes", most=1e12) / law.spectrum.trace for each in keys.entries("sizes")}
        )
        t0s = [each.positive("t0s", most=1e12) for each in keys.entries("t0s")] if keys["t0s"] else []
        self._grid: list[Schedule] = [
            *map(Constant, sizes),
            *(InverseTime(s * t0, t0) for t0 in t0s for s in sizes),
        ]
        self._edges = {n for n in range(len(self._grid)) if n % len(sizes) in (0, len(sizes) - 1)}
        self._tuning_trials = keys.integer("tuning_trials", most=1024)
        self.cases = [setup.case(name, self._grid[0]) for name, setup in self._setups.items()]

    def _tunings(self, final: Simulation) -> list[Simulation]:
        streams = final.problem.streams.child("tuning")
        problems = [replace(final.problem, schedule=schedule, streams=streams) for schedule in self._grid]
        return [
            replace(final, name=f"{final.name}_tuning_{n}", problem=problem, trials=self._tuning_trials)
            for n, problem in enumerate(problems)
            if final.name not in WITHOUT_A_STEP
        ]

    @property
    def seconds(self) -> float:
        return super().seconds + sum(
            each.seconds for case in self.cases for each in self._tunings(case.simulation)
        )

    def conduct(self, engine: Engine) -> Outcome:
        law = self.cases[0].simulation.problem.law
        outcome = Outcome(details={"tuning": {}, "batch_constant": predictions.batch_constant(law)})
        scores = {}
        for untuned in self.cases:
            name, case = untuned.name, untuned
            if tried := [_score(engine.simulate(each)) for each in self._tunings(untuned.simulation)]:
                best = tried.index(min(tried))
                case = self._setups[name].case(name, self._grid[best])
                outcome.details["tuning"][name] = self._tuning_record(tried)
                if best in self._edges:
                    outcome.notes.append(f"The best step for {name} is at an end of compare.sizes.")
            enter_case(outcome, self.config, case, paths := engine.simulate(case.simulation))
            scores[name] = _score(paths)
            if not tried:
                constants = outcome.cases[name].summary["constants"]
                constants.pop("eta")
        ranking = (f"{name} {_standing(scores[name])}" for name in sorted(scores, key=scores.__getitem__))
        outcome.notes.insert(0, f"Mean Δ at the last step, best first: {', '.join(ranking)}.")
        return outcome

    def _tuning_record(self, scores: list[tuple[float, float]]) -> list[Record]:
        return [
            {**asdict(step), "last_mean": last} for step, (last, _) in zip(self._grid, scores, strict=True)
        ]


def _score(paths: Paths) -> tuple[float, float]:
    """The mean Δ at the last step; among those that arrive, the step at which they do."""
    mean = np.maximum(paths.overall.mean, ARRIVED)
    return float(mean[-1]), float(paths.t[mean > ARRIVED].max(initial=0))


def _standing(score: tuple[float, float]) -> str:
    last, step = score
    return number(last) if last > ARRIVED else f"under {number(ARRIVED)} after step {number(step)}"
