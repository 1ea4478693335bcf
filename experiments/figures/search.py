"""The figure of `search`: a row for each claim."""

import textwrap

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.typing import ColorType

from krasulina_core.errors import InputError

from ..store.saved import SavedRun
from ..store.summary import ClaimRecord, Json
from .panels import IN_BASIN
from .style import (
    BLACK,
    BLUE,
    GREY,
    RED,
    SKY,
    fitted,
    legend_below,
    log_axis,
    next_colour,
    picture,
    positive_range,
    step_axis,
    under,
)

CAPTION = (
    "Left: the problem that broke each claim, or came closest to it. Right: how close all the problems came. "
    "A slack under 1 is a failure only once it is confirmed, since most problems get a short and noisy run."
)
WIDTH, ROW_HEIGHT, LINE_CHARACTERS = 9.5, 3.9, 145


def draw(run: SavedRun) -> Figure:
    claims, config = run.typed.claims, run.typed.config
    figure = picture(
        "The search for a problem that breaks a claim",
        [f"seed {config['seed']}"],
        WIDTH,
        0.6 + ROW_HEIGHT * len(claims),
    )
    for row, claim in zip(figure.subfigures(len(claims), squeeze=False)[:, 0], claims, strict=True):
        changed = f" for {words}" if (words := claim.changes.describe()) else ""
        heading = fitted(f"{claim.title}: {claim.verdict}{changed}", 100)
        lines = textwrap.wrap(claim.numbers.get("words") or claim.note, LINE_CHARACTERS, max_lines=4)
        title = row.suptitle(heading + "\n" * len(lines), x=0.01, ha="left", fontsize=10.5, fontweight="bold")
        row.add_artist(under(title, "\n".join(lines)))
        if claim.case not in run.typed.cases:
            continue
        left, right = row.subplots(1, 2, width_ratios=(3, 2))
        _problem(left, run, claim)
        _slacks(right, run.typed.details["slacks"][claim.id])
        legend_below(left, columns=2)
        legend_below(right, columns=2)
    return figure


def panel(axes: Axes, run: SavedRun) -> None:
    """The problem of the first claim that was broken, or else of the first that was tested."""
    tested = [claim for claim in run.typed.claims if claim.case in run.typed.cases]
    if not tested:
        raise InputError("this search found no problem that meets the hypotheses, so it has none to draw")
    _problem(axes, run, min(tested, key=lambda claim: claim.verdict != "violated"), next_colour(axes))


def _problem(axes: Axes, run: SavedRun, claim: ClaimRecord, colour: ColorType | None = None) -> None:
    """Given a `colour`, all takes it."""
    curves, case = run.curves(claim.case), run.typed.cases[claim.case]

    def own(name: str, otherwise: str = "") -> pd.Series:
        return curves.get(f"{name}_{claim.id}", curves.get(otherwise, np.nan * curves["t"]))

    t, quantity = curves["t"], claim.quantity
    if claim.shape == "mean":
        plain = "mean_in_basin" if quantity == IN_BASIN else "mean"
        limit, measured, label = own("bound"), own("measured", plain), "measured"
        if f"low_{claim.id}" in curves or curves["trials_in_basin"].min() == case.trials or plain != "mean":
            axes.fill_between(
                t, own("low", "low"), own("high", "high"), color=colour or BLUE, alpha=0.25, lw=0
            )
            label += ", ± 3 standard errors" * (colour is None)
    elif claim.shape == "probability":
        limit, label = 0 * t + claim.numbers["run"].get("bound", np.nan), "share of the trials"
        measured = 1 - curves["trials_in_basin"] / case.trials
    elif claim.verdict == "violated" or not (own("quantile") > 0).any():
        limit, measured, label = own("probability").clip(upper=1), own("measured"), "share of the trials"
    else:
        limit, measured, label = (
            own("threshold"),
            own("quantile"),
            "the least threshold that the trials would meet",
        )
        quantity = claim.numbers["run"].get("metric", "the metric")
    # A tail bound says nothing of step 0, and a line needs two steps.
    judged, marker = (t > 0) | (claim.shape != "tail"), "_" if case.steps <= 2 else ""
    limit, measured = limit.where(judged & (limit < 1e300)), measured.where(judged)
    axes.plot(t, measured, color=colour or BLUE, marker=marker, ms=16, mew=2, label=label)
    shown = [measured, limit]
    if (exact := own("exact").where(judged)).notna().any() and quantity == claim.quantity:
        axes.plot(t, exact, "o", color=colour or BLACK, ms=3.5, label="over every path")
        shown.append(exact)
    axes.plot(
        t, limit, color=colour or RED, ls="--", marker=marker, ms=16, mew=2, label="what the claim allows"
    )
    low, high = positive_range(*shown)
    if (
        high > 10 * low
        and ((measured > 0) & (limit > 0)).any()
        and (claim.shape == "mean" or measured.min() > 0)
    ):
        log_axis(axes, "y", low, high)
    step_axis(axes, 1.03 * case.steps + 0.2)
    axes.locator_params(axis="x", integer=True)
    axes.set_ylabel(quantity)


def _slacks(axes: Axes, slacks: Json) -> None:
    edges, sampled = slacks["edges"], np.array(slacks["sampled"])
    axes.stairs(sampled + slacks["optimised"], edges, fill=True, color=SKY, label="optimised")
    axes.stairs(sampled, edges, fill=True, color=GREY, label="drawn at random")
    axes.axvline(1, color=RED, ls="--", lw=1.2)
    log_axis(axes, "x", edges[0], edges[-1])
    axes.set(xlabel="slack (the end bars hold all beyond)", ylabel="problems")
    axes.locator_params(axis="y", integer=True)
