"""The suite applies a claim exactly where Coq's standing assumptions and the statement's hypotheses hold.

From values that meet a claim's hypotheses, one symbol at a time is moved until the Python no longer applies it.
Coq then proves the hypotheses just inside that edge, and their negation just outside. The far ends are tried too,
in case Coq has an edge that the Python lacks.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from random import Random
from typing import Any

from pydantic import TypeAdapter, ValidationError

from krasulina_core.errors import InputError
from krasulina_core.schedules import TwoPhase
from krasulina_experiments.config.config import Config
from krasulina_experiments.config.schedule import FROM_KEYS

from .claims import PROVED, ProvedClaim
from .coq import CheckFailed, Goal, Project
from .symbols import HEADER, Symbols

# How far to either side of an edge Coq is asked, as a share of the symbol. The Python allows 1e-12 for rounding.
OFFSET = 1e-9
# An edge that is a whole multiple of this is also tried exactly, which tells < from ≤.
ROUND_UNIT = 2**-10
BISECTIONS = 120

# How far each symbol is moved. Δ⁰ goes almost up to k.
ENDS = {"delta": (2**-30, 1 - 2**-10), "eta": (2**-30, 16), "c": (2**-10, 2**10), "t0": (2**-20, 2**50)}
# Values that no statement allows. Most never reach a claim, since the keys of a run refuse them.
IMPROPER = {"eta": (-1 / 8,), "c": (0,), "t0": (0, -1 / 2)}
# Those that the standing assumptions rule out.
IMPROPER_FOR_ALL = {"tau": (0, 1), "delta": (0, 1)}


def check(project: Project) -> list[str]:
    cases = cases_for_all(Random(0))
    project.prove(HEADER, [goal(proved, symbols) for proved, symbols in cases])
    met = sum(not unmet(proved, symbols) for proved, symbols in cases)
    return [
        f"hypotheses: Coq proves them at {met} settings where the suite applies a claim, "
        f"and refutes them at {len(cases) - met} where it does not"
    ]


def cases_for_all(random: Random) -> list[tuple[ProvedClaim, Symbols]]:
    # The hypotheses of this claim have neither τ nor δ, so only the standing assumptions can rule these out.
    (unaffected,) = [proved for proved in PROVED if proved.name == "theorem1_sharp"]
    cases = [
        (unaffected, _moved(unaffected.example, name, value))
        for name, values in IMPROPER_FOR_ALL.items()
        for value in values
    ]
    for proved in PROVED:
        _require_bounded_law_and_schedule(proved)
        cases += [(proved, symbols) for symbols in dict.fromkeys(settings_for(proved, random))]
    return cases


def goal(proved: ProvedClaim, symbols: Symbols) -> Goal:
    """Coq agrees with the Python on whether the claim applies. With random starts it must apply to each."""
    of_starts = [
        start.in_coq(f"standing_assumptions /\\ {proved.hypotheses}") for start in symbols.each_start
    ]
    everywhere = " /\\ ".join(of_starts)
    lacking = unmet(proved, symbols)
    if lacking:
        return Goal(
            text=f"Goal ~ ({everywhere}). Proof. refute_hypotheses. Qed.",
            failure=f"{proved.name} needs {'; '.join(lacking)} in the Python, and not in Coq, at {symbols}",
        )
    return Goal(
        text=f"Goal {everywhere}. Proof. confirm_hypotheses. Qed.",
        failure=f"the Python applies {proved.name} where Coq cannot prove its hypotheses, at {symbols}",
    )


def unmet(proved: ProvedClaim, symbols: Symbols) -> tuple[str, ...]:
    """Why the suite would not apply the claim; empty if it would."""
    schedule = symbols.schedule
    try:
        FROM_KEYS[schedule.name].keys.read(dict(schedule.parameters))
        for key in "tau", "delta":
            TypeAdapter(Config.model_fields[key].rebuild_annotation()).validate_python(getattr(symbols, key))
    except (InputError, ValidationError):
        return ("values that a run accepts",)
    return tuple(
        hypothesis.name for hypothesis in proved.claim.assumptions(symbols.setting()) if not hypothesis.met
    )


def settings_for(proved: ProvedClaim, random: Random) -> Iterator[Symbols]:
    """The settings at which one claim is tried."""
    example = proved.example
    seeded = example.perturbed(random)
    for symbols in example, seeded:
        if unmet(proved, symbols):
            raise CheckFailed(f"the Python does not apply {proved.name} at its example, {symbols}")

    yield from _other_shapes(example)
    yield from (_in_other_units(example, unit) for unit in (2**-10, 2**10))
    names = ["eta"] if proved.has_constant_step else ["c", "t0"]
    yield from (_moved(example, name, value) for name in names for value in IMPROPER[name])

    moves = [("distance", 0.0), ("distance", example.k - 1 / 64)]
    moves += [(name, end) for name in ["delta", *names] for end in ENDS[name]]
    crossed = set()
    for name, end in moves:
        yield _moved(example, name, end)
        if not unmet(proved, _moved(seeded, name, end)):
            continue

        edge = _edge(proved, seeded, name, end)
        sides = [_moved(seeded, name, edge * (1 + offset)) for offset in (-OFFSET, OFFSET)]
        # Several symbols may cross the same edge, and once is enough.
        reasons = frozenset(unmet(proved, side) for side in sides)
        if edge > ROUND_UNIT * OFFSET and reasons not in crossed:
            crossed.add(reasons)
            yield from sides

        edge = _edge(proved, example, name, end)
        rounded = round(edge / ROUND_UNIT) * ROUND_UNIT
        if math.isclose(edge, rounded, rel_tol=OFFSET / 100) and rounded < 1 / ROUND_UNIT:
            yield _moved(example, name, rounded)

    # Random starts, of which only the nearer, or only the farther, may be at fault.
    yield replace(example, least_distance=example.distance / 64)
    yield replace(example, least_distance=example.distance, distance=1.5)


def _other_shapes(example: Symbols) -> Iterator[Symbols]:
    """The example with other ranks and sizes."""
    k = example.k
    top = example.eigenvalues[:k]
    yield replace(example, eigenvalues=(*top, 0, 0), rows=k)  # rank k
    yield replace(example, eigenvalues=(*top, 2**-20, 0), rows=k)  # rank k + 1
    yield replace(example, eigenvalues=(*top[:-1], 0, 0), rows=k)  # λₖ = 0
    yield replace(example, eigenvalues=(*top, top[-1]), rows=k)  # no gap
    yield replace(example, eigenvalues=top, rows=k)  # k = d
    yield replace(example, rows=k + 1)


def _in_other_units(example: Symbols, unit: float) -> Symbols:
    """The same problem with ‖x‖² multiplied by `unit`, which no hypothesis should notice."""
    return replace(
        example,
        eigenvalues=tuple(unit * value for value in example.eigenvalues),
        b=unit * example.b,
        eta=None if example.eta is None else example.eta / unit,
        c=example.c / unit,
    )


def _edge(proved: ProvedClaim, symbols: Symbols, name: str, outside: float) -> float:
    """The last value of a symbol, on the way to `outside`, at which the Python applies the claim."""
    inside: float = getattr(symbols, name)
    for _ in range(BISECTIONS):
        middle = (inside + outside) / 2
        if unmet(proved, _moved(symbols, name, middle)):
            outside = middle
        else:
            inside = middle
    return inside


def _moved(symbols: Symbols, name: str, value: Any) -> Symbols:
    return replace(symbols, **{name: value})


def _require_bounded_law_and_schedule(proved: ProvedClaim) -> None:
    """Coq has no way to write an infinite b or another schedule, so only the Python is asked about those."""
    setting = proved.example.setting()
    first_step = setting.schedule.at(1).item()
    others = {
        "an unbounded law": replace(setting, b=math.inf),
        "another schedule": setting.with_schedule(TwoPhase(eta=first_step, switch=10, c=1)),
        "another rule": replace(setting, algorithm="oja"),
    }
    for what, other in others.items():
        if proved.claim.applies(other):
            raise CheckFailed(f"the Python applies {proved.name} to {what}")
