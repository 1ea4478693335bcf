"""A finished run: verdicts, measurements, notes and paths."""

from collections.abc import Sequence

from rich.text import Text

from ..store.folder import COUNTEREXAMPLES
from ..store.saved import SavedRun
from ..store.summary import ClaimRecord
from ..verdicts.tables import MEASUREMENT_HEADERS, Row, measurement_row, verdict_rows
from .console import console, say, show_table
from .preview import show_case, show_prescriptions

WIDE_SCREEN = 120
STYLES = {"holds": "green", "violated": "bold red", "inconclusive": "yellow"}


def show_run(run: SavedRun) -> None:
    summary = run.typed
    if len(summary.cases) == 1 and summary.experiment != "search":
        show_case(*next(iter(summary.cases.items())))
    if summary.config["data"].get("kind") in ("file", "digits"):
        show_prescriptions(summary.details.get("prescriptions", []))
    show_verdicts(summary.claims)
    show_table(MEASUREMENT_HEADERS, map(measurement_row, summary.measurements))
    for note in summary.notes:
        say(note)
    for path in sorted(run.path.glob(f"{COUNTEREXAMPLES}/*.json")):
        say(f"Counterexample, for krasulina --replay: {path}")
    say(f"Plot: {run.path / summary.experiment}.png (and .pdf)")


def show_verdicts(claims: Sequence[ClaimRecord]) -> None:
    """On a narrow screen the evidence and the looseness stand with the verdict, which leaves room for the reason."""
    narrow = console().width < WIDE_SCREEN
    # A search names each case after its claim, and a column of those would say nothing.
    several = len({claim.case for claim in claims} - {claim.id for claim in claims}) > 1
    rows: list[list[str | Text]] = []
    for row in verdict_rows(claims):
        found: list[str | Text] = [verdict_text(row), row.evidence, row.looseness]
        if narrow:
            found = [verdict_text(row) + f", {row.evidence}" + f"\n{row.looseness}" * (row.looseness != "–")]
        rows.append([row.id, *[row.cases] * several, *found, row.note])
    columns = ["verdict"] if narrow else ["verdict", "evidence", "looseness"]
    show_table(["claim", *["case"] * several, *columns, "why"], rows, whole=("claim", *columns))


def show_counterexample(claim: ClaimRecord) -> None:
    """The statement, and all that is needed to check it on this instance."""
    say(claim.title + f" ({claim.source})" * bool(claim.source), "bold")
    lines = dict(claim.numbers.get("explanation") or {"instance": claim.numbers.get("instance")})
    # Where the claim has no form in plain text, its LaTeX is shown.
    lines = {"claim": claim.statement, **lines}
    lines["hypotheses"] = "; ".join(each.name + " (unmet)" * (not each.met) for each in claim.hypotheses)
    for heading, line in lines.items():
        if line:
            say(f"  {heading:<12}{line}")
    say()


def verdict_text(row: Row) -> Text:
    known = row.erratum and row.verdict == "violated"
    return Text.assemble((row.verdict + "\n(erratum)" * known, STYLES.get(row.verdict, "")))
