"""How a statement is declared for the audit: its two sides, its hypotheses and the ranges of its parameters."""

import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

from ..errors import InputError
from ..verification.claims import Claim, Hypothesis
from ..verification.ranges import Range
from .instances import Instance, Numbers, Step

# The left and the right side of a statement.
Sides = tuple[Numbers, Numbers]

# The audit tests a hypothesis by these. `Hypothesis.met` takes only single floats, and allows for rounding.
RELATIONS = {"<=": operator.le, "<": operator.lt, "==": operator.eq, ">=": operator.ge, ">": operator.gt}


def step_sizes(largest: float = 100) -> Range:
    """The range of the step size η in units of 1/b, where b is the instance's largest ‖x‖².

    Parameters
    ----------
    largest : float, default 100
        The largest ηb that is drawn.

    Returns
    -------
    Range
        It draws ηb up to `largest`, from 1e-4 or from a thousandth of `largest`, whichever is less.

    Examples
    --------
    For a statement that assumes ηb ≤ 2, pass `parameters={"eta": step_sizes(2)}`.

    >>> from krasulina_core import step_sizes
    >>> sizes = step_sizes(2)
    >>> sizes.low, sizes.high
    (0.0001, 2)
    """
    smallest = min(1e-4, largest / 1000)
    return Range(smallest, largest, unit=lambda step: 1 / step.b)


class Term(NamedTuple):
    """A formula as a reader sees it, and its value on each instance."""

    formula: str
    value: Numbers


@dataclass(frozen=True)
class Printed:
    """A statement in the form in which its source prints it, for explaining a counterexample.

    `terms` are parts of the two sides whose values help a reader to check them.
    """

    left: Term
    relation: Literal["≤", "≥", "="]
    right: Term
    terms: Sequence[Term] = ()


@dataclass(frozen=True, kw_only=True)
class Inequality(Claim):
    """A statement about named positive numbers: `left relation right` in every entry of its `sides`.

    Its functions receive an `Instance`, which holds only the `parameters`. `StepInequality` describes the fields.
    """

    sides: Callable[[Any], Sides]
    relation: Literal["<=", "=="] = "<="
    hypotheses: Callable[[Any], Sequence[Hypothesis]] = lambda instance: ()
    parameters: Mapping[str, Range]
    printed: Callable[[Any], Printed] | None = None

    def assumptions(self, instance: Any) -> list[Hypothesis]:
        """All that an instance must meet for the statement to apply."""
        return list(self.hypotheses(instance))


@dataclass(frozen=True, kw_only=True)
class StepInequality(Inequality):
    """A statement about one step of Algorithm 1, for any law with finite support, any iterate W and any η.

    The audit searches for a counterexample in floating point, and confirms it by running the same functions in
    exact arithmetic. To audit a statement, put `_target_: your_file.your_claim` in `claim/NAME.yaml` of a config
    folder, and run `krasulina --config-dir FOLDER experiment=audit claim=NAME`.

    Parameters
    ----------
    id : str
        The statement's name in tables and in the names of files.
    sides : callable
        `sides(step)` returns (left, right). Each is a number, or an array of shape (n, anything) for a batch of
        n instances. The statement is about every entry, so a side with an entry for each atom speaks of every
        sample. The notes below describe `step`.
    relation : {"<=", "=="}, default "<="
        Whether the statement is left ≤ right or an identity.
    hypotheses : callable, optional
        `hypotheses(step)` returns a list of `Hypothesis`, whose sides are shaped like those of `sides`. Only the
        instances that meet them all are judged. At least 1% of the draws must do so.
    parameters : mapping of str to Range, default {"eta": step_sizes()}
        The positive numbers that are drawn with each instance, in this order. A mapping of your own replaces the
        default, so it must include "eta" if the statement depends on the step size.
    rank_k : bool, default False
        Whether the statement is only about data of rank k. Otherwise only a gap λₖ > λₖ₊₁ is assumed.
    title : str, optional
        The statement in a few words, for tables and the report.
    source : str, optional
        Where the statement stands, such as a paper and its section.
    statement : str, optional
        The statement in LaTeX, without dollar signs, for the report.
    erratum : bool, default False
        Marks a statement that is known to be false. A violation is then the expected verdict, and a search that
        finds none is `inconclusive`.
    printed : callable, optional
        For a built-in statement whose `sides` are rearranged: `printed(step)` gives the paper's form back, entry
        for entry, as a `Printed`. It changes only how a counterexample is explained.

    Notes
    -----
    `step` is a batch of n instances. In each, the sample is ± one of a few atoms. The coordinates are Σ's
    eigenvectors, largest eigenvalue first, so the projector U onto the top k of them keeps the first k coordinates.

    ======================  ==============  ==================================================================
    attribute               shape           meaning
    ======================  ==============  ==================================================================
    `d`, `k`, `rows`        integers        the dimension, the number of components, and the rows k′ ≥ k of W
    `eta`                   (n, 1)          the step size η
    `b`                     (n, 1)          the largest ‖x‖²
    `lambda_1`, `lambda_k`  (n, 1)          the eigenvalues λ₁ and λₖ of Σ
    `gap`                   (n, 1)          λₖ − λₖ₊₁
    `frobenius`             (n, 1)          ‖Σ‖_F
    `rank`                  (n, 1)          the rank of Σ
    `distance`              (n, 1)          Δᵗ = tr U(I − P), the error before the step
    `drift`                 (n, 1)          Γ = E g
    `weights`               (n, atoms)      the probability of each atom
    `next_distance`         (n, atoms)      Δᵗ⁺¹, the error after a step on each atom
    `gain`                  (n, atoms)      Δᵗ − Δᵗ⁺¹, which is 2ηg to first order
    `g`                     (n, atoms)      pᵀUr
    `q`                     (n, atoms)      η²‖s‖²‖r‖², the squared tangent of the angle that the step turns
    `x`                     (n, atoms, d)   the atoms
    `s`                     (n, atoms, k′)  Wx
    `p`, `r`                (n, atoms, d)   the projection Px and the residual x − Px
    `eigenvalues`           (n, d)          λ₁, …, λ_d
    `W`                     (n, k′, d)      the iterate, whose rows are orthonormal
    `P`                     (n, d, d)       WᵀW, the projector onto its row space
    `missed`                (n, k, d)       the first k rows of I − P, whose squares sum to Δᵗ
    `parameters`            each (n, 1)     the drawn parameters by name; `step["tau"]` is short for one
    `mean(values)`          (n, 1)          the expectation of values (n, atoms) that are the same at x and −x
    `through_u(y, z)`       (n, atoms)      yᵀUz, for y and z of shape (n, atoms, d)
    ======================  ==============  ==================================================================

    `len(step)` is n. The methods `apply`, `assume` and `outline` serve the built-in statements, and are internal.

    Arithmetic, `@`, comparisons, `abs`, and NumPy's `sum`, `minimum`, `maximum`, `where`, `sqrt`, `exp`, `expm1`,
    `log` and `log1p` run exactly, and 1.1 means 11/10. With any other function a failure cannot be confirmed, and
    the verdict is `inconclusive`. So it is if a side is not finite. Sum with `keepdims=True`, to keep both axes.

    Examples
    --------
    Does a moderate step bring W closer on average? `audit` is the search that the command runs.

    >>> from dataclasses import replace
    >>> from krasulina_core import Hypothesis, StepInequality, step_sizes
    >>> from krasulina_core.audit.catalogue import audit
    >>> always_closer = StepInequality(
    ...     id="always_closer",
    ...     sides=lambda step: (step.mean(step.next_distance), step.distance),
    ...     hypotheses=lambda step: [Hypothesis("ηb ≤ 1", step.eta * step.b, "<=", 1)],
    ...     parameters={"eta": step_sizes(1)},
    ... )
    >>> audit(always_closer, seed=0, instances=100).finding.verdict
    'violated'

    On data of rank k it does.

    >>> audit(replace(always_closer, rank_k=True), seed=0, instances=100).finding.verdict
    'holds'
    """

    parameters: Mapping[str, Range] = field(default_factory=lambda: {"eta": step_sizes()})
    rank_k: bool = False

    def assumptions(self, instance: Step) -> list[Hypothesis]:
        """All that an instance must meet for the statement to apply. The audit calls this.

        Parameters
        ----------
        instance : Step
            A batch of instances.

        Returns
        -------
        list of Hypothesis
            First rank Σ = k if `rank_k` is set, and otherwise gap > 0. Then the declared `hypotheses`.

        Examples
        --------
        >>> import numpy as np
        >>> from krasulina_core.audit.instances import Step
        >>> step = Step({}, k=1, x=np.array([[[1.0, 0.0]]]), weights=np.ones((1, 1)), W=np.array([[[0.8, 0.6]]]))
        >>> claim = StepInequality(id="drift", sides=lambda step: (0, step.drift), rank_k=True)
        >>> [hypothesis.name for hypothesis in claim.assumptions(step)]
        ['rank Σ = k']
        """
        # Without a gap U is not defined. Rank k implies a gap.
        if self.rank_k:
            on_spectrum = Hypothesis("rank Σ = k", instance.rank, "==", instance.k)
        else:
            on_spectrum = Hypothesis("gap > 0", instance.gap, ">", 0)
        return [on_spectrum, *self.hypotheses(instance)]


def all_of(*parts: Sides) -> Sides:
    """Several inequalities as one statement, whose sides hold the entries of all the parts."""
    broadcast = [np.broadcast_arrays(left, right) for left, right in parts]
    lefts, rights = zip(*broadcast, strict=True)
    return np.hstack(lefts), np.hstack(rights)


def aligned(claim: Inequality, instance: Instance, left: Any, right: Any) -> Sides:
    """Two sides as arrays of one shape, with a row for each instance. `claim` is named if they cannot be."""
    for side in (left, right):
        is_number = np.ndim(side) == 0
        has_a_row_each = np.ndim(side) == 2 and len(side) == len(instance)
        # Shape (n,) against (n, 1) would broadcast silently, and compare one instance with another.
        if not (is_number or has_a_row_each):
            raise InputError(
                f"claim {claim.id}: a side must be a number, or have shape (n, 1) or (n, atoms) for "
                f"n = {len(instance)} instances, not {np.shape(side)}; sum with keepdims=True"
            )
    column = np.empty((len(instance), 1))
    left, right, _ = np.broadcast_arrays(left, right, column)
    return left, right


def sides_of(claim: Inequality, instance: Instance) -> Sides:
    """The claim's two sides on a batch, each with shape (n, entries)."""
    left, right = claim.sides(instance)
    return aligned(claim, instance, left, right)
