"""A finished run: verdicts, measurements, notes and paths."""

from collections.abc import Sequence

from rich.text import Text

from ..store.folder import COUNTEREXAMPLES
from ..store.saved import SavedRun
from ..store.summary import ClaimRecord
from ..tables import MEASUREMENT_HEADERS, Row, measurement_row, verdict_rows
from .console import say, show_table
from .preview import show_case, show_prescriptions

STYLES = {"holds": "green", "violated": "bold red", "inconclusive": "yellow"}


def show_run(run: SavedRun) -> None:
    summary = run.typed
    if len(summary.cases) == 1:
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
    rows = [
        (row.id, row.cases, verdict_text(row), row.evidence, row.looseness, row.note)
        for row in verdict_rows(claims)
    ]
    columns = ["claim", "case", "verdict", "evidence", "looseness", "why"]
    if len({claim.case for claim in claims}) == 1:
        columns.remove("case")
        rows = [row[:1] + row[2:] for row in rows]  # type: ignore[misc]
    show_table(columns, rows, whole=("claim", "verdict", "evidence", "looseness"))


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
    return Text(row.verdict + "\n(erratum)" * known, STYLES.get(row.verdict, ""))
