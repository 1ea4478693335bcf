"""Ordinary runs of the problems that a search has found, each made from the very keys of its command."""

import itertools
import math
from dataclasses import dataclass

from krasulina_core.search.candidates import Candidate, Question
from krasulina_core.search.explorer import Explorer, Tested
from krasulina_core.simulation.advance import LOGGED_PER_SCALE
from krasulina_core.simulation.particles import REPEATS
from krasulina_core.simulation.streams import Streams
from krasulina_core.verification.claims import Finding

from ..config.compose import compose
from ..config.config import Config
from ..config.data import build_law
from ..config.overrides import key_of
from ..execution.engine import Engine
from ..judging import MOST_PARTICLES, run_case
from ..planning import plan_case
from ..store.outcome import CaseResult
from .description import keys_of

# The trials of one run may take so many seconds of the cost model, and log so many values.
RUN_SECONDS, MOST_LOGGED = 3, 2**23
FEWEST_TRIALS, TRIALS = 64, (1024, 8192, 65536)
# To draw one trial's Gaussian start.
START_SECONDS = 2e-4
# What the user gave of these goes into a problem's command.
KEPT_KEYS = ("claim", "algorithm", "bound_scale", "judge_from", "judge_any_algorithm")


@dataclass(frozen=True)
class Run:
    problem: Candidate
    command: str
    result: CaseResult

    @property
    def finding(self) -> Finding:
        return self.result.findings[0]

    @property
    def violated(self) -> bool:
        return self.finding.verdict == "violated"


class Runs:
    """For one claim. No two of them share a seed, and none shares its samples with the search."""

    def __init__(self, config: Config, question: Question, engine: Engine) -> None:
        self._config, self._question, self._engine = config, question, engine
        self._explorer, self._count = Explorer(question, Streams(config.seed)), itertools.count(1)

    def confirm(self, suspect: Tested) -> Run:
        """The last run that was made. It is `violated` only if it is exact, or the second of two that are.

        One run raises a false alarm with a chance of at most 1e-3, and so a pair with 1e-6.
        """
        problem = suspect.candidate.but(steps=suspect.at)
        sizes = self._sizes(problem, RUN_SECONDS)
        if suspect.at <= self._explorer.enumerable_steps(self._explorer.pose(problem)[0], RUN_SECONDS):
            return self._run(problem, sizes[0], exact=True)
        for trials in sizes:
            if (run := self._twice_if_violated(problem, trials)).violated:
                break
        return run

    def show(self, closest: Tested) -> Run:
        """For the figure: to the closest step and somewhat beyond, with particles only if they are quick."""
        problem = closest.candidate.but(steps=max(1, min(closest.reached, 2 * closest.at + 20)))
        quick = REPEATS * MOST_PARTICLES * self._trial_seconds(problem) <= RUN_SECONDS
        return self._twice_if_violated(problem, self._sizes(problem, RUN_SECONDS / 4)[0], quick)

    def command(self, problem: Candidate) -> str:
        return self._config.command_with(self._keys(problem))

    def _twice_if_violated(self, problem: Candidate, trials: int, with_particles: bool = True) -> Run:
        run = self._run(problem, trials, with_particles=with_particles)
        return self._run(problem, trials) if run.violated else run

    def _trial_seconds(self, problem: Candidate) -> float:
        posed = self._explorer.pose(problem)[0]
        stepping = problem.steps * self._question.step_seconds(posed)
        logging = _logged(problem) * self._explorer.measure_seconds(posed)
        return stepping + logging + START_SECONDS * (not problem.shares)

    def _sizes(self, problem: Candidate, seconds: float) -> list[int]:
        """The numbers of trials to try, rising."""
        most = max(FEWEST_TRIALS, min(seconds / self._trial_seconds(problem), MOST_LOGGED / _logged(problem)))
        return sorted({min(trials, 2 ** int(math.log2(most))) for trials in TRIALS})

    def _keys(self, problem: Candidate) -> list[str]:
        own, name = self._question.own_schedule, self._question.claim.id
        groups = [*KEPT_KEYS, *["schedule"] * bool(own and own.name == problem.schedule)]
        kept = [each for each in self._config.overrides if key_of(each).partition(".")[0] in groups]
        # Hydra would read an id such as 3 or null as something other than text.
        is_word = name.isidentifier() and name.lower() not in ("null", "true", "false", "inf", "nan")
        keys = [
            "experiment=trajectories",
            *kept,
            f"judge={name if is_word else repr(name)}",
            *keys_of(problem),
        ]
        return list({key_of(each): each for each in keys}.values())

    def _run(
        self, problem: Candidate, trials: int, *, exact: bool = False, with_particles: bool = True
    ) -> Run:
        count = next(self._count)
        sampling = "exact=true" if exact else f"seed={self._config.seed + count}"
        config = compose([*self._keys(problem), f"trials={trials}", sampling], self._config.config_dir)
        case = plan_case(
            config, build_law(config), f"{self._question.claim.id}_run_{count}", conjectures=True
        )
        self._engine.expect(case.seconds)
        return Run(
            problem, config.command, run_case(config, case, self._engine, with_particles=with_particles)
        )


def _logged(problem: Candidate) -> int:
    return min(problem.steps + 1, 2 * LOGGED_PER_SCALE)
