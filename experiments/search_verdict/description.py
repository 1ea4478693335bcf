"""A problem that the search has found, as the keys of a run and in words."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from krasulina_core.arrays import Floats, step_array
from krasulina_core.schedules import Schedule
from krasulina_core.search.candidates import ATOMS, Candidate
from krasulina_core.search.question import Question
from krasulina_core.verification.dependence import depends_on
from krasulina_core.verification.options import CLAIMS_SCHEDULE

from ..wording import assignments, number

LAWS_IN_WORDS = {
    "signs": "Each coordinate of x is ±√λᵢ.",
    "sphere": "x lies on an ellipsoid.",
    "spikes": "x is ±√b eᵢ with probability λᵢ/b.",
    "gaussian": "x is Gaussian.",
}
# Longer lists are left to the command.
MOST_LISTED = 6


# ---- As keys


def keys_of(candidate: Candidate, question: Question) -> list[str]:
    """The overrides that state a problem. Numbers have every bit, since it may lie on the edge of a hypothesis."""
    keys: dict[str, Any]
    if candidate.law == ATOMS:
        keys = {"data": "atoms", "data.atoms": candidate.atoms, "data.weights": candidate.weights}
    else:
        keys = {"data": "padded_spectrum", "data.law": candidate.law}
    keys |= {"data.eigenvalues": candidate.eigenvalues, "data.k": candidate.k, "data.d": candidate.d}

    if candidate.random_start:
        keys["init"] = "gaussian"
    else:
        keys |= {"init.distance": candidate.distance, "init.shares": candidate.shares}
    if candidate.rows > candidate.k:
        keys["init.rows"] = candidate.rows

    # A user's schedule is chosen by the keys that the search was given.
    if candidate.schedule.is_built_in:
        keys["schedule"] = candidate.schedule.name
    overrides = [f"{key}={_written(value)}" for key, value in keys.items()]
    overrides += [f"schedule.{key}={value!r}" for key, value in candidate.schedule.numeric_parameters.items()]
    overrides += [f"parameters.{name}={value!r}" for name, value in _parameters(candidate, question).items()]
    return [*overrides, f"tau={candidate.tau!r}", f"delta={candidate.delta!r}", f"steps={candidate.steps}"]


def _parameters(candidate: Candidate, question: Question) -> Mapping[str, float]:
    """The values of the claim's own parameters, which the candidate holds in their units."""
    return question.setting_before_steps(candidate).parameters if candidate.parameters else {}


def _written(value: Any) -> str:
    """Text, a number or nested tuples of numbers, in Hydra's grammar."""
    if isinstance(value, str):
        return value
    if isinstance(value, tuple):
        return f"[{','.join(_written(entry) for entry in value)}]"
    return json.dumps(value).removesuffix(".0")


# ---- In words


def in_words(candidate: Candidate, question: Question) -> str:
    """A few sentences on the data, the start, the steps and the claim's own parameters."""
    sizes = {"d": candidate.d, "k": candidate.k}
    if candidate.rows != candidate.k:
        sizes["rows"] = candidate.rows
    data = f"{assignments(sizes)}; Σ has rank {candidate.rank}, with {_spectrum(candidate)}."

    clauses = []
    if question.rule.uses_step_size:
        clauses.append(_step_sizes(question.schedule_of(candidate), candidate.data.b))
    constants = _constants(candidate, question)
    if constants:
        clauses.append(", ".join(constants))
    batch = question.batch_of(candidate)
    if batch != 1:
        clauses.append(f"a batch has {number(batch)} samples")

    sentences = [data, _law(candidate), _start(candidate)]
    if clauses:
        sentences.append(f"{'; '.join(clauses)}.")
    return " ".join(sentences)


def _constants(candidate: Candidate, question: Question) -> list[str]:
    """τ and δ if the claim depends on them, and the claim's own parameters."""
    # Not `setting_of`, which tries the schedule. These words also describe a problem on which that has failed.
    setting = question.claim.with_own_steps(question.setting_before_steps(candidate))
    t = step_array(sorted({1, candidate.steps}))
    constants = []
    if depends_on(question.claim, "tau", setting, t):
        constants.append(f"τ = {_share(candidate.tau)}")
    if depends_on(question.claim, "delta", setting, t):
        constants.append(f"δ = {_share(candidate.delta)}")
    if candidate.parameters:
        constants.append(assignments(_parameters(candidate, question)))
    return constants


def _spectrum(candidate: Candidate) -> str:
    eigenvalues = candidate.eigenvalues
    if len(set(eigenvalues)) == 1 and candidate.rank > 1:
        return f"{candidate.rank} eigenvalues, all {number(eigenvalues[0])}"
    if candidate.rank > MOST_LISTED:
        ends = {"lambda_1": eigenvalues[0], "lambda_k": eigenvalues[candidate.k - 1]}
        return assignments({**ends, "gap": candidate.gap} if candidate.has_noise else ends)
    looks_equal = candidate.has_noise and number(candidate.top[-1]) == number(candidate.tail[0])
    and_gap = f" and a gap of {number(candidate.gap)}" if looks_equal else ""
    return f"λ = {_vector(eigenvalues)}{and_gap}"


def _share(value: float) -> str:
    """A number under 1, with more digits if it would read as 1."""
    return number(value, 7) if number(value) == "1" else number(value)


def _law(candidate: Candidate) -> str:
    if candidate.law != ATOMS:
        return LAWS_IN_WORDS[candidate.law]
    points, weights = candidate.data.atoms()
    if points.size > 2 * MOST_LISTED:
        return f"x is one of {len(weights)} atoms or its negative; the rarest has probability {number(weights.min())}."

    # Mapping the atoms into the eigenbasis leaves rounding where a coordinate is 0.
    points = np.where(np.abs(points) > 1e-12 * np.abs(points).max(), points, 0)
    likeliest_first = np.argsort(-weights)
    atoms = [f"{_atom(points[i])} with probability {number(weights[i], 6)}" for i in likeliest_first]
    return f"In the eigenbasis x is {', or '.join(atoms)}."


def _atom(point: Floats) -> str:
    """With either sign, written so that its largest coordinate is positive."""
    largest = point[np.abs(point).argmax()]
    return f"±{_vector(point * np.sign(largest))}"


def _vector(values: Iterable[float]) -> str:
    entries = [number(value + 0.0) for value in values]  # adding 0 turns −0.0 into 0.0
    return entries[0] if len(entries) == 1 else f"({', '.join(entries)})"


def _start(candidate: Candidate) -> str:
    if candidate.random_start:
        return "The start is Gaussian."
    opening = f"The start has Δ⁰ = {number(candidate.distance, 6)}"
    if candidate.k == 1:
        return f"{opening}."

    tilted = np.flatnonzero(candidate.shares)
    if len(tilted) == 1:
        top = candidate.top
        is_the_weakest = top[0] > top[tilted[0]] == top[-1]
        remark = ", the weakest" if is_the_weakest else ""
        return f"{opening}, all of it in eigenvector {tilted[0] + 1}{remark}."
    if len(set(candidate.shares)) == 1:
        return f"{opening}, with equal angles."
    return f"{opening}, shared among {len(tilted)} eigenvectors."


def _step_sizes(schedule: Schedule, b: float) -> str:
    if schedule.name == CLAIMS_SCHEDULE:
        return f"The steps are the claim's own, from η₁ = {number(float(schedule.at(1)))}"
    words = schedule.describe(assignments(schedule.parameters))
    eta_b = schedule.constant_step * b
    # It is NaN unless the step is constant, and infinite for unbounded data.
    if np.isfinite(eta_b):
        words += f", so ηb = {number(eta_b)}"
    return words
