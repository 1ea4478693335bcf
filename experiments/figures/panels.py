"""Panels that several figures share."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.typing import ColorType

from krasulina_core.verification.paths import Mean

from ..store.saved import SavedRun
from ..store.summary import CaseRecord, ClaimRecord, Json
from ..verdicts.looseness import looseness
from ..verdicts.origins import MAIN_RESULTS, tightest
from .style import BLACK, BLUE, GREEN, GREY, ORANGE, PURPLE, RED, SKY, log_axis, positive_range, step_axis

PLAIN, IN_BASIN = Mean().symbol, Mean(kind="conditional").symbol
# Four colours against five dashes, so that twenty bounds all look different.
FURTHER_COLOURS = (ORANGE, PURPLE, SKY, GREEN)
FURTHER_DASHES = (":", (0, (6, 1.5)), (0, (4, 1, 1, 1, 1, 1)), (0, (2, 3)), (0, (9, 2, 2, 2)))


def has_own_panel(claim: ClaimRecord) -> bool:
    """The main panel is for the mean of Δ, plain or given Gₜ."""
    return claim.shape in ("mean", "tail") and claim.quantity not in ("", PLAIN, IN_BASIN)


def time_axis(axes: Axes, curves: pd.DataFrame, case: CaseRecord) -> pd.Series:
    """Logarithmic in t + t₀ where a decaying step falls tenfold, and else linear in t. Returns the positions."""
    t0 = case.constants.get("t0")
    if t0 is None or case.steps < 9 * max(t0, 1):
        step_axis(axes, case.steps)
        return curves["t"]
    shifted: pd.Series = curves["t"] + t0
    log_axis(axes, "x", shifted[shifted > 0].min(), shifted.max())
    axes.set_xlabel("step t, plus the offset t₀ of the step size c/(t + t₀)")
    return shifted


def shared_time_axis(axes: Axes, curves: pd.DataFrame, case: CaseRecord) -> pd.Series:
    """In t itself, so that runs with any schedule can share it. Logarithmic if one of them has a decaying step."""
    if "t0" in case.constants or axes.get_xscale() == "log":
        log_axis(axes, "x", max(1, min(case.constants.get("t0", 0), case.steps) / 100), case.steps)
        axes.set_xlabel("step t")
    else:
        step_axis(axes, case.steps)
    return curves["t"]


def on_the_mean(run: SavedRun, case: str) -> list[ClaimRecord]:
    """The bounds that belong in the main panel, whether they apply or not."""
    own = [each for each in run.typed.claims if each.case == case and f"bound_{each.id}" in run.trajectories]
    return [each for each in own if not has_own_panel(each)]


def bounds(
    axes: Axes, run: SavedRun, name: str, x: pd.Series, colour: ColorType | None = None
) -> list[pd.Series]:
    """Of the bounds that apply: the paper's, the best of this project's, the user's, and any that is violated.

    Given a `colour`, they all take it, and have short labels.
    """
    curves, claims = run.curves(name), on_the_mean(run, name)
    best, drawn, further = tightest(claims), [], 0
    for claim in claims:
        whose = claim.origin
        hidden = whose == "project" and claim is not best and claim.verdict != "violated"
        if hidden or claim.verdict == "not_applicable":
            continue
        dashes: str | tuple[int, tuple[float, ...]]
        if whose == "paper":
            short, own, dashes = "the paper's bound", RED, "--"
            long = f"{short} ({MAIN_RESULTS.get(claim.id, [claim.title])[0]})"
        elif claim is best:
            short, own, dashes = "this project's bound", BLACK, "-."
            long = f"this project's best bound ({claim.title})"
        else:
            # Matplotlib leaves a label that starts with an underscore out of the legend.
            short = long = " " * claim.title.startswith("_") + claim.title
            own = FURTHER_COLOURS[further % len(FURTHER_COLOURS)]
            dashes = FURTHER_DASHES[further % len(FURTHER_DASHES)]
            further += 1
        changes = f" [{words}]" if (words := claim.changes.describe()) else ""
        label = short + changes + f": {claim.verdict}" * (claim.verdict != "holds")
        if colour is None:
            label = f"{long}{changes}: {claim.verdict}"
            if claim is best and claim.verdict == "holds" and (loose := looseness([claim])):
                label += f"; {loose.clause}"
        drawn.append(curves[f"bound_{claim.id}"].clip(upper=1e300))
        axes.plot(x, drawn[-1], color=own if colour is None else colour, ls=dashes, label=label)
    return drawn


def distance_axis(axes: Axes, floor: float, *shown: pd.Series) -> None:
    """A logarithmic axis for Δ, with what lies under the rounding floor shaded."""
    low, high = positive_range(*shown)
    log_axis(axes, "y", low, high)
    axes.set_ylabel("error Δ")
    if low < floor:
        axes.axhspan(low, floor, color=GREY, alpha=0.15, lw=0, label="rounding floor")


def intervals(axes: Axes, x: Sequence[float], estimates: Sequence[Json], colour: ColorType = BLUE) -> None:
    low, high = (np.array([each[end] for each in estimates], dtype=float) for end in ("low", "high"))
    axes.vlines(x, low, high, color=colour)
