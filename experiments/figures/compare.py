"""The figure of `compare`: each rule's error on the same samples, and each rule's ratio to the next best."""

import math
from itertools import cycle

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from krasulina_core.verification.comparison import AHEAD_UNDER, ARRIVED

from ..store.saved import SavedRun
from ..store.summary import CaseRecord, Json
from ..wording import interval, number
from .scales import distance_axis, log_axis, positive_range, step_axis
from .style import BLACK, BLUE, COLOURS, DASHES, GREY, legend_below, titled_figure

CAPTION = (
    "The error against the samples or batches used, each rule at the step that did best on separate seeds. "
    f"Lower is better, and a rule is ahead of another only where the interval of their ratio lies under "
    f"{AHEAD_UNDER}. Batch PCA keeps every sample, and is the reference; VR-PCA's full passes count as samples."
)
NAMES = {
    "krasulina": "Matrix Krasulina",
    "oja": "Oja",
    "grouse": "GROUSE, greedy step",
    "implicit_krasulina": "implicit Krasulina",
    "batch_pca": "batch PCA",
    "vr_pca": "VR-PCA",
}
# How far the axis of Δ reaches under the error at which a trial counts as arrived.
DEPTH = 1e-8


def draw(run: SavedRun) -> Figure:
    """The errors on the left and, if any rules were compared in pairs, their ratios on the right."""
    summary = run.typed
    case = next(iter(summary.cases.values()))
    pairs = summary.details.get("pairs", [])
    start = "Gaussian start" if case.random_start else f"Δ⁰ = {number(case.initial_distance)}"
    batch = "" if case.batch == 1 else f", {case.batch_in_words()}"
    subtitle = [case.data, f"{start}{batch}; {case.trials:,} trials, seed {summary.config['seed']}"]
    width = 11.5 if pairs else 8.6
    figure = titled_figure("Other algorithms on the same samples", subtitle, width=width, height=6)
    if pairs:
        left, right = figure.subplots(1, 2, width_ratios=(3, 2))
        _draw_ratios(right, pairs)
    else:
        left = figure.subplots()
    _draw_errors(left, run)
    return figure


def panel(axes: Axes, run: SavedRun) -> None:
    """Each rule's median."""
    for rule in run.typed.cases:
        curves = run.curves(rule)
        axes.plot(curves["t"], curves["median"], label=_name(rule))
    _set_up_axes(axes, run, [run.trajectories["median"]])


def _name(rule: str) -> str:
    """A built-in rule's name in words. A user's rule keeps its own."""
    return NAMES.get(rule, rule)


def _draw_errors(axes: Axes, run: SavedRun) -> None:
    axes.set_title("Median (thick), mean (thin), and 5% to 95% of trials", loc="left")
    colours = cycle(COLOURS)
    dashes = cycle(DASHES)
    for rule, case in run.typed.cases.items():
        curves = run.curves(rule)
        t = curves["t"]
        colour = BLACK if rule == "batch_pca" else next(colours)
        label = _name(rule) + _step_in_words(case)
        axes.plot(t, curves["median"], color=colour, ls=next(dashes), lw=1.9, label=label)
        axes.plot(t, curves["mean"], color=colour, lw=0.6)
        axes.fill_between(t, curves["q05"], curves["q95"], color=colour, alpha=0.12, lw=0)

    constant = run.typed.details["batch_constant"]
    if constant and case.batch == 1:
        # The limit is for many samples, so its line leaves out the first thirtieth of the run.
        late = t[t >= case.steps / 30]
        axes.plot(late, constant / late, color=GREY, lw=0.9, label=f"batch PCA's limit, {number(constant)}/n")

    _set_up_axes(axes, run, [run.trajectories["median"], run.trajectories["mean"]])
    legend_below(axes, columns=2)


def _set_up_axes(axes: Axes, run: SavedRun, shown: list[pd.Series]) -> None:
    """The x axis is logarithmic for data of rank over k, whose error falls as a power, and else linear."""
    cases = list(run.typed.cases.values())
    first = cases[0]
    label = "samples n" if first.batch == 1 else "batches t"
    if first.rank is not None and first.rank > first.k:
        log_axis(axes, "x", 1, first.steps)
        axes.set_xlabel(label)
    else:
        step_axis(axes, first.steps, label)

    floor = max(case.rounding_floor for case in cases)
    lowest = max(floor, ARRIVED) * DEPTH
    distance_axis(axes, floor, *(curve.clip(lower=lowest) for curve in shown))


def _step_in_words(case: CaseRecord) -> str:
    """The step size that a rule was tuned to, to follow its name. Empty for a rule that takes none."""
    constants = case.constants
    parameters = case.schedule.get("parameters", {})
    if "power" in parameters:
        return f", η = {number(parameters['eta0'])}/t^{number(parameters['power'])}"
    if "t0" in constants:
        return f", η = {number(constants['c'])}/(t + {number(constants['t0'])})"
    if "eta" in constants:
        return f", η = {number(constants['eta'])}"
    return ""


def _draw_ratios(axes: Axes, pairs: list[Json]) -> None:
    """Draw each rule against the one that follows it in the ranking, with the best rule at the top.

    A ratio or a limit of 0 has no place on a logarithmic axis, and JSON holds an infinite one as null. Either is
    drawn at the end of the axis.
    """
    neighbours = _neighbours(pairs)
    ends = [pair[end] or 1 for pair in neighbours for end in ("low", "ratio", "high")]
    left_end, right_end = positive_range([1.0], ends)

    for row, pair in enumerate(reversed(neighbours)):
        surely_ahead = (pair["high"] or 1) < AHEAD_UNDER
        colour = BLUE if surely_ahead else GREY
        axes.plot([pair["low"] or left_end, pair["high"] or right_end], [row, row], color=colour, lw=1.5)
        axes.plot(pair["ratio"] or left_end, row, "o", color=colour, ms=4)
        words = _pair_in_words(pair)
        axes.text(0.01, row + 0.12, words, transform=axes.get_yaxis_transform(), va="bottom", fontsize=8.5)

    axes.axvline(1, color=BLACK, lw=0.8)
    log_axis(axes, "x", left_end, right_end)
    axes.set(
        yticks=[],
        ylim=(-0.3, len(neighbours) - 0.2),
        xlabel=f"ratio in the same trial; blue if surely under {AHEAD_UNDER}",
    )
    axes.set_title("Each rule against the next: median, 99.9% interval", loc="left")


def _neighbours(pairs: list[Json]) -> list[Json]:
    """Each rule's first pair. The pairs are saved in the order of the ranking, so that is with the next rule."""
    first_pairs: dict[str, Json] = {}
    for pair in pairs:
        first_pairs.setdefault(pair["first"], pair)
    return list(first_pairs.values())


def _pair_in_words(pair: Json) -> str:
    rules = f"{_name(pair['first'])} ÷ {_name(pair['second'])}"
    quantity = f"steps to {number(ARRIVED)}" if pair["quantity"] == "arrival" else "last Δ"
    limits = interval(pair["low"], pair["high"] or math.inf)
    return f"{rules}\n{quantity}: {number(pair['ratio'])} ({limits})"
