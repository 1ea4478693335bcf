"""The built-in claims about whole runs, by the question that they answer. To add one, add it here."""

from ..verification.claims import RunClaim
from . import theorem1, theorem1_sharp, theorem2, theorem2_sharp

# How fast does the error fall under a constant step, and under a decaying one?
CONSTANT_STEP: tuple[RunClaim, ...] = (
    theorem1.THEOREM1,
    theorem1.PROPOSITION1,
    theorem1_sharp.THEOREM1_SHARP,
    theorem1_sharp.PROPOSITION1_SHARP,
)
DECAYING_STEP: tuple[RunClaim, ...] = (
    theorem2.THEOREM2,
    theorem2.PROPOSITION4,
    theorem2_sharp.THEOREM2_SHARP,
    theorem2_sharp.PROPOSITION4_SHARP,
)
# How does the chance of leaving the basin depend on the step size, and on t₀?
ESCAPE_BY_STEP: tuple[RunClaim, ...] = (
    theorem1.PROPOSITION1,
    theorem1_sharp.PROPOSITION1_SHARP,
)
ESCAPE_BY_T0: tuple[RunClaim, ...] = (
    theorem2.PROPOSITION4,
    theorem2_sharp.PROPOSITION4_SHARP,
    theorem2_sharp.PROPOSITION4_SHARP_TAIL,
)

BUILT_IN = {claim.id: claim for claim in (*CONSTANT_STEP, *DECAYING_STEP, *ESCAPE_BY_STEP, *ESCAPE_BY_T0)}
