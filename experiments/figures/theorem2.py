"""The figure of `theorem2`."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..store.saved import SavedRun
from ..wording import number
from .claims import with_claim_panels
from .panels import escape_against_delta, mean_against_bounds, time_axis
from .style import BLUE, GREY, ORANGE, legend_below, log_axis, parameters

CAPTION = (
    "Left: the measured mean must stay under each bound; after the transient it follows V/(t + t₀), with slope "
    "−1. Middle, where the run reaches that regime: the mean times t + t₀ levels off at V in the shaded window, "
    "which theory fixed beforehand. Right: the upper limit of the chance of leaving the basin must lie under δ."
)


def draw(run: SavedRun) -> Figure:
    ((name, case),) = run.typed.cases.items()
    fitted = bool(run.typed.measurements and case.V)
    text = parameters(case, run.typed.config["seed"])
    figure, top = with_claim_panels(
        run, name, "Theorem 2: O(1/t) convergence", text, 11 if fitted else 8.6, 5.4
    )
    panels = top.subplots(1, 2 + fitted, width_ratios=(5, 2.6, 0.9) if fitted else (5, 1))
    mean_against_bounds(panels[0], run, name)
    if case.V:
        shifted = run.curves(name)["t"] + case.constants["t0"]
        panels[0].plot(shifted, case.V / shifted, color=ORANGE, lw=1.2, zorder=1.9, label="V/(t + t₀)")
        legend_below(panels[0], columns=2)
    if fitted:
        _regime(panels[1], run, name)
    escape_against_delta(panels[-1], run, name)
    return figure


def _regime(axes: Axes, run: SavedRun, name: str) -> None:
    case, (slope, level) = run.typed.cases[name], run.typed.measurements
    limit, measured = case.V or 1.0, level.estimate or 1.0
    t0, curves = case.constants["t0"], run.curves(name)
    curves = curves[curves["t"] + t0 >= ((case.settled or 0) + t0) / 3]
    x = time_axis(axes, curves, case)
    axes.axvspan(slope.first + t0, slope.last + t0, color=GREY, alpha=0.12, lw=0, label="window of the fit")
    axes.plot(x, x * curves["mean_in_basin"], color=BLUE, label=f"measured: {number(level.estimate)}")
    axes.fill_between(x, x * curves["low"], x * curves["high"], color=BLUE, alpha=0.25, lw=0)
    axes.axhline(limit, color=ORANGE, label=f"V = {number(case.V)}")
    log_axis(axes, "y", min(limit, measured) / 3, max(limit, measured) * 10)
    axes.set_ylabel("(t + t₀) · E[Δᵗ | Gₜ]")
    axes.set_title(
        f"Slope {number(slope.estimate)} ({number(slope.low)} to {number(slope.high)})", loc="left"
    )
    legend_below(axes)
