"""The user's own claims, from the `claim` group.

A claim is made of the user's functions: its hypotheses, its bound, perhaps a metric. Each is wrapped here in a check
of what it returns, so that a mistake is reported with its file and line, and never becomes a verdict. A check takes
the function's result and then its arguments. It returns the result to use, or raises a `Mistake`.

`FORMULA_CHECKS` lists the kinds of claim about runs that a user may write. A new kind needs one line there.
"""

import itertools
import math
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, TypeVar, get_args, get_type_hints

import numpy as np

from krasulina_core import Hypothesis, MeanBound, Range, Rule, StepInequality, TailBound
from krasulina_core.arrays import MOST_STEPS, Floats, Steps
from krasulina_core.errors import InputError
from krasulina_core.metrics import METRICS, Metric, as_metric
from krasulina_core.schedules import Schedule
from krasulina_core.verification.claims import Claim
from krasulina_core.verification.options import Suggested
from krasulina_core.verification.paths import RELATIVE_ROUNDING
from krasulina_core.verification.ranges import no_unit
from krasulina_core.verification.run_claims import RunClaim
from krasulina_core.verification.setting import Setting

from .. import compatibility
from ..wording import number
from . import mistakes, plugins
from .checked_compiled import checked
from .config import Config
from .mistakes import Check, Checked, Mistake
from .schedule import check_step_sizes

AnyClaim = TypeVar("AnyClaim", bound=Claim)

RELATIONS = get_args(get_type_hints(Hypothesis)["relation"])
# An id becomes the name of a column and of a file.
VALID_ID = re.compile(r"\w[\w-]{0,79}")
# A metric is saved in trials.npz under its name. These are the other arrays there, and the arguments of np.savez.
TAKEN_METRIC_NAMES = (*METRICS, "t", "exit_step", "file", "allow_pickle")
# So many values of an unknown constant are tried, to see that the formula grows with it.
CONSTANTS_TRIED = 12
ORDER_OF_OPTIONS = (
    "A claim's parameters are worked out first, then its batch, then its schedule; each is NaN until then"
)


class NotGrowing(InputError):
    """A formula falls as its unknown constant grows. That is a mistake, on whichever problem it is seen."""


def _any_numbers(result: Any, setting: Setting, t: Floats) -> Floats:
    return mistakes.numbers_at(result, t, signed=True)


def _nonnegative_numbers(result: Any, setting: Setting, t: Floats) -> Floats:
    return mistakes.numbers_at(result, t)


# Each kind of claim about runs that a user may write, with the check of each of its `formulas`.
FORMULA_CHECKS: dict[type[RunClaim], dict[str, Check]] = {
    MeanBound: {"bound": _any_numbers},
    TailBound: {"threshold": _nonnegative_numbers, "probability": _nonnegative_numbers},
}


def users_bounds(config: Config, taken: Collection[Claim]) -> list[RunClaim]:
    """The user's claims about whole runs, with their functions checked. No id may be that of a claim in `taken`."""
    claims = _load_claims(config, tuple(FORMULA_CHECKS), taken)
    metrics = _UsersMetrics()
    return [_checked_bound(claim, metrics) for claim in claims]


def users_inequalities(config: Config, taken: Collection[Claim]) -> list[StepInequality]:
    """The user's claims about one step, with their functions checked. No id may be that of a claim in `taken`."""
    claims = _load_claims(config, (StepInequality,), taken)
    return [_checked_inequality(claim) for claim in claims]


# Loading


def _load_claims(
    config: Config, kinds: tuple[type[AnyClaim], ...], taken: Collection[Claim]
) -> list[AnyClaim]:
    """The claims of these kinds among those that `claim._target_` gives. There are none under claim=none."""
    if not plugins.is_plugin(config, "claim"):
        return []
    claims = [claim for claim in _load_all_claims(config) if isinstance(claim, kinds)]
    if not claims:
        raise InputError(
            f"claim._target_ gives no {' or '.join(kind.__name__ for kind in kinds)}, which is what "
            f"experiment={config.experiment} judges. A StepInequality goes with experiment=audit, and the other "
            "claims with experiment=search, theorem1, theorem2 or trajectories"
        )
    all_ids = [claim.id for claim in taken] + [claim.id for claim in claims]
    for claim in claims:
        _require_valid_labels(claim)
        if all_ids.count(claim.id) > 1:
            raise InputError(f"claim: the id {claim.id!r} is taken by another claim. Choose a new one")
    return claims


def _load_all_claims(config: Config) -> list[Any]:
    """What `claim._target_` gives, which is one claim or a list of them."""
    loaded = plugins.load(config, "claim")
    claims = list(loaded) if isinstance(loaded, list | tuple) else [loaded]
    kinds = (*FORMULA_CHECKS, StepInequality)
    for claim in claims:
        if not isinstance(claim, kinds):
            allowed = ", ".join(f"a {kind.__name__}" for kind in kinds)
            raise InputError(
                f"claim._target_ must give {allowed} or a list of them, not {type(claim).__name__}"
            )
    return claims


def _require_valid_labels(claim: Claim) -> None:
    for name in ("id", "title", "source", "statement"):
        label = getattr(claim, name)
        if not isinstance(label, str):
            raise InputError(f"claim: the {name} must be text, not {label!r:.80}")
    if not VALID_ID.fullmatch(claim.id):
        raise InputError(f"claim: the id {claim.id!r} must be up to 80 letters, digits, _ and -")


# Claims about whole runs


class _NamedMetric(NamedTuple):
    """A user's function of sin²θ, and the metric that was made of it."""

    function: object
    metric: Metric


class _UsersMetrics:
    """The metrics of a user's claims. Claims with the same function share one metric, so that it is logged once."""

    def __init__(self) -> None:
        self._by_name: dict[str, _NamedMetric] = {}

    def metric_for(self, claim_id: str, given: Any) -> Metric:
        """The metric of a claim, which gives it as the name of a built-in one or as a function."""
        if not callable(given):
            return as_metric(given)
        name = self._name_for(claim_id, given)
        if name not in self._by_name:
            checked = Checked(f"the metric of the claim {claim_id}", given, _check_metric_values)
            self._by_name[name] = _NamedMetric(given, as_metric(checked, name))
        return self._by_name[name].metric

    def _name_for(self, claim_id: str, function: object) -> str:
        """The first free name among the function's own, <claim id>_metric, <claim id>_metric_2 and so on."""
        own_name: str = getattr(function, "__name__", "")
        if own_name.isidentifier() and self._is_free(own_name, function):
            return own_name
        numbered = (f"{claim_id}_metric_{number}" for number in itertools.count(2))
        names = itertools.chain([f"{claim_id}_metric"], numbered)
        return next(name for name in names if self._is_free(name, function))

    def _is_free(self, name: str, function: object) -> bool:
        """Whether the name stands for nothing but this function."""
        if name in self._by_name:
            return self._by_name[name].function is function
        return name not in TAKEN_METRIC_NAMES


def _checked_bound(claim: RunClaim, metrics: _UsersMetrics) -> RunClaim:
    """The same claim, with each of the user's functions wrapped in its check."""
    checks: dict[str, Check] = {"hypotheses": _check_run_hypotheses, "horizon": _check_horizon}
    checks |= {"rule": _check_rule, "batch": _check_batch, "at": _check_step}
    checks |= _formula_checks(claim)

    fields: dict[str, Any] = {"parameters": _checked_parameters(claim), "schedule": _checked_schedule(claim)}
    for name, check in checks.items():
        function = getattr(claim, name)
        if function is not None:
            fields[name] = Checked(f"the {name} of the claim {claim.id}", function, check)
    if hasattr(claim, "metric"):
        fields["metric"] = metrics.metric_for(claim.id, claim.metric)
    # algorithms="oja" is an easy slip for algorithms=["oja"].
    if isinstance(claim.algorithms, str):
        fields["algorithms"] = [claim.algorithms]
    return replace(claim, **fields)


def _checked_parameters(claim: RunClaim) -> dict[str, Range]:
    parameters = dict(claim.parameters)
    for name, allowed in claim.parameters.items():
        if allowed.unit is not no_unit:
            unit = Checked(f"the unit of {name} in the claim {claim.id}", allowed.unit, _check_unit)
            parameters[name] = replace(allowed, unit=unit)
    return parameters


def _checked_schedule(claim: RunClaim) -> Callable[[Setting], Any] | None:
    if claim.schedule is None or isinstance(claim.schedule, Suggested):
        return claim.schedule
    if compatibility.gives_a_schedule_object(claim.schedule):
        return Suggested(claim.schedule)
    what = f"the schedule of the claim {claim.id}"
    return Checked(what, claim.schedule, partial(_check_schedule, what))


def require_growing(claim: RunClaim, setting: Setting, t: Steps) -> None:
    """Refuse a bound or a threshold that falls as its unknown constant grows. It would have no least constant."""
    if claim.unknown is None:
        return
    constants = np.geomspace(claim.unknown.low, claim.unknown.high, CONSTANTS_TRIED)
    levels = np.array([claim.with_constant(float(constant)).level(setting, t) for constant in constants])
    falls = (levels[1:] < levels[:-1]) & ~np.isclose(levels[1:], levels[:-1], rtol=RELATIVE_ROUNDING, atol=0)
    if falls.any():
        i, step = np.argwhere(falls)[0]
        formula: Checked = getattr(claim, claim.formulas[0])
        raise NotGrowing(
            f"{formula.what}{formula.place} must grow with s.C. But at t = {number(t[step])} it falls from "
            f"{number(levels[i, step])} to {number(levels[i + 1, step])} as C goes from {number(constants[i])} to "
            f"{number(constants[i + 1])}. Make the unknown constant its reciprocal"
        )


def _formula_checks(claim: RunClaim) -> Mapping[str, Check]:
    """The line of `FORMULA_CHECKS` for the claim's class, or for its nearest base class that has one."""
    kind = next(base for base in type(claim).__mro__ if base in FORMULA_CHECKS)
    return FORMULA_CHECKS[kind]


def _check_run_hypotheses(result: Any, setting: Setting) -> list[Hypothesis]:
    return [_with_numeric_sides(hypothesis) for hypothesis in _check_hypotheses(result, setting)]


def _with_numeric_sides(hypothesis: Hypothesis) -> Hypothesis:
    """The hypothesis with floats as its sides. A user may also compare two names, as s.algorithm with "oja"."""
    name = str(hypothesis.name)
    if isinstance(hypothesis.left, str) and hypothesis.relation == "==":
        return Hypothesis.that(name, hypothesis.left == hypothesis.right)
    return Hypothesis(name, float(hypothesis.left), hypothesis.relation, float(hypothesis.right))


def _check_hypotheses(result: Any, setting_or_step: object) -> Sequence[Hypothesis]:
    if not isinstance(result, list | tuple) or not all(isinstance(entry, Hypothesis) for entry in result):
        raise Mistake("must be a list of Hypothesis")
    for hypothesis in result:
        relation = hypothesis.relation
        if relation not in RELATIONS:
            raise Mistake(f"have the relation {relation!r}, which is not one of {', '.join(RELATIONS)}")
    return result


def _check_horizon(result: Any, setting: Setting) -> float:
    # NaN fails the comparison, and so is refused too.
    is_count = np.ndim(result) == 0 and float(result) >= 0
    if not is_count:
        raise Mistake(f"must give a number of steps, not {result!r:.40}")
    return float(result)


def _positive_number(result: Any, must_give: str, *, may_be_infinite: bool = False) -> float:
    is_positive = np.ndim(result) == 0 and isinstance(np.asarray(result).item(), int | float) and result > 0
    if not is_positive or (math.isinf(result) and not may_be_infinite):
        if isinstance(result, float) and math.isnan(result):
            raise Mistake(f"must give {must_give}, not nan. {ORDER_OF_OPTIONS}")
        shown = number(result) if isinstance(result, float) else f"{result!s:.40}"
        raise Mistake(f"must give {must_give}, not {shown}")
    return float(result)


def _check_unit(result: Any, setting: Setting) -> float:
    return _positive_number(result, "a positive number")


def _check_batch(result: Any, setting: Setting) -> float:
    return _positive_number(result, "a positive number of samples, or inf", may_be_infinite=True)


def _check_step(result: Any, setting: Setting) -> float:
    step = _positive_number(result, "a positive number of steps")
    if step > MOST_STEPS:
        raise Mistake(f"gives {number(step)} steps, and a run has at most {number(MOST_STEPS)}")
    return step


def _check_schedule(what: str, result: Any, setting: Setting) -> Any:
    if isinstance(result, Schedule):
        return result
    if callable(result):
        return Checked(what, result, check_step_sizes)
    return _positive_number(result, "a positive step size, or a function from steps to their sizes")


def _check_rule(result: Any, setting: Setting) -> Rule:
    if not isinstance(result, Rule):
        raise Mistake(f"must give a krasulina_core.Rule or BatchRule, not {result!r:.60}")
    return checked(result)


def _check_metric_values(result: Any, squared_sines: Floats) -> Floats:
    """A metric gives one value for each row of sin²θ, which is neither negative nor NaN."""
    values = np.asarray(result).astype(np.float64, casting="same_kind")
    if values.shape != squared_sines.shape[:-1]:
        raise Mistake(
            f"gives shape {values.shape} for sin²θ of shape {squared_sines.shape}. Reduce with axis=-1"
        )
    is_wrong = ~(values >= 0)
    if is_wrong.any():
        first = is_wrong.argmax()
        fault = "NaN" if np.isnan(values[first]) else f"negative ({values[first]:.3g})"
        sines = np.array2string(squared_sines[first], precision=3, threshold=6)
        raise Mistake(f"is {fault} at sin²θ = {sines}")
    return values


# Claims about one step


def _checked_inequality(claim: StepInequality) -> StepInequality:
    """The same claim, with each of the user's functions wrapped in its check.

    Their exceptions are let through: the audit also calls them on exact numbers, and tells the errors of that
    arithmetic from the user's own.
    """
    if claim.relation not in ("<=", "=="):
        raise InputError(f"claim: the relation of {claim.id} must be <= or ==. For >=, swap the sides")
    of_claim = f"of the claim {claim.id}"
    return replace(
        claim,
        hypotheses=Checked(
            f"the hypotheses {of_claim}", claim.hypotheses, _check_hypotheses, reports_errors=False
        ),
        sides=Checked(f"the sides {of_claim}", claim.sides, _check_sides, reports_errors=False),
    )


def _check_sides(result: Any, step: object) -> Any:
    if not isinstance(result, tuple | list) or len(result) != 2:
        raise Mistake("must be a pair (left, right), not a comparison")
    return result
