"""The user's own claims, from the `claim` group."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar, get_args, get_type_hints

from krasulina_core import Hypothesis, MeanBound, StepInequality
from krasulina_core.errors import InputError
from krasulina_core.theory.claims import Claim

from . import plugins
from .config import Config

Kind = TypeVar("Kind", MeanBound, StepInequality)
RELATIONS = get_args(get_type_hints(Hypothesis)["relation"])


def users_claims(config: Config, kind: type[Kind], taken: Collection[Claim]) -> list[Kind]:
    """Those of the kind that the experiment can judge. Their ids must differ from those `taken`."""
    if not plugins.is_plugin(config, "claim"):
        return []
    loaded = plugins.load(config, "claim")
    offered = loaded if isinstance(loaded, list | tuple) else [loaded]
    for each in offered:
        if not isinstance(each, MeanBound | StepInequality):
            raise InputError(
                f"claim._target_ must give a MeanBound, a StepInequality or a list of them, not {type(each).__name__}"
            )
    claims: list[Kind] = [each for each in offered if isinstance(each, kind)]
    if not claims:
        raise InputError(
            f"claim._target_ gives no {kind.__name__}, which is what experiment={config.experiment} judges. "
            "A StepInequality goes with experiment=audit, and a MeanBound with experiment=theorem1 or theorem2"
        )
    ids = [claim.id for claim in taken] + [claim.id for claim in claims]
    for claim in claims:
        _check(claim, ids)
    return [_guarded(claim) for claim in claims]


def _check(claim: MeanBound | StepInequality, ids: list[str]) -> None:
    for name in ("id", "title", "source", "statement"):
        if not isinstance(getattr(claim, name), str):
            raise InputError(f"claim: the {name} must be text, not {getattr(claim, name)!r:.80}")
    # An id becomes the name of a column and of a file.
    if not re.fullmatch(r"\w[\w-]{0,79}", claim.id):
        raise InputError(f"claim: the id {claim.id!r} must be up to 80 letters, digits, _ and -")
    if ids.count(claim.id) > 1:
        raise InputError(f"claim: the id {claim.id!r} is taken by another claim. Choose a new one")
    if isinstance(claim, StepInequality) and claim.relation not in ("<=", "=="):
        raise InputError(f"claim: the relation of {claim.id} must be <= or ==. For >=, swap the sides")


def _guarded(claim: Kind) -> Kind:
    """The claim, with functions that check what they return."""
    checked: dict[str, Any] = {"hypotheses": partial(_hypotheses, claim.id, claim.hypotheses)}
    if isinstance(claim, StepInequality):
        checked["sides"] = partial(_sides, claim.id, claim.sides)
    return replace(claim, **checked)


def _sides(claim_id: str, declared: Callable[[Any], Any], step: Any) -> Any:
    sides = declared(step)
    if not isinstance(sides, tuple | list) or len(sides) != 2:
        raise InputError(f"claim: the sides of {claim_id} must be a pair (left, right), not a comparison")
    return sides


def _hypotheses(claim_id: str, declared: Callable[[Any], Any], given: Any) -> Sequence[Hypothesis]:
    hypotheses = declared(given) if callable(declared) else None
    if not isinstance(hypotheses, list | tuple) or not all(isinstance(h, Hypothesis) for h in hypotheses):
        raise InputError(
            f"claim: the hypotheses of {claim_id} must be a function that gives a list of Hypothesis"
        )
    for hypothesis in hypotheses:
        if hypothesis.relation not in RELATIONS:
            raise InputError(
                f"claim: a hypothesis of {claim_id} has the relation {hypothesis.relation!r}, "
                f"which is not one of {', '.join(RELATIONS)}"
            )
    return hypotheses
