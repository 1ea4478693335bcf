"""From the folders of runs to the three files of a report, by way of the templates beside this module."""

from base64 import b64encode
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from .. import escaping
from ..store.files import write_text
from ..store.folder import Destination
from ..verdicts import paper
from ..verdicts.account import Account
from ..verdicts.conclusions import sections
from ..verdicts.looseness import KEY
from ..verdicts.proofs import MARK, PROOF_KEY, proof_cell, statement_blocks
from ..verdicts.sentences import sentence
from ..verdicts.tables import MEASUREMENT_HEADERS
from .contents import ReportedRun, hypothesis_sides, read_run, read_sweeps
from .folders import PAGE, find_runs
from .layout import leading_run, place_figures
from .mathematics import prose, typeset


def build_report(runs: list[Path], folder: Path | None, refusals: Mapping[str, str] | None = None) -> Path:
    """Write report.html, verdicts.md and verdicts.tex into `folder`, and return the path of the first.

    Each of `runs` is a run's folder or a folder of runs; with none, the newest under results/ are taken.
    With no `folder`, a new one is made under results/report/. A suite gives its `refusals`, the reason for
    each run that it could not make, since those leave no folder.
    """
    reported = [read_run(path, name) for path, name in find_runs(runs).items()]
    reported.sort(key=lambda run: run.finished)
    variables = _template_variables(reported) | {"refusals": refusals or {}}

    destination = Destination(folder).resolve("report")
    write_text(destination / "verdicts.md", _render("verdicts.md.j2", variables, escape=escaping.markdown))
    write_text(destination / "verdicts.tex", _render("verdicts.tex.j2", variables, escape=escaping.latex))
    write_text(destination / PAGE, _render("report.html.j2", variables))
    return destination / PAGE


def _template_variables(runs: Sequence[ReportedRun]) -> dict[str, Any]:
    """All that the templates may use, by the name that it has there."""
    account = Account({run.name: run.summary for run in runs if run.summary})
    claims = account.claims
    readable = [run for run in runs if run.readable]
    runs_by_name = {run.name: run for run in readable}
    caveats = [caveat for run in runs for caveat in run.caveats]
    any_proved = any(claim.proof for claim in claims)
    # The file is quoted whole, since each block uses the notation of those before it.
    quoted_blocks = statement_blocks() if any_proved else []
    return {
        # The top of the page.
        "built": f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
        "caveats": list(dict.fromkeys(caveats)),
        "account": account,
        "paper": paper,
        "leading_run": leading_run(account, runs_by_name),
        # The claims.
        "claims": claims,
        "sections": sections(claims),
        "looseness_key": KEY,
        # The proofs.
        "any_proved": any_proved,
        "proof_mark": MARK,
        "proof_key": PROOF_KEY,
        "quoted_blocks": quoted_blocks,
        "quoted_proofs": [name for block in quoted_blocks for name in block.claims],
        # The runs.
        "runs": readable,
        "runs_by_name": runs_by_name,
        "troubled_runs": [run for run in runs if run.troubles],
        "sweeps": read_sweeps(runs),
        "figures": place_figures(account, runs_by_name),
        "measurement_headers": MEASUREMENT_HEADERS,
        # Functions.
        "sentence": sentence,
        "typeset": typeset,
        "prose": prose,
        "proof_cell": proof_cell,
        "hypothesis_sides": hypothesis_sides,
        "embedded": _embedded,
    }


def _embedded(png: bytes) -> str:
    """An image as a URL that holds it, so that the page needs no other file."""
    return f"data:image/png;base64,{b64encode(png).decode()}"


def _render(template: str, variables: dict[str, Any], escape: Callable[[object], str] | None = None) -> str:
    """Fill a template. Every value that it prints is escaped: by `escape`, or else as HTML."""
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=escape is None,
        finalize=escape,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    return environment.get_template(template).render(variables)
