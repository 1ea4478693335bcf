"""One figure for each run, drawn only from its saved files."""

from importlib import import_module

import matplotlib
from matplotlib.figure import Figure

from ..store.files import replacing
from ..store.saved import SavedRun
from .style import STYLE

DOTS_PER_INCH = 130


def draw(run: SavedRun) -> Figure:
    with matplotlib.rc_context(STYLE):  # type: ignore[arg-type]
        figure: Figure = import_module(f".{run.typed.experiment}", __name__).draw(run)
    return figure


def caption(experiment: str) -> str:
    """What to look at in an experiment's figure."""
    return str(import_module(f".{experiment}", __name__).CAPTION)


def save_figure(run: SavedRun) -> None:
    figure, stem = draw(run), run.typed.experiment
    with matplotlib.rc_context(STYLE):  # type: ignore[arg-type]
        with replacing(run.path / f"{stem}.png") as file:
            figure.savefig(file, format="png", dpi=DOTS_PER_INCH)
        # The layout is found, and finding it again would take as long as drawing.
        figure.set_layout_engine("none")
        with replacing(run.path / f"{stem}.pdf") as file:
            figure.savefig(file, format="pdf", metadata={"CreationDate": None})
