"""Which definitions of Statements.v belong to which claim of the suite. A new statement needs a row here."""

from dataclasses import dataclass, replace

from krasulina_core.theory.registry import BUILT_IN
from krasulina_core.verification.means import MeanBound
from krasulina_core.verification.probabilities import EscapeBound
from krasulina_core.verification.run_claims import RunClaim

from .coq import Goal
from .symbols import FULL_RANK, RANK_K, Symbols


@dataclass(frozen=True)
class ProvedClaim:
    """A statement of Statements.v, which has the same name as a built-in claim."""

    name: str
    hypotheses: str  # in Coq
    bound: str  # in Coq, with blanks for the step t, and for T⁰, σ² and ε
    example: Symbols  # values that meet the hypotheses
    # What else the statement asks for, in Coq: something of the run r, or of ε.
    proviso: str = "True"

    @property
    def claim(self) -> RunClaim:
        return BUILT_IN[self.name]

    @property
    def has_constant_step(self) -> bool:
        return self.example.eta is not None

    def meaning(self) -> Goal:
        """The statement says that these hypotheses imply this bound, on the quantity that the suite measures."""
        schedule = "constant_step" if self.has_constant_step else "decaying_step"
        bound = self.bound.format(
            t="t",
            T0="(squared_tangents (top (data r)) (W r nil))",
            sigma2="(sigma2 (data r))",
            epsilon="epsilon",
        )
        conclusion = f"{_quantity(self.claim)} r t <= {bound}"
        text = f"""
            Goal forall (values : symbols) (r : run {schedule}) (t : nat) (epsilon : R),
              {self.name} -> {self.hypotheses} -> {self.proviso} -> {conclusion}.
            Proof. use_statement. Qed.
        """
        return Goal(text, failure=f"{self.name} does not say that {self.hypotheses} imply {conclusion}")


def _quantity(claim: RunClaim) -> str:
    """What the claim bounds, by its name in Definitions.v."""
    if isinstance(claim, EscapeBound):
        return "chance_of_escape"
    assert isinstance(claim, MeanBound)
    names = {"E[Δ]": "mean_error", "E[Δ | Gₜ]": "mean_error_given_G"}
    return names.get(claim.quantity, "a_quantity_with_no_definition")


# The paper asks for a far smaller step than the sharp results do.
PAPERS_ETA = replace(RANK_K, eta=2**-16)
PAPERS_T0 = replace(FULL_RANK, c=4, t0=2**38)
# Here the least ε is near 1, and is the one that gives the least bound.
LARGE_EPSILON = Symbols(
    eigenvalues=(17 / 16, 17 / 16, 1 / 16),
    k=2,
    rows=2,
    b=2.5,
    distance=1 / 32,
    tau=1 / 16,
    delta=1 / 8,
    c=1.75,
    t0=12.25,
)

PROVED = (
    ProvedClaim("proposition1", "proposition1_hypotheses", "delta", PAPERS_ETA),
    ProvedClaim("theorem1", "theorem1_hypotheses", "theorem1_bound {t}", PAPERS_ETA),
    ProvedClaim("proposition4", "theorem2_hypotheses", "delta", PAPERS_T0),
    ProvedClaim("theorem2", "theorem2_hypotheses", "theorem2_bound {t}", PAPERS_T0),
    ProvedClaim("proposition1_sharp", "proposition1_sharp_hypotheses", "0", RANK_K),
    ProvedClaim("theorem1_sharp", "theorem1_sharp_hypotheses", "theorem1_sharp_bound {t}", RANK_K),
    ProvedClaim(
        "theorem1_any_start",
        "theorem1_any_start_hypotheses",
        "theorem1_any_start_bound {T0} {t}",
        RANK_K,
        proviso="no_right_angle (top (data r)) (W r nil) = true",
    ),
    ProvedClaim(
        "proposition4_sharp_tail",
        "proposition4_sharp_tail_hypotheses",
        "proposition4_sharp_tail_bound",
        FULL_RANK,
    ),
    ProvedClaim("proposition4_sharp", "proposition4_sharp_hypotheses", "delta", FULL_RANK),
    ProvedClaim("theorem2_sharp", "theorem2_sharp_hypotheses", "theorem2_sharp_bound {t}", FULL_RANK),
    ProvedClaim(
        "proposition4_drift_tail",
        "proposition4_drift_tail_hypotheses",
        "proposition4_drift_tail_bound",
        FULL_RANK,
    ),
    ProvedClaim("proposition4_drift", "proposition4_drift_hypotheses", "delta", FULL_RANK),
    ProvedClaim(
        "theorem2_variance",
        "theorem2_variance_hypotheses",
        "theorem2_variance_bound {sigma2} {epsilon} {t}",
        LARGE_EPSILON,
        proviso="theorem2_variance_least_epsilon <= epsilon <= 1",
    ),
)
