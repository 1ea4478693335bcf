"""How each shape of claim is drawn and worded.

A claim saves its `shape` with its verdict. `SHAPES`, at the foot of this file, is the one place that tells shapes
apart, so a new kind of claim needs an entry there and no other change to the figures, the terminal or the report.

An entry is a few small functions of what was saved. One picks the `Ratio` or the `Chance` that says how loose the
bound is. The others pick the curves to draw, and return them with their labels as a `Comparison`, for `figures`.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import partial
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from krasulina_core.verification.claims import Shape
from krasulina_core.verification.paths import Mean

from ..store.summary import CaseRecord, ClaimRecord
from ..wording import number

# The `quantity` of a bound on E Δ, and of one on E[Δ | Gₜ], the mean over the trials that stayed in the basin.
PLAIN_MEAN = Mean().symbol
MEAN_IN_BASIN = Mean(kind="conditional").symbol
# Matplotlib overflows on values that are much larger.
LARGEST_DRAWN = 1e300


class Measure(Enum):
    """The numbers that can say how loose a bound is. Where a claim's cases differ, the earliest here is shown.

    `cell` words the ratio for a table, and `clause` for a sentence. A `one_sided` ratio is a lower limit or a
    closest point: it says nothing of how large the ratio gets, so only the least over the cases is given.
    """

    CONSTANT_AT_LEAST = "least C ≥ {}", "the least C is at least {}, and more trials would say more", True
    CONSTANT = "least C {} where tried", "on the problems tried, the least C that works is {}", False
    RATE = "error falls {}× as fast", "the error falls {} times as fast as it promises", False
    END = "bound ends at {}× the error", "the bound ends at {} times the measured error", False
    CLOSEST = (
        "{}× at its closest",
        "at its closest the bound is {} times the value that it should exceed",
        True,
    )
    WORST = (
        "{}× at its worst",
        "at its worst the bound is only {} times the value that it should exceed",
        True,
    )

    def __init__(self, cell: str, clause: str, one_sided: bool) -> None:
        self.cell = cell
        self.clause = clause
        self.one_sided = one_sided


class Ratio(NamedTuple):
    """How loose a bound is on one case."""

    measure: Measure
    value: float


class Chance(NamedTuple):
    """The chance of a bad event on one case, between its confidence limits, beside what the claim allows.

    It is never given as a ratio: where the event is not seen, the number of trials would set that.
    """

    low: float
    high: float
    allowed: float
    # The trials that had the event, out of all.
    failures: int
    trials: int
    found_by: Literal["counting", "splitting", "every path"] = "counting"


class Curve(NamedTuple):
    """A value for each logged step. A NaN leaves a gap, and a value over `ceiling` is drawn at that height."""

    values: pd.Series
    label: str
    ceiling: float = math.inf
    # For a user's axes, where curves of several quantities may share a panel. By default the label is kept.
    short_label: str = ""


class Band(NamedTuple):
    """A shaded range about a measured curve. Its `label` is added to the curve's, where there is room."""

    low: pd.Series
    high: pd.Series
    label: str = "± 3 standard errors"


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """The contents of one panel: what was measured against what a claim allows, step by step."""

    # The label of the vertical axis.
    quantity: str
    measured: Curve
    allowed: Curve
    band: Band | None = None
    # A confidence limit on the measured curve.
    upper_limit: Curve | None = None
    # The value found by summing over every path, where the run did so.
    exact: Curve | None = None
    # Whether the measured values are separate points, and not a line.
    scattered: bool = False
    # Whether a measured zero must be seen, which rules out a logarithmic axis.
    shows_zeros: bool = False

    @property
    def values(self) -> list[pd.Series]:
        """The values of all the curves, which the vertical axis must cover."""
        curves = [self.measured, self.allowed, self.upper_limit, self.exact]
        return [curve.values for curve in curves if curve is not None]

    @property
    def fits_a_log_axis(self) -> bool:
        """Whether a logarithmic axis would hide no measured value that must be seen."""
        return not self.shows_zeros or bool(self.measured.values.min() > 0)


@dataclass(frozen=True)
class ClaimOnCase:
    """A saved verdict, with the case that it was reached on and that case's rows of trajectories.csv."""

    claim: ClaimRecord
    case: CaseRecord
    curves: pd.DataFrame

    def has_curve(self, name: str) -> bool:
        return f"{name}_{self.claim.id}" in self.curves

    def curve(self, name: str, *, otherwise: str | None = None) -> pd.Series:
        """The curve that the claim saved under this name; failing that the case's column `otherwise`, or all NaN."""
        if self.has_curve(name):
            return self.curves[f"{name}_{self.claim.id}"]
        if otherwise is not None:
            return self.curves[otherwise]
        return self.constant(math.nan)

    def constant(self, value: float) -> pd.Series:
        """A curve with one value at every step."""
        return pd.Series(value, index=self.curves.index, dtype=float)


@dataclass(frozen=True, kw_only=True)
class Presentation:
    """How the claims of one shape are drawn and worded."""

    # How loose the bound is on one case. Given None, the claim's saved slack is shown.
    looseness: Callable[[ClaimRecord], Ratio | Chance | None]
    # Whether it bounds a mean at every step. Such a bound may be the tightest of a run, and a run may be too short
    # to test its rate.
    bounds_a_mean: bool = False
    # The panels, from left to right, of the row that the claim gets in the figure of a run. A bound on the mean of Δ
    # itself needs no row, as it is drawn in the main panel. The first compares errors, and not chances, since on a
    # user's axes it is drawn into the main panel.
    run_panels: Sequence[Callable[[ClaimOnCase], Comparison]] = ()
    # The panel of the problem that a search found. None for a shape that the search does not take.
    search_panel: Callable[[ClaimOnCase], Comparison] | None = None


def presentation(claim: ClaimRecord) -> Presentation:
    """The entry of `SHAPES` for a saved claim."""
    return SHAPES[claim.shape]


# Bounds on a mean


def _ratio_of_means(claim: ClaimRecord) -> Ratio | None:
    """The ratio of the rates where both fall exponentially, and else bound over mean at the last judged step."""
    if claim.verdict == "violated":
        return None
    if claim.numbers.get("rate_ratio"):
        return Ratio(Measure.RATE, claim.numbers["rate_ratio"])
    if claim.numbers.get("last_ratio"):
        return Ratio(Measure.END, claim.numbers["last_ratio"])
    return None


def _mean_in_a_run(saved: ClaimOnCase) -> Comparison:
    return Comparison(
        quantity=saved.claim.quantity,
        measured=Curve(saved.curve("measured"), "measured", short_label=f"measured {saved.claim.quantity}"),
        band=Band(saved.curve("low"), saved.curve("high")),
        allowed=Curve(saved.curve("bound"), "the bound", ceiling=LARGEST_DRAWN),
    )


def _mean_in_a_search(saved: ClaimOnCase) -> Comparison:
    """A claim saves its own mean and band only where they differ from those of the case."""
    conditional = saved.claim.quantity == MEAN_IN_BASIN
    mean = saved.curve("measured", otherwise="mean_in_basin" if conditional else "mean")

    # The case's band is that of the mean in the basin, which is also the plain mean if no trial left.
    none_left = saved.curves["trials_in_basin"].min() == saved.case.trials
    band = None
    if saved.has_curve("low") or conditional or none_left:
        band = Band(saved.curve("low", otherwise="low"), saved.curve("high", otherwise="high"))

    return Comparison(
        quantity=saved.claim.quantity,
        measured=Curve(mean, "measured"),
        band=band,
        allowed=_allowed(saved.curve("bound")),
        exact=_over_every_path(saved.curve("exact")),
    )


# Bounds on the probability of one event


def _chance(claim: ClaimRecord) -> Chance | None:
    """The chance of the bad event, by the sharpest means that the run had."""
    numbers = claim.numbers
    if "count" not in numbers or claim.verdict == "vacuous":
        return None
    counted = Chance(numbers["low"], numbers["high"], numbers["bound"], numbers["count"], numbers["trials"])
    if "exact" in numbers:
        exact = numbers["exact"]
        return counted._replace(
            low=exact["value"], high=exact["value"], allowed=exact["bound"], found_by="every path"
        )
    # Splitting sees events that are too rare to count. It is saved with a verdict only if that rests on it.
    if "splitting" in numbers:
        split = numbers["splitting"]
        return counted._replace(low=split["low"], high=split["high"], found_by="splitting")
    return counted


def _escapes_in_a_search(saved: ClaimOnCase) -> Comparison:
    escaped = 1 - saved.curves["trials_in_basin"] / saved.case.trials
    bound = saved.claim.numbers["run"].get("bound", math.nan)
    return Comparison(
        quantity=saved.claim.quantity,
        measured=Curve(escaped, "share of the trials"),
        allowed=_allowed(saved.constant(bound)),
        exact=_over_every_path(saved.curve("exact")),
        shows_zeros=True,
    )


# Tail bounds: at each step, P(metric > threshold) ≤ probability

QUANTILE_LABEL = "the least threshold that the trials would meet"


def _chance_over_threshold(claim: ClaimRecord) -> Chance | None:
    """The slack of a violation says more than its chance, which stops at 1 however wrong the threshold is."""
    return None if claim.verdict == "violated" else _chance(claim)


def _where_spoken_of(saved: ClaimOnCase, name: str) -> pd.Series:
    """One of a tail bound's curves. It says nothing of step 0, or of any step but the one that it names."""
    return saved.curve(name).where(np.isfinite(saved.curve("threshold")))


def _quantile(saved: ClaimOnCase, metric: str) -> Curve:
    """The quantile that the threshold must not fall under. Its level is named if it is the same at every step."""
    chances = _where_spoken_of(saved, "probability").dropna().unique()
    if len(chances) != 1 or not 0 < chances[0] < 1:
        name = "quantile"
    elif chances[0] >= 0.001:
        name = f"{number(100 * (1 - chances[0]), 4)}% quantile"
    else:
        name = f"(1 − {number(chances[0])})-quantile"
    return Curve(_where_spoken_of(saved, "quantile"), QUANTILE_LABEL, short_label=f"{name} of {metric}")


def _threshold_in_a_run(saved: ClaimOnCase) -> Comparison:
    threshold = saved.curve("threshold")
    metric = saved.claim.numbers.get("metric", "the metric")
    return Comparison(
        quantity=metric,
        measured=_quantile(saved, metric),
        allowed=Curve(threshold.where(np.isfinite(threshold)), "the threshold", short_label="threshold"),
        # For a claim about one step, a zero would be all that there is to see.
        shows_zeros=bool(np.isfinite(threshold).sum() == 1),
    )


def _chance_in_a_run(saved: ClaimOnCase) -> Comparison:
    share = _where_spoken_of(saved, "measured")
    probability = saved.curve("probability")
    limit_label = (
        "upper limit of the chance" if saved.case.approximation else "exact upper limit of the chance"
    )
    return Comparison(
        quantity=saved.claim.quantity,
        measured=Curve(share.where(share > 0), "share of the trials"),
        scattered=True,
        upper_limit=Curve(_where_spoken_of(saved, "high"), limit_label),
        allowed=Curve(probability.where(probability < 1), "the chance that the claim allows"),
    )


def _tail_in_a_search(saved: ClaimOnCase) -> Comparison:
    """A violation is seen in the chances. Otherwise few trials pass the threshold, and the quantile says more."""
    judged = partial(_where_spoken_of, saved)
    has_quantile = (saved.curve("quantile") > 0).any()
    if has_quantile and saved.claim.verdict != "violated":
        metric = saved.claim.numbers["run"].get("metric", "the metric")
        return Comparison(
            quantity=metric,
            measured=_quantile(saved, metric),
            allowed=_allowed(judged("threshold")),
            shows_zeros=True,
        )
    return Comparison(
        quantity=saved.claim.quantity,
        measured=Curve(judged("measured"), "share of the trials"),
        allowed=_allowed(judged("probability").clip(upper=1)),
        exact=_over_every_path(judged("exact")),
        shows_zeros=True,
    )


# What the panels of a search share


def _allowed(limit: pd.Series) -> Curve:
    return Curve(limit.where(limit < LARGEST_DRAWN), "what the claim allows")


def _over_every_path(exact: pd.Series) -> Curve | None:
    return Curve(exact, "exact, over all samples") if exact.notna().any() else None


SHAPES: dict[Shape, Presentation] = {
    "mean": Presentation(
        looseness=_ratio_of_means,
        bounds_a_mean=True,
        run_panels=[_mean_in_a_run],
        search_panel=_mean_in_a_search,
    ),
    "tail": Presentation(
        looseness=_chance_over_threshold,
        run_panels=[_threshold_in_a_run, _chance_in_a_run],
        search_panel=_tail_in_a_search,
    ),
    "probability": Presentation(looseness=_chance, search_panel=_escapes_in_a_search),
    # The audit's own figure draws these. Most have only a slack, but one step of Lemma 4 is judged by counting.
    "inequality": Presentation(looseness=_chance),
}
