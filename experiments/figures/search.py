"""The figure of `search`: for each claim, the problem that came closest to breaking it, and how close all came."""

import textwrap

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.typing import ColorType

from krasulina_core.errors import InputError
from krasulina_core.verification.claims import as_a_clause

from ..store.saved import SavedRun
from ..store.summary import CaseRecord, ClaimRecord, Json
from ..verdicts.shapes import ClaimOnCase, Comparison, presentation
from .claim_panels import briefly_labelled, draw_comparison, notes_on_the_basin
from .growth import draw_growth
from .scales import log_axis, positive_range, step_axis, time_axis
from .style import (
    GREY,
    LINE_INCHES,
    RED,
    SKY,
    add_heading,
    in_lines,
    legend_below,
    next_colour,
    rule_prefix,
    titled_figure,
    wrap,
)

CAPTION = (
    "Left: the problem that broke each claim, or came closest to it. Right: how close all the problems came. "
    "A slack under 1 is a failure only once it is confirmed, since most problems get a short and noisy run. "
    "The bars at the two ends hold all the problems beyond them."
)
TITLE_INCHES = 0.6
# The height of a row, without the small type under its heading.
ROW_INCHES = 3.6
# The height of the panels on the growth of an unknown constant.
GROWTH_INCHES = 2.7
# Up to here the axis counts single steps from 0.
FEW_STEPS = 100
# The lengths of a line of a row's heading, and of a line of the small type under it.
HEADING_CHARACTERS = 100
PROBLEM_CHARACTERS = 140
# A problem with many atoms is cut short, and the report has the rest.
LONGEST_PROBLEM = 550


def draw(run: SavedRun) -> Figure:
    """A row for each claim. A claim for which no problem was found has only its heading."""
    claims = run.typed.claims
    explanations = [_explanation(run, claim) for claim in claims]
    row_heights = [ROW_INCHES + LINE_INCHES * len(lines) for lines in explanations]
    growth_heights = [GROWTH_INCHES if claim.numbers.get("growth") else 0.0 for claim in claims]
    heights = np.add(row_heights, growth_heights)
    figure = titled_figure(
        "The search for a problem that breaks a claim",
        [f"seed {run.typed.config['seed']}"],
        width=9.5,
        height=TITLE_INCHES + sum(heights),
    )
    rows = figure.subfigures(len(claims), squeeze=False, height_ratios=heights)[:, 0]
    for row, claim, explanation, height in zip(rows, claims, explanations, row_heights, strict=True):
        if claim.numbers.get("growth"):
            row, below = row.subfigures(2, squeeze=False, height_ratios=(height, GROWTH_INCHES))[:, 0]
            draw_growth(below, claim.numbers["growth"])
        add_heading(row, wrap(_heading(claim), HEADING_CHARACTERS), explanation, fontsize=10.5)
        if claim.case not in run.typed.cases:
            continue
        left, right = row.subplots(1, 2, width_ratios=(3, 2))
        _draw_problem(left, run, claim)
        _draw_slacks(right, run.typed.details["slacks"][claim.id])
        legend_below(left, columns=2)
        legend_below(right)
    return figure


def panel(axes: Axes, run: SavedRun) -> None:
    """The problem of the first claim that was broken, or else of the first that was tested."""
    tested = [claim for claim in run.typed.claims if claim.case in run.typed.cases]
    if not tested:
        raise InputError("this search found no problem that meets the hypotheses, so it has none to draw")
    broken = [claim for claim in tested if claim.verdict == "violated"]
    claim = broken[0] if broken else tested[0]
    _draw_problem(axes, run, claim, colour=next_colour(axes))


def notes(run: SavedRun) -> list[str]:
    """The symbols on the axes that need a word."""
    return notes_on_the_basin([claim for claim in run.typed.claims if claim.case in run.typed.cases])


def _heading(claim: ClaimRecord) -> str:
    """The claim and its verdict."""
    heading = f"{claim.title}: {claim.verdict}"
    changes = claim.changes.describe()
    if changes:
        heading += f" {as_a_clause(changes)}"
    if claim.approximation:
        # The problem shown need not be one that used it. The reason says how many did.
        heading += f" (with the help of {claim.approximation}, an approximation)"
    return heading


def _explanation(run: SavedRun, claim: ClaimRecord) -> list[str]:
    """The lines under a heading: the reason, which says what was tried, and the problem shown if there is one."""
    texts = [f"Why: {claim.note}."]
    if claim.case in run.typed.cases:
        problem = textwrap.shorten(claim.numbers["words"], LONGEST_PROBLEM, placeholder=" …")
        texts.append(f"Shown: {rule_prefix(run.typed.cases[claim.case])}{problem}")
    return in_lines(texts, PROBLEM_CHARACTERS)


def _draw_problem(axes: Axes, run: SavedRun, claim: ClaimRecord, *, colour: ColorType | None = None) -> None:
    """Draw the run of the problem that was saved for a claim, all in one `colour` if that is given."""
    comparison_of = presentation(claim).search_panel
    assert comparison_of is not None, f"a search takes no claim of shape {claim.shape}"
    case = run.typed.cases[claim.case]
    curves = run.curves(claim.case)
    comparison = comparison_of(ClaimOnCase(claim, case, curves))
    if colour is not None:
        comparison = briefly_labelled(comparison, claim)

    # The shortest runs may have only one judged step, and a line needs two, so their steps are marked by dashes.
    marks = {"marker": "_" if case.steps <= 2 else "", "ms": 16, "mew": 2}
    positions = _x_axis(axes, curves, case)
    draw_comparison(axes, positions, comparison, colour=colour, measured_style=marks, allowed_style=marks)
    _choose_y_scale(axes, comparison)


def _x_axis(axes: Axes, curves: pd.DataFrame, case: CaseRecord) -> pd.Series:
    """Set up the axis of steps, and return the position of each logged step."""
    if case.steps > FEW_STEPS:
        return time_axis(axes, curves, case)
    # The margin keeps the marks of the last step inside the panel.
    step_axis(axes, 1.03 * case.steps + 0.2)
    axes.locator_params(axis="x", integer=True)
    return curves["t"]


def _choose_y_scale(axes: Axes, comparison: Comparison) -> None:
    """The axis is logarithmic if the values span more than a decade, and the two curves can be compared on it."""
    low, high = positive_range(*comparison.values)
    both_positive = (comparison.measured.values > 0) & (comparison.allowed.values > 0)
    if high > 10 * low and both_positive.any() and comparison.fits_a_log_axis:
        log_axis(axes, "y", low, high)


def _draw_slacks(axes: Axes, histogram: Json) -> None:
    """Draw the histogram of all the problems' slacks, with the optimised problems stacked on the random ones."""
    edges = histogram["edges"]
    sampled = np.array(histogram["sampled"])
    axes.stairs(sampled + histogram["optimised"], edges, fill=True, color=SKY, label="optimised")
    axes.stairs(sampled, edges, fill=True, color=GREY, label="drawn at random")
    axes.axvline(1, color=RED, ls="--", lw=1.2, label="the bound; left of it, a failure only if confirmed")
    log_axis(axes, "x", edges[0], edges[-1])
    axes.set(xlabel="slack: allowed ÷ measured", ylabel="problems")
    axes.locator_params(axis="y", integer=True)
