"""This project's results on rank-k data, proved in docs/proofs.md."""

import numpy as np

from ..theory import theorem1_sharp
from ..theory.theorem1_sharp import MONOTONE_LIMIT, THEOREM1_SHARP, moderate_step, near_start
from .inequality import Sides, StepInequality, all_of, step_sizes
from .instances import Numbers, Step, dot, total

MOST_PATHS = 128
MOST_STEPS = 6


def _monotone(step: Step) -> Sides:
    least_gain = theorem1_sharp.gain_factor(step.eta, step.b) * step.g
    return all_of((0, least_gain), (least_gain, step.gain))


MONOTONE = StepInequality(
    id="monotone",
    title="On rank-k data Δ never increases",
    source="this project",
    statement=r"\Delta - \Delta^{+} \ge \eta (2 - \eta b) \, g \ge 0",
    rank_k=True,
    parameters={"eta": step_sizes(MONOTONE_LIMIT)},
    hypotheses=lambda step: step.assume(lambda setting: [moderate_step(setting)]),
    sides=_monotone,
)


def next_projectors(step: Step, P: Numbers) -> Numbers:
    """Where each of an instance's projectors goes on each sample, with shape (n, projectors, atoms, d, d).

    The step is P ← P − ppᵀ/‖p‖² + yyᵀ/‖y‖² with y = p + η‖p‖²r, which needs no root.
    """
    p = step.x[:, None] @ P
    y = p + step.eta[..., None, None] * dot(p, p)[..., None] * (step.x[:, None] - p)
    return P[:, :, None] - _projector(p) + _projector(y)


def mean_distances(step: Step, steps: int) -> Numbers:
    """E Δᵗ for t = 1, …, steps, from every sample path."""
    n, d = len(step), step.d
    P, chances, means = step.P[:, None], np.ones((n, 1), dtype=int), []
    for _ in range(steps):
        P = next_projectors(step, P).reshape(n, -1, d, d)
        chances = (chances[:, :, None] * step.weights[:, None]).reshape(n, -1)
        overlaps = P.diagonal(axis1=2, axis2=3)[..., : step.k].sum(axis=2)
        means.append(total(chances * (step.k - overlaps)))
    return np.hstack(means)


def _projector(vectors: Numbers) -> Numbers:
    """vvᵀ/‖v‖², and 0 for v = 0."""
    squares = dot(vectors, vectors)[..., None]
    return (vectors / np.where(squares > 0, squares, 1))[..., :, None] * vectors[..., None, :]


def _every_path(step: Step) -> Sides:
    """The fall of E Δᵗ from Δ⁰ that the theorem promises, and the true fall."""
    t = np.array([t for t in range(1, MOST_STEPS + 1) if step.x.shape[1] ** t <= MOST_PATHS])
    bound = step.apply(lambda setting: theorem1_sharp.bound(setting, t))
    return step.distance - bound, step.distance - mean_distances(step, len(t))


THEOREM1_SHARP_ENUMERATED = StepInequality(
    id=THEOREM1_SHARP.id,
    title="Sharp Theorem 1, over every sample path of a few steps",
    source=THEOREM1_SHARP.source,
    statement=THEOREM1_SHARP.statement,
    rank_k=True,
    parameters={"eta": step_sizes(MONOTONE_LIMIT)},
    hypotheses=lambda step: step.assume(lambda setting: [near_start(setting), moderate_step(setting)]),
    sides=_every_path,
)
