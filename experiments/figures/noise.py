"""The figure of `noise`."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..store.saved import SavedRun
from ..store.summary import Json
from ..wording import number
from .style import legend_below, log_axis, picture, positive_range, step_axis

CAPTION = (
    "Top: the paper's figure, with steps that were chosen to give its plateaus; they shrink as the noise ρ grows. "
    "Bottom: one step size for all. The curves then fall together and differ only in their plateaus, so the slower "
    "fall in the top row comes from its smaller steps. With no noise there is no plateau: that curve leaves the "
    "panel, and its legend says where it ends."
)
# How far under the lowest plateau a panel reaches.
DEPTH = 1e-7


def draw(run: SavedRun) -> Figure:
    curves, config = run.typed.details["curves"], run.typed.config
    columns = list(dict.fromkeys((curve["k"], curve["d"]) for curve in curves))
    text = (
        f"Gaussian data with k eigenvalues 1 and a flat tail that sums to kρ; {config['trials']:,} trials, seed "
        f"{config['seed']}. Lines: medians. Bands: 5% to 95% of trials. Dotted: predicted plateaus."
    )
    figure = picture("From low rank to full rank", [text], max(3.2 * len(columns), 7), 8.8)
    grid = figure.subplots(2, len(columns), squeeze=False)
    titles = {"paper": "steps fitted to the paper", "fixed": "one step"}
    for row, (panel, title) in zip(grid, titles.items(), strict=True):
        for axes, (k, d) in zip(row, columns, strict=True):
            own = [each for each in curves if (each["panel"], each["k"], each["d"]) == (panel, k, d)]
            _panel(axes, run, own)
            legend_below(axes)
            axes.set_title(f"k = {k}, d = {d:,}: {title}", loc="left")
        row[0].set_ylabel("error Δ")
    return figure


def panel(axes: Axes, run: SavedRun) -> None:
    """One step for all levels of noise, at the first k and d."""
    fixed = [each for each in run.typed.details["curves"] if each["panel"] == "fixed"]
    k, d = fixed[0]["k"], fixed[0]["d"]
    _panel(axes, run, [each for each in fixed if (each["k"], each["d"]) == (k, d)], briefly=True)
    axes.set_ylabel(f"error Δ, at k = {k} and d = {d:,}")


def _panel(axes: Axes, run: SavedRun, curves: list[Json], *, briefly: bool = False) -> None:
    shown, plateaus = [], []
    for curve in curves:
        rows, case = run.curves(curve["case"]), run.typed.cases[curve["case"]]
        label = f"ρ = {number(curve['rho'])}" + f", η = {number(curve['eta'])}" * (not briefly)
        (line,) = axes.plot(rows["t"], rows["median"])
        colour = line.get_color()
        if case.predicted_plateau:
            axes.axhline(case.predicted_plateau, color=colour, ls=":")
            plateaus.append(case.predicted_plateau)
        else:
            last, floor = rows["median"].iloc[-1], case.rounding_floor
            label += f": to {number(last, 1)}" if last > floor else f": under {number(floor, 1)}"
        line.set_label(label)
        axes.fill_between(rows["t"], rows["q05"], rows["q95"], color=colour, alpha=0.22, lw=0)
        shown.append(rows["median"])
        step_axis(axes, case.steps)
    low, high = positive_range(*shown, plateaus)
    log_axis(axes, "y", max(low, DEPTH * min(plateaus, default=0)), min(high, 3 * curves[0]["k"]))
    axes.locator_params(axis="x", nbins=3)
