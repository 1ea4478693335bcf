"""For each claim, a search for a problem that meets its hypotheses and breaks it. docs/search.md has the method."""

import math
from dataclasses import asdict, replace
from typing import Annotated

from pydantic import Field

from krasulina_core import cost
from krasulina_core.errors import InputError
from krasulina_core.search import rounds
from krasulina_core.search.candidates import Candidate, OwnSchedule, Question
from krasulina_core.search.explorer import Report, RunFailed, Tested
from krasulina_core.simulation.problem import Problem
from krasulina_core.simulation.streams import Streams
from krasulina_core.theory.registry import BUILT_IN
from krasulina_core.verification.claims import Changes, Evidence, Finding, RunClaim, Verdict
from krasulina_core.verification.setting import ALGORITHM_1, NOT_CHOSEN

from ..config import plugins
from ..config.algorithm import build_rule, rule_name
from ..config.claims import users_bounds
from ..config.config import Config
from ..config.keys import Count, Keys, Several, Text, choice
from ..config.overrides import key_of
from ..config.schedule import users_schedule
from ..execution.engine import Engine
from ..search_verdict.confirmation import Run, Runs
from ..search_verdict.coverage import Coverage
from ..search_verdict.description import in_words
from ..store.outcome import Outcome
from ..store.summary import ClaimRecord
from ..wording import number
from .experiment import Experiment

# In the cost model's seconds of one core: the default budget of a claim, and the least for an ordinary problem.
CLAIM_SECONDS, PROBLEM_SECONDS = 15, 0.012
# Drawing a problem, meeting its hypotheses and reading its margin take about as long again as its trials.
OVERHEAD_SECONDS = 0.01
# A slow rule gets fewer problems, so that each still has so many steps of single trials.
FEWEST_STEPS, FEWEST_PROBLEMS = 1200, 150
# Of a user's rule that is compiled, over one in Python.
COMPILED_SPEEDUP = 25


class SearchKeys(Keys):
    claims: Several[Text] | None
    problems: Annotated[Count, Field(le=10**6)] | None


class Search(Experiment):
    """With `claim=`, only the user's claims are searched, unless `search.claims` names others."""

    ignores = ("data", "init", "trials", "steps", "tau", "delta", "metrics")

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        keys, algorithm, simplest = config.group("search", SearchKeys), rule_name(config), Candidate()
        if algorithm == "vr_pca":
            raise InputError("algorithm=vr_pca needs a data set, and experiment=search makes laws of its own")
        rule, schedule = build_rule(config, simplest.data), _own_schedule(config)
        step = _step_seconds(Problem(simplest.data, simplest.start, NOT_CHOSEN, 0.5, Streams(0), rule))
        seconds, changes = (
            max(PROBLEM_SECONDS, FEWEST_STEPS * step),
            Changes(config.bound_scale, config.judge_from),
        )
        self._problems = keys.problems or max(FEWEST_PROBLEMS, round(CLAIM_SECONDS / seconds))
        self._questions = [
            Question(claim, rule, algorithm, changes, _step_seconds, seconds, schedule)
            for claim in _claims(config, keys.claims or [])
        ]

    @property
    def seconds(self) -> float:
        return sum(_seconds(each, self._problems) for each in self._questions)

    def conduct(self, engine: Engine) -> Outcome:
        outcome, keys = Outcome(), map(key_of, self.config.overrides)
        if not plugins.is_plugin(self.config, "schedule") and any(key.startswith("schedule") for key in keys):
            outcome.notes.append(
                "The keys of a built-in schedule had no effect: the search varies them itself."
            )
        for question in self._questions:
            _Inquiry(self.config, question, self._problems, engine).conclude(outcome)
        return outcome


def _claims(config: Config, names: list[str]) -> list[RunClaim]:
    built_in = [BUILT_IN[choice("search.claims", name, BUILT_IN)] for name in dict.fromkeys(names)]
    own = users_bounds(config, taken=built_in)
    if not built_in and not own:
        built_in = [claim for claim in BUILT_IN.values() if claim.shape == "mean"]
    return [
        *(replace(each, algorithms=()) if config.judge_any_algorithm else each for each in built_in),
        *own,
    ]


def _own_schedule(config: Config) -> OwnSchedule | None:
    if not plugins.is_plugin(config, "schedule"):
        return None
    own = users_schedule(config)
    return OwnSchedule(own.name, own.with_parameters, own.parameters)


_step_seconds = cost.search_step_seconds


def _seconds(question: Question, problems: float) -> float:
    return problems * (question.problem_seconds + OVERHEAD_SECONDS)


class _Inquiry:
    """The search for one claim, from its first problem to its verdict."""

    def __init__(self, config: Config, question: Question, problems: int, engine: Engine) -> None:
        self._question, self._claim, self._engine = question, question.claim, engine
        self._search = rounds.Search(
            Streams(config.seed).child(f"search {self._claim.id}"), problems, self._perform
        )
        self._runs, self._unspent = Runs(config, question, engine), _seconds(question, problems)

    def conclude(self, outcome: Outcome) -> None:
        (finding, run), name = self._verdict(), self._claim.id
        self._engine.expect(-self._unspent)
        if run is None:
            outcome.searched.append(ClaimRecord.of(finding, "search"))
            return
        role = "fails" if finding.verdict == "violated" else "came closest to failing"
        outcome.notes.append(
            f"{name} {role} on this problem: {finding.numbers['words']} To run it:\n{run.command}"
        )
        outcome.cases[name] = replace(run.result, findings=[finding], notes=[])
        outcome.details.setdefault("slacks", {})[name] = self._coverage().slacks

    def _perform(self, name: str, streams: Streams, tasks: list[rounds.Task]) -> list[Report]:
        seconds = _seconds(self._question, sum(task.work for task in tasks))
        self._engine.expect(max(0.0, seconds - self._unspent))
        self._unspent = max(0.0, self._unspent - seconds)
        name, shared = f"{self._claim.id}_tasks_{name}", (self._question, streams)
        try:
            reports = self._engine.map(name, rounds.perform, shared, list(enumerate(tasks)), seconds)
        except RunFailed as failure:
            problem, message = failure.args
            raise InputError(
                f"{message}\nThat happened on this problem:\n{self._runs.command(problem)}"
            ) from None
        return list(map(Report.restored, reports))

    def _verdict(self) -> tuple[Finding, Run | None]:
        rules = self._claim.algorithms
        if rules and self._question.algorithm not in rules:
            rule = (
                "Algorithm 1, or judge_any_algorithm=true"
                if rules == ALGORITHM_1
                else f"algorithm={rules[0]}"
            )
            return self._finding("not_applicable", f"needs {rule}", evidence="exact")

        doubts: list[tuple[Tested, Run]] = []
        for forms in self._search.suspects():
            for suspect in forms:
                if (run := self._runs.confirm(suspect)).violated:
                    return self._violated(run)
            if not doubts and self._search.still_fails(suspect):
                doubts.append((suspect, run))
        if doubts:
            suspect, run = doubts[0]
            note = (
                f"it seems to fail at t = {suspect.at:,} of the problem shown, with a slack of "
                f"{number(suspect.slack, 4)}, but no run confirmed that. Try its command with more trials"
            )
            return self._finding("inconclusive", note, run, suspect.slack)
        return self._without_a_failure()

    def _without_a_failure(self) -> tuple[Finding, Run | None]:
        objection = self._coverage().objection(self._runs.command)
        # With random starts, the run's own may miss a hypothesis that those of the search met.
        for closest in (self._search.closest or self._coverage().met)[: rounds.FINALISTS]:
            if (run := self._runs.show(closest)).violated:
                return self._violated(run)
            if run.finding.verdict != "not_applicable":
                note = objection or self._coverage().support(closest)
                return self._finding("inconclusive" if objection else "holds", note, run, closest.slack)
        return self._finding("inconclusive", objection or "a run's random starts miss a hypothesis")

    def _violated(self, run: Run) -> tuple[Finding, Run | None]:
        found = run.finding
        note = found.note.removeprefix(f"for {found.changes.describe()}: ")
        note += "; two runs on fresh samples agree" * (found.evidence != "exact")
        return self._finding("violated", note, run, found.slack, found.evidence)

    def _coverage(self) -> Coverage:
        return Coverage(self._search.sampled, self._search.climbed)

    def _finding(
        self,
        verdict: Verdict,
        note: str,
        run: Run | None = None,
        slack: float | None = None,
        evidence: Evidence = "empirical",
    ) -> tuple[Finding, Run | None]:
        claim, changes = (
            self._claim,
            Changes() if self._claim.shape == "probability" else self._question.changes,
        )
        if verdict != "not_applicable" and self._question.algorithm not in (*ALGORITHM_1, *claim.algorithms):
            changes = replace(changes, algorithm=self._question.algorithm)
        numbers = {"command": None, **self._coverage().numbers}
        if run:
            numbers |= {
                "command": run.command,
                "words": in_words(run.problem, step_sizes=self._question.rule.uses_step_size),
                "problem": asdict(run.problem),
            }
            numbers["run"] = {"verdict": run.finding.verdict, **run.finding.numbers}
        finding = Finding(
            claim,
            verdict,
            evidence,
            f"for {changes.describe()}: {note}" if changes.describe() else note,
            run.finding.hypotheses if run else (),
            None if slack is None or math.isinf(slack) else slack,
            numbers,
            changes,
            claim.quantity,
            run.finding.curves if run else {},
        )
        return finding, run
