"""Whose a claim is: the paper's, this project's or the user's."""

import math
from collections.abc import Iterable

from ..store.summary import ClaimRecord

# The paper's main results, by id: a short name, and what it says.
MAIN_RESULTS = {
    "theorem1": ("Theorem 1", "on rank-k data the error falls exponentially"),
    "theorem2": ("Theorem 2", "on full-rank data the error falls as 1/t"),
    "proposition1": ("Proposition 1", "with a constant step a good start is seldom lost"),
    "proposition4": ("Proposition 4", "with a decaying step a good start is seldom lost"),
}


def tightest(claims: Iterable[ClaimRecord]) -> ClaimRecord | None:
    """Of this project's bounds on a mean that apply, the one that ends closest to it."""
    own = [each for each in claims if each.shape == "mean" and each.numbers and each.origin == "project"]
    return min(own, key=lambda each: each.numbers.get("last_ratio") or math.inf, default=None)
