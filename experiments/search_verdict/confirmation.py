"""Ordinary runs of the problems that a search has found.

Each run is made from the very keys of the command that is printed for it. So a user who types that command gets
the same verdict, and a fault in the search's own short simulations cannot make a claim `violated`.
"""

import itertools
import math
from dataclasses import dataclass

from krasulina_core import cost
from krasulina_core.search.candidates import Candidate, Question
from krasulina_core.search.reports import Tested
from krasulina_core.simulation.advance import LOGGED_PER_SCALE
from krasulina_core.simulation.particles import REPEATS
from krasulina_core.simulation.problem import Problem
from krasulina_core.simulation.streams import Streams
from krasulina_core.verification.claims import Finding

from ..config.compose import compose
from ..config.config import Config
from ..config.data import build_law
from ..config.overrides import key_of
from ..config.restating import claim_keys
from ..execution.engine import Engine
from ..judging import MOST_PARTICLES, run_case
from ..planning import plan_case
from ..store.outcome import CaseResult
from .description import keys_of

# The trials of one run may take so many seconds of the cost model, and log so many values.
RUN_SECONDS = 3
MOST_LOGGED = 2**23
# A suspect is run with these numbers of trials in turn, as far as those limits allow.
TRIALS = (1024, 8192, 65536)
FEWEST_TRIALS = 64


@dataclass(frozen=True)
class Run:
    """An ordinary run of one problem, in which the one claim was judged."""

    problem: Candidate
    command: str
    result: CaseResult

    @property
    def finding(self) -> Finding:
        return self.result.findings[0]

    @property
    def violated(self) -> bool:
        return self.finding.verdict == "violated"


class ConfirmingRuns:
    """Makes the runs for one claim. No two of them share a seed, and none shares its samples with the search.

    A run that is returned as violated is exact, or is the second of two that both were. One run raises a false
    alarm with a chance of at most 1e-3, and so a pair with 1e-6.
    """

    def __init__(self, config: Config, question: Question, engine: Engine) -> None:
        self._config = config
        self._question = question
        self._engine = engine
        self._run_numbers = itertools.count(1)

    def confirm(self, suspect: Tested) -> Run:
        """Try to show that the claim fails: over every path, or with more and more trials. Returns the last run."""
        problem = suspect.candidate.but(steps=suspect.deciding_step)
        trial_counts = self._trial_counts(problem, RUN_SECONDS)
        if problem.steps <= self._question.enumerable_steps(self._for_costs(problem), RUN_SECONDS):
            return self._run(problem, trial_counts[0], exact=True)
        for trials in trial_counts:
            run = self._twice_if_violated(problem, trials)
            if run.violated:
                break
        return run

    def illustrate(self, closest: Tested) -> Run:
        """A quick run for the figure, to the step at which the claim came closest and somewhat beyond."""
        steps = min(closest.last_step, 2 * closest.deciding_step + 20)
        problem = closest.candidate.but(steps=max(1, steps))
        trials = self._trial_counts(problem, RUN_SECONDS / 4)[0]
        particles_are_quick = REPEATS * MOST_PARTICLES * self._trial_seconds(problem) <= RUN_SECONDS
        return self._twice_if_violated(problem, trials, with_particles=particles_are_quick)

    def command(self, problem: Candidate) -> str:
        """The command that runs a problem and judges the claim on it."""
        return self._config.command_with(self._keys(problem))

    # ---- Making a run

    def _twice_if_violated(self, problem: Candidate, trials: int, *, with_particles: bool = True) -> Run:
        first = self._run(problem, trials, with_particles=with_particles)
        return self._run(problem, trials) if first.violated else first

    def _run(
        self, problem: Candidate, trials: int, *, exact: bool = False, with_particles: bool = True
    ) -> Run:
        number = next(self._run_numbers)
        sampling = "exact=true" if exact else f"seed={self._config.seed + number}"
        config = compose([*self._keys(problem), f"trials={trials}", sampling], self._config.config_dir)
        name = f"{self._question.claim.id}_run_{number}"
        case = plan_case(config, build_law(config), name, conjectures=True)

        self._engine.expect(case.seconds)
        result = run_case(config, case, self._engine, with_particles=with_particles)
        return Run(problem, config.command, result)

    def _keys(self, problem: Candidate) -> list[str]:
        overrides = [
            "experiment=trajectories",
            *claim_keys(self._config, with_schedule=not problem.schedule.is_built_in),
            f"judge={_as_text(self._question.claim.id)}",
            *keys_of(problem),
        ]
        # The problem's own values of a schedule's parameters take the place of those that the search began with.
        last_for_each_key = {key_of(override): override for override in overrides}
        return list(last_for_each_key.values())

    # ---- What a run costs

    def _for_costs(self, problem: Candidate) -> Problem:
        """The problem as the cost model takes it. It is never simulated, so any streams will do."""
        return self._question.problem_of(problem, Streams(0))

    def _trial_seconds(self, problem: Candidate) -> float:
        """The time of one trial of an ordinary run."""
        modelled = self._for_costs(problem)
        stepping = problem.steps * cost.search_step_seconds(modelled)
        logging = _logged_steps(problem) * cost.measure_seconds(modelled, self._question.claim.measured_in)
        starting = cost.GAUSSIAN_START_SECONDS if problem.random_start else 0.0
        return stepping + logging + starting

    def _trial_counts(self, problem: Candidate, seconds: float) -> list[int]:
        """The numbers of trials to try, rising: those of TRIALS, cut down to a power of two that fits the limits."""
        fitting = min(seconds / self._trial_seconds(problem), MOST_LOGGED / _logged_steps(problem))
        most = 2 ** int(math.log2(max(FEWEST_TRIALS, fitting)))
        return sorted({min(trials, most) for trials in TRIALS})


def _logged_steps(problem: Candidate) -> int:
    return min(problem.steps + 1, 2 * LOGGED_PER_SCALE)


def _as_text(claim_id: str) -> str:
    """In quotes if Hydra would read it as something other than text, as it would 3 or null."""
    is_plain_word = claim_id.isidentifier() and claim_id.lower() not in (
        "null",
        "true",
        "false",
        "inf",
        "nan",
    )
    return claim_id if is_plain_word else repr(claim_id)
