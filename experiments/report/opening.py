"""The answer with which the page opens: a few sentences, and a figure for each theorem."""

from collections.abc import Sequence

from ..store.summary import VERDICTS
from ..verdicts.conclusions import MAIN, UNEXPECTED, USERS, Conclusion, Judgement
from ..verdicts.origins import tightest
from ..verdicts.sentences import is_proof_step, on_proof_steps, sentence

HEADLINES = ("theorem1", "theorem2")
# Past so many, the claims of a section are left to the table.
MOST_SENTENCES = 5


def headlines(claims: Sequence[Conclusion]) -> list[Judgement]:
    """For each theorem, a run of its experiment: as stated, with the worst verdict, and with the fewest gaps."""
    chosen = []
    for name in HEADLINES:
        own = [
            each
            for claim in claims
            for each in claim.judgements
            if claim.id == each.summary.experiment == name
        ]
        if own:
            chosen.append(min(own, key=_fitness))
    return chosen


def _fitness(each: Judgement) -> tuple[bool, int, int]:
    return bool(each.entry.changes.describe()), VERDICTS.index(each.entry.verdict), len(each.gaps)


def opening(claims: Sequence[Conclusion]) -> list[tuple[Conclusion | None, str]]:
    """Each sentence, with the claim that it is about."""
    best = [tightest(each.summary.claims) for each in headlines(claims)]
    said: list[tuple[Conclusion | None, str]] = []
    for section in UNEXPECTED, MAIN, USERS:
        members = [claim for claim in claims if claim.section == section]
        said += [(claim, sentence(claim)) for claim in members[:MOST_SENTENCES]]
        if len(members) > MOST_SENTENCES:
            said.append((None, f"The table has {len(members) - MOST_SENTENCES} more under “{section}”."))
    drawn = [
        claim for claim in claims if any(each.entry is entry for each in claim.judgements for entry in best)
    ]
    said += [(claim, sentence(claim)) for claim in drawn if claim.section != UNEXPECTED]
    if not said:
        said += [(claim, sentence(claim)) for claim in claims if not is_proof_step(claim)][:MOST_SENTENCES]
    return said + [(None, text) for text in on_proof_steps(claims)]
