"""The figure of `compare`."""

import math
from itertools import cycle

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from krasulina_core.verification.comparison import AHEAD_UNDER, ARRIVED

from ..store.saved import SavedRun
from ..store.summary import CaseRecord, Json
from ..wording import interval, number
from .panels import distance_axis
from .style import (
    BLACK,
    BLUE,
    COLOURS,
    DASHES,
    GREY,
    legend_below,
    log_axis,
    picture,
    positive_range,
    step_axis,
)

CAPTION = (
    "The error against the samples used, each rule at the step that did best on separate seeds. Lower is better, "
    f"and a rule is ahead of another only where the interval of their ratio lies under {AHEAD_UNDER}. "
    "Batch PCA keeps every sample, and is the reference; VR-PCA's full passes count as samples."
)
NAMES = {
    "krasulina": "Matrix Krasulina",
    "oja": "Oja",
    "grouse": "GROUSE, greedy step",
    "implicit_krasulina": "implicit Krasulina",
    "batch_pca": "batch PCA",
    "vr_pca": "VR-PCA",
}


def draw(run: SavedRun) -> Figure:
    cases, pairs = run.typed.cases, run.typed.details.get("pairs", [])
    first = next(iter(cases.values()))
    start = "Gaussian start" if first.random_start else f"Δ⁰ = {number(first.initial_distance)}"
    text = [first.data, f"{start}; {first.trials:,} trials, seed {run.typed.config['seed']}"]
    figure = picture("Other algorithms on the same samples", text, 11.5 if pairs else 8.6, 6)
    if pairs:
        axes, beside = figure.subplots(1, 2, width_ratios=(3, 2))
        _paired_ratios(beside, pairs)
    else:
        axes = figure.subplots()
    axes.set_title("Median (thick), mean (thin), and 5% to 95% of trials", loc="left")

    shown, colours = [], cycle(COLOURS)
    for (name, case), dashes in zip(cases.items(), cycle(DASHES), strict=False):
        curves, colour = run.curves(name), BLACK if name == "batch_pca" else next(colours)
        label = NAMES.get(name, name) + _step_in_words(case)
        axes.plot(curves["t"], curves["median"], color=colour, ls=dashes, lw=1.9, label=label)
        axes.plot(curves["t"], curves["mean"], color=colour, lw=0.6)
        axes.fill_between(curves["t"], curves["q05"], curves["q95"], color=colour, alpha=0.12, lw=0)
        shown += [curves["median"], curves["mean"]]
    if constant := run.typed.details["batch_constant"]:
        late = curves["t"][curves["t"] >= first.steps / 30]
        axes.plot(late, constant / late, color=GREY, lw=0.9, label=f"batch PCA's limit, {number(constant)}/n")
    _scales(axes, run, shown)
    legend_below(axes, columns=2)
    return figure


def panel(axes: Axes, run: SavedRun) -> None:
    """Each rule's median."""
    curves = {name: run.curves(name) for name in run.typed.cases}
    for name, each in curves.items():
        axes.plot(each["t"], each["median"], label=NAMES.get(name, name))
    _scales(axes, run, [each["median"] for each in curves.values()])


def _scales(axes: Axes, run: SavedRun, shown: list[pd.Series]) -> None:
    cases = run.typed.cases.values()
    first, floor = next(iter(cases)), max(case.rounding_floor for case in cases)
    if (first.rank or 0) > first.k:
        log_axis(axes, "x", 1, first.steps)
        axes.set_xlabel("samples n")
    else:
        step_axis(axes, first.steps, "samples n")
    distance_axis(axes, floor, *(curve.clip(lower=max(floor, ARRIVED) * 1e-8) for curve in shown))


def _step_in_words(case: CaseRecord) -> str:
    constants, parameters = case.constants, case.schedule.get("parameters", {})
    if "power" in parameters:
        return f", η = {number(parameters['eta0'])}/t^{number(parameters['power'])}"
    if "t0" in constants:
        return f", η = {number(constants['c'])}/(t + {number(constants['t0'])})"
    return f", η = {number(constants['eta'])}" if "eta" in constants else ""


def _paired_ratios(axes: Axes, pairs: list[Json]) -> None:
    """Each rule against the one that follows it. JSON holds an infinite limit as null."""
    neighbours = list({pair["first"]: pair for pair in reversed(pairs)}.values())
    low, high = positive_range(
        [1.0], [pair[end] or 1 for pair in neighbours for end in ("low", "ratio", "high")]
    )
    for row, pair in enumerate(neighbours):
        colour = BLUE if (pair["high"] or 1) < AHEAD_UNDER else GREY
        axes.plot([pair["low"] or low, pair["high"] or high], [row, row], color=colour, lw=1.5)
        axes.plot(pair["ratio"] or low, row, "o", color=colour, ms=4)
        names = " ÷ ".join(str(NAMES.get(pair[side], pair[side])) for side in ("first", "second"))
        quantity = f"steps to {number(ARRIVED)}" if pair["quantity"] == "arrival" else "last Δ"
        limits = interval(pair["low"], pair["high"] or math.inf)
        words = f"{names}\n{quantity}: {number(pair['ratio'])} ({limits})"
        axes.text(0.01, row + 0.12, words, transform=axes.get_yaxis_transform(), va="bottom", fontsize=8.5)
    axes.axvline(1, color=BLACK, lw=0.8)
    log_axis(axes, "x", low, high)
    axes.set(
        yticks=[],
        ylim=(-0.3, len(neighbours) - 0.2),
        xlabel=f"ratio in the same trial; blue if surely under {AHEAD_UNDER}",
    )
    axes.set_title("Each rule against the next: median, 99.9% interval", loc="left")
