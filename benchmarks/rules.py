"""Each rule on a file of full-rank data: nanoseconds a trial-step on one core. Then the start of a compiled rule."""

import runpy
from dataclasses import replace
from pathlib import Path

from krasulina_core.algorithms.rule import Rule
from krasulina_core.data.laws import Law
from krasulina_core.schedules import Constant
from krasulina_experiments.config.algorithm import RULES
from krasulina_experiments.config.checked_compiled import CheckedCompiledRule
from krasulina_experiments.config.checked_rule import CheckedRule

from .contenders import file_law, ours, problem_on
from .scaling import FIRST_RUNS, best_seconds
from .timing import one_core, print_table, race, rows_of

# For each (d, k), the trials in one block.
SHAPES = {(3, 1): 64, (20, 3): 64, (100, 10): 16}
# So few that VR-PCA goes through whole epochs in the time that it is given.
FILE_ROWS = 128
LARGE_STEP = "`krasulina` at η = 1/k, a step like GROUSE's"
AdaOja = runpy.run_path(str(Path(__file__).parents[1] / "examples/adaoja.py"))["AdaOja"]


def rules_on(law: Law) -> dict[str, Rule]:
    """The built-in rules and a user's rule, by their names in the table."""
    # From b₀ = 1e-5 the first step would leave the basin, and end the check that is to be timed.
    adaoja = AdaOja(b0=1e3 * law.spectrum.trace)
    return {
        **{f"`{name}`": build(law) for name, build in RULES.items()},
        "`adaoja`, a user's compiled rule": CheckedCompiledRule(adaoja),
        "the same in Python": CheckedRule(adaoja),
    }


def measure(d: int, k: int) -> dict[str, float]:
    """Each rule's nanoseconds a trial-step."""
    law = file_law(d, k, FILE_ROWS)
    base = problem_on(law)
    problems = {name: replace(base, rule=rule) for name, rule in rules_on(law).items()}
    problems[LARGE_STEP] = replace(base, schedule=Constant(1 / k))

    contenders = {}
    for name, problem in problems.items():
        # The rules on our kernels gain from a block of trials. The others are timed on one.
        trials = SHAPES[d, k] if problem.rule.keeps_orthonormal_rows else 1
        contenders[name] = ours(problem, trials)
    return race(contenders, rounds=4)


def later_starts() -> list[list[str]]:
    """The wall time of a tiny run in a new process, once its rule is on disk, against the first rule's."""
    seconds = best_seconds(*FIRST_RUNS.values(), repeats=4)
    return [
        [name, f"{taken:.1f}", f"{taken - seconds[0]:+.1f}", f"{taken / seconds[0]:.2f}"]
        for name, taken in zip(FIRST_RUNS, seconds, strict=True)
    ]


def main() -> None:
    with one_core():
        columns = [measure(d, k) for d, k in SHAPES]
    print_table(["(d, k)", *map(str, SHAPES)], rows_of(columns))
    print()
    print_table(["a second tiny run of", "wall seconds", "over the default", "ratio"], later_starts())
