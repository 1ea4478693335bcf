"""The audit of one inequality, from the first random instance to the verdict.

1. Sample every region, and optimise from the worst points (worst_case.py).
2. Round some of the points that fail in floating point to fractions, and recompute them exactly (exact.py).
3. If one still fails, simplify it (simplification.py).

The first row that fits gives the verdict.

    no random instance meets the hypotheses                                    not_applicable
    a failure is confirmed in exact arithmetic                                 violated
    a failure beyond rounding can be neither confirmed nor cleared             inconclusive
    a side is not finite somewhere, or too few instances meet the hypotheses   inconclusive
    otherwise                                                                  holds
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..verification.claims import Finding
from ..wording import number
from . import counterexamples, exact, explanation, worst_case
from .inequality import Inequality
from .regions import Ingredients, Region, regions_of
from .simplification import simplest_counterexample
from .worst_case import ScoredPoints

# Exact arithmetic is slow, so candidates are recomputed only in this many of the smallest regions that have any,
# and in the region with the worst one.
SMALLEST_REGIONS = 3
# In a region, so many of the first candidates and so many of the worst are recomputed. The first are random draws,
# which tend to be plainer than the optimiser's extremes.
FIRST_CANDIDATES = 10
WORST_CANDIDATES = 2
# A candidate is rounded to each of these numbers of digits, and the first rounding that still fails is kept.
DIGITS = (1, 2, 4, 9)


@dataclass(frozen=True)
class Audited:
    """A verdict, with the contents of the counterexample's file if it is `violated`."""

    finding: Finding
    counterexample: dict[str, Any] | None = None


def with_summary(finding: Finding, instances: int) -> Finding:
    """The finding with the numbers that every audit reports. Those that it lacks are left empty."""
    defaults = {"instances": instances, "tightness": None, "typical_tightness": None, "instance": ""}
    return replace(finding, numbers={**defaults, **finding.numbers})


def audit_inequality(claim: Inequality, instances: int, rng: np.random.Generator) -> Audited:
    """Search for a counterexample, from at least `instances` random instances that meet the hypotheses."""
    regions = regions_of(claim)
    sampled = worst_case.sample(regions, instances, rng)
    admitted = sum(map(len, sampled))
    if not admitted:
        finding = Finding(claim, "not_applicable", "empirical", "no random instance meets the hypotheses")
        return Audited(with_summary(finding, admitted))

    regions, sampled = worst_case.rescale(regions, sampled)
    searched = worst_case.optimise(regions, sampled, instances, rng)
    outcome = _check_failures(regions, searched, rng)
    if outcome is None:
        outcome = Audited(_verdict_without_failure(claim, regions, sampled, searched, instances))
    return replace(outcome, finding=with_summary(outcome.finding, admitted))


def replay_inequality(claim: Inequality, stored: Mapping[str, Any]) -> Finding:
    """Judge the instance in a counterexample's file, and explain how to check the verdict."""
    return exact.judge_file(claim, stored, explained=True)


def _check_failures(
    regions: Sequence[Region], searched: Sequence[ScoredPoints], rng: np.random.Generator
) -> Audited | None:
    """The verdict that the failures in floating point lead to; None if they give no reason to doubt the claim."""
    outcome = _confirm(regions, [scored.failing() for scored in searched], rng)
    if outcome is not None:
        return outcome

    small_failures = [
        worst_case.small_failures(region, scored, rng)
        for region, scored in zip(regions, searched, strict=True)
    ]
    outcome = _confirm(regions, small_failures, rng)
    # Small failures may all be rounding, so one that cannot be recomputed raises no doubt.
    if outcome is not None and outcome.counterexample:
        return outcome
    return None


def _confirm(
    regions: Sequence[Region], candidates: Sequence[ScoredPoints], rng: np.random.Generator
) -> Audited | None:
    """Recompute some of each region's candidates exactly.

    The outcome is `violated` if one is confirmed, and `inconclusive` if one can be neither confirmed nor cleared.
    It is None if there is no candidate, or if all that were recomputed turn out to be rounding.
    """
    doubt = None
    for index in _regions_to_recompute(candidates):
        region = regions[index]
        for digits, ingredients, finding in _recompute(region, candidates[index]):
            if finding.verdict == "violated":
                stored = simplest_counterexample(regions, region, ingredients, rng)
                # The verdict is that on the very file that is saved, so a replay cannot disagree.
                return Audited(replay_inequality(region.claim, stored), stored)
            # Only the finest rounding is near enough to the candidate to clear it.
            if digits == DIGITS[-1] and finding.verdict != "holds":
                note = f"fails in floating point, but is unconfirmed: {finding.note}"
                doubt = Audited(Finding(region.claim, "inconclusive", "empirical", note))
    return doubt


def _regions_to_recompute(candidates: Sequence[ScoredPoints]) -> list[int]:
    """The indices of the smallest regions that have candidates, and then of the region with the worst one."""
    with_candidates = [index for index, scored in enumerate(candidates) if len(scored)]
    if not with_candidates:
        return []
    chosen = with_candidates[:SMALLEST_REGIONS]
    worst = min(with_candidates, key=lambda index: candidates[index].objective.min())
    if worst not in chosen:
        chosen.append(worst)
    return chosen


class _Recomputed(NamedTuple):
    """A candidate's ingredients, rounded to so many digits, and the exact verdict on them."""

    digits: int
    ingredients: Ingredients
    finding: Finding


def _recompute(region: Region, candidates: ScoredPoints) -> Iterator[_Recomputed]:
    """The exact verdicts on some candidates of a region, rounded to more and more digits."""
    first = candidates.points[:FIRST_CANDIDATES]
    worst = candidates.worst(WORST_CANDIDATES).points
    points = np.unique(np.vstack([first, worst]), axis=0)
    for digits in DIGITS:
        for point in points:
            ingredients = region.rounded_ingredients(point, digits)
            try:
                stored = counterexamples.write(region.claim, region.build_in_fractions(ingredients))
            except ZeroDivisionError:  # rounding has made the atoms' coordinates dependent
                continue
            yield _Recomputed(digits, ingredients, exact.judge_file(region.claim, stored))


def _verdict_without_failure(
    claim: Inequality,
    regions: Sequence[Region],
    sampled: Sequence[ScoredPoints],
    searched: Sequence[ScoredPoints],
    instances: int,
) -> Finding:
    """The claim holds, unless too little was checked. `searched` is `sampled` with the optimiser's points added."""
    admitted = sum(map(len, sampled))
    undefined = sum(int(np.isnan(scored.margin).sum()) for scored in sampled)
    if undefined:
        note = (
            f"a side is not finite on {undefined:,} of {admitted:,} instances; exclude them by a hypothesis"
        )
        return Finding(claim, "inconclusive", "empirical", note)
    if admitted < instances:
        note = f"only {admitted:,} random instances meet the hypotheses; narrow the ranges of the parameters"
        return Finding(claim, "inconclusive", "empirical", note)

    # The finding shows the hypotheses on the instance whose sides come closest. A region with no points is passed over.
    index = max(range(len(regions)), key=lambda index: searched[index].ratio.max(initial=-1))
    ratios = searched[index].ratio
    closest = regions[index].at(searched[index].points[[ratios.argmax()]])
    hypotheses = explanation.with_float_sides(claim.assumptions(closest))
    holds = partial(Finding, claim, "holds", "empirical", hypotheses=hypotheses)

    failures = sum(len(scored.failing()) for scored in searched)
    if failures:
        return holds(f"{failures:,} instances fail in floating point, but those recomputed exactly do not")
    if claim.relation == "==":
        return holds(f"equal up to rounding on {admitted:,} instances")
    tightness = float(ratios.max())
    if tightness == 0:
        # The sides never have one sign, so they have no ratio.
        return holds(f"no failure in {admitted:,} instances")
    numbers = {
        "tightness": tightness,
        "typical_tightness": _median_ratio(sampled),
        "instance": explanation.describe(closest),
    }
    note = f"no failure in {admitted:,} instances; the sides come within a ratio of {number(tightness)}"
    return holds(note, slack=1 / tightness, numbers=numbers)


def _median_ratio(sampled: Sequence[ScoredPoints]) -> float | None:
    """The median ratio of the sides, over the random instances on which they have one."""
    ratios = np.concatenate([scored.ratio[scored.ratio > 0] for scored in sampled])
    return float(np.median(ratios)) if len(ratios) else None
