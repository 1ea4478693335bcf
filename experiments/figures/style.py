"""The look that all figures share: colours, fonts, headings, notes and legends.

Legends stand under their panels, where they can cover no data. Text is wrapped here and not by Matplotlib, since a
figure's height must allow for every line before the layout is found.
"""

import io
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure, FigureBase
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.text import Annotation
from matplotlib.textpath import text_to_path
from matplotlib.transforms import ScaledTranslation
from matplotlib.typing import ColorType

from ..paragraphs import lines_of
from ..store.summary import CaseRecord, Json
from ..wording import counted

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
BLUE = "#0072B2"
ORANGE = "#E69F00"
GREEN = "#009E73"
RED = "#D55E00"
PURPLE = "#CC79A7"
SKY = "#56B4E9"
BLACK = "#000000"
COLOURS = (BLUE, ORANGE, GREEN, RED, PURPLE, SKY, BLACK)
GREY = "#767676"
DASHES = ("-", "--", "-.", ":")

POINTS_PER_INCH = 72
# The width and the height of small type, and the width of a title's type.
CHARACTERS_PER_INCH = 14
LINE_INCHES = 0.16
TITLE_CHARACTERS_PER_INCH = 9.5
# The room that a legend needs beside a label, for its sample of the line.
HANDLE_INCHES = 0.5
# In characters. A figure cuts a longer text short, and the report has the rest.
LONGEST_TEXT = 400
# The share of a panel's height that a name of two lines takes, at its right edge.
END_LABEL_SHARE = 0.09

STYLE: dict[Any, Any] = {
    "axes.prop_cycle": f"cycler(color={list(COLOURS)})",
    "lines.linewidth": 1.7,
    "font.family": "DejaVu Sans",
    "font.size": 9.5,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "figure.constrained_layout.w_pad": 0.09,
    "grid.color": "#e6e6e6",
    "legend.frameon": False,
    "legend.fontsize": 8.5,
    # Users' text stays text, dollar signs and all.
    "text.parse_math": False,
    "text.usetex": False,
    # TrueType, since many venues reject Type 3 fonts.
    "pdf.fonttype": 42,
    "ps.fonttype": 42,
}


def own_style() -> AbstractContextManager[None]:
    """A context with this project's style on top of Matplotlib's defaults, so that no matplotlibrc has a say."""
    return matplotlib.style.context(["default", STYLE])


class Picture(Figure):
    """A figure that keeps its style when it is saved, and that a notebook shows without pyplot."""

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with matplotlib.rc_context(STYLE):
            super().savefig(*arguments, **options)

    def _repr_png_(self) -> bytes:
        buffer = io.BytesIO()
        self.savefig(buffer, format="png", dpi=90)
        return buffer.getvalue()


def titled_figure(title: str, subtitle: Sequence[str], *, width: float, height: float) -> Picture:
    """An empty figure with a title, under which each text of `subtitle` starts a line of small type.

    The size is in inches. `height` has room for a title of one line and a subtitle of two, and grows for any more.
    """
    subtitle_lines = in_lines(subtitle, CHARACTERS_PER_INCH * width)
    heading = wrap(title, TITLE_CHARACTERS_PER_INCH * width)
    extra_lines = max(0, len(subtitle_lines) - 2) + heading.count("\n")
    figure = Picture(figsize=(width, height + LINE_INCHES * extra_lines), layout="constrained")
    add_heading(figure, heading, subtitle_lines, fontsize=12)
    return figure


def add_heading(figure: FigureBase, heading: str, subtitle_lines: Sequence[str], *, fontsize: float) -> None:
    """Put a bold heading at the top left of a figure or of a part of one, with lines of small type under it."""
    # The layout makes room only for the heading, so that ends with an empty line for each line of the subtitle.
    padded = heading + "\n" * len(subtitle_lines)
    title = figure.suptitle(padded, x=0.01, ha="left", fontsize=fontsize, fontweight="bold")
    subtitle = Annotation(
        "\n".join(subtitle_lines),
        (0, 0),
        xycoords=title,
        va="bottom",
        fontsize=9,
        color="#333333",
        in_layout=False,
    )
    figure.add_artist(subtitle)


def add_notes(figure: Figure, notes: Sequence[str]) -> None:
    """Put notes at the foot of a figure, so that it keeps its caveats when it is shown without its run."""
    lines = in_lines(notes, CHARACTERS_PER_INCH * figure.get_figwidth())
    if lines:
        figure.set_figheight(figure.get_figheight() + LINE_INCHES * len(lines))
        figure.supxlabel("\n".join(lines), x=0.01, ha="left", fontsize=8.5, color="#7a4a00")


def wrap(text: str, characters: float) -> str:
    """The text in lines of at most so many characters, cut short if it is very long. Even a word may be broken."""
    if len(text) > LONGEST_TEXT:
        text = text[:LONGEST_TEXT] + "…"
    return "\n".join(lines_of(text, int(characters), break_words=True))


def in_lines(texts: Sequence[str], characters: float) -> list[str]:
    """The whole of each text, in lines of at most so many characters. A text keeps its own line breaks."""
    lines = []
    for text in texts:
        for paragraph in text.splitlines():
            lines += lines_of(paragraph, int(characters), break_words=True)
    return lines


def describe_case(case: CaseRecord, seed: int, *, dimension: bool = True) -> list[str]:
    """Two lines for a subtitle: the data with the trials, and the setting. `dimension=False` leaves d out."""
    data = case.data if dimension else case.data_in_words(dimension=False)
    trials = counted(case.trials, "trial") + (" by leaps" if case.by_leaps else "")
    return [f"{rule_prefix(case)}{data}; {trials}, seed {seed}", case.setting]


def rule_prefix(case: CaseRecord) -> str:
    """The words that name a case's update rule before its data. The default rule is not named."""
    if case.algorithm == "krasulina":
        return ""
    # `RunClaim.rule_name` gives such a name.
    return (
        "The claim's own rule; " if case.algorithm.startswith("rule_of_") else f"algorithm {case.algorithm}; "
    )


def legend_below(axes: Axes, columns: int = 1) -> None:
    """Put the legend under the axes. Long labels are wrapped, and get fewer columns than were asked for."""
    all_handles, _ = axes.get_legend_handles_labels()
    handles = [handle for handle in all_handles if not _is_blank(handle)]
    if not handles:
        return

    room_inches = max(2.5, axes.bbox.width / axes.figure.dpi)
    labels = []
    widest_inches = 0.0
    for handle in handles:
        label = str(handle.get_label())
        inches = _inches_in_a_legend(label)
        labels.append(wrap(label, len(label) * room_inches / inches))
        widest_inches = max(widest_inches, inches)
    # The layout has not yet widened the axes, so there is a little more room than they have.
    columns_that_fit = int(1.15 * room_inches / (widest_inches + HANDLE_INCHES))

    # Half an inch clears the ticks and the label of the x axis.
    under_the_label = axes.transAxes + ScaledTranslation(0, -0.5, axes.figure.dpi_scale_trans)
    axes.legend(
        handles,
        labels,
        loc="upper left",
        bbox_to_anchor=(0, 0),
        bbox_transform=under_the_label,
        ncols=max(1, min(columns, columns_that_fit)),
        borderaxespad=0,
    )


def name_at_their_ends(axes: Axes, names: Mapping[Line2D, str]) -> None:
    """Write a name beside the right end of each line, in its colour. Names of lines that meet stand one under another.

    The y axis is logarithmic, and has its final limits.
    """
    bottom, top = np.log(axes.get_ylim())
    heights = {}
    for line in names:
        last = np.asarray(line.get_ydata(), dtype=float)[-1]
        if 0 < last < np.inf:
            heights[line] = float(np.clip((np.log(last) - bottom) / (top - bottom), 0, 1))

    lowest_free = 0.0
    for line in sorted(heights, key=heights.__getitem__):
        height = max(heights[line], lowest_free)
        axes.annotate(
            names[line],
            xy=(1, height),
            xycoords="axes fraction",
            xytext=(5, 0),
            textcoords="offset points",
            va="center",
            color=line.get_color(),
            fontweight="bold",
            fontsize=9,
            annotation_clip=False,
        )
        lowest_free = height + END_LABEL_SHARE


def _inches_in_a_legend(label: str) -> float:
    """The width of a label on one line. It is never 0, so that it can be divided by."""
    font = FontProperties(size=STYLE["legend.fontsize"])
    one_line = " ".join(label.split())
    points, _, _ = text_to_path.get_text_width_height_descent(one_line, font, ismath=False)
    return max(0.1, points / POINTS_PER_INCH)


def _is_blank(artist: Artist) -> bool:
    """Whether the artist is a line with no point that can be drawn."""
    if not isinstance(artist, Line2D):
        return False
    drawable = np.isfinite(artist.get_xydata()).all(axis=1)
    return not drawable.any()


def next_colour(axes: Axes) -> ColorType:
    """Take the next colour from the axes' cycle."""
    (line,) = axes.plot([], [])
    line.remove()
    return line.get_color()


def interval_bars(axes: Axes, x: Sequence[float], estimates: Sequence[Json]) -> None:
    """Draw a vertical bar from the `low` to the `high` of each saved estimate."""
    low = np.array([estimate["low"] for estimate in estimates], dtype=float)
    high = np.array([estimate["high"] for estimate in estimates], dtype=float)
    axes.vlines(x, low, high, color=BLUE)
