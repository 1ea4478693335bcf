"""The statements behind Theorem 2 (Tang 2019, sections G and H)."""

import math

import numpy as np

from ..theory import theorem2
from ..verification.claims import Hypothesis
from ..verification.setting import Setting
from . import terms
from .inequality import Inequality, Printed, Range, Sides, StepInequality, all_of, step_sizes
from .instances import Instance, Numbers, Step

RECURSION_STEPS = 100

_PROMISE = r"2 \eta \, \mathrm{gap} \, \Delta (1 - \Delta)"
_ALLOWANCE = r"\eta^2 C \, \mathrm{tr}\, \Sigma (I - P)"


def _allowance(step: Step) -> Numbers:
    return step.eta**2 * terms.curvature(step) * terms.residual_variance(step)


def _printed_gain(step: Step, noise: tuple[str, Numbers] | None = None) -> Printed:
    return terms.printed_gain(step, "gap", ("η²C·tr Σ(I − P)", _allowance(step)), noise)


def _noise_constant(setting: Setting) -> float:
    return theorem2.noise_constant(setting, setting.c)


def _least_t0(step: Step) -> Numbers:
    return step.apply(lambda setting: theorem2.least_t0(setting, setting.c))


def _t0_step(step: Step) -> Sides:
    half = step.distance / 2
    s = np.log((step["i"] + 1) ** 2 / step["delta"]) / half
    return 2 * s, half * (step["t0"] + step["i"]) / (4 * step.apply(_noise_constant) * step["c"] ** 2)


def _printed_t0_step(step: Step) -> Printed:
    left, right = _t0_step(step)
    shown = {"B": step.apply(_noise_constant), "the least t₀": _least_t0(step)}
    return Printed(("2·ln((i + 1)²/δ)/(Δ/2)", left), "≤", ("(Δ/2)(t₀ + i)/(4Bc²)", right), shown)


PROPOSITION4_T0_STEP = StepInequality(
    id="proposition4_t0_step",
    title="Proof of Proposition 4: t₀ is large enough",
    source="section G.1",
    statement=(
        r"2 s_i \le \frac{\Delta (t_0 + i)}{4 B c^2}, \quad \Delta = \frac{\Delta^0}{2},"
        r" \quad s_i = \frac{1}{\Delta} \ln \frac{(i + 1)^2}{\delta}"
    ),
    parameters={
        "tau": Range(0.05, 1, unit=lambda step: 1 - 2 * step.distance),
        "delta": Range(1e-3, 1 / math.e),
        "c": Range(1, 10, unit=lambda step: step.apply(theorem2.least_c)),
        "t0": Range(1, 100, unit=_least_t0),
        "i": Range(1, 1e9, whole=True),
    },
    hypotheses=lambda step: [*terms.proper_tau(step), *step.assume(theorem2.parameter_limits)],
    sides=_t0_step,
    printed=_printed_t0_step,
    erratum=True,
)


def _lemma5(step: Step) -> Sides:
    """`time` is i + 1 + t₀, so that η = c/time."""
    s, c = step["s"], step.eta * step["time"]
    contraction = step.distance * step.apply(theorem2.beta, c=c) / step["time"]
    return terms.soft_rise(step, s) + contraction, (1 + s) * step.eta**2 * step.apply(_noise_constant, c=c)


LEMMA5 = StepInequality(
    id="lemma5",
    title="Lemma 5: the supermartingale on full-rank data",
    source="section G.2",
    statement=(
        r"\mathbb{E}\, e^{s \Delta^{+}} \le \exp\left(s \Delta \left(1 - \frac{\beta}{i + 1 + t_0}\right)"
        r" + (s + s^2) \frac{c^2 B}{(i + 1 + t_0)^2}\right)"
    ),
    parameters={"eta": step_sizes(), "time": Range(1, 1e4), "tau": terms.BASINS, "s": terms.EXPONENTS},
    hypotheses=lambda step: [*terms.in_basin(step), Hypothesis("i + 1 + t₀ > 1", step["time"], ">", 1)],
    sides=_lemma5,
)

PROPOSITION5_V1 = StepInequality(
    id="proposition5_v1",
    title="Proposition 5 (V1): the mean gain on full-rank data",
    source="section H",
    statement=rf"\mathbb{{E}}[\Delta - \Delta^{{+}}] \ge {_PROMISE} - {_ALLOWANCE}",
    sides=lambda step: (terms.shortfall(step, 0, step.mean(step.gain)), _allowance(step)),
    printed=_printed_gain,
)

PROPOSITION5_V2 = StepInequality(
    id="proposition5_v2",
    title="Proposition 5 (V2), for any Z within its bound",
    source="section H",
    statement=(
        rf"\Delta - \Delta^{{+}} \ge {_PROMISE} + 2 \eta Z - {_ALLOWANCE},"
        r" \quad |Z| \le 2 (b + F) \sqrt{\Delta}"
    ),
    # An atom that fails at the most favourable Z fails at every Z.
    sides=lambda step: (terms.shortfall(step, -terms.noise_limit(step), step.gain), _allowance(step)),
    printed=lambda step: _printed_gain(step, ("the least Z = −2(b + F)√Δ", -terms.noise_limit(step))),
    erratum=True,
)


def _repaired(step: Step) -> Sides:
    noise = step.g - step.drift
    return all_of((abs(noise), terms.noise_limit(step)), (terms.shortfall(step, noise, step.gain), step.q))


PROPOSITION5_V2_REPAIRED = StepInequality(
    id="proposition5_v2_repaired",
    title="Proposition 5 (V2), repaired",
    source="this project",
    statement=(
        rf"\Delta - \Delta^{{+}} \ge {_PROMISE} + 2 \eta Z - \eta^2 \|s\|^2 \|r\|^2,"
        r" \quad Z = g - \Gamma, \quad |Z| \le 2 (b + F) \sqrt{\Delta}"
    ),
    sides=_repaired,
)

LEMMA6 = StepInequality(
    id="lemma6",
    title="Lemma 6: the drift on full-rank data",
    source="section H.1",
    statement=r"\Gamma \ge \mathrm{gap} \, \Delta (1 - \Delta), \quad \Delta = 0 \Rightarrow \Gamma = 0",
    parameters={},
    sides=terms.drift_lemma,
)


def _lemma8(given: Instance) -> Sides:
    """The largest sequence that the lemma covers: the recursion with equality, and 1 − a/t clipped at 0."""
    a, b, t0 = 1 + given["a_minus_1"], given["b"], given["t0"]
    t = t0 + np.arange(1, RECURSION_STEPS + 1)
    sequence = [given["u0"][:, 0]]
    for factor, noise in zip(np.maximum(1 - a / t, 0).T, (b / t**2).T, strict=True):
        sequence.append(factor * sequence[-1] + noise)
    transient = ((t0 + 1) / (t + 1)) ** a * given["u0"]
    return np.column_stack(sequence[1:]), transient + b / (a - 1) * (1 + 1 / (t0 + 1)) ** (a + 1) / (t + 1)


LEMMA8 = Inequality(
    id="lemma8",
    title="Lemma 8: the recursion uₜ ≤ (1 − a/t)uₜ₋₁ + b/t²",
    source="section H.2",
    statement=(
        r"u_t \le \left(\frac{t_0 + 1}{t + 1}\right)^a u_{t_0}"
        r" + \frac{b}{a - 1} \left(1 + \frac{1}{t_0 + 1}\right)^{a + 1} \frac{1}{t + 1}"
    ),
    parameters={
        "a_minus_1": Range(1e-2, 50),
        "b": Range(1e-3, 1e3),
        "t0": Range(1e-2, 1e3),
        "u0": Range(1e-6, 1e2),
    },
    sides=_lemma8,
)
