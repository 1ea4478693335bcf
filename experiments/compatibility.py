"""All that this package does for the sake of earlier versions: their commands, and the files that they wrote.

The rest of the package knows only the present formats. Old files are brought up to date here, in memory and as
plain JSON values, while they are read. Nothing on disk is rewritten.

    written by       lacks                                          supplied by
    0.1.0, 0.2.0     each claim's `origin` and `about_runs`         `origin_fields`
    0.1.0, 0.2.0     the run's `caveats`                            `fill_in_summary`
    0.1.0            several fields of claims, cases and fits       `fill_in_summary`
    0.1.0            the explanation of a counterexample            `explanation_fields`
    0.1.0            reduced coordinates in some checkpoints        `states_from_checkpoint`

Every list here and in compatibility.yaml is written out in full. None is derived from the present claims or suites,
since an edit to those would then change what an old run says.
"""

import shlex
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

# Importing any part of the core imports numba, so this module does that only where it must.
if TYPE_CHECKING:
    from krasulina_core.algorithms.rule import States
    from krasulina_core.simulation.problem import Problem
    from krasulina_core.verification.claims import Claim
    from krasulina_core.verification.setting import Setting

Json = dict[str, Any]
AnyClaim = TypeVar("AnyClaim", bound="Claim")


# Commands of version 0.1.0

# The built-in claims that version 0.1.0 lacks. Its commands must keep their exit codes, which has two consequences.
# A user's claim may have one of these ids, and then takes the place of the built-in claim. And a run that scales
# the bounds, or judges them under another rule, leaves these claims out.
CLAIMS_ADDED_SINCE_0_1 = frozenset(
    {
        # About whole runs.
        "theorem1_any_start",
        "theorem1_gaussian_start",
        "theorem2_variance",
        "proposition4_drift",
        "proposition4_drift_tail",
        # About one step.
        "kaczmarz_step",
        "tangent_contraction",
        "drift_by_angles",
        "noise_by_angles",
        "exponential_moment",
        "noise_near_solution",
        "odds_recursion",
    }
)


def with_reserved_ids(claims: Iterable[AnyClaim]) -> list[AnyClaim]:
    """The built-in claims, among `claims`, whose ids a user's claim may not have."""
    return [claim for claim in claims if claim.id not in CLAIMS_ADDED_SINCE_0_1]


# Claims written for version 0.2.0


def gives_a_schedule_object(schedule_of: Callable[["Setting"], object]) -> bool:
    """Whether a claim's `schedule` gives one of the core's own objects, as it had to in version 0.2.0.

    It was then only a suggestion to the search, and so it stays.
    """
    from krasulina_core.schedules import Schedule
    from krasulina_core.search.candidates import Candidate
    from krasulina_core.simulation.problem import Problem
    from krasulina_core.simulation.streams import Streams

    simple = Candidate(eigenvalues=(1.0, 0.25), d=3)
    problem = Problem(simple.data, simple.start, simple.schedule, simple.tau, Streams(0))
    try:
        return isinstance(schedule_of(problem.setting(simple.delta, trials=1)), Schedule)
    except Exception:
        # It reads a parameter, which that version lacked; or its error is reported when it is used.
        return False


# Checkpoints of version 0.1.0


def states_from_checkpoint(problem: "Problem", saved: "States") -> "States":
    """The saved states of a block of trials, in the coordinates in which the problem is simulated.

    Version 0.1.0 ran most rules in all d columns. The columns beyond the span of the data and the start stayed zero,
    and are dropped.
    """
    if not problem.rule.stays_in_span:
        return saved
    # A part with three axes is a matrix for each trial, such as W. The others have no columns to drop.
    return tuple(part[..., : problem.dim].copy() if part.ndim == 3 else part for part in saved)


# Summaries of versions 0.1.0 and 0.2.0


def is_current(summary: Json) -> bool:
    """Whether a summary has every present field. Versions 0.1.0 and 0.2.0 are those that saved no caveats."""
    return "caveats" in summary


def origin_fields(claim_id: str, source: str) -> Json:
    """The `origin` and `about_runs` of a claim that version 0.1.0 or 0.2.0 saved, in a summary or a checkpoint."""
    lists = _frozen_lists()
    about_runs = lists["claims_about_runs"].get(claim_id) == source
    about_a_step_or_a_start = lists["claims_about_a_step_or_a_start"].get(claim_id) == source
    if not (about_runs or about_a_step_or_a_start):
        origin = "user"
    elif source == "this project":
        origin = "project"
    else:
        origin = "paper"
    return {"origin": origin, "about_runs": about_runs}


def fill_in_summary(summary: Json) -> None:
    """Add to a well-formed summary of version 0.1.0 or 0.2.0 the fields that can be worked out from the others."""
    summary["caveats"] = _quick_caveats(summary["command"])

    # Version 0.2.0 saved all that follows, so each step leaves alone what is already there.
    for measurement in summary["measurements"]:
        if not measurement.get("quantity"):
            measurement["quantity"] = QUANTITIES_BY_NAME.get(measurement["name"], "")
    for case in summary["cases"].values():
        if case.get("tau") is None:
            _fill_in_case(case, summary["config"])
    for claim in summary["claims"]:
        # A claim with no case is an audited statement, for which the defaults are right.
        if "shape" not in claim and claim["case"] in summary["cases"]:
            _fill_in_claim(claim, summary)


def _quick_caveats(command: str) -> list[str]:
    """The caveat of the quick suite that shortened a run, which is recognised by the keys in its command."""
    values = _final_values(command)
    caveats = []
    for suite in _frozen_lists()["quick_suites"]:
        # The command may have further keys, such as a seed that was passed to the whole suite.
        if any(_final_values(keys).items() <= values.items() for keys in suite["shortened_runs"]):
            caveats.append(suite["caveat"])
    return caveats


def _final_values(command: str) -> dict[str, str]:
    """The text of the last value that a command line gives to each key."""
    values = {}
    for word in shlex.split(command):
        key, equals, value = word.partition("=")
        if equals:
            values[key.lstrip("+")] = value
    return values


@cache
def _frozen_lists() -> Json:
    import yaml

    lists: Json = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_bytes())
    return lists


# Summaries and counterexamples of version 0.1.0

# The `quantity` of each measurement, by its `name`, which is all that was saved.
QUANTITIES_BY_NAME = {
    "rate": "rate",
    "rate / predicted rate": "rate_over_predicted",
    "rate / paper's rate": "rate_over_theorem1",
    "rate / sharp rate": "rate_over_theorem1_sharp",
    "slope of ln mean in ln(t + t₀)": "slope",
    "(t + t₀)·mean": "level",
    "plateau": "plateau",
    "ln plateau, against the paper's figure": "log_plateau",
    "P(Gₜᶜ), by counting": "escape",
    "P(Gₜᶜ), by splitting": "escape",
    "P(Gₜᶜ), by splitting, not converged": "escape",
}
# The rules that were Algorithm 1. A verdict under any other rule is no verdict on the paper's claim.
NAMES_OF_ALGORITHM_1 = ("krasulina", "literal")


def _fill_in_case(case: Json, config: Json) -> None:
    """Copy into a case what only the config held."""
    case["tau"] = config.get("tau")
    case["delta"] = config.get("delta")
    case["random_start"] = config.get("init", {}).get("kind") == "gaussian"


def _fill_in_claim(claim: Json, summary: Json) -> None:
    """Give a claim about a simulated case its shape, its changes and the ratio of the rates."""
    # There were only two shapes, and only a bound on a probability counts events.
    claim["shape"] = "probability" if "count" in claim["numbers"] else "mean"

    if claim["verdict"] != "not_applicable":
        changes = _changes(claim, summary)
        claim["changes"] = changes
        if "algorithm" in changes:
            claim["note"] = f"for algorithm={changes['algorithm']}: {claim['note']}"

    if claim["numbers"]:
        # The ratio of the measured rate to the claim's was saved as a measurement.
        for measurement in summary["measurements"]:
            is_ratio = measurement["quantity"] == f"rate_over_{claim['id']}"
            if is_ratio and measurement["case"] == claim["case"] and (measurement["estimate"] or 0) > 0:
                claim["numbers"]["rate_ratio"] = measurement["estimate"]


def _changes(claim: Json, summary: Json) -> Json:
    """How what was judged differs from the claim as stated."""
    changes = {}
    rule = summary["cases"][claim["case"]].get("algorithm", "krasulina")
    if rule not in NAMES_OF_ALGORITHM_1:
        changes["algorithm"] = rule
    if claim["shape"] == "mean":
        changes["scale"] = summary["config"].get("bound_scale", 1)
        changes["judge_from"] = int(summary["config"].get("judge_from", 1))
    return changes


def lacks_explanation(claim: Json) -> bool:
    """Whether a claim has a confirmed counterexample but no explanation of it, as version 0.1.0 saved them."""
    numbers = claim["numbers"]
    return claim["verdict"] == "violated" and "arithmetic" in numbers and "explanation" not in numbers


def explanation_fields(claim: Json, counterexample: Json) -> Json:
    """The `note` and `numbers` that explain a counterexample of version 0.1.0, found by replaying it.

    This is the one place where reading a run uses the present claims. If they do not give the saved verdict again,
    or the claim is a user's, the result is empty and the saved fields stand.
    """
    from krasulina_core.audit.catalogue import replay
    from krasulina_core.errors import InputError

    try:
        finding = replay(counterexample)
    except InputError:
        return {}
    if finding.claim.id != claim["id"] or finding.verdict != claim["verdict"]:
        return {}
    return {"note": finding.note, "numbers": {**claim["numbers"], **finding.numbers}}
