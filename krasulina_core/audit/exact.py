"""The verdict on one instance, in exact arithmetic."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from ..verification.claims import Finding, Hypothesis
from . import counterexamples
from .explanation import explain, printed_sides, reading
from .inequality import Inequality
from .instances import Instance
from .intervals import Interval, intervals
from .margins import RELATIONS, aligned


def _first(values: Any) -> float:
    return Interval.of(np.ravel(values)[0]).approximately()


def describe(instance: Instance) -> str:
    """The first instance of a batch, in a line."""
    return ", ".join(f"{name} = {_first(value):.3g}" for name, value in instance.outline().items())


def readable(hypotheses: list[Hypothesis]) -> list[Hypothesis]:
    """The hypotheses of the first instance of a batch, with floats for sides."""
    return [
        Hypothesis(each.name, _first(each.left), each.relation, _first(each.right)) for each in hypotheses
    ]


def judge_file(claim: Inequality, stored: Mapping[str, Any], *, explained: bool = False) -> Finding:
    """Judge the instance in a counterexample's file. With `explained`, its numbers say how to check that."""
    instance = counterexamples.read(claim, stored)
    try:
        return _judge(claim, instance, explained)
    except (ArithmeticError, AttributeError, TypeError, ValueError) as error:
        # These are what NumPy raises for a function that exists only for floats.
        reason = str(error).partition("\n")[0]
        return Finding(claim, "inconclusive", "empirical", f"cannot be computed exactly ({reason:.100})")


def _judge(claim: Inequality, instance: Instance, explained: bool) -> Finding:
    assumptions = claim.assumptions(instance)
    hypotheses = readable(assumptions)
    finding = partial(Finding, claim, hypotheses=hypotheses)
    for each, shown in zip(assumptions, hypotheses, strict=True):
        if not np.all(RELATIONS[each.relation](each.left, each.right)):
            return finding("not_applicable", "exact", f"needs {shown.describe()}")

    lefts, rights = (intervals(side[0]) for side in aligned(claim, instance, *claim.sides(instance)))
    excess = lefts - rights if claim.relation == "<=" else abs(lefts - rights)
    worst = max(range(len(excess)), key=lambda entry: excess[entry].low)
    left, right = lefts[worst].approximately(), rights[worst].approximately()
    numbers: dict[str, Any] = {
        "instance": describe(instance),
        "left": left,
        "right": right,
        "arithmetic": "rational" if excess[worst].is_point else "interval",
    }
    if explained:
        numbers["explanation"] = explain(claim, instance, worst)
    reads = f"it reads {reading(printed_sides(claim, instance, worst))}"
    if excess[worst].low > 0:
        return finding("violated", "exact", f"exact counterexample: {reads}", numbers=numbers)
    if all(each.high <= 0 for each in excess):
        return finding("holds", "exact", f"not a counterexample: {reads}", numbers=numbers)
    return finding("inconclusive", "empirical", f"the sides are too close to tell: {reads}", numbers=numbers)
