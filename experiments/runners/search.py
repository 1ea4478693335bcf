"""For each claim, a search for a problem that meets its hypotheses and breaks it. docs/search.md has the method."""

import itertools
import math
from collections import Counter
from dataclasses import asdict, dataclass, replace
from statistics import median_low
from typing import Annotated

import numpy as np
from pydantic import Field

from krasulina_core.errors import InputError
from krasulina_core.search import rounds
from krasulina_core.search.candidates import Candidate, OwnSchedule, Question
from krasulina_core.search.explorer import UNEVALUATED, Explorer, Report, RunFailed, Tested
from krasulina_core.simulation.advance import LOGGED_PER_SCALE
from krasulina_core.simulation.particles import REPEATS
from krasulina_core.simulation.problem import Problem
from krasulina_core.simulation.streams import Streams
from krasulina_core.theory.registry import BUILT_IN
from krasulina_core.verification.claims import Changes, Finding, Verdict
from krasulina_core.verification.setting import ALGORITHM_1

from ..config import plugins
from ..config.algorithm import build_rule, rule_name
from ..config.checked_rule import CheckedCompiledRule
from ..config.claims import users_bounds
from ..config.compose import compose
from ..config.config import Config
from ..config.data import build_law
from ..config.keys import Count, Keys, Several, Text, choice
from ..config.overrides import key_of
from ..config.schedule import users_schedules
from ..execution import cost
from ..execution.engine import Engine
from ..experiment import Experiment
from ..judging import MOST_PARTICLES, PYTHON_SLOWDOWN, run_case
from ..planning import plan_case
from ..stating import in_words, keys_of
from ..store.outcome import CaseResult, Outcome
from ..store.summary import ClaimRecord, Json
from ..wording import number

# In the cost model's seconds of one core: the default budget of a claim, and the least for an ordinary problem.
CLAIM_SECONDS, PROBLEM_SECONDS = 18, 0.012
# Drawing a problem, meeting its hypotheses and reading its margin take about as long again as its trials.
OVERHEAD_SECONDS = 0.01
# A slow rule gets fewer problems, so that each still has so many steps of single trials.
FEWEST_STEPS = 1200
COMPILED_SPEEDUP = 25
# A run that confirms a failure may take so long, and log so many values.
RUN_SECONDS, MOST_LOGGED = 3, 2**23
FEWEST_TRIALS, TRIALS = 64, (1024, 8192, 65536)
# To draw one trial's Gaussian start.
START_SECONDS = 2e-4
# Fewer problems than this are too few for `holds`.
FEWEST_PROBLEMS = 10
# The slacks are counted in bins between these edges, for the figure.
SLACK_EDGES = 10 ** np.arange(-2, 4.1, 0.2)
# What the user gave of these goes into the command that runs a problem.
KEPT_KEYS = ("claim", "algorithm", "bound_scale", "judge_from", "judge_any_algorithm")


class SearchKeys(Keys):
    claims: Several[Text] | None
    problems: Annotated[Count, Field(le=10**6)] | None


class Search(Experiment):
    """With `claim=`, only the user's claims are searched, unless `search.claims` names others."""

    ignores = ("data", "init", "trials", "steps", "tau", "delta", "metrics")

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        keys = config.group("search", SearchKeys)
        own = users_bounds(config, taken=[BUILT_IN[name] for name in keys.claims or () if name in BUILT_IN])
        on_means = [name for name, claim in BUILT_IN.items() if claim.shape == "mean"]
        names = dict.fromkeys(
            choice("search.claims", each, BUILT_IN) for each in keys.claims or ([] if own else on_means)
        )
        built_in = [
            replace(BUILT_IN[name], algorithms=()) if config.judge_any_algorithm else BUILT_IN[name]
            for name in names
        ]

        if rule_name(config) == "vr_pca":
            raise InputError("algorithm=vr_pca needs a data set, and experiment=search makes laws of its own")
        rule, schedule = build_rule(config, Candidate().data), None
        if plugins.is_plugin(config, "schedule"):
            schedule = OwnSchedule(
                config.options["schedule"], users_schedules(config), plugins.arguments_of(config, "schedule")
            )
            schedule.make(**schedule.parameters)
        changes, self._questions = Changes(config.bound_scale, config.judge_from), []
        for claim in (*built_in, *own):
            question = Question(
                claim, rule, rule_name(config), changes, _step_seconds, PROBLEM_SECONDS, schedule
            )
            simplest, _, _ = Explorer(question, Streams(0)).pose(Candidate())
            seconds = max(PROBLEM_SECONDS, FEWEST_STEPS * _step_seconds(simplest))
            self._questions.append(replace(question, problem_seconds=seconds))
        self._problems = keys.problems or round(CLAIM_SECONDS / seconds)

    @property
    def seconds(self) -> float:
        return self._problems * sum(each.problem_seconds + OVERHEAD_SECONDS for each in self._questions)

    def conduct(self, engine: Engine) -> Outcome:
        outcome = Outcome()
        for question in self._questions:
            _Inquiry(self.config, question, self._problems, engine).conclude(outcome)
        return outcome


def _step_seconds(problem: Problem) -> float:
    """The cost model takes any rule of a user's for one in Python. Other runs time it, which a search must not."""
    if isinstance(problem.rule, CheckedCompiledRule):
        return cost.step_seconds(problem) / COMPILED_SPEEDUP
    return cost.step_seconds(problem) * (PYTHON_SLOWDOWN if cost.holds_the_gil(problem) else 1)


@dataclass(frozen=True)
class _Run:
    """An ordinary run of one problem, as `command` makes it."""

    problem: Candidate
    command: str
    result: CaseResult

    @property
    def finding(self) -> Finding:
        return self.result.findings[0]


class _Inquiry:
    """The search for one claim, the runs that confirm what it finds, and the verdict."""

    def __init__(self, config: Config, question: Question, problems: int, engine: Engine) -> None:
        self._config, self._question, self._engine, self._id = config, question, engine, question.claim.id
        self._unspent, self._runs = (
            problems * (question.problem_seconds + OVERHEAD_SECONDS),
            itertools.count(1),
        )
        self._search = rounds.Search(
            Streams(config.seed).child(f"search {self._id}"), problems, self._perform
        )
        self._explorer = Explorer(question, Streams(config.seed))

    def conclude(self, outcome: Outcome) -> None:
        claim, question = self._question.claim, self._question
        if claim.algorithms and question.algorithm not in claim.algorithms:
            rule = (
                "Algorithm 1, or judge_any_algorithm=true"
                if claim.algorithms == ALGORITHM_1
                else f"algorithm={claim.algorithms[0]}"
            )
            finding, run = (
                Finding(claim, "not_applicable", "exact", f"needs {rule}", numbers={"command": None}),
                None,
            )
        else:
            finding, run = self._verdict()
            outcome.details.setdefault("slacks", {})[self._id] = self._slacks()
        self._engine.expect(-self._unspent)
        if run is None:
            outcome.searched.append(ClaimRecord.of(finding, "search"))
            return
        role = (
            "fails on this problem"
            if finding.verdict == "violated"
            else "came closest to failing on this problem"
        )
        outcome.notes.append(f"{self._id} {role}. {in_words(run.problem)} To run it:\n{run.command}")
        outcome.cases[self._id] = replace(run.result, findings=[finding], notes=[])

    def _perform(self, name: str, streams: Streams, tasks: list[rounds.Task]) -> list[Report]:
        seconds = sum(task.work for task in tasks) * (self._question.problem_seconds + OVERHEAD_SECONDS)
        self._engine.expect(max(0.0, seconds - self._unspent))
        self._unspent = max(0.0, self._unspent - seconds)
        shared, numbered = (self._question, streams), list(enumerate(tasks))
        try:
            reports = self._engine.map(f"{self._id}_tasks_{name}", rounds.perform, shared, numbered, seconds)
        except RunFailed as failure:
            problem, message = failure.args
            raise InputError(
                f"{message}\nThat happened on this problem: {self._command(self._keys(problem))}"
            ) from None
        return list(map(Report.restored, reports))

    def _verdict(self) -> tuple[Finding, _Run | None]:
        run: _Run | None
        doubted: tuple[Tested, _Run | None] | None = None
        for forms in self._search.suspects():
            for suspect in forms:
                run, confirmed = self._confirm(suspect)
                if confirmed:
                    return self._violated(run), run
            if not doubted and self._search.still_fails(suspect):
                doubted = suspect, run
        if doubted:
            suspect, run = doubted
            note = (
                f"on one problem it seems to fail at t = {suspect.at:,}, with a slack of {number(suspect.slack, 4)}, "
                "but the runs that were to confirm it did not. Run its command with more trials"
            )
            return self._finding("inconclusive", note, run, suspect.slack), run

        report = self._everything()
        closest = min(self._search.finalists, key=lambda each: (each.slack, each.scores[0]), default=None)
        closest = closest or next(iter(report.tested), None)
        run = self._show(closest) if closest else None
        if run and run.finding.verdict == "violated":
            run = self._run(run.problem, run.result.paths.trials)
            if run.finding.verdict == "violated":
                return self._violated(run), run
        verdict, note = self._objection(report) or ("holds", self._support(report, closest))
        return self._finding(verdict, note, run, closest.slack if closest else math.inf), run

    def _show(self, closest: Tested) -> _Run:
        """A run for the figure: to the closest step and somewhat beyond, with particles only if they are quick."""
        candidate = closest.candidate.but(steps=max(1, min(closest.reached, 2 * closest.at + 20)))
        quick = REPEATS * MOST_PARTICLES * self._trial_seconds(candidate) <= RUN_SECONDS
        return self._run(candidate, self._affordable(candidate, RUN_SECONDS / 4)[0], with_particles=quick)

    def _confirm(self, suspect: Tested) -> tuple[_Run, bool]:
        """Exactly, or by two independent runs that both find a violation.

        Each of those raises a false alarm with a chance of at most 1e-3, and so a pair with 1e-6. A search makes
        far fewer than 1,000 pairs.
        """
        candidate = suspect.candidate.but(steps=suspect.at)
        sizes = self._affordable(candidate)
        if suspect.at <= self._explorer.enumerable_steps(self._explorer.pose(candidate)[0], RUN_SECONDS):
            run = self._run(candidate, sizes[0], exact=True)
            return run, run.finding.verdict == "violated"
        for trials in sizes:
            run = self._run(candidate, trials)
            if (
                run.finding.verdict == "violated"
                and (run := self._run(candidate, trials)).finding.verdict == "violated"
            ):
                return run, True
        return run, False

    def _trial_seconds(self, candidate: Candidate) -> float:
        problem, logged = self._explorer.pose(candidate)[0], min(candidate.steps + 1, 2 * LOGGED_PER_SCALE)
        starting = START_SECONDS * (not candidate.shares)
        return (
            starting
            + candidate.steps * _step_seconds(problem)
            + logged * self._explorer.measure_seconds(problem)
        )

    def _affordable(self, candidate: Candidate, seconds: float = RUN_SECONDS) -> list[int]:
        """Numbers of trials to try, rising."""
        logged = min(candidate.steps + 1, 2 * LOGGED_PER_SCALE)
        most = max(FEWEST_TRIALS, min(seconds / self._trial_seconds(candidate), MOST_LOGGED / logged))
        return sorted({min(trials, 2 ** int(math.log2(most))) for trials in TRIALS})

    def _keys(self, candidate: Candidate) -> list[str]:
        own = self._question.own_schedule
        groups = [*KEPT_KEYS, *["schedule"] * bool(own and own.name == candidate.schedule)]
        kept = [each for each in self._config.overrides if key_of(each).partition(".")[0] in groups]
        keys = [
            "experiment=trajectories",
            *kept,
            f"judge='{self._id}'" if not self._id.isidentifier() else f"judge={self._id}",
            *keys_of(candidate),
        ]
        return list({key_of(each): each for each in keys}.values())

    def _command(self, keys: list[str]) -> str:
        return self._config.command_with(keys)

    def _run(
        self, candidate: Candidate, trials: int, *, exact: bool = False, with_particles: bool = True
    ) -> _Run:
        """From the very keys that its command has, and with a seed that no other run of this search uses."""
        count = next(self._runs)
        keys = [
            *self._keys(candidate),
            f"trials={trials}",
            "exact=true" if exact else f"seed={self._config.seed + count}",
        ]
        config = compose(keys, self._config.config_dir)
        case = plan_case(config, build_law(config), f"{self._id}_run_{count}", conjectures=True)
        self._engine.expect(case.seconds)
        return _Run(
            candidate,
            self._command(keys),
            run_case(config, case, self._engine, with_particles=with_particles),
        )

    def _everything(self) -> Report:
        report = Report()
        for part in self._search.sampled, self._search.climbed:
            report.add(part)
        return report

    def _violated(self, run: _Run) -> Finding:
        found = run.finding
        again = "" if found.evidence == "exact" else "; two runs on fresh samples agree"
        note = found.note.removeprefix(f"for {found.changes.describe()}: ") + again
        return replace(
            self._finding("violated", note, run, math.inf if found.slack is None else found.slack),
            evidence=found.evidence,
        )

    def _objection(self, report: Report) -> tuple[Verdict, str] | None:
        """Why a search that found no failure is still no support for the claim."""
        met = len(report.tested) + len(report.undefined)
        if unexplained := [each for each in report.undefined if not _left_out(each[0], report)]:
            problem, why = min(unexplained, key=lambda each: (each[0].rank, len(each[0].atoms), each[0].d))
            where = f"{why}, on this problem:\n{self._command(self._keys(problem))}"
            if not report.tested:
                raise InputError(where)
            return "inconclusive", (
                f"a formula has no value on {len(unexplained):,} of the {met:,} problems that met the hypotheses, so "
                f"one may be missing. For one, {where}"
            )
        if met < FEWEST_PROBLEMS and report.unmet:
            name, count = Counter(report.unmet).most_common(1)[0]
            if name.startswith(UNEVALUATED) and not met:
                raise InputError(name.removeprefix(f"{UNEVALUATED}: "))
            return (
                "inconclusive",
                f"only {met} of {report.drawn:,} problems met the hypotheses: {count:,} did not meet {name}",
            )
        seen = [each for each in report.tested if each.reached]
        if len(seen) < FEWEST_PROBLEMS:
            return "inconclusive", (
                f"{met:,} problems met the hypotheses, but only {len(seen)} put it to a test: on the others it "
                "promised nothing that could be checked within the steps reached. Raise search.problems"
            )
        if not any(each.reached >= each.settling for each in seen):
            needed = number(min(each.settling for each in seen), 2)
            return (
                "inconclusive",
                f"no run was long enough for the error to move: that takes {needed} steps or more",
            )
        return None

    def _support(self, report: Report, closest: Tested | None) -> str:
        seen = [each for each in report.tested if each.reached]
        parts = [f"no failure on {len(report.tested):,} problems that met the hypotheses"]
        if len(seen) < 0.9 * len(report.tested):
            parts[0] += f", of which {len(seen):,} put it to a test"
        if closest and math.isfinite(closest.slack):
            within = ", within sampling error or rounding" * (closest.slack < 0.9995)
            parts.append(f"it came closest at t = {closest.at:,} of the problem below{within}")
        longest = max(each.reached for each in seen)
        parts.append(f"the longest run had {number(longest, 2)} steps")
        if beyond := _out_of_reach(report):
            schedules = " or ".join(sorted({each.candidate.schedule for each in beyond}))
            typical = number(median_low(each.wanted for each in beyond), 2)
            parts.append(
                f"too costly to reach: the late steps of {len(beyond):,} problems under schedule={schedules}, "
                f"which typically need {typical} steps"
            )
        if kinds := sorted({_left_out(problem, report) for problem, _ in report.undefined}):
            parts.append(f"not tried, since a formula has no value there: {', '.join(kinds)}")
        return "; ".join(parts)

    def _finding(self, verdict: Verdict, note: str, run: _Run | None, slack: float) -> Finding:
        report, claim = self._everything(), self._question.claim
        numbers = {
            "command": run and run.command,
            "problem": run and asdict(run.problem),
            "words": run and in_words(run.problem),
            "drawn": report.drawn,
            "problems": len(report.tested),
            "tested": sum(each.reached > 0 for each in report.tested),
            "enumerated": sum(each.exact for each in report.tested),
            "longest": max((each.reached for each in report.tested), default=0),
            "out_of_reach": len(_out_of_reach(report)),
            "undefined": len(report.undefined),
        }
        found = run.finding if run else Finding(claim, verdict, "empirical", "", quantity=claim.quantity)
        changes = self._question.changes
        if self._question.algorithm not in (*ALGORITHM_1, *claim.algorithms):
            changes = replace(changes, algorithm=self._question.algorithm)
        if claim.shape == "probability":
            changes = Changes(algorithm=changes.algorithm)
        return replace(
            found,
            verdict=verdict,
            evidence="empirical",
            note=f"for {changes.describe()}: {note}" if changes.describe() else note,
            slack=slack if math.isfinite(slack) else None,
            numbers={**found.numbers, **numbers},
            changes=changes,
        )

    def _slacks(self) -> Json:
        def counts(report: Report) -> list[int]:
            slacks = [each.slack * (1 + 1e-5) for each in report.tested if each.reached]
            return list(
                np.histogram(np.clip(slacks, SLACK_EDGES[0], SLACK_EDGES[-1]), SLACK_EDGES)[0].tolist()
            )

        return {
            "edges": SLACK_EDGES.round(4).tolist(),
            "sampled": counts(self._search.sampled),
            "optimised": counts(self._search.climbed),
        }


def _left_out(problem: Candidate, report: Report) -> str:
    """A formula that reads `s.eta` is about constant steps, whether or not a hypothesis says so.

    So a whole schedule on which it never has a value is left out, and likewise unbounded data. This names it.
    """
    if report.tested and all(each.candidate.schedule != problem.schedule for each in report.tested):
        return f"schedule={problem.schedule}"
    if (
        report.tested
        and problem.law == "gaussian"
        and all(each.candidate.law != "gaussian" for each in report.tested)
    ):
        return "data.law=gaussian"
    return ""


def _out_of_reach(report: Report) -> list[Tested]:
    """The problems that need more steps than any run of the search had."""
    longest = max((each.reached for each in report.tested), default=0)
    return [each for each in report.tested if each.wanted > longest]
