"""The figure of `dimension`."""

from itertools import cycle

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..store.saved import SavedRun
from .claims import with_claim_panels
from .panels import bounds, distance_axis, intervals, shared_time_axis, time_axis
from .style import BLACK, BLUE, ORANGE, PURPLE, SKY, legend_below, log_axis, parameters

CAPTION = (
    "Each dimension is simulated in full, in a random basis and on samples of its own. If d plays no part, the "
    "curves coincide and the intervals of the rates overlap."
)


def draw(run: SavedRun) -> Figure:
    cases = run.typed.cases
    name, case = list(cases.items())[-1]
    text = parameters(case, run.typed.config["seed"], dimension=False)
    figure, top = with_claim_panels(run, name, "The rate against the dimension", text, 9.5, 5.2)
    left, right = top.subplots(1, 2, width_ratios=(2, 1))
    shown = []
    styles = zip(cycle((BLUE, ORANGE, PURPLE, SKY)), cycle("os^D"), strict=False)
    for n, ((each, entry), (colour, marker)) in enumerate(zip(cases.items(), styles, strict=False)):
        curves = run.curves(each)
        x = time_axis(left, curves, entry)
        # Staggered markers tell apart curves that coincide.
        markers = {"marker": marker, "markevery": (0.04 * n, 0.04 * len(cases)), "ms": 5}
        left.plot(x, curves["mean"], color=colour, lw=1, label=f"E Δᵗ at d = {entry.d:,}", **markers)
        shown.append(curves["mean"])
    distance_axis(left, case.rounding_floor, *shown, *bounds(left, run, name, x))
    legend_below(left, columns=2)
    _rates(right, run)
    return figure


def panel(axes: Axes, run: SavedRun) -> None:
    """The mean at each dimension."""
    for name, case in run.typed.cases.items():
        curves = run.curves(name)
        axes.plot(shared_time_axis(axes, curves, case), curves["mean"], label=f"d = {case.d:,}")
    distance_axis(axes, case.rounding_floor, run.trajectories["mean"])


def _rates(axes: Axes, run: SavedRun) -> None:
    cases = run.typed.cases
    fits = {cases[each.case].d: each.plain() for each in run.typed.measured("rate")}
    axes.set(xlabel="dimension d", ylabel="fall of ln E Δᵗ in one step")
    if not fits:
        axes.set(title="No rate could be fitted", xticks=[], yticks=[])
        return
    estimates = [fit["estimate"] for fit in fits.values()]
    axes.plot(list(fits), estimates, "o", color=BLUE, label="measured, 99.9% interval")
    intervals(axes, list(fits), list(fits.values()))
    if predicted := list(cases.values())[-1].predicted_rate:
        axes.axhline(predicted, color=BLACK, ls=":", label="predicted for late steps")
    log_axis(axes, "x", min(fits) / 2, max(fits) * 2)
    axes.set_ylim(0, 1.15 * max(axes.get_ylim()[1], 1e-300))
    legend_below(axes)
