"""What each theorem would ask of a run on the data at hand: its steps, their number and the time."""

import math
from dataclasses import asdict, replace

from krasulina_core.theory.setting import start_radius
from krasulina_core.theory.theorem1 import THEOREM1
from krasulina_core.theory.theorem1_sharp import THEOREM1_SHARP
from krasulina_core.theory.theorem2 import THEOREM2
from krasulina_core.theory.theorem2_sharp import THEOREM2_SHARP

from ..config.schedule import PRESCRIBED
from ..execution.simulation import Simulation
from ..store.outcome import Record
from .horizons import steps_needed
from .setup import Setup


def prescriptions(setup: Setup) -> list[Record]:
    """The time is on one core. A random start is replaced by the default one in the basin."""
    given = setup.conditions
    if math.isinf(given.b):
        return []
    if not setup.start.shared:
        given = replace(
            given, initial_distance=(radius := start_radius(given.tau)), least_initial_distance=radius
        )
    rows = []
    for claim in THEOREM1, THEOREM1_SHARP, THEOREM2, THEOREM2_SHARP:
        setting = given.with_schedule(PRESCRIBED[claim.id](given))
        steps = steps_needed(claim.id, setup.law, setting)
        simulation = Simulation(claim.id, setup.problem(setting.schedule), setup.config.trials, steps or 0)
        rows.append(
            {
                "id": claim.id,
                **asdict(setting.schedule),
                "steps": steps,
                "seconds": simulation.seconds if steps else None,
                "unmet": [each.describe() for each in claim.hypotheses(setting) if not each.met],
            }
        )
    return rows
