"""All that this package does for the sake of earlier versions: their commands, and the files that they wrote."""

from collections.abc import Iterable
from typing import TypeVar

import numpy as np

from krasulina_core.algorithms.rule import States
from krasulina_core.simulation.problem import Problem
from krasulina_core.verification.claims import Claim

AnyClaim = TypeVar("AnyClaim", bound=Claim)

# The built-in claims that version 0.1.0 lacks. Its commands must keep their exit codes. So a user's claim may
# have one of these ids, and then takes the built-in one's place. And a run that scales the bounds, or judges them
# under another rule, leaves these out.
CLAIMS_ADDED_SINCE_0_1 = frozenset(
    {
        # About whole runs.
        "theorem1_any_start",
        "theorem1_gaussian_start",
        "theorem2_variance",
        "proposition4_drift",
        "proposition4_drift_tail",
        # About one step.
        "kaczmarz_step",
        "tangent_contraction",
        "drift_by_angles",
        "noise_by_angles",
        "exponential_moment",
        "noise_near_solution",
        "odds_recursion",
    }
)


def with_reserved_ids(claims: Iterable[AnyClaim]) -> list[AnyClaim]:
    """Those of the built-in claims whose ids a user's claim may not have."""
    return [claim for claim in claims if claim.id not in CLAIMS_ADDED_SINCE_0_1]


def states_from_checkpoint(problem: Problem, saved: States) -> States:
    """Version 0.1.0 ran most rules in all d columns. Those beyond the span of the data stayed zero, and are dropped."""
    if not problem.rule.stays_in_span:
        return saved
    return tuple(np.ascontiguousarray(part[..., : problem.dim]) if part.ndim == 3 else part for part in saved)
