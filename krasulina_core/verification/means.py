"""The verdict on a bound on the mean of Δ."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from ..arrays import Floats, Ints
from ..theory.claims import Hypothesis, MeanBound
from .findings import Finding
from .limits import ALPHA, certifies_mean, mean_lower_limit
from .paths import Paths

# Rounding in Δ itself, gathered over a long run: it matters where a bound is attained.
RELATIVE_ROUNDING = 1e-9


def judge_mean(
    claim: MeanBound,
    hypotheses: Sequence[Hypothesis],
    bound: Floats,
    paths: Paths,
    radius: float,
    judge_from: int,
) -> Finding:
    """Judge `bound`, given at each logged time, for a claim whose hypotheses are met.

    `radius` is that of the basin. Times before `judge_from`, or with both the bound and the mean under the
    rounding floor, are left out.
    """
    finding = partial(Finding, claim, hypotheses=hypotheses)
    moments = paths.conditional if claim.conditional else paths.overall
    ceiling = radius if claim.conditional else paths.k
    wanted = paths.t >= judge_from
    if not wanted.any():
        return finding("inconclusive", "empirical", "the run ends before judge_from: use more steps")
    if (bound[wanted] >= ceiling).all():
        return finding(
            "vacuous", "exact", f"the bound never falls under {ceiling:.4g}, which Δ cannot exceed"
        )
    judged = np.flatnonzero(
        wanted & (moments.count > 0) & ((bound > paths.floor) | (moments.mean > paths.floor))
    )
    if not len(judged):
        if moments.count[wanted].all():
            return finding("holds", "empirical", "the mean and the bound are both under the rounding floor")
        return finding(
            "inconclusive", "empirical", "no trial is in the basin at a judged step: use more trials"
        )

    # Not over the judged times alone: which those are depends on the samples.
    alpha = ALPHA / wanted.sum()
    allowed = bound * (1 + RELATIVE_ROUNDING) + paths.floor
    with np.errstate(divide="ignore", over="ignore"):
        ratios = bound[judged] / moments.mean[judged]
    certified = [certifies_mean(moments.mean[i], moments.count[i], ceiling, bound[i], alpha) for i in judged]
    informative = judged[np.array(certified) & (bound[judged] < ceiling)]
    numbers = {
        "least_ratio": float(ratios.min()),
        "least_ratio_at": int(paths.t[judged[ratios.argmin()]]),
        "last_ratio": float(ratios[-1]),
        "judged_from": int(paths.t[judged[0]]),
        "judged_until": int(paths.t[judged[-1]]),
        "certified_until": int(paths.t[informative[-1]]) if len(informative) else None,
    }
    finding = partial(finding, slack=float(ratios.min()), numbers=numbers)

    for i in judged:
        values = paths.counted[paths.in_basin[:, i], i] if claim.conditional else paths.counted[:, i]
        if (limit := mean_lower_limit(values, alpha)) > allowed[i]:
            note = f"at t = {paths.t[i]:,} the mean is at least {limit:.3g}, and the bound is {bound[i]:.3g}"
            return finding("violated", "certified", note)
    # Not mean − 3·error: that is negative when one trial carries the mean, and would excuse any excess.
    over = judged[moments.band[0][judged] > allowed[judged]]
    if len(over):
        note = f"the mean is over the bound at t = {paths.t[over[0]]:,}, but not by a finite-sample limit"
        return finding("inconclusive", "empirical", f"{note}: try trials={4 * paths.trials}")
    if moments.count[-1] == 0:
        return finding("inconclusive", "empirical", "no trial is left in the basin: use more trials")
    return finding(
        "holds", "certified" if all(certified) else "empirical", _support(ratios, paths.t[informative])
    )


def _support(ratios: Floats, certified_times: Ints) -> str:
    if math.isinf(ratios.min()):
        return "the mean is 0"
    note = f"bound/mean is {ratios.min():.3g} at its least and {ratios[-1]:.3g} at the end"
    if ratios.min() < 1 - RELATIVE_ROUNDING:
        note += " (over the bound, but within three standard errors or rounding)"
    return f"{note}; last certified at t = {certified_times[-1]:,}" if len(certified_times) else note
