"""The figure of a sweep: each measurement against a swept key, as `sweep_layout` arranges the rows of sweep.csv.

No run is left out. One that has no value for a panel is marked at its foot, with a sign that says why.
"""

import math
import textwrap
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, NullLocator
from matplotlib.transforms import ScaledTranslation, Transform

from krasulina_core.arrays import Floats
from krasulina_core.errors import InputError
from krasulina_core.verification.paths import GAUSSIAN_BATCHES, LEAPS

from ..store.sweep_table import FINISHED, VIOLATED, approximated_by, fixed_keys, label, spelt, swept_keys
from ..wording import number
from .scales import log_axis, positive_range
from .style import BLACK, BLUE, GREEN, GREY, ORANGE, POINTS_PER_INCH, PURPLE, SKY, own_style, titled_figure
from .sweep_layout import CLAIM_QUANTITIES, QUANTITIES, VERDICT, Layout, SweepCurve, SweptAxis, column

CAPTION = (
    "The measurements of each run against the swept key, with their intervals and, dashed, what theory predicts. "
    "A ring marks a violated claim, a square an approximate run, and a cross a run that gave no result. "
    "Runs that measure nothing show their verdicts."
)
# The curves go through the colours with one marker, and then with the next. Red is kept for alarms.
COLOURS = (BLUE, ORANGE, GREEN, PURPLE, SKY, BLACK)
MARKERS = "osDP*hp"
ALARM = "#c00000"

# The signs that any curve may have, by their label in the legend.
PREDICTED = "predicted"
UPPER_LIMIT = "no escape seen: upper limit"
VIOLATION = "a claim is violated"
APPROXIMATED = {name: f"approximated by {name}" for name in (LEAPS, GAUSSIAN_BATCHES)}
NO_RESULT = "refused or unfinished"
NOT_MEASURED = "not measured"
SIGNS: dict[str, dict[str, Any]] = {
    PREDICTED: {"ls": "", "lw": 1, "marker": "_", "ms": 9, "color": GREY},
    UPPER_LIMIT: {"ls": "", "marker": "v", "ms": 5, "color": GREY},
    VIOLATION: {"ls": "", "marker": "o", "ms": 12, "mfc": "none", "mew": 1.3, "color": ALARM},
    APPROXIMATED[LEAPS]: {"ls": "", "marker": "s", "ms": 8, "mfc": "none", "mew": 0.8, "color": GREY},
    APPROXIMATED[GAUSSIAN_BATCHES]: {
        "ls": "",
        "marker": "s",
        "ms": 11,
        "mfc": "none",
        "mew": 0.8,
        "color": BLACK,
    },
    NO_RESULT: {"ls": "", "marker": "x", "ms": 8, "mew": 1.8, "color": ALARM},
    NOT_MEASURED: {"ls": "", "marker": "o", "ms": 4, "mfc": "none", "color": GREY},
}
# The marker and the colour of each verdict.
VERDICT_SIGNS = {
    "holds": ("o", GREEN),
    "violated": ("D", ALARM),
    "inconclusive": ("s", ORANGE),
    "vacuous": ("+", GREY),
    "not_applicable": ("_", GREY),
    "no result": ("x", ALARM),
}

MOST_IN_LEGEND = 24
MOST_TICKS = 10
# Of the runs with one status, so many are named in the subtitle.
MOST_NAMED = 4
# In characters: the longest label of a tick, and the most that all the labels may have without being slanted.
LONGEST_TICK = 24
MOST_UPRIGHT = 44
# Values that span more than this ratio get a logarithmic axis.
LOGARITHMIC_FROM = 15

# What a legend shows for each label.
Legend = dict[str, Line2D]


def draw(folder: Path, table: pd.DataFrame, measurement: str | None = None) -> Figure:
    """The figure of the sweep in `folder`: a panel for each quantity, or for one `measurement`, over one legend."""
    layout = Layout.of(table, measurement)
    columns = min(len(layout.quantities), 2)
    rows = math.ceil(len(layout.quantities) / columns)
    legend_columns = columns + 1
    # Three places are kept for signs.
    legend_rows = math.ceil((min(len(layout.curves), MOST_IN_LEGEND) + 3) / legend_columns)
    width = 6.4 if columns == 1 else 9.6
    height = 1.2 + 3.2 * rows + 0.2 * legend_rows

    swept = ", ".join(swept_keys(table)) or "one run"
    # The title keeps to one line, at nine characters an inch.
    title = textwrap.shorten(f"A sweep over {swept}", int(9 * width))
    subtitle = [
        fixed_keys(folder, table),
        *_on_intervals(table, layout),
        *_on_leaps(table),
        *_on_troubled_runs(table),
    ]
    with own_style():
        figure = titled_figure(title, subtitle, width=width, height=height)
        legend: Legend = {}
        for place, quantity in enumerate(layout.quantities, 1):
            axes = figure.add_subplot(rows, columns, place)
            legend |= _draw_panel(axes, table, layout, quantity)
        if legend:
            shown = _in_order(legend)
            figure.legend(shown.values(), shown.keys(), loc="outside lower left", ncols=legend_columns)
    return figure


def draw_on(axes: Axes, table: pd.DataFrame, measurement: str | None) -> Figure:
    """Draw one panel on a user's axes, and return their figure. By default it is the whole figure's first panel."""
    if not isinstance(axes, Axes):
        raise InputError(f"ax must be one Matplotlib Axes, not {type(axes).__name__}")
    layout = Layout.of(table, measurement)
    legend = _draw_panel(axes, table, layout, layout.quantities[0])
    if legend:
        shown = _in_order(legend)
        for text in axes.legend(shown.values(), shown.keys()).get_texts():
            text.set_parse_math(False)
    return axes.figure.figure


def _on_intervals(table: pd.DataFrame, layout: Layout) -> list[str]:
    """The line of the subtitle that explains the bars, if there are any."""
    if layout.quantities == ["least_constant"]:
        return ["Bars reach down to the lower confidence limit"]
    if layout.quantities == ["slack"] or not any("_low" in str(name) for name in table.columns):
        return []
    line = "Bars are 99.9% intervals"
    keys = swept_keys(table)
    if "seed" in keys and len(keys) > 1:
        line += "; seeds stand side by side, and lines join their means"
    return [line]


def _rests_on(table: pd.DataFrame, approximation: str) -> "pd.Series[bool]":
    return approximated_by(table).str.contains(approximation).astype(bool)


def _on_leaps(table: pd.DataFrame) -> list[str]:
    if not _rests_on(table, LEAPS).any():
        return []
    return [
        "Leaps and the predicted values both assume tiny steps, so their agreement is no test of the algorithm"
    ]


def _on_troubled_runs(table: pd.DataFrame) -> list[str]:
    """A line of the subtitle for each status but `finished`, which names the runs that have it."""
    keys = swept_keys(table)
    lines = []
    for status, rows in table[table["status"] != FINISHED].groupby("status"):
        heading = str(status).capitalize()
        if status == VIOLATED:
            # The note of such a run lists the claims that it violates.
            claims = ", ".join(rows["note"].dropna()).split(", ")
            heading += f" ({', '.join(dict.fromkeys(claims))})"
        names = [label(dict(row[keys])) or f"run {row['run']}" for _, row in rows[:MOST_NAMED].iterrows()]
        if len(rows) > MOST_NAMED:
            names.append(f"and {len(rows) - MOST_NAMED:,} more")
        lines.append(f"{heading}: {'; '.join(names)}")
    return lines


def _in_order(legend: Legend) -> Legend:
    """The curves, as many as there is room for, and then the signs."""
    curves = [name for name in legend if name not in SIGNS]
    shown = {name: legend[name] for name in curves[:MOST_IN_LEGEND]}
    if len(curves) > MOST_IN_LEGEND:
        shown[f"and {len(curves) - MOST_IN_LEGEND:,} more curves"] = Line2D([], [], ls="")
    signs = {name: legend[name] for name in SIGNS if name in legend}
    return shown | signs


def _draw_panel(axes: Axes, table: pd.DataFrame, layout: Layout, quantity: str) -> Legend:
    """Draw one quantity, or the verdicts, and return what the legend must explain."""
    if quantity == VERDICT:
        return _draw_verdicts(axes, table)
    return _QuantityPanel(axes, table, layout, quantity).draw()


class _Points(NamedTuple):
    """One quantity for each run of a curve. Where no escape was seen, `unseen` is true and `y` is the upper limit."""

    x: pd.Series
    y: pd.Series
    estimate: pd.Series
    low: pd.Series
    high: pd.Series
    predicted: pd.Series
    unseen: pd.Series
    violated: pd.Series


class _QuantityPanel:
    """The drawing of one quantity, which collects the entries of the legend as it goes."""

    def __init__(self, axes: Axes, table: pd.DataFrame, layout: Layout, quantity: str) -> None:
        self._axes = axes
        self._layout = layout
        self._quantity = quantity
        self._legend: Legend = {}
        # Runs that differ only in their seeds stand side by side, unless the seed is itself along the x axis.
        seeds = [] if layout.x.key == "seed" else list(column(table, "seed").dropna().unique())
        self._seed_ranks = {seed: rank for rank, seed in enumerate(seeds)}

    def draw(self) -> Legend:
        drawn = [self._draw_curve(order, curve) for order, curve in enumerate(self._layout.curves)]
        _set_up_x_axis(self._axes, self._layout.x)
        estimates = _finite([points.y for points in drawn])
        others = _finite(
            [values for points in drawn for values in (points.low, points.high, points.predicted)]
        )
        if self._quantity == "slack":
            # The scale is chosen with this line in view, since a slack is read by its distance from it.
            self._axes.axhline(1, color=GREY, ls="--", lw=0.8)
            estimates = np.append(estimates, 1)
        _set_up_y_axis(self._axes, estimates, others)
        self._axes.set_ylabel((QUANTITIES | CLAIM_QUANTITIES)[self._quantity])
        return self._legend

    def _draw_curve(self, order: int, curve: SweepCurve) -> _Points:
        """Draw the curve that comes at this place in the order, and return its points."""
        colour = COLOURS[order % len(COLOURS)]
        marker = MARKERS[order // len(COLOURS) % len(MARKERS)]
        self._legend[curve.name or "measured"] = Line2D([], [], color=colour, marker=marker, ms=4, lw=1)
        points = self._points(curve)
        self._draw_means_over_seeds(points, colour)

        seed_ranks = column(curve.rows, "seed").map(self._seed_ranks).fillna(0)
        for seed_rank in seed_ranks.unique():
            of_this_seed = seed_ranks == seed_rank
            own_points = _Points(*(values[of_this_seed] for values in points))
            self._draw_runs(
                own_points,
                curve.rows[of_this_seed],
                self._sidestep(order, seed_rank),
                colour=colour,
                marker=marker,
            )
        return points

    def _points(self, curve: SweepCurve) -> _Points:
        estimate = curve.values(self._quantity)
        high = curve.values(f"{self._quantity}_high")
        unseen = (estimate == 0) & (self._quantity == "escape")
        violated = curve.rows["status"] == VIOLATED
        if self._quantity in CLAIM_QUANTITIES:
            violated = curve.values("verdict") == "violated"
            # A least constant has only a lower limit.
            high = estimate
        return _Points(
            x=self._layout.x.places[curve.rows.index],
            y=estimate.where(~unseen, high),
            estimate=estimate,
            low=curve.values(f"{self._quantity}_low"),
            high=high,
            predicted=curve.values(f"{self._quantity}_predicted"),
            unseen=unseen,
            violated=violated,
        )

    def _draw_means_over_seeds(self, points: _Points, colour: str) -> None:
        """Draw the line through the estimates, and the prediction. Only values of a numeric key are joined."""
        names = self._layout.x.names
        if names is None:
            never_seen = points.unseen.groupby(points.x).all()
            estimates = points.estimate.groupby(points.x).mean().where(~never_seen)
            self._axes.plot(estimates, color=colour, lw=1)
        predictions = points.predicted.groupby(points.x).mean()
        if predictions.notna().any():
            dashes = "" if names else "--"
            self._sign(
                PREDICTED, predictions.index, predictions, self._axes.transData, color=colour, ls=dashes
            )

    def _sidestep(self, order: int, seed_rank: float) -> Transform:
        """The shift along x of one seed of one curve. Points that share an x stand apart, to show each interval."""
        seeds = max(len(self._seed_ranks), 1)
        places = len(self._layout.curves) * seeds
        from_the_middle = order * seeds + seed_rank - (places - 1) / 2
        # In points. There is more room beside a name than beside a number, whose position matters.
        spacing = min(9, 45 / places) if self._layout.x.names else min(4, 16 / places)
        inches = from_the_middle * spacing / POINTS_PER_INCH
        return ScaledTranslation(inches, 0, self._axes.figure.dpi_scale_trans)

    def _draw_runs(
        self, points: _Points, rows: pd.DataFrame, sidestep: Transform, *, colour: str, marker: str
    ) -> None:
        """Draw each run's estimate with its interval, or else a sign that says why it has none."""
        axes = self._axes
        x = points.x
        y = points.y
        at_value = axes.transData + sidestep
        seen = ~points.unseen
        axes.plot(x[seen], y[seen], marker, color=colour, ms=4, transform=at_value)
        axes.vlines(x[seen], points.low[seen], points.high[seen], color=colour, lw=1.2, transform=at_value)
        self._sign(UPPER_LIMIT, x[points.unseen], y[points.unseen], at_value, color=colour)

        missing = y.isna()
        for approximation, sign in APPROXIMATED.items():
            marked = _rests_on(rows, approximation) & ~missing
            self._sign(sign, x[marked], y[marked], at_value)
        violated = points.violated
        self._sign(VIOLATION, x[violated & ~missing], y[violated & ~missing], at_value)

        at_foot = axes.get_xaxis_transform() + sidestep
        ran = rows["status"].isin([FINISHED, VIOLATED])
        for sign, runs in [(NO_RESULT, ~ran), (NOT_MEASURED, ran), (VIOLATION, violated)]:
            places = x[runs & missing]
            self._sign(sign, places, np.zeros(len(places)), at_foot)

    def _sign(self, sign: str, x: Any, y: Any, transform: Transform, **style: Any) -> None:
        """Draw one of `SIGNS` at these points, if there are any. The legend shows it in its own colour."""
        if not len(x):
            return
        drawn_style = SIGNS[sign] | style
        self._axes.plot(x, y, transform=transform, clip_on=False, **drawn_style)
        self._legend[sign] = Line2D([], [], **(drawn_style | {"color": SIGNS[sign]["color"]}))


def _draw_verdicts(axes: Axes, table: pd.DataFrame) -> Legend:
    """Draw a row for each claim and a column for each run, for experiments that measure nothing."""
    verdicts = table.filter(regex=r"^verdict\.").fillna("no result")
    legend = {}
    for verdict, (marker, colour) in VERDICT_SIGNS.items():
        run_places, claim_places = np.nonzero(verdicts.to_numpy() == verdict)
        if len(run_places):
            (legend[verdict],) = axes.plot(run_places, claim_places, marker, color=colour, ms=6)

    for approximation, sign in APPROXIMATED.items():
        marked = _rests_on(table, approximation).to_numpy()[:, None]
        run_places, claim_places = np.nonzero(verdicts.notna().to_numpy() & marked)
        if len(run_places):
            (legend[sign],) = axes.plot(run_places, claim_places, **SIGNS[sign])

    keys = swept_keys(table) or ["run"]
    run_names = [", ".join(map(spelt, row[keys].dropna())) for _, row in table.iterrows()]
    _set_up_x_axis(axes, SweptAxis(", ".join(keys), pd.Series(range(len(table)), dtype=float), run_names))

    claims = [str(name).removeprefix("verdict.") for name in verdicts.columns]
    rows = max(len(claims), 1)
    # The panel is about 190 points high, and the type shrinks so that every claim has a line.
    axes.set_yticks(range(len(claims)), claims, fontsize=min(9, 190 / rows), parse_math=False)
    axes.set_ylim(rows - 0.5, -0.5)
    return legend


def _set_up_x_axis(axes: Axes, x: SweptAxis) -> None:
    axes.set_xlabel(x.key)
    places = np.unique(x.places.dropna())
    if x.names is None:
        _numeric_x_axis(axes, places)
    else:
        _named_x_axis(axes, places, x.names)


def _named_x_axis(axes: Axes, places: Floats, names: list[str]) -> None:
    """Label evenly spaced places by name. A long name keeps its end, which is where paths differ."""
    stride = max(math.ceil(len(places) / MOST_TICKS), 1)
    labels = [
        name if len(name) <= LONGEST_TICK else f"…{name[1 - LONGEST_TICK :]}" for name in names[::stride]
    ]
    slant: dict[str, Any] = {}
    if sum(map(len, labels)) > MOST_UPRIGHT:
        slant = {"rotation": 25, "ha": "right"}
    axes.set_xticks(places[::stride], labels, parse_math=False, **slant)
    axes.set_xlim(-0.5, max(len(places), 1) - 0.5)


def _numeric_x_axis(axes: Axes, places: Floats) -> None:
    """Choose a scale for these sorted values, and put the ticks at the values themselves if they have room."""
    low = places[0]
    high = places[-1]
    if low > 0 and high > LOGARITHMIC_FROM * low:
        log_axis(axes, "x", *positive_range(places))
        on_the_axis = np.log(places)
    else:
        margin = 0.07 * (high - low) if high > low else 1
        axes.set_xlim(low - margin, high + margin)
        on_the_axis = places

    # A label needs about 8% of the axis.
    if 1 < len(places) <= MOST_TICKS and np.diff(on_the_axis).min() > 0.08 * np.ptp(on_the_axis):
        axes.set_xticks(places, [number(place, 4) for place in places])
        axes.xaxis.set_minor_locator(NullLocator())


def _set_up_y_axis(axes: Axes, estimates: Floats, others: Floats) -> None:
    """The estimates choose the scale. The limits also cover the `others`, which are intervals and predictions."""
    if not len(estimates):
        axes.set_yticks([])
        return
    everything = np.concatenate([estimates, others])
    if estimates.min() > 0 and estimates.max() > LOGARITHMIC_FROM * estimates.min():
        log_axis(axes, "y", *positive_range(everything))
        return

    low = everything.min()
    high = everything.max()
    # If all the values are equal, their size stands in for their range.
    extent = high - low if high > low else abs(high)
    margin = 0.1 * extent if extent else 1
    axes.set_ylim(low - margin, high + margin)
    axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: number(value, 6)))


def _finite(columns: list[pd.Series]) -> Floats:
    """The finite values in any of the columns."""
    values = np.array([value for series in columns for value in series], dtype=float)
    return np.extract(np.isfinite(values), values)
