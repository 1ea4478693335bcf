"""Each claim once, over all the runs and cases that judged it, with what those left untried."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from ..store.origins import Origin
from ..store.summary import VERDICTS, CaseRecord, ClaimRecord, Summary
from .looseness import Looseness, looseness
from .origins import MAIN_RESULTS
from .tables import Row, verdict_rows

EVIDENCE = ("exact", "certified", "empirical")
# The experiments whose figures draw the bounds themselves.
DRAWING_BOUNDS = ("theorem1", "theorem2", "initialization")
TOO_SHORT, CUT_OFF = "too short for the 1/t regime", "judged only down to the rounding floor"
SECTIONS = UNEXPECTED, MAIN, USERS, STRONGER, ERRATA, LEMMAS = (
    "Unexpected",
    "The paper's main results",
    "Your own and other papers' claims",
    "This project's bounds",
    "Known errata in the proofs",
    "Lemmas and steps of the proofs",
)


class Judgement(NamedTuple):
    """One verdict, with the name and the summary of its run."""

    run: str
    summary: Summary
    entry: ClaimRecord

    @property
    def case(self) -> CaseRecord | None:
        """None for a search, whose verdict rests on more problems than the one that it saves."""
        return None if self.summary.experiment == "search" else self.summary.cases.get(self.entry.case)

    @property
    def gaps(self) -> list[str]:
        """What a `holds` does not cover."""
        case, entry = self.case, self.entry
        if case is None or entry.verdict != "holds":
            return []
        found = {
            TOO_SHORT: entry.shape == "mean" and case.steps <= (case.settled or -1),
            CUT_OFF: entry.numbers.get("judged_until", case.steps) < case.steps,
        }
        return [gap for gap, present in found.items() if present]


@dataclass(eq=False)
class Conclusion:
    """`changes` says how what was judged differs from the statement, and is empty if it does not."""

    id: str
    stated_title: str
    changes: str
    source: str
    statement: str
    erratum: bool
    judgements: list[Judgement]

    def with_changes(self, name: str) -> str:
        return f"{name} [{self.changes}]" if self.changes else name

    @property
    def title(self) -> str:
        return self.with_changes(self.stated_title)

    @property
    def origin(self) -> Origin:
        return self.judgements[0].entry.origin

    @cached_property
    def verdict(self) -> str:
        return min((each.entry.verdict for each in self.judgements), key=VERDICTS.index)

    @cached_property
    def deciding(self) -> list[Judgement]:
        return [each for each in self.judgements if each.entry.verdict == self.verdict]

    @cached_property
    def shown(self) -> Judgement:
        """The case whose hypotheses, figure and command stand for the claim."""
        return min(
            self.deciding,
            key=lambda each: (
                each.summary.experiment not in DRAWING_BOUNDS,
                len(each.gaps),
                each.entry.closeness,
            ),
        )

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
        return choose((each.entry.evidence for each in self.deciding), key=EVIDENCE.index)

    @property
    def looseness(self) -> Looseness | None:
        """Runs that are too short count only if there are no others."""
        long_enough = [each for each in self.deciding if TOO_SHORT not in each.gaps]
        return looseness(each.entry for each in long_enough or self.deciding)

    @property
    def looseness_cell(self) -> str:
        return self.looseness.cell if self.looseness else "–"

    @property
    def tally(self) -> dict[str, int]:
        counts = Counter[str](each.entry.verdict for each in self.judgements)
        return {verdict: counts[verdict] for verdict in VERDICTS if verdict in counts}

    @property
    def gaps(self) -> list[str]:
        """Each with the number of cases that have it, unless there is only one case to have it."""
        counts = Counter(gap for each in self.judgements for gap in each.gaps)
        return [gap if self.tally["holds"] == 1 else f"{n} {gap}" for gap, n in counts.items()]

    @property
    def counts(self) -> str:
        """The cases by verdict, and what they left untried."""
        counts = ", ".join(f"{n} {verdict}" for verdict, n in self.tally.items())
        counts = counts.replace("not_applicable", "n/a")
        if len(self.tally) == 1 and not self.gaps:
            counts = str(len(self.judgements))
        if counts == "1" and not self.shown.case:
            counts = "a search"
        elif counts == "1" and self.origin == "user":
            counts = "one problem only"
        return "; ".join([counts, *self.gaps])

    @property
    def rows(self) -> list[tuple[str, Row]]:
        """By the name of the run."""
        return [
            (run, row)
            for run in dict.fromkeys(each.run for each in self.judgements)
            for row in verdict_rows([each.entry for each in self.judgements if each.run == run])
        ]

    @property
    def section(self) -> str:
        if (self.verdict == "violated") != self.erratum:
            return UNEXPECTED
        if self.origin == "user":
            return USERS
        if self.erratum:
            return ERRATA
        return (
            MAIN if self.id in MAIN_RESULTS else STRONGER if self.judgements[0].entry.about_runs else LEMMAS
        )


def gather(summaries: Mapping[str, Summary]) -> list[Conclusion]:
    """In the order of `SECTIONS`, which puts the news first.

    A changed bound or another rule makes a claim of its own, and so does another statement under one id.
    """
    claims: dict[tuple[str, str, str, str, str, bool], Conclusion] = {}
    for run, summary in summaries.items():
        for entry in summary.claims:
            changes = entry.changes.describe()
            key = entry.id, entry.title, changes, entry.source, entry.statement, entry.erratum
            claims.setdefault(key, Conclusion(*key, [])).judgements.append(Judgement(run, summary, entry))
    return sorted(claims.values(), key=_place)


def _place(claim: Conclusion) -> tuple[int, int]:
    return SECTIONS.index(claim.section), list(MAIN_RESULTS).index(claim.id) if claim.section == MAIN else 0


def sections(claims: Sequence[Conclusion]) -> dict[str, list[Conclusion]]:
    return {
        heading: members
        for heading in SECTIONS
        if (members := [claim for claim in claims if claim.section == heading])
    }
