"""Whose a claim is: the paper's, this project's or the user's."""

import math
from collections.abc import Iterable
from functools import cache
from typing import Literal

from krasulina_core.theory.registry import BUILT_IN

from ..store.summary import ClaimRecord

Origin = Literal["paper", "project", "user"]
PROJECT = "this project"
# The paper's main results, by id: a short name, and what it says.
MAIN_RESULTS = {
    "theorem1": ("Theorem 1", "on rank-k data the error falls exponentially"),
    "theorem2": ("Theorem 2", "on full-rank data the error falls as 1/t"),
    "proposition1": ("Proposition 1", "with a constant step a good start is seldom lost"),
    "proposition4": ("Proposition 4", "with a decaying step a good start is seldom lost"),
}


def origin(claim: ClaimRecord) -> Origin:
    """Both id and source must be a built-in claim's, since a user's claim may share either one."""
    known = BUILT_IN.get(claim.id)
    if not (known and known.source == claim.source) and (claim.id, claim.source) not in _lemmas():
        return "user"
    return "project" if claim.source == PROJECT else "paper"


def tightest(claims: Iterable[ClaimRecord]) -> ClaimRecord | None:
    """Of this project's bounds on a mean that apply, the one that ends closest to it."""
    own = [each for each in claims if each.shape == "mean" and each.numbers and origin(each) == "project"]
    return min(own, key=lambda each: each.numbers.get("last_ratio") or math.inf, default=None)


@cache
def _lemmas() -> set[tuple[str, str]]:
    from krasulina_core.audit.catalogue import CLAIMS
    from krasulina_core.theory.lemma4 import LEMMA4, LEMMA4_SHARP

    return {(claim.id, claim.source) for claim in (*CLAIMS, LEMMA4, LEMMA4_SHARP)}
