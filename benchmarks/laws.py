"""Our kernels on each source of full-rank data: nanoseconds a trial-step on one core, and the cost model's guess."""

import numpy as np

from krasulina_core.data.dataset import DataSet
from krasulina_core.data.laws import LAWS, Law
from krasulina_core.data.spectrum import flat_tail
from krasulina_experiments.execution.cost import step_seconds

from .contenders import SHAPES, ours, problem_on
from .timing import figure, one_core, print_table, race

FILE_ROWS = 10_000


def sources(d: int, k: int) -> dict[str, Law]:
    laws: dict[str, Law] = {f"`{name}`": kind(flat_tail(d, k, tail=0.1)) for name, kind in LAWS.items()}
    rows = laws["`gaussian`"].sample(np.random.default_rng(0), FILE_ROWS)
    return {**laws, f"a file of {FILE_ROWS:,} rows": DataSet.of(rows, k)}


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
