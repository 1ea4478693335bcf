"""Our kernels on each source of full-rank data: nanoseconds a trial-step on one core, and the cost model's guess."""

import numpy as np

from krasulina_core.cost import step_seconds
from krasulina_core.data.laws import Law

from .contenders import SHAPES, ours, problem_on, sources
from .timing import Contender, figure, one_core, print_table, race

NUMPY = "NumPy's generator alone, for the draws of `sphere`"


def in_numpy(law: Law) -> Contender:
    """The same draws from NumPy's own generator, and no step."""

    def run(steps: int) -> int:
        rng, segments = np.random.Generator(np.random.SFC64(0)), -(-steps // law.segment_steps)
        for _ in range(segments):
            law.draw(rng, law.segment_steps)
        return segments * law.segment_steps

    return run


def main() -> None:
    table: dict[str, list[str]] = {}
    with one_core():
        for (d, k), trials in SHAPES.items():
            problems = {name: problem_on(law) for name, law in sources(d, k).items()}
            contenders = {name: ours(problem, trials) for name, problem in problems.items()}
            times = race({**contenders, NUMPY: in_numpy(problems["`sphere`"].law)})
            for name, problem in problems.items():
                guess = 1e9 * step_seconds(problem)
                table.setdefault(name, [name]).append(f"{figure(times[name])} ({figure(guess)})")
            table.setdefault(NUMPY, [NUMPY]).append(figure(times[NUMPY]))
    print_table(["(d, k)", *map(str, SHAPES)], table.values())
