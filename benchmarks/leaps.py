"""Leaps on Theorem 2 at the paper's constants: CPU seconds of 128 trials on one core, through a decade of 1/t."""

import time
from dataclasses import replace
from itertools import pairwise

import numpy as np
from sklearn.datasets import load_digits

from krasulina_core import cost
from krasulina_core.data.dataset import DataSet
from krasulina_core.data.laws import Law, Signs
from krasulina_core.data.spectrum import flat_tail
from krasulina_core.data.starts import BasinStart
from krasulina_core.simulation.advance import advance, logged_times_of, simulate
from krasulina_core.simulation.leap_plan import leap_edges, with_leaps
from krasulina_core.simulation.problem import Problem
from krasulina_core.simulation.streams import Streams
from krasulina_core.simulation.trials import begin
from krasulina_core.theory.theorem2 import THEOREM2
from krasulina_core.verification.setting import NOT_CHOSEN, start_radius
from krasulina_experiments.wording import number

from .contenders import ours
from .timing import one_core, print_table, race

TRIALS = 128
# The defaults of experiment=theorem2.
TAU = 0.3
DELTA = float(np.exp(-1))


def laws() -> dict[str, Law]:
    return {
        "d = 3, k = 1": Signs(flat_tail(3, 1, tail=0.1)),
        "d = 100, k = 10": Signs(flat_tail(100, 10, tail=0.1)),
        "the same, λ₁ = 1,000λₖ": Signs(flat_tail(100, 10, condition=1000, tail=0.1)),
        "d = 1,000, k = 10": Signs(flat_tail(1000, 10, tail=0.1)),
        "digits, k = 5": DataSet.of(load_digits().data.copy(), k=5),
    }


def row(name: str, law: Law) -> list[str]:
    problem = Problem(law, BasinStart(law.spectrum.k, start_radius(TAU)), NOT_CHOSEN, TAU, Streams(0))
    setting = problem.setting(DELTA, TRIALS)
    assert THEOREM2.schedule is not None
    problem = replace(problem, schedule=THEOREM2.schedule(setting))
    steps = THEOREM2.steps_needed(setting.with_schedule(problem.schedule))
    assert steps is not None

    leaping = with_leaps(problem, steps)
    times = logged_times_of(leaping, steps)
    stops = np.unique(np.maximum(times, float(leaping.leaps_from or 0)))
    leaps = sum(len(leap_edges(leaping, first, last)) - 1 for first, last in pairwise(stops))

    advance(leaping, begin(leaping, np.arange(1)), [steps])  # This compiles the kernels.
    started = time.process_time()
    simulate(leaping, TRIALS, times)
    seconds = time.process_time() - started

    by_single_steps = 1e-9 * race({"steps": ours(problem, 16)}, rounds=2)["steps"] * TRIALS * steps
    guess = cost.leaping_seconds(leaping, TRIALS, times)
    timed = f"{number(seconds, 2)} ({number(guess, 2)})"
    return [name, number(steps, 2), number(leaps), timed, number(by_single_steps / seconds, 2)]


def main() -> None:
    headers = ["problem", "steps", "leaps", "seconds (estimate)", "times as fast as single steps"]
    with one_core():
        print_table(headers, (row(name, law) for name, law in laws().items()))
