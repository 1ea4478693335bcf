"""The Wishart step in the proof of Lemma 4, and how it is judged.

It bounds a probability that has no closed form, so it cannot be recomputed exactly as an inequality is. Gaussian
matrices are drawn instead, and a binomial confidence limit gives the verdict. A counterexample's file holds the
sizes and the seed of those draws, so a replay repeats them.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Floats
from ..theory.lemma4 import wishart_failure
from ..verification.claims import Claim, Finding, Hypothesis, not_applicable
from ..verification.probabilities import judge_probability
from . import counterexamples
from .procedure import Audited, with_summary

# The pilot tries these sizes (k′, d) of W, which are square or nearly so, and each of these values of t.
SIZES = [(rows, d) for rows in (1, 2, 4, 8, 12) for d in (rows, rows + 1, 2 * rows + 1)]
SLACKS = [Fraction(quarters, 4) for quarters in range(1, 25)]
LEAST_DRAWS = 1000
# The matrices that give a verdict have at most this many entries in all, which bounds the memory of a replay.
MOST_ENTRIES = 10**7
# The parameters in a counterexample's file.
PARAMETERS = ("rows", "d", "t", "draws", "seed")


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


class _Event(NamedTuple):
    """The event λ_max(WWᵀ) > d(1 + t), for a W with this many rows."""

    rows: int
    d: int
    t: Fraction


def audit_tail(claim: WishartTail, instances: int, rng: np.random.Generator) -> Audited:
    """Judge the bound where a pilot finds it worst. The verdict uses fresh draws, so that choice adds no bias."""
    wanted_draws = max(instances, LEAST_DRAWS)
    rows, d, t = _worst_event(claim, wanted_draws, rng)
    draws = min(wanted_draws, MOST_ENTRIES // (rows * d))
    # Like every parameter of a file, the seed must be positive.
    seed = rng.integers(1, 2**31)
    stored = counterexamples.header(claim, {"rows": rows, "d": d, "t": t, "draws": draws, "seed": seed})
    finding = with_summary(replay_tail(claim, stored), int(draws))
    return Audited(finding, stored if finding.verdict == "violated" else None)


def replay_tail(claim: WishartTail, stored: Mapping[str, Any]) -> Finding:
    """Make the draws that a counterexample's file describes, and judge the bound on them."""
    counterexamples.require_keys("the file", stored, counterexamples.COMMON_KEYS)
    counterexamples.require_keys('"parameters"', stored["parameters"], PARAMETERS)

    def whole_number(name: str) -> int:
        return int(counterexamples.read_parameter(stored, name, whole=True))

    rows = whole_number("rows")
    d = whole_number("d")
    draws = whole_number("draws")
    seed = whole_number("seed")
    exact_t = counterexamples.read_parameter(stored, "t", whole=False)
    counterexamples.require(rows * d * draws <= MOST_ENTRIES, f"rows × d × draws is over {MOST_ENTRIES:,}")
    counterexamples.require(1e-6 <= exact_t <= 1e6, '"t" must lie between 1e-6 and 1e6')
    t = float(exact_t)

    hypotheses = [Hypothesis("k′ ≤ d", rows, "<=", d)]
    unmet = not_applicable(claim, hypotheses)
    if unmet:
        return unmet
    excesses = _draw_excesses(rows, d, draws, np.random.default_rng(seed))
    count = int((excesses > t).sum())
    finding = judge_probability(claim, hypotheses, claim.failure(d, rows, t), count, draws)
    numbers = {**finding.numbers, "instance": f"k′ = {rows}, d = {d}, t = {t:g}"}
    return replace(finding, slack=None, numbers=numbers)


def _worst_event(claim: WishartTail, draws: int, rng: np.random.Generator) -> _Event:
    """The pilot: the event whose frequency is furthest above its bound, from about `draws` matrices in all."""
    events = []
    overshoots = []
    for rows, d in SIZES:
        excesses = _draw_excesses(rows, d, draws // len(SIZES), rng)
        for t in SLACKS:
            frequency = np.mean(excesses > float(t))
            events.append(_Event(rows, d, t))
            overshoots.append(frequency - claim.failure(d, rows, float(t)))
    return events[np.argmax(overshoots)]


def _draw_excesses(rows: int, d: int, draws: int, rng: np.random.Generator) -> Floats:
    """λ_max(WWᵀ)/d − 1 for each of `draws` Gaussian matrices. The bounded event is that this exceeds t."""
    W = rng.standard_normal((draws, rows, d))
    largest = np.linalg.eigvalsh(W @ W.mT)[:, -1]
    return np.asarray(largest / d - 1)
