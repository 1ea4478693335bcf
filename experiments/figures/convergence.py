"""The convergence figure, which draws the error Δ against the step t, under the bounds on its mean.

Four experiments have it, in three forms:
- `theorem1` and `theorem2` show the mean as the verdicts saw it, under a title that gives the verdict;
- `trajectories` shows single trials, their spread and the prediction;
- `dimension` shows a mean for each d, beside the rate that was fitted at each.
"""

from itertools import cycle
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.typing import ColorType

from krasulina_core.verification.claims import as_a_clause

from ..store.saved import SavedRun
from ..store.summary import VERDICTS, CaseRecord, ClaimRecord, Measurement, Summary
from ..verdicts.conclusions import MAIN_RESULTS, Judgement
from ..verdicts.looseness import looseness, tightest
from ..verdicts.sentences import PREDICATES
from ..verdicts.shapes import LARGEST_DRAWN, MEAN_IN_BASIN, PLAIN_MEAN, Band
from ..wording import counted, interval, number
from .claim_panels import (
    SPACED_MARKS,
    claims_with_rows,
    draw_bounds,
    draw_rows_into_main_panel,
    figure_with_claim_rows,
    main_bounds,
    main_panel_claims,
)
from .scales import distance_axis, log_axis, shared_time_axis, time_axis
from .style import (
    BLACK,
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    PURPLE,
    SKY,
    describe_case,
    interval_bars,
    legend_below,
    name_at_their_ends,
    wrap,
)

THEOREM1_CAPTION = (
    "The measured mean should stay under each bound, up to sampling error. On this axis a rate is a slope, so the "
    "angle between the lines is the rate that a bound gives away."
)
THEOREM2_CAPTION = (
    "The measured mean should stay under each bound, up to sampling error. It falls fast while the start is "
    "forgotten. In a run that is long enough it then falls as 1/t, which on logarithmic axes is a line of slope −1."
)
TRAJECTORIES_CAPTION = (
    "Single trials, their median and their spread. Where the mean rises above the band, a few slow trials carry "
    "it. The prediction is for small steps."
)
DIMENSION_CAPTION = (
    "Each dimension is simulated in full, in a random basis and on samples of its own. If d plays no part, the "
    "curves coincide and the intervals of the rates overlap."
)
ERROR_IN_WORDS = "error Δ: the distance to the true subspace"
SHOWN_TRIALS = 8
# The distance between two markers on a curve, as a share of the panel's diagonal.
MARKER_SPACING = 0.04


# The two theorems


class _Mean(NamedTuple):
    """A mean as the verdicts saw it. From step `particles_from` on, particles stand in for the trials."""

    values: pd.Series
    band: Band | None
    particles_from: int | None = None


def draw_theorem(run: SavedRun) -> Figure:
    """The measured mean, the paper's bound, and the best of this project's."""
    ((name, case),) = run.typed.cases.items()
    subtitle = [*_findings(run, name), *describe_case(case, run.typed.config["seed"])]
    figure, top = figure_with_claim_rows(run, name, _title(run.typed), subtitle, width=9.4, height=5.8)
    axes = top.subplots()
    _draw_means_and_bounds(axes, run, briefly=False)
    axes.set_ylabel(ERROR_IN_WORDS)
    name_at_their_ends(axes, {axes.lines[0]: "measured\nmean", **main_bounds(axes)})
    legend_below(axes)
    return figure


def theorem_panel(axes: Axes, run: SavedRun) -> None:
    """The measured mean and the claims, all in one colour."""
    _draw_means_and_bounds(axes, run, briefly=True)


def _title(summary: Summary) -> str:
    """The verdict on the experiment's theorem. A title never says what the theorem promises, which may be false."""
    theorem = MAIN_RESULTS[summary.experiment].name
    claim = next((claim for claim in summary.claims if claim.id == summary.experiment), None)
    if claim is None or claim.verdict == "not_applicable":
        title = f"{theorem} does not apply to this run"
        best = tightest(summary.claims)
        if best:
            title += "; " + _verdict_on("this project's bound", best)
            reservations = _reservations(summary, best)
            if reservations:
                title += f" in this run{reservations}"
        return title

    title = f"{_verdict_on(theorem, claim)} in this run{_reservations(summary, claim)}"
    loose = looseness([claim])
    if claim.verdict == "holds" and loose:
        title += f": {loose.clause}"
    return title


def _verdict_on(subject: str, claim: ClaimRecord) -> str:
    """Such as `Theorem 1, for algorithm=oja, holds`."""
    changes = claim.changes.describe()
    if changes:
        return f"{subject}, {as_a_clause(changes)}, {PREDICATES[claim.verdict]}"
    return f"{subject} {PREDICATES[claim.verdict]}"


def _reservations(summary: Summary, claim: ClaimRecord) -> str:
    """What follows "in this run": the approximation that it went by, and what it left untried. It may be empty."""
    words = f" by {claim.approximation}" if claim.approximation else ""
    gaps = Judgement(run="", summary=summary, entry=claim).gaps
    if gaps:
        words += f", which is {' and '.join(gaps)}"
    return words


def _findings(run: SavedRun, name: str) -> list[str]:
    """Lines for the subtitle: the fitted power of t, and why the paper's bound or a user's does not simply hold."""
    lines = [_slope_in_words(fit) for fit in run.typed.measured("slope")]
    for claim in main_panel_claims(run, name):
        if claim.verdict == "holds" or claim.origin == "project":
            continue
        subject = MAIN_RESULTS[claim.id].name if claim.origin == "paper" else f"“{wrap(claim.title, 100)}”"
        if claim.verdict == "not_applicable":
            # This note starts with a verb: "needs …".
            lines.append(f"{subject} {claim.note}.")
        else:
            lines.append(f"{subject}: {claim.note}.")
    return lines


def _slope_in_words(fit: Measurement) -> str:
    words = f"From step {number(fit.first)} on, the mean has the log–log slope {number(fit.estimate)}"
    return f"{words}{_interval_in_words(fit)}; -1 is a fall as 1/t."


def _check_in_words(fit: Measurement) -> str:
    words = f"from step {number(fit.first)} on it is {number(fit.estimate)} times the measured mean"
    return f"{words}{_interval_in_words(fit)}"


def _interval_in_words(fit: Measurement) -> str:
    return "" if fit.low is None else f" (99.9% interval: {interval(fit.low, fit.high)})"


def _draw_means_and_bounds(axes: Axes, run: SavedRun, *, briefly: bool) -> None:
    """The main panel of a theorem. It is drawn `briefly` on a user's axes: in one colour, with short labels."""
    ((name, case),) = run.typed.cases.items()
    curves = run.curves(name)
    x = shared_time_axis(axes, curves, case) if briefly else time_axis(axes, curves, case)

    def draw_mean(label: str, mean: _Mean, **style: Any) -> ColorType:
        label += _if_zero(mean.values)
        (line,) = axes.plot(x, mean.values, label=label, **style)
        if not briefly:
            line.set_label(label + _how_measured(mean, case))
            # Wide and pale, so that it and a bound that lies on it are both seen.
            line.set(linewidth=5, alpha=0.55, solid_capstyle="butt")
        if mean.band:
            axes.fill_between(x, mean.band.low, mean.band.high, color=line.get_color(), alpha=0.25, lw=0)
        return line.get_color()

    # The first mean takes the axes' next colour, which all else of this run shares.
    labelled_means = _labelled_means(run, name, briefly=briefly)
    colour = draw_mean(*labelled_means[0])
    second_style = {"marker": "x", **SPACED_MARKS} if briefly else {"ls": ":"}
    for label, mean in labelled_means[1:]:
        draw_mean(label, mean, color=colour, **second_style)

    means = [mean.values for _, mean in labelled_means]
    _mark_carried_by_few(axes, x, means[-1], curves, colour, briefly=briefly)
    bounds = draw_bounds(axes, run, name, x, colour=colour if briefly else None)
    if "mean_by_leaps" in curves and not briefly:
        _draw_check_by_leaps(axes, x, curves["mean_by_leaps"], run.typed)
    others = draw_rows_into_main_panel(axes, run, name, x, colour) if briefly else []
    distance_axis(axes, case.rounding_floor, *means, *bounds, in_any_metric=others)


def _if_zero(mean: pd.Series) -> str:
    """What the label of a mean adds if a logarithmic axis can show none of it."""
    return " (0 at every step)" if (mean == 0).all() else ""


def _draw_check_by_leaps(axes: Axes, x: pd.Series, mean: pd.Series, summary: Summary) -> None:
    """A few small markers, which leave the mean of single steps in view."""
    checks = [_check_in_words(fit) for fit in summary.measured("leaps_over_steps")]
    label = "; ".join(["a check: the same mean by leaps, an approximation of many steps at once", *checks])
    axes.plot(
        x, mean, "o", color=GREY, mfc="white", ms=4, markevery=3 * MARKER_SPACING, zorder=3, label=label
    )


def _labelled_means(run: SavedRun, name: str, *, briefly: bool) -> list[tuple[str, _Mean]]:
    """The means to draw. If trials left the basin, the mean of all is followed by that of the trials that stayed."""
    trials = run.typed.cases[name].trials
    in_basin = run.curves(name)["trials_in_basin"]
    mean = _short_name_of_the_mean(run, name) if briefly else "mean"
    if (in_basin == trials).all():
        label = f"measured {mean}" if briefly else f"measured mean of {counted(trials, 'trial')}"
        return [(label, _mean_as_judged(run, name, [MEAN_IN_BASIN, PLAIN_MEAN]))]

    means = [(f"{mean} of all trials", _mean_as_judged(run, name, [PLAIN_MEAN]))]
    is_bounded = any(claim.quantity != PLAIN_MEAN for claim in _bounds_that_apply(run, name))
    if in_basin.iloc[-1] > 0 and (is_bounded or not briefly):
        label = f"{mean} in the basin" if briefly else "mean of those that stayed near the solution"
        means.append((label, _mean_as_judged(run, name, [MEAN_IN_BASIN])))
    return means


def _short_name_of_the_mean(run: SavedRun, name: str) -> str:
    """Beside curves that may be in other metrics, the mean names its own."""
    return "mean Δ" if claims_with_rows(run, name) else "mean"


def _bounds_that_apply(run: SavedRun, name: str) -> list[ClaimRecord]:
    return [claim for claim in main_panel_claims(run, name) if claim.verdict != "not_applicable"]


def _mean_as_judged(run: SavedRun, name: str, quantities: list[str]) -> _Mean:
    """The mean that the bounds on any of these quantities were compared with.

    A claim saves a mean of its own where that is not the case's. Of those, one that used particles is preferred,
    and then that of the tightest bound.
    """
    curves = run.curves(name)
    claims = main_panel_claims(run, name)
    best = tightest(claims)
    with_own_mean = [
        claim for claim in claims if claim.quantity in quantities and f"measured_{claim.id}" in curves
    ]
    if with_own_mean:
        chosen = min(
            with_own_mean, key=lambda claim: (claim.numbers.get("particles_from") is None, claim is not best)
        )
        band = Band(curves[f"low_{chosen.id}"], curves[f"high_{chosen.id}"])
        return _Mean(curves[f"measured_{chosen.id}"], band, chosen.numbers.get("particles_from"))
    if MEAN_IN_BASIN in quantities:
        return _Mean(curves["mean_in_basin"], Band(curves["low"], curves["high"]))
    return _Mean(curves["mean"], band=None)


def _how_measured(mean: _Mean, case: CaseRecord) -> str:
    """What the full figure adds to the label of a mean."""
    words = f" by {case.approximation}" if case.approximation else ""
    if mean.band and case.trials > 1:
        words += ", shaded to 3 standard errors"
    if mean.particles_from is not None:
        words += (
            f"; from step {number(mean.particles_from)} on by resampled particles, as rare paths carry it"
        )
    return words


def _mark_carried_by_few(
    axes: Axes, x: pd.Series, mean: pd.Series, curves: pd.DataFrame, colour: ColorType, *, briefly: bool
) -> None:
    """Ring the steps at which a few trials carry the mean that is drawn."""
    # The saved flag is about the trials' mean in the basin, so it says nothing where another mean is drawn.
    is_mean_in_basin = np.isclose(mean, curves["mean_in_basin"], atol=0)
    marked = curves["carried_by_few"] & is_mean_in_basin
    if not marked.any():
        return
    label = "a few trials carry it"
    if not briefly:
        label += ", so the true mean may be far higher"
    axes.plot(x[marked], mean[marked], "o", color=colour, mfc="white", ms=3.5, mew=0.7, label=label)


# Trajectories


def draw_trajectories(run: SavedRun) -> Figure:
    """A few single trials, the spread and the mean of all, and any bounds and prediction."""
    ((name, case),) = run.typed.cases.items()
    title = "The distance to the top subspace"
    subtitle = describe_case(case, run.typed.config["seed"])
    figure, top = figure_with_claim_rows(run, name, title, subtitle, width=8, height=5.4)
    axes = top.subplots()
    curves = run.curves(name)
    x = time_axis(axes, curves, case)

    trials = axes.plot(x, run.distances(name)[:SHOWN_TRIALS].T, color=GREY, lw=0.5, alpha=0.6)
    trials[0].set_label(f"the first {len(trials)} trials")
    axes.fill_between(
        x, curves["q05"], curves["q95"], color=SKY, alpha=0.3, lw=0, label="5% to 95% of trials"
    )
    axes.plot(x, curves["median"], color=BLUE, ls="--", label="median")
    axes.plot(x, curves["mean"], color=BLUE, lw=2, label="mean" + _if_zero(curves["mean"]))
    shown = [curves["q05"], curves["q95"], curves["mean"]]

    if "expectation" in curves and curves["expectation"].notna().any():
        axes.plot(
            x,
            curves["expectation"],
            color=PURPLE,
            lw=2,
            label="true mean, estimated by particles; 99.9% interval",
        )
        axes.fill_between(
            x, curves["expectation_low"], curves["expectation_high"], color=PURPLE, alpha=0.25, lw=0
        )
        shown.append(curves["expectation"])
    shown += draw_bounds(axes, run, name, x)
    if np.isfinite(curves["prediction"]).any():
        prediction = curves["prediction"].clip(upper=LARGEST_DRAWN)
        axes.plot(x, prediction, color=GREEN, ls=":", lw=2, label="predicted mean, for small steps")

    distance_axis(axes, case.rounding_floor, *shown)
    axes.set_ylabel(ERROR_IN_WORDS)
    legend_below(axes, columns=3)
    return figure


def trajectories_panel(axes: Axes, run: SavedRun) -> None:
    """The mean, over the band of 5% to 95% of the trials. With a bound on the mean, it is a theorem's panel."""
    ((name, case),) = run.typed.cases.items()
    if _bounds_that_apply(run, name):
        # The trials' own mean may end under a bound that particles showed to be violated.
        theorem_panel(axes, run)
        return

    curves = run.curves(name)
    x = shared_time_axis(axes, curves, case)
    (line,) = axes.plot(
        x, curves["mean"], label=_short_name_of_the_mean(run, name) + _if_zero(curves["mean"])
    )
    colour = line.get_color()
    axes.fill_between(x, curves["q05"], curves["q95"], color=colour, alpha=0.2, lw=0)
    others = draw_rows_into_main_panel(axes, run, name, x, colour)
    shown = [curves["q05"], curves["q95"], curves["mean"]]
    distance_axis(axes, case.rounding_floor, *shown, in_any_metric=others)


# Dimensions


def draw_dimension(run: SavedRun) -> Figure:
    """The mean at each dimension on the left, and its rate against the dimension on the right."""
    cases = run.typed.cases
    # The cases differ only in d, so one gives the subtitle, the bounds and the prediction for all.
    shown_name = _case_with_worst_verdicts(run.typed)
    shown_case = cases[shown_name]
    title = "The rate against the dimension"
    subtitle = describe_case(shown_case, run.typed.config["seed"], dimension=False)
    figure, top = figure_with_claim_rows(run, shown_name, title, subtitle, width=9.5, height=5.2)
    left, right = top.subplots(1, 2, width_ratios=(2, 1))

    colours = cycle((BLUE, ORANGE, PURPLE, SKY))
    markers = cycle("os^D")
    means = []
    for place, (name, case) in enumerate(cases.items()):
        curves = run.curves(name)
        x = time_axis(left, curves, case)
        left.plot(
            x,
            curves["mean"],
            color=next(colours),
            lw=1,
            marker=next(markers),
            ms=5,
            # Staggered markers tell apart curves that coincide.
            markevery=(MARKER_SPACING * place, MARKER_SPACING * len(cases)),
            label=f"measured mean at d = {case.d:,}",
        )
        means.append(curves["mean"])
    bounds = draw_bounds(left, run, shown_name, x)
    distance_axis(left, shown_case.rounding_floor, *means, *bounds)
    legend_below(left, columns=2)

    _draw_rates(right, run.typed, shown_case.predicted_rate)
    return figure


def _case_with_worst_verdicts(summary: Summary) -> str:
    """The legend has the verdicts of one case, which must hide no violation. Of equal cases, the last is taken."""

    def ranks(name: str) -> list[int]:
        return sorted(VERDICTS.index(claim.verdict) for claim in summary.claims if claim.case == name)

    return min(reversed(summary.cases), key=ranks)


def dimension_panel(axes: Axes, run: SavedRun) -> None:
    """The mean at each dimension."""
    for name, case in run.typed.cases.items():
        curves = run.curves(name)
        x = shared_time_axis(axes, curves, case)
        axes.plot(x, curves["mean"], label=f"d = {case.d:,}")
    last_case = list(run.typed.cases.values())[-1]
    distance_axis(axes, last_case.rounding_floor, run.trajectories["mean"])


def _draw_rates(axes: Axes, summary: Summary, predicted_rate: float | None) -> None:
    axes.set(xlabel="dimension d", ylabel="rate: the fall of ln(mean) in one step")
    fits = summary.measured("rate")
    if not fits:
        axes.set(title="No rate could be fitted", xticks=[], yticks=[])
        return

    dimensions = [summary.cases[fit.case].d for fit in fits]
    rates = [fit.plain() for fit in fits]
    estimates = [rate["estimate"] for rate in rates]
    axes.plot(dimensions, estimates, "o", color=BLUE, label="measured, 99.9% interval")
    interval_bars(axes, dimensions, rates)
    if predicted_rate:
        axes.axhline(predicted_rate, color=BLACK, ls=":", label="predicted for late steps")

    log_axis(axes, "x", min(dimensions) / 2, max(dimensions) * 2)
    _, top = axes.get_ylim()
    # The axis starts at 0 even if no rate is positive.
    axes.set_ylim(0, 1.15 * max(top, 1e-300))
    legend_below(axes)
