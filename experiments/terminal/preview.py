"""What is known before a run: its problems, the hypotheses that they meet, and the steps and time that it needs.

A dry run shows this, and so does a run that is refused for being too long.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from rich.text import Text

from krasulina_core.theory.registry import is_built_in
from krasulina_core.verification.claims import Hypothesis
from krasulina_core.verification.run_claims import RunClaim
from krasulina_core.verification.setting import Setting

from ..judging import describe
from ..runners.experiment import Experiment
from ..store.summary import CaseRecord, Json
from ..wording import SYMBOLS, assignments, counted, duration, number
from .console import Cell, say, say_paragraph, show_table

DEFINITIONS = {
    "k′": "k′ is the number of rows of the estimate W",
    "β": "β = 2c·gap·τ",
    "L ": "L = ln(1/δ)",
    "μ": "μ = 1 − τ − Δ⁰",
    "σ²": "σ² is the noise at the solution",
    "Gₜᶜ": "Gₜᶜ is an escape from the basin",
}


def show_preview(experiment: Experiment, workers: int) -> None:
    """Show each case with its hypotheses, what the theorems ask for on these data, and the estimated time."""
    for case in experiment.cases:
        # The table has every hypothesis, and not only those of the claims that apply.
        named = " ".join(
            hypothesis.name for claim in case.claims for hypothesis in claim.assumptions(case.setting)
        )
        in_the_table = [name for name in ("tau", "delta") if SYMBOLS[name] in named]
        show_case(case.name, describe(case).using(*in_the_table))
        _show_hypotheses(case.claims, case.setting)
    if experiment.drew_only_some_starts:
        drawn = experiment.config.most_starts
        say(f"Δ⁰ here is the largest of the first {drawn:,} starts. A run draws them all.")
    show_prescriptions(experiment.prescriptions())
    say(f"Estimated time: {duration(experiment.seconds_on(workers))} on {counted(workers, 'worker')}.")


def show_case(name: str, case: CaseRecord) -> None:
    """Show the data, the setting and the size of one case."""
    say_paragraph(f"{name}: {case.data}", "bold")
    say_paragraph(f"{case.setting}; {case.size_in_words()}")
    if case.remainder:
        share = number(case.remainder)
        say(f"A share {share} of the variance lies beyond that rank, and counts as rounding.")
    say()


def show_prescriptions(prescriptions: Sequence[Json]) -> None:
    """Show the step sizes and the number of steps that each theorem asks for, as `details` saves them."""
    rows = [_prescription_row(prescription) for prescription in prescriptions]
    show_table(
        ("on these data", "asks for", "steps", "single steps on one core", "still unmet"),
        rows,
        whole=["on these data"],
    )


def _prescription_row(prescription: Json) -> list[Cell]:
    parameters: dict[str, float] = {}
    for name in "eta", "c", "t0":
        if name in prescription:
            # An infinite parameter was saved as null.
            parameters[name] = prescription[name] or math.inf
    seconds = prescription["seconds"]
    return [
        f"schedule={prescription['id']}",
        assignments(parameters),
        number(prescription["steps"]),
        duration(seconds) if seconds else "–",
        "; ".join(prescription["unmet"]) or "nothing",
    ]


@dataclass
class _SharedHypothesis:
    """A hypothesis, with the ids of all the claims that make it."""

    hypothesis: Hypothesis
    claim_ids: list[str] = field(default_factory=list)


def _show_hypotheses(claims: Sequence[RunClaim], setting: Setting) -> None:
    """Show whether each hypothesis of the claims is met. Hypotheses that would read the same share a row."""
    by_text: dict[tuple[str, str], _SharedHypothesis] = {}
    for claim in claims:
        for hypothesis in claim.assumptions(setting):
            shared = by_text.setdefault((hypothesis.name, hypothesis.sides()), _SharedHypothesis(hypothesis))
            shared.claim_ids.append(claim.id)

    rows: list[list[Cell]] = []
    for (name, sides), shared in by_text.items():
        is_needed_by_all = len(claims) > 1 and len(set(shared.claim_ids)) == len(claims)
        needed_by = "every claim" if is_needed_by_all else ", ".join(shared.claim_ids)
        rows.append([name, sides, _met_cell(shared.hypothesis), needed_by])
    show_table(("hypothesis", "here", "met", "needed by"), rows)
    _define_symbols([claim for claim in claims if is_built_in(claim)], setting)


def _define_symbols(built_in: Sequence[RunClaim], setting: Setting) -> None:
    """Define the symbols that only these claims' hypotheses use. A user's claim may give them other meanings."""
    names = " ".join(hypothesis.name for claim in built_in for hypothesis in claim.assumptions(setting))
    definitions = [definition for symbol, definition in DEFINITIONS.items() if symbol in names]
    if definitions:
        say_paragraph(f"Here {'; '.join(definitions)}.")
        say()


def _met_cell(hypothesis: Hypothesis) -> Text:
    """Yes or no, and for an unmet hypothesis the ratio of its sides, if that is finite."""
    if hypothesis.met:
        return Text("yes", "green")
    smaller, larger = sorted((hypothesis.left, hypothesis.right))
    if hypothesis.has_numbers and 0 < smaller < larger < math.inf:
        return Text(f"no, by a factor of {number(larger / smaller)}", "yellow")
    return Text("no", "yellow")
