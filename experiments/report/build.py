"""From run folders to the three files of a report."""

from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from .. import escaping
from ..store.files import write_text
from ..store.folder import Destination
from ..verdicts.conclusions import gather, sections
from ..verdicts.looseness import KEY
from ..verdicts.tables import MEASUREMENT_HEADERS
from .figures import place_figures
from .folders import PAGE, find_runs
from .mathematics import typeset
from .opening import headlines, opening
from .runs import read_run, sides
from .sweeps import find_sweeps


def build_report(runs: list[Path], folder: Path | None) -> Path:
    """Write report.html, verdicts.md and verdicts.tex into `folder`, and return the path of the first.

    Each of `runs` is a run's folder or a folder of runs; with none, the newest under results/ are taken.
    With no `folder`, a new one is made under results/report/.
    """
    found = [read_run(path, name) for path, name in find_runs(runs).items()]
    found.sort(key=lambda run: run.finished)
    claims = gather({run.name: run.summary for run in found if run.summary})
    readable = {run.name: run for run in found if run.readable}
    leading = [readable[each.run] for each in headlines(claims)]
    content = {
        "opening": opening(claims),
        "headlines": leading,
        "table": sections(claims),
        "claims": claims,
        "runs": list(readable.values()),
        "named": readable,
        "sweeps": find_sweeps(found),
        "troubled": [run for run in found if run.troubles],
        "caveats": list(dict.fromkeys(caveat for run in found for caveat in run.caveats)),
        "figures": place_figures(leading, claims, readable),
        "looseness_key": KEY,
        "measurement_headers": MEASUREMENT_HEADERS,
        "typeset": typeset,
        "sides": sides,
        "built": f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
    }
    folder = Destination(folder).resolve("report")
    for name, templates in (
        ("verdicts.md", _templates(escaping.markdown)),
        ("verdicts.tex", _templates(escaping.latex)),
        (PAGE, _templates(None)),
    ):
        write_text(folder / name, templates.get_template(f"{name}.j2").render(content))
    return folder / PAGE


def _templates(escape: Callable[[object], str] | None) -> Environment:
    """Every value that a template prints is escaped: by `escape`, or else as HTML."""
    return Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=escape is None,
        finalize=escape,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
