"""The user's own claims, from the `claim` group.

A claim is made of the user's functions: its hypotheses, its bound, perhaps a metric. Each is wrapped here in a check
of what it returns, so that a mistake is reported with its file and line, and never becomes a verdict. A check takes
the function's result and then its arguments. It returns the result to use, or raises a `Mistake`.

`FORMULA_CHECKS` lists the kinds of claim about runs that a user may write. A new kind needs one line there.
"""

import itertools
import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, TypeVar, get_args, get_type_hints

import numpy as np

from krasulina_core import Hypothesis, MeanBound, Range, Rule, StepInequality, TailBound
from krasulina_core.arrays import EPSILON, MOST_STEPS, Floats
from krasulina_core.errors import InputError
from krasulina_core.metrics import METRICS, Metric, as_metric
from krasulina_core.schedules import Schedule
from krasulina_core.theory.registry import BUILT_IN
from krasulina_core.verification.claims import Claim
from krasulina_core.verification.options import Suggested
from krasulina_core.verification.ranges import no_unit
from krasulina_core.verification.run_claims import RunClaim
from krasulina_core.verification.setting import UNKNOWN, Setting

from .. import compatibility
from ..wording import number
from . import mistakes, plugins
from .checked_compiled import checked
from .claim_fields import (
    algorithms_of,
    mistake_in,
    place_of_claim,
    require_known_algorithms,
    require_valid_fields,
)
from .comparing_calls import try_inequality
from .config import Config
from .mistakes import Check, Checked, Mistake, MistakeAnywhere
from .schedule import SAME_STEP_SIZE, CheckedStepSizes

AnyClaim = TypeVar("AnyClaim", bound=Claim)

RELATIONS = get_args(get_type_hints(Hypothesis)["relation"])
# A metric is saved in trials.npz under its name. These are the other arrays there, and the arguments of np.savez.
TAKEN_METRIC_NAMES = (*METRICS, "t", "exit_step", "file", "allow_pickle")
# A difference that should be 0 may round to this.
LEAST_BOUND = -16 * EPSILON
ORDER_OF_OPTIONS = (
    "A claim's parameters are worked out first, then its batch, then its schedule; each is NaN until then"
)


def _check_bound(result: Any, setting: Setting, t: Floats) -> Floats:
    return mistakes.numbers_at(result, t, signed=True)


def _check_judged_bound(
    judge_from: int, unknown: Range | None, result: Any, setting: Setting, t: Floats
) -> Floats:
    """A bound may be negative only where it is not judged: at early steps, or at a smaller unknown constant."""
    bound = _check_bound(result, setting, t)
    if unknown is None or setting.parameters[UNKNOWN] == unknown.high:
        is_negative = (bound < LEAST_BOUND) & (t >= judge_from)
        if is_negative.any():
            raise MistakeAnywhere(f"is negative at t = {number(t[is_negative][0])}, which no error can be")
    return bound


def _nonnegative_numbers(result: Any, setting: Setting, t: Floats) -> Floats:
    return mistakes.numbers_at(result, t)


# Each kind of claim about runs that a user may write, with the check of each of its `formulas`.
FORMULA_CHECKS: dict[type[RunClaim], dict[str, Check]] = {
    MeanBound: {"bound": _check_bound},
    TailBound: {"threshold": _nonnegative_numbers, "probability": _nonnegative_numbers},
}


def users_bounds(config: Config, taken: Collection[Claim] = ()) -> list[RunClaim]:
    """The user's claims about whole runs, with their functions checked. No id may be that of a claim in `taken`."""
    claims = _load_claims(config, tuple(FORMULA_CHECKS), taken)
    for claim in claims:
        require_known_algorithms(config, claim)
    metrics = _UsersMetrics()
    return [_checked_bound(claim, metrics, config.judge_from) for claim in claims]


def users_inequalities(config: Config, taken: Collection[Claim]) -> list[StepInequality]:
    """The user's claims about one step, with their functions checked. No id may be that of a claim in `taken`."""
    claims = _load_claims(config, (StepInequality,), taken)
    inequalities = [_checked_inequality(claim) for claim in claims]
    for claim, inequality in zip(claims, inequalities, strict=True):
        try_inequality(inequality, place_of_claim(claim))
    return inequalities


# Loading


def _load_claims(
    config: Config, kinds: tuple[type[AnyClaim], ...], taken: Collection[Claim]
) -> list[AnyClaim]:
    """The user's claims of these kinds. There are none under claim=none.

    The id of a built-in theorem is taken in every experiment, since a verdict on it would read as one on the theorem.
    """
    if not plugins.is_plugin(config, "claim"):
        return []
    claims = [claim for claim in _load_all_claims(config) if isinstance(claim, kinds)]
    if not claims:
        raise InputError(
            f"claim gives no {' or '.join(kind.__name__ for kind in kinds)}, which is what "
            f"experiment={config.experiment} judges. A StepInequality goes with experiment=audit, and the other "
            "claims with experiment=search, theorem1, theorem2 or trajectories"
        )
    for claim in claims:
        require_valid_fields(claim)
    all_ids = [other.id for other in (*compatibility.with_reserved_ids(BUILT_IN.values()), *taken)]
    for claim in claims:
        if claim.id in all_ids:
            raise mistake_in(claim, f"the id {claim.id!r} is taken by another claim. Choose a new one")
        all_ids.append(claim.id)
    return claims


def _load_all_claims(config: Config) -> list[Any]:
    """What the user has given, which is one claim or a list of them."""
    loaded = plugins.load(config, "claim")
    claims = list(loaded) if isinstance(loaded, list | tuple) else [loaded]
    kinds = (*FORMULA_CHECKS, StepInequality)
    for claim in claims:
        if not isinstance(claim, kinds):
            allowed = ", ".join(f"a {kind.__name__}" for kind in kinds)
            raise InputError(f"claim must be {allowed} or a list of them, not {type(claim).__name__}")
    return claims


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


def _checked_bound(claim: RunClaim, metrics: _UsersMetrics, judge_from: int) -> RunClaim:
    """The same claim, with each of the user's functions wrapped in its check."""
    checks: dict[str, Check] = {"hypotheses": _check_run_hypotheses, "horizon": _check_horizon}
    checks |= {"rule": _check_rule, "batch": _check_batch, "at": _check_step}
    checks |= _formula_checks(claim)
    if isinstance(claim, MeanBound):
        checks["bound"] = partial(_check_judged_bound, judge_from, claim.unknown)

    fields: dict[str, Any] = {"parameters": _checked_parameters(claim), "schedule": _checked_schedule(claim)}
    for name, check in checks.items():
        function = getattr(claim, name)
        if function is not None:
            what = f"the {name} of the claim {claim.id}"
            fields[name] = Checked(what, function, check, takes_steps=name in _formula_checks(claim))
    if hasattr(claim, "metric"):
        fields["metric"] = metrics.metric_for(claim.id, claim.metric)
    return replace(claim, algorithms=algorithms_of(claim), **fields)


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
    unchecked = Checked(f"the schedule of the claim {claim.id}", claim.schedule)
    if compatibility.gives_a_schedule_object(unchecked):
        return Suggested(unchecked)
    return replace(unchecked, check=partial(_check_schedule, unchecked))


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


def _check_schedule(unchecked: Checked, result: Any, setting: Setting) -> Any:
    if isinstance(result, Schedule):
        return result
    if callable(result):
        return CheckedStepSizes(unchecked.what, result)
    size = _positive_number(result, "a positive step size, or a function from steps to their sizes")
    again = float(unchecked(setting))
    if not math.isclose(size, again, rel_tol=SAME_STEP_SIZE):
        differs = mistakes.Disagreement(0, size, again)
        raise MistakeAnywhere(f"gives {differs}. It may not depend on chance or on earlier calls")
    return size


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
    of_claim = f"of the claim {claim.id}"
    guarded = partial(Checked, reports_errors=False)
    return replace(
        claim,
        hypotheses=guarded(f"the hypotheses {of_claim}", claim.hypotheses, _check_hypotheses),
        sides=guarded(f"the sides {of_claim}", claim.sides, _check_sides),
        parameters={
            name: replace(span, unit=guarded(f"the unit of {name} in the claim {claim.id}", span.unit))
            for name, span in claim.parameters.items()
        },
    )


def _check_sides(result: Any, step: object) -> Any:
    if not isinstance(result, tuple | list) or len(result) != 2:
        raise Mistake("must be a pair (left, right), not a comparison")
    return result
