"""The built-in claims about whole runs, by the question that they answer. To add one, add it here."""

from dataclasses import replace

from ..verification.claims import Changes, Claim
from ..verification.run_claims import RunClaim
from ..verification.setting import ALGORITHM_1
from . import theorem1, theorem1_sharp, theorem2, theorem2_sharp
from .proposition4_drift import PROPOSITION4_DRIFT, PROPOSITION4_DRIFT_TAIL
from .theorem1_any_start import THEOREM1_ANY_START
from .theorem1_gaussian_start import THEOREM1_GAUSSIAN_START
from .theorem2_variance import THEOREM2_VARIANCE

# How fast does the error fall under a constant step?
CONSTANT_STEP: tuple[RunClaim, ...] = (
    theorem1.THEOREM1,
    theorem1.PROPOSITION1,
    theorem1_sharp.THEOREM1_SHARP,
    theorem1_sharp.PROPOSITION1_SHARP,
    THEOREM1_ANY_START,
    THEOREM1_GAUSSIAN_START,
)

# How fast does the error fall under the step c/(t + t₀)?
DECAYING_STEP: tuple[RunClaim, ...] = (
    theorem2.THEOREM2,
    theorem2.PROPOSITION4,
    theorem2_sharp.THEOREM2_SHARP,
    theorem2_sharp.PROPOSITION4_SHARP,
    THEOREM2_VARIANCE,
    PROPOSITION4_DRIFT,
)

# How does the chance of leaving the basin depend on a constant step size?
ESCAPE_BY_STEP: tuple[RunClaim, ...] = (
    theorem1.PROPOSITION1,
    theorem1_sharp.PROPOSITION1_SHARP,
)

# How does the chance of leaving the basin depend on t₀?
ESCAPE_BY_T0: tuple[RunClaim, ...] = (
    theorem2.PROPOSITION4,
    theorem2_sharp.PROPOSITION4_SHARP,
    theorem2_sharp.PROPOSITION4_SHARP_TAIL,
    PROPOSITION4_DRIFT,
    PROPOSITION4_DRIFT_TAIL,
)

BUILT_IN = {claim.id: claim for claim in (*CONSTANT_STEP, *DECAYING_STEP, *ESCAPE_BY_STEP, *ESCAPE_BY_T0)}

# The ids of the claims that are proved by machine. Each is also the name of its statement in proofs/Statements.v.
PROVED = (
    "theorem1",
    "proposition1",
    "theorem1_sharp",
    "proposition1_sharp",
    "theorem1_any_start",
    "theorem2",
    "proposition4",
    "theorem2_sharp",
    "proposition4_sharp",
    "proposition4_sharp_tail",
    "proposition4_drift",
    "proposition4_drift_tail",
    "theorem2_variance",
)


def is_built_in(claim: Claim) -> bool:
    """Whether this is one of the claims above, or a copy of one, such as is made to judge it under any rule."""
    if not isinstance(claim, RunClaim):
        return False
    # A user's claim may have the id of a built-in one, but only a copy shares its function of hypotheses.
    return any(claim.hypotheses is built_in.hypotheses for built_in in BUILT_IN.values())


def proof_of(claim: Claim, algorithm: str, bound_scale: float) -> str | None:
    """The name in proofs/ of the claim, as it is judged under this rule and scale. None if that was not proved.

    `judge_from` plays no part: what is proved for every step is proved for the later ones.
    """
    if claim.id not in PROVED or not isinstance(claim, RunClaim):
        return None
    # The id is not enough, since a user's claim may have it. Under judge_any_algorithm only the rules differ.
    is_as_built_in = replace(claim, algorithms=ALGORITHM_1) == BUILT_IN[claim.id]
    is_scaled = claim.accepted(Changes(scale=bound_scale)).scale != 1
    if is_as_built_in and algorithm in ALGORITHM_1 and not is_scaled:
        return claim.id
    return None
