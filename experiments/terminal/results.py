"""One finished run in full: its verdicts, measurements, notes and files. Also a counterexample that was replayed."""

from collections.abc import Sequence

from rich.text import Text

from ..paragraphs import lines_of
from ..store.folder import COUNTEREXAMPLES
from ..store.saved import SavedRun
from ..store.summary import ClaimRecord, Measurement, Summary
from ..verdicts.proofs import MARK, PROOF_KEY
from ..verdicts.tables import MEASUREMENT_HEADERS, Row, RunTable, measurement_row, notes, remarks, run_table
from .console import PIPE_WIDTH, Cell, say, say_paragraph, show_table, table_as_text
from .preview import show_case, show_prescriptions

VERDICT_HEADERS = ("claim", "verdict", "why")
UNWRAPPED = ("claim", "verdict")
INDENT = "  "
VERDICT_STYLES = {"holds": "green", "violated": "bold red", "inconclusive": "yellow"}
# The kinds of data that are real samples, on which a reader wants to know what the theorems would ask for.
DATA_SETS = ("file", "digits", "array")


def show_run(run: SavedRun) -> None:
    """Show all that a run found, and where its figure and counterexamples are."""
    summary = run.typed
    # The case of a search is only the worst problem that it found, and is no heading for its verdicts.
    if len(summary.cases) == 1 and summary.experiment != "search":
        for name, case in summary.cases.items():
            show_case(name, case)
    if summary.config["data"].get("kind") in DATA_SETS:
        show_prescriptions(summary.details.get("prescriptions", []))

    show_verdicts(summary.claims, summary.experiment)
    _show_measurements(summary.measurements, names_cases=len(summary.cases) > 1)
    for note in notes(summary):
        words, _, command = note.partition("\n")
        say_paragraph(words)
        if command:
            say(command)

    for path in sorted(run.path.glob(f"{COUNTEREXAMPLES}/*.json")):
        say(f"Counterexample, for krasulina --replay: {path}")
    say(f"Plot: {run.path / summary.experiment}.png (and .pdf)")


def show_verdicts(claims: Sequence[ClaimRecord], experiment: str = "") -> None:
    """Show the table of verdicts, and under it the claims that do not apply and the key to the mark of a proof."""
    table = run_table(claims, experiment)
    show_table(VERDICT_HEADERS, _verdict_cells(table), whole=UNWRAPPED)
    footnotes = _footnotes(table)
    for footnote in footnotes:
        say_paragraph(footnote, hanging=INDENT)
    if footnotes:
        say()


def verdicts_as_text(summary: Summary) -> str:
    """The table of verdicts as a pipe gets it, followed by the run's remarks. It is empty if there are neither."""
    table = run_table(summary.claims, summary.experiment)
    lines = []
    if table.sections:
        lines += [table_as_text(VERDICT_HEADERS, _verdict_cells(table), whole=UNWRAPPED), ""]
    for footnote in _footnotes(table):
        lines += lines_of(footnote, PIPE_WIDTH, hanging=INDENT)
    for remark in remarks(summary):
        words, _, command = remark.partition("\n")
        lines += [*lines_of(words, PIPE_WIDTH), *command.splitlines()]
    return "\n".join(lines).rstrip()


def _footnotes(table: RunTable) -> list[str]:
    return [*table.folded, PROOF_KEY] if table.has_a_proved_claim else table.folded


def _verdict_cells(table: RunTable) -> list[list[Cell]]:
    """Three cells for each row. Each has several lines, which leaves most of the width to the reason."""
    cells: list[list[Cell]] = []
    for heading, rows in table.sections.items():
        if len(table.sections) > 1:
            spacing = "\n" if cells else ""
            cells.append([Text(f"{spacing}{heading}:", "bold"), "", ""])
        for row in rows:
            claim = f"{row.id}\n{INDENT}{MARK}" if row.proof else row.id
            cells.append([claim, _verdict_cell(row), _reason(row, table.names_cases)])
    return cells


def _verdict_cell(row: Row) -> Text:
    """The verdict in its colour, over its evidence. The violation of a known erratum is marked as such."""
    cell = coloured(row.verdict, row.verdict)
    if row.erratum and row.verdict == "violated":
        cell += "\n(erratum)"
    if row.verdict != "not_applicable":
        cell += f"\n({row.evidence})"
    return cell


def _reason(row: Row, names_cases: bool) -> str:
    """The note, under a line with the cases and the looseness if there are any."""
    opening = []
    if names_cases:
        opening.append(f"in {row.cases}")
    if row.headline:
        opening.append(row.headline)
    return f"{', '.join(opening)};\n{row.note}" if opening else row.note


def _show_measurements(measurements: Sequence[Measurement], *, names_cases: bool) -> None:
    """Show the table of measurements, without a column that says nothing."""
    rows = [measurement_row(measurement) for measurement in measurements]
    left_out = set() if names_cases else {"case"}
    if not any(row.expected for row in rows):
        left_out.add("expected")
    shown = [place for place, header in enumerate(MEASUREMENT_HEADERS) if header not in left_out]
    headers = [MEASUREMENT_HEADERS[place] for place in shown]
    show_table(headers, [[row[place] for place in shown] for row in rows], whole=["case", "value"])


def coloured(words: str, verdict: str) -> Text:
    """Words in the colour of a verdict. Text that is added to them later does not take that colour."""
    return Text.assemble((words, VERDICT_STYLES.get(verdict, "")))


def show_counterexample(claim: ClaimRecord) -> None:
    """Show a statement, and all that is needed to check it by hand on the instance that was replayed."""
    say(f"{claim.title} ({claim.source})" if claim.source else claim.title, "bold")

    # An explanation has its own line for the claim, in plain text, which takes the place of this LaTeX.
    lines = {"claim": claim.statement}
    if claim.numbers.get("explanation"):
        lines.update(claim.numbers["explanation"])
    else:
        lines["instance"] = claim.numbers.get("instance", "")
    lines["hypotheses"] = "; ".join(
        hypothesis.name if hypothesis.met else f"{hypothesis.name} (unmet)" for hypothesis in claim.hypotheses
    )

    for heading, line in lines.items():
        if line:
            opening = f"{INDENT}{heading:<12}"
            say_paragraph(line, indent=opening, hanging=" " * len(opening))
    say()
