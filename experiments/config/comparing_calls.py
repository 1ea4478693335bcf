"""The mistakes in a user's claim that no one result shows, and that are found by comparing several calls.

A claim's functions get many steps, trials or instances in one array, and must treat each on its own. A formula that
reads t.max(), or a metric that sorts along the wrong axis, gives plausible numbers for another claim than was meant.
"""

from functools import partial

import numpy as np

from krasulina_core import StepInequality
from krasulina_core.arrays import Floats, Ints, Steps
from krasulina_core.audit.inequality import aligned, sides_of
from krasulina_core.audit.instances import Step
from krasulina_core.errors import FaultyCode
from krasulina_core.fingerprint import code_run_by, instructions_of
from krasulina_core.verification.paths import RELATIVE_ROUNDING
from krasulina_core.verification.run_claims import RunClaim
from krasulina_core.verification.setting import UNKNOWN, Setting

from ..wording import number
from .mistakes import Checked, disagreement

# Two values are the same if they agree to this share. It allows for `schedule.total`, which integrates over a long
# run, in pieces that end at the steps that are asked for.
SAME_VALUE = 1e-3
# So many values of an unknown constant are tried, to see that the formula grows with it.
CONSTANTS_TRIED = 12
# A metric is evaluated where every principal angle has one of these values of sin²θ.
TRIED_SQUARED_SINES = (0, 1e-20, 1e-3, 0.5, 0.9)
# An inequality is evaluated on so many instances.
INSTANCES_TRIED = 4


# Claims about whole runs


def try_metric(claim: RunClaim, setting: Setting) -> None:
    """Evaluate a claim's metric. Refuse a user's function whose value for one trial depends on the others."""
    metric = claim.measured_in
    metric.of(setting.starts)
    if not isinstance(metric.function, Checked):
        return
    of_rows = partial(metric.at, spectrum=setting.spectrum)
    rows = np.outer(TRIED_SQUARED_SINES, np.ones(setting.spectrum.k))
    differs = disagreement(of_rows, rows, of_rows(rows), SAME_VALUE)
    if differs:
        raise FaultyCode(
            f"{metric.function.what}{metric.function.place} gives {differs}, both at sin²θ = "
            f"{rows[differs.entry, 0]:g}. Each row is another trial, so work only along axis=-1"
        )


def try_formulas(claim: RunClaim, setting: Setting, t: Steps) -> None:
    """Evaluate a user's formulas at the steps t, and refuse one that depends on more than it may."""
    claim.limits(setting, t)
    judged = t[claim.speaks_of(setting, t) & (t > 0)]
    if len(judged):
        for name in claim.formulas:
            _require_of_t_alone(claim, name, setting, judged)
    _require_growing(claim, setting, t)


def _require_of_t_alone(claim: RunClaim, name: str, setting: Setting, t: Steps) -> None:
    """Refuse a formula whose value at a step depends on which other steps are logged."""

    def values_at(steps: Steps) -> Floats:
        return claim.limits(setting, steps)[name]

    differs = disagreement(values_at, t, values_at(t), SAME_VALUE)
    if differs:
        formula: Checked = getattr(claim, name)
        raise FaultyCode(
            f"{formula.what}{formula.place} gives {differs}, both at t = {number(t[differs.entry])}. It may depend "
            "on the setting and t alone, and not on t.max(), len(t), a sum over t, chance or earlier calls"
        )


def _require_growing(claim: RunClaim, setting: Setting, t: Steps) -> None:
    """Refuse a bound or a threshold that lacks its unknown constant, or falls as that grows. It has no least one."""
    if claim.unknown is None:
        return
    formula: Checked = getattr(claim, claim.formulas[0])
    constants = np.geomspace(claim.unknown.low, claim.unknown.high, CONSTANTS_TRIED)
    levels = np.array([claim.with_constant(float(constant)).level(setting, t) for constant in constants])
    # On some problems the constant may have no effect, as when it multiplies a noise of 0. That is no mistake.
    if (levels == levels[0]).all() and not _reads_the_constant(formula):
        raise FaultyCode(
            f"{formula.what}{formula.place} never reads s.C, though the claim has an unknown constant. "
            "Put s.C in it, or leave out unknown=Range(…)"
        )

    falls = (levels[1:] < levels[:-1]) & ~np.isclose(levels[1:], levels[:-1], rtol=RELATIVE_ROUNDING, atol=0)
    if falls.any():
        i, step = np.argwhere(falls)[0]
        raise FaultyCode(
            f"{formula.what}{formula.place} must grow with s.C. But at t = {number(t[step])} it falls from "
            f"{number(levels[i, step])} to {number(levels[i + 1, step])} as C goes from {number(constants[i])} to "
            f"{number(constants[i + 1])}. Make the unknown constant its reciprocal"
        )


def _reads_the_constant(formula: Checked) -> bool:
    """Whether some branch of a formula or of its helpers has `.C`, or the string "C" as in `s.parameters["C"]`."""
    return any(
        instruction.opname in ("LOAD_ATTR", "LOAD_CONST") and instruction.argval == UNKNOWN
        for code in code_run_by(formula.function)
        for instruction in instructions_of(code)
    )


# Claims about one step


def try_inequality(claim: StepInequality, place: str) -> None:
    """Refuse an inequality whose sides or hypotheses, on one instance, depend on the others of its batch."""
    instances = np.arange(INSTANCES_TRIED)

    def values_in(column: int, chosen: Ints) -> Floats:
        return _all_sides(claim, _simple_steps(claim, chosen))[:, column]

    try:
        with np.errstate(all="ignore"):
            table = _all_sides(claim, _simple_steps(claim, instances))
            found = [
                disagreement(partial(values_in, column), instances, values, SAME_VALUE)
                for column, values in enumerate(table.T)
            ]
    except FaultyCode:
        raise
    except Exception:
        return  # It may have no value on these instances. If it has none on the audit's, the audit says so.
    differs = next(filter(None, found), None)
    if differs:
        raise FaultyCode(
            f"claim{place}: a side in {claim.id} is {differs}, both on one instance. "
            "Axis 0 runs over the instances, so reduce with axis=1 and keepdims=True"
        )


def _all_sides(claim: StepInequality, step: Step) -> Floats:
    """Every entry of the claim's sides and of those of its hypotheses, with a row for each instance."""
    sides = list(sides_of(claim, step))
    for hypothesis in claim.hypotheses(step):
        sides += aligned(claim, step, hypothesis.left, hypothesis.right)
    return np.hstack(sides).astype(np.float64)


def _simple_steps(claim: StepInequality, chosen: Ints) -> Step:
    """Some of a few instances with d = 3 and k = 2. They differ in every number, and lose no digits to rounding."""
    shares = (chosen + 1) / (INSTANCES_TRIED + 1)
    signs = np.array([[1, 1, 1], [1, 1, -1], [1, -1, 1], [1, -1, -1]])
    noise = 0 if claim.rank_k else 0.5
    x = np.array([signs * [2 + share, 1 + share, noise * share] for share in shares])
    W = np.array([np.linalg.qr([[1, 0], [0, 1], [share, share / 2]]).Q.T for share in shares])
    weights = np.full((len(chosen), len(signs)), 1 / len(signs))

    parameters: dict[str, Floats] = {}
    for name, span in claim.parameters.items():
        unit = span.unit(Step(parameters, k=2, x=x, weights=weights, W=W))
        value = span.low * (span.high / span.low) ** shares[:, None] * unit
        parameters[name] = np.ceil(value) if span.whole else value
    return Step(parameters, k=2, x=x, weights=weights, W=W)
