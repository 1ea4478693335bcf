"""A bound on the probability of one bad event, such as leaving the basin: its verdict on a run, and its margins."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..arrays import Ints, Mask
from ..metrics import DISTANCE
from ..wording import lower_limit, number, tally, upper_limit
from .claims import Changes, Claim, Finding, Hypothesis, not_applicable
from .limits import binomial_limits, trials_to_certify
from .margins import TOLERANCE, Margins, WeightedPaths, exceedance, log_ratio, progress_from
from .paths import Paths, counted
from .run_claims import RunClaim
from .setting import Setting, basin_edge, basin_radius

# A formula's value is raised to this. One that underflowed to 0 would read as the claim that the event never happens.
SMALLEST_BOUND = 1e-300
TOO_SMALL = f"the bound is under {SMALLEST_BOUND:g}, which no number of trials can resolve"
BETWEEN_LEAPS = "the basin was seen only at the ends of leaps"
ESCAPED = "left the basin"


@dataclass(frozen=True, kw_only=True)
class EscapeBound(RunClaim):
    """The claim that a trial ever leaves the basin with a chance of at most bound(setting): P(Gₜᶜ) ≤ bound.

    A bound of exactly 0 means "never". A formula that can underflow must stop at `SMALLEST_BOUND`.
    """

    bound: Callable[[Setting], float]
    shape = "probability"
    bounds_a_probability = True
    needs_single_steps = True

    @property
    def quantity(self) -> str:
        return "P(Gₜᶜ)"

    def allowed_values(self, setting: Setting, t: Ints) -> list[float]:
        return [self.bound(setting)]

    def accepted(self, changes: Changes) -> Changes:
        """Neither a scale nor a first step applies to it."""
        return Changes(algorithm=changes.algorithm)

    def _verdict(self, setting: Setting, paths: Paths, changes: Changes) -> Finding:
        bound = self.bound(setting)
        if bound == 0:
            finding = self._verdict_on_no_escape(paths)
        else:
            finding = judge_probability(
                self, (), bound, paths.escapes, paths.trials, paths.allowance, event=ESCAPED
            )
        if paths.allowance and finding.verdict != "vacuous":
            return replace(finding, note=f"{finding.note}; {BETWEEN_LEAPS}")
        return finding

    def _verdict_on_no_escape(self, paths: Paths) -> Finding:
        """One escape refutes a bound of 0. No number of trials brings the upper limit down to it."""
        numbers = {**frequency(paths.escapes, paths.trials), "bound": 0.0}
        counted_escapes = tally(paths.escapes, paths.trials, ESCAPED)
        if paths.escapes:
            note = f"{counted_escapes}, where the claim allows none"
            return Finding(self, "violated", "certified", note, numbers=numbers)
        if paths.allowance:
            note = f"{counted_escapes}, but the claim is about every step"
            return Finding(self, "inconclusive", "empirical", note, numbers=numbers)
        note = f"{counted_escapes} at any step, and the claim is that none can"
        return Finding(self, "holds", "empirical", note, numbers=numbers)

    def tau_for_margins(self, tau: float) -> float:
        """A slightly wider basin. Where Δ stays put on the edge, rounding alone would carry it over."""
        return tau - TOLERANCE * basin_radius(tau)

    def _edge(self, setting: Setting) -> float:
        return basin_edge(self.tau_for_margins(setting.tau))

    def informative_steps(self, setting: Setting, t: Ints, changes: Changes) -> Mask:
        bound = np.full(len(t), self.bound(setting))
        self._require_numbers(bound)
        can_escape = self._edge(setting) < DISTANCE.ceiling(setting.spectrum)
        return np.asarray((t >= 1) & can_escape & (bound < 1))

    def margins(self, setting: Setting, paths: WeightedPaths, changes: Changes) -> Margins:
        """A trial has left the basin if its largest Δ so far is over the edge, so this is a tail bound on that."""
        informative = self.informative_steps(setting, paths.t, changes)
        bound = np.full(len(paths.t), self.bound(setting))
        edge = np.full(len(paths.t), self._edge(setting))
        peaks = [counted(snapshot.peaks, DISTANCE, setting.spectrum) for snapshot in paths.snapshots]
        tail = exceedance(peaks, paths, edge, bound)
        return Margins.of(
            paths,
            limit=bound,
            measured=tail.measured,
            margin=tail.margin,
            # The edge of the basin is not the claim's to choose, so coming near it is no sign of tightness.
            log_slack=log_ratio(bound, tail.measured),
            progress=progress_from(setting.initial_distance, tail.least_level),
            informative=informative,
            resolved=tail.resolved,
        )


def frequency(count: int, trials: int) -> dict[str, float]:
    """The observed frequency, between its one-sided Clopper–Pearson limits."""
    low, high = binomial_limits(count, trials)
    return {"estimate": count / trials, "low": low, "high": high, "count": count, "trials": trials}


def judge_probability(
    claim: Claim,
    hypotheses: Sequence[Hypothesis],
    bound: float,
    count: int,
    trials: int,
    allowance: float = 0.0,
    *,
    event: str = "failed",
) -> Finding:
    """Judge P(event) ≤ bound from `count` events in `trials` trials. A bound of 0 is taken to have underflowed.

    `allowance` is the relative error that leaps may have left. It takes more than that to violate the bound.
    `event` says what a counted trial did, for the note.
    """
    unmet = not_applicable(claim, hypotheses)
    if unmet:
        return unmet
    bound = max(bound, SMALLEST_BOUND)
    seen = frequency(count, trials)
    low, high = seen["low"], seen["high"]
    finding = partial(Finding, claim, hypotheses=hypotheses, numbers={**seen, "bound": bound})
    counted_events = tally(count, trials, event)
    at_least = lower_limit(low, bound)
    at_most = upper_limit(high, bound)
    allowed = f"where the claim allows {number(bound)}"

    if bound >= 1:
        return finding("vacuous", "exact", f"it bounds a probability by {number(bound)}")
    if low > bound * (1 + allowance):
        note = f"{counted_events}, so the chance is over {at_least}, {allowed}"
        return finding("violated", "certified", note, slack=bound / low)
    if high <= bound:
        note = f"{counted_events}, so the chance is under {at_most}, {allowed}"
        return finding("holds", "certified", note, slack=bound / high)

    if bound == SMALLEST_BOUND:
        return finding("inconclusive", "empirical", f"{counted_events}: {TOO_SMALL}")
    needed = trials_to_certify(bound)
    if count:
        # Four times the trials halve the width of the interval.
        needed = max(needed, 4 * trials)
    note = f"{counted_events}, so the chance is between {at_least} and {at_most}, {allowed}"
    if low > bound:
        note += ", which is within the error of leaps"
    return finding("inconclusive", "empirical", f"{note}; to decide it takes {number(needed)} trials or more")
