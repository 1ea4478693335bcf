"""The figure of `escape`."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..store.saved import SavedRun
from ..store.summary import Json
from ..wording import number
from .style import (
    BLACK,
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    PURPLE,
    RED,
    SKY,
    legend_below,
    log_axis,
    picture,
    positive_range,
)

CAPTION = (
    "The chance of leaving the basin, with its interval. A triangle is an upper limit where no trial left. The "
    "distance from the paper's mark to where the curve crosses δ is what the proof gives away."
)
MARKS = {
    ("eta", "paper"): ("the paper's largest step", PURPLE, "-"),
    ("eta", "monotone"): ("exactly 0 up to", GREEN, "-."),
    ("eta", "first_escape"): ("first escape seen", ORANGE, ":"),
    ("t0", "paper"): ("the paper's t₀", PURPLE, "-"),
    ("t0", "sharp"): ("the sharp t₀", GREEN, "-."),
    ("t0", "drift"): ("the t₀ with the drift", SKY, "-."),
    ("t0", "achieved"): ("least t₀ that achieves δ", ORANGE, ":"),
}
CURVES = {"sharp_bound": ("sharp bound", GREEN), "drift_bound": ("bound with the drift", SKY)}


def draw(run: SavedRun) -> Figure:
    config, details = run.typed.config, run.typed.details
    cases = list(run.typed.cases.values())
    swept, first = details["swept"], cases[0]
    fixed = first.setting_in_words(without=[swept])
    text = [
        first.data,
        f"{fixed}; {number(first.steps)} steps, {first.trials:,} trials, seed {config['seed']}",
    ]
    figure = picture("The chance of leaving the basin", text, 8.6, 5.6)
    axes = figure.subplots()

    unit, symbol = _unit(run)
    x = [unit * case.constants[swept] for case in cases]
    marks = {name: unit * value for name, value in details["marks"].items() if value is not None}
    low, high = positive_range(_estimates(axes, x, [case.escape for case in cases]), [config["delta"], 1])
    axes.axhline(config["delta"], color=RED, ls="--", label=f"δ = {number(config['delta'])}")
    for name, (label, colour) in CURVES.items():
        if curve := details.get(name):
            axes.plot(curve["t0"], curve["bound"], color=colour, label=label)
    for name, position in marks.items():
        label, colour, dashes = MARKS[swept, name]
        value = number(position) if swept == "t0" else f"{symbol} = {number(position)}"
        axes.axvline(position, color=colour, ls=dashes, lw=1.4, label=f"{label}: {value}")
    if swept == "t0":
        log_axis(axes, "x", *positive_range(x, list(marks.values())))
    log_axis(axes, "y", low, high)
    axes.set(xlabel="t₀" if swept == "t0" else f"step size {symbol}", ylabel="P(Gₜᶜ)")
    legend_below(axes, columns=2)
    return figure


def panel(axes: Axes, run: SavedRun) -> None:
    """The estimates with their intervals, and δ."""
    cases, swept, (unit, symbol) = run.typed.cases.values(), run.typed.details["swept"], _unit(run)
    x, delta = np.array([unit * case.constants[swept] for case in cases]), run.typed.config["delta"]
    estimate, low, high = (
        np.array([case.escape[key] for case in cases], dtype=float) for key in ("estimate", "low", "high")
    )
    seen = estimate > 0
    colour = axes.plot(x, np.where(seen, estimate, np.nan), marker=".", label="measured")[0].get_color()
    axes.vlines(x[seen], low[seen], high[seen], color=colour)
    unsure = np.array([case.escape.get("converged") is False for case in cases]) & seen
    for where, y, marker, label in (
        (~seen, high, "v", "upper limit"),
        (unsure, estimate, "x", "not converged"),
    ):
        if where.any():
            axes.plot(x[where], y[where], marker=marker, ls="", mfc="none", color=colour, label=label)
    axes.axhline(delta, color=colour, ls="--", label=f"δ = {number(delta)}")
    if swept == "t0":
        log_axis(axes, "x", *positive_range(x))
    log_axis(axes, "y", *positive_range(estimate, low, high, [delta]))
    axes.set(xlabel="t₀" if swept == "t0" else f"step size {symbol}", ylabel="chance of leaving the basin")


def _unit(run: SavedRun) -> tuple[float, str]:
    """Step sizes are shown in units of 1/b, where the data have a bound b."""
    constants = next(iter(run.typed.cases.values())).constants
    return (constants["b"], "ηb") if run.typed.details["swept"] == "eta" and "b" in constants else (1, "η")


def _estimates(axes: Axes, x: list[float], escapes: list[Json]) -> list[float]:
    """Returns the values that the axis must show."""
    kinds: dict[tuple[str, str, str], list[tuple[float, float, float, float]]] = {}
    for position, escape in zip(x, escapes, strict=True):
        if escape["estimate"] == 0:
            kind = "no trial left: upper limit, level 1e-3", "v", GREY
        elif "converged" not in escape:
            kind = "Monte Carlo, with its exact limits", "o", BLUE
        elif escape["converged"]:
            kind = "splitting, 99.9% interval", "o", BLUE
        else:
            kind = "not converged", "X", ORANGE
        point = escape["estimate"] or escape["high"]
        kinds.setdefault(kind, []).append((position, point, escape["low"] or point, escape["high"]))
        if (counted := escape.get("monte_carlo")) and counted["estimate"]:
            limits = position, counted["estimate"], counted["low"], counted["high"]
            kinds.setdefault(("Monte Carlo, with its exact limits", "_", BLACK), []).append(limits)
    axes.plot(x, [escape["estimate"] or np.nan for escape in escapes], color=BLUE, lw=0.7, alpha=0.5)
    for (label, marker, colour), points in kinds.items():
        at, value, low, high = np.transpose(points)
        axes.plot(at, value, marker, color=colour, ms=10 if marker == "_" else 5, mew=0.8, label=label)
        axes.vlines(at, low, high, color=colour, lw=0.6 if marker == "_" else 1.5)
    return [value for points in kinds.values() for point in points for value in point[1:]]
