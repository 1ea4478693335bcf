"""One figure for each run, drawn only from its saved files.

`FIGURES` says which figure each experiment has. `style` and `scales` hold what all figures share, `claim_panels`
draws claims as `verdicts.shapes` describes them, and `overlay` makes room for several runs on a user's axes,
and `legend_room` for their legend. The figure of a sweep is in `sweep_figure`.
"""

from collections.abc import Callable
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from krasulina_core.errors import InputError

from ..store.files import replacing
from ..store.saved import SavedRun
from ..store.summary import Summary
from ..verdicts.tables import remarks
from . import arrival, audit, compare, convergence, escape, initialization, looseness, noise, search
from .claim_panels import notes_on_claims
from .overlay import overlaid
from .style import add_notes, own_style

DOTS_PER_INCH = 130


class ExperimentFigure(NamedTuple):
    """How the runs of one experiment are drawn."""

    # Builds the whole figure, in this project's style.
    draw: Callable[[SavedRun], Figure]
    # Draws the main panel on a user's axes. It takes its colours from their cycle, sets no font, line width, title
    # or legend, and keeps its labels short.
    panel: Callable[[Axes, SavedRun], None]
    # What to look at in the figure.
    caption: str
    # What must be said at the foot of one run's figure, besides the run's own remarks.
    notes: Callable[[SavedRun], list[str]] = lambda run: []


FIGURES = {
    "theorem1": ExperimentFigure(
        convergence.draw_theorem, convergence.theorem_panel, convergence.THEOREM1_CAPTION, notes_on_claims
    ),
    "theorem2": ExperimentFigure(
        convergence.draw_theorem, convergence.theorem_panel, convergence.THEOREM2_CAPTION, notes_on_claims
    ),
    "trajectories": ExperimentFigure(
        convergence.draw_trajectories,
        convergence.trajectories_panel,
        convergence.TRAJECTORIES_CAPTION,
        notes_on_claims,
    ),
    "dimension": ExperimentFigure(
        convergence.draw_dimension,
        convergence.dimension_panel,
        convergence.DIMENSION_CAPTION,
        notes_on_claims,
    ),
    "looseness": ExperimentFigure(looseness.draw, looseness.panel, looseness.CAPTION),
    "initialization": ExperimentFigure(initialization.draw, initialization.panel, initialization.CAPTION),
    "arrival": ExperimentFigure(arrival.draw, arrival.panel, arrival.CAPTION),
    "escape": ExperimentFigure(escape.draw, escape.panel, escape.CAPTION),
    "audit": ExperimentFigure(audit.draw, audit.panel, audit.CAPTION),
    "search": ExperimentFigure(search.draw, search.panel, search.CAPTION, search.notes),
    "noise": ExperimentFigure(noise.draw, noise.panel, noise.CAPTION),
    "compare": ExperimentFigure(compare.draw, compare.panel, compare.CAPTION),
}


def draw(run: SavedRun) -> Figure:
    """The whole figure of a run, with the run's notes at its foot."""
    with own_style():
        kind = FIGURES[run.typed.experiment]
        figure = kind.draw(run)
        add_notes(figure, [*kind.notes(run), *_notes_for_a_figure(run.typed)])
    return figure


def _notes_for_a_figure(summary: Summary) -> list[str]:
    """The run's remarks, but for those that end with the command of a problem that a search found.

    A search's figure has each problem in words already, and nobody copies a command from a picture.
    """
    commands = tuple(claim.numbers["command"] for claim in summary.claims if claim.numbers.get("command"))
    return [note for note in remarks(summary) if not note.endswith(commands)]


def draw_panel(axes: Axes, run: SavedRun, label: str | None = None) -> None:
    """Draw a run's main panel on a user's axes, beside any runs that are there. `label` names it in the legend."""
    if not isinstance(axes, Axes):
        raise InputError(f"ax must be one Matplotlib Axes, not {type(axes).__name__}")
    with overlaid(axes, run, label):
        FIGURES[run.typed.experiment].panel(axes, run)


def caption(experiment: str) -> str:
    """What to look at in an experiment's figure."""
    return FIGURES[experiment].caption


def save_figure(run: SavedRun) -> None:
    """Write a run's figure into its folder, under the name of its experiment."""
    save_as(draw(run), run.path, run.typed.experiment)


def save_as(figure: Figure, folder: Path, stem: str) -> None:
    """Write a figure as `stem`.png and `stem`.pdf."""
    png = as_png(figure)
    with replacing(folder / f"{stem}.png") as file:
        file.write(png)
    # Rendering the PNG found the layout, and finding it again would take as long as drawing.
    figure.set_layout_engine("none")
    with own_style(), replacing(folder / f"{stem}.pdf") as file:
        figure.savefig(file, format="pdf", metadata={"CreationDate": None})


def as_png(figure: Figure) -> bytes:
    """Render a figure, whatever the user's matplotlibrc says."""
    buffer = BytesIO()
    with own_style():
        figure.savefig(buffer, format="png", dpi=DOTS_PER_INCH)
    return buffer.getvalue()
