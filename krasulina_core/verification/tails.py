"""A high-probability bound, and how it is judged. docs/verdicts.md gives the rules."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Floats, Ints
from ..metrics import DISTANCE, Metric, MetricLike, as_metric
from .claims import Changes, Finding, RunClaim
from .limits import ALPHA, binomial_limits, trials_to_certify
from .paths import LARGEST_VALUE, TOO_LARGE, Paths
from .setting import Setting

# A frequency over twice the bound rules out `holds` if chance would give it less often than this.
DOUBTFUL = 0.01


@dataclass(frozen=True, kw_only=True)
class TailBound(RunClaim):
    """P(metric at step t > threshold(setting, t)) ≤ probability(setting, t), at each step."""

    threshold: Callable[[Setting, Floats], ArrayLike]
    probability: Callable[[Setting, Floats], ArrayLike]
    metric: MetricLike = DISTANCE.name
    shape = "tail"
    formulas = ("threshold", "probability")

    @cached_property
    def measured_in(self) -> Metric:
        return as_metric(self.metric, f"{self.id}_metric")

    @property
    def quantity(self) -> str:
        return f"P({self.measured_in.symbol} > threshold)"

    def limits(self, setting: Setting, t: Ints, scale: float = 1.0) -> dict[str, Floats]:
        """`scale` is a factor on the threshold. Step 0 is left out of the formulas, which often divide by t."""
        threshold, probability = np.full((2, len(t)), [[np.inf], [1.0]])
        for values, formula in (threshold, self.threshold), (probability, self.probability):
            values[t > 0] = formula(setting, t[t > 0].astype(np.float64))
        return {"threshold": scale * threshold, "probability": probability}

    def _compare(
        self, setting: Setting, paths: Paths, changes: Changes, finding: Callable[..., Finding]
    ) -> Finding:
        t, n, metric = paths.t, paths.trials, self.measured_in
        limits, wanted = self.limits(setting, t, changes.scale), t >= changes.judge_from
        threshold, bound = limits["threshold"], limits["probability"]
        values = np.sort(paths.values(metric), axis=0)
        allowed = paths.allowed(threshold, metric)
        counts = (values > allowed).sum(axis=0)
        # The least threshold that these trials would meet.
        quantile = values[n - 1 - np.minimum(bound * n, n - 1).astype(np.int64), np.arange(len(t))]

        def exact_limits(alpha: float) -> Floats:
            return np.transpose([binomial_limits(count, n, alpha) for count in counts])

        alpha = ALPHA / max(1, wanted.sum())
        low, high = exact_limits(alpha)
        finding = partial(
            finding,
            curves={
                **limits,
                "quantile": np.where(bound < 1, quantile, np.nan),
                "measured": counts / n,
                "low": low,
                "high": high,
            },
        )
        if not wanted.any():
            return finding("inconclusive", "empirical", "the run ends before judge_from: use more steps")
        informative = wanted & (bound < 1) & (threshold < metric.ceiling(paths.k))
        if not informative.any():
            note = f"at every step it allows a probability of 1, or {metric.symbol} cannot pass its threshold"
            return finding("vacuous", "exact", note)

        # Under the rounding floor the count may miss trials, so it can refute the bound but not support it.
        judged = informative & ((threshold > paths.floors(metric)) | (low > bound))
        if not judged.any():
            note = "the threshold is under the rounding floor at every step, so nothing could be compared"
            return finding("inconclusive", "empirical", note)
        certified, refuted = judged & (high <= bound), judged & (low > bound)
        # Too frequent to support the bound, though not at the level, shared among the steps, that refutes it.
        doubted = judged & (
            (exact_limits(ALPHA)[0] > bound)
            | ((exact_limits(DOUBTFUL)[0] > bound) & (counts > 2 * n * bound))
        )
        # The step that decides, or else the one at which the frequency comes closest to the bound.
        ratios = np.where(judged, bound * n / np.maximum(counts, 0.5), np.inf)
        i = refuted.argmax() if refuted.any() else doubted.argmax() if doubted.any() else ratios.argmin()
        if not counts[judged].any():
            i = np.where(judged, bound, -1).argmax()
        until = int(t[certified][-1]) if certified.any() else None
        numbers = {
            "metric": metric.symbol,
            "at": int(t[i]),
            "threshold": threshold[i],
            "bound": bound[i],
            "count": int(counts[i]),
            "trials": n,
            "estimate": counts[i] / n,
            "low": low[i],
            "high": high[i],
            "judged_from": int(t[judged][0]),
            "judged_until": int(t[judged][-1]),
            "certified_until": until,
        }
        finding = partial(finding, numbers=numbers)
        tally = f"at t = {t[i]:,}, {counts[i]:,} of {n:,} trials are over the threshold"

        if refuted.any():
            note = f"{tally}: a chance of at least {low[i]:.3g}, and the bound is {bound[i]:.3g}"
            return finding("violated", "certified", note, slack=float(bound[i] / low[i]))
        if doubted.any():
            note = f"{tally}, where the bound is {bound[i]:.3g}: use more trials"
            return finding("inconclusive", "empirical", note)
        if (uncounted := judged & (values[-1] >= LARGEST_VALUE) & (allowed >= LARGEST_VALUE)).any():
            return finding("inconclusive", "empirical", TOO_LARGE.format(t[uncounted][0]))
        if (largest := bound[judged].max()) > 0 and (needed := trials_to_certify(largest, alpha)) > n:
            note = f"{n:,} trials cannot resolve a chance of {largest:.3g}: it takes {needed:.3g} or more"
            return finding("inconclusive", "empirical", note)
        note = f"{tally}, where the bound is {bound[i]:.3g}; "
        note += "certified at no step" if until is None else f"last certified at t = {until:,}"
        if t[judged][-1] < t[informative][-1]:
            note += (
                f"; judged up to t = {t[judged][-1]:,}, after which the threshold is under the rounding floor"
            )
        evidence = "certified" if certified[informative].all() else "empirical"
        return finding("holds", evidence, note, slack=float(bound[i] / high[i]) if certified[i] else None)
