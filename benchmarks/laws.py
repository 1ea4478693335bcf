"""Our kernels on each source of full-rank data: nanoseconds a trial-step on one core, and the cost model's guess."""

from krasulina_experiments.execution.cost import step_seconds

from .contenders import SHAPES, ours, problem_on, sources
from .timing import figure, one_core, print_table, race


def main() -> None:
    table: dict[str, list[str]] = {}
    with one_core():
        for (d, k), trials in SHAPES.items():
            problems = {name: problem_on(law) for name, law in sources(d, k).items()}
            times = race({name: ours(problem, trials) for name, problem in problems.items()})
            for name, problem in problems.items():
                guess = 1e9 * step_seconds(problem)
                table.setdefault(name, [name]).append(f"{figure(times[name])} ({figure(guess)})")
    print_table(["(d, k)", *map(str, SHAPES)], table.values())
