"""The user's own claims, from the `claim` group, with functions that check what they return."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar, get_args, get_type_hints

import numpy as np

from krasulina_core import Hypothesis, MeanBound, StepInequality, TailBound
from krasulina_core.arrays import Floats
from krasulina_core.errors import InputError
from krasulina_core.metrics import METRICS, Metric, as_metric
from krasulina_core.verification.claims import Claim
from krasulina_core.verification.setting import Setting

from . import plugins
from .config import Config
from .plugins import Checked, Mistake

Kind = TypeVar("Kind", bound=MeanBound | TailBound | StepInequality)
RELATIONS = get_args(get_type_hints(Hypothesis)["relation"])
# The arrays of trials.npz that are no metric of a user's, and the names that NumPy keeps for itself there.
TAKEN_NAMES = (*METRICS, "t", "exit_step", "file", "allow_pickle")


def users_bounds(config: Config, taken: Collection[Claim]) -> list[MeanBound | TailBound]:
    """Those about whole runs. Their ids must differ from those `taken`."""
    claims: list[MeanBound | TailBound] = _load(config, (MeanBound, TailBound), taken)
    metrics: dict[str, tuple[object, Metric]] = {}
    guarded = []
    for claim in claims:
        checked: dict[str, Any] = {
            name: Checked(f"the {name} of the claim {claim.id}", getattr(claim, name), CHECKS[name])
            for name in ("hypotheses", "horizon", *claim.formulas)
            if getattr(claim, name) is not None
        }
        names = [claim.algorithms] if isinstance(claim.algorithms, str) else claim.algorithms
        guarded.append(replace(claim, metric=_metric(claim, metrics), algorithms=names, **checked))
    return guarded


def users_inequalities(config: Config, taken: Collection[Claim]) -> list[StepInequality]:
    """Those about one step. The audit runs them on exact numbers too, and tells their errors apart itself."""
    claims = _load(config, (StepInequality,), taken)
    for claim in claims:
        if claim.relation not in ("<=", "=="):
            raise InputError(f"claim: the relation of {claim.id} must be <= or ==. For >=, swap the sides")
    guarded = partial(Checked, reports_errors=False)
    return [
        replace(
            claim,
            hypotheses=guarded(f"the hypotheses of the claim {claim.id}", claim.hypotheses, _hypotheses),
            sides=guarded(f"the sides of the claim {claim.id}", claim.sides, _sides),
        )
        for claim in claims
    ]


def _load(config: Config, kinds: tuple[type[Kind], ...], taken: Collection[Claim]) -> list[Kind]:
    if not plugins.is_plugin(config, "claim"):
        return []
    loaded = plugins.load(config, "claim")
    offered = loaded if isinstance(loaded, list | tuple) else [loaded]
    for each in offered:
        if not isinstance(each, MeanBound | TailBound | StepInequality):
            raise InputError(
                "claim._target_ must give a MeanBound, a TailBound, a StepInequality or a list of them, "
                f"not {type(each).__name__}"
            )
    claims = [each for each in offered if isinstance(each, kinds)]
    if not claims:
        raise InputError(
            f"claim._target_ gives no {' or '.join(kind.__name__ for kind in kinds)}, which is what "
            f"experiment={config.experiment} judges. A StepInequality goes with experiment=audit, and the other "
            "claims with experiment=search, theorem1, theorem2 or trajectories"
        )
    ids = [claim.id for claim in taken] + [claim.id for claim in claims]
    for claim in claims:
        for name in ("id", "title", "source", "statement"):
            if not isinstance(getattr(claim, name), str):
                raise InputError(f"claim: the {name} must be text, not {getattr(claim, name)!r:.80}")
        # An id becomes the name of a column and of a file.
        if not re.fullmatch(r"\w[\w-]{0,79}", claim.id):
            raise InputError(f"claim: the id {claim.id!r} must be up to 80 letters, digits, _ and -")
        if ids.count(claim.id) > 1:
            raise InputError(f"claim: the id {claim.id!r} is taken by another claim. Choose a new one")
    return claims


def _metric(claim: MeanBound | TailBound, made: dict[str, tuple[object, Metric]]) -> Metric:
    """A function is logged under its own name if that is free, and else as <claim id>_metric."""
    if not callable(function := claim.metric):
        return as_metric(function)
    name = getattr(function, "__name__", "")
    if not name.isidentifier() or name in TAKEN_NAMES or made.get(name, (function,))[0] is not function:
        name = f"{claim.id}_metric"
    checked = Checked(f"the metric of the claim {claim.id}", function, _metric_values)
    return made.setdefault(name, (function, as_metric(checked, name)))[1]


def _metric_values(result: Any, squared_sines: Floats) -> Floats:
    values = np.asarray(result).astype(np.float64, casting="same_kind")
    if values.shape != squared_sines.shape[:-1]:
        raise Mistake(
            f"gives shape {values.shape} for sin²θ of shape {squared_sines.shape}. Reduce with axis=-1"
        )
    if not (values >= 0).all():
        wrong = (~(values >= 0)).argmax()
        sines = np.array2string(squared_sines[wrong], precision=3, threshold=6)
        raise Mistake(f"is {_in_words(values[wrong])} at sin²θ = {sines}")
    return values


def _in_words(value: float) -> str:
    return "NaN" if np.isnan(value) else f"negative ({value:.3g})"


def _bound(result: Any, setting: Setting, t: Floats) -> Floats:
    return plugins.numbers_at(result, t, signed=True)


def _nonnegative(result: Any, setting: Setting, t: Floats) -> Floats:
    return plugins.numbers_at(result, t)


def _horizon(result: Any, setting: Setting) -> float:
    if np.ndim(result) or not float(result) >= 0:
        raise Mistake(f"must give a number of steps, not {result!r:.40}")
    return float(result)


def _sides(result: Any, step: object) -> Any:
    if not isinstance(result, tuple | list) or len(result) != 2:
        raise Mistake("must be a pair (left, right), not a comparison")
    return result


def _hypotheses(result: Any, given: object) -> Sequence[Hypothesis]:
    if not isinstance(result, list | tuple) or not all(isinstance(each, Hypothesis) for each in result):
        raise Mistake("must be a list of Hypothesis")
    for each in result:
        if each.relation not in RELATIONS:
            raise Mistake(f"have the relation {each.relation!r}, which is not one of {', '.join(RELATIONS)}")
    return result


def _run_hypotheses(result: Any, setting: Setting) -> list[Hypothesis]:
    """Two names, such as s.algorithm and "oja", can be compared as well as two numbers."""
    return [
        Hypothesis.that(str(each.name), each.left == each.right)
        if isinstance(each.left, str) and each.relation == "=="
        else Hypothesis(str(each.name), float(each.left), each.relation, float(each.right))
        for each in _hypotheses(result, setting)
    ]


CHECKS: dict[str, plugins.Check] = {
    "hypotheses": _run_hypotheses,
    "horizon": _horizon,
    "bound": _bound,
    "threshold": _nonnegative,
    "probability": _nonnegative,
}
