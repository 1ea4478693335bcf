"""Each claim once, over all the runs and cases that judged it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from ..store.summary import ClaimRecord, HypothesisRecord
from ..tables import VERDICTS, Row, verdict_rows
from ..wording import number
from .runs import Run

EVIDENCE = ("exact", "certified", "empirical")
RELATIONS = {"<=": "≤", "<": "<", "==": "=", ">=": "≥", ">": ">"}
# The experiments whose figures draw the bounds themselves.
DRAWING_BOUNDS = ("theorem1", "theorem2", "initialization")
UNEXPECTED, SIMULATED = "Unexpected", "Checked by simulation"
ERRATA, SEARCHED = "Known errata", "Checked by a search for counterexamples"


class Judgement(NamedTuple):
    run: Run
    entry: ClaimRecord


@dataclass(eq=False)
class ReportedClaim:
    id: str
    title: str
    source: str
    statement: str
    erratum: bool
    judgements: list[Judgement]

    @cached_property
    def verdict(self) -> str:
        return min((entry.verdict for _, entry in self.judgements), key=VERDICTS.index)

    @cached_property
    def _deciding(self) -> list[Judgement]:
        return [each for each in self.judgements if each.entry.verdict == self.verdict]

    @cached_property
    def shown(self) -> Judgement:
        """The case whose hypotheses, figure and command stand for the claim."""
        return min(self._deciding, key=lambda j: (j.run.experiment not in DRAWING_BOUNDS, j.entry.closeness))

    @property
    def expected_violation(self) -> bool:
        return self.erratum and self.verdict == "violated"

    @property
    def verdict_in_words(self) -> str:
        remark = " (erratum)" if self.expected_violation else " (erratum not confirmed)"
        return self.verdict.replace("_", " ") + remark * self.erratum

    @property
    def evidence(self) -> str:
        """One case is enough to violate a claim, so that takes the strongest; other verdicts, the weakest."""
        choose = min if self.verdict == "violated" else max
        return choose((entry.evidence for _, entry in self._deciding), key=EVIDENCE.index)

    @property
    def slack(self) -> str:
        return number(min((entry for _, entry in self._deciding), key=lambda e: e.closeness).slack)

    @property
    def counts(self) -> str:
        tally = Counter[str](entry.verdict for _, entry in self.judgements)
        if len(tally) == 1:
            return str(tally.total())
        return ", ".join(f"{tally[each]} {each}" for each in VERDICTS if each in tally).replace(
            "not_applicable", "n/a"
        )

    @property
    def rows(self) -> list[tuple[Run, Row]]:
        runs = dict.fromkeys(run for run, _ in self.judgements)
        return [
            (run, row)
            for run in runs
            for row in verdict_rows([each.entry for each in self.judgements if each.run is run])
        ]

    @property
    def section(self) -> str:
        if (self.verdict == "violated") != self.erratum:
            return UNEXPECTED
        if self.erratum:
            return ERRATA
        simulated = any(entry.case in run.cases for run, entry in self.judgements)
        return SIMULATED if simulated else SEARCHED


def gather(runs: Sequence[Run]) -> list[ReportedClaim]:
    """A changed bound or another rule makes a claim of its own, and so does another statement under one id."""
    claims: dict[tuple[str, str, str, str, bool], ReportedClaim] = {}
    for run in runs:
        for entry in run.entries:
            title = f"{entry.title} [{changed}]" if (changed := entry.changes.describe()) else entry.title
            key = (entry.id, title, entry.source, entry.statement, entry.erratum)
            claims.setdefault(key, ReportedClaim(*key, [])).judgements.append(Judgement(run, entry))
    return list(claims.values())


def sections(claims: Sequence[ReportedClaim]) -> dict[str, list[ReportedClaim]]:
    """The parts of the opening table, with the news first."""
    return {
        heading: members
        for heading in (UNEXPECTED, SIMULATED, ERRATA, SEARCHED)
        if (members := [claim for claim in claims if claim.section == heading])
    }


def sides(saved: HypothesisRecord) -> str:
    """The two sides of a hypothesis, where they are worth reading."""
    hypothesis, relation = saved.restored, RELATIONS[saved.relation] if saved.met else "against"
    return f"{number(hypothesis.left, 4)} {relation} {number(hypothesis.right, 4)}" * hypothesis.has_numbers
