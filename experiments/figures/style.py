"""The look that all figures share. Legends stand under their panels, where they can cover no data."""

import io
import math
import textwrap
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any, Literal

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Annotation, Text
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator
from matplotlib.transforms import ScaledTranslation
from numpy.typing import ArrayLike

from ..store.summary import CaseRecord
from ..wording import number, power_of_ten

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
BLUE, ORANGE, GREEN, RED, PURPLE, SKY, BLACK = (
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#D55E00",
    "#CC79A7",
    "#56B4E9",
    "#000000",
)
GREY = "#767676"
COLOURS = (BLUE, ORANGE, GREEN, RED, PURPLE, SKY, BLACK)
DASHES = ("-", "--", "-.", ":")
CHARACTERS_PER_INCH = 14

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
    figure = Picture(figsize=(width, height), layout="constrained")
    lines = [line for text in parameters for line in textwrap.wrap(text, int(CHARACTERS_PER_INCH * width))]
    # The empty lines keep room for the parameters.
    heading = figure.suptitle(title + "\n" * len(lines), x=0.01, ha="left", fontsize=12, fontweight="bold")
    figure.add_artist(under(heading, "\n".join(lines)))
    return figure


def under(heading: Text, text: str) -> Annotation:
    return Annotation(
        text, (0, 0), xycoords=heading, va="bottom", fontsize=9, color="#333333", in_layout=False
    )


def parameters(case: CaseRecord, seed: int, *, dimension: bool = True) -> list[str]:
    rule = "" if case.algorithm == "krasulina" else f"algorithm {case.algorithm}; "
    return [
        rule + (case.data if dimension else case.data_in_words(dimension=False)),
        f"{case.setting}; {case.trials:,} trials, seed {seed}",
    ]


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
    if axes.get_legend_handles_labels()[0]:
        under_label = axes.transAxes + ScaledTranslation(0, -0.5, axes.figure.dpi_scale_trans)
        axes.legend(
            loc="upper left",
            bbox_to_anchor=(0, 0),
            bbox_transform=under_label,
            ncols=columns,
            borderaxespad=0,
        )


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
