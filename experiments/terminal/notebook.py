"""A run's verdicts as a notebook shows them. The styles are inline, since Jupyter aligns every cell to the right."""

from html import escape

from ..store.summary import Summary
from ..verdicts.proofs import MARK, PROOF_KEY
from ..verdicts.tables import Row, remarks, run_table

CELL_STYLE = "text-align: left; vertical-align: top; white-space: normal"
WIDEST_TABLE = "60em"


def verdicts_as_html(summary: Summary) -> str:
    """The table of verdicts, and under it the claims that do not apply and the run's remarks."""
    table = run_table(summary.claims, summary.experiment)
    headers = ["claim", *(["cases"] if table.names_cases else []), "verdict", "looseness", "why"]
    lines = [_line([escape(header) for header in headers], tag="th")]
    for heading, rows in table.sections.items():
        if len(table.sections) > 1:
            lines.append(f'<tr><th colspan="{len(headers)}" style="{CELL_STYLE}">{escape(heading)}</th></tr>')
        lines += [_line(_cells(row, table.names_cases)) for row in rows]

    key = [PROOF_KEY] if table.has_a_proved_claim else []
    paragraphs = [_paragraph(remark) for remark in [*table.folded, *key, *remarks(summary)]]
    html_table = f'<table style="table-layout: auto; max-width: {WIDEST_TABLE}">{"".join(lines)}</table>'
    return html_table + "".join(paragraphs)


def _cells(row: Row, names_cases: bool) -> list[str]:
    claim = f"<code>{escape(row.id)}</code>"
    if row.proof:
        claim += f"<br><small>{MARK}</small>"
    verdict = f"<b>{row.verdict}</b>"
    if row.erratum and row.verdict == "violated":
        verdict += " (erratum)"
    if row.verdict != "not_applicable":
        verdict += f"<br><small>{row.evidence}</small>"
    cases = [escape(row.cases)] if names_cases else []
    return [claim, *cases, verdict, escape(row.looseness), escape(row.note)]


def _line(cells: list[str], tag: str = "td") -> str:
    return "<tr>" + "".join(f'<{tag} style="{CELL_STYLE}">{cell}</{tag}>' for cell in cells) + "</tr>"


def _paragraph(remark: str) -> str:
    """A remark's second line is a command, and is set apart to be copied."""
    words, _, command = remark.partition("\n")
    block = f'<pre style="white-space: pre-wrap">{escape(command)}</pre>' if command else ""
    return f"<p>{escape(words)}</p>{block}"
