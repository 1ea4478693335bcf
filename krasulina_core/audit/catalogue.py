"""The audited statements, and the two things to do with one: audit it, or replay a counterexample."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

from ..errors import InputError
from ..simulation.streams import Streams
from ..verification.claims import Claim, Finding
from . import counterexamples, exact, full_rank, identities, low_rank, sharp, tight, wishart
from .inequality import Inequality
from .verdicts import Audited, audit_inequality

__all__ = ["CLAIMS", "Audited", "audit", "replay"]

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
    sharp.MONOTONE,
    sharp.THEOREM1_SHARP_ENUMERATED,
    *tight.CLAIMS,
)


def _auditable(claim: Claim) -> Inequality | wishart.WishartTail:
    if not isinstance(claim, Inequality | wishart.WishartTail):
        raise InputError(f"claim {claim.id} is a {type(claim).__name__}; the audit takes a StepInequality")
    return claim


def audit(claim: Claim, *, seed: int, instances: int = 10_000) -> Audited:
    """Search for a counterexample, from at least `instances` random instances that meet the hypotheses."""
    if instances < 1:
        raise InputError(f"instances must be at least 1, not {instances}")
    claim, rng = _auditable(claim), Streams(seed).child("audit").generator(claim.id)
    if isinstance(claim, Inequality):
        audited = audit_inequality(claim, instances, rng)
    else:
        audited = wishart.audit_tail(claim, instances, rng)
    if claim.erratum and audited.finding.verdict == "holds":
        # A statement that is known to be false must not hold, but only a counterexample makes it `violated`.
        note = "marked as false, but this search found no counterexample; try more instances"
        return Audited(replace(audited.finding, verdict="inconclusive", note=note))
    return audited


def replay(counterexample: dict[str, Any], claims: Collection[Claim] = CLAIMS) -> Finding:
    """Judge a stored instance afresh, hypotheses included."""
    claim = _auditable(counterexamples.claim_named(counterexample, claims))
    if isinstance(claim, Inequality):
        return exact.judge_file(claim, counterexample, explained=True)
    return wishart.replay_tail(claim, counterexample)
