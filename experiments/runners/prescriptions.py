"""Which schedule, and how many steps, would each theorem ask for on the data of a case?"""

import math
from dataclasses import replace

from krasulina_core.theory.registry import BUILT_IN
from krasulina_core.verification.run_claims import RunClaim
from krasulina_core.verification.setting import ALGORITHM_1, Setting, start_radius

from ..execution.case import Case
from ..store.summary import Json


def prescriptions(case: Case) -> list[Json]:
    """For each built-in theorem that prescribes a schedule, what a run at that schedule would take on these data.

    A row has the theorem's `id`, the schedule's parameters, the `steps` that put the theorem to the test, their
    `seconds` on one core, and the hypotheses that would still be `unmet`.
    """
    # Every prescribed schedule is derived from b, the bound on ‖x‖².
    if math.isinf(case.setting.b):
        return []
    assumed = _as_the_theorems_assume(case.setting)
    rows = []
    for claim in BUILT_IN.values():
        if claim.schedule is not None:
            prescribed = assumed.with_schedule(claim.schedule(assumed))
            rows.append(_prescription(claim, prescribed, case))
    return rows


def _as_the_theorems_assume(setting: Setting) -> Setting:
    """The setting with Algorithm 1 as its rule and, in place of random starts, the default Δ⁰ in the basin."""
    setting = replace(setting, algorithm=ALGORITHM_1[0])
    if not setting.random_start:
        return setting
    radius = start_radius(setting.tau)
    return replace(setting, initial_distance=radius, least_initial_distance=radius)


def _prescription(claim: RunClaim, setting: Setting, case: Case) -> Json:
    """One row of `prescriptions`. The setting has the schedule that the claim prescribes."""
    steps = claim.steps_needed(setting)
    by_single_steps = replace(case.problem, leaps_from=None)
    seconds = None if steps is None else replace(case, problem=by_single_steps, steps=steps).seconds
    unmet = [hypothesis.describe() for hypothesis in claim.assumptions(setting) if not hypothesis.met]
    return {"id": claim.id, **setting.schedule.parameters, "steps": steps, "seconds": seconds, "unmet": unmet}
