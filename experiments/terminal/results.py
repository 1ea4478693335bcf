"""One finished run in full: its verdicts, measurements, notes and files. Also a counterexample that was replayed."""

from collections.abc import Sequence

from rich.text import Text

from ..store.folder import COUNTEREXAMPLES
from ..store.saved import SavedRun
from ..store.summary import ClaimRecord
from ..verdicts.proofs import MARK, PROOF_KEY, proof_cell
from ..verdicts.tables import MEASUREMENT_HEADERS, Row, measurement_row, notes, verdict_rows
from .console import Cell, console, say, show_table
from .preview import show_case, show_prescriptions

# A screen of fewer columns than this gets the narrow table of verdicts.
WIDE_SCREEN = 120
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

    show_verdicts(summary.claims)
    show_table(MEASUREMENT_HEADERS, [measurement_row(measurement) for measurement in summary.measurements])
    for note in notes(summary):
        say(note)

    for path in sorted(run.path.glob(f"{COUNTEREXAMPLES}/*.json")):
        say(f"Counterexample, for krasulina --replay: {path}")
    say(f"Plot: {run.path / summary.experiment}.png (and .pdf)")


def show_verdicts(claims: Sequence[ClaimRecord]) -> None:
    """Show the table of verdicts.

    On a narrow screen the evidence and the looseness share the verdict's cell, and the mark of a proof shares the
    claim's, which leaves room for the reason.
    """
    narrow = console().width < WIDE_SCREEN
    verdict_headers = ["verdict"] if narrow else ["verdict", "evidence", "looseness"]
    case_headers = ["case"] if _cases_need_naming(claims) else []

    any_proved = any(claim.proof for claim in claims)
    proof_headers = ["proof"] if any_proved and not narrow else []

    rows = []
    for row in verdict_rows(claims):
        cells: list[Cell] = [f"{row.id}\n{MARK}" if narrow and row.proof else row.id]
        if case_headers:
            cells.append(row.cases)
        if narrow:
            cells.append(_narrow_verdict_cell(row))
        else:
            cells += [_verdict_cell(row), row.evidence, row.looseness]
        if proof_headers:
            cells.append(proof_cell(row.proof))
        cells.append(row.note)
        rows.append(cells)
    headers = ["claim", *case_headers, *verdict_headers, *proof_headers, "why"]
    show_table(headers, rows, whole=["claim", *verdict_headers, *proof_headers])
    if any_proved:
        say(f"{PROOF_KEY}\n")


def _cases_need_naming(claims: Sequence[ClaimRecord]) -> bool:
    """Whether a column of cases would tell the rows apart. In a search it would only repeat the claims' ids."""
    cases = {claim.case for claim in claims}
    claim_ids = {claim.id for claim in claims}
    return len(cases - claim_ids) > 1


def _verdict_cell(row: Row) -> Text:
    """The verdict in its colour. The violation of a known erratum is marked as such."""
    words = row.verdict
    if row.erratum and row.verdict == "violated":
        words += "\n(erratum)"
    return coloured(words, row.verdict)


def _narrow_verdict_cell(row: Row) -> Text:
    """The verdict and its evidence, and under them the looseness if there is any."""
    cell = _verdict_cell(row) + f", {row.evidence}"
    if row.looseness != "–":
        cell += f"\n{row.looseness}"
    return cell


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
            say(f"  {heading:<12}{line}")
    say()
