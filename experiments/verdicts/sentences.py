"""What was found, in plain words: the end of a suite's output, and the opening of the report."""

from collections import Counter
from collections.abc import Sequence

from krasulina_core.verification.claims import as_a_clause

from ..wording import counted
from .conclusions import ERRATA, LEMMAS, MAIN_RESULTS, Conclusion, Judgement, approximated
from .proofs import MARK

# What a sentence says of a claim with each verdict, in the order in which it says them.
PREDICATES = {
    "violated": "is violated",
    "inconclusive": "is not settled",
    "holds": "holds",
    "vacuous": "says nothing",
}


def sentence(claim: Conclusion) -> str:
    """A claim's verdicts, where they were reached and with what gaps, and how loose its bound is."""
    return f"{_subject(claim)} {outcome(claim)}"


def outcome(claim: Conclusion, *, with_looseness: bool = True) -> str:
    """The claim's sentence without its subject."""
    text = f"is {MARK}. In simulation it " if claim.proof else ""
    if claim.verdict == "not_applicable":
        return f"{text}was not tested: no problem here meets its hypotheses."

    text += ", and ".join(_predicates(claim))
    if claim.verdict == "holds" and claim.looseness and with_looseness:
        text += f": {_on_some_problems(claim.looseness.cases, claim)}{claim.looseness.clause}"
    if claim.erratum:
        text += ", as was known" if claim.verdict == "violated" else ", though it is listed as false"
    if claim.proof and claim.verdict == "violated":
        text += ". So this is a false alarm, or the simulation is at fault"
    elif claim.changes and claim.origin != "user":
        text += ". That is no verdict on the claim as stated"
    return f"{text}."


def _subject(claim: Conclusion) -> str:
    """The name of the claim, with whose it is and how it was changed."""
    title = f"“{claim.stated_title}”"
    if claim.origin == "user":
        subject = f"{title} ({claim.source})" if claim.source else f"Your claim {title}"
    elif claim.origin == "project":
        subject = f"This project's {title}"
    elif claim.id in MAIN_RESULTS:
        result = MAIN_RESULTS[claim.id]
        subject = f"{result.name} ({result.gist})"
    else:
        subject = f"The paper's {title}"
    return f"{subject}, {as_a_clause(claim.changes)}," if claim.changes else subject


def _predicates(claim: Conclusion) -> list[str]:
    """A phrase for each verdict that the claim got, such as `holds on 3 of the 4 problems tested`."""
    phrases = []
    for verdict, predicate in PREDICATES.items():
        judgements = [judgement for judgement in claim.judgements if judgement.entry.verdict == verdict]
        if not judgements:
            continue
        phrase = f"{predicate} {_places(judgements, claim)}"
        gaps = claim.gaps if verdict == "holds" else []
        reservations = [*gaps, *approximated(judgements)]
        if reservations:
            phrase += f" ({'; '.join(reservations)})"
        phrases.append(phrase)
    return phrases


def _places(judgements: Sequence[Judgement], claim: Conclusion) -> str:
    """Where some of a claim's verdicts were reached: on single problems, in searches, or both."""
    searches = [judgement for judgement in judgements if judgement.case is None]
    problems = len(judgements) - len(searches)
    places = []
    if problems:
        places.append(_on_problems(problems, claim))
    if searches:
        place = "in a search for counterexamples"
        if all(map(_saw_only_early_steps, searches)):
            place += " among its early steps"
        places.append(place)
    return " and ".join(places)


def _on_problems(count: int, claim: Conclusion) -> str:
    """So many problems, out of all that met the claim's hypotheses."""
    applicable = [judgement for judgement in claim.judgements if judgement.entry.verdict != "not_applicable"]
    tested = len([judgement for judgement in applicable if judgement.case is not None])
    if count < tested:
        return f"on {count} of the {tested} problems tested"
    return "on the one problem tested" if tested == 1 else f"on the {tested} problems tested"


def _on_some_problems(measured: int, claim: Conclusion) -> str:
    """Words to open a clause with, if it was `measured` on fewer problems than the claim holds on."""
    holding = [judgement for judgement in claim.deciding if judgement.case is not None]
    return f"on {measured} of them, " if measured < len(holding) else ""


def _saw_only_early_steps(search: Judgement) -> bool:
    """Whether every problem of a search needed a longer run than the search could give it."""
    numbers = search.entry.numbers
    out_of_reach: int = numbers.get("out_of_reach", 0)
    return out_of_reach > 0 and out_of_reach == numbers["problems"]


def is_proof_step(claim: Conclusion) -> bool:
    """Whether the claim is an erratum or a lemma of the audit. Those are too many for a sentence each."""
    if claim.section == LEMMAS:
        return all(judgement.case is None for judgement in claim.judgements)
    return claim.section == ERRATA


def on_proof_steps(claims: Sequence[Conclusion]) -> list[str]:
    """A sentence that counts the steps of the paper's proofs by verdict, and one for this project's proofs."""
    steps = [claim for claim in claims if is_proof_step(claim)]
    sentences = []
    for origin, whose in [("paper", "the paper's"), ("project", "this project's")]:
        tally = Counter(claim.verdict for claim in steps if claim.origin == origin)
        if tally:
            sentences.append(_count_in_words(tally, whose))
    return sentences


def _count_in_words(tally: Counter[str], whose: str) -> str:
    outcomes = [
        (tally["violated"], "false as printed (known errata, confirmed again)"),
        (tally["holds"], "left standing by a search for counterexamples"),
        (tally.total() - tally["violated"] - tally["holds"], "not settled"),
    ]
    parts = []
    for count, outcome in outcomes:
        if count:
            verb = "is" if count == 1 else "are"
            parts.append(f"{count} {verb} {outcome}")
    return f"Of {counted(tally.total(), 'statement')} in {whose} proofs, {', and '.join(parts)}."
