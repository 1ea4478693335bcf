"""The search on one claim, from its first problem to its verdict.

The verdict is that of the first row that applies:

    the claim is about another rule                                         not_applicable
    ordinary runs confirm a suspect                                         violated
    a suspect keeps failing in the search, but no run confirms it           inconclusive
    the run of the closest problem, which is made for the figure, fails     violated
    too little was tried: see `Coverage.objection`                          inconclusive
    the runs of the closest problems miss a hypothesis                      inconclusive
    otherwise                                                               holds
"""

import math
from dataclasses import replace
from typing import NamedTuple

from krasulina_core import cost
from krasulina_core.errors import InputError
from krasulina_core.search import rounds
from krasulina_core.search.candidates import Question
from krasulina_core.search.reports import Report
from krasulina_core.search.tester import RunFailed
from krasulina_core.simulation.streams import Streams
from krasulina_core.verification.claims import Evidence, Finding, Verdict
from krasulina_core.verification.setting import ALGORITHM_1

from ..config.config import Config
from ..execution.engine import Engine
from ..store.outcome import Outcome
from ..store.summary import ClaimRecord, Json
from ..wording import number
from .confirmation import ConfirmingRuns, Run
from .coverage import Coverage
from .description import in_words


def search_seconds(question: Question, work: float) -> float:
    """The estimated time on one core of so many ordinary tests."""
    return work * (question.test_seconds + cost.PROBLEM_OVERHEAD_SECONDS)


class Decision(NamedTuple):
    """A verdict with its reason, and the run of the problem that is shown with it."""

    verdict: Verdict
    note: str
    run: Run | None = None
    slack: float | None = None
    evidence: Evidence = "empirical"


class ClaimSearch:
    """The search on one claim, with a budget of so many ordinary tests."""

    def __init__(self, config: Config, question: Question, budget: int, engine: Engine) -> None:
        self._question = question
        self._claim = question.claim
        self._engine = engine
        streams = Streams(config.seed).child(f"search {self._claim.id}")
        self._rounds = rounds.Rounds(streams, budget, self._perform_all)
        self._runs = ConfirmingRuns(config, question, engine)
        # What the progress bar still expects this search to take.
        self._seconds_left = search_seconds(question, budget)

    def add_to(self, outcome: Outcome) -> None:
        """Run the search, and add its verdict to the outcome, with its problem as a case if it has one."""
        decision = self._decide()
        self._engine.expect(-self._seconds_left)
        coverage = self._coverage()
        finding = self._finding(decision, coverage)
        if decision.run is None:
            outcome.search_verdicts.append(ClaimRecord.of(finding, "search"))
            return

        name = self._claim.id
        role = "fails" if finding.verdict == "violated" else "came closest to failing"
        outcome.notes.append(
            f"{name} {role} on this problem: {finding.numbers['words']} To run it:\n{decision.run.command}"
        )
        outcome.cases[name] = replace(decision.run.result, findings=[finding], notes=[])
        outcome.details.setdefault("slacks", {})[name] = coverage.slack_histogram

    def _perform_all(self, name: str, streams: Streams, tasks: list[rounds.Task]) -> list[Report]:
        """Have the workers perform a list of tasks, with a checkpoint."""
        seconds = search_seconds(self._question, sum(task.work for task in tasks))
        self._engine.expect(max(0.0, seconds - self._seconds_left))
        self._seconds_left = max(0.0, self._seconds_left - seconds)

        checkpoint = f"{self._claim.id}_tasks_{name}"
        shared = (self._question, streams)
        try:
            reports = self._engine.map(checkpoint, rounds.perform, shared, list(enumerate(tasks)), seconds)
        except RunFailed as failure:
            problem, message = failure.args
            command = self._runs.command(problem)
            raise InputError(f"{message}\nThat happened on this problem:\n{command}") from None
        return [Report.restored(report, self._question.own_schedule) for report in reports]

    def _coverage(self) -> Coverage:
        return Coverage(self._rounds.sampled, self._rounds.optimised)

    # ---- The table above

    def _decide(self) -> Decision:
        if not self._claim.is_about(self._question.algorithm):
            return self._about_another_rule()

        unconfirmed: Decision | None = None
        for suspect in self._rounds.suspects():
            for form in suspect.forms:
                run = self._runs.confirm(form)
                if run.violated:
                    return _violated(run)
            if unconfirmed is None and self._rounds.still_fails(suspect.found):
                note = (
                    f"it seems to fail at t = {suspect.found.deciding_step:,} of the problem shown, with a slack of "
                    f"{number(suspect.found.slack, 4)}, but no run confirmed that. Try its command with more trials"
                )
                unconfirmed = Decision("inconclusive", note, run, suspect.found.slack)
        return unconfirmed or self._without_a_suspect()

    def _about_another_rule(self) -> Decision:
        rules = self._claim.algorithms
        needed = (
            "Algorithm 1, or judge_any_algorithm=true" if rules == ALGORITHM_1 else f"algorithm={rules[0]}"
        )
        return Decision("not_applicable", f"needs {needed}", evidence="exact")

    def _without_a_suspect(self) -> Decision:
        coverage = self._coverage()
        objection = coverage.objection(self._runs.command)
        # If no problem put the claim to a test there is no closest one, and any will do for the figure.
        to_show = self._rounds.closest or coverage.met
        for tested in to_show[: rounds.FINALISTS]:
            run = self._runs.illustrate(tested)
            if run.violated:
                return _violated(run)
            if run.finding.verdict == "not_applicable":
                continue  # The run's random starts miss a hypothesis that those of the search met.
            if objection:
                return Decision("inconclusive", objection, run, tested.slack)
            return Decision("holds", coverage.support(tested), run, tested.slack)
        return Decision("inconclusive", objection or "a run's random starts miss a hypothesis")

    # ---- What is saved

    def _finding(self, decision: Decision, coverage: Coverage) -> Finding:
        claim, question, run = self._claim, self._question, decision.run
        if decision.verdict == "not_applicable":
            changes = claim.accepted(question.changes)
        else:
            changes = claim.changes_under(question.algorithm, question.changes)
        has_slack = decision.slack is not None and not math.isinf(decision.slack)
        return Finding(
            claim,
            decision.verdict,
            decision.evidence,
            changes.qualify(decision.note),
            hypotheses=run.finding.hypotheses if run else (),
            slack=decision.slack if has_slack else None,
            numbers=self._numbers(run, coverage),
            changes=changes,
            quantity=claim.quantity,
            curves=run.finding.curves if run else {},
        )

    def _numbers(self, run: Run | None, coverage: Coverage) -> Json:
        if run is None:
            return {"command": None, **coverage.counts}
        return {
            "command": run.command,
            **coverage.counts,
            "words": in_words(run.problem, step_sizes=self._question.rule.uses_step_size),
            "problem": run.problem.plain(),
            "run": {"verdict": run.finding.verdict, **run.finding.numbers},
        }


def _violated(run: Run) -> Decision:
    finding = run.finding
    # The search's own finding puts the changes before the note again.
    note = finding.note.removeprefix(finding.changes.qualify(""))
    if finding.evidence != "exact":
        note += "; two runs on fresh samples agree"
    return Decision("violated", note, run, finding.slack, finding.evidence)
