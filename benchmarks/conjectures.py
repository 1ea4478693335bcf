"""Bounds that are false in different ways, and true ones that are attained, to put `experiment=search` to the test.

Most are a true bound with one thing changed. The title says what. T is Σ tan²θᵢ.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from krasulina_core import Hypothesis, MeanBound, Setting, TailBound

Hypotheses = Callable[[Setting], list[Hypothesis]]


def bounded_rank_k(setting: Setting) -> list[Hypothesis]:
    """The data have rank k and are bounded. The step may be any."""
    return [
        Hypothesis("rank Σ = k", setting.spectrum.rank, "==", setting.spectrum.k),
        Hypothesis("b < ∞", setting.b, "<", math.inf),
    ]


def rank_k(largest_step: float = math.inf, also: Hypotheses = lambda setting: []) -> Hypotheses:
    """The hypotheses of bounded rank-k data and a constant step with ηb ≤ `largest_step`, and `also` some more."""

    def hypotheses(setting: Setting) -> list[Hypothesis]:
        on_step = Hypothesis(f"ηb ≤ {largest_step:g}", setting.eta * setting.b, "<=", largest_step)
        return [*bounded_rank_k(setting), on_step, *also(setting)]

    return hypotheses


def in_the_basin(setting: Setting) -> list[Hypothesis]:
    """The start is well inside a narrow basin, and has no extra rows."""
    return [
        Hypothesis("k′ = k", setting.rows, "==", setting.spectrum.k),
        Hypothesis("Δ⁰ ≤ (1 − τ)/2", setting.initial_distance, "<=", (1 - setting.tau) / 2),
        Hypothesis("τ ≥ 1/2", setting.tau, ">=", 0.5),
    ]


def two_extra_rows(setting: Setting) -> list[Hypothesis]:
    """A Gaussian start with enough extra rows for E T⁰ to be finite."""
    return [
        Hypothesis.that("the start is Gaussian", setting.random_start),
        Hypothesis("k′ ≥ k + 2", setting.rows, ">=", setting.spectrum.k + 2),
    ]


def tangents(setting: Setting) -> float:
    """T⁰."""
    return setting.initial("tangents")


def safe_rate(setting: Setting) -> float:
    """With ηb ≤ 1, a step of Algorithm 1 lowers E T by this share at least."""
    return 0.75 * setting.eta * setting.spectrum.lambda_k


def oja_rate(setting: Setting) -> float:
    """The same share for Oja's rule, at any step. It is exact if ‖x‖² = b and only the weakest axis is tilted."""
    eta = setting.eta
    return setting.spectrum.lambda_k * eta * (2 + eta * setting.b) / (1 + eta * setting.b) ** 2


def grouse_rate(setting: Setting) -> float:
    """The same share for GROUSE."""
    return setting.spectrum.lambda_k / setting.b


def falling(rate: float, t: Any) -> Any:
    """What is left after t steps that each take away the share `rate`."""
    return max(1 - rate, 0.0) ** t


# The bounds that are too long to write in their claims. Each is named for its claim's id.


def wrong_gap(setting: Setting, t: Any) -> Any:
    transient = 2 * setting.initial_distance * np.exp(-t * setting.eta * setting.spectrum.gap)
    plateau = setting.eta * setting.b**2 / setting.spectrum.lambda_k
    return transient + plateau


def wrong_noise(setting: Setting, t: Any) -> Any:
    transient = 4 * setting.initial_distance * (setting.t0 + 1)
    noise = 2 * setting.c**2 * setting.noise
    return (transient + noise) / (t + setting.t0 + 1)


def wrong_phase(setting: Setting, t: Any) -> Any:
    first_step = setting.schedule.at(1)
    return 1000 * tangents(setting) * np.exp(-0.1 * t * first_step * setting.spectrum.lambda_k)


def wrong_b(setting: Setting, t: Any) -> Any:
    rate = 0.5 * setting.spectrum.lambda_k / setting.spectrum.trace
    return 10 * tangents(setting) * falling(rate, t)


def only_early(setting: Setting, t: Any) -> Any:
    true_bound = tangents(setting) * falling(oja_rate(setting), t)
    return true_bound * np.where(t == 2, 0.999, 1)


def hidden_by_ties(setting: Setting, t: Any) -> Any:
    spectrum = setting.spectrum
    rate = oja_rate(setting)
    if setting.rows > spectrum.k > 2:
        rate *= (spectrum.eigenvalues[-2] / spectrum.lambda_k) ** 0.5
    return tangents(setting) * falling(rate, t)


def thin_set(setting: Setting, t: Any) -> Any:
    rate = 1.2 * setting.spectrum.lambda_k / setting.b
    return np.sqrt(setting.spectrum.k * tangents(setting)) * falling(rate, t)


def rare_signal(setting: Setting, t: Any) -> Any:
    rate = (2 - setting.eta * setting.b) * setting.eta * setting.spectrum.lambda_k
    return 2.5 * setting.initial_distance * np.exp(-rate * t)


def small_steps(setting: Setting, factor: float) -> list[Hypothesis]:
    """Any spectrum, a start in the basin, and a first step that is so many times smaller than gap/b²."""
    scaled_step = factor * float(setting.schedule.at(1)) * setting.b**2
    return [
        *in_the_basin(setting),
        Hypothesis(f"{factor:g}η₁b² ≤ gap", scaled_step, "<=", setting.spectrum.gap),
    ]


def small_constant_step(factor: float) -> Hypotheses:
    return lambda setting: [*small_steps(setting, factor), Hypothesis("η > 0", setting.eta, ">", 0)]


def small_decaying_step(factor: float) -> Hypotheses:
    def hypotheses(setting: Setting) -> list[Hypothesis]:
        fast_enough = Hypothesis("c·gap ≥ 2", setting.c * setting.spectrum.gap, ">=", 2)
        return [*small_steps(setting, factor), fast_enough]

    return hypotheses


def transient(setting: Setting, t: Any) -> Any:
    """What is left of the start, with room to spare."""
    return 3 * setting.initial_distance * np.exp(-setting.spectrum.gap * setting.schedule.total(t))


def too_fast_a_power(factor: float, power: float) -> Callable[[Setting, Any], Any]:
    """A bound whose noise term begins so many times too high, and falls with a power over 1."""

    def bound(setting: Setting, t: Any) -> Any:
        t0 = setting.t0 + 1
        noise = factor * (setting.c * setting.b) ** 2 / t0
        return transient(setting, t) + noise * (t0 / (t0 + t)) ** power

    return bound


def few_pairs(setting: Setting, t: Any) -> Any:
    spectrum = setting.spectrum
    next_eigenvalue = spectrum.lambda_k - spectrum.gap
    return transient(setting, t) + 2000 * setting.eta * spectrum.lambda_k * next_eigenvalue / spectrum.gap


def light_tail(setting: Setting, t: Any) -> Any:
    noise = 0.33 * setting.eta * setting.b**2 / setting.spectrum.gap
    return 2 * transient(setting, t) + noise * setting.log_confidence**0.75


FALSE: list[MeanBound | TailBound] = [
    MeanBound(
        id="wrong_k",
        title="the largest tangent, times 4, in place of T⁰",
        hypotheses=rank_k(1),
        bound=lambda setting, t: 4 * setting.initial("largest_tangent") * falling(safe_rate(setting), t),
    ),
    MeanBound(
        id="wrong_rows",
        title="a rate that grows with k′/k",
        hypotheses=rank_k(1),
        bound=lambda setting, t: (
            tangents(setting) * falling(safe_rate(setting) * setting.rows / setting.spectrum.k, t)
        ),
    ),
    MeanBound(
        id="wrong_d",
        title="a Gaussian start at a cost that does not grow with d",
        hypotheses=rank_k(1, also=two_extra_rows),
        bound=lambda setting, t: 20 * setting.spectrum.k * falling(safe_rate(setting), t),
    ),
    MeanBound(
        id="wrong_units",
        title="λₖ² in place of λₖ",
        hypotheses=rank_k(1),
        bound=lambda setting, t: (
            tangents(setting) * np.exp(-0.1 * t * setting.eta * setting.spectrum.lambda_k**2)
        ),
    ),
    MeanBound(
        id="wrong_gap",
        title="full rank, given Gₜ: a plateau with λₖ in place of the gap",
        hypotheses=lambda setting: [
            *in_the_basin(setting),
            Hypothesis("ηb ≤ 0.1", setting.eta * setting.b, "<=", 0.1),
        ],
        conditional=True,
        bound=wrong_gap,
    ),
    MeanBound(
        id="wrong_noise",
        title="a decaying step, with Gₜ's indicator: σ² without the factor 1/(2c·gap − 1)",
        hypotheses=lambda setting: [
            *in_the_basin(setting),
            Hypothesis("2c·gap > 1", 2 * setting.c * setting.spectrum.gap, ">", 1),
            Hypothesis("t₀ ≥ 10(cb)²", setting.t0, ">=", 10 * (setting.c * setting.b) ** 2),
        ],
        indicator=True,
        bound=wrong_noise,
    ),
    MeanBound(
        id="wrong_phase",
        title="two phases: the first one's rate goes on after the switch",
        hypotheses=lambda setting: [
            *bounded_rank_k(setting),
            Hypothesis.that("schedule=two_phase", setting.schedule.name == "two_phase"),
            Hypothesis("η₁b ≤ 1", float(setting.schedule.at(1)) * setting.b, "<=", 1),
        ],
        bound=wrong_phase,
    ),
    TailBound(
        id="wrong_delta",
        title="a tail for Oja's rule with 3 + ln(1/δ) in place of 1/δ",
        algorithms=["oja"],
        hypotheses=rank_k(),
        metric="tangents",
        threshold=lambda setting, t: (
            tangents(setting) * (3 + setting.log_confidence) * falling(oja_rate(setting), t)
        ),
        probability=lambda setting, t: setting.delta,
    ),
    MeanBound(
        id="wrong_b",
        title="GROUSE with tr Σ in place of b",
        algorithms=["grouse"],
        hypotheses=bounded_rank_k,
        metric="tangents",
        bound=wrong_b,
    ),
    TailBound(
        id="past_the_edge",
        title="Δ never rises, with ηb ≤ 2.01 in place of 2",
        hypotheses=rank_k(2.01),
        threshold=lambda setting, t: setting.initial_distance,
        probability=lambda setting, t: 0.0,
    ),
    MeanBound(
        id="any_rank",
        title="1 − Π cos²θ under twice its start, without the hypothesis of rank k",
        hypotheses=lambda setting: [Hypothesis("ηb ≤ 0.001", setting.eta * setting.b, "<=", 1e-3)],
        metric="determinant",
        bound=lambda setting, t: 2 * setting.initial("determinant"),
    ),
    MeanBound(
        id="only_late",
        title="a rate 5% too fast, behind a factor of a million",
        hypotheses=rank_k(0.02),
        bound=lambda setting, t: (
            1e6 * tangents(setting) * np.exp(-2.1 * t * setting.eta * setting.spectrum.lambda_k)
        ),
    ),
    MeanBound(
        id="only_early",
        title="Oja's rule: 0.1% too small, at the second step alone",
        algorithms=["oja"],
        hypotheses=rank_k(),
        metric="tangents",
        bound=only_early,
    ),
    MeanBound(
        id="hidden_by_ties",
        title="Oja's rule with √(λₖλₖ₋₁) in place of λₖ once k′ > k > 2; attained elsewhere",
        algorithms=["oja"],
        hypotheses=rank_k(),
        metric="tangents",
        bound=hidden_by_ties,
    ),
    MeanBound(
        id="thin_set",
        title="a metric of its own, with η = 1/b, λ₁ = λₖ and k ≥ 5: Σ sin θ falls as fast as Δ",
        hypotheses=lambda setting: [
            *rank_k()(setting),
            Hypothesis("η = 1/b", setting.eta, "==", 1 / setting.b),
            Hypothesis("λ₁ = λₖ", setting.spectrum.lambda_1, "==", setting.spectrum.lambda_k),
            Hypothesis("k ≥ 5", setting.spectrum.k, ">=", 5),
        ],
        metric=lambda squared_sines: np.sqrt(squared_sines).sum(axis=-1),
        bound=thin_set,
    ),
    MeanBound(
        id="rare_paths",
        title="the rate of a typical path in place of that of the mean, behind a factor of 1e8",
        hypotheses=lambda setting: [
            *rank_k(1)(setting),
            Hypothesis("b = tr Σ", setting.b, "==", setting.spectrum.trace),
        ],
        bound=lambda setting, t: (
            1e8 * tangents(setting) * np.exp(-1.7 * t * setting.eta * setting.spectrum.lambda_k)
        ),
    ),
    MeanBound(
        id="rare_signal",
        title="a factor of 2.5, which is enough for small steps; large steps on rare samples need 4.1",
        hypotheses=rank_k(
            0.5, also=lambda setting: [Hypothesis("Δ⁰ ≤ 1/2", setting.initial_distance, "<=", 0.5)]
        ),
        bound=rare_signal,
    ),
    # These fail only at or beyond a limit of the search: in the steps, the rank, d, the chance or the precision.
    MeanBound(
        id="late_power",
        title="tiny decaying steps: noise that falls as 1/t^1.1, from 100 times too high",
        hypotheses=small_decaying_step(1e7),
        conditional=True,
        bound=too_fast_a_power(100, 1.1),
    ),
    MeanBound(
        id="late_and_slow",
        title="a rule with no leaps: noise that falls as 1/t^1.5",
        algorithms=["implicit_krasulina"],
        hypotheses=small_decaying_step(1),
        conditional=True,
        bound=too_fast_a_power(1, 1.5),
    ),
    MeanBound(
        id="few_pairs",
        title="a tiny constant step: a plateau with 4,000 in place of k(rank Σ − k)",
        hypotheses=small_constant_step(1e5),
        conditional=True,
        bound=few_pairs,
    ),
    MeanBound(
        id="low_plateau",
        title="a plateau that is 7% too low",
        hypotheses=small_constant_step(100),
        conditional=True,
        bound=lambda setting, t: (
            transient(setting, t) + 0.93 * setting.eta * setting.noise / (2 * setting.spectrum.gap)
        ),
    ),
    TailBound(
        id="light_tail",
        title="Oja's rule: a plateau with ln(1/δ)^0.75, which fails from δ = 1e-4",
        algorithms=["oja"],
        hypotheses=lambda setting: [
            *small_constant_step(50)(setting),
            Hypothesis("δ ≤ 0.05", setting.delta, "<=", 0.05),
        ],
        threshold=light_tail,
        probability=lambda setting, t: setting.delta,
    ),
    TailBound(
        id="short_burn_in",
        title="a burn-in from a Gaussian start with no ln d, which fails from about d = 1e7",
        hypotheses=rank_k(0.1, also=two_extra_rows),
        threshold=lambda setting, t: 0.5,
        probability=lambda setting, t: np.where(t * setting.eta * setting.spectrum.lambda_k >= 9, 0.25, 1.0),
    ),
]

TRUE: list[MeanBound | TailBound] = [
    MeanBound(
        id="oja_exact",
        title="E T under Oja's rule; attained",
        algorithms=["oja"],
        hypotheses=rank_k(),
        metric="tangents",
        bound=lambda setting, t: tangents(setting) * falling(oja_rate(setting), t),
    ),
    MeanBound(
        id="grouse_exact",
        title="E T under GROUSE; attained",
        algorithms=["grouse"],
        hypotheses=bounded_rank_k,
        metric="tangents",
        bound=lambda setting, t: tangents(setting) * falling(grouse_rate(setting), t),
    ),
    TailBound(
        id="never_rises",
        title="Δ never rises while ηb ≤ 2; attained",
        hypotheses=rank_k(2),
        threshold=lambda setting, t: setting.initial_distance,
        probability=lambda setting, t: 0.0,
    ),
    TailBound(
        id="grouse_markov",
        title="Markov's inequality on E T under GROUSE; attained",
        algorithms=["grouse"],
        hypotheses=bounded_rank_k,
        metric="tangents",
        threshold=lambda setting, t: setting.tau * tangents(setting),
        probability=lambda setting, t: falling(grouse_rate(setting), t) / setting.tau,
    ),
]


def named(name: str) -> MeanBound | TailBound:
    """The claim with this id. claim/conjecture.yaml calls this, with the key `claim.name`."""
    return next(claim for claim in (*FALSE, *TRUE) if claim.id == name)
