"""What was found, in plain words: the end of a suite's output, and the opening of the report."""

from collections import Counter
from collections.abc import Sequence

from ..wording import counted
from .conclusions import ERRATA, LEMMAS, Conclusion, Judgement
from .origins import MAIN_RESULTS

PREDICATES = {
    "violated": "is violated",
    "inconclusive": "is not settled",
    "holds": "holds",
    "vacuous": "says nothing",
}


def sentence(claim: Conclusion) -> str:
    """The verdicts, where they were reached and with what gaps, and how loose the bound is."""
    subject = _subject(claim)
    if claim.verdict == "not_applicable":
        return f"{subject} was not tested: no problem here meets its hypotheses."
    parts = []
    for verdict, predicate in PREDICATES.items():
        if judged := [each for each in claim.judgements if each.entry.verdict == verdict]:
            gaps = f" ({'; '.join(claim.gaps)})" if verdict == "holds" and claim.gaps else ""
            parts.append(f"{predicate} {_places(judged, claim)}{gaps}")
    text = f"{subject} {', and '.join(parts)}"
    if claim.verdict == "holds" and claim.looseness:
        text += f": {claim.looseness.clause}"
    if claim.erratum:
        text += ", as was known" if claim.verdict == "violated" else ", though it is listed as false"
    if claim.changes and claim.origin != "user":
        text += ". That is no verdict on the claim as stated"
    return f"{text}."


def _subject(claim: Conclusion) -> str:
    title = f"“{claim.stated_title}”"
    if claim.origin == "user":
        subject = f"{title} ({claim.source})" if claim.source else f"Your claim {title}"
    elif claim.origin == "project":
        subject = f"This project's {title}"
    elif claim.id in MAIN_RESULTS:
        subject = "{} ({})".format(*MAIN_RESULTS[claim.id])
    else:
        subject = f"The paper's {title}"
    return f"{subject}, for {claim.changes}," if claim.changes else subject


def _places(judged: Sequence[Judgement], claim: Conclusion) -> str:
    problems = sum(each.case is not None for each in judged)
    tested = sum(
        each.case is not None and each.entry.verdict != "not_applicable" for each in claim.judgements
    )
    places = []
    if problems == tested > 0:
        places.append("on the one problem tested" if tested == 1 else f"on the {tested} problems tested")
    elif problems:
        places.append(f"on {problems} of the {tested} problems tested")
    if problems < len(judged):
        searches = [each.entry.numbers for each in judged if each.case is None]
        early = all(0 < each.get("out_of_reach", 0) == each["problems"] for each in searches)
        places.append("in a search for counterexamples" + " among its early steps" * early)
    return " and ".join(places)


def is_proof_step(claim: Conclusion) -> bool:
    """Whether it is an erratum or a lemma of the audit. Those are counted, being too many for a sentence each."""
    return claim.section == ERRATA or (
        claim.section == LEMMAS and not any(each.case for each in claim.judgements)
    )


def on_proof_steps(claims: Sequence[Conclusion]) -> list[str]:
    lines = []
    for origin, whose in ("paper", "the paper's"), ("project", "this project's"):
        tally = Counter(claim.verdict for claim in claims if is_proof_step(claim) and claim.origin == origin)
        found = {
            "false as printed (known errata, confirmed again)": tally["violated"],
            "left standing by a search for counterexamples": tally["holds"],
            "not settled": tally.total() - tally["violated"] - tally["holds"],
        }
        if parts := [f"{n} {'is' if n == 1 else 'are'} {words}" for words, n in found.items() if n]:
            lines.append(
                f"Of {counted(tally.total(), 'statement')} in {whose} proofs, {', and '.join(parts)}."
            )
    return lines
