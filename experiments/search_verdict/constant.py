"""What a search has learnt of a claim's unknown constant, in words and for summary.json."""

from collections.abc import Sequence

from krasulina_core.search.growth import SCALES, growth_along, steepest
from krasulina_core.search.reports import Ladder
from krasulina_core.verification.claims import Finding
from krasulina_core.verification.constants import TOO_FEW_TRIALS

from ..store.summary import Json
from ..wording import number

# The quantities of `SCALES`, as a note names them.
SCALES_IN_WORDS = {
    "d": "the dimension",
    "gap": "a shrinking gap",
    "large_scale": "a larger scale of the data",
    "small_scale": "a smaller scale of the data",
    "horizon": "the length of the run",
}
# What a note says of the quantities that have each trend.
TRENDS_IN_WORDS = {
    "does not grow": "The least C does not grow with {}",
    "unclear": "The growth of C with {} is unclear",
    "not measured": "The growth of C with {} could not be measured",
}
# Without these two, a reader would take the C that was found for one that mends the claim.
ONLY_A_LOWER_LIMIT = (
    "The C found is only a lower limit on a C that would do for all problems: "
    "others may need more, and there may be no such C"
)
NOT_LOOKED_FOR = "Growth with k, δ or the condition number λ₁/λₖ is not looked for"


def keeps_growing(ladders: Sequence[Ladder]) -> bool:
    return any(growth_along(ladder).trend == "grows" for ladder in ladders)


def largest_in_words(finding: Finding) -> list[str]:
    """The least constant of the run that is shown, as a sentence of a note; nothing if that run gives none."""
    estimate = finding.numbers.get("least_constant")
    if estimate is None:
        return []
    low = number(finding.numbers["least_constant_low"])
    if finding.numbers["too_few_for_constant"]:
        return [
            f"The problem shown asks for the largest C found, which is at least {low}, and {TOO_FEW_TRIALS}"
        ]
    if estimate == 0:
        return ["Any C would do on the problem shown"]
    return [f"The problem shown asks for the largest C found, {number(estimate)} (at least {low})"]


def growth_in_words(ladders: Sequence[Ladder]) -> list[str]:
    """Sentences on what other problems may need: where the least constant grows, how fast, and where it does not."""
    parts = [ONLY_A_LOWER_LIMIT]
    names_by_trend: dict[str, list[str]] = {trend: [] for trend in TRENDS_IN_WORDS}
    for ladder in steepest(ladders):
        scale = SCALES[ladder.name]
        name = SCALES_IN_WORDS[ladder.name]
        growth = growth_along(ladder)
        if growth.trend == "grows":
            exponent = f"{growth.exponent:.2f} ({growth.low:.2f} to {growth.high:.2f})"
            parts.append(
                f"The least C keeps growing with {name}, with the exponent {exponent} "
                f"at {scale.symbol} = {number(ladder.places[-1])}"
            )
        else:
            names_by_trend[growth.trend].append(name)
    for trend, names in names_by_trend.items():
        if names:
            parts.append(TRENDS_IN_WORDS[trend].format(_any_of(names)))
    return [*parts, NOT_LOOKED_FOR]


def _any_of(names: Sequence[str]) -> str:
    """Such as "a, b or c"."""
    *others, last = names
    return f"{', '.join(others)} or {last}" if others else last


def growth_record(ladders: Sequence[Ladder]) -> Json:
    """For each quantity, the fit and the rungs that it was made from."""
    record = {}
    for ladder in steepest(ladders):
        constants = [rung.constant for rung in ladder.rungs if rung.constant]
        record[ladder.name] = {
            "symbol": SCALES[ladder.name].symbol,
            **growth_along(ladder)._asdict(),
            "values": ladder.places,
            "least_constants": [constant.estimate for constant in constants],
            "least_constants_low": [constant.low for constant in constants],
        }
    return record
