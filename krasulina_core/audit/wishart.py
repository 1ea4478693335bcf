"""The Wishart step in the proof of Lemma 4. It bounds a probability, so it is judged by a binomial limit."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np

from ..arrays import Floats
from ..theory.lemma4 import wishart_failure
from ..verification.claims import Claim, Finding, Hypothesis, not_applicable
from ..verification.probabilities import judge_probability
from . import counterexamples
from .verdicts import Audited, with_summary

SIZES = [(rows, d) for rows in (1, 2, 4, 8, 12) for d in (rows, rows + 1, 2 * rows + 1)]
SLACKS = [Fraction(quarters, 4) for quarters in range(1, 25)]
LEAST_DRAWS = 1000
PARAMETERS = ("rows", "d", "t", "draws", "seed")
MOST_ENTRIES = 10**7


@dataclass(frozen=True, kw_only=True)
class WishartTail(Claim):
    """P(λ_max(WWᵀ) > d(1 + t)) ≤ failure(d, k′, t), for a k′ × d matrix W of independent N(0, 1) entries."""

    failure: Callable[[int, int, float], float]


LEMMA4_WISHART_STEP = WishartTail(
    id="lemma4_wishart_step",
    title="Proof of Lemma 4: the largest eigenvalue of WWᵀ",
    source="section F",
    statement=r"\mathbb{P}\left(\lambda_{\max}(W W^\top) > d (1 + t)\right) \le \frac{k' + 1}{d t^2}",
    failure=wishart_failure,
    erratum=True,
)


def _excess(rows: int, d: int, draws: int, rng: np.random.Generator) -> Floats:
    """λ_max(WWᵀ)/d − 1, which exceeds t on the bad event."""
    W = rng.standard_normal((draws, rows, d))
    return np.asarray(np.linalg.eigvalsh(W @ W.mT)[:, -1] / d - 1)


def audit_tail(claim: WishartTail, instances: int, rng: np.random.Generator) -> Audited:
    """A first set of draws picks the worst (k′, d, t). Fresh draws judge it, so the choice adds no bias."""
    draws = max(instances, LEAST_DRAWS)
    overshoot = {}
    for rows, d in SIZES:
        excess = _excess(rows, d, draws // len(SIZES), rng)
        for t in SLACKS:
            overshoot[rows, d, t] = np.mean(excess > float(t)) - claim.failure(d, rows, float(t))
    rows, d, t = max(overshoot, key=overshoot.__getitem__)
    values = (rows, d, t, min(draws, MOST_ENTRIES // (rows * d)), rng.integers(1, 2**31))
    stored = counterexamples.header(claim, dict(zip(PARAMETERS, values, strict=True)))
    finding = replay_tail(claim, stored)
    return Audited(with_summary(finding, int(values[3])), stored if finding.verdict == "violated" else None)


def replay_tail(claim: WishartTail, stored: Mapping[str, Any]) -> Finding:
    counterexamples.require_keys("the file", stored, counterexamples.COMMON_KEYS)
    counterexamples.require_keys('"parameters"', stored["parameters"], PARAMETERS)
    rows, d, draws, seed = (
        int(counterexamples.parameter(stored, name, whole=True)) for name in PARAMETERS if name != "t"
    )
    t = counterexamples.parameter(stored, "t", whole=False)
    counterexamples.require(rows * d * draws <= MOST_ENTRIES, f"rows × d × draws is over {MOST_ENTRIES:,}")
    counterexamples.require(1e-6 <= t <= 1e6, '"t" must lie between 1e-6 and 1e6')
    hypotheses = [Hypothesis("k′ ≤ d", rows, "<=", d)]
    if unmet := not_applicable(claim, hypotheses):
        return unmet
    count = int((_excess(rows, d, draws, np.random.default_rng(seed)) > float(t)).sum())
    finding = judge_probability(claim, hypotheses, claim.failure(d, rows, float(t)), count, draws)
    instance = f"k′ = {rows}, d = {d}, t = {float(t):g}"
    return replace(finding, slack=None, numbers={**finding.numbers, "instance": instance})
