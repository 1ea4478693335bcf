"""The figure of either theorem: the measured mean, the paper's bound, and the best of this project's."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.typing import ColorType

from ..store.saved import SavedRun
from ..store.summary import ClaimRecord
from ..verdicts.conclusions import Judgement
from ..verdicts.looseness import looseness
from ..verdicts.origins import MAIN_RESULTS, tightest
from ..verdicts.sentences import PREDICATES
from ..wording import counted, interval, number
from .claims import with_claim_panels
from .panels import IN_BASIN, PLAIN, bounds, distance_axis, on_the_mean, shared_time_axis, time_axis
from .style import fitted, legend_below, parameters


class Measured(NamedTuple):
    """A mean as the verdicts saw it. From step `particles_from` on, particles stand in for the trials."""

    mean: pd.Series
    band: tuple[pd.Series, pd.Series] | None
    particles_from: int | None = None


def draw(run: SavedRun) -> Figure:
    ((name, case),) = run.typed.cases.items()
    text = [*_findings(run, name), *parameters(case, run.typed.config["seed"])]
    figure, top = with_claim_panels(run, name, _title(run), text, 8.6, 5.6)
    axes = top.subplots()
    x = time_axis(axes, run.curves(name), case)
    _, shown = _measured(axes, run, name, x, briefly=False)
    distance_axis(axes, case.rounding_floor, *shown, *bounds(axes, run, name, x))
    axes.set_ylabel("error Δ: the distance to the true subspace")
    legend_below(axes)
    return figure


def panel(axes: Axes, run: SavedRun) -> None:
    ((name, case),) = run.typed.cases.items()
    x = shared_time_axis(axes, run.curves(name), case)
    colour, shown = _measured(axes, run, name, x, briefly=True)
    distance_axis(axes, case.rounding_floor, *shown, *bounds(axes, run, name, x, colour))


def _title(run: SavedRun) -> str:
    """The verdict on the experiment's theorem, and never what that theorem promises."""
    summary = run.typed
    name = MAIN_RESULTS[summary.experiment][0]
    claim = next((each for each in summary.claims if each.id == summary.experiment), None)
    if claim is None or claim.verdict == "not_applicable":
        best = tightest(summary.claims)
        instead = f"; this project's bound{_verdict(best)}" if best else ""
        return f"{name} does not apply to this run{instead}"
    title = f"{name}{_verdict(claim)} in this run"
    if gaps := Judgement("", summary, claim).gaps:
        title += f", which is {' and '.join(gaps)}"
    if claim.verdict == "holds" and (loose := looseness([claim])):
        title += f": {loose.clause}"
    return title


def _verdict(claim: ClaimRecord) -> str:
    changes = f", for {words}," if (words := claim.changes.describe()) else ""
    return f"{changes} {PREDICATES[claim.verdict]}"


def _findings(run: SavedRun, name: str) -> list[str]:
    """The fitted power of t, and the reason why the paper's bound or a user's does not simply hold."""
    lines = [
        f"From step {number(fit.first)} on, the error falls as t + t₀ to the power {number(fit.estimate)}"
        + (f" (99.9% interval: {interval(fit.low, fit.high)})." if fit.low is not None else ".")
        for fit in run.typed.measured("slope")
    ]
    for claim in on_the_mean(run, name):
        if claim.verdict != "holds" and claim.origin != "project":
            title = MAIN_RESULTS[claim.id][0] if claim.origin == "paper" else f"“{fitted(claim.title, 100)}”"
            lines.append(f"{title}{'' if claim.verdict == 'not_applicable' else ':'} {claim.note}.")
    return lines


def _measured(
    axes: Axes, run: SavedRun, name: str, x: pd.Series, *, briefly: bool
) -> tuple[ColorType, list[pd.Series]]:
    """Draws the mean in the axes' next colour. If trials left the basin there are two, as bounds speak of either."""
    curves, case = run.curves(name), run.typed.cases[name]
    inside = curves["trials_in_basin"]
    if (inside == case.trials).all():
        label = "measured mean" if briefly else f"measured mean of {counted(case.trials, 'trial')}"
        means = {label: _mean(run, name, (IN_BASIN, PLAIN))}
    else:
        means = {"mean of all trials": _mean(run, name, (PLAIN,))}
        if inside.iloc[-1]:
            label = "mean in the basin" if briefly else "mean of those that stayed near the solution"
            means[label] = _mean(run, name, (IN_BASIN,))

    colour = None
    for label, (mean, band, particles_from) in means.items():
        if not briefly:
            label += ", shaded to 3 standard errors" * bool(band and case.trials > 1)
            if particles_from is not None:
                label += f"; from step {particles_from:,} on by resampled particles, as rare paths carry it"
        if colour is None:
            (line,) = axes.plot(x, mean, label=label)
        else:
            (line,) = axes.plot(x, mean, label=label, color=colour, ls=":")
        colour = line.get_color()
        if not briefly:
            # Wide enough to be seen under a bound that meets it.
            line.set_linewidth(3)
        if band:
            axes.fill_between(x, *band, color=colour, alpha=0.25, lw=0)
    assert colour is not None

    # `mean` is now the one given Gₜ, if there is one, of which `carried_by_few` speaks.
    if (few := curves["carried_by_few"] & np.isclose(mean, curves["mean_in_basin"], atol=0)).any():
        label = "a few trials carry it" + ", so the true mean may be far higher" * (not briefly)
        axes.plot(x[few], mean[few], "o", color=colour, mfc="white", ms=3.5, mew=0.7, label=label)
    return colour, [each.mean for each in means.values()]


def _mean(run: SavedRun, name: str, quantities: tuple[str, ...]) -> Measured:
    curves, claims = run.curves(name), on_the_mean(run, name)
    best = tightest(claims)
    compared = [
        Measured(
            curves[f"measured_{claim.id}"],
            (curves[f"low_{claim.id}"], curves[f"high_{claim.id}"]),
            claim.numbers.get("particles_from"),
        )
        for claim in sorted(claims, key=lambda each: each is not best)
        if claim.quantity in quantities and f"measured_{claim.id}" in curves
    ]
    if compared:
        return min(compared, key=lambda each: each.particles_from is None)
    if IN_BASIN in quantities:
        return Measured(curves["mean_in_basin"], (curves["low"], curves["high"]))
    return Measured(curves["mean"], None)
