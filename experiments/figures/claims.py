"""A row of panels for each claim that is not about the mean of Δ: a tail bound, or a mean in another metric."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure, FigureBase

from ..store.saved import SavedRun
from ..store.summary import ClaimRecord
from .panels import has_own_panel, on_the_mean, time_axis
from .style import BLUE, GREY, LINE_INCHES, RED, fitted, legend_below, log_axis, picture, positive_range

ROW_HEIGHT = 3.6
MOST_ROWS = 6


def with_claim_panels(
    run: SavedRun, case: str, title: str, text: Sequence[str], width: float, height: float
) -> tuple[Figure, FigureBase]:
    """A figure with those rows drawn, and the part of it above them, which is left for the main panels."""
    judged = (each for each in run.typed.claims if each.case == case and each.verdict != "not_applicable")
    claims = [each for each in judged if has_own_panel(each)][:MOST_ROWS]
    # The legend has a line for each bound of the user's.
    height += 1.3 * LINE_INCHES * sum(each.origin == "user" for each in on_the_mean(run, case))
    figure = picture(title, text, width, height + ROW_HEIGHT * len(claims))
    if not claims:
        return figure, figure
    top, *rows = figure.subfigures(
        1 + len(claims), squeeze=False, height_ratios=[height - 0.8, *[ROW_HEIGHT] * len(claims)]
    )[:, 0]
    for row, claim in zip(rows, claims, strict=True):
        changes = f" [{words}]" if (words := claim.changes.describe()) else ""
        heading = fitted(f"{claim.title}{changes}: {claim.verdict}", 11 * width)
        if claim.verdict != "holds":
            heading += "\n" + fitted(f"({claim.note})", 11 * width)
        row.suptitle(heading, x=0.01, ha="left", fontsize=10, fontweight="bold")
        curves = run.curves(case)
        own = pd.DataFrame({name: curves.get(f"{name}_{claim.id}") for name in CURVES}, index=curves.index)
        panels = PANELS[claim.shape]
        for axes, draw in zip(row.subplots(1, len(panels), squeeze=False)[0], panels, strict=True):
            draw(axes, time_axis(axes, curves, run.typed.cases[case]), own, claim)
            legend_below(axes, columns=3 - len(panels))
    return figure, top


def _mean(axes: Axes, x: pd.Series, curves: pd.DataFrame, claim: ClaimRecord) -> None:
    axes.plot(x, curves["measured"], color=BLUE, lw=2, label="measured, ± 3 standard errors")
    axes.fill_between(x, curves["low"], curves["high"], color=BLUE, alpha=0.25, lw=0)
    axes.plot(x, curves["bound"].clip(upper=1e300), color=RED, ls="--", label="the bound")
    log_axis(axes, "y", *positive_range(curves["measured"], curves["bound"]))
    axes.set_ylabel(claim.quantity)


def _threshold(axes: Axes, x: pd.Series, curves: pd.DataFrame, claim: ClaimRecord) -> None:
    axes.plot(x, curves["quantile"], color=BLUE, lw=2, label="the least threshold that the trials would meet")
    finite = curves["threshold"].where(np.isfinite(curves["threshold"]))
    axes.plot(x, finite, color=RED, ls="--", label="the threshold")
    log_axis(axes, "y", *positive_range(curves["quantile"], curves["threshold"]))
    axes.set_ylabel(claim.numbers.get("metric", "the metric"))


def _chance(axes: Axes, x: pd.Series, curves: pd.DataFrame, claim: ClaimRecord) -> None:
    allowed = curves["probability"].where(curves["probability"] < 1)
    seen = curves["measured"].where(curves["measured"] > 0)
    axes.plot(x, seen, "o", ms=2.5, color=BLUE, label="share of the trials")
    axes.plot(x, curves["high"], color=GREY, lw=1, label="its exact upper limit")
    axes.plot(x, allowed, color=RED, ls="--", label="the chance that the claim allows")
    log_axis(axes, "y", *positive_range(curves["measured"], curves["high"], allowed))
    axes.set_ylabel(claim.quantity)


CURVES = ("bound", "threshold", "probability", "quantile", "measured", "low", "high")
PANELS = {"mean": (_mean,), "tail": (_threshold, _chance)}
