"""A bound on a mean: the claim, its verdict on a run, and its margins.

A sample mean can never prove such a bound, and may be far under the expectation. So the two directions are treated
differently. `violated` needs a lower confidence limit that is valid for any law. `holds` needs every step to be
shown by an estimate that can be trusted. mean_evidence.py says what each logged step rests on, by another
table. The verdict is then that of the first row here that applies:

    1  the run has no step to judge, given judge_from and `at`               inconclusive
    2  the bound never falls under the largest value of the metric           vacuous
    3  a finite-sample lower limit is over the bound at some step            violated, certified
    4  the estimate is over the bound by more than chance explains           inconclusive
    5  no trial is left in the basin                                         inconclusive
    6  the metric is infinite in some trial                                  inconclusive
    7  some step is unsettled: a few trials carry the mean, and
       the particles do not make up for them                                 inconclusive
    8  the bound is under the rounding floor at every step                   inconclusive
    9  there is only one trial                                               inconclusive
    10 a finite-sample upper limit is under the bound at every step          holds, certified
    11 otherwise                                                             holds, empirical

`_Verdict.finding` follows those rows in order. `RunClaim.judge` then makes rows 10 and 11 inconclusive if neither
the error nor the bound has moved since step 0 (standstill.py). Under leaps it calls the evidence of every row but 2
approximate, and rows 3 and 4 compare with a bound that is 1% larger, which is the error allowed to leaps.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, get_args

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Floats, Ints, Mask
from ..metrics import DISTANCE, Metric, MetricLike, as_metric
from ..wording import excess_in_words, number, ratio_in_words
from .claims import AS_STATED, Changes, Evidence, Finding, Verdict
from .constants import Levels
from .limits import trials_to_refute
from .margins import Margins, WeightedPaths, allow_for_rounding, log_ratio, progress_from, weighted_mean
from .mean_evidence import MeanEvidence, Refutation
from .paths import (
    FEW_TRIALS,
    LARGEST_VALUE,
    RELATIVE_ROUNDING,
    TOO_LARGE,
    Mean,
    Paths,
    Starts,
)
from .rates import slope
from .run_claims import RunClaim
from .setting import Setting, basin_radius

# A note advises no more trials than this.
MOST_ADVISED_TRIALS = 10**6


@dataclass(frozen=True, kw_only=True)
class MeanBound(RunClaim):
    """The claim E[metric at step t] ≤ bound(setting, t), at every step t.

    All parameters are keywords. Only `id` and `bound` are needed.

    Parameters
    ----------
    id : str
        Its name in tables and files: up to 80 letters, digits, _ and -.
    bound : function of (Setting, array of steps t)
        The bound at each step, or one number for all of them.
    hypotheses : function of a Setting, optional
        Returns the list of `Hypothesis` under which the claim is made.
    metric : str or function, default "distance"
        The error, over the k principal angles θᵢ. "distance" is Δ = Σ sin²θᵢ, "largest_sine" is max sin²θᵢ,
        "tangents" is Σ tan²θᵢ, "largest_tangent" is max tan²θᵢ, and "determinant" is 1 − Π cos²θᵢ. A function
        gets an array of sin²θᵢ, largest first, and reduces its last axis. "unexplained" is
        1 − tr(PΣ)/(λ₁ + … + λₖ), where P projects on the iterate; it adds the hypothesis k′ = k.
    conditional : bool, default False
        The mean is given Gₜ, the event that steps 0 to t are all in the basin Δ ≤ 1 − τ.
    indicator : bool, default False
        The mean is over all trials, but those that have left the basin count as 0. Not with `conditional`.
    starts : {"unstated", "given", "averaged"}, default "unstated"
        With random starts, whether the mean is given the starts that were drawn, or is averaged over their law.
        Saying so lets a run estimate the mean better.
    algorithms : list of str, optional
        The rules that it is about, as in `algorithm=NAME`. By default it is about any rule.
    horizon : function of a Setting, optional
        The number of steps that put it to the test. A run that sets no `steps` takes so many.
    parameters : dict of Range, optional
        The claim is made for every value of each. Its functions read them as `s.NAME`. A run takes the key
        `parameters.NAME`, or else the middle of the range, and the search varies them.
    unknown : Range, optional
        The claim is made for some universal constant, which the bound reads as `s.C` and must grow with. It is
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
    On data of rank k, with ηb ≤ 1, the mean of Σ tan²θ falls at the rate ηλₖ/2:

    >>> import numpy as np
    >>> from krasulina_core import Hypothesis, MeanBound
    >>> decay = MeanBound(
    ...     id="decay",
    ...     hypotheses=lambda s: [
    ...         Hypothesis("rank Σ = k", s.spectrum.rank, "==", s.spectrum.k),
    ...         Hypothesis("ηb ≤ 1", s.eta * s.b, "<=", 1),
    ...     ],
    ...     metric="tangents",
    ...     bound=lambda s, t: s.initial("tangents") * np.exp(-t * s.eta * s.spectrum.lambda_k / 2),
    ... )
    >>> decay.quantity
    'E[Σ tan²θ]'

    To test it, save that as `mine/decay.py`, and `_target_: decay.decay` as `mine/claim/decay.yaml`. Then run
    `krasulina --config-dir mine claim=decay`, or add `experiment=search` to look for a problem that breaks it.
    """

    bound: Callable[[Setting, Floats], ArrayLike]
    metric: MetricLike = DISTANCE.name
    conditional: bool = False
    indicator: bool = False
    starts: Starts = "unstated"
    shape = "mean"
    formulas = ("bound",)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.conditional and self.indicator:
            raise ValueError("a mean is conditional or has the indicator, but not both")
        if self.starts not in get_args(Starts):
            raise ValueError(f"starts must be one of {', '.join(get_args(Starts))}")

    @cached_property
    def measured_in(self) -> Metric:
        return as_metric(self.metric, f"{self.id}_metric")

    @property
    def mean(self) -> Mean:
        """The expectation that it bounds."""
        if self.conditional:
            return Mean(self.measured_in, "conditional", self.starts)
        if self.indicator:
            return Mean(self.measured_in, "indicator", self.starts)
        return Mean(self.measured_in, "plain", self.starts)

    def mean_in(self, setting: Setting) -> Mean:
        """That expectation in one run. With one start for all trials `starts` has no meaning, and is dropped.

        Claims that differ only in it then share their particles.
        """
        return self.mean if setting.random_start else replace(self.mean, starts="unstated")

    @property
    def mean_to_follow(self) -> Mean:
        """The mean that the search's particles are resampled to follow."""
        return self.mean

    @property
    def quantity(self) -> str:
        return self.mean.symbol

    def ceiling(self, setting: Setting) -> float:
        """The largest value that a trial can bring to the mean."""
        only_in_basin = self.conditional or self.indicator
        radius = basin_radius(setting.tau) if only_in_basin else None
        return self.measured_in.ceiling(setting.spectrum, radius)

    def ceilings(self, setting: Setting) -> dict[str, float]:
        """The `ceiling`, under the name of the formula that says nothing when it is above it."""
        return {"bound": self.ceiling(setting)}

    def warning(self, setting: Setting) -> str | None:
        """Noise can carry the iterate to a right angle, by a path far too rare for any trial or particle."""
        has_noise = setting.spectrum.rank > setting.spectrum.k
        over_all_trials = self.mean.kind == "plain"
        if not (has_noise and over_all_trials and self.measured_in.is_unbounded(setting.spectrum)):
            return None
        return (
            f"warning: {self.measured_in.symbol} is unbounded, so on data of rank over k its mean may be infinite "
            "through paths that are never drawn; consider conditional=True or indicator=True"
        )

    def limits(self, setting: Setting, t: Ints, scale: float = 1.0) -> dict[str, Floats]:
        """The claim's bound at each of the steps t. These are its own limits, and not confidence limits."""
        spoken_of = self.speaks_of(setting, t)
        bound = np.full(len(t), np.inf)
        bound[spoken_of] = self.bound(self.with_top_constant(setting), t[spoken_of].astype(np.float64))
        return {"bound": scale * bound}

    # ---- On an ordinary run

    def mean_needing_particles(
        self, setting: Setting, paths: Paths, changes: Changes = AS_STATED
    ) -> Mean | None:
        if not self.applies(setting):
            return None
        evidence = self._evidence(setting, paths, changes)
        # A least constant rests on the mean itself, however far over it the bound is at the top of the range.
        if evidence.needs_particles() or (self.unknown and evidence.estimate_needs_particles()):
            return self.mean_in(setting)
        return None

    def levels_needed(self, setting: Setting, paths: Paths, changes: Changes) -> Levels:
        evidence = self._evidence(setting, paths, changes)
        steps = evidence.requested & (evidence.trials.count > 0)
        estimate, low = evidence.estimate[steps], evidence.lower_limits(steps)
        return Levels.beyond_rounding(paths.t[steps], estimate, low, evidence.floor[steps], paths.allowance)

    def _verdict(self, setting: Setting, paths: Paths, changes: Changes) -> Finding:
        return _Verdict(self, setting, paths, changes).finding()

    def _evidence(self, setting: Setting, paths: Paths, changes: Changes) -> MeanEvidence:
        bound = self.limits(setting, paths.t, changes.scale)["bound"]
        if np.isnan(bound).any():
            raise ArithmeticError(f"the bound of {self.id} is NaN, though its hypotheses are met")
        requested = self.requested_steps(setting, paths.t, changes)
        return MeanEvidence(paths, self.mean_in(setting), bound, self.ceiling(setting), requested)

    # ---- In the search, and over every path

    def informative_steps(self, setting: Setting, t: Ints, changes: Changes) -> Mask:
        bound = self.limits(setting, t, changes.scale)["bound"]
        self._require_numbers(bound)
        return np.asarray((t >= max(1, changes.judge_from)) & (bound < self.ceiling(setting)))

    def margins(self, setting: Setting, paths: WeightedPaths, changes: Changes) -> Margins:
        informative = self.informative_steps(setting, paths.t, changes)
        bound = self.limits(setting, paths.t, changes.scale)["bound"]
        rounding = allow_for_rounding(bound, self.measured_in, setting, paths)

        estimates = [weighted_mean(self.mean, snapshot, paths.independent) for snapshot in paths.snapshots]
        measured = np.array([estimate.value for estimate in estimates])
        lower_limit = np.array([estimate.lower_limit for estimate in estimates])
        precise = np.array([estimate.is_precise for estimate in estimates])
        return Margins.of(
            paths,
            limit=bound,
            measured=measured,
            margin=log_ratio(rounding.allowed, lower_limit),
            log_slack=log_ratio(bound, measured),
            progress=progress_from(setting.initial(self.measured_in), measured),
            informative=informative,
            resolved=rounding.resolved & precise,
            needed=rounding.needed(
                paths, measured, lower_limit, self.requested_steps(setting, paths.t, changes) & precise
            ),
        )


class _Verdict:
    """The verdict on one run, with its note, numbers and curves. The rows are those of the table above."""

    def __init__(self, claim: MeanBound, setting: Setting, paths: Paths, changes: Changes) -> None:
        self._claim = claim
        self._setting = setting
        self._paths = paths
        self._changes = changes
        self._evidence = claim._evidence(setting, paths, changes)

    def finding(self) -> Finding:
        claim, evidence = self._claim, self._evidence
        if not evidence.requested.any():  # row 1
            note = claim.why_no_step_is_judged(self._setting, self._changes)
            return Finding(claim, "inconclusive", "empirical", note, curves=self._curves())
        if (evidence.bound[evidence.requested] >= evidence.ceiling).all():  # row 2
            symbol = claim.measured_in.symbol
            note = f"the bound never falls under {number(evidence.ceiling, 4)}, which {symbol} cannot exceed"
            return Finding(claim, "vacuous", "exact", note, curves=self._curves())

        if evidence.refutation:  # row 3
            return self._with_numbers("violated", "certified", self._refutation_note(evidence.refutation))
        if evidence.unexplained_excess.any():  # row 4
            return self._with_numbers("inconclusive", "empirical", self._excess_note())
        blind_spot = self._blind_spot()
        if blind_spot:  # rows 5 to 9
            return self._with_numbers("inconclusive", "empirical", blind_spot)
        if evidence.certified[evidence.requested].all():  # row 10
            return self._with_numbers("holds", "certified", self._support_note())
        return self._with_numbers("holds", "empirical", self._support_note())  # row 11

    def _blind_spot(self) -> str | None:
        """Why the run is no support for the bound, though it shows nothing against it; None if it is support."""
        evidence, trials, t = self._evidence, self._evidence.trials, self._evidence.t
        if trials.count[-1] == 0:  # row 5
            return "no trial is left in the basin: use more trials"

        has_infinite_trial = (trials.included & (trials.values >= LARGEST_VALUE)).any(axis=0)
        incomparable = has_infinite_trial & evidence.requested & (evidence.bound < evidence.ceiling)
        if incomparable.any():  # row 6
            return TOO_LARGE.format(number(t[incomparable][0]))

        if evidence.unsettled.any():  # row 7
            note = (
                f"from t = {number(t[evidence.unsettled][0])} on a few trials carry the mean, "
                "and particles did not settle the expectation"
            )
            if evidence.shown.any():
                return f"the bound holds up to t = {number(t[evidence.shown][-1])}, but {note}"
            return note
        if not evidence.shown.any():  # row 8
            return "the bound is under the rounding floor at every step, so nothing could be compared"
        if len(trials.values) == 1:  # row 9
            return "one trial says too little about a mean: use more trials"
        return None

    # ---- The notes

    def _refutation_note(self, refutation: Refutation) -> str:
        t = number(self._evidence.t[refutation.column])
        bound = self._evidence.bound[refutation.column]
        what = "by particles, the expectation" if refutation.by_particles else "the mean"
        return f"at t = {t} {what} is at least {number(refutation.lower_limit)}, and the bound is {number(bound)}"

    def _excess_note(self) -> str:
        """Where the estimate is over the bound, and how many trials might refute it."""
        evidence, trials = self._evidence, self._evidence.trials
        over = evidence.unexplained_excess
        first = number(evidence.t[over][0])
        note = f"the mean is over the bound at t = {first}, but not by a finite-sample limit"

        # More trials help only where the mean is not carried by a few of them.
        promising = np.flatnonzero(over & ~trials.unreliable & (trials.count >= FEW_TRIALS)).tolist()
        on_average = [
            trials_to_refute(trials.column(i), evidence.allowed[i], evidence.alpha) for i in promising
        ]
        # Twice the number that is enough on average is enough on most runs.
        needed = 2 * min(on_average, default=math.inf)
        if needed > MOST_ADVISED_TRIALS:
            return note
        return f"{note}: try trials={2 ** math.ceil(math.log2(needed))}"

    def _support_note(self) -> str:
        """How far the bound is over the mean, and which steps that is about."""
        evidence, t = self._evidence, self._evidence.t
        least, last = self._ratios.min(), self._ratios[-1]
        if math.isinf(least):
            note = "the mean is 0"
        else:
            note = f"the bound is {ratio_in_words(least)} times the mean where they are closest"
            if math.isfinite(last):
                note += f", and {ratio_in_words(last)} times at the end"
            else:
                note += ", and the mean ends at 0"
        if least < 1 - RELATIVE_ROUNDING:
            excuse = f"the error of {self._paths.approximation}" if self._paths.allowance else "rounding"
            note += (
                f"; the mean crosses the bound, by up to {excess_in_words(least)}, which is no violation: "
                f"it is within sampling error or {excuse}"
            )

        if evidence.uses_particles.any():
            first = number(t[evidence.uses_particles][0])
            note += f"; rare paths carry the mean, so it is estimated by particles from t = {first}"
        last_shown = t[evidence.shown][-1]
        if last_shown < t[-1]:
            note += (
                f"; judged up to t = {number(last_shown)}, after which the bound is under the rounding floor"
            )
        if self._certified_until is not None:
            note += f"; a confidence limit confirms the bound as late as t = {number(self._certified_until)}"
            if self._certified_until < last_shown:
                note += ", and after that only the trials' mean does"
        return note

    # ---- What is saved with the verdict

    def _with_numbers(self, verdict: Verdict, evidence: Evidence, note: str) -> Finding:
        finding = Finding(self._claim, verdict, evidence, note, curves=self._curves())
        if not self._evidence.compared.any():
            return finding
        return replace(finding, slack=float(self._ratios.min()), numbers=self._numbers())

    def _curves(self) -> dict[str, Floats]:
        """The bound; and the estimate, unless it is the mean in the basin, which trajectories.csv has already."""
        claim, evidence = self._claim, self._evidence
        is_mean_in_basin = (
            claim.measured_in is DISTANCE
            and not claim.indicator
            and evidence.particles is None
            and (claim.conditional or not self._paths.escapes)
        )
        if is_mean_in_basin:
            return {"bound": evidence.bound}
        low, high = evidence.band
        return {"bound": evidence.bound, "measured": evidence.estimate, "low": low, "high": high}

    @cached_property
    def _ratios(self) -> Floats:
        """bound/estimate, at the steps that are compared."""
        evidence = self._evidence
        with np.errstate(divide="ignore", over="ignore", invalid="ignore"):
            return np.asarray(evidence.bound[evidence.compared] / evidence.estimate[evidence.compared])

    @property
    def _certified_until(self) -> int | None:
        """The last step at which a bound that could be false is certified. An approximation certifies nothing."""
        if self._paths.allowance:
            return None
        evidence = self._evidence
        certified = evidence.t[evidence.certified & (evidence.bound < evidence.ceiling)]
        return int(certified[-1]) if len(certified) else None

    def _numbers(self) -> dict[str, Any]:
        evidence, ratios = self._evidence, self._ratios
        compared_steps = evidence.t[evidence.compared]
        numbers = {
            "least_ratio": float(ratios.min()),
            "least_ratio_at": int(compared_steps[ratios.argmin()]),
            "last_ratio": float(ratios[-1]),
            "rate_ratio": self._rate_ratio(),
            "judged_from": int(compared_steps[0]),
            "judged_until": int(compared_steps[-1]),
            "certified_until": self._certified_until,
        }
        by_particles = evidence.t[evidence.compared & evidence.uses_particles]
        if len(by_particles):
            numbers["particles_from"] = int(by_particles[0])
        return numbers

    def _rate_ratio(self) -> float | None:
        """How many times as fast as the bound the mean falls, in the second half of the steps that show it.

        It is given only where both fall exponentially. It then does not depend on the length of the run, as the
        ratio of the bound to the mean does.
        """
        evidence, spectrum = self._evidence, self._setting.spectrum
        if spectrum.rank > spectrum.k or not self._setting.schedule.is_constant:
            return None
        t, bound, estimate = evidence.t, evidence.bound, evidence.estimate
        has_logarithms = evidence.compared & (estimate > evidence.floor) & (bound > 0) & np.isfinite(bound)
        window = has_logarithms & (2 * t >= t[has_logarithms].max(initial=0))
        if window.sum() < 2 or bound[window][-1] >= bound[window][0]:
            return None

        steps = t[window].astype(np.float64)
        measured = float(slope(steps, np.log(estimate[window])))
        promised = float(slope(steps, np.log(bound[window])))
        return measured / promised if max(measured, promised) < 0 else None
