"""Each rule on a file of full-rank data: nanoseconds a trial-step on one core."""

import runpy
from dataclasses import replace
from pathlib import Path

from krasulina_core.algorithms.rule import Rule
from krasulina_core.data.laws import Law
from krasulina_core.schedules import Constant
from krasulina_experiments.config.algorithm import RULES
from krasulina_experiments.config.checked_rule import CheckedCompiledRule, CheckedRule

from .contenders import ours, problem_on, sources
from .timing import figure, one_core, print_table, race

SHAPES = {(3, 1): 64, (20, 3): 64, (100, 10): 16}
# So few that VR-PCA goes through whole epochs in the time that it is given.
FILE_ROWS = 128
LARGE_STEP = "`krasulina` at η = 1/k, a step like GROUSE's"
AdaOja = runpy.run_path(str(Path(__file__).parents[1] / "examples/adaoja.py"))["AdaOja"]


def rules_on(law: Law) -> dict[str, Rule]:
    # From b₀ = 1e-5 the first step would leave the basin, and end the check that is to be timed.
    adaoja = AdaOja(b0=1e3 * law.spectrum.trace)
    return {
        **{f"`{name}`": build(law) for name, build in RULES.items()},
        "`adaoja`, a user's compiled rule": CheckedCompiledRule(adaoja),
        "the same in Python": CheckedRule(adaoja),
    }


def main() -> None:
    table: dict[str, list[str]] = {}
    with one_core():
        for (d, k), trials in SHAPES.items():
            *_, law = sources(d, k, FILE_ROWS).values()
            base = problem_on(law)
            problems = {name: replace(base, rule=rule) for name, rule in rules_on(law).items()}
            problems[LARGE_STEP] = replace(base, schedule=Constant(1 / k))
            blocks = {
                name: trials if each.rule.keeps_orthonormal_rows else 1 for name, each in problems.items()
            }
            times = race({name: ours(each, blocks[name]) for name, each in problems.items()}, rounds=4)
            for name, nanoseconds in times.items():
                table.setdefault(name, [name]).append(figure(nanoseconds))
    print_table(["(d, k)", *map(str, SHAPES)], table.values())
