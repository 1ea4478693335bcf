"""A counterexample in words and numbers: all that a reader needs to check it."""

from collections.abc import Iterable
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

from .inequality import Inequality, Printed
from .instances import Instance, Numbers, Step
from .intervals import Interval, intervals
from .margins import aligned

SYMBOLS = {"eta": "η", "tau": "τ", "delta": "δ", "t0": "t₀", "u0": "u₀", "a_minus_1": "a − 1"}
LONGEST_FRACTION = 21


def printed_sides(claim: Inequality, instance: Instance, entry: int) -> Printed:
    """One entry of the statement as it is displayed, for a batch of one. Its sides and terms are intervals."""
    if claim.printed:
        printed = claim.printed(instance)
    else:
        left, right = claim.sides(instance)
        printed = Printed(("left side", left), "≤" if claim.relation == "<=" else "=", ("right side", right))
    shape = aligned(claim, instance, printed.left[1], printed.right[1])[0].shape

    def at_entry(values: Numbers) -> Any:
        return intervals(np.broadcast_to(values, shape))[0, entry]

    left, right = ((name, at_entry(values)) for name, values in (printed.left, printed.right))
    return Printed(
        left, printed.relation, right, {name: at_entry(each) for name, each in printed.terms.items()}
    )


def reading(printed: Printed) -> str:
    """Such as `0.25 ≤ 0.1`, with enough digits to tell the sides apart."""
    left, right = printed.left[1].approximately(), printed.right[1].approximately()
    digits = next((n for n in range(7, 17) if f"{left:.{n}g}" != f"{right:.{n}g}"), 7)
    return f"{left:.{digits}g} {printed.relation} {right:.{digits}g}"


def explain(claim: Inequality, instance: Instance, entry: int) -> list[list[str]]:
    """Pairs of a heading and a line of text. `entry` is that of the sides which is nearest to failing."""
    printed, lines = printed_sides(claim, instance, entry), []
    if claim.printed:
        lines.append(["claim", f"{printed.left[0]} {printed.relation} {printed.right[0]}"])
    if isinstance(instance, Step):
        lines += _law_and_iterate(instance)
    if instance.parameters:
        named = {SYMBOLS.get(name, name): value for name, value in instance.parameters.items()}
        lines.append(["parameters", _equations(named)])
    if isinstance(instance, Step) and (atom := _atom_of(claim, instance, entry)) is not None:
        sample = f"x = {_vector(instance.x[0, atom])}"
        if "eta" in claim.parameters:
            sample += f", after which {_equation('Δ⁺', instance.next_distance[0, atom])}"
        lines.append(["sample", sample])
    if printed.terms:
        lines.append(["terms", _equations(printed.terms)])
    for heading, (name, value) in ("left side", printed.left), ("right side", printed.right):
        lines.append(
            [heading, _equation(name, value).removeprefix(f"{heading} = ").removeprefix(f"{heading} ")]
        )
    return lines


def _law_and_iterate(step: Step) -> list[list[str]]:
    atoms = (
        f"±{_vector(x)} with probability {_exact(p)}" for x, p in zip(step.x[0], step.weights[0], strict=True)
    )
    return [
        ["law", f"x is {'; '.join(atoms)}"],
        ["covariance", f"Σ = diag{_vector(step.eigenvalues[0])}, k = {step.k}, {_equation('b', step.b)}"],
        ["iterate", f"W = {'; '.join(map(_vector, step.W[0]))}, so that {_equation('Δ', step.distance)}"],
    ]


def _atom_of(claim: Inequality, step: Step, entry: int) -> int | None:
    """The sample that an entry is about, if the sides have entries for each atom; None for a mean."""
    atoms = step.x.shape[1]
    # The same law with its last atom listed twice. Only sides that go by atom get more entries.
    again = [*range(atoms), atoms - 1]
    halves = intervals([1] * (atoms - 1) + [0.5, 0.5])
    split = replace(step, x=step.x[:, again], weights=step.weights[:, again] * halves)
    width, wider = (aligned(claim, each, *claim.sides(each))[0].shape[1] for each in (step, split))
    return entry % atoms if width == (wider - width) * atoms else None


def _exact(value: Interval) -> str:
    return str(value.low) if value.is_point else f"{value.approximately():.7g}"


def _vector(values: Iterable[Interval]) -> str:
    return f"({', '.join(map(_exact, values))})"


def _equation(name: str, values: Numbers) -> str:
    """A short fraction is given exactly, with its decimal beside it."""
    value = Interval.of(np.ravel(values)[0])
    decimal = f"{value.approximately():.7g}"
    if not value.is_point or len(fraction := str(value.low)) > LONGEST_FRACTION:
        return f"{name} ≈ {decimal}"
    if value.low.denominator == 1 or value.low == Fraction(decimal):
        return f"{name} = {fraction if value.low.denominator == 1 else decimal}"
    return f"{name} = {fraction} ≈ {decimal}"


def _equations(named: dict[str, Numbers]) -> str:
    return ", ".join(_equation(name, value) for name, value in named.items())
