"""The statements behind Theorem 2, which is about any data with a gap (Tang 2019, sections G and H).

terms.py explains the symbols, and why the bounds on the gain are rearranged. For each statement that is marked as an
erratum, docs/findings.md gives a counterexample and a repair.
"""

import math

import numpy as np

from ..theory import theorem2
from ..verification.claims import Hypothesis
from ..verification.ranges import Range
from . import terms
from .inequality import Inequality, Printed, Sides, StepInequality, Term, all_of, step_sizes
from .instances import Instance, Numbers, Step

# The recursion of Lemma 8 is followed for this many steps.
RECURSION_STEPS = 100

# The two terms of the bounds on the gain, as they are written in the statements.
_DRIFT_LATEX = r"2 \eta \, \mathrm{gap} \, \Delta (1 - \Delta)"
_ERROR_LATEX = r"\eta^2 C \, \mathrm{tr}\, \Sigma (I - P)"


def _error_term(step: Step) -> Numbers:
    """η²C·tr Σ(I − P), the error term of Proposition 5."""
    return step.eta**2 * terms.curvature(step) * terms.residual_variance(step)


def _printed_gain(step: Step, noise: Term | None = None) -> Printed:
    """Proposition 5 as it is printed: V2 if a `noise` is given, and otherwise V1."""
    error = Term("η²C·tr Σ(I − P)", _error_term(step))
    return terms.printed_gain(step, gap_symbol="gap", error=error, noise=noise)


def _noise_constant(step: Step, c: Numbers) -> Numbers:
    """Theorem 2's constant B, for the steps c/(t + t₀)."""
    return step.apply(lambda setting: theorem2.noise_constant(setting, setting.c), c=c)


def _least_t0(step: Step) -> Numbers:
    """The least t₀ that Theorem 2 allows, for a run that starts at this step's W."""
    return step.apply(lambda setting: theorem2.least_t0(setting, setting.c))


def _t0_step(step: Step) -> Sides:
    """The step's W is the start of a run, so its distance is Δ⁰. The parameter `i` is a later time in that run."""
    i = step["i"]
    c = step["c"]
    half_distance = step.distance / 2
    s = np.log((i + 1) ** 2 / step["delta"]) / half_distance
    return 2 * s, half_distance * (step["t0"] + i) / (4 * _noise_constant(step, c) * c**2)


def _printed_t0_step(step: Step) -> Printed:
    left, right = _t0_step(step)
    return Printed(
        left=Term("2·ln((i + 1)²/δ)/(Δ/2)", left),
        relation="≤",
        right=Term("(Δ/2)(t₀ + i)/(4Bc²)", right),
        terms=[Term("B", _noise_constant(step, step["c"])), Term("the least t₀", _least_t0(step))],
    )


PROPOSITION4_T0_STEP = StepInequality(
    id="proposition4_t0_step",
    title="Proof of Proposition 4: t₀ is large enough",
    source="section G.1",
    statement=(
        r"2 s_i \le \frac{\Delta (t_0 + i)}{4 B c^2}, \quad \Delta = \frac{\Delta^0}{2},"
        r" \quad s_i = \frac{1}{\Delta} \ln \frac{(i + 1)^2}{\delta}"
    ),
    # The units keep the draws within the theorem's hypotheses on Δ⁰, c and t₀.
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
    """The statement in logarithms and divided by s. The parameter `time` is i + 1 + t₀, so that η = c/time."""
    s = step["s"]
    c = step.eta * step["time"]
    contraction = step.distance * step.apply(theorem2.beta, c=c) / step["time"]
    noise = (1 + s) * step.eta**2 * _noise_constant(step, c)
    return terms.exponential_rise(step, s) + contraction, noise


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
    statement=rf"\mathbb{{E}}[\Delta - \Delta^{{+}}] \ge {_DRIFT_LATEX} - {_ERROR_LATEX}",
    sides=lambda step: (terms.mean_shortfall(step), _error_term(step)),
    printed=_printed_gain,
)


def _most_favourable_noise(step: Step) -> Numbers:
    """The least Z that V2 allows. A sample that fails at this Z fails at every Z."""
    return -terms.noise_limit(step)


PROPOSITION5_V2 = StepInequality(
    id="proposition5_v2",
    title="Proposition 5 (V2), for any Z within its bound",
    source="section H",
    statement=(
        rf"\Delta - \Delta^{{+}} \ge {_DRIFT_LATEX} + 2 \eta Z - {_ERROR_LATEX},"
        r" \quad |Z| \le 2 (b + F) \sqrt{\Delta}"
    ),
    sides=lambda step: (terms.shortfall(step, _most_favourable_noise(step)), _error_term(step)),
    printed=lambda step: _printed_gain(step, Term("the least Z = −2(b + F)√Δ", _most_favourable_noise(step))),
    erratum=True,
)


def _proposition5_v2_repaired(step: Step) -> Sides:
    """V2 with q as its error term, which is large enough for every sample and not only on average."""
    noise = step.g - step.drift
    noise_bound = abs(noise), terms.noise_limit(step)
    gain_bound = terms.shortfall(step, noise), step.q
    return all_of(noise_bound, gain_bound)


PROPOSITION5_V2_REPAIRED = StepInequality(
    id="proposition5_v2_repaired",
    title="Proposition 5 (V2), repaired",
    source="this project",
    statement=(
        rf"\Delta - \Delta^{{+}} \ge {_DRIFT_LATEX} + 2 \eta Z - \eta^2 \|s\|^2 \|r\|^2,"
        r" \quad Z = g - \Gamma, \quad |Z| \le 2 (b + F) \sqrt{\Delta}"
    ),
    sides=_proposition5_v2_repaired,
)

LEMMA6 = StepInequality(
    id="lemma6",
    title="Lemma 6: the drift on full-rank data",
    source="section H.1",
    statement=r"\Gamma \ge \mathrm{gap} \, \Delta (1 - \Delta), \quad \Delta = 0 \Rightarrow \Gamma = 0",
    parameters={},
    sides=terms.drift_lemma,
)


def _lemma8(instance: Instance) -> Sides:
    """The largest sequence that the lemma covers against its bound, with an entry for each step.

    That sequence meets the recursion with equality. It is never negative, so 1 − a/t is clipped at 0.
    """
    # The lemma needs a > 1, and drawing a − 1 log-uniformly comes close to that edge.
    a = 1 + instance["a_minus_1"]
    b = instance["b"]
    t0 = instance["t0"]
    u0 = instance["u0"]
    t = t0 + np.arange(1, RECURSION_STEPS + 1)

    factors = np.maximum(1 - a / t, 0)
    increments = b / t**2
    u = u0[:, 0]
    sequence = []
    for i in range(RECURSION_STEPS):
        u = factors[:, i] * u + increments[:, i]
        sequence.append(u)

    transient = ((t0 + 1) / (t + 1)) ** a * u0
    noise = b / (a - 1) * (1 + 1 / (t0 + 1)) ** (a + 1) / (t + 1)
    return np.column_stack(sequence), transient + noise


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
