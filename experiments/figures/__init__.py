"""One figure for each run, drawn only from its saved files.

Each experiment has a module of its name, with
- `draw(run)`, the whole figure, in this project's style;
- `CAPTION`, what to look at in it;
- `panel(axes, run)`, its main panel on a user's axes. That takes its colours from the axes' cycle, sets no font,
  line width, title or legend, and keeps its labels short. `overlay.py` makes room for it among other runs.
"""

from importlib import import_module
from io import BytesIO
from pathlib import Path
from types import ModuleType

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from krasulina_core.errors import InputError

from ..store.files import replacing
from ..store.saved import SavedRun
from ..verdicts.tables import remarks
from .overlay import overlaid
from .style import add_notes, own_style

DOTS_PER_INCH = 130


def _module(experiment: str) -> ModuleType:
    return import_module(f".{experiment}", __name__)


def draw(run: SavedRun) -> Figure:
    with own_style():
        figure: Figure = _module(run.typed.experiment).draw(run)
        # A search's figure has each problem in words already, and nobody copies a command from a picture.
        commands = tuple(filter(None, (claim.numbers.get("command") for claim in run.typed.claims)))
        add_notes(figure, [note for note in remarks(run.typed) if not note.endswith(commands)])
    return figure


def draw_panel(axes: Axes, run: SavedRun, label: str | None = None) -> None:
    if not isinstance(axes, Axes):
        raise InputError(f"ax must be one Matplotlib Axes, not {type(axes).__name__}")
    if not hasattr(module := _module(run.typed.experiment), "panel"):
        raise InputError(f"experiment={run.typed.experiment} has no main panel: call plot() without ax")
    with overlaid(axes, run, label):
        module.panel(axes, run)


def caption(experiment: str) -> str:
    """What to look at in an experiment's figure."""
    return str(_module(experiment).CAPTION)


def save_figure(run: SavedRun) -> None:
    save_as(draw(run), run.path, run.typed.experiment)


def save_as(figure: Figure, folder: Path, stem: str) -> None:
    png = as_png(figure)
    with replacing(folder / f"{stem}.png") as file:
        file.write(png)
    # The layout is found, and finding it again would take as long as drawing.
    figure.set_layout_engine("none")
    with own_style(), replacing(folder / f"{stem}.pdf") as file:
        figure.savefig(file, format="pdf", metadata={"CreationDate": None})


def as_png(figure: Figure) -> bytes:
    with own_style():
        figure.savefig(buffer := BytesIO(), format="png", dpi=DOTS_PER_INCH)
    return buffer.getvalue()
