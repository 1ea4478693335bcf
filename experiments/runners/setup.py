"""From a config to cases."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from krasulina_core.algorithms.rule import Rule
from krasulina_core.data.laws import Law
from krasulina_core.data.starts import BasinStart, Start
from krasulina_core.schedules import Schedule
from krasulina_core.simulation.advance import logged_times
from krasulina_core.simulation.problem import Problem, draw_starts, eigenbasis_distances
from krasulina_core.simulation.streams import Streams
from krasulina_core.theory.claims import Hypothesis, MeanBound, TrajectoryClaim
from krasulina_core.theory.setting import Conditions, Setting

from ..config import plugins
from ..config.algorithm import build_rule
from ..config.claims import users_claims
from ..config.config import Config
from ..config.schedule import build_schedule
from ..config.section import LARGEST_COUNT
from ..config.start import build_start
from ..execution.probe import probe
from ..execution.simulation import Simulation, require_memory
from .case import Case
from .horizons import steps_needed

DEFAULT_STEPS = 10_000


@dataclass(frozen=True, eq=False)
class Setup:
    """All of a case but its step sizes and its length."""

    config: Config
    law: Law
    start: Start
    conditions: Conditions
    rule: Rule
    algorithm: str
    streams: Streams
    rotated: bool

    @classmethod
    def of(cls, config: Config, law: Law, *, purpose: str = "", rotated: bool = False) -> "Setup":
        """Setups with different `purpose`s draw independent samples."""
        spectrum, streams = law.spectrum, Streams(config.seed).child(purpose)
        start = build_start(config, spectrum)
        require_memory(config.trials, start.rows, min(spectrum.d, spectrum.rank + start.rows), config.steps)
        if isinstance(start, BasinStart):
            distances = np.array([start.distance])
        else:
            distances = eigenbasis_distances(
                draw_starts(law, start, streams, np.arange(config.trials)), spectrum.k
            )
        extremes = float(distances.max()), float(distances.min())
        conditions = Conditions(spectrum, law.b, start.rows, config.tau, config.delta, *extremes)
        return cls(
            config, law, start, conditions, build_rule(config, law), config.algorithm, streams, rotated
        )

    @property
    def schedule(self) -> Schedule:
        """The one that the config asks for."""
        return build_schedule(self.config, self.conditions, self.start)

    def problem(self, schedule: Schedule) -> Problem:
        return Problem(self.law, self.start, schedule, self.config.tau, self.streams, self.rule, self.rotated)

    def case(
        self,
        name: str,
        schedule: Schedule,
        claims: Sequence[TrajectoryClaim] = (),
        *,
        conjectures: bool = False,
    ) -> Case:
        """`claims` are about Algorithm 1. With `conjectures`, the user's own bounds join them."""
        config, problem = self.config, self.problem(schedule)
        setting = self.conditions.with_schedule(schedule)
        judged = [(claim, list(claim.hypotheses(setting))) for claim in claims]
        needs = (
            steps_needed(claim.id, self.law, setting) for claim, needs in judged if all(h.met for h in needs)
        )
        steps = config.steps or next(filter(None, needs), DEFAULT_STEPS)
        require_memory(config.trials, self.start.rows, problem.dim, steps)

        if not (problem.rule.is_algorithm_1 or config.judge_any_algorithm):
            for _, hypotheses in judged:
                hypotheses.append(
                    Hypothesis.that("Algorithm 1 as the rule, or judge_any_algorithm=true", False)
                )
        if conjectures:
            judged += self._conjectures(setting, claims)

        simulation = Simulation(name, problem, config.trials, steps, config.judge_from, self._probe(problem))
        case = Case(simulation, setting, self.algorithm, tuple(judged))
        # A mistake in a user's bound should come out now, not after the run.
        for claim, _ in case.claims:
            if isinstance(claim, MeanBound):
                case.bound(claim, logged_times(min(steps, LARGEST_COUNT)))
        return case

    def _conjectures(
        self, setting: Setting, taken: Sequence[TrajectoryClaim]
    ) -> Iterator[tuple[TrajectoryClaim, list[Hypothesis]]]:
        """The user's own claims, each with its hypotheses."""
        for claim in users_claims(self.config, MeanBound, taken=taken):
            with plugins.users_code(f"the hypotheses of the claim {claim.id}"):
                needs = [
                    replace(h, left=float(h.left), right=float(h.right)) for h in claim.hypotheses(setting)
                ]
            yield claim, needs

    def _probe(self, problem: Problem) -> float | None:
        """The measured cost of a step, where a user's code takes it."""
        if not (plugins.is_plugin(self.config, "algorithm") or plugins.is_plugin(self.config, "data")):
            return None
        with plugins.users_code(f"algorithm={self.algorithm} on these data"):
            return probe(problem)
