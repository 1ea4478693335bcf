"""The figure of a sweep: each measurement against a swept key. Its numbers are those of sweep.csv."""

import math
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, NullLocator
from matplotlib.transforms import ScaledTranslation

from krasulina_core.errors import InputError

from ..store.sweep_table import FINISHED, LIMITS, VIOLATED, fixed_keys, label, spelt, swept_keys
from ..wording import number
from .style import BLACK, BLUE, GREEN, GREY, ORANGE, PURPLE, SKY, log_axis, own_style, picture, positive_range

CAPTION = (
    "The measurements of each run against the swept key, with their intervals and, dashed, what theory predicts. "
    "A ring marks a run with a violated claim, and a cross one that gave no result. "
    "Runs that measure nothing show their verdicts."
)
FITS = {
    "rate": "rate per step",
    "slope": "log–log slope of mean Δ",
    "level": "(t + t₀)·mean Δ",
    "plateau": "plateau of Δ",
}
AXIS_LABELS = {**FITS, "last_mean": "mean Δ at the last step", "escape": "P(outside the basin)"}
# Red is kept for the marks.
COLOURS, MARKERS, ALARM = (BLUE, ORANGE, GREEN, PURPLE, SKY, BLACK), "osDP*hp", "#c00000"
MARKS: dict[str, dict[str, Any]] = {
    "predicted": {"lw": 1, "marker": "_", "ms": 9, "color": GREY},
    "no escape seen: upper limit": {"ls": "", "marker": "v", "ms": 5, "color": GREY},
    "a claim is violated": {"ls": "", "marker": "o", "ms": 12, "mfc": "none", "mew": 1.3, "color": ALARM},
    "refused or unfinished": {"ls": "", "marker": "x", "ms": 8, "mew": 1.8, "color": ALARM},
    "not measured": {"ls": "", "marker": "o", "ms": 4, "mfc": "none", "color": GREY},
}
PREDICTED, UPPER_LIMIT, VIOLATION, NO_RESULT, NOT_MEASURED = MARKS
VERDICT = "verdict"
VERDICT_MARKS = {
    "holds": ("o", GREEN),
    "violated": ("D", ALARM),
    "inconclusive": ("s", ORANGE),
    "vacuous": ("+", GREY),
    "not_applicable": ("_", GREY),
    "no result": ("x", ALARM),
}
MOST_IN_LEGEND, MOST_TICKS, MOST_NAMED = 24, 10, 4
# Values that span more than this ratio get a logarithmic axis.
LOGARITHMIC_FROM = 15


@dataclass(frozen=True)
class Layout:
    """`key` is along the x axis. `x` has each row's place, and `names` the values of a key that is no number."""

    key: str
    x: "pd.Series[float]"
    names: list[str] | None
    curve_keys: list[str]
    cases: list[str]

    @classmethod
    def of(cls, table: pd.DataFrame) -> "Layout":
        """The x axis takes the first key that is a number; failing that the first, and `seed` last of all."""
        keys = [key for key in swept_keys(table) if key != "seed"]
        numeric = [key for key in keys if table[key].dtype.kind in "if" and not np.isinf(table[key]).any()]
        key = (numeric or keys or swept_keys(table) or ["run"])[0]
        columns = (str(column).partition("[") for column in table.columns)
        cases = [f"[{case}" if case else "" for name, _, case in columns if name == "last_step"] or [""]
        others = [each for each in keys if each != key]
        if numeric:
            return cls(key, table[key].astype(float), None, others, cases)
        names = list(table[key].dropna().unique())
        x = table[key].map({name: float(place) for place, name in enumerate(names)})
        return cls(key, x, list(map(spelt, names)), others, cases)

    def curves(self, table: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame, str]]:
        """The name, rows and case of each curve. Rows of one curve at one x differ only in their seeds."""
        placed = table[self.x.notna()]
        names = [label({key: row[key] for key in self.curve_keys}) for _, row in placed.iterrows()]
        for name in dict.fromkeys(names):
            rows = placed[[each == name for each in names]]
            ran = [case for case in self.cases if _column(rows, f"last_step{case}").notna().any()]
            for case in ran or self.cases[:1]:
                yield ", ".join(filter(None, [name, case[1:-1]])), rows, case


def draw(folder: Path, table: pd.DataFrame) -> Figure:
    layout = Layout.of(table)
    quantities = _quantities(table, layout)
    columns = min(len(quantities), 2)
    rows, curves = math.ceil(len(quantities) / columns), len(list(layout.curves(table)))
    width, legend_rows = (6.4, 9.6)[columns - 1], math.ceil((min(curves, MOST_IN_LEGEND) + 3) / (columns + 1))
    with own_style():
        title = textwrap.shorten(f"A sweep over {', '.join(swept_keys(table)) or 'one run'}", int(9 * width))
        figure = picture(
            title, [fixed_keys(folder, table), *_remarks(table)], width, 1.2 + 3.2 * rows + 0.2 * legend_rows
        )
        entries: dict[str, Line2D] = {}
        for place, quantity in enumerate(quantities, 1):
            entries |= _panel(figure.add_subplot(rows, columns, place), table, layout, quantity)
        if entries := _for_legend(entries):
            figure.legend(entries.values(), entries.keys(), loc="outside lower left", ncols=columns + 1)
    return figure


def draw_on(axes: Axes, table: pd.DataFrame, quantity: str | None) -> Figure:
    if not isinstance(axes, Axes):
        raise InputError(f"ax must be one Matplotlib Axes, not {type(axes).__name__}")
    layout = Layout.of(table)
    if quantity not in (None, *AXIS_LABELS):
        raise InputError(f"measurement must be one of {', '.join(AXIS_LABELS)}, not {quantity!r}")
    if entries := _for_legend(_panel(axes, table, layout, quantity or _quantities(table, layout)[0])):
        for text in axes.legend(entries.values(), entries.keys()).get_texts():
            text.set_parse_math(False)
    return axes.figure.figure


def _quantities(table: pd.DataFrame, layout: Layout) -> list[str]:
    """The fits; escapes, if there were any; and the last mean where a run has no fit. Failing all, the verdicts."""

    def values(quantity: str) -> pd.DataFrame:
        return pd.concat([_column(table, quantity + case) for case in layout.cases], axis=1)

    fitted = [quantity for quantity in FITS if values(quantity).notna().any(axis=None)]
    has_fit = pd.concat(map(values, FITS), axis=1).notna().any(axis=1)
    unfitted = (values("last_mean").notna().any(axis=1) & ~has_fit).any()
    escapes = bool((values("escape") > 0).any(axis=None))
    if chosen := fitted + ["escape"] * escapes + ["last_mean"] * bool(unfitted):
        return chosen
    return ["escape" if values("escape").notna().any(axis=None) else VERDICT]


def _remarks(table: pd.DataFrame) -> list[str]:
    """The runs that did not simply finish, by name."""
    has_bars = any("_low" in str(column) for column in table)
    keys, lines = swept_keys(table), ["Bars are 99.9% intervals" * has_bars]
    if has_bars and "seed" in keys and len(keys) > 1:
        lines[0] += "; seeds stand side by side, and lines join their means"
    for status, rows in table[table["status"] != FINISHED].groupby("status"):
        names = [label(dict(row[keys])) or f"run {row['run']}" for _, row in rows[:MOST_NAMED].iterrows()]
        more = [f"and {len(rows) - MOST_NAMED:,} more"] * (len(rows) > MOST_NAMED)
        claims = dict.fromkeys(", ".join(rows["note"].dropna()).split(", "))
        what = f" ({', '.join(claims)})" * (status == VIOLATED)
        lines.append(f"{str(status).capitalize()}{what}: {'; '.join(names + more)}")
    return lines


def _panel(axes: Axes, table: pd.DataFrame, layout: Layout, quantity: str) -> dict[str, Line2D]:
    """Returns the entries that it needs in a legend."""
    if quantity == VERDICT:
        return _verdicts(axes, table)
    curves, entries, shown = list(layout.curves(table)), {}, []
    seeds = list(_column(table, "seed").dropna().unique()) if layout.key != "seed" else []
    places = len(curves) * max(len(seeds), 1)

    def mark(name: str, x: Any, y: Any, transform: Any, **style: Any) -> None:
        if len(x):
            axes.plot(x, y, transform=transform, clip_on=False, **(MARKS[name] | style))
            entries[name] = Line2D([], [], **(MARKS[name] | {"ls": style.get("ls", "")}))

    for order, (name, rows, case) in enumerate(curves):
        x = layout.x[rows.index]
        value, low, high, predicted = (_column(rows, quantity + suffix + case) for suffix in LIMITS)
        colour, marker = COLOURS[order % len(COLOURS)], MARKERS[order // len(COLOURS) % len(MARKERS)]
        entries[name or "measured"] = Line2D([], [], color=colour, marker=marker, ms=4, lw=1)
        unseen = (value == 0) & (quantity == "escape")
        y = value.where(~unseen, high)
        shown += [y, low, high, predicted]
        if layout.names is None:
            axes.plot(value.groupby(x).mean().where(~unseen.groupby(x).all()), color=colour, lw=1)
        means = predicted.groupby(x).mean()
        if means.notna().any():
            mark(PREDICTED, means.index, means, axes.transData, color=colour, ls="" if layout.names else "--")

        repeat = _column(rows, "seed").map({seed: n for n, seed in enumerate(seeds)}).fillna(0)
        for n in repeat.unique():
            # Points that share an x stand a little apart, so that each interval can be seen.
            place = order * max(len(seeds), 1) + n - (places - 1) / 2
            apart = min(9 if layout.names else 4, (45 if layout.names else 16) / places)
            shift = ScaledTranslation(place * apart / 72, 0, axes.figure.dpi_scale_trans)
            at, at_foot = axes.transData + shift, axes.get_xaxis_transform() + shift
            own = repeat == n
            ran, violated = rows["status"].isin([FINISHED, VIOLATED]), own & (rows["status"] == VIOLATED)
            seen = own & ~unseen
            axes.plot(x[seen], y[seen], marker, color=colour, ms=4, transform=at)
            axes.vlines(x[seen], low[seen], high[seen], color=colour, lw=1.2, transform=at)
            mark(UPPER_LIMIT, x[own & unseen], y[own & unseen], at, color=colour)
            mark(VIOLATION, x[violated & y.notna()], y[violated & y.notna()], at)
            for sign, where in (NO_RESULT, own & ~ran), (NOT_MEASURED, own & ran), (VIOLATION, violated):
                mark(sign, x[where & y.isna()], np.zeros((where & y.isna()).sum()), at_foot)

    _x_axis(axes, layout)
    _y_axis(axes, np.concatenate([[np.nan], *shown]), np.concatenate([[np.nan], *shown[::4]]))
    axes.set_ylabel(AXIS_LABELS[quantity])
    return entries


def _verdicts(axes: Axes, table: pd.DataFrame) -> dict[str, Line2D]:
    """A row for each claim and a column for each run, for experiments that measure nothing."""
    verdicts, entries = table.filter(regex=r"^verdict\.").fillna("no result"), {}
    for verdict, (marker, colour) in VERDICT_MARKS.items():
        if len((cells := np.nonzero(verdicts.to_numpy() == verdict))[0]):
            (entries[verdict],) = axes.plot(*cells, marker, color=colour, ms=6)
    keys = swept_keys(table) or ["run"]
    names = [", ".join(map(spelt, row[keys].dropna())) for _, row in table.iterrows()]
    _x_axis(axes, Layout(", ".join(keys), pd.Series(range(len(table)), dtype=float), names, [], []))
    claims = [str(column).removeprefix("verdict.") for column in verdicts]
    axes.set_yticks(range(len(claims)), claims, fontsize=min(9, 190 / max(len(claims), 1)), parse_math=False)
    axes.set_ylim(max(len(claims), 1) - 0.5, -0.5)
    return entries


def _x_axis(axes: Axes, layout: Layout) -> None:
    places = np.unique(layout.x.dropna())
    axes.set_xlabel(layout.key)
    if layout.names is not None:
        every = math.ceil(len(places) / MOST_TICKS) or 1
        names = [name if len(name) <= 24 else f"…{name[-23:]}" for name in layout.names[::every]]
        slant: dict[str, Any] = {"rotation": 25, "ha": "right"} if len("".join(names)) > 44 else {}
        axes.set_xticks(places[::every], names, parse_math=False, **slant)
        axes.set_xlim(-0.5, max(len(places), 1) - 0.5)
        return
    low, high = places[0], places[-1]
    if logarithmic := low > 0 and high > LOGARITHMIC_FROM * low:
        log_axis(axes, "x", *positive_range(places))
    else:
        margin = 0.07 * (high - low) or 1
        axes.set_xlim(low - margin, high + margin)
    spread = np.log(places) if logarithmic else places
    if 1 < len(places) <= MOST_TICKS and np.diff(spread).min() > 0.08 * np.ptp(spread):
        axes.set_xticks(places, [number(place, 4) for place in places])
        axes.xaxis.set_minor_locator(NullLocator())


def _y_axis(axes: Axes, everything: Any, estimates: Any) -> None:
    everything, estimates = everything[np.isfinite(everything)], estimates[np.isfinite(estimates)]
    if not len(estimates):
        axes.set_yticks([])
    elif estimates.min() > 0 and estimates.max() > LOGARITHMIC_FROM * estimates.min():
        log_axis(axes, "y", *positive_range(everything))
    else:
        low, high = everything.min(), everything.max()
        margin = 0.1 * (high - low) or 0.1 * abs(high) or 1
        axes.set_ylim(low - margin, high + margin)
        axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: number(value, 6)))


def _for_legend(entries: dict[str, Line2D]) -> dict[str, Line2D]:
    """The curves, and then the marks."""
    curves = [name for name in entries if name not in MARKS]
    kept = {name: entries[name] for name in curves[:MOST_IN_LEGEND]}
    if len(curves) > MOST_IN_LEGEND:
        kept[f"and {len(curves) - MOST_IN_LEGEND:,} more curves"] = Line2D([], [], ls="")
    return kept | {name: entries[name] for name in MARKS if name in entries}


def _column(table: pd.DataFrame, name: str) -> "pd.Series[Any]":
    """All NaN if no run has it."""
    return table[name] if name in table else pd.Series(np.nan, index=table.index)
