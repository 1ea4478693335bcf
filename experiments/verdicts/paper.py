"""The paper for a reader who has not seen it: its algorithm, its two theorems, and what each symbol means.

The report's page and the end of a suite both show these. docs/theory.md has the same statements, and
`krasulina_core.theory` computes them.
"""

from typing import NamedTuple


class Line(NamedTuple):
    """Some words and the formula that follows them, as `text` for the terminal and as `latex` for the page."""

    words: str
    text: str = ""
    latex: str = ""


class Definition(NamedTuple):
    """A symbol or a term, and what it means."""

    term: str
    meaning: str


AIM = (
    "Matrix Krasulina estimates the top k principal components of a stream of samples. "
    "It keeps a matrix W, and at step t it uses one new sample x:"
)
ALGORITHM = (
    Line("the part of x along the rows of W", "s = Wx", "s = W x"),
    Line("the part of x that W misses", "r = x − Wᵀs", r"r = x - W^\top s"),
    Line(
        "turn the rows towards that part",
        "W ← orthonormalise(W + ηₜ s rᵀ)",
        r"W \leftarrow \text{orthonormalise}(W + \eta_t \, s \, r^\top)",
    ),
)
ASSEMBLED = (
    "The theorems were assembled from the appendix of Tang (NeurIPS 2019), since its main text was not at hand. "
    "So their wording may differ from the paper's."
)

# Every run uses these.
PROBLEM_SYMBOLS = (
    Definition("x, d", "a sample and its dimension; samples are independent, with one law and mean 0"),
    Definition("Σ, λ₁, λₖ", "the covariance of x, and its largest and k-th largest eigenvalues"),
    Definition(
        "W, k, k′",
        "the estimate of the top k eigenvectors of Σ; it has k′ orthonormal rows, and k′ is k unless a run adds rows",
    ),
    Definition("t, ηₜ", "the number of a step, and its size"),
    Definition(
        "Δᵗ, Δ⁰",
        "the error after t steps, and at the start: the sum of sin² over the k angles between the true subspace "
        "and the rows of W",
    ),
)
# Both theorems use these.
BASIN_SYMBOLS = (
    Definition("b, F", "a bound on ‖x‖² for every sample, and the Frobenius norm of Σ"),
    Definition("τ", "a number in (0, 1); W is in the basin while its error is at most 1 − τ"),
    Definition("Gₜ, Gₜᶜ", "the event that W stays in the basin up to step t; and its opposite, an escape"),
    Definition("δ, L", "the chance of an escape that is allowed, and L = ln(1/δ)"),
)
# The titles of these claims use the term.
ON_OVERLAP = ("lemma4", "lemma4_sharp")
OVERLAP = Definition("overlap", "k − Δ⁰: how much of the true subspace a random (Gaussian) start already has")


class Theorem(NamedTuple):
    """A theorem of the paper, with the proposition that keeps its iterates in the basin."""

    # The id of its claim, which is also the name of the experiment that tests it.
    id: str
    hypotheses: tuple[Line, ...]
    # What the theorem and the proposition conclude, by the id of the claim.
    conclusions: dict[str, tuple[Line, ...]]
    # The ids of this project's bounds for the same kind of step.
    own_bounds: tuple[str, ...]
    # Examples of what those bounds allow and the theorem does not.
    leaves_out: str


NO_ESCAPE = ("P(Gₜᶜ) ≤ δ", r"\mathbb{P}(G_t^c) \le \delta")

THEOREM1 = Theorem(
    id="theorem1",
    hypotheses=(
        Line(
            "Suppose that Σ has rank k, that Δ⁰ ≤ (1 − τ)/2, and that every step has one size η, with",
            "η ≤ min{ (√2 − 1)/b,  2λₖτ/(16L(b + F)²/(1 − τ) + b(k + 1)λ₁),  λₖτ/(λ₁b(k + 3)) }",
            r"\eta \le \min \Bigg\{ \frac{\sqrt{2} - 1}{b},"
            r" \quad \frac{2 \lambda_k \tau}{16 L (b + F)^2 / (1 - \tau) + b (k + 1) \lambda_1},"
            r" \quad \frac{\lambda_k \tau}{\lambda_1 b (k + 3)} \Bigg\}",
        ),
    ),
    conclusions={
        "theorem1": (
            Line(
                "Theorem 1 bounds the mean error of the trials that stay in the basin:",
                "E[Δᵗ | Gₜ] ≤ exp(−tητλₖ)/(1 − δ)",
                r"\mathbb{E}[\Delta^t \mid G_t] \le \frac{\exp(-t \eta \tau \lambda_k)}{1 - \delta}",
            ),
        ),
        "proposition1": (Line("Proposition 1 needs only the first two limits on η, and says:", *NO_ESCAPE),),
    },
    own_bounds=("theorem1_sharp", "proposition1_sharp", "theorem1_any_start", "theorem1_gaussian_start"),
    leaves_out="a larger step or a worse start",
)

THEOREM2 = Theorem(
    id="theorem2",
    hypotheses=(
        Line(
            "Suppose that gap = λₖ − λₖ₊₁ is positive, that δ ≤ 1/e, and that 0 < Δ⁰ ≤ (1 − τ)/2. "
            "Let the step size be ηₜ = c/(t + t₀), where the constants c and t₀ satisfy",
            "c ≥ 1/(gap·τ),  t₀ ≥ max{ 64Bc²L/(Δ⁰)², 1 }",
            r"c \ge \frac{1}{\mathrm{gap} \cdot \tau},"
            r" \quad t_0 \ge \max \left\{ \frac{64 B c^2 L}{(\Delta^0)^2}, 1 \right\}",
        ),
        Line(
            "Here B stands for the worst-case noise of a step:",
            "B = max{ 8(b + F)²k,  (kb + 2cb² + c²b³)λ₁(d − k) }",
            r"B = \max \{ 8 (b + F)^2 k, \quad (k b + 2 c b^2 + c^2 b^3) \lambda_1 (d - k) \}",
        ),
    ),
    conclusions={
        "theorem2": (
            Line(
                "With β = 2c·gap·τ and n = t₀ + t + 1, Theorem 2 bounds the mean error of the trials that stay "
                "in the basin:",
                "E[Δᵗ | Gₜ] ≤ [ Δ⁰((t₀ + 1)/n)² + (cB/(gap·τ·n))((t₀ + 2)/(t₀ + 1))^(β + 1) ]/(1 − δ)",
                r"\mathbb{E}[\Delta^t \mid G_t] \le \frac{\Delta^0}{1 - \delta} \left(\frac{t_0 + 1}{n}\right)^2"
                r" \quad + \frac{c B}{(1 - \delta) \cdot \mathrm{gap} \cdot \tau \cdot n}"
                r" \left(\frac{t_0 + 2}{t_0 + 1}\right)^{\beta + 1}",
            ),
        ),
        "proposition4": (Line("Proposition 4 says:", *NO_ESCAPE),),
    },
    own_bounds=(
        "theorem2_sharp",
        "theorem2_variance",
        "proposition4_sharp",
        "proposition4_sharp_tail",
        "proposition4_drift",
        "proposition4_drift_tail",
    ),
    leaves_out="larger steps, as from a smaller t₀",
)

THEOREMS = (THEOREM1, THEOREM2)

# What each of this project's bounds on the mean error gains over the paper's, by the claim's id.
GAINS = {
    "theorem1_sharp": "It allows any step size up to 2/b.",
    "theorem1_any_start": "It needs no good start, and allows any step size up to 2/b.",
    "theorem1_gaussian_start": "From a random start with two extra rows, the steps needed grow only as ln d.",
    "theorem2_sharp": "It has b² in the place of B, and allows a far smaller t₀.",
    "theorem2_variance": "It has the data's own noise in the place of the worst case B, and needs k′ = k.",
}

_DECAYING = "The step size is c/(t + t₀)"
_WITH_GAP = f"{_DECAYING}, and gap = λₖ − λₖ₊₁."
_OVERLAP = "U and P project on the true subspace and on the rows of a Gaussian start, and 0 < ε < 1."
# The further symbols in the saved statement of a built-in claim, by its id.
FURTHER_SYMBOLS = {
    "theorem1_any_start": (
        "The θᵢ are the angles between the start and the true subspace. "
        "κ = min{ 2 − ηb, (2 − ηb + 2w)/(1 + w)² }, where w = ηb·min(1, Δ⁰)."
    ),
    "theorem1_gaussian_start": "κ = min{ 2 − ηb, (2 + ηb)/(1 + ηb)² }.",
    "theorem2": f"{_WITH_GAP} β = 2c·gap·τ, and B = max{{ 8(b + F)²k, (kb + 2cb² + c²b³)λ₁(d − k) }}.",
    "theorem2_sharp": f"{_WITH_GAP} β = 2c·gap·τ.",
    "theorem2_variance": (
        f"{_WITH_GAP} σ² = E‖Ux‖²‖x − Ux‖², where U projects on the true subspace. β′ = 2c·gap, v = b²c²/t₀ and "
        "K = 3/τ² + (1 + ε)²/ε, for the best ε from η₁²b²/(2τ) to 1. π is the lesser of this project's two bounds "
        "on the chance of escape."
    ),
    "proposition4_sharp": f"{_DECAYING}.",
    "proposition4_sharp_tail": f"{_DECAYING}.",
    "proposition4_drift": _WITH_GAP,
    "proposition4_drift_tail": _WITH_GAP,
    "lemma4": f"{_OVERLAP} Here t is any positive number, and no step.",
    "lemma4_sharp": _OVERLAP,
}
