"""Whose a claim is: the paper's, this project's or the user's."""

from functools import cache
from typing import Literal

from krasulina_core.theory.registry import BUILT_IN

Origin = Literal["paper", "project", "user"]
PROJECT = "this project"


def origin_of(claim_id: str, source: str) -> Origin:
    """Both id and source must be a built-in claim's, since a user's claim may share either one."""
    known = BUILT_IN.get(claim_id)
    if not (known and known.source == source) and (claim_id, source) not in _lemmas():
        return "user"
    return "project" if source == PROJECT else "paper"


@cache
def _lemmas() -> set[tuple[str, str]]:
    from krasulina_core.audit.catalogue import CLAIMS
    from krasulina_core.theory.lemma4 import LEMMA4, LEMMA4_SHARP

    return {(claim.id, claim.source) for claim in (*CLAIMS, LEMMA4, LEMMA4_SHARP)}
