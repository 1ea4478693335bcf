"""Our kernels on each source of full-rank data: nanoseconds a trial-step on one core, and the cost model's guess."""

import math

import numpy as np

from krasulina_core.cost import step_seconds
from krasulina_core.data.laws import Law

from .contenders import SHAPES, ours, problem_on, sources
from .timing import Contender, one_core, print_table, race, three_digits

NUMPY = "NumPy's generator alone, for the draws of `sphere`"


def in_numpy(law: Law) -> Contender:
    """The draws of a law from NumPy's own generator, and no step."""

    def run(steps: int) -> int:
        rng = np.random.Generator(np.random.SFC64(0))
        segments = math.ceil(steps / law.segment_steps)
        for _ in range(segments):
            law.draw(rng, law.segment_steps)
        return segments * law.segment_steps

    return run


def measure(d: int, k: int) -> dict[str, str]:
    """One column of the table, by the name of the row. The cost model's guess is in brackets."""
    problems = {name: problem_on(law) for name, law in sources(d, k).items()}
    contenders = {name: ours(problem, SHAPES[d, k]) for name, problem in problems.items()}
    contenders[NUMPY] = in_numpy(problems["`sphere`"].law)
    times = race(contenders)

    cells = {}
    for name, problem in problems.items():
        guess = 1e9 * step_seconds(problem)
        cells[name] = f"{three_digits(times[name])} ({three_digits(guess)})"
    cells[NUMPY] = three_digits(times[NUMPY])
    return cells


def main() -> None:
    with one_core():
        columns = [measure(d, k) for d, k in SHAPES]
    rows = [[name, *(cells[name] for cells in columns)] for name in columns[0]]
    print_table(["(d, k)", *map(str, SHAPES)], rows)
