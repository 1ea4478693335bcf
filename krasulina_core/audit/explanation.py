"""An instance in words and numbers: a line to say what it is, or all that a reader needs to check it by hand.

Every function here takes a batch of one instance. An `entry` is a column of the claim's two sides.
"""

from collections.abc import Iterable
from dataclasses import replace
from fractions import Fraction

import numpy as np

from ..verification.claims import Hypothesis
from ..wording import digits_to_tell_apart
from .inequality import Inequality, Printed, Term, aligned, sides_of
from .instances import Instance, Numbers, Step
from .intervals import Interval, intervals

# The parameters that are shown by another name than their key.
SYMBOLS = {"eta": "η", "tau": "τ", "delta": "δ", "t0": "t₀", "u0": "u₀", "a_minus_1": "a − 1"}
# A decimal is shown to `DIGITS` digits. Two sides that these do not tell apart get up to `MOST_DIGITS`.
DIGITS = 7
MOST_DIGITS = 16
# A fraction of more characters than this is shown only as a decimal.
LONGEST_FRACTION = 21


def describe(instance: Instance) -> str:
    """The instance in a line, such as `d = 2, k = 1, …, eta = 0.1`."""
    outline = instance.outline()
    return ", ".join(f"{name} = {_first(values).approximately():.3g}" for name, values in outline.items())


def with_float_sides(hypotheses: Iterable[Hypothesis]) -> list[Hypothesis]:
    """The hypotheses with a float for each side in place of an array, as a finding holds them."""
    shown = []
    for hypothesis in hypotheses:
        left = _first(hypothesis.left).approximately()
        right = _first(hypothesis.right).approximately()
        shown.append(Hypothesis(hypothesis.name, left, hypothesis.relation, right))
    return shown


def in_numbers(claim: Inequality, instance: Instance, entry: int) -> str:
    """One entry of the statement as printed, such as `0.25 ≤ 0.1`, with enough digits to tell the sides apart."""
    printed = _printed_entry(claim, instance, entry)
    left = printed.left.value.approximately()
    right = printed.right.value.approximately()
    digits = digits_to_tell_apart(left, right, fewest=DIGITS, most=MOST_DIGITS)
    return f"{left:.{digits}g} {printed.relation} {right:.{digits}g}"


def explain(claim: Inequality, instance: Instance, entry: int) -> list[list[str]]:
    """The instance and one entry of the statement in full, as pairs [heading, text] that JSON can hold."""
    printed = _printed_entry(claim, instance, entry)
    lines = []
    if claim.printed:
        lines.append(["claim", f"{printed.left.formula} {printed.relation} {printed.right.formula}"])
    if isinstance(instance, Step):
        lines += _law_and_iterate(instance)
    if instance.parameters:
        parameters = [Term(SYMBOLS.get(name, name), value) for name, value in instance.parameters.items()]
        lines.append(["parameters", _equations(parameters)])
    if isinstance(instance, Step):
        atom = _atom_of(claim, instance, entry)
        if atom is not None:
            lines.append(["sample", _sample(claim, instance, atom)])
    if printed.terms:
        lines.append(["terms", _equations(printed.terms)])
    lines.append(_side_line("left side", printed.left))
    lines.append(_side_line("right side", printed.right))
    return lines


def _printed_entry(claim: Inequality, instance: Instance, entry: int) -> Printed:
    """One entry of the statement as printed. The value of each side and term is a single interval."""
    if claim.printed:
        printed = claim.printed(instance)
    else:
        left, right = claim.sides(instance)
        printed = Printed(
            left=Term("left side", left),
            relation="≤" if claim.relation == "<=" else "=",
            right=Term("right side", right),
        )
    all_entries, _ = aligned(claim, instance, printed.left.value, printed.right.value)

    def at_entry(term: Term) -> Term:
        values = intervals(np.broadcast_to(term.value, all_entries.shape))
        return Term(term.formula, values[0, entry])

    return Printed(
        left=at_entry(printed.left),
        relation=printed.relation,
        right=at_entry(printed.right),
        terms=[at_entry(term) for term in printed.terms],
    )


def _law_and_iterate(step: Step) -> list[list[str]]:
    atoms = [
        f"±{_vector(x)} with probability {_number(weight)}"
        for x, weight in zip(step.x[0], step.weights[0], strict=True)
    ]
    rows = [_vector(row) for row in step.W[0]]
    return [
        ["law", f"x is {'; '.join(atoms)}"],
        ["covariance", f"Σ = diag{_vector(step.eigenvalues[0])}, k = {step.k}, {_equation('b', step.b)}"],
        ["iterate", f"W = {'; '.join(rows)}, so that {_equation('Δ', step.distance)}"],
    ]


def _atom_of(claim: Inequality, step: Step, entry: int) -> int | None:
    """The atom that an entry is about; None if the entries do not go by atom, as for a mean.

    The width of the sides cannot tell, since three means look like one entry for each of three atoms. So the sides
    are computed again on the same law with one atom more. Only sides that go by atom then get more entries.
    """
    atom_count = step.x.shape[1]
    entries = _count_entries(claim, step)
    entries_per_atom = _count_entries(claim, _with_last_atom_split(step)) - entries
    if entries != entries_per_atom * atom_count:
        return None
    # `all_of` puts its parts side by side, and each part runs through the atoms.
    return int(entry % atom_count)


def _count_entries(claim: Inequality, step: Step) -> int:
    left, _ = sides_of(claim, step)
    return int(left.shape[1])


def _with_last_atom_split(step: Step) -> Step:
    """The same law, with its last atom listed twice at half its weight."""
    last = step.x.shape[1] - 1
    atoms = [*range(last), last, last]
    shares = intervals([1] * last + [0.5, 0.5])
    return replace(step, x=step.x[:, atoms], weights=step.weights[:, atoms] * shares)


def _sample(claim: Inequality, step: Step, atom: int) -> str:
    """The atom, and where a step on it leads if the claim has a step size."""
    text = f"x = {_vector(step.x[0, atom])}"
    if "eta" in claim.parameters:
        text += f", after which {_equation('Δ⁺', step.next_distance[0, atom])}"
    return text


def _side_line(heading: str, side: Term) -> list[str]:
    equation = _equation(side.formula, side.value)
    # A side with no formula of its own is named as its heading is, and the line should not say that twice.
    return [heading, equation.removeprefix(f"{heading} = ").removeprefix(f"{heading} ")]


def _first(values: Numbers) -> Interval:
    """The first entry of an array, or the number itself."""
    return Interval.of(np.ravel(values)[0])


def _decimal(value: Interval) -> str:
    return f"{value.approximately():.{DIGITS}g}"


def _number(value: Interval) -> str:
    """The fraction if the number is known exactly, and otherwise a decimal."""
    return str(value.low) if value.is_point else _decimal(value)


def _vector(values: Iterable[Interval]) -> str:
    return f"({', '.join(map(_number, values))})"


def _equation(name: str, values: Numbers) -> str:
    """`name = value` where the value is short and exact, and otherwise `name ≈ decimal`."""
    value = _first(values)
    decimal = _decimal(value)
    if not value.is_point:
        return f"{name} ≈ {decimal}"
    fraction = value.low
    if len(str(fraction)) > LONGEST_FRACTION:
        return f"{name} ≈ {decimal}"
    if fraction.denominator == 1:
        return f"{name} = {fraction}"
    if fraction == Fraction(decimal):
        return f"{name} = {decimal}"
    return f"{name} = {fraction} ≈ {decimal}"


def _equations(terms: Iterable[Term]) -> str:
    return ", ".join(_equation(term.formula, term.value) for term in terms)
