"""Several runs in few lines: a line for each run of a suite, and what a suite or a sweep found in all."""

from collections.abc import Mapping

from rich.text import Text

from ..store.saved import SavedRun
from ..store.summary import VERDICTS, Summary
from ..verdicts.conclusions import UNEXPECTED, gather
from ..verdicts.sentences import is_proof_step, on_proof_steps, sentence
from .console import console, say, show_table
from .results import STYLES

# More claims than this with one verdict are counted, and not named.
MOST_NAMED = 8


def show_briefly(run: SavedRun) -> None:
    """The claims by their worst verdict in this run. A run that judges none has only its figure to offer."""
    names: dict[str, list[str]] = {}
    for claim in sorted(gather({"": run.typed}), key=lambda each: VERDICTS.index(each.verdict)):
        names.setdefault(claim.verdict_in_words, []).append(claim.with_changes(claim.id))
    parts = [
        Text.assemble(
            (verdict, STYLES.get(verdict, "")),
            ": " + (", ".join(ids) if len(ids) <= MOST_NAMED else f"{len(ids)} claims"),
        )
        for verdict, ids in names.items()
    ]
    line = Text("; ").join(parts) or Text(f"no verdicts; see {run.path / run.typed.experiment}.png")
    console().print(Text("  ") + line, soft_wrap=True)


def show_overview(summaries: Mapping[str, Summary]) -> None:
    """Each claim once, with the number of cases that gave each verdict."""
    say(f"\nAll {len(summaries)} runs", "bold cyan")
    rows = [
        (
            claim.with_changes(claim.id),
            Text(", ").join(Text(f"{name} ({n})", STYLES.get(name, "")) for name, n in claim.tally.items())
            + "".join(f"; {gap}" for gap in claim.gaps),
            claim.looseness_cell,
        )
        for claim in gather(summaries)
    ]
    show_table(("claim", "verdict (cases)", "looseness"), rows)


def show_conclusions(summaries: Mapping[str, Summary]) -> None:
    """A line for each theorem."""
    claims = gather(summaries)
    say()
    for claim in claims:
        if not is_proof_step(claim):
            say(
                sentence(claim),
                "bold red" if claim.section == UNEXPECTED else "bold" * (claim.origin == "paper"),
            )
    for line in on_proof_steps(claims):
        say(line)
