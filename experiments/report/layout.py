"""What stands where on the page: the sentences and figures with which it opens, and the place of every other figure.

The page gives its answer first. It opens with a sentence on each claim that matters most, and with one headline
figure for each of the two theorems. The table of verdicts, the claims and the runs follow.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ..figures import caption
from ..store.summary import VERDICTS
from ..verdicts.conclusions import MAIN, UNEXPECTED, USERS, Conclusion, Judgement
from ..verdicts.looseness import tightest
from ..verdicts.sentences import is_proof_step, on_proof_steps, sentence
from .contents import ReportedRun

# Each of these names both a theorem and the experiment that tests it.
HEADLINE_THEOREMS = ("theorem1", "theorem2")
# The opening has at most this many sentences on one section of the table.
MOST_SENTENCES = 5


def headline_judgements(claims: Sequence[Conclusion]) -> list[Judgement]:
    """For each theorem that its own experiment judged, the verdict whose run gives the headline figure."""
    chosen = []
    for theorem in HEADLINE_THEOREMS:
        # Several conclusions share the id if some runs judged a changed form of the theorem.
        judgements = [judgement for claim in claims if claim.id == theorem for judgement in claim.judgements]
        candidates = [judgement for judgement in judgements if judgement.summary.experiment == theorem]
        if candidates:
            chosen.append(min(candidates, key=_headline_order))
    return chosen


def _headline_order(judgement: Judgement) -> tuple[bool, int, int, bool]:
    """A key that puts first the theorem as stated, then the worst verdict, the fewest gaps, and single steps."""
    entry = judgement.entry
    changed = bool(entry.changes.describe())
    return changed, VERDICTS.index(entry.verdict), len(judgement.gaps), bool(entry.approximation)


class Sentence(NamedTuple):
    """A sentence of the opening, and the claim to which it links, if it is about just one."""

    text: str
    claim: Conclusion | None = None


def opening_sentences(claims: Sequence[Conclusion]) -> list[Sentence]:
    """The answer in words: surprises, the paper's main results, users' claims, the sharpest bounds, and the proofs."""
    sentences = []
    for section in UNEXPECTED, MAIN, USERS:
        sentences += _on_section(section, claims)
    # A surprise has had its sentence above.
    sentences += [_on_claim(claim) for claim in _tightest_in_headlines(claims) if claim.section != UNEXPECTED]

    if not sentences:
        # These runs judged none of the above, so the opening tells of what they did judge.
        others = [claim for claim in claims if not is_proof_step(claim)]
        sentences += [_on_claim(claim) for claim in others[:MOST_SENTENCES]]
    return sentences + [Sentence(text) for text in on_proof_steps(claims)]


def _on_claim(claim: Conclusion) -> Sentence:
    return Sentence(sentence(claim), claim)


def _on_section(section: str, claims: Sequence[Conclusion]) -> list[Sentence]:
    """A sentence on each of the first claims in a section of the table, and one that counts the rest."""
    members = [claim for claim in claims if claim.section == section]
    sentences = [_on_claim(claim) for claim in members[:MOST_SENTENCES]]
    left_out = len(members) - MOST_SENTENCES
    if left_out > 0:
        sentences.append(Sentence(f"The table has {left_out} more under “{section}”."))
    return sentences


def _tightest_in_headlines(claims: Sequence[Conclusion]) -> list[Conclusion]:
    """Of this project's bounds, the one that comes closest to the mean in each headline figure."""
    records = [tightest(headline.summary.claims) for headline in headline_judgements(claims)]

    def is_drawn(judgement: Judgement) -> bool:
        # Records are compared by identity, since another run may have an equal one.
        return any(judgement.entry is record for record in records)

    return [claim for claim in claims if any(map(is_drawn, claim.judgements))]


# The section of a claim, the section of a run, or None for the top of the page.
Place = Conclusion | ReportedRun | None


@dataclass(frozen=True)
class PlacedFigure:
    """The figure of a run. It is embedded at its `place` alone, and linked by its `number` from elsewhere."""

    number: int
    place: Place
    caption: str


def place_figures(
    headline_runs: Sequence[ReportedRun],
    claims: Sequence[Conclusion],
    runs_by_name: Mapping[str, ReportedRun],
) -> dict[ReportedRun, PlacedFigure]:
    """Give each run's figure the first place on the page that calls for it, and number the figures in that order.

    A headline stands at the top. Any other figure stands under the first claim for which its run is the one shown,
    or failing that in the run's own section.
    """
    calls: list[tuple[ReportedRun, Place]] = [(run, None) for run in headline_runs]
    for claim in claims:
        # The audit's figure is of all its claims at once, and so belongs under none of them.
        if claim.shown.summary.experiment != "audit":
            calls.append((runs_by_name[claim.shown.run], claim))
    calls += [(run, run) for run in runs_by_name.values()]

    figures: dict[ReportedRun, PlacedFigure] = {}
    for run, place in calls:
        if run.png and run not in figures:
            figures[run] = PlacedFigure(number=len(figures) + 1, place=place, caption=caption(run.experiment))
    return figures
