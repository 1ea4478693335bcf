"""Ordinary runs of the problems that a search has found.

Each run is made from the very keys of the command that is printed for it. So a user who types that command gets
the same verdict, and a fault in the search's own short simulations cannot make a claim `violated`.

Where every path can be followed, that decides. Otherwise two runs on fresh seeds must both say `violated`. They take
single steps if those can be afforded, and else leaps. Such a pair errs with a chance of at most 1e-6, and a search
makes under 100 pairs, so the chance of a false alarm is under 1e-3 a claim.
"""

import itertools
from dataclasses import dataclass
from typing import NamedTuple

from krasulina_core import cost
from krasulina_core.search.candidates import Candidate
from krasulina_core.search.plans import Planner
from krasulina_core.search.question import Question
from krasulina_core.search.reports import Tested
from krasulina_core.simulation.advance import LOGGED_PER_SCALE, logged_times_of
from krasulina_core.simulation.particles import REPEATS
from krasulina_core.simulation.problem import Problem
from krasulina_core.simulation.streams import Streams
from krasulina_core.verification.claims import Finding

from ..config.claim_options import KEYS
from ..config.compose import compose
from ..config.config import Config
from ..config.data import build_law
from ..config.overrides import key_of
from ..config.restating import Restated, restate_claim
from ..execution.engine import Engine
from ..judging import MOST_PARTICLES, run_case
from ..planning import plan_case
from ..store.outcome import CaseResult
from .description import keys_of

# A suspect is run with these numbers of trials in turn, as far as the time allows.
TRIALS = (1024, 8192, 65536, 262144)
FEWEST_TRIALS = 64
# Its first run may take so many seconds of the cost model. A later one may take so many times as long, until all
# runs together have taken so many times as long.
RUN_SECONDS = 3
LONGER_RUN = 5
ALL_RUNS = 20
# A run of more trials than this logs few steps, so that it fits in memory.
MOST_FULLY_LOGGED = 16384
FEW_LOGGED = 8
# The words that Hydra reads as something other than text.
HYDRA_CONSTANTS = ("null", "true", "false", "inf", "nan")


class Size(NamedTuple):
    """How a problem is run."""

    trials: int
    leaps: bool
    seconds: float


@dataclass(frozen=True)
class Run:
    """An ordinary run of one problem, in which the one claim was judged."""

    candidate: Candidate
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
        self._planner = Planner(question)
        self._seconds_taken = 0.0

    def confirm(self, suspect: Tested) -> Run:
        """Try to show that the claim fails: over every path, or with more and more trials. Returns the last run."""
        candidate = suspect.candidate.but(steps=suspect.deciding_step)
        size = self._size(candidate, TRIALS[0], RUN_SECONDS)
        enumerable = self._question.enumerable_steps(self._problem_for_costs(candidate), RUN_SECONDS)
        if candidate.steps <= enumerable:
            return self._run(candidate, size, exact=True)

        run = self._twice_if_violated(candidate, size)
        for trials in TRIALS:
            has_time = self._seconds_taken < ALL_RUNS * RUN_SECONDS
            larger = self._size(candidate, trials, LONGER_RUN * RUN_SECONDS if has_time else RUN_SECONDS)
            if larger.trials > size.trials and not run.violated:
                size = larger
                run = self._twice_if_violated(candidate, size)
        return run

    def illustrate(self, closest: Tested) -> Run:
        """A quick run for the figure: somewhat beyond the step at which the claim came closest, or to the end."""
        if closest.constant:
            return self._measure_constant(closest, closest.constant.step)
        steps = max(2 * closest.closest_step + 20, closest.end if closest.noisy_and_ran_to_end else 0)
        # It ends where the test did, unless that was enumerated, and so short only because its paths multiply.
        if not closest.exact:
            steps = max(1, min(steps, closest.last_step))
        candidate = closest.candidate.but(steps=self._question.only_step(closest.candidate) or steps)
        # A small chance takes more trials to resolve than a mean.
        trials = TRIALS[1] if self._question.claim.bounds_a_probability else TRIALS[0]
        size = self._size(candidate, trials, RUN_SECONDS / 4)
        particle_seconds = size.seconds / size.trials - cost.TRIAL_SECONDS
        particles_are_quick = REPEATS * MOST_PARTICLES * particle_seconds <= RUN_SECONDS
        return self._twice_if_violated(candidate, size, with_particles=particles_are_quick)

    def _measure_constant(self, worst: Tested, step: int) -> Run:
        """A run whose least constant is reported. Its samples are fresh, so choosing the problem did not bias it."""
        steps = worst.candidate.steps if worst.exact else min(worst.candidate.steps, 10 * step + 20)
        candidate = worst.candidate.but(steps=steps)
        size = self._size(candidate, TRIALS[1], RUN_SECONDS)
        if worst.exact:
            return self._run(candidate, size, exact=True)
        return self._twice_if_violated(candidate, size)

    def command(self, candidate: Candidate) -> str:
        """The command that runs a problem and judges the claim on it."""
        stated = self._stated(candidate)
        return self._config.command_with(stated.overrides, stated.objects)

    # ---- Making a run

    def _twice_if_violated(self, candidate: Candidate, size: Size, *, with_particles: bool = True) -> Run:
        first = self._run(candidate, size, with_particles=with_particles)
        return self._run(candidate, size) if first.violated else first

    def _run(
        self, candidate: Candidate, size: Size, *, exact: bool = False, with_particles: bool = True
    ) -> Run:
        number = next(self._run_numbers)
        stated = self._stated(candidate)
        keys = [*stated.overrides, f"trials={size.trials}"]
        if size.leaps:
            keys.append("method=leaps")
        if _logged(size.trials) != LOGGED_PER_SCALE:
            keys.append(f"logged={_logged(size.trials)}")
        keys.append("exact=true" if exact else f"seed={self._config.seed + number}")
        config = compose(keys, self._config.config_dir, stated.objects)
        # Version 0.2.0 made other runs, and its checkpoints of them have another name.
        name = f"{self._question.claim.id}_check_{number}"
        case = plan_case(config, build_law(config), name, with_users_claims=True)

        self._seconds_taken += size.seconds
        self._engine.expect(case.seconds)
        result = run_case(config, case, self._engine, with_particles=with_particles)
        return Run(candidate, config.command, result)

    def _stated(self, candidate: Candidate) -> Restated:
        """The claim and the problem, without the size of the run."""
        # A run takes what the claim brings only if no key chooses otherwise.
        brought = [KEYS[name] for name in self._question.claim.brings]
        claim = restate_claim(self._config, with_schedule=not candidate.schedule.is_built_in, but_not=brought)
        overrides = [
            "experiment=trajectories",
            *claim.overrides,
            f"judge={_as_text(self._question.claim.id)}",
            *keys_of(candidate, self._question),
        ]
        # The problem's own values of a schedule's parameters take the place of those that the search began with.
        last_for_each_key = {key_of(override): override for override in overrides}
        return Restated(list(last_for_each_key.values()), claim.objects)

    # ---- What a run costs

    def _problem_for_costs(self, candidate: Candidate) -> Problem:
        """The candidate as the cost model takes it. It is never simulated, so any streams will do."""
        return self._question.problem_of(candidate, Streams(0))

    def _size(self, candidate: Candidate, trials: int, seconds: float) -> Size:
        """A run of so many trials, halved until it fits in the time. It leaps only if single steps would not fit."""
        sizes = self._sizes(candidate, trials)
        for size in sizes:
            if size.seconds <= seconds:
                return size
        if trials <= FEWEST_TRIALS:
            return min(sizes, key=lambda size: size.seconds)
        return self._size(candidate, trials // 2, seconds)

    def _sizes(self, candidate: Candidate, trials: int) -> list[Size]:
        """A run of so many trials by single steps, and then by leaps if they apply."""
        planner, logged = self._planner, _logged(trials)
        problem = self._problem_for_costs(candidate)
        plans = [planner.by_single_steps(problem, logged_times_of(problem, candidate.steps, logged))]
        leaping = planner.with_leaps(problem, candidate.steps)
        if leaping is not None:
            plans.append(planner.by_leaps(leaping, logged_times_of(leaping, candidate.steps, logged)))
        besides = cost.TRIAL_SECONDS + (cost.GAUSSIAN_START_SECONDS if candidate.random_start else 0.0)
        return [Size(trials, plan.problem.leaps, plan.seconds(trials) + trials * besides) for plan in plans]


def _logged(trials: int) -> int:
    """The value of the key `logged`."""
    return LOGGED_PER_SCALE if trials <= MOST_FULLY_LOGGED else FEW_LOGGED


def _as_text(claim_id: str) -> str:
    """In quotes if Hydra would read it as something other than text, as it would 3 or null."""
    is_plain_word = claim_id.isidentifier() and claim_id.lower() not in HYDRA_CONSTANTS
    return claim_id if is_plain_word else repr(claim_id)
