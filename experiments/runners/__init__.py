"""One module for each experiment. Each is imported when it is asked for, which keeps short runs short."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .experiment import Experiment

QUESTIONS = {
    "theorem1": "On rank-k data, does Δ stay under the exponential bound, and by how much?",
    "theorem2": "On full-rank data, does Δ stay under the O(1/t) bound, and by how much?",
    "initialization": "Does Lemma 4 hold, and how many rows does a Gaussian start need?",
    "trajectories": "What does Δ do under any data, start and schedule?",
    "dimension": "Is the rate on rank-k data the same at every d?",
    "arrival": "How many steps does a Gaussian start need at each d, and how many are proved to be enough?",
    "escape": "How does the chance of leaving the basin depend on the step size or on t₀?",
    "audit": "Which statements of the appendix are true, and how tight?",
    "search": "Is there a problem that meets a claim's hypotheses and breaks it?",
    "noise": "What happens between low rank and full rank? The paper's synthetic figure.",
    "compare": "How do other algorithms do on the same samples?",
}


def experiment_class(name: str) -> type["Experiment"]:
    found: type[Experiment] = getattr(import_module(f".{name}", __package__), name.capitalize())
    return found
