"""What a search has tried, and whether that is enough for `holds` where it found no failure."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from statistics import median_low

import numpy as np

from krasulina_core.errors import InputError
from krasulina_core.search.candidates import Candidate
from krasulina_core.search.explorer import UNEVALUATED
from krasulina_core.search.reports import Objective, Report, StoppedPush, Tested
from krasulina_core.search.settling import Doubt
from krasulina_core.verification.claims import quoted_if_prose
from krasulina_core.verification.ranges import no_unit
from krasulina_core.verification.run_claims import RunClaim

from ..store.summary import Json
from ..wording import counted, number, sentences

# Fewer problems than this are too few for `holds`.
FEWEST_PROBLEMS = 10
# Of the problems with noise so many must have run to their end, or one in ten if that is fewer.
FEWEST_ENDS = 3
# A slack that still falls at a limit rules out `holds` if it is foreseen to fall under this.
FORESEEN_FAILURE = 0.9
# It takes so many problems to show that a formula never has a value on their kind.
FEWEST_UNDEFINED = 3
# A note says so if more than this share of the problems under one schedule fell short of the steps that they need.
MOSTLY = 0.75
# At most this share of a parameter's values, on a log scale, may lie beyond all that could be afforded.
MOST_OUT_OF_REACH = 0.25
# The slacks are counted in bins between these edges, for the figure.
SLACK_EDGES = 10 ** np.linspace(-2, 4, 31)


class Coverage:
    """All the problems of one search. `met` has each that met the hypotheses once, by its longest run."""

    def __init__(self, claim: RunClaim, sampled: Report, optimised: Report, doubts: Sequence[Doubt]) -> None:
        self._claim = claim
        self._doubts = doubts
        self._sampled = sampled
        self._optimised = optimised
        self._report = Report()
        self._report.add(sampled)
        self._report.add(optimised)

        shortest_first = sorted(self._report.tested, key=lambda tested: tested.last_step)
        longest_of_each = {tested.candidate.problem_key: tested for tested in shortest_first}
        self.met = list(longest_of_each.values())
        # Those on which the claim could have been seen to fail.
        self._tests = [tested for tested in self.met if tested.could_have_failed]
        self._longest_run = max((tested.last_step for tested in self.met), default=0)
        self._out_of_reach = [tested for tested in self.met if _fell_short(tested)]
        # Those with noise on which the claim says something at some step, and those of them that ran to their end.
        self.with_noise = [tested for tested in self.met if tested.candidate.has_noise and tested.end > 0]
        self._ended = [tested for tested in self.with_noise if tested.noisy_and_ran_to_end]
        self.by_leaps = sum(tested.leaps for tested in self._tests)
        self.by_gaussian_batches = sum(tested.by_gaussian_batches for tested in self._tests)
        self._kinds_left_out = self._kinds_that_never_have_a_value()

    # ---- What is saved

    @property
    def counts(self) -> Json:
        """For the claim's `numbers` in summary.json."""
        return {
            "problems": len(self.met),
            "unmet": self._report.given_up,
            "tested": len(self._tests),
            "enumerated": sum(tested.exact for tested in self.met),
            "longest": self._longest_run,
            "out_of_reach": len(self._out_of_reach),
            "undefined": len(self._report.undefined),
            "with_noise": len(self.with_noise),
            "ended": len(self._ended),
            "by_leaps": self.by_leaps,
            "by_gaussian_batches": self.by_gaussian_batches,
            "least_probability": self._least_probability,
        }

    @property
    def _least_probability(self) -> float | None:
        """The least that the trials of any problem resolved; None if the claim bounds none that is positive."""
        resolved = [tested.least_probability for tested in self._report.tested if tested.least_probability]
        return min(resolved, default=None)

    @property
    def slack_histogram(self) -> Json:
        """How close the problems came, for the figure."""
        return {
            "edges": SLACK_EDGES.round(4).tolist(),
            "sampled": _slack_counts(self._sampled),
            "optimised": _slack_counts(self._optimised),
        }

    # ---- Why it may not be enough

    def objection(self, command_for: Callable[[Candidate], str]) -> str | None:
        """Why the search is no support for the claim; None if it is support.

        A function of the claim's that never works is bad input, and raises an InputError.
        """
        formula_has_no_value = self._formula_has_no_value(command_for)
        if formula_has_no_value:
            return formula_has_no_value
        if self._count_met < FEWEST_PROBLEMS and self._report.unmet:
            return self._too_few_met()
        if len(self._tests) < FEWEST_PROBLEMS:
            return self._too_few_tests()
        if not any(tested.passed_a_time_constant for tested in self._tests):
            needed = number(min(tested.time_constant for tested in self._tests), 2)
            return f"no run was long enough for the error to move: that takes {needed} steps or more"
        if len(self._ended) < min(FEWEST_ENDS, len(self.with_noise) / 10):
            return self._too_few_ends()
        for name in self._claim.parameters:
            if self._share_out_of_reach(name) > MOST_OUT_OF_REACH:
                return self._range_out_of_reach(name)
        if self.foreseen_failure:
            return f"it may fail beyond a limit of the search: at {_still_falling(self.foreseen_failure)}"
        return None

    @property
    def foreseen_failure(self) -> StoppedPush | None:
        """Of the pushes that stopped short of a foreseen failure, the one that came closest to the bound."""
        crossing = [push for push in self._report.stopped_pushes if push.foreseen_slack < FORESEEN_FAILURE]
        return min(crossing, key=lambda push: push.slack, default=None)

    def _share_out_of_reach(self, name: str) -> float:
        """The share of a parameter's range in which problems met the hypotheses, but were all too costly to test."""
        low, high = _span(self._tests, name)
        least, most = _span([*self._tests, *self._out_of_reach], name)
        return 1 - math.log(high / low) / math.log(most / least) if most > least else 0.0

    def _range_out_of_reach(self, name: str) -> str:
        return (
            f"it was tested only for {self._span_in_words(self._tests, name)}, and the hypotheses were met for "
            f"{self._span_in_words(self.met, name)}. The others are too costly: the longest run had "
            f"{number(self._longest_run, 2)} steps. Narrow that range to get a verdict on a part of it"
        )

    def _span_in_words(self, problems: Sequence[Tested], name: str) -> str:
        low, high = _span(problems, name)
        has_unit = self._claim.parameters[name].unit is not no_unit
        return f"{name} from {number(low, 2)} to {number(high, 2)}{' units' if has_unit else ''}"

    def _too_few_ends(self) -> str:
        needed = median_low(tested.end for tested in self.with_noise)
        return (
            f"only {len(self._ended)} of the {counted(len(self.with_noise), 'problem')} with noise ran until the "
            f"error and the bound were in their last regimes. That typically takes {number(needed, 2)} steps, "
            f"and the longest run had {number(self._longest_run, 2)}"
        )

    @property
    def _count_met(self) -> int:
        """The problems that met the hypotheses, with those on which a formula then had no value."""
        return len(self.met) + len(self._report.undefined)

    def _formula_has_no_value(self, command_for: Callable[[Candidate], str]) -> str | None:
        """The objection if a formula has no value on some problem, unless its whole kind is left out."""
        unexplained = [entry for entry in self._report.undefined if not self._kind_left_out(entry.candidate)]
        if not unexplained:
            return None
        simplest = min(unexplained, key=lambda entry: _size(entry.candidate))
        example = f"{simplest.reason}, on this problem:\n{command_for(simplest.candidate)}"
        if not self.met:
            raise InputError(example)
        return (
            f"a formula has no value on {len(unexplained):,} of the {self._count_met:,} problems that met the "
            f"hypotheses, so a hypothesis may be missing. For example, {example}"
        )

    def _too_few_met(self) -> str:
        met, given_up = self._count_met, self._report.given_up
        ((hardest, count),) = self._report.unmet.most_common(1)
        always_raised = hardest.startswith(UNEVALUATED) and met == 0 and count == given_up
        if always_raised:
            raise InputError(hardest.removeprefix(f"{UNEVALUATED}: "))
        return (
            f"only {met} of {met + given_up:,} problems met the hypotheses: "
            f"{count:,} did not meet {quoted_if_prose(hardest)}"
        )

    def _too_few_tests(self) -> str:
        few = f"{self._count_met:,} problems met the hypotheses, and only {len(self._tests)} put it to a test"
        if 2 * len(self._tests) > self._count_met:
            return f"{few}: raise search.problems"
        return f"{few}: on the others it promised nothing that could be checked in the steps reached"

    # ---- What a `holds` rests on

    def support(self, closest: Tested, best: Sequence[Tested]) -> str:
        """The note of a `holds`: what was tried, and what was not. `best` has the problems that were tested anew."""
        tried = f"no failure on {len(self.met):,} problems that met the hypotheses"
        if len(self._tests) < 0.9 * len(self.met):
            tried += f", of which {len(self._tests):,} put it to a test"
        parts = [tried]
        if self._claim.parameters:
            spans = [self._span_in_words(self._tests, name) for name in self._claim.parameters]
            parts.append(f"It was tested for {', '.join(spans)}")
        if self.with_noise:
            parts.append(self._last_regime(best))
        if math.isfinite(closest.slack_for(Objective.WRONG_CONSTANT)):
            step = number(closest.closest_step)
            parts.append(
                f"Leaving out the first steps, the bound comes closest at t = {step} of the problem shown"
            )
        parts += self._settled()
        parts += self._not_reached()

        left_out = sorted({self._kind_left_out(entry.candidate) for entry in self._report.undefined})
        if left_out:
            parts.append(f"A formula has no value with {' or '.join(left_out)}, so that was not tried")
        errors = [name for name in self._report.unmet if name.startswith(UNEVALUATED)]
        if errors:
            parts.append(f"Some problems were left out for want of {errors[0]}")
        return sentences(*parts)

    def _last_regime(self, best: Sequence[Tested]) -> str:
        end = "their last regime" if self._claim.at is None else "the claim's step"
        ran = f"Of those with noise, {len(self._ended):,} ran to {end}"
        slacks = [tested.slack_for(Objective.LAST_REGIME) for tested in best if tested.noisy_and_ran_to_end]
        least = min(slacks, default=math.inf)
        return f"{ran}, where the least slack is {number(max(least, 1))}" if math.isfinite(least) else ran

    def _settled(self) -> list[str]:
        """What more trials made of the estimates that were past the bound, unless they put them clearly under it."""
        attained = [
            doubt.upper_limit
            for doubt in self._doubts
            if doubt.outcome == "attained" or (doubt.outcome == "within" and doubt.needs_more)
        ]
        if not attained:
            return []
        return [f"The bound is attained, to within a sampling error of {max(max(attained) - 1, 0.01):.0%}"]

    def _not_reached(self) -> list[str]:
        """What the search could not reach. A limit of it is named only if it kept something from being tried."""
        parts = []
        if self._least_probability:
            parts.append(
                f"The least probability that the trials resolved is {number(self._least_probability, 1)}"
            )
        closest_last = sorted(self._report.stopped_pushes, key=lambda push: -push.slack)
        closest_of_each = {push.symbol: push for push in closest_last}
        parts += [
            f"At {_still_falling(push)}, and it may level off near {number(push.foreseen_slack, 2)}"
            for push in closest_of_each.values()
        ]
        if self._report.missed_rare_signal:
            parts.append("Large steps on rare samples were out of reach")
        return parts + self._too_costly()

    def _too_costly(self) -> list[str]:
        """The steps that were out of reach. A claim about one step is not tested at all by a shorter run."""
        if self._claim.at is not None and self._out_of_reach:
            return [
                f"The claim's step was too costly to reach on {counted(len(self._out_of_reach), 'problem')}",
                f"The longest run had {number(self._longest_run, 2)} steps",
            ]

        schedules = Counter(tested.candidate.schedule.name for tested in self.met)
        short = Counter(tested.candidate.schedule.name for tested in self._out_of_reach)
        mostly_short = [name for name, count in short.items() if count > MOSTLY * schedules[name]]
        if not mostly_short:
            return []
        beyond = [tested for tested in self._out_of_reach if tested.candidate.schedule.name in mostly_short]
        longest = max(tested.last_step for tested in beyond)
        return [
            f"Under schedule={' or '.join(sorted(mostly_short))}, the late steps were too costly to reach on "
            f"{len(beyond):,} of {counted(sum(schedules[name] for name in mostly_short), 'problem')}",
            f"Their runs ended by step {number(longest, 2)}",
        ]

    # ---- Kinds of problem that a claim is not about

    def _kinds_that_never_have_a_value(self) -> set[str]:
        """The kinds of problem on which a formula never had a value, though it had one elsewhere.

        A formula that reads `s.eta` is about constant steps, whether or not a hypothesis says so. So a whole
        schedule on which it is NaN is left out, and does not count against the claim. Likewise unbounded data.
        """
        with_a_value = {kind for tested in self.met for kind in _kinds(tested.candidate)}
        if not with_a_value:
            return set()
        without = Counter(kind for entry in self._report.undefined for kind in _kinds(entry.candidate))
        return {kind for kind, count in without.items() if count >= FEWEST_UNDEFINED} - with_a_value

    def _kind_left_out(self, candidate: Candidate) -> str:
        """The kind of this problem that is left out; empty if it has none."""
        for kind in _kinds(candidate):
            if kind in self._kinds_left_out:
                return kind
        return ""


def _fell_short(tested: Tested) -> bool:
    """Whether no test could afford the steps that this problem needs."""
    return tested.shortfall > 1 and not tested.noisy_and_ran_to_end


def _span(problems: Sequence[Tested], name: str) -> tuple[float, float]:
    """The least and the largest value of one of the claim's parameters, in its units."""
    values = [dict(tested.candidate.parameters)[name] for tested in problems]
    return min(values), max(values)


def _still_falling(push: StoppedPush) -> str:
    return f"{push.symbol} = {number(push.place)} the slack was {number(push.slack)} and still falling"


def _kinds(candidate: Candidate) -> list[str]:
    """The kinds that a problem is of, each as the key that chooses it."""
    kinds = [f"schedule={candidate.schedule.name}"]
    if candidate.law == "gaussian":
        kinds.append("data.law=gaussian")
    return kinds


def _size(candidate: Candidate) -> tuple[int, int, int]:
    """A key to sort by, simplest first."""
    return candidate.rank, len(candidate.atoms), candidate.d


def _slack_counts(report: Report) -> list[int]:
    # A bound that is attained must not fall on the failing side by rounding.
    slacks = [tested.slack * (1 + 1e-5) for tested in report.tested if tested.could_have_failed]
    counts, _ = np.histogram(np.clip(slacks, SLACK_EDGES[0], SLACK_EDGES[-1]), SLACK_EDGES)
    return list(counts.tolist())
