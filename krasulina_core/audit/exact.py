"""The verdict on one instance, in exact arithmetic. Only this can make an inequality `violated`."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from ..verification.claims import Finding, needs
from . import counterexamples, explanation
from .inequality import RELATIONS, Inequality, sides_of
from .instances import Instance
from .intervals import intervals


def judge_file(claim: Inequality, stored: Mapping[str, Any], *, explained: bool = False) -> Finding:
    """Judge the instance in a counterexample's file. With `explained`, the finding says how to check it by hand."""
    instance = counterexamples.read(claim, stored)
    try:
        return _judge(claim, instance, explained)
    except (ArithmeticError, AttributeError, TypeError, ValueError) as error:
        # The first includes `Undecided`. NumPy raises the others for a function that exists only for floats.
        first_line = str(error).partition("\n")[0]
        return Finding(claim, "inconclusive", "empirical", f"cannot be computed exactly ({first_line:.100})")


def _judge(claim: Inequality, instance: Instance, explained: bool) -> Finding:
    """The verdict on a batch of one instance, in intervals."""
    assumptions = claim.assumptions(instance)
    hypotheses = explanation.with_float_sides(assumptions)
    finding = partial(Finding, claim, hypotheses=hypotheses)
    for assumption, shown in zip(assumptions, hypotheses, strict=True):
        is_met = RELATIONS[assumption.relation](assumption.left, assumption.right)
        if not np.all(is_met):
            return finding("not_applicable", "exact", needs([shown]))

    left_sides, right_sides = sides_of(claim, instance)
    left, right = intervals(left_sides[0]), intervals(right_sides[0])
    # The claim fails at an entry whose excess is positive.
    excesses = left - right if claim.relation == "<=" else abs(left - right)
    worst = max(range(len(excesses)), key=lambda entry: excesses[entry].low)

    numbers: dict[str, Any] = {
        "instance": explanation.describe(instance),
        "left": left[worst].approximately(),
        "right": right[worst].approximately(),
        "arithmetic": "rational" if excesses[worst].is_point else "interval",
    }
    if explained:
        numbers["explanation"] = explanation.explain(claim, instance, worst)
    reads = f"it reads {explanation.in_numbers(claim, instance, worst)}"

    if excesses[worst].low > 0:
        return finding("violated", "exact", f"exact counterexample: {reads}", numbers=numbers)
    if all(excess.high <= 0 for excess in excesses):
        return finding("holds", "exact", f"not a counterexample: {reads}", numbers=numbers)
    return finding("inconclusive", "empirical", f"the sides are too close to tell: {reads}", numbers=numbers)
