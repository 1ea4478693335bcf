"""A problem that the search has found, as the keys of a run and in words."""

import json
from collections.abc import Iterable
from typing import Any

import numpy as np

from krasulina_core.arrays import Floats
from krasulina_core.search.candidates import ATOMS, SCHEDULES, Candidate

from ..wording import assignments, number

LAWS_IN_WORDS = {
    "signs": "Each coordinate of x is ±√λᵢ.",
    "sphere": "x lies on an ellipsoid.",
    "spikes": "x is ±√b eᵢ with probability λᵢ/b.",
    "gaussian": "x is Gaussian.",
}
# Longer lists are left to the command.
MOST_LISTED = 6


def keys_of(problem: Candidate) -> list[str]:
    keys: dict[str, Any] = {"data": ATOMS if problem.law == ATOMS else "padded_spectrum"}
    if problem.law == ATOMS:
        keys |= {"data.atoms": problem.atoms, "data.weights": problem.weights}
    else:
        keys["data.law"] = problem.law
    keys |= {"data.eigenvalues": problem.eigenvalues, "data.k": problem.k, "data.d": problem.d}
    keys |= (
        {"init.distance": problem.distance, "init.shares": problem.shares}
        if problem.shares
        else {"init": "gaussian"}
    )
    if problem.rows > problem.k:
        keys["init.rows"] = problem.rows
    # A user's schedule has its other keys from its file, or from the overrides of the search.
    if problem.schedule in SCHEDULES:
        keys["schedule"] = problem.schedule
    stated = [f"{key}={_written(value)}" for key, value in keys.items()]
    stated += [
        f"schedule.{key}={value!r}"
        for key, value in problem.parameters.items()
        if type(value) in (int, float)
    ]
    return [*stated, f"tau={problem.tau!r}", f"delta={problem.delta!r}", f"steps={problem.steps}"]


def _written(value: Any) -> str:
    """To the last bit, since the problem may lie on the edge of a hypothesis."""
    if isinstance(value, tuple):
        return f"[{','.join(map(_written, value))}]"
    return value if isinstance(value, str) else json.dumps(value).removesuffix(".0")


def in_words(problem: Candidate, *, step_sizes: bool = True) -> str:
    sizes = assignments({"d": problem.d, "k": problem.k, "rows": problem.rows})
    if len(set(problem.eigenvalues)) == 1 and problem.rank > 1:
        spectrum = f"{problem.rank} eigenvalues, all {number(problem.eigenvalues[0])}"
    elif problem.rank > MOST_LISTED:
        ends = {
            "lambda_1": problem.eigenvalues[0],
            "lambda_k": problem.eigenvalues[problem.k - 1],
            "gap": problem.gap,
        }
        spectrum = assignments(ends)
    else:
        spectrum = f"λ = {_listed(problem.eigenvalues)}"
    data = f"{sizes}; Σ has rank {problem.rank}, with {spectrum}."
    basin = assignments({"tau": problem.tau, "delta": problem.delta})
    return " ".join([data, _law(problem), _start(problem), f"{_steps(problem)}; " * step_sizes + f"{basin}."])


def _listed(values: Iterable[float]) -> str:
    entries = [number(each + 0.0) for each in values]
    return entries[0] if len(entries) == 1 else f"({', '.join(entries)})"


def _law(problem: Candidate) -> str:
    if problem.law != ATOMS:
        return LAWS_IN_WORDS[problem.law]
    points, weights = problem.data.atoms()
    if points.size > 2 * MOST_LISTED:
        return f"x is one of {len(weights)} atoms or its negative; the rarest has probability {number(weights.min())}."
    points = np.where(np.abs(points) > 1e-12 * np.abs(points).max(), points, 0)
    parts = (f"{_atom(points[i])} with probability {number(weights[i], 6)}" for i in np.argsort(-weights))
    return f"In the eigenbasis x is {', or '.join(parts)}."


def _atom(point: Floats) -> str:
    return f"±{_listed(point * np.sign(point[np.abs(point).argmax()]))}"


def _start(problem: Candidate) -> str:
    if not problem.shares:
        return "The start is Gaussian."
    tilted, distance = np.flatnonzero(problem.shares), f"The start has Δ⁰ = {number(problem.distance, 6)}"
    if problem.k == 1:
        return f"{distance}."
    if len(tilted) == 1:
        weakest = (
            problem.eigenvalues[0] > problem.eigenvalues[tilted[0]] == problem.eigenvalues[problem.k - 1]
        )
        return f"{distance}, all of it in eigenvector {tilted[0] + 1}{', the weakest' * weakest}."
    if len(set(problem.shares)) == 1:
        return f"{distance}, with equal angles."
    return f"{distance}, shared among {len(tilted)} eigenvectors."


def _steps(problem: Candidate) -> str:
    given = assignments(problem.parameters)
    if problem.schedule == "constant":
        relative = f", so ηb = {number(problem.parameters['eta'] * problem.size)}"
        return f"The step is {given}" + relative * (problem.law != "gaussian")
    if problem.schedule == "inverse_time":
        return f"The step is c/(t + t₀) with {given}"
    return f"The schedule is {problem.schedule}{f' with {given}' * bool(given)}"
