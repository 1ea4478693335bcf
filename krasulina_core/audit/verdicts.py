"""From the search to a verdict on an inequality."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ..verification.claims import Finding
from . import counterexamples, exact, search
from .inequality import Inequality
from .margins import Batch
from .shrinking import shrink
from .space import Ingredients, Region, regions

# A candidate is rounded to each of these numbers of digits, and the first rounding that still fails is kept.
DIGITS = (1, 2, 4, 9)
# Candidates are confirmed in this many of the smallest regions that have any, and in the worst one.
SMALLEST_REGIONS = 3
CANDIDATES = 10


@dataclass(frozen=True)
class Audited:
    """A verdict, with the counterexample behind it if it is `violated`."""

    finding: Finding
    counterexample: dict[str, Any] | None = None


def with_summary(finding: Finding, instances: int) -> Finding:
    """The finding with the numbers that every audit reports."""
    defaults = {"instances": instances, "tightness": None, "typical_tightness": None, "instance": ""}
    return replace(finding, numbers={**defaults, **finding.numbers})


def audit_inequality(claim: Inequality, instances: int, rng: np.random.Generator) -> Audited:
    places = regions(claim)
    sampled = search.sample(places, instances, rng)
    count = sum(map(len, sampled))
    if not count:
        finding = Finding(claim, "not_applicable", "empirical", "no random instance meets the hypotheses")
        return Audited(with_summary(finding, count))
    places, sampled = search.rescaled(places, sampled)
    refined = search.refine(places, sampled, instances, rng)
    outcome = _settle(places, [batch[batch.objective < 0] for batch in refined], rng)
    if outcome is None:
        slight = [search.small_failures(*pair, rng) for pair in zip(places, refined, strict=True)]
        outcome = _settle(places, slight, rng)
        # These may all be rounding, so one that cannot be recomputed raises no doubt.
        if outcome is None or not outcome.counterexample:
            outcome = Audited(_survived(places, sampled, refined, instances))
    return replace(outcome, finding=with_summary(outcome.finding, count))


def _recompute(region: Region, candidates: Batch) -> Iterator[tuple[int, Ingredients, Finding]]:
    """The exact verdicts on some candidates, rounded to more and more digits."""
    # The first are random draws, which tend to be plainer than the optimiser's extremes.
    points = np.unique(np.vstack([candidates.points[:CANDIDATES], candidates.worst(2).points]), axis=0)
    for digits in DIGITS:
        for ingredients in (region.near(point, digits) for point in points):
            try:
                stored = counterexamples.write(region.claim, region.rational(ingredients))
            except ZeroDivisionError:  # rounding has made the atoms' coordinates dependent
                continue
            yield digits, ingredients, exact.judge_file(region.claim, stored)


def _settle(
    places: Sequence[Region], candidates: Sequence[Batch], rng: np.random.Generator
) -> Audited | None:
    """A confirmed counterexample, or a doubt; None if there is no candidate, or each tried was rounding."""
    suspects = [index for index, batch in enumerate(candidates) if len(batch)]
    worst = sorted(suspects, key=lambda index: candidates[index].objective.min())[:1]
    doubt = None
    for index in dict.fromkeys(suspects[:SMALLEST_REGIONS] + worst):
        for digits, ingredients, finding in _recompute(places[index], candidates[index]):
            if finding.verdict == "violated":
                # The verdict is that on the very file that is saved, so a replay cannot disagree.
                stored = shrink(places, places[index], ingredients, rng)
                return Audited(exact.judge_file(places[index].claim, stored, explained=True), stored)
            if finding.verdict != "holds" and digits == DIGITS[-1]:
                note = f"fails in floating point, but is unconfirmed: {finding.note}"
                doubt = Audited(Finding(finding.claim, "inconclusive", "empirical", note))
    return doubt


def _survived(
    places: Sequence[Region], sampled: Sequence[Batch], refined: Sequence[Batch], instances: int
) -> Finding:
    claim, count = places[0].claim, sum(map(len, sampled))
    undefined = sum(int(np.isnan(batch.margin).sum()) for batch in sampled)
    if undefined:
        note = f"a side is not finite on {undefined:,} of {count:,} instances; exclude them by a hypothesis"
        return Finding(claim, "inconclusive", "empirical", note)
    if count < instances:
        note = f"only {count:,} random instances meet the hypotheses; narrow the ranges of the parameters"
        return Finding(claim, "inconclusive", "empirical", note)

    region, batch = max(zip(places, refined, strict=True), key=lambda pair: pair[1].ratio.max(initial=-1))
    closest = region.at(batch.points[[batch.ratio.argmax()]])
    holds = partial(
        Finding, claim, "holds", "empirical", hypotheses=exact.readable(claim.assumptions(closest))
    )
    if candidates := sum(int((each.objective < 0).sum()) for each in refined):
        return holds(f"{candidates:,} instances fail in floating point, but those recomputed exactly do not")
    if claim.relation == "==":
        return holds(f"equal up to rounding on {count:,} instances")
    tightness = float(batch.ratio.max())
    if not tightness:
        return holds(f"no failure in {count:,} instances")
    ratios = np.concatenate([each.ratio[each.ratio > 0] for each in sampled])
    numbers = {
        "tightness": tightness,
        "typical_tightness": float(np.median(ratios)) if len(ratios) else None,
        "instance": exact.describe(closest),
    }
    note = f"no failure in {count:,} instances; the sides come within a ratio of {tightness:.3g}"
    return holds(note, slack=1 / tightness, numbers=numbers)
