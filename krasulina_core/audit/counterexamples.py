"""The counterexample file: an instance in exact numbers, and nothing that can be computed from it."""

import json
import re
from collections.abc import Collection, Mapping
from fractions import Fraction
from typing import Any

import numpy as np

from ..errors import InputError
from ..verification.claims import Claim
from .inequality import Inequality, StepInequality
from .instances import Instance, Numbers, Step
from .intervals import intervals

FORMAT = 1
COMMON_KEYS = ("format", "claim", "parameters")
STEP_KEYS = ("k", "atoms", "weights", "W")
MOST_CHARACTERS = 100_000
MOST_ROWS = 16
MOST_COLUMNS = 8
# No exponents: "1e999999999" would be short to write and slow to expand.
NUMBER = re.compile(r"-?[0-9]{1,1000}(\.[0-9]{1,1000}|/[1-9][0-9]{0,999})?")


def header(claim: Claim, parameters: Mapping[str, Any]) -> dict[str, Any]:
    written = {name: str(value) for name, value in parameters.items()}
    return {"format": FORMAT, "claim": claim.id, "parameters": written}


def write(claim: Inequality, instance: Instance) -> dict[str, Any]:
    """The file for a single instance in fractions."""
    stored = header(claim, {name: value.item() for name, value in instance.parameters.items()})
    if isinstance(instance, Step):
        arrays = {"atoms": instance.x, "weights": instance.weights, "W": instance.W}
        stored |= {"k": instance.k} | {key: array[0].astype(str).tolist() for key, array in arrays.items()}
    return stored


def require(true: Any, complaint: str) -> None:
    if not true:
        raise InputError(f"counterexample: {complaint}")


def claim_named(stored: Any, claims: Collection[Claim]) -> Claim:
    """The claim that a file is about, once the file is known to be of this format and of a modest size."""
    require(isinstance(stored, dict), "the file must hold a JSON object")
    require(len(json.dumps(stored, default=str)) <= MOST_CHARACTERS, f"over {MOST_CHARACTERS:,} characters")
    version, name = stored.get("format"), stored.get("claim")
    require(type(version) is int and version == FORMAT, f'"format" must be {FORMAT}, not {version!r:.40}')
    matches = [claim for claim in claims if claim.id == name]
    require(matches, f'"claim" is {name!r:.40}, which is not one of {", ".join(each.id for each in claims)}')
    return matches[0]


def require_keys(where: str, stored: Any, keys: Collection[str]) -> None:
    require(isinstance(stored, dict), f"{where} must be a JSON object")
    for key in keys:
        require(key in stored, f'{where} lacks "{key}"')
    for key in stored:
        require(key in keys, f"{where} has the unknown key {key!r:.40}")


def _number(key: str, value: Any) -> Fraction:
    require(
        type(value) in (int, str) and NUMBER.fullmatch(str(value)),
        f'"{key}" holds {value!r:.40}; write a string such as "3/5" or "0.6", of up to 1,000 digits',
    )
    return Fraction(value)


def parameter(stored: Mapping[str, Any], name: str, whole: bool) -> Fraction:
    value = _number(name, stored["parameters"][name])
    require(value > 0, f'"{name}" must be positive')
    require(value.denominator == 1 or not whole, f'"{name}" must be a whole number')
    return value


def _vector(key: str, values: Any, most: int) -> list[Fraction]:
    require(
        isinstance(values, list) and 0 < len(values) <= most, f'"{key}" needs lists of 1 to {most} numbers'
    )
    return [_number(key, value) for value in values]


def _matrix(key: str, rows: Any) -> Numbers:
    require(isinstance(rows, list) and 0 < len(rows) <= MOST_ROWS, f'"{key}" must be 1 to {MOST_ROWS} rows')
    matrix = [_vector(key, row, MOST_COLUMNS) for row in rows]
    require(len(set(map(len, matrix))) == 1, f'the rows of "{key}" differ in length')
    return np.array(matrix, dtype=object)


def _step(stored: Mapping[str, Any], parameters: Mapping[str, Numbers]) -> Step:
    k, x, W = stored["k"], _matrix("atoms", stored["atoms"]), _matrix("W", stored["W"])
    weights = np.array(_vector("weights", stored["weights"], MOST_ROWS), dtype=object)
    rows, d = W.shape
    require(
        x.shape == (len(weights), d), '"atoms" must have a row for each weight, as long as the rows of "W"'
    )
    require(type(k) is int and 1 <= k <= rows and k < d, '"k" must be an integer with 1 ≤ k ≤ k′ and k < d')
    require(min(weights) > 0 and sum(weights) == 1, '"weights" must be positive and sum to exactly 1')
    require((np.eye(rows, dtype=int) == W @ W.T).all(), 'the rows of "W" must be exactly orthonormal')
    covariance = (x.T * weights) @ x
    ordered = np.diag(sorted(covariance.diagonal(), reverse=True))
    require((covariance == ordered).all(), '"atoms" must have a diagonal covariance, largest entry first')
    return Step(parameters, k, intervals([x]), intervals([weights]), intervals([W]))


def read(claim: Inequality, stored: Mapping[str, Any]) -> Instance:
    """The stored instance, as a batch of one in intervals."""
    has_step = isinstance(claim, StepInequality)
    require_keys("the file", stored, COMMON_KEYS + STEP_KEYS if has_step else COMMON_KEYS)
    require_keys('"parameters"', stored["parameters"], claim.parameters)
    parameters = {
        name: intervals([[parameter(stored, name, span.whole)]]) for name, span in claim.parameters.items()
    }
    return _step(stored, parameters) if has_step else Instance(parameters)
