"""The figure of `looseness`: each bound over the measured mean, and the steps that the run took, against d."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..store.saved import SavedRun
from ..store.summary import ClaimRecord, Summary
from ..verdicts.conclusions import MAIN_RESULTS
from ..wording import counted
from .claim_panels import with_changes
from .scales import log_axis, positive_range
from .style import BLACK, BLUE, GREY, RED, legend_below, next_colour, rule_prefix, titled_figure

CAPTION = (
    "Left: each bound over the measured mean at the last step, with its 99.9% interval; a tight bound would lie on "
    "the line at 1, or under it by sampling error. "
    "Part of a ratio is the bound's own transient, which falls more slowly than the error's. Right: "
    "the offset t₀ of the step size, and the steps of a trial, which by default show a decade of the 1/t regime."
)
# The paper's bound, and this project's best, have the colours that they have in the figure of a theorem.
COLOURS = {"theorem2": RED, "theorem2_variance": BLACK}


def draw(run: SavedRun) -> Figure:
    """The looseness on the left, and the length of the run on the right."""
    summary = run.typed
    case = next(iter(summary.cases.values()))
    setting = case.setting_in_words(without=["b", "t0", "B"])
    subtitle = [
        f"{rule_prefix(case)}{case.law_in_words}; {case.components_in_words()}",
        f"{setting}; {counted(case.trials, 'trial')} at each d, seed {summary.config['seed']}",
    ]
    figure = titled_figure("How loose Theorem 2 is, against the dimension", subtitle, width=9.5, height=5.2)
    left, right = figure.subplots(1, 2, width_ratios=(3, 2))
    panel(left, run, briefly=False)
    legend_below(left)
    _draw_steps(right, summary)
    legend_below(right)
    return figure


def panel(axes: Axes, run: SavedRun, *, briefly: bool = True) -> None:
    """A line for each bound that was compared with the mean."""
    summary = run.typed
    shown = [1.0]
    for claim in {claim.id: claim for claim in summary.claims}.values():
        ratios = summary.measured(f"looseness_{claim.id}")
        if not ratios:
            continue
        dimensions = [summary.cases[ratio.case].d for ratio in ratios]
        estimates = [ratio.estimate or 0.0 for ratio in ratios]
        colour = next_colour(axes) if briefly else COLOURS.get(claim.id, BLUE)
        axes.plot(dimensions, estimates, "o-", ms=4, color=colour, label=_label(claim, briefly=briefly))
        limits = np.array([[ratio.low, ratio.high] for ratio in ratios], dtype=float)
        axes.vlines(dimensions, limits[:, 0], limits[:, 1], color=colour)
        shown += estimates

    axes.axhline(1, color=GREY, lw=0.9, zorder=1)
    _dimension_axis(axes, summary)
    log_axis(axes, "y", *positive_range(shown))
    axes.set_ylabel("bound / mean, at the last step")


def _label(claim: ClaimRecord, *, briefly: bool) -> str:
    if briefly:
        name = claim.id
    elif claim.origin == "paper":
        name = f"the paper's bound ({MAIN_RESULTS[claim.id].name})"
    else:
        name = f"this project's bound ({claim.title})"
    return with_changes(name, claim)


def _draw_steps(axes: Axes, summary: Summary) -> None:
    cases = summary.cases.values()
    dimensions = [case.d for case in cases]
    steps = [float(case.steps) for case in cases]
    offsets = [case.constants.get("t0", np.nan) for case in cases]
    axes.plot(dimensions, steps, "o-", ms=4, color=BLUE, label="steps in a trial")
    axes.plot(dimensions, offsets, "s--", ms=4, color=GREY, label="t₀, in the step size c/(t + t₀)")
    _dimension_axis(axes, summary)
    log_axis(axes, "y", *positive_range(steps, offsets))
    axes.set_ylabel("steps")


def _dimension_axis(axes: Axes, summary: Summary) -> None:
    dimensions = [case.d for case in summary.cases.values()]
    log_axis(axes, "x", min(dimensions) / 1.5, max(dimensions) * 1.5)
    axes.set_xlabel("dimension d")
