"""A verdict, with all that stands behind it."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from ..theory.claims import Claim, Hypothesis

Verdict = Literal["holds", "violated", "inconclusive", "vacuous", "not_applicable"]
Evidence = Literal["exact", "certified", "empirical"]


@dataclass(frozen=True)
class Finding:
    """The outcome for one claim on one case.

    `note` gives the reason in a sentence. `slack` is how many times larger the bound is than what it bounds,
    where the two come closest: 1 is tight, and under 1 is past the bound.
    """

    claim: Claim
    verdict: Verdict
    evidence: Evidence
    note: str
    hypotheses: Sequence[Hypothesis] = ()
    slack: float | None = None
    numbers: Mapping[str, Any] = field(default_factory=dict)

    def record(self, case: str) -> dict[str, Any]:
        """The entry of `claims` in summary.json."""
        return {
            "id": self.claim.id,
            "case": case,
            "verdict": self.verdict,
            "evidence": self.evidence,
            "note": self.note,
            "slack": self.slack,
            "hypotheses": [{**asdict(each), "met": each.met} for each in self.hypotheses],
            "numbers": dict(self.numbers),
            "title": self.claim.title or self.claim.id,
            "source": self.claim.source,
            "statement": self.claim.statement,
            "erratum": self.claim.erratum,
        }


def not_applicable(claim: Claim, hypotheses: Sequence[Hypothesis]) -> Finding | None:
    """The finding for a claim with an unmet hypothesis; None if it may be judged."""
    unmet = [each.describe() for each in hypotheses if not each.met]
    if not unmet:
        return None
    return Finding(claim, "not_applicable", "exact", "needs " + "; ".join(unmet), hypotheses)
