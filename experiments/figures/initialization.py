"""The figure of `initialization`: the overlap tr(UP) of a Gaussian start, and how often it is too small."""

from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import special

from krasulina_core.arrays import Floats
from krasulina_core.verification.setting import start_radius

from ..store.saved import SavedRun
from ..store.summary import Summary
from ..wording import number
from .scales import log_axis, positive_range
from .style import (
    BLACK,
    BLUE,
    GREEN,
    RED,
    SKY,
    describe_case,
    interval_bars,
    legend_below,
    titled_figure,
)

CAPTION = (
    "Left: the overlap k − Δ⁰ of a Gaussian start, and the thresholds that it should stay above. Middle: the "
    "upper limit of the chance of falling short must lie under what each lemma allows. "
    "Right: the theorems' start condition needs k′ close to d."
)
BINS = 100


class _Lemma(NamedTuple):
    name: str
    colour: str
    dashes: str


# By the claim's id.
LEMMAS = {"lemma4": _Lemma("Lemma 4", RED, "--"), "lemma4_sharp": _Lemma("this project", GREEN, "-.")}


def draw(run: SavedRun) -> Figure:
    """The three panels that `CAPTION` describes."""
    (case,) = run.typed.cases.values()
    subtitle = "; ".join(describe_case(case, run.typed.config["seed"]))
    figure = titled_figure(
        "Lemma 4: how much a Gaussian start overlaps the true subspace", [subtitle], width=11, height=4.8
    )
    left, middle, right = figure.subplots(1, 3, width_ratios=(3, 2, 3))
    _draw_overlaps(left, run)
    _draw_failures(middle, run.typed)
    _draw_start_condition(right, run.typed)
    for axes in left, middle, right:
        legend_below(axes)
    return figure


def panel(axes: Axes, run: SavedRun) -> None:
    """The density of the overlap as an outline, and each lemma's threshold, all in one colour."""
    density, edges = _histogram_of_overlaps(run)
    (line,) = axes.plot(edges, [*density, 0], drawstyle="steps-post", label="measured")
    thresholds = run.typed.details["thresholds"]
    for claim_id, lemma in LEMMAS.items():
        axes.axvline(thresholds[claim_id], color=line.get_color(), ls=lemma.dashes, label=lemma.name)
    axes.set(xlabel="overlap tr(UP)", ylabel="density", xlim=(0, edges[-1]), ylim=(0, 1.05 * density.max()))


def _histogram_of_overlaps(run: SavedRun) -> tuple[Floats, Floats]:
    """The density of tr(UP) = k − Δ⁰ in each bin, and the edges of the bins."""
    ((name, case),) = run.typed.cases.items()
    overlaps = case.k - run.distances(name)[:, 0]
    return np.histogram(overlaps, bins=BINS, range=(0, 1.05 * overlaps.max()), density=True)


def _draw_overlaps(axes: Axes, run: SavedRun) -> None:
    details = run.typed.details
    density, edges = _histogram_of_overlaps(run)
    mean = number(details["mean_overlap"])
    axes.stairs(density, edges, fill=True, color=SKY, label=f"measured; its expectation is kk′/d = {mean}")
    for claim_id, lemma in LEMMAS.items():
        threshold = details["thresholds"][claim_id]
        label = f"threshold of {lemma.name}: {number(threshold)}"
        axes.axvline(threshold, color=lemma.colour, ls=lemma.dashes, label=label)
    axes.set(xlabel="overlap of the start with the true subspace", ylabel="density", xlim=(0, edges[-1]))


def _draw_failures(axes: Axes, summary: Summary) -> None:
    """Draw a column for each lemma that applies: the chance that it allows, and the chance that was measured."""
    claims = [claim for claim in summary.claims if claim.numbers]
    places = np.arange(len(claims))
    # JSON holds an infinite bound as null.
    allowed = [min(claim.numbers["bound"] or 1, 1) for claim in claims]
    upper_limits = [claim.numbers["high"] for claim in claims]
    estimates = [claim.numbers["estimate"] for claim in claims]

    axes.hlines(allowed, places - 0.25, places + 0.25, color=RED, lw=2, label="the chance that is allowed")
    axes.plot(upper_limits, "v", color=BLUE, label="the chance is under this (99.9%)")
    if any(estimates):
        axes.plot(
            [estimate or np.nan for estimate in estimates], "o", color=BLUE, label="share of the trials"
        )

    log_axis(axes, "y", *positive_range(allowed, upper_limits, estimates, [1]))
    labels = [f"{LEMMAS[claim.id].name}\n({claim.verdict})" for claim in claims]
    axes.set_xticks(places, labels, fontsize=8.5)
    axes.set(xlim=(-0.5, len(LEMMAS) - 0.5), ylabel="chance of an overlap under the threshold")


def _draw_start_condition(axes: Axes, summary: Summary) -> None:
    """Draw the chance that a Gaussian start is close enough for the theorems, against its number of rows."""
    (case,) = summary.cases.values()
    chances = summary.details["start_condition"]
    rows = [chance["rows"] for chance in chances]
    estimates = [chance["estimate"] for chance in chances]
    axes.plot(rows, estimates, "o", color=BLUE, ms=4, label="measured, with its limits")
    interval_bars(axes, rows, chances)

    radius = start_radius(summary.config["tau"])
    if case.k == 1 and case.d > 1:
        # With k = 1, Δ⁰ has the distribution Beta((d − k′)/2, k′/2).
        grid = np.linspace(1, case.d - 0.5, 400)
        exact = special.betainc((case.d - grid) / 2, grid / 2, radius)
        axes.plot(grid, exact, color=BLACK, ls=":", label="exact, from the beta distribution")
    axes.set(xlabel="rows k′ of the start", ylabel=f"chance of a first error Δ⁰ ≤ {number(radius)}")
