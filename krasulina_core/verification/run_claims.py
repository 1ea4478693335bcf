"""What all claims about whole runs share, and what a new kind must provide.

A kind of claim is a subclass of `RunClaim`. It carries all its own behaviour: its verdict on an ordinary run, and its
margins for the search and for `exact=true`. Nothing that judges or searches asks which kind it holds.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from ..arrays import Floats, Ints, Mask
from ..data.sampler import DEPENDENCE_LIMIT
from ..metrics import DISTANCE, Metric
from ..wording import digits_to_tell_apart, number
from . import standstill
from .claims import AS_STATED, Changes, Claim, Finding, Hypothesis, not_applicable
from .constants import PRECISION, LeastConstant, Levels, least_constant
from .margins import Margins, WeightedPaths
from .options import Options
from .paths import Mean, Paths
from .ranges import Range
from .setting import ALGORITHM_1, UNKNOWN, Setting

# A run is never made shorter than this for a claim that asks for fewer steps.
FEWEST_STEPS = 20


@dataclass(frozen=True, kw_only=True)
class RunClaim(Claim, Options, ABC):
    """A claim about whole runs, which is judged on their paths.

    `algorithms` names the rules that it is about; by default it is about any. `horizon` gives the number of
    steps that put it to the test. Its parameters, its unknown constant, and what it brings to a run are `Options`.
    """

    hypotheses: Callable[[Setting], Sequence[Hypothesis]] = lambda setting: ()
    algorithms: Sequence[str] = ()
    horizon: Callable[[Setting], float] | None = None
    # The fields that are functions of the setting and the step. `limits` gives their values under these names.
    formulas: ClassVar[tuple[str, ...]] = ()

    def __post_init__(self) -> None:
        Claim.__post_init__(self)
        Options.__post_init__(self)
        if self.rule is not None and self.algorithms:
            raise ValueError("a claim brings its `rule` or names `algorithms`, but not both")

    # ---- What every kind of claim provides

    @property
    @abstractmethod
    def quantity(self) -> str:
        """What it bounds, in symbols."""

    @abstractmethod
    def _verdict(self, setting: Setting, paths: Paths, changes: Changes) -> Finding:
        """The verdict on an ordinary run that meets the hypotheses. `judge` adds what all kinds share."""

    @abstractmethod
    def informative_steps(self, setting: Setting, t: Ints, changes: Changes) -> Mask:
        """At which of the steps t it says something that could be false. A NaN formula is an ArithmeticError."""

    @abstractmethod
    def margins(self, setting: Setting, paths: WeightedPaths, changes: Changes) -> Margins:
        """How far it is from failing, at each step of the paths."""

    # ---- What a kind of claim may provide

    # Whether what it bounds is a probability. The search then tries smaller δ, with trials enough to resolve them.
    bounds_a_probability: ClassVar[bool] = False
    # Those of its `formulas` that give a probability. The others give a level of the error.
    probability_formulas: ClassVar[tuple[str, ...]] = ()
    # Whether it is about what happens between the logged steps too. Leaps miss that, so the search takes none.
    needs_single_steps: ClassVar[bool] = False

    @property
    def measured_in(self) -> Metric:
        """The metric that must be logged to judge it."""
        return DISTANCE

    @property
    def mean_to_follow(self) -> Mean | None:
        """The mean that the search must follow with resampled particles; None if plain trials will do."""
        return None

    def limits(self, setting: Setting, t: Ints, scale: float = 1.0) -> dict[str, Floats]:
        """The value of each of its `formulas` at each of the steps t."""
        return {}

    def allowed_values(self, setting: Setting, t: Ints) -> list[float]:
        """All the numbers that it allows at the steps t, in one list."""
        return [float(value) for values in self.limits(setting, t).values() for value in values]

    def level(self, setting: Setting, t: Ints, scale: float = 1.0) -> Floats:
        """The formula that gives a level of the error, and may hold an unknown constant. It is the first."""
        return self.limits(setting, t, scale)[self.formulas[0]]

    def levels_needed(self, setting: Setting, paths: Paths, changes: Changes) -> Levels:
        """How high its `level` has to be on an ordinary run. A kind that can have an unknown constant gives this."""
        raise NotImplementedError

    def mean_needing_particles(
        self, setting: Setting, paths: Paths, changes: Changes = AS_STATED
    ) -> Mean | None:
        """The mean that neither the trials nor the particles so far show at every judged step, if there is one."""
        return None

    def warning(self, setting: Setting) -> str | None:
        """A way in which it may be false in this setting that no simulation would show. It goes with `holds`."""
        return None

    def ceilings(self, setting: Setting) -> dict[str, float]:
        """For each of its `formulas`, the value from which it promises nothing."""
        return dict.fromkeys(self.formulas, math.inf)

    def accepted(self, changes: Changes) -> Changes:
        """Those of the changes that have a meaning for this claim."""
        return replace(changes, borrowed="") if self.brings else replace(changes, replaced="")

    def tau_for_margins(self, tau: float) -> float:
        """The τ of the basin with which the paths for `margins` are to be simulated."""
        return tau

    # ---- What all kinds share

    def assumptions(self, setting: Setting) -> list[Hypothesis]:
        """The declared hypotheses, and those on the metric, the rule and the samples that all claims make."""
        hypotheses = list(self.hypotheses(setting))
        if self.measured_in.needs_k_rows:
            k_rows = Hypothesis("k′ = k", setting.rows, "==", setting.spectrum.k)
            if k_rows not in hypotheses:
                hypotheses.append(k_rows)
        for name, (low, high) in self.ranges_missed(setting).items():
            hypotheses.append(Hypothesis.that(f"{number(low)} ≤ {name} ≤ {number(high)}", False))
        if not self.is_about(setting.algorithm):
            if self.algorithms == ALGORITHM_1:
                rules = "Algorithm 1 as the rule, or judge_any_algorithm=true"
            else:
                rules = f"algorithm={' or '.join(self.algorithms)}"
            hypotheses.append(Hypothesis.that(rules, False))
        if setting.serial_dependence is not None:
            name = "independent samples: neighbours are no more alike than distant samples"
            hypotheses.append(Hypothesis(name, setting.serial_dependence, "<=", DEPENDENCE_LIMIT))
        return hypotheses

    def missed_whatever_it_brings(self, setting: Setting) -> list[Hypothesis]:
        """The unmet hypotheses of a setting that lacks what it brings. Outside them that need not have a value."""
        # One with a side that is NaN speaks of the schedule or of the batch.
        return [
            hypothesis
            for hypothesis in self.assumptions(self.before_its_batch(setting))
            if not (hypothesis.met or math.isnan(hypothesis.left) or math.isnan(hypothesis.right))
        ]

    def is_about(self, algorithm: str) -> bool:
        """Whether it speaks of the rule of this name."""
        return not self.algorithms or algorithm in self.algorithms

    def applies(self, setting: Setting) -> bool:
        """Whether all its assumptions are met."""
        return all(hypothesis.met for hypothesis in self.assumptions(setting))

    def steps_needed(self, setting: Setting) -> int | None:
        """The steps that put it to the test. None if it has no horizon, or promises no fall in this setting."""
        if self.at is not None:
            return self.only_step(setting)
        if self.horizon is None:
            return None
        try:
            return max(FEWEST_STEPS, math.ceil(self.horizon(setting)))
        except (ZeroDivisionError, OverflowError):
            return None

    def requested_steps(self, setting: Setting, t: Ints, changes: Changes) -> Mask:
        """Which of the steps t are to be judged: those that it speaks of, from `judge_from` on."""
        return np.asarray(self.speaks_of(setting, t) & (t >= changes.judge_from))

    def why_no_step_is_judged(self, setting: Setting, changes: Changes) -> str:
        """The note for a run in which no step is among the `requested_steps`."""
        step = self.only_step(setting)
        if step is None:
            return "the run ends before judge_from: use more steps"
        if step < changes.judge_from:
            return f"it speaks only of step {number(step)}, which is before judge_from"
        return f"it speaks only of step {number(step)}, and the run ends before that: use steps={step}"

    def changes_under(self, algorithm: str, changes: Changes) -> Changes:
        """The changes to show with a verdict. They name the rule, unless it is Algorithm 1 or the claim's own."""
        if algorithm not in (*ALGORITHM_1, *self.algorithms, self.rule_name):
            changes = replace(changes, algorithm=algorithm)
        return self.accepted(changes)

    @property
    def rule_name(self) -> str:
        """The name by which settings and saved files know the rule that it brings."""
        return f"rule_of_{self.id}"

    def with_constant(self, constant: float) -> Self:
        """The same claim with this value of its unknown constant."""
        return replace(self, unknown=Range(constant, constant))

    def least_constant(
        self, setting: Setting, needed: Levels, changes: Changes, precision: float = PRECISION
    ) -> LeastConstant:
        """The least value of its unknown constant at which its `level` is as high as is needed."""
        assert self.unknown is not None

        def level_with(constant: float, t: Ints) -> Floats:
            return self.with_constant(constant).level(setting, t, changes.scale)

        return least_constant(level_with, needed, self.unknown, precision)

    def judge(self, setting: Setting, paths: Paths, changes: Changes = AS_STATED) -> Finding:
        """The verdict on an ordinary run."""
        hypotheses = self.assumptions(setting)
        unmet = not_applicable(self, hypotheses)
        if unmet:
            curves = self._limits_outside_hypotheses(setting, paths.t, changes.scale)
            return replace(unmet, quantity=self.quantity, curves=curves)

        changes = self.changes_under(setting.algorithm, changes)
        finding = self._verdict(setting, paths, changes)
        finding = self._with_reservations(finding, setting, paths, changes)
        needed = self.levels_needed(setting, paths, changes) if self.unknown else None
        finding = self._with_options(finding, setting, needed, changes)
        if paths.allowance and finding.verdict != "vacuous":
            label = f"by {paths.approximation}, an approximation whose error is under {paths.allowance:.0%}"
            finding = replace(
                finding,
                evidence="approximate",
                note=f"{finding.note}; {label}",
                approximation=paths.approximation,
            )
        note = changes.qualify(finding.note)
        return replace(finding, note=note, hypotheses=hypotheses, changes=changes, quantity=self.quantity)

    def judge_exactly(self, sampled: Finding, setting: Setting, every_path: WeightedPaths) -> Finding:
        """The verdict over every path, which takes the place of the one from `sampled` trials."""
        changes = sampled.changes
        margins = self.margins(setting, every_path, changes)
        if not margins.tested.any():
            note = changes.qualify(
                "no step is late enough to be judged and has a bound over the rounding floor"
            )
            return replace(sampled, verdict="inconclusive", evidence="empirical", note=note, slack=None)

        violated = margins.margin.min() < 0
        # Every path may show a move that the sampled trials were too few to show.
        moved = margins.progress[margins.tested].max() > standstill.LEAST_MOVE
        if sampled.stood_still and not (violated or moved):
            return sampled
        deciding = int(margins.margin.argmin() if violated else margins.slack.argmin())
        t = int(margins.t[deciding])
        measured = margins.measured[deciding]
        limit = margins.limit[deciding]
        digits = digits_to_tell_apart(measured, limit, fewest=3, most=8)
        note = (
            f"computed exactly over every sequence of samples, {self.quantity} is {number(measured, digits)} "
            f"at t = {t}, and the bound is {number(limit, digits)}"
        )
        finding = replace(
            sampled,
            verdict="violated" if violated else "holds",
            evidence="exact",
            note=note,
            slack=float(margins.slack[deciding]),
            numbers={**sampled.numbers, "exact": {"at": t, "value": measured, "bound": limit}},
            curves={**sampled.curves, "exact": margins.measured},
        )
        finding = self._with_options(finding, setting, margins.needed, changes)
        return replace(finding, note=changes.qualify(finding.note))

    def _with_options(
        self, finding: Finding, setting: Setting, needed: Levels | None, changes: Changes
    ) -> Finding:
        """Say at which values of its parameters and its constant it was judged, and how small that could be."""
        values = {name: setting.parameters[name] for name in self.parameters}
        numbers = {**finding.numbers, "parameters": values} if values else dict(finding.numbers)
        if self.unknown:
            values = {UNKNOWN: self.unknown.high, **values}
        if not values:
            return finding

        listed = ", ".join(f"{name} = {number(value)}" for name, value in values.items())
        note = f"with {listed}: {finding.note}"
        if self.unknown and needed is not None and len(needed.t):
            least = self.least_constant(setting, needed, changes)
            numbers |= least.plain()
            note += f"; {least.describe(int(needed.t[0]))}"
        return replace(finding, note=note, numbers=numbers)

    def _with_reservations(
        self, finding: Finding, setting: Setting, paths: Paths, changes: Changes
    ) -> Finding:
        """Withhold `holds` from a run that stood still, and else add the claim's warning to it."""
        if finding.verdict not in ("holds", "inconclusive"):
            return finding
        if self._stood_still(setting, paths, changes):
            note = standstill.NOTE if finding.verdict == "holds" else f"{finding.note}; {standstill.NOTE}"
            return replace(
                finding, verdict="inconclusive", evidence="empirical", note=note, slack=None, stood_still=True
            )
        warning = self.warning(setting)
        if warning and finding.verdict == "holds":
            return replace(finding, note=f"{finding.note}; {warning}")
        return finding

    def _stood_still(self, setting: Setting, paths: Paths, changes: Changes) -> bool:
        limits = self.limits(setting, paths.t[paths.t > 0], changes.scale)
        # What a formula does above its ceiling is no test of it.
        capped = [np.minimum(limits[name], ceiling) for name, ceiling in self.ceilings(setting).items()]
        return standstill.stood_still(setting, paths, self.measured_in, capped)

    def _limits_outside_hypotheses(self, setting: Setting, t: Ints, scale: float) -> dict[str, Floats]:
        """The curves to draw for a claim that does not apply. They are NaN if a formula has no value."""
        try:
            return self.limits(setting, t, scale)
        except (ArithmeticError, ValueError):
            return dict.fromkeys(self.formulas, np.full(len(t), np.nan))

    def _require_numbers(self, *formulas: Floats) -> None:
        """A NaN compares as false with everything, and so would pass for a bound that is never broken."""
        if any(np.isnan(values).any() for values in formulas):
            raise ArithmeticError(f"the formula of {self.id} is NaN")
