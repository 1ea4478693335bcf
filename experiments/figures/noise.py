"""The figure of `noise`: the error at each level of noise ρ, with a column of panels for each k and d.

The run's `details["curves"]` has an entry for each curve, with its `case`, its `k`, `d`, `rho` and `eta`, and the
`panel` that it belongs in, which is a key of `ROWS`.
"""

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..store.saved import SavedRun
from ..store.summary import Json
from ..wording import number
from .scales import axis_of_steps, log_axis, positive_range
from .style import legend_below, rule_prefix, titled_figure

CAPTION = (
    "Top: the paper's figure, with steps that were chosen to give its plateaus; they shrink as the noise ρ grows. "
    "Bottom: one step size for all. The curves then fall together and differ only in their plateaus, so the slower "
    "fall in the top row comes from its smaller steps. With no noise there is no plateau: that curve leaves the "
    "panel, and its legend says where it ends."
)
# The rows of panels from the top, with their titles.
ROWS = {"paper": "a step size for each", "fixed": "one step size"}
COLUMN_INCHES = 3.2
# How far under the lowest plateau a panel reaches.
DEPTH = 1e-7


def draw(run: SavedRun) -> Figure:
    """The paper's step sizes in the top row, and one step size for all in the bottom row."""
    config = run.typed.config
    columns = list(dict.fromkeys((curve["k"], curve["d"]) for curve in run.typed.details["curves"]))
    rule = rule_prefix(next(iter(run.typed.cases.values())))
    subtitle = (
        f"{rule}Gaussian data in d dimensions, with k eigenvalues 1 and a flat tail that sums to kρ; step size η; "
        f"{config['trials']:,} trials, seed {config['seed']}. "
        "Lines: medians. Bands: 5% to 95% of trials. Dotted: predicted plateaus."
    )
    width = max(COLUMN_INCHES * len(columns), 7)
    figure = titled_figure("From low rank to full rank", [subtitle], width=width, height=8.8)
    grid = figure.subplots(len(ROWS), len(columns), squeeze=False)
    for row_of_axes, (row, title) in zip(grid, ROWS.items(), strict=True):
        for axes, (k, d) in zip(row_of_axes, columns, strict=True):
            _draw_curves(axes, run, row=row, k=k, d=d, briefly=False)
            legend_below(axes)
            axes.set_title(f"k = {k}, d = {d:,}: {title}", loc="left")
        row_of_axes[0].set_ylabel("error Δ")
    return figure


def panel(axes: Axes, run: SavedRun) -> None:
    """One step size for all levels of noise, at the first k and d."""
    first = next(curve for curve in run.typed.details["curves"] if curve["panel"] == "fixed")
    _draw_curves(axes, run, row="fixed", k=first["k"], d=first["d"], briefly=True)
    axes.set_ylabel(f"error Δ, at k = {first['k']} and d = {first['d']:,}")


def _draw_curves(axes: Axes, run: SavedRun, *, row: str, k: int, d: int, briefly: bool) -> None:
    """Draw one panel: the median, the band and the predicted plateau of each level of noise."""
    medians = []
    plateaus = []
    all_curves = run.typed.details["curves"]
    curves = [curve for curve in all_curves if (curve["panel"], curve["k"], curve["d"]) == (row, k, d)]
    for curve in curves:
        case = run.typed.cases[curve["case"]]
        logged = run.curves(curve["case"])
        (line,) = axes.plot(logged["t"], logged["median"], label=_label(run, curve, briefly=briefly))
        medians.append(logged["median"])
        if case.predicted_plateau:
            axes.axhline(case.predicted_plateau, color=line.get_color(), ls=":")
            plateaus.append(case.predicted_plateau)
        axes.fill_between(logged["t"], logged["q05"], logged["q95"], color=line.get_color(), alpha=0.22, lw=0)

    # The error moves soonest under the largest step.
    fastest = max(curves, key=lambda curve: curve["eta"])["case"]
    axis_of_steps(axes, run.curves(fastest), run.typed.cases[fastest])
    low, high = positive_range(*medians, plateaus)
    deepest = DEPTH * min(plateaus, default=0)
    # Δ is at most k, so a margin that grows with the range of the axis would be wasted above it.
    log_axis(axes, "y", max(low, deepest), min(high, 3 * k))
    axes.locator_params(axis="x", nbins=3)


def _label(run: SavedRun, curve: Json, *, briefly: bool) -> str:
    """A curve's noise and step size. One with no plateau may leave the panel, so its label says where it ends."""
    label = f"ρ = {number(curve['rho'])}"
    if not briefly:
        label += f", η = {number(curve['eta'])}"

    case = run.typed.cases[curve["case"]]
    if case.predicted_plateau:
        return label
    last = run.curves(curve["case"])["median"].iloc[-1]
    if last > case.rounding_floor:
        return f"{label}: to {number(last, 1)}"
    return f"{label}: under {number(case.rounding_floor, 1)}"
