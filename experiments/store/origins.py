"""Whose a claim is: the paper's, this project's or a user's.

The question is answered once, when a finding is recorded, and the answer is saved with the run. Reading a run never
asks again, so a later edit to the built-in claims cannot change what an old run says.
"""

from collections.abc import Iterable
from typing import Literal

from krasulina_core.verification.claims import Claim
from krasulina_core.verification.run_claims import RunClaim

Origin = Literal["paper", "project", "user"]
# The `source` of the built-in claims that are not the paper's.
PROJECT = "this project"


def origin_of(claim: Claim) -> Origin:
    """Whose the claim is, going by the present built-in claims."""
    if not (is_built_in_about_runs(claim) or _is_built_in_lemma(claim)):
        return "user"
    return "project" if claim.source == PROJECT else "paper"


def is_built_in_about_runs(claim: Claim) -> bool:
    """Whether the claim is one of the built-in claims about whole runs."""
    from krasulina_core.theory.registry import BUILT_IN, is_built_in

    # A user's changed copy of a built-in claim has its id and its source too.
    if isinstance(claim, RunClaim) and not is_built_in(claim):
        return False
    return _is_among(claim, BUILT_IN.values())


def _is_built_in_lemma(claim: Claim) -> bool:
    """Whether the claim is one of the built-in claims about one step, or about a start."""
    # The audit has a statement with the id and the source of a claim about runs.
    if isinstance(claim, RunClaim):
        return False
    # The audit is slow to import, and most runs do not need it.
    from krasulina_core.audit.catalogue import CLAIMS
    from krasulina_core.theory.lemma4 import LEMMA4, LEMMA4_SHARP

    return _is_among(claim, (*CLAIMS, LEMMA4, LEMMA4_SHARP))


def _is_among(claim: Claim, built_in: Iterable[Claim]) -> bool:
    """Whether a built-in claim has both the id and the source of `claim`. A user's claim may share either one."""
    return any(known.id == claim.id and known.source == claim.source for known in built_in)
