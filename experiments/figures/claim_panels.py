"""The claims in the figure of a run.

A bound on the mean of Δ is a line in the main panel. Any other claim with curves to show, such as a tail bound or
a bound in another metric, gets a row of panels under the main one. `verdicts.shapes` says what is in that row.
A user's axes have no such rows, so there the first panel of each is drawn into the main one.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure, FigureBase
from matplotlib.lines import Line2D
from matplotlib.typing import ColorType, LineStyleType

from krasulina_core.verification.dependence import IN_BASIN
from krasulina_core.verification.paths import RELATIVE_ROUNDING
from krasulina_core.wording import excess_in_words

from ..store.saved import SavedRun
from ..store.summary import ClaimRecord
from ..verdicts.conclusions import MAIN_RESULTS
from ..verdicts.looseness import looseness, tightest
from ..verdicts.shapes import (
    LARGEST_DRAWN,
    MEAN_IN_BASIN,
    PLAIN_MEAN,
    ClaimOnCase,
    Comparison,
    Curve,
    presentation,
)
from .scales import log_axis, positive_range, time_axis
from .style import (
    BLACK,
    BLUE,
    CHARACTERS_PER_INCH,
    GREEN,
    GREY,
    LINE_INCHES,
    ORANGE,
    PURPLE,
    RED,
    SKY,
    add_heading,
    in_lines,
    legend_below,
    titled_figure,
    wrap,
)

# For bounds other than the paper's and this project's best. Four colours against five dashes make twenty styles.
FURTHER_COLOURS = (ORANGE, PURPLE, SKY, GREEN)
FURTHER_DASHES: tuple[LineStyleType, ...] = (
    ":",
    (0, (6, 1.5)),
    (0, (4, 1, 1, 1, 1, 1)),
    (0, (2, 3)),
    (0, (9, 2, 2, 2)),
)
# The mark may stand on the axes' edge. It is kept out of the layout, since on a logarithmic axis a zero is far off.
ONE_STEP_MARK = {"marker": "D", "markevery": None, "ms": 6, "ls": "", "clip_on": False, "in_layout": False}
# On a user's axes a run has one colour, and its bounds are broken lines. So markers tell its measured curves apart.
FURTHER_MARKERS = "s^vP"
SPACED_MARKS: dict[str, Any] = {"markevery": 0.1, "ms": 3.5}
ROW_INCHES = 3.6
MOST_ROWS = 6
# The part of a figure's height that its title takes.
TITLE_INCHES = 0.8
HEADING_CHARACTERS_PER_INCH = 11
# The names that stand at the ends of the two bounds that matter most, by their colours.
END_LABELS: dict[ColorType, str] = {RED: "the paper's\nbound", BLACK: "this project's\nbest bound"}


def has_own_row(claim: ClaimRecord) -> bool:
    """Whether a claim is drawn in a row of its own. One saved by version 0.1 names no quantity, and is about Δ."""
    about_the_mean_of_distance = claim.quantity in ("", PLAIN_MEAN, MEAN_IN_BASIN)
    return bool(presentation(claim).run_panels) and not about_the_mean_of_distance


def main_panel_claims(run: SavedRun, case: str) -> list[ClaimRecord]:
    """The bounds on the mean of Δ in one case, whether they apply or not."""
    return [
        claim
        for claim in run.typed.claims
        if claim.case == case and f"bound_{claim.id}" in run.trajectories and not has_own_row(claim)
    ]


def claims_with_rows(run: SavedRun, case: str) -> list[ClaimRecord]:
    """The other claims of one case that apply and have curves to show, as many as a figure has room for."""
    judged = [claim for claim in run.typed.claims if claim.case == case and claim.verdict != "not_applicable"]
    return [claim for claim in judged if has_own_row(claim)][:MOST_ROWS]


def with_changes(name: str, claim: ClaimRecord) -> str:
    """The name, followed by any changes to the claim in brackets."""
    changes = claim.changes.describe()
    return f"{name} [{changes}]" if changes else name


# Bounds in the main panel


class _BoundStyle(NamedTuple):
    """How a bound's line looks. It has `name` in a run's own figure, and `short_name` on a user's axes."""

    name: str
    short_name: str
    colour: ColorType
    dashes: LineStyleType


def draw_bounds(
    axes: Axes, run: SavedRun, case: str, x: pd.Series, *, colour: ColorType | None = None
) -> list[pd.Series]:
    """Draw the bounds on the mean of Δ that are worth showing, and return their values.

    On a user's axes a run has one `colour`. Given that, all the bounds take it, and have short labels.
    """
    curves = run.curves(case)
    claims = main_panel_claims(run, case)
    best = tightest(claims)
    further_styles = zip(cycle(FURTHER_COLOURS), cycle(FURTHER_DASHES))
    drawn = []
    for claim in claims:
        if not _is_worth_showing(claim, best):
            continue
        style = _bound_style(claim, best, further_styles)
        bound, marks = _as_drawn(curves[f"bound_{claim.id}"], LARGEST_DRAWN)
        label = _label(style.name, claim, best) if colour is None else _short_label(style.short_name, claim)
        axes.plot(x, bound, **{"color": colour or style.colour, "ls": style.dashes, "label": label, **marks})
        drawn.append(bound)
    return drawn


def main_bounds(axes: Axes) -> dict[Line2D, str]:
    """The lines of the paper's bound and of this project's best that `draw_bounds` has drawn, with short names."""
    return {line: END_LABELS[line.get_color()] for line in axes.lines if line.get_color() in END_LABELS}


def notes_on_claims(run: SavedRun) -> list[str]:
    """For the foot of a figure: why a mean may cross a bound that holds, and what Gₜ is, if an axis names it."""
    drawn = []
    in_rows = []
    for case in run.typed.cases:
        claims = main_panel_claims(run, case)
        best = tightest(claims)
        drawn += [claim for claim in claims if _is_worth_showing(claim, best)]
        in_rows += claims_with_rows(run, case)

    crossed = [claim for claim in [*drawn, *in_rows] if _is_crossed_by_chance(claim)]
    # Of several cases, the one that is crossed furthest speaks for a claim.
    furthest = {claim.id: claim for claim in sorted(crossed, key=lambda claim: -claim.numbers["least_ratio"])}
    notes = [_on_a_crossing(claim) for claim in furthest.values()]
    return notes + notes_on_the_basin(in_rows)


def notes_on_the_basin(claims: Sequence[ClaimRecord]) -> list[str]:
    """What Gₜ is, if the quantity of any of the claims names it."""
    if any(IN_BASIN in claim.quantity for claim in claims):
        return [f"{IN_BASIN} is the event that a trial has stayed in the basin Δ ≤ 1 − τ up to step t."]
    return []


def _is_crossed_by_chance(claim: ClaimRecord) -> bool:
    least_ratio = claim.numbers.get("least_ratio")
    return claim.verdict == "holds" and least_ratio is not None and least_ratio < 1 - RELATIVE_ROUNDING


def _on_a_crossing(claim: ClaimRecord) -> str:
    names = {"paper": "the paper's bound", "project": "this project's bound"}
    name = names.get(claim.origin, f"the bound of “{claim.title}”")
    cause = (
        f"sampling error and the error of {claim.approximation}" if claim.approximation else "sampling error"
    )
    return (
        f"The measured mean crosses {name} in places, by up to {excess_in_words(claim.numbers['least_ratio'])}. "
        f"That is within {cause}, and no violation: the bound is on the true mean, "
        "and the mean of a limited number of trials falls on both sides of that."
    )


def _as_drawn(values: pd.Series, ceiling: float) -> tuple[pd.Series, dict[str, Any]]:
    """The values cut at the ceiling, and any marks for them. A claim about one step has a mark in place of a line."""
    is_finite = np.isfinite(values)
    if is_finite.sum() == 1:
        return values.where(is_finite), ONE_STEP_MARK
    return values.clip(upper=ceiling), {}


def _is_worth_showing(claim: ClaimRecord, best: ClaimRecord | None) -> bool:
    """Every bound that applies is shown, but of this project's only the best and any that is violated."""
    if claim.verdict == "not_applicable":
        return False
    return claim.origin != "project" or claim is best or claim.verdict == "violated"


def _bound_style(
    claim: ClaimRecord, best: ClaimRecord | None, further_styles: Iterator[tuple[ColorType, LineStyleType]]
) -> _BoundStyle:
    """The paper's bound and this project's best always look the same. Any other takes the next further style."""
    if claim.origin == "paper":
        result = MAIN_RESULTS[claim.id].name if claim.id in MAIN_RESULTS else claim.title
        return _BoundStyle(f"the paper's bound ({result})", "the paper's bound", RED, "--")
    if claim is best:
        return _BoundStyle(f"this project's best bound ({claim.title})", "this project's bound", BLACK, "-.")
    colour, dashes = next(further_styles)
    return _BoundStyle(_title(claim), _title(claim), colour, dashes)


def _title(claim: ClaimRecord) -> str:
    # Matplotlib leaves a label that starts with an underscore out of the legend.
    return f" {claim.title}" if claim.title.startswith("_") else claim.title


def _label(name: str, claim: ClaimRecord, best: ClaimRecord | None) -> str:
    label = f"{with_changes(name, claim)}: {claim.verdict}"
    if claim is best and claim.verdict == "holds":
        loose = looseness([claim])
        if loose:
            label += f"; {loose.clause}"
    return label


def _short_label(name: str, claim: ClaimRecord) -> str:
    label = with_changes(name, claim)
    return label if claim.verdict == "holds" else f"{label}: {claim.verdict}"


# Other claims on a user's axes


def briefly_labelled(comparison: Comparison, claim: ClaimRecord) -> Comparison:
    """The comparison for a user's axes. They have no heading, so the claim's line has its title and verdict."""
    measured = comparison.measured
    allowed = comparison.allowed
    name = f"{_title(claim)} ({allowed.short_label})" if allowed.short_label else _title(claim)
    return replace(
        comparison,
        measured=measured._replace(label=measured.short_label or measured.label),
        allowed=allowed._replace(label=_short_label(name, claim)),
    )


def draw_rows_into_main_panel(
    axes: Axes, run: SavedRun, case: str, x: pd.Series, colour: ColorType
) -> list[pd.Series]:
    """Draw each tail bound's threshold, or bound in another metric, with what it bounds. Return their values."""
    dashes = cycle(FURTHER_DASHES)
    for claim in main_panel_claims(run, case):
        # The bounds on the mean of Δ have taken the first dashes.
        if claim.origin == "user" and claim.verdict != "not_applicable":
            next(dashes)

    drawn = []
    for claim, marker in zip(claims_with_rows(run, case), cycle(FURTHER_MARKERS)):
        saved = ClaimOnCase(claim, run.typed.cases[case], run.curves(case))
        comparison = briefly_labelled(presentation(claim).run_panels[0](saved), claim)
        measured_style = {"marker": marker, **SPACED_MARKS}
        allowed_style = {"ls": next(dashes)}
        draw_comparison(
            axes, x, comparison, colour=colour, measured_style=measured_style, allowed_style=allowed_style
        )
        drawn += comparison.values
    return drawn


# Rows of their own


def figure_with_claim_rows(
    run: SavedRun, case: str, title: str, subtitle: Sequence[str], *, width: float, height: float
) -> tuple[Figure, FigureBase]:
    """A figure with the claims' rows drawn, and the empty part of it above them, which is for the main panel.

    `height` is that of the figure without any such row.
    """
    claims = claims_with_rows(run, case)

    # The main panel's legend has a line for each bound of the user's.
    users_bounds = [claim for claim in main_panel_claims(run, case) if claim.origin == "user"]
    top_height = height + 1.3 * LINE_INCHES * len(users_bounds)
    reasons = [in_lines(_reason_to_show(claim), CHARACTERS_PER_INCH * width) for claim in claims]
    row_heights = [ROW_INCHES + LINE_INCHES * len(lines) for lines in reasons]
    figure = titled_figure(title, subtitle, width=width, height=top_height + sum(row_heights))
    if not claims:
        return figure, figure

    heights = [top_height - TITLE_INCHES, *row_heights]
    top, *rows = figure.subfigures(len(heights), squeeze=False, height_ratios=heights)[:, 0]
    for row, claim, reason in zip(rows, claims, reasons, strict=True):
        heading = f"{with_changes(claim.title, claim)}: {claim.verdict}"
        add_heading(row, wrap(heading, HEADING_CHARACTERS_PER_INCH * width), reason, fontsize=10)
        _draw_row(row, ClaimOnCase(claim, run.typed.cases[case], run.curves(case)))
    return figure, top


def _reason_to_show(claim: ClaimRecord) -> list[str]:
    """The reason for the verdict, unless the claim holds as it stands, with no parameter or constant."""
    if claim.verdict != "holds" or "parameters" in claim.numbers or "least_constant" in claim.numbers:
        return [f"Why: {claim.note}."]
    return []


def _draw_row(row: FigureBase, saved: ClaimOnCase) -> None:
    panels = presentation(saved.claim).run_panels
    for axes, comparison_of in zip(row.subplots(1, len(panels), squeeze=False)[0], panels, strict=True):
        x = time_axis(axes, saved.curves, saved.case)
        comparison = comparison_of(saved)
        draw_comparison(axes, x, comparison, measured_style={"lw": 2})
        if comparison.fits_a_log_axis:
            log_axis(axes, "y", *positive_range(*comparison.values))
        legend_below(axes, columns=2 if len(panels) == 1 else 1)


def draw_comparison(
    axes: Axes,
    x: pd.Series,
    comparison: Comparison,
    *,
    colour: ColorType | None = None,
    measured_style: Mapping[str, Any] | None = None,
    allowed_style: Mapping[str, Any] | None = None,
) -> None:
    """Draw the curves of a comparison, and name its quantity. The caller sets the scales.

    On a user's axes a run has one `colour`. Given that, every curve takes it, and the labels are short.
    The two styles are further keywords of Matplotlib's, for the measured line and for the claim's.
    """

    def plot(curve: Curve, own_colour: str, **style: Any) -> None:
        values, marks = _as_drawn(curve.values, curve.ceiling)
        axes.plot(x, values, color=colour or own_colour, label=curve.label, **{**style, **marks})

    measured = comparison.measured
    band = comparison.band
    if band:
        axes.fill_between(x, band.low, band.high, color=colour or BLUE, alpha=0.25, lw=0)
        if colour is None:
            measured = measured._replace(label=f"{measured.label}, {band.label}")

    if comparison.scattered:
        plot(measured, BLUE, marker="o", ls="", ms=2.5)
    else:
        plot(measured, BLUE, **(measured_style or {}))
    if comparison.upper_limit:
        plot(comparison.upper_limit, GREY, lw=1)
    if comparison.exact:
        plot(comparison.exact, BLACK, marker="o", ls="", ms=3.5)
    # In one colour, the marks of a claim about one step differ in being hollow.
    plot(comparison.allowed, RED, **{"ls": "--", "mfc": "none", **(allowed_style or {})})
    axes.set_ylabel(comparison.quantity)
