"""What was found, in plain words: the end of a suite's output, and the opening of the report."""

from collections.abc import Sequence

from .conclusions import ERRATA, LEMMAS, Conclusion, Judgement
from .origins import MAIN_RESULTS
from .wording import counted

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
    return text + (
        ", though it is listed as false." if claim.erratum and claim.verdict != "violated" else "."
    )


def _subject(claim: Conclusion) -> str:
    if claim.origin != "paper":
        whose = "Your claim" if claim.origin == "user" else "This project's"
        subject = f"{whose} “{claim.stated_title}”"
    elif claim.id in MAIN_RESULTS:
        subject = "{} ({})".format(*MAIN_RESULTS[claim.id])
    else:
        subject = f"The paper's “{claim.stated_title}”"
    return f"{subject}, not as stated but for {claim.changes}," if claim.changes else subject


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
        places.append("in a search for counterexamples")
    return " and ".join(places)


def is_proof_step(claim: Conclusion) -> bool:
    """These are too many for a sentence each."""
    return claim.section == ERRATA or (
        claim.section == LEMMAS and not any(each.case for each in claim.judgements)
    )


def on_proof_steps(claims: Sequence[Conclusion]) -> list[str]:
    steps = [claim for claim in claims if is_proof_step(claim)]
    false, survived = (sum(claim.verdict == verdict for claim in steps) for verdict in ("violated", "holds"))
    found = {
        "false as printed (known errata, confirmed again)": false,
        "without a counterexample in a search": survived,
        "not settled": len(steps) - false - survived,
    }
    parts = [f"{n} {'is' if n == 1 else 'are'} {words}" for words, n in found.items() if n]
    return [f"Of {counted(len(steps), 'statement')} in the proofs, {', and '.join(parts)}."] if steps else []
