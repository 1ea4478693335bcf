"""The look that all figures share. Legends stand under their panels, where they can cover no data."""

import io
import math
import textwrap
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any, Literal

import matplotlib.style
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.text import Annotation, Text
from matplotlib.textpath import text_to_path
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator
from matplotlib.transforms import ScaledTranslation
from numpy.typing import ArrayLike

from ..store.summary import CaseRecord
from ..wording import counted, number, power_of_ten

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#000000")
BLUE, ORANGE, GREEN, RED, PURPLE, SKY, BLACK = COLOURS
GREY = "#767676"
DASHES = ("-", "--", "-.", ":")
# Of small type, and of a title.
CHARACTERS_PER_INCH, TITLE_CHARACTERS_PER_INCH = 14, 9.5
LINE_INCHES, HANDLE_INCHES, LONGEST_TEXT = 0.16, 0.5, 400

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
    """On top of Matplotlib's defaults, so that no matplotlibrc has a say."""
    return matplotlib.style.context(["default", STYLE])


class Picture(Figure):
    """A figure that keeps its style when it is saved, and that a notebook shows without pyplot."""

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with matplotlib.rc_context(STYLE):
            super().savefig(*arguments, **options)

    def _repr_png_(self) -> bytes:
        self.savefig(buffer := io.BytesIO(), format="png", dpi=90)
        return buffer.getvalue()


def picture(title: str, parameters: Sequence[str], width: float, height: float) -> Picture:
    lines = wrapped(parameters, CHARACTERS_PER_INCH * width)
    title = fitted(title, TITLE_CHARACTERS_PER_INCH * width)
    # `height` has room for a title of one line, and for two lines under it.
    height += LINE_INCHES * (max(0, len(lines) - 2) + title.count("\n"))
    figure = Picture(figsize=(width, height), layout="constrained")
    # The empty lines keep room for the parameters.
    heading = figure.suptitle(title + "\n" * len(lines), x=0.01, ha="left", fontsize=12, fontweight="bold")
    figure.add_artist(under(heading, "\n".join(lines)))
    return figure


def wrapped(texts: Sequence[str], characters: float) -> list[str]:
    return [
        line for text in texts for part in text.splitlines() for line in textwrap.wrap(part, int(characters))
    ]


def fitted(text: str, characters: float) -> str:
    """In lines of that length, which break even a word. The report has the rest of a very long text."""
    return "\n".join(
        textwrap.wrap(text if len(text) <= LONGEST_TEXT else text[:LONGEST_TEXT] + "…", int(characters))
    )


def add_notes(figure: Figure, notes: Sequence[str]) -> None:
    """At the foot, so that a figure that travels alone keeps its caveats."""
    if lines := wrapped(notes, CHARACTERS_PER_INCH * figure.get_figwidth()):
        figure.set_figheight(figure.get_figheight() + LINE_INCHES * len(lines))
        figure.supxlabel("\n".join(lines), x=0.01, ha="left", fontsize=8.5, color="#7a4a00")


def under(heading: Text, text: str) -> Annotation:
    return Annotation(
        text, (0, 0), xycoords=heading, va="bottom", fontsize=9, color="#333333", in_layout=False
    )


def parameters(case: CaseRecord, seed: int, *, dimension: bool = True) -> list[str]:
    return [
        rule_prefix(case) + (case.data if dimension else case.data_in_words(dimension=False)),
        f"{case.setting}; {counted(case.trials, 'trial')}, seed {seed}",
    ]


def rule_prefix(case: CaseRecord) -> str:
    """Any rule but the default is named before the data."""
    return "" if case.algorithm == "krasulina" else f"algorithm {case.algorithm}; "


def log_axis(axes: Axes, which: Literal["x", "y"], low: float, high: float) -> None:
    """A logarithmic axis from `low` to `high`, over a decade at least."""
    axis = axes.xaxis if which == "x" else axes.yaxis
    low, high = max(low, 1e-305), min(high, 1e305)
    low = min(low, high / 10)
    axes.set(**{f"{which}scale": "log", f"{which}lim": (low, high)})
    first, last = math.log10(low), math.log10(high)
    if last - first < 2.3:
        values = [each * 10.0**n for n in range(math.floor(first), math.ceil(last) + 1) for each in (1, 2, 5)]
        ticks = {value: number(value) for value in values if low <= value <= high}
    else:
        exponents = MaxNLocator(8, integer=True, steps=[1, 2, 5, 10]).tick_values(first, last)
        ticks = {10.0**n: power_of_ten(round(n)) for n in exponents if first <= n <= last}
    axis.set_ticks(list(ticks), list(ticks.values()))
    axis.set_minor_locator(NullLocator())


def step_axis(axes: Axes, last: float, label: str = "step t") -> None:
    axes.set(xlabel=label, xlim=(0, last))
    axes.locator_params(axis="x", nbins=4)
    axes.xaxis.set_major_formatter(FuncFormatter(lambda x, _: number(x)))


def legend_below(axes: Axes, columns: int = 1) -> None:
    """In fewer columns where the labels are long, and with the longest in several lines."""
    handles = [each for each in axes.get_legend_handles_labels()[0] if not _is_blank(each)]
    if handles:
        room = max(2.5, axes.bbox.width / axes.figure.dpi)
        labels = [str(each.get_label()) for each in handles]
        widths = [_legend_inches(label) for label in labels]
        labels = [
            fitted(label, len(label) * room / width) for label, width in zip(labels, widths, strict=True)
        ]
        columns = max(1, min(columns, int(1.15 * room / (max(widths) + HANDLE_INCHES))))
        under_label = axes.transAxes + ScaledTranslation(0, -0.5, axes.figure.dpi_scale_trans)
        axes.legend(
            handles,
            labels,
            loc="upper left",
            bbox_to_anchor=(0, 0),
            bbox_transform=under_label,
            ncols=columns,
            borderaxespad=0,
        )


def _legend_inches(label: str) -> float:
    font = FontProperties(size=STYLE["legend.fontsize"])
    return max(0.1, text_to_path.get_text_width_height_descent(" ".join(label.split()), font, False)[0] / 72)


def _is_blank(artist: Artist) -> bool:
    return isinstance(artist, Line2D) and not np.isfinite(artist.get_xydata()).all(axis=1).any()


def next_colour(axes: Axes) -> Any:
    """The colour that the axes would give their next line."""
    (line,) = axes.plot([], [])
    line.remove()
    return line.get_color()


def positive_range(*arrays: ArrayLike) -> tuple[float, float]:
    """Limits for a logarithmic axis that shows every positive, finite value, with a margin."""
    values = np.concatenate([np.asarray(array, dtype=np.float64).ravel() for array in arrays])
    values = values[np.isfinite(values) & (values > 0)]
    if not len(values):
        return 1e-3, 1.0
    low, high = float(values.min()), float(values.max())
    margin = math.exp(0.04 * max(math.log(high) - math.log(low), 2))
    return low / margin, high * margin
