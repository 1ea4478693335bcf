"""The figure of `initialization`."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import special

from krasulina_core.arrays import Floats
from krasulina_core.verification.setting import start_radius

from ..store.saved import SavedRun
from ..wording import number
from .panels import intervals
from .style import BLACK, BLUE, GREEN, RED, SKY, legend_below, log_axis, parameters, picture, positive_range

CAPTION = (
    "Left: where tr(UP) falls for a Gaussian start, and the thresholds that it should stay above. Middle: the "
    "upper limit of the chance of falling short must lie under what each lemma allows. "
    "Right: the theorems' start condition needs k′ close to d."
)
LEMMAS = {"lemma4": ("Lemma 4", RED, "--"), "lemma4_sharp": ("Sharp Lemma 4", GREEN, "-.")}


def draw(run: SavedRun) -> Figure:
    ((name, case),) = run.typed.cases.items()
    figure = picture(
        "Lemma 4: a Gaussian start", ["; ".join(parameters(case, run.typed.config["seed"]))], 11, 4.8
    )
    left, middle, right = figure.subplots(1, 3, width_ratios=(3, 2, 3))
    _overlaps(left, run, name)
    _failures(middle, run)
    _start_condition(right, run, name)
    for axes in left, middle, right:
        legend_below(axes)
    return figure


def panel(axes: Axes, run: SavedRun) -> None:
    """The density of the overlap, and each lemma's threshold."""
    (name,) = run.typed.cases
    counts, edges = _density(run, name)
    colour = axes.plot(edges, [*counts, 0], drawstyle="steps-post", label="measured")[0].get_color()
    for claim, (title, _, dashes) in LEMMAS.items():
        axes.axvline(run.typed.details["thresholds"][claim], color=colour, ls=dashes, label=title)
    axes.set(xlabel="overlap tr(UP)", ylabel="density", xlim=(0, edges[-1]), ylim=(0, 1.05 * counts.max()))


def _density(run: SavedRun, name: str) -> tuple[Floats, Floats]:
    overlaps = run.typed.cases[name].k - run.distances(name)[:, 0]
    return np.histogram(overlaps, 100, (0, 1.05 * overlaps.max()), density=True)


def _overlaps(axes: Axes, run: SavedRun, name: str) -> None:
    details, (counts, edges) = run.typed.details, _density(run, name)
    axes.stairs(
        counts, edges, fill=True, color=SKY, label=f"measured; kk′/d = {number(details['mean_overlap'])}"
    )
    for claim, (title, colour, dashes) in LEMMAS.items():
        threshold = details["thresholds"][claim]
        axes.axvline(threshold, color=colour, ls=dashes, label=f"threshold of {title}: {number(threshold)}")
    axes.set(xlabel="tr(UP)", ylabel="density", xlim=(0, edges[-1]))


def _failures(axes: Axes, run: SavedRun) -> None:
    claims = [claim for claim in run.typed.claims if claim.numbers]
    numbers, places = [claim.numbers for claim in claims], np.arange(len(claims))
    allowed, limits = [min(each["bound"] or 1, 1) for each in numbers], [each["high"] for each in numbers]
    axes.hlines(allowed, places - 0.25, places + 0.25, color=RED, lw=2, label="allowed")
    axes.plot(limits, "v", color=BLUE, label="upper limit, level 1e-3")
    if any(each["count"] for each in numbers):
        axes.plot([each["estimate"] or np.nan for each in numbers], "o", color=BLUE, label="measured")
    low, high = positive_range(allowed, limits, [each["estimate"] for each in numbers], [1])
    log_axis(axes, "y", low, high)
    labels = [f"{LEMMAS[claim.id][0]}\n{claim.numbers['count']:,} fell: {claim.verdict}" for claim in claims]
    axes.set_xticks(places, labels, fontsize=8.5)
    axes.set(xlim=(-0.5, 1.5), ylabel="P(tr(UP) under the threshold)")


def _start_condition(axes: Axes, run: SavedRun, name: str) -> None:
    case, chances = run.typed.cases[name], run.typed.details["start_condition"]
    rows, radius = [each["rows"] for each in chances], start_radius(run.typed.config["tau"])
    axes.plot(
        rows, [each["estimate"] for each in chances], "o", color=BLUE, ms=4, label="measured, with its limits"
    )
    intervals(axes, rows, chances)
    if case.k == 1 and case.d > 1:
        grid = np.linspace(1, case.d - 0.5, 400)
        exact = special.betainc((case.d - grid) / 2, grid / 2, radius)
        axes.plot(grid, exact, color=BLACK, ls=":", label="exact, from the beta distribution")
    axes.set(xlabel="rows k′", ylabel=f"P(Δ⁰ ≤ {number(radius)})")
