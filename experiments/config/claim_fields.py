"""The fields of a user's claim, checked when it is loaded. A mistake names the line that makes the claim.

What a claim's functions return is checked in claims.py, each time that they are called.
"""

import inspect
import numbers
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import fields
from typing import Any, NamedTuple

import numpy as np

from krasulina_core.errors import InputError
from krasulina_core.metrics import METRICS, Metric
from krasulina_core.verification.claims import Claim
from krasulina_core.verification.ranges import require_range
from krasulina_core.verification.run_claims import RunClaim

from . import known_keys
from .algorithm import RULES, rule_name
from .config import Config
from .known_keys import did_you_mean
from .places import place

# An id becomes the name of a column and of a file.
VALID_ID = re.compile(r"\w[\w-]{0,79}")


class Allowed(NamedTuple):
    """The values that a field may have: in words, and as a test."""

    words: str
    includes: Callable[[Any], bool]


def _is_flag(value: object) -> bool:
    return isinstance(value, numbers.Integral | np.bool_) and value in (0, 1)


def _are_names(value: object) -> bool:
    # One name alone passes too, and stands for a list of it.
    return isinstance(value, Collection) and all(isinstance(name, str) for name in value)


def _takes(count: int, value: Any) -> bool:
    """Whether this is a function that can be called with so many arguments."""
    try:
        inspect.signature(value).bind(*range(count))
    except TypeError:
        return False
    except ValueError:
        pass  # Some of Python's own functions do not say.
    return True


def _is_metric(value: object) -> bool:
    return _takes(1, value) or isinstance(value, Metric) or (isinstance(value, str) and value in METRICS)


TEXT = Allowed("text", lambda value: isinstance(value, str))
FLAG = Allowed("True or False", _is_flag)
FORMULA = Allowed("a function of the setting and the steps t", lambda value: _takes(2, value))
FUNCTION = Allowed("a function of one argument", lambda value: _takes(1, value))
FUNCTION_OR_NONE = Allowed(FUNCTION.words, lambda value: value is None or _takes(1, value))

# By the name of the field. A claim about runs checks its `starts` and its `unknown` when it is made.
ALLOWED = {
    **dict.fromkeys(("id", "title", "source", "statement"), TEXT),
    **dict.fromkeys(("erratum", "conditional", "indicator", "rank_k"), FLAG),
    **dict.fromkeys(("bound", "threshold", "probability"), FORMULA),
    **dict.fromkeys(("hypotheses", "sides"), FUNCTION),
    **dict.fromkeys(("horizon", "rule", "batch", "schedule", "at", "printed"), FUNCTION_OR_NONE),
    "algorithms": Allowed("a list of the names of rules", lambda value: value is None or _are_names(value)),
    "metric": Allowed(f"a function of sin²θ or one of {', '.join(METRICS)}", _is_metric),
    "parameters": Allowed("a dict from names to Range", lambda value: isinstance(value, Mapping)),
    "relation": Allowed("<= or == (for >=, swap the sides)", lambda value: value in ("<=", "==")),
}


def place_of_claim(claim: Claim) -> str:
    """Where the user has made this claim. A copy that is made here has another place."""
    return place(*claim.made_at)


def mistake_in(claim: Claim, sentence: str) -> InputError:
    """The error for a mistake in a claim's fields."""
    return InputError(f"claim{place_of_claim(claim)}: {sentence}")


def require_valid_fields(claim: Claim) -> None:
    """Refuse a claim with a field of the wrong type, or with an id or a range that cannot be used."""
    for field in fields(claim):
        allowed, value = ALLOWED.get(field.name), getattr(claim, field.name)
        if allowed and not allowed.includes(value):
            raise mistake_in(claim, f"{field.name} must be {allowed.words}, not {_shown(value)}")
    if not VALID_ID.fullmatch(claim.id):
        raise mistake_in(claim, f"the id {claim.id!r} must be up to 80 letters, digits, _ and -")
    for name, span in getattr(claim, "parameters", {}).items():
        try:
            require_range(f"the parameter {name}", span)
        except ValueError as error:
            raise mistake_in(claim, str(error)) from None


def _shown(value: object) -> str:
    if inspect.isfunction(value):
        return f"one of ({', '.join(inspect.signature(value).parameters)})"
    return f"{value!r:.60}"


def algorithms_of(claim: RunClaim) -> tuple[str, ...]:
    """The names of the rules that a claim is about. algorithms="oja" is an easy slip for algorithms=["oja"]."""
    if not claim.algorithms:
        return ()
    return (claim.algorithms,) if isinstance(claim.algorithms, str) else tuple(claim.algorithms)


def require_known_algorithms(config: Config, claim: RunClaim) -> None:
    """Refuse a claim that names an unknown rule, unless it also names the rule of this run, and so is judged."""
    names = algorithms_of(claim)
    if not names or rule_name(config) in names:
        return
    known = [*RULES, *known_keys.options(config.config_dir, "algorithm"), rule_name(config)]
    for name in names:
        # The last two are the names of a rule that an experiment's file sets, and of one that a claim brings.
        if name not in known and not name.startswith(("own_", "rule_of_")):
            hint = did_you_mean(name.lower(), known) or f" The rules are {', '.join(dict.fromkeys(known))}"
            raise mistake_in(claim, f"algorithms names {name!r}, and there is no such rule.{hint}")
