"""From the search to a verdict on an inequality."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ..arrays import Floats
from ..verification.claims import Finding
from . import counterexamples, exact, search
from .inequality import Inequality
from .margins import Batch
from .space import Region, regions

# Short numbers are tried first, since they make a counterexample that a reader can check.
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
    refined = search.refine(places, sampled, instances, rng)
    outcome = _settle_candidates(places, refined) or Audited(_survived(places, sampled, refined, instances))
    return replace(outcome, finding=with_summary(outcome.finding, count))


def _files_near(region: Region, points: Floats, digits: int) -> list[dict[str, Any]]:
    """The counterexample files that these points round to, shortest first."""
    files = []
    for point in points:
        # Rounding may make the atoms' coordinates dependent.
        with suppress(ZeroDivisionError):
            files.append(counterexamples.write(region.claim, region.rational_near(point, digits)))
    return sorted(files, key=lambda stored: len(str(stored)))


def _confirm(region: Region, batch: Batch) -> list[Audited]:
    """The first counterexample; or else the outcomes at the most digits.

    It judges the very file that would be saved, so that a replay cannot disagree.
    """
    candidates = batch[batch.objective < 0]
    # The first are random draws, which tend to be plainer than the optimiser's extremes.
    points = np.unique(np.vstack([candidates.points[:CANDIDATES], candidates.worst(2).points]), axis=0)
    for digits in DIGITS:
        outcomes = []
        for stored in _files_near(region, points, digits):
            outcomes.append(
                Audited(exact.judge(region.claim, counterexamples.read(region.claim, stored)), stored)
            )
            if outcomes[-1].finding.verdict == "violated":
                return outcomes[-1:]
    return outcomes


def _settle_candidates(places: Sequence[Region], batches: Sequence[Batch]) -> Audited | None:
    """A confirmed counterexample, or a doubt; None if there is no candidate, or each tried was rounding."""
    suspects = [index for index, batch in enumerate(batches) if (batch.objective < 0).any()]
    worst = sorted(suspects, key=lambda index: batches[index].objective.min())[:1]
    doubt = None
    for index in dict.fromkeys(suspects[:SMALLEST_REGIONS] + worst):
        for outcome in _confirm(places[index], batches[index]):
            finding = outcome.finding
            if finding.verdict == "violated":
                return outcome
            if finding.verdict != "holds":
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
