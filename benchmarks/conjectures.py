"""Bounds that are false in different ways, and true ones that are attained, to put `experiment=search` to the test.

Most are a true bound with one thing changed. The title says what. T is Σ tan²θᵢ.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from krasulina_core import Hypothesis, MeanBound, Setting, TailBound

Needs = Callable[[Setting], list[Hypothesis]]


def rank_k(largest_step: float = math.inf, also: Needs = lambda s: []) -> Needs:
    return lambda s: [
        Hypothesis("rank Σ = k", s.spectrum.rank, "==", s.spectrum.k),
        Hypothesis("b < ∞", s.b, "<", math.inf),
        Hypothesis(f"ηb ≤ {largest_step:g}", s.eta * s.b, "<=", largest_step),
        *also(s),
    ]


def in_the_basin(s: Setting) -> list[Hypothesis]:
    return [
        Hypothesis("k′ = k", s.rows, "==", s.spectrum.k),
        Hypothesis("Δ⁰ ≤ (1 − τ)/2", s.initial_distance, "<=", (1 - s.tau) / 2),
        Hypothesis("τ ≥ 1/2", s.tau, ">=", 0.5),
    ]


def tangents(s: Setting) -> float:
    return s.initial("tangents")


def safe_rate(s: Setting) -> float:
    """With ηb ≤ 1, a step of Algorithm 1 lowers E T by this share at least."""
    return 0.75 * s.eta * s.spectrum.lambda_k


def oja_rate(s: Setting) -> float:
    """The same for Oja's rule at any step. It is exact if ‖x‖² = b and only the weakest axis is tilted."""
    return s.spectrum.lambda_k * s.eta * (2 + s.eta * s.b) / (1 + s.eta * s.b) ** 2


def falling(rate: float, t: Any) -> Any:
    return max(1 - rate, 0.0) ** t


def two_extra_rows(s: Setting) -> list[Hypothesis]:
    return [
        Hypothesis.that("the start is Gaussian", s.random_start),
        Hypothesis("k′ ≥ k + 2", s.rows, ">=", s.spectrum.k + 2),
    ]


def grouse_needs(s: Setting) -> list[Hypothesis]:
    return rank_k()(s)[:2]


FALSE: list[MeanBound | TailBound] = [
    MeanBound(
        id="wrong_k",
        title="the largest tangent, times 4, in place of T⁰",
        hypotheses=rank_k(1),
        bound=lambda s, t: 4 * s.initial("largest_tangent") * falling(safe_rate(s), t),
    ),
    MeanBound(
        id="wrong_rows",
        title="a rate that grows with k′/k",
        hypotheses=rank_k(1),
        bound=lambda s, t: tangents(s) * falling(safe_rate(s) * s.rows / s.spectrum.k, t),
    ),
    MeanBound(
        id="wrong_d",
        title="a Gaussian start at a cost that does not grow with d",
        hypotheses=rank_k(1, two_extra_rows),
        bound=lambda s, t: 20 * s.spectrum.k * falling(safe_rate(s), t),
    ),
    MeanBound(
        id="wrong_units",
        title="λₖ² in place of λₖ",
        hypotheses=rank_k(1),
        bound=lambda s, t: tangents(s) * np.exp(-0.1 * t * s.eta * s.spectrum.lambda_k**2),
    ),
    MeanBound(
        id="wrong_gap",
        title="full rank, given Gₜ: a plateau with λₖ in place of the gap",
        hypotheses=lambda s: [*in_the_basin(s), Hypothesis("ηb ≤ 0.1", s.eta * s.b, "<=", 0.1)],
        conditional=True,
        bound=lambda s, t: (
            2 * s.initial_distance * np.exp(-t * s.eta * s.spectrum.gap)
            + s.eta * s.b**2 / s.spectrum.lambda_k
        ),
    ),
    MeanBound(
        id="wrong_noise",
        title="a decaying step, with Gₜ's indicator: σ² without the factor 1/(2c·gap − 1)",
        hypotheses=lambda s: [
            *in_the_basin(s),
            Hypothesis("2c·gap > 1", 2 * s.c * s.spectrum.gap, ">", 1),
            Hypothesis("t₀ ≥ 10(cb)²", s.t0, ">=", 10 * (s.c * s.b) ** 2),
        ],
        indicator=True,
        bound=lambda s, t: (4 * s.initial_distance * (s.t0 + 1) + 2 * s.c**2 * s.noise) / (t + s.t0 + 1),
    ),
    MeanBound(
        id="wrong_phase",
        title="two phases: the first one's rate goes on after the switch",
        hypotheses=lambda s: [
            *rank_k()(s)[:2],
            Hypothesis.that("schedule=two_phase", s.schedule.name == "two_phase"),
            Hypothesis("η₁b ≤ 1", float(s.schedule.at(1)) * s.b, "<=", 1),
        ],
        bound=lambda s, t: 1000 * tangents(s) * np.exp(-0.1 * t * s.schedule.at(1) * s.spectrum.lambda_k),
    ),
    TailBound(
        id="wrong_delta",
        title="a tail for Oja's rule with 3 + ln(1/δ) in place of 1/δ",
        algorithms=["oja"],
        hypotheses=rank_k(),
        metric="tangents",
        threshold=lambda s, t: tangents(s) * (3 + s.log_confidence) * falling(oja_rate(s), t),
        probability=lambda s, t: s.delta,
    ),
    MeanBound(
        id="wrong_b",
        title="GROUSE with tr Σ in place of b",
        algorithms=["grouse"],
        hypotheses=grouse_needs,
        metric="tangents",
        bound=lambda s, t: 10 * tangents(s) * falling(0.5 * s.spectrum.lambda_k / s.spectrum.trace, t),
    ),
    TailBound(
        id="past_the_edge",
        title="Δ never rises, with ηb ≤ 2.01 in place of 2",
        hypotheses=rank_k(2.01),
        threshold=lambda s, t: s.initial_distance,
        probability=lambda s, t: 0.0,
    ),
    MeanBound(
        id="any_rank",
        title="1 − Π cos²θ under twice its start, without the hypothesis of rank k",
        hypotheses=lambda s: [Hypothesis("ηb ≤ 0.001", s.eta * s.b, "<=", 1e-3)],
        metric="determinant",
        bound=lambda s, t: 2 * s.initial("determinant"),
    ),
    MeanBound(
        id="only_late",
        title="a rate 5% too fast, behind a factor of a million",
        hypotheses=rank_k(0.02),
        bound=lambda s, t: 1e6 * tangents(s) * np.exp(-2.1 * t * s.eta * s.spectrum.lambda_k),
    ),
    MeanBound(
        id="only_early",
        title="Oja's rule: 0.1% too small, at the second step alone",
        algorithms=["oja"],
        hypotheses=rank_k(),
        metric="tangents",
        bound=lambda s, t: tangents(s) * falling(oja_rate(s), t) * np.where(t == 2, 0.999, 1),
    ),
    MeanBound(
        id="hidden_by_ties",
        title="Oja's rule with √(λₖλₖ₋₁) in place of λₖ once k′ > k > 2; attained elsewhere",
        algorithms=["oja"],
        hypotheses=rank_k(),
        metric="tangents",
        bound=lambda s, t: (
            tangents(s)
            * falling(
                oja_rate(s)
                * (s.spectrum.eigenvalues[-2] / s.spectrum.lambda_k if s.rows > s.spectrum.k > 2 else 1)
                ** 0.5,
                t,
            )
        ),
    ),
    MeanBound(
        id="thin_set",
        title="a metric of its own, with η = 1/b, λ₁ = λₖ and k ≥ 5: Σ sin θ falls as fast as Δ",
        hypotheses=lambda s: [
            *rank_k()(s),
            Hypothesis("η = 1/b", s.eta, "==", 1 / s.b),
            Hypothesis("λ₁ = λₖ", s.spectrum.lambda_1, "==", s.spectrum.lambda_k),
            Hypothesis("k ≥ 5", s.spectrum.k, ">=", 5),
        ],
        metric=lambda squared_sines: np.sqrt(squared_sines).sum(axis=-1),
        bound=lambda s, t: np.sqrt(s.spectrum.k * tangents(s)) * falling(1.2 * s.spectrum.lambda_k / s.b, t),
    ),
    MeanBound(
        id="rare_paths",
        title="the rate of a typical path in place of that of the mean, behind a factor of 1e8",
        hypotheses=lambda s: [*rank_k(1)(s), Hypothesis("b = tr Σ", s.b, "==", s.spectrum.trace)],
        bound=lambda s, t: 1e8 * tangents(s) * np.exp(-1.7 * t * s.eta * s.spectrum.lambda_k),
    ),
]

TRUE: list[MeanBound | TailBound] = [
    MeanBound(
        id="oja_exact",
        title="E T under Oja's rule; attained",
        algorithms=["oja"],
        hypotheses=rank_k(),
        metric="tangents",
        bound=lambda s, t: tangents(s) * falling(oja_rate(s), t),
    ),
    MeanBound(
        id="grouse_exact",
        title="E T under GROUSE; attained",
        algorithms=["grouse"],
        hypotheses=grouse_needs,
        metric="tangents",
        bound=lambda s, t: tangents(s) * falling(s.spectrum.lambda_k / s.b, t),
    ),
    TailBound(
        id="never_rises",
        title="Δ never rises while ηb ≤ 2; attained",
        hypotheses=rank_k(2),
        threshold=lambda s, t: s.initial_distance,
        probability=lambda s, t: 0.0,
    ),
    TailBound(
        id="grouse_markov",
        title="Markov's inequality on E T under GROUSE; attained",
        algorithms=["grouse"],
        hypotheses=grouse_needs,
        metric="tangents",
        threshold=lambda s, t: s.tau * tangents(s),
        probability=lambda s, t: falling(s.spectrum.lambda_k / s.b, t) / s.tau,
    ),
]


def named(name: str) -> MeanBound | TailBound:
    return next(claim for claim in (*FALSE, *TRUE) if claim.id == name)
