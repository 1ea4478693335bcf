"""Panels that several figures share."""

import textwrap
from collections.abc import Sequence
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from krasulina_core.verification.paths import Mean

from ..store.saved import SavedRun
from ..store.summary import CaseRecord, ClaimRecord, Json
from ..wording import number
from .style import (
    BLACK,
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    PURPLE,
    RED,
    SKY,
    legend_below,
    log_axis,
    positive_range,
    step_axis,
)


def has_own_panel(claim: ClaimRecord) -> bool:
    """The main panel is for the mean of Δ, plain or given Gₜ."""
    on_main = ("", Mean().symbol, Mean(kind="conditional").symbol)
    return claim.shape in ("mean", "tail") and claim.quantity not in on_main


def time_axis(axes: Axes, curves: pd.DataFrame, case: CaseRecord) -> pd.Series:
    """Linear in t for a constant step, and logarithmic in t + t₀ for a decaying one. Returns the positions."""
    if "t0" not in case.constants:
        step_axis(axes, case.steps)
        return curves["t"]
    shifted: pd.Series = curves["t"] + case.constants["t0"]
    log_axis(axes, "x", shifted[shifted > 0].min(), shifted.max())
    axes.set_xlim(shifted[shifted > 0].min() * 0.999, shifted.max())
    axes.set_xlabel("t + t₀")
    return shifted


def mean_against_bounds(axes: Axes, run: SavedRun, name: str) -> None:
    """The mean with its band, each bound that applies, and the prediction."""
    curves, case = run.curves(name), run.typed.cases[name]
    x, shown = time_axis(axes, curves, case), [curves["mean_in_basin"]]
    if curves["trials_in_basin"].any():
        axes.plot(
            x, curves["mean_in_basin"], color=BLUE, lw=2, label="measured E[Δᵗ | Gₜ], ± 3 standard errors"
        )
        axes.fill_between(x, curves["low"], curves["high"], color=BLUE, alpha=0.25, lw=0)
    if case.escape["estimate"] > 0:
        axes.plot(x, curves["mean"], color=GREY, lw=1.5, label="measured E Δᵗ, escaped trials included")
        shown.append(curves["mean"])
    if (few := curves["carried_by_few"]).any():
        style = {"color": BLUE, "mfc": "white", "ms": 3.5, "mew": 0.8}
        axes.plot(x[few], curves["mean_in_basin"][few], "o", label="a few trials carry the mean", **style)  # type: ignore[arg-type]
    shown += expectation(axes, curves, x)
    shown += bounds(axes, run, name, x)
    prediction(axes, curves, x)
    distance_axis(axes, case.rounding_floor, *shown)
    legend_below(axes, columns=2)


def bounds(axes: Axes, run: SavedRun, name: str, x: pd.Series) -> list[pd.Series]:
    curves, drawn = run.curves(name), []
    scale = run.typed.config["bound_scale"]
    claims = [claim for claim in run.typed.claims if claim.case == name and f"bound_{claim.id}" in curves]
    claims = [claim for claim in claims if not has_own_panel(claim)]
    # Four colours against three dashes, so that twelve bounds all look different.
    for claim, colour, dashes in zip(
        claims, cycle((RED, GREEN, ORANGE, SKY)), cycle(("--", "-.", "-")), strict=False
    ):
        title = claim.title.partition(":")[0] if claim.source else claim.title
        title = textwrap.shorten(title, 40, placeholder="…") + (f" × {number(scale)}" if scale != 1 else "")
        if claim.verdict == "not_applicable":
            axes.plot([], [], " ", label=f"({title}: not applicable)")
        else:
            drawn.append(curves[f"bound_{claim.id}"])
            axes.plot(x, drawn[-1], color=colour, ls=dashes, lw=1.6, label=f"{title}: {claim.verdict}")
    return drawn


def expectation(axes: Axes, curves: pd.DataFrame, x: pd.Series) -> list[pd.Series]:
    if "expectation" not in curves or curves["expectation"].isna().all():
        return []
    axes.plot(x, curves["expectation"], color=PURPLE, lw=2, label="E Δᵗ by particles, 99.9% interval")
    axes.fill_between(
        x, curves["expectation_low"], curves["expectation_high"], color=PURPLE, alpha=0.25, lw=0
    )
    return [curves["expectation"]]


def prediction(axes: Axes, curves: pd.DataFrame, x: pd.Series) -> None:
    if np.isfinite(curves["prediction"]).any():
        axes.plot(x, curves["prediction"].clip(upper=1e300), color=BLACK, ls=":", lw=1.4, label="prediction")


def distance_axis(axes: Axes, floor: float, *shown: pd.Series) -> None:
    """A logarithmic axis for Δ, with what lies under the rounding floor shaded."""
    low, high = positive_range(*shown)
    log_axis(axes, "y", low, high)
    axes.set_ylabel("distance Δ")
    if low < floor:
        axes.axhspan(low, floor, color=GREY, alpha=0.15, lw=0, label="rounding floor")


def intervals(axes: Axes, x: Sequence[float], estimates: Sequence[Json]) -> None:
    low, high = (np.array([each[end] for each in estimates], dtype=float) for end in ("low", "high"))
    axes.vlines(x, low, high, color=BLUE)


def escape_against_delta(axes: Axes, run: SavedRun, name: str) -> None:
    escape, delta = run.typed.cases[name].escape, run.typed.config["delta"]
    axes.axhline(delta, color=RED, ls="--", label=f"δ = {number(delta)}")
    axes.plot([0, 0], [escape["low"], escape["high"]], color=BLUE, lw=1.5)
    axes.plot(
        0, escape["high"], "_", color=BLUE, ms=14, mew=2, label=f"upper limit {number(escape['high'], 2)}"
    )
    axes.plot(
        0,
        escape["estimate"],
        "o",
        color=BLUE,
        clip_on=False,
        label=f"{escape['count']:,} of {escape['trials']:,} escaped",
    )
    axes.set(
        xticks=[],
        xlabel="Monte Carlo",
        ylabel="P(Gₜᶜ), level 1e-3",
        ylim=(0, 1.15 * max(delta, escape["high"])),
    )
    legend_below(axes)
