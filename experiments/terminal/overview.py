"""Several runs in few lines: a line for each run of a suite, and what a suite or a sweep found in all."""

from collections.abc import Mapping, Sequence

from rich.text import Text

from ..store.saved import SavedRun
from ..store.summary import VERDICTS, Summary
from ..verdicts.conclusions import UNEXPECTED, Conclusion, approximated, gather
from ..verdicts.proofs import PROOF_KEY, proof_cell
from ..verdicts.sentences import is_proof_step, on_proof_steps, sentence
from ..wording import approximations
from .console import Cell, console, say, show_table
from .results import coloured

# More claims than this with one verdict are counted, and not named.
MOST_NAMED = 8


def show_briefly(run: SavedRun) -> None:
    """Show one line for a run of a suite: its claims, grouped by their worst verdict, and what was not tried."""
    claims = gather({"": run.typed})
    names_by_verdict: dict[str, list[str]] = {}
    for claim in sorted(claims, key=lambda claim: VERDICTS.index(claim.verdict)):
        names_by_verdict.setdefault(claim.verdict_in_words, []).append(claim.with_changes(claim.id))

    groups = []
    for verdict, names in names_by_verdict.items():
        listed = ", ".join(names) if len(names) <= MOST_NAMED else f"{len(names)} claims"
        groups.append(coloured(verdict, verdict) + f": {listed}")

    if not groups:
        groups.append(Text(f"no verdicts; see {run.path / run.typed.experiment}.png"))
    gaps = [gap for claim in claims for judgement in claim.judgements for gap in judgement.gaps]
    groups += [Text(gap) for gap in dict.fromkeys(gaps)]
    approximation = approximations(map(run.typed.approximation_in, run.typed.cases))
    if approximation:
        groups.append(Text(f"approximated by {approximation}"))
    console().print(Text("  ") + Text("; ").join(groups), soft_wrap=True)


def show_overview(summaries: Mapping[str, Summary]) -> None:
    """Show the table that ends a sweep: each claim once, with the number of cases that gave each verdict."""
    say(f"\nAll {len(summaries)} runs", "bold cyan")
    claims = gather(summaries)
    rows: list[list[Cell]] = []
    for claim in claims:
        name = claim.with_changes(claim.id)
        rows.append([name, _tally_cell(claim), claim.looseness_cell, proof_cell(claim.proof)])
    show_table(("claim", "verdict (cases)", "looseness", "proof"), rows)
    _explain_the_mark(claims)


def _tally_cell(claim: Conclusion) -> Text:
    """Such as "holds (3), vacuous (1)", followed by what the cases left untried."""
    counts = [coloured(f"{verdict} ({cases})", verdict) for verdict, cases in claim.tally.items()]
    gaps = "".join(f"; {gap}" for gap in [*claim.gaps, *approximated(claim.judgements)])
    return Text(", ").join(counts) + gaps


def show_conclusions(summaries: Mapping[str, Summary]) -> None:
    """Show the sentences that end a suite: one for each theorem, and a count of the steps of the proofs."""
    claims = gather(summaries)
    say()
    for claim in claims:
        if not is_proof_step(claim):
            say(sentence(claim), _emphasis(claim))
    for line in on_proof_steps(claims):
        say(line)
    _explain_the_mark(claims)


def _explain_the_mark(claims: Sequence[Conclusion]) -> None:
    if any(claim.proof for claim in claims):
        say(PROOF_KEY)


def _emphasis(claim: Conclusion) -> str:
    """The style of a claim's sentence. A surprise stands out most, and then the paper's own results."""
    if claim.section == UNEXPECTED:
        return "bold red"
    if claim.origin == "paper":
        return "bold"
    return ""
