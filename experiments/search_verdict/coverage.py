"""What a search has tried, and whether that is enough for `holds` where it found no failure."""

from collections import Counter
from collections.abc import Callable
from statistics import median_low

import numpy as np

from krasulina_core.errors import InputError
from krasulina_core.search.candidates import Candidate
from krasulina_core.search.explorer import UNEVALUATED, Report, Tested

from ..store.summary import Json
from ..wording import counted, number

# Fewer problems than this are too few for `holds`.
FEWEST_PROBLEMS = 10
# It takes so many problems to show that a formula never has a value on their kind.
FEWEST_UNDEFINED = 3
# The slacks are counted in bins between these edges, for the figure.
SLACK_EDGES = 10 ** np.linspace(-2, 4, 31)


class Coverage:
    def __init__(self, sampled: Report, optimised: Report) -> None:
        self._parts, self._report = {"sampled": sampled, "optimised": optimised}, Report()
        for part in sampled, optimised:
            self._report.add(part)
        # A problem counts once, by its longest run.
        by_length = sorted(self._report.tested, key=lambda each: each.reached)
        self.met = list({repr(each.candidate.but(steps=0)): each for each in by_length}.values())
        self._seen = [each for each in self.met if each.reached]
        self._longest = max((each.reached for each in self.met), default=0)
        self._out_of_reach = [each for each in self.met if each.wanted > self._longest]
        defined = {kind for each in self.met for kind in _kinds(each.candidate)}
        undefined = Counter(kind for problem, _ in self._report.undefined for kind in _kinds(problem))
        self._never_defined = {
            kind for kind, n in undefined.items() if defined and n >= FEWEST_UNDEFINED
        } - defined

    @property
    def numbers(self) -> Json:
        return {
            "problems": len(self.met),
            "unmet": self._report.given_up,
            "tested": len(self._seen),
            "enumerated": sum(each.exact for each in self.met),
            "longest": self._longest,
            "out_of_reach": len(self._out_of_reach),
            "undefined": len(self._report.undefined),
        }

    @property
    def slacks(self) -> Json:
        def counts(report: Report) -> list[int]:
            # A bound that is attained must not fall on the failing side by rounding.
            slacks = [each.slack * (1 + 1e-5) for each in report.tested if each.reached]
            return list(np.histogram(np.clip(slacks, *SLACK_EDGES[[0, -1]]), SLACK_EDGES)[0].tolist())

        return {
            "edges": SLACK_EDGES.round(4).tolist(),
            **{name: counts(each) for name, each in self._parts.items()},
        }

    def objection(self, command: Callable[[Candidate], str]) -> str | None:
        """Why it is no support for the claim. A function of the claim's that never works is bad input."""
        report, met = self._report, len(self.met) + len(self._report.undefined)
        if unexplained := [each for each in report.undefined if not self._left_out(each[0])]:
            problem, why = min(unexplained, key=lambda each: (each[0].rank, len(each[0].atoms), each[0].d))
            example = f"{why}, on this problem:\n{command(problem)}"
            if not self.met:
                raise InputError(example)
            return (
                f"a formula has no value on {len(unexplained):,} of the {met:,} problems that met the hypotheses, "
                f"so a hypothesis may be missing. For example, {example}"
            )
        if met < FEWEST_PROBLEMS and report.unmet:
            name, count = Counter(report.unmet).most_common(1)[0]
            if name.startswith(UNEVALUATED) and not met and count == report.given_up:
                raise InputError(name.removeprefix(f"{UNEVALUATED}: "))
            return f"only {met} of {met + report.given_up:,} problems met the hypotheses: {count:,} did not meet {name}"
        if len(self._seen) < FEWEST_PROBLEMS:
            few = f"{met:,} problems met the hypotheses, and only {len(self._seen)} put it to a test"
            if 2 * len(self._seen) > met:
                return f"{few}: raise search.problems"
            return f"{few}: on the others it promised nothing that could be checked in the steps reached"
        if not any(each.reached >= each.settling for each in self._seen):
            needed = number(min(each.settling for each in self._seen), 2)
            return f"no run was long enough for the error to move: that takes {needed} steps or more"
        return None

    def support(self, closest: Tested) -> str:
        parts = [f"no failure on {len(self.met):,} problems that met the hypotheses"]
        if len(self._seen) < 0.9 * len(self.met):
            parts[0] += f", of which {len(self._seen):,} put it to a test"
        if np.isfinite(closest.slack):
            within = " (past the bound, but within sampling error)" * (closest.slack < 0.9995)
            parts.append(f"closest at t = {closest.at:,} of the problem shown{within}")
        parts.append(f"the longest run had {number(self._longest, 2)} steps")
        if beyond := self._out_of_reach:
            schedules = " or ".join(sorted({each.candidate.schedule for each in beyond}))
            typical = number(median_low(each.wanted for each in beyond), 2)
            count = "all problems" if len(beyond) == len(self.met) else counted(len(beyond), "problem")
            parts.append(
                f"too costly to reach: the late steps of {count} under schedule={schedules}, "
                f"where the claim typically needs {typical} steps"
            )
        if kinds := sorted({self._left_out(problem) for problem, _ in self._report.undefined}):
            parts.append(f"not tried, since a formula has no value there: {', '.join(kinds)}")
        if errors := [name for name in self._report.unmet if name.startswith(UNEVALUATED)]:
            parts.append(f"some problems were left out for want of {errors[0]}")
        return "; ".join(parts)

    def _left_out(self, problem: Candidate) -> str:
        """A formula that reads `s.eta` is about constant steps, whether or not a hypothesis says so.

        So a whole schedule on which it never has a value is left out, and likewise unbounded data. This names it.
        """
        return next((kind for kind in _kinds(problem) if kind in self._never_defined), "")


def _kinds(problem: Candidate) -> list[str]:
    return [f"schedule={problem.schedule}", *["data.law=gaussian"] * (problem.law == "gaussian")]
