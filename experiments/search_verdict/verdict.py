"""The search on one claim, from its first problem to its verdict.

The verdict is that of the first row that applies:

    the claim is about another rule                                         not_applicable
    ordinary runs confirm a suspect                                         violated
    a suspect keeps failing in the search, but no run confirms it           inconclusive
    more trials leave a problem past the bound, but within sampling error   inconclusive
    the run of the closest problem, which is made for the figure, fails     violated
    too little was tried, or it may fail beyond a limit of the search:
    see `Coverage.objection`                                                inconclusive
    the runs of the closest problems miss a hypothesis                      inconclusive
    the least value of its unknown constant keeps growing                   inconclusive
    otherwise                                                               holds
"""

import math
from dataclasses import replace
from typing import NamedTuple

from krasulina_core import cost
from krasulina_core.errors import InputError
from krasulina_core.search import rounds, tasks
from krasulina_core.search.question import Question
from krasulina_core.search.reports import Objective, Report, Tested
from krasulina_core.search.settling import Doubt
from krasulina_core.search.tester import RunFailed
from krasulina_core.simulation.streams import Streams
from krasulina_core.theory.registry import proof_of
from krasulina_core.verification.claims import Evidence, Finding, Verdict
from krasulina_core.verification.paths import GAUSSIAN_BATCHES, LEAPS
from krasulina_core.verification.setting import ALGORITHM_1

from ..config.config import Config
from ..execution.engine import Engine
from ..store.outcome import Outcome
from ..store.summary import ClaimRecord, Json
from ..wording import approximations, counted, number, sentences
from . import constant
from .confirmation import ConfirmingRuns, Run
from .coverage import Coverage
from .description import in_words

# The numbers of the run that is shown which are also the search's own.
COPIED_NUMBERS = (
    "parameters",
    "least_constant",
    "least_constant_low",
    "least_constant_at",
    "too_few_for_constant",
)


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
        self._rounds = rounds.Rounds(question, streams, budget, self._perform_all)
        self._runs = ConfirmingRuns(config, question, engine)
        # What the progress bar still expects this search to take.
        self._seconds_left = search_seconds(question, budget)

    def add_to(self, outcome: Outcome) -> None:
        """Run the search, and add its verdict to the outcome, with its problem as a case if it has one."""
        decision = self._decide()
        if self._claim.unknown and decision.run is not None:
            decision = self._with_constant(decision, decision.run)
        self._engine.expect(-self._seconds_left)
        coverage = self._coverage()
        finding = self._finding(decision, coverage)
        if decision.run is None:
            proof = proof_of(self._claim, self._question.algorithm, self._question.changes.scale)
            outcome.search_verdicts.append(ClaimRecord.of(finding, "search", proof))
            return

        name = self._claim.id
        role = "fails" if finding.verdict == "violated" else "came closest to failing"
        outcome.notes.append(
            f"{name} {role} on this problem: {finding.numbers['words']} To run it:\n{decision.run.command}"
        )
        outcome.cases[name] = replace(decision.run.result, findings=[finding], notes=[])
        outcome.details.setdefault("slacks", {})[name] = coverage.slack_histogram

    def _perform_all(self, name: str, streams: Streams, listed: list[tasks.Task]) -> list[Report]:
        """Have the workers perform a list of tasks, with a checkpoint."""
        seconds = search_seconds(self._question, sum(task.expected_work for task in listed))
        self._engine.expect(max(0.0, seconds - self._seconds_left))
        self._seconds_left = max(0.0, self._seconds_left - seconds)

        checkpoint = f"{self._claim.id}_tasks_{name}"
        shared = (self._question, streams)
        try:
            reports = self._engine.map(checkpoint, tasks.perform, shared, list(enumerate(listed)), seconds)
        except RunFailed as failure:
            candidate, message = failure.args
            command = self._runs.command(candidate)
            raise InputError(f"{message}\nThat happened on this problem:\n{command}") from None
        return [Report.restored(report, self._question.own_schedule) for report in reports]

    def _coverage(self) -> Coverage:
        return Coverage(self._claim, self._rounds.sampled, self._rounds.optimised, self._rounds.doubts)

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
            if unconfirmed is None and (suspect.from_repeats or self._rounds.still_fails(suspect.found)):
                found = suspect.found
                note = (
                    f"it seems to fail at t = {number(found.deciding_step)} of the problem shown, with a slack of "
                    f"{number(found.slack, 4)}, but no run confirmed that. Try its command with more trials"
                )
                unconfirmed = Decision("inconclusive", note, run, found.slack)
        if unconfirmed:
            return unconfirmed
        for doubt in self._rounds.doubts:
            if doubt.outcome == "unsettled":
                return self._unsettled(doubt)
        return self._without_a_suspect()

    def _unsettled(self, doubt: Doubt) -> Decision:
        run = self._runs.illustrate(doubt.result)
        if run.violated:
            return _violated(run)
        note = (
            f"at t = {number(doubt.step)} of the problem shown it is past the bound by {doubt.mean - 1:.1%}, "
            f"and {doubt.trials:,} trials did not tell that from sampling error. Try its command with more trials"
        )
        return Decision("inconclusive", note, run, 1 / doubt.mean)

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
        to_show = self._rounds.closest or [tested for tested in coverage.met if tested.past_bound is None]
        if coverage.foreseen_failure:
            to_show = [coverage.foreseen_failure.tested, *to_show]
        for tested in to_show[: rounds.FINALISTS]:
            run = self._runs.illustrate(tested)
            if run.violated:
                return _violated(run)
            if run.finding.verdict == "not_applicable":
                continue  # The run's random starts miss a hypothesis that those of the search met.
            slack = tested.slack_for(Objective.WRONG_CONSTANT)
            if objection:
                return Decision("inconclusive", objection, run, slack)
            # A slack that is left under 1 is within 1% of it, and so counts as attained.
            slack = max(slack, 1.0)
            note = sentences(
                coverage.support(tested, self._rounds.closest), *self._warning(coverage.with_noise)
            )
            return Decision("holds", note, run, slack)
        return Decision("inconclusive", objection or "a run's random starts miss a hypothesis")

    def _with_constant(self, decision: Decision, run: Run) -> Decision:
        """Say how large the unknown constant has to be, and whether it keeps growing. If it does, none is universal."""
        assert self._claim.unknown is not None
        ladders = self._rounds.ladders
        if decision.verdict == "violated":  # The note is the run's, which gives the constant already.
            return decision._replace(note=sentences(decision.note, *constant.growth_in_words(ladders)))

        verdict, note = decision.verdict, decision.note
        if verdict == "holds" and constant.keeps_growing(ladders):
            verdict = "inconclusive"
            note = f"it may fail beyond a limit of the search, though there was {note}"
        top = number(self._claim.unknown.high)
        parts = [
            f"with C = {top}: {note}",
            *constant.largest_in_words(run.finding),
            *constant.growth_in_words(ladders),
        ]
        return decision._replace(verdict=verdict, note=sentences(*parts))

    def _warning(self, with_noise: list[Tested]) -> list[str]:
        """The claim's warning of a failure that no simulation would show, as a sentence; nothing if it has none."""
        if not with_noise:
            return []
        candidate = with_noise[0].candidate
        warning = self._claim.warning(self._question.setting_of(candidate))
        return [_capitalised(warning)] if warning else []

    # ---- What is saved

    def _finding(self, decision: Decision, coverage: Coverage) -> Finding:
        claim, question, run = self._claim, self._question, decision.run
        if decision.verdict == "not_applicable":
            changes = claim.accepted(question.changes)
        else:
            changes = claim.changes_under(question.algorithm, question.changes)
        has_slack = decision.slack is not None and not math.isinf(decision.slack)
        evidence, note = decision.evidence, decision.note
        used = [run.finding.approximation] if run and evidence == "approximate" else []
        # A violation rests on its own runs alone, and those name their approximation.
        for name, problems in (LEAPS, coverage.by_leaps), (GAUSSIAN_BATCHES, coverage.by_gaussian_batches):
            if problems and decision.verdict != "violated":
                evidence = "approximate"
                how_often = f"{name}, an approximation, were used on {counted(problems, 'problem')}"
                note = sentences(note, _capitalised(how_often))
                used.append(name)
        return Finding(
            claim,
            decision.verdict,
            evidence,
            changes.qualify(note),
            hypotheses=run.finding.hypotheses if run else (),
            slack=decision.slack if has_slack else None,
            numbers=self._numbers(run, coverage),
            changes=changes,
            quantity=claim.quantity,
            curves=run.finding.curves if run else {},
            approximation=approximations(used),
        )

    def _numbers(self, run: Run | None, coverage: Coverage) -> Json:
        if run is None:
            return {"command": None, **coverage.counts}
        of_the_claim = {key: value for key, value in run.finding.numbers.items() if key in COPIED_NUMBERS}
        if self._claim.unknown:
            of_the_claim["growth"] = constant.growth_record(self._rounds.ladders)
        return {
            "command": run.command,
            **of_the_claim,
            **coverage.counts,
            "words": in_words(run.candidate, self._question),
            "problem": run.candidate.plain(),
            "run": {"verdict": run.finding.verdict, **run.finding.numbers},
        }


def _capitalised(text: str) -> str:
    """Unlike `str.capitalize`, it leaves the symbols in the text as they are."""
    return text[0].upper() + text[1:]


def _violated(run: Run) -> Decision:
    finding = run.finding
    # The search's own finding puts the changes before the note again.
    note = finding.note.removeprefix(finding.changes.qualify(""))
    if finding.evidence != "exact":
        note += "; two runs on fresh samples agree"
    return Decision("violated", note, run, finding.slack, finding.evidence)
