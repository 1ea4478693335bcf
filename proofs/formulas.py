"""Each formula of Statements.v has the value that `krasulina_core.theory` computes.

The Python gives a value at some seeded settings, and Coq proves that its own formula is that close to it.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import reduce
from random import Random
from typing import NamedTuple

import numpy as np

from krasulina_core.theory import proposition4_drift, theorem1, theorem2, theorem2_sharp, theorem2_variance
from krasulina_core.verification.probabilities import EscapeBound
from krasulina_core.verification.run_claims import RunClaim
from krasulina_core.verification.setting import Setting

from . import sources
from .claims import PROVED, ProvedClaim
from .coq import CheckFailed, Goal, Project
from .symbols import FULL_RANK, HEADER, RANK_K, Symbols, exact

# Relative to the value. The Python's rounding leaves about 1e-13.
TOLERANCE = "1e-10"

# Between them these settings make each argument of each min and max the chosen one, in Coq and in the Python.
_ONE_COMPONENT = replace(RANK_K, eigenvalues=(1, 0), k=1, rows=1, b=1.125, tau=0.75, distance=1 / 16)
CONSTANT_STEP: tuple[Symbols, ...] = (
    RANK_K,
    replace(RANK_K, distance=1.5, eta=1 / 32),  # min(1, Δ⁰) = 1
    replace(RANK_K, least_distance=1 / 32, eta=7 / 32),  # κ = 2 − ηb, and random starts
    replace(RANK_K, least_distance=1 / 32, eta=2**-30),  # the Python has a form of its own for a tiny fall
    replace(_ONE_COMPONENT, eta=1.25),  # and one for a fall of over a half
    replace(_ONE_COMPONENT, eta=0.625, delta=1 - 2**-13),  # L is so small that the other limits on η decide
)
DECAYING_STEP: tuple[Symbols, ...] = (
    replace(FULL_RANK, t0=16384, least_distance=1 / 32),  # B = Cλ₁(d − k), and random starts
    replace(FULL_RANK, c=0.375, t0=96, tau=0.5, delta=0.5),  # B = 8(b + F)²k, L < 1 and β′ < 2
    replace(FULL_RANK, t0=16),  # v > 4μ
    replace(FULL_RANK, c=2**-6, t0=1),  # π is the sharp tail, which takes β′ < 1
    replace(FULL_RANK, c=2**-14, t0=2**-21),  # the paper's least t₀ is 1
)


class Formula(NamedTuple):
    """A formula other than a claim's bound."""

    in_coq: str
    in_python: Callable[[Setting], float]
    settings: tuple[Symbols, ...]


FORMULAS = (
    Formula("constant_step 3", lambda s: s.schedule.at(3).item(), CONSTANT_STEP[:1]),
    Formula("decaying_step 3", lambda s: s.schedule.at(3).item(), DECAYING_STEP[:1]),
    Formula("proposition1_largest_step", theorem1.largest_safe_step, CONSTANT_STEP),
    Formula("theorem1_largest_step", theorem1.largest_step, CONSTANT_STEP),
    Formula("theorem2_least_c", theorem2.least_c, DECAYING_STEP),
    Formula("theorem2_least_t0", lambda s: theorem2.least_t0(s, s.c), DECAYING_STEP),
    Formula("proposition4_sharp_least_t0", lambda s: theorem2_sharp.least_t0(s, s.c), DECAYING_STEP),
    Formula("proposition4_drift_least_t0", lambda s: proposition4_drift.least_t0(s, s.c), DECAYING_STEP),
    Formula("theorem2_variance_least_epsilon", theorem2_variance.least_first_epsilon, DECAYING_STEP),
    Formula("pi", theorem2_variance.escape_bound, DECAYING_STEP),
)


def check(project: Project) -> list[str]:
    """Compare every formula, and see that each statement is made of the formulas that were compared."""
    defined = require_coverage(project.read("Statements.v"))
    values = value_goals(Random(0))
    project.prove(HEADER, [*(proved.meaning() for proved in PROVED), *values])
    return [
        f"statements: each of the {len(PROVED)} bounds the quantity that the suite's claim of that name does",
        f"formulas: {len(values)} comparisons with the Python, to within {TOLERANCE} of each bound and limit; "
        f"with the hypotheses they use all {defined} definitions",
    ]


def require_coverage(source: str) -> int:
    """Fail if Statements.v has a statement or a formula that is not compared. Returns the number of formulas."""
    statements = sources.statements(source)
    unmatched = set(statements) ^ {proved.name for proved in PROVED}
    if unmatched:
        raise CheckFailed(f"only one of Statements.v and claims.py has {', '.join(sorted(unmatched))}")

    defined = {name: rest for name, rest in sources.definitions(source).items() if name not in statements}
    compared = [formula.in_coq for formula in FORMULAS]
    compared += [proved.bound for proved in PROVED]
    compared += [proved.hypotheses for proved in PROVED]
    left_out = set(defined) - sources.used_by(compared, defined)
    if left_out:
        raise CheckFailed(f"nothing compares {', '.join(sorted(left_out))} with the Python: see formulas.py")
    return len(defined)


def value_goals(random: Random) -> list[Goal]:
    goals = []
    for formula in FORMULAS:
        for round_values in formula.settings:
            symbols = round_values.perturbed(random)
            in_coq = _largest([start.in_coq(formula.in_coq) for start in symbols.each_start])
            goals.append(_value_goal(formula.in_coq, symbols, in_coq, formula.in_python(symbols.setting())))
    for proved in PROVED:
        for round_values in _settings_for(proved):
            goals += _bound_goals(proved, round_values.perturbed(random), t=random.randint(5, 40))
    return goals


def _settings_for(proved: ProvedClaim) -> list[Symbols]:
    """Where a claim's bound is compared: at its example, and at the others even if the claim does not apply."""
    if proved.bound in ("0", "delta"):
        return [proved.example]
    others = CONSTANT_STEP if proved.has_constant_step else DECAYING_STEP
    if proved.name == "theorem2_variance":
        # Outside its hypotheses this bound has no value.
        others = tuple(symbols for symbols in others if proved.claim.applies(symbols.setting()))
    return [proved.example, *others]


def _bound_goals(proved: ProvedClaim, symbols: Symbols, t: int) -> Iterator[Goal]:
    """The claim's bound at step t has the value of the statement's."""
    setting = symbols.setting()
    blanks = {"t": str(t), "sigma2": exact(symbols.noise)}
    if proved.name == "theorem2_variance":
        best = theorem2_variance.log_odds_bounds(setting, np.array(t)).argmin()
        grid = theorem2_variance.epsilon_grid(setting)
        blanks["epsilon"] = exact(grid[best])
        yield _epsilon_goal(symbols, grid.min(), grid.max())

    of_starts = [
        start.in_coq(proved.bound.format(T0=exact(start.squared_tangents), **blanks))
        for start in symbols.each_start
    ]
    # Over random starts, a bound on the mean may be the mean of their bounds. The others take the worst start.
    if proved.name == "theorem1_any_start":
        in_coq = f"(({' + '.join(of_starts)}) / {len(of_starts)})"
    else:
        in_coq = _largest(of_starts)

    value = _bound_in_python(proved.claim, setting, t)
    yield _value_goal(f"the bound of {proved.name} at t = {t}", symbols, in_coq, value)


def _bound_in_python(claim: RunClaim, setting: Setting, t: int) -> float:
    if isinstance(claim, EscapeBound):
        return claim.bound(setting)  # It is the same at every step.
    return float(claim.limits(setting, np.array([t]))["bound"][0])


def _epsilon_goal(symbols: Symbols, least: float, largest: float) -> Goal:
    """The bound is proved for every ε from which the Python picks. The least of them may be rounded down."""
    in_range = (
        f"(1 - {TOLERANCE}) * theorem2_variance_least_epsilon <= {exact(least)} /\\ {exact(largest)} <= 1"
    )
    return Goal(
        text=f"Goal {symbols.in_coq(in_range)}. Proof. confirm. Qed.",
        failure=f"theorem2_variance tries ε from {least} to {largest}, beyond the proved range, at {symbols}",
    )


def _value_goal(name: str, symbols: Symbols, in_coq: str, value: float) -> Goal:
    if not np.isfinite(value):
        raise CheckFailed(f"{name} is {value} in the Python, at {symbols}")
    return Goal(
        text=f"Goal close {TOLERANCE} {in_coq} {exact(value)}. Proof. confirm. Qed.",
        failure=f"{name} is {value} in the Python, and not in Statements.v, at {symbols}",
    )


def _largest(expressions: list[str]) -> str:
    return reduce(lambda first, second: f"(Rmax {first} {second})", expressions)
