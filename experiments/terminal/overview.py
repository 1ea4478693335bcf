"""Several runs in few lines: a line for each run of a suite, and what a suite or a sweep found in all."""

from collections.abc import Mapping, Sequence

from rich.text import Text

from ..store.saved import SavedRun
from ..store.summary import VERDICTS, Summary
from ..verdicts import paper
from ..verdicts.account import Account, Chapter
from ..verdicts.conclusions import MAIN_RESULTS, UNEXPECTED, Conclusion, approximated, gather
from ..verdicts.proofs import PROOF_KEY, proof_cell
from ..verdicts.sentences import sentence
from ..wording import approximations, counted
from .console import Cell, console, paragraph_width, say, say_paragraph, show_table
from .results import coloured

INDENT = "  "


def show_briefly(run: SavedRun) -> None:
    """Show one line for a run of a suite: its claims, grouped by their worst verdict, and what was not tried."""
    claims = gather({"": run.typed})
    by_verdict: dict[str, list[Conclusion]] = {}
    for claim in sorted(claims, key=lambda claim: VERDICTS.index(claim.verdict)):
        by_verdict.setdefault(claim.verdict_in_words, []).append(claim)

    groups = [coloured(verdict, verdict) + f": {_listed(alike)}" for verdict, alike in by_verdict.items()]
    if not groups:
        groups.append(Text(f"no verdicts; see its {run.typed.experiment}.png"))
    gaps = [gap for claim in claims for judgement in claim.judgements for gap in judgement.gaps]
    groups += [Text(gap) for gap in dict.fromkeys(gaps)]
    approximation = approximations(map(run.typed.approximation_in, run.typed.cases))
    if approximation:
        groups.append(Text(f"approximated by {approximation}"))
    for line in Text("; ").join(groups).wrap(console(), paragraph_width() - len(INDENT)):
        line.rstrip()
        console().print(Text(INDENT) + line, soft_wrap=True)


def _listed(claims: Sequence[Conclusion]) -> str:
    """The names of the paper's main results, of users' claims and of surprises, and a count of the rest."""
    names: list[str] = []
    for claim in claims:
        if claim.origin == "paper" and claim.id in MAIN_RESULTS:
            name = claim.with_changes(MAIN_RESULTS[claim.id].name)
            # The reason is given once, since a proposition shares it with its theorem.
            is_first_ruled_out = claim.verdict == "not_applicable" and not names
            names.append(
                f"{name} (unmet: {', '.join(claim.unmet)})" if is_first_ruled_out and claim.unmet else name
            )
        elif claim.origin == "user" or claim.section == UNEXPECTED:
            names.append(f"“{claim.title}”")
    rest = len(claims) - len(names)
    if rest:
        names.append(counted(rest, "other claim" if names else "claim"))
    return ", ".join(names)


def show_overview(summaries: Mapping[str, Summary]) -> None:
    """Show the table that ends a sweep: each claim once, with the number of cases that gave each verdict."""
    say(f"\nAll {len(summaries)} runs", "bold cyan")
    claims = gather(summaries)
    rows: list[list[Cell]] = []
    for claim in claims:
        name = claim.with_changes(claim.id)
        rows.append([name, _tally_cell(claim), proof_cell(claim.proof)])
    show_table(("claim", "verdict (cases), and looseness", "proof"), rows, whole=["claim", "proof"])
    if any(claim.proof for claim in claims):
        say_paragraph(PROOF_KEY)


def _tally_cell(claim: Conclusion) -> Text:
    """Such as "holds (3), vacuous (1)", over a line for each thing left untried, and the looseness."""
    counts = [coloured(f"{verdict} ({cases})", verdict) for verdict, cases in claim.tally.items()]
    remarks = [*claim.gaps, *approximated(claim.judgements)]
    if claim.looseness:
        remarks.append(claim.looseness.cell)
    return Text(", ").join(counts) + "".join(f"\n{INDENT}{remark}" for remark in remarks)


def show_conclusions(summaries: Mapping[str, Summary]) -> None:
    """Show the end of a suite: the algorithm, each theorem with its verdict, other claims, and what is folded.

    Surprises come last, where the reader's eye is.
    """
    if not summaries:
        return
    account = Account(summaries)
    if account.shows_algorithm:
        _show_algorithm()
    _heading("Symbols and terms")
    _show_definitions([*account.symbols, *account.terms])
    if account.shows_paper:
        say()
        say_paragraph(paper.ASSEMBLED)

    for chapter in account.chapters:
        _show_chapter(chapter)
    _show_sentences("Other results", [*map(sentence, account.others), *account.on_papers_steps])
    _show_sentences("False as printed", [claim.title for claim in account.errata])
    _show_sentences("Your own and other papers' claims", [*map(sentence, account.users)])
    _show_sentences("Unexpected or not settled", [*map(sentence, account.surprises)], "bold red")

    say()
    say_paragraph(f"Folded at the end of the report: {account.folded_in_words}.")


def _show_algorithm() -> None:
    _heading("The algorithm")
    say_paragraph(paper.AIM, indent=INDENT)
    width = max(len(line.text) for line in paper.ALGORITHM)
    for line in paper.ALGORITHM:
        say(f"{INDENT * 3}{line.text:{width}}   {line.words}")


def _show_definitions(definitions: Sequence[paper.Definition]) -> None:
    width = max(len(term) for term, _ in definitions)
    for term, meaning in definitions:
        first = f"{INDENT}{term:{width}}  "
        say_paragraph(meaning, indent=first, hanging=" " * len(first))


def _show_chapter(chapter: Chapter) -> None:
    _heading(chapter.heading)
    for line in chapter.statement:
        say_paragraph(line.words, indent=INDENT)
        say(f"{INDENT * 3}{line.text}")
    say()
    for label, text in chapter.facts:
        style = "bold" if label == "Verdict" else ""
        say_paragraph(f"{label}: {text}", style, indent=INDENT, hanging=INDENT * 2)


def _show_sentences(heading: str, sentences: Sequence[str], style: str = "") -> None:
    if sentences:
        _heading(heading)
    for text in sentences:
        say_paragraph(text, style, indent=INDENT, hanging=INDENT * 2)


def _heading(text: str) -> None:
    say(f"\n{text}", "bold cyan")
