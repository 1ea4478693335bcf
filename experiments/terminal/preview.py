"""What is known before a run: hypotheses, constants, steps and time."""

import math
from collections.abc import Sequence

from rich.text import Text

from krasulina_core.verification.claims import Hypothesis

from ..judging import describe
from ..runners.experiment import Experiment
from ..store.summary import CaseRecord, Json
from ..wording import assignments, counted, duration, number
from .console import say, show_table


def show_preview(experiment: Experiment, workers: int) -> None:
    for case in experiment.cases:
        show_case(case.name, describe(case))
        needs: dict[tuple[str, str], tuple[Hypothesis, list[str]]] = {}
        for claim in case.claims:
            for each in claim.assumptions(case.setting):
                needs.setdefault((each.name, _sides(each)), (each, []))[1].append(claim.id)
        rows = [(*key, _standing(each), ", ".join(ids)) for key, (each, ids) in needs.items()]
        show_table(("hypothesis", "here", "met", "needed by"), rows)
    if experiment.lacks_starts:
        say(
            f"Δ⁰ here is the largest of the first {experiment.config.most_starts:,} starts. A run draws them all."
        )
    show_prescriptions(experiment.prescriptions())
    say(f"Estimated time: {duration(experiment.seconds_on(workers))} on {counted(workers, 'worker')}.")


def show_case(name: str, case: CaseRecord) -> None:
    say(f"{name}: {case.data}", "bold")
    say(f"{case.setting}; {counted(case.trials, 'trial')} of {number(case.steps)} steps")
    if case.remainder:
        say(
            f"A share {number(case.remainder)} of the variance lies beyond that rank, and counts as rounding."
        )
    say()


def show_prescriptions(prescriptions: Sequence[Json]) -> None:
    rows = [
        (
            f"schedule={each['id']}",
            assignments({key: each[key] or math.inf for key in ("eta", "c", "t0") if key in each}),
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
