"""The verdict on a bound on the probability of a bad event."""

from collections.abc import Sequence
from functools import partial

from ..theory.claims import Claim, Hypothesis
from .findings import Finding
from .limits import binomial_limits, trials_to_certify


def frequency(count: int, trials: int) -> dict[str, float]:
    """The observed frequency, between its one-sided Clopper–Pearson limits."""
    low, high = binomial_limits(count, trials)
    return {"estimate": count / trials, "low": low, "high": high, "count": count, "trials": trials}


def judge_probability(
    claim: Claim, hypotheses: Sequence[Hypothesis], bound: float, count: int, trials: int
) -> Finding:
    """Judge P(event) ≤ bound from `count` events in `trials` trials, for a claim whose hypotheses are met."""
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
