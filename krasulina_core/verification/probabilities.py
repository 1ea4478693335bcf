"""Bounds on the probability of one bad event, such as leaving the basin, and how they are judged."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from .claims import Changes, Claim, Finding, Hypothesis, RunClaim, not_applicable
from .limits import binomial_limits, trials_to_certify
from .paths import Paths
from .setting import Setting


@dataclass(frozen=True, kw_only=True)
class EscapeBound(RunClaim):
    """P(Gₜᶜ) ≤ bound(setting), at every t. Neither a scale nor a first step applies to it."""

    bound: Callable[[Setting], float]
    shape = "probability"

    @property
    def quantity(self) -> str:
        return "P(Gₜᶜ)"

    def _compare(
        self, setting: Setting, paths: Paths, changes: Changes, finding: Callable[..., Finding]
    ) -> Finding:
        found = judge_probability(
            self, self.assumptions(setting), self.bound(setting), paths.escapes, paths.trials
        )
        return replace(found, quantity=self.quantity, changes=Changes(algorithm=changes.algorithm))


def frequency(count: int, trials: int) -> dict[str, float]:
    """The observed frequency, between its one-sided Clopper–Pearson limits."""
    low, high = binomial_limits(count, trials)
    return {"estimate": count / trials, "low": low, "high": high, "count": count, "trials": trials}


def judge_probability(
    claim: Claim, hypotheses: Sequence[Hypothesis], bound: float, count: int, trials: int
) -> Finding:
    """Judge P(event) ≤ bound from `count` events in `trials` trials."""
    if unmet := not_applicable(claim, hypotheses):
        return unmet
    seen = frequency(count, trials)
    low, high = seen["low"], seen["high"]
    finding = partial(Finding, claim, hypotheses=hypotheses, numbers={**seen, "bound": bound})
    tally = f"{count:,} of {trials:,} trials"
    if bound >= 1:
        return finding("vacuous", "exact", f"it bounds a probability by {bound:.3g}")
    if bound == 0:
        # One event puts the lower limit over 0. No number of trials brings the upper limit down to it.
        if count:
            return finding("violated", "certified", f"{tally}, where none is allowed")
        return finding("holds", "empirical", f"{tally}, checked at every step")
    if low > bound:
        return finding(
            "violated", "certified", f"{tally}: at least {low:.3g}, over {bound:.3g}", slack=bound / low
        )
    if high <= bound:
        return finding(
            "holds", "certified", f"{tally}: at most {high:.3g}, under {bound:.3g}", slack=bound / high
        )
    needed = max(trials_to_certify(bound), 4 * trials if count else 0)
    note = f"{tally}: {bound:.3g} lies in [{low:.3g}, {high:.3g}]; it takes {needed:.3g} trials or more"
    return finding("inconclusive", "empirical", note)
