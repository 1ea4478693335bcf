"""The landmarks on a curve of escape probabilities: where theory stands, and where the data do."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from krasulina_core.schedules import InverseTime
from krasulina_core.theory import theorem1, theorem1_sharp, theorem2, theorem2_sharp
from krasulina_core.theory.setting import Setting

from ..store.outcome import Record
from ..wording import number


def marks_on_steps(settings: Sequence[Setting], escapes: Sequence[Record]) -> tuple[Record, str]:
    """The marks, as values of η, and a sentence on them."""
    given = settings[0]
    first = next(
        (each.eta for each, escape in zip(settings, escapes, strict=True) if escape["estimate"] > 0), None
    )
    marks = {"first_escape": first}
    if given.spectrum.rank == given.spectrum.k and math.isfinite(given.b):
        marks |= {"paper": theorem1.largest_step(given), "monotone": theorem1_sharp.MONOTONE_LIMIT / given.b}
    note = "No trial left the basin at any step size tried."
    if first is not None:
        note = f"The least step tried at which a trial left the basin is η = {number(first)}"
        note += f" (ηb = {number(first * given.b)})." if math.isfinite(given.b) else "."
    return {"swept": "eta", "marks": marks}, note


def marks_on_t0(settings: Sequence[Setting], escapes: Sequence[Record]) -> tuple[Record, str]:
    """The marks and the sharp bound's curve, as values of t₀, and a sentence on them."""
    given, t0s = settings[0], [each.t0 for each in settings]
    paper, sharp = theorem2.least_t0(given, given.c), theorem2_sharp.least_t0(given, given.c)
    achieved, how = _least_achieving(t0s, [escape["estimate"] for escape in escapes], given.delta)
    details: Record = {"swept": "t0", "marks": {"paper": paper, "sharp": sharp, "achieved": achieved}}
    if math.isfinite(sharp):
        grid = np.geomspace(sharp / 100, 40 * sharp, 200)
        bounds = [
            theorem2_sharp.escape_bound(replace(given, schedule=InverseTime(given.c, t0))) for t0 in grid
        ]
        details["sharp_bound"] = {"t0": grid, "bound": bounds}
    asked = f"the sharp result asks for {number(sharp)} and the paper for {number(paper)}"
    return details, f"For P(Gₜᶜ) ≤ {number(given.delta)}, {how}; {asked}."


def _least_achieving(
    t0s: Sequence[float], estimates: Sequence[float], delta: float
) -> tuple[float | None, str]:
    """Where the curve falls through δ for the last time, interpolated on logarithmic axes where it is above 0."""
    above = [number for number, estimate in enumerate(estimates) if estimate > delta]
    if not above:
        return None, f"the least t₀ tried, {number(t0s[0])}, is enough"
    if (last := above[-1]) == len(t0s) - 1:
        return None, "no t₀ tried is enough"
    scale = math.log if estimates[last + 1] > 0 else float
    before, target, after = map(scale, (estimates[last], delta, estimates[last + 1]))
    share = (before - target) / (before - after)
    low, high = t0s[last], t0s[last + 1]
    crossing = (1 + low) ** (1 - share) * (1 + high) ** share - 1
    between = f"between {number(low)} and {number(high)}, both tried"
    return crossing, f"t₀ ≈ {number(crossing)} is enough ({between})"
