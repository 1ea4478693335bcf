"""What is known before a run: hypotheses, constants, steps and time."""

import math
from collections.abc import Sequence

from rich.text import Text

from krasulina_core.theory.claims import Hypothesis

from ..runners.base import Experiment
from ..store.outcome import Record
from ..wording import duration, number
from .console import say, show_table


def show_preview(experiment: Experiment, workers: int) -> None:
    for case in experiment.cases:
        show_case(case.name, case.record())
        needs: dict[tuple[str, str], tuple[Hypothesis, list[str]]] = {}
        for claim, hypotheses in case.claims:
            for each in hypotheses:
                needs.setdefault((each.name, _sides(each)), (each, []))[1].append(claim.id)
        rows = [(*key, _standing(each), ", ".join(ids)) for key, (each, ids) in needs.items()]
        show_table(("hypothesis", "here", "met", "needed by"), rows)
    show_prescriptions(experiment.prescriptions())
    say(f"Estimated time: {duration(experiment.seconds / workers)} on {workers} worker{'s' * (workers > 1)}.")


def show_case(name: str, case: Record) -> None:
    say(f"{name}: {case['data']}", "bold")
    say(f"{case['setting']}; {number(case['trials'])} trials of {number(case['steps'])} steps")
    if case.get("remainder"):
        say(
            f"A share {number(case['remainder'])} of the variance lies beyond that rank, and counts as rounding."
        )
    say()


def show_prescriptions(prescriptions: Sequence[Record]) -> None:
    rows = [
        (
            f"schedule={each['id']}",
            f"η = {number(each['eta'])}"
            if "eta" in each
            else f"c = {number(each['c'])}, t₀ = {number(each['t0'])}",
            number(each["steps"]),
            duration(each["seconds"]) if each["seconds"] else "–",
            "; ".join(each["unmet"]) or "nothing",
        )
        for each in prescriptions
    ]
    show_table(("on these data", "asks for", "steps", "on one core", "still unmet"), rows)


def _sides(hypothesis: Hypothesis) -> str:
    if not hypothesis.has_numbers:
        return ""
    return f"{number(hypothesis.left, 4)} against {number(hypothesis.right, 4)}"


def _standing(hypothesis: Hypothesis) -> Text:
    if hypothesis.met:
        return Text("yes", "green")
    low, high = sorted((hypothesis.left, hypothesis.right))
    measurable = hypothesis.has_numbers and 0 < low < high < math.inf
    return Text(f"no, by a factor of {number(high / low)}" if measurable else "no", "yellow")
