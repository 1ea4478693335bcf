"""A high-probability bound: the claim, its verdict on a run, and its margins.

At each logged step the trials over the threshold are counted, and the count gets Clopper–Pearson limits. The
verdict is that of the first row that applies:

    1  the run has no step to judge, given judge_from and `at`                   inconclusive
    2  every step allows a probability of 1, or has a threshold out of reach     vacuous
    3  the threshold is under the rounding floor at every step                   inconclusive
    4  the lower limit is over the probability at some step                      violated, certified
    5  some count is too large to support the claim, though it refutes nothing   inconclusive
    6  a trial and its threshold are both too large to be compared               inconclusive
    7  the trials are too few to certify any step, even with a count of 0,
       and the claim is not that the threshold is never passed                   inconclusive
    8  the upper limit is under the probability at every step                    holds, certified
    9  otherwise                                                                 holds, empirical

`RunClaim.judge` then makes rows 8 and 9 inconclusive if neither the error nor the bound has moved (standstill.py).
Under an approximation it says so in the evidence of every row but 2, and widens the threshold by the allowance.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Floats, Ints, Mask
from ..metrics import DISTANCE, Metric, MetricLike, as_metric
from ..wording import lower_limit, number, tally, upper_limit
from .claims import Changes, Evidence, Finding, Verdict
from .constants import Levels
from .limits import ALPHA, binomial_limits, largest_plausible_count, trials_to_certify
from .margins import Margins, WeightedPaths, allow_for_rounding, exceedance, progress_from
from .paths import LARGEST_VALUE, TOO_LARGE, Interval, Paths
from .probabilities import SMALLEST_BOUND, TOO_SMALL
from .run_claims import RunClaim
from .setting import Setting

# A frequency over twice the bound rules out `holds` if chance would give it less often than this.
DOUBTFUL = 0.01


@dataclass(frozen=True, kw_only=True)
class TailBound(RunClaim):
    """The claim P(metric at step t > threshold(setting, t)) ≤ probability(setting, t), at each step t ≥ 1.

    All parameters are keywords. Only `id`, `threshold` and `probability` are needed.

    Parameters
    ----------
    id : str
        Its name in tables and files: up to 80 letters, digits, _ and -.
    threshold : function of (Setting, array of steps t)
        The level that the error should stay under at each step, or one number for all of them.
    probability : function of (Setting, array of steps t)
        The chance that is allowed for the error to be over that level, at each step or as one number.
    hypotheses : function of a Setting, optional
        Returns the list of `Hypothesis` under which the claim is made.
    metric : str or function, default "distance"
        The error, over the k principal angles θᵢ. "distance" is Δ = Σ sin²θᵢ, "largest_sine" is max sin²θᵢ,
        "tangents" is Σ tan²θᵢ, "largest_tangent" is max tan²θᵢ, and "determinant" is 1 − Π cos²θᵢ. A function
        gets an array of sin²θᵢ, largest first, and reduces its last axis. "unexplained" is
        1 − tr(PΣ)/(λ₁ + … + λₖ), where P projects on the iterate; it adds the hypothesis k′ = k.
    algorithms : list of str, optional
        The rules that it is about, as in `algorithm=NAME`. By default it is about any rule.
    horizon : function of a Setting, optional
        The number of steps that put it to the test. A run that sets no `steps` takes so many.
    parameters : dict of Range, optional
        The claim is made for every value of each. Its functions read them as `s.NAME`. A run takes the key
        `parameters.NAME`, or else the middle of the range, and the search varies them.
    unknown : Range, optional
        The claim is made for some universal constant, which the threshold reads as `s.C` and must grow with. It is
        judged at the top of the range, and a run gives the least C that it allows.
    rule : function of a Setting, optional
        Returns the `Rule` or `BatchRule` that the claim is about. Not with `algorithms`.
    batch : function of a Setting, optional
        The samples in one step, rounded up. With `inf` there is no noise.
    schedule : function of a Setting, optional
        Returns a constant step size, or a function from an array of steps to their sizes. The search uses the
        claim's rule, batch and schedule and no others. A run uses them unless its keys choose otherwise.
    at : function of a Setting, optional
        The one step that the claim speaks of, rounded up. By default it speaks of every step.
    title : str, optional
        Plain text for legends and the report.
    source : str, optional
        Where the claim stands, such as a paper and its section.
    statement : str, optional
        LaTeX for the report, without dollar signs.
    erratum : bool, default False
        The claim is known to be false, so a violation is expected and gives exit code 0.

    Examples
    --------
    On data of rank k, with ηb ≤ 1, Σ tan²θ falls at the rate ηλₖ/2, with a chance of at least 1 − δ:

    >>> import numpy as np
    >>> from krasulina_core import Hypothesis, TailBound
    >>> def threshold(s, t):
    ...     return s.initial("tangents") * np.exp(-t * s.eta * s.spectrum.lambda_k / 2) / s.delta
    >>> seldom_slow = TailBound(
    ...     id="seldom_slow",
    ...     hypotheses=lambda s: [
    ...         Hypothesis("rank Σ = k", s.spectrum.rank, "==", s.spectrum.k),
    ...         Hypothesis("ηb ≤ 1", s.eta * s.b, "<=", 1),
    ...     ],
    ...     metric="tangents",
    ...     threshold=threshold,
    ...     probability=lambda s, t: s.delta,
    ... )
    >>> seldom_slow.quantity
    'P(Σ tan²θ > threshold)'

    A theorem as papers print it: for every ε, after T steps of size 1/b, Δ ≤ Cε with a chance of at least 1 − δ.

    >>> from krasulina_core import Range
    >>> printed = TailBound(
    ...     id="printed",
    ...     parameters={"eps": Range(1e-8, 0.5)},
    ...     unknown=Range(1e-3, 100),
    ...     hypotheses=lambda s: [
    ...         Hypothesis("rank Σ = k", s.spectrum.rank, "==", s.spectrum.k),
    ...         Hypothesis("Δ⁰ ≤ 1/2", s.initial_distance, "<=", 0.5),
    ...     ],
    ...     schedule=lambda s: 1 / s.b,
    ...     at=lambda s: 2 * s.b / s.spectrum.lambda_k * np.log(1 / (s.eps * s.delta)),
    ...     threshold=lambda s, t: s.C * s.eps,
    ...     probability=lambda s, t: s.delta,
    ... )
    >>> printed.parameters["eps"].high
    0.5

    To test the first, save it as `mine/tail.py`, and `_target_: tail.seldom_slow` as `mine/claim/tail.yaml`. Then run
    `krasulina --config-dir mine claim=tail`, or add `experiment=search` to look for a problem that breaks it.
    """

    threshold: Callable[[Setting, Floats], ArrayLike]
    probability: Callable[[Setting, Floats], ArrayLike]
    metric: MetricLike = DISTANCE.name
    shape = "tail"
    formulas = ("threshold", "probability")
    bounds_a_probability = True
    probability_formulas = ("probability",)

    @cached_property
    def measured_in(self) -> Metric:
        return as_metric(self.metric, f"{self.id}_metric")

    @property
    def quantity(self) -> str:
        return f"P({self.measured_in.symbol} > threshold)"

    def limits(self, setting: Setting, t: Ints, scale: float = 1.0) -> dict[str, Floats]:
        """The threshold, times `scale`, and the probability at each of the steps t."""
        # The formulas often divide by t, so step 0 is not passed to them, and promises nothing.
        later = (t > 0) & self.speaks_of(setting, t)
        threshold = np.full(len(t), np.inf)
        threshold[later] = self.threshold(self.with_top_constant(setting), t[later].astype(np.float64))
        probability = np.ones(len(t))
        probability[later] = self.probability(setting, t[later].astype(np.float64))
        return {"threshold": scale * threshold, "probability": probability}

    def ceilings(self, setting: Setting) -> dict[str, float]:
        return {"threshold": self.measured_in.ceiling(setting.spectrum), "probability": 1.0}

    def underflows(self, setting: Setting, t: Ints) -> bool:
        """Whether NumPy rounds a number to 0 in computing the probability, so that a 0 need not mean "never"."""
        underflows = []
        with np.errstate(under="call", call=lambda kind, flag: underflows.append(kind)):
            self.probability(setting, t.astype(np.float64))
        return bool(underflows)

    def _verdict(self, setting: Setting, paths: Paths, changes: Changes) -> Finding:
        return _Verdict(self, setting, paths, changes).finding()

    def levels_needed(self, setting: Setting, paths: Paths, changes: Changes) -> Levels:
        """The quantile of the error that the probability names. Its lower limit is an order statistic."""
        requested = self.requested_steps(setting, paths.t, changes)
        alpha = ALPHA / max(1, requested.sum())
        probability = self.limits(setting, paths.t)["probability"]
        steps = requested & (probability < 1)

        values = np.sort(paths.values(self.measured_in)[:, steps], axis=0)
        may_be_over = (probability[steps] * paths.trials).astype(np.int64)
        estimate = _passed_by(values, may_be_over)
        low = _passed_by(values, largest_plausible_count(probability[steps], paths.trials, alpha))
        floors = paths.floors(self.measured_in)[steps]
        levels = Levels.beyond_rounding(paths.t[steps], estimate, low, floors, paths.allowance)
        return levels._replace(too_few_trials=bool((may_be_over == 0).any()))

    def informative_steps(self, setting: Setting, t: Ints, changes: Changes) -> Mask:
        limits = self.limits(setting, t, changes.scale)
        self._require_numbers(limits["threshold"], limits["probability"])
        can_be_passed = limits["threshold"] < self.measured_in.ceiling(setting.spectrum)
        return np.asarray((t >= changes.judge_from) & can_be_passed & (limits["probability"] < 1))

    def margins(self, setting: Setting, paths: WeightedPaths, changes: Changes) -> Margins:
        informative = self.informative_steps(setting, paths.t, changes)
        limits = self.limits(setting, paths.t, changes.scale)
        rounding = allow_for_rounding(limits["threshold"], self.measured_in, setting, paths)
        values = [snapshot.values for snapshot in paths.snapshots]
        tail = exceedance(values, paths, rounding.allowed, limits["probability"])
        requested = self.requested_steps(setting, paths.t, changes) & (limits["probability"] < 1)
        return Margins.of(
            paths,
            limit=limits["probability"],
            measured=tail.measured,
            margin=tail.margin,
            log_slack=tail.log_slack,
            progress=progress_from(setting.initial(self.measured_in), tail.least_level),
            informative=informative,
            resolved=rounding.resolved & tail.resolved,
            needed=rounding.needed(paths, tail.least_level, tail.least_significant_level, requested),
        )


def _passed_by(sorted_values: Floats, counts: Ints) -> Floats:
    """For each column of rising values, the least level that no more than its count of them are over."""
    with_zeros = np.vstack([np.zeros(len(counts)), sorted_values])
    return np.asarray(with_zeros[len(sorted_values) - counts, np.arange(len(counts))])


class _Verdict:
    """The verdict on one run, by the table above. Each array has an entry for each logged step."""

    def __init__(self, claim: TailBound, setting: Setting, paths: Paths, changes: Changes) -> None:
        metric = claim.measured_in
        self._claim = claim
        self._setting = setting
        self._t = paths.t
        self._trials = paths.trials
        self._is_approximate = paths.allowance > 0
        self._changes = changes
        self._requested = claim.requested_steps(setting, paths.t, changes)
        self._alpha = ALPHA / max(1, self._requested.sum())

        limits = claim.limits(setting, paths.t, changes.scale)
        self._threshold = limits["threshold"]
        self._probability = limits["probability"]
        # The threshold, widened by what rounding can add to a value.
        self._allowed = paths.allowed(self._threshold, metric)
        self._sorted_values = np.sort(paths.values(metric), axis=0)
        self._counts = (self._sorted_values > self._allowed).sum(axis=0)
        self._low, self._high = self._exact_limits(self._alpha)

        self._informative = claim.informative_steps(setting, paths.t, changes)
        self._refuted = self._informative & (self._low > self._probability)
        # Under the rounding floor the count may miss trials, so it can refute the bound but not support it.
        self._judged = self._refuted | (self._informative & (self._threshold > paths.floors(metric)))
        self._certified = self._judged & (self._high <= self._probability)

    def finding(self) -> Finding:
        if not self._requested.any():  # row 1
            note = self._claim.why_no_step_is_judged(self._setting, self._changes)
            return self._without_numbers("inconclusive", "empirical", note)
        if not self._informative.any():  # row 2
            symbol = self._claim.measured_in.symbol
            note = f"at every step it allows a probability of 1, or {symbol} cannot pass its threshold"
            return self._without_numbers("vacuous", "exact", note)
        if not self._judged.any():  # row 3
            note = "the threshold is under the rounding floor at every step, so nothing could be compared"
            return self._without_numbers("inconclusive", "empirical", note)

        i = self._deciding_step
        bound = self._probability[i]
        t = number(self._t[i])
        counted = f"at t = {t}, {tally(self._counts[i], self._trials, 'passed the threshold')}"
        allowed = f"where the claim allows {number(bound)}"
        if self._refuted.any():  # row 4
            note = f"{counted}, so the chance is over {lower_limit(self._low[i], bound)}, {allowed}"
            worst = float(self._threshold_over_quantile[i])
            return self._with_numbers("violated", "certified", note + self._remedy(), worst)
        if self._doubted.any():  # row 5
            note = f"{counted}, where the claim allows a chance of {number(bound)}: use more trials"
            return self._with_numbers("inconclusive", "empirical", note)
        blind_spot = self._blind_spot()
        if blind_spot:  # rows 6 and 7
            return self._with_numbers("inconclusive", "empirical", blind_spot)

        if bound == 0:
            note = f"{counted}, and the claim is that none can"
        else:
            note = f"{counted}, so the chance is under {upper_limit(self._high[i], bound)}, {allowed}"
        if self._counts[i] > bound * self._trials:
            note += " (the share of trials is over that, but within sampling error)"
        note += f"; {self._extent()}"
        slack = float(bound / self._high[i]) if self._certified[i] else None
        if self._certified[self._informative].all():  # row 8
            return self._with_numbers("holds", "certified", note, slack)
        return self._with_numbers("holds", "empirical", note, slack)  # row 9

    def _exact_limits(self, alpha: float) -> Interval:
        """The Clopper–Pearson limits on the chance of being over the threshold."""
        low, high = np.transpose([binomial_limits(count, self._trials, alpha) for count in self._counts])
        return Interval(low, high)

    @cached_property
    def _doubted(self) -> Mask:
        """Where the count is too large to support the claim. A refutation needs more: α is shared among steps."""
        unlikely = self._exact_limits(ALPHA).low > self._probability
        fairly_unlikely = self._exact_limits(DOUBTFUL).low > self._probability
        twice_the_bound = self._counts > 2 * self._trials * self._probability
        return np.asarray(self._judged & (unlikely | (fairly_unlikely & twice_the_bound)))

    def _blind_spot(self) -> str | None:
        """Why the run is no support for the claim, though it shows nothing against it; None if it is support."""
        both_huge = (self._sorted_values[-1] >= LARGEST_VALUE) & (self._allowed >= LARGEST_VALUE)
        incomparable = self._judged & both_huge
        if incomparable.any():  # row 6
            return TOO_LARGE.format(number(self._t[incomparable][0]))

        largest = self._probability[self._judged].max()
        if largest < SMALLEST_BOUND:  # row 7
            means_never = largest == 0 and not self._claim.underflows(self._setting, self._t[self._judged])
            return None if means_never else TOO_SMALL
        needed = trials_to_certify(largest, self._alpha)
        if needed > self._trials:  # row 7
            return (
                f"{self._trials:,} trials cannot resolve a chance of {number(largest)}: "
                f"it takes {number(needed)} or more"
            )
        return None

    @cached_property
    def _deciding_step(self) -> int:
        """The index of the step that the note speaks of."""
        if not self._counts[self._judged].any():
            # No trial is ever over the threshold. The largest probability is the likeliest to be certified.
            return int(np.where(self._judged, self._probability, -1).argmax())
        if self._refuted.any():
            return int(np.where(self._refuted, self._threshold_over_quantile, np.inf).argmin())
        if self._doubted.any():
            return int(self._doubted.argmax())
        allowed_over_seen = self._probability * self._trials / np.maximum(self._counts, 0.5)
        return int(np.where(self._judged, allowed_over_seen, np.inf).argmin())

    @cached_property
    def _quantile(self) -> Floats:
        """The least threshold that these trials would meet."""
        may_be_over = np.minimum(self._probability * self._trials, self._trials - 1).astype(np.int64)
        return _passed_by(self._sorted_values, may_be_over)

    @cached_property
    def _threshold_over_quantile(self) -> Floats:
        """The slack of a violation. A ratio of chances would stop at the probability, however wrong the threshold."""
        with np.errstate(all="ignore"):
            return np.asarray(self._threshold / self._quantile)

    def _remedy(self) -> str:
        """What the threshold would have to be where it is worst, and from which step it is refuted."""
        i = self._deciding_step
        remedy = f"; the threshold is {number(self._threshold[i])}, and would have to be {number(self._quantile[i])}"
        first = int(self._refuted.argmax())
        return remedy if first == i else f"{remedy}; it first fails at t = {number(self._t[first])}"

    @property
    def _certified_until(self) -> int | None:
        """The last step at which the upper limit is under the probability. An approximation certifies nothing."""
        if self._is_approximate or not self._certified.any():
            return None
        return int(self._t[self._certified][-1])

    def _extent(self) -> str:
        """Up to which step the claim was certified, and up to which it was judged."""
        if self._is_approximate:
            confirmed = self._certified.sum()
            extent = (
                f"the upper limit is within the claim at {confirmed} of {self._judged.sum()} judged steps"
            )
        elif self._certified_until is None:
            extent = "a confidence limit confirms it at no step"
        else:
            extent = f"a confidence limit confirms it as late as t = {number(self._certified_until)}"
            if self._certified_until < self._t[self._judged][-1]:
                extent += ", and not after that"
        last_judged = self._t[self._judged][-1]
        if last_judged < self._t[self._informative][-1]:
            t = number(last_judged)
            extent += f"; judged up to t = {t}, after which the threshold is under the rounding floor"
        return extent

    # ---- What is saved with the verdict

    def _without_numbers(self, verdict: Verdict, evidence: Evidence, note: str) -> Finding:
        return Finding(self._claim, verdict, evidence, note, curves=self._curves())

    def _with_numbers(
        self, verdict: Verdict, evidence: Evidence, note: str, slack: float | None = None
    ) -> Finding:
        return Finding(
            self._claim, verdict, evidence, note, slack=slack, numbers=self._numbers(), curves=self._curves()
        )

    def _curves(self) -> dict[str, Floats]:
        return {
            "threshold": self._threshold,
            "probability": self._probability,
            "quantile": np.where(self._probability < 1, self._quantile, np.nan),
            "measured": self._counts / self._trials,
            "low": self._low,
            "high": self._high,
        }

    def _numbers(self) -> dict[str, Any]:
        i = self._deciding_step
        return {
            "metric": self._claim.measured_in.symbol,
            "at": int(self._t[i]),
            "threshold": self._threshold[i],
            "bound": self._probability[i],
            "count": int(self._counts[i]),
            "trials": self._trials,
            "estimate": self._counts[i] / self._trials,
            "low": self._low[i],
            "high": self._high[i],
            "judged_from": int(self._t[self._judged][0]),
            "judged_until": int(self._t[self._judged][-1]),
            "certified_until": self._certified_until,
        }
