"""The counterexample file: an instance in exact numbers, and nothing that can be computed from it.

A file may be written by hand, so reading checks all that the rest of the audit relies on, and limits the sizes so
that a replay is quick. Here `stored` is always a file's contents as JSON gives them. docs/audit.md has the format.
"""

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
# The keys of every file, and the further keys of a file about a `StepInequality`.
COMMON_KEYS = ("format", "claim", "parameters")
STEP_KEYS = ("k", "atoms", "weights", "W")
MOST_CHARACTERS = 100_000
MOST_ROWS = 16
MOST_COLUMNS = 8
# A whole number, a decimal or a fraction. No exponents: "1e999999999" would be short to write and slow to expand.
NUMBER = re.compile(r"-?[0-9]{1,1000}(\.[0-9]{1,1000}|/[1-9][0-9]{0,999})?")


def header(claim: Claim, parameters: Mapping[str, Any]) -> dict[str, Any]:
    """The keys that every file has. The parameters are whole numbers or fractions."""
    written = {name: str(value) for name, value in parameters.items()}
    return {"format": FORMAT, "claim": claim.id, "parameters": written}


def write(claim: Inequality, instance: Instance) -> dict[str, Any]:
    """The contents of the file for a batch of one instance, in fractions."""
    stored = header(claim, {name: value.item() for name, value in instance.parameters.items()})
    if isinstance(instance, Step):
        stored["k"] = instance.k
        stored["atoms"] = instance.x[0].astype(str).tolist()
        stored["weights"] = instance.weights[0].astype(str).tolist()
        stored["W"] = instance.W[0].astype(str).tolist()
    return stored


def claim_named(stored: Any, claims: Collection[Claim]) -> Claim:
    """The first of the claims that has the id in a file. It also checks the file's format and size."""
    require(isinstance(stored, dict), "the file must hold a JSON object")
    require(len(json.dumps(stored, default=str)) <= MOST_CHARACTERS, f"over {MOST_CHARACTERS:,} characters")
    version = stored.get("format")
    require(_is_integer(version) and version == FORMAT, f'"format" must be {FORMAT}, not {version!r:.40}')
    name = stored.get("claim")
    matches = [claim for claim in claims if claim.id == name]
    known = ", ".join(claim.id for claim in claims)
    require(matches, f'"claim" is {name!r:.40}, which is not one of {known}')
    return matches[0]


def read(claim: Inequality, stored: Mapping[str, Any]) -> Instance:
    """The stored instance, as a batch of one in intervals."""
    has_step = isinstance(claim, StepInequality)
    keys = (*COMMON_KEYS, *STEP_KEYS) if has_step else COMMON_KEYS
    require_keys("the file", stored, keys)
    require_keys('"parameters"', stored["parameters"], claim.parameters)
    parameters = {}
    for name, span in claim.parameters.items():
        value = read_parameter(stored, name, whole=span.whole)
        parameters[name] = intervals([[value]])
    return _read_step(stored, parameters) if has_step else Instance(parameters)


def read_parameter(stored: Mapping[str, Any], name: str, *, whole: bool) -> Fraction:
    """A parameter of the file, which must be positive, and with `whole` a whole number."""
    value = _read_number(name, stored["parameters"][name])
    require(value > 0, f'"{name}" must be positive')
    if whole:
        require(value.denominator == 1, f'"{name}" must be a whole number')
    return value


def require(condition: Any, complaint: str) -> None:
    """Refuse the file with this complaint, unless the condition holds."""
    if not condition:
        raise InputError(f"counterexample: {complaint}")


def require_keys(where: str, stored: Any, keys: Collection[str]) -> None:
    """Refuse a part of the file, called `where` in the message, unless it is an object with exactly these keys."""
    require(isinstance(stored, dict), f"{where} must be a JSON object")
    for key in keys:
        require(key in stored, f'{where} lacks "{key}"')
    for key in stored:
        require(key in keys, f"{where} has the unknown key {key!r:.40}")


def _read_step(stored: Mapping[str, Any], parameters: Mapping[str, Numbers]) -> Step:
    """The law and the iterate, checked for all that `Step` takes for granted."""
    k = stored["k"]
    x = _read_matrix("atoms", stored["atoms"])
    W = _read_matrix("W", stored["W"])
    weights = np.array(_read_vector("weights", stored["weights"], longest=MOST_ROWS), dtype=object)

    rows, d = W.shape
    shapes_agree = x.shape == (len(weights), d)
    require(shapes_agree, '"atoms" must have a row for each weight, as long as the rows of "W"')
    require(_is_integer(k) and 1 <= k <= rows and k < d, '"k" must be an integer with 1 ≤ k ≤ k′ and k < d')
    require(min(weights) > 0 and sum(weights) == 1, '"weights" must be positive and sum to exactly 1')
    require((np.eye(rows, dtype=int) == W @ W.T).all(), 'the rows of "W" must be exactly orthonormal')
    covariance = (x.T * weights) @ x
    ordered = np.diag(sorted(covariance.diagonal(), reverse=True))
    require((covariance == ordered).all(), '"atoms" must have a diagonal covariance, largest entry first')
    return Step(parameters, k=k, x=intervals([x]), weights=intervals([weights]), W=intervals([W]))


def _read_matrix(key: str, rows: Any) -> Numbers:
    require(isinstance(rows, list) and 0 < len(rows) <= MOST_ROWS, f'"{key}" must be 1 to {MOST_ROWS} rows')
    matrix = [_read_vector(key, row, longest=MOST_COLUMNS) for row in rows]
    lengths = {len(row) for row in matrix}
    require(len(lengths) == 1, f'the rows of "{key}" differ in length')
    return np.array(matrix, dtype=object)


def _read_vector(key: str, values: Any, longest: int) -> list[Fraction]:
    is_short_list = isinstance(values, list) and 0 < len(values) <= longest
    require(is_short_list, f'"{key}" needs lists of 1 to {longest} numbers')
    return [_read_number(key, value) for value in values]


def _read_number(key: str, value: Any) -> Fraction:
    """An integer or a string. A float is refused, since JSON has already rounded it."""
    require(
        type(value) in (int, str) and NUMBER.fullmatch(str(value)),
        f'"{key}" holds {value!r:.40}; write a string such as "3/5" or "0.6", of up to 1,000 digits',
    )
    return Fraction(value)


def _is_integer(value: Any) -> bool:
    """Whether a value is an int. JSON's true and false are not, though `isinstance` would accept them."""
    return type(value) is int
