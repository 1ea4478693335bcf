"""The built-in statements, and the two things to do with one: audit it, or replay a counterexample."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError
from ..simulation.streams import Streams
from ..verification.claims import Claim, Finding
from . import counterexamples, full_rank, identities, low_rank, own_results, wishart
from .inequality import Inequality
from .procedure import Audited, audit_inequality, replay_inequality

__all__ = ["CLAIMS", "Audited", "audit", "replay"]

# In the order in which an audit reports them.
CLAIMS: tuple[Claim, ...] = (
    low_rank.LEMMA1,
    low_rank.PROPOSITION2_V1,
    low_rank.PROPOSITION2_V2,
    low_rank.LEMMA2,
    low_rank.LEMMA3,
    low_rank.EQ_B3,
    low_rank.PROPOSITION1_LAST_STEP,
    low_rank.EQ_C5,
    low_rank.EQ_C6,
    low_rank.PROPOSITION2_V2_PRINTED_Z,
    low_rank.Z_BOUND,
    low_rank.LEMMA3_LAST_STEP,
    identities.PROPOSITION3,
    wishart.LEMMA4_WISHART_STEP,
    identities.ROW_SAMPLING,
    full_rank.PROPOSITION4_T0_STEP,
    full_rank.LEMMA5,
    full_rank.PROPOSITION5_V1,
    full_rank.PROPOSITION5_V2,
    full_rank.PROPOSITION5_V2_REPAIRED,
    full_rank.LEMMA6,
    identities.LEMMA7,
    full_rank.LEMMA8,
    own_results.MONOTONE,
    own_results.THEOREM1_SHARP_ENUMERATED,
    own_results.KACZMARZ_STEP,
    own_results.TANGENT_CONTRACTION,
    own_results.DRIFT_BY_ANGLES,
    own_results.NOISE_BY_ANGLES,
    own_results.EXPONENTIAL_MOMENT,
    own_results.NOISE_NEAR_SOLUTION,
    own_results.ODDS_RECURSION,
)


class Auditor(NamedTuple):
    """How one kind of statement is judged: `audit(claim, instances, rng)` and `replay(claim, stored)`."""

    audit: Callable[[Any, int, np.random.Generator], Audited]
    replay: Callable[[Any, Mapping[str, Any]], Finding]


# A new kind of statement needs a row here. These are not methods of the claims, since declaring an inequality
# would then import the whole search.
AUDITORS: dict[type[Claim], Auditor] = {
    Inequality: Auditor(audit=audit_inequality, replay=replay_inequality),
    wishart.WishartTail: Auditor(audit=wishart.audit_tail, replay=wishart.replay_tail),
}


def _auditor_of(claim: Claim) -> Auditor:
    """The row of `AUDITORS` for the claim's class, or else for its nearest base class."""
    for kind in type(claim).__mro__:
        if kind in AUDITORS:
            return AUDITORS[kind]
    raise InputError(f"claim {claim.id} is a {type(claim).__name__}; the audit takes a StepInequality")


def audit(claim: Claim, *, seed: int, instances: int = 10_000) -> Audited:
    """Search for a counterexample, from at least `instances` random instances that meet the hypotheses.

    The draws are keyed by the seed and the claim's id, so the result does not depend on what else is audited.
    """
    if instances < 1:
        raise InputError(f"instances must be at least 1, not {instances}")
    auditor = _auditor_of(claim)
    rng = Streams(seed).child("audit").generator(claim.id)
    audited = auditor.audit(claim, instances, rng)
    if claim.erratum and audited.finding.verdict == "holds":
        # A statement that is known to be false must not hold, but only a counterexample makes it `violated`.
        note = "marked as false, but this search found no counterexample; try more instances"
        return Audited(replace(audited.finding, verdict="inconclusive", note=note))
    return audited


def replay(counterexample: dict[str, Any], claims: Collection[Claim] = CLAIMS) -> Finding:
    """Judge a stored instance afresh, hypotheses included. Its file names one of the `claims`."""
    claim = counterexamples.claim_named(counterexample, claims)
    return _auditor_of(claim).replay(claim, counterexample)
