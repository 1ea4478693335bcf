"""A bound on a mean, and how it is judged. docs/verdicts.md gives the rules."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, get_args

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Floats, Ints, Mask
from ..metrics import DISTANCE, Metric, MetricLike, as_metric
from .claims import AS_STATED, Changes, Finding, RunClaim
from .limits import ALPHA, certifies_mean, mean_lower_limit, refutes_mean, trials_to_refute
from .paths import FEW_TRIALS, LARGEST_VALUE, RELATIVE_ROUNDING, TOO_LARGE, Mean, Moments, Paths, Starts
from .rates import slope
from .setting import Setting, basin_radius

# A measured mean may lie over a true bound by chance, but no more than this factor is put down to chance.
LARGEST_EXCUSED = 2
MOST_ADVISED_TRIALS = 10**6
# The trials are trusted again once their mean is at least this share of the particles' estimate.
CONFIRMED_SHARE = 0.8
# More particles are tried unless their interval is within this factor, and on one side of the bound.
PRECISE = 1.5


@dataclass(frozen=True, kw_only=True)
class MeanBound(RunClaim):
    """E[metric at step t] ≤ bound(setting, t).

    With `conditional` the mean is given Gₜ. With `indicator` it is of all trials, but those that have left the
    basin count as 0. `starts` is that of `Mean`.
    """

    bound: Callable[[Setting, Floats], ArrayLike]
    metric: MetricLike = DISTANCE.name
    conditional: bool = False
    indicator: bool = False
    starts: Starts = "unstated"
    shape = "mean"
    formulas = ("bound",)

    def __post_init__(self) -> None:
        if self.conditional and self.indicator:
            raise ValueError("a mean is conditional or has the indicator, but not both")
        if self.starts not in get_args(Starts):
            raise ValueError(f"starts must be one of {', '.join(get_args(Starts))}")

    @cached_property
    def measured_in(self) -> Metric:
        return as_metric(self.metric, f"{self.id}_metric")

    @property
    def mean(self) -> Mean:
        if self.conditional:
            return Mean(self.measured_in, "conditional", self.starts)
        return Mean(self.measured_in, "indicator" if self.indicator else "plain", self.starts)

    def mean_in(self, setting: Setting) -> Mean:
        """With one start for all trials, claims share their particles whatever they say of the starts."""
        return self.mean if setting.random_start else replace(self.mean, starts="unstated")

    @property
    def quantity(self) -> str:
        return self.mean.symbol

    def ceiling(self, setting: Setting) -> float:
        """The largest value that a trial can bring to the mean."""
        radius = basin_radius(setting.tau) if self.conditional or self.indicator else None
        return self.measured_in.ceiling(setting.spectrum.k, radius)

    def limits(self, setting: Setting, t: Ints, scale: float = 1.0) -> dict[str, Floats]:
        return {"bound": scale * np.full(len(t), self.bound(setting, t.astype(np.float64)), dtype=np.float64)}

    def needs_particles(self, setting: Setting, paths: Paths, changes: Changes = AS_STATED) -> Mean | None:
        if not self.applies(setting):
            return None
        return self.mean_in(setting) if _Comparison(self, setting, paths, changes).in_doubt() else None

    def _compare(
        self, setting: Setting, paths: Paths, changes: Changes, finding: Callable[..., Finding]
    ) -> Finding:
        return _Comparison(self, setting, paths, changes).verdict(finding)


class _Comparison:
    """A bound against the paths. Each array has an entry for each logged step.

    A step is `wanted` from `judge_from` on, and `resolved` if it also has trials and a bound over the rounding
    floor. It is `certified` where a finite-sample limit puts the expectation under the bound, `untrusted` where the
    trials' mean may be far from the expectation, and `hidden` where only particles could then settle it.
    """

    def __init__(self, claim: MeanBound, setting: Setting, paths: Paths, changes: Changes) -> None:
        self.claim, self.t, self.ceiling = claim, paths.t, claim.ceiling(setting)
        self.exponential = setting.spectrum.rank <= setting.spectrum.k and not math.isnan(setting.eta)
        self.escapes = paths.escapes
        self.bound = claim.limits(setting, paths.t, changes.scale)["bound"]
        if np.isnan(self.bound).any():
            raise ArithmeticError(f"the bound of {claim.id} is NaN, though its hypotheses are met")
        self.floor = paths.floors(claim.measured_in)
        self.allowed = paths.allowed(self.bound, claim.measured_in)
        mean = claim.mean_in(setting)
        self.trials, self.particles = paths.moments(mean), paths.by_particles(mean)
        # The lower limit needs values that are unbiased. Those for E[· 1(Gₜ)] are a lower limit given Gₜ too.
        self.repeats = paths.particles.get(mean)

        self.wanted = paths.t >= changes.judge_from
        # α is shared among all the steps asked for, since which of them are judged depends on the samples. The
        # trials get a third of a step's share, and so does each of two rounds of particles.
        self.alpha = ALPHA / (3 * max(1, self.wanted.sum()))
        self.resolved = self.wanted & (self.trials.count > 0) & (self.bound > self.floor)
        self.certified = self.resolved & [
            certifies_mean(mean, count, self.ceiling, bound, 3 * self.alpha)
            for mean, count, bound in zip(self.trials.mean, self.trials.count, self.bound, strict=True)
        ]
        # A mean that is far over the bound, but whose interval still reaches under it, is left to particles.
        low = self.trials.interval(self.alpha)[0]
        undecided = (self.trials.mean > LARGEST_EXCUSED * self.allowed) & (low <= self.allowed)
        self.untrusted = self.trials.unreliable | (undecided & (self.trials.count >= FEW_TRIALS))
        self.hidden = self.resolved & self.untrusted & ~self.certified

    def in_doubt(self) -> bool:
        """Whether some step needs particles, or more of them than it has had."""
        if not self.hidden.any():
            return False
        if self.particles is None:
            return not self.refutation()
        high = self.particles.interval()[1]
        precise = (high <= PRECISE * self.particles.mean) | (high <= self.floor)
        return not (
            precise[self.hidden].all() and ((high <= self.bound)[self.hidden].all() or self.refutation())
        )

    @cached_property
    def by_particles(self) -> Mask:
        """Where the particles' estimate takes the place of the trials' mean."""
        if self.particles is None:
            return np.zeros_like(self.wanted)
        high = self.particles.interval()[1]
        # A wide interval is enough if all of it is under the bound, unless a few repeats carry the estimate.
        under = (self.particles.mean > 0) & (high <= self.bound) & ~self.particles.carried_by_few
        under &= self.particles.count >= FEW_TRIALS
        return np.asarray(self.untrusted & (self.particles.converged | under | (high <= self.floor)))

    def _recovered(self) -> Mask:
        """Where the particles have confirmed the trials' mean since it was last top-heavy, as after a rare escape."""
        steps, expectation = np.arange(len(self.t)), self._chosen(lambda each: each.mean)
        confirmed = self.by_particles & (self.trials.mean >= CONFIRMED_SHARE * expectation)
        last_confirmed, last_doubted = (
            np.maximum.accumulate(np.where(each, steps, -1)) for each in (confirmed, self.trials.top_heavy)
        )
        return np.asarray(last_confirmed > last_doubted)

    def _chosen(self, statistic: Callable[[Moments], Any]) -> Any:
        """That of the particles where they take the place of the trials, and else that of the trials."""
        return np.where(self.by_particles, statistic(self.particles or self.trials), statistic(self.trials))

    def verdict(self, finding: Callable[..., Finding]) -> Finding:
        t, mean, curves = self.t, self._chosen(lambda each: each.mean), {"bound": self.bound}
        with_escaped = self.escapes and not self.claim.conditional
        if self.claim.measured_in is not DISTANCE or self.claim.indicator or self.particles or with_escaped:
            low, high = self._chosen(lambda each: each.band)
            curves |= {"measured": mean, "low": low, "high": high}
        finding = partial(finding, curves=curves)
        if not self.wanted.any():
            return finding("inconclusive", "empirical", "the run ends before judge_from: use more steps")
        if (self.bound[self.wanted] >= self.ceiling).all():
            symbol = self.claim.measured_in.symbol
            note = f"the bound never falls under {self.ceiling:.4g}, which {symbol} cannot exceed"
            return finding("vacuous", "exact", note)

        unseen = self.hidden & ~self.by_particles & ~self._recovered()
        seen = self.resolved & ~np.logical_or.accumulate(unseen)
        compared = seen | (self.wanted & (mean > self.allowed))
        with np.errstate(divide="ignore", over="ignore", invalid="ignore"):
            ratios = self.bound[compared] / mean[compared]
        if compared.any():
            finding = partial(
                finding, slack=float(ratios.min()), numbers=self._numbers(compared, ratios, mean)
            )

        if refutation := self.refutation():
            return finding("violated", "certified", refutation)
        if doubt := self._excess(mean, compared) or self._blind_spot(seen, unseen):
            return finding("inconclusive", "empirical", doubt)
        whole = self.certified[self.wanted].all()
        note = self._support(ratios, t[seen][-1])
        return finding("holds", "certified" if whole else "empirical", note)

    @property
    def _certified_until(self) -> int | None:
        informative = self.t[self.certified & (self.bound < self.ceiling)]
        return int(informative[-1]) if len(informative) else None

    def _numbers(self, compared: Mask, ratios: Floats, mean: Floats) -> dict[str, Any]:
        t, by_particles = self.t[compared], self.t[compared & self.by_particles]
        return {
            "least_ratio": float(ratios.min()),
            "least_ratio_at": int(t[ratios.argmin()]),
            "last_ratio": float(ratios[-1]),
            "rate_ratio": self._rate_ratio(compared, mean),
            "judged_from": int(t[0]),
            "judged_until": int(t[-1]),
            "certified_until": self._certified_until,
            **({"particles_from": int(by_particles[0])} if len(by_particles) else {}),
        }

    def _rate_ratio(self, compared: Mask, mean: Floats) -> float | None:
        """How many times as fast as the bound the mean falls, in the second half of the steps that show it.

        Where both fall exponentially this does not depend on the length of the run, as their ratio does.
        """
        shown = compared & (mean > self.floor) & (self.bound > 0) & np.isfinite(self.bound)
        window = shown & (2 * self.t >= self.t[shown].max(initial=0))
        if not self.exponential or window.sum() < 2 or self.bound[window][-1] >= self.bound[window][0]:
            return None
        t = self.t[window].astype(np.float64)
        measured, promised = (float(slope(t, np.log(each[window]))) for each in (mean, self.bound))
        return measured / promised if max(measured, promised) < 0 else None

    def refutation(self) -> str | None:
        """The first step at which a finite-sample limit puts the expectation over the bound, in words."""
        for i in np.flatnonzero(self.wanted & (self.trials.count > 0)).tolist():
            sources = {"the mean": self.trials.column(i)}
            if self.repeats is not None and not np.isnan(self.repeats[:, i]).any():
                sources["by particles, the expectation"] = self.repeats[:, i]
            for name, values in sources.items():
                if values.mean() > self.allowed[i] and refutes_mean(values, self.allowed[i], self.alpha):
                    limit = mean_lower_limit(values, self.alpha)
                    return f"at t = {self.t[i]:,} {name} is at least {limit:.3g}, and the bound is {self.bound[i]:.3g}"
        return None

    def _excess(self, mean: Floats, compared: Mask) -> str | None:
        """A mean that is over the bound by more than chance explains, though no finite-sample limit is."""
        low = self._chosen(lambda each: each.interval(self.alpha)[0])
        chance = (low <= self.allowed) & (mean <= LARGEST_EXCUSED * self.allowed)
        over = compared & (mean > self.allowed) & ~chance
        # So few trials have no standard error to speak of.
        over |= compared & (self.trials.count < FEW_TRIALS) & (self.trials.mean > self.allowed)
        if not over.any():
            return None
        first = over.argmax()
        note = f"the mean is over the bound at t = {self.t[first]:,}, but not by a finite-sample limit"
        # More trials help only where the mean is not carried by a few of them.
        helpful = np.flatnonzero(over & ~self.trials.unreliable & (self.trials.count >= FEW_TRIALS)).tolist()
        needs = (trials_to_refute(self.trials.column(i), self.allowed[i], self.alpha) for i in helpful)
        if (needed := 2 * min(needs, default=math.inf)) <= MOST_ADVISED_TRIALS:
            return f"{note}: try trials={2 ** math.ceil(math.log2(needed))}"
        return note

    def _blind_spot(self, seen: Mask, unseen: Mask) -> str | None:
        """Why the run is no support for the bound, though it shows nothing against it."""
        if self.trials.count[-1] == 0:
            return "no trial is left in the basin: use more trials"
        capped = (self.trials.included & (self.trials.values >= LARGEST_VALUE)).any(axis=0)
        if (unknown := capped & self.wanted & (self.bound < self.ceiling)).any():
            return TOO_LARGE.format(self.t[unknown][0])
        if unseen.any():
            agreed = f"the bound holds up to t = {self.t[seen][-1]:,}, but " if seen.any() else ""
            hidden = f"from t = {self.t[unseen][0]:,} on a few trials carry the mean"
            return f"{agreed}{hidden}, and particles did not settle the expectation"
        if not seen.any():
            return "the bound is under the rounding floor at every step, so nothing could be compared"
        if len(self.trials.values) == 1:
            return "one trial says too little about a mean: use more trials"
        return None

    def _support(self, ratios: Floats, last: int) -> str:
        note = f"bound/mean is {ratios.min():.3g} at its least"
        note += (
            f" and {ratios[-1]:.3g} at the end" if math.isfinite(ratios[-1]) else ", and the mean ends at 0"
        )
        if math.isinf(ratios.min()):
            note = "the mean is 0"
        if ratios.min() < 1 - RELATIVE_ROUNDING:
            note += " (over the bound, but within sampling error or rounding)"
        if self.by_particles.any():
            note += f"; by particles from t = {self.t[self.by_particles][0]:,}"
        if last < self.t[-1]:
            note += f"; judged up to t = {last:,}, after which the bound is under the rounding floor"
        until = self._certified_until
        return note if until is None else f"{note}; last certified at t = {until:,}"
