"""The figure of `compare`."""

from itertools import cycle

from matplotlib.figure import Figure

from ..store.saved import SavedRun
from ..wording import number
from .panels import distance_axis
from .style import BLACK, COLOURS, DASHES, GREY, legend_below, log_axis, picture, step_axis

CAPTION = (
    "The mean error against the samples used, each rule at the step that did best on separate seeds. Lower is "
    "better. Batch PCA keeps every sample, and is the reference; VR-PCA's full passes count as samples."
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
    cases, config = run.typed.cases, run.typed.config
    first = next(iter(cases.values()))
    start = first.setting_in_words(without=("tau", "delta", *first.constants))
    text = [
        first.data,
        f"{start}; {first.trials:,} trials, seed {config['seed']}. Bands: 5% to 95% of trials.",
    ]
    figure = picture("Other algorithms on the same samples", text, 8.6, 5.8)
    axes, shown, colours = figure.subplots(), [], cycle(COLOURS)
    for (name, case), dashes in zip(cases.items(), cycle(DASHES), strict=False):
        curves, constants = run.curves(name), case.constants
        colour = BLACK if name == "batch_pca" else next(colours)
        label = NAMES.get(name, name)
        if "t0" in constants:
            label += f", η = {number(constants['c'])}/(t + {number(constants['t0'])})"
        elif "eta" in constants:
            label += f", η = {number(constants['eta'])}"
        axes.plot(curves["t"], curves["mean"], color=colour, ls=dashes, lw=1.7, label=label)
        axes.fill_between(curves["t"], curves["q05"], curves["q95"], color=colour, alpha=0.12, lw=0)
        shown.append(curves["mean"])

    floor = max(case.rounding_floor for case in cases.values())
    if constant := run.typed.details["batch_constant"]:
        late = curves["t"][curves["t"] >= first.steps / 30]
        axes.plot(late, constant / late, color=GREY, lw=0.9, label=f"batch PCA's limit, {number(constant)}/n")
    if (first.rank or 0) > first.k:
        log_axis(axes, "x", 1, first.steps)
        axes.set_xlabel("samples n")
    else:
        step_axis(axes, first.steps, "samples n")
    distance_axis(axes, floor, *(mean.clip(lower=floor * 1e-8) for mean in shown))
    legend_below(axes, columns=2)
    return figure
