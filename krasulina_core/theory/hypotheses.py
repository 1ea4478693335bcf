"""Hypotheses that several of the paper's results and this project's share."""

import math

from ..verification.claims import Hypothesis
from ..verification.setting import Setting, start_radius


def single_samples(setting: Setting) -> list[Hypothesis]:
    """It goes without saying where it is met, and so is listed only for a run on mini-batches."""
    return [Hypothesis.that("one sample in each step: batch=1", False)] if setting.batch > 1 else []


def bounded(setting: Setting) -> Hypothesis:
    return Hypothesis("bounded samples: b < ∞", setting.b, "<", math.inf)


def rank_k(setting: Setting) -> Hypothesis:
    return Hypothesis("rank Σ = k", setting.spectrum.rank, "==", setting.spectrum.k)


def has_gap(setting: Setting) -> Hypothesis:
    return Hypothesis("gap > 0", setting.spectrum.gap, ">", 0.0)


def start_condition(setting: Setting) -> Hypothesis:
    return Hypothesis("Δ⁰ ≤ (1 − τ)/2", setting.initial_distance, "<=", start_radius(setting.tau))


def constant_step(setting: Setting) -> Hypothesis:
    return Hypothesis.that("the step is constant", setting.schedule.is_constant)


def decaying_step(setting: Setting) -> Hypothesis:
    return Hypothesis.that("the step is c/(t + t₀)", setting.schedule.is_inverse_time)
