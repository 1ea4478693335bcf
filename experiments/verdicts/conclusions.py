"""Each claim once, over all the runs and cases that judged it, with what those cases left untried.

A `Judgement` is one saved verdict: one claim, on one case of one run. `gather` groups the judgements of any number
of runs into a `Conclusion` for each claim, which is a row of the report's table.
docs/report.md gives the rules by which the verdicts, the evidence and the looseness of several cases are combined.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from ..store.origins import Origin
from ..store.summary import VERDICTS, CaseRecord, ClaimRecord, Summary
from ..wording import approximations
from .looseness import ChanceOfFailure, Looseness, looseness
from .shapes import presentation
from .tables import Row, verdict_rows


class MainResult(NamedTuple):
    """One of the paper's main results: its short name, and what it says in plain words."""

    name: str
    gist: str


# By the claim's id, in the order in which they are reported.
MAIN_RESULTS = {
    "theorem1": MainResult("Theorem 1", "on rank-k data the error falls exponentially"),
    "theorem2": MainResult("Theorem 2", "on data with an eigenvalue gap the error falls as 1/t"),
    "proposition1": MainResult("Proposition 1", "with a constant step a good start is seldom lost"),
    "proposition4": MainResult("Proposition 4", "with a decaying step a good start is seldom lost"),
}

# The strongest first.
EVIDENCE = ("exact", "certified", "empirical", "approximate")
# The experiments whose figures draw the bounds themselves, and so show a claim best.
DRAWING_BOUNDS = ("theorem1", "theorem2", "initialization")

# The gaps that a verdict of `holds` can have.
TOO_SHORT = "too short for the 1/t regime"
CUT_OFF = "judged only down to the rounding floor"

# The headings under which conclusions are listed.
UNEXPECTED = "Unexpected"
MAIN = "The paper's main results"
USERS = "Your own and other papers' claims"
STRONGER = "This project's bounds"
ERRATA = "Known errata in the proofs"
LEMMAS = "Lemmas and steps of the proofs"
SECTIONS = (UNEXPECTED, MAIN, USERS, STRONGER, ERRATA, LEMMAS)


class Judgement(NamedTuple):
    """One saved verdict, `entry`, with the name and the summary of its run."""

    run: str
    summary: Summary
    entry: ClaimRecord

    @property
    def case(self) -> CaseRecord | None:
        """The problem that the verdict was reached on.

        None for a one-step statement of the audit, which has no such problem, and for a search, whose verdict rests
        on more problems than the one that it saves.
        """
        if self.summary.experiment == "search":
            return None
        return self.summary.cases.get(self.entry.case)

    @property
    def gaps(self) -> list[str]:
        """What a verdict of `holds` does not cover."""
        case = self.case
        if case is None or self.entry.verdict != "holds":
            return []
        gaps = []
        # Under a decaying step, `settled` is the step from which the error is predicted to fall as 1/t.
        if presentation(self.entry).bounds_a_mean and case.settled and case.steps <= case.settled:
            gaps.append(TOO_SHORT)
        if self.entry.numbers.get("judged_until", case.steps) < case.steps:
            gaps.append(CUT_OFF)
        return gaps


def approximated(judgements: Sequence[Judgement]) -> list[str]:
    """A phrase on how many of these verdicts are approximate, in a list that is empty if none is."""
    names = [judgement.entry.approximation for judgement in judgements]
    count = sum(map(bool, names))
    if count == 0:
        return []
    phrase = f"approximated by {approximations(names)}"
    if count < len(judgements):
        return [f"{count} {phrase}"]
    return [phrase if count == 1 else f"all {phrase}"]


@dataclass(eq=False)
class Conclusion:
    """One claim, with every verdict that was reached on it.

    `changes` says how what was judged differs from the statement, and is empty if it does not.
    """

    id: str
    stated_title: str
    changes: str
    source: str
    statement: str
    erratum: bool
    origin: Origin
    judgements: list[Judgement] = field(default_factory=list)

    def with_changes(self, name: str) -> str:
        """The name, followed by any changes in brackets."""
        return f"{name} [{self.changes}]" if self.changes else name

    @property
    def title(self) -> str:
        return self.with_changes(self.stated_title)

    @cached_property
    def proof(self) -> str | None:
        """The name of its theorem in proofs/. None if any verdict that was reached on it has no such mark.

        An earlier version may have saved a user's changed copy as the built-in claim, which must not borrow the mark.
        """
        entries = [judgement.entry for judgement in self.judgements]
        if any(entry.proof is None and entry.verdict != "not_applicable" for entry in entries):
            return None
        return next((entry.proof for entry in entries if entry.proof), None)

    @cached_property
    def verdict(self) -> str:
        """The most telling verdict that any case gave."""
        return min((judgement.entry.verdict for judgement in self.judgements), key=VERDICTS.index)

    @cached_property
    def deciding(self) -> list[Judgement]:
        """The judgements that gave the claim's verdict."""
        return [judgement for judgement in self.judgements if judgement.entry.verdict == self.verdict]

    @cached_property
    def shown(self) -> Judgement:
        """The judgement whose hypotheses, figure and command stand for the claim.

        A run whose figure draws the bound is preferred, then one with the fewest gaps, then one by single
        steps, then the closest to failing.
        """

        def drawbacks(judgement: Judgement) -> tuple[bool, int, bool, float]:
            bound_not_drawn = judgement.summary.experiment not in DRAWING_BOUNDS
            entry = judgement.entry
            return bound_not_drawn, len(judgement.gaps), bool(entry.approximation), entry.slack_or_infinity

        return min(self.deciding, key=drawbacks)

    @property
    def unmet(self) -> list[str]:
        """The names of the hypotheses that some case misses."""
        hypotheses = [
            hypothesis for judgement in self.judgements for hypothesis in judgement.entry.hypotheses
        ]
        return list(dict.fromkeys(hypothesis.name for hypothesis in hypotheses if not hypothesis.met))

    @property
    def expected_violation(self) -> bool:
        return self.erratum and self.verdict == "violated"

    @property
    def verdict_in_words(self) -> str:
        words = self.verdict.replace("_", " ")
        if self.expected_violation:
            return f"{words} (erratum)"
        if self.erratum:
            return f"{words} (erratum not confirmed)"
        return words

    @property
    def evidence(self) -> str:
        """The strongest evidence for a violation, as one case is enough for that; for other verdicts, the weakest."""
        kinds = [judgement.entry.evidence for judgement in self.deciding]
        if self.verdict == "violated":
            return min(kinds, key=EVIDENCE.index)
        return max(kinds, key=EVIDENCE.index)

    @property
    def looseness(self) -> Looseness | ChanceOfFailure | None:
        """The looseness over the deciding cases. Runs that are too short count only if there are no others."""
        long_enough = [judgement for judgement in self.deciding if TOO_SHORT not in judgement.gaps]
        counted = long_enough or self.deciding
        return looseness(judgement.entry for judgement in counted)

    @property
    def looseness_cell(self) -> str:
        return self.looseness.cell if self.looseness else "–"

    @property
    def tally(self) -> dict[str, int]:
        """The number of cases that gave each verdict, the most telling verdict first."""
        counts = Counter[str](judgement.entry.verdict for judgement in self.judgements)
        return {verdict: counts[verdict] for verdict in VERDICTS if verdict in counts}

    @property
    def gaps(self) -> list[str]:
        """The gaps of the cases that hold. If several cases hold, each gap says how many have it."""
        counts = Counter(gap for judgement in self.judgements for gap in judgement.gaps)
        if self.tally.get("holds") == 1:
            return list(counts)
        return [f"{count} {gap}" for gap, count in counts.items()]

    @property
    def counts(self) -> str:
        """For a table: the cases by verdict, what they left untried, and how many are approximate."""
        return "; ".join([self._cases_in_words(), *approximated(self.judgements)])

    def _cases_in_words(self) -> str:
        several = len(self.judgements) > 1
        # A bare number of cases would be misread beside the number of those that are approximate.
        if len(self.tally) > 1 or self.gaps or (several and approximated(self.judgements)):
            by_verdict = ", ".join(f"{count} {verdict}" for verdict, count in self.tally.items())
            return "; ".join([by_verdict.replace("not_applicable", "n/a"), *self.gaps])
        if several:
            return str(len(self.judgements))
        if self.shown.case is None:
            return "a search"
        return "one problem only" if self.origin == "user" else "1"

    @property
    def rows(self) -> list[tuple[str, Row]]:
        """The claim's rows in the table of each run, with the name of that run."""
        by_run: dict[str, list[ClaimRecord]] = {}
        for judgement in self.judgements:
            by_run.setdefault(judgement.run, []).append(judgement.entry)
        return [(run, row) for run, entries in by_run.items() for row in verdict_rows(entries)]

    @property
    def section(self) -> str:
        """The heading among `SECTIONS` under which the claim is listed."""
        violated = self.verdict == "violated"
        if violated != self.erratum:
            return UNEXPECTED
        if self.origin == "user":
            return USERS
        if self.erratum:
            return ERRATA
        if self.id in MAIN_RESULTS:
            return MAIN
        if self.judgements[0].entry.about_runs:
            return STRONGER
        return LEMMAS


class _Identity(NamedTuple):
    """What two verdicts must share to be on one claim. These are the first fields of a `Conclusion`."""

    id: str
    stated_title: str
    changes: str
    source: str
    statement: str
    erratum: bool
    origin: Origin


def gather(summaries: Mapping[str, Summary]) -> list[Conclusion]:
    """A conclusion for each claim in the named runs, in the order of `SECTIONS`, which puts the news first.

    A changed bound or another rule makes a claim of its own, and so does another statement under the same id.
    """
    conclusions: dict[_Identity, Conclusion] = {}
    for run, summary in summaries.items():
        for entry in summary.claims:
            identity = _Identity(
                id=entry.id,
                stated_title=entry.title,
                changes=entry.changes.describe(),
                source=entry.source,
                statement=entry.statement,
                erratum=entry.erratum,
                origin=entry.origin,
            )
            if identity not in conclusions:
                conclusions[identity] = Conclusion(**identity._asdict())
            conclusions[identity].judgements.append(Judgement(run, summary, entry))
    return sorted(conclusions.values(), key=_place)


def _place(claim: Conclusion) -> tuple[int, int]:
    """The claim's section, and its rank there. Only the main results are ranked; the rest keep their order."""
    rank = list(MAIN_RESULTS).index(claim.id) if claim.section == MAIN else 0
    return SECTIONS.index(claim.section), rank


def sections(claims: Sequence[Conclusion]) -> dict[str, list[Conclusion]]:
    """The claims under each heading that has any."""
    by_heading = {}
    for heading in SECTIONS:
        members = [claim for claim in claims if claim.section == heading]
        if members:
            by_heading[heading] = members
    return by_heading
