"""The experiments, by the NAME of `experiment=NAME`. experiment.py says what each one provides.

This file imports none of them until it is asked for, so that `krasulina --help` and short runs start quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from .experiment import Experiment


class Runner(NamedTuple):
    """Where in this package an experiment's class is, and the question that the experiment answers."""

    module: str
    class_name: str
    question: str


RUNNERS = {
    "theorem1": Runner(
        "trajectories",
        "Theorem1",
        "On rank-k data, does Δ stay under the exponential bound, and by how much?",
    ),
    "theorem2": Runner(
        "trajectories",
        "Theorem2",
        "On data with an eigenvalue gap, does Δ stay under the O(1/t) bound, and by how much?",
    ),
    "initialization": Runner(
        "initialization",
        "Initialization",
        "Does Lemma 4 hold, and how many rows does a Gaussian start need?",
    ),
    "trajectories": Runner(
        "trajectories",
        "Trajectories",
        "What does Δ do under any data, start and schedule?",
    ),
    "dimension": Runner(
        "dimension",
        "Dimension",
        "Is the rate on rank-k data the same at every d?",
    ),
    "looseness": Runner(
        "looseness",
        "Looseness",
        "How does the looseness of Theorem 2 grow with d?",
    ),
    "arrival": Runner(
        "arrival",
        "Arrival",
        "How many steps does a Gaussian start need at each d, and how many are proved to be enough?",
    ),
    "escape": Runner(
        "escape",
        "Escape",
        "How does the chance of leaving the basin depend on the step size or on t₀?",
    ),
    "audit": Runner(
        "audit",
        "Audit",
        "Which statements of the appendix are true, and how tight?",
    ),
    "search": Runner(
        "search",
        "Search",
        "Is there a problem that meets a claim's hypotheses and breaks it?",
    ),
    "noise": Runner(
        "noise",
        "Noise",
        "What happens between low rank and full rank? The paper's synthetic figure.",
    ),
    "compare": Runner(
        "compare",
        "Compare",
        "How do other algorithms do on the same samples?",
    ),
}
QUESTIONS = {name: runner.question for name, runner in RUNNERS.items()}


def experiment_class(name: str) -> type["Experiment"]:
    """Import the class of the experiment with this name."""
    runner = RUNNERS[name]
    module = import_module(f".{runner.module}", __package__)
    found: type[Experiment] = getattr(module, runner.class_name)
    return found
