"""What a search has tried, and whether that is enough for `holds` where it found no failure."""

from collections import Counter
from collections.abc import Callable
from statistics import median_low

import numpy as np

from krasulina_core.errors import InputError
from krasulina_core.search.candidates import Candidate
from krasulina_core.search.explorer import UNEVALUATED
from krasulina_core.search.reports import Report, Tested

from ..store.summary import Json
from ..wording import counted, number

# Fewer problems than this are too few for `holds`.
FEWEST_PROBLEMS = 10
# It takes so many problems to show that a formula never has a value on their kind.
FEWEST_UNDEFINED = 3
# The slacks are counted in bins between these edges, for the figure.
SLACK_EDGES = 10 ** np.linspace(-2, 4, 31)


class Coverage:
    """All the problems of one search. `met` has each that met the hypotheses once, by its longest run."""

    def __init__(self, sampled: Report, optimised: Report) -> None:
        self._sampled = sampled
        self._optimised = optimised
        self._report = Report()
        self._report.add(sampled)
        self._report.add(optimised)

        shortest_first = sorted(self._report.tested, key=lambda tested: tested.last_step)
        longest_of_each = {tested.candidate.problem_key: tested for tested in shortest_first}
        self.met = list(longest_of_each.values())
        # Those on which the claim could have been seen to fail.
        self._tests = [tested for tested in self.met if tested.was_a_test]
        self._longest_run = max((tested.last_step for tested in self.met), default=0)
        self._out_of_reach = [tested for tested in self.met if tested.steps_needed > self._longest_run]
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
        }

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
        if not any(tested.error_moved for tested in self._tests):
            needed = number(min(tested.time_constant for tested in self._tests), 2)
            return f"no run was long enough for the error to move: that takes {needed} steps or more"
        return None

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
            f"only {met} of {met + given_up:,} problems met the hypotheses: {count:,} did not meet {hardest}"
        )

    def _too_few_tests(self) -> str:
        few = f"{self._count_met:,} problems met the hypotheses, and only {len(self._tests)} put it to a test"
        if 2 * len(self._tests) > self._count_met:
            return f"{few}: raise search.problems"
        return f"{few}: on the others it promised nothing that could be checked in the steps reached"

    # ---- What a `holds` rests on

    def support(self, closest: Tested) -> str:
        """The note of a `holds`: what was tried, and what was not."""
        tried = f"no failure on {len(self.met):,} problems that met the hypotheses"
        if len(self._tests) < 0.9 * len(self.met):
            tried += f", of which {len(self._tests):,} put it to a test"
        parts = [tried]

        if np.isfinite(closest.slack):
            where = f"closest at t = {closest.deciding_step:,} of the problem shown"
            if closest.slack < 0.9995:
                where += " (past the bound, but within sampling error)"
            parts.append(where)
        parts.append(f"the longest run had {number(self._longest_run, 2)} steps")
        if self._out_of_reach:
            parts.append(self._too_costly())

        left_out = sorted({self._kind_left_out(entry.candidate) for entry in self._report.undefined})
        if left_out:
            parts.append(f"not tried, since a formula has no value there: {', '.join(left_out)}")
        errors = [name for name in self._report.unmet if name.startswith(UNEVALUATED)]
        if errors:
            parts.append(f"some problems were left out for want of {errors[0]}")
        return "; ".join(parts)

    def _too_costly(self) -> str:
        """The problems on which the claim needs more steps than any run had."""
        beyond = self._out_of_reach
        schedules = " or ".join(sorted({tested.candidate.schedule.name for tested in beyond}))
        typical = number(median_low(tested.steps_needed for tested in beyond), 2)
        how_many = "all problems" if len(beyond) == len(self.met) else counted(len(beyond), "problem")
        return (
            f"too costly to reach: the late steps of {how_many} under schedule={schedules}, "
            f"where the claim typically needs {typical} steps"
        )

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

    def _kind_left_out(self, problem: Candidate) -> str:
        """The kind of this problem that is left out; empty if it has none."""
        for kind in _kinds(problem):
            if kind in self._kinds_left_out:
                return kind
        return ""


def _kinds(problem: Candidate) -> list[str]:
    """The kinds that a problem is of, each as the key that chooses it."""
    kinds = [f"schedule={problem.schedule.name}"]
    if problem.law == "gaussian":
        kinds.append("data.law=gaussian")
    return kinds


def _size(problem: Candidate) -> tuple[int, int, int]:
    """A key to sort by, simplest first."""
    return problem.rank, len(problem.atoms), problem.d


def _slack_counts(report: Report) -> list[int]:
    # A bound that is attained must not fall on the failing side by rounding.
    slacks = [tested.slack * (1 + 1e-5) for tested in report.tested if tested.was_a_test]
    counts, _ = np.histogram(np.clip(slacks, SLACK_EDGES[0], SLACK_EDGES[-1]), SLACK_EDGES)
    return list(counts.tolist())
