"""How sure a verdict is: its proof, the problems that it was tested on, its looseness, and what was not tried."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from krasulina_core.wording import ratio_in_words

from ..store.summary import CaseRecord, Measurement
from ..wording import approximations, counted, number
from .conclusions import TOO_SHORT, Conclusion, Judgement, approximated
from .proofs import CHECKED_ELSEWHERE, MARK
from .sentences import PREDICATES


class Fact(NamedTuple):
    """A few sentences on a claim, under a label such as `Not tried`."""

    label: str
    text: str


def facts(claim: Conclusion) -> list[Fact]:
    """The verdict on a claim about runs, and all that it rests on. An empty fact is left out."""
    applicable = [judgement for judgement in claim.judgements if judgement.entry.verdict != "not_applicable"]
    problems = [judgement for judgement in applicable if judgement.case]
    searches = [judgement for judgement in applicable if judgement.summary.experiment == "search"]

    found = [Fact("Verdict", verdict_in_brief(claim))]
    for approximation in sorted({judgement.entry.approximation for judgement in problems}):
        label = f"Approximated by {approximation}" if approximation else "Simulated step by step"
        alike = [judgement for judgement in problems if judgement.entry.approximation == approximation]
        found.append(Fact(label, _on_problems(alike)))
    found += [
        Fact("Searched", " ".join(map(_on_search, searches))),
        Fact("Measured slope", _on_slopes(problems)),
        Fact("How loose", best_and_worst(claim.judgements)),
        Fact("Not tried", _not_tried(problems, searched=bool(searches))),
    ]
    return [fact for fact in found if fact.text]


def verdict_in_brief(claim: Conclusion) -> str:
    """What the runs showed, and whether the claim is proved."""
    if claim.verdict == "not_applicable":
        text = f"Not tested, since no problem here meets its hypotheses (unmet: {'; '.join(claim.unmet)})."
    else:
        text = f"It {PREDICATES[claim.verdict]} in these runs{_reservations(claim.deciding)}."
    if claim.proof:
        return f"{text} It is {MARK}, for every problem that meets the hypotheses; {CHECKED_ELSEWHERE}."
    return f"{text} That is no proof." if claim.verdict == "holds" else text


def _reservations(judgements: Sequence[Judgement]) -> str:
    """In brackets, any approximation among these verdicts, and any gap that they all have."""
    names = [judgement.entry.approximation for judgement in judgements]
    reservations = [gap for gap in judgements[0].gaps if all(gap in other.gaps for other in judgements)]
    if any(names):
        # A search takes only some of its problems by an approximation.
        wholly = all(judgement.entry.approximation and judgement.case for judgement in judgements)
        share = "all" if wholly else "some"
        reservations.append(f"{share} approximated by {approximations(names)}")
    return f" ({'; '.join(reservations)})" if reservations else ""


def _cases(judgements: Iterable[Judgement]) -> list[CaseRecord]:
    return [judgement.case for judgement in judgements if judgement.case]


def _on_problems(judgements: Sequence[Judgement]) -> str:
    """The verdicts on some problems, their sizes, and their gaps."""
    tally = Counter[str](judgement.entry.verdict for judgement in judgements)
    outcomes = [
        f"{predicate} on {counted(tally[verdict], 'problem')}"
        for verdict, predicate in PREDICATES.items()
        if tally[verdict]
    ]
    cases = _cases(judgements)
    d = _span([case.d for case in cases])
    k = _span([case.k for case in cases])
    trials = _span([case.trials for case in cases])
    steps = _span([case.steps for case in cases])
    text = f"It {', and '.join(outcomes)}: d = {d}, k = {k}, with {trials} trials of {steps} steps."

    gaps = Counter(gap for judgement in judgements for gap in judgement.gaps)
    for gap, count in gaps.items():
        text += f" {count} {'was' if count == 1 else 'were'} {gap}."
    return text


def _span(values: Sequence[float]) -> str:
    """Such as "3 to 1,000", or "3" if all are alike."""
    least = number(min(values))
    most = number(max(values))
    return least if least == most else f"{least} to {most}"


def _on_search(search: Judgement) -> str:
    entry = search.entry
    text = f"It {PREDICATES[entry.verdict]} in a search for counterexamples"
    if entry.numbers.get("problems"):
        text += f" among {counted(entry.numbers['problems'], 'problem')}"
    reservations = []
    if entry.approximation:
        reservations.append(f"some approximated by {entry.approximation}")
    if entry.numbers.get("out_of_reach"):
        reservations.append(f"{entry.numbers['out_of_reach']:,} stopped early")
    return f"{text} ({'; '.join(reservations)})." if reservations else f"{text}."


def _on_slopes(problems: Sequence[Judgement]) -> str:
    """The slopes that were fitted under a decaying step, with those by single steps apart from the rest."""
    by_approximation: dict[str, list[Measurement]] = {}
    for judgement in problems:
        for measurement in judgement.summary.measurements:
            is_its_slope = measurement.quantity == "slope" and measurement.case == judgement.entry.case
            if is_its_slope and measurement.estimate is not None and TOO_SHORT not in judgement.gaps:
                by_approximation.setdefault(judgement.entry.approximation, []).append(measurement)
    if not by_approximation:
        return ""

    parts = []
    for approximation, slopes in sorted(by_approximation.items()):
        how = f"by {approximation}" if approximation else "step by step"
        parts.append(f"{_slopes_in_words(slopes)} {how}")
    return f"On logarithmic axes 1/t has slope −1. The mean error has {', and '.join(parts)}."


def _slopes_in_words(slopes: Sequence[Measurement]) -> str:
    """One slope with its interval, or the range of several."""
    first = slopes[0]
    estimates = _signed_span([slope.estimate for slope in slopes])
    if len(slopes) > 1:
        return f"{estimates} ({len(slopes)} problems)"
    if first.low is None or first.high is None:
        return estimates
    return f"{estimates} (99.9% interval {_signed_span([first.low, first.high])})"


def _signed_span(values: Sequence[float | None]) -> str:
    """Such as "−1.05 to −0.98", or "−1.00" if all are alike."""
    known = [value for value in values if value is not None]
    ends = dict.fromkeys(f"{end:.2f}" for end in (min(known), max(known)))
    return " to ".join(ends).replace("-", "−")


def _not_tried(problems: Sequence[Judgement], *, searched: bool) -> str:
    if not problems:
        return ""
    cases = _cases(problems)
    largest_d = max(case.d for case in cases)
    largest_k = max(case.k for case in cases)
    opening = "Outside the search, problems" if searched else "Problems"
    text = f"{opening} with d over {largest_d:,} or k over {largest_k:,}"

    stepped = _cases(judgement for judgement in problems if not judgement.entry.approximation)
    largest_stepped = max((case.d for case in stepped), default=0)
    if not stepped:
        text += ", and any whole run step by step"
    elif largest_stepped < largest_d:
        text += f", and whole runs step by step with d over {largest_stepped:,}"
    return f"{text}."


def best_and_worst(judgements: Sequence[Judgement]) -> str:
    """How loose a bound on a mean is where it holds, in rate and at the last step, on its best and worst problem."""
    holding = [judgement for judgement in judgements if judgement.case and judgement.entry.verdict == "holds"]
    long_enough = [judgement for judgement in holding if TOO_SHORT not in judgement.gaps]
    rates = _extremes(long_enough or holding, "rate_ratio", "times too slow")
    ends = _extremes(long_enough or holding, "last_ratio", "times the measured error")

    sentences = []
    if rates:
        sentences.append(f"The bound's rate is {rates}.")
    if ends:
        sentences.append(f"The bound ends at {ends}.")
    if ends and not long_enough:
        sentences.append("That is before the 1/t regime, in which it may be far looser.")
    return " ".join(sentences)


def _extremes(judgements: Sequence[Judgement], ratio: str, unit: str) -> str:
    """The least and the largest value of a saved ratio, each with its problem. Empty if no problem has it."""
    having = [judgement for judgement in judgements if judgement.entry.numbers.get(ratio)]
    if not having:
        return ""
    having.sort(key=lambda judgement: judgement.entry.numbers[ratio])
    best = having[0]
    worst = having[-1]
    least = ratio_in_words(best.entry.numbers[ratio])
    most = ratio_in_words(worst.entry.numbers[ratio])

    remarks = approximated(having) if least == most else [_problem(best)]
    if ratio == "last_ratio" and round(best.entry.numbers[ratio], 2) < 1:
        remarks.append("under 1 by sampling error")
    brackets = f" ({'; '.join(remarks)})" if remarks else ""
    if ratio == "rate_ratio" and least == "1.00":
        at_best = "the measured one"
        most_in_words = f"{most} {unit}"
    else:
        at_best = f"{least} {unit}"
        most_in_words = most
    if least == most:
        return f"{at_best}{brackets}"
    alike = "another with " if _problem(worst) == _problem(best) else ""
    return f"{at_best} at best{brackets}, and {most_in_words} at worst ({alike}{_problem(worst)})"


def _problem(judgement: Judgement) -> str:
    """The size of a problem, and any approximation by which it was run."""
    (case,) = _cases([judgement])
    size = f"d = {case.d:,}, k = {case.k:,}"
    approximation = judgement.entry.approximation
    return f"{size}, by {approximation}" if approximation else size
